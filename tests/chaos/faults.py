"""The kinds of fault. Each is a context, which strikes on entry and mends its own work on exit.

They signal only the run's own processes: its daemons, and those that work in its folders.
"""
import contextlib
import dataclasses
import functools
import os
import random
import signal
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from kit import harness
from ledger import Run
from relay import Trouble
from world import USERS, Site, World

SCHEDULERS = ("scheduler0", "scheduler1")
JUMPS_S = (-86400, -3600, -45, 45, 3600, 86400)


class Missed(Exception):
    """There is no such victim just now."""


@dataclasses.dataclass
class Fault:
    kind: "Kind"
    place: str  # a part, a member or a site
    seconds: float
    choice: int  # decides whatever else there is to choose
    victim: Run | None = None
    began: float = 0
    ended: float = 0

    @property
    def target(self) -> tuple[str, str]:
        """Faults with the same one do not overlap."""
        return self.kind.layer, self.place


Strike = Callable[[World, Fault], contextlib.AbstractContextManager[object]]


@dataclasses.dataclass(frozen=True)
class Kind:
    name: str
    layer: str
    places: tuple[str, ...]
    weight: int
    strike: Strike
    harms: bool = False  # it may cost an attempt: its victim, or else any at its site


def children(pid: int) -> list[int]:
    with contextlib.suppress(OSError):
        return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    return []


def parent(pid: int) -> int:
    return int(harness.processes.stat_fields(pid)[1])


def is_own(world: World, pid: int) -> bool:
    top = f"{world.lab.top}/"
    return (f"{os.readlink(f'/proc/{pid}/cwd')}/".startswith(top)
            or top in Path(f"/proc/{pid}/cmdline").read_text(errors="replace"))


@contextlib.contextmanager
def signalled(world: World, pids: list[int], number: int) -> Iterator[None]:
    """A descriptor holds each process, so that its id cannot come to mean another's."""
    with contextlib.ExitStack() as stack:
        hits = 0
        for pid in pids:
            with contextlib.suppress(OSError):
                process = os.pidfd_open(pid)
                stack.callback(os.close, process)
                if is_own(world, pid):
                    signal.pidfd_send_signal(process, number)
                    stack.callback(thaw, process)
                    hits += 1
        if not hits:
            raise Missed
        yield


def thaw(process: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        signal.pidfd_send_signal(process, signal.SIGCONT)


@contextlib.contextmanager
def hit_part(number: int, world: World, fault: Fault) -> Iterator[None]:
    with world.parts[fault.place].held() as daemon:
        family = children(daemon.pid) if number == signal.SIGSTOP else []
        with signalled(world, [daemon.pid, *family * (fault.place == "postgres")], number):
            yield
        if number != signal.SIGSTOP:
            daemon.wait()


@contextlib.contextmanager
def hit_scheduler(number: int, world: World, fault: Fault) -> Iterator[None]:
    leader = world.rows("SELECT name FROM gridspan.services JOIN pg_stat_activity a"
                        " ON application_name = process JOIN pg_locks l ON l.pid = a.pid"
                        " WHERE kind = 'scheduler' AND locktype = 'advisory' AND granted")
    name = next((name for name in SCHEDULERS
                 if leader and (name == leader[0][0]) == (fault.place == "leader")), None)
    if not name or world.parts[name].lock.locked():
        raise Missed
    with hit_part(number, world, dataclasses.replace(fault, place=name)):
        yield


@contextlib.contextmanager
def hit_backend(number: int, world: World, fault: Fault) -> Iterator[None]:
    if not (backends := children(world.postgres.pid)):
        raise Missed
    with signalled(world, [backends[fault.choice % len(backends)]], number):
        yield


def find_script(world: World, fault: Fault) -> tuple[int, int, int]:
    """Chooses the victim. Returns the ids of its script, its runner and what started that."""
    spool = world.sites[fault.place].spool
    for run in reversed(world.ledger.runs()[-500:]):
        if run.site == fault.place and run.ended is None:
            with contextlib.suppress(OSError):
                runner = parent(run.pid)
                if Path(os.readlink(f"/proc/{runner}/exe")).parent == spool:
                    fault.victim = run
                    return run.pid, runner, parent(runner)
    raise Missed


@contextlib.contextmanager
def hit_job(generation: int, number: int, world: World, fault: Fault) -> Iterator[None]:
    with signalled(world, [find_script(world, fault)[generation]], number):
        yield


def command_of(pid: int) -> list[str]:
    try:
        words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
        return [os.readlink(f"/proc/{pid}/exe"), *words[1:-1]]
    except OSError as gone:
        raise Missed from gone


@contextlib.contextmanager
def second_runner(world: World, fault: Fault) -> Iterator[None]:
    """As a manager that starts a job twice."""
    world.lab.daemon("runner", *command_of(find_script(world, fault)[1]),
                     account=harness.UNPRIVILEGED, env={"GRID_TEST_HOOKS": world.hooks.folder})
    yield


def resume_nodes(site: Site) -> None:
    """As its admin would: Slurm itself drains a node at which something went wrong."""
    for node in site.slurm.run("sinfo", "-hN", "-t", "drain,down", "-o", "%N",
                               status=None).stdout.split():
        site.slurm.run("scontrol", "update", f"nodename={node}", "state=resume", status=None)


def read_pid(site: Site, daemon: str) -> int | None:
    with contextlib.suppress(OSError, ValueError):
        return int(site.slurm.pid(daemon))
    return None


@contextlib.contextmanager
def hit_slurm(daemon: str, number: int, world: World, fault: Fault) -> Iterator[None]:
    site = world.sites[fault.place]
    name = f"slurmd-n{1 + fault.choice % 2}" if daemon == "slurmd" else daemon
    pid = harness.until(lambda: read_pid(site, name))
    command = [word for word in command_of(pid) if word != "-c"]  # which would forget the jobs
    with signalled(world, [pid], number):
        yield
    if number == signal.SIGKILL:
        harness.until(lambda: not harness.alive(pid))
        site.slurm.run(*command, account=site.slurm.account)
        harness.until(lambda: read_pid(site, name) not in (None, pid))
    resume_nodes(site)


@contextlib.contextmanager
def slurm_requeue(world: World, fault: Fault) -> Iterator[None]:
    words = command_of(find_script(world, fault)[1])
    if len(words) < 3 or world.sites[fault.place].slurm.run("scontrol", "requeue", words[2],
                                                            status=None).returncode:
        raise Missed
    yield


@contextlib.contextmanager
def spoil_sbatch(mark: str, world: World, fault: Fault) -> Iterator[None]:
    (world.sites[fault.place].marks / mark).touch()
    yield
    (world.sites[fault.place].marks / mark).unlink()


def trouble_link(trouble: Trouble, world: World, fault: Fault) -> Any:
    return world.network.troubled(fault.place, trouble)


@contextlib.contextmanager
def fill_disk(world: World, fault: Fault) -> Iterator[None]:
    """Shrinks the file system to a little more than it holds, and keeps taking whatever is free."""
    disk = world.disks[f"{fault.place} {fault.kind.layer}".removesuffix(" disk")]
    done = threading.Event()

    def resize(size: object) -> Any:
        return harness.run("mount", "-o", f"remount,size={size}", disk, status=None)

    def fill() -> None:
        with (disk / "filler").open("wb", buffering=0) as filler:
            while not done.is_set():
                try:
                    filler.write(bytes(1 << 20))
                except OSError:
                    done.wait(0.01)
        (disk / "filler").unlink()

    usage = os.statvfs(disk)
    if resize((usage.f_blocks - usage.f_bfree) * usage.f_frsize + (4 << 20)).returncode:
        raise Missed
    filling = threading.Thread(target=fill)
    filling.start()
    try:
        yield
    finally:
        done.set()
        filling.join()
        resize(usage.f_blocks * usage.f_frsize)


@contextlib.contextmanager
def jump_clock(world: World, fault: Fault) -> Iterator[None]:
    world.parts[fault.place].clock.set(random.Random(fault.choice).choice(JUMPS_S))
    yield
    world.parts[fault.place].clock.set(0)


def catalogue(world: World) -> list[Kind]:
    """Faults that halt everything weigh least."""
    bind = functools.partial
    apis, database = ("api0", "api1"), ("postgres",)
    sites = tuple(world.sites)
    clusters = tuple(name for name in sites if world.sites[name].slurm)
    kinds = []
    for verb, number in ("kill", signal.SIGKILL), ("freeze", signal.SIGSTOP):
        kills = number == signal.SIGKILL
        kinds += [
            Kind(f"{verb} API", "process", apis, 4, bind(hit_part, number)),
            Kind(f"{verb} leader", "process", ("leader",), 3, bind(hit_scheduler, number)),
            Kind(f"{verb} standby", "process", ("standby",), 1, bind(hit_scheduler, number)),
            Kind(f"{verb} gateway", "process", sites, 6 if kills else 3, bind(hit_part, number)),
            Kind(f"{verb} database", "process", database, 1, bind(hit_part, number)),
            Kind(f"{verb} database backend", "process", database, 1, bind(hit_backend, number)),
            Kind(f"{verb} script", "job", sites, 1, bind(hit_job, 0, number)),
            Kind(f"{verb} runner", "job", sites, 3, bind(hit_job, 1, number), kills),
            Kind(f"{verb} slurmstepd", "job", clusters, 1, bind(hit_job, 2, number), True),
            *(Kind(f"{verb} {daemon}", "slurm", clusters, 1, bind(hit_slurm, daemon, number), True)
              for daemon in ("slurmctld", "slurmd", "munged"))]
    kinds += [
        Kind("restart database", "process", database, 1, bind(hit_part, signal.SIGINT)),
        Kind("second runner", "job", sites, 2, second_runner),
        Kind("Slurm requeues", "job", clusters, 1, slurm_requeue, True),
        Kind("sbatch submits twice", "slurm", clusters, 2, bind(spoil_sbatch, "doubled")),
        Kind("sbatch's reply lost", "slurm", clusters, 1, bind(spoil_sbatch, "unanswered")),
        *(Kind(f"{trouble.value} of a {who}", "link", members, weight, bind(trouble_link, trouble))
          for trouble in Trouble for who, members, weight in (("site", sites, 3),
                                                              ("user", USERS, 1))),
        Kind("full spool", "spool", sites, 2, fill_disk, True),
        Kind("full journal disk", "journal", sites, 2, fill_disk),
        Kind("full database disk", "disk", database, 1, fill_disk),
        *(Kind(f"clock jump of {whose}", "clock", parts, weight, jump_clock)
          for whose, parts, weight in (("an API", apis, 2), ("a scheduler", SCHEDULERS, 2),
                                       ("a gateway", sites, 3), ("the database", database, 1)))]
    return [kind for kind in kinds if kind.places]
