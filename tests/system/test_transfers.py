"""Files from and to URLs, against servers on loopback. Every secret here has "hush" in it."""
import base64
import hashlib
import json
import os
import random
import re
import signal
from pathlib import Path

import pytest

from harness import size, until
from url_servers import S3, Relay, Sftp, Stall, Web, cut, make_certificate, make_ssh_key, serve_ftp

MIB = 1 << 20
PART = 16 * MIB
PARTS = 2 * PART + 5


def noise(length, seed=1):
    block = random.Random(seed).randbytes(min(length, MIB + 1))
    return (block * (length // len(block) + 1))[:length]


def sha(data):
    return hashlib.sha256(data).hexdigest()


def configure(federation, site, **settings):
    """None brings a default back. The site's offer shows when it has taken the last setting."""
    path = federation.site_dir(site) / "gateway.conf"
    text = path.read_text()
    for key, value in settings.items():
        text = re.sub(f"(?m)^#?{key} = .*", f"{key} = {value}" if value else f"#{key} = ", text)
    path.write_text(text)
    os.kill(federation.pid(f"gateway-{site}"), signal.SIGHUP)
    until(lambda: federation.json("sites", site)["offer"]["urls"][key] == [value])


@pytest.fixture(scope="module")
def certificate(module_lab):
    return make_certificate(module_lab)


@pytest.fixture(scope="module")
def federation(module_lab, certificate):
    """The site "strict" has a new gateway's rules, and a list of hosts."""
    made = module_lab.federation("desk:local:16", "strict:local:32")
    configure(made, "desk", authorities=certificate[0], retries=2, denied_networks="127.0.0.2")
    configure(made, "strict", schemes=None, networks=None, hosts="localhost")
    return made


@pytest.fixture(scope="module")
def web(module_lab, certificate):
    return Web(module_lab, certificate)


@pytest.fixture(scope="module")
def s3(module_lab, certificate):
    return S3(module_lab, certificate)


@pytest.fixture
def user(federation):
    federation.folder = federation.lab.folder("work")
    yield federation
    (federation.dir / "credentials.conf").unlink(missing_ok=True)


def write_credentials(user, text):
    path = user.config.with_name("credentials.conf")
    path.write_bytes(text.encode())
    path.chmod(0o600)


def s3_section(s3, secret=S3.SECRET_KEY, prefix=""):
    return (f"[s3://bucket/{prefix}]\nendpoint = {s3.origin}\nregion = {S3.REGION}\n"
            f"access_key = {S3.ACCESS_KEY}\nsecret_key = {secret}\nsession_token = hush-session\n")


def sftp_section(sftp, port, **changes):
    fields = {"user": sftp.user, "ssh_key_file": sftp.key, "host_key": sftp.host_key, **changes}
    return f"[sftp://127.0.0.1:{port}]\n" + "".join(f"{key} = {value}\n"
                                                    for key, value in fields.items() if value)


def submit(user, *jobs, **options):
    """Each is (shell text, inputs, outputs), or the beginning of that."""
    lines = [{"command": ["sh", "-c", job[0]], **dict(zip(("stage_in", "stage_out"), job[1:]))}
             for job in jobs]
    return user.submit("--batch", "-", input="\n".join(map(json.dumps, lines)), **options).split()


def finish(user, job_id):
    job = user.finish(job_id, timeout=300)
    output = user.client.get(f"/v1/jobs/{job_id}/output")
    return {**job, "stdout": base64.b64decode(output["stdout"]).decode()}


def run_jobs(user, *jobs, **options):
    return [finish(user, job_id) for job_id in submit(user, *jobs, **options)]


def hashing(url):
    return "sha256sum <data | cut -c -64", [f"data={url}"]


def assert_hashed(job, data):
    assert (job["state"], job["reason"], job["stdout"]) == ("completed", None, sha(data) + "\n")


def assert_failed(job, *words):
    assert job["state"] == "failed"
    assert all(word in job["reason"] for word in words), job["reason"]


def came_home(user, job):
    folder = user.lab.folder("home")
    user.grid("fetch", job["id"], "--to", folder)
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*")
            if path.is_file() and not path.name.startswith("grid-")}


def in_spool(federation, job_id, name):
    token = until(lambda: federation.job(job_id)["attempts"])[-1]["token"]
    return federation.site_dir("desk") / "spool" / token / "work" / name


def restart_gateway(federation):
    federation.kill("gateway-desk")
    federation.up()


def test_files_come_from_urls_and_go_to_them_past_the_centre(user, web):
    data = noise(3 * MIB)
    job_id = user.submit(
        "--stage-in", web.add("first/a b.bin", data) + "#sha256=" + sha(data).upper(),
        "--stage-in", "in/=" + web.add("first/empty", b""),
        "--stage-in", "notes=" + web.add("first/n/", b"one\n") + "?id=7",
        "--stage-out", f"out={web.origin}/first/{{job}}/", "--stage-out", f"sum={web.origin}/sum",
        "--", "sh", "-c", "mkdir out; cp 'a b.bin' 'out/ü #1'; cp in/empty out; echo two >>notes; "
                          "echo 3 >sum; echo 4 >other")
    job = finish(user, job_id)
    assert job["state"] == "completed"
    assert [web.files[name] for name in (f"first/{job_id}/out/ü #1", f"first/{job_id}/out/empty",
                                         "sum")] == [data, b"", b"3\n"]
    assert came_home(user, job) == {"notes": b"one\ntwo\n", "other": b"4\n"}
    assert f"{web.origin}/first/n" in user.grid("show", job_id).stdout
    assert job["site"] == "desk"  # though the other has more room


def test_a_dropped_connection_resumes_and_never_splices_versions(user, lab, web, certificate):
    old, new = noise(2 * MIB), noise(2 * MIB, seed=2)
    careless = Web(lab, certificate)
    careless.careless = True
    stalls = {(server, name): Stall(MIB, drop=True) for server, name in
              [(web, "changed"), (careless, "changed"), (web, "untagged"), (careless, "hashed")]}
    urls = [server.add(name, old, stall, tagged=name == "changed")
            for (server, name), stall in stalls.items()]
    urls[-1] += "#sha256=" + sha(new)
    often = web.add("often", new, *(cut(n * MIB // 4) for n in range(1, 5)))
    jobs = submit(user, *map(hashing, [*urls, often]))
    for (server, name), stall in stalls.items():
        stall.wait()
        server.add(name, new, tagged=name == "changed")
        stall.go()
    for job_id in jobs:
        assert_hashed(finish(user, job_id), new)
    assert web.sent["often"] == len(new)  # and a try that got further was not counted
    assert "Range" not in web.asked("untagged")[1].headers


def test_passing_faults_are_retried_and_lasting_ones_fail_the_job_alone(user, lab, web):
    untrusted = Web(lab, make_certificate(lab))
    loop = f"{web.origin}/loop"
    causes = {
        f"{web.origin}/missing": "404: there is no such file",
        web.add("secret", b"x", 401): "needs valid credentials",
        web.add("wrong", b"x") + "#sha256=" + sha(b"y"): f"its SHA-256 is {sha(b'x')}",
        untrusted.add("a", b"x"): "certificate",
        web.add("loop", b"x", *[loop] * 20): "more than 10 times",
        web.add("local", b"x", "file:///nonexistent"): "other than an HTTP URL",
        web.add("list", b"", web.add("list/", b"<html>")): "it is a folder",
        web.add("down", b"x", *[503] * 9): "after 3 tries"}
    flaky, *jobs = run_jobs(user, *map(hashing, [web.add("flaky", b"x", 503, 429), *causes]))
    assert_hashed(flaky, b"x")
    for job, (url, cause) in zip(jobs, causes.items()):
        assert_failed(job, url.partition("#")[0], cause)
        assert job["started_at"] is None and len(job["attempts"]) == 1
    assert [len(web.asked(name)) for name in ("missing", "wrong", "down")] == [1, 1, 3]
    assert user.json("sites", "desk")["state"] == "up"


def test_a_long_transfer_holds_up_nothing_and_a_cancel_stops_it(user, web, s3):
    write_credentials(user, s3_section(s3))
    down, up = Stall(1), Stall()
    s3.plans["bucket/stopped"] = [None, up]
    fetching, sending = submit(user, hashing(web.add("slow", b"xx", down)),
                               (f"truncate -s {PARTS} big", [], ["big=s3://bucket/stopped"]))
    down.wait()
    up.wait()
    until(lambda: 'fetching "data": 1 byte of 2 bytes' in user.grid("show", fetching).stdout)
    assert_hashed(*run_jobs(user, hashing(web.add("quick", b"q"))), b"q")
    assert user.job(fetching)["attempts"][0]["local_id"] is None
    assert [user.job(job)["state"] for job in (fetching, sending)] == ["dispatched", "running"]
    user.grid("cancel", fetching, sending)
    assert [user.finish(job)["state"] for job in (fetching, sending)] == ["cancelled"] * 2
    assert not s3.parts and came_home(user, {"id": sending}) == {}
    for stall in down, up:
        stall.drop = True
        stall.go()


def test_a_job_that_waits_for_its_turn_to_download_can_be_cancelled(new_site, lab):
    web, stall = Web(lab), Stall(1)
    site = new_site("--cpus=40", "--url-schemes=http", "--url-networks=127.0.0.1")
    jobs = {site.submit("true", urls=[{"direction": "in", "path": "a",
                                       "url": web.add(str(n), b"xx", stall)}]): str(n)
            for n in range(34)}
    until(lambda: len(web.requests) == 32 and len(site.folders()) == 34)
    cancelled = next(job for job, name in jobs.items() if not web.asked(name))
    site.act("cancel", cancelled)
    assert site.user.finish(cancelled)["state"] == "cancelled"
    assert site.run("true")["state"] == "completed"
    stall.go()
    assert {site.user.finish(job)["state"] for job in jobs if job != cancelled} == {"completed"}


def test_an_upload_that_fails_fails_the_job_and_loses_nothing(user, web):
    web.plans["half/b"], web.plans["again"] = [403], [503, f"{web.origin}/moved"]
    make = "echo 1 >a; echo 2 >b; echo 3 >c"
    half, again, several, none, optional = run_jobs(
        user, (make, [], [f"[ab]={web.origin}/half/", f"c={web.origin}/c", "nothing"]),
        (make, [], [f"a={web.origin}/again"]), (make, [], [f"*={web.origin}/one"]),
        ("true", [], [f"a={web.origin}/one"]), ("true", [], [f"a={web.origin}/some/"]))
    assert_failed(half, '"b"', "403")
    assert half["exit_code"] == 0 and came_home(user, half) == {"b": b"2\n"}
    assert [web.files[name] for name in ("half/a", "c", "moved")] == [b"1\n", b"3\n", b"1\n"]
    assert again["state"] == optional["state"] == "completed"
    assert optional["attempts"][0]["message"] == 'no file matches "a"'
    assert_failed(several, "3 files match")
    assert sorted(came_home(user, several)) == ["a", "b", "c"]
    assert_failed(none, "no file matches")


def test_a_run_that_is_cut_short_uploads_nothing(user, web):
    job_id, = submit(user, ("touch a b; sleep 100", [], [f"a={web.origin}/short"]))
    until(in_spool(user, job_id, "b").exists)
    user.grid("cancel", job_id)
    assert came_home(user, user.finish(job_id)) == {"b": b""} and "short" not in web.files


def test_what_neither_the_server_nor_the_centre_takes_is_kept_at_the_site(user, web):
    web.plans["huge"] = [403]
    job, = run_jobs(user, ("echo 1 >a; truncate -s 65G b", [], [f"a={web.origin}/huge"]))
    kept = Path(re.search(r"folder as (\S+)", job["reason"])[1])
    assert until(kept.exists) and (kept / "work/a").read_text() == "1\n"


def test_the_cache_follows_the_source_and_serves_no_other_user(user, web):
    url = web.add("cached", b"first")
    web.keys["cached"] = "Bearer hush-token"
    write_credentials(user, f"[{url}]\ntoken = hush-token\n")
    for data, gets in (b"first", 1), (b"first", 1), (b"other", 2):
        web.add("cached", data)
        assert_hashed(*run_jobs(user, hashing(url)), data)
        assert len(web.asked("cached")) == gets
    hashed = f"{url}#sha256={sha(data)}"
    assert_hashed(*run_jobs(user, hashing(hashed)), data)
    for job in run_jobs(user.add_user("guest"), hashing(url), hashing(hashed)):
        assert_failed(job, "403")
    for entry in (user.site_dir("desk") / "downloads").iterdir():
        if entry.stat().st_size == 4096 + len(data):
            entry.write_bytes(entry.read_bytes()[:4096] + b"rotte")
    assert_hashed(*run_jobs(user, hashing(hashed)), data)


def test_the_cache_and_the_spool_keep_to_their_sizes(new_site, lab):
    web = Web(lab)
    site = new_site("--cpus=2", "--url-schemes=http", "--url-networks=127.0.0.1",
                    settings={"transfers.cache_size": "3M", "spool_size": "20M"})
    files = {"a": MIB, "b": MIB, "c": MIB, "large": 4 * MIB, "huge": 21 * MIB}
    urls = {name: web.add(name, noise(length)) for name, length in files.items()}

    def fetch(*names):
        return site.run("true", urls=[{"direction": "in", "path": str(number), "url": urls[name]}
                                      for number, name in enumerate(names)])

    assert fetch("a", "b", "a", "c", "large", "a", "c", "b")["state"] == "completed"
    assert [len(web.asked(name)) for name in "abc"] == [1, 2, 1]
    assert sum(f.stat().st_size for f in (site.gateway.dir / "downloads").iterdir()) <= 3 * MIB
    assert_failed(fetch("huge"), "the site's spool holds 20")


def test_the_sites_rules_hold_for_names_addresses_and_redirects(user, lab, web, certificate):
    barred, plain = Web(lab, certificate, "127.0.0.2"), Web(lab)
    for site, url, cause in [("strict", web.add("a", b"x"), "no URLs of 127.0.0.1"),
                             ("strict", f"http://localhost:{plain.port}/a", "no http:// URLs"),
                             ("desk,strict", barred.add("a", b"x"), "no connections to 127.0.0.2")]:
        said = user.grid("submit", "--site", site, "--stage-in", url, "--", "true", status=1)
        assert cause in said.stderr
    named = user.submit("--site", "strict", "--stage-in", f"https://localhost:{web.port}/named",
                        "--", "true")
    web.plans["out"] = [f"{barred.origin}/a"]
    led, sent = run_jobs(user, hashing(web.add("led", b"x", f"{barred.origin}/a")),
                         ("touch a", [], [f"a={web.origin}/out"]))
    assert_failed(user.finish(named), "no connections to the address of localhost")
    assert_failed(led, "no connections to 127.0.0.2")
    assert_failed(sent, "no connections to 127.0.0.2")
    assert not barred.requests and not plain.requests and not web.asked("named")


def test_s3_is_signed_and_a_large_upload_goes_on_after_a_kill(user, s3):
    write_credentials(user, s3_section(s3) + s3_section(s3, "hush-wrong", "locked"))
    data, stall = noise(MIB), Stall(drop=True)
    s3.add("bucket/in/a b+c=ü", data, cut(MIB // 2))
    s3.plans["bucket/out/big"] = [None, None, stall]
    good, bad = submit(user, (f"cp data 'x(1)+'; cp data big; truncate -s {PARTS} big",
                              ["data=s3://bucket/in/a b+c=ü"], ["[bx]*=s3://bucket/out/"]),
                       hashing("s3://bucket/locked/a"))
    stall.wait()
    assert_failed(user.finish(bad), "403: AccessDenied")
    user.kill("gateway-desk")
    stall.go()
    user.up()
    assert user.finish(good)["state"] == "completed"
    assert s3.files["bucket/out/x(1)+"] == data and s3.sent["bucket/in/a b+c=ü"] == MIB
    assert s3.files["bucket/out/big"] == data.ljust(PARTS, b"\0")
    assert [r.query.partition("&")[0][-1] for r in s3.asked("bucket/out/big", "PUT")] == [*"1223"]


def test_sftp_checks_the_host_and_resumes_both_ways(user, lab):
    data, sftp = noise(8 * MIB), Sftp(lab)
    (sftp.files / "in").write_bytes(data)
    os.utime(sftp.files / "in", (1e9, 1e9))
    (sftp.files / "empty").touch()
    (sftp.files / "folder").mkdir()
    (sftp.files / "old").write_text("replaced")
    down, up, impostor, stranger = (Relay(lab, sftp.port, cut(6 * MIB)) for _ in range(4))
    other_key = make_ssh_key(user.folder / "other")
    home = lab.folder("home")
    (home / ".ssh").mkdir()
    (home / ".ssh/known_hosts").write_text(f"[127.0.0.1]:{sftp.port} {sftp.host_key}\n")
    write_credentials(user, sftp_section(sftp, up.port) +
                      sftp_section(sftp, down.port, ssh_key_file=sftp.locked_key,
                                   passphrase="hush-phrase") +
                      sftp_section(sftp, sftp.port, host_key=None) +
                      sftp_section(sftp, impostor.port, host_key=other_key) +
                      sftp_section(sftp, stranger.port, ssh_key_file=user.folder / "other"))

    def url(server, name):
        return f"sftp://127.0.0.1:{server.port}{sftp.files}/{name}"

    good, *bad = run_jobs(
        user, ("touch 'a \"b'", [f"data={url(down, 'in')}", url(sftp, "empty")],
               [f"data={url(up, 'old')}", f"a*={url(sftp, 'new/')}"]),
        *map(hashing, [url(impostor, "in"), url(stranger, "in"), url(sftp, "missing"),
                       url(sftp, "folder")]),
        env={"HOME": home})
    assert (good["state"], good["reason"]) == ("completed", None)
    assert (sftp.files / "old").read_bytes() == data
    assert (sftp.files / 'new/a "b').exists() and not list(sftp.files.rglob("*.part-*"))
    assert all(8 * MIB < relay.bytes < 13 * MIB for relay in (down, up))
    for job, cause in zip(bad, ["host key", "refused the login", "No such file", "a folder"]):
        assert_failed(job, cause)


def test_ftp_and_a_server_that_only_its_user_trusts(user, lab):
    files, certificate = lab.folder("ftp"), make_certificate(lab)
    (files / "in").write_bytes(data := noise(MIB))
    (files / "empty").touch()
    plain = f"ftp://me:hush@127.0.0.1:{serve_ftp(lab, files)}"
    secure = f"ftps://127.0.0.1:{serve_ftp(lab, files, certificate)}"
    write_credentials(user, f"[{secure}]\nuser = me\npassword = hush\n"
                            f"authority_file = {certificate[0]}\n")
    job, = run_jobs(user, ("cat a b empty >c",
                           [f"a={plain}/in", f"b={secure}/in", f"{plain}/empty"],
                           [f"c={plain}/new/", f"c={secure}/d"]))
    assert (job["state"], job["reason"]) == ("completed", None)
    assert (files / "new/c").read_bytes() == (files / "d").read_bytes() == data * 2


def test_a_url_takes_the_place_of_a_sent_file_even_across_a_restart(user, web):
    data, stall = noise(MIB), Stall(MIB // 2, drop=True)
    (user.folder / "data").write_text("sent from here")
    job_id = user.submit("--stage-in", "data=" + web.add("rival", data, stall),
                         "--", "sh", "-c", 'sha256sum <"$0" | cut -c -64', "data")
    copy = in_spool(user, job_id, "data")
    until(lambda: copy.exists() and copy.stat().st_size == MIB // 2)
    restart_gateway(user)
    stall.go()
    assert_hashed(finish(user, job_id), data)


def test_credentials_reach_their_server_and_nothing_else(user, lab, web, certificate):
    elsewhere = Web(lab, certificate)
    web.keys.update({"basic": "Basic " + base64.b64encode(b"hushed:hush@word").decode(),
                     "signed": "sig=hush-query", "private/a": "Bearer hush-token"})
    write_credentials(user, f"\ufeff# mine\r\n[{web.origin.upper()}/private]\r\n\r\n"
                            "Token=hush-token\r\n")
    inputs = [web.add("basic", b"1").replace("//", "//hushed:hush%40word@"),
              web.add("signed", b"2", 503) + "?sig=hush-query", web.add("private/a", b"3"),
              web.add("private/b", b"", elsewhere.add("b", b"4")), web.add("privateer", b"5")]
    jobs = run_jobs(user, ("cat basic signed a b privateer; env | grep -i h[u]sh; "
                           "! grep -rli h[u]sh ..", inputs),
                    hashing(f"{web.origin}/private/none?sig=hush"))
    assert (jobs[0]["state"], jobs[0]["stdout"]) == ("completed", "12345")
    assert_failed(jobs[1], "404")
    for request in elsewhere.requests[0], web.asked("privateer")[0]:
        assert "Authorization" not in request.headers

    direct = user.client.post("/v1/jobs", {"jobs": [{
        "command": ["true"], "urls": [{"direction": "in", "path": "a", "url": inputs[0]}]}]})
    jobs.append(user.finish(direct["jobs"][0]["id"]))
    assert jobs[-1]["state"] == "completed"
    site = user.site_dir("desk")
    until(lambda: not list((site / "transfers").iterdir()))
    shown = [json.dumps(jobs), user.grid("jobs", "--all", "--json").stdout,
             *(user.grid("show", job["id"]).stdout for job in jobs),
             *(path.read_text() for path in (user.dir / "log").iterdir())]
    assert not [text for text in shown if "hush" in text.lower()]
    assert not [path for path in site.rglob("*") if path.is_file() and path.stat().st_size < PART
                and b"hush" in path.read_bytes()]


def test_the_credentials_file_must_be_private_and_is_never_sent(user):
    (user.folder / "job.sh").write_text("#!/bin/sh\nls\n")
    (user.folder / "mine").write_text("[https://localhost]\ntoken = hush\n")
    chosen = {"GRID_CREDENTIALS": "mine"}
    assert user.grid("submit", "--wait", "job.sh", env=chosen).stdout == "job.sh\n"
    assert "chmod 600" in user.grid("submit", "--stage-in", "https://localhost/a", "job.sh",
                                    env=chosen, status=1).stderr


@pytest.mark.parametrize("option, value, credentials, cause", [
    ("in", "file://localhost/a", "", '"file:"'), ("in", "https://a:hush@/b", "", "no valid host"),
    ("in", "https://localhost/a/?hush", "", "names a folder"),
    ("in", "../a=https://localhost/a", "", ".."), ("in", "https://localhost/{index}", "", "array"),
    ("in", "https://localhost/{idx}", "", "{index:DIGITS}"),
    ("in", "https://localhost/a#sha256=12", "", "64 hex"),
    ("in", "sftp://me:hush@localhost/a", "", "host key"),
    ("out", "https://localhost/a?hush", "", "GLOB=URL"),
    ("in", "https://localhost/a", "[https://localhost]\n\nhush\n", "line 3"),
    ("in", "https://localhost/a", "[https://localhost]\nhush = 1\n", "line 2: unknown"),
    ("in", "https://localhost/a", "[https://localhost]\ntoken =\u00a0hush\n", "no-break space"),
    ("in", "s3://bucket/a", "[https://localhost]\nsecret_key = hush\n", "line 2: secret_key is"),
    ("in", "https://localhost/a", "[https://localhost]\ntoken = hush\n" * 2, "several sections")])
def test_bad_urls_are_refused_without_their_secrets(user, option, value, credentials, cause):
    write_credentials(user, credentials)
    said = user.grid("submit", f"--stage-{option}", value, "--", "true", status=1,
                     env={"HOME": user.folder})
    assert cause in said.stderr and "hush" not in said.stderr and not said.stdout


def memory_kib(pid, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def test_a_large_input_survives_a_gateway_killed_halfway(user, web, record_property):
    length = size(16 * MIB, 1024 * MIB)
    data, stall = noise(length), Stall(length // 2, drop=True)
    url = web.add("large", data, stall)
    web.keys["large"] = "hush"
    restart_gateway(user)
    parts = "gateway-desk", "api", "scheduler", "postgres"
    before = {part: memory_kib(user.pid(part), "VmRSS") for part in parts}
    for part in parts:
        Path(f"/proc/{user.pid(part)}/clear_refs").write_text("5")  # forgets its peak
    job_id, = submit(user, hashing(f"{url}?hush#sha256={sha(data)}"))
    copy = in_spool(user, job_id, "data")
    until(lambda: copy.exists() and copy.stat().st_size == length // 2, 300)
    first = memory_kib(user.pid("gateway-desk"), "VmHWM") - before["gateway-desk"]
    restart_gateway(user)
    stall.go()
    job = finish(user, job_id)
    assert_hashed(job, data)
    assert len(job["attempts"]) == 1 and web.sent["large"] == length
    growth = {part: memory_kib(user.pid(part), "VmHWM") - before[part] for part in parts}
    growth["killed gateway"] = first
    record_property("growth_kib", growth)
    assert max(growth.values()) < 100 << 10
