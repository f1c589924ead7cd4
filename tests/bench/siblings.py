"""Holds the default policy against sibling queues with EASY, which is how Slurm federates.

    siblings.py PROGRAM [OPTION of `grid-metasched sim`]...

A job queues at every site that is large enough, and the first to start it takes it. This rival is
written apart from the engine on purpose, and is checked against its published results.
The traces must be compressed with gzip.
"""
import csv
import dataclasses
import gzip
import heapq
import json
import math
import subprocess
import sys
import tempfile

FIGURES = ("mean_wait_s", "mean_bounded_slowdown", "p99_wait_s", "max_wait_s")


@dataclasses.dataclass(eq=False)
class Job:
    submit: int
    run: int
    limit: int
    cpus: int
    start: int = -1


@dataclasses.dataclass
class Site:
    size: int
    free: int
    running: list[Job] = dataclasses.field(default_factory=list)


def requested_times(path: str) -> dict[str, int]:
    with gzip.open(path, "rt", errors="replace") as lines:
        rows = (line.split() for line in lines if line.strip() and line.lstrip()[0] != ";")
        return {row[0]: int(float(row[8])) for row in rows}


def shadow(site: Site, head: Job) -> tuple[int, int]:
    """When the head will fit, and what it leaves free then."""
    free, ends = site.free, sorted((job.start + job.limit, job.cpus) for job in site.running)
    for index, (end, cpus) in enumerate(ends):
        free += cpus
        if free >= head.cpus and (index + 1 == len(ends) or ends[index + 1][0] > end):
            return end, free - head.cpus
    raise AssertionError("the head fits its site")


def easy_pass(site: Site, queue: list[Job], now: int) -> list[Job]:
    started, hold, extra = [], -1, 0
    for job in queue:
        if site.free == 0:
            break
        if job.cpus > site.free:
            if hold < 0 and job.cpus <= site.size:
                hold, extra = shadow(site, job)
            continue
        if 0 <= hold < now + job.limit:
            if job.cpus > extra:
                continue
            extra -= job.cpus
        job.start = now
        site.free -= job.cpus
        site.running.append(job)
        started.append(job)
    return started


def simulate(jobs: list[Job], sites: list[Site]) -> None:
    ends: list[tuple[int, int, Job, Site]] = []
    queue: list[Job] = []
    arrivals, count = jobs[::-1], 0
    while arrivals or ends:
        now = min(([ends[0][0]] if ends else []) + ([arrivals[-1].submit] if arrivals else []))
        while ends and ends[0][0] == now:
            _, _, job, site = heapq.heappop(ends)
            site.running.remove(job)
            site.free += job.cpus
        while arrivals and arrivals[-1].submit == now:
            queue.append(arrivals.pop())
        before = -1
        while queue and before != count:
            before = count
            for site in sites:
                for job in easy_pass(site, queue, now):
                    count += 1
                    queue.remove(job)
                    heapq.heappush(ends, (now + job.run, count, job, site))


def measure(jobs: list[Job]) -> dict[str, float]:
    waits = sorted(job.start - job.submit for job in jobs)
    slowdown = sum(max(1, (job.start - job.submit + job.run) / max(job.run, 10)) for job in jobs)
    return dict(zip(FIGURES, (sum(waits) / len(jobs), slowdown / len(jobs),
                              waits[math.ceil(len(jobs) * 0.99) - 1], waits[-1])))


def main(program: str, *options: str) -> None:
    traces = [options[i + 1].split(":")[0] for i, word in enumerate(options) if word == "--site"]
    limits = [requested_times(path) for path in traces]
    with tempfile.NamedTemporaryFile("r") as schedule:
        ours = json.loads(subprocess.check_output(
            [program, "sim", *options, "--json", "--schedule", schedule.name]))
        jobs = [Job(int(row["submit"]), int(row["end"]) - int(row["start"]),
                    limits[int(row["home"])][row["job"]], int(row["cpus"]))
                for row in csv.DictReader(schedule)]
    simulate(jobs, [Site(site["cpus"], site["cpus"]) for site in ours["sites"]])
    theirs = measure(jobs)
    json.dump({"jobs": len(jobs), "siblings": theirs,
               "gridspan": {name: ours[name] for name in FIGURES},
               "ratio": {name: ours[name] / max(theirs[name], 1) for name in FIGURES}}, sys.stdout)
    print()


if __name__ == "__main__":
    main(*sys.argv[1:])
