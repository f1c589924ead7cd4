"""Measures the programs in GRIDSPAN_BIN. docs/performance.md explains each row."""
import argparse
import json
import os
import platform
import sys
from collections.abc import Callable
from pathlib import Path

import arrays
import idle
import latency
from results import Row, print_table
from testbed import Testbed, private_federation

# Each gets a federation that is doing nothing, and must leave it so.
Benchmark = Callable[[Testbed, argparse.Namespace], list[Row]]
BENCHMARKS: dict[str, Benchmark] = {"latency": latency.measure, "idle": idle.measure,
                                    "arrays": arrays.measure}


def at_least_two(text: str) -> int:
    if int(text) < 2:
        raise argparse.ArgumentTypeError("a spread needs at least 2")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench", description="Measures a release build.")
    parser.add_argument("--only", action="append", choices=BENCHMARKS, help="may be repeated")
    parser.add_argument("--json", action="store_true", help="print JSON, with every sample")
    parser.add_argument("--jobs", type=at_least_two, default=100, metavar="N",
                        help="jobs to time, and at most as many arrays (default: %(default)s)")
    parser.add_argument("--idle-seconds", type=at_least_two, default=20, metavar="N",
                        help=f"length of each of {idle.WINDOWS} idle spells (default: %(default)s)")
    return parser.parse_args()


def describe_machine() -> dict[str, object]:
    models = [line.partition(":")[2].strip() for line in
              Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    return {"processor": models[0] if models else platform.machine(),
            "cores": len(os.sched_getaffinity(0)),
            "load_before": round(os.getloadavg()[0], 2)}


def main() -> None:
    options = parse_options()
    machine = describe_machine()
    rows: list[Row] = []
    with private_federation(Path(os.environ["GRIDSPAN_BIN"])) as testbed:
        for name in options.only or BENCHMARKS:
            print(f"Measuring: {name}", file=sys.stderr)
            rows += BENCHMARKS[name](testbed, options)
    if options.json:
        print(json.dumps({"machine": machine, "rows": [row.to_json() for row in rows]}, indent=2))
    else:
        print_table(rows)
        print("\n{cores} cores of {processor}; load average {load_before} before".format(**machine))


if __name__ == "__main__":
    main()
