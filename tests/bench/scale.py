"""A large federation in a steady state: the real API, scheduler and PostgreSQL, simulated sites."""
import argparse
import contextlib
import dataclasses
import itertools
import math
import os
import random
import re
import signal
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from crowd import Crowd
from processes import cpu_seconds, memory_kib
from results import Goal, Row
from simulated_site import SimulatedSite
from testbed import Testbed, private_federation, until
from wire import Connection, Member, Refusal

NOTE = ("In the scale rows the clusters are simulated. The gateways' protocol, TLS, the API, the "
        "scheduler and PostgreSQL are real, and share the machine with the simulation.")
SITES, NODES, USERS = 100, 500, 1000  # at full size
WAITING_EACH = 1000  # for a user
JOBS_PER_NODE = 2
SUBMITTERS = 4
WINDOWS = 10
FILLING_S = 600  # at most
PARTS = ("postgres", "api", "scheduler")


@dataclasses.dataclass
class World:
    testbed: Testbed
    operator: Connection
    sites: list[SimulatedSite]
    crowd: Crowd
    threads: list[Future[None]]

    def counts(self) -> dict[str, int]:
        for thread in self.threads:
            if thread.done():
                thread.result()  # raises what ended it
        return {"accepted": sum(self.crowd.submitted), "started": self.started(),
                "finished": sum(site.counts.finished for site in self.sites)}

    def started(self) -> int:
        return sum(site.counts.started for site in self.sites)

    def running(self) -> int:
        counts = self.counts()
        return counts["started"] - counts["finished"]

    def cycles(self) -> dict[float, int]:
        """How many of the leader's cycles took at most each time."""
        metrics = self.operator.fetch("GET", "/v1/metrics").decode()
        return {float(bound): int(count) for bound, count in re.findall(
            r'cycle_duration_seconds_bucket\{scheduler="scheduler",le="(.+)"\} (\d+)', metrics)}


def note(text: str) -> None:
    print(f"  {time.strftime('%T')} {text}", file=sys.stderr)


def enrol_users(testbed: Testbed, operator: Connection, count: int) -> list[Member]:
    """The first also has settings for `grid`."""
    config = testbed.folder / "user.conf"
    testbed.grid("login", testbed.grid("admin", "user", "add", "user0"), config=config)
    first = Member.load(operator.member.url, operator.member.authority, config.with_suffix(".pem"))
    return [first, *(operator.enrol("users", f"user{i}", testbed.folder) for i in range(1, count))]


def fill(world: World, start: Callable[..., Future[None]], stop: threading.Event) -> None:
    """The queue is filled while the sites are drained, and from then on kept at its length."""
    users, slots = len(world.crowd.submitted), len(world.sites) * NODES * JOBS_PER_NODE
    names = [f"site{i}" for i in range(len(world.sites))]
    for name in names:
        world.operator.call("POST", f"/v1/sites/{name}/drain")
    note(f"submitting {users * WAITING_EACH:,} jobs")
    with ThreadPoolExecutor(SUBMITTERS) as pool:
        list(pool.map(lambda user: world.crowd.submit(user, WAITING_EACH, random.Random(user)),
                      range(users)))
    note(f"starting {slots:,} jobs")
    for name in names:
        world.operator.call("POST", f"/v1/sites/{name}/resume")
    world.threads += [start(world.crowd.keep_up, range(first, users, SUBMITTERS),
                            lambda: users * WAITING_EACH + world.started(), stop)
                      for first in range(min(SUBMITTERS, users))]
    until(lambda: world.running() > 0.99 * slots, "the sites are full", 0.5, FILLING_S)
    until(lambda: sum(world.crowd.submitted) - world.started() > 0.995 * users * WAITING_EACH,
          "the queue is full", 0.5, FILLING_S)


@contextlib.contextmanager
def steady_world(fraction: float, mean_run_s: float) -> Iterator[World]:
    count, steady, stop = math.ceil(SITES * fraction), threading.Event(), threading.Event()
    with (private_federation("--standby", "--site", "unused:local:1") as testbed,
          ThreadPoolExecutor(2 * count + SUBMITTERS) as pool):
        operator = Connection(testbed.operator())
        operator.call("POST", "/v1/sites/unused/drain")
        crowd = Crowd(enrol_users(testbed, operator, math.ceil(USERS * fraction)), mean_run_s)
        sites = [SimulatedSite(operator.enrol("sites", f"site{i}", testbed.folder), NODES, steady,
                               stop) for i in range(count)]
        world = World(testbed, operator, sites, crowd,
                      [pool.submit(work) for site in sites for work in (site.poll, site.report)])
        try:
            fill(world, pool.submit, stop)
            steady.set()
            yield world
        finally:
            stop.set()


def command_ms(world: World, *args: str) -> float:
    begin = time.monotonic()
    world.testbed.grid(*args, config=world.testbed.folder / "user.conf")
    return (time.monotonic() - begin) * 1000


def watch_window(world: World, seconds: float, samples: dict[str, list[float]]) -> None:
    """Adds a sample of each rate and cost, and several of each command's time."""
    def costs() -> dict[str, float]:
        return {part: cpu_seconds([world.testbed.pid(part)]) for part in PARTS}

    begin, counts, used = time.monotonic(), world.counts(), costs()
    while (left := begin + seconds - time.monotonic()) > 0:
        job = world.crowd.latest[0]
        for args in (["jobs"], ["show", job], ["why", job]):
            samples.setdefault(args[0], []).append(command_ms(world, *args))
        time.sleep(min(left, seconds / 6))
    after, seconds = world.counts(), time.monotonic() - begin
    figures = {name: (after[name] - counts[name]) / seconds for name in after}
    figures |= {part: 1000 * (cost - used[part]) / max(after["finished"] - counts["finished"], 1)
                for part, cost in costs().items()}
    figures |= {"running": world.running(), "waiting": after["accepted"] - after["started"]}
    note(", ".join(f"{name} {value:,.2f}".removesuffix(".00") for name, value in figures.items()))
    for name, value in figures.items():
        samples.setdefault(name, []).append(value)


def p99_ms(before: dict[float, int], after: dict[float, int]) -> float:
    """Interpolated within its bucket, as Prometheus does it."""
    buckets = [(0.0, 0)] + [(bound, after[bound] - before.get(bound, 0)) for bound in sorted(after)]
    rank = 0.99 * buckets[-1][1]
    (low, below), (high, within) = next(pair for pair in itertools.pairwise(buckets)
                                        if pair[1][1] >= rank)
    return 1000 * (low if high == math.inf
                   else low + (high - low) * (rank - below) / (within - below))


def takeover_s(world: World) -> float:
    """From the leader's death until a site has an order from the standby."""
    def ordered() -> int:
        return sum(site.counts.ordered for site in world.sites)

    def led() -> bool:
        """Only a leader that has read everything answers."""
        with contextlib.suppress(Refusal):
            return bool(world.operator.call("GET", "/v1/shares"))
        return False

    begin = time.monotonic()
    os.kill(world.testbed.pid("scheduler"), signal.SIGKILL)
    until(led, "the standby leads")
    known = ordered()
    until(lambda: ordered() > known, "the standby starts a job", 0.01)
    return time.monotonic() - begin


def run(fraction: float, seconds: float, mean_run_s: float) -> dict[str, list[float]]:
    samples: dict[str, list[float]] = {}
    with steady_world(fraction, mean_run_s) as world:
        cycles = world.cycles()
        for _ in range(WINDOWS):
            watch_window(world, seconds / WINDOWS, samples)
        samples["cycle"] = [p99_ms(cycles, world.cycles())]
        samples["memory"] = [memory_kib(world.testbed.pid("scheduler"), "VmHWM") / 1024]
        samples["takeover"] = [takeover_s(world)]
    samples["cost"] = [sum(costs) for costs in zip(*(samples[part] for part in PARTS))]
    return samples


def growth_rows(tenth: dict[str, list[float]], whole: dict[str, list[float]]) -> list[Row]:
    def growth(name: str) -> float:
        return statistics.median(whole[name]) / statistics.median(tenth[name])

    return [Row(f"growth_{name}", f"From a tenth to the whole: {title}", "times", [figure],
                Goal(at_most=10)) for name, title, figure in (
        ("cost", "processor time", growth("cost") * 10), ("cycle", "p99 cycle", growth("cycle")),
        ("memory", "scheduler memory", growth("memory")),
        ("takeover", "takeover", growth("takeover")))]


def measure(options: argparse.Namespace) -> list[Row]:
    """A run of more than a tenth is compared with a shorter one of a tenth of its size."""
    fraction = options.percent / 100
    seconds, mean_run_s = options.scale_seconds, options.job_seconds
    tenth = run(fraction / 10, seconds / 5, mean_run_s) if fraction > 0.1 else None
    got = run(fraction, seconds, mean_run_s)
    half = WINDOWS // 2
    drift = sum(got["finished"][half:]) / max(sum(got["finished"][:half]), 1)
    return [
        *(Row(f"scale_{name}", f"At scale: {name}", "jobs", got[name])
          for name in ("waiting", "running")),
        *(Row(f"scale_{name}", f"At scale: {name}", "jobs/s", got[name], Goal(1000 * fraction))
          for name in ("accepted", "started", "finished")),
        Row("scale_drift", "At scale: second half to first", "ratio", [drift], Goal(0.98)),
        Row("scale_cycle", "At scale: p99 cycle", "ms", got["cycle"], Goal(at_most=100)),
        Row("scale_memory", "At scale: scheduler's peak", "MiB", got["memory"], Goal(at_most=1024)),
        *(Row(f"scale_every_{name}", f"At scale: grid {name}", "ms", got[name])
          for name in ("jobs", "show", "why")),
        *(Row(f"scale_{name}", f"At scale: slowest grid {name}", "ms", [max(got[name])],
              Goal(at_most=1000)) for name in ("jobs", "show", "why")),
        Row("scale_takeover", "At scale: takeover", "s", got["takeover"], Goal(at_most=15)),
        *(Row(f"scale_cost_{part}", f"At scale: processor time of {part}", "ms a job", got[part])
          for part in PARTS),
        *(growth_rows(tenth, got) if tenth else [])]
