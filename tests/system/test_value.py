"""User value, on a running centre and in the simulator. test_value.c has the forms of sheets."""
import json
import sys
from datetime import datetime, timedelta, timezone

import pytest

from harness import ROOT, program, run, size, until
from harness.played import PlayedSite, node, submit
from test_sim import OWN, THREE_SITES, line, needs_traces, sim

CRITERIA = ROOT / "docs/examples/value/criteria.csv"


@pytest.fixture(scope="module")
def grid(module_lab):
    centre = module_lab.centre()
    centre.set("site.timeout", "1h")
    return centre, centre.add_user("otto", "operator"), PlayedSite(centre, "north", node(cpus=1))


def send(otto, verb, text, *options, **expectation):
    path = otto.folder / "sheet.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return otto.grid("admin", "value", verb, path, *options, **expectation)


def appraisal(otto):
    return {user["name"]: user for user in otto.json("admin", "value", "show")["users"]}


def test_it_is_off_until_it_has_a_weight_and_then_shows_its_part(grid):
    centre, otto, site = grid
    ada, bo = (centre.enrol(centre.invite_user(name)) for name in ("ada", "bo"))
    assert "no criteria" in otto.grid("admin", "value", "show").stderr
    assert "user value is off" in otto.grid("admin", "value", "criteria", CRITERIA).stderr
    notes = send(otto, "import", "\ufeffUser;Payment;Project rank;Room\r\nbo;1.200,50;1;B4\r\n")
    assert "1 user has scores for: payment, project rank" in notes.stderr and "Room" in notes.stderr
    blocker = submit(centre.admin)
    site.start(blocker)
    older, younger = submit(ada), submit(bo)

    def why(job):
        return centre.admin.get(f"/v1/jobs/{job}/why")["forecast"]
    assert (why(older)["jobs_ahead"], why(younger)["jobs_ahead"]) == (0, 1)
    assert "value" not in [entry["policy"] for entry in why(younger)["policies"]]
    assert "FAVOUR" not in otto.grid("shares").stdout

    otto.grid("admin", "set", "value.weight", "99")
    assert (why(older)["jobs_ahead"], why(younger)["jobs_ahead"]) == (1, 0)
    weights = {row["name"]: row["weight"]
               for row in otto.json("admin", "value", "show")["criteria"]}
    value = weights["payment"] + weights["project rank"]
    assert (f"its user has a value of {value:.2f} out of 1, so their shares count "
            f"{100 ** value:.1f} times") in otto.grid("why", younger).stdout
    [row] = [row.split() for row in otto.grid("shares").stdout.splitlines() if row[:3] == "bo "]
    assert row[-2:] == [f"{value:.2f}", f"{100 ** value:.1f}"]
    site.end(blocker)
    site.end(younger)
    site.end(older)


def test_use_and_reliability_come_from_accounting_and_reach_the_scheduler(grid):
    centre, otto, site = grid
    send(otto, "criteria", ",use (lower is better),reliability\nuse,1,1/3\nreliability")
    centre.set("value.weight", "1")
    centre.set("value.window", "1s")  # which is today, and has the scheduler look each second
    cy = centre.enrol(centre.invite_user("cy"))
    for outcome, ran_s in (("completed", 3), ("timeout", 4), ("failed", 2)):
        job = submit(cy, time_s=4)
        site.order_for(job)
        end = datetime.now(timezone.utc).replace(microsecond=0)
        start = end - timedelta(seconds=ran_s)
        centre.sql("UPDATE attempts SET dispatched_at = %s WHERE job_id = %s", start, job)
        site.end(job, outcome, started_at=start.isoformat(), finished_at=end.isoformat())
    centre.sql("UPDATE unposted SET since = since - interval '1m'")

    def value():
        return [row["value"] for row in centre.admin.get("/v1/shares")["shares"]
                if row["name"] == "cy"]
    until(lambda: centre.sql("SELECT FROM unposted") == [] and value() == [pytest.approx(0.75)])
    assert appraisal(otto)["cy"]["measures"] == pytest.approx({"use": 9 / 3600,
                                                               "reliability": (0.75 + 0) / 2})


def test_accounts_pass_scores_down_and_an_import_replaces_only_its_columns(grid):
    centre, otto, _ = grid
    centre.admin.post("/v1/accounts", {"name": "physics"})
    centre.admin.post("/v1/accounts", {"name": "optics", "parent": "physics"})
    for name in ("di", "ed"):
        centre.admin.post("/v1/users", {"name": name, "account": "optics"})
    send(otto, "criteria", ",fee,rank (lower)\nfee,,1\nrank")
    send(otto, "import", "account,rank,fee\nphysics,2,10\noptics,,20")
    send(otto, "import", "user,rank,fee\ndi,1,80\ned,,5")
    send(otto, "import", "user,fee\ndi,40")
    send(otto, "import", "user,fee\ndi,1", "--dry-run")
    users = appraisal(otto)
    assert [(users[name]["measures"]["fee"], users[name]["measures"]["rank"], users[name]["value"])
            for name in ("di", "ed")] == [(40, 1, 1), (20, 2, 0.5)]
    centre.set("value.weight", "15")
    shares = {row["name"]: row for row in centre.admin.get("/v1/shares")["shares"]}
    assert (shares["physics"]["value"], shares["physics"]["favour"]) == (0.75, 8)


@pytest.mark.parametrize("verb, text, words", [
    ("criteria", ",a,b,c,d\na,,2,4,1/5\nb,,,2,4\nc,,,,2\nd",
     ["may be at most 0.1", 'cell E2, which has "a" against "d" as 1/5', "With 8 there"]),
    ("criteria", ";a;b\na;1;03. Jan\nb;3;1", ["cell C2", "is a date", "=1/3"]),
    ("criteria", "a\rqualité".encode("cp1252"), ["Line 2", "another encoding", "CSV UTF-8"]),
    ("criteria", b"PK\3\4\0\0", ["CSV UTF-8"]),
    ("import", "user,payment\r\notto,5\0" + "00\r\n", ["Line 2 has a NUL byte"]),
    ("import", "user,payment\notto,5\neve,1", ['cell A3: there is no user "eve"']),
    ("import", "user,payment\n" + "otto,5\n" * 700000, ["limit of 4.0 MiB"])], ids=range(7))
def test_a_faulty_sheet_is_refused_and_changes_nothing(grid, verb, text, words):
    _, otto, _ = grid
    otto.grid("admin", "value", "criteria", CRITERIA)
    before = otto.json("admin", "value", "show")
    message = send(otto, verb, text, status=1).stderr
    assert all(word in message for word in words), message
    assert otto.json("admin", "value", "show") == before


def test_a_nul_byte_cuts_no_sheet_short_in_the_api_or_the_simulator(grid, lab):
    centre, otto, _ = grid
    otto.grid("admin", "value", "criteria", CRITERIA)
    text, scores = "user,payment\notto,5\0" + "00\n", lab.folder() / "scores.csv"
    assert centre.admin.request("PUT", "/v1/value/scores", {"csv": text}).code == "invalid_json"
    centre.admin.call("PUT", "/v1/value/scores", {"csv": text.replace("\0", "")})
    scores.write_text(text)
    assert "Line 2 has a NUL byte" in run(
        program("grid-metasched"), "sim", "--site", f"{OWN}:64", "--criteria", CRITERIA,
        "--scores", scores, status=1).stderr


def test_without_a_weight_the_simulator_decides_as_if_there_were_no_criteria(lab):
    scores = lab.folder() / "scores.csv"
    scores.write_text("user,payment,project rank\ns0u1,5,1\n")
    plain = ["--site", f"{OWN}:64", "--days", "3", "--schedule", "/dev/stdout"]

    def schedule(*options):
        return sim(*plain, *options).stdout.partition("SITE")[0]
    valued = ["--criteria", CRITERIA, "--scores", scores]
    assert schedule() == schedule(*valued) != schedule(*valued, "--set", "value.weight=99")


def test_the_simulator_measures_reliability_as_it_goes(lab):
    folder, day = lab.folder(), 86400
    (folder / "criteria.csv").write_text(",reliability\nreliability,1\n")
    (folder / "trace.swf").write_text("\n".join([
        line(1, 0, 90, 1, 100, user=1), line(2, 0, 10, 1, 100, user=2),
        line(3, day, 50, 1, 100, user=2), line(4, day, 50, 1, 100, user=1)]))
    for weight, wait_s in (("0", 50), ("99", 0)):
        result = json.loads(sim("--site", f"{folder}/trace.swf:1", "--json", "--criteria",
                                folder / "criteria.csv", "--set", f"value.weight={weight}").stdout)
        assert (result["high_value"]["jobs"], result["high_value"]["mean_wait_s"]) == (1, wait_s)


def changes(*options):
    [row] = json.loads(run(sys.executable, ROOT / "tests/bench/user_value.py",
                           program("grid-metasched"), *options, "--draws", "1", "--json",
                           timeout=600).stdout)
    return row["changes"][0]


def test_high_value_users_wait_less_on_the_example_trace():
    assert changes("--site", f"{OWN}:64")["high_value.mean_wait_s"] <= -30


@needs_traces
def test_high_value_users_wait_30_per_cent_less_on_three_real_sites():
    change = changes(*THREE_SITES, "--days", str(size(15, 1000)))
    assert change["high_value.mean_wait_s"] <= -30
    assert 0 < abs(change["widest_utilisation_gap"]) <= 1  # 0 would be a measure blind to the order
