"""What the centre and the sites remove in time, and what they spare."""
import hashlib
import itertools
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cli_support import contents, refusal
from harness import UNPRIVILEGED, size, until
from harness.played import PlayedSite, bundle, entry, file_set, node, submit
from harness.processes import give
from site_support import GATE, READY

NUMBERS = itertools.count(1)
DAY_S = 86400


class Story:
    """A new user, and a played site that gets all their jobs."""

    def __init__(self, centre):
        self.centre, self.name = centre, f"user{next(NUMBERS)}"
        self.user = centre.add_user(self.name)
        self.client = self.user.client
        self.site = PlayedSite(centre, f"of-{self.name}", node(cpus=2000))

    def submit(self, **spec):
        return submit(self.client, spec=spec, sites=[self.site.name])

    def upload(self, **files):
        return self.client.post("/v1/filesets", file_set(**files))["id"]

    def finished(self, result, **spec):
        job = self.submit(**spec)
        self.site.start(job, started_at="2020-01-01T00:00:00Z")
        self.site.end(job, outputs=file_set(result=result, stdout=b"said " + result))
        return job

    def has(self, data):
        return self.centre.sql("SELECT count(*) FROM gridspan.chunks WHERE hash = %s",
                               hashlib.sha256(data).hexdigest()) == [(1,)]

    def expired(self, job):
        return self.user.job(job)["expired_at"] is not None

    def stored(self):
        return self.client.get("/v1/limits")["stored_bytes"]

    def age(self, days):
        """Lets that time pass, and returns when all that is due by the defaults has been done."""
        self.centre.sql("".join(
            f"UPDATE gridspan.{table} SET since = since - interval '{days} days';"
            "COMMIT;" for table in ("remains", "loose_sets", "loose_chunks")))
        until(lambda: not self.centre.sql(
            "SELECT 1 FROM gridspan.remains WHERE stage = 'releasing' OR since < now() -"
            " CASE stage WHEN 'whole' THEN interval '30 days' ELSE interval '180 days' END"
            " UNION ALL SELECT 1 FROM gridspan.loose_sets WHERE since < now() - interval '1 day'"
            " UNION ALL SELECT 1 FROM gridspan.loose_chunks"
            " WHERE since < now() - interval '1 day'"))


@pytest.fixture(scope="module")
def centre(module_lab):
    return module_lab.centre()


@pytest.fixture
def story(centre):
    return Story(centre)


def accounts(centre):
    return centre.sql("SELECT job_id, cpus, started_at, finished_at, outcome FROM gridspan.attempts"
                      " ORDER BY 1"), centre.sql("SELECT * FROM gridspan.usage ORDER BY 1")


def test_files_go_after_30_days_and_history_after_180_but_accounts_stay(story, centre):
    user = story.user
    job = story.finished(b"answer", inputs=story.upload(data=b"question"), key="once",
                         script="#!/bin/sh\n: private\n", env={"A": "private"})
    story.age(29)
    user.grid("fetch", job)
    assert contents(user.folder)["result"] == "answer" and story.has(b"question")
    until(lambda: all(accounts(centre)))
    before = accounts(centre)

    story.age(2)
    assert not any(map(story.has, (b"answer", b"said answer", b"question")))
    assert story.stored() == 0
    assert not centre.sql("SELECT 1 FROM gridspan.jobs WHERE spec::text LIKE '%private%'")
    for command in "fetch", "logs":
        assert refusal(user, command, job)["code"] == "expired"
    assert "were removed" in user.grid("requeue", job, status=1).stderr
    assert "Files removed" in user.grid("show", job).stdout
    assert user.job(job)["history"][-1]["event"] == "expired"
    assert story.submit(key="once") == job

    story.age(150)
    shown = user.job(job)
    assert (shown["state"], shown["history"], len(shown["attempts"])) == ("completed", [], 1)
    assert "history has been removed" in user.grid("show", job).stdout
    assert accounts(centre) == before


def test_files_stay_while_a_child_a_retry_or_another_job_needs_them(story):
    parent = story.finished(b"for the child")
    child = story.submit(parent_inputs=[{"job": parent}], hold=True)
    shared = story.upload(data=b"shared")
    first, waiting = story.finished(b"first", inputs=shared), story.submit(inputs=shared, hold=True)
    retried = story.submit(inputs=story.upload(data=b"again"), retries=1)
    story.site.end(retried, "failed", exit_code=1)
    requeued = story.finished(b"early", inputs=story.upload(data=b"once more"))
    story.user.grid("requeue", requeued)
    story.age(400)
    assert [story.expired(job) for job in (parent, first, retried, requeued)] == [
        False, True, False, False]
    assert all(map(story.has, (b"for the child", b"shared", b"again", b"once more")))
    assert not story.has(b"first")
    assert "needs its files" in story.user.grid("discard", parent, status=1).stderr
    late = story.client.request("POST", "/v1/jobs", {"jobs": [
        {"command": ["true"], "parent_inputs": [{"job": first}]}]})
    assert (late.status, late.code) == (410, "expired")

    story.user.grid("release", child)
    handed = story.site.order_for(child)["spec"]["inputs"]
    files = story.site.client.get(f"/v1/filesets/{handed}")["files"]
    assert entry("result", b"for the child")["chunks"] in [file["chunks"] for file in files]
    for job in child, retried, requeued:
        story.site.end(job)
    story.user.grid("cancel", waiting)
    story.age(31)
    assert not any(map(story.has, (b"for the child", b"shared", b"again", b"once more")))
    assert story.stored() == 0


def test_uploads_wait_a_day_for_their_job_and_a_sites_for_its_report(story):
    story.client.post("/v1/chunks", bundle(b"half an upload"))
    unused = story.upload(data=b"never used")
    job = story.submit()
    story.site.start(job)
    result = story.site.client.post("/v1/filesets", file_set(result=b"cut off"))["id"]
    story.age(0.9)
    assert story.has(b"half an upload") and story.has(b"never used")
    story.age(40)
    assert not story.has(b"half an upload") and not story.has(b"never used")
    assert story.stored() == 0
    assert story.client.request("POST", "/v1/jobs", {"jobs": [
        {"command": ["true"], "inputs": unused}]}).code == "not_found"
    story.site.end(job, outputs=result)
    story.user.grid("fetch", job)
    assert contents(story.user.folder)["result"] == "cut off"


def test_only_the_latest_checkpoint_stays_until_its_job_expires(story):
    job = story.submit(checkpoint={"files": ["state"]})
    for number in 1, 2:
        files = story.site.client.post("/v1/filesets", file_set(state=b"%d" % number * 9000))["id"]
        story.site.start(job, checkpoint={"number": number, "files": files})
    until(lambda: not story.has(b"1" * 9000))
    story.site.end(job, "lost")
    story.age(400)
    assert story.has(b"2" * 9000) and 9000 < story.stored() < 10000
    assert story.site.order_for(job)["checkpoint"] == files
    story.site.end(job, "failed", exit_code=1)
    story.age(29)
    assert story.has(b"2" * 9000)
    story.age(2)
    assert not story.has(b"2" * 9000) and story.stored() == 0


def test_no_job_expires_within_a_day_of_a_restore(story, centre):
    job = story.finished(b"from an old backup")
    story.client.post("/v1/chunks", bundle(b"goes in the same round"))
    centre.sql("INSERT INTO gridspan.recoveries (epoch, since, compared_at, first_job)"
               " VALUES (0, now(), now(), 1);"
               "UPDATE gridspan.remains SET since = '2001-01-01' WHERE job_id = %s;"
               "UPDATE gridspan.loose_chunks SET since = '2001-01-01'", job)
    until(lambda: not story.has(b"goes in the same round"))
    assert not story.expired(job)
    centre.sql("UPDATE gridspan.recoveries SET began_at = began_at - interval '1 day'")
    until(lambda: story.expired(job))


def test_discard_frees_a_users_own_finished_jobs_and_spares_anothers_copy(story, centre):
    other = Story(centre)
    theirs, mine, live = other.finished(b"alike"), story.finished(b"alike"), story.submit()
    assert "no job" in story.user.grid("discard", theirs, status=1).stderr
    assert "Wait for its end" in story.user.grid("discard", live, status=1).stderr
    assert story.stored() > 0
    story.user.grid("discard", "--all")
    assert [story.expired(mine), story.expired(live), other.expired(theirs)] == [True, False, False]
    assert "needs the change" in story.user.grid("discard", mine).stderr
    story.age(2)
    assert story.stored() == 0
    other.user.grid("fetch", theirs)
    assert contents(other.user.folder)["result"] == "alike"


def test_a_large_array_goes_in_several_batches(story, centre):
    count = size(600, 20000)
    array = story.submit(array=f"1-{count}")
    ended = 0
    while ended < count:
        story.site.poll(1)
        story.site.report(attempts=[
            {"token": order["token"], "phase": "ended", "outcome": "completed", "exit_code": 0,
             "outputs": file_set(stdout=b"element " + job.encode())}
            for job, order in story.site.orders.items()])
        ended += len(story.site.orders)
        story.site.orders.clear()
    story.age(31)
    assert story.stored() == 0
    assert not centre.sql("SELECT 1 FROM gridspan.chunks WHERE data LIKE 'element %'")
    assert centre.sql("SELECT count(*), count(DISTINCT xmin::text) > 1 FROM gridspan.attempts"
                      " WHERE job_id = %s", array) == [(count, True)]


def test_every_reference_to_a_file_set_is_known_to_the_collector(centre):
    """A new one belongs in SET_IS_UNUSED, and is let go of when its job expires."""
    assert {name for name, in centre.sql(
        "SELECT conname FROM pg_constraint WHERE confrelid = 'gridspan.file_sets'::regclass")} == {
        f"{column}_fkey" for column in ("jobs_inputs", "elements_handed", "attempts_handed",
                                        "attempts_outputs", "elements_checkpoint",
                                        "file_set_chunks_file_set")}


def test_jobs_that_share_files_with_those_being_removed_keep_theirs(story, centre, lab):
    for key, usual in ("retention.results", "30d"), ("retention.uploads", "1d"):
        centre.set(key, "2s")
        lab.callback(centre.set, key, usual)
    until_at = time.monotonic() + size(3, 60)

    def churn(seed):
        choices, client = random.Random(seed), story.client
        while time.monotonic() < until_at:
            data = b"churned %d" % choices.randrange(8)
            reply = client.request("POST", "/v1/jobs", {"jobs": [
                {"command": ["true"], "hold": True, "inputs": story.upload(data=data)}]})
            if reply.code == "not_found":  # the machine stalled for longer than uploads are kept
                continue
            job = reply.success("submit")["jobs"][0]["id"]
            inputs = client.get(f"/v1/jobs/{job}")["spec"]["inputs"]
            assert client.request("POST", f"/v1/filesets/{inputs}/chunks", {
                "hashes": entry("data", data)["chunks"]}).body == bundle(data)
            for verb in ("cancel", "discard")[:choices.randint(1, 2)]:
                assert client.post(f"/v1/jobs/{verb}", {"ids": [job]})["refused"] == []

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(churn, range(3)))
    until(lambda: story.stored() == 0)
    until(lambda: not centre.sql("SELECT 1 FROM gridspan.chunks WHERE data LIKE 'churned %'"))


def plant(site, name):
    (site.spool / name).mkdir()
    (give(site.spool / name, UNPRIVILEGED) / "stdout").touch()


def test_a_site_removes_old_folders_and_history_but_not_a_long_jobs(new_site):
    site = new_site(settings={"folders": "2s"})
    job = site.start(READY + GATE + "echo done")
    [live] = site.folders()
    journal = site.gateway.dir / "journal"
    for name, days in ("history-2001-01", 366), ("history-2001-02", 364):
        (journal / name).write_text("{}\n")
        os.utime(journal / name, (time.time() - days * DAY_S,) * 2)
    plant(site, "mine")
    for number in range(25):
        plant(site, f"{number:032x}" + ("", ".kept", ".gone")[number % 3])
    until(lambda: site.folders() == [live, "mine"])
    assert [path.name for path in journal.glob("history-*")] == ["history-2001-02"]

    (site.spool / "id-of-another-gateway").touch()
    for name in "a" * 32, "b" * 32 + ".kept":
        plant(site, name)
    until(lambda: site.folders() == sorted([live, "a" * 32, "mine"]))
    site.go()
    assert site.finish(job)["stdout"] == "done\n"
