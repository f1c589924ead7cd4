"""The database's primary dies, and its replica is promoted."""
import contextlib
import http.client
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import size, until
from harness.played import PlayedSite, submit
from site_support import COUNT, GATE, READY, Site

TALLY = 'echo "$GRID_JOB_ID" >>"$MARKS/ids"; echo "$GRID_JOB_ID"'


@pytest.fixture
def centre(lab):
    """Knows of two database hosts, and has the replica first."""
    centre = lab.centre()
    centre.replica = lab.postgres(primary=centre.postgres)
    lab.callback(centre.stop)  # before the replica, for which a last commit would wait
    centre.stop()
    centre.start(f"postgresql:///postgres?host={centre.replica.folder},{centre.postgres.folder}"
                 "&user=gridspan")
    return centre


@pytest.fixture
def site(lab, centre):
    return Site(lab, centre, centre.add_user("una"), "--cpus=4")


def make_synchronous(centre):
    centre.postgres.configure("synchronous_standby_names", "*")
    until(lambda: centre.replica.sql("SELECT synchronous FROM gridspan.federation") == [(True,)])


def promote(centre):
    assert centre.replica.sql("SELECT pg_promote()") == [(True,)]


def flood(site, name, acknowledged, stop):
    """Like `grid`, repeats a submit with its key until it is answered."""
    for number in itertools.count():
        key = f"{name}-{number}"
        while key not in acknowledged:
            with contextlib.suppress(AssertionError, OSError, http.client.HTTPException):
                acknowledged[key] = site.submit(TALLY, key=key)
        if stop.is_set():
            return


def test_nothing_acknowledged_is_lost_when_the_primary_dies_under_load(centre, site):
    make_synchronous(centre)
    database = centre.admin.get("/v1/status")["database"]
    assert (database["synchronous"], database["replicas"]) == (True, 1)
    long, acknowledged, stop = site.start(COUNT + READY + GATE + "echo on"), {}, threading.Event()
    with ThreadPoolExecutor() as pool:
        floods = [pool.submit(flood, site, name, acknowledged, stop) for name in "abc"]
        try:
            until(lambda: len(acknowledged) >= size(40, 1500), timeout=300)
            centre.postgres.crash()
            before = dict(acknowledged)
            site.go()
            until(lambda: list(site.spool.glob("*/result")))
        finally:
            promoted = time.monotonic()
            promote(centre)
            stop.set()
        [each.result() for each in floods]
    print(f"{len(before)} acknowledged before, {len(site.mark('ids'))} run; submits answered"
          f" {time.monotonic() - promoted:.2f} s after the promotion began")

    assert dict(centre.replica.sql("SELECT key, id::text FROM gridspan.jobs"
                                   " WHERE key IS NOT NULL")) == acknowledged
    assert site.finish(long)["stdout"] == "on\n" and site.mark("runs") == ["1"]
    for job in acknowledged.values():
        assert site.finish(job)["stdout"] == f"{job}\n"
    assert sorted(site.mark("ids")) == sorted(acknowledged.values())
    assert centre.admin.get("/v1/recovery")["recovery"] is None


def test_a_repeat_is_not_acknowledged_before_the_replica_has_the_job(centre):
    PlayedSite(centre, "north")
    make_synchronous(centre)
    centre.scheduler.stop()
    centre.replica.stop()
    until(lambda: "database" in [each["kind"]
                                 for each in centre.admin.get("/v1/status")["problems"]])
    centre.metasched("backup", centre.lab.folder() / "grid.backup", timeout=30)

    def waiting():
        return centre.postgres.sql("SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'")

    body = {"jobs": [{"command": ["true"], "key": "once"}]}
    with ThreadPoolExecutor() as pool:
        try:
            first = pool.submit(centre.admin.request, "POST", "/v1/jobs", body)
            centre.postgres.sql("SELECT pg_terminate_backend(%s)", *until(waiting)[0])
            assert first.result().code == "unavailable"
            assert centre.postgres.sql("SELECT key FROM gridspan.jobs") == [("once",)]
            repeat = pool.submit(centre.admin.post, "/v1/jobs", body)
            until(lambda: waiting() or repeat.done())
            assert not repeat.done()
        finally:
            centre.replica.start()
        assert repeat.result()["jobs"][0]["repeated"]


def test_an_asynchronous_replica_that_lags_is_compared_with_the_sites_by_itself(centre, site):
    job = site.submit(COUNT, hold=True)
    until(lambda: centre.replica.sql("SELECT 1 FROM gridspan.jobs"))
    centre.replica.stop()
    site.act("release", job)
    site.finish(job)
    lost = submit(centre.admin, spec={"hold": True})
    centre.postgres.crash()
    centre.replica.start()
    promote(centre)

    until(lambda: centre.admin.request("GET", "/v1/whoami").status == 200)
    later = site.run("true")
    assert later["state"] == "completed" and int(later["id"]) > int(lost)
    assert "ended as completed" in site.user.job(job)["reason"] and site.mark("runs") == ["1"]
