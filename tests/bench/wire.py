"""The API over kept connections, as a program of a user's or a gateway calls it."""
import dataclasses
import json
import re
import socket
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

Json = dict[str, Any]
PATIENCE_S = 120
HEAD = re.compile(rb"(?s).*?\r\nContent-Length: (\d+)\r\n(?:[^\r]+\r\n)*\r\n")


class Refusal(Exception):
    def __init__(self, path: str, error: Json) -> None:
        super().__init__(f"{path}: {error}")
        self.code: str = error["code"]


@dataclasses.dataclass(frozen=True)
class Member:
    """A user or a site, with its certificate."""
    url: str
    authority: Path
    context: ssl.SSLContext

    @classmethod
    def load(cls, url: str, authority: Path, credentials: Path) -> "Member":
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(authority)
        context.load_cert_chain(credentials)
        return cls(url, authority, context)


class Connection:
    """For one thread at a time. It shares the processors with what it measures, and http.client
    would take as much of them as the API does."""

    def __init__(self, member: Member) -> None:
        self.member = member
        self.link: ssl.SSLSocket | None = None

    def connect(self) -> ssl.SSLSocket:
        url = urlsplit(self.member.url)
        plain = socket.create_connection((url.hostname, url.port or 443), PATIENCE_S)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return self.member.context.wrap_socket(plain, server_hostname=url.hostname)

    def exchange(self, request: bytes) -> tuple[bytes, bytes]:
        """The reply's headers and body. The API always says how long that is."""
        self.link = self.link or self.connect()
        self.link.sendall(request)
        reply = bytearray()
        while not (head := HEAD.match(reply)) or len(reply) < head.end() + int(head[1]):
            if not (more := self.link.recv(1 << 14)):
                raise ConnectionResetError
            reply += more
        return bytes(head[0]), bytes(reply[head.end():])

    def fetch(self, method: str, path: str, body: bytes = b"") -> bytes:
        request = (f"{method} {path} HTTP/1.1\r\nHost: {urlsplit(self.member.url).netloc}\r\n"
                   f"Content-Length: {len(body)}\r\n\r\n").encode() + body
        try:
            head, data = self.exchange(request)
        except (ConnectionError, ssl.SSLEOFError):  # the API closes one that has been idle
            self.close()
            head, data = self.exchange(request)
        if not head.startswith(b"HTTP/1.1 200"):
            raise Refusal(path, json.loads(data)["error"])
        return data

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        return json.loads(self.fetch(method, path, b"" if body is None else
                                     json.dumps(body, separators=(",", ":")).encode()))

    def close(self) -> None:
        if self.link:
            self.link.close()
        self.link = None

    def enrol(self, collection: str, name: str, folder: Path) -> Member:
        """As an operator, adds one of the "users" or "sites", and redeems its invitation."""
        invitation = self.call("POST", f"/v1/{collection}", {"name": name})["invitation"]
        pem, key = serialization.Encoding.PEM, ec.generate_private_key(ec.SECP256R1())
        request = x509.CertificateSigningRequestBuilder(x509.Name([])).sign(key, hashes.SHA256())
        reply = self.call("POST", "/v1/enrol", {"secret": invitation.rpartition(".")[2],
                                                "csr": request.public_bytes(pem).decode()})
        credentials = folder / f"{name}.pem"
        credentials.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8,
                                                  serialization.NoEncryption())
                                + reply["certificate"].encode())
        return Member.load(self.member.url, self.member.authority, credentials)
