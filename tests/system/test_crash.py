"""kill -9 of each part while jobs are submitted, queued, running and ending."""
import os
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import size, until

JOBS = size(30, 200)
SUBMITTERS = 3

# The ledger is outside Gridspan's folders: it counts runs that Gridspan may know nothing of.
SCRIPT = """#!/bin/sh
#SBATCH --time=10
echo "start $1" >>"$2/ledger"
[ "$1" != 0 ] || until [ -e "$2/recovered" ]; do sleep 0.1; done
sleep 0.$(($1 % 4))
echo "$1" >result
echo "end $1" >>"$2/ledger"
exit $(($1 % 3))
"""


@pytest.fixture(scope="module")
def federation(module_lab, slurm_clusters):
    made = module_lab.federation(slurm_clusters("north"), "desk:local:4")
    (made.folder / "job.sh").write_text(SCRIPT)
    return made


def result_of(federation, job):
    federation.grid("fetch", job["id"], "--to", to := federation.lab.folder())
    return (to / "result").read_text()


@pytest.mark.parametrize("part", ["api", "scheduler", "gateway-desk", "gateway-north", "postgres"])
def test_every_acknowledged_job_runs_exactly_once(federation, lab, folder, part):
    ledger = folder / "ledger"
    ledger.touch()
    ledger.chmod(0o666)

    def submit(number, *options):
        """Repeats a submit that was not acknowledged, as a careful user's script would."""
        def attempt():
            done = federation.grid("submit", f"--name={part}", f"--key={part}-{number}", *options,
                                   "job.sh", number, folder, status=None)
            assert done.returncode in (0, 3), done.stderr
            return done.stdout.strip()
        return until(attempt, timeout=120)

    # Job 0 runs from before the kill until after the recovery.
    site = "north" if part == "gateway-north" else "desk"
    ids = [submit(0, "--site", site)]
    federation.await_state(ids[0], "running")
    victim = federation.pid(part)

    pool = ThreadPoolExecutor(SUBMITTERS)
    lab.callback(pool.shutdown, cancel_futures=True)
    lab.callback(federation.up)  # or after a failure the submitters would wait in vain
    submits = pool.map(submit, range(1, JOBS))
    until(lambda: ledger.read_text().count("start") >= JOBS // 4, timeout=120)
    os.kill(victim, signal.SIGKILL)
    assert ledger.read_text().count("end") < JOBS - 1
    federation.up()
    ids += submits
    (folder / "recovered").touch()
    assert federation.pid(part) != victim

    jobs = [federation.finish(job, timeout=300) for job in ids]
    assert Counter(ledger.read_text().splitlines()) == {
        f"{mark} {number}": 1 for number in range(JOBS) for mark in ("start", "end")}
    assert [job["exit_code"] for job in jobs] == [number % 3 for number in range(JOBS)]
    assert [result_of(federation, job) for job in jobs] == [f"{n}\n" for n in range(JOBS)]
    assert ({job["id"] for job in federation.json("jobs", "--all") if job["name"] == part}
            == set(ids))
