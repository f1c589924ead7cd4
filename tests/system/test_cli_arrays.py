"""Arrays, dependencies and task graphs through `grid`, on two sites."""
import json
import re

import pytest

from cli_support import as_on_windows, contents, lines_of, on_terminal, refusal, workplace, write
from harness import size, until

INDEX = "$GRID_ARRAY_INDEX"


@pytest.fixture(scope="module")
def federation(module_lab):
    return module_lab.federation("a:local:3", "b:local:3")


@pytest.fixture
def user(federation):
    made = workplace(federation)
    yield made
    made.grid("cancel", "--all")


@pytest.fixture
def flags(lab):
    """A folder that the jobs and the test both see."""
    folder = lab.folder("flags")
    folder.chmod(0o777)
    return folder


def shell(script):
    return ["sh", "-c", script]


def array(user, indices, script, *options):
    return user.submit("--array", indices, *options, "--", *shell(script))


def gate(path):
    return f"until [ -e {path} ]; do sleep 0.05; done"


def counts(user, job_id):
    return user.job(job_id)["array"]["counts"]


def await_counts(user, job_id, **expected):
    until(lambda: counts(user, job_id) == expected, what=f"job {job_id} has {expected}")


def made(folder):
    """The files below a folder, less the jobs' stdout and stderr."""
    return {path: text for path, text in contents(folder).items()
            if not re.fullmatch(r"grid-[\d_]+\.(out|err)", path)}


def submit_graph(user, *tasks, options=()):
    done = user.grid("submit", *options, "--graph", "-", input=lines_of(*tasks))
    return {name: job_id for job_id, name in map(str.split, done.stdout.splitlines())}


@pytest.fixture(scope="module")
def mixed(federation):
    """A finished array of 1-6, in which 2 and 5 have failed."""
    job_id = array(workplace(federation), "1-6",
                   f"echo out{INDEX}; echo err{INDEX} >&2; echo {INDEX} >part{INDEX};"
                   f"case {INDEX} in 2|5) exit 1{INDEX};; esac", "--name", "mixed")
    federation.finish(job_id)
    return job_id


def test_an_array_is_one_line_and_its_elements_can_be_listed(user, mixed):
    _, line = user.grid("jobs", "--all", "--name", "mixed").stdout.splitlines()
    assert line.split()[0] == mixed and "array of 6: 4 completed, 2 failed" in line
    assert [job["id"] for job in user.json("jobs", mixed)] == [f"{mixed}_{i}" for i in range(1, 7)]
    rows = user.grid("jobs", mixed, "--failed").stdout.splitlines()[1:]
    assert [row.split()[0] for row in rows] == [f"{mixed}_2", f"{mixed}_5"]
    assert "not an array" in refusal(user, "jobs", f"{mixed}_2")["message"]


def test_show_and_wait_point_at_the_failed_elements(user, mixed):
    shown = user.grid("show", mixed).stdout
    assert re.search(r"Array +1-6\nElements +6: 4 completed, 2 failed", shown)
    assert re.findall(rf"^{mixed}_(\d) +failed", shown, re.M) == ["2", "5"]
    error = refusal(user, "wait", mixed)
    assert error["message"] == "2 jobs did not complete" and "--failed" in error["hint"]
    user.grid("wait", f"{mixed}_1", f"{mixed}_6")


def test_logs_of_the_whole_of_one_and_of_the_failed(user, mixed):
    assert user.grid("logs", mixed).stdout == "".join(f"out{i}\n" for i in range(1, 7))
    assert user.grid("logs", f"{mixed}_3").stdout == "out3\n"
    failed = user.grid("logs", mixed, "--failed")
    assert failed.stdout == "out2\nout5\n"
    assert failed.stderr == f"==> {mixed}_2 <==\nerr2\n==> {mixed}_5 <==\nerr5\n"
    assert user.json("logs", mixed, "--failed") == [
        {"id": f"{mixed}_{i}", "stdout": f"out{i}\n", "stderr": f"err{i}\n"} for i in (2, 5)]
    refusal(user, "logs", "-f", "--failed", mixed, status=2)


@pytest.mark.parametrize("choice, indices", [
    (["{}"], range(1, 7)), (["{}_3"], [3]), (["{}", "--failed"], [2, 5]),
    (["{}", "--state", "Completed"], [1, 3, 4, 6])], ids=["whole", "one", "failed", "state"])
def test_fetch_of_the_whole_of_one_and_of_some(user, mixed, choice, indices):
    user.grid("fetch", "--to", ".", *(word.format(mixed) for word in choice))
    assert contents(user.folder) == {
        name: text for i in indices for name, text in {
            f"part{i}": f"{i}\n", f"grid-{mixed}_{i}.out": f"out{i}\n",
            f"grid-{mixed}_{i}.err": f"err{i}\n"}.items()}


def test_results_are_for_the_owner_alone(federation, user, mixed):
    stranger = federation.add_user("stranger")
    own = stranger.submit("--hold", "--", "true")
    first = user.client.get(f"/v1/jobs/{mixed}/results?from=3&to=3")["results"]
    assert [result["id"] for result in first] == [f"{mixed}_3"]
    wanted = {"sets": [first[0]["outputs"]], "hashes": first[0]["files"][0]["chunks"]}
    assert user.client.request("POST", f"/v1/jobs/{mixed}/chunks", wanted).status == 200
    for job_id in (mixed, own):
        assert stranger.client.request("POST", f"/v1/jobs/{job_id}/chunks", wanted).status == 404
    assert refusal(stranger, "fetch", mixed)["code"] == "not_found"


def test_colliding_elements_go_apart_and_the_safety_rules_hold(user, lab):
    write(user.folder, {"job.sh": f"""#!/bin/sh
#SBATCH -o log.txt
echo said {INDEX}; mkdir empty
if [ {INDEX} = 4 ]; then echo alone >own; exit; fi
echo {INDEX} >result; echo x >.profile
"""})
    job_id = user.submit("--array", "1-4", "job.sh")
    user.grid("wait", job_id)
    outside = lab.folder("outside")
    (user.folder / f"{job_id}_1").symlink_to(outside)
    write(user.folder, {f"{job_id}_2/result": "mine"})
    report = json.loads(user.grid("fetch", "--json", job_id, status=1).stdout)
    withheld = {item["path"]: item["reason"] for item in report["withheld"]}
    assert [withheld[f"{job_id}_{path}"] for path in ("1/result", "2/result", "3/.profile")] == [
        "obstructed", "exists", "dotfile"]
    assert not list(outside.iterdir()) and made(user.folder)[f"{job_id}_2/result"] == "mine"

    (user.folder / f"{job_id}_1").unlink()
    (user.folder / "job.sh").unlink()
    user.grid("fetch", "--overwrite", job_id)
    assert made(user.folder) == {
        "own": "alone\n", **{f"{job_id}_{i}/result": f"{i}\n" for i in (1, 2, 3)},
        **{f"{job_id}_{i}/log.txt": f"said {i}\n" for i in (1, 2, 3, 4)}}
    assert (user.folder / "empty").is_dir() and user.json("fetch", job_id)["written"] == []

    home = lab.folder("home")
    user.grid("submit", "--wait", "--array", "1-2", "--", *shell("echo >result"), cwd=home,
              env={"HOME": home})
    assert [re.sub(r"\d+", "N", path) for path in made(home)] == ["grid-N/N_N/result"] * 2


def test_the_limit_holds_over_both_sites_and_can_be_raised(user, flags):
    job_id = array(user, "1-8%2", f"echo live{INDEX}; {gate(flags / 'go')}")
    await_counts(user, job_id, running=2, pending=6)
    assert "array of 8: 2 running, 6 pending" in user.grid("jobs").stdout
    assert "--state completed" in refusal(user, "fetch", job_id)["hint"]
    until(lambda: user.grid("logs", job_id).stdout == "live1\nlive2\n")
    user.grid("modify", job_id, "--array-limit", "5")
    await_counts(user, job_id, running=5, pending=3)
    assert re.search("At once +at most 5", user.grid("show", job_id).stdout)
    sites = {job["id"]: job["site"] for job in user.json("jobs", job_id, "--state", "running")}
    assert set(sites.values()) == {"a", "b"}

    user.grid("hold", job_id, "--state", "pending")
    at_b = {element for element, site in sites.items() if site == "b"}
    user.grid("cancel", "--site", "b")
    await_counts(user, job_id, running=5 - len(at_b), cancelled=len(at_b), held=3)
    assert {job["id"] for job in user.json("jobs", job_id, "--state", "cancelled")} == at_b
    user.grid("cancel", f"{job_id}_7")
    user.grid("release", f"{job_id}_8")
    assert "done for 1 element" in user.grid("cancel", "--state", "held").stderr
    (flags / "go").touch()
    await_counts(user, job_id, completed=6 - len(at_b), cancelled=len(at_b) + 2)


def test_wait_shows_progress_and_logs_follow_in_order(user, flags):
    job_id = array(user, "1-4", f"echo a{INDEX}; [ {INDEX} != 2 ] || {gate(flags / 'go')};"
                                f"echo b{INDEX}")
    await_counts(user, job_id, completed=3, running=1)
    screen = on_terminal(user, "wait", job_id)
    follower = user.popen("logs", "-f", job_id)
    assert [follower.stdout.readline() for _ in range(3)] == ["a1\n", "b1\n", "a2\n"]
    # Its second line comes after three seconds, by when the terminal has had its first.
    other = user.submit("--hold", "--", "true")
    waiter = user.popen("wait", job_id, other)
    assert waiter.stderr.readline() == "3 of 5 finished (60%): 3 completed, 1 running, 1 held\n"
    user.grid("release", other)
    until(lambda: waiter.stderr.readline().startswith("4 of 5 finished (80%)"))
    (flags / "go").touch()
    assert re.search(r"\r\x1b\[K\S*3 of 4 finished \(75%\): 3 completed, 1 running", screen())
    assert follower.stdout.read() == "b2\na3\nb3\na4\nb4\n"
    assert (follower.wait(60), waiter.wait(60)) == (0, 0)


def test_submit_wait_exits_as_the_first_failed_element(user):
    done = user.grid("submit", "--wait", "--array", "0-6:2", "--",
                     *shell(f"echo {INDEX} | tee f{INDEX}; exit {INDEX}"), status=2)
    assert done.stdout == "0\n2\n4\n6\n" and "1 completed, 3 failed" in done.stderr
    assert made(user.folder) == {f"f{i}": f"{i}\n" for i in (0, 2, 4, 6)}


def test_a_million_elements_are_watched_and_cancelled_as_one(user):
    assert "1000000 elements" in user.grid("submit", "--dry-run", "--array", "1-1000000", "--",
                                           "true").stderr
    job_id = array(user, "1-1000000", "true", "--hold")
    assert "1000000 jobs have not" in refusal(user, "wait", "--timeout", "0s", job_id)["message"]
    assert "1000000 cancelled" in user.grid("cancel", job_id).stderr
    assert "1000000 jobs did not" in refusal(user, "wait", job_id)["message"]
    assert user.grid("logs", job_id).stdout == ""
    assert "no files" in refusal(user, "fetch", job_id)["message"]


def test_many_elements_come_home(user):
    count = size(20, 4500)
    job_id = array(user, f"1-{count}", f"echo {INDEX} | tee result")
    user.grid("wait", job_id, timeout=900)
    assert user.json("fetch", job_id)["elements"] == count
    assert made(user.folder) == {f"{job_id}_{i}/result": f"{i}\n" for i in range(1, count + 1)}
    assert user.grid("logs", job_id).stdout.split() == [str(i) for i in range(1, count + 1)]


def test_a_pipeline_goes_on_once_its_failed_elements_are_mended(user, flags):
    ids = submit_graph(
        user,
        {"name": "report", "stage_in": "job:sum", "command": ["cat", "total"], "site": "a"},
        {"name": "sum", "stage_in": "job:parts", "site": "b",
         "command": shell("cat */part | sort | tr -d '\\n' >total")},
        {"name": "parts", "array": "1-4", "command": shell(
            f"echo {INDEX} >>{flags}/runs; echo {INDEX} >part;"
            f"[ $(({INDEX} % 2)) = 1 ] || [ -e {flags}/mended ]")},
        {"name": "alarm", "dependency": "afternotok:parts", "command": ["true"]})
    assert list(ids) == ["report", "sum", "parts", "alarm"]
    user.grid("wait", *ids.values(), status=1)
    assert [user.job(job_id)["state"] for job_id in ids.values()] == [
        "cancelled", "cancelled", "failed", "completed"]
    shown = user.grid("show", ids["sum"]).stdout
    assert re.search(rf"Reason .*\b{ids['parts']}", shown)
    assert re.search(rf"{ids['parts']} +afterok +broken +hands on its files", shown)

    (flags / "mended").touch()
    done = user.grid("requeue", "--failed", "--with-dependants", ids["parts"])
    assert "done for 2 elements" in done.stderr and "revived 2 dependants" in done.stderr
    user.grid("wait", ids["parts"], ids["sum"], ids["report"])
    assert user.grid("logs", ids["report"]).stdout == "1234"
    assert sorted((flags / "runs").read_text().split()) == ["1", "2", "2", "3", "4", "4"]


def test_failed_elements_get_a_new_request_and_dependants_can_be_revived_late(user):
    parts = array(user, "1-3", f"[ {INDEX} = 1 ] || [ $GRID_CPUS = 2 ]")
    child = user.submit("--dependency", f"afterok:{parts}", "--", "true")
    paired = array(user, "1-2", "true", "--dependency", f"aftercorr:{parts}")
    user.grid("wait", parts, child, paired, status=1)
    assert re.search(rf"{paired}_2 +cancelled .* job {parts}_2 failed",
                     user.grid("show", paired).stdout)
    assert "--failed --hold" in refusal(user, "modify", parts, "--cpus", "2")["hint"]
    said = user.grid("requeue", "--hold", "--with-dependants", f"{parts}_2").stderr
    assert f"job {child} is cancelled again: job {parts}_3 failed" in said
    assert "as held: it is held" in refusal(user, "requeue", "--hold", f"{parts}_2")["message"]
    user.grid("requeue", "--hold", "--failed", parts)
    assert counts(user, parts) == {"completed": 1, "held": 2}
    user.grid("modify", parts, "--cpus", "2")
    user.grid("release", parts)
    user.grid("wait", parts)
    said = user.grid("requeue", "--failed", "--with-dependants", parts, child).stderr
    assert f"revived 1 dependant: {child}" in said and "again" not in said
    user.grid("wait", child, paired)


def test_dependencies_and_retries_from_the_command_line(user, flags):
    first = array(user, "1-2", f"[ {INDEX} = 1 ] || {gate(flags / 'go')}; echo {INDEX} >f{INDEX}")
    flaky = user.submit("--retries", "2", "--", *shell("[ $GRID_ATTEMPT = 3 ]"))
    paired = array(user, "1-2", "true", "--dependency", f"aftercorr:{first}")
    write(user.folder, {"job.sh": "#!/bin/sh\nls; cat f1 f2\n", "unsent": ""})
    last = user.submit("--dependency", f"afterok:{flaky},after:{first}_2", "--dependency",
                       f"afterany:{paired}", "--stage-in", f"job:{first}", "job.sh")
    await_counts(user, paired, completed=1, pending=1)
    assert len(user.finish(flaky)["attempts"]) == 3
    until(lambda: re.search(rf"{flaky} +afterok +met", user.grid("show", last).stdout))
    assert re.search(rf"{paired} +afterany +waiting", user.grid("show", last).stdout)
    (flags / "go").touch()
    user.grid("wait", last)
    listed = user.grid("logs", last).stdout.split()
    assert listed[-2:] == ["1", "2"] and "unsent" not in listed


def test_a_graph_can_be_repeated_reordered_and_grown_under_one_key(user):
    one = {"name": "one", "command": ["true"]}
    two = {"name": "two", "command": ["true"], "dependency": "afterok:one"}
    three = {"name": "three", "command": ["true"], "dependency": ["afterok:two", "after:one"]}
    ids = submit_graph(user, one, two, options=["--key", "night"])
    again = submit_graph(user, three, two, one, options=["--key", "night"])
    assert again == {**ids, "three": again["three"]}
    jobs = user.json("submit", "--key", "night", "--graph", "-",
                     input=as_on_windows(lines_of(two, three, one)))
    assert [(job["name"], job["id"]) for job in jobs] == [
        (name, again[name]) for name in ("two", "three", "one")]
    user.grid("wait", *again.values())


def test_lines_of_a_batch_can_wait_for_earlier_ones(user):
    sweep = {"name": "sweep", "command": ["true"], "hold": True}
    *parents, child = user.submit("--batch", "-", input=lines_of(
        sweep, {**sweep, "array": "1-3", "array_limit": 2, "retries": 1},
        {"command": ["true"], "dependency": "afterok:sweep"})).split()
    assert [each["job"] for each in user.job(child)["dependencies"]] == parents
    assert user.job(parents[1])["array"].items() >= {"indices": "1-3", "limit": 2}.items()


@pytest.mark.parametrize("task, line, cause", [
    ({"name": "b", "dependency": "afterok:first"}, 1, "cycle: first -> b -> first"),
    ({"name": "b", "stage_in": "job:lost"}, 2, "Did you mean last?"),
    ({"name": "first"}, 2, "on line 1"), ({}, 2, '"name"'),
    ({"name": "b", "cpus": 99}, 2, "99"), ({"name": "b", "array": "3-1"}, 2, "3-1"),
    ({"name": "b", "dependency": "afterok:999999"}, 2, "999999"),
    ({"name": "b", "dependency": "last"}, 2, "Write afterok:last"),
    ({"name": "b", "array": "1-2", "dependency": "after:b_1"}, 2, "element of a task"),
], ids=["cycle", "unknown", "twice", "unnamed", "too big", "indices", "no such id", "no type",
        "element"])
def test_a_faulty_graph_is_refused_whole_by_its_line(user, task, line, cause):
    before = len(user.json("jobs", "--all"))
    write(user.folder, {"graph": lines_of(*({"command": ["true"], **each} for each in (
        {"name": "first", "dependency": "afterok:b"}, task, {"name": "last"})))})
    error = refusal(user, "submit", "--graph", "graph")
    assert error["message"].startswith(f"graph: line {line}: ") and cause in error["text"]
    assert len(user.json("jobs", "--all")) == before


def test_a_dry_run_of_a_graph_names_its_tasks(user):
    shown = user.grid("submit", "--dry-run", "--graph", "-", input=lines_of(
        {"name": "late", "command": ["true"], "stage_in": "job:early"},
        {"name": "early", "command": ["true"], "array": "1-9"})).stdout
    assert re.findall(r"^Task +(\w+)", shown, re.M) == ["late", "early"]
    assert user.json("jobs", "--all", "--name", "early") == []


@pytest.mark.parametrize("options, cause", [
    (["--array", "1-x"], "--array"), (["--array-limit", "2"], "array"),
    (["--retries", "101"], "100"), (["--dependency", "ok:1"], "afterok"),
    (["--stage-in", "job:"], "missing"), (["--stage-in", "job:mesh"], "job:42"),
], ids=lambda value: "".join(value))
def test_a_bad_option_is_refused_with_the_cause(user, options, cause):
    assert cause in refusal(user, "submit", *options, "--", "true")["text"]
