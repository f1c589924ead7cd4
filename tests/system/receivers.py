"""A mail server and receivers of webhooks, on loopback."""
import asyncio
import base64
import collections
import email.policy
import http.server
import json
import re
import ssl
import threading
import time

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from harness import ROOT, until
from url_servers import serve

LOGIN = "centre", "pass word#1"
STALL = "no answer"
Call = collections.namedtuple("Call", "at headers body")


def server_context(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    return context


class MailServer:
    """`security` is "starttls" or "tls", each with a login, or None. `answers` has, by address,
    the refusals that its next mails get, or STALL."""

    def __init__(self, lab, certificate, security):
        self.port, self.envelopes, self.logins = lab.port(), [], []
        self.answers = collections.defaultdict(list)
        options = {
            "starttls": dict(tls_context=server_context(certificate), require_starttls=True,
                             auth_required=True),
            "tls": dict(ssl_context=server_context(certificate), auth_require_tls=False),
            None: dict(auth_require_tls=False)}[security]
        controller = Controller(self, hostname="127.0.0.1", port=self.port, server_hostname="test",
                                authenticator=self.authenticate, **options)
        controller.start()
        lab.callback(controller.stop)

    def authenticate(self, _server, _session, _envelope, _mechanism, given):
        self.logins.append((given.login.decode(), given.password.decode()))
        return AuthResult(success=self.logins[-1] == LOGIN, handled=False)

    async def handle_DATA(self, _server, _session, envelope):
        waiting = self.answers[envelope.rcpt_tos[0]]
        if waiting:
            answer = waiting.pop(0)
            if answer == STALL:
                await asyncio.Event().wait()
            return answer
        self.envelopes.append(envelope)
        return "250 OK"

    def mails(self, address):
        return [email.message_from_bytes(envelope.content, policy=email.policy.default)
                for envelope in list(self.envelopes) if address in envelope.rcpt_tos]

    def wait(self, address, count=1):
        until(lambda: len(self.mails(address)) >= count, what=f"{count} mails to {address}")
        return self.mails(address)


class Hooks:
    """Keeps the calls to each path. `answers` has, by path, the statuses of its next calls, or an
    Event that such a call waits for."""

    def __init__(self, lab, certificate):
        self.calls = collections.defaultdict(list)
        self.answers = collections.defaultdict(list)
        hooks = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                answer = hooks.answers[self.path].pop(0) if hooks.answers[self.path] else 200
                hooks.calls[self.path].append(Call(time.monotonic(), self.headers, body))
                if isinstance(answer, threading.Event):
                    answer.wait(60)
                self.send_response(answer if isinstance(answer, int) else 200)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(b"words of the receiver")

            def log_message(self, *_):
                pass

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.socket.listen(64)
        server.socket = server_context(certificate).wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False)
        self.port = serve(lab, server)

    def url(self, path, host="127.0.0.1"):
        return f"https://{host}:{self.port}{path}"

    def wait(self, path, count=1):
        until(lambda: len(self.calls[path]) >= count, what=f"{count} calls of {path}")
        return self.calls[path]

    def events(self, path, count):
        """Waits for so many."""
        def found():
            return [event for call in list(self.calls[path])
                    for event in json.loads(call.body)["events"]]
        until(lambda: len(found()) >= count, what=f"{count} events at {path}")
        return found()


def documented_verify():
    """The function that the manual gives to receivers."""
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/notifications.md").read_text(), re.S)[1],
         names)
    return names["verify"]


def other_secret():
    return "whsec_" + base64.b64encode(b"not the key").decode()
