"""The processor time that a federation with no jobs uses, PostgreSQL included."""
import argparse
import time

from processes import cpu_seconds
from results import Goal, Row
from testbed import private_federation

WINDOWS = 3


def measure(options: argparse.Namespace) -> list[Row]:
    shares = []
    with private_federation("--site", "local:local:4") as testbed:
        testbed.grid("submit", "--wait", "--", "true", cwd=testbed.folder)
        parts = [int(file.read_text()) for file in testbed.federation.glob("run/*.pid")]
        for _ in range(WINDOWS):
            used, begin = cpu_seconds(parts), time.monotonic()
            time.sleep(options.idle_seconds)
            shares.append(100 * (cpu_seconds(parts) - used) / (time.monotonic() - begin))
    return [Row("idle_cpu", "Idle federation", "% of a core", shares, Goal(at_most=1))]
