"""`grid up` and `grid down`."""
import json
import os
import pwd
import shutil
import signal
import socket
import stat
from pathlib import Path

import psycopg2
import pytest

from harness import UNPRIVILEGED, Federation, alive, needs_root, program, run, size, until
from harness.processes import inside

PARTS = ["postgres", "api", "scheduler", "gateway-a"]


@pytest.fixture(scope="module")
def shared(module_lab):
    return module_lab.federation("a:local:64", env={"SECRET": "hush", "PGPORT": "1"})


@pytest.fixture
def federation(shared):
    yield shared
    shared.up()


def pids(federation):
    return {file.stem: int(file.read_text()) for file in federation.dir.glob("run/*.pid")}


def output_of(federation, *command, **options):
    return federation.grid("submit", "--wait", *command, **options).stdout


def ids(pid):
    """Every user and group id of a process."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {int(word) for line in lines if line.startswith(("Uid:", "Gid:", "Groups:"))
            for word in line.split()[1:]}


def error_of(done):
    return json.loads(done.stdout or done.stderr)["error"]


def test_up_returns_with_every_part_running_and_the_operator_signed_in(federation):
    assert sorted(os.listdir(federation.dir / "run")) == sorted(f"{part}.pid" for part in PARTS)
    assert all(map(alive, pids(federation).values()))
    assert federation.json("whoami")["role"] == "operator"
    [site] = federation.json("sites")
    assert (site["name"], site["adapter"], site["state"], site["cpus"]) == ("a", "local", "up", 64)


def test_up_again_restarts_nothing_and_says_how_to_sign_in(federation):
    before = pids(federation)
    assert federation.up().stdout == f"export GRID_CONFIG='{federation.config}'\n"
    again = federation.up("--port", federation.port, "--site", "a:local:64", "--json")
    assert json.loads(again.stdout) == {"dir": str(federation.dir), "url": federation.url,
                                        "config": str(federation.config)}
    assert pids(federation) == before


def test_only_the_api_listens_and_only_on_loopback(federation):
    ours = [f"pid={pid}," for pid in inside(federation.dir)]
    sockets = [line.split() for line in run("ss", "-Hlntup").stdout.splitlines()
               if any(mark in line for mark in ours)]
    assert [words[4] for words in sockets] == [f"127.0.0.1:{federation.port}"]
    database = federation.dir / "state/centre/database"
    assert (database / ".s.PGSQL.5432").is_socket()
    assert stat.S_IMODE(database.stat().st_mode) == 0o700


@needs_root
def test_root_gives_the_centre_and_the_jobs_separate_accounts(federation):
    centre, jobs = pwd.getpwnam("gridspan-centre"), pwd.getpwnam("gridspan-jobs")
    for part, pid in pids(federation).items():
        account = jobs if part.startswith("gateway") else centre
        assert ids(pid) == {account.pw_uid, account.pw_gid}, part
    assert output_of(federation, "--", "id", "-un") == "gridspan-jobs\n"

    private = ["client.pem", "log/api.log", "state/centre/database/PG_VERSION"]
    fixed = ["run/api.pid", "state/bin/grid-metasched", "state/bin", "state/sites", "."]
    probe = ('cd "$1"; for f in $2; do test -r $f && echo reads $f; done; '
             'for f in $3; do test -w $f && echo writes $f; done; echo checked')
    assert all((federation.dir / name).exists() for name in private + fixed)
    assert output_of(federation, "--", "sh", "-c", probe, "sh", federation.dir, " ".join(private),
                     " ".join(fixed)) == "checked\n"


def test_parts_do_not_get_the_callers_environment(federation):
    assert "hush" not in output_of(federation, "--", "env")
    assert b"hush" not in Path(f"/proc/{federation.pid('api')}/environ").read_bytes()


def test_a_proxy_in_the_environment_is_not_asked_for_this_machine(federation, lab):
    env = {"https_proxy": f"http://127.0.0.1:{lab.port()}", "no_proxy": None, "NO_PROXY": None}
    assert federation.json("whoami", env=env)["url"] == federation.url
    federation.up(env=env)


def test_job_can_run_in_place(federation, folder):
    output_of(federation, "--in-place", "--", "sh", "-c", "pwd >here", cwd=folder)
    assert (folder / "here").read_text() == f"{folder}\n"


@pytest.mark.parametrize("part", PARTS)
def test_up_restarts_only_the_killed_part_though_its_pid_is_reused(federation, lab, part):
    stranger = lab.daemon("stranger", "sleep", "600",
                          account="gridspan-centre" if UNPRIVILEGED else None)
    before = pids(federation)
    federation.kill(part)
    (federation.dir / f"run/{part}.pid").write_text(f"{stranger.pid}\n")
    if part == "postgres":
        for name in ("postmaster.pid", ".s.PGSQL.5432.lock"):
            lock = federation.dir / "state/centre/database" / name
            lock.write_text(lock.read_text().replace(str(before[part]), str(stranger.pid), 1))

    federation.up()
    after = pids(federation)
    assert [name for name in PARTS if after[name] != before[name]] == [part]
    assert after[part] != stranger.pid and alive(after[part]) and stranger.running()
    assert output_of(federation, "--", "echo", "back") == "back\n"


def test_up_ends_a_child_that_outlived_the_database_server(federation):
    connection = psycopg2.connect(federation.database)
    child = connection.get_backend_pid()
    connection.cursor().execute("SELECT 1")
    os.kill(child, signal.SIGSTOP)
    federation.kill("postgres")
    assert alive(child)
    federation.up()
    assert not alive(child)
    assert federation.sql("SELECT 1") == [(1,)]


def test_up_waits_for_the_port_of_an_api_that_is_slow_to_die(federation):
    for _ in range(size(5, 50)):
        api = federation.pid("api")
        for thread in os.listdir(f"/proc/{api}/task"):
            os.sched_setscheduler(int(thread), os.SCHED_IDLE, os.sched_param(0))
        os.kill(api, signal.SIGKILL)
        assert "Starting api" in federation.up().stderr


def test_several_ups_at_once_start_one_of_each(federation):
    for part in ("api", "scheduler", "gateway-a"):
        os.kill(federation.pid(part), signal.SIGKILL)
    ups = [federation.popen("up", "--dir", federation.dir) for _ in range(3)]
    notes = "".join(up.communicate()[1] for up in ups)
    assert [up.returncode for up in ups] == [0, 0, 0], notes
    assert notes.count("Starting") == 3


def test_down_stops_even_frozen_parts_and_up_brings_all_state_back(federation, lab):
    job = federation.submit("--hold", "--", "echo", "kept")
    stranger = lab.daemon("stranger", "sleep", "600")
    for pid in pids(federation).values():
        os.kill(pid, signal.SIGSTOP)
    (federation.dir / "run/api.pid").write_text(f"{stranger.pid}\n")

    federation.down()
    assert inside(federation.dir) == set() and pids(federation) == {}
    assert stranger.running()
    federation.down()

    federation.up()
    federation.grid("release", job)
    federation.grid("wait", job)
    assert federation.grid("logs", job).stdout == "kept\n"


def test_down_says_that_a_job_goes_on_and_up_collects_it(federation, folder):
    job = federation.submit("--", "sh", "-c", 'until [ -e "$0" ]; do sleep 0.1; done; exit 7',
                            folder / "go")
    federation.await_state(job, "running")
    assert "1 job is still at its site" in federation.down().stderr
    (folder / "go").touch()
    until(lambda: not inside(federation.dir))
    federation.up()
    ended = federation.finish(job)
    assert (ended["exit_code"], len(ended["attempts"])) == (7, 1)


def test_up_signs_the_operator_in_again_if_the_settings_are_lost(federation):
    name = federation.json("whoami")["name"]
    federation.config.unlink()
    federation.up()
    assert federation.json("whoami")["name"] == name


def test_part_that_cannot_start_is_named_with_its_own_words(federation):
    config = federation.site_dir("a") / "gateway.conf"
    good = config.read_text()
    federation.kill("gateway-a")
    config.write_text(good + "\n[nonsense]\ncolour = blue\n")
    said = federation.up(status=1).stderr
    config.write_text(good)
    assert "could not start gateway-a" in said and "nonsense" in said
    assert str(federation.dir / "log/gateway-a.log") in said
    assert "still running" in said and "grid down" in said


def test_port_in_use_is_named(federation):
    federation.kill("api")
    with socket.create_server(("127.0.0.1", federation.port)):
        assert f"port {federation.port}: Address already in use" in federation.up(status=1).stderr


def test_site_that_cannot_join_is_not_kept(federation):
    said = federation.up("--site=b:slurm", "--site-env=b:PATH=/nowhere", status=1).stderr
    assert 'could not add site "b"' in said and "cannot" in said.partition("detail")[2]
    federation.up()
    assert [site["name"] for site in federation.json("sites")] == ["a"]


def test_site_can_be_added_removed_and_added_again(federation):
    for cpus in (2, 3):
        federation.up("--site", f"b:local:{cpus}")
        assert (federation.site("b")["state"], federation.site("b")["cpus"]) == ("up", cpus)
        gateway = federation.pid("gateway-b")
        federation.grid("admin", "site", "remove", "b")
        assert "Site b has left" in federation.up().stderr
        assert not alive(gateway) and "gateway-b" not in pids(federation)


@pytest.mark.parametrize("args, code", [
    (["--port", "9999"], "wrong_state"),
    (["--site", "a:slurm"], "already_exists"),
    (["--site", "new:local", "--site", "a:local:2"], "already_exists"),
    (["--site", "a:local", "--site-env", "a:X=1"], "already_exists"),
])
def test_options_that_contradict_the_federation_change_nothing(federation, args, code):
    plan = (federation.dir / "federation.json").read_text()
    assert error_of(federation.up(*args, "--json", status=1))["code"] == code
    assert (federation.dir / "federation.json").read_text() == plan


@pytest.mark.parametrize("args, status, words", [
    (["--site", "a"], 2, "NAME:ADAPTER"),
    (["--site", "a:lcoal"], 1, "local, slurm"),
    (["--site", "../a:local"], 1, "../a"),
    (["--site", "a:local:0"], 1, "a:local:0"),
    (["--site", "a:local:99999999999999999999"], 1, "99999999999999999999"),
    (["--site", "a:local", "--site", "a:slurm"], 2, "twice"),
    (["--site", "a:local", "--site-env", "b:X=1"], 2, 'called "b"'),
    (["--site", "a:local", "--site-env", "a:X"], 2, "NAME:KEY=VALUE"),
    (["--site", "a:local", "--site-env", "a:X=1\n[site]"], 2, "one line"),
    (["--port", "70000"], 1, "--port"),
    (["stray"], 2, "stray"),
])
def test_bad_options_make_nothing(folder, args, status, words):
    assert words in run(program("grid"), "up", "--dir", folder / "new", *args, status=status).stderr
    assert os.listdir(folder) == []


def test_down_refuses_a_folder_without_a_federation(folder):
    assert "no federation" in run(program("grid"), "down", "--dir", folder, status=1).stderr
    assert os.listdir(folder) == []


@needs_root
@pytest.mark.parametrize("command", ["up", "down"])
def test_another_account_is_refused(federation, command):
    done = run(program("grid"), command, "--dir", federation.dir, account=UNPRIVILEGED, status=1)
    assert "belongs to another account" in done.stderr


def test_ordinary_account_needs_no_option_and_no_path_even_in_an_awkward_home(lab):
    home = lab.folder() / ("a long, 'odd' 家 100%&=" + "x" * 100)
    run("mkdir", "-m", "700", home, account=UNPRIVILEGED)
    federation = Federation(lab, account=UNPRIVILEGED, dir=home / ".local/share/gridspan/up")
    env = {"HOME": home, "XDG_DATA_HOME": None, "PATH": "/nowhere"}

    federation.grid("up", env=env)
    assert [(site["name"], site["state"]) for site in federation.json("sites")] == [("local", "up")]
    account = UNPRIVILEGED or pwd.getpwuid(os.geteuid()).pw_name
    assert output_of(federation, "--", "id", "-un") == f"{account}\n"
    federation.grid("down", env=env)
    assert inside(home) == set()


@needs_root
def test_root_works_from_a_closed_home_after_an_interrupted_start(lab):
    home = lab.folder("home", 0o700)
    shutil.copytree(program("grid").parent, home / "bin")
    run("chmod", "-R", "go=", home)
    federation = Federation(lab, dir=home / "federation")
    state = federation.dir / "state"
    lab.callback(lambda: shutil.rmtree(state.resolve()))
    lab.callback(federation.down)

    up = lab.daemon("up", "sh", "-c", 'umask 077; exec "$@"', "sh", home / "bin/grid", "up",
                    "--dir", federation.dir, "--site", "a:local:1")
    up.await_ready(lambda: list(state.glob("centre/database.new-*/base")))
    up.kill()
    assert f"kept in {state.resolve()}" in up.output()
    assert up.start().wait(120) == 0, up.output()
    assert output_of(federation, "--", "id", "-un") == "gridspan-jobs\n"
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
