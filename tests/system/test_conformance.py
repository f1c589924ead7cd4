"""What every adapter must do, through the real gateway, as far as its cluster declares it can.

To add an adapter, add its cluster to CLUSTERS in cluster_support.py."""
import json
import os
import re
import signal
import time

import pytest

from cluster_support import CLUSTERS, ClusterSite
from harness import Gateway, alive, size, until
from reserve_support import await_reservation, refused, reserve, seconds
from site_support import COUNT, GATE, READY, holds

BATCH = [name for name in CLUSTERS if name != "local"]
IDLE = "sleep 300 & while :; do wait; sleep 0.1; done"
FIRST_RUN_IDLES = f"[ $GRID_ATTEMPT != 1 ] || {{ {READY} sleep 300; }}"

on_all = pytest.mark.parametrize("adapter", CLUSTERS)
on_batch = pytest.mark.parametrize("adapter", BATCH)


def on_those_with(ability):
    return pytest.mark.parametrize("adapter", [
        name for name, kind in CLUSTERS.items()
        if ability in getattr(kind, "__self__", kind).abilities])


@pytest.fixture(scope="module")
def grid(module_lab):
    centre = module_lab.centre()
    centre.set("preempt.min_runtime", "0s")
    centre.set("preempt.grace", "1s")
    centre.admin.post("/v1/queues", {"name": "patient", "tier": -1, "preempt": "suspend"})
    return centre, centre.add_user("otto", "operator")


@pytest.fixture
def new_site(lab, grid, cluster):
    return lambda *join_args, **options: ClusterSite(lab, *grid, cluster, *join_args, **options)


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def book(lab, site, cluster):
    """Takes the options of `grid reserve`. What is left at the end is deleted."""
    def make(*args, **options):
        booking = reserve(site.user, "--site", site.name, *args, **options)
        lab.callback(site.user.client.request, "DELETE", f"/v1/reservations/{booking['id']}")
        cluster.hasten_reservations()
        return booking

    until(lambda: site.seen()["can_reserve"] == ("reserve" in cluster.abilities))
    return make


def ahead(text):
    """The seconds from now to a time of the API's."""
    return seconds(text) - time.time()


@on_batch
def test_join_finds_the_manager_among_others_and_says_what_it_cannot_do(lab, grid, cluster):
    gateway = Gateway(lab, f"found-{cluster.adapter}", env=cluster.variables)
    said = gateway.command("join", grid[0].invite_site(gateway.name))
    gateway.env.clear()  # as under cron
    lab.callback(gateway.stop)
    gateway.start().await_ready(lambda: grid[0].site(gateway.name)["node_count"])
    status = json.loads(gateway.command("status", "--json").stdout)
    assert status["adapter"] == cluster.adapter
    if not {"multi_node", "suspend", "reserve"} <= cluster.abilities:
        assert status["limits"] in said.stderr


@on_all
def test_each_status_comes_home_and_the_manager_never_reads_the_users_text(new_site, lab, cluster):
    spool = lab.folder() / "100%j 'sp\"ool', (Cluster): 池"
    site = new_site(f"--spool={spool}")
    text = "%j $(touch $MARKS/run) $(Cluster) 中文\nqueue 9"
    arrays = "#SBATCH -a 1-2\n#$ -t 1-2\n#PBS -J 1-2\n"
    endings = {"true": (0, None), "exit 99": (99, None), "exit 100": (100, None),
               "kill -SEGV $$": (None, signal.SIGSEGV)}
    jobs = [site.submit(f'{arrays}{COUNT}printf %s "$1$TEXT"; {end}',
                        command=["job.sh", text], name=text, env={"TEXT": text}) for end in endings]
    for job, ending in zip(map(site.finish, jobs), endings.values()):
        assert (job["exit_code"], job["signal"], job["stdout"]) == (*ending, text * 2)
    assert site.mark("runs") == ["1"] * len(endings) and os.listdir(site.marks) == ["runs"]
    until(lambda: not cluster.queue())


@on_all
def test_a_job_takes_what_it_asks_for_and_outlasts_the_gateway(site, cluster):
    nodes = site.seen()["nodes"]
    assert [(node["state"], node["cpus"], node["gpus"]) for node in nodes] == [
        ("up", 4, 2)] * (1 if cluster.adapter == "local" else 2)
    job = site.start(COUNT + READY + GATE + 'cat "$GRID_NODEFILE"',
                     {"cpus_per_task": 3, "memory_mib": 768, "gpus": 1, "time_s": 600})
    until(lambda: site.taken() == [(3, 768, 1)])
    use, = site.uses()
    assert use["token"] == site.attempt(job)["token"] and 500 < ahead(use["until"]) <= 660
    assert (use["cpus"], use["memory_mib"], use["gpus"]) == (3, 768, 1)
    host, = (node["name"] for node in site.seen()["nodes"] if node["cpus_free"] == 1)
    assert cluster.adapter == "local" or cluster.queue() == [site.local_id(job)]

    site.gateway.kill()
    site.go()
    until(lambda: not cluster.queue())
    site.gateway.start()
    job = site.finish(job)
    assert (job["state"], job["stdout"], site.mark("runs")) == ("completed", f"{host}\n", ["1"])
    until(lambda: not site.taken())


@on_all
def test_a_job_gets_the_language_of_the_login_and_not_that_of_the_managers_commands(new_site):
    site = new_site(start=False)
    site.gateway.env["LANG"] = "C.UTF-8"
    site.gateway.start().await_ready(lambda: site.seen()["node_count"])
    assert site.run("echo ${LC_MESSAGES-unset}")["stdout"] == "unset\n"


@on_all
def test_an_exclusive_job_takes_its_node_whole(site):
    site.start(READY + GATE, {"exclusive": True})
    until(lambda: [cpus for cpus, *_ in site.taken()] == [4])
    site.go()


@on_all
def test_a_job_spans_nodes_or_is_never_sent(site, cluster):
    request = {"nodes": 2, "tasks": 2, "cpus_per_task": 2, "memory_mib": 512, "gpus": 1}
    if "multi_node" not in cluster.abilities:
        for wide in request, {"tasks": 6}:
            assert re.search("unplaceable|of its size", site.refusal(wide))
        return
    job = site.start(READY + GATE + 'cat "$GRID_NODEFILE"; '
                     'echo $SLURM_JOB_NUM_NODES/$SLURM_CPUS_ON_NODE', request, dialect="slurm")
    until(lambda: site.taken() == [(2, 512, 1)] * 2)
    assert [use["token"] for use in site.uses()] == [site.attempt(job)["token"]] * 2
    site.go()
    assert sorted(site.finish(job)["stdout"].split()) == ["2/2", "n1", "n2"]
    assert sorted(site.run('cat "$GRID_NODEFILE"', {"tasks": 6})["stdout"].split()) == ["n1", "n2"]


@on_all
def test_signals_a_cancel_and_the_time_limit_reach_the_script_before_it_is_killed(site, cluster):
    traps = 'for s in USR1 USR2 TERM; do trap "echo $s; touch $MARKS/$s" $s; done; '
    timed = site.submit(traps.replace("touch", ":") + IDLE, {"time_s": 3}, warning_signal="USR1",
                        warning_s=1)
    job = site.start(traps + 'setsid sleep 300 & echo $! >"$MARKS/stray"; ' + READY + IDLE)
    site.signal(job, "USR2")
    until((site.marks / "USR2").exists)
    site.act("cancel", job)
    job, timed = site.finish(job), site.finish(timed)
    assert (job["state"], {*job["stdout"].split()}) == ("cancelled", {"USR2", "TERM"})
    assert (timed["state"], timed["stdout"].split()) == ("timeout", ["USR1", "TERM"])
    assert not alive(int(site.mark("stray")[0]))
    until(lambda: not cluster.queue())


@on_all
def test_a_victim_is_suspended_where_that_frees_its_cpus_and_else_evicted(site, cluster):
    whole = {"cpus_per_task": 4, "memory_mib": 256}
    jobs = [site.start(READY + GATE, whole, queue="patient") for _ in site.seen()["nodes"]]
    assert site.run("true", whole)["state"] == "completed"
    site.go()
    assert {site.user.finish(job)["state"] for job in jobs} == {"completed"}
    events = {event["event"] for job in jobs for event in site.user.job(job)["history"]}
    suspends = "suspend" in cluster.abilities
    assert events & {"suspend_asked", "preempt_asked"} == {
        "suspend_asked" if suspends else "preempt_asked"}
    assert sum(len(site.attempts(job)) for job in jobs) == len(jobs) + (not suspends)


@on_batch
def test_the_sites_own_jobs_are_counted_and_left_alone(site, cluster):
    own = [cluster.own_job(3), cluster.own_job(2, held=True)]
    job = site.start(READY + GATE)
    until(lambda: site.seen()["local_queue"] == {"waiting_jobs": 1, "waiting_cpus": 2,
                                                 "running_jobs": 1, "running_cpus": 3})
    until(lambda: sum(cpus for cpus, *_ in site.taken()) == 4)
    use, = (use for use in site.uses() if "token" not in use)
    assert use["cpus"] == 3 and 500 < ahead(use["until"]) <= 600
    site.act("cancel", job)
    until(lambda: sorted(cluster.queue()) == sorted(own))


@on_batch
def test_a_job_that_the_site_removes_restarts(site, cluster):
    job = site.start(COUNT + FIRST_RUN_IDLES)
    cluster.remove(site.local_id(job))
    assert site.user.finish(job)["state"] == "completed" and site.mark("runs") == ["1", "2"]
    assert site.outcomes(job)[0] == ("evicted" if "warns" in cluster.abilities else "lost")


@on_batch
def test_a_submit_that_is_lost_or_doubled_runs_once(site, cluster):
    site.fake(cluster.submit_command, 'file=$(cat); mkdir $MARKS/lost || '
                                      'for _ in 1 2; do real "$@" <<<"$file"; done')
    job = site.run(COUNT)
    assert site.outcomes(job["id"]) == ["withdrawn", "completed"]
    until(lambda: not cluster.queue())
    assert site.mark("runs") == ["2"]


@on_batch
def test_output_that_cannot_be_understood_is_quoted_and_ends_no_job(site, cluster):
    job = site.start(COUNT + READY + GATE)
    for number, script in enumerate(["echo Moved to /opt/0", 'echo Moved to /opt/1; real "$@"']):
        site.fake(cluster.poll_command, script)
        until(lambda: f"Moved to /opt/{number}" in (site.seen()["reason"] or ""))
    assert "Moved to /opt/0" in site.gateway.output() and site.outcomes(job) == [None]
    site.fake(cluster.poll_command, 'real "$@"')
    until(lambda: not site.seen()["reason"])
    site.go()
    assert site.user.finish(job)["state"] == "completed" and site.mark("runs") == ["1"]


@on_those_with("quota")
def test_a_job_over_a_local_quota_waits(site, cluster):
    with cluster.quota():
        own = cluster.own_job(1, held=True)
        job = site.submit(COUNT)
        until(lambda: site.outcomes(job)[:1] == ["deferred"])
        assert site.seen()["state"] == "up" and not site.seen()["reason"]
        assert site.user.job(job)["state"] in ("pending", "dispatched")
        assert cluster.queue() == [own] and not site.mark("runs")


@on_those_with("partitions")
def test_only_the_allowed_partitions_are_offered_with_their_limits(new_site, cluster):
    site = new_site("--partition=short")
    assert [node["name"] for node in site.seen()["nodes"]] == ["n1"]
    longest = site.seen()["max_time_s"]
    assert 1700 < longest <= 1800
    assert site.run('cat "$GRID_NODEFILE"', {"time_s": longest})["stdout"] == "n1\n"

    site = new_site(f"--partition=short,{cluster.partition}")
    assert len(site.seen()["nodes"]) == 2 and not site.seen()["max_time_s"]
    assert site.run("true", {"time_s": 7200})["state"] == "completed"


@on_all
def test_a_bookings_jobs_wait_for_its_start_and_stop_at_its_end_or_deletion(site, cluster, book):
    native = "reserve" in cluster.abilities
    brief = book("--cpus", 1, duration="12s")
    outlasting = site.submit(IDLE, {"reservation": brief["id"], "time_s": None})
    booking = book("--cpus", 2, "--mem", "1G", "--gpus", 1, start="+3s")
    part, = booking["parts"]
    assert part["enforced_by"] == ("site" if native else "federation")
    assert native or "cannot enforce" in refused(site.user, "--site", site.name, "--cpus", 1,
                                                 "--insist")
    inside = {"reservation": booking["id"], "cpus_per_task": part["cpus"], "memory_mib": 1024,
              "gpus": 1}
    running = site.start('date +%s.%N; cat "$GRID_NODEFILE"; ' + READY + IDLE, inside)
    waiting = site.submit(COUNT, inside)
    site.user.grid("unreserve", booking["id"])
    assert [site.user.finish(job)["state"] for job in (running, waiting)] == ["cancelled"] * 2
    began, host = site.finish(running)["stdout"].split()
    assert float(began) >= seconds(booking["start"]) and not site.mark("runs")
    assert not native or host == part["nodes"][0]["name"]

    job = site.user.finish(outlasting)
    assert job["state"] == "timeout" and seconds(job["finished_at"]) >= seconds(brief["end"])
    until(lambda: not cluster.queue() and not (native and cluster.reservations()))


@on_those_with("reserve")
def test_a_booking_keeps_the_sites_own_jobs_out_until_it_is_deleted(site, cluster, book):
    booking = book("--cpus", 8, "--insist")
    cluster.own_job(1)
    for shape, nodes in ({"tasks": 8}, 2), ({"cpus_per_task": 3}, 1), ({}, 1):
        job = site.run('cat "$GRID_NODEFILE"', {"reservation": booking["id"], **shape})
        assert (job["state"], len(job["stdout"].split())) == ("completed", nodes)
    until(lambda: site.seen()["local_queue"]["waiting_jobs"] == 1)
    assert not site.seen()["reservations"]
    site.user.grid("unreserve", booking["id"])
    until(lambda: site.seen()["local_queue"]["running_jobs"] == 1)


@on_those_with("reserve")
def test_a_changed_booking_outlasts_the_gateway_but_not_the_admin(site, cluster, book):
    booking = book("--cpus", 2, "--insist", start="+2h")
    site.hooks.set("after-reserve")
    change = site.user.popen("reserve", "--change", booking["id"], "--cpus", 6, "--duration", "2h",
                             "--json")
    site.hooks.reached("after-reserve")
    site.gateway.kill()
    site.hooks.clear()
    site.gateway.start()
    changed = json.loads(change.communicate(timeout=60)[0])
    assert (changed["parts"][0]["cpus"], changed["duration_s"]) == (6, 7200)
    assert changed["state"] == "confirmed" and len(cluster.reservations()) == 1

    cluster.reset()
    degraded = await_reservation(site.user.client, booking, "degraded")
    assert "deleted at the site" in degraded["reason"] and not cluster.reservations()


@on_those_with("reserve")
def test_the_sites_own_reservation_is_reported_and_booked_around(site, cluster, book):
    cluster.own_reservation()
    reservation, = until(lambda: site.seen()["reservations"])
    assert (reservation["name"], reservation["cpus"], reservation["nodes"]) == ("upkeep", 4, "n2")
    assert 3500 < ahead(reservation["start"]) <= 3600 < 5300 < ahead(reservation["end"]) <= 5400

    refused(site.user, "--site", site.name, "--cpus", 5, start="+1h")
    booking = book("--cpus", 4, "--insist", start="+1h")
    assert [node["name"] for node in booking["parts"][0]["nodes"]] == ["n1"]
    site.user.grid("unreserve", booking["id"])
    until(lambda: list(cluster.reservations()) == ["upkeep"])


@on_batch
@pytest.mark.parametrize("mishap", ["killed", "frozen"])
def test_no_job_is_lost_doubled_or_ended_when_the_daemon_is(mishap, site, cluster):
    """Some jobs end meanwhile, some run on through it, and some are being submitted."""
    status = size(0, 7)  # a quick failure waits up to 30 s for a probe, which cannot start

    def submit(count, gate, code=7):
        return [site.submit(f'echo $GRID_JOB_ID >>"$MARKS/runs"; {gate} exit {code}')
                for _ in range(count)]

    def meanwhile():
        late.extend(submit(size(2, 30), ""))
        site.go()
        assert [site.user.finish(job)["exit_code"] for job in ending] == [status] * len(ending)
        if mishap == "killed" or size(False, True):  # a frozen one is given up on after 20 to 45 s
            until(lambda: site.seen()["reason"], timeout=120)
        holds(lambda: all(site.outcomes(job) == [None] for job in lasting), 1)

    ending, lasting, late = submit(2, GATE, status), submit(2, GATE.replace("/go", "/end")), []
    until(lambda: len(site.mark("runs")) == 4)
    if mishap == "killed":
        cluster.kill_daemon()
        meanwhile()
        cluster.start_daemon()
    else:
        with cluster.frozen():
            meanwhile()
    assert [site.user.finish(job, 180)["exit_code"] for job in late] == [7] * len(late)
    assert all(site.outcomes(job) == [None] for job in lasting)
    (site.marks / "end").touch()
    assert [site.user.finish(job)["exit_code"] for job in lasting] == [7] * len(lasting)
    assert sorted(site.mark("runs")) == sorted(ending + lasting + late)
    until(lambda: not cluster.queue())


@on_batch
def test_check_passes_and_a_broken_node_is_quarantined_until_it_is_mended(new_site, cluster, lab):
    fault = lab.folder() / "fault"
    site = new_site(settings={"probe": f"test ! -e {fault}"})
    found = {each["name"]: each["state"] for each in site.json("check")}
    assert found["job"] == "ok" and (found["suspend"] == "ok") == ("suspend" in cluster.abilities)
    fault.touch()
    job = site.submit(f"test ! -e {fault}")
    until(lambda: site.json("status")["state"] == "quarantined")
    fault.unlink()
    assert site.user.finish(job)["state"] == "completed" and site.outcomes(job)[0] == "lost"


@on_those_with("pick_nodes")
def test_jobs_keep_off_the_nodes_of_a_maintenance_window(site):
    first, second = (node["name"] for node in site.seen()["nodes"])
    for closed, other in (first, second), (second, first):
        number = site.command("window add", "--start=now", "--end=+1h", f"--nodes={closed}").stdout
        until(lambda: [each["nodes"] for each in site.seen()["reservations"]] == [closed])
        assert site.run('cat "$GRID_NODEFILE"')["stdout"] == f"{other}\n"
        site.command("window remove", number.strip())
