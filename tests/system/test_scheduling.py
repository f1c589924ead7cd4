"""Placing jobs on sites that the tests play, and the ledger."""
import pytest

from harness import until
from harness.played import PlayedSite, node, submit


@pytest.fixture
def centre(lab):
    centre = lab.centre()
    centre.set("site.timeout", "1h")
    return centre


def settled(centre):
    """Returns each site's live attempts, once the scheduler has had a whole turn with no news."""
    for _ in range(2):
        centre.sql("INSERT INTO gridspan.inbox (kind, id) VALUES ('job', 0);"
                   " NOTIFY gridspan_scheduler")
        until(lambda: not centre.sql("SELECT 1 FROM gridspan.inbox"))
    return {site["name"]: site["jobs"] for site in centre.admin.get("/v1/sites")["sites"]}


def job(centre, number):
    return centre.admin.get(f"/v1/jobs/{number}")


def test_a_thousand_jobs_read_at_once_fill_each_site_and_no_more(centre):
    centre.scheduler.stop()
    PlayedSite(centre, "cpus", *(node(f"n{i}", cpus=7) for i in range(100)))
    PlayedSite(centre, "memory", *(node(f"n{i}", cpus=64, memory_mib=2500) for i in range(50)))
    PlayedSite(centre, "busy", node(cpus=64, cpus_free=9), node("down", cpus=64, state="down"))
    ids = submit(centre.admin, 1000, cpus_per_task=2, memory_mib=1000)
    assert job(centre, ids[0])["reason"] == "no scheduler is running"
    centre.scheduler.start()
    assert settled(centre) == {"cpus": 300, "memory": 100, "busy": 4}
    assert centre.sql("SELECT count(DISTINCT dispatched_at), max(job_id)"
                      " FROM gridspan.attempts") == [(4, int(ids[403]))]  # cycles of 128
    assert job(centre, ids[404])["reason"] == 'it waits for its turn; "grid why" says more'
    assert centre.admin.get(f"/v1/jobs/{ids[404]}/why")["reason"] == "it waits for its turn"


def test_with_reports_held_back_a_site_is_not_overfilled(centre):
    site = PlayedSite(centre, "slow", node(cpus=4))
    ids = [submit(centre.admin) for _ in range(12)]
    assert settled(centre) == {"slow": 4}
    assert centre.site("slow")["cpus_free"] == 0

    # Counters from before the jobs began, and a restart, change nothing.
    site.report(nodes=[node(cpus=4)], attempts=[site.status_of(i, "running") for i in ids[:4]])
    centre.scheduler.restart()
    assert settled(centre) == {"slow": 4}

    # Once the counters include two, those are not charged twice; and local work takes one CPU.
    site.report(nodes=[node(cpus=8, cpus_free=5)],
                attempts=[site.status_of(i, "running", counted=True) for i in ids[:2]])
    assert settled(centre) == {"slow": 7}

    # CPUs are free from the moment of exit, before the output is stored.
    site.report(attempts=[site.status_of(ids[2], "exited")])
    assert settled(centre) == {"slow": 8}
    assert job(centre, ids[2])["state"] == "running"


def test_jobs_fit_node_by_node_and_not_on_totals(centre):
    centre.set("scheduler.order", "shortest")
    site = PlayedSite(centre, "split", node("a", cpus=8, cpus_free=3),
                      node("b", cpus=8, cpus_free=3, gpus=2))
    wide = submit(centre.admin, cpus_per_task=4, time_s=7200)
    spread = submit(centre.admin, nodes=2, cpus_per_task=2)
    gpus = submit(centre.admin, 2, gpus=2)
    assert settled(centre) == {"split": 2}
    assert [job(centre, i)["state"] for i in (wide, spread, *gpus)] == [
        "pending", "dispatched", "dispatched", "pending"]
    site.end(spread)
    site.report(nodes=[node("a", cpus=8)])
    site.order_for(wide)


def test_users_go_in_arrival_order_and_each_by_their_own_priority(centre):
    centre.set("scheduler.order", "fcfs")
    site = PlayedSite(centre, "one", node(cpus=1, cpus_free=0))
    ana, ben = (centre.enrol(centre.invite_user(name)) for name in ("ana", "ben"))
    first = submit(ana)
    low = submit(ben)
    high = submit(ben, spec={"priority": 1000})
    last = submit(ana)
    site.report(nodes=[node(cpus=1)])
    for expected in first, high, low, last:
        assert [order["job"] for order in until(lambda: site.poll(5))] == [expected]
        site.end(expected)


def test_what_no_site_could_ever_run_is_refused_with_the_numbers(centre):
    assert "no site yet" in centre.admin.request(
        "POST", "/v1/jobs", {"jobs": [{"command": ["true"]}]}).json["error"]["detail"]
    PlayedSite(centre, "north", *(node(n, cpus=16, memory_mib=4096, gpus=8) for n in "ab"),
               max_time_s=7200, offer={"storage": {"data": "/data"}})
    centre.invite_site("invited")
    for request, detail in [
        ({"gpus": 16}, 'It needs 16 GPUs per node; site "north" offers at most 8.'),
        ({"cpus_per_task": 17}, 'It needs 17 CPUs per node; site "north" offers at most 16.'),
        ({"nodes": 3}, 'It needs 3 nodes; site "north" has 2.'),
        ({"tasks": 33}, 'It needs 33 CPUs; site "north" has 32.'),
        ({"memory_mib": 4097},
         'It needs 4097M of memory per node; site "north" offers at most 4G.'),
        ({"time_s": 10800}, 'It needs 3h; site "north" allows at most 2h.'),
        ({"in_place": "/data"}, 'Site "north" has "data" at /data.'),
        ({"exclude_sites": ["north"]}, "Every site is ruled out for it."),
        ({"sites": ["nort"]}, None),
    ]:
        error = centre.admin.request("POST", "/v1/jobs", {"jobs": [
            {"command": ["true"]}, {"command": ["true"], "request": request}]}).json["error"]
        assert (error["code"], error["detail"], error["index"]) == ("unplaceable", detail, 1)
    assert centre.admin.get("/v1/jobs?all=true")["jobs"] == []


def test_a_job_that_fits_only_a_site_that_is_down_waits_and_says_so(centre):
    PlayedSite(centre, "small", node(cpus=2))
    big = PlayedSite(centre, "big", node(cpus=32))
    big.report(stopping=True)
    [entry] = centre.admin.post("/v1/jobs", {"jobs": [
        {"command": ["true"], "request": {"cpus_per_task": 16}}]})["jobs"]
    assert 'site "big" is unreachable: its gateway was stopped' in entry["note"]
    assert settled(centre) == {"small": 0, "big": 0}
    assert job(centre, entry["id"])["reason"] == entry["note"]
    big.connect()
    big.order_for(entry["id"])


def test_a_dry_run_gives_each_sites_verdict_and_submits_nothing(centre):
    for name, cpus, free in ("idle", 8, 8), ("full", 8, 0), ("tiny", 1, 1):
        PlayedSite(centre, name, node(cpus=cpus, cpus_free=free))
    [entry] = centre.admin.post("/v1/jobs", {"dry_run": True, "jobs": [
        {"command": ["true"], "request": {"cpus_per_task": 2}}]})["jobs"]
    assert {site["name"]: site["verdict"] for site in entry["forecast"]["sites"]} == {
        "idle": "now", "full": "later", "tiny": "never"}
    assert centre.admin.get("/v1/jobs?all=true")["jobs"] == []


def test_sites_join_drain_and_leave_while_jobs_wait(centre):
    first = PlayedSite(centre, "first", node(cpus=1))
    ids = submit(centre.admin, 3)
    first.order_for(ids[0])
    second = PlayedSite(centre, "second", node(cpus=1))
    second.order_for(ids[1])
    assert centre.admin.post("/v1/sites/first/drain")["state"] == "draining"
    assert first.client.request("POST", "/v1/gateway/leave").code == "wrong_state"
    first.end(ids[0])
    second.report(status={"draining": True})
    second.end(ids[1])
    assert settled(centre) == {"first": 0, "second": 0}
    second.client.post("/v1/gateway/leave")
    centre.admin.post("/v1/sites/first/resume")
    first.order_for(ids[2])
    assert settled(centre) == {"first": 1}
    assert job(centre, ids[1])["site"] == "second"


def test_a_decision_whose_job_was_just_cancelled_is_undone_and_the_others_stand(centre):
    site = PlayedSite(centre, "pair", node(cpus=2, cpus_free=0))
    ids = submit(centre.admin, 3)
    settled(centre)
    # A cancel that the scheduler has yet to learn of.
    centre.sql("UPDATE gridspan.elements SET state = 'cancelled', finished_at = now(),"
               " revision = revision + 1 WHERE job_id = %s", ids[0])
    site.report(nodes=[node(cpus=2)])
    site.order_for(ids[1])
    site.order_for(ids[2])
    assert job(centre, ids[0])["attempts"] == []


def test_a_silent_site_keeps_what_it_was_sent_until_an_operator_gives_up(centre):
    quiet = PlayedSite(centre, "quiet", node(cpus=4))
    sent = submit(centre.admin)
    pinned = submit(centre.admin, spec={"requeue": False})
    quiet.start(sent)
    quiet.start(pinned)
    unsent = submit(centre.admin)
    assert settled(centre) == {"quiet": 3}
    assert centre.admin.request("POST", "/v1/sites/quiet/abandon").code == "wrong_state"
    other = PlayedSite(centre, "other", node(cpus=4))
    centre.sql("UPDATE gridspan.sites SET heard_at = now() - interval '2h' WHERE id ="
               " (SELECT id FROM gridspan.members WHERE name = 'quiet')")
    other.order_for(unsent, attempt=2)
    assert centre.site("quiet")["state"] == "unreachable"
    assert job(centre, sent)["state"] == "running"

    centre.admin.post("/v1/sites/quiet/abandon")
    other.order_for(sent, attempt=2)
    assert job(centre, pinned)["state"] == "failed"
    assert "--no-requeue" in job(centre, pinned)["reason"]
    assert quiet.connect()["attempts"] == []
    quiet.end(sent)
    assert job(centre, sent)["state"] == "dispatched"
    assert centre.site("quiet")["state"] == "up"


def test_a_second_scheduler_places_nothing_twice_and_leads_when_the_first_ends(centre, lab):
    PlayedSite(centre, "site", node(cpus=10))
    until(lambda: "this scheduler leads" in centre.scheduler.output())
    second = lab.daemon("scheduler", *centre.scheduler.argv)
    until(lambda: "another scheduler leads" in second.output())
    submit(centre.admin, 6)
    assert settled(centre) == {"site": 6}
    centre.scheduler.kill()
    submit(centre.admin, 6)
    assert settled(centre) == {"site": 10}
