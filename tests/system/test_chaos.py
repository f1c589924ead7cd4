"""A short round of ./run chaos, and that its checker can fail."""
import json
import sys

from harness import ROOT, needs_root, program, run, size

pytestmark = needs_root


def chaos(*args, status):
    done = run(sys.executable, ROOT / "tests/chaos/chaos.py", "--json", *args, timeout=1800,
               status=None, env={"GRIDSPAN_BIN": program("grid").parent})
    assert done.stdout, done.stderr
    summary = json.loads(done.stdout)
    breaches = {kind: texts for kind, texts in summary["breaches"].items() if texts}
    assert done.returncode == status, (breaches, done.stderr)
    return summary, breaches


def test_nothing_is_lost_through_every_kind_of_fault():
    jobs, faults = size((300, 44), (3000, 100))
    summary, breaches = chaos(f"--jobs={jobs}", f"--faults={faults}", f"--longest={size(2, 12)}",
                              "--slurm-sites=1", status=0)
    assert breaches == {}
    assert sum(summary["jobs"].values()) >= jobs and summary["jobs"]["cancelled"] > 0
    assert sum(summary["faults"].values()) == faults and len(summary["faults"]) == 44
    assert set(summary["scripts started"]) == {"alpha", "beta", "north"}


def test_the_checker_notices_that_the_start_claim_is_gone():
    _, breaches = chaos("--sabotage=claim", "--only=second runner", "--jobs=10", "--faults=2",
                        "--longest=1", "--slurm-sites=0", status=1)
    assert any(text.endswith("attempt 1 started 2 times")
               for text in breaches["attempts started twice"])


def test_the_checker_notices_a_reply_before_the_commit():
    _, breaches = chaos("--sabotage=commit", "--only=kill API", "--jobs=100", "--faults=6",
                        "--longest=1", "--slurm-sites=0", status=1)
    assert any(text.endswith("is unknown to the centre")
               for text in breaches["acknowledged jobs lost"])
