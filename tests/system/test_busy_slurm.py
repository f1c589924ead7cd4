"""Jobs that wait in the queue of a real Slurm which its own users have filled."""
import collections
import random
import time

import pytest

from cluster_support import ClusterSite
from harness import size, until
from reserve_support import told
from site_support import READY, Site

STAMPED = 'echo "$GRID_SITE" "$(date +%s.%N)" >>"$MARKS/$GRID_JOB_ID"'


@pytest.fixture
def grid(lab):
    centre = lab.centre()
    return lab, centre, centre.add_user("una")


def fill(cluster):
    """With one job of a local user's, whose id it returns."""
    job = cluster.sbatch("-N", 2, "--exclusive", "-t", 10)
    until(lambda: cluster.show("job", job)[0]["JobState"] == "RUNNING")
    return job


def occupy(desk):
    """Fills a local site. Returns what ends that job."""
    job = desk.start(f'mkfifo "$MARKS/$GRID_JOB_ID"; {READY} read <"$MARKS/$GRID_JOB_ID"')
    return lambda: (desk.marks / job).write_text("\n")


def park(full, other):
    """Returns a job that may run at both, and its id in the queue of `full`."""
    job = full.submit(STAMPED, {"sites": [full.name, other.name]})
    local_id = full.local_id(job)
    assert full.cluster.show("job", local_id)[0]["JobState"] == "PENDING"
    return job, local_id


def moves_in_time(full, other, make_room):
    job, local_id = park(full, other)
    appeared = time.time()
    make_room()
    done = full.user.finish(job)
    where, started = full.mark(job)
    print(f"started {float(started) - appeared:.2f} s after the room appeared")
    assert (done["state"], where) == ("completed", other.name) and float(started) - appeared < 5
    assert full.outcomes(job) == ["withdrawn", "completed"] and "requeued" not in told(done)
    until(lambda: local_id not in full.cluster.queue(), timeout=5)


def test_a_waiting_job_moves_to_a_local_site_within_five_seconds(grid, slurm):
    fill(slurm)
    full = ClusterSite(*grid, slurm, settings={"poll_interval": "10s"})
    desk = Site(*grid, "--cpus=1")
    moves_in_time(full, desk, occupy(desk))


def test_a_waiting_job_moves_to_another_slurm_within_five_seconds(grid, slurm, other_slurm):
    """Room that a local user leaves shows at the next poll."""
    fill(slurm)
    theirs = fill(other_slurm)
    full = ClusterSite(*grid, slurm, settings={"poll_interval": "10s"})
    other = ClusterSite(*grid, other_slurm, settings={"max_waiting": 0, "poll_interval": "2s"})
    moves_in_time(full, other, lambda: other_slurm.remove(theirs))


def test_a_waiting_job_gets_its_turn_among_slurms_own(grid, slurm):
    theirs = fill(slurm)
    full = ClusterSite(*grid, slurm)
    jobs = [full.submit("true") for _ in range(4)]
    until(lambda: len(slurm.queue()) == 3)
    later = slurm.sbatch("-N", 2, "--exclusive", "-t", 10)
    slurm.remove(theirs)
    assert [full.user.finish(job)["state"] for job in jobs[:2]] == ["completed"] * 2
    until(lambda: slurm.show("job", later)[0]["JobState"] == "RUNNING")
    until(lambda: len(slurm.queue()) == 3)
    assert [full.outcomes(job) for job in jobs] == [["completed"]] * 2 + [[None]] * 2


def test_a_move_that_races_a_local_start_runs_the_job_once(grid, slurm):
    """The winner of each round starts the next one later, which keeps the race close."""
    full, desk = ClusterSite(*grid, slurm), Site(*grid, "--cpus=1")
    chance, lead, wins, winners = random.Random(1), 0.3, collections.Counter(), {}
    for _ in range(size(8, 200)):
        theirs = fill(slurm)
        free_desk = occupy(desk)
        until(lambda: full.seen()["cpus_free"] == 0)
        job, local_id = park(full, desk)
        slurm.remove(theirs)
        time.sleep(max(0, lead + chance.uniform(-0.05, 0.05)))
        free_desk()
        done = full.user.finish(job)
        until(lambda: not slurm.queue())
        stayed = done["site"] == full.name
        assert full.outcomes(job) == ["withdrawn"] * (not stayed) + ["completed"]
        launched = "BatchHost" in slurm.show("job", local_id)[0]
        wins["Slurm" if stayed else "the move" + ", after Slurm's launch" * launched] += 1
        winners[job] = done["site"]
        lead = max(0, lead + (-0.05 if stayed else 0.05))
    print(dict(wins))
    assert {job: full.mark(job)[::2] for job in winners} == {
        job: [site] for job, site in winners.items()}
    assert size(True, 0 < wins["Slurm"] < len(winners))
