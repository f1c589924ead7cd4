"""Reservations from end to end: the real centre, real gateways and real Slurm clusters."""
import concurrent.futures
import re
import time

import pytest

from cluster_support import ClusterSite
from harness import UNPRIVILEGED, needs_root, size, until
from harness.played import submit
from reserve_support import await_reservation, look, refused, reserve, seconds, told
from site_support import COUNT, GATE, Site, faked_clock, holds

TRUE_TIME = "env -u LD_PRELOAD date +%s.%N"
ASKEW = [(300, "Asia/Kathmandu"), (-300, "America/St_Johns")]
BOOKING_STEPS = ["before-journal-parts", "before-reserve", "after-reserve"]
DELETING_STEPS = ["before-journal-parts", "before-unreserve", "after-unreserve"]


@pytest.fixture(scope="module")
def administered(module_lab):
    return [module_lab.slurm(name, account=UNPRIVILEGED) for name in ("east", "west")]


@pytest.fixture
def centre(lab):
    return lab.centre()


@pytest.fixture
def boss(centre):
    return centre.add_user("boss", "operator")


@pytest.fixture
def join(lab, centre, boss):
    """Makes a site on a cluster whose administrator runs the gateway."""
    def make(cluster, *join_args, env=None, **options):
        lab.callback(cluster.reset)
        site = ClusterSite(lab, centre, boss, cluster, *join_args, start=False, **options)
        site.gateway.env.update(env or {})
        site.gateway.start().await_ready(lambda: site.seen()["can_reserve"])
        return site

    return make


@pytest.fixture
def east(join, administered):
    return join(administered[0])


@pytest.fixture
def west(join, administered):
    return join(administered[1])


def natives(*sites):
    """The CPUs of each reservation that Gridspan has made, site by site."""
    return [[int(each["CoreCnt"]) for name, each in site.cluster.reservations().items()
             if name.startswith("grid-")] for site in sites]


def both(east, west):
    return ["--part", f"{east.name}:8", "--part", f"{west.name}:6"]


def inside(booking, **request):
    return {"reservation": booking["id"], "time_s": 20, **request}


def delay(site, job, booking):
    """From the opening to the script's first line, for a job of TRUE_TIME."""
    done = site.finish(job)
    assert done["state"] == "completed" and len(done["attempts"]) == 1, told(done)
    return float(done["stdout"]) - seconds(booking["start"])


def test_its_jobs_start_on_time_while_slurm_is_kept_full_and_the_grid_has_a_backlog(lab, centre,
                                                                                    boss, join):
    """At full size, all timers are at their defaults and local jobs run until Slurm ends them."""
    cluster = lab.slurm("full", account=UNPRIVILEGED,
                        settings=size("", "SchedulerParameters=batch_sched_delay=3\n"))
    centre.set("reservation.margin", size("5s", "90s"))
    site = join(cluster, settings={"poll_interval": "10s"})
    cluster.run("sbatch", "-o", "/dev/null", "-t", 1, "--array=1-300", "--wrap",
                f"exec sleep {size(58, 600)}", account=UNPRIVILEGED)
    submit(boss.client, size(300, 20000), spec={"command": ["sleep", "5"]}, time_s=60)
    until(lambda: cluster.run("squeue", "-h", "-t", "running").stdout.count("\n") == 8)
    until(lambda: site.seen()["cpus_free"] == 0)

    booking = reserve(boss, "--cpus", 6, "--insist", start="earliest", duration="5m")
    jobs = [site.submit(f"{TRUE_TIME}; sleep 2", inside(booking, cpus_per_task=cpus))
            for cpus in (4, 2)]
    for job in jobs:
        boss.finish(job, timeout=300)
    delays = [delay(site, job, booking) for job in jobs]
    print("started", " and ".join(f"{each:.2f} s" for each in delays), "after the opening")
    assert all(0 <= each < 10 for each in delays)
    assert len(boss.json("jobs")) > 250
    local = cluster.run("squeue", "-hr", "-n", "wrap", "-o", "%T").stdout
    assert local.count("PENDING") > 250


def test_the_earliest_start_and_the_one_offered_allow_for_slurms_whole_minutes(boss, east):
    jobs = [east.submit(GATE, {"cpus_per_task": 4, "time_s": 601}) for _ in range(2)]
    for job in jobs:
        boss.await_state(job, "running")
    offered = re.search(r"would work is (\S+)\.", refused(boss, "--cpus", 4))[1]
    for start in offered, "earliest":
        booking = reserve(boss, "--cpus", 4, start=start)
        assert 600 < seconds(booking["start"]) - time.time() < 601 + 90 + 80
    assert natives(east) == [[4, 4]]


def test_a_booking_over_two_clusters_appears_on_both_and_its_jobs_run_together(boss, east, west):
    booking = reserve(boss, *both(east, west), "--insist", start="+3s")
    assert [part["enforced_by"] for part in booking["parts"]] == ["site", "site"]
    assert natives(east, west) == [[8], [6]]
    jobs = {site: site.submit(GATE, inside(booking, cpus_per_task=4)) for site in (east, west)}
    for site, job in jobs.items():
        boss.await_state(job, "running")
        (name, native), = site.cluster.reservations().items()
        assert site.cluster.show("job", site.local_id(job))[0]["Reservation"] == name
        assert int(native["EndTime"]) == int(seconds(booking["end"]))
    boss.grid("unreserve", booking["id"])
    assert natives(east, west) == [[], []]


def test_it_appears_on_neither_when_one_has_its_own_reservation_in_the_way(boss, east, west):
    """The first time the centre cannot know, since the obstacle comes after it has asked."""
    west.hooks.set("before-reserve")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        asking = pool.submit(refused, boss, *both(east, west), start="+1h")
        west.hooks.reached("before-reserve")
        until(lambda: natives(east) == [[8]])
        west.cluster.own_reservation()
        theirs = west.cluster.reservations()
        west.hooks.release("before-reserve")
        assert west.name in asking.result()
    assert natives(east, west) == [[], []]

    until(lambda: west.seen()["reservations"])
    words = refused(boss, *both(east, west), start="+1h")
    assert 'own reservation "upkeep"' in words and "earliest start that would work" in words
    assert natives(east, west) == [[], []] and west.cluster.reservations() == theirs
    later = reserve(boss, *both(east, west), start="earliest", duration="2h")
    assert seconds(later["start"]) >= int(theirs["upkeep"]["EndTime"])
    assert natives(east, west) == [[8], [6]]


def kill_at(site, step):
    site.hooks.reached(step)
    site.gateway.kill()
    site.hooks.clear()


@pytest.mark.parametrize("with_scheduler", [False, True], ids=["alone", "with the scheduler"])
def test_both_parts_stand_and_then_go_wherever_a_gateway_is_killed(centre, boss, east, west,
                                                                   with_scheduler):
    def interrupt(step, *args):
        west.hooks.set(step)
        command = boss.popen(*args)
        kill_at(west, step)
        if with_scheduler:
            centre.scheduler.kill()
            centre.scheduler.start()
        west.gateway.start()
        output, errors = command.communicate(timeout=60)
        assert command.returncode == 0, errors
        return output.strip()

    for booking_step, deleting_step in zip(BOOKING_STEPS, DELETING_STEPS):
        booking = {"id": interrupt(booking_step, "reserve", *both(east, west), "--start", "+1h",
                                   "--duration", "1h")}
        assert look(centre.admin, booking)["state"] == "confirmed"
        assert natives(east, west) == [[8], [6]]
        interrupt(deleting_step, "unreserve", booking["id"])
        until(lambda: not look(centre.admin, booking)["releasing"])
        assert natives(east, west) == [[], []]


def test_no_part_stands_when_a_killed_gateway_is_back_too_late(centre, boss, east, west):
    centre.set("reservation.timeout", "3s")
    for number, step in enumerate(BOOKING_STEPS, 1):
        west.hooks.set(step)
        command = boss.popen("reserve", *both(east, west), "--start", "+1h", "--duration", "1h")
        kill_at(west, step)
        booking = await_reservation(centre.admin, {"id": number}, "refused")
        until(lambda: natives(east, west) == [[], [6] * (step == "after-reserve")])
        west.gateway.start()
        assert "did not answer in time" in command.communicate(timeout=60)[1]
        until(lambda: not look(centre.admin, booking)["releasing"])
        assert natives(east, west) == [[], []]


def shared_clock(lab, ahead):
    """libfaketime's children need the first faked process to live, and a job outlives sbatch."""
    env = faked_clock(ahead)
    first = lab.daemon("clock", "sh", "-c", 'echo "$FAKETIME_SHARED"; exec sleep 600', env=env,
                       account=UNPRIVILEGED)
    return {**env, "FAKETIME_SHARED": until(first.output).strip()}


@pytest.mark.parametrize("ahead, zone", size(ASKEW[:1], ASKEW))
def test_a_cluster_with_another_clock_and_zone_opens_and_closes_on_time(lab, centre, boss, join,
                                                                        ahead, zone):
    centre.set("reservation.margin", "2s")
    env = {**shared_clock(lab, ahead), "TZ": zone}
    cluster = lab.slurm("askew", account=UNPRIVILEGED, daemon_env=env)
    site = join(cluster, *(f"--env={key}={value}" for key, value in env.items()), env=env)
    booking = reserve(boss, "--cpus", 4, start="+6s", duration="12s")
    native, = cluster.reservations().values()
    assert int(native["EndTime"]) - ahead == pytest.approx(seconds(booking["end"]), abs=3)
    check_window(site, booking, 10)
    until(lambda: not cluster.reservations())


@pytest.mark.parametrize("ahead", size([-300], [300, -300]))
def test_a_local_site_with_another_clock_opens_and_closes_on_time(lab, centre, boss, ahead):
    site = Site(lab, centre, boss, "--cpus=4", start=False)
    site.gateway.env.update(faked_clock(ahead), TZ="Pacific/Chatham")
    site.gateway.start().await_ready(lambda: site.seen()["node_count"])
    check_window(site, reserve(boss, "--cpus", 4, start="+3s", duration="5s"), 2)


def check_window(site, booking, allowed_s):
    first, lasting = (site.submit(script, {"reservation": booking["id"], "time_s": None})
                      for script in (TRUE_TIME, "sleep 600"))
    late = delay(site, first, booking)
    print(f"started {late:.2f} s after the opening")
    assert 0 <= late < allowed_s
    ended = site.finish(lasting)
    assert ended["state"] == "timeout" and len(ended["attempts"]) == 1, told(ended)
    assert 0 <= time.time() - seconds(booking["end"]) < 10

    # The runner is static, so its clock is not faked: it is a node's that differs from the rest.
    for field, moment in ("started_at", "start"), ("finished_at", "end"):
        assert seconds(ended[field]) == pytest.approx(seconds(booking[moment]), abs=allowed_s + 1)
    assert seconds(ended["finished_at"]) - seconds(ended["started_at"]) > 1


def test_a_part_that_the_admin_deletes_moves_if_it_may_and_else_is_missed(centre, boss, join,
                                                                          administered, east):
    free, bound = (reserve(boss, "--cpus", 4, *where, start="+1h")
                   for where in ([], ["--site", east.name]))
    west = join(administered[1])
    for name in east.cluster.reservations():
        east.cluster.run("scontrol", "delete", f"reservationname={name}")
    until(lambda: f'moved to site "{west.name}"' in told(look(centre.admin, free)))
    await_reservation(centre.admin, free, "confirmed")
    degraded = await_reservation(centre.admin, bound, "degraded")
    assert "all 4 CPUs" in degraded["reason"] and "deleted at the site" in told(degraded)
    holds(lambda: natives(east, west) == [[], [4]], 2)


def test_a_site_that_leaves_keeps_no_reservation_and_the_job_follows_the_booking(
        centre, boss, join, administered, east):
    booking = reserve(boss, "--cpus", 4)
    job = boss.submit("--reservation", booking["id"], "--time", "1m", "--hold", "--", "true")
    west = join(administered[1])
    east.command("leave")
    boss.grid("release", job)
    done = boss.finish(job)
    assert (done["state"], done["site"]) == ("completed", west.name)
    assert natives(east, west) == [[], [4]] and "has left" in told(look(centre.admin, booking))


def test_a_drained_node_is_replaced_in_slurm_and_the_owner_changes_the_rest(centre, boss, east):
    def native():
        found, = east.cluster.reservations().values()
        return found["Nodes"], int(found["CoreCnt"]), int(found["EndTime"])

    booking = reserve(boss, "--cpus", 4, start="+1h")
    first = native()[0]
    east.cluster.run("scontrol", "update", f"nodename={first}", "state=drain", "reason=fan")
    until(lambda: "rebooked" in told(look(centre.admin, booking)))
    await_reservation(centre.admin, booking, "confirmed")
    changed = boss.json("reserve", "--change", booking["id"], "--duration", "2h", "--cpus", 3)
    assert native() == (*{"n1", "n2"} - {first}, 3, int(seconds(changed["end"])))


@pytest.mark.parametrize("ending, state, reason", [
    ("end", "timeout", "its window of reservation 1 ended"),
    ("deletion", "cancelled", "reservation 1 was deleted")])
def test_its_jobs_stop_and_slurm_keeps_nothing_of_it_after_the(boss, east, ending, state, reason):
    booking = reserve(boss, "--cpus", 8)
    jobs = [east.submit(COUNT + GATE, inside(booking, cpus_per_task=4, time_s=600))
            for _ in range(3)]
    for job in jobs[:2]:
        boss.await_state(job, "running")
    outsider = east.submit("true")
    local = east.cluster.own_job(1)
    holds(lambda: east.cluster.show("job", local)[0]["JobState"] == "PENDING", 1)
    if ending == "end":
        shorter = int(time.time() - seconds(booking["start"])) + 5
        boss.grid("reserve", "--change", booking["id"], "--duration", f"{shorter}s")
    else:
        boss.grid("unreserve", booking["id"])
    ends = [boss.finish(job) for job in jobs]
    assert [job["state"] for job in ends] == [state, state, "cancelled"]
    assert all(reason in job["reason"] for job in ends[:2]) and east.mark("runs") == ["1", "1"]
    assert boss.finish(outsider)["state"] == "completed"
    until(lambda: east.cluster.queue() == [local] and not east.cluster.reservations())


def test_unused_room_is_lent_inside_slurms_reservation_and_taken_back(centre, boss, east):
    centre.set("preempt.grace", "1s")
    booking = reserve(boss, "--cpus", 8)
    borrowers = [east.submit(GATE, {"cpus_per_task": 4}, queue="scavenger") for _ in range(2)]
    for job in borrowers:
        boss.await_state(job, "running")
    own = east.submit("true", inside(booking, cpus_per_task=4))
    assert boss.finish(own, timeout=20)["state"] == "completed"
    east.go()
    assert [boss.finish(job)["state"] for job in borrowers] == ["completed"] * 2
    assert sorted(len(east.attempts(job)) for job in borrowers) == [1, 2]


@needs_root
def test_without_the_right_to_reserve_the_user_is_warned_or_can_insist(lab, centre, boss, slurm):
    site = Site(lab, centre, boss, "--adapter=slurm", f"--env={slurm.env}")
    assert "cannot enforce" in refused(boss, "--cpus", 8, "--insist")
    done = boss.grid("reserve", "--cpus", 8, "--start", "now", "--duration", "1h")
    assert "local users can still take the room" in done.stderr and not slurm.reservations()
    outsider = site.submit("true")
    assert site.run("true", inside({"id": done.stdout.strip()}))["state"] == "completed"
    assert not site.attempts(outsider)
