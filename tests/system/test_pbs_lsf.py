"""What the conformance suite leaves to PBS and LSF: their own faults, and their reservations.

Both are stand-ins; see tests/standins."""
import pytest

from cluster_support import ClusterSite
from harness import needs_root, until
from scripted_site import ScriptedSite, seconds
from site_support import COUNT, GATE, READY, holds

HOUR = 3600

on_both = pytest.mark.parametrize("adapter", ["pbs", "lsf"])
on_pbs = pytest.mark.parametrize("adapter", ["pbs"])


@pytest.fixture
def site(lab, site_centre, cluster):
    return ClusterSite(lab, *site_centre, cluster)


@pytest.fixture
def scripted(lab, cluster):
    return ScriptedSite(lab, cluster)


def await_polls(site, count):
    """Returns when the manager has been asked for its jobs that many more times."""
    site.fake(site.cluster.poll_command, 'echo x >>$MARKS/polls; real "$@"')
    goal = len(site.mark("polls")) + count
    until(lambda: len(site.mark("polls")) >= goal)


def test_a_private_federation_runs_jobs_on_both(lab, clusters):
    federation = lab.federation(clusters("pbs"), clusters("lsf"))
    jobs = {(name, status): federation.submit("--no-stage", "--site", name, "--", "sh", "-c",
                                              f"echo $PBS_JOBID$LSB_JOBID; exit {status}")
            for name in ("pbs", "lsf") for status in (0, 1, 255)}
    for (name, status), job_id in jobs.items():
        job = federation.finish(job_id)
        attempt, = job["attempts"]
        assert (job["site"], job["exit_code"]) == (name, status)
        assert federation.grid("logs", job_id).stdout.strip() == attempt["local_id"]


@on_both
def test_a_job_that_the_manager_ends_at_a_limit_says_which(site, cluster):
    jobs = {limit: site.start(READY + "sleep 300") for limit in ("memory", "time")}
    for limit, job in jobs.items():
        cluster.admin("end", limit, site.local_id(job))
    assert [(site.user.finish(job)["state"], site.outcomes(job)) for job in jobs.values()] == [
        ("failed", ["out_of_memory"]), ("timeout", ["timeout"])]


@on_both
def test_the_managers_rerun_of_a_requeued_job_runs_nothing(site, cluster):
    job = site.start(COUNT + f"[ $GRID_ATTEMPT != 1 ] || {{ {READY} sleep 300; }}")
    local_id = site.local_id(job)
    site.gateway.kill()  # or it might delete the job before that
    cluster.admin("end", "requeue", local_id)
    until(lambda: not cluster.queue())
    site.gateway.start()
    assert site.user.finish(job)["state"] == "completed"
    assert site.outcomes(job) == ["evicted", "completed"] and site.mark("runs") == ["1", "2"]


@on_both
def test_a_job_that_the_site_suspends_keeps_its_memory_until_the_site_resumes_it(site, cluster):
    job = site.start(READY + GATE, {"cpus_per_task": 2, "memory_mib": 512})
    cluster.admin("suspend", site.local_id(job))
    site.go()
    cluster.own_job(4)  # so that the counters are known to be newer
    until(lambda: site.taken() == ([(4, 512, 0)] if cluster.adapter == "pbs" else
                                   [(2, 512, 0), (4, 0, 0)]))
    await_polls(site, 2)
    assert site.outcomes(job) == [None]
    cluster.admin("resume", site.local_id(job))
    assert site.user.finish(job)["state"] == "completed" and site.outcomes(job) == ["completed"]


@pytest.mark.parametrize("adapter, options, words", [
    ("pbs", "-q short", "violates queue and/or server resource limits"),
    ("pbs", "-l select=1:ncpus=5", "Can Never Run"),
    ("lsf", "-q short", "Cannot exceed queue's hard limit")])
def test_a_job_that_the_manager_will_not_run_is_refused_in_its_words(site, cluster, options, words):
    site.fake(cluster.submit_command, f'real "$@" {options}')
    assert words in site.refusal({"time_s": 2 * HOUR})
    assert site.seen()["state"] == "up" and not site.seen()["reason"]
    until(lambda: not cluster.queue())


@on_both
def test_a_job_on_a_node_out_of_reach_is_neither_ended_nor_deleted_by_force(site, cluster):
    job = site.start(COUNT + READY + GATE)
    with cluster.switched("down:n1", "offline:n2"):
        until(lambda: [node["state"] for node in site.seen()["nodes"]] == ["down", "drained"])
        await_polls(site, 3)
        assert site.outcomes(job) == [None]
        site.act("cancel", job)
        assert site.user.finish(job)["state"] == "cancelled"
        assert cluster.queue() == [site.local_id(job)]
    until(lambda: not cluster.queue())


@on_both
def test_a_job_that_nobody_remembers_is_lost_and_one_that_runs_is_not(site, cluster):
    """PBS keeps no history. LSF has forgotten it, says so on stderr, and lists no job that runs."""
    lasting = site.start(READY + GATE)
    lost = site.start(f'[ $GRID_ATTEMPT != 1 ] || {{ {READY} until [ -e $MARKS/die ]; do '
                      'sleep 0.02; done; kill -KILL $PPID; }')
    cluster.admin("on", "no-history", "omit", "plain", "chatter", "forgetful")
    (site.marks / "die").touch()
    assert site.user.finish(lost)["state"] == "completed"
    assert site.outcomes(lost) == ["lost", "completed"] and site.outcomes(lasting) == [None]
    site.go()
    assert site.user.finish(lasting)["state"] == "completed"


@on_both
def test_a_query_that_prints_nothing_ends_no_job(site, cluster):
    job = site.start(READY + GATE)
    site.fake(cluster.poll_command, "exit 0")
    until(lambda: site.seen()["reason"])
    holds(lambda: site.outcomes(job) == [None], 1)


@on_both
def test_a_quick_failure_stands_when_the_manager_takes_no_probe(site, cluster):
    job = site.start(COUNT + READY + GATE + "exit 7")
    site.fake(cluster.submit_command, "echo Connection refused >&2; exit 1")
    site.go()
    assert site.user.finish(job)["exit_code"] == 7 and site.outcomes(job) == ["failed"]


@on_both
def test_tasks_are_spread_as_asked_or_over_the_fewest_nodes(site, cluster):
    job = site.start(READY + GATE, {"nodes": 2, "tasks": 3, "memory_mib": 100})
    until(lambda: site.taken() == [(1 if cluster.adapter == "pbs" else 2, 100, 0), (2, 100, 0)])
    site.act("cancel", job)
    until(lambda: not site.taken())
    site.start(READY + GATE, {"tasks": 4, "gpus": 1, "gpus_per": "task", "memory_mib": 100})
    until(lambda: site.taken() == [(2, 100, 2)] * 2)


@on_pbs
def test_a_job_goes_to_the_queue_that_has_room(lab, site_centre, cluster):
    cluster.own_job(4)
    site = ClusterSite(lab, *site_centre, cluster, "--partition=closed,short,usual")
    assert site.run("echo $PBS_QUEUE")["stdout"] == "usual\n"


@on_pbs
@needs_root
def test_jobs_that_are_hidden_still_count(lab, site_centre, cluster):
    cluster.admin("on", "hidden")
    cluster.run("qsub", "-l", "select=1:ncpus=3", input="exec sleep 600", account="daemon")
    site = ClusterSite(lab, *site_centre, cluster)
    assert site.taken() == [(3, 0, 0)] and not site.uses()


@on_pbs
def test_without_an_operators_rights_a_victim_is_evicted(lab, cluster):
    cluster.admin("on", "no-operator")
    site = ScriptedSite(lab, cluster, "[manager]\nsuspend = yes")
    token = site.send(GATE)
    site.await_phase(token, "running")
    site.put(site.orders, token, {"suspend": True})
    ended = site.finish(token)
    assert ended["outcome"] == "evicted" and "Unauthorized Request" in ended["message"]


# Reservations

def held(site, cluster, token):
    """Its CPUs at the manager, whose times must cover the part's and be close to them."""
    start, end, cpus = cluster.reservations()[f"grid-{token}"]
    slack = 60 if cluster.adapter == "lsf" else 1
    assert 0 <= seconds(site.parts[token]["from"]) - start < slack
    assert 0 <= end - seconds(site.parts[token]["until"]) < slack
    return cpus


@on_both
def test_a_reservation_is_made_changed_and_released(scripted, cluster):
    token = scripted.hold({"n1": 1, "n2": 3}, 3 * HOUR, 4 * HOUR)
    assert scripted.answers[token]["enforced_by"] == "site"
    assert held(scripted, cluster, token) == "n1:1,n2:3"
    for change, cpus in [({"end": 5 * HOUR}, "n1:1,n2:3"), ({"start": 2 * HOUR}, "n1:1,n2:3"),
                         ({"cpus": {"n1": 4}}, "n1:4")]:
        assert scripted.answer(scripted.revise(token, **change))["state"] == "held"
        assert held(scripted, cluster, token) == cpus
    scripted.revise(token, release=True)
    scripted.await_state(token, "released")
    assert not cluster.reservations()


@on_both
def test_a_refusal_leaves_all_as_it_was(scripted, cluster):
    cluster.own_reservation()
    refused = scripted.answer(scripted.book({"n1": 2, "n2": 1}, HOUR, 2 * HOUR))
    assert refused["state"] == "refused" and list(cluster.reservations()) == ["upkeep"]
    assert {"pbs": "DENIED", "lsf": "Not enough"}[cluster.adapter] in refused["message"]

    token = scripted.hold({"n1": 2}, HOUR, 2 * HOUR)
    before = cluster.reservations()
    answer = scripted.answer(scripted.revise(token, {"n1": 3, "n2": 1}, end=3 * HOUR))
    assert answer["state"] == "refused" and cluster.reservations() == before


@on_both
def test_without_the_right_the_federation_holds_it(lab, cluster):
    cluster.admin("on", "no-right")
    site = ScriptedSite(lab, cluster)
    token = site.hold({"n1": 2}, HOUR, 2 * HOUR)
    assert site.answers[token]["enforced_by"] == "federation" and not cluster.reservations()
    assert not site.status["can_reserve"]


@on_both
def test_a_reservation_that_the_admin_deletes_is_lost(scripted, cluster):
    token = scripted.hold({"n1": 2}, HOUR, 2 * HOUR)
    cluster.admin("reset")
    assert "deleted at the site" in scripted.await_state(token, "lost")["message"]


@on_both
def test_a_reservation_from_now_keeps_others_out_and_lets_its_jobs_in(scripted, cluster):
    token = scripted.hold({"n1": 4, "n2": 4}, -60, 300)
    theirs = cluster.own_job(1)
    job = scripted.send(GATE, token, time_s=290, exclusive=True)
    until(lambda: len(cluster.queue()) == 2)
    assert scripted.answers[token]["state"] == "held"
    cluster.admin("open", f"grid-{token}")  # LSF would take until the next minute
    scripted.await_phase(job, "running")
    until(lambda: sorted(node["cpus_free"] for node in scripted.nodes.values()) == [0, 4])
    until(lambda: scripted.status["local_queue"]["waiting_jobs"] == 1)
    assert theirs in cluster.queue() and scripted.answers[token]["state"] == "held"
    if cluster.adapter == "pbs":
        assert "has jobs" in scripted.answer(scripted.revise(token, {"n1": 4}))["message"]
    scripted.go()
    assert scripted.finish(job)["outcome"] == "completed"
