"""Runs jobs through faults, on the programs in GRIDSPAN_BIN. See docs/reliability.md."""
import argparse
import collections
import contextlib
import json
import os
import random
import signal
import sys
import time
from typing import Any

import checker
import evidence
import storm
from checker import Breach, Finding
from faults import Fault, catalogue, resume_nodes
from kit import Json, harness, psycopg2, sanitizer
from relay import BROKEN
from workload import Workload
from world import World

TELL_EVERY_S = 15
SHOWN = 10  # findings of each kind


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'"{text}" is not a number from 1 up')
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./run chaos", description="Runs jobs through faults, and checks what became of each.",
        epilog="Exits with 1 if it finds a breach, and then keeps the logs.")
    for name, default, text in (
            ("seed", 1, "chooses the jobs and the faults"), ("jobs", 20000, "how many jobs"),
            ("faults", 500, "how many faults"), ("longest", 12, "the most seconds a fault lasts"),
            ("patience", 180, "how many seconds without progress count as stuck")):
        parser.add_argument(f"--{name}", type=positive, default=default, metavar="N",
                            help=f"{text} (default: %(default)s)")
    parser.add_argument("--slurm-sites", type=int, choices=range(3), default=2,
                        help="Slurm clusters beside the two local sites (default: %(default)s)")
    parser.add_argument("--only", action="append", metavar="TEXT",
                        help="only the kinds of fault whose name has this; may be repeated")
    parser.add_argument("--sabotage", choices=["claim", "commit"],
                        help="in a test build, take out the start claim, or acknowledge jobs "
                             "before their commit, to see the checker fail")
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")
    return parser.parse_args()


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def settle(world: World, workload: Workload, patience_s: int) -> list[str]:
    """Waits for as long as things get better, and returns what is left."""
    left, least = ["the centre does not answer"], sys.maxsize
    deadline, told_at = time.monotonic() + patience_s, time.monotonic()
    while left and time.monotonic() < deadline:
        with contextlib.suppress(AssertionError, psycopg2.Error, *BROKEN):
            left = evidence.leftovers(world)
        if (unfinished := workload.unfinished()) is not None and unfinished < least:
            least, deadline = unfinished, time.monotonic() + patience_s
        if left and time.monotonic() > told_at + TELL_EVERY_S:
            told_at = time.monotonic()
            say(f"Still waiting: {'; '.join(left)}"[:300])
        for site in world.sites.values():
            if site.slurm:
                resume_nodes(site)
        time.sleep(0.5 * bool(left))
    return left


def kill_after_a_reply(world: World, workload: Workload) -> None:
    """Faults that come by chance may all miss the second between a reply and its late commit."""
    with world.parts["api0"].held() as first, world.parts["api1"].held() as second:
        workload.submit_one()
        for api in first, second:
            api.signal(signal.SIGKILL)
        for api in first, second:
            api.wait()


def check_the_rest(world: World, workload: Workload, missed: int) -> list[Finding]:
    booked = {entry["id"] for entry in evidence.read_list(world, "reservations")}
    others = [*workload.surprises,
              *(f"{name} exited by itself, with status {status}" for name, status in world.exits
                if name != "postgres"),  # which does so when its disk is full
              *[f"the work stalled with {missed} faults to come"] * bool(missed),
              *filter(None, [sanitizer.take()])]
    return [*((Breach.LOST, f"reservation {lost}") for lost in workload.bookings.keys() - booked),
            *((Breach.TWICE, f"reservation {more}") for more in booked - workload.bookings.keys()),
            *((Breach.OTHER, text) for text in others)]


def figures(world: World, records: list[evidence.Record], faults: list[Fault]) -> Json:
    def count(items: Any) -> dict[str, int]:
        return dict(sorted(collections.Counter(map(str, items)).items()))

    jobs = [record.job for record in records]
    events = count(event["event"] for job in jobs for event in job["history"])
    return {
        "jobs": count(job["state"] for job in jobs),
        "attempts": count(attempt["outcome"] for job in jobs for attempt in job["attempts"]),
        "scripts started": count(run.site for run in world.ledger.runs()),
        "events": events,
        "reservations": count(each["state"] for each in evidence.read_list(world, "reservations")),
        "faults": count(fault.kind.name for fault in faults),
        "messages": dict(sorted(world.network.counts.items()))}


def run(lab: Any, options: argparse.Namespace) -> Json:
    say("Starting the federation")
    world = World(lab, options.seed, options.slurm_sites,
                  {"GRID_TEST_LATE_COMMIT": "1"} if options.sabotage == "commit" else {})
    if options.sabotage == "claim":
        world.hooks.set("without-claim")
    kinds = [kind for kind in catalogue(world) if any(text in kind.name
                                                      for text in options.only or [""])]
    if not kinds:
        sys.exit("No kind of fault has such a name. They are:\n"
                 + "\n".join(kind.name for kind in catalogue(world)))
    faults = storm.plan(kinds, options.faults, options.longest, random.Random(options.seed))
    workload = Workload(world, options.jobs, random.Random(-options.seed - 0.5))
    began = time.monotonic()
    with world.tended(), contextlib.closing(workload), lab.log("faults").open("w") as log:
        say(f"Running {options.jobs} jobs through {len(faults)} faults; the logs are in {lab.top}")
        struck = storm.Storm(world, workload, log).rage(faults, options.patience)
        if options.sabotage == "commit":
            kill_after_a_reply(world, workload)
        calm = time.monotonic()
        say("Waiting for the work to end")
        workload.finish(options.patience)
        left = settle(world, workload, options.patience)
    settled = time.monotonic()
    say("Checking")
    records = evidence.read_records(world, [job.id for job in workload.jobs if job.id])
    findings = [*checker.check(workload.jobs, world.ledger.runs(), records,
                               list(evidence.read_list(world, "jobs")), struck),
                *((Breach.LEFT, text) for text in left),
                *check_the_rest(world, workload, len(faults) - len(struck))]
    if findings:
        (lab.top / "jobs.json").write_text(json.dumps({key: each.job
                                                       for key, each in records.items()}))
    return {"seed": options.seed,
            "seconds": {"faults": round(calm - began), "settling": round(settled - calm),
                        "checking": round(time.monotonic() - settled)},
            **figures(world, list(records.values()), struck),
            "breaches": {breach.value: [text for kind, text in findings if kind is breach]
                         for breach in Breach}}


def print_summary(summary: Json) -> None:
    print(f"Seed {summary.pop('seed')}")
    breaches = summary.pop("breaches")
    for title, counts in summary.items():
        print(f"\n{sum(counts.values()):7}  {title}")
        for name, number in counts.items():
            print(f"{number:14}  {name}")
    print()
    for title, texts in breaches.items():
        print(f"{len(texts):7}  {title}")
        for text in texts[:SHOWN]:
            print(f"{'':9}  {text}")


def main() -> None:
    options = parse_options()
    os.environ.pop("GRIDSPAN_ISOLATED", None)  # its mounts are not to be a test run's
    harness.isolation.enter()
    if not harness.isolation.active():
        sys.exit("The chaos run needs root, for a network and file systems of its own.")
    harness.run("mount", "-t", "tmpfs", "tmpfs", "/dev/shm")  # killed processes leave files there
    os.umask(0o022)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sanitizer.configure()
    try:
        with harness.Lab() as lab:
            summary = run(lab, options)
            if breached := any(summary["breaches"].values()):
                if not options.sabotage:
                    os.environ["GRIDSPAN_KEEP"] = "1"
                    say(f"The logs and every job's record are kept in {lab.top}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    finally:
        harness.scratch.remove_all()
    if options.json:
        print(json.dumps(summary, indent=2))
    else:
        print_summary(summary)
    sys.exit(breached)


if __name__ == "__main__":
    main()
