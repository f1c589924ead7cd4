"""A small batch manager that really runs its jobs, whichever dialect it is asked in.

It has the nodes n1 and n2. Jobs outlive the server, whose whole state is one picklable object."""
import contextlib
import enum
import os
import pwd
import signal
import subprocess
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple


class Amount(NamedTuple):
    cpus: int = 0
    mib: int = 0
    gpus: int = 0

    def less(self, other: "Amount") -> "Amount":
        return Amount(*(mine - theirs for mine, theirs in zip(self, other)))


NODE = Amount(4, 4096, 2)
NODES = ("n1", "n2")
Shares = list[tuple[str, Amount]]


def total(shares: Shares, node: str | None = None) -> Amount:
    return Amount(*map(sum, zip(*(amount for name, amount in shares if node in (None, name)))))


class State(enum.Enum):
    WAITING = enum.auto()
    HELD = enum.auto()
    RUNNING = enum.auto()
    SUSPENDED = enum.auto()
    ENDED = enum.auto()


class Cause(enum.Enum):
    """Why the manager ended a job."""
    OWNER = enum.auto()
    ADMIN = enum.auto()
    TIME = enum.auto()
    MEMORY = enum.auto()
    REQUEUE = enum.auto()


@dataclass
class Job:
    name: str
    uid: int
    script: str
    queue: str
    chunks: list[Amount]
    scatter: bool
    exclusive: bool
    time_s: int
    asked: str  # its resources, in the dialect's words
    state: State
    reservation: str = ""
    nodes: tuple[str, ...] = NODES  # that it may run on
    variables: str = ""  # as its owner wrote them
    id: int = 0
    shares: Shares = field(default_factory=list)
    start: float = 0
    pid: int = 0
    status: int | None = None
    cause: Cause | None = None
    signals: list[tuple[float, int]] = field(default_factory=list)  # that are due, and when
    back_at: float = 0  # when a requeued job that looks ended waits again

    def taken(self) -> Shares:
        return [(node, NODE) for node in dict(self.shares)] if self.exclusive else self.shares


@dataclass
class Reservation:
    id: str
    name: str
    uid: int
    start: int
    end: int
    shares: Shares
    exclusive: bool = False

    def active(self) -> bool:
        return self.start <= time.time() < self.end


class Queue(NamedTuple):
    nodes: tuple[str, ...] = NODES
    time_s: int = 0
    open: bool = True


class Call(NamedTuple):
    name: str
    uid: int
    zone: str
    tries: str
    input: str
    args: list[str]


class Reply(Exception):
    """Raised by a command that fails."""

    def __init__(self, status: int, stderr: str, stdout: str = "") -> None:
        self.status, self.stderr, self.stdout = status, stderr, stdout


def user(uid: int) -> str:
    return pwd.getpwuid(uid).pw_name


def family(pid: int) -> list[int]:
    children: list[str] = []
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += path.read_text().split()
    return [pid, *(each for child in children for each in family(int(child)))]


def exit_status(pid: int) -> int | None:
    """None while it runs. One that an earlier server started is taken to have exited with 0."""
    try:
        done, status = os.waitpid(pid, os.WNOHANG)
        return os.waitstatus_to_exitcode(status) if done else None
    except ChildProcessError:
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z":
                return None
        return 0


STARTED: list["subprocess.Popen[bytes]"] = []  # kept, or subprocess would reap them itself


class Engine:
    """A dialect adds a method for each command. `switches` are what tests turn on; see admin()."""
    queues = {"usual": Queue(), "short": Queue(("n1",), 1800), "closed": Queue(open=False)}
    ending: tuple[int, ...]  # the signals that end a job, two seconds apart
    overtime: tuple[int, ...] = ()  # those that come before them at the time limit
    requeue_s = 0  # for which a requeued job looks ended
    suspension_frees: bool

    def __init__(self, folder: Path) -> None:
        self.folder, self.last_id = folder, 0
        self.jobs: dict[int, Job] = {}
        self.reservations: dict[str, Reservation] = {}
        self.switches: set[str] = set()

    def variables(self, job: Job) -> dict[str, str]:
        raise NotImplementedError

    def next_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def unfinished(self) -> list[Job]:
        return [job for job in self.jobs.values() if job.state != State.ENDED]

    def holders(self) -> list[Job]:
        return [job for job in self.jobs.values() if job.state == State.RUNNING
                or job.state == State.SUSPENDED and not self.suspension_frees]

    def over_quota(self, uid: int) -> bool:
        return "quota" in self.switches and any(job.uid == uid for job in self.unfinished())

    def is_down(self, node: str) -> bool:
        return f"down:{node}" in self.switches

    def is_cut_off(self, job: Job) -> bool:
        return job.state != State.ENDED and any(self.is_down(node) for node, _ in job.shares)

    def room(self, node: str, start: float, end: float, but: str = "") -> Amount:
        """What neither jobs nor reservations, but the one named, take at some time of a span."""
        taken = [share for job in self.holders() for share in job.taken() if not job.reservation
                 and (not job.time_s or start < job.start + job.time_s or start <= time.time())]
        taken += [share for each in self.reservations.values() for share in each.shares
                  if each.id != but and each.start < end and start < each.end]
        return NODE.less(total(taken, node))

    def has_room(self, wanted: Reservation) -> bool:
        return all(node in NODES and min(self.room(node, wanted.start, wanted.end, wanted.id).less(
            total(wanted.shares, node))) >= 0 for node, _ in wanted.shares)

    def room_for(self, job: Job) -> dict[str, Amount]:
        now = time.time()
        if not job.reservation:
            return {node: self.room(node, now, now + (job.time_s or 1e9))
                    for node in self.queues[job.queue].nodes if not self.is_down(node)
                    and f"offline:{node}" not in self.switches}
        reservation = self.reservations[job.reservation]
        inside = [share for other in self.holders() for share in other.taken()
                  if other.reservation == reservation.id]
        return {node: total(reservation.shares, node).less(total(inside, node))
                for node, _ in reservation.shares if reservation.active()}

    @staticmethod
    def place(job: Job, room: dict[str, Amount]) -> Shares:
        """Empty if the job does not fit."""
        shares: Shares = []
        for chunk in job.chunks:
            fitting = [node for node, left in room.items()
                       if node in job.nodes and min(left.less(total(shares, node)).less(chunk)) >= 0
                       and not (job.scatter and node in dict(shares))
                       and not (job.exclusive and left.cpus < NODE.cpus)]
            if not fitting:
                return []
            shares.append((fitting[0], chunk))
        return shares

    def submit(self, job: Job) -> int:
        job.id = self.next_id()
        self.jobs[job.id] = job
        return job.id

    def launch(self, job: Job) -> None:
        script, account = self.folder / f"{job.id}.sh", pwd.getpwuid(job.uid)
        script.write_text(job.script)
        other = job.uid != os.geteuid()
        STARTED.append(subprocess.Popen(
            ["/bin/bash", script], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL, cwd=self.folder, start_new_session=True,
            user=job.uid if other else None, group=account.pw_gid if other else None,
            extra_groups=[] if other else None,
            env={"PATH": "/usr/bin:/bin", "HOME": account.pw_dir, "USER": account.pw_name,
                 **self.variables(job)}))
        job.pid, job.start, job.state = STARTED[-1].pid, time.time(), State.RUNNING

    @staticmethod
    def signal(job: Job, number: int) -> None:
        """Reaches all of its processes, the batch file's last."""
        for pid in reversed(family(job.pid)):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def suspend(self, job: Job, suspended: bool) -> None:
        self.signal(job, signal.SIGSTOP if suspended else signal.SIGCONT)
        job.state = State.SUSPENDED if suspended else State.RUNNING

    def end(self, job: Job, cause: Cause) -> None:
        if job.cause or job.state == State.ENDED:
            return
        job.cause = cause
        if not job.pid:
            job.state = State.ENDED
        elif job.state == State.SUSPENDED:
            self.suspend(job, False)
        numbers = self.overtime * (cause == Cause.TIME) + self.ending
        job.signals = [(time.time() + 2 * i, number) for i, number in enumerate(numbers)]

    def unreserve(self, reservation: Reservation) -> None:
        del self.reservations[reservation.id]
        for job in self.unfinished():
            if job.reservation == reservation.id:
                self.end(job, Cause.ADMIN)

    def forget(self) -> None:
        self.jobs = {job.id: job for job in self.unfinished()}

    def tick(self) -> None:
        now = time.time()
        for reservation in [each for each in self.reservations.values() if each.end <= now]:
            self.unreserve(reservation)
        for job in self.unfinished():
            if not job.pid or self.is_cut_off(job):
                continue
            job.status = exit_status(job.pid)
            if job.status is not None:
                job.state = State.ENDED
                job.back_at = now + self.requeue_s if job.cause == Cause.REQUEUE else 0
            elif job.signals and job.signals[0][0] <= now:
                self.signal(job, job.signals.pop(0)[1])
            elif job.time_s and now > job.start + job.time_s:
                self.end(job, Cause.TIME)
        for job in [each for each in self.jobs.values() if 0 < each.back_at <= now]:
            self.jobs[job.id] = replace(job, state=State.WAITING, shares=[], start=0, pid=0,
                                        status=None, cause=None, signals=[], back_at=0)
        if "forgetful" in self.switches:
            self.forget()
        for job in self.unfinished():
            if job.state == State.WAITING:
                job.shares = self.place(job, self.room_for(job))
                if job.shares:
                    self.launch(job)

    def admin(self, call: Call) -> str:
        """The command `standin`, which no real manager has. The switches are quota, no-right,
        forgetful, offline:NODE and down:NODE, and those that a dialect names."""
        match call.args:
            case ["on", *names]:
                self.switches |= set(names)
            case ["off", *names]:
                self.switches -= set(names)
            case ["end", cause, job]:
                self.end(self.jobs[int(job.partition(".")[0])], Cause[cause.upper()])
            case ["suspend" | "resume" as verb, job]:
                self.suspend(self.jobs[int(job.partition(".")[0])], verb == "suspend")
            case ["open", name]:
                next(each for each in self.reservations.values()
                     if each.name == name).start = int(time.time())
            case ["forget"]:
                self.forget()
            case ["reset"]:
                self.switches, self.reservations = set(), {}
                for each in self.jobs.values():
                    self.end(each, Cause.ADMIN)
                    each.cause, each.signals, each.back_at = Cause.ADMIN, [(0, signal.SIGKILL)], 0
            case ["jobs"]:
                return "".join(f"{each.id}\n" for each in self.jobs.values()
                               if each.state != State.ENDED or each.back_at)
            case ["reservations"]:
                return "".join(f"{each.name} {each.start} {each.end} " + ",".join(
                    f"{node}:{total(each.shares, node).cpus}" for node in sorted(dict(each.shares)))
                    + "\n" for each in self.reservations.values())
            case _:
                raise Reply(2, f"standin: cannot {call.args}")
        return ""


def options(args: list[str], flags: str, valued: str) -> tuple[dict[str, list[str]], list[str]]:
    """The values of each option, and the other words. An unknown option is refused."""
    found: dict[str, list[str]] = {}
    rest, words = [], iter(args)
    for word in words:
        if word in flags.split() + valued.split():
            found.setdefault(word, []).append(next(words) if word in valued.split() else "")
        elif word.startswith("-"):
            raise Reply(2, f"invalid option -- '{word}'")
        else:
            rest.append(word)
    return found, rest


def last(found: dict[str, list[str]], option: str, default: str = "") -> str:
    return found.get(option, [default])[-1]
