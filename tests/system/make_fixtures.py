"""`./run fixtures`: stores what this release leaves behind, in tests/formats/VERSION.

A centre, a user and a gateway are stopped with jobs in every state. One has ended in the spool,
unknown to the centre. Then the gateway is started again, and what it says is recorded.
"""
import gzip
import http.server
import json
import shutil
import ssl
import tarfile
import threading

from harness import ROOT, Client, program, run, until
from harness.postgres import tool
from reserve_support import reserve
from site_support import GATE, READY, Site

TEN_YEARS = "3660d"
VIEWS = ["users", "accounts", "queues", "licences", "applications", "reservations"]


def fill(site, user, operator):
    """Returns the jobs' ids."""
    for command in ["account add physics --shares 40", "user set una --account physics",
                    "queue add short --max-time 30m", "licence add solver --total 2",
                    "app add calculix"]:
        operator.grid("admin", *command.split())
    (user.folder / "input").write_text("carried\n")
    reserve(user, "--cpus=1", start="+3000d")
    jobs = {"done": user.submit("--stage-in=input", "--", "sh", "-c", "cat input; cp input made"),
            "failed": site.submit("exit 3"), "array": site.submit("true", array="1-3"),
            "held": user.submit("--hold", "--stage-in=input", "--", "cat", "input")}
    for name in ("done", "failed", "array"):
        user.finish(jobs[name])
    until(lambda: not site.folders())
    jobs["spooled"] = site.start(READY + GATE + "echo spooled")
    jobs["child"] = user.submit(f"--dependency=afterok:{jobs['spooled']}", "--", "echo", "child")
    site.gateway.stop()
    site.go()
    until(lambda: list(site.spool.glob("*/result")))
    return jobs


def pack(path, folder, leave_out=()):
    def plain(entry):
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return None if entry.name.startswith(leave_out) else entry

    with tarfile.open(path, "w:gz") as archive:
        archive.add(folder, ".", filter=plain)


def server_context(centre):
    """Of the federation's own authority, so that a gateway takes it for the API."""
    path, authority = centre.lab.folder() / "server.pem", centre.lab.folder() / "authority.pem"
    authority.write_text("".join(
        centre.sql("SELECT key, certificate FROM gridspan.authorities")[0]))
    run("openssl", "req", "-x509", "-newkey=rsa:2048", "-nodes", "-subj=/CN=api", "-CA", authority,
        "-addext=subjectAltName=IP:127.0.0.1", "-keyout", path, "-out", path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


def record(centre, site, done):
    exchanges, port = [], centre.lab.port()
    upstream = Client(centre.url, centre.admin.authority, site.gateway.dir / "gateway.pem")

    class Relay(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = upstream.request("POST", self.path, body)
            if reply.status == 200:
                exchanges.append({"path": self.path, "request": body, "reply": reply.json})
            self.send_response(reply.status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(reply.body)

    with http.server.ThreadingHTTPServer(("127.0.0.1", port), Relay) as server:
        server.socket = server_context(centre).wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site.configure(url=f"https://127.0.0.1:{port}")
        site.gateway.start()
        until(lambda: done() and not site.folders())
        site.gateway.kill()
        server.shutdown()
    return list(exchanges)


def test_make(lab):
    version = run(program("grid"), "--version").stdout.split()[-1]
    target, centre = ROOT / "tests/formats" / version, lab.centre()
    for key in ("security.certificate_lifetime", "retention.results", "retention.history",
                "reservation.max_ahead"):
        centre.set(key, TEN_YEARS)
    user, operator = centre.add_user("una"), centre.add_user("opal", "operator")
    site = Site(lab, centre, user, "--cpus=2")
    jobs = fill(site, user, operator)

    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    views = {f"/v1/{path}": operator.client.get(f"/v1/{path}") for path in VIEWS + [
        f"jobs/{jobs[name]}" for name in ("done", "failed", "array", "held")]}
    centre.stop()
    dump = run(tool("pg_dump"), "--no-owner", "--schema=gridspan", centre.database).stdout
    (target / "database.sql.gz").write_bytes(gzip.compress(dump.encode()))
    centre.metasched("backup", target / "centre.backup")
    pack(target / "user.tar.gz", user.config.parent)
    pack(target / "operator.tar.gz", operator.config.parent)
    pack(target / "site.tar.gz", site.gateway.dir, ("./spool/runner-", "./lease"))
    shutil.copy(ROOT / "metasched/engine/policy.h", target / "policy.h.txt")
    (target / "expected.json").write_text(
        json.dumps({"jobs": jobs, "views": views}, indent=1) + "\n")

    centre.start()
    exchanges = record(centre, site, lambda: user.job(jobs["child"])["state"] == "completed")
    (target / "protocol.jsonl").write_text("".join(json.dumps(each) + "\n" for each in exchanges))
