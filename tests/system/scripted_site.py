"""A real gateway whose centre is the test: it orders exactly what it likes, and keeps what it is
told. That reaches the cases that a real centre avoids."""
import datetime
import http.server
import ipaddress
import json
import secrets
import ssl
import threading
import time

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from harness import Gateway, until
from site_support import Hooks, stand_in


def stamp(seconds):
    return datetime.datetime.fromtimestamp(seconds, datetime.timezone.utc).isoformat(
        timespec="milliseconds").replace("+00:00", "Z")


def seconds(text):
    return datetime.datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def write_identity(path):
    """One key and certificate, for both ends and as their authority."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "scripted")])
    today = datetime.datetime.utcnow()
    address = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), 1, today - datetime.timedelta(1),
        today + datetime.timedelta(99)).add_extension(
            x509.SubjectAlternativeName([address]), False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    path.write_bytes(certificate.public_bytes(pem) + key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self):
        site = self.server.site
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with site.changed:
            reply = getattr(site, "on_" + self.path.rpartition("/")[2])(body)
        text = json.dumps({**reply, "time": stamp(time.time())}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass


class ScriptedSite:
    """`parts` and `orders` are what should be true, by token. `status`, `nodes`, `answers` (about
    parts) and `attempts` are what the gateway last said. `settings` is text for gateway.conf."""

    def __init__(self, lab, cluster=None, settings="", env=None, stand_ins=None, start=True):
        self.changed = threading.Condition()
        self.number, self.session, self.resumes = 1, 0, 0
        self.parts, self.orders, self.parts_sent = {}, {}, None
        self.status, self.nodes, self.answers, self.attempts = {}, {}, {}, {}
        self.marks, self.hooks = lab.folder("marks"), Hooks(lab.folder("hooks"))
        self.gateway = Gateway(lab, "scripted",
                               env={"GRID_TEST_HOOKS": self.hooks.folder, **(env or {})})
        port = self.serve(lab, self.gateway.dir / "identity.pem")
        variables = cluster.variables if cluster else {}
        self.gateway.config.write_text(
            f"[federation]\nurl = https://127.0.0.1:{port}\nauthority = identity.pem\n"
            "credentials = identity.pem\n[site]\npoll_interval = 1s\nkill_grace = 1s\n"
            + f"adapter = {cluster.adapter if cluster else 'local'}\n"
            + ("" if cluster else "[local]\ncpus = 4\n") + f"{settings}\n[environment]\n"
            + "".join(f"{key}={value}\n" for key, value in variables.items())
            + (stand_in(lab, self.marks, stand_ins) if stand_ins else ""))
        lab.callback(self.gateway.stop)
        lab.callback(self.hooks.clear)
        if start:
            self.gateway.start().await_ready(lambda: self.nodes)

    def serve(self, lab, identity):
        write_identity(identity)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(identity)
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.site, server.handle_error = self, lambda *_: None  # gateways get killed
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        lab.callback(server.server_close)
        lab.callback(server.shutdown)
        return server.server_port

    def on_hello(self, body):
        self.session, self.parts_sent = self.session + 1, None
        return {"site": "scripted", "session": self.session, "epoch": 1, "after": body["after"],
                "attempts": list(self.orders), "resumes": self.resumes}

    def on_orders(self, body):
        self.changed.wait_for(lambda: self.parts_sent is None or body["after"] < self.number, 2)
        reply = {"number": self.number, "orders": list(self.orders.values()),
                 "resumes": self.resumes}
        if body["session"] == self.session and self.parts_sent != self.parts:
            self.parts_sent = dict(self.parts)
            reply["parts"] = list(self.parts.values())
        return json.loads(json.dumps(reply))

    def on_report(self, body):
        self.status = body.get("status", self.status)
        self.nodes = {**self.nodes, **{node["name"]: node for node in body.get("nodes", [])}}
        for answer in body.get("parts", []):
            self.answers[answer["token"]] = answer
            if answer["state"] == "released":
                self.parts.pop(answer["token"], None)
        for attempt in body.get("attempts", []):
            self.attempts[attempt["token"]] = attempt
            if attempt["phase"] == "ended":
                self.orders.pop(attempt["token"], None)
        return {}

    def on_leave(self, _):
        return {}

    def put(self, table, token, fields):
        with self.changed:
            if fields is None:
                del table[token]
            else:
                table[token] = {**table.get(token, {}), "token": token, **fields}
            self.number += 1
            self.changed.notify_all()
        return token

    def resume(self):
        with self.changed:
            self.resumes, self.number = self.resumes + 1, self.number + 1
            self.changed.notify_all()

    def book(self, cpus, start, end, **fields):
        """`cpus` are by node, and times in seconds from now. Returns the token at once."""
        return self.revise(secrets.token_hex(16), cpus, start, end, reservation="7", user="una",
                           **fields)

    def revise(self, token, cpus=None, start=None, end=None, **fields):
        now = int(time.time())
        fields.update({key: stamp(now + value)
                       for key, value in [("from", start), ("until", end)] if value is not None})
        if cpus:
            fields["nodes"] = [{"name": name, "cpus": count} for name, count in cpus.items()]
        revision = self.parts.get(token, {}).get("revision", 0) + 1
        return self.put(self.parts, token, {"revision": revision, **fields})

    def answer(self, token):
        """To the part's latest revision."""
        until(lambda: token in self.answers and self.answers[token]["revision"]
              >= self.parts.get(token, {}).get("revision", 0))
        return self.answers[token]

    def hold(self, *args, **fields):
        token = self.book(*args, **fields)
        assert self.answer(token)["state"] == "held", self.answers[token]
        return token

    def await_state(self, token, state):
        until(lambda: self.answers.get(token, {}).get("state") == state)
        return self.answers[token]

    def send(self, script, part=None, user="una", account=None, queue="normal", **request):
        """Orders an attempt at shell text, and returns its token."""
        spec = {"command": ["job.sh"], "script": f"#!/bin/bash\n{script}\n", "name": "job",
                "env": {"MARKS": str(self.marks)}, "request": {"time_s": 120, **request}}
        return self.put(self.orders, secrets.token_hex(16), {
            "job": str(self.number), "attempt": 1, "user": user, "queue": queue, "want": "run",
            "account": account, "part": part, "spec": spec})

    def await_phase(self, token, phase, timeout=60):
        until(lambda: self.attempts.get(token, {}).get("phase") in (phase, "ended"), timeout)
        assert self.attempts[token]["phase"] == phase, self.attempts[token]
        return self.attempts[token]

    def finish(self, token, timeout=60):
        return self.await_phase(token, "ended", timeout)

    def kill_at(self, hook):
        self.hooks.reached(hook)
        self.gateway.kill()
        self.hooks.clear()

    def go(self):
        (self.marks / "go").touch()
