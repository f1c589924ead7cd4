"""OpenID providers on loopback: a real one, and one that says whatever a test tells it to."""
import base64
import datetime
import functools
import hmac
import html
import http.server
import json
import re
import secrets
import ssl
import threading
import time
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa, utils

from harness import ROOT, Daemon
from harness.ports import listening

INSTALLED = Path("/opt/gridspan-openid")
CLIENT_SECRET = "a secret: with +, & and % in it"
CURVES = {"ES256": (ec.SECP256R1, "P-256", 32), "ES384": (ec.SECP384R1, "P-384", 48),
          "ES512": (ec.SECP521R1, "P-521", 66)}


def server_certificate(host):
    """A key, and a certificate that is its own authority, as PEM texts."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.utcnow()
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, secrets.token_hex(8))])
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(),
        now - datetime.timedelta(1), now + datetime.timedelta(1),
    ).add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), False
                    ).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    return (key.private_bytes(pem, serialization.PrivateFormat.PKCS8,
                              serialization.NoEncryption()).decode(),
            certificate.public_bytes(pem).decode())


def encode(value, width=None):
    if isinstance(value, int):
        value = value.to_bytes(width or (value.bit_length() + 7) // 8, "big")
    if isinstance(value, dict):
        value = json.dumps(value).encode()
    return base64.urlsafe_b64encode(value).rstrip(b"=").decode()


@functools.cache
def rsa_key(_name, bits):
    return rsa.generate_private_key(65537, bits)


class Key:
    """A signing key. RSA keys of one name are the same, since they are slow to make."""

    def __init__(self, algorithm="RS256", name="first", bits=2048):
        self.algorithm, self.name = algorithm, name
        if algorithm == "EdDSA":
            self.key = ed25519.Ed25519PrivateKey.generate()
            parts = {"kty": "OKP", "crv": "Ed25519", "x": encode(self.key.public_key().public_bytes(
                serialization.Encoding.Raw, serialization.PublicFormat.Raw))}
        elif algorithm in CURVES:
            curve, curve_name, width = CURVES[algorithm]
            self.key = ec.generate_private_key(curve())
            point = self.key.public_key().public_numbers()
            parts = {"kty": "EC", "crv": curve_name, "x": encode(point.x, width),
                     "y": encode(point.y, width)}
        else:
            self.key = rsa_key(name, bits)
            numbers = self.key.public_key().public_numbers()
            parts = {"kty": "RSA", "n": encode(numbers.n), "e": encode(numbers.e)}
        self.public = {**parts, "kid": name, "alg": algorithm, "use": "sig"}

    @property
    def private(self):
        numbers = self.key.private_numbers()
        return {**self.public, **{field: encode(getattr(numbers, name)) for field, name in (
            ("d", "d"), ("p", "p"), ("q", "q"), ("dp", "dmp1"), ("dq", "dmq1"), ("qi", "iqmp"))}}

    def signature(self, algorithm, data):
        if algorithm in ("none", "EdDSA"):
            return self.key.sign(data) if algorithm == "EdDSA" else b""
        digest = getattr(hashes, f"SHA{algorithm[2:]}")()
        if algorithm.startswith("HS"):
            return hmac.digest(self.key.public_key().public_bytes(
                serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo),
                data, digest.name)
        if algorithm in CURVES:
            return b"".join(half.to_bytes(CURVES[algorithm][2], "big") for half in
                            utils.decode_dss_signature(self.key.sign(data, ec.ECDSA(digest))))
        return self.key.sign(data, padding.PKCS1v15() if algorithm.startswith("RS") else
                             padding.PSS(padding.MGF1(digest), digest.digest_size), digest)

    def sign(self, claims, **header):
        header = {"alg": self.algorithm, "kid": self.name, **header}
        body = f"{encode(without_nulls(header))}.{encode(without_nulls(claims))}"
        return f"{body}.{encode(self.signature(header['alg'], body.encode()))}"


def without_nulls(fields):
    return {name: value for name, value in fields.items() if value is not None}


class Provider:
    def __init__(self, lab):
        self.port, self.folder = lab.port(), lab.folder("provider")
        self.issuer, self.tls = f"https://localhost:{self.port}", self.folder / "tls.pem"
        key, self.certificate = server_certificate("localhost")
        self.tls.write_text(key + self.certificate)

    def fields(self, name):
        return {"name": name, "issuer": self.issuer, "client_id": "gridspan",
                "client_secret": CLIENT_SECRET, "authorities": self.certificate}


class RealProvider(Provider):
    def __init__(self, lab, redirect_uri):
        if not (INSTALLED / "installed").exists():
            pytest.skip(f"tests/lab/openid-install has not filled {INSTALLED}")
        super().__init__(lab)
        self.settings = self.folder / "settings.json"
        self.client = {
            "client_id": "gridspan", "client_secret": CLIENT_SECRET,
            "redirect_uris": [redirect_uri],
            "grant_types": ["authorization_code", "urn:ietf:params:oauth:grant-type:device_code"]}
        self.daemon = Daemon(["node", ROOT / "tests/lab/openid-provider.cjs", self.settings],
                             lab.log("provider"), env={"NODE_PATH": INSTALLED / "node_modules"})
        lab.callback(self.daemon.stop)
        self.start(Key())

    def start(self, key):
        self.settings.write_text(json.dumps({"port": self.port, "tls": str(self.tls),
                                             "keys": [key.private], "clients": [self.client]}))
        self.daemon.start().await_ready(lambda: listening(self.port))


class PlayedProvider(Provider):
    """Answers each path from `replies`, once `awake` is set. `asked` has the paths so far."""

    def __init__(self, lab):
        super().__init__(lab)
        self.awake, self.asked, self.forms = threading.Event(), [], []
        self.reset()
        provider = self

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

            def do_GET(self):
                provider.asked.append(self.path)
                provider.awake.wait(60)
                reply = provider.replies.get(self.path, b"")
                body = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
                self.send_response(404 if not body else 400 if b'"error"' in body else 200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def do_POST(self):
                form = self.rfile.read(int(self.headers["Content-Length"])).decode()
                provider.forms.append(dict(urllib.parse.parse_qsl(form)))
                self.do_GET()

            def log_message(self, *_):
                pass

        server = http.server.ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.tls)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        for end in server.server_close, server.shutdown, self.awake.set:
            lab.callback(end)

    def reset(self):
        self.key = Key("ES256")
        self.metadata = {"issuer": self.issuer, "jwks_uri": f"{self.issuer}/keys", **{
            f"{name}_endpoint": f"{self.issuer}/{name}"
            for name in ("authorization", "token", "device_authorization", "userinfo")}}
        self.replies = {
            "/.well-known/openid-configuration": self.metadata,
            "/keys": {"keys": [self.key.public]},
            "/token": {"error": "authorization_pending"},
            "/device_authorization": {"device_code": "device", "user_code": "ABCD", "interval": 1,
                                      "verification_uri": f"{self.issuer}/confirm"}}
        self.awake.set()

    def claims(self, **changes):
        now = int(time.time())
        return {"iss": self.issuer, "aud": "gridspan", "sub": "ada", "iat": now, "exp": now + 300,
                **changes}

    def grant(self, id_token):
        self.replies["/token"] = {"id_token": id_token, "access_token": "access"}


class Visitor(urllib.request.HTTPRedirectHandler):
    """Keeps cookies, follows redirects and submits forms. It stops before a URL with `halt`."""

    def __init__(self, centre, provider, halt=None):
        context = ssl.create_default_context(cadata=centre.nobody.authority + provider.certificate)
        self.halt, self.url, self.page = halt, "", ""
        self.jar = urllib.request.HTTPCookieProcessor()
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), self.jar, self,
                                                  urllib.request.HTTPSHandler(context=context))

    def redirect_request(self, request, body, status, message, headers, url):
        self.url = url
        halts = self.halt and self.halt in url
        return None if halts else super().redirect_request(request, body, status, message, headers,
                                                           url)

    def open(self, url, form=None):
        self.url = url
        try:
            with self.opener.open(url, form and urllib.parse.urlencode(form).encode(), 60) as reply:
                self.page = reply.read().decode()
        except urllib.error.HTTPError as refusal:
            assert refusal.code in (302, 303), refusal.read()
        return self

    def sign_in(self, name):
        while action := re.search(r'<form[^>]* action="([^"]+)"', self.page):
            self.open(html.unescape(action[1]),
                      dict(re.findall(r'name="(\w+)" value="([^"]*)"', self.page)))
        return self.open(f"{self.url}?name={name}")

    @property
    def cookies(self):
        return {cookie.name: cookie.value for cookie in self.jar.cookiejar}
