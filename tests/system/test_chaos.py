"""A short round of ./run chaos, and that its checker can fail."""
import dataclasses
import json
import sys

import pytest

from harness import ROOT, needs_root, program, run, size


def chaos(*args, status):
    done = run(sys.executable, ROOT / "tests/chaos/chaos.py", "--json", *args, timeout=1800,
               status=None, env={"GRIDSPAN_BIN": program("grid").parent})
    assert done.stdout, done.stderr
    summary = json.loads(done.stdout)
    breaches = {kind: texts for kind, texts in summary["breaches"].items() if texts}
    assert done.returncode == status, (breaches, done.stderr)
    return summary, breaches


@needs_root
def test_nothing_is_lost_through_every_kind_of_fault():
    """The seed does not kill both slurmstepd and runner of one job, which Slurm takes 80 s over."""
    jobs, faults = size((300, 44), (3000, 100))
    summary, breaches = chaos(f"--jobs={jobs}", f"--faults={faults}", f"--longest={size(2, 12)}",
                              "--slurm-sites=1", "--seed=3", status=0)
    assert breaches == {}
    assert sum(summary["jobs"].values()) >= jobs and summary["jobs"]["cancelled"] > 0
    assert sum(summary["faults"].values()) == faults and len(summary["faults"]) == 44
    assert set(summary["scripts started"]) == {"alpha", "beta", "north"}


@needs_root
def test_the_checker_notices_that_the_start_claim_is_gone():
    _, breaches = chaos("--sabotage=claim", "--only=second runner", "--jobs=10", "--faults=2",
                        "--longest=1", "--slurm-sites=0", status=1)
    assert any(text.endswith("attempt 1 started 2 times")
               for text in breaches["attempts started twice"])


@needs_root
def test_the_checker_notices_a_reply_before_the_commit():
    _, breaches = chaos("--sabotage=commit", "--only=kill API", "--jobs=10", "--faults=2",
                        "--longest=1", "--slurm-sites=0", status=1)
    assert any(text.endswith("is unknown to the centre")
               for text in breaches["acknowledged jobs lost"])


@pytest.mark.parametrize("forgery, finding", [
    ({}, None),
    ({"result": b"an earlier run's\n"}, "its result is"),
    ({"stdout": b""}, "its stdout is"),
    ({"status": 3}, "its script exited with 3"),
    ({"status": None}, "did not reach its end"),
    ({"state": "running"}, "it stays running"),
    ({"state": "cancelled", "outcome": "cancelled"}, "cancelled for no cause"),
    ({"cancelled": True}, "its cancel was accepted"),
    ({"outcome": "withdrawn"}, "and yet it ran"),
    ({"outcome": "lost"}, "no fault touched it"),
    ({"attempt": 2}, "the centre does not know of")])
def test_the_checker_notices_forged_evidence(monkeypatch, forgery, finding):
    monkeypatch.syspath_prepend(ROOT / "tests/chaos")
    from checker import Job, Record, Run, check

    def forge(**fields):
        return {key: forgery.get(key, value) for key, value in fields.items()}

    ran = dataclasses.replace(Run("77", 1.0, "j1", "5", 1, "alpha", 9, ended=2.0),
                              **forge(status=0, attempt=1))
    attempt = forge(number=1, site="alpha", outcome="completed", message=None, output_error=None)
    said = forge(id="5", name="j1", state="completed", exit_code=0, signal=None, reason=None,
                 attempts=[attempt])
    record = Record(said, forge(stdout=b"j1 77\n", result=b"77\n"))
    found = [text for _, text in check([Job("j1", id="5", **forge(cancelled=False))], [ran],
                                       {"5": record}, [said], [])]
    assert any(finding in text for text in found) if finding else found == []
