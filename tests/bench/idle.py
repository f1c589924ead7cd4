"""The processor time that a federation with no jobs uses, PostgreSQL included."""
import argparse
import contextlib
import os
import time
from pathlib import Path

from results import Row
from testbed import Testbed

WINDOWS = 3


def cpu_seconds(roots: list[int]) -> float:
    """Of these processes and all their descendants, living or ended."""
    ticks: dict[int, int] = {}
    children: dict[int, list[int]] = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            pid, fields = int(stat.parent.name), stat.read_text().rpartition(")")[2].split()
            children.setdefault(int(fields[1]), []).append(pid)
            ticks[pid] = sum(map(int, fields[11:15]))  # utime, stime, cutime, cstime
    family = list(roots)
    for pid in family:
        family += children.get(pid, [])
    return sum(ticks[pid] for pid in family) / os.sysconf("SC_CLK_TCK")


def measure(testbed: Testbed, options: argparse.Namespace) -> list[Row]:
    parts = [int(file.read_text()) for file in testbed.federation.glob("run/*.pid")]
    shares = []
    for _ in range(WINDOWS):
        used, begin = cpu_seconds(parts), time.monotonic()
        time.sleep(options.idle_seconds)
        shares.append(100 * (cpu_seconds(parts) - used) / (time.monotonic() - begin))
    return [Row("idle_cpu", "Idle federation", "% of a core", shares, 1)]
