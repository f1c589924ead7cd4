"""The users: they submit, cancel and book through the relays, and note what was acknowledged."""
import dataclasses
import itertools
import json
import queue
import random
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from kit import Json, harness
from relay import BROKEN
from world import USERS, World

SCRIPT = Path(__file__).with_name("job.sh")
BACKLOG = 400
TIME_LIMIT_S = 40
INPUT_BYTES = 300_000
BOOKING_GAP_S, BOOKING_STAY_S = 4, 90

# queue, CPUs, the longest sleep, and how many jobs in a hundred are such
SHAPES = [("normal", 1, 0, 74), ("normal", 1, 1, 12), ("normal", 2, 3, 3), ("rush", 1, 0, 3),
          ("rush", 4, 0.5, 1), ("scavenger", 1, 4, 4), ("patient", 1, 4, 3)]


@dataclasses.dataclass
class Job:
    """A job, or one element of an array, whose name is then the array's with .INDEX."""
    name: str
    queue: str = "normal"
    cpus: int = 1
    seconds: float = 0
    status: int = 0
    requeue: bool = True
    site: str | None = None
    reservation: str | None = None
    parent: "Job | None" = None
    input: bytes = b""
    cancel_after_s: float | None = None

    id: str | None = None  # once it is acknowledged
    cancelled: bool = False  # the centre has accepted a cancel


Way = Callable[[str, list[Job]], list[str]]  # to submit as that user; gives the ids


class Stopped(Exception):
    """The run is over."""


class Workload:
    def __init__(self, world: World, count: int, chance: random.Random) -> None:
        self.world, self.count, self.chance = world, count, chance
        self.booking_chance = random.Random(chance.random())
        self.jobs: list[Job] = []
        self.released = 0
        self.bookings: dict[str, str] = {}  # each one's owner, by id
        self.surprises: list[str] = []
        self.victims: dict[str, float] = {}
        self.names = itertools.count(1)
        self.clients = {name: [harness.Client(url, world.network.authority,
                                              world.network.members[name]) for url in world.urls]
                        for name in USERS}
        self.stopping, self.calm = threading.Event(), threading.Event()
        self.pool = ThreadPoolExecutor(64)
        self.tasks: queue.SimpleQueue[Future[None]] = queue.SimpleQueue()
        self.unacknowledged: set[str] = set()
        self.begin(self.keep_booking)

    def begin(self, task: Callable[..., None], *args: Any) -> None:
        self.tasks.put(self.pool.submit(task, *args))

    def tries(self) -> Iterator[int]:
        for number in itertools.count():
            if self.stopping.wait(min(number * 0.05, 0.5)):
                raise Stopped
            yield number

    def call(self, user: str, method: str, path: str, body: Json | None = None) -> Any:
        """Repeats the request, at each API in turn, until there is an answer that will last."""
        first = random.randrange(2)
        for number in self.tries():
            client = self.clients[user][(first + number) % 2]
            with suppress(*BROKEN), closing(client.connect(timeout=5)) as connection:
                reply = harness.client.exchange(connection, method, path, body and json.dumps(body),
                                                {"Content-Type": "application/json"})
                if reply.status < 500 and reply.status not in (408, 429):
                    return reply

    def arguments(self, job: Job, name: str) -> list[str]:
        return [SCRIPT.name, str(self.world.ledger.path), name, f"{job.seconds:g}", str(job.status)]

    def spec(self, job: Job, name: str) -> Json:
        return {"key": name, "name": name, "queue": job.queue, "requeue": job.requeue,
                "script": SCRIPT.read_text(), "command": self.arguments(job, name),
                "request": {"cpus_per_task": job.cpus, "reservation": job.reservation,
                            "time_s": 5 if job.reservation else TIME_LIMIT_S,
                            "sites": [job.site] if job.site else []}}

    def post(self, user: str, specs: list[Json]) -> list[str]:
        reply = self.call(user, "POST", "/v1/jobs", {"jobs": specs})
        if reply.status == 200:
            return [entry["id"] for entry in reply.json["jobs"]]
        if not specs[0]["request"]["reservation"]:  # which may be over by now
            self.surprises.append(f"{specs[0]['name']} was refused: {reply.json['error']}")
        return []

    def submit_batch(self, user: str, jobs: list[Job]) -> list[str]:
        specs = [self.spec(job, job.name) for job in jobs]
        for position, job in enumerate(jobs):
            if job.parent:
                specs[position]["dependencies"] = [{"type": "afterany", "position": position - 1}]
        return self.post(user, specs)

    def submit_array(self, user: str, jobs: list[Job]) -> list[str]:
        spec = {**self.spec(jobs[0], jobs[0].name.partition(".")[0]), "array": f"1-{len(jobs)}"}
        return [f"{array}_{n + 1}" for array in self.post(user, [spec]) for n in range(len(jobs))]

    def submit_folder(self, user: str, jobs: list[Job]) -> list[str]:
        """With `grid submit`, which uploads the input."""
        job, = jobs
        folder = self.world.lab.folder("work")
        shutil.copy(SCRIPT, folder)
        (folder / "input").write_bytes(job.input)
        for _ in self.tries():
            done = self.world.users[user].grid(
                "submit", f"--key={job.name}", f"--name={job.name}", f"--time={TIME_LIMIT_S}s",
                *self.arguments(job, job.name), cwd=folder, status=None, timeout=600)
            if done.returncode == 0:
                break
        shutil.rmtree(folder)
        return [done.stdout.strip()]

    def submit(self, how: Way, user: str, jobs: list[Job]) -> None:
        self.jobs += jobs
        self.unacknowledged |= {job.name for job in jobs}
        self.begin(self.attend, how, user, jobs)

    def attend(self, how: Way, user: str, jobs: list[Job]) -> None:
        for job, job_id in zip(jobs, how(user, jobs)):
            job.id = job_id
        self.unacknowledged -= {job.name for job in jobs}
        for job in jobs:
            if job.id and job.cancel_after_s is not None:
                self.stopping.wait(job.cancel_after_s)
                reply = self.call(user, "POST", "/v1/jobs/cancel", {"ids": [job.id]})
                job.cancelled = reply.status == 200 and not reply.json["refused"]

    def draw_job(self) -> Job:
        chance = self.chance
        queue_name, cpus, longest, _ = chance.choices(SHAPES, [shape[3] for shape in SHAPES])[0]
        job = Job(f"j{next(self.names)}", queue_name, cpus, round(chance.uniform(0, longest), 1),
                  status=chance.choice([0] * 9 + [3]), requeue=chance.random() > 0.1)
        if chance.random() < 0.12:
            job.site = chance.choice(list(self.world.sites))
        if chance.random() < 0.03:
            job.seconds, job.cancel_after_s = chance.choice([0, 1, 5]), chance.uniform(0, 2)
        return job

    def release(self, share: float) -> None:
        """Submits until that share of the jobs is on its way."""
        chance = self.chance
        while self.released < round(self.count * share):
            user, way = chance.choice(USERS), chance.random()
            size = min(chance.randint(1, 16), self.count - self.released)
            if way < 0.15:
                how, jobs = self.submit_folder, [Job(f"j{next(self.names)}",
                                                     input=chance.randbytes(INPUT_BYTES))]
            elif way < 0.25:
                model = self.draw_job()
                how, jobs = self.submit_array, [
                    dataclasses.replace(model, name=f"{model.name}.{n + 1}") for n in range(size)]
            elif way < 0.3:  # enough at once to need others' room
                how, jobs = self.submit_batch, [
                    dataclasses.replace(self.draw_job(), queue="rush", cpus=3, seconds=0.2)
                    for _ in range(size)]
            else:
                how, jobs = self.submit_batch, [self.draw_job() for _ in range(size)]
                for before, job in itertools.pairwise(jobs):
                    job.parent = before if chance.random() < 0.05 else None
            self.released += len(jobs)
            self.submit(how, user, jobs)

    def submit_one(self) -> None:
        """A further job. Returns as soon as it is acknowledged."""
        job = Job(f"j{next(self.names)}")
        self.jobs.append(job)
        self.attend(self.submit_batch, USERS[0], [job])

    def provide_victim(self, site: str) -> None:
        """A further job, for a fault that found none running there."""
        if time.monotonic() > self.victims.get(site, 0):
            self.victims[site] = time.monotonic() + 3
            job = Job(f"victim{len(self.jobs)}", "rush", seconds=3, site=site)
            self.submit(self.submit_batch, random.choice(USERS), [job])

    def keep_booking(self) -> None:
        """Books windows and submits jobs to them. Some have ended before they are deleted."""
        chance = self.booking_chance
        for number in itertools.count(1):
            user, name = chance.choice(USERS), f"booking{number}"
            sites = chance.sample(list(self.world.sites), chance.choice([1, 1, 2]))
            reply = self.call(user, "POST", "/v1/reservations", {
                "key": name, "name": name, "start": chance.choice(["now", "earliest", "earliest"]),
                "duration_s": chance.randint(10, 20),
                "parts": [{"site": site, "cpus": 2} for site in sites]})
            gap_s, stay_s = chance.uniform(0, 2 * BOOKING_GAP_S), chance.uniform(0, BOOKING_STAY_S)
            if reply.status == 200:
                self.bookings[booking := reply.json["id"]] = user
                self.submit(self.submit_batch, user, [
                    Job(f"{name}-{n}", seconds=n, reservation=booking) for n in range(3)])
                self.begin(self.delete_booking, booking, stay_s)
            if self.calm.wait(gap_s):
                break

    def delete_booking(self, booking: str, after_s: float) -> None:
        self.calm.wait(after_s)
        self.call(self.bookings[booking], "DELETE", f"/v1/reservations/{booking}")

    def unfinished(self) -> int | None:
        """None while the database is away."""
        rows = self.world.rows(
            "SELECT count(*) FROM gridspan.elements JOIN gridspan.jobs ON id = job_id"
            " WHERE element = -1 AND finished_at IS NULL AND reservation_id IS NULL")
        return rows[0][0] + len(self.unacknowledged) if rows else None

    def is_behind(self) -> bool:
        unfinished = self.unfinished()
        return unfinished is None or unfinished > BACKLOG

    def finish(self, patience_s: float) -> None:
        """Returns when the users have no more to do, or have given up."""
        self.calm.set()
        timer = threading.Timer(patience_s, self.stopping.set)
        timer.start()
        try:
            while not self.tasks.empty():
                with suppress(Stopped):
                    self.tasks.get().result()
        finally:
            timer.cancel()
        if self.stopping.is_set():
            self.surprises.append(f"the centre left users without an answer for {patience_s} s")

    def close(self) -> None:
        self.calm.set()
        self.stopping.set()
        self.pool.shutdown(wait=False, cancel_futures=True)
