"""The simulator, on the project's own trace and on the published ones."""
import csv
import gzip
import json
import os
import sys
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from harness import ROOT, program, run

OWN = ROOT / "docs/examples/generated.swf"
TRACES = Path(os.environ.get("GRIDSPAN_TRACES", ROOT.parent / "shared/traces"))
KTH = f"{TRACES}/KTH-SP2-1996-2.swf.gz:100"
THREE_SITES = ["--site", KTH, "--site", f"{TRACES}/HPC2N-2002-2.1-cln.swf.gz:240",
               "--site", f"{TRACES}/CTC-SP2-1996.sc15-easy.swf.gz:338"]

needs_traces = pytest.mark.skipif(not TRACES.is_dir(), reason="GRIDSPAN_TRACES names no folder")


def sim(*args, **options):
    return run(program("grid-metasched"), "sim", *args, timeout=600, **options)


def figures(*args):
    return json.loads(sim(*args, "--json").stdout)


def schedule(folder, *args):
    sim(*args, "--schedule", folder / "schedule.csv")
    with open(folder / "schedule.csv") as rows:
        return [{name: int(value) for name, value in row.items()} for row in csv.DictReader(rows)]


def line(number, submit, run_s, cpus, limit, user=1):
    return f"{number} {submit} -1 {run_s} {cpus} -1 -1 {cpus} {limit} -1 1 {user}" + " -1" * 6


@needs_traces
def test_easy_on_kth_gives_the_published_slowdown():
    result = figures("--policy", "easy", "--site", KTH)
    assert result["jobs"] == 28481
    assert result["mean_bounded_slowdown"] == pytest.approx(92.58, rel=0.03)
    assert (round(result["mean_wait_s"]), result["max_wait_s"]) == (6835, 262194)


@needs_traces
def test_the_default_policy_beats_sibling_queues_on_three_real_sites():
    result = figures(*THREE_SITES)
    assert [site["jobs"] for site in result["sites"]] == [28448, 42850, 77199]
    assert result["mean_wait_s"] <= 1190 and result["mean_bounded_slowdown"] <= 8.1
    assert result["p99_wait_s"] <= 35320 and result["max_wait_s"] <= 289000


@needs_traces
def test_the_rival_in_the_benchmark_is_easy_as_published():
    result = json.loads(run(sys.executable, ROOT / "tests/bench/siblings.py",
                            program("grid-metasched"), "--site", KTH).stdout)
    assert round(result["siblings"]["mean_bounded_slowdown"], 2) == 92.69


@needs_traces
def test_every_published_trace_is_read():
    for trace in TRACES.glob("*.swf.gz"):
        assert figures("--site", f"{trace}:25000", "--days", 1)["jobs"] > 0


def test_the_schedule_overfills_no_site_and_agrees_with_the_figures(folder):
    sites = ["--site", f"{OWN}:64", "--site", f"{OWN}:16:1"]
    rows, result = schedule(folder, *sites), figures(*sites)
    assert list(rows[0]) == ["home", "job", "submit", "start", "end", "cpus", "site"]
    assert min(row["submit"] for row in rows) == 0 and max(r["submit"] for r in rows) < 6 * 86400
    for row in rows:
        assert row["start"] >= row["submit"]
        assert (64, 16)[row["site"]] >= sum(
            other["cpus"] for other in rows
            if other["site"] == row["site"] and other["start"] <= row["start"] < other["end"])
    assert result["mean_wait_s"] == pytest.approx(
        sum(row["start"] - row["submit"] for row in rows) / len(rows))
    assert result["mean_wait_s"] > 0 and result["expected_starts"]["jobs"] > 0


def test_the_scheduler_does_not_see_a_run_time_before_its_end(folder):
    def starts(third_runs_for):
        (folder / "t.swf").write_text("\n".join([
            line(1, 0, 100, 3, 100), line(2, 1, 50, 4, 50), line(3, 2, third_runs_for, 1, 500)]))
        return [row["start"] for row in
                schedule(folder, "--policy", "easy", "--site", f"{folder}/t.swf:4")]

    assert starts(1) == starts(500) == [0, 100, 150]


def test_the_chart_compares_the_policies(folder):
    sim("--site", f"{OWN}:64", "--set", "scheduler.order=shortest", "--svg", folder / "chart.svg")
    labels = [item.text for item in ElementTree.parse(folder / "chart.svg").iter()]
    easy = figures("--site", f"{OWN}:64", "--policy", "easy")
    assert [labels.count(name) for name in ("custom", "default", "easy")] == [4, 4, 4]
    assert str(easy["max_wait_s"]) in labels


def test_a_trace_reads_alike_however_it_was_saved(folder):
    text = OWN.read_text()
    (folder / "a").write_bytes(gzip.compress(text.encode()))
    (folder / "b").write_text("\ufeff" + text.replace(" ", "\t").replace("\n", "\r\n\r\n"))
    plain = schedule(folder, "--site", f"{OWN}:64")
    assert schedule(folder, "--site", f"{folder}/a:64") == plain
    assert schedule(folder, "--site", f"{folder}/b:64") == plain


GOOD = f"; header\n{line(1, 0, 10, 1, 10)}\n"


@pytest.mark.parametrize("content, words", [
    (GOOD + "2 5 -1 10\n", "line 3: it has 4 fields"),
    (GOOD + line(2, "soon", 10, 1, 10), 'line 3: field 2, "soon"'),
    (GOOD + line(2, "1e300", 10, 1, 10), "line 3: field 2"),
    (GOOD + line(2, "nan", 10, 1, 10), "line 3: field 2"),
    (GOOD + "x" * 9000, "line 3: it does not end"),
    (GOOD.encode("utf-16"), "UTF-16"),
    (GOOD.replace("\n", "\r"), "CR alone"),
    (gzip.compress(OWN.read_bytes())[:3000], "unexpected end of file"),
    ("; nothing\n", "has no job"),
], ids=range(9))
def test_a_broken_trace_is_refused_with_its_line(folder, content, words):
    (folder / "t.swf").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert words in sim("--site", f"{folder}/t.swf:4", status=1).stderr


@pytest.mark.parametrize("args, status", [
    ([], 2), (["--site", OWN], 2), (["--site", f"{OWN}:0"], 1),
    (["--site", f"{OWN}:64", "--policy", "best"], 2), (["--site", f"{OWN}:64:99"], 1),
    (["--site", f"{OWN}:64", "--set", "scheduler.order=random"], 1)])
def test_options_that_make_no_sense_are_refused(args, status):
    assert sim(*args, status=status).stderr.startswith("error:")
