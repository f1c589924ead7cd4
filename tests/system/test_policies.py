"""Queues, accounts, fair share, preemption, forecasts and plugins, on sites that the tests play."""
import datetime

import pytest

from harness import ROOT, openapi, run, scratch, until
from harness.played import PlayedSite, node, submit


@pytest.fixture
def centre(lab):
    centre = lab.centre()
    centre.set("site.timeout", "1h")
    centre.set("preempt.min_runtime", "0s")
    return centre


def moment(seconds=0):
    return datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(seconds=seconds)


def near(text, seconds):
    return abs(datetime.datetime.fromisoformat(text) - moment(seconds)).total_seconds() < 60


def job(centre, number):
    return centre.admin.get(f"/v1/jobs/{number}")


def why(centre, number):
    reply = centre.admin.request("GET", f"/v1/jobs/{number}/why")
    openapi.check_reply("GET", "/v1/jobs/{id}/why", reply)
    return reply.json["forecast"]


def member(centre, name, **fields):
    return centre.enrol(centre.admin.post("/v1/users", {"name": name, **fields})["invitation"])


def shares(centre):
    return {share["name"]: share for share in centre.admin.get("/v1/shares")["shares"]}


def refusal(client, spec=None, **request):
    return client.request("POST", "/v1/jobs", {"jobs": [
        {"command": ["true"], "request": request, **(spec or {})}]}).json["error"]


def test_a_queue_has_its_users_defaults_maximums_and_sites(centre):
    PlayedSite(centre, "small", node(cpus=2))
    big = PlayedSite(centre, "big", node(cpus=64, memory_mib=64000))
    centre.admin.post("/v1/queues", {
        "name": "long", "restricted": True, "sites": ["big"], "default_cpus": 2,
        "default_time_s": 86400, "default_memory_mib_per_cpu": 500, "max_time_s": 172800,
        "max_cpus": 8})
    ana, long = member(centre, "ana"), {"queue": "long"}
    assert refusal(ana, long)["code"] == refusal(ana, {"queue": "urgent"})["code"] == "forbidden"
    assert refusal(ana, {"queue": "lung"})["code"] == "not_found"
    centre.admin.call("PATCH", "/v1/users/ana", {"grant": {"queue": "long"}})
    request = big.order_for(submit(ana, spec=long))["spec"]["request"]
    assert (request["cpus"], request["time_s"], request["memory_mib"]) == (2, 86400, 500)
    assert refusal(ana, long, time_s=172801)["detail"] == (
        "Its limit on time is 2d, and the job asks for 2d1s.")
    assert refusal(ana, long, sites=["small"])["code"] == "unplaceable"
    held = submit(ana, spec={"hold": True}, cpus_per_task=9)
    assert ana.request("PATCH", f"/v1/jobs/{held}", long).code == "unplaceable"
    assert ana.request("PATCH", f"/v1/jobs/{held}", {"queue": "urgent"}).code == "forbidden"
    assert ana.call("PATCH", f"/v1/jobs/{held}", {"queue": "scavenger"})["queue"] == "scavenger"


def test_limits_for_each_user_and_account_hold_over_all_sites(centre):
    sites = [PlayedSite(centre, name, node(cpus=3, gpus=3)) for name in ("a", "b", "c")]
    centre.admin.post("/v1/accounts", {"name": "lab"})
    ana, ben = (member(centre, name, account="lab") for name in ("ana", "ben"))
    centre.admin.call("PATCH", "/v1/queues/normal", {"user_max_jobs": 2, "account_max_cpus": 5,
                                                     "user_max_gpus": 1})
    anas, bens = submit(ana, 3), submit(ben, 2, cpus_per_task=2)
    gpus = submit(centre.admin, 2, gpus=1)
    for number, words in [(anas[2], '"ana" runs 2 jobs in queue "normal", whose limit is 2'),
                          (bens[1], '"lab" uses 4 CPUs in queue "normal", whose limit is 5'),
                          (gpus[1], '"olga" uses 1 GPUs in queue "normal", whose limit is 1')]:
        assert {site["reason"] for site in why(centre, number)["sites"]} == {words}
    assert sum(len(site.poll()) for site in sites) == 4
    assert refusal(ana, cpus_per_task=1, tasks=6)["code"] == "unplaceable"


def test_what_makes_no_sense_is_refused_and_the_old_stays_in_force(centre):
    centre.admin.post("/v1/accounts", {"name": "top"})
    centre.admin.post("/v1/accounts", {"name": "low", "parent": "top"})
    kinds = "settings", "accounts", "queues", "users"
    before = [centre.admin.get(f"/v1/{kind}") for kind in kinds]
    for method, path, body, code in [
        ("PUT", "settings/scheduler.order", {"value": "random"}, "invalid_input"),
        ("PUT", "settings/fairshare.half_life", {"value": "0s"}, "invalid_input"),
        ("PUT", "settings/fairshare.gpu_weight", {"value": "-1"}, "invalid_input"),
        ("PUT", "settings/fairshare.gpu_weight", {"value": "1e999"}, "invalid_input"),
        ("PUT", "settings/scheduler.plugins", {"value": "../../evil"}, "invalid_input"),
        ("PUT", "settings/scheduler.plugins", {"value": "absent"}, "invalid_input"),
        ("PATCH", "accounts/top", {"parent": "low"}, "invalid_input"),
        ("PATCH", "accounts/top", {"shares": 0}, "invalid_input"),
        ("POST", "accounts", {"name": "new", "parent": "absent"}, "not_found"),
        ("DELETE", "accounts/top", None, "wrong_state"),
        ("POST", "users", {"name": "new", "account": "absent"}, "not_found"),
        ("POST", "queues", {"name": "new", "sites": ["absent"]}, "not_found"),
        ("POST", "queues", {"name": "new", "default_cpus": 9, "max_cpus": 8}, "invalid_input"),
        ("PATCH", "queues/normal", {"default": False}, "invalid_input"),
        ("DELETE", "queues/normal", None, "wrong_state"),
    ]:
        assert centre.admin.request(method, f"/v1/{path}", body).code == code, (path, body)
    assert before == [centre.admin.get(f"/v1/{kind}") for kind in kinds]


def backdate(centre, number, seconds):
    centre.sql("UPDATE gridspan.attempts SET dispatched_at = now() - %s * interval '1s'"
               " WHERE job_id = %s", seconds, number)
    return moment(-seconds).isoformat()


def test_usage_is_one_figure_over_all_sites_and_survives_a_crash(centre):
    first, second = (PlayedSite(centre, name, node(cpus=2)) for name in ("a", "b"))
    centre.admin.post("/v1/accounts", {"name": "lab", "shares": 3})
    ana, ben = member(centre, "ana", account="lab"), member(centre, "ben")
    assert refusal(ben, {"account": "lab"})["code"] == "forbidden"
    ended, running = (submit(ana, cpus_per_task=2, sites=[name], time_s=9999) for name in "ab")
    second.order_for(running)
    second.start(running, started_at=backdate(centre, running, 1000))
    first.order_for(ended)
    centre.scheduler.kill()
    first.end(ended, started_at=backdate(centre, ended, 3000))
    for _ in range(2):
        centre.scheduler.start()
        until(lambda: centre.admin.request("GET", "/v1/shares").status == 200)
        tree = shares(centre)
        assert tree["lab"]["usage_s"] == pytest.approx(8000, rel=0.02)
        assert (tree["ana"]["entitled"], tree["ana"]["received"]) == pytest.approx((0.6, 1))
        centre.scheduler.kill()
    anas, bens = submit(ana, cpus_per_task=2, time_s=60), submit(ben, cpus_per_task=2, time_s=60)
    centre.scheduler.start()
    first.order_for(bens)
    assert "is entitled to 60.0%" in why(centre, anas)["policies"][0]["reason"]

    centre.set("scheduler.order", "fcfs")
    submit(ben, cpus_per_task=2, time_s=60)
    first.end(bens)
    first.order_for(anas)


def test_backfill_plans_around_a_sites_own_work_and_why_says_so(centre):
    centre.set("scheduler.order", "fcfs")
    site = PlayedSite(centre, "site", node(cpus=8, cpus_free=3, uses=[
        {"cpus": 5, "until": moment(3600).isoformat()},
        {"cpus": 8, "from": moment(20000).isoformat(), "until": moment(30000).isoformat()}]))
    wide = submit(centre.admin, cpus_per_task=8, time_s=7200)
    long, longest, short = (submit(centre.admin, time_s=time) for time in (7200, 20000, 600))
    site.order_for(short)
    assert list(site.orders) == [short]

    forecast = why(centre, wide)
    assert near(forecast["expected_start"], 3600) and forecast["expected_site"] == "site"
    assert forecast["sites"][0]["reason"] == 'CPUs: it needs 8; site "site" has 2 free'
    forecast = why(centre, long)
    assert near(forecast["expected_start"], 10800) and forecast["jobs_ahead"] == 1
    assert f"job {wide} is ahead of it" in forecast["sites"][0]["reason"]
    assert "--time under 59m" in forecast["sites"][0]["advice"]
    assert near(why(centre, longest)["expected_start"], 30000)
    assert why(centre, short) is None

    [entry] = centre.admin.post("/v1/jobs", {"dry_run": True, "jobs": [
        {"command": ["true"], "request": {"time_s": 60}}]})["jobs"]
    assert near(entry["forecast"]["expected_start"], 0)


def filled(centre, site, spec=None):
    """Four running jobs of one CPU, the oldest first."""
    ids = submit(centre.admin, 4, spec=spec, sites=[site.name], time_s=99999)
    for age, number in zip((4000, 3000, 2000, 1000), ids):
        site.order_for(number)
        site.start(number, started_at=backdate(centre, number, age))
    return ids


def test_victims_go_only_when_the_urgent_job_is_queued_and_keep_their_age(centre):
    site = PlayedSite(centre, "site")
    ids = filled(centre, site)
    later = submit(centre.admin, time_s=99999)
    urgent = submit(centre.admin, spec={"queue": "urgent"}, cpus_per_task=2)
    site.order_for(urgent)
    centre.scheduler.restart()
    until(lambda: why(centre, later))
    assert site.poll() == []

    site.report(attempts=[site.status_of(urgent, "queued")])
    assert {(order["job"], order["want"], order["grace_s"]) for order in site.poll()} == {
        (ids[2], "cancel", 30), (ids[3], "cancel", 30)}
    assert f"gives way to job {urgent}" in job(centre, ids[3])["reason"]
    site.end(ids[2], "completed")
    site.end(ids[3], "cancelled")
    assert [job(centre, number)["state"] for number in ids[2:]] == ["completed", "pending"]
    assert why(centre, later) and site.poll() == []

    other = PlayedSite(centre, "other", node(cpus=0))
    centre.admin.call("PATCH", f"/v1/jobs/{ids[3]}", {"request": {"time_s": 99999}})
    other.report(nodes=[node(cpus=1)])
    other.order_for(ids[3], attempt=2)
    assert job(centre, later)["state"] == "pending"


def test_victims_are_spared_if_the_urgent_job_finds_room_or_goes(centre):
    site = PlayedSite(centre, "site")
    ids = filled(centre, site)
    urgent = submit(centre.admin, spec={"queue": "urgent"})
    site.order_for(urgent)
    centre.admin.post("/v1/jobs/cancel", {"ids": [urgent]})
    site.end(urgent, "withdrawn")
    site.start(submit(centre.admin, spec={"queue": "urgent"}))
    site.poll()
    assert {site.orders[number]["want"] for number in ids} == {"run"}


def test_a_job_is_preempted_no_more_often_than_the_cap(centre):
    centre.set("preempt.max_per_job", "1")
    site = PlayedSite(centre, "site", node(cpus=1))
    victim = submit(centre.admin, spec={"queue": "scavenger"})
    site.start(victim)
    first = submit(centre.admin)
    site.report(attempts=[site.status_of(first, "queued")])
    site.end(victim, "cancelled")
    site.end(first)
    site.start(victim)
    assert why(centre, submit(centre.admin))["preempts"] == 0


def test_a_queue_may_suspend_where_the_site_can(centre):
    centre.admin.call("PATCH", "/v1/queues/scavenger", {"preempt": "suspend"})
    site = PlayedSite(centre, "site", can_suspend=True)
    victim = filled(centre, site, {"queue": "scavenger"})[-1]
    claimant = submit(centre.admin)
    site.report(attempts=[site.status_of(claimant, "queued")])
    site.order_for(victim, suspend=True, want="run")
    site.start(victim, suspended=True)
    site.start(claimant)
    assert job(centre, victim)["state"] == "suspended"
    site.end(claimant)
    site.order_for(victim, suspend=False)
    site.start(victim)
    assert [event["event"] for event in job(centre, victim)["history"]][-4:] == [
        "suspend_asked", "suspended", "resume_asked", "resumed"]


def test_a_victim_is_not_resumed_because_the_counters_are_ahead_of_its_status(centre):
    centre.admin.call("PATCH", "/v1/queues/scavenger", {"preempt": "suspend"})
    site = PlayedSite(centre, "site", node(cpus=1), can_suspend=True)
    victim = submit(centre.admin, spec={"queue": "scavenger"})
    site.start(victim)
    claimant = submit(centre.admin)
    site.report(attempts=[site.status_of(claimant, "queued")])
    site.order_for(victim, suspend=True)
    site.report(nodes=[node(cpus=1, cpus_free=0)],
                attempts=[site.status_of(each, "running", counted=True)
                          for each in (victim, claimant)])
    why(centre, submit(centre.admin))  # is answered after the scheduler has seen that report
    why(centre, submit(centre.admin))
    assert job(centre, victim)["history"][-1]["event"] == "suspend_asked"


def test_the_example_plugin_builds_against_the_installed_header_and_bad_ones_are_named(centre, lab):
    prefix, plugins = lab.folder("prefix"), centre.config.parent / "plugins"
    run("cmake", "--install", scratch.BIN.parent, "--prefix", prefix, "--component", "plugins")
    plugins.mkdir()
    source = (ROOT / "docs/examples/plugin/spare_gpus.c").read_text()
    for name, text in [("spare_gpus", source),
                       ("future", source.replace("GRIDSPAN_POLICY_VERSION", "99")),
                       ("nameless", source.replace("gridspan_policy =", "other ="))]:
        run("cc", "-shared", "-fPIC", "-fvisibility=hidden", "-Wall", "-Werror",
            "-I", prefix / "include", "-x", "c", "-", "-o", plugins / f"{name}.so", input=text)
    centre.set("scheduler.plugins", "spare_gpus")
    for name, words in [("future", '"future" is for version 99'),
                        ("nameless", '"nameless" lacks the symbol "gridspan_policy"')]:
        reply = centre.admin.request("PUT", "/v1/settings/scheduler.plugins", {"value": name})
        assert words in reply.json["error"]["message"]

    site = PlayedSite(centre, "gpu", node(gpus=2))
    long, short = submit(centre.admin), submit(centre.admin, time_s=60)
    site.order_for(short)
    assert why(centre, long)["sites"][0]["reason"] == 'site "gpu" is kept for jobs with GPUs'
    centre.set("scheduler.plugins", "")
    site.order_for(long)


def test_victims_are_spared_if_room_has_come_free_by_the_time_the_urgent_job_is_queued(centre):
    site = PlayedSite(centre, "site")
    ids = filled(centre, site)
    urgent = submit(centre.admin, spec={"queue": "urgent"})
    site.order_for(urgent)
    site.end(ids[0])
    site.report(attempts=[site.status_of(urgent, "queued")])
    assert site.poll() == []


def test_if_local_work_takes_the_room_the_urgent_job_leaves_and_no_more_is_evicted_there(centre):
    site = PlayedSite(centre, "site")
    ids = filled(centre, site)
    urgent = submit(centre.admin, spec={"queue": "urgent"})
    site.report(attempts=[site.status_of(urgent, "queued")])
    site.report(nodes=[node(cpus_free=3, uses=[{"cpus": 1}])],
                attempts=[site.status_of(ids[3], "ended", outcome="cancelled")])
    centre.sql("UPDATE gridspan.attempts SET patient_until = now() WHERE job_id = %s", urgent)
    site.order_for(urgent, want="withdraw")
    site.end(urgent, "withdrawn")
    assert why(centre, urgent)["sites"][0]["verdict"] == "later"
    assert site.poll() == []
    PlayedSite(centre, "other").order_for(urgent)


def test_room_with_no_known_end_is_not_counted_on(centre):
    PlayedSite(centre, "opaque", node(cpus=8, cpus_free=0))
    site = PlayedSite(centre, "site", node(cpus=8, cpus_free=4))
    filled(centre, site)
    too_wide = submit(centre.admin, spec={"queue": "urgent"}, cpus_per_task=8, sites=["site"])
    assert why(centre, too_wide) and site.poll() == []
    centre.admin.post("/v1/jobs/cancel", {"ids": [too_wide]})
    site.order_for(submit(centre.admin, spec={"queue": "urgent"}, cpus_per_task=4))


def test_a_job_that_cannot_be_planned_takes_no_hold_from_the_next(centre):
    centre.set("scheduler.order", "fcfs")
    site = PlayedSite(centre, "site", node(cpus=5, cpus_free=3, uses=[
        {"cpus": 1}, {"cpus": 1, "until": moment(3600).isoformat()}]))
    _, wide, long = (submit(centre.admin, cpus_per_task=cpus, time_s=90000) for cpus in (5, 4, 1))
    assert f"job {wide} is ahead" in why(centre, long)["sites"][0]["reason"]
    assert site.poll() == []


def test_limits_hold_for_what_a_job_would_really_take(centre):
    PlayedSite(centre, "site", *(node(name, cpus=8, gpus=2) for name in "abcd"))
    centre.admin.call("PATCH", "/v1/queues/normal", {"max_cpus": 4, "user_max_gpus": 2})
    assert refusal(centre.admin, tasks=4, tasks_per_node=1, gpus=2)["code"] == "unplaceable"
    whole_nodes = submit(centre.admin, nodes=4, exclusive=True)
    assert why(centre, whole_nodes)["sites"][0]["reason"] == (
        'it would take 32 CPUs there, and queue "normal" allows 4')


def test_a_requeue_starts_a_jobs_age_anew_and_needs_the_grant_still(centre):
    centre.set("scheduler.order", "fcfs")
    site, ana = PlayedSite(centre, "site", node(cpus=1)), member(centre, "ana")
    first, second = submit(ana, 2)
    site.start(first)
    ana.post("/v1/jobs/requeue", {"ids": [first]})
    site.end(first, "cancelled")
    site.end(second)
    site.end(first)
    centre.admin.call("PATCH", "/v1/queues/normal", {"restricted": True})
    assert ana.post("/v1/jobs/requeue", {"ids": [first]})["refused"][0]["error"]["code"] == (
        "forbidden")
