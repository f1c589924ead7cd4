"""kill -9 of the gateway and of the runner at each named step of an attempt, in turn."""
import os
import signal

import pytest

from cli_support import contents, workplace, write
from harness import FULL, until
from harness.processes import inside, kill
from site_support import COUNT, GATE, READY, Site

# The outcomes of the job's attempts. An intent to submit is never acted on twice.
ONCE, ANEW, RESTARTED = ["completed"], ["withdrawn", "completed"], ["lost", "completed"]
GATEWAY_STEPS = {
    "before-journal-order": ONCE, "before-prepare": ONCE, "after-folder": ONCE,
    "after-inputs": ONCE, "after-prepare": ONCE, "before-submit": ANEW, "after-submit": ONCE,
    "before-journal-claim": ONCE, "before-collect": ONCE, "after-collect": ONCE,
    "before-journal-outcome": ONCE, "before-clean": ONCE, "clean-after-rename": ONCE,
    "clean-after-first-removal": ONCE, "after-clean": ONCE}

# Also the attempts whose script began.
RUNNER_STEPS = {
    "runner-before-claim": (ANEW, ["2"]), "runner-claim-drafted": (ANEW, ["2"]),
    "runner-after-claim": (RESTARTED, ["2"]), "runner-after-launch": (RESTARTED, ["1", "2"]),
    "runner-before-result": (RESTARTED, ["1", "2"]),
    "runner-result-drafted": (RESTARTED, ["1", "2"]), "runner-after-result": (ONCE, ["1"])}

SCRIPT = COUNT + 'cat input >output; echo "attempt $GRID_ATTEMPT" | tee -a output'


@pytest.fixture(scope="module", params=["local", "slurm"] if FULL else ["local"])
def shared_site(request, module_lab, site_centre):
    join = ["--cpus=1"]
    if request.param == "slurm":
        join = ["--adapter=slurm", f"--env={module_lab.slurm('steps').env}"]
    return Site(module_lab, *site_centre, *join, settings={"poll_interval": "1s"})


@pytest.fixture
def site(shared_site):
    """Each test must leave nothing at the site."""
    site = shared_site
    for mark in site.marks.iterdir():
        mark.unlink()
    yield site
    site.hooks.clear()
    until(lambda: not site.folders() and not site.json("jobs") and not inside(site.spool))
    until(lambda: (seen := site.seen())["cpus_free"] == seen["cpus"])


def submit_with_input(site):
    user = workplace(site.user)
    write(user.folder, {"input": "given\n", "job.sh": f"#!/bin/sh\n{SCRIPT}\n"})
    return user, user.submit("--site", site.name, "--env", f"MARKS={site.marks}", "job.sh")


def assert_result(site, user, job, outcomes):
    assert user.finish(job)["state"] == "completed" and site.outcomes(job) == outcomes
    user.grid("fetch", job, "--to", to := site.lab.folder())
    said = f"attempt {len(outcomes)}\n"
    assert contents(to) == {"output": f"given\n{said}", f"grid-{job}.out": said,
                            f"grid-{job}.err": ""}
    until(lambda: {line["attempt"]: line["outcome"] for line in site.history()
                   if (line["job"], line["user"]) == (job, "una")} == dict(enumerate(outcomes, 1)))


def crash_gateway(site, step):
    site.hooks.reached(step)
    site.gateway.kill()
    site.hooks.release(step)
    site.gateway.start()


def kill_runner(site):
    runner, = (pid for pid in inside(site.spool)
               if os.path.realpath(f"/proc/{pid}/exe") == str(site.runner()))
    kill(runner, signal.SIGKILL)


@pytest.mark.parametrize("step", GATEWAY_STEPS)
def test_a_job_runs_once_if_the_gateway_dies_at(site, step):
    site.hooks.set(step)
    user, job = submit_with_input(site)
    crash_gateway(site, step)
    assert_result(site, user, job, GATEWAY_STEPS[step])
    assert site.mark("runs") == [str(len(GATEWAY_STEPS[step]))]


@pytest.mark.parametrize("step", ["after-look", "after-poll"])
def test_a_running_job_goes_on_if_the_gateway_dies_at(site, step):
    job = site.start(COUNT + READY + GATE + "exit 7")
    site.hooks.set(step)
    crash_gateway(site, step)
    site.go()
    assert site.user.finish(job)["exit_code"] == 7 and site.mark("runs") == ["1"]


@pytest.mark.parametrize("step", ["before-control", "after-control"])
def test_a_cancel_ends_the_job_if_the_gateway_dies_at(site, step):
    job = site.start(COUNT + READY + GATE)
    site.hooks.set(step)
    site.act("cancel", job)
    crash_gateway(site, step)
    assert site.user.finish(job)["state"] == "cancelled"
    assert site.outcomes(job) == ["cancelled"] and site.mark("runs") == ["1"]


@pytest.mark.parametrize("step", ["before-withdrawal", "after-withdrawal"])
def test_a_withdrawn_job_never_runs_if_the_gateway_dies_at(site, step):
    site.hooks.set("runner-before-claim")
    job = site.submit(COUNT)
    site.hooks.reached("runner-before-claim")
    site.hooks.set(step)
    site.act("cancel", job)
    crash_gateway(site, step)
    assert site.user.finish(job)["state"] == "cancelled"
    site.hooks.release("runner-before-claim")
    until(lambda: not inside(site.spool))
    assert site.outcomes(job) == ["withdrawn"] and site.mark("runs") == []


@pytest.mark.parametrize("step", ["before-lost", "after-lost"])
def test_a_lost_job_restarts_once_if_the_gateway_dies_at(site, step):
    """A local site also ends what the job left running. This Slurm does not track orphans."""
    job = site.start(COUNT + '[ $GRID_ATTEMPT = 2 ] && exit; [ "$SLURM_JOB_ID" ] || sleep 300 & '
                     + READY + GATE)
    site.hooks.set(step)
    kill_runner(site)
    crash_gateway(site, step)
    assert site.user.finish(job)["state"] == "completed"
    assert site.outcomes(job) == RESTARTED and site.mark("runs") == ["1", "2"]


@pytest.mark.parametrize("step", RUNNER_STEPS)
def test_one_result_counts_if_the_runner_dies_at(site, step):
    outcomes, runs = RUNNER_STEPS[step]
    site.hooks.set(step)
    user, job = submit_with_input(site)
    site.hooks.reached(step)
    if "1" in runs:
        until(lambda: site.mark("runs"))
    kill_runner(site)
    assert_result(site, user, job, outcomes)
    assert site.mark("runs") == runs
