"""Backups, and the comparison with the sites after a restore."""
import contextlib
import gzip
import itertools
import json
import os
import random
import subprocess
import time

import pytest
from harness import program, run, size, until
from harness.played import PlayedSite, file_set, submit
from harness.postgres import query, tool
from reserve_support import await_reservation, iso, reserve
from site_support import GATE, READY, Site

TALLY = 'echo "$GRID_JOB_ID" >>"$MARKS/runs"; '
NUMBERS = itertools.count()


@pytest.fixture
def centre(lab):
    return lab.centre()


def empty_database(centre):
    """With an owner who is no superuser."""
    name = f"restored{next(NUMBERS)}"
    centre.postgres.sql(f"CREATE ROLE {name} LOGIN")
    centre.postgres.sql(f"CREATE DATABASE {name} OWNER {name}")
    return f"postgresql:///{name}?host={centre.postgres.folder}&user={name}"


def back_up(centre):
    path = centre.lab.folder() / "grid.backup"
    centre.metasched("backup", path)
    return path


def restore(centre, path, start=True):
    centre.stop()
    centre.config.unlink()
    centre.database = empty_database(centre)
    centre.metasched("restore", path, "--database", centre.database)
    if start:
        centre.start()


def compared(centre):
    until(lambda: centre.admin.get("/v1/recovery")["recovery"]["compared_at"])
    return centre.admin.get("/v1/recovery")["runs"]


def tables(database):
    names = query(database, "SELECT relname FROM pg_class WHERE relkind = 'r' AND"
                            " relpersistence = 'p' AND relnamespace = 'gridspan'::regnamespace")
    return {name: query(database, f"SELECT t::text FROM gridspan.{name} t ORDER BY 1")
            for name, in names}


def test_a_restore_brings_back_every_row_and_a_bad_file_changes_nothing(centre):
    site = PlayedSite(centre, "north")
    centre.set("job.max_restarts", "7")
    noise = random.Random(1).randbytes(50_000)
    inputs = centre.admin.post("/v1/filesets", file_set(noise=noise))["id"]
    job = submit(centre.admin, spec={"inputs": inputs, "name": "back\\slash"})
    site.end(job, outputs=file_set(stdout=b"result"))
    submit(centre.admin, spec={"array": "1-9", "hold": True})
    until(lambda: not centre.sql("SELECT 1 FROM gridspan.inbox"))
    path = back_up(centre)
    assert path.stat().st_mode & 0o077 == 0 and os.listdir(path.parent) == [path.name]
    assert centre.admin.get("/v1/status")["database"]["backed_up_at"]
    centre.stop()
    before, whole, target = tables(centre.database), path.read_bytes(), empty_database(centre)

    def attempt(data, status=1, database=target):
        return run(program("grid-metasched"), "restore", "-", "--database", database, "--config",
                   path.with_name("centre.conf"), input=data, status=status).stderr

    plain = gzip.decompress(whole)
    for data, words in [(b"", "not a backup"), (b"CREATE TABLE", "not a backup"),
                        (whole[:len(whole) // 2], "damaged"), (whole[:-3], "damaged"),
                        (whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:], "damaged"),
                        (plain.replace(b'"format":1', b'"format":2'), "newer than this program")]:
        assert words in attempt(data)
    assert "empty database" in attempt(whole, database=centre.database)
    assert not query(target, "SELECT 1 FROM pg_namespace WHERE nspname = 'gridspan'")

    attempt(whole, status=0)
    after = tables(target)
    assert set(after.pop("load_samples")) <= set(before.pop("load_samples"))  # more come with time
    assert {name for name in before if before[name] != after[name]} == {
        "federation", "sites", "recoveries", "inbox", "migrations", "audit"}
    assert query(target, "SELECT action, outcome FROM gridspan.audit ORDER BY id DESC LIMIT 1") \
        == [("grid-metasched restore", "done")]


def test_a_backup_that_does_not_fit_leaves_the_last_one(centre, lab):
    path = lab.tmpfs("64k") / "grid.backup"
    centre.metasched("backup", path)
    last = path.read_bytes()
    centre.admin.post("/v1/filesets", file_set(noise=random.Random(1).randbytes(60_000)))
    assert "No space left" in centre.metasched("backup", path, status=1).stderr
    assert path.read_bytes() == last and os.listdir(path.parent) == [path.name]
    with contextlib.ExitStack() as stack:
        _, screen = [stack.enter_context(open(fd, "wb")) for fd in os.openpty()]
        assert "to a terminal" in subprocess.run(
            [program("grid-metasched"), "backup", "-", "--config", centre.config], stdout=screen,
            stderr=subprocess.PIPE, text=True, timeout=60).stderr


def test_after_a_restore_nothing_runs_again_and_what_still_runs_goes_on(centre, lab):
    user = centre.add_user("una")
    site = Site(lab, centre, user, "--cpus=8")
    wait_for = 'until [ -e "$MARKS/early" ]; do sleep 0.02; done; '
    done_before = site.run(TALLY + "echo saved")["id"]
    ends_since = site.start(TALLY + READY + wait_for, requeue=False)
    runs_on = site.start(TALLY + READY + GATE + "echo long")
    ran_since, never_ran = site.submit(TALLY, hold=True), site.submit(TALLY, hold=True)
    child = site.submit(TALLY, dependencies=[{"type": "afternotok", "job": ran_since}])
    starts_since = site.submit(TALLY + READY + GATE + "echo adopted", hold=True)
    booking = reserve(user, "--cpus=1", start="+1d")
    path = back_up(centre)

    (site.marks / "early").touch()
    site.act("release", ran_since)
    site.act("release", starts_since)
    user.await_state(starts_since, "running")
    forgotten = site.run(TALLY)["id"]
    new = site.start(TALLY + READY + GATE + "echo rescued")
    array = site.submit(TALLY + GATE, array="3,5")
    until(lambda: all(user.job(f"{array}_{n}")["state"] == "running" for n in (3, 5)))
    last_id = site.submit(TALLY, hold=True)
    user.finish(ends_since), user.finish(ran_since)
    late = Site(lab, centre, centre.login(centre.metasched("invite", "una").stdout.strip()),
                "--cpus=1")
    elsewhere = late.start(TALLY + READY + GATE + "echo late")
    until(lambda: len(site.history()) == 4)
    site.gateway.stop()
    runs, now = site.mark("runs"), iso(time.time())
    (site.gateway.dir / f"journal/history-{now[:7]}").write_text("".join(
        json.dumps({"token": os.urandom(16).hex(), "retired": {
            "job": job, "attempt": 1, "user": name, "outcome": "failed", "at": now}}) + "\n"
        for job, name in [(never_ran, "_probe"), (last_id, "una")]) + '{"token": "cut sh')

    restore(centre, path)
    site.act("release", never_ran)
    assert "recovery" in [each["kind"] for each in centre.admin.get("/v1/status")["problems"]]
    assert centre.admin.get("/v1/recovery")["recovery"]["awaited"][0] == site.name
    site.gateway.start()
    assert {run["job"]: (run["outcome"], run["verdict"]) for run in compared(centre)} == {
        ends_since: ("completed", "held"), ran_since: ("completed", "held"),
        forgotten: ("completed", "unknown_job"), last_id: ("failed", "unknown_job"),
        **{job: (None, "kept")
           for job in (runs_on, starts_since, new, f"{array}_3", f"{array}_5", elsewhere)}}
    assert "ended as completed" in user.job(ran_since)["reason"]
    assert int(site.submit("true", hold=True)) > int(elsewhere) > int(last_id)

    site.go(), late.go()
    assert [site.finish(job)["stdout"] for job in (done_before, runs_on, starts_since, new)] == [
        "saved\n", "long\n", "adopted\n", "rescued\n"]
    assert late.finish(elsewhere)["stdout"] == "late\n" and late.seen()["state"] == "draining"
    assert {user.finish(job)["state"] for job in (array, never_ran)} == {"completed"}
    assert sorted(site.mark("runs")) == sorted(runs + [never_ran])
    assert [user.job(job)["state"] for job in (ends_since, ran_since, child)] == [
        "held", "held", "pending"]
    await_reservation(user.client, booking, "confirmed")
    until(lambda: not site.folders())

    operator = centre.login(centre.metasched("invite", "olga").stdout.strip())
    assert "result lost; the job is held" in operator.grid("admin", "recovery").stdout
    first = centre.admin.get("/v1/recovery?limit=4")
    rest = centre.admin.get(f"/v1/recovery?after={first['next']}")
    assert first["runs"] + rest["runs"] == operator.json("admin", "recovery")["runs"]


def tell(site, *runs):
    assert site.hello()["history_since"]
    site.client.post("/v1/gateway/history", site.message(runs=list(runs), last=True))


def run_of(job, attempt, **fields):
    return {"token": os.urandom(16).hex(), "job": job, "attempt": attempt, "user": "olga",
            "name": "job", "request": {}, **fields}


def test_work_waits_for_every_site_unless_it_is_abandoned_and_a_late_one_is_still_heard(centre):
    north = PlayedSite(centre, "north")
    moved = submit(centre.admin)
    until(lambda: centre.admin.get(f"/v1/jobs/{moved}")["attempts"])
    south, away = PlayedSite(centre, "south"), PlayedSite(centre, "away")
    waits, pinned = submit(centre.admin, spec={"hold": True}), submit(
        centre.admin, spec={"hold": True}, sites=["north"])
    restore(centre, back_up(centre))

    tell(north)
    tell(south, run_of(moved, 2, outcome="completed"), run_of(pinned, 1, started=True))
    fresh, newcomer = submit(centre.admin, sites=["north"]), PlayedSite(centre, "newcomer")
    tell(newcomer)
    until(lambda: centre.sql("SELECT 1 FROM gridspan.recoveries"
                             " WHERE began_at < now() - interval '7s'"))
    assert centre.admin.get("/v1/recovery")["recovery"]["awaited"] == ["away"]
    assert {site["state"] for site in centre.admin.get("/v1/sites")["sites"]} == {"paused"}

    centre.admin.post("/v1/sites/away/abandon")
    assert [run["verdict"] for run in compared(centre)] == ["held", "held"]
    assert north.connect()["attempts"] in ([], [north.order_for(fresh)["token"]])
    assert centre.admin.get(f"/v1/jobs/{moved}")["state"] == "held"
    tell(away, run_of(waits, 1, outcome="failed"))
    until(lambda: not away.hello()["paused"])
    assert "ended as failed" in centre.admin.get(f"/v1/jobs/{waits}")["reason"]


def test_no_odd_history_and_nothing_that_an_operator_does_meanwhile_stalls_a_recovery(centre):
    north = PlayedSite(centre, "north")
    live = submit(centre.admin)
    token = north.order_for(live)["token"]
    south = PlayedSite(centre, "south")
    given_up = submit(centre.admin, sites=["south"])
    other_token = south.order_for(given_up)["token"]
    gone, last = PlayedSite(centre, "gone"), PlayedSite(centre, "last")
    # As if its submit had had an id, and not yet committed, when the backup began.
    in_flight = str(centre.sql("SELECT nextval('gridspan.job_ids')")[0][0])
    orphan, mistaken = submit(centre.admin, 2, spec={"hold": True})
    moved = submit(centre.admin, spec={"hold": True}, sites=["south"])
    restore(centre, back_up(centre))
    new = submit(centre.admin, spec={"hold": True})

    # A gateway that restarts forgets which of its results were acknowledged.
    retold, queued = run_of("900", 1, started=True), run_of("901", 1)
    north.hello()
    north.client.post("/v1/gateway/history", north.message(runs=[
        {"token": retold["token"], "job": "900", "user": "olga", "outcome": "completed"}]))
    tell(north, retold, queued, run_of(in_flight, 1, started=True), run_of(new, 1, started=True),
         run_of(mistaken, 1, token=token), run_of(moved, 1, started=True),
         run_of(f"{live}_7", 1), run_of("902_2147483647", 10 ** 9, started=True))
    tell(south, run_of(given_up, 1, token=other_token, started=True))
    centre.admin.post("/v1/sites/south/abandon")
    tell(gone, run_of(orphan, 1, started=True), run_of("903", 1, started=True))
    centre.admin.request("DELETE", "/v1/sites/gone")
    unknown = [run_of(f"{10 ** 6}_{n}", 1, outcome="completed")
               for n in range(size(4001, 200_000))]
    last.hello()
    for first in range(0, len(unknown), 2000):
        last.client.post("/v1/gateway/history", last.message(runs=unknown[first:first + 2000]))
    tell(last)

    assert {run["job"]: run["verdict"] for run in compared(centre)
            if not run["outcome"] and run["job"] != new} == {
        "900": "kept", "901": "kept", in_flight: "kept", "902_2147483647": "kept",
        given_up: "superseded", orphan: "held", mistaken: "held", moved: "held",
        "903": "unknown_job", f"{live}_7": "unknown_job"}
    assert centre.sql("SELECT verdict, count(*) FROM gridspan.recovered_runs WHERE job_id >= 1e6"
                      " GROUP BY 1") == [("unknown_job", len(unknown) + 1)]
    assert {retold["token"], queued["token"]} < set(north.connect()["attempts"])
    south.connect()
    assert south.order_for(given_up, attempt=2)


def test_restores_in_turn_give_no_id_twice_and_revive_nothing_that_was_shut_out(centre):
    PlayedSite(centre, "north")
    centre.invite_user("rex")
    spent = centre.invite_user("ida")
    older = back_up(centre)
    centre.enrol(spent)
    rex = centre.enrol(centre.admin.post("/v1/users/rex/invite")["invitation"])
    stranger = centre.enrol(centre.invite_user("sue"))
    east = centre.enrol(centre.invite_site("east"))
    east_again = centre.enrol(centre.admin.post("/v1/sites/east/invite")["invitation"])
    ids = [submit(centre.admin)]
    until(lambda: centre.sql("SELECT 1 FROM gridspan.jobs"
                             " WHERE submitted_at < now() - interval '1s'"))
    newer = back_up(centre)
    for path in (older, newer, older):
        until(lambda: centre.sql("SELECT 1 FROM gridspan.jobs WHERE id = %s"
                                 " AND submitted_at < now() - interval '1s'", ids[-1]))
        restore(centre, path)
        ids.append(submit(centre.admin))
    assert sorted(set(ids), key=int) == ids
    centre.admin.post("/v1/users/rex/revoke")
    centre.enrol(centre.admin.post("/v1/users/rex/invite")["invitation"])
    centre.invite_user("sam"), centre.invite_user("tom"), centre.invite_user("sue")
    assert east.get("/v1/whoami")["name"] == "east"
    centre.admin.request("DELETE", "/v1/sites/east")
    assert {each.request("GET", "/v1/whoami").code
            for each in (rex, stranger, east, east_again)} == {"unauthenticated"}
    with pytest.raises(AssertionError, match="invitation is unknown"):
        centre.enrol(spent)


def test_a_dump_that_is_loaded_by_hand_needs_recover(centre):
    site, dump = PlayedSite(centre, "north"), run(tool("pg_dump"), "-O", centre.database).stdout
    given = submit(centre.admin)
    centre.stop()
    target = empty_database(centre)
    subprocess.run([tool("psql"), "-q", target], input=dump, text=True, check=True,
                   capture_output=True)
    run(program("grid-metasched"), "recover", "--database", target)
    centre.start(target)
    assert int(submit(centre.admin)) > int(given) and site.hello()["history_since"]
