"""An HTTPS client that shows the centre whichever certificate a test chooses."""
import contextlib
import dataclasses
import http.client
import json
import ssl
import threading
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def new_key():
    """A P-256 key and a signing request for it, both as PEM text."""
    key = ec.generate_private_key(ec.SECP256R1())
    request = x509.CertificateSigningRequestBuilder(x509.Name([])).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8,
                                serialization.NoEncryption())
    return private.decode(), request.public_bytes(pem).decode()


def invitation_secret(invitation):
    return invitation.rpartition(".")[2]


@dataclasses.dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage = dataclasses.field(repr=False)
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def code(self):
        """The error's code, or None."""
        return None if self.status == 200 else self.json["error"]["code"]

    def success(self, what):
        assert self.status == 200, f"{what}: {self}"
        return self.json


def exchange(connection, method, path, body=None, headers=None):
    connection.request(method, path, body, headers or {})
    response = connection.getresponse()
    return Reply(response.status, response.headers, response.read())


class Client:
    """`credentials` is a file with a key and its certificate; without it the caller is nobody.

    Without `authority` (PEM text) the server is not verified. Threads can share a client.
    Each request has its own connection, but for get(): polling would be mostly handshakes.
    """

    def __init__(self, url, authority=None, credentials=None):
        self.url, self.authority, self.credentials = url, authority, credentials
        self.kept = threading.local()
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if authority:
            self.context.load_verify_locations(cadata=authority)
        else:
            self.context.check_hostname = False
            self.context.verify_mode = ssl.CERT_NONE
        if credentials:
            self.context.load_cert_chain(credentials)

    def connect(self, timeout=60):
        return http.client.HTTPSConnection(urlsplit(self.url).netloc, context=self.context,
                                           timeout=timeout)

    def request(self, method, path, body=None, headers=None):
        """Returns the Reply, whatever its status. Bytes are sent as they are, the rest as JSON."""
        headers = dict(headers or {})
        if body is not None:
            headers.setdefault("Content-Type", "application/json")
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
        with contextlib.closing(self.connect()) as connection:
            return exchange(connection, method, path, body, headers)

    def call(self, method, path, body=None):
        """Asserts success and returns the reply's JSON."""
        return self.request(method, path, body).success(f"{method} {path}")

    def get(self, path):
        if hasattr(self.kept, "connection"):
            with contextlib.suppress(OSError, http.client.HTTPException):  # the server closed it
                return exchange(self.kept.connection, "GET", path).success(f"GET {path}")
        self.kept.connection = self.connect()
        return exchange(self.kept.connection, "GET", path).success(f"GET {path}")

    def post(self, path, body=None):
        return self.call("POST", path, body)

    def enrol(self, invitation, credentials):
        """Redeems an invitation, writes the file `credentials`, and returns a client with it."""
        key, request = new_key()
        reply = self.post("/v1/enrol", {"secret": invitation_secret(invitation), "csr": request})
        credentials.write_text(key + reply["certificate"])
        return Client(self.url, self.authority, credentials)
