"""The federation that is measured: `grid up` as anyone gets it, with TLS and durable commits."""
import configparser
import contextlib
import dataclasses
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from wire import Member

PATIENCE_S = 600


def output_of(*argv: str | Path, env: Mapping[str, str], cwd: Path | None = None) -> str:
    done = subprocess.run(argv, cwd=cwd, env=env, text=True, capture_output=True)
    if done.returncode != 0:
        sys.exit(f"{Path(argv[0]).name} {argv[1]} failed:\n{done.stderr}")
    return done.stdout.strip()


def until(condition: Callable[[], object], what: str, pause_s: float = 0.05,
          patience_s: float = PATIENCE_S) -> None:
    deadline = time.monotonic() + patience_s
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"gave up waiting until {what}")
        time.sleep(pause_s)


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """A folder that every account can reach. /tmp is often in memory, where commits are free."""
    with tempfile.TemporaryDirectory(prefix="gridspan-bench.", dir="/var/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@dataclasses.dataclass(frozen=True)
class Testbed:
    folder: Path
    programs: Path

    @property
    def federation(self) -> Path:
        return self.folder / "federation"

    @property
    def config(self) -> Path:
        return self.federation / "client.conf"

    def grid(self, *args: str | Path, cwd: Path | None = None, config: Path | None = None) -> str:
        return output_of(self.programs / "grid", *args, cwd=cwd,
                         env={**os.environ, "GRID_CONFIG": str(config or self.config)})

    def pid(self, part: str) -> int:
        return int((self.federation / f"run/{part}.pid").read_text())

    def operator(self) -> Member:
        settings = configparser.ConfigParser()
        settings.read(self.config)
        return Member.load(settings["federation"]["url"].split(",")[0].split()[0],
                           self.config.with_suffix(".authority.pem"),
                           self.config.with_suffix(".pem"))


@contextlib.contextmanager
def private_federation(*options: str) -> Iterator[Testbed]:
    """Of the programs in GRIDSPAN_BIN, with these options of `grid up`."""
    with scratch() as folder:
        testbed = Testbed(folder, Path(os.environ["GRIDSPAN_BIN"]))
        try:
            testbed.grid("up", "--dir", testbed.federation, *options)
            yield testbed
        finally:
            testbed.grid("down", "--dir", testbed.federation)
