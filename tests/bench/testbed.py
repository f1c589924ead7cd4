"""The federation that is measured: `grid up` as anyone gets it, with TLS and durable commits."""
import contextlib
import dataclasses
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class Testbed:
    programs: Path
    folder: Path  # every account can reach it

    @property
    def federation(self) -> Path:
        return self.folder / "federation"

    def grid(self, *args: str | Path, cwd: Path | None = None) -> str:
        env = {**os.environ, "GRID_CONFIG": str(self.federation / "client.conf")}
        done = subprocess.run([self.programs / "grid", *args], cwd=cwd, env=env, text=True,
                              capture_output=True)
        if done.returncode != 0:
            sys.exit(f"grid {args[0]} failed:\n{done.stderr}")
        return done.stdout.strip()


@contextlib.contextmanager
def private_federation(programs: Path) -> Iterator[Testbed]:
    # /tmp is often in memory, which would make commits free.
    with tempfile.TemporaryDirectory(prefix="gridspan-bench.", dir="/var/tmp") as folder:
        os.chmod(folder, 0o755)
        testbed = Testbed(programs, Path(folder))
        try:
            testbed.grid("up", "--dir", testbed.federation, "--site", "local:local:4")
            yield testbed
        finally:
            testbed.grid("down", "--dir", testbed.federation)
