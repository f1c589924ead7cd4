"""Holds what Gridspan says against what the users were told and the scripts wrote. No I/O."""
import collections
import dataclasses
import enum
import itertools
from collections.abc import Iterator

from evidence import Record
from faults import Fault
from kit import Json
from ledger import COULD_NOT_WRITE, Run
from workload import Job

FINAL = ("completed", "failed", "timeout", "cancelled")
NEVER_STARTED = ("withdrawn", "deferred", "refused")
AFTERMATH_S = 60  # how long after a fault Slurm may still end a job for it


class Breach(enum.Enum):
    LOST = "acknowledged jobs lost"
    TWICE = "attempts started twice"
    WRONG = "wrong results"
    LEFT = "things left behind"
    OTHER = "other failures"


Finding = tuple[Breach, str]


@dataclasses.dataclass
class Case:
    """All that is known of one job. `runs` are in the order of their starts."""
    job: Job
    record: Record
    runs: list[Run]
    faults: list[Fault]

    @property
    def attempts(self) -> list[Json]:
        return list(self.record.job["attempts"])

    def run_of(self, attempt: Json) -> Run | None:
        return next((run for run in self.runs if run.attempt == attempt["number"]), None)

    def was_hit(self, attempt: Json, kind: str) -> bool:
        run = self.run_of(attempt)
        return any(fault.victim is run and fault.kind.name == kind for fault in self.faults if run)

    def was_harmed(self, attempt: Json) -> bool:
        """Whether a fault may have cost this attempt. One that left no line has no known time."""
        run = self.run_of(attempt)
        later = min((each.began for each in self.runs if each.attempt > attempt["number"]),
                    default=float("inf"))
        for fault in self.faults:
            aftermath_s = AFTERMATH_S if fault.kind.layer == "slurm" else 0
            if fault.kind.harms and fault.place == attempt["site"] and (
                    fault.victim is run if fault.victim else
                    fault.began < later and (not run or run.began < fault.ended + aftermath_s)):
                return True
        return False


def check_starts(case: Case) -> Iterator[Finding]:
    attempts = {attempt["number"]: attempt for attempt in case.attempts}
    for number, count in collections.Counter(run.attempt for run in case.runs).items():
        if count > 1:
            yield Breach.TWICE, f"attempt {number} started {count} times"
    if not case.job.requeue and len(case.runs) > 1:
        yield Breach.TWICE, "it ran again in spite of --no-requeue"
    for run in case.runs:
        attempt = attempts.get(run.attempt)
        if not attempt or (run.job_id, run.site) != (case.job.id, attempt["site"]):
            yield Breach.TWICE, f"the centre does not know of {run}"
        elif attempt["outcome"] in NEVER_STARTED:
            yield Breach.WRONG, f"attempt {run.attempt} is {attempt['outcome']}, and yet it ran"
    for run, following in itertools.pairwise(case.runs):
        if (run.attempt < following.attempt and run.ended and run.ended > following.began
                and run.attempt in attempts and not case.was_harmed(attempts[run.attempt])):
            yield Breach.TWICE, f"attempt {following.attempt} began while {run.attempt} ran"


def check_endings(case: Case) -> Iterator[Finding]:
    """Only evidence ends an attempt, and a result that came home is not thrown away."""
    for attempt in case.attempts:
        if attempt["outcome"] in ("lost", "evicted") and not case.was_harmed(attempt):
            yield Breach.WRONG, (f"attempt {attempt['number']} is {attempt['outcome']}, though no "
                                 f"fault touched it: {attempt['message']}")
    for attempt in case.attempts[:-1]:
        if attempt["outcome"] == "completed":
            yield Breach.TWICE, f"it ran again after attempt {attempt['number']} had completed"


def check_result(case: Case) -> Iterator[str]:
    """Of a job that ended by itself."""
    job, said, last = case.job, case.record.job, case.attempts[-1]
    run = case.run_of(last)
    if said["signal"] == 9 and case.was_hit(last, "kill script"):
        return
    if said["state"] == "failed" and last["output_error"] and case.was_harmed(last):
        return
    if not run or run.status is None:
        yield f"it is {said['state']} ({said['reason']}), but its script did not reach its end"
    elif said["exit_code"] != run.status or (said["state"] == "completed") != (run.status == 0):
        yield f"its script exited with {run.status}, but it is {said['state']}: {said['reason']}"
    elif run.status != COULD_NOT_WRITE:
        expected = {"stdout": f"{job.name} {run.nonce}\n".encode(), "stderr": b"",
                    "result": f"{run.nonce}\n".encode() + job.input}
        found = {"stderr": b"", **case.record.files}
        for name in expected.keys() | found.keys():
            if found.get(name) != expected.get(name):
                yield f"its {name} is {found.get(name)!r:.80}, not {expected.get(name)!r:.80}"


def check_state(case: Case) -> Iterator[str]:
    job, said = case.job, case.record.job
    outcome = case.attempts[-1]["outcome"] if case.attempts else None
    if job.cancelled and said["state"] != "cancelled":
        yield f"its cancel was accepted, but it is {said['state']}"
    elif said["state"] == "cancelled" and job.cancel_after_s is not None:
        return
    elif job.reservation and said["state"] in ("cancelled", "timeout"):
        return
    elif not job.requeue and said["state"] in ("failed", "cancelled") and (
            outcome in ("lost", "evicted") or (outcome == "cancelled" and job.queue != "rush")):
        return
    elif outcome == "timeout" and case.was_hit(case.attempts[-1], "kill slurmstepd") and (
            said["exit_code"], said["signal"]) == (None, None):
        return  # its runner left no result either, and Slurm listed it as running until its limit
    elif outcome in ("completed", "failed"):
        yield from check_result(case)
    else:
        yield f"it is {said['state']} for no cause: {said['reason']}"


def check_order(case: Case, parent: Case) -> Iterator[str]:
    last = parent.run_of(parent.attempts[-1]) if parent.attempts else None
    if (case.runs and last and last.ended and case.runs[0].began < last.ended
            and not parent.was_harmed(parent.attempts[-1])):
        yield "it began before its parent had ended"


def check(jobs: list[Job], runs: list[Run], records: dict[str, Record], listed: list[Json],
          faults: list[Fault]) -> Iterator[Finding]:
    """`records` are by id. `listed` is the centre's list of all jobs."""
    runs_by_name = collections.defaultdict(list)
    for run in runs:
        runs_by_name[run.name].append(run)
    cases: dict[str, Case] = {}
    for job in (job for job in jobs if job.id):
        record, label = records.get(job.id or ""), f"job {job.id} ({job.name})"
        if not record or record.job["name"] != job.name.partition(".")[0]:
            yield Breach.LOST, f"{label} is unknown to the centre"
            continue
        case = cases[job.name] = Case(job, record, runs_by_name.pop(job.name, []), faults)
        findings = [*check_starts(case), *check_endings(case)]
        if record.job["state"] in FINAL:
            findings += [(Breach.WRONG, text) for text in check_state(case)]
        else:
            findings += [(Breach.LOST, f"it stays {record.job['state']}: {record.job['reason']}")]
        if job.parent and job.parent.name in cases:
            findings += [(Breach.WRONG, text) for text in check_order(case, cases[job.parent.name])]
        yield from ((breach, f"{label}: {text}") for breach, text in findings)

    # Users repeat each submit until it is answered, so any other job is a double, or was refused.
    acknowledged = {job.id.partition("_")[0] for job in jobs if job.id}
    for entry in listed:
        if entry["id"] not in acknowledged:
            yield Breach.TWICE, f"job {entry['id']} ({entry['name']}) was acknowledged to no one"
    for name in runs_by_name:
        yield Breach.OTHER, f"{name} ran, and is no job of the centre's"
