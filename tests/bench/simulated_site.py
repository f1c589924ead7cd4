"""A gateway that speaks the real protocol, in front of a cluster that is only bookkeeping.

Like a real one, it keeps a poll open for orders, and reports what has changed, one report at a
time. Its cluster starts jobs in order of arrival where they fit best, and ends each after the
seconds that its `sleep` command names. Those count only from when `steady` is set, so that the
sites can first be filled.
"""
import collections
import dataclasses
import heapq
import itertools
import random
import secrets
import threading
import time
from datetime import datetime, timezone

from wire import Connection, Json, Member

NODE_CPUS = 8
MIB_PER_CPU = 4096
REPORT_INTERVAL_S = 1.0
REPORT_MAX_ATTEMPTS = 500
POLL_S = 10


def timestamp(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, timezone.utc)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


@dataclasses.dataclass
class Counts:
    """Of a site so far. The centre has acknowledged each start and end."""
    ordered: int = 0
    started: int = 0
    finished: int = 0


class Cluster:
    """Memory is never short, since no job asks for more than its CPUs' part."""

    def __init__(self, nodes: int) -> None:
        self.clock = 0.0  # that of the `sleep` commands
        self.uses: list[dict[str, Json]] = [{} for _ in range(nodes)]
        self.free = [NODE_CPUS] * nodes
        self.by_free: list[set[int]] = [set() for _ in range(NODE_CPUS + 1)]
        self.by_free[NODE_CPUS].update(range(nodes))
        self.waiting: dict[str, Json] = {}
        self.running: dict[str, tuple[int, str]] = {}  # its node and its start
        self.ends: list[tuple[float, str]] = []
        self.changed_nodes: set[int] = set()
        self.statuses: dict[str, Json] = {}  # to be reported

    def shift(self, node: int, cpus: int) -> None:
        self.by_free[self.free[node]].remove(node)
        self.free[node] += cpus
        self.by_free[self.free[node]].add(node)
        self.changed_nodes.add(node)

    def try_start(self, token: str, spec: Json, now: float) -> bool:
        request = spec["request"]
        roomy = next(filter(None, self.by_free[request["cpus"]:]), None)
        if roomy is None:
            return False
        node = min(roomy)
        self.shift(node, -request["cpus"])
        self.uses[node][token] = {"token": token, "cpus": request["cpus"], "gpus": 0,
                                  "memory_mib": request["memory_mib"],
                                  "until": timestamp(now + request["time_s"])}
        self.running[token] = node, timestamp(now)
        heapq.heappush(self.ends, (self.clock + float(spec["command"][1]), token))
        self.statuses[token] = {"token": token, "phase": "running", "counted": True,
                                "local_id": token[:8], "nodes": f"n{node}",
                                "started_at": timestamp(now)}
        return True

    def end(self, token: str, now: float, outcome: str) -> None:
        node, started_at = self.running.pop(token)
        self.shift(node, self.uses[node].pop(token)["cpus"])
        self.statuses[token] = {"token": token, "phase": "ended", "outcome": outcome,
                                "exit_code": 0, "started_at": started_at,
                                "finished_at": timestamp(now)}

    def obey(self, order: Json, now: float) -> None:
        token = order["token"]
        if order["want"] != "run" and token in self.running:
            self.end(token, now, "cancelled")
        elif order["want"] != "run" and (self.waiting.pop(token, None) or not order["accepted"]):
            self.statuses[token] = {"token": token, "phase": "ended", "outcome": "withdrawn"}
        elif not (order["accepted"] or token in self.running or token in self.waiting):
            self.waiting[token] = order["spec"]
            self.statuses[token] = {"token": token, "phase": "queued", "local_id": token[:8]}

    def advance(self, now: float, seconds: float) -> None:
        self.clock += seconds
        while self.ends and self.ends[0][0] < self.clock:
            token = heapq.heappop(self.ends)[1]
            if token in self.running:
                self.end(token, now, "completed")
        self.waiting = {token: spec for token, spec in self.waiting.items()
                        if not self.try_start(token, spec, now)}

    def describe(self, node: int) -> Json:
        uses = list(self.uses[node].values())
        return {"name": f"n{node}", "cpus": NODE_CPUS, "cpus_free": self.free[node],
                "memory_mib": NODE_CPUS * MIB_PER_CPU, "gpus": 0, "gpus_free": 0, "uses": uses,
                "memory_mib_free": NODE_CPUS * MIB_PER_CPU - sum(use["memory_mib"] for use in uses)}


class SimulatedSite:
    """poll() and report() each need a thread, and return once `stop` is set."""

    def __init__(self, member: Member, nodes: int, steady: threading.Event,
                 stop: threading.Event) -> None:
        self.cluster, self.counts, self.steady, self.stop = Cluster(nodes), Counts(), steady, stop
        self.polls, self.reports = Connection(member), Connection(member)
        self.orders: collections.deque[Json] = collections.deque()
        self.numbers = itertools.count(1)
        hello = self.reports.call("POST", "/v1/gateway/hello", {
            "protocol": 1, "adapter": "simulated", "journal": secrets.token_hex(16), "epoch": 0,
            "after": 0})
        self.envelope, self.after = {"protocol": 1, "session": hello["session"]}, hello["after"]
        self.send(all_nodes=True, nodes=list(map(self.cluster.describe, range(nodes))),
                  status={"memory_mib_per_cpu": MIB_PER_CPU})

    def send(self, **fields: object) -> None:
        self.reports.call("POST", "/v1/gateway/report",
                          {**self.envelope, "number": next(self.numbers), **fields})

    def poll(self) -> None:
        while not self.stop.is_set():
            reply = self.polls.call("POST", "/v1/gateway/orders",
                                    {**self.envelope, "after": self.after, "wait_s": POLL_S})
            self.after = reply["number"]
            self.orders.extend(reply["orders"])
            self.counts.ordered += len(reply["orders"])

    def report_changes(self) -> None:
        """Counters go first, since an attempt must never be called counted before they are."""
        cluster = self.cluster
        nodes = list(map(cluster.describe, cluster.changed_nodes))
        statuses = list(cluster.statuses.values())
        cluster.changed_nodes, cluster.statuses = set(), {}
        for first in range(0, len(statuses), REPORT_MAX_ATTEMPTS):
            page = statuses[first:first + REPORT_MAX_ATTEMPTS]
            self.send(nodes=[] if first else nodes, attempts=page)
            self.counts.started += sum(status["phase"] == "running" for status in page)
            self.counts.finished += sum(status.get("outcome") == "completed" for status in page)

    def report(self) -> None:
        due, now = time.monotonic() + random.uniform(0, REPORT_INTERVAL_S), time.time()
        while not self.stop.wait(due - time.monotonic()):
            due, before, now = time.monotonic() + REPORT_INTERVAL_S, now, time.time()
            while self.orders:
                self.cluster.obey(self.orders.popleft(), now)
            self.cluster.advance(now, now - before if self.steady.is_set() else 0)
            self.report_changes()
