"""Commands on an array of a million elements, whose first ones fill the site."""
import argparse
import json
import time

from results import Row
from testbed import Testbed

ELEMENTS = 1000000
ROUNDS = 10


def measure(testbed: Testbed, options: argparse.Namespace) -> list[Row]:
    rows: dict[str, Row] = {}

    def timed(command: str, *args: str) -> str:
        begin = time.monotonic()
        output = testbed.grid(command, *args, cwd=testbed.folder)
        row = Row(f"array_{command}", f"A million elements: {command}", "ms", [], 1000)
        rows.setdefault(command, row).samples.append((time.monotonic() - begin) * 1000)
        return output

    def await_state(job: str, state: str) -> None:
        deadline = time.monotonic() + 60
        while json.loads(testbed.grid("show", job, "--json"))["state"] != state:
            if time.monotonic() > deadline:
                raise TimeoutError(f"job {job} is not {state}")
            time.sleep(0.05)

    for _round in range(min(ROUNDS, options.jobs)):
        job = timed("submit", "--array", f"1-{ELEMENTS}", "--", "sleep", "600")
        await_state(job, "running")
        timed("jobs")
        timed("hold", job)
        timed("release", job)
        timed("modify", job, "--priority", "1")
        timed("cancel", job)
        await_state(job, "cancelled")
    return list(rows.values())
