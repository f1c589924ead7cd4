"""Someone with only a login: tunnels, proxies, cron, and login nodes that share one gateway."""
import json
import os
import re
import signal
import time

import pytest

from harness import FULL, ROOT, alive, isolation, kill, ports, program, run, until
from harness.machine import Machine
from harness.processes import inside
from site_support import COUNT, GATE, READY

PAGE = (ROOT / "docs/login-only.md").read_text()
FOLDER = ".local/share/gridspan/gateway"


@pytest.fixture(autouse=True)
def namespaces():
    if not isolation.active():
        pytest.skip("machines with names of their own need root")


def start_proxy(lab, port, settings=""):
    machine = Machine(lab, "proxy")
    config = machine.etc / "tinyproxy.conf"
    config.write_text(f"Port {port}\nListen 127.0.0.1\nLogLevel Connect\n{settings}")
    proxy = lab.daemon("proxy", *machine.argv("tinyproxy", "-dc", config))
    proxy.await_ready(lambda: ports.listening(port))
    return proxy


def age_lease(folder, seconds):
    """Stands in for waiting, which the full size does."""
    if not FULL:
        os.utime(folder / "lease", (time.time() - seconds,) * 2)


class Reader:
    """Types the page's blocks. Only its ports, and the word INVITATION, are replaced."""

    def __init__(self, lab, desk):
        self.desk, self.invitation = desk, ""
        first = lab.port()
        self.ports = {"8443": first, "18443": first + 1, "3128": first + 2}
        self.output = lab.folder("typed") / "output"  # ssh -f would keep a pipe open
        self.exports = desk.home / "exports"
        lab.callback(self.type, "desk", "grid down", status=None)

    def type(self, where, text, status=0):
        text = re.sub(r"\b\d+\b", lambda word: str(self.ports.get(word[0], word[0])), text)
        text = text.replace("INVITATION", self.invitation)
        shell = (f'PATH={program("grid").parent}:$PATH; exec >{self.output} 2>&1; '
                 f"touch {self.exports}; . {self.exports}; set -e; ")
        shell += f"{text}\nexport -p >{self.exports}" if where == "desk" else f"ssh {where} bash -e"
        done = self.desk.run("bash", "-c", shell, input=text, status=None)
        said = self.output.read_text()
        assert status in (None, done.returncode), f"on {where}:\n{text}\n{said}"
        self.invitation = "".join(re.findall(r"gridspan-site\.\S+", said)[:1]) or self.invitation
        return said

    def follow(self, heading):
        section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
        blocks = re.findall(r"```sh\n# on (.*?)\n(.*?)```", section, re.DOTALL)
        assert blocks
        return "".join(self.type(where, text) for places, text in blocks
                       for where in places.split(" and "))

    def status(self, where):
        return json.loads(self.type(where, "bin/grid-gateway status --json"))


def test_two_clusters_are_joined_by_the_page_alone(lab, slurm, other_slurm):
    desk, north, south = Machine(lab, "desk"), Machine(lab, "login1"), Machine(lab, "gate")
    second = Machine(lab, "login2", north.home)
    ssh_port = north.serve_ssh(desk, "north", [slurm.env])
    second.serve_ssh(desk, "north2", [slurm.env])
    south.serve_ssh(desk, "south", [other_slurm.env])
    reader = Reader(lab, desk)
    proxy = start_proxy(lab, reader.ports["3128"])

    for heading in ("Start the centre", "Join through an SSH tunnel", "Join through a proxy"):
        reader.follow(heading)
    said = reader.follow("Run jobs")
    assert "north\nnorth\n" in said and "south\nsouth\n" in said
    assert f"CONNECT desk.example.org:{reader.ports['8443']}" in proxy.output()
    reader.follow("Keep the gateway running")

    # Cron leaves a running gateway alone and replaces a dead one, all without a word.
    for name, machine in (("north", north), ("south", south)):
        pid = reader.status(name)["pid"]
        done = machine.cron()
        assert (done.stdout, done.stderr, reader.status(name)["pid"]) == ("", "", pid)
        kill(pid)
        assert reader.status(name)["state"] == "stopped"
        done = machine.cron()
        assert done.stdout + done.stderr == "" and alive(reader.status(name)["pid"])
    said = reader.follow("Run jobs")
    assert "north\nnorth\n" in said and "south\nsouth\n" in said

    first = reader.status("north")
    assert reader.type("north2", "bin/grid-gateway start") == ""
    assert f"process {first['pid']} on login1" in reader.type("north2", "bin/grid-gateway run", 1)
    assert reader.status("north2").items() >= {
        "state": "up", "host": "login1", "pid": first["pid"]}.items()

    # Each gateway really depends on its way, and says which that is.
    connected = run("ss", "-Htnp", "state", "established", f"dport = {ssh_port}").stdout
    tunnel, = map(int, re.findall(r'"ssh",pid=(\d+)', connected))
    kill(tunnel)
    proxy.kill()
    for name, way in (("north", "via localhost"), ("south", "through the proxy http://proxy")):
        until(lambda: way in (reader.status(name)["problem"] or ""))
    reader.follow("Stop")
    assert not alive(first["pid"]) and reader.status("south")["state"] == "stopped"


def test_a_dead_login_node_is_replaced_and_a_frozen_gateway_gives_way(lab, new_site, slurm):
    site = new_site(f"--env={slurm.env}", "--adapter=slurm")
    other, folder = Machine(lab, "login2"), site.gateway.dir

    def there(*args, **options):
        return other.run(program("grid-gateway"), *args, "--dir", folder, **options)

    def status():
        return json.loads(there("status", "--json").stdout)

    job = site.start(COUNT + READY + GATE)
    assert not run("lslocks", "-np", site.gateway.pid).stdout  # shared file systems may have none
    there("drain")
    assert site.seen()["state"] == status()["state"] == "draining"
    there("resume")
    assert job in there("jobs").stdout

    site.gateway.signal(signal.SIGSTOP)
    until(lambda: age_lease(folder, 30) or status()["state"] == "silent")
    assert "it can be replaced in" in there("run", status=1).stderr
    assert "does not answer" in there("stop", status=1).stderr
    there("start")
    assert status()["pid"] == site.gateway.pid

    until(lambda: age_lease(folder, 121) or status()["state"] == "stopped", timeout=180)
    journal = (folder / "journal/log").open()
    starts = [lab.daemon("start", *Machine(lab, f"login{number}").argv(
        program("grid-gateway"), "start", "--dir", folder)) for number in (3, 4, 5)]
    assert [(start.wait(), start.output()) for start in starts] == [(0, "")] * 3
    winner = status()["pid"]  # its commands to Slurm come and go in the folder too
    until(lambda: inside(folder) - inside(site.spool) == {winner})
    assert os.fstat(journal.fileno()).st_nlink == 0  # where a late write of the old one would go

    site.gateway.signal(signal.SIGCONT)
    assert site.gateway.wait() == 1 and "has taken over" in site.gateway.output()
    site.go()
    assert site.user.finish(job)["state"] == "completed" and site.mark("runs") == ["1"]
    assert site.seen()["state"] == "up"

    site.command("stop")  # from another node again; the lease is then free at once
    site.gateway.start().await_ready(lambda: status()["pid"] == site.gateway.pid)
    assert "taking over" not in site.gateway.output()


def test_start_names_a_failure_and_bounds_its_log(new_site):
    site = new_site(start=False)
    folder, good = site.gateway.dir, site.gateway.config.read_text()
    site.gateway.config.write_text(good.replace("[federation]", "[federation]\nvia = nowhere"))
    assert re.search(r'line \d+: federation.via: "nowhere" is not a host and a port',
                     site.command("start", status=1).stderr)

    site.gateway.config.write_text(good)
    site.command("start")
    assert site.run("true")["state"] == "completed"
    os.truncate(folder / "gateway.log", 4 << 20)
    until((folder / "gateway.log.1").exists)
    assert site.run("true")["state"] == "completed"
    site.command("stop")
    assert "completed" in (folder / "gateway.log").read_text()


def test_a_site_keeps_the_proxy_of_its_environment_and_a_user_the_one_given(lab, site_centre):
    centre, _ = site_centre
    port, machine = lab.port(), Machine(lab, "gate")
    start_proxy(lab, port, "BasicAuth una sesame\n")
    via = "--via=proxy.example.org:" + centre.url.rpartition(":")[2]  # also the centre's machine
    proxy = f"http://una:sesame@proxy.example.org:{port}"
    join = [program("grid-gateway"), "join", centre.invite_site("proxied"), "--cpus=1", via]

    refused = machine.run(*join, "--proxy", proxy.replace("sesame", "barley"), status=3).stderr
    assert f"through the proxy http://proxy.example.org:{port}" in refused
    assert "barley" not in refused
    assert "--proxy: " in machine.run(*join, "--proxy", proxy + "\nurl = x", status=2).stderr
    machine.run(f"https_proxy={proxy}", *join)
    assert f"proxy = {proxy}\n" in (machine.home / FOLDER / "gateway.conf").read_text()

    invitation = centre.admin.post("/v1/users", {"name": "roamer"})["invitation"]
    machine.run(program("grid"), "login", invitation, via, "--proxy", proxy)
    assert "roamer" in machine.run(program("grid"), "whoami").stdout


def test_a_tunnel_to_another_centre_is_refused(lab, site_centre):
    centre, _ = site_centre
    other, machine = lab.federation(), Machine(lab, "gate")
    invitation = centre.admin.post("/v1/users", {"name": "misled"})["invitation"]
    login = [program("grid"), "login", invitation]
    astray = f"localhost:{other.port}"
    assert "not the federation" in machine.run(*login, "--via", astray, status=1).stderr

    machine.run(*login)
    with (machine.home / ".config/gridspan/client.conf").open("a") as settings:
        settings.write(f"via = {astray}\n")
    assert "not this federation's" in machine.run(program("grid"), "whoami", status=1).stderr

    def listeners():
        return run("ss", "-Hltn", f"sport = {other.port}").stdout.split()[3]

    assert listeners() == f"127.0.0.1:{other.port}"
    other.up("--listen=all")
    other.kill("api")
    other.up()
    assert listeners() == f"0.0.0.0:{other.port}"
    assert "loopback or all" in other.up("--listen=everywhere", status=2).stderr
