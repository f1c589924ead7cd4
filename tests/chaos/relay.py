"""The network between the members and one API: a proxy on loopback that mishandles messages.

To tell messages apart it must end TLS. So it shows a certificate from the run's own authority, and
goes on to the API with that of the member who called.
"""
import collections
import contextlib
import dataclasses
import datetime
import enum
import http.client
import http.server
import ipaddress
import random
import socket
import ssl
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.x509.oid import NameOID

from kit import harness

BROKEN = (OSError, http.client.HTTPException)
PATIENCE_S = 90
LATEST_COPY_S = 5


class Trouble(enum.Enum):
    RESET = "cut link"  # connections are closed
    SILENCE = "silent link"  # nothing passes, and no one is told
    LOSS = "lost replies"  # requests take effect, and half of the replies are lost
    ECHO = "repeated messages"  # requests arrive thrice, once late, and orders come back twice


@dataclasses.dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: bytes
    headers: dict[str, str]


def server_credentials(authority: str, key_text: str) -> str:
    """A certificate for 127.0.0.1 with its key, which for brevity is the authority's."""
    key: Any = serialization.load_pem_private_key(key_text.encode(), None)
    now, month = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(days=30)
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate = x509.CertificateBuilder(
        x509.load_pem_x509_certificate(authority.encode()).subject,
        x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "relay")]), key.public_key(),
        x509.random_serial_number(), now - month, now + month,
    ).add_extension(names, critical=False).sign(key, hashes.SHA256())
    return key_text + certificate.public_bytes(serialization.Encoding.PEM).decode()


class Network:
    """What the relays share: the members' credentials, and the trouble on each one's link."""

    def __init__(self, authority: str, credentials: Path, seed: int) -> None:
        self.authority = authority
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(credentials)
        self.context.load_verify_locations(cadata=authority)
        self.context.verify_mode = ssl.CERT_OPTIONAL
        self.members: dict[str, Path] = {}
        self.troubles: dict[str, Trouble] = {}
        self.mended = threading.Condition()
        self.chance = random.Random(seed)
        self.counts: collections.Counter[str] = collections.Counter()

    @contextlib.contextmanager
    def troubled(self, member: str, trouble: Trouble) -> Iterator[None]:
        self.troubles[member] = trouble
        yield
        with self.mended:
            del self.troubles[member]
            self.mended.notify_all()

    def passes(self, member: str) -> bool:
        trouble = self.troubles.get(member)
        if trouble not in (Trouble.RESET, Trouble.SILENCE):
            return True
        self.counts["messages cut off"] += 1
        with self.mended:
            self.mended.wait_for(lambda: self.troubles.get(member) is not Trouble.SILENCE)
        return False

    def by_chance(self, member: str, trouble: Trouble, what: str) -> bool:
        hit = self.troubles.get(member) is trouble and self.chance.random() < 0.5
        self.counts[what] += hit
        return hit


class Relay(http.server.ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, network: Network, port: int, api_url: str) -> None:
        super().__init__(("127.0.0.1", port), Connection)
        self.network, self.api_url = network, api_url
        self.clients: dict[str, Any] = {}
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def dial(self, member: str) -> Any:
        if member not in self.clients:
            self.clients[member] = harness.Client(self.api_url, self.network.authority,
                                                  self.network.members.get(member))
        return contextlib.closing(self.clients[member].connect(PATIENCE_S))

    def finish_request(self, request: Any, client_address: Any) -> None:
        with contextlib.suppress(*BROKEN):
            with self.dial("") as api:  # a dead or frozen API must look so from outside
                api.connect()
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            with self.network.context.wrap_socket(request, server_side=True) as secured:
                Connection(secured, client_address, self)

    def deliver_copy(self, member: str, request: Request) -> None:
        with contextlib.suppress(*BROKEN), self.dial(member) as api:
            harness.client.exchange(api, *dataclasses.astuple(request))

    def repeat(self, member: str, request: Request) -> None:
        for delay in 0, self.network.chance.uniform(0, LATEST_COPY_S):
            copy = threading.Timer(delay, self.deliver_copy, [member, request])
            copy.daemon = True
            copy.start()


class Connection(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Relay

    def handle(self) -> None:
        subject = (self.request.getpeercert() or {}).get("subject", ())
        self.member = dict(field for field, in subject).get("commonName", "")
        self.orders: Any = None
        with self.server.dial(self.member) as self.api:
            super().handle()

    def answer(self, request: Request) -> Any:
        """The reply, or None if it is lost."""
        network, member = self.server.network, self.member
        polls = request.path == "/v1/gateway/orders"
        if not network.passes(member):
            return None
        if polls and self.orders and network.by_chance(member, Trouble.ECHO, "replies repeated"):
            return self.orders
        if network.by_chance(member, Trouble.ECHO, "requests repeated"):
            self.server.repeat(member, request)
        reply = harness.client.exchange(self.api, *dataclasses.astuple(request))
        if not network.passes(member) or network.by_chance(member, Trouble.LOSS, "replies lost"):
            return None
        self.orders = reply if polls else None
        return reply

    def forward(self) -> None:
        size = int(self.headers.get("Content-Length", 0))
        headers = {key: value for key, value in self.headers.items() if key != "Expect"}
        request = Request(self.command, self.path, self.rfile.read(size), headers)
        reply = self.answer(request) if len(request.body) == size else None
        if reply is None:
            self.close_connection = True
            return
        head = "".join(f"{key}: {value}\r\n" for key, value in reply.headers.items())
        self.wfile.write(f"HTTP/1.1 {reply.status} \r\n{head}\r\n".encode() + reply.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward
