"""What processes use, from /proc."""
import contextlib
import os
from pathlib import Path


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


def memory_kib(pid: int, field: str = "VmRSS") -> int:
    """Resident now, or with "VmHWM" at its peak."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"\n{field}:")[2].split()[0])
