"""From starting `grid submit` to the script's first instruction, on an idle local site."""
import argparse
import os
import random
import select
import sys
import time

from results import Row
from testbed import Testbed

WARM_UP_JOBS = 3
PATIENCE_S = 60

# It reports through a FIFO, so that nothing polls while the job is on its way.
SCRIPT = """#!/bin/bash
#SBATCH --time=1
echo "$EPOCHREALTIME" >"$1"
"""


def measure(testbed: Testbed, options: argparse.Namespace) -> list[Row]:
    work, fifo = testbed.folder / "work", testbed.folder / "started"
    work.mkdir()
    (work / "job.sh").write_text(SCRIPT)
    os.mkfifo(fifo)
    fifo.chmod(0o666)

    acknowledged, started = [], []
    pauses = random.Random(1)
    with open(fifo, "r+b", buffering=0) as reports:
        for _ in range(WARM_UP_JOBS + options.jobs):
            time.sleep(pauses.uniform(0.2, 0.4))  # idle again, and in step with no timer
            begin = time.time()
            job = testbed.grid("submit", "job.sh", fifo, cwd=work)
            acknowledged.append((time.time() - begin) * 1000)
            if not select.select([reports], [], [], PATIENCE_S)[0]:
                sys.exit(f"job {job} did not start:\n{testbed.grid('show', job)}")
            started.append((float(reports.read(64).replace(b",", b".")) - begin) * 1000)
            testbed.grid("wait", job)
    return [
        Row("submit_to_start", "Submit to first instruction", "ms", started[WARM_UP_JOBS:], 100),
        Row("submit", "Submit to the job's id", "ms", acknowledged[WARM_UP_JOBS:]),
    ]
