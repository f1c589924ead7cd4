"""Application templates, with a solver of the tests' own. Real ones are in test_solvers.py, and
the faults of templates and parameters in tests/unit/test_templates.c."""
import json

import pytest

from cli_support import as_on_windows, contents, lines_of, refusal, workplace, write
from harness import openapi, program, run, until
from harness.played import file_set

# The solver prints its arguments, and then does what the file `deck` says.
SOLVER = r"""#!/bin/bash
for word; do printf '[%s]' "$word"; done
echo " ${FLAVOUR-plain} ${LOADED-bare}"
. "./$1"
"""

TEMPLATE = """<?xml version="1.0"?>
<application name="probe" version="{version}">
  <title>Übung</title>
  <parameter name="deck" type="file" extension=".in"><help>What to do</help></parameter>
  <parameter name="word" type="text" optional="yes" repeat="yes"/>
  <parameter name="steps" type="integer" min="1" max="9" default="{version}"/>
  <parameter name="tolerance" type="number" min="0" optional="yes" unit="m"/>
  <parameter name="licensed" type="flag"/>
  <resources cpus="2" memory="64M" time="5m"/>
  <licence name="seat" count="${{steps}}" if="licensed"/>
  <input path="${{deck.stem}}.extra" optional="yes"/>
  <env name="FLAVOUR">template</env>
  <env name="SEATS">none</env>
  <env name="SEATS" if="licensed">${{steps}}</env>
  <step program="solver">
    <arg>${{deck}}</arg>
    <arg>--steps=${{steps}}</arg>
    <arg>${{tolerance}}</arg>
    <arg>${{word}}</arg>
    <arg>${{job.cpus}}</arg>
    <fail-on contains="*ERROR"/>
    <fail-on matches="residual +nan$" file="${{deck.stem}}.log"/>
    <require contains="converged"/>
  </step>
  <step program="cat" stdin="${{deck.stem}}.extra" if="tolerance"/>
  <step program="echo"><arg>last step</arg></step>
  <output path="${{deck.stem}}.out" required="yes"/>
  <site name="bench">
    <program name="solver">bash {solver}</program>
    <env name="FLAVOUR">bench</env>
  </site>
</application>
"""

GOOD = 'echo converged; echo result > "./${1%.in}.out"; touch scratch\n'


def gateway(federation, site, *args, **options):
    return run(program("grid-gateway"), *args, "--dir", federation.site_dir(site), **options)


def add(federation, xml, *options):
    return federation.json("admin", "app", "add", "-", *options, input=xml)


@pytest.fixture(scope="module")
def solver(module_lab):
    path = module_lab.folder("solver") / "solver"
    path.write_text(SOLVER)
    path.chmod(0o755)
    return path


@pytest.fixture(scope="module")
def federation(module_lab, solver):
    """`desk` has every version of the application, `bench` has one, and `bare` has none."""
    federation = module_lab.federation("bare:local:64", "bench:local:8", "desk:local:32")
    with (federation.site_dir("desk") / "gateway.conf").open("a") as settings:
        settings.write(f"[applications]\nprobe.program.solver = {solver}\n"
                       "probe/2.env.FLAVOUR = second\nprobe.env.FLAVOUR = desk\n"
                       "probe.setup = export LOADED=module\nprobe = yes\n")
    gateway(federation, "desk", "reload")
    gateway(federation, "bench", "app", "probe/1")
    for version in (1, 2):
        add(federation, as_on_windows(TEMPLATE.format(version=version, solver=solver)))
    until(lambda: [each["sites"] for each in federation.admin.get("/v1/applications")[
        "applications"]] == [["bench", "desk"], ["desk"]])
    return federation


@pytest.fixture
def user(federation):
    user = workplace(federation)
    write(user.folder, {"a.in": GOOD})
    return user


def start(user, *args):
    return user.grid("app", "run", *args).stdout.strip()


def output(user, job_id):
    job = user.finish(job_id)
    assert job["state"] == "completed", job["reason"]
    return user.grid("logs", job_id).stdout


def test_a_run_sends_its_inputs_runs_its_steps_and_brings_home_its_outputs(user):
    write(user.folder, {"a.extra": "from stdin\n", "private": "not sent"})
    done = user.grid("app", "run", "probe", f"deck={user.folder}/a.in", "tolerance=1e-6", "--wait",
                     "--site=desk", "--json")
    job = json.loads(done.stdout)
    assert ("[a.in][--steps=1][1e-6][2] desk module\nconverged\nfrom stdin\nlast step\n"
            in done.stderr and "sent 2 files" in done.stderr)
    assert contents(user.folder)["a.out"] == "result\n" and "scratch" not in contents(user.folder)
    assert job["name"] == "probe" and job["request"].items() >= {
        "application": "probe/1", "cpus": 2, "memory_mib": 64, "time_s": 300}.items()
    openapi.check_reply("GET", "/v1/jobs/{id}", user.client.request("GET", f"/v1/jobs/{job['id']}"))


def test_parameters_stay_arguments(user, folder):
    words = [f"$(touch {folder}/a)", f"x; touch {folder}/b", "two  words", "*", "", "a\nb", "'\"\\",
             "${job.cpus} ${steps} $$ {index}", "中文"]
    write(user.folder, {"-[r]f *.in": GOOD})
    job = start(user, "probe", "deck=-[r]f *.in", *[f"word={word}" for word in words], "--cpus=3",
                "--site=desk")
    assert output(user, job).startswith(
        "[./-[r]f *.in][--steps=1]" + "".join(f"[{word}]" for word in words) + "[3] desk")
    user.grid("fetch", job)
    assert "-[r]f *.out" in contents(user.folder) and not contents(folder)


def test_each_site_runs_its_own_command_and_only_the_versions_that_it_has(user):
    jobs = [start(user, "probe", "deck=a.in", "--site=bench"), start(user, "probe/2", "deck=a.in")]
    assert [output(user, job).splitlines()[0] for job in jobs] == [
        "[a.in][--steps=1][2] bench bare", "[a.in][--steps=2][2] second module"]
    error = refusal(user, "app run", "probe/2", "deck=a.in", "--site=bench,bare")
    assert error["code"] == "unplaceable" and "lacks the application probe/2" in error["text"]


def test_a_changed_job_keeps_its_application_and_gets_its_new_size(user):
    job = start(user, "probe", "deck=a.in", "--hold")
    assert "lacks the application" in refusal(user, "modify", job, "--site=bare")["text"]
    user.grid("modify", job, "--cpus=4")
    user.grid("release", job)
    assert output(user, job).startswith("[a.in][--steps=1][4]")


FAILURES = {
    "echo ' *ERROR   in line 7' >&2; " + GOOD: (1, "solver printed: *ERROR in line 7"),
    "echo '*ERROR:'; echo no mesh; exit 7": (7, "solver printed: *ERROR: no mesh"),
    r"printf 'x\0\nresidual  nan\r\n' > a.log; " + GOOD: (1, "solver wrote in a.log: residual nan"),
    "touch a.out": (1, 'solver never printed "converged"'),
    "echo converged": (1, "the output a.out was not written"),
    "exit 3": (3, "the step solver failed"),
    "kill -SEGV $$": (None, "it was killed by signal 11 (SEGV); the step solver failed"),
}


def test_a_solver_that_exits_0_still_fails_with_the_line_as_the_reason(user):
    jobs = []
    for deck in FAILURES:
        write(user.folder, {"a.in": deck})
        jobs.append(start(user, "probe", "deck=a.in"))
    for job_id, (status, reason) in zip(jobs, FAILURES.values()):
        job = user.finish(job_id)
        assert (job["state"], job["exit_code"]) == ("failed", status)
        assert job["reason"].endswith(reason)
    assert "last step" not in user.grid("logs", jobs[0]).stdout


def test_signals_and_limits_reach_the_solver(user, folder):
    write(user.folder, {"a.in": f"trap 'kill $!' USR1; sleep 60 & touch {folder}/$GRID_JOB_ID\n"
                                f"wait; {GOOD}"})
    signalled, late = [start(user, "probe", "deck=a.in", f"--time={time}") for time in ("1m", "1s")]
    until((folder / signalled).exists)
    user.grid("signal", signalled, "USR1")
    assert "last step" in output(user, signalled) and user.finish(late)["state"] == "timeout"


def test_what_an_earlier_run_left_neither_passes_nor_fails_a_job(user):
    write(user.folder, {"a.log": "residual nan\n", "b.in": "echo converged", "b.out": "old"})
    jobs = [start(user, "probe", f"deck={deck}", "--in-place") for deck in ("a.in", "b.in")]
    assert "last step" in output(user, jobs[0])
    assert user.finish(jobs[1])["reason"].endswith("the output b.out was not written")


def test_such_a_failure_counts_for_retries_and_dependencies(user):
    write(user.folder, {"once.in": "[ $GRID_ATTEMPT = 1 ] && echo '*ERROR'; " + GOOD,
                        "bad.in": "echo '*ERROR'; " + GOOD})
    retried = start(user, "probe", "deck=once.in", "--retries=1")
    bad = start(user, "probe", "deck=bad.in")
    after_ok, after_failure = [start(user, "probe", "deck=a.in", f"--dependency={kind}:{bad}")
                               for kind in ("afterok", "afternotok")]
    assert [each["outcome"] for each in user.finish(retried)["attempts"]] == ["failed", "completed"]
    assert [user.finish(job)["state"] for job in (after_ok, after_failure)] == ["cancelled",
                                                                                "completed"]


def test_an_input_may_come_from_a_parent(user):
    parent = user.submit("--", "cp", "a.in", "made.in")
    good, bad = [start(user, "probe", f"deck={deck}", f"--stage-in=job:{parent}")
                 for deck in ("made.in", "other.in")]
    assert output(user, good).startswith("[made.in]")
    assert user.finish(bad)["reason"].endswith("the input other.in is missing")


def test_a_task_of_a_graph_may_be_an_application(user):
    tasks = [{"name": "solve", "app": ["probe", "deck=a.in"], "cpus": 1},
             {"name": "read", "command": ["cat", "a.out"], "stage_in": ["job:solve"]}]
    solve, read = user.json("submit", "--graph=-", input=lines_of(*tasks))
    assert output(user, solve["id"]).startswith("[a.in][--steps=1][1]")
    assert output(user, read["id"]) == "result\n"
    faulty = lines_of(tasks[0], {"name": "bad", "app": ["probe", "deck=a.in", "steps=0"]})
    assert 'line 2: parameter "steps"' in refusal(user, "submit", "--graph=-", input=faulty)["text"]


def test_an_array_sweeps_files_and_numbers(user):
    write(user.folder, {"c02.in": GOOD, "c04.in": GOOD})
    sweep = ["probe", "deck=c{index:2}.in", "steps={index}"]
    job = start(user, *sweep, "--array=2,4")
    assert [output(user, f"{job}_{n}").split("[2]")[0] for n in (2, 4)] == [
        "[c02.in][--steps=2]", "[c04.in][--steps=4]"]
    user.finish(job)
    user.grid("fetch", job)
    assert {"c02.out", "c04.out"} <= set(contents(user.folder))
    assert "no file c03.in" in refusal(user, "app run", *sweep, "--array=2-4")["text"]
    assert "10 is above the maximum" in refusal(user, "app run", *sweep, "--array=2,10")["text"]


def test_a_job_holds_its_templates_licences(user):
    assert "seat" in refusal(user, "app run", "probe", "deck=a.in", "licensed=yes")["text"]
    user.grid("admin", "licence", "add", "seat", "--total=3")
    write(user.folder, {"a.in": GOOD + 'echo "$SEATS seats"'})
    job = user.json("app", "run", "probe", "deck=a.in", "licensed=yes", "steps=3", "--licence=seat")
    assert job["request"]["licences"] == {"seat": 3} and "3 seats" in output(user, job["id"])


@pytest.mark.parametrize("words, message", [
    (["prob"], 'no application "prob" Did you mean "probe"?'),
    (["probe/3"], "Its versions are: 1, 2."),
    (["probe"], 'needs the parameter "deck" "grid app show probe" lists its parameters.'),
    (["probe", "deck=b.in"], "there is no file b.in"),
    (["probe", "deck=../a.in"], "outside the current folder"),
    (["probe", "deck=a.in", "word=-x"], "would be taken for an option"),
    (["probe", "deck=a.in", "steps=2", "steps=3"], '"steps": it takes a single value'),
    (["probe", "deck=a.in", "--no-stage"], 'the job is sent no file "a.in"'),
])
def test_a_faulty_run_is_refused_and_submits_nothing(user, words, message):
    assert message in " ".join(refusal(user, "app run", *words, "--name=faulty")["text"].split())
    assert user.client.get("/v1/jobs?all=true&name=faulty")["jobs"] == []


def test_a_dry_run_says_what_would_run(user):
    done = user.grid("app", "run", "probe", "deck=a.in", "word=a b", "--dry-run")
    assert "would run: solver a.in --steps=1 'a b'" in done.stderr
    assert "nothing was submitted" in done.stderr


def test_a_form_needs_only_the_api(federation):
    client = federation.admin
    reply = client.request("GET", "/v1/applications/probe?version=2")
    openapi.check_reply("GET", "/v1/applications/{name}", reply)
    assert reply.json["parameters"][2] == {
        "name": "steps", "type": "integer", "min": 1, "max": 9, "default": 2, "required": False,
        "repeat": False, "allow_options": False}
    values = {"deck": "d.in", "steps": 7, "word": ["x", "y"], "licensed": False}
    reply = client.request("POST", "/v1/applications/probe/check", {"parameters": values})
    openapi.check_reply("POST", "/v1/applications/{name}/check", reply)
    assert [(each["path"], each["optional"]) for each in reply.json["inputs"]] == [
        ("d.in", False), ("d.extra", True)]
    job = {"application": {"name": "probe", "parameters": values},
           "inputs": client.post("/v1/filesets", file_set(**{"d.in": GOOD.encode()}))["id"]}
    job_id = client.post("/v1/jobs", {"jobs": [job]})["jobs"][0]["id"]
    assert output(federation, job_id).startswith("[d.in][--steps=7][x][y][2]")

    for faulty in ({"application": {**job["application"], "steps": [{"command": ["id"]}]}},
                   {"application": {"name": "probe", "parameters": {**values, "steps": 10}}},
                   {"command": ["id"]}, {"inputs": None}):
        reply = client.request("POST", "/v1/jobs", {"jobs": [job, {**job, **faulty}]})
        assert (reply.code, reply.json["error"]["index"]) == ("invalid_input", 1)


def test_list_and_show(user):
    assert [line.split() for line in user.grid("app", "list").stdout.splitlines()
            if line.startswith("probe")] == [["probe", "1", "yes", "bench,", "desk", "Übung"],
                                             ["probe", "2", "-", "desk", "Übung"]]
    lines = user.grid("app", "show", "probe").stdout.splitlines()
    shown = [" ".join(line.split()) for line in lines]
    assert {"deck (required) file (*.in) What to do", "steps 1 integer from 1 to 9 -"} <= set(shown)
    assert add(user, user.grid("app", "show", "probe/2", "--xml").stdout) == user.json(
        "app", "show", "probe/2")


def test_a_version_does_not_change_under_its_jobs(federation, user):
    def echo(version, text):
        return (f'<application name="echo" version="{version}">'
                f'<step program="echo"><arg>{text}</arg></step></application>')

    def versions():
        return {each["version"]: each["default"] for each in user.json("admin", "app", "list")
                if each["name"] == "echo"}

    write(user.folder, {"echo.xml": echo(1, "first")})
    add(user, echo(1, "first"))
    error = refusal(user, "app run", "echo")
    assert error["code"] == "unplaceable" and "grid up --app echo" in error["hint"]
    federation.up("--app", "bare:echo.xml", cwd=user.folder)
    job = start(user, "echo", "--hold", "--key=echo")
    assert refusal(user, "admin app add", "-", input=echo(1, "other"))["code"] == "already_exists"
    add(user, echo(2, "second"))
    add(user, echo(3, "third"), "--default")
    assert versions() == {"1": False, "2": False, "3": True}
    user.grid("admin", "app", "set", "echo/1", "--default")
    assert versions() == {"1": True, "2": False, "3": False}
    user.grid("admin", "app", "remove", "echo/1")
    assert versions() == {"2": False, "3": True}
    user.grid("admin", "app", "remove", "echo")
    repeat = user.client.post("/v1/jobs", {"jobs": [{"key": "echo",
                                                     "application": {"name": "echo"}}]})
    user.grid("release", job)
    assert (repeat["jobs"][0]["id"], versions(), output(user, job)) == (job, {}, "first\n")
    assert user.job(job)["site"] == "bare"


def test_a_faulty_template_is_refused_by_line(user):
    write(user.folder, {"secret": "hidden words", "latin.xml": "<application>\n\udcfc",
                        "entity.xml": f'\n<!DOCTYPE a [<!ENTITY s SYSTEM "{user.folder}/secret">]>'
                                      '\n<application name="&s;" version="1"/>'})
    assert [refusal(user, "admin app add", name)["message"] for name in ("entity.xml", "latin.xml")
            ] == ["entity.xml, line 2: a template cannot have a DTD or declare entities",
                  "latin.xml, line 2: the text is not UTF-8"]
    assert refusal(user, "admin app add", "-", input=" " * 70000)["code"] == "too_large"


@pytest.mark.parametrize("line, message", [
    ("porbe.setup = module load x", 'no line says "porbe = yes"'),
    ("probe.command = x", "expected NAME or NAME/VERSION"),
    ("probe/2 = maybe", "neither yes nor no"),
    ("probe/2 = no", '"probe = yes" includes probe/2'),
    ("probe.program.x = 'open", "quotes closed"),
])
def test_a_sites_faulty_line_is_named(federation, folder, line, message):
    settings = (federation.site_dir("desk") / "gateway.conf").read_text() + line + "\n"
    (folder / "gateway.conf").write_text(settings)
    said = run(program("grid-gateway"), "reload", "--dir", folder, status=1).stderr
    assert f"line {len(settings.splitlines())}: " in said and message in said
