"""Preemption and backfill through the whole system, on local sites and on real Slurm. Each site
has one node of four CPUs."""
import signal
import time
from datetime import datetime

import pytest

from harness import UNPRIVILEGED, alive, until
from harness.processes import stat_fields
from site_support import COUNT, GATE, READY, Site, holds

GRACE = 2  # longer than the sites' kill_grace and than Slurm's KillWait
FIRST_RUN_ONLY = '[ $GRID_ATTEMPT = 1 ] || exit 0; '
IDLE = 'sleep 300 & while :; do wait; sleep 0.1; done'

on_both = pytest.mark.parametrize("adapter", ["local", "slurm"])


@pytest.fixture(scope="module")
def grid(module_lab):
    centre = module_lab.centre()
    centre.set("scheduler.order", "fcfs")  # fair share lets a user's small jobs pass large ones
    centre.set("preempt.min_runtime", "0s")
    centre.set("preempt.grace", f"{GRACE}s")
    centre.admin.post("/v1/queues", {"name": "patient", "tier": -1, "preempt": "suspend"})
    return centre, centre.add_user("otto", "operator")


@pytest.fixture(scope="module")
def clusters(module_lab):
    """The gateways' account administers the first, and is a plain user of the second."""
    return [module_lab.slurm(name, nodes=1, settings="KillWait=1\n", account=account)
            for name, account in (("own", UNPRIVILEGED), ("foreign", None))]


@pytest.fixture
def new_site(lab, grid, request):
    def make(adapter, cluster=0, **settings):
        if adapter == "local":
            return Site(lab, *grid, "--cpus=4", "--memory=4000M",
                        settings={"memory_per_cpu": "100M"})
        slurm = request.getfixturevalue("clusters")[cluster]
        lab.callback(slurm.reset)
        site = Site(lab, *grid, "--adapter=slurm", f"--env={slurm.env}",
                    settings={"poll_interval": "1s", **settings})
        site.slurm = slurm
        return site

    return make


def cpus(count, **request):
    return {"cpus_per_task": count, **request}


def fill(site, *sizes, script=FIRST_RUN_ONLY + IDLE, **spec):
    """Returns jobs of those sizes, when their scripts have begun and the site has counted them."""
    script = script.replace(IDLE, f'touch "$MARKS/began-$GRID_JOB_ID"; {IDLE}')
    jobs = [site.submit(script, cpus(size), **spec) for size in sizes]
    for job in jobs:
        until((site.marks / f"began-{job}").exists)
        until(lambda: stored(site, job, "counted AND phase = 'running'"))
    return jobs


def await_free(site, count):
    until(lambda: site.seen()["nodes"][0]["cpus_free"] == count)


def own_job(site, count, minutes=10):
    """A running job of the site's own users."""
    free = site.seen()["nodes"][0]["cpus_free"]
    job = site.slurm.run("sbatch", "--parsable", "-o", "/dev/null", "-c", count, "-t", minutes,
                         "--wrap", "exec sleep 300", account=UNPRIVILEGED).stdout.strip()
    await_free(site, free - count)
    return job


def events(site, job):
    return [event["event"] for event in site.user.job(job)["history"]]


def victims(site, jobs):
    return [job for job in jobs if {"preempt_asked", "suspend_asked"} & set(events(site, job))]


def stored(site, job, expression):
    """What the centre has of the job's first attempt."""
    return site.centre.sql(f"SELECT {expression} FROM attempts WHERE token = %s",
                           site.attempts(job)[0]["token"])[0][0]


def is_queued(site, job):
    return site.attempts(job) and stored(site, job, "phase") == "queued"


def seconds(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def is_stopped(pid):
    return stat_fields(pid)[0] == "T"


@on_both
def test_an_urgent_job_takes_free_room_first_and_then_the_fewest_victims_at_one_site(new_site,
                                                                                     adapter):
    first, second = new_site(adapter), new_site(adapter, 1)
    anywhere = {"sites": [first.name, second.name]}
    jobs = fill(first, 1, 1, 1, 1) + fill(second, 1)
    urgent = first.run("true", cpus(3, **anywhere), queue="urgent")
    assert (urgent["state"], urgent["site"]) == ("completed", second.name)
    assert victims(first, jobs) == []

    await_free(second, 3)
    jobs += fill(second, 3)
    urgent = first.run("true", cpus(3, **anywhere), queue="urgent")
    assert (urgent["state"], urgent["site"]) == ("completed", second.name)
    assert victims(first, jobs) == jobs[-1:]
    assert first.user.finish(jobs[-1])["state"] == "completed"
    assert [first.outcomes(job) for job in jobs[:-1]] == [[None]] * 5


@on_both
def test_victims_get_their_signal_and_their_grace_and_finish_later(new_site, adapter):
    site = new_site(adapter)
    note = 'trap \'echo TERM >>"$MARKS/$GRID_JOB_ID"\' TERM; '
    stubborn, = fill(site, 1, script=FIRST_RUN_ONLY + note + IDLE)
    warned, = fill(site, 1, warning_signal="USR1", warning_s=1, script=(
        FIRST_RUN_ONLY + note + 'trap \'echo USR1 >>"$MARKS/$GRID_JOB_ID"\' USR1; ' + IDLE))
    tidy, = fill(site, 2, warning_signal="USR2", warning_s=1, script=(
        FIRST_RUN_ONLY + 'trap \'sleep 0.3; echo saved | tee "$MARKS/saved"; exit 0\' USR2; '
        + IDLE))
    urgent = site.run("true", cpus(4), queue="urgent")
    assert urgent["state"] == "completed"
    assert (site.mark(stubborn), site.mark(warned), site.mark("saved")) == (
        ["TERM"], ["USR1"], ["saved"])

    for name, least, number in (stubborn, GRACE, 9), (warned, GRACE, 9), (tidy, 0.3, None):
        job = site.user.finish(name)
        evicted, rerun = job["attempts"]
        asked, = (event["at"] for event in job["history"] if event["event"] == "preempt_asked")
        assert least <= seconds(evicted["finished_at"]) - seconds(asked) + 0.1 < least + 5
        assert evicted["signal"] == number and "preempted" in events(site, name)
        assert evicted["finished_at"] <= urgent["started_at"] <= rerun["started_at"]
        assert job["state"] == "completed" and stored(site, name, "outputs")


def test_a_sites_own_jobs_are_never_victims(new_site):
    site = new_site("slurm")
    own = own_job(site, 3)
    ours, = fill(site, 1)
    wide = site.submit("true", cpus(2), queue="urgent")
    holds(lambda: not site.user.job(wide)["started_at"] and not victims(site, [ours]), 1)
    site.act("cancel", wide)
    assert site.run("true", queue="urgent")["state"] == "completed"
    assert victims(site, [ours]) == [ours]
    assert site.slurm.run("squeue", "-h", "-j", own, "-O", "State,RestartCnt").stdout.split() == [
        "RUNNING", "0"]


def test_only_a_short_job_backfills_around_a_wide_one_that_waits_for_the_sites_own(new_site):
    site = new_site("slurm", max_waiting=0)
    own = own_job(site, 3, minutes=10)
    wide = site.submit("true", cpus(4))
    long = site.submit("true", {"time_s": 11 * 60})
    assert site.run("true", {"time_s": 9 * 60})["state"] == "completed"
    await_free(site, 1)
    holds(lambda: not site.attempts(wide) and not site.attempts(long), 1)
    site.slurm.run("scancel", own)
    assert site.user.finish(wide)["started_at"] < site.user.finish(long)["started_at"]


def test_the_same_holds_when_the_wide_one_waits_in_the_sites_queue(new_site):
    site = new_site("slurm")
    own = own_job(site, 3, minutes=10)
    wide = site.submit("true", cpus(4))
    site.user.await_state(wide, "dispatched")
    long = site.submit("true", {"time_s": 15 * 60})
    assert site.run("true", {"time_s": 5 * 60})["state"] == "completed"
    assert not site.user.job(long)["started_at"]
    site.slurm.run("scancel", own)
    assert site.user.finish(wide)["started_at"] < site.user.finish(long)["started_at"]


def start_patient(site, time_s=120):
    """A job that fills the site and may be suspended, with a process that left its session."""
    return site.start(COUNT + 'setsid sleep 300 & echo $$ $! >"$MARKS/pids"; ' + READY
                      + 'until [ -e "$MARKS/finish" ]; do sleep 0.05; done',
                      cpus(4, time_s=time_s), queue="patient")


def suspend(site, job):
    """Returns the urgent job that has taken its place, and runs until site.go()."""
    urgent = site.start(READY + GATE, cpus(4), queue="urgent")
    site.user.await_state(job, "suspended")
    until(lambda: all(map(is_stopped, site.mark("pids"))))
    return urgent


@on_both
def test_a_suspended_job_outlasts_its_limit_and_a_restart_and_runs_once(new_site, adapter):
    site = new_site(adapter, suspend="yes")
    limit = 6
    job = start_patient(site, limit)
    ends = time.monotonic() + limit
    urgent = suspend(site, job)
    site.gateway.kill()
    site.gateway.start()
    holds(lambda: all(map(is_stopped, site.mark("pids"))), ends - time.monotonic() + 0.5)
    site.go()
    assert site.user.finish(urgent)["state"] == "completed"
    site.user.await_state(job, "running")
    until(lambda: not any(map(is_stopped, site.mark("pids"))))
    (site.marks / "finish").touch()
    assert site.user.finish(job)["state"] == "completed" and site.mark("runs") == ["1"]
    assert [name for name in events(site, job) if name.startswith(("suspend", "resume"))] == [
        "suspend_asked", "suspended", "resume_asked", "resumed"]


@on_both
def test_a_cancel_ends_a_suspended_job(new_site, adapter):
    site = new_site(adapter, suspend="yes")
    job = start_patient(site)
    urgent = suspend(site, job)
    site.act("cancel", job)
    assert site.user.finish(job, timeout=10)["state"] == "cancelled"
    until(lambda: not any(alive(int(pid)) for pid in site.mark("pids")))
    assert site.outcomes(urgent) == [None]


def test_a_job_is_not_resumed_onto_cpus_that_the_sites_own_job_has_just_taken(new_site):
    site = new_site("slurm", suspend="yes")
    job = start_patient(site)
    urgent = suspend(site, job)
    site.hooks.set("before-resume")
    site.go()
    site.user.finish(urgent)
    site.hooks.reached("before-resume")
    await_free(site, 4)
    own = own_job(site, 1)
    site.hooks.release("before-resume")
    holds(lambda: site.user.job(job)["state"] == "suspended", 1.5)
    site.slurm.run("scancel", own)
    site.user.await_state(job, "running")


def test_a_job_that_slurm_refuses_to_suspend_is_evicted(new_site):
    if not UNPRIVILEGED:
        pytest.skip("a cluster that the gateway does not administer needs root")
    site = new_site("slurm", 1, suspend="yes")
    job, = fill(site, 4, queue="patient")
    assert site.run("true", queue="urgent")["state"] == "completed"
    evicted, rerun = site.user.finish(job)["attempts"]
    assert "could not be suspended" in evicted["message"] and "denied" in evicted["message"]
    assert (evicted["signal"], rerun["outcome"]) == (signal.SIGTERM, "completed")


def test_a_copy_that_ends_as_it_is_suspended_does_not_cost_the_job_its_run(new_site):
    site = new_site("slurm", suspend="yes")
    job, = fill(site, 3, script=COUNT + 'touch "$MARKS/began-$GRID_JOB_ID"; ' + GATE,
                queue="patient")
    copy = site.slurm.sbatch(f"--job-name=grid-{site.attempt(job)['token']}", account=UNPRIVILEGED)
    site.stand_in("scontrol", f'''if [ "$*" = "suspend {copy}" ]; then
        touch $MARKS/raced; scancel {copy}
        while squeue -ho %i | grep -qx {copy}; do sleep 0.1; done
        fi; exec /usr/bin/scontrol "$@"''')
    site.gateway.restart()
    await_free(site, 0)
    assert site.run("true", cpus(3), queue="urgent")["state"] == "completed"
    assert (site.marks / "raced").exists()
    site.go()
    site.user.finish(job)
    assert site.outcomes(job) == ["completed"] and site.mark("runs") == ["1"]


def test_a_full_local_site_starts_what_waits_in_the_order_of_arrival(new_site):
    site = new_site("local")
    lingers = FIRST_RUN_ONLY + 'trap \'until [ -e "$MARKS/go" ]; do sleep 0.02; done; exit\' TERM; '
    fill(site, 3, script=lingers + IDLE)
    fill(site, 1)
    wide = site.submit(GATE, cpus(3), queue="urgent")
    until(lambda: is_queued(site, wide))

    # Its victim goes at once, and the room would suit it.
    narrow = site.submit("true", queue="urgent")
    until(lambda: is_queued(site, narrow))
    await_free(site, 1)
    assert is_queued(site, narrow)
    site.act("cancel", wide)
    assert site.user.finish(narrow)["state"] == "completed"
    assert site.user.finish(wide)["state"] == "cancelled" and site.outcomes(wide) == ["withdrawn"]
