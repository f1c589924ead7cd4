"""A second scheduler and a second API take over by themselves."""
import contextlib
import os
import signal
import time

import pytest
from harness import ROOT, Federation, program, run, size, until
from harness.played import PlayedSite, submit
from site_support import faked_clock

STUCK_PLUGIN = """
#include "metasched/engine/policy.h"
#include <stdlib.h>
#include <unistd.h>
static bool filter(const struct gs_cycle *cycle, const struct gs_job *job,
                   const struct gs_site *site, struct gs_reason *why)
{
    while (getenv("STUCK_WHILE") && access(getenv("STUCK_WHILE"), F_OK) == 0)
        usleep(100000);
    return true;
}
const struct gs_policy gridspan_policy = {
    .version = GRIDSPAN_POLICY_VERSION, .name = "stuck", .filter = filter};
"""


@pytest.fixture(scope="module")
def pair(module_lab):
    """Had no standby at first, so its user and its gateway have had to learn of it."""
    federation = module_lab.federation("a:local:2")
    federation.up("--standby")
    return federation


@pytest.fixture
def federation(pair):
    pair.up()
    until(lambda: status(pair)["healthy"] and len(status(pair)["services"]) == 4)
    return pair


def status(federation):
    return federation.json("admin", "status")


def states(federation):
    return {service["name"]: service["state"] for service in status(federation)["services"]}


def other(leader):
    return {"scheduler": "scheduler-2", "scheduler-2": "scheduler"}[leader]


@contextlib.contextmanager
def frozen(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def run_one(federation, since, what):
    """Prints how long after `since` a new job had run. docs/reliability.md has those times."""
    assert federation.grid("submit", "--wait", "--", "echo", "on").stdout.endswith("on\n")
    print(f"{what}: {time.monotonic() - since:.2f} s")


def test_status_says_who_leads_and_what_is_unhealthy(federation):
    leader = status(federation)["leader"]
    assert states(federation) == {leader: "leading", other(leader): "standby", "api": "serving",
                                  "api-2": "serving"}
    assert "All is healthy." in federation.grid("admin", "status").stdout
    assert federation.add_user("una").client.request("GET", "/v1/status").code == "forbidden"

    federation.kill("scheduler")
    federation.kill("scheduler-2")
    until(lambda: not status(federation)["leader"])
    text = federation.grid("admin", "status").stdout
    assert "no scheduler leads" in text and "scheduler-2 has died or is frozen" in text


def test_the_standby_takes_over_from_a_dead_leader(federation):
    for _ in range(size(2, 10)):
        leader, since = status(federation)["leader"], time.monotonic()
        federation.kill(leader)
        run_one(federation, since, "dead leader")
        assert status(federation)["leader"] == other(leader)
        federation.up()
        until(lambda: states(federation)[leader] == "standby")


def test_a_frozen_leader_is_replaced_and_wakes_as_a_standby_that_changes_nothing(federation):
    for _ in range(size(1, 5)):
        leader, since = status(federation)["leader"], time.monotonic()
        with frozen(federation.pid(leader)):
            ids = submit(federation.admin, 5)
            run_one(federation, since, "frozen leader")
            assert states(federation)[leader] == "silent"
        until(lambda: states(federation)[leader] == "standby")
        assert status(federation)["leader"] == other(leader)
        assert [len(federation.finish(job)["attempts"]) for job in ids] == [1] * 5


def test_users_and_gateways_leave_a_dead_api_and_then_the_other(federation):
    gate = federation.lab.folder() / "go"
    job = federation.submit("--", "sh", "-c",
                            f"until [ -e {gate} ]; do sleep 0.05; done; echo done")
    federation.await_state(job, "running")
    for api in ["api", "api-2"] * size(1, 5):
        since = time.monotonic()
        federation.kill(api)
        run_one(federation, since, "dead API")
        federation.up()
    gate.touch()
    assert len(federation.finish(job)["attempts"]) == 1


def test_users_and_gateways_leave_a_frozen_api_and_leader(federation):
    for _ in range(size(1, 5)):
        federation.kill("api-2")
        run_one(federation, time.monotonic(), "all at the first API")
        federation.up()
        leader, since = status(federation)["leader"], time.monotonic()
        with frozen(federation.pid("api"), federation.pid(leader)):
            run_one(federation, since, "frozen API and leader")
        until(lambda: status(federation)["healthy"])


def test_a_private_federation_is_backed_up_and_restored(federation):
    folder, centre = federation.lab.folder(), federation.dir / "state/centre"
    tally = ["--", "sh", "-c", f"echo ran >>{folder}/runs"]
    job = federation.submit("--hold", *tally)
    run(program("grid-metasched"), "backup", folder / "good", "--config=centre.conf", cwd=centre)
    federation.up("--site=b:local:1")
    federation.grid("admin", "site", "drain", "a")
    federation.grid("release", job)
    federation.finish(job)
    (folder / "bad").write_bytes((folder / "good").read_bytes()[:-9])

    assert "grid down" in federation.up("--restore", folder / "good", status=1).stderr
    federation.down()
    assert "No such file" in federation.up("--restore", folder / "none", status=1).stderr
    mark = (centre / "database").stat().st_ino
    assert "damaged" in federation.up("--restore", folder / "bad", status=1).stderr
    assert [each.stat().st_ino for each in centre.glob("database*")] == [mark]
    assert "earlier database is kept" in federation.up("--restore", folder / "good").stderr
    until(lambda: 'ran at site "b"' in (federation.job(job)["reason"] or ""))
    assert federation.finish(federation.submit("--", "true"))["state"] == "completed"
    assert (folder / "runs").read_text() == "ran\n"
    federation.grid("admin", "site", "resume", "b")


def test_a_leader_that_hangs_in_a_plugin_is_replaced(lab):
    centre, trap = lab.centre(scheduler=False), lab.folder() / "trap"
    plugins = centre.config.parent / "plugins"
    plugins.mkdir()
    run("cc", "-shared", "-fPIC", "-I", ROOT, "-x", "c", "-", "-o",
        plugins / "stuck.so", input=STUCK_PLUGIN)
    argv = [program("grid-metasched"), "scheduler", "--config", centre.config]
    hasty = lab.daemon("hasty", *argv, "--name=hasty", env={
        **faked_clock(0), "FAKETIME": "+0 x10", "FAKETIME_DONT_FAKE_MONOTONIC": None,
        "STUCK_WHILE": trap})
    until(lambda: "leads" in hasty.output())
    centre.set("scheduler.plugins", "stuck")
    lab.daemon("spare", *argv, "--name=spare")
    site = PlayedSite(centre, "site")
    assert centre.admin.get("/v1/status")["leader"] == "hasty"

    trap.touch()
    job = submit(centre.admin)
    site.order_for(job)
    assert centre.admin.get("/v1/status")["leader"] == "spare"
    trap.unlink()
    until(lambda: "standing by" in hasty.output())
    assert len(centre.admin.get(f"/v1/jobs/{job}")["attempts"]) == 1


def test_a_standby_needs_the_next_port(lab):
    assert "port after 65535" in Federation(lab).up("--standby", "--port=65535", status=2).stderr
