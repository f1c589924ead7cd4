"""Watching and changing jobs with `grid`."""
import json
import re
import signal

import pytest

from cli_support import contents, lines_of, on_terminal, refusal, run_job, workplace, write
from harness import size, until


@pytest.fixture(scope="module")
def federation(module_lab):
    return module_lab.federation("a:local:4", "b:local:2")


@pytest.fixture(scope="module")
def alice(federation):
    return federation.add_user("alice")


@pytest.fixture
def user(alice):
    yield workplace(alice)
    alice.grid("cancel", "--all")
    until(lambda: not alice.client.get("/v1/jobs")["jobs"])


def held(user, *args):
    return user.submit("--hold", *args, "--", "true")


def gated(folder, before="", after=""):
    """A command that runs `before`, waits until the file folder/go exists, and runs `after`."""
    script = f'{before}\nuntil [ -e "$0/go" ]; do sleep 0.05; done\n{after}'
    return "--", "sh", "-c", script, folder


def ids(jobs):
    return [job["id"] for job in jobs]


def test_jobs_lists_unfinished_ones_and_filters(federation, user):
    done = run_job(user, "--name", "listed", "--site", "b", "--", "true")
    waiting, other = held(user, "--name", "listed"), held(user, "--name", "other")
    operators = held(federation)
    assert ids(user.json("jobs")) == [waiting, other]
    assert ids(user.json("jobs", "--all", "--name", "listed")) == [done, waiting]
    assert ids(user.json("jobs", "--state", "Completed,failed", "--name", "listed")) == [done]
    assert ids(user.json("jobs", "-a", "--site", "b", "--name", "listed")) == [done]
    assert ids(federation.json("jobs")) == [waiting, other, operators]
    assert ids(federation.json("jobs", "--user", "alice")) == [waiting, other]
    assert user.json("jobs", "--name", "none such") == []
    assert "running?" in refusal(user, "jobs", "--state", "runing", status=2)["hint"]
    federation.grid("cancel", operators)


def test_long_lists_are_never_cut_short(federation):
    user = federation.add_user("many")
    batch = lines_of({"command": ["true"], "hold": True}) * size(5001, 20000)
    submitted = user.submit("--batch", "-", input=batch).split()
    assert ids(user.json("jobs")) == submitted
    assert "done for" in user.grid("cancel", "--all").stderr
    ended = json.loads(user.grid("wait", "--json", *submitted, status=1).stdout)
    assert ids(ended) == submitted and {job["state"] for job in ended} == {"cancelled"}


def test_tables_are_coloured_only_on_a_terminal(user):
    held(user)
    assert "\033" not in user.grid("jobs").stdout
    assert "\033[33mheld\033[0m" in on_terminal(user, "jobs", env={"NO_COLOR": None})()


def test_show_has_the_attempts_and_the_history(user):
    job_id = user.submit("--site", "a", "--env", "TOKEN=secret", "--", "sh", "-c", "exit 3")
    user.finish(job_id)
    job = user.json("show", job_id)
    assert (job["id"], job["state"], job["exit_code"], job["site"]) == (job_id, "failed", 3, "a")
    assert [(each["site"], each["outcome"]) for each in job["attempts"]] == [("a", "failed")]
    shown = user.grid("show", job_id).stdout
    for row in ("State +failed", "Ended with +exit code 3", "Command +sh -c 'exit 3'",
                "Variables +TOKEN", "1 +a .* failed +exit code 3", "WHEN +EVENT"):
        assert re.search(f"^{row}", shown, re.M), shown
    assert "secret" not in shown


@pytest.mark.parametrize("command", ["show", "why", "wait", "logs", "fetch", "cancel"])
def test_a_bad_or_unknown_id_is_refused(user, command):
    assert refusal(user, command, "987654321")["code"] == "not_found"
    for bad in ("../sites", "9" * 30):
        assert refusal(user, command, bad)["code"] == "invalid_input"


def test_wait_exits_0_only_if_all_completed(user):
    good, bad = user.submit("--", "true"), user.submit("--", "false")
    assert [job["state"] for job in user.json("wait", good, good)] == ["completed"]
    done = user.grid("wait", good, bad, status=1)
    assert re.search(f"^{bad} +false +alice +- +normal +failed", done.stdout, re.M)
    assert f"grid show {bad}" in done.stderr


def test_wait_gives_up_at_its_timeout(user):
    job_id = held(user)
    assert refusal(user, "wait", "--timeout", "1s", job_id)["code"] == "timed_out"
    assert refusal(user, "wait", "--timeout", "10", job_id)["hint"]


def test_logs_keeps_the_streams_apart_and_their_bytes(user):
    job_id = run_job(user, "--", "sh", "-c", r"printf 'a\0\377\r\n'; seq 400000; echo oops >&2")
    done = user.grid("logs", job_id)
    assert done.stdout == "a\0\udcff\r\n" + "".join(f"{n}\n" for n in range(1, 400001))
    assert done.stderr == "oops\n"
    output = user.json("logs", job_id)
    assert output["stderr"] == "oops\n" and output["stdout"].startswith("a\ufffd\ufffd\r\n1\n")


def test_logs_shows_a_running_job_and_follows_it_to_the_end(user, folder):
    job_id = user.submit("--hold", *gated(folder, "echo one", "echo two"))
    assert "has not started" in user.grid("logs", job_id).stderr
    follower = user.popen("logs", "-f", job_id)
    user.grid("release", job_id)
    assert follower.stdout.readline() == "one\n"
    assert user.grid("logs", job_id).stdout == "one\n"
    (folder / "go").touch()
    assert follower.stdout.read() == "two\n" and follower.wait(60) == 0


def test_hold_release_and_requeue(user):
    job_id = user.submit("--hold", "--", "sh", "-c", "echo $GRID_ATTEMPT")
    assert [job["state"] for job in user.json("hold", job_id)] == ["held"]
    user.grid("release", job_id)
    user.grid("wait", job_id)
    assert refusal(user, "hold", job_id)["code"] == "wrong_state"
    user.grid("requeue", job_id)
    user.grid("wait", job_id)
    assert user.grid("logs", job_id).stdout == "2\n"
    assert "no dependant" in user.grid("requeue", "--with-dependants", job_id).stderr
    user.grid("wait", job_id)


def test_hold_keeps_a_pending_job_from_starting(user, folder):
    blocker = user.submit("--site", "b", "--cpus", "2", *gated(folder))
    user.await_state(blocker, "running")
    first, second = (user.submit("--site", "b", "--name", name, "--", "true") for name in "xy")
    assert ids(user.json("hold", "--name", "x")) == [first]
    (folder / "go").touch()
    user.grid("wait", second)
    assert user.job(first)["state"] == "held"
    assert ids(user.json("release", "--all")) == [first]
    user.grid("wait", first)


def test_filters_choose_only_ones_own_jobs_unless_a_user_is_named(federation, user):
    first, second, third = (held(user, "--name", name) for name in ("p", "q", "q"))
    assert federation.json("cancel", "--all") == []
    assert refusal(user, "cancel", "--name", "r")["code"] == "not_found"
    assert ids(user.json("cancel", "--name", "q", "--state", "held")) == [second, third]
    assert ids(federation.json("cancel", "--user", "alice")) == [first]
    assert ids(user.json("requeue", "--name", "p", "--state", "cancelled")) == [first]


def test_one_refusal_does_not_stop_the_other_jobs(user):
    job_id = held(user)
    done = user.grid("cancel", "987654321", job_id, "987654322", status=1)
    assert "987654321" in done.stderr and "987654322" in done.stderr
    assert user.job(job_id)["state"] == "cancelled"


def test_modify_changes_what_is_named_and_keeps_the_rest(user):
    first, second = held(user, "--mem", "100M", "--site", "b"), held(user, "--time", "5m")
    before = user.job(first)
    changed = user.json("modify", first, second, "--cpus", "2", "--priority", "-3", "--name", "n")
    assert [(job["name"], job["priority"], job["request"]["cpus"]) for job in changed] == [
        ("n", -3, 2)] * 2
    assert changed[1]["request"]["time_s"] == 300
    assert refusal(user, "modify", first, "--cpus", "4")["code"] == "unplaceable"
    user.grid("modify", first, "--cpus", "4", "--site", "", "--time", "2h")
    after = user.job(first)
    assert after["submitted_at"] == before["submitted_at"]
    assert after["request"] == {**before["request"], "cpus": 4, "cpus_per_task": 4, "sites": [],
                                "time_s": 7200}
    assert refusal(user, "modify", first, "--array-limit", "2")["code"] == "invalid_input"


def test_modify_changes_nothing_if_one_job_is_past_waiting(user):
    waiting, done = held(user), run_job(user, "--", "true")
    assert refusal(user, "modify", waiting, done, "--priority", "1")["code"] == "wrong_state"
    assert user.job(waiting)["priority"] == 0


def test_signal_reaches_the_script(user, folder):
    job_id = user.submit(*gated(folder, 'trap "exit 7" USR1; touch "$0/ready"'))
    until((folder / "ready").exists)
    user.await_state(job_id, "running")
    assert "LOUD" in refusal(user, "signal", job_id, "LOUD")["message"]
    user.grid("signal", job_id, "sigusr1")
    assert user.finish(job_id)["exit_code"] == 7


def test_a_script_gets_the_warning_that_it_asks_for(user):
    write(user.folder, {"job.sh": "#!/bin/sh\n#SBATCH -t 1 --signal=B:USR1@58\n"
                                  "trap 'exit 9' USR1; sleep 50 & wait\n"})
    user.grid("submit", "--wait", "job.sh", status=9)


def test_sites_shows_room_and_nodes(user):
    assert [[site[key] for key in ("name", "adapter", "state", "cpus", "cpus_free")]
            for site in user.json("sites")] == [["a", "local", "up", 4, 4],
                                                ["b", "local", "up", 2, 2]]
    assert re.search(r"^b +local +up +1 +2 +2 ", user.grid("sites").stdout, re.M)
    node = user.json("sites", "a")["nodes"][0]["name"]
    assert re.search(f"^{node} +up +4 +4 ", user.grid("sites", "a").stdout, re.M)
    assert refusal(user, "sites", "a/../b")["code"] in ("not_found", "invalid_input")


def test_submit_wait_is_like_a_local_command(user):
    done = user.grid("submit", "--wait", "--", "sh", "-c", "echo a; echo b >&2; echo c >d; exit 5",
                     status=5)
    assert done.stdout == "a\n" and "\nb\n" in done.stderr
    assert contents(user.folder)["d"] == "c\n"


@pytest.mark.parametrize("args, status", [
    (["--", "true"], 0), (["--", "sh", "-c", "kill -9 $$"], 137),
    (["--time", "1s", "--", "sleep", "60"], 124), (["--cpus", "999", "--", "true"], 125),
])
def test_submit_wait_exits_as_the_job_did(user, args, status):
    user.grid("submit", "--wait", *args, status=status)


def test_submit_wait_with_json_prints_the_job_alone(user):
    done = user.grid("submit", "--wait", "--json", "--", "echo", "hello")
    assert json.loads(done.stdout)["state"] == "completed" and "hello\n" in done.stderr


def test_submit_wait_exits_130_for_a_cancel(user, folder):
    waiter = user.popen("submit", "--wait", *gated(folder, "echo $GRID_JOB_ID"))
    user.grid("cancel", waiter.stdout.readline().strip())
    assert waiter.wait(60) == 130


def test_ctrl_c_leaves_the_job_running(user, folder):
    waiter = user.popen("submit", "--wait", *gated(folder, "echo $GRID_JOB_ID"),
                        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    job_id = waiter.stdout.readline().strip()
    waiter.send_signal(signal.SIGINT)
    assert f"grid fetch {job_id}" in waiter.stderr.read() and waiter.wait(60) == 130
    (folder / "go").touch()
    user.grid("wait", job_id)


@pytest.mark.parametrize("part", ["api", "postgres"])
def test_waiting_commands_ride_out_an_outage_and_others_exit_3(federation, user, folder, part):
    hasty = {"GRID_PATIENCE": "0s"}
    waiter = user.popen("submit", "--wait", *gated(folder, "echo $GRID_JOB_ID", "echo end | tee f"),
                        env=hasty)
    job_id = waiter.stdout.readline().strip()
    follower = user.popen("logs", "-f", job_id, env=hasty)
    assert follower.stdout.readline() == f"{job_id}\n"
    federation.kill(part)
    try:
        late = user.popen("wait", job_id, env=hasty)
        assert "trying again" in late.stderr.readline()
        assert refusal(user, "jobs", status=3, env=hasty)["code"] in ("unreachable", "unavailable")
        assert "--key" in refusal(user, "submit", "--", "true", status=3, env=hasty)["hint"]
        user.grid("wait", "--timeout", "1s", job_id, status=3)
        (folder / "go").touch()
    finally:
        federation.up()
    assert [process.wait(60) for process in (waiter, follower, late)] == [0, 0, 0]
    assert waiter.stdout.read() == follower.stdout.read() == "end\n"
    assert contents(user.folder)["f"] == "end\n"
