"""What user value gives to some users and takes from the others, in the simulator.

    user_value.py GRID-METASCHED --site TRACE:CPUS... [--weights 9,99] [--parts 0.2] [--draws 5]

Each draw picks that part of the users at random, and makes them the only ones who pay. The part
"heaviest" is the tenth of the users who used most.
"""
import argparse
import collections
import csv
import gzip
import json
import random
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

CRITERIA = Path(__file__).parents[2] / "docs/examples/value/criteria.csv"
MOMENTS = 50
COLUMNS = [("high_value", "mean_wait_s"), ("high_value", "mean_turnaround_s"),
           ("others", "mean_wait_s"), ("others", "mean_turnaround_s"), ("others", "max_wait_s")]


def users_of(sites: list[str]) -> collections.Counter[str]:
    """The CPU-seconds of each user with a job that the simulator can use."""
    used: collections.Counter[str] = collections.Counter()
    for number, site in enumerate(sites):
        path, cpus = site.split(":")[:2]
        data = Path(path).read_bytes()
        for line in (gzip.decompress(data) if path.endswith(".gz") else data).splitlines():
            fields = line.split()
            if not fields or fields[0].startswith(b";"):
                continue
            run, given, asked, limit, user = (int(float(fields[i])) for i in (3, 4, 7, 8, 11))
            width = asked if asked > 0 else given
            if run > 0 and limit > 0 and 0 < width <= int(cpus):
                used[f"s{number}u{user}"] += width * min(run, limit)
    return used


def choose(users: collections.Counter[str], part: str, draws: int) -> list[list[str]]:
    if part == "heaviest":
        return [[name for name, _ in users.most_common(len(users) // 10)]]
    return [random.Random(seed).sample(sorted(users), round(float(part) * len(users)))
            for seed in range(draws)]


def utilisation_so_far(schedule: str, cpus: int) -> list[float]:
    """From the first submit until each of many moments, which cover the later half of the
    submissions. By the last end, any order has done the same work."""
    rows = list(csv.DictReader(schedule.splitlines()))
    submits = [int(row["submit"]) for row in rows]
    jobs = [(int(row["start"]), int(row["end"]), int(row["cpus"])) for row in rows]
    first, span = min(submits), max(submits) - min(submits)
    moments = [first + span * (MOMENTS + n + 1) // (2 * MOMENTS) for n in range(MOMENTS)]
    return [sum(width * (min(end, moment) - start) for start, end, width in jobs if start < moment)
            / cpus / (moment - first) for moment in moments]


def simulate(options: argparse.Namespace, chosen: list[str], weight: str) -> Any:
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as scores, \
            tempfile.NamedTemporaryFile("r") as schedule:
        print("user,payment,project rank", *(f"{name},1000,1" for name in chosen), sep="\n",
              file=scores, flush=True)
        result = json.loads(subprocess.check_output([
            options.program, "sim", *(f"--site={site}" for site in options.site), "--json",
            *(["--days", options.days] if options.days else []), "--criteria", str(CRITERIA),
            "--scores", scores.name, "--set", f"value.weight={weight}",
            "--schedule", schedule.name]))
        return {**result, "so_far": utilisation_so_far(schedule.read(), result["cpus"])}


def compare(off: Any, on: Any) -> dict[str, float]:
    """Changes in per cent, and for utilisation in points."""
    changes = {f"{group}.{name}": 100 * (on[group][name] / off[group][name] - 1)
               for group, name in COLUMNS}
    gaps = [100 * (after - before) for before, after in zip(off["so_far"], on["so_far"])]
    return {**changes, "mean_wait_s": 100 * (on["mean_wait_s"] / off["mean_wait_s"] - 1),
            "utilisation_at_last_submit": gaps[-1], "widest_utilisation_gap": max(gaps, key=abs)}


def measure(options: argparse.Namespace) -> list[dict[str, Any]]:
    users, rows = users_of(options.site), []
    for part in options.parts.split(","):
        draws = choose(users, part, options.draws)
        before = [simulate(options, chosen, "0") for chosen in draws]
        for weight in options.weights.split(","):
            after = [simulate(options, chosen, weight) for chosen in draws]
            rows.append({"part": part, "weight": weight, "off": before, "on": after,
                         "changes": [compare(off, on) for off, on in zip(before, after)]})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--site", action="append", required=True)
    parser.add_argument("--days")
    parser.add_argument("--weights", default="99")
    parser.add_argument("--parts", default="0.2")
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    rows = measure(options)
    if options.json:
        print(json.dumps(rows))
        return
    for row in rows:
        print(f"Part {row['part']}, weight {row['weight']}: the median change, and its range")
        for name in row["changes"][0]:
            changes = [change[name] for change in row["changes"]]
            print(f"  {name:30}{statistics.median(changes):+8.2f}"
                  f"  ({min(changes):+.2f} to {max(changes):+.2f})")


if __name__ == "__main__":
    main()
