"""Gridspan beside Slurm. They take turns at each kind of work, so that both meet the same noise."""
import argparse
import contextlib
import functools
import json
import os
import random
import secrets
import select
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from contenders import SLOTS, Contender, Gridspan, gridspan, slurm
from processes import memory_kib
from results import Goal, Row
from testbed import PATIENCE_S, scratch
from wire import Connection

CLIENTS = 4
BATCH_JOBS = 1000
EMPTY = "#!/bin/sh\n#SBATCH --time=1\n"
TELLING = '#!/bin/bash\n#SBATCH --time=1\necho "$EPOCHREALTIME" >"$1"\n'
SLEEPING = "#!/bin/sh\n#SBATCH --time=60\nexec sleep 3600\n"


@contextlib.contextmanager
def script_of(text: str) -> Iterator[Path]:
    """Alone in its folder, which is what `grid submit` sends."""
    with scratch() as folder:
        (folder / "job.sh").write_text(text)
        yield folder / "job.sh"


def seconds_for(work: Callable[[], object]) -> float:
    begin = time.monotonic()
    work()
    return time.monotonic() - begin


def in_turns(count: int, *trials: Callable[[], float]) -> list[list[float]]:
    """The samples of each trial."""
    return [list(samples) for samples in zip(*([trial() for trial in trials]
                                               for _ in range(count)))]


def start_ms(contender: Contender, script: Path, fifo: Path, pauses: random.Random) -> float:
    """The job reports through a FIFO, so that nothing polls while it is on its way."""
    with open(fifo, "r+b", buffering=0) as reports:
        time.sleep(pauses.uniform(0, 1))  # in step with no timer
        begin = time.time()
        contender.submit(script, fifo)
        if not select.select([reports], [], [], PATIENCE_S)[0]:
            sys.exit("a job did not start")
        started = float(reports.read(64).replace(b",", b"."))
    contender.settle()
    return (started - begin) * 1000


def measure_start(options: argparse.Namespace) -> list[Row]:
    with slurm() as rival, gridspan() as own, script_of(TELLING) as script:
        fifo = own.testbed.folder / "started"
        os.mkfifo(fifo)
        fifo.chmod(0o666)
        trials = [functools.partial(start_ms, contender, script, fifo, random.Random(1))
                  for contender in (own, rival)]
        in_turns(1, *trials)
        ours, theirs = in_turns(max(options.size(40), 2), *trials)
    return [Row("submit_to_start", "Submit to start, idle site", "ms", ours, Goal(5), theirs)]


def measure_command(options: argparse.Namespace) -> list[Row]:
    def command_ms(contender: Contender) -> float:
        return seconds_for(lambda: contender.submit(script, hold=True)) * 1000

    with slurm() as rival, gridspan() as own, script_of(EMPTY) as script:
        trials = [functools.partial(command_ms, contender) for contender in (own, rival)]
        in_turns(3, *trials)
        ours, theirs = in_turns(options.size(200), *trials)
    return [Row("submit_command", "One submit command", "ms", ours, Goal(1 / 3), theirs)]


def finished_rate(contender: Contender, script: Path, jobs: int) -> float:
    """From before the first submit until the last job has ended."""
    seconds = seconds_for(lambda: contender.submit_many(script, jobs))
    return jobs / (seconds + seconds_for(contender.settle))


def check_completed(own: Gridspan, jobs: int) -> None:
    completed = json.loads(own.testbed.grid("jobs", "--state", "completed", "--json"))
    if len(completed) != jobs:
        sys.exit(f"{len(completed)} jobs completed, of {jobs}")


def measure_throughput(options: argparse.Namespace) -> list[Row]:
    """A local site gets more jobs than Slurm does, or its rounds would be too short to time."""
    few, many = options.size(300), options.size(3000)
    with slurm() as rival, gridspan() as own, gridspan(rival) as above, script_of(EMPTY) as script:
        local, through, alone = in_turns(options.repeats,
                                         lambda: finished_rate(own, script, many),
                                         lambda: finished_rate(above, script, few),
                                         lambda: finished_rate(rival, script, few))
        check_completed(own, many * options.repeats)
        check_completed(above, few * options.repeats)
    return [Row("empty_jobs", f"Empty jobs, {SLOTS} slots", "jobs/s", local, Goal(12), alone),
            Row("empty_jobs_onto_slurm", "The same through Gridspan onto Slurm", "jobs/s", through,
                Goal(0.8), alone)]


def accepted_rate(client: Callable[[int], None], jobs: int) -> float:
    """Each client is given its share of the jobs."""
    each = max(jobs // CLIENTS, 1)
    with ThreadPoolExecutor(CLIENTS) as pool:
        return each * CLIENTS / seconds_for(lambda: list(pool.map(client, [each] * CLIENTS)))


def measure_acceptance(options: argparse.Namespace) -> list[Row]:
    def over_api(batch: int, jobs: int) -> None:
        with contextlib.closing(Connection(own.api.member)) as api:
            for done in range(0, jobs, batch):
                key = secrets.token_hex(8)
                api.call("POST", "/v1/jobs", {"jobs": [
                    {"script": EMPTY, "command": ["job.sh"], "hold": True, "key": f"{key}-{i}",
                     "request": {"time_s": 60}} for i in range(min(batch, jobs - done))]})

    def by_sbatch(jobs: int) -> None:
        for _ in range(jobs):
            rival.submit(script, hold=True)

    with slurm() as rival, gridspan() as own, script_of(EMPTY) as script:
        single, batched, theirs = in_turns(
            options.repeats,
            lambda: accepted_rate(functools.partial(over_api, 1), options.size(8000)),
            lambda: accepted_rate(functools.partial(over_api, BATCH_JOBS), options.size(40000)),
            lambda: accepted_rate(by_sbatch, options.size(2000)))
    title = f"Jobs accepted, {CLIENTS} clients"
    return [Row("accepted", f"{title}, one a request", "jobs/s", single, Goal(5), theirs),
            Row("accepted_in_batches", f"{title}, in batches", "jobs/s", batched, Goal(40), theirs)]


def deepen_queue(contender: Contender, script: Path, jobs: int) -> float:
    """Fills every slot, and adds jobs that wait. Returns the scheduler's KiB for each of those."""
    contender.submit_many(script, 2 * SLOTS)
    contender.survey()
    before = memory_kib(contender.scheduler)
    contender.submit_many(script, jobs)
    contender.survey()
    return (memory_kib(contender.scheduler) - before) / jobs


def listing_ms(contender: Contender, jobs: int) -> float:
    begin = time.monotonic()
    lines = contender.listing()
    if len(lines) != jobs:
        sys.exit(f"{len(lines)} jobs were listed, of {jobs}")
    return (time.monotonic() - begin) * 1000


def measure_queue(options: argparse.Namespace) -> list[Row]:
    """Each round has new schedulers, since memory that was freed would be used again."""
    jobs = options.size(10000)
    memory: tuple[list[float], list[float]] = ([], [])
    listing: tuple[list[float], list[float]] = ([], [])
    for _ in range(options.repeats):
        with slurm() as rival, gridspan() as own, script_of(SLEEPING) as script:
            contenders: list[Contender] = [own, rival]
            for contender, samples in zip(contenders, memory):
                samples.append(deepen_queue(contender, script, jobs))
            for _turn in range(5):
                for contender, samples in zip(contenders, listing):
                    samples.append(listing_ms(contender, jobs + 2 * SLOTS))
            for contender in contenders:
                contender.clear()
    return [Row("listing", f"Listing {jobs:,} waiting jobs", "ms", listing[0], Goal(1), listing[1]),
            Row("memory", "Scheduler memory for a waiting job", "KiB", memory[0], Goal(5),
                memory[1])]
