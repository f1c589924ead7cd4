"""The names that scripts outside the project depend on, each used once.

Other files test what lies behind them, and the adapters that need a cluster. A release may add to
this one, but a change that makes it fail breaks those scripts.
"""
import gzip
import json
import re
import signal
from datetime import datetime, timedelta, timezone

import pytest

from cli_support import contents, lines_of, refusal, run_job, workplace, write
from harness import Federation, User, alive, program, run, until
from harness.scratch import BIN
from url_servers import Web

TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"
JOB = {"id", "name", "user", "account", "queue", "state", "reason", "site", "exit_code", "signal",
       "request", "submitted_at", "started_at", "finished_at"}
PARTS = ["postgres", "api", "scheduler", "api-2", "scheduler-2", "gateway-a", "gateway-b"]


@pytest.fixture(scope="module")
def federation(module_lab):
    federation = Federation(module_lab)
    federation.up("--port", federation.port, "--site", "a:local:8", "--site", "b:local:8",
                  "--site-env", "a:COLOUR=red", "--standby")
    return federation


@pytest.fixture
def user(federation):
    return workplace(federation)


def has(thing, **fields):
    return {key: thing[key] for key in fields} == fields


def names(things):
    return [thing["name"] for thing in things]


def test_programs_and_front_ends_are_where_the_build_leaves_them():
    assert {"grid", "grid-metasched", "grid-gateway"} <= {file.name for file in BIN.iterdir()}
    assert {"sbatch", "squeue", "scancel", "sacct", "sinfo", "scontrol", "sacctmgr", "srun"} <= {
        file.name for file in (BIN.parent / "compat").iterdir()}


def test_up_has_a_pid_file_for_each_part_and_a_standby_on_the_next_port(federation):
    assert [part for part in PARTS if not alive(federation.pid(part))] == []
    assert f"https://127.0.0.1:{federation.port + 1}" in federation.config.read_text()
    assert {service["name"]: service["state"]
            for service in federation.json("admin", "status")["services"]} == {
        "api": "serving", "api-2": "serving", "scheduler": "leading", "scheduler-2": "standby"}


def test_sites(user):
    sites = user.json("sites")
    assert names(sites) == ["a", "b"]
    assert has(sites[0], adapter="local", state="up", cpus=8, cpus_free=8)


def test_exit_statuses_and_where_errors_go(user):
    for status, args in (1, ["show", "999999"]), (2, ["show"]):
        done = user.grid(*args, status=status)
        assert done.stderr and not done.stdout


def test_login_keeps_its_settings_and_key_under_xdg_config_home(federation, user, folder):
    env = {"GRID_CONFIG": None, "XDG_CONFIG_HOME": folder}
    user.grid("login", user.grid("admin", "user", "add", "xavier").stdout.strip(), env=env)
    assert user.json("whoami", env=env)["name"] == "xavier"
    assert "PRIVATE KEY" in (folder / "gridspan/client.pem").read_text()
    assert federation.url in (folder / "gridspan/client.conf").read_text()


def test_a_script_runs_in_a_copy_of_its_folder_and_its_files_come_home(user, folder):
    write(user.folder, {
        "job.sh": '#!/bin/sh\nls -A\necho "$1 $COLOUR $GIVEN $PASSED ${OWN-none}" >&2\n'
                  'echo $GRID_JOB_ID $GRID_SITE $GRID_ATTEMPT $GRID_CPUS '
                  '$(wc -l <"$GRID_NODEFILE") >made\n',
        "sent": "", ".dotfile": "", "ignored": "", ".gridignore": "ignored\n"})
    job_id = user.submit("--site", "a", "--cpus", "2", "--env", "GIVEN=1", "--env", "PASSED",
                         "job.sh", "argument", env={"PASSED": "2", "OWN": "3"})
    assert job_id.isdigit()
    streams = ("job.sh\nsent\n", "argument red 1 2 none\n")
    for follow in ["-f"], []:
        done = user.grid("logs", *follow, job_id)
        assert (done.stdout, done.stderr) == streams
    user.grid("wait", "--timeout", "1m", job_id)
    user.grid("fetch", job_id, "--to", folder)
    assert contents(folder) == {"made": f"{job_id} a 1 2 1\n", f"grid-{job_id}.out": streams[0],
                                f"grid-{job_id}.err": streams[1]}
    user.grid("fetch", job_id, cwd=folder)
    assert (user.folder / "made").exists()

    job = user.json("show", job_id)
    assert JOB <= set(job)
    assert has(job, id=job_id, name="job.sh", user="admin", queue="normal", state="completed",
               site="a", exit_code=0, signal=None)
    for field in "submitted_at", "started_at", "finished_at":
        assert re.fullmatch(TIME, job[field])
    attempt, = job["attempts"]
    assert has(attempt, site="a", outcome="completed") and attempt["local_id"]
    listed, = [row for row in user.json("jobs", "--all", "--state", "completed", "--user", "admin")
               if row["id"] == job_id]
    assert {key: listed[key] for key in JOB} == {key: job[key] for key in JOB}
    assert job_id not in [row["id"] for row in user.json("jobs")]


def test_arrays_dependencies_and_staging(user):
    write(user.folder, {"named": "", "staged": "", "other": ""})
    array = user.submit("--array", "1-2%1", "--stage-out", "*.dat", "--", "sh", "-c",
                        "echo $GRID_ARRAY_INDEX | tee out.dat scratch")
    child = user.submit("--dependency", f"afterok:{array}", "--stage-in", f"job:{array}",
                        "--stage-in", "staged", "--", "ls", "-d", "named", ".")
    assert user.finish(child)["state"] == "completed"
    assert user.json("show", f"{array}_2")["id"] == f"{array}_2"
    user.grid("fetch", array)
    assert {name: text for name, text in contents(user.folder).items() if "grid-" not in name} == {
        f"{array}_1/out.dat": "1\n", f"{array}_2/out.dat": "2\n",
        "named": "", "staged": "", "other": ""}


def test_staging_from_and_to_urls(lab, user):
    web = Web(lab)
    run_job(user, "--stage-in", web.add("in", b"text"), "--stage-out", f"*.dat={web.origin}/",
            "--", "cp", "in", "out.dat")
    assert web.files["out.dat"] == b"text"


def test_in_place_no_stage_and_export(user):
    write(user.folder, {"job.sh": '#!/bin/sh\nls\necho "$OWN"\n'})
    assert user.grid("submit", "--wait", "--no-stage", "--export", "all", "job.sh",
                     env={"OWN": "mine"}).stdout == "mine\n"
    run_job(user, "--in-place", "--", "touch", "here")
    assert (user.folder / "here").exists()


@pytest.mark.parametrize("args, status, state", [
    (["--", "sh", "-c", "exit 7"], 7, "failed"),
    (["--time", "1s", "--", "sleep", "60"], 124, "timeout")])
def test_submit_wait_exits_as_the_job_did(user, args, status, state):
    job = json.loads(user.grid("submit", "--wait", "--json", *args, status=status).stdout)
    assert job["state"] == state
    user.grid("wait", job["id"], status=1)


def test_submit_wait_exits_125_for_a_refusal_and_130_for_a_cancel(user):
    user.grid("submit", "--wait", "--cpus", "999", "--", "true", status=125)
    waiting = user.popen("submit", "--wait", "--hold", "--name", "doomed", "--", "true")
    until(lambda: "doomed" in names(user.json("jobs")))
    user.grid("cancel", "--name", "doomed")
    assert waiting.wait(60) == 130


def test_ctrl_c_leaves_the_job(user):
    waiting = user.popen("submit", "--wait", "--hold", "--", "true",  # a background run ignores it
                         preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    job_id = next(found[1] for line in waiting.stderr
                  if (found := re.match(r"job (\d+) is submitted", line)))
    waiting.send_signal(signal.SIGINT)
    waiting.wait(60)
    user.grid("release", job_id)
    user.grid("wait", job_id)


def test_options_of_submit_and_modify(user):
    user.grid("admin", "account", "add", "charged")
    args = ["--name", "n", "--cpus", "2", "--nodes", "1", "--mem", "1.5GiB", "--gpus", "0",
            "--time", "1d12h", "--queue", "urgent", "--account", "charged", "--exclude-site", "a",
            "--priority", "5", "--array", "1-100%10", "--hold", "--no-requeue", "--key", "k"]
    job_id = user.submit(*args, "--", "true")
    assert user.submit(*args, "--", "true") == job_id
    job = user.json("show", job_id)
    assert has(job, name="n", queue="urgent", account="charged", priority=5, state="held")
    assert has(job["request"], cpus=2, nodes=1, memory_mib=1536, gpus=0, time_s=129600,
               exclude_sites=["a"])
    assert has(job["array"], size=100, limit=10)

    user.grid("modify", job_id, "--cpus", "3", "--priority", "6", "--array-limit", "4")
    changed = user.json("show", job_id)
    assert (changed["request"]["cpus"], changed["priority"], changed["array"]["limit"]) == (3, 6, 4)
    user.grid("cancel", job_id)
    user.submit("--dry-run", "--name", "dry", "--", "true")
    assert "dry" not in names(user.json("jobs", "--all"))


def test_batches_units_and_defaults(user):
    amounts = [("90s", 90, "500M", 500), ("30m", 1800, "1g", 1024), ("2h", 7200, "1.5GiB", 1536),
               ("1:02:03", 3723, "1G", 1024)]
    write(user.folder, {"jobs": lines_of({"command": ["true"], "hold": True}, *(
        {"command": ["true"], "cpus": 1, "time": time, "mem": mem, "hold": True}
        for time, _, mem, _ in amounts))})
    ids = user.submit("--batch", "jobs").split("\n")
    plain, *stated = [user.job(job_id)["request"] for job_id in ids]
    assert has(plain, cpus=1, time_s=3600)
    assert [(request["time_s"], request["memory_mib"]) for request in stated] == [
        (seconds, mib) for _, seconds, _, mib in amounts]
    user.grid("cancel", *ids)
    for option in "--time", "--mem":
        assert refusal(user, "submit", option, "30", "--", "true", status=None)["hint"]


def test_inspect_needs_no_federation(lab):
    user = User(lab, None, lab.folder() / "client.conf")
    write(user.folder, {"job.sh": "#SBATCH -J n -N2 -c3 --mem=1G --gres=gpu:1 -t5 -a1-3%2 -d7\n"})
    assert has(user.json("inspect", "job.sh"), dialect="slurm", name="n", nodes=2, cpus_total=6,
               memory_mib_total=2048, gpus_total=2, walltime_s=300, array_indices=[1, 2, 3],
               array_limit=2, dependencies=[{"type": "afterany", "job": "7"}])


def test_hold_release_cancel_and_requeue(user):
    parent = user.submit("--hold", "--", "true")
    child = user.submit("--name", "child", "--dependency", f"afterok:{parent}", "--", "true")
    assert user.json("why", child)["state"] == "pending"
    user.grid("hold", "--state", "pending")
    assert user.job(child)["state"] == "held"
    user.grid("release", "--name", "child")
    user.grid("cancel", parent)
    assert user.finish(child)["state"] == "cancelled"
    user.grid("requeue", "--with-dependants", parent)
    user.grid("wait", parent, child)
    held = user.submit("--hold", "--", "true")
    user.grid("cancel", "--all")
    assert user.job(held)["state"] == "cancelled"


def test_migrate_and_signal(user):
    job_id = user.submit("--site", "a", "--checkpoint", "state", "--", "sh", "-c",
                         "trap 'touch state; grid-checkpoint' USR1; sleep 60 & wait")
    user.await_state(job_id, "running")
    user.grid("migrate", job_id, "--site", "b")
    until(lambda: has(user.job(job_id), site="b", state="running"))
    user.grid("signal", job_id, "KILL")
    assert has(user.finish(job_id), state="failed", signal=signal.SIGKILL)


def test_reservations(user):
    def reserve(*args):
        return user.grid("reserve", *args, "--duration", "30m",
                         env={"TZ": "Etc/GMT-8"}).stdout.strip()

    now = reserve("--cpus", "1", "--site", "b", "--start", "now")
    assert user.job(run_job(user, "--reservation", now, "--", "true"))["site"] == "b"
    day = f"{datetime.now(timezone.utc) + timedelta(days=2):%F}"
    others = [reserve("--part", "a:2", "--part", "b:3", "--start", f"{day}T09:00"),
              *(reserve("--cpus", "1", "--start", start)
                for start in (f"{day}T09:00:00Z", "+2h", "earliest"))]
    listed = {reservation["id"]: reservation for reservation in user.json("reservations")}
    assert set(listed) == {now, *others}
    assert has(listed[others[0]], state="confirmed", start=f"{day}T01:00:00.000Z",
               end=f"{day}T01:30:00.000Z")
    assert listed[others[1]]["start"] == f"{day}T09:00:00.000Z"
    assert [(part["site"], part["cpus"], part["enforced_by"])
            for part in listed[others[0]]["parts"]] == [("a", 2, "federation"),
                                                        ("b", 3, "federation")]
    for reservation in listed:
        user.grid("unreserve", reservation)
    assert user.json("reservations") == []


def test_accounts_users_and_queues(federation, user):
    def admin(*args):
        return user.grid("admin", *args).stdout.strip()

    admin("account", "add", "physics", "--shares", "4")
    admin("account", "add", "optics", "--parent", "physics")
    admin("user", "add", "ada", "--account", "optics")
    ada = federation.login(admin("user", "invite", "ada"))
    urgent = ["--dry-run", "--queue", "urgent", "--", "true"]
    assert refusal(ada, "submit", *urgent)["code"] == "forbidden"
    admin("user", "grant", "ada", "urgent")
    ada.submit(*urgent)
    admin("user", "grant", "ada", "operator")
    assert has(ada.json("whoami"), name="ada", role="operator", account="optics")
    assert {"physics", "optics", "ada"} <= set(names(user.json("shares")["shares"]))
    admin("user", "revoke", "ada")
    assert refusal(ada, "whoami")["code"] == "unauthenticated"
    assert names(user.json("admin", "queue", "list")) == ["urgent", "normal", "scavenger"]


@pytest.mark.parametrize("kind", ["user", "account", "site", "queue"])
def test_each_kind_has_add_list_set_and_remove(user, kind):
    def listed():
        return {thing["name"]: thing for thing in user.json("admin", kind, "list")}

    user.grid("admin", kind, "add", "passing")
    user.grid("admin", kind, "set", "passing", "--description", "Soon gone")
    assert listed()["passing"]["description"] == "Soon gone"
    user.grid("admin", kind, "remove", "passing")
    assert "passing" not in listed()


def test_usage(user):
    run_job(user, "--", "true")
    row, = until(lambda: user.json("usage", "--user", "admin")["usage"])
    assert row["user"] == "admin" and row["attempts"] >= 1


def test_live_settings(user):
    values = {"fairshare.half_life": "3d", "preempt.min_runtime": "2m", "preempt.grace": "5s",
              "scheduler.order": "fcfs", "scheduler.placement": "least_loaded"}
    for key, value in values.items():
        user.grid("admin", "set", key, value)
    assert user.grid("admin", "get", "scheduler.order").stdout == "fcfs\n"
    assert values.items() <= {(row["key"], row["value"]) for row in user.json("admin", "get")}


def test_a_site_from_its_invitation_to_its_leaving(federation, user):
    gateway = federation.add_site("c", "--cpus", "1")
    assert gateway.config.read_text().startswith("#")
    gateway.command("check")
    job_id = user.submit("--site", "c", "--no-requeue", "--", "sleep", "60")
    user.await_state(job_id, "running")
    assert [row["id"] for row in json.loads(gateway.command("jobs", "--json").stdout)] == [job_id]
    for command, state in ("drain", "draining"), ("resume", "up"):
        gateway.command(command)
        federation.await_site("c", state)
        assert json.loads(gateway.command("status", "--json").stdout)["state"] == state
        user.grid("admin", "site", command, "a")
        assert user.json("sites", "a")["state"] == state
    gateway.command("evict")
    assert user.finish(job_id)["attempts"][0]["outcome"] == "evicted"

    gateway.stop()
    federation.await_site("c", "unreachable")
    user.grid("admin", "site", "abandon", "c")
    gateway.command("join", user.grid("admin", "site", "invite", "c").stdout.strip())
    gateway.start().await_ready(lambda: json.loads(gateway.command("jobs", "--json").stdout) == [])
    gateway.command("leave")
    assert not (gateway.dir / "gateway.pem").exists()


def test_init_api_and_scheduler(lab):
    centre = lab.centre()
    centre.add_site("a", "--cpus", "1")
    centre.await_site("a")
    run_job(centre.add_user("ada"), "--", "true")


@pytest.mark.parametrize("policy", ["default", "easy"])
def test_simulator(folder, policy):
    def trace(*submits):
        return "".join(f"{10 + number} {submit} -1 60 4 -1 -1 4 90 -1 1 1{' -1' * 6}\n"
                       for number, submit in enumerate(submits)).encode()

    (folder / "a.swf").write_bytes(trace(0, 100_000, 200_000))
    (folder / "b.swf.gz").write_bytes(gzip.compress(trace(0, 87_400, 300_000)))
    done = run(program("grid-metasched"), "sim", "--site", "a.swf:4", "--site", "b.swf.gz:4:1",
               "--days", "1", "--policy", policy, "--schedule", "out.csv", "--json", cwd=folder)
    assert json.loads(done.stdout)["jobs"] == 2
    assert re.fullmatch("home,job,submit,start,end,cpus,site\n"
                        "0,10,0,0,60,4,[01]\n1,11,1000,1000,1060,4,[01]\n",
                        (folder / "out.csv").read_text())


def test_up_again_starts_what_is_down_and_keeps_the_state(federation):
    held, api = federation.submit("--hold", "--", "true"), federation.pid("api")
    federation.kill("gateway-b")
    federation.up()
    assert alive(federation.pid("gateway-b")) and federation.pid("api") == api
    assert federation.job(held)["state"] == "held"


def test_down_stops_every_part_and_commands_then_exit_3(federation):
    pids = [federation.pid(part) for part in PARTS]
    federation.down()
    assert not any(map(alive, pids))
    federation.grid("jobs", env={"GRID_PATIENCE": "0s"}, status=3)
