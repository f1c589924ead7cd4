"""The options of `grid submit`, and batches."""
import contextlib
import json
import re
import select
import socket
import threading

import pytest

from cli_support import as_on_windows, contents, lines_of, refusal, run_job, workplace, write
from harness import until

TRUE = {"command": ["true"], "hold": True}


@pytest.fixture(scope="module")
def federation(module_lab):
    made = module_lab.federation("a:local:4")
    made.add_site("b", "--adapter", "local", "--cpus", "8", "--gpus", "2", "--memory", "8G")
    return made


@pytest.fixture
def user(federation):
    return workplace(federation)


@contextlib.contextmanager
def accepting_nothing(user):
    before = user.client.get("/v1/jobs?all=true")["jobs"]
    yield
    assert len(user.client.get("/v1/jobs?all=true")["jobs"]) == len(before)


def test_submit_prints_the_id_and_says_the_rest_on_stderr(user):
    write(user.folder, {"job.sh": "#!/bin/sh\n#SBATCH -p short --mail-user=ada\ntrue\n"})
    done = user.grid("submit", "job.sh", "--cpus", "2")
    assert re.fullmatch(r"\d+\n", done.stdout)
    for said in ("-p short is passed over", "no full mail address is passed over", "1 CPU", "1h",
                 "memory for each CPU", "sent 1 file", f"grid fetch {done.stdout.strip()}",
                 "30 days", "--cpus goes to the script"):
        assert said in done.stderr
    stated = user.grid("submit", "--cpus", "1", "--time", "1m", "--mem", "9M", "--", "true")
    assert "defaults" not in stated.stderr


def test_options_override_directives(user):
    write(user.folder, {"job.sh": "#!/bin/sh\n#SBATCH -J old -c2 -t 5 --mem-per-cpu=10 -H\n"
                                  "#SBATCH --export=A=old,B=kept\ntrue\n"})
    job = user.job(user.submit("job.sh"))
    assert (job["name"], job["state"], job["request"]["cpus"]) == ("old", "held", 2)
    job = user.job(user.submit(
        "--name", "new", "--cpus", "3", "--nodes", "1", "--mem", "1.5GiB", "--gpus", "2", "--time",
        "1d12h", "--site", "a,b", "--exclude-site", "a", "--priority", "7", "--env", "A=new",
        "--no-requeue", "job.sh", "x"))
    assert (job["name"], job["priority"], job["spec"]["requeue"]) == ("new", 7, False)
    assert job["spec"]["command"] == ["job.sh", "x"]
    assert job["spec"]["env"] == {"A": "new", "B": "kept"}
    assert job["request"].items() >= {
        "cpus": 3, "nodes": 1, "memory_mib": 1536, "memory_per": "node", "gpus": 2,
        "time_s": 129600, "sites": ["a", "b"], "exclude_sites": ["a"]}.items()


def test_json_is_the_job_or_for_a_batch_an_array(user):
    job = json.loads(user.submit("--json", "--hold", "--", "true"))
    assert (job["state"], job["name"]) == ("held", "true")
    jobs = json.loads(user.submit("--json", "--batch", "-", input=lines_of(TRUE)))
    assert [each["state"] for each in jobs] == ["held"]


def test_the_environment_travels_only_when_asked(user):
    write(user.folder, {"job.sh": '#!/bin/sh\n#SBATCH --export=ALL\n'
                                  'echo "$A,$B,$GRID_JOB_ID,$GRID_SITE,$GRID_CPUS"\n'})
    env = {"A": "mine", "B": "too", "GRID_JOB_ID": "0", "BASH_FUNC_f%%": "() { :; }"}
    for args, seen in (([], ","), (["--env", "A"], "mine,"),
                       (["--export", "all", "--env", "B=set"], "mine,set")):
        job_id = run_job(user, "--site", "b", "--cpus", "2", *args, "job.sh", env=env)
        assert user.grid("logs", job_id).stdout == f"{seen},{job_id},b,2\n"


def test_a_script_saved_on_windows_runs(user):
    write(user.folder, {"job.sh": as_on_windows("#!/bin/sh\n#SBATCH -J win\necho $1\n")})
    job_id = run_job(user, "job.sh", "yes")
    assert (user.job(job_id)["name"], user.grid("logs", job_id).stdout) == ("win", "yes\n")


def test_a_repeat_with_the_same_key_is_the_same_job(user):
    first = user.submit("--key", "k", "--", "true")
    again = user.grid("submit", "--key", "k", "--", "true")
    assert again.stdout.strip() == first and "submitted before" in again.stderr
    assert user.submit("--", "true") != user.submit("--", "true")
    batch = [user.submit("--key", "k", "--batch", "-", input=lines_of(TRUE, TRUE)).split()
             for _ in range(2)]
    assert batch[0] == batch[1] and len({first, *batch[0]}) == 3


def test_an_unchanged_folder_is_uploaded_again_only_if_the_centre_has_lost_it(federation, user,
                                                                              folder):
    env = {"XDG_CACHE_HOME": folder}

    def submit():
        return user.job(user.submit("--hold", "job.sh", env=env))["spec"]["inputs"]

    def uploads(inputs):
        return len(federation.sql("SELECT 1 FROM loose_sets WHERE file_set = %s", inputs))

    write(user.folder, {"job.sh": "#!/bin/sh\ncat data\n", "data": "first"})
    first = submit()
    assert (submit(), uploads(first)) == (first, 1)
    write(folder, {"gridspan/last-set": "0" * 64})
    assert (submit(), uploads(first)) == (first, 2)

    write(user.folder, {"data": "other"})
    refusal(user, "submit", "--queue", "absent", "job.sh", env=env)
    (unused,), = federation.sql("DELETE FROM loose_sets WHERE id = (SELECT max(id) FROM loose_sets)"
                                " RETURNING file_set")
    federation.sql("DELETE FROM file_set_chunks WHERE file_set = %s", unused)
    federation.sql("DELETE FROM file_sets WHERE id = %s", unused)
    assert submit() == unused != first
    assert uploads(unused) == 1


def relay(client, port, deaf_after, hang_up):
    """Passes a connection on to the API, less the replies after `deaf_after` bytes of requests."""
    with client, socket.create_connection(("127.0.0.1", port)) as server:
        sent = 0
        while not hang_up():
            for source in select.select([client, server], [], [], 0.05)[0]:
                if not (data := source.recv(65536)):
                    return
                if source is client:
                    sent += len(data)
                    server.sendall(data)
                elif sent < deaf_after:
                    client.sendall(data)


def test_a_lost_reply_is_retried_without_doubling_the_job(federation, user, folder):
    def arrived():
        return user.client.get("/v1/jobs?name=once")["jobs"]

    def serve():
        relay(listener.accept()[0], federation.port, 20000, arrived)
        with contextlib.suppress(ConnectionError):
            relay(listener.accept()[0], federation.port, float("inf"), bool)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        write(folder, {"client.conf": "[federation]\n"
                       f"url = https://127.0.0.1:{listener.getsockname()[1]}\n"
                       f"authority = {user.config.with_suffix('.authority.pem')}\n"
                       f"credentials = {user.config.with_suffix('.pem')}\n"})
        thread = threading.Thread(target=serve)
        thread.start()
        done = user.grid("submit", "--hold", "--name", "once", "--", "echo", "x" * 30000,
                         env={"GRID_CONFIG": folder / "client.conf"})
        thread.join()
    assert "trying again" in done.stderr
    assert [job["id"] for job in arrived()] == done.stdout.split()


def test_a_dry_run_says_where_and_submits_nothing(user):
    write(user.folder, {"job.sh": "#!/bin/sh\n#SBATCH -c6\ntrue\n"})
    until(lambda: all(site["cpus_free"] == site["cpus"] for site in user.json("sites")))
    with accepting_nothing(user):
        done = user.grid("submit", "--dry-run", "job.sh")
        sites = json.loads(user.submit("--dry-run", "--json", "job.sh"))["forecast"]["sites"]
    assert re.search(r"^a +never.*\nb +now", done.stdout, re.M)
    assert re.match(r"Expected start +now\nExpected site +b\n", done.stdout)
    assert "would send 1 file" in done.stderr
    assert [(site["name"], site["verdict"]) for site in sites] == [("a", "never"), ("b", "now")]


def test_in_place_runs_in_the_folder_itself(user):
    write(user.folder, {"job.sh": "#!/bin/sh\n#SBATCH -D sub\npwd >where\n"})
    (user.folder / "sub").mkdir()
    (user.folder / "sub").chmod(0o777)
    assert "--in-place" in refusal(user, "submit", "job.sh")["hint"]
    job_id = run_job(user, "--in-place", "job.sh")
    assert contents(user.folder / "sub") == {"where": f"{user.folder}/sub\n"}
    assert "inputs" not in user.job(job_id)["spec"]


def test_what_is_not_supported_is_refused(user):
    write(user.folder, {"forever.sh": "#!/bin/sh\n#SBATCH -t 0\n", "pbs.sh": "#PBS -a 2300\n"})
    options = [["--stage-in", "file://localhost/a"], ["--stage-out", "*.h5=gopher://localhost/"]]
    scripts = ["forever.sh", "pbs.sh"]
    with accepting_nothing(user):
        for args in [*([*option, "--", "true"] for option in options), *([s] for s in scripts)]:
            assert refusal(user, "submit", *args)["code"] == "unsupported", args
    assert user.submit("--hold", "--time", "1m", "forever.sh")


@pytest.mark.parametrize("args, cause", [
    (["--time", "30"], "30m"), (["--mem", "4000"], "4000M"), (["--time", "0s"], "--time"),
    (["--cpus", "0"], "--cpus"), (["--cpus", "4294967297"], "4294967297"),
    (["--mem", "9" * 20 + "T"], "--mem"), (["--time", "9" * 20 + "d"], "--time"),
    (["--nodes", "65536", "--cpus", "65536"], "CPUs"), (["--cpus", "9"], "8"),
    (["--site", "nowhere"], "nowhere"), (["--env", "NOT_SET"], "NOT_SET"),
    (["--env", "=x"], "variable"), (["--export", "A"], "--env"), (["--name", b"\xff"], "UTF-8"),
    (["--name", "n" * 2000], "name"), (["--key", ""], "key"), (["--stage-out", "../x"], "../x"),
], ids=lambda value: str(value)[:30])
def test_a_bad_option_is_refused_with_the_cause(user, args, cause):
    with accepting_nothing(user):
        assert cause in refusal(user, "submit", *args, "--", "true")["text"]


def test_a_program_in_place_of_a_script_gets_a_hint(user):
    for program in ("hostname", "/bin/true"):
        assert f"grid submit -- {program}" in refusal(user, "submit", program)["hint"]


def test_a_batch_takes_every_option_and_the_command_line_fills_in(user):
    write(user.folder, {"job.sh": '#!/bin/sh\n#SBATCH -c2\necho "$1$A$B"; ls\n', "in": "data"})
    batch = "# a sweep\n\n" + lines_of(
        {"command": ["cat", "in"], "hold": False, "name": "first"},
        {"script": ["job.sh", "x"], "env": {"B": 2}, "stage_in": "in", "hold": False},
        {"script": "job.sh", "cpus": 3, "mem": "1G", "time": "1m", "site": ["b"], "gpus": 1,
         "priority": -1, "no_requeue": True, "no_stage": True, "key": "own", "name": None})
    write(user.folder, {"batch": as_on_windows(batch + " \n")})
    first, second, third = user.submit("--hold", "--time", "5m", "--env", "A=1", "--site", "a",
                                       "--batch", "batch").split()
    user.grid("wait", first, second)
    assert [user.grid("logs", each).stdout for each in (first, second)] == ["data", "x12\nin\n"]
    assert user.job(second)["request"].items() >= {"cpus": 2, "time_s": 300, "sites": ["a"]}.items()
    job = user.job(third)
    assert (job["state"], job["priority"], job["spec"]["requeue"]) == ("held", -1, False)
    assert job["request"].items() >= {"cpus": 3, "time_s": 60, "sites": ["b"], "gpus": 1}.items()
    assert user.submit("--key", "own", "--", "true") == third


@pytest.mark.parametrize("line, cause", [
    ('{"command": ["true"]', "JSON"), ('["true"]', "object"), ("{}", '"command"'),
    ('{"command": "true"}', "list"), ('{"command": ["a"], "script": "b"}', "either"),
    ('{"command": ["true"], "cpu": 1}', "cpu"), ('{"command": ["true"], "time": 60}', "60m"),
    ('{"command": ["true"], "cpus": 1.5}', "cpus"), ('{"command": ["true"], "hold": 1}', "hold"),
    ('{"command": ["true"], "cpus": 1, "cpus": 2}', "duplicate"),
    ('{"command": ["true"], "cpus": 99999999999999999999}', "too big"),
    ('{"command": ["a\\u0000b"]}', "JSON"), ('{"command": ["a"]}\0', "JSON"),
    ('{"command": ' + "[" * 5000, "JSON"), ('{"script": "absent.sh"}', "absent.sh"),
    ('{"command": ["true"], "stage_in": ["../x"]}', "outside"),
    ('{"command": ["true"], "array": "2-1"}', "--array"),
    ('{"command": ["true"], "cpus": 9}', "8"),
], ids=lambda value: ascii(value[-22:]))
def test_a_bad_line_is_named_and_none_of_the_batch_is_accepted(user, line, cause):
    write(user.folder, {"batch": f"{lines_of(TRUE)}\n{line}\n{lines_of(TRUE)}"})
    with accepting_nothing(user):
        error = refusal(user, "submit", "--batch", "batch")
    assert error["message"].startswith("batch: line 3: ") and cause in error["text"]


def test_a_batch_past_the_limits_or_without_jobs_is_refused(user):
    write(user.folder, {"big.sh": "\1" * (4 << 20)})  # 24 MiB as JSON
    with accepting_nothing(user):
        for batch in (lines_of(TRUE) * 100001, lines_of({"script": "big.sh"}) * 3):
            assert refusal(user, "submit", "--batch", "-", input=batch)["code"] == "too_large"
        assert refusal(user, "submit", "--batch", "/dev/zero")["code"] == "too_large"
        assert "no jobs" in refusal(user, "submit", "--batch", "-", input="\n")["message"]
