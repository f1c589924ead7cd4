"""One user's flood, slowness or endless output, and a full disk at the centre."""
import contextlib
import itertools
import os
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg2
import pytest

from cli_support import contents, refusal
from harness import UNPRIVILEGED, until
from harness.client import exchange
from harness.played import PlayedSite, bundle, entry, file_set, node, submit
from harness.processes import give
from site_support import COUNT, GATE, READY, Site, fill

NUMBERS = itertools.count(1)
MIB = 1 << 20


@pytest.fixture(scope="module")
def centre(module_lab):
    made = module_lab.centre()
    made.operator = made.add_user("otto", "operator")
    PlayedSite(made, "busy", node(cpus_free=0), max_waiting=0)
    return made


def limited(centre, *options):
    """A new user with those options of `grid admin user add`."""
    name = f"user{next(NUMBERS)}"
    user = centre.login(centre.operator.json("admin", "user", "add", name, *options)["invitation"])
    user.name = name
    return user


def begin_upload(lab, client, path, length):
    """A connection whose request was admitted, and that has sent the first byte of its body."""
    connection = lab.enter_context(contextlib.closing(client.connect()))
    connection.putrequest("POST", path)
    connection.putheader("Content-Length", length)
    connection.putheader("Expect", "100-continue")
    connection.endheaders()
    assert connection.sock.recv(100).startswith(b"HTTP/1.1 100 ")
    connection.send(b"{")
    return connection


@pytest.fixture(scope="module", autouse=True)
def stalled(centre, module_lab):
    """Begins with the first test, so that the last has less to wait for."""
    user = limited(centre)
    return user, [begin_upload(module_lab, user.client, "/v1/jobs", 100) for _ in range(20)]


def waiting(user):
    return user.client.get("/v1/limits")["waiting_jobs"]


def test_waiting_jobs_are_limited_for_each_user_and_an_array_counts_once(centre):
    user = limited(centre, "--max-waiting-jobs", "3")
    site = PlayedSite(centre, "counting")
    first = submit(user.client, spec={"hold": True, "key": "k"}, sites=[site.name])
    array = submit(user.client, spec={"hold": True, "array": "1-5000"})
    too_many = user.client.request("POST", "/v1/jobs", {"jobs": [{"command": ["true"]}] * 2})
    assert (too_many.status, too_many.code, waiting(user)) == (403, "over_limit", 2)
    user.submit("--hold", "--", "true")
    assert "at most 3 waiting jobs" in refusal(user, "submit", "--", "true")["text"]
    assert "3 of 3" in user.grid("limits").stdout
    assert submit(user.client, spec={"key": "k"}) == first
    assert len(submit(centre.admin, 10, {"hold": True})) == 10

    user.grid("release", first)
    site.end(first)
    assert waiting(user) == 2
    user.submit("--hold", "--", "true")
    assert refusal(user, "requeue", first)["code"] == "over_limit"
    user.grid("cancel", array)
    user.grid("requeue", "--hold", first)
    centre.operator.grid("admin", "user", "set", user.name, "--max-waiting-jobs", "none")
    seen = centre.operator.json("limits", "--user", user.name)
    assert (seen["waiting_jobs"], seen["max_waiting_jobs"]) == (3, 500000)
    assert refusal(user, "limits", "--user", "otto")["code"] == "forbidden"


def test_submits_at_the_same_time_do_not_pass_the_limit(centre):
    client = limited(centre, "--max-waiting-jobs", "10").client
    with ThreadPoolExecutor(8) as pool:
        codes = list(pool.map(lambda _: client.request("POST", "/v1/jobs", {
            "jobs": [{"command": ["true"], "hold": True}]}).code, range(30)))
    assert (codes.count(None), codes.count("over_limit")) == (10, 20)
    assert len(client.get("/v1/jobs")["jobs"]) == 10


def test_an_upload_past_the_users_storage_is_refused_before_it_begins(centre):
    user = limited(centre, "--max-storage", "3M")
    (user.folder / "large").write_bytes(os.urandom(4 * MIB))
    error = refusal(user, "submit", "--", "wc", "large")
    assert error["code"] == "over_limit" and "at most 3M" in error["text"]
    wordy = {"command": ["true"], "env": {"NOTES": "x" * 50000}}
    assert user.client.request("POST", "/v1/jobs", {"jobs": [wordy] * 63}).code == "over_limit"
    assert user.json("limits")["stored_bytes"] == 0
    codes = [user.client.request("POST", "/v1/chunks", bundle(os.urandom(MIB))).code
             for _ in range(4)]
    assert codes == [None, None, None, "over_limit"]
    assert user.json("limits")["stored_bytes"] == 3 * MIB


def is_full(centre, user):
    return centre.sql("SELECT storage_full_since FROM gridspan.members WHERE name = %s",
                      user.name) != [(None,)]


def test_results_past_the_users_storage_are_kept_and_their_other_jobs_wait(centre):
    user = limited(centre, "--max-storage", "1M")
    site = PlayedSite(centre, "storing")
    other = PlayedSite(centre, "spare")
    first, second = submit(user.client, 2, {"hold": True}, sites=[site.name])
    movable = submit(user.client, spec={"checkpoint": {"files": ["state"]}}, sites=[other.name])
    other.start(movable)
    user.grid("release", first)
    site.end(first, outputs=file_set(result=b"x" * 2 * MIB))
    until(lambda: is_full(centre, user))
    assert "would not start again" in refusal(user, "migrate", movable, "--site", site.name)["text"]
    user.grid("release", second)
    site.order_for(submit(centre.admin, sites=[site.name]))
    assert second not in site.orders
    assert "storage at the centre is full" in user.job(second)["reason"]
    assert "grid discard" in user.grid("why", second).stdout
    assert refusal(user, "submit", "--", "true")["code"] == "over_limit"
    user.grid("fetch", first)
    assert len(contents(user.folder)["result"]) == 2 * MIB
    user.grid("discard", first)
    site.order_for(second)


def test_jobs_go_on_although_their_inputs_take_nearly_all_the_users_storage(centre):
    user = limited(centre, "--max-storage", "1M")
    site = PlayedSite(centre, "nearly")
    inputs = user.client.post("/v1/filesets", file_set(mesh=os.urandom(MIB * 70 // 100)))["id"]
    first, second = submit(user.client, 2, {"hold": True, "inputs": inputs}, sites=[site.name])
    submit(user.client, 5, {"hold": True, "env": {"NOTES": "x" * 50000}})
    user.grid("release", first)
    site.end(first, outputs=file_set(result=b"x" * MIB))
    until(lambda: is_full(centre, user))
    user.grid("release", second)
    user.grid("discard", first)
    until(lambda: 0.9 * MIB < user.client.get("/v1/limits")["stored_bytes"] < MIB)
    assert is_full(centre, user)
    centre.sql("UPDATE gridspan.members SET storage_full_since = now() - interval '1min'"
               " WHERE name = %s", user.name)
    site.order_for(second)


def test_connections_are_limited_and_the_command_waits_for_one(centre):
    user = limited(centre, "--max-connections", "2")
    with contextlib.ExitStack() as held:
        for _ in range(2):
            connection = held.enter_context(contextlib.closing(user.client.connect()))
            until(lambda: exchange(connection, "GET", "/v1/whoami").status == 200)
        third = user.client.request("GET", "/v1/whoami")
        assert (third.status, third.code, third.headers["Connection"]) == (
            429, "rate_limited", "close")
        assert centre.operator.json("whoami")["name"] == "otto"
        assert refusal(user, "whoami", env={"GRID_PATIENCE": "0s"})["code"] == "rate_limited"
        patient = user.popen("whoami")
        assert "at most 2 connections" in patient.stderr.readline()
    assert user.name in patient.communicate()[0] and patient.returncode == 0


def test_a_flood_of_requests_is_cut_to_the_rate_and_others_are_served(centre):
    client, rate = limited(centre, "--max-request-rate", "5").client, 5

    def flood(_):
        with contextlib.closing(client.connect()) as connection:
            return [exchange(connection, "GET", "/v1/jobs") for _ in range(50)]

    began = time.monotonic()
    with ThreadPoolExecutor(4) as pool:
        floods = pool.map(flood, range(4))
        for _ in range(30):
            centre.admin.get("/v1/whoami")
        replies = [reply for some in floods for reply in some]
    refused = [reply for reply in replies if reply.status != 200]
    assert rate - 1 <= len(replies) - len(refused) <= rate * (1 + time.monotonic() - began)
    assert {(reply.code, reply.headers["Retry-After"]) for reply in refused} == {
        ("rate_limited", "1")}


def test_throttled_commands_back_off_and_each_takes_effect_once(centre):
    user = limited(centre, "--max-request-rate", "2")
    commands = [user.popen("submit", "--hold", "--", "true") for _ in range(5)]
    notes = [command.communicate()[1] for command in commands]
    assert [command.returncode for command in commands] == [0] * 5, notes
    assert max(note.count("2 requests a second; trying again") for note in notes) == 1
    assert centre.admin.get(f"/v1/limits?user={user.name}")["waiting_jobs"] == 5


def test_requests_that_hang_in_the_database_leave_workers_for_others(centre):
    client = limited(centre).client
    job = submit(client, spec={"hold": True})
    with ThreadPoolExecutor(12) as pool, \
            contextlib.closing(psycopg2.connect(centre.database)) as holder:
        holder.cursor().execute(f"SELECT FROM gridspan.elements WHERE job_id = {job} FOR UPDATE")
        replies = pool.map(lambda _: client.post("/v1/jobs/hold", {"ids": [job]}), range(12))
        until(lambda: centre.sql("SELECT count(*) FROM pg_stat_activity"
                                 " WHERE wait_event_type = 'Lock'") == [(6,)])
        assert submit(centre.admin, spec={"hold": True})
    assert len(list(replies)) == 12


def test_many_busy_sites_leave_workers_for_users(lab):
    centre = lab.centre()
    sites = [PlayedSite(centre, f"site{number}") for number in range(10)]
    with ThreadPoolExecutor(len(sites)) as pool, \
            contextlib.closing(psycopg2.connect(centre.database)) as holder:
        holder.cursor().execute("SELECT FROM gridspan.sites FOR NO KEY UPDATE")
        reports = pool.map(PlayedSite.report, sites)
        until(lambda: centre.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event_type ="
                                 " 'Lock' AND query LIKE 'SELECT journal%'") == [(4,)])
        assert submit(centre.admin, spec={"hold": True})
    assert len(list(reports)) == len(sites)


def test_one_site_that_hangs_leaves_a_worker_for_the_others(lab):
    centre = lab.centre()
    stuck, other = PlayedSite(centre, "stuck"), PlayedSite(centre, "other")
    with ThreadPoolExecutor(6) as pool, \
            contextlib.closing(psycopg2.connect(centre.database)) as holder:
        holder.cursor().execute("SELECT FROM gridspan.sites JOIN gridspan.members USING (id)"
                                " WHERE name = 'stuck' FOR NO KEY UPDATE OF sites")
        reports = pool.map(PlayedSite.report, [stuck] * 6)
        until(lambda: centre.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event_type ="
                                 " 'Lock' AND query LIKE 'SELECT journal%'") == [(3,)])
        other.report(nodes=[node(cpus=7)])
        assert centre.site("other")["cpus"] == 7
    assert len(list(reports)) == 6


def test_slow_clients_hold_no_worker_and_only_so_much_memory(centre, lab):
    client, data = limited(centre).client, os.urandom(MIB)
    stored = client.post("/v1/filesets", file_set(data=data))["id"]
    for _ in range(10):
        reader = lab.enter_context(contextlib.closing(client.connect()))
        reader.request("POST", f"/v1/filesets/{stored}/chunks",
                       '{"hashes": ["%s"]}' % '","'.join(entry("data", data)["chunks"]))
    assert centre.operator.json("whoami")["name"] == "otto"

    greedy = limited(centre).client
    uploads = [begin_upload(lab, greedy, "/v1/jobs", 64 * MIB) for _ in range(8)]
    until(lambda: b"512 MiB on the way" in greedy.request("POST", "/v1/jobs", b"{}").body)
    uploads[0].close()
    until(lambda: greedy.request("POST", "/v1/jobs", b"{}").code == "invalid_input")


def test_endless_output_ends_the_job_with_the_cause_and_its_first_part(new_site):
    site = new_site(settings={"max_output": "1M"})
    line = "while :; do head -c 300k /dev/zero | tr '\\0' y; sleep 0.02; done"
    plain = site.submit(COUNT + "echo first; " + line)
    deaf = site.submit(f"trap '' TERM; {line} >&2")
    brief = site.submit("head -c 1025k /dev/zero")
    for job in map(site.user.finish, (plain, deaf, brief)):
        assert job["state"] == "failed" and "max_output of 1M" in job["reason"]
    assert site.user.grid("logs", plain).stdout == ("first\n" + "y" * MIB)[:MIB]
    assert site.user.grid("logs", deaf).stderr.count("y" * 1024) == 1024
    assert site.mark("runs") == ["1"]
    assert site.run("head -c 1M /dev/zero")["state"] == "completed"


def test_a_job_in_place_may_print_any_amount_to_its_own_file(new_site, folder):
    site = new_site("--cpus=1", f"--storage=home={folder}", settings={"max_output": "1M"})
    place = folder / "here"
    place.mkdir()
    job = site.run("head -c 3M /dev/zero", {"in_place": str(give(place, UNPRIVILEGED)),
                                            "storage": {"home": "here"}},
                   stdout_name="own.out")
    assert job["state"] == "completed" and "first part" in job["attempts"][0]["message"]
    assert (place / "own.out").stat().st_size == 3 * MIB
    assert len(site.user.grid("logs", job["id"]).stdout) == MIB


def test_results_wait_at_the_site_while_the_centres_disk_is_full(lab):
    disk, centre = give(lab.tmpfs("12m"), UNPRIVILEGED), lab.centre()
    centre.sql(f"CREATE TABLESPACE small LOCATION '{disk}'")
    for kind in "TABLE", "INDEX":
        centre.sql(f"ALTER {kind} ALL IN TABLESPACE pg_default SET TABLESPACE small")
    user = centre.add_user("una")
    site = Site(lab, centre, user, "--cpus=2")
    jobs = {site.start(f"{COUNT}{READY}{GATE}head -c {length} /dev/urandom | tee $MARKS/{length}"
                       " >result"): length for length in ("20k", "2M")}
    ballast = fill(disk / "ballast")
    site.go()
    until(lambda: "database is full" in site.gateway.output())
    (user.folder / "input").write_bytes(os.urandom(MIB))
    assert refusal(user, "submit", "--", "wc", "input")["code"] == "disk_full"
    assert "running" in [job["state"] for job in user.json("jobs")]
    ballast.unlink()
    for job, length in jobs.items():
        assert user.finish(job)["state"] == "completed"
        user.grid("fetch", job, "--to", job)
        assert (user.folder / job / "result").read_bytes() == (site.marks / length).read_bytes()
    assert site.mark("runs") == ["1", "1"]
    assert user.finish(user.submit("--", "wc", "input"))["state"] == "completed"


def test_a_request_that_stalls_is_cut_off_and_does_nothing(stalled):
    user, connections = stalled
    for connection in connections:
        with pytest.raises(OSError) as raised:
            connection.getresponse()
        assert raised.type is not TimeoutError
    assert user.json("jobs", "--all") == []
