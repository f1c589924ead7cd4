"""Measures the programs in GRIDSPAN_BIN. docs/performance.md explains each row."""
import argparse
import json
import math
import os
import platform
import sys
from collections.abc import Callable
from pathlib import Path

import arrays
import chart
import idle
import scale
import versus
from results import Row, print_table

Benchmark = Callable[[argparse.Namespace], list[Row]]
USUAL: dict[str, Benchmark] = {
    "start": versus.measure_start, "throughput": versus.measure_throughput,
    "acceptance": versus.measure_acceptance, "command": versus.measure_command,
    "queue": versus.measure_queue, "idle": idle.measure, "arrays": arrays.measure}
BENCHMARKS = {**USUAL, "scale": scale.measure}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench", description="Measures a release build.")
    parser.add_argument("--only", action="append", choices=BENCHMARKS,
                        help="may be repeated (default: all but scale)")
    parser.add_argument("--json", action="store_true", help="print JSON, with every sample")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the ratios, as SVG")
    parser.add_argument("--repeats", type=positive, default=3, metavar="N",
                        help="rounds of each longer measure (default: %(default)s)")
    parser.add_argument("--percent", type=positive, default=100, metavar="N",
                        help="of the usual numbers of jobs, sites and users (default: %(default)s)")
    parser.add_argument("--idle-seconds", type=positive, default=20, metavar="N",
                        help=f"length of each of {idle.WINDOWS} idle spells (default: %(default)s)")
    parser.add_argument("--scale-seconds", type=positive, default=600, metavar="N",
                        help="how long the scale run is measured (default: %(default)s)")
    parser.add_argument("--job-seconds", type=positive, default=95, metavar="N",
                        help="how long its jobs run on average (default: %(default)s)")
    options = parser.parse_args()
    options.size = lambda full: math.ceil(full * options.percent / 100)
    return options


def describe_machine() -> dict[str, object]:
    models = [line.partition(":")[2].strip() for line in
              Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    return {"processor": models[0] if models else platform.machine(),
            "cores": len(os.sched_getaffinity(0)),
            "load_before": round(os.getloadavg()[0], 2)}


def main() -> None:
    options = parse_options()
    machine = describe_machine()
    names = options.only or list(USUAL)
    notes = [scale.NOTE] if "scale" in names else []
    rows: list[Row] = []
    for name in names:
        print(f"Measuring: {name}", file=sys.stderr)
        rows += BENCHMARKS[name](options)
    if options.chart:
        options.chart.write_text(chart.draw(rows), encoding="utf-8")
    if options.json:
        print(json.dumps({"machine": machine, "notes": notes,
                          "rows": [row.to_json() for row in rows]}, indent=2))
    else:
        print_table(rows)
        print("{cores} cores of {processor}; load average {load_before} before.".format(**machine),
              *notes, sep="\n")


if __name__ == "__main__":
    main()
