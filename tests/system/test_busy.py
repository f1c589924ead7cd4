"""Full sites, their caps and counters, as the centre sees them. The tests play the sites."""
import pytest

from harness import openapi, until
from harness.played import PlayedSite, node, submit
from reserve_support import reserve, told


@pytest.fixture
def centre(lab):
    centre = lab.centre()
    centre.set("site.timeout", "1h")
    return centre


def full_site(centre, name, places=2, waiting_cpus=8):
    return PlayedSite(
        centre, name, node(cpus=4, cpus_free=0), offer={"max_waiting": places},
        local_queue={"running_jobs": 1, "waiting_jobs": 2, "waiting_cpus": waiting_cpus})


def job(centre, number):
    return centre.admin.get(f"/v1/jobs/{number}")


def why(centre, number):
    reply = centre.admin.request("GET", f"/v1/jobs/{number}/why")
    openapi.check_reply("GET", "/v1/jobs/{id}/why", reply)
    return reply.json["forecast"]


def places(centre, numbers):
    """Where the jobs are, once the scheduler has looked at the last of them."""
    why(centre, numbers[-1])
    return [job(centre, number)["site"] for number in numbers]


def member(centre, name, **fields):
    return centre.enrol(centre.admin.post("/v1/users", {"name": name, **fields})["invitation"])


def give_back(site, number):
    site.order_for(number, want="withdraw")
    site.end(number, "withdrawn")


def test_a_few_jobs_wait_in_the_shortest_queues_of_full_sites(centre):
    full_site(centre, "long", 1, 80)
    short = full_site(centre, "short", 2, 8)
    full_site(centre, "shut", 0, 0)
    jobs = submit(centre.admin, 5)
    short.order_for(jobs[2], want="run")
    assert places(centre, jobs) == ["short", "long", "short", None, None]
    assert "waits in the queue of a full site" in told(job(centre, jobs[0]))
    assert "2 jobs of its own users wait too" in str(why(centre, jobs[0]))
    short.start(jobs[0], counted=True)
    short.order_for(jobs[3], want="run")
    assert places(centre, jobs) == ["short", "long", "short", "short", None]


def test_a_job_that_a_full_cycle_has_parked_keeps_its_place_in_the_next(centre):
    centre.scheduler.stop()
    full = full_site(centre, "full", 1)
    PlayedSite(centre, "roomy", node(cpus=200))
    first, later = submit(member(centre, "ada"), sites=["full"]), member(centre, "ben")
    fillers = submit(later, 200, sites=["roomy"])
    rival = submit(later, sites=["full"])
    centre.scheduler.start()
    until(lambda: job(centre, fillers[-1])["site"])
    assert places(centre, [first, rival]) == ["full", None]
    assert full.order_for(first)["want"] == "run"


def test_a_parked_job_moves_to_room_elsewhere_and_no_younger_job_takes_that_room(centre):
    full = full_site(centre, "full", 1)
    first, second = submit(centre.admin, 2, cpus_per_task=4)
    full.order_for(first, want="run")
    other = PlayedSite(centre, "other")
    full.order_for(first, want="withdraw")
    assert places(centre, [first, second]) == ["full", None]
    give_back(full, first)
    other.order_for(first, want="run")
    full.order_for(second, want="run")
    assert "requeued" not in told(job(centre, first))
    assert "it can start sooner" in told(job(centre, first))


def test_a_job_that_starts_before_its_recall_arrives_stays_and_frees_the_held_room(centre):
    full = full_site(centre, "full", 1)
    first, second = submit(centre.admin, 2, cpus_per_task=4)
    full.order_for(first, want="run")
    other = PlayedSite(centre, "other")
    full.order_for(first, want="withdraw")
    full.start(first, counted=True)
    other.order_for(second, want="run")
    full.end(first)
    assert (job(centre, first)["state"], len(job(centre, first)["attempts"])) == ("completed", 1)


def test_a_parked_job_gives_its_place_to_a_higher_tier_and_keeps_its_age(centre):
    full = full_site(centre, "full", 1)
    old, young = submit(centre.admin, 2)
    full.order_for(old, want="run")
    urgent = submit(centre.admin, spec={"queue": "urgent"})
    give_back(full, old)
    full.order_for(urgent, want="run")
    assert "outranks it" in told(job(centre, old))
    full.end(urgent)
    full.order_for(old, want="run")
    assert places(centre, [young]) == [None]


def test_users_share_the_places_and_do_not_push_each_other_out_in_turn(centre):
    full = full_site(centre, "full", 2)
    ana, bo = member(centre, "ana"), member(centre, "bo")
    used = submit(ana, cpus_per_task=4)
    full.start(used, counted=True)
    anas = submit(ana, 3)
    full.order_for(anas[1], want="run")
    bos = submit(bo, 3)
    give_back(full, anas[1])
    full.order_for(bos[0], want="run")
    for _ in range(10):
        full.report(status=full.status)
        assert places(centre, anas + bos) == ["full", None, None, "full", None, None]
    assert all("recalled" not in told(job(centre, number)) for number in (anas[0], bos[0]))


def test_waiting_at_a_site_costs_no_share_and_counts_against_the_queues_limits(centre):
    centre.admin.call("PATCH", "/v1/queues/normal", {"user_max_jobs": 1})
    full, ana = full_site(centre, "full"), member(centre, "ana")
    jobs = submit(ana, 2)
    full.order_for(jobs[0], want="run")
    assert places(centre, jobs) == ["full", None]
    share, = (each for each in centre.admin.get("/v1/shares")["shares"] if each["name"] == "ana")
    assert share["usage_s"] == 0
    other = PlayedSite(centre, "other")
    give_back(full, jobs[0])
    other.order_for(jobs[0], want="run")


def test_a_site_that_only_the_grid_fills_gets_no_job_ahead_of_its_room(centre):
    site = PlayedSite(centre, "ours", node(cpus=1), offer={"max_waiting": 4})
    jobs = submit(centre.admin, 2)
    site.start(jobs[0])
    assert places(centre, jobs) == ["ours", None]


def test_parked_jobs_leave_a_drained_site_and_a_reservation_that_it_does_not_enforce(centre):
    local_job = {"until": "2099-01-01T00:00:00Z", "cpus": 4}
    site = PlayedSite(centre, "full", node("n1", cpus_free=0, uses=[local_job]), node("n2", 1),
                      offer={"max_waiting": 2}, local_queue={"running_jobs": 1})
    long, short = (submit(centre.admin, cpus_per_task=4, time_s=time) for time in (86400, 600))
    site.order_for(short, want="run")
    with site.obliging():
        reserve(centre.add_user("boss", "operator"), "--cpus", 1, start="+2h")
    give_back(site, long)
    assert places(centre, [short, long]) == ["full", None]
    centre.admin.post("/v1/sites/full/drain")
    give_back(site, short)
    assert places(centre, [short, long]) == [None, None]


def test_a_site_that_shows_room_but_starts_nothing_loses_the_job_and_is_tried_last(centre):
    centre.set("site.start_patience", "1s")
    stuck = PlayedSite(centre, "stuck", node(cpus=2))
    first = submit(centre.admin)
    stuck.report(attempts=[stuck.status_of(first, "queued")])
    until(lambda: "has not started it" in told(job(centre, first)))
    other = PlayedSite(centre, "other", node(cpus=64))
    give_back(stuck, first)
    other.order_for(first, want="run")
    other.order_for(submit(centre.admin), want="run")


def test_a_job_does_not_return_to_a_site_that_starts_only_others(centre):
    centre.set("site.start_patience", "1s")
    stuck = PlayedSite(centre, "stuck")
    first = submit(centre.admin)
    stuck.report(attempts=[stuck.status_of(first, "queued")])
    idle = PlayedSite(centre, "idle", node(cpus=64))
    stuck.order_for(first, want="withdraw")
    stuck.end(submit(centre.admin, sites=["stuck"]))
    give_back(stuck, first)
    idle.order_for(first, want="run")


def test_the_doubt_about_a_site_passes(centre):
    once, full = PlayedSite(centre, "once"), full_site(centre, "full")
    centre.sql("UPDATE sites SET doubted_until = now() + '1h'")
    centre.admin.post("/v1/sites/once/drain")
    number = submit(centre.admin)
    full.order_for(number, want="run")
    centre.admin.post("/v1/sites/once/resume")
    assert places(centre, [number]) == ["full"] and "recalled" not in told(job(centre, number))
    centre.sql("UPDATE sites SET doubted_until = now()")
    give_back(full, number)
    once.order_for(number, want="run")


def test_a_quota_elsewhere_recalls_a_job_only_once(centre):
    full = full_site(centre, "full", 1)
    number = submit(centre.admin)
    full.order_for(number, want="run")
    quota = PlayedSite(centre, "quota")
    give_back(full, number)
    quota.end(number, "deferred")
    full.order_for(number, want="run")
    quota.order_for(submit(centre.admin, sites=["quota"], spec={"queue": "scavenger"}))
    assert told(job(centre, number)).count("recalled") == 1


@pytest.mark.parametrize("offer", [{"max_waiting": 1}, {"max_waiting": 9, "max_jobs": 2}])
def test_a_higher_tier_gets_past_parked_jobs_when_the_site_tightens_its_terms(centre, offer):
    full = full_site(centre, "full", 2)
    jobs = submit(centre.admin, 2, spec={"queue": "scavenger"})
    full.order_for(jobs[1], want="run")
    full.report(status={**full.status, "offer": offer})
    urgent = submit(centre.admin, spec={"queue": "urgent"})
    for number in reversed(jobs[1 if "max_jobs" in offer else 0:]):
        give_back(full, number)
    full.order_for(urgent, want="run")


def test_a_parked_job_can_be_held_and_leaves_a_site_that_its_queue_has_lost(centre):
    full, _ = full_site(centre, "full"), full_site(centre, "other", 0)
    held, other = submit(centre.admin, 2)
    full.order_for(other, want="run")
    refusal = centre.admin.request("PATCH", f"/v1/jobs/{held}", {"priority": 5})
    assert "grid hold" in refusal.json["error"]["hint"]
    centre.add_user("boss", "operator").grid("hold", held)
    give_back(full, held)
    assert centre.admin.call("PATCH", f"/v1/jobs/{held}", {"priority": 5})["state"] == "held"
    centre.admin.call("PATCH", "/v1/queues/normal", {"sites": ["other"]})
    give_back(full, other)
    assert places(centre, [other]) == [None]


def test_a_local_quota_makes_that_user_wait_and_fails_nothing(centre):
    site = PlayedSite(centre, "quota")
    ana, bo = member(centre, "ana"), member(centre, "bo")
    number = submit(ana)
    site.end(number, "deferred", message="the limit on submitted jobs is reached")
    assert "has put off a job of this user" in str(why(centre, number))
    site.order_for(submit(bo), want="run")
    assert places(centre, [number]) == [None]
    site.order_for(number, want="run")
    site.end(number)
    assert job(centre, number)["state"] == "completed"
    assert "limit on submitted jobs" in told(job(centre, number))
    assert centre.admin.get("/v1/sites/quota")["state"] == "up"


@pytest.mark.parametrize("cap, words", [({"max_jobs": 2}, "cap of 2 grid jobs"),
                                        ({"max_cpus": 5}, "gives the grid 5 CPUs")])
def test_no_job_is_sent_past_a_cap(centre, cap, words):
    site = PlayedSite(centre, "capped", node(cpus=64), offer={"max_waiting": 2, **cap})
    jobs = submit(centre.admin, 4, cpus_per_task=2)
    site.start(jobs[1])
    assert places(centre, jobs) == ["capped", "capped", None, None]
    assert words in str(why(centre, jobs[2]))
    site.end(jobs[1])
    site.order_for(jobs[2], want="run")
    assert places(centre, jobs[3:]) == [None]


def test_the_ledger_counts_a_licence_once_before_and_after_the_site_shows_its_use(centre):
    def offer(free, *includes):
        return {"features": ["cpu=zen4"], "counters": [
            {"name": "solver", "free": free, "total": 5, "includes": list(includes)}]}

    def left():
        return centre.admin.get("/v1/sites/lab")["offer"]["counters"][0]["free"]
    PlayedSite(centre, "plain")
    site = PlayedSite(centre, "lab", node(cpus=64), offer=offer(5))
    jobs = submit(centre.admin, 3, counters={"solver": 2}, features=["cpu=zen4"])
    token = site.order_for(jobs[1])["token"]
    assert places(centre, jobs) == ["lab", "lab", None] and left() == 1
    assert 'needs 2 of \\"solver\\"' in centre.admin.request(
        "GET", f"/v1/jobs/{jobs[2]}/why").body.decode()
    site.start(jobs[1])
    site.report(status={"offer": offer(3, token)})
    assert places(centre, jobs) == ["lab", "lab", None] and left() == 1
    assert "solver: 1 of 5 free" in centre.add_user("ana").grid("sites", "lab").stdout
    site.end(jobs[0])
    site.order_for(jobs[2], want="run")
    for request in ({"counters": {"solver": 6}}, {"features": ["cpu=arm"]}):
        reply = centre.admin.request("POST", "/v1/jobs", {
            "jobs": [{"command": ["true"], "request": request}]})
        assert reply.code == "unplaceable"


def test_a_quarantined_site_gives_back_what_waits_and_gets_work_again_afterwards(centre):
    site = full_site(centre, "sick")
    number = submit(centre.admin)
    site.order_for(number, want="run")
    site.report(status={**site.status, "quarantine": "its probe job failed"})
    give_back(site, number)
    assert places(centre, [number]) == [None]
    assert centre.admin.get("/v1/sites/sick")["state"] == "quarantined"
    site.report(status=site.status)
    site.order_for(number, want="run")
