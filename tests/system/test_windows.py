"""The maintenance windows that a site's admin declares at the gateway."""
import json
import time

import pytest

from harness import needs_root, program, run, until
from scripted_site import ScriptedSite, seconds
from site_support import GATE


def window(site, verb, *args, **options):
    return site.gateway.command(f"window {verb}", *args, **options)


def declare(site, *args):
    """Returns its id once the gateway has reported it."""
    before = len(site.status["reservations"] or [])
    number = window(site, "add", *args).stdout.strip()
    until(lambda: len(site.status["reservations"]) > before)
    return number


def test_a_window_is_reported_and_keeps_attempts_and_parts_out(lab):
    site = ScriptedSite(lab)
    node, = site.nodes
    booked = site.hold({node: 1}, 3000, 4000)
    running = site.await_phase(site.send(GATE, time_s=7200, cpus_per_task=4), "running")["token"]
    waiting, short = site.send("true", time_s=7200), site.send("true", time_s=60)
    site.await_phase(waiting, "queued")
    number = declare(site, "--start=+1h", "--duration=2h", "--reason=new disks")

    listed, = json.loads(window(site, "list", "--json").stdout)
    assert seconds(listed["end"]) - seconds(listed["start"]) == 7200
    assert abs(seconds(listed["start"]) - time.time() - 3600) < 120
    assert {"from": listed["start"], "until": listed["end"], "cpus": 4}.items() <= (
        site.nodes[node]["uses"][-1].items())
    for token in waiting, site.send("true", time_s=7200):
        end = site.finish(token)
        assert end["outcome"] == "deferred" and "new disks" in end["message"]
    assert "new disks" in site.await_state(booked, "lost")["message"]
    assert "new disks" in site.answer(site.book({node: 1}, 5000, 6000))["message"]
    site.go()
    assert [site.finish(token)["outcome"] for token in (running, short)] == ["completed"] * 2

    window(site, "remove", number)
    until(lambda: not site.status["reservations"])
    assert site.finish(site.send("true", time_s=7200))["outcome"] == "completed"


@needs_root
def test_a_window_that_root_declares_is_one_that_the_gateway_can_read(lab):
    site = ScriptedSite(lab)
    run(program("grid-gateway"), "window", "add", "--dir", site.gateway.dir, "--start=+1h",
        "--duration=2h", "--reason=new disks")
    until(lambda: site.status["reservations"] or site.status["problem"])
    assert [each["name"] for each in site.status["reservations"]] == ["new disks"]
    window(site, "remove", "1")


def test_slurm_is_kept_off_a_windows_nodes(lab, slurm):
    site = ScriptedSite(lab, slurm)
    declare(site, "--start=now", "--end=+1h", "--nodes=n1,n[7-9]")
    running = site.await_phase(site.send(GATE, cpus_per_task=4), "running")
    assert running["nodes"] == "n2"
    assert site.finish(site.send("true", nodes=2, tasks=2))["outcome"] == "deferred"
    waiting = site.await_phase(site.send("true"), "queued")
    assert slurm.show("job", waiting["local_id"])[0]["ExcNodeList"] == "n1"
    declare(site, "--start=+1m", "--end=+1h", "--nodes=n2")
    assert site.finish(waiting["token"])["outcome"] == "deferred"


def test_the_admins_own_exclusion_stays(lab, slurm):
    site = ScriptedSite(lab, slurm, "[manager]\noptions = --nice -x n2")
    declare(site, "--start=now", "--end=+1h", "--nodes=n1")
    assert site.finish(site.send("true"))["outcome"] == "deferred"


@pytest.mark.parametrize("args, cause", [
    ("add --start=now", "either --end or --duration"),
    ("add --start=+2h --end=+1h", "end after it starts"),
    ("add --start=2020-01-01T08:00 --duration=1h", "in the past"),
    ("add --start=2099-03-29T02:30 --duration=1h", "clocks go forward"),
    ("add --start=now --duration=1h --nodes=n[3", "not a list of nodes"),
    ("remove 9", "no window 9")])
def test_a_bad_window_is_refused_with_the_cause(lab, args, cause):
    site = ScriptedSite(lab, env={"TZ": "Europe/Berlin"}, start=False)
    done = window(site, *args.split(), status=None)
    assert done.returncode in (1, 2) and cause in done.stderr
    assert json.loads(window(site, "list", "--json").stdout) == []
