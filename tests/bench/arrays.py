"""Commands on an array of a million elements, whose first ones fill the site."""
import argparse
import json
import time

from results import Goal, Row
from testbed import Testbed, private_federation, until

ELEMENTS = 1000000


def one_round(testbed: Testbed) -> dict[str, float]:
    times: dict[str, float] = {}

    def timed(command: str, *args: str) -> str:
        begin = time.monotonic()
        output = testbed.grid(command, *args, cwd=testbed.folder)
        times[command] = (time.monotonic() - begin) * 1000
        return output

    def await_state(state: str) -> None:
        until(lambda: json.loads(testbed.grid("show", job, "--json"))["state"] == state,
              f"job {job} is {state}")

    job = timed("submit", "--array", f"1-{ELEMENTS}", "--", "sleep", "600")
    await_state("running")
    timed("jobs")
    timed("hold", job)
    timed("release", job)
    timed("modify", job, "--priority", "1")
    timed("cancel", job)
    await_state("cancelled")
    return times


def measure(options: argparse.Namespace) -> list[Row]:
    with private_federation("--site", "local:local:4") as testbed:
        rounds = [one_round(testbed) for _ in range(options.repeats)]
    return [Row(f"array_{command}", f"A million elements: {command}", "ms",
                [times[command] for times in rounds], Goal(at_most=1000)) for command in rounds[0]]
