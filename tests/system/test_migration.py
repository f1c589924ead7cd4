"""Checkpoints, migration, failed nodes and silent sites, with real gateways and managers."""
import os
import random
import signal
from pathlib import Path

import pytest

from cluster_support import ClusterSite
from harness import ROOT, alive, size, until
from harness.played import file_set
from harness.processes import stat_fields
from site_support import GATE, READY, Site, holds

# Counts until $MARKS/go, and notes each number with its site. Stops at once for a checkpoint.
COUNTING = """
n=0; [ "$GRID_RESUMED" = 0 ] || n=$(cat count)
trap 'asked=1' USR1
until [ -e "$MARKS/go" ]; do
    n=$((n + 1)); echo "$GRID_SITE:$n" >>"$MARKS/counted"; sleep 0.05
    [ -z "$asked" ] || { echo $n >count; grid-checkpoint; exit; }
done
echo "counted to $n"
"""
RESUMED = '[ "$GRID_RESUMED" = 0 ] || { cat state; exit; }; '
GOOD = "echo good >state; grid-checkpoint; "
IDLE = "while :; do sleep 0.05; done"


@pytest.fixture(scope="module")
def grid(module_lab):
    centre = module_lab.centre()
    centre.set("preempt.min_runtime", "0s")
    return centre, centre.add_user("otto", "operator")


@pytest.fixture(scope="module")
def pair(module_lab, grid):
    return [Site(module_lab, *grid, "--cpus=2") for _ in range(2)]


@pytest.fixture
def sites(pair):
    """Two local sites. Jobs leave their marks with the first."""
    yield pair
    pair[0].user.grid("cancel", "--all")
    for site in pair:
        site.hooks.clear()
        until(lambda: not site.folders())
        for mark in site.marks.iterdir():
            mark.unlink()


def saving(*files, **more):
    return {"checkpoint": {"files": list(files or ["state"]), **more}}


def start_movable(here, there, script, request=None, **spec):
    """Starts at `here` a job that may also run `there`."""
    there.centre.admin.post(f"/v1/sites/{there.name}/drain")
    job = here.submit(script, {"sites": [here.name, there.name], **(request or {})}, **spec)
    here.user.await_state(job, "running")
    there.centre.admin.post(f"/v1/sites/{there.name}/resume")
    return job


def details(job, event):
    return [each["detail"] for each in job["history"] if each["event"] == event]


def await_count(marks_of, site):
    """Until that site has counted the last three numbers."""
    until(lambda: [word.partition(":")[0] for word in marks_of.mark("counted")[-3:]]
          == [site.name] * 3)


def assert_unbroken(marks_of, job, *sites):
    """Every number was counted once, at those sites in turn."""
    marks_of.go()
    job = marks_of.finish(job)
    places, numbers = zip(*(word.split(":") for word in marks_of.mark("counted")))
    assert list(map(int, numbers)) == list(range(1, len(numbers) + 1))
    assert [place for i, place in enumerate(places) if i == 0 or place != places[i - 1]] == [
        site.name for site in sites] == [attempt["site"] for attempt in job["attempts"]]
    assert (job["state"], job["stdout"]) == ("completed", f"counted to {len(numbers)}\n")
    assert job["checkpoint"] is None
    return job


@pytest.fixture(scope="module")
def fragile_slurm(module_lab):
    return module_lab.slurm("fragile", settings="SlurmdTimeout=5\nMessageTimeout=3\nKillWait=1\n")


def test_a_counting_job_migrates_between_slurm_and_grid_engine(lab, grid, fragile_slurm, clusters):
    lab.callback(clusters("gridengine").reset)
    slurm, engine = (ClusterSite(lab, *grid, each)
                     for each in (fragile_slurm, clusters("gridengine")))
    user = slurm.user
    (user.folder / "count.sh").write_text("#!/bin/bash" + COUNTING)
    job = user.submit("--site", slurm.name, "--checkpoint", "count", "--time", "5m",
                      "--env", f"MARKS={slurm.marks}", "count.sh")
    await_count(slurm, slurm)
    user.await_state(job, "running")
    assert f'move to site "{engine.name}"' in user.grid("migrate", job, "--site",
                                                        engine.name).stderr
    await_count(slurm, engine)
    user.await_state(job, "running")
    assert "number 1 of attempt 1" in user.grid("show", job).stdout
    user.grid("migrate", job)
    await_count(slurm, slurm)
    shown = assert_unbroken(slurm, job, slurm, engine, slurm)
    assert details(shown, "migrated") == [f"it goes on from checkpoint 1 of attempt {attempt}"
                                          for attempt in (1, 2)]
    user.grid("fetch", job)
    assert 3 <= int((user.folder / "count").read_text()) < len(slurm.mark("counted"))
    until(lambda: not (slurm.folders() or engine.folders()))


def lineage(pid):
    """A job's script and its ancestors, down from Slurm's slurmstepd."""
    name = Path(f"/proc/{pid}/comm").read_text().strip()
    return [pid] if name == "slurmstepd" else [*lineage(int(stat_fields(pid)[1])), pid]


def test_a_slurm_node_dies_under_jobs(lab, grid, fragile_slurm):
    slurm, site = fragile_slurm, ClusterSite(lab, *grid, fragile_slurm)
    script = ('[ $GRID_ATTEMPT = 1 ] || { cat "$GRID_NODEFILE" state; exit 0; }\n'
              'echo $$ >>"$MARKS/pids"; ' + READY + "exec sleep 300")
    slurm.run("scontrol", "update", "nodename=n1", "state=drain", "reason=test")
    plain = site.start(script)
    saved = site.start("[ $GRID_ATTEMPT != 1 ] || { " + GOOD + "echo torn >state; }\n" + script,
                       **saving())
    once = site.start(script, requeue=False)
    doomed = [pid for script_pid in site.mark("pids") for pid in lineage(int(script_pid))]
    slurm.run("scontrol", "update", "nodename=n1", "state=resume")
    wide = site.start(script, {"nodes": 2, "tasks": 2}, requeue=False)

    for pid in [slurm.pid("slurmd-n2"), *doomed]:
        os.kill(pid, signal.SIGSTOP)
    for pid in [slurm.pid("slurmd-n2"), *reversed(doomed)]:
        os.kill(pid, signal.SIGKILL)
    plain, saved, once, wide = map(site.finish, (plain, saved, once, wide))
    lost = f'it was lost on n2 at site "{site.name}"'
    for job, stdout in ((plain, "n1\n"), (saved, "n1\ngood\n")):
        assert (job["state"], job["stdout"]) == ("completed", stdout)
        assert [(each["nodes"], each["outcome"]) for each in job["attempts"]] == [
            ("n2", "lost"), ("n1", "completed")]
        assert details(job, "requeued")[0].startswith(lost)
    assert once["state"] == "failed" and len(once["attempts"]) == 1
    assert once["reason"].startswith(lost) and "--no-requeue" in once["reason"]
    assert wide["state"] == "failed" and "node n2 is down" in wide["reason"]
    assert len(site.mark("pids")) == 4
    slurm.run("/usr/sbin/slurmd", "-f", slurm.conf, "-N", "n2")


@pytest.mark.parametrize("by", ["operator", "site"])
def test_a_drain_moves_the_jobs_that_can_go_on_elsewhere(sites, lab, by):
    here, there = sites
    pinned = here.start(READY + GATE, **saving())
    job = start_movable(here, there, COUNTING, **saving("count"))
    await_count(here, here)
    steer = here.command if by == "site" else (
        lambda verb: here.user.grid("admin", "site", verb, here.name))
    lab.callback(steer, "resume")
    steer("drain")
    await_count(here, there)
    assert "draining" in details(assert_unbroken(here, job, here, there), "migrate_asked")[0]
    assert here.finish(pinned)["state"] == "completed" and here.outcomes(pinned) == ["completed"]


def test_a_preempted_job_goes_on_elsewhere_from_its_checkpoint(sites):
    here, there = sites
    job = start_movable(here, there, COUNTING, {"cpus_per_task": 2}, **saving("count"))
    await_count(here, here)
    here.start(READY + GATE, queue="urgent")
    await_count(here, there)
    assert details(assert_unbroken(here, job, here, there), "preempted") == [
        "it goes on from checkpoint 1 of attempt 1"]


@pytest.mark.parametrize("on_signal, cause", [
    ("printf ha >state; sleep 300", "ran out of time"),
    ("printf ha >state; exit 0", "ended without"),
    ("printf ha >state; kill -KILL $$", "ended without"),
    ("rm state; grid-checkpoint; exit", "ended without"),
    ("ln -sf /dev/null state; grid-checkpoint; exit", "ended without"),
    ("head -c 9000 /dev/zero >state; ulimit -f 4; grid-checkpoint; exit", "ended without"),
], ids=["slow", "unconfirmed", "killed", "missing", "link", "copy cut short"])
def test_a_half_written_checkpoint_never_replaces_a_good_one(sites, on_signal, cause):
    here, there = sites
    job = here.start(RESUMED + GOOD + f"trap '{on_signal}' USR2; " + READY + IDLE,
                     **saving(signal="USR2", grace_s=1 if "sleep" in on_signal else 60))
    here.user.grid("migrate", job, "--site", there.name)
    job = here.finish(job)
    assert (job["site"], job["stdout"]) == (there.name, "good\n")
    assert details(job, "migrated")[0].startswith(f"after SIGUSR2 it {cause}")


def test_a_checkpoint_that_the_centre_could_not_store_does_not_displace_a_good_one(sites):
    here, _ = sites
    cases = [(f"touch $'{name}'", "not UTF-8") for name in (
        r"\xff", r"\x80", r"\xe4\xb8", r"\xc0\xaf", r"\xed\xa0\x80", r"\xf4\x90\x80\x80")]
    cases += [("truncate -s 65G sparse", "at most 64 GiB"),
              (f"mkdir -p {'/'.join(['d' * 194] * 20)}", "at most 3900 bytes"),
              *size([], [("seq 100000 | xargs touch", "at most 100000 files")])]
    job = here.run(
        '[ "$GRID_RESUMED" = 0 ] || { ls -N --show-control-chars state; exit; }; '
        "mkdir state; touch state/é状态𝄞; grid-checkpoint; " + "".join(
            f"mkdir state/bad; (cd state/bad; {make});"
            "(ulimit -f 100; grid-checkpoint 2>>$MARKS/said); rm -r state/bad; "
            for make, _ in cases) + "exit 1", retries=1, **saving())
    assert job["stdout"] == "é状态𝄞\n"
    said = (here.marks / "said").read_text(errors="replace").splitlines()
    assert len(said) == len(cases) and all(cause in line for (_, cause), line in zip(cases, said))


def test_the_manuals_example_moves_while_its_submitter_waits(sites, folder):
    here, there = sites
    waiting = here.user.popen("submit", "--wait", "--site", here.name, "--checkpoint", "count",
                              "--no-stage", ROOT / "docs/examples/count.sh", size(25, 100),
                              cwd=folder)
    assert waiting.stdout.readline() == f"from 0 at {here.name}\n"
    job = until(lambda: here.user.json("jobs", "--state", "running"))[0]["id"]
    here.user.grid("migrate", job, "--site", there.name)
    resumed, reached = waiting.communicate(timeout=60)[0].splitlines()[-2:]
    count = int((folder / "count").read_text())
    assert (waiting.returncode, reached) == (0, f"reached {size(25, 100)}")
    assert resumed == f"from {count} at {there.name}" and count > 0


def test_a_program_that_handles_the_signal_gets_it_in_place_of_its_script(sites):
    here, there = sites
    solver = f'trap "echo saved >state; exit 0" USR1; {READY} {IDLE}'
    job = here.start(f"{RESUMED} sh -c '{solver}' && grid-checkpoint", **saving())
    here.user.grid("migrate", job, "--site", there.name)
    assert here.finish(job)["stdout"] == "saved\n"


def test_a_file_that_changes_under_the_copy_is_refused(sites):
    here, _ = sites
    job = here.submit(RESUMED + GOOD + 'touch "$GRID_TEST_HOOKS/checkpoint-before-copy"; '
                      "printf ha >state; grid-checkpoint 2>$MARKS/said; exit 1", retries=1,
                      **saving())
    here.hooks.reached("checkpoint-before-copy")
    with next(here.spool.glob("*/work/state")).open("a") as state:
        state.write("lf")
    here.hooks.release("checkpoint-before-copy")
    assert here.finish(job)["stdout"] == "good\n"
    assert "state: it changed while it was being copied" in " ".join(here.mark("said"))


def test_the_checkpoint_takes_the_place_of_the_inputs_that_it_matches(sites):
    here, there = sites
    inputs = here.user.client.post("/v1/filesets", file_set(**{
        "a.chk": b"a long first version", "gone.chk": b"x", "mesh": b"mesh"}))["id"]
    job = here.start(f"""
        look() {{ find a.chk run out/7 -type f -printf '%p %s %Ts\\n' -o -print | sort
                  cat run/big | cksum; }}
        if [ $GRID_RESUMED = 1 ]; then
            look | diff - "$MARKS/before" && run/tool && echo * out/* out/7/*; exit
        fi
        mkdir -p run/empty out/7 out/8; rm gone.chk; echo new >a.chk; touch -d 2020-01-01 a.chk
        head -c {size(3, 300)}M /dev/urandom >run/big; touch "run/two words" out/7/u.dat out/8/log
        echo 'cat a.chk mesh' >run/tool; chmod +x run/tool; echo junk >scratch
        look >"$MARKS/before"; trap grid-checkpoint USR1; {READY} {IDLE}""",
                     inputs=inputs, **saving("*.chk", "run", "out/*/*.dat"))
    here.user.grid("migrate", job, "--site", there.name)
    assert here.finish(job)["stdout"] == "new\nmesha.chk mesh out run out/7 out/7/u.dat\n"


def test_a_gateway_that_dies_during_the_upload_stores_the_latest_afterwards(sites):
    here, there = sites
    here.hooks.set("before-checkpoint-upload")
    job = here.submit(RESUMED + GOOD + GATE + "for i in 2 3 4; do echo $i >state; grid-checkpoint;"
                      " done; trap 'echo last >state; grid-checkpoint' USR1; " + READY + IDLE,
                      **saving())
    here.hooks.reached("before-checkpoint-upload")
    here.go()
    until((here.marks / "ready").exists)
    kept = next(here.spool.glob("*/checkpoints"))
    assert sorted(each.name for each in kept.iterdir()) == ["1", "4", "wanted"]
    here.user.grid("migrate", job, "--site", there.name)
    until((kept.parent / "result").exists)
    assert (here.user.job(job)["state"], here.user.job(job)["checkpoint"]) == ("running", None)
    here.gateway.kill()
    here.gateway.start()
    assert here.finish(job)["stdout"] == "last\n"


def test_a_job_killed_at_any_moment_resumes_from_a_whole_checkpoint(sites):
    here, _ = sites
    rounds, moments = size(3, 5), random.Random(7)
    job = here.submit("""
        n=0
        if [ $GRID_RESUMED = 1 ]; then
            n=$(cat state/1)
            [ "$(cat state/*)" = "$(for i in $(seq 20); do echo $n; done)" ] || exit 1
            echo $n >>"$MARKS/resumed"
        fi
        mkdir -p state
        until [ -e "$MARKS/go" ]; do
            n=$((n + 1)); for i in $(seq 20); do echo $n >state/$i; done
            grid-checkpoint || exit 1; echo $$ >"$MARKS/pid-$GRID_ATTEMPT.new"
            mv "$MARKS/pid-$GRID_ATTEMPT"{.new,}
        done""", **saving())
    for attempt in range(1, rounds + 1):
        script = int(until(lambda: here.mark(f"pid-{attempt}"))[0])
        holds(lambda: alive(script), moments.random() / 5)
        runner = int(stat_fields(script)[1])
        os.kill(runner, signal.SIGSTOP)
        os.killpg(script, signal.SIGKILL)
        os.kill(runner, signal.SIGKILL)
    until(lambda: len(here.mark("resumed")) == rounds)
    here.go()
    assert here.finish(job)["state"] == "completed"
    resumed = list(map(int, here.mark("resumed")))
    assert resumed == sorted(set(resumed))


def test_a_cancel_does_not_wait_for_a_migrations_grace(sites):
    here, there = sites
    job = here.start('trap \'touch "$MARKS/asked"\' USR1; ' + READY + IDLE, **saving(grace_s=3600))
    here.user.grid("migrate", job, "--site", there.name)
    until((here.marks / "asked").exists)
    here.user.grid("cancel", job)
    assert here.finish(job)["state"] == "cancelled" and here.outcomes(job) == ["cancelled"]


def test_a_job_leaves_a_silent_site_when_its_owner_chose_and_its_stale_attempt_is_ended(sites, lab):
    here, there = sites
    job = start_movable(here, there, RESUMED + GOOD + 'echo $$ >"$MARKS/pid"; ' + IDLE,
                        abandon_after_s=1, **saving())
    patient = here.start(READY + GATE)
    until(lambda: here.user.job(job)["checkpoint"])
    here.gateway.kill()
    here.centre.sql("UPDATE sites SET heard_at = now() - interval '1h'"
                    " WHERE id = (SELECT id FROM members WHERE name = %s)", here.name)
    shown = here.finish(job)
    assert (shown["site"], shown["stdout"]) == (there.name, "good\n")
    assert "--abandon-after" in details(shown, "requeued")[0]
    stale = int(here.mark("pid")[0])
    assert alive(stale) and here.user.job(patient)["state"] == "running"

    here.gateway.start()
    until(lambda: not alive(stale))
    here.go()
    assert here.finish(patient)["state"] == "completed" and here.outcomes(patient) == ["completed"]
    assert here.finish(job) == shown
