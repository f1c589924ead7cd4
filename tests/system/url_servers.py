"""Servers on loopback for the tests of transfers: HTTPS, a mock of S3, SFTP, FTP, and a relay."""
import collections
import contextlib
import hashlib
import hmac
import http.server
import re
import socket
import socketserver
import ssl
import threading
import urllib.parse
from xml.etree import ElementTree

from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler, TLS_DTPHandler, TLS_FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from harness import run
from harness.accounts import Accounts
from harness.processes import give

BLOCK = 1 << 18
Request = collections.namedtuple("Request", "method path query headers")


def make_certificate(lab):
    """Returns the paths of a self-signed certificate for loopback, and of its key."""
    folder = lab.folder("tls", 0o755)
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", "/CN=test", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1,IP:127.0.0.2",
        "-out", folder / "server.pem", "-keyout", folder / "server.key")
    return folder / "server.pem", folder / "server.key"


def serve(lab, server):
    server.daemon_threads = True
    server.handle_error = lambda request, address: None  # clients are cut off on purpose
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    lab.callback(server.server_close)
    lab.callback(server.shutdown)
    return server.server_address[1]


class Stall:
    """Holds a request until go(), after which its connection is dropped if `drop`."""

    def __init__(self, at=0, drop=False):
        self.at, self.drop = at, drop
        self.reached, self.over = threading.Event(), threading.Event()

    def hold(self):
        self.reached.set()
        self.over.wait(120)
        if self.drop:
            raise ConnectionError

    def wait(self):
        assert self.reached.wait(120)

    def go(self):
        self.over.set()
        return self


def cut(at):
    return Stall(at, drop=True).go()


class WebHandler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def dispatch(self):
        web, (path, _, query) = self.server.web, self.path.partition("?")
        self.name = urllib.parse.unquote(path)[1:]
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        web.requests.append(Request(self.command, self.name, query, self.headers))
        plan = web.plans[self.name]
        self.step = plan.pop(0) if plan and self.command != "HEAD" else None
        if isinstance(self.step, Stall) and self.command != "GET":
            self.step.hold()
        if isinstance(self.step, int):
            self.answer(self.step)
        elif isinstance(self.step, str):
            self.answer(307, Location=self.step)
        elif not web.admits(self):
            self.answer(403, b"<Error><Code>AccessDenied</Code></Error>")
        else:
            web.handle(self, dict(urllib.parse.parse_qsl(query, keep_blank_values=True)))

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = dispatch

    def send_file(self, data, etag):
        asked = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        honoured = asked and (self.server.web.careless or
                              self.headers.get("If-Range") in (None, etag))
        at, headers = int(asked[1]) if honoured else 0, {"ETag": etag} if etag else {}
        headers["Content_Type"] = "text/html" if data.startswith(b"<html>") else "image/png"
        if honoured:
            headers["Content_Range"] = f"bytes {at}-{len(data) - 1}/{len(data)}"
        self.answer(206 if honoured else 200, Content_Length=len(data) - at, **headers)
        end = self.step.at if self.step else len(data)
        while self.command == "GET" and at < len(data):
            if at == end:
                self.step.hold()
                end = len(data)
            block = data[at:min(at + BLOCK, end)]
            self.server.web.sent[self.name] += len(block)
            self.wfile.write(block)
            at += len(block)


class Web:
    """Serves and stores `files`. `plans[NAME]` says what happens to its next requests: a status, a
    URL to redirect to, a Stall, or None. `keys[NAME]` must be in its Authorization or query."""

    def __init__(self, lab, certificate=None, address="127.0.0.1"):
        self.files, self.etags, self.keys, self.requests = {}, {}, {}, []
        self.plans, self.sent = collections.defaultdict(list), collections.Counter()
        self.careless = False  # ignores If-Range
        server = http.server.ThreadingHTTPServer((address, 0), WebHandler, bind_and_activate=False)
        server.web, server.request_queue_size = self, 64
        server.server_bind()
        server.server_activate()
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True,
                                                do_handshake_on_connect=False)
        self.port = serve(lab, server)
        self.origin = f"{'https' if certificate else 'http'}://{address}:{self.port}"

    def add(self, name, data, *plan, tagged=True):
        """Returns its URL."""
        self.files[name], self.plans[name] = data, list(plan)
        self.etags[name] = tagged and f'"{hashlib.sha256(data).hexdigest()[:16]}"'
        return f"{self.origin}/{urllib.parse.quote(name)}"

    def asked(self, name, method="GET"):
        return [r for r in self.requests if (r.method, r.path) == (method, name)]

    def admits(self, request):
        shown = request.headers.get("Authorization"), request.path.partition("?")[2]
        return request.name not in self.keys or self.keys[request.name] in shown

    def handle(self, request, query):
        if request.command == "PUT":
            self.files[request.name] = request.body
            request.answer(200)
        elif request.name in self.files:
            request.send_file(self.files[request.name], self.etags.get(request.name))
        else:
            request.answer(404)


class S3(Web):
    """Checks Signature Version 4 as AWS specifies it, from its own canonical request."""
    ACCESS_KEY, SECRET_KEY, REGION = "AKIDHUSHACCESS", "hush/s3+secret", "eu-north-1"

    def __init__(self, *args):
        super().__init__(*args)
        self.parts = {}

    def admits(self, request):
        given = re.fullmatch(r"AWS4-HMAC-SHA256 Credential=(\w+)/\S+, ?SignedHeaders=(\S+), ?"
                             r"Signature=(\w+)", request.headers.get("Authorization", ""))
        payload = hashlib.sha256(request.body).hexdigest()
        if not given or request.headers["x-amz-content-sha256"] != payload:
            return False
        signed, moment = given[2].split(";"), request.headers["x-amz-date"]
        pairs = urllib.parse.parse_qsl(request.path.partition("?")[2], keep_blank_values=True)
        canonical = "\n".join([
            request.command, urllib.parse.quote("/" + request.name),
            urllib.parse.urlencode(sorted(pairs), quote_via=urllib.parse.quote),
            *(f"{name}:{request.headers[name].strip()}" for name in sorted(signed)), "",
            given[2], payload])
        scope, key = [moment[:8], self.REGION, "s3", "aws4_request"], b"AWS4"
        text = "\n".join(["AWS4-HMAC-SHA256", moment, "/".join(scope),
                          hashlib.sha256(canonical.encode()).hexdigest()])
        key += self.SECRET_KEY.encode()
        for part in *scope, text:
            key = hmac.digest(key, part.encode(), "sha256")
        needed = {"host", *(n.lower() for n in request.headers if n.lower().startswith("x-amz-"))}
        return (given[1], given[3]) == (self.ACCESS_KEY, key.hex()) and needed <= set(signed)

    def handle(self, request, query):
        upload = query.get("uploadId")
        if "uploads" in query:
            upload = f"{len(self.requests)}+/id="
            self.parts[upload] = {}
            request.answer(200, f"<InitiateMultipartUploadResult><UploadId>{upload}</UploadId>"
                                "</InitiateMultipartUploadResult>".encode())
        elif not upload:
            super().handle(request, query)
        elif request.command == "PUT":
            etag = f'"{hashlib.sha256(request.body).hexdigest()}"'
            self.parts[upload][query["partNumber"], etag] = request.body
            request.answer(200, ETag=etag)
        elif request.command == "POST":
            parts = self.parts.pop(upload)
            self.files[request.name] = b"".join(
                parts[part.findtext("PartNumber"), part.findtext("ETag")]
                for part in ElementTree.fromstring(request.body))
            request.answer(200, b"<CompleteMultipartUploadResult/>")
        else:
            del self.parts[upload]
            request.answer(204)


def make_ssh_key(path, passphrase=""):
    """Returns its public half."""
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", path)
    return path.with_suffix(".pub").read_text().strip()


class Sftp:
    """OpenSSH, under an account of its own. It lets `user` in with the key in the file `key`, or
    that in `locked_key`, whose passphrase is "hush-phrase"."""

    def __init__(self, lab):
        self.port, self.user = lab.port(), "gs-archive"
        Accounts(lab).add(self.user, 52200)
        self.files, private = lab.folder("sftp"), lab.folder("sshd", 0o755)
        self.key, self.host_key = private / "user", make_ssh_key(private / "host")
        run("ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", private / "other")
        self.locked_key = private / "locked"
        make_ssh_key(self.key)
        make_ssh_key(self.locked_key, "hush-phrase")
        settings = [f"ListenAddress=127.0.0.1:{self.port}", "PidFile=none", "StrictModes=no",
                    f"AuthorizedKeysFile={self.key}.pub {self.locked_key}.pub",
                    "Subsystem=sftp internal-sftp",
                    *(f"HostKey={give(private / name, self.user)}" for name in ("other", "host"))]
        daemon = lab.daemon("sshd", "/usr/sbin/sshd", "-D", "-e", "-f", "/dev/null",
                            *(f"-o{setting}" for setting in settings), account=self.user)
        daemon.await_ready(lambda: "Server listening" in daemon.output())


class EarlyHandshake(TLS_DTPHandler):
    """libcurl begins TLS before it names the file, at which pyftpdlib would hang up."""

    def readable(self):
        return self._ssl_accepting or super().readable()


class ImplicitTls(TLS_FTPHandler):
    dtp_handler = EarlyHandshake

    def handle(self):
        self.secure_connection(self.ssl_context)

    def handle_ssl_established(self):
        super().handle()


def serve_ftp(lab, folder, certificate=None):
    """Lets "me" in with the password "hush". Returns the port."""
    class Handler(ImplicitTls if certificate else FTPHandler):
        authorizer = DummyAuthorizer()
        certfile, keyfile = map(str, certificate) if certificate else (None, None)

    Handler.authorizer.add_user("me", "hush", str(folder), perm="elrmw")
    server, over = FTPServer(("127.0.0.1", 0), Handler, IOLoop()), threading.Event()

    def loop():
        with server:
            while not over.is_set():
                server.ioloop.loop(0.05, blocking=False)

    port = server.address[1]
    threading.Thread(target=loop, daemon=True).start()
    lab.callback(over.set)
    return port


class Relay:
    """Passes connections on to a port, and counts their bytes. `stall` acts once, at that count."""

    def __init__(self, lab, port, stall):
        self.bytes, self.stall = 0, stall
        relay = self

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                with socket.create_connection(("127.0.0.1", port)) as server:
                    back = threading.Thread(target=relay.pass_on, args=(server, self.request))
                    back.start()
                    relay.pass_on(self.request, server)
                    back.join()

        self.port = serve(lab, socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler))

    def pass_on(self, source, sink):
        with contextlib.suppress(OSError):
            while block := source.recv(1 << 16):
                self.bytes += len(block)
                if self.bytes >= self.stall.at and not self.stall.reached.is_set():
                    self.stall.hold()
                sink.sendall(block)
        for end in source, sink:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
