"""Parts of reservations at a gateway, on a real Slurm, with a test for each of its traps."""
import time

import pytest

from harness import UNPRIVILEGED, needs_root, size, until
from scripted_site import ScriptedSite, seconds
from site_support import GATE, faked_clock, holds

HOUR = 3600


@pytest.fixture(scope="module")
def administered(module_lab):
    return module_lab.slurm("booked", settings="MessageTimeout=2\n", account=UNPRIVILEGED)


@pytest.fixture
def cluster(lab, administered):
    yield administered
    lab.close()
    administered.reset()


@pytest.fixture
def site(lab, cluster):
    return ScriptedSite(lab, cluster)


def native(cluster, token):
    """Its nodes, cores, start and end."""
    found = cluster.reservations()[f"grid-{token}"]
    return found["Nodes"], int(found["CoreCnt"]), int(found["StartTime"]), int(found["EndTime"])


def window(site, token):
    return seconds(site.parts[token]["from"]), seconds(site.parts[token]["until"])


def local_job(cluster, *options):
    job = cluster.sbatch(*options, account=UNPRIVILEGED)
    until(lambda: cluster.show("job", job)[0]["JobState"] == "RUNNING")
    return job


def run_in(site, part, **request):
    """Backfill, which would start a job that Slurm has passed over, comes every 30 seconds."""
    return site.await_phase(site.send(GATE, part, **request), "running", timeout=20)


def test_cores_and_whole_nodes_are_reserved_and_are_not_the_sites_own(site, cluster):
    cluster.reserve("theirs", "starttime=now+9000", "duration=5", "nodes=n1")
    cores = site.hold({"n2": 3, "n1": 1}, HOUR, HOUR + 100)
    whole = site.hold({"n1": 4, "n2": 4}, HOUR + 100, HOUR + 200)
    assert site.answers[cores]["enforced_by"] == "site"
    assert native(cluster, cores) == ("n[1-2]", 4, *window(site, cores))
    assert native(cluster, whole) == ("n[1-2]", 8, *window(site, whole))
    until(lambda: "n1 CoreIDs=0 " in cluster.run("scontrol", "-o", "show", "res").stdout)

    cluster.reserve("later", "starttime=now+9000", "duration=5", "nodes=n2")
    until(lambda: [each["name"] for each in site.status["reservations"]] == ["theirs", "later"])
    assert [len(node["uses"]) for node in site.nodes.values()] == [1, 1]
    assert site.status["can_reserve"]


def test_what_slurm_cannot_hold_is_refused_with_the_cause(site, cluster):
    cluster.reserve("theirs", "starttime=now+3000", "duration=30", "nodes=n1")
    local_job(cluster, "-w", "n2", "-c", "2", "-t", "600")
    for cpus, cause in [({"n1": 4}, "overlaps"), ({"n1": 1}, "overlaps"), ({"n2": 3}, "busy"),
                        ({"n2": 1, "n9": 1}, 'no node "n9"'), ({"n2": 20}, "busy")]:
        answer = site.answer(site.book(cpus, HOUR, 2 * HOUR))
        assert answer["state"] == "refused" and cause in answer["message"]
    assert "no time left" in site.answer(site.book({"n2": 1}, -60, -1))["message"]
    assert list(cluster.reservations()) == ["theirs"]
    site.hold({"n2": 2}, -HOUR, HOUR)  # Slurm refuses a start that is long past


def test_a_reservation_that_slurm_makes_smaller_is_refused_and_removed(lab, cluster):
    site = ScriptedSite(lab, cluster,
                        stand_ins={"scontrol": 'exec /usr/bin/scontrol "${@/=n1,n2/=n1}"'})
    answer = site.answer(site.book({"n1": 4, "n2": 4}, HOUR, 2 * HOUR))
    assert answer["state"] == "refused" and "did not reserve" in answer["message"]
    assert not cluster.reservations()


def test_a_part_is_changed_or_else_stands(site, cluster):
    cluster.reserve("theirs", "starttime=now+9000", "duration=30", "nodes=n1")
    part = site.hold({"n1": 2}, HOUR, 2 * HOUR)
    for cpus, start, end, nodes in [({"n1": 2}, None, 8000, "n1"), ({"n1": 1, "n2": 2}, None, None,
                                    "n[1-2]"), ({"n2": 4}, 600, None, "n2"),
                                    ({"n1": 4}, None, 7000, "n1"), ({"n1": 3}, None, None, "n1")]:
        assert site.answer(site.revise(part, cpus, start, end))["state"] == "held"
        assert native(cluster, part) == (nodes, sum(cpus.values()), *window(site, part))
    before = native(cluster, part)
    for cpus, end in ({"n1": 3}, 9100), ({"n1": 5}, 7000):
        assert site.answer(site.revise(part, cpus, end=end))["state"] == "refused"
        assert native(cluster, part) == before and len(cluster.reservations()) == 2


def test_cores_do_not_grow_into_a_later_reservation(site):
    first = site.hold({"n1": 3}, 600, 700)
    site.hold({"n1": 3}, 800, 900)
    assert site.answer(site.revise(first, end=850))["state"] == "refused"


def test_a_part_is_changed_while_jobs_run_in_it(site, cluster):
    part = site.hold({"n1": 2}, 0, 600)
    job = run_in(site, part)
    for cpus, nodes in ({"n1": 3}, "n1"), ({"n1": 4}, "n1"), ({"n1": 4, "n2": 4}, "n[1-2]"), (
            {"n1": 2}, "n1"):
        assert site.answer(site.revise(part, cpus))["state"] == "held"
        assert native(cluster, part)[:2] == (nodes, sum(cpus.values()))
    until(lambda: time.time() > native(cluster, part)[2])
    local_job(cluster, "-w", "n1", "-t", "60")
    assert site.answer(site.revise(part, end=900))["state"] == "held"
    assert native(cluster, part)[3] == window(site, part)[1]
    assert "others run" in site.answer(site.revise(part, {"n1": 3}))["message"]
    assert cluster.show("job", job["local_id"])[0].items() >= {
        "JobState": "RUNNING", "Reservation": f"grid-{part}"}.items()
    assert len(cluster.reservations()) == 1


@pytest.mark.parametrize("cpus, follower", [(4, []), (2, []), (2, ["corecnt=4"]),
                                            (4, ["flags=maint"])])
def test_a_job_starts_although_its_limit_reaches_into_the_next_reservation(site, cluster, cpus,
                                                                           follower):
    length = 200 if "flags=maint" in follower else 40
    part = site.hold({"n1": cpus}, 0, length)
    cluster.reserve("next", f"starttime=uts{window(site, part)[1]:.0f}", "duration=30", "nodes=n1",
                    *follower)
    job = run_in(site, part, time_s=600)
    assert cluster.show("job", job["local_id"])[0]["Reservation"] == f"grid-{part}"


def test_a_release_waits_for_the_attempts_in_it(site, cluster):
    part = site.hold({"n1": 1}, 0, 600)
    running = run_in(site, part)["token"]
    waiting = site.send("true", part)
    site.await_phase(waiting, "queued")
    site.revise(part, release=True)
    site.put(site.orders, waiting, {"want": "withdraw"})
    assert site.finish(waiting)["outcome"] == "withdrawn"
    assert site.answers[part]["state"] == "held" and cluster.reservations()
    site.go()
    site.await_state(part, "released")
    assert site.finish(running)["outcome"] == "completed" and not cluster.reservations()


def test_a_part_that_the_centre_forgets_is_deleted_and_no_other_is_touched(site, cluster):
    lookalike = f"grid-{'0' * 32}"
    cluster.reserve(lookalike, "starttime=now+600", "duration=5", "nodes=n2")
    site.put(site.parts, site.hold({"n1": 1}, HOUR, 2 * HOUR), None)
    until(lambda: list(cluster.reservations()) == [lookalike])
    until(lambda: [each["name"] for each in site.status["reservations"]] == [lookalike])
    site.hold({"n1": 1}, HOUR, 2 * HOUR)
    site.gateway.command("leave")
    assert list(cluster.reservations()) == [lookalike] and site.gateway.wait() == 0


def test_a_part_that_the_admin_deletes_or_cuts_is_lost_until_it_is_revised(site, cluster):
    cuts = {"deleted": ["delete"], "times": ["update", "duration=1"],
            "node n2": ["update", "nodes=n1"]}
    parts = {cause: site.hold({"n1": 4, "n2": 4}, HOUR * hour, HOUR * (hour + 1))
             for hour, cause in enumerate(cuts, 1)}
    for cause, (verb, *words) in cuts.items():
        cluster.run("scontrol", verb, f"reservationname=grid-{parts[cause]}", *words)
    for cause, part in parts.items():
        assert cause in site.await_state(part, "lost")["message"]
    site.gateway.restart()
    assert len(cluster.reservations()) == 2
    for part in parts.values():
        assert site.answer(site.revise(part))["state"] == "held"
        assert native(cluster, part) == ("n[1-2]", 8, *window(site, part))


def test_a_create_that_times_out_is_held_when_slurm_is_back(lab, cluster):
    freeze = f'[ $1 = create ] && mkdir $MARKS/once && kill -STOP {cluster.pid()}'
    site = ScriptedSite(lab, cluster, stand_ins={"scontrol": freeze + '; /usr/bin/scontrol "$@"'})
    part = site.book({"n1": 2}, HOUR, 2 * HOUR)
    until((site.marks / "once").exists)
    with cluster.controller_frozen():
        until(lambda: "timed out" in site.gateway.output())
        assert part not in site.answers
    assert site.answer(part)["state"] == "held" and len(cluster.reservations()) == 1


def test_a_create_that_appears_after_the_release_is_deleted(lab, cluster):
    site = ScriptedSite(lab, cluster, stand_ins={"scontrol": """
        [ $1 = create ] || exec /usr/bin/scontrol "$@"
        echo "$@" >$MARKS/request; echo Socket timed out on send/recv operation >&2; exit 1"""})
    part = site.book({"n1": 2}, HOUR, 2 * HOUR)
    until((site.marks / "request").exists)
    site.await_state(site.revise(part, release=True), "released")
    site.gateway.kill()
    cluster.run("scontrol", *(site.marks / "request").read_text().split())
    site.gateway.start()
    until(lambda: not cluster.reservations())


def test_a_gateway_that_is_killed_at_each_command_of_a_change_finishes_it(lab, cluster):
    site = ScriptedSite(lab, cluster, stand_ins={"scontrol": """
        /usr/bin/scontrol "$@" || exit
        [[ $1 != -* && $(<$MARKS/left) -gt 0 ]] || exit 0
        echo $(($(<$MARKS/left) - 1)) >$MARKS/left
        (($(<$MARKS/left))) || kill -KILL $PPID"""})
    part = site.hold({"n1": 2}, 0, 600)
    job = run_in(site, part)
    (site.marks / "left").touch()
    (site.marks / "left").chmod(0o666)
    for commands in range(1, 7):
        (site.marks / "left").write_text(str(commands))
        cpus = 2 + commands % 2
        site.revise(part, {"n1": cpus})
        assert site.gateway.wait() == -9
        site.gateway.start()
        assert site.answer(part)["state"] == "held" and len(cluster.reservations()) == 1
        assert native(cluster, part)[:2] == ("n1", cpus)
        assert cluster.show("job", job["local_id"])[0]["Reservation"] == f"grid-{part}"
    site.go()
    assert site.finish(job["token"])["outcome"] == "completed"


@pytest.mark.parametrize("hook", ["before-journal-parts", "before-reserve", "after-reserve"])
@pytest.mark.parametrize("wanted", [True, False])
def test_a_booking_stands_or_is_gone_after_a_kill_at_each_step(site, cluster, hook, wanted):
    site.hooks.set(hook)
    part = site.book({"n1": 2}, HOUR, 2 * HOUR)
    site.kill_at(hook)
    if not wanted:
        site.revise(part, release=True)
    site.gateway.start()
    site.await_state(part, "held" if wanted else "released")
    assert list(cluster.reservations()) == [f"grid-{part}"] * wanted


def test_a_release_is_finished_after_a_kill_at_each_step(site, cluster):
    for hook in "before-journal-parts", "before-unreserve", "after-unreserve":
        part = site.hold({"n1": 2}, HOUR, 2 * HOUR)
        site.hooks.set(hook)
        site.revise(part, release=True)
        site.kill_at(hook)
        site.gateway.start()
        site.await_state(part, "released")
        assert not cluster.reservations()


@pytest.mark.parametrize("ahead", [300, -300])
def test_the_gateways_own_clock_and_zone_move_no_window(lab, cluster, ahead):
    site = ScriptedSite(lab, cluster, env={**faked_clock(ahead), "TZ": "Asia/Kathmandu"})
    part = site.hold({"n1": 2}, 60, 200)
    assert native(cluster, part)[2:] == window(site, part)
    run_in(site, site.hold({"n2": 2}, 0, 200))


def test_many_parts_at_once_hold_up_no_job(site, cluster):
    site.hooks.set("after-reserve")
    with site.changed:
        parts = [site.book({"n1": 2}, day * 86400, day * 86400 + HOUR)
                 for day in range(1, size(20, 400) + 1)]
    began = time.monotonic()
    site.hooks.reached("after-reserve")
    assert site.finish(site.send("true"))["outcome"] == "completed"
    site.hooks.release("after-reserve")
    assert {site.answer(part)["state"] for part in parts} == {"held"}
    print(f"{len(parts)} parts held in {time.monotonic() - began:.1f} s")
    assert len(cluster.reservations()) == len(parts)
    with site.changed:
        for part in parts:
            site.revise(part, release=True)
    until(lambda: not site.parts)
    assert not cluster.reservations()


def test_nodes_under_a_reservation_are_up_with_a_use_that_explains_them(site, cluster):
    site.hold({"n1": 4}, 0, 600)
    cluster.reserve("upkeep", "starttime=now", "duration=30", "nodes=n2", "flags=maint")
    until(lambda: cluster.run("sinfo", "-hN", "-o", "%T").stdout.split() == ["reserved", "maint"])
    use, = until(lambda: site.nodes["n2"]["uses"])
    assert use["cpus"] == 4 and seconds(use["until"]) - seconds(use["from"]) == 1800
    holds(lambda: [(node["state"], node["cpus_free"]) for node in site.nodes.values()]
          == [("up", 4)] * 2 and not site.nodes["n1"]["uses"], 1.5)


@needs_root
def test_without_the_right_the_federation_holds_it_unless_the_user_insists(lab, slurm):
    site = ScriptedSite(lab, slurm)
    part = site.hold({"n1": 2}, 0, 600)
    assert site.answers[part]["enforced_by"] == "federation" and not site.status["can_reserve"]
    assert "no right" in site.answer(site.book({"n2": 2}, 0, 600, insist=True))["message"]
    assert site.finish(site.send("true", part))["outcome"] == "completed"
    assert not slurm.reservations()


def test_the_admin_can_forbid_native_reservations(lab, cluster):
    site = ScriptedSite(lab, cluster, "[manager]\nnative_reservations = no")
    assert site.answers[site.hold({"n1": 2}, 0, 600)]["enforced_by"] == "federation"
    assert "admin" in site.answer(site.book({"n2": 2}, 0, 600, insist=True))["message"]
    assert not cluster.reservations() and not site.status["can_reserve"]


def test_the_admin_can_forbid_reservations(lab):
    site = ScriptedSite(lab, settings="[rules]\nreservations = no")
    node, = site.nodes
    assert "allows no reservations" in site.answer(site.book({node: 1}, 0, 600))["message"]
