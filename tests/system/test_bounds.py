"""Input past each limit that the docs state is refused with that limit, under caps on memory and
time. Most are passed by one, and then by far."""
import contextlib
import datetime
import gzip
import json
import os
import re

import pytest

from bounds_support import MIB, cap, capped_env, complaint, memory
from cli_support import lines_of, workplace, write
from harness import FULL, size, until
from harness.played import PlayedSite, encode, entry, node, submit
from site_support import stand_in

FAR_BYTES = size(1, 63) * MIB
TRUE = {"command": ["true"]}
TEMPLATE = """<application name="many" version="1">
  <parameter name="v" type="text" repeat="yes"/><step program="echo"><arg>${v}</arg></step>
</application>"""


@pytest.fixture(scope="module")
def centre(module_lab):
    centre = module_lab.centre(env=capped_env())
    centre.set("site.timeout", "1h")
    centre.admin.post("/v1/applications", {"xml": TEMPLATE})
    PlayedSite(centre, "full", node(cpus_free=0), offer={"applications": ["many"]})
    return centre


@pytest.fixture(scope="module")
def member(centre):
    return centre.add_user("una")


@pytest.fixture
def user(member):
    before = member.client.get("/v1/jobs?all=true")["jobs"]
    yield workplace(member)
    assert member.client.get("/v1/jobs?all=true")["jobs"] == before


def refusal(centre, client, path, body):
    cap(centre.api)
    if not isinstance(body, bytes):
        body = json.dumps(body, separators=(",", ":")).encode()
    reply = client.request("POST", path, body)
    assert reply.status in (400, 403, 413) and len(reply.body) < 1000, reply.body[:1000]
    return " ".join(filter(None, map(reply.json["error"].get, ("message", "detail", "hint"))))


def past(limit, bytes_each):
    """One more than the limit, and as many as a large input has room for."""
    far = FAR_BYTES if bytes_each == 1 else min(FAR_BYTES // bytes_each, 10**6)
    return sorted({limit + 1, max(limit + 1, far)})


def cases(table):
    return pytest.mark.parametrize("limit, bytes_each, make", table.values(), ids=list(table))


def numbers(count, step=1):
    return list(map(str, range(0, count * step, step)))


def url(index):
    return {"direction": "in", "path": str(index), "url": "https://files.invalid/a"}


def of_application(values):
    return {"command": None, "application": {"name": "many", "parameters": {"v": values}}}


# The limit, the bytes that each further item takes, and the fields of a job with that many.
SPECS = {
    "name": (1024, 1, lambda n: {"name": "x" * n}),
    "key": (256, 1, lambda n: {"key": "x" * n}),
    "queue": (63, 1, lambda n: {"queue": "x" * n}),
    "script": (4 * MIB, 1, lambda n: {"script": "x" * n}),
    "arguments": (100000, 8, lambda n: {"command": ["x"] * n}),
    "argument": (128 * 1024 - 1, 1, lambda n: {"command": ["x" * n]}),
    "variables": (10000, 16, lambda n: {"env": dict.fromkeys(numbers(n), "")}),
    "variable": (128 * 1024 - 1, 1, lambda n: {"env": {"A": "x" * (n - 2)}}),
    "set-up lines": (200, 8, lambda n: {"setup": ["*:x"] * n}),
    "set-up line": (4096, 1, lambda n: {"setup": ["*:" + "x" * (n - 2)]}),
    "parents": (10000, 32, lambda n: {"dependencies": [{"type": "after", "job": "1"}] * n}),
    "URLs": (1000, 80, lambda n: {"urls": list(map(url, range(n)))}),
    "checkpoint's patterns": (100, 8, lambda n: {"checkpoint": {"files": ["x"] * n}}),
    "values": (1000, 8, lambda n: of_application(["x"] * n)),
    "value": (4000, 1, lambda n: of_application(["x" * n])),
}


@cases(SPECS)
def test_a_job_with_too_much(centre, user, limit, bytes_each, make):
    for count in past(limit, bytes_each):
        body = {"jobs": [{**TRUE, **make(count)}]}
        assert f" {limit} " in refusal(centre, user.client, "/v1/jobs", body) + " "


@pytest.mark.parametrize("limit, make", [
    (100, lambda n: {"retries": n}),
    (4000000, lambda n: {"array": f"0-{n}"}),
    (100000, lambda n: {"request": {"nodes": n}}),
    (10**7, lambda n: {"request": {"cpus_per_task": n}}),
    (100000, lambda n: {"request": {"gpus": n}}),
    (3660 * 86400, lambda n: {"request": {"time_s": n}}),
    (3600, lambda n: {"checkpoint": {"files": ["x"], "grace_s": n}}),
], ids=["retries", "index", "nodes", "CPUs", "GPUs", "time", "grace"])
def test_a_job_with_too_high_a_number(centre, user, limit, make):
    for number in (limit + 1, 2**32 + 1, 2**63 - 1):
        body = {"jobs": [{**TRUE, **make(number)}]}
        assert str(limit) in refusal(centre, user.client, "/v1/jobs", body)


def files(*entries):
    return "/v1/filesets", {"files": list(entries)}


def jobs(*specs):
    return "/v1/jobs", {"jobs": [{**TRUE, **spec} for spec in specs]}


def booking(**fields):
    return "/v1/reservations", {"parts": [{"cpus": 1}], "start": "+1h", "duration_s": 60, **fields}


def repeated(item, *counts):
    """Lists in lists, of those lengths from the innermost on."""
    for count in counts:
        item = b"[" + b",".join([item] * count) + b"]"
    return "/v1/jobs", b'{"jobs":' + item + b"}"


# What the refusal says, and the path and body of the request.
REQUESTS = {
    "levels": ("32 deep", lambda: ("/v1/jobs", b"[" * 33 + b"]" * 33)),
    "endless levels": ("32 deep", lambda: ("/v1/jobs", b"[" * FAR_BYTES)),
    "items": ("1000000 items", lambda: repeated(b"0", 10**6 + 1)),
    "values": ("10000000 values", lambda: repeated(b"0", 10**6, 10)),
    "objects": ("3000000 objects", lambda: repeated(b"{}", 10**6, 3)),
    "jobs": ("100000 items", lambda: jobs(*[{}] * 100001)),
    "ranges": ("100000 ranges", lambda: jobs({"array": "0-4000000:7,0-4000000:11"})),
    "strings together": ("1 MiB", lambda: jobs({"command": ["x" * 1023] * 1024, "env": {"A": ""}})),
    "ids": ("5000 items", lambda: ("/v1/jobs/cancel", {"ids": ["1"] * 5001})),
    "files": ("100000", lambda: files(*({"path": name} for name in numbers(100001)))),
    "bytes": ("64 GiB", lambda: files(*({"path": name, "size": 33 << 30, "chunks": ["0" * 64] * (
        33 << 10)} for name in "ab"))),
    "path": ("4000 bytes", lambda: files(entry("d/" * 2000 + "f", b""))),
    "parts": ("16 items", lambda: booking(parts=[{"site": "full", "cpus": 1}] * 17)),
    "windows": ("400 times", lambda: booking(repeat="daily", until="9999-12-31")),
    "user": ("63", lambda: ("/v1/users", {"name": "x" * 64})),
    "site": ("63", lambda: ("/v1/sites", {"name": "x" * 64})),
    "template": ("64 KiB", lambda: ("/v1/applications", {"xml": TEMPLATE.ljust(65537)})),
}
if FULL:  # these are read whole, which takes ASan more than the caps
    REQUESTS["most objects"] = ("100000 items", lambda: repeated(b"{}", 2, 999999))
    REQUESTS["most strings"] = ("100000 items", lambda: repeated(b'""', 49, 199999))
    REQUESTS["parents of a batch"] = ("1000000 dependencies", lambda: jobs(
        *[{"name": "a"}] * 10000, *[{"dependencies": [{"type": "after", "name": "a"}]}] * 101))


@pytest.mark.parametrize("words, make", REQUESTS.values(), ids=list(REQUESTS))
def test_a_request_with_too_much(centre, words, make):
    assert words in refusal(centre, centre.admin, *make())


if FULL:  # ASan has an allocator of its own
    def test_the_api_gives_back_the_memory_of_a_large_request(centre):
        for _ in range(3):
            assert "100000 items" in refusal(centre, centre.admin, *repeated(b'""', 20, 200000))
        until(lambda: memory(centre.api, "VmRSS") < 200 * MIB)


@pytest.mark.parametrize("path, limit, words", [
    ("/v1/jobs", 64 * MIB, "64.0 MiB"), ("/v1/filesets", 64 * MIB, "64.0 MiB"),
    ("/v1/chunks", 8 * MIB, "8.0 MiB"), ("/v1/jobs/cancel", 256 * 1024, "256.0 KiB")])
def test_a_body_that_is_too_long(user, path, limit, words):
    for length in (limit + 1, 2**63 - 2):
        with contextlib.closing(user.client.connect()) as connection:
            connection.putrequest("POST", path)
            connection.putheader("Content-Length", length)
            connection.endheaders(b" " * length if length < MIB else None)  # the rest is not read
            assert words in json.load(connection.getresponse())["error"]["message"]


def test_a_site_with_too_many_nodes(centre):
    site = PlayedSite(centre, "wide", node(cpus_free=0))
    nodes = [{"name": name, "cpus": 1} for name in numbers(100001)]
    for some in [nodes, nodes[1:]][:size(1, 2)]:  # the second adds to the node that it has
        assert "100000" in refusal(centre, site.client, "/v1/gateway/report",
                                   site.message(number=next(site.numbers), nodes=some))
    assert centre.site("wide")["cpus"] == 4


@pytest.fixture
def running(centre, request):
    """A site, and a job of the operator's that runs there."""
    site = PlayedSite(centre, request.node.name[:60])
    job = submit(centre.admin, sites=[site.name])
    site.start(job)
    return site, job


def test_too_many_signals(centre, running):
    site, job = running
    centre.sql("UPDATE gridspan.attempts SET signals = %s WHERE job_id = %s",
               json.dumps(["USR1"] * 999), job)
    centre.admin.post(f"/v1/jobs/{job}/signal", {"signal": "USR2"})
    assert "1000 signals" in refusal(centre, centre.admin, f"/v1/jobs/{job}/signal",
                                     {"signal": "USR2"})
    site.order_for(job, signals=["USR1"] * 999 + ["USR2"])


def test_live_output_stops_at_its_limit(centre, running):
    site, job = running
    token, piece = site.order_for(job)["token"], encode(b"x" * MIB)
    centre.sql("INSERT INTO gridspan.live_output VALUES (%s, 'stdout', %s, 'x')",
               token, 63 * MIB + 1)
    for offset in (63 * MIB + 1, 64 * MIB):
        cap(centre.api)
        assert site.client.post("/v1/gateway/output", site.message(
            token=token, follow=1, stdout_offset=offset, stdout=piece))["stdout_size"] == 64 * MIB


def test_a_user_with_too_many_windows_reserved(lab):
    centre = lab.centre(env=capped_env())
    centre.set("reservation.max_ahead", "400d")
    client = centre.enrol(centre.invite_user("bea"))
    for name in "abc":
        PlayedSite(centre, name)
    cap(centre.scheduler)
    until_day = (datetime.date.today() + datetime.timedelta(days=340)).isoformat()
    refused = client.post(*booking(parts=[{"site": name, "cpus": 1} for name in "abc"],
                                   repeat="daily", until=until_day))
    assert "1000 windows" in refused["refusal"]["message"]


def grid(user, *args, env=None, **options):
    return complaint("grid", *args, cwd=user.folder,
                     env={"GRID_CONFIG": user.config, **(env or {})}, **options)


@pytest.mark.parametrize("command, limit", [
    ("submit /dev/zero", "4.0 MiB"), ("inspect /dev/zero", "4.0 MiB"),
    ("submit --batch /dev/zero", "64.0 MiB"), ("submit --graph /dev/zero", "64.0 MiB"),
    ("admin app add /dev/zero", "64.0 KiB")])
def test_an_endless_file(user, command, limit):
    assert f"limit of {limit}" in grid(user, *command.split())


@pytest.mark.parametrize("command", [
    "grid jobs", "grid-metasched api --config {}/settings", "grid-gateway run --dir {}"])
def test_endless_settings(folder, command):
    for name in ("settings", "gateway.conf"):
        (folder / name).symlink_to("/dev/zero")
    said = complaint(*command.format(folder).split(), env={"GRID_CONFIG": folder / "settings"})
    assert "limit of 1.0 MiB" in said


@pytest.mark.parametrize("name, args", [
    (".gridignore", []), ("credentials", ["--stage-in", "https://files.invalid/a"])])
def test_a_huge_file_beside_a_job(user, name, args):
    write(user.folder, {"job.sh": "true\n", name: ""})
    os.truncate(user.folder / name, 1 << 40)
    (user.folder / name).chmod(0o600)
    said = grid(user, "submit", *args, "job.sh",
                env={"GRID_CREDENTIALS": user.folder / "credentials"})
    assert "limit of 1.0 MiB" in said


@pytest.mark.parametrize("line", ["#SBATCH -n1", "#PBS -N a", "#BSUB -n 1", "#$ -N a"])
def test_too_many_directives(user, line):
    for count in (1001, 4 * MIB // len(line + "\n")):
        assert "1000 directives" in grid(user, "submit", "-", input=f"{line}\n" * count)


@pytest.mark.parametrize("opening, item, words", [
    ("#SBATCH", " -n1", "200 words"), ("#SBATCH -J ", "x", "1024 bytes"),
    ("#SBATCH ", "x", "is not an option"), ("#SBATCH '", "x", "not closed"),
    ("#SBATCH --array=", "1,", "1048576 bytes"), ("#SBATCH -d afterok", ":1", "10000 parents"),
    ("#SBATCH --export=", "A{}=1,", "10000 variables"), ("#SBATCH -L ", "a{},", "32 kinds"),
    ("#SBATCH -C ", "a{}&", "line 1"), ("#SBATCH --gres=", "a{}:1,", "line 1"),
    ("#PBS -l ", "a{}=1,", "1000 resources"), ("#PBS -l select=", "1+", "line 1"),
    ("#PBS -l nodes=", "1+", "line 1"), ("#PBS -W depend=afterok", ":1", "10000 parents"),
    ("#PBS -v ", "A{}=1,", "1000 variables"), ("#BSUB -R ", "(", "16384 bytes"),
    ("#BSUB -w ", "done(1)&&", "line 1"), ("#$ -l ", "a{}=1,", "1000 resources"),
    ("#$ -hold_jid ", "1,", "10000 parents"), ("#SBATCH -d ", "1,", "10000 parents"),
])
def test_one_directive_that_fills_a_script(user, opening, item, words):
    count = size(MIB + 8, 4 * MIB - 100) // len(item.format(999999))
    script = opening + "".join(map(item.format, range(count))) + "1\ntrue\n"
    assert words in grid(user, "submit", "-", input=script)


@pytest.mark.parametrize("opening, joint", [
    ("#PBS -W depend=afterok:", ":"), ("#$ -hold_jid ", ",")])
def test_too_many_parents_over_many_directives(user, opening, joint):
    script = (opening + joint.join("1" * 1000) + "\n") * 1000
    assert re.search("line 11: .* 10000 parents", grid(user, "submit", "-", input=script))


BATCHES = {
    "jobs": (100000, 21, lambda n: lines_of(TRUE) * n),
    "parents": (10000, 2, lambda n: lines_of({**TRUE, "dependency": "afterok" + ":1" * n})),
    "arguments": (100000, 8, lambda n: lines_of({"command": ["x"] * n})),
    "variables": (10000, 20, lambda n: lines_of({**TRUE, "env": [f"A{i}=1" for i in range(n)]})),
    "URLs": (1000, 40, lambda n: lines_of(
        {**TRUE, "stage_in": [f"https://files.invalid/{i}" for i in range(n)]})),
    "set-up lines": (200, 8, lambda n: lines_of({**TRUE, "setup": ["true"] * n})),
    "values": (1000, 700, lambda n: lines_of({"app": ["many", *["v=x"] * n]})),
}
if FULL:
    BATCHES["parents of all"] = (10**6, FAR_BYTES, lambda n: (
        lines_of({**TRUE, "name": "a"}) * 10000
        + lines_of({**TRUE, "dependency": "afterok:a"}) * 10000))


@cases(BATCHES)
def test_a_batch_with_too_much(user, limit, bytes_each, make):
    for count in past(limit, bytes_each):
        assert f" {limit} " in grid(user, "submit", "--batch", "-", input=make(count))


def test_batches_of_scripts_and_folders_that_are_too_large(user):
    write(user.folder, {"big.sh": "#" * (4 * MIB), "job.sh": "true\n", "huge": ""})
    assert "64 MiB" in grid(user, "submit", "--no-stage", "--batch", "-",
                            input=lines_of({"script": "big.sh"}) * 100000)
    os.truncate(user.folder / "huge", (64 << 30) + 1)
    assert "64.0 GiB" in grid(user, "submit", "job.sh")


def test_a_private_federation_with_too_many_sites(folder):
    sites = [f"--site=s{number}:local:1" for number in range(101)]
    assert "100 sites" in complaint("grid", "up", "--dir", folder / "new", *sites)


@pytest.mark.parametrize("packed", [False, True])
def test_a_trace_with_an_endless_line(folder, packed):
    (folder / "trace.gz").write_bytes(gzip.compress(b"1" * (4 * MIB)) * 1000)
    trace = folder / "trace.gz" if packed else "/dev/zero"
    assert "4096 bytes" in complaint("grid-metasched", "sim", "--site", f"{trace}:4")


def test_a_site_with_too_many_windows(centre, lab):
    gateway = centre.add_site("shut", "--cpus=1", start=False)
    window = {"start": "2099-01-01T00:00:00Z", "end": "2099-01-02T00:00:00Z", "reason": "x"}
    (gateway.dir / "windows.json").write_text(json.dumps(
        {"last_id": 1000, "windows": [{"id": n, **window} for n in range(1, 1001)]}))
    assert "1000 windows" in complaint("grid-gateway", "window", "add", "--dir", gateway.dir,
                                       "--start=now", "--duration=1h", account=gateway.account)


def test_a_manager_that_prints_without_end(centre, lab, folder):
    path = stand_in(lab, folder, {name: "exec yes" for name in ("sinfo", "squeue", "scontrol")})
    gateway = centre.add_site("loud", "--adapter=slurm", f"--env={path.strip()}", start=False,
                              env=capped_env(), account=None)
    cap(gateway.start())
    until(lambda: "printed too much" in str(centre.site("loud")))
    assert gateway.stop() == 0


OUTPUTS = {"64 GiB": f"truncate -s {(64 << 30) + 1} a"}
if FULL:
    OUTPUTS["100000 files"] = "seq 100001 | xargs touch"


@pytest.mark.parametrize("words, script", OUTPUTS.items())
def test_a_job_that_makes_too_much(centre, words, script):
    name = words.replace(" ", "-")
    cap(centre.add_site(name, "--cpus=1", env=capped_env(), account=None))
    job = submit(centre.admin, spec={"command": ["sh", "-c", script]}, sites=[name])
    until(lambda: centre.admin.get(f"/v1/jobs/{job}")["state"] == "failed", 300)
    assert words in centre.admin.get(f"/v1/jobs/{job}")["reason"]
