"""The centre's side of the gateway protocol, and a job's life as sites report it."""
import base64
import concurrent.futures
import datetime
import itertools
import secrets

import pytest

from harness import openapi, until
from harness.played import CHUNK, PlayedSite, bundle, chunks_of, encode, entry, file_set, node
from harness.played import submit

NAMES = (f"site{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def centre(module_lab):
    centre = module_lab.centre()
    centre.set("site.timeout", "1h")
    return centre


@pytest.fixture
def site(centre):
    return PlayedSite(centre, next(NAMES), node(cpus=500))


@pytest.fixture
def job(centre, site):
    """A job whose order the site has."""
    return site.order_for(submit(centre.admin, sites=[site.name]))["job"]


def show(centre, job):
    reply = centre.admin.request("GET", f"/v1/jobs/{job}")
    openapi.check_reply("GET", "/v1/jobs/{id}", reply)
    return reply.json


def act(centre, verb, job):
    reply = centre.admin.post(f"/v1/jobs/{verb}", {"ids": [job]})
    return reply["jobs"][0] if reply["jobs"] else reply["refused"][0]["error"]


def test_a_jobs_history_tells_its_life(centre, site, job):
    site.start(job, local_id="77", nodes="n1")
    site.end(job, "failed", exit_code=3)
    shown = show(centre, job)
    assert (shown["state"], shown["exit_code"], shown["site"]) == ("failed", 3, site.name)
    assert shown["attempts"][0]["local_id"] == "77"
    assert [(event["event"], event["actor"]) for event in shown["history"]] == [
        ("submitted", "olga"), ("dispatched", None), ("started", site.name), ("failed", site.name)]


def test_an_order_has_the_defaults_that_the_job_left_unsaid(centre):
    site = PlayedSite(centre, next(NAMES), node(memory_mib=4000), memory_mib_per_cpu=1000)
    request = site.order_for(submit(centre.admin, sites=[site.name]))["spec"]["request"]
    assert (request["time_s"], request["memory_mib"], request["memory_per"]) == (3600, 1000, "cpu")


def test_orders_come_again_until_they_are_acknowledged(centre, site):
    ids = submit(centre.admin, 450, sites=[site.name])
    until(lambda: centre.site(site.name)["jobs"] == 450)
    assert len(site.poll(keep=False)) == 200
    received = [order for _ in range(3) for order in site.poll()]
    assert [order["job"] for order in received] == ids
    assert not any(order["accepted"] for order in received)
    assert site.poll() == []
    assert len(site.connect()["attempts"]) == 450
    assert all(order["accepted"] for order in site.poll())


def test_a_new_session_fences_the_earlier_one(centre, site, job):
    stale = site.message(after=site.after, wait_s=20, number=99)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        parked = pool.submit(site.client.request, "POST", "/v1/gateway/orders", stale)
        site.connect()
        assert parked.result().code == "stale_session"
    assert site.client.request("POST", "/v1/gateway/report", stale).code == "stale_session"


def test_a_late_report_changes_nothing(centre, site, job):
    site.report(number=10, nodes=[node(cpus=7)], attempts=[site.status_of(job, "running")])
    site.report(number=9, nodes=[node(cpus=9)], attempts=[site.status_of(job, "ended",
                                                                         outcome="lost")])
    site.report(number=11, attempts=[site.status_of(job, "queued")])
    assert (centre.site(site.name)["cpus"], show(centre, job)["state"]) == (7, "running")


def test_unknown_fields_are_ignored_and_another_version_is_named(site):
    site.report(later={"release": 2}, nodes=[node(colour="red")], status={"mood": "good"})
    reply = site.client.request("POST", "/v1/gateway/orders", site.message(protocol=2, after=0))
    assert reply.code == "wrong_version"


@pytest.mark.parametrize("change", [{"journal": secrets.token_hex(16)}, {"after": 0}, {"epoch": 9},
                                    {"after": 1000}], ids=["other", "older", "epoch", "newer"])
def test_a_strange_journal_pauses_the_site_until_an_operator_resumes_it(centre, site, job, change):
    site.poll()
    vars(site).update(change)
    assert site.connect()["paused"] and site.poll() == []
    assert centre.site(site.name)["state"] == "paused"
    assert site.connect()["paused"]
    centre.admin.post(f"/v1/sites/{site.name}/resume")
    assert not site.connect()["paused"]
    assert [(order["job"], order["accepted"]) for order in site.poll()] == [(job, True)]


def test_a_hello_that_was_held_up_pauses_the_site_only_until_the_next(centre, site, job):
    late = {"protocol": 1, "adapter": "played", "journal": site.journal, "epoch": site.epoch,
            "after": 0}
    site.poll()
    site.client.post("/v1/gateway/hello", late)
    assert site.client.request("POST", "/v1/gateway/orders",
                               site.message(after=site.after)).code == "stale_session"
    assert not site.connect()["paused"] and centre.site(site.name)["state"] == "up"
    assert [(order["job"], order["accepted"]) for order in site.poll()] == [(job, True)]


def test_a_sites_queue_and_reservations_are_shown_by_the_centres_clock(centre, site):
    def ahead(hours):
        return datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(hours=hours)

    site.report(time=ahead(5).isoformat(), status={
        "local_queue": {"waiting_jobs": 12},
        "reservations": [{"name": "class", "start": ahead(6).isoformat(), "cpus": 4}]})
    reply = centre.admin.request("GET", f"/v1/sites/{site.name}")
    openapi.check_reply("GET", "/v1/sites/{name}", reply)
    start = datetime.datetime.fromisoformat(reply.json["reservations"][0]["start"])
    assert abs(start - ahead(1)) < datetime.timedelta(minutes=1)
    assert reply.json["local_queue"]["waiting_jobs"] == 12


def test_a_result_cannot_undo_a_cancel(centre, site, job):
    site.start(job)
    assert act(centre, "cancel", job)["state"] == "running"
    site.order_for(job, want="cancel")
    site.end(job, "completed")
    assert act(centre, "cancel", job)["state"] == "cancelled"


def test_a_hold_withdraws_a_job_unless_it_has_started(centre, site, job):
    act(centre, "hold", job)
    site.order_for(job, want="withdraw")
    site.end(job, "withdrawn")
    assert (show(centre, job)["state"], show(centre, job)["site"]) == ("held", None)
    act(centre, "release", job)
    site.order_for(job, attempt=2)
    act(centre, "hold", job)
    site.start(job)
    assert (show(centre, job)["state"], show(centre, job)["reason"]) == ("running", None)
    assert act(centre, "hold", job)["message"] == f"cannot hold job {job}: it is running"


def test_a_lost_job_restarts_a_limited_number_of_times(centre, site, job):
    for attempt in range(1, 7):
        site.order_for(job, attempt=attempt)
        site.end(job, "lost", message="its node failed")
    shown = show(centre, job)
    assert shown["state"] == "failed"
    assert "its node failed" in shown["reason"] and "job.max_restarts" in shown["reason"]
    act(centre, "requeue", job)
    site.order_for(job, attempt=7)


def test_a_refused_job_tries_the_other_sites_and_then_fails_with_the_cause(centre, site):
    spare = PlayedSite(centre, next(NAMES), node(cpus=1000))
    job = submit(centre.admin, sites=[site.name, spare.name])
    site.end(job, "refused", message="no such account")
    spare.end(job, "refused", message="no such partition")
    assert show(centre, job)["reason"] == f'site "{spare.name}" refused it: no such partition'
    assert show(centre, job)["state"] == "failed"


@pytest.mark.parametrize("outcome, state, words", [
    ("timeout", "timeout", "time limit of 1h; --time"), ("out_of_memory", "failed", "--mem")])
def test_a_limit_names_itself_and_the_option_that_raises_it(centre, site, job, outcome, state,
                                                            words):
    site.end(job, outcome)
    assert show(centre, job)["state"] == state and words in show(centre, job)["reason"]


@pytest.mark.parametrize("result", [
    {"output_error": "the spool is full"}, {"outputs": {"files": [entry("a", b"never sent")]}},
    {"outputs": file_set(**{"../escape": b"x"})}, {"outputs": 7}])
def test_a_job_whose_output_is_not_stored_has_failed_and_says_why(centre, site, job, result):
    site.end(job, **result)
    shown = show(centre, job)
    assert (shown["state"], shown["exit_code"]) == ("failed", 0)
    assert shown["reason"].startswith("not all of its output could be stored: ")


def read(centre, job, **query):
    reply = centre.admin.get(f"/v1/jobs/{job}/output?" +
                             "&".join(f"{key}={value}" for key, value in query.items()))
    return {**reply, **{name: base64.b64decode(reply[name]) for name in ("stdout", "stderr")}}


def test_live_output_is_sent_only_when_followed_and_runs_on_into_the_result(centre, site, job):
    def post(offset, data):
        return site.client.post("/v1/gateway/output", {
            "protocol": 1, "token": site.orders[job]["token"], "follow": 1, "caught_up": True,
            "stdout_offset": offset, "stdout": encode(data)})["stdout_size"]

    site.start(job)
    assert site.poll() == []
    with concurrent.futures.ThreadPoolExecutor() as pool:
        reader = pool.submit(read, centre, job, wait_s=20)
        site.order_for(job, follow=1)
        assert post(0, b"one ") == 4
        assert (reader.result()["stdout"], reader.result()["more"]) == (b"one ", False)
    assert [post(9, b"gap"), post(2, b"e two ")] == [4, 8]
    assert read(centre, job, attempt=1, stdout=3)["stdout"] == b" two "

    whole = b"one two " + secrets.token_bytes(CHUNK)
    site.client.post("/v1/chunks", bundle(*chunks_of(whole)))
    site.end(job, outputs=site.client.post("/v1/filesets",
                                           {"files": [entry("stdout", whole)]})["id"])
    first = read(centre, job, attempt=1, stdout=8)
    second = read(centre, job, attempt=1, stdout=8 + len(first["stdout"]))
    assert first["stdout"] + second["stdout"] == whole[8:]
    assert (first["done"], second["done"]) == (False, True)
    assert centre.sql("SELECT count(*) FROM gridspan.live_output") == [(0,)]


def test_a_senseless_figure_is_dropped_and_holds_up_nothing(centre, site, job):
    site.end(job, "failed", exit_code=256, peak_memory_kib=-1, started_at="10000-01-01T00:00:00Z")
    shown = show(centre, job)
    assert (shown["exit_code"], shown["reason"]) == (None, "its site gave no cause")


def test_a_site_that_keeps_giving_a_job_back_counts_as_refusing_it(centre, site, job):
    for _ in range(10):
        site.end(job, "withdrawn", message="the manager dropped it")
    assert show(centre, job)["state"] == "failed"
    assert "the manager dropped it" in show(centre, job)["reason"]


def test_a_hold_stands_if_the_site_ends_the_job_before_it_starts(centre, site, job):
    act(centre, "hold", job)
    site.end(job, "evicted")
    assert show(centre, job)["state"] == "held"


def test_a_paused_site_ends_nothing_and_may_repeat_its_hello_once_resumed(centre, site, job):
    site.start(job)
    site.journal = secrets.token_hex(16)
    assert site.connect()["paused"]
    assert site.client.request("POST", "/v1/gateway/report", site.message(number=9, attempts=[
        site.status_of(job, "ended", outcome="withdrawn")])).code == "wrong_state"
    centre.admin.post(f"/v1/sites/{site.name}/resume")
    for _ in range(2):
        site.after = 1000
        assert not site.hello()["paused"]
    assert show(centre, job)["state"] == "running"


def test_two_sites_can_report_the_same_contents_at_once(centre):
    results = [file_set(stdout=secrets.token_bytes(8)) for _ in range(60)]
    reports = []
    for outputs in results, results[::-1]:
        site = PlayedSite(centre, next(NAMES), node(cpus=60))
        reports.append((site, [
            site.status_of(job, "ended", outcome="completed", outputs=output)
            for job, output in zip(submit(centre.admin, 60, sites=[site.name]), outputs)]))
    with concurrent.futures.ThreadPoolExecutor() as pool:
        list(pool.map(lambda pair: pair[0].report(attempts=pair[1]), reports))
    assert [centre.site(site.name)["jobs"] for site, _ in reports] == [0, 0]
