"""Which faults come, in what order, and striking them while the work goes on."""
import collections
import contextlib
import random
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TextIO

from faults import Fault, Kind, Missed
from workload import Workload
from world import World

AT_ONCE = 4
GAP_S = 0.25


def plan(kinds: list[Kind], count: int, longest_s: float, chance: random.Random) -> list[Fault]:
    """Every kind comes once before any comes again. Some outlast the time-outs."""
    chosen = chance.sample(kinds, len(kinds))
    chosen += chance.choices(kinds, [kind.weight for kind in kinds], k=count)
    faults = []
    for kind in chosen[:count]:
        long = chance.random() < (1 / 2 if kind.layer in ("link", "clock") else 1 / 8)
        seconds = chance.uniform(longest_s / 2, longest_s) if long else chance.uniform(0.1, 1.5)
        if kind.layer == "clock":  # libfaketime looks once a second
            seconds += 1
        faults.append(Fault(kind, chance.choice(kind.places), seconds, chance.randrange(1 << 30)))
    return faults


class Storm:
    """Keeps faults and jobs in step, so that each fault meets work, however fast the machine is."""

    def __init__(self, world: World, workload: Workload, log: TextIO) -> None:
        self.world, self.workload, self.log = world, workload, log
        self.struck: list[Fault] = []
        self.active: dict[tuple[str, str], Future[None]] = {}
        self.calm = threading.Event()

    def hold(self, fault: Fault, begun: threading.Event) -> None:
        with contextlib.suppress(Missed), contextlib.ExitStack() as stack:
            stack.callback(begun.set)
            began = time.time()
            stack.enter_context(fault.kind.strike(self.world, fault))
            fault.began = began
            self.note(fault, "begins")
            begun.set()
            self.calm.wait(fault.seconds)
        if fault.began:
            fault.ended = time.time()
            self.note(fault, "ends")

    def note(self, fault: Fault, what: str) -> None:
        victim = f", job {fault.victim.job_id}" if fault.victim else ""
        print(f"{time.strftime('%T', time.gmtime())}.{int(time.time() % 1 * 1000):03}",
              f"{what}: {fault.kind.name} at {fault.place}{victim}", file=self.log, flush=True)

    def strike(self, pool: ThreadPoolExecutor, fault: Fault) -> bool:
        for target, future in list(self.active.items()):
            if future.done():
                self.active.pop(target).result()
        if len(self.active) >= AT_ONCE or fault.target in self.active:
            return False
        begun = threading.Event()
        self.active[fault.target] = pool.submit(self.hold, fault, begun)
        begun.wait()
        if not fault.began and fault.kind.layer == "job":
            self.workload.provide_victim(fault.place)
        return bool(fault.began)

    def rage(self, faults: list[Fault], patience_s: int) -> list[Fault]:
        """Returns those that struck: all, unless the work stalls. One that cannot strike yet lets
        later ones pass."""
        waiting = collections.deque(faults)
        struck_at = time.monotonic()
        with ThreadPoolExecutor(AT_ONCE) as pool:
            try:
                while waiting and time.monotonic() < struck_at + patience_s:
                    self.workload.release((len(self.struck) + 1) / len(faults))
                    time.sleep(GAP_S)
                    if self.workload.is_behind():
                        continue
                    for fault in list(waiting)[:2 * AT_ONCE]:
                        if self.strike(pool, fault):
                            waiting.remove(fault)
                            self.struck.append(fault)
                            struck_at = time.monotonic()
                            break
                for future in self.active.values():
                    future.result()
            finally:
                self.calm.set()
        return self.struck
