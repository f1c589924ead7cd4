"""Accidents at sites and slips of users: none may run a job twice, lose a file or pass unsaid."""
import json
import os
import signal

import pytest

from cli_support import contents, refusal, workplace, write
from harness import UNPRIVILEGED, until
from harness.processes import give
from site_support import COUNT, GATE, READY, Site, holds


@pytest.fixture(scope="module")
def site(module_lab, site_centre):
    return Site(module_lab, *site_centre, "--cpus=4")


@pytest.fixture
def user(site):
    return workplace(site.user)


def await_problem(site, text):
    until(lambda: text in (site.seen()["reason"] or ""), 15, f"the problem '{text}'")


def take_spool_away(site):
    return site.spool.rename(site.spool.with_name("away"))


def run_unseen(new_site):
    """A site whose stopped gateway does not know that its job has run, and that job."""
    site = new_site(hooks=["runner-before-claim"])
    job = site.submit(COUNT, requeue=False)
    site.hooks.reached("runner-before-claim")
    site.gateway.kill()
    site.hooks.release("runner-before-claim")
    until(lambda: list(site.spool.glob("*/result")))
    return site, job


def test_a_gateway_that_starts_without_its_spool_waits_for_it(new_site):
    site, job = run_unseen(new_site)
    away = take_spool_away(site)
    site.gateway.start()
    await_problem(site, "spool-id")
    assert not site.spool.exists() and site.outcomes(job) == [None]
    away.rename(site.spool)
    assert site.user.finish(job)["state"] == "completed" and site.mark("runs") == ["1"]


def test_a_spool_that_is_given_up_makes_its_jobs_lost_and_not_unstarted(new_site):
    site, job = run_unseen(new_site)
    take_spool_away(site)
    (site.gateway.dir / "spool-id").unlink(missing_ok=True)
    site.gateway.start()
    assert site.user.finish(job)["state"] == "failed"
    assert site.outcomes(job) == ["lost"] and site.mark("runs") == ["1"]

    # With no job here, a new spool needs no one's word.
    until(site.history)
    site.gateway.stop()
    site.spool.rename(site.spool.with_name("purged"))
    site.gateway.start()
    assert site.run("true")["state"] == "completed"


def test_a_folder_in_the_spools_place_is_left_alone(new_site):
    site = new_site("--cpus=1", settings={"poll_interval": "1s"})
    job = site.start(READY + GATE + "echo good", requeue=False)
    away = take_spool_away(site)
    site.spool.mkdir()
    give(site.spool, UNPRIVILEGED)
    site.go()
    await_problem(site, "is not the one")
    holds(lambda: not os.listdir(site.spool) and site.outcomes(job) == [None], 1.5)
    away.rename(site.spool)
    assert site.finish(job)["stdout"] == "good\n" and site.outcomes(job) == ["completed"]


def test_a_site_cannot_plant_a_program_in_the_home_folder(site, user):
    home = {"HOME": user.folder}
    done = user.grid("submit", "--wait", "--json", "--site", site.name, "--",
                     "sh", "-c", "mkdir bin; echo x >bin/ls", env=home)
    job = json.loads(done.stdout)["id"]
    expected = {f"grid-{job}.out": "", f"grid-{job}.err": "", f"grid-{job}/bin/ls": "x\n"}
    assert contents(user.folder) == expected and f"under grid-{job}/" in done.stderr
    (user.folder / "me").mkdir()
    for env in home, {"HOME": user.folder / "me"}:
        user.grid("fetch", job, env=env)
        assert contents(user.folder) == expected
    user.grid("fetch", job, "--to", ".", env=home)
    assert contents(user.folder) == {**expected, "bin/ls": "x\n"}


@pytest.mark.parametrize("options, script, said", [
    (["--stage-out", "resutl"], "touch result", 'no file matches "resutl"'),
    ([], "ln -s /dev/null result", "result")], ids=["mistyped", "symlink"])
def test_a_result_that_does_not_come_is_mentioned(site, user, options, script, said):
    done = user.grid("submit", "--wait", "--json", "--site", site.name, *options, "--",
                     "sh", "-c", script)
    assert said in done.stderr.partition("its site says")[2]
    assert said in user.grid("fetch", json.loads(done.stdout)["id"]).stderr


def test_the_sites_note_comes_after_the_cause_of_a_failure(site):
    for script, cause in ("exit 3", "it exited with status 3"), ("kill -SEGV $$", "(SEGV)"):
        assert f'{cause}; no file matches "out.dat"' in site.run(
            script, stage_out=["out.dat"])["reason"]


def test_a_log_that_a_script_would_append_to_is_not_lost_by_a_fetch(site, user):
    write(user.folder, {"run.log": "old\n",
                        "a.sh": "#!/bin/sh\n#SBATCH -o run.log --open-mode=append\necho new\n"})
    done = user.grid("submit", "--json", "--site", site.name, "a.sh")
    job = json.loads(done.stdout)["id"]
    assert "line 2: --open-mode=append: only a job in place" in done.stderr
    assert f"`grid fetch {job}` brings home" in done.stderr
    user.finish(job)
    assert "run.log is not fetched: the script adds" in user.grid("fetch", job, status=1).stderr
    assert (user.folder / "run.log").read_text() == "old\n"
    assert (user.folder / f"grid-{job}.out").read_text() == "new\n"
    user.grid("fetch", job, "--overwrite")
    assert (user.folder / "run.log").read_text() == "new\n"


def test_a_requeued_jobs_streams_replace_those_of_its_first_run(site, user):
    job = user.submit("--site", site.name, "--", "sh", "-c",
                      "echo $GRID_ATTEMPT; echo $GRID_ATTEMPT >&2")
    user.finish(job)
    user.grid("fetch", job)
    user.grid("requeue", job)
    user.finish(job)
    user.grid("fetch", job)
    assert contents(user.folder) == {f"grid-{job}.out": "2\n", f"grid-{job}.err": "2\n"}


def test_the_documented_ways_to_write_to_stderr_keep_what_came_before(site):
    job = site.run("echo a >&2; echo b >>/dev/stderr; echo c | tee -a /dev/stderr; echo d >&2")
    assert job["stderr"].split() == ["a", "b", "c", "d"]


@pytest.mark.parametrize("command", ["jobs", "cancel"])
def test_choosing_jobs_by_an_unknown_site_is_refused(site, user, command):
    assert "typo" in refusal(user, command, "--site", "typo")["message"]
    user.grid("jobs", "--site", site.name)


def test_a_variable_that_gridspan_sets_is_not_dropped_in_silence(user):
    assert "GRID_CPUS" in refusal(user, "submit", "--env", "GRID_CPUS=9", "--", "true")["text"]
    write(user.folder, {"job.sh": "#!/bin/sh\n#SBATCH --export=GRID_CPUS=9\n"})
    done = user.grid("inspect", "job.sh")
    assert "Gridspan sets" in done.stdout + done.stderr


@pytest.fixture(scope="module")
def prolog_fails(module_lab):
    """While this file exists."""
    return module_lab.folder("prolog", 0o755) / "fails"


@pytest.fixture(scope="module")
def cluster(module_lab, prolog_fails):
    prolog = prolog_fails.with_name("prolog")
    prolog.write_text(f"#!/bin/sh\n[ ! -e {prolog_fails} ]\n")
    prolog.chmod(0o755)
    return module_lab.slurm("mishaps", settings=f"Prolog={prolog}\n")


@pytest.fixture
def slurm_site(new_site, cluster):
    yield new_site("--adapter=slurm", f"--env={cluster.env}", settings={"poll_interval": "1s"})
    cluster.reset()


def test_a_job_that_slurm_holds_is_withdrawn_and_placed_again(slurm_site, cluster, prolog_fails):
    prolog_fails.touch()
    job = slurm_site.submit(COUNT, requeue=False)
    try:
        until(lambda: slurm_site.outcomes(job)[:1] == ["withdrawn"], 20)
    finally:
        prolog_fails.unlink()
    assert "held" in slurm_site.attempts(job)[0]["message"]
    assert slurm_site.user.finish(job)["state"] == "completed" and len(slurm_site.mark("runs")) == 1
    until(lambda: not cluster.queue())


def test_a_job_that_cancels_itself_in_slurm_is_not_restarted(slurm_site):
    job = slurm_site.run(COUNT + "scancel $SLURM_JOB_ID; sleep 60")
    assert job["state"] == "failed" and "its own scancel" in job["reason"]
    assert slurm_site.mark("runs") == ["1"]


@pytest.mark.parametrize("script", ["kill $PPID; sleep 60", "(kill $PPID; sleep 60); true"])
def test_a_job_that_ends_its_own_runner_is_not_restarted(site, script):
    job = site.run(script)
    assert site.outcomes(job["id"]) == ["failed"] and "ended itself" in job["reason"]


def test_a_job_that_stops_its_runner_escapes_neither_time_limit_nor_cancel(site):
    limited = site.submit("kill -STOP $PPID; sleep 60", {"time_s": 1})
    cancelled = site.start("kill -STOP $PPID; " + READY + "sleep 60")
    site.act("cancel", cancelled)
    assert site.user.finish(cancelled, 15)["state"] == "cancelled"
    assert site.user.finish(limited, 15)["state"] == "timeout"


def test_an_interrupt_ends_a_script_without_a_trap(site):
    job = site.start("bash -c ': >$MARKS/ready; exec sleep 60'; echo went on")
    site.user.grid("signal", job, "INT")
    assert site.user.finish(job, 15)["signal"] == signal.SIGINT
