"""The API over kept connections, as a program of a user's or a gateway calls it."""
import dataclasses
import http.client
import json
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

Json = dict[str, Any]
PATIENCE_S = 120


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
    """For one thread at a time."""

    def __init__(self, member: Member) -> None:
        self.member = member
        self.link = http.client.HTTPSConnection(urlsplit(member.url).netloc,
                                                context=member.context, timeout=PATIENCE_S)

    def fetch(self, method: str, path: str, body: bytes | None = None) -> bytes:
        try:
            self.link.request(method, path, body)
            reply = self.link.getresponse()
        except (ConnectionError, ssl.SSLEOFError):  # the API closes one that has been idle
            self.link.close()
            self.link.request(method, path, body)
            reply = self.link.getresponse()
        data = reply.read()
        if reply.status != http.HTTPStatus.OK:
            raise Refusal(path, json.loads(data)["error"])
        return data

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        return json.loads(self.fetch(method, path, None if body is None else
                                     json.dumps(body, separators=(",", ":")).encode()))

    def close(self) -> None:
        self.link.close()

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
