"""Gridspan and Slurm behind the same few operations, so that both get the same work."""
import contextlib
import dataclasses
import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from testbed import Testbed, output_of, private_federation, scratch, until
from wire import Connection

SLOTS = 8
SLURM_SITE = Path(__file__).resolve().parents[1] / "lab/slurm-site"
SLURM_PORT = "9800"  # with the 49 after it, below the ports that tests and `grid up` take at random
SLURM_FAST = "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0\nMaxJobCount=200000\n"


class Contender(Protocol):
    @property
    def scheduler(self) -> int:
        """Its process."""

    def submit(self, script: Path, *args: str | Path, hold: bool = False) -> None:
        """One command, in the script's folder."""

    def submit_many(self, script: Path, count: int) -> None:
        """As separate jobs, the quickest way that its commands have."""

    def listing(self) -> list[str]:
        """A line for each unfinished job."""

    def settle(self) -> None:
        """Returns when it has no unfinished job."""

    def survey(self) -> None:
        """Returns when its scheduler has every job in memory."""

    def clear(self) -> None:
        """Cancels all jobs."""


@dataclasses.dataclass(frozen=True)
class Slurm:
    folder: Path

    @property
    def config(self) -> Path:
        return self.folder / "slurm.conf"

    @property
    def scheduler(self) -> int:
        return int((self.folder / "run/slurmctld.pid").read_text())

    def run(self, *argv: str | Path, cwd: Path | None = None) -> str:
        return output_of(*argv, cwd=cwd, env={**os.environ, "SLURM_CONF": str(self.config)})

    def submit(self, script: Path, *args: str | Path, hold: bool = False) -> None:
        self.run("sbatch", "-o", os.devnull, *["--hold"] * hold, script, *args, cwd=script.parent)

    def submit_many(self, script: Path, count: int) -> None:
        for _ in range(count):
            self.submit(script)

    def listing(self) -> list[str]:
        return self.run("squeue", "--noheader").splitlines()

    def settle(self) -> None:
        until(lambda: not self.listing(), "Slurm is idle", 0.2)

    def survey(self) -> None:
        """sbatch returns only when it has."""

    def clear(self) -> None:
        self.run("scancel", "--partition=main")
        self.settle()


@dataclasses.dataclass(frozen=True)
class Gridspan:
    testbed: Testbed
    api: Connection

    @property
    def scheduler(self) -> int:
        return self.testbed.pid("scheduler")

    def submit(self, script: Path, *args: str | Path, hold: bool = False) -> None:
        self.testbed.grid("submit", *["--hold"] * hold, script.name, *args, cwd=script.parent)

    def submit_many(self, script: Path, count: int) -> None:
        batch = self.testbed.folder / "batch.jsonl"
        batch.write_text((json.dumps({"script": script.name}) + "\n") * count)
        self.testbed.grid("submit", "--batch", batch, cwd=script.parent)

    def listing(self) -> list[str]:
        return self.testbed.grid("jobs").splitlines()[1:]

    def settle(self) -> None:
        until(lambda: not self.api.call("GET", "/v1/jobs?limit=1")["jobs"], "Gridspan is idle")

    def survey(self) -> None:
        self.api.call("GET", "/v1/shares")  # the scheduler answers after it has read its inbox

    def clear(self) -> None:
        if self.api.call("GET", "/v1/jobs?limit=1")["jobs"]:
            self.testbed.grid("cancel", "--all")
        self.settle()


@contextlib.contextmanager
def slurm() -> Iterator[Slurm]:
    with scratch() as folder:
        (folder / "local.conf").write_text(SLURM_FAST)
        subprocess.run([SLURM_SITE, "start", folder, "rival", SLURM_PORT, "2", str(SLOTS // 2)],
                       check=True, stdout=subprocess.DEVNULL)
        try:
            yield Slurm(folder)
        finally:
            subprocess.run([SLURM_SITE, "stop", folder], check=True)


@contextlib.contextmanager
def gridspan(onto: Slurm | None = None) -> Iterator[Gridspan]:
    site = (["--site", "rival:slurm", "--site-env", f"rival:SLURM_CONF={onto.config}"] if onto
            else ["--site", f"local:local:{SLOTS}"])
    with private_federation(*site) as testbed:
        yield Gridspan(testbed, Connection(testbed.operator()))
