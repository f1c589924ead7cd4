"""The users of the scale run, and the jobs that they submit."""
import random
import secrets
import threading
from collections.abc import Callable

from wire import Connection, Json, Member

SHAPES_EACH = 10
BATCH_JOBS = 10
LEAST_LIMIT_S = 900
PAUSE_S = 0.05


def job_of(user: int, mean_run_s: float, draws: random.Random) -> Json:
    """No two users share a shape. Two jobs fill a node, and mostly leave CPUs that none can use."""
    shape = user * SHAPES_EACH + draws.randrange(SHAPES_EACH)
    run_s = min(draws.expovariate(1 / mean_run_s), LEAST_LIMIT_S - 60)
    return {"command": ["sleep", f"{run_s:.1f}"], "key": secrets.token_hex(8),
            "request": {"cpus_per_task": 3 + shape % 2, "memory_mib": 1024 * (1 + shape % 11),
                        "time_s": LEAST_LIMIT_S + shape}}


class Crowd:
    """Each user keeps a connection. Threads must not share users."""

    def __init__(self, users: list[Member], mean_run_s: float) -> None:
        self.mean_run_s = mean_run_s
        self.connections = [Connection(user) for user in users]
        self.submitted = [0] * len(users)
        self.latest = [""] * len(users)  # ids

    def submit(self, user: int, jobs: int, draws: random.Random) -> None:
        reply = self.connections[user].call("POST", "/v1/jobs", {
            "jobs": [job_of(user, self.mean_run_s, draws) for _ in range(jobs)]})
        self.submitted[user] += jobs
        self.latest[user] = reply["jobs"][-1]["id"]

    def keep_up(self, users: range, wanted: Callable[[], int], stop: threading.Event) -> None:
        """These users submit whenever the crowd's total is short of `wanted`."""
        draws = random.Random(users.start)
        while not stop.is_set():
            if sum(self.submitted) < wanted():
                self.submit(draws.choice(users), BATCH_JOBS, draws)
            else:
                stop.wait(PAUSE_S)
