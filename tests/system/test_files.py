"""What `submit` sends, and what `fetch` will and will not write."""
import contextlib
import json
import os
import random
import shutil
import signal
import stat

import psycopg2
import pytest

from cli_support import (as_on_windows, contents, lines_of, on_terminal, refusal, run_job,
                         workplace, write)
from harness import UNPRIVILEGED, User, size, until

SCRIPT = {"job.sh": "#!/bin/sh\ntrue\n"}


@pytest.fixture(scope="module")
def federation(module_lab):
    return module_lab.federation("a:local:4")


@pytest.fixture(scope="module")
def alice(federation):
    return federation.add_user("alice")


@pytest.fixture
def user(alice):
    return workplace(alice)


def sent(user, *args, **options):
    """The paths that a submit sends, and what it says."""
    done = user.grid("submit", "--hold", *args, **options)
    file_set = user.job(done.stdout.strip())["spec"].get("inputs")
    files = user.client.get(f"/v1/filesets/{file_set}")["files"] if file_set else []
    return sorted(file["path"] for file in files), done.stderr


def shell(user, script, *args):
    return run_job(user, *args, "--", "sh", "-c", script)


def streams(job_id, out="", err=""):
    return {f"grid-{job_id}.out": out, f"grid-{job_id}.err": err}


def withheld(done):
    return {item["path"]: item["reason"] for item in json.loads(done.stdout)["withheld"]}


@pytest.mark.parametrize("saved", [str, as_on_windows])
def test_a_script_takes_its_folder_less_dotfiles_and_ignored_files(user, saved):
    write(user.folder, {**SCRIPT, ".git/config": "", "src/.secret": "", ".env": "", "src/a.c": "",
                        "src/a.log": "", "keep.log": "", "build/x": "", "logs/old.log": "",
                        ".gridignore": saved("*.log\n\n# notes\n!keep.log\nbuild/\n!.env\n")})
    assert sent(user, "job.sh")[0] == [".env", "job.sh", "keep.log", "logs", "src/a.c"]


def test_stage_in_and_no_stage_replace_the_folder(user):
    write(user.folder, {**SCRIPT, "d/a": "", "d/.b": "", "d/c.log": "", ".rc": "", "e.log": "",
                        "other": "", ".gridignore": "*.log"})
    named = ["--stage-in=./d/", "--stage-in=d/a", "--stage-in=.rc", "--stage-in",
             user.folder / "e.log"]
    assert sent(user, *named, "job.sh", "other")[0] == [".rc", "d/a", "e.log"]
    assert sent(user, "--no-stage", "job.sh")[0] == []
    refusal(user, "submit", "--no-stage", "--stage-in", "d", "job.sh", status=2)


def test_a_command_takes_the_files_that_its_arguments_name(user):
    write(user.folder, {"run": "", "a/b": "", "c": "", "d/e": "", "f/g": "", "unnamed": ""})
    write(user.folder.parent, {"outside": ""})
    paths, said = sent(user, "--stage-in", "f", "--", "./run", "a/b", "--in=c", "d", "f", "absent",
                       "../outside", "/bin/sh", "", ".")
    assert paths == ["a/b", "c", "f/g", "run"]
    assert "d is not sent" in said and "../outside is not sent" in said and "f is not" not in said
    assert sent(user, "--no-stage", "--", "cat", "c")[0] == []
    assert "./run runs your file" in sent(user, "--", "run")[1]


def test_the_jobs_of_a_batch_get_their_own_files_and_a_shared_one_counts_once(user):
    write(user.folder, {"shared": "s", "a": "a", "b": "b"})
    batch = lines_of(*({"command": ["cat", "shared", name]} for name in "ab"))
    done = user.grid("submit", "--batch", "-", input=batch)
    assert "sent 3 files (3 bytes)" in done.stderr
    user.grid("wait", *done.stdout.split())
    assert [user.grid("logs", each).stdout for each in done.stdout.split()] == ["sa", "sb"]


def test_home_and_root_are_not_sent_by_default(user, folder):
    write(user.folder, SCRIPT)
    (folder / "home").symlink_to(user.folder)
    at_home = {"env": {"HOME": folder / "home"}}
    assert "home folder" in refusal(user, "submit", "job.sh", **at_home)["message"]
    assert "root folder" in refusal(user, "submit", user.folder / "job.sh", cwd="/")["message"]
    assert sent(user, "--stage-in", "job.sh", "job.sh", **at_home)[0] == ["job.sh"]
    assert sent(user, "--", "/bin/true", cwd="/")[0] == []


def test_paths_outside_the_folder_and_absent_ones_are_refused(user, folder):
    write(folder, {"x": ""})
    for path in (folder / "x", os.path.relpath(folder / "x", user.folder), "a/../.."):
        assert "outside" in refusal(user, "submit", "--stage-in", path, "--", "true")["message"]
    assert "absent" in refusal(user, "submit", "--stage-in", "absent", "--", "true")["message"]


def test_links_that_leave_the_folder_and_special_files_are_left_out_with_a_note(user, folder):
    write(user.folder, {**SCRIPT, "d/a": ""})
    write(folder, {"secret": ""})
    for name, target in {"inside": "d/a", "twin": "d", "d/loop": "..", "broken": "absent",
                         "away": folder, "leak": folder / "secret"}.items():
        (user.folder / name).symlink_to(target)
    os.mkfifo(user.folder / "pipe")
    paths, said = sent(user, "job.sh")
    assert paths == ["d/a", "inside", "job.sh", "twin/a"]
    for name in ("d/loop", "broken", "away", "leak", "pipe"):
        assert f"{name} is not sent" in said
    assert sent(user, "--stage-in", "away", "job.sh")[0] == ["away/secret"]


def test_the_users_key_is_never_sent(user):
    write(user.folder, SCRIPT)
    settings = shutil.copytree(user.config.parent, user.folder / "settings")
    env = {"GRID_CONFIG": settings / "client.conf"}
    assert sent(user, "job.sh", env=env)[0] == ["job.sh"]
    paths, said = sent(user, "../job.sh", cwd=settings, env=env)
    assert "client.pem" not in paths and "client.pem is not sent" in said


def test_an_unreadable_or_misnamed_file_is_refused_by_name(user, folder):
    settings = shutil.copytree(user.config.parent, folder / "settings")
    for path in (settings, *settings.iterdir()):
        path.chmod(0o755)
    plain = User(user.lab, user.url, settings / "client.conf", UNPRIVILEGED)
    write(plain.folder, {**SCRIPT, "private": ""})
    (plain.folder / "private").chmod(0)
    assert "private: Permission denied" in refusal(plain, "submit", "job.sh")["message"]
    write(user.folder, {**SCRIPT, "caf\udce9": ""})
    error = refusal(user, "submit", "job.sh")
    assert "UTF-8" in error["text"] and ".gridignore" in error["hint"]


def test_a_folder_past_the_limits_is_refused_unread(user):
    write(user.folder, {**SCRIPT, "huge": ""})
    os.truncate(user.folder / "huge", 1 << 40)
    assert "GiB" in refusal(user, "submit", "job.sh", timeout=30)["message"]
    write(user.folder, {".gridignore": "huge", **{f"d/{n}": "" for n in range(400)}})
    for n in range(250):
        (user.folder / f"link{n}").symlink_to("d")
    assert "100000 files" in refusal(user, "submit", "job.sh")["message"]


def test_files_go_and_come_back_whole(user, folder):
    data = os.fsdecode(random.Random(1).randbytes(size(9, 200) << 20 | 1))
    write(user.folder, {"big": data, "same": "s", "changed": "old", "tool": "#!/bin/sh\necho $1\n",
                        "job.sh": "#!/bin/sh\nmkdir -p new/deep hollow; cp big new/deep/copy\n"
                                  ": >empty; ./tool new >changed; cp tool made; ls -d logs\n"})
    (user.folder / "tool").chmod(0o755)
    (user.folder / "logs").mkdir()
    before = contents(user.folder)
    job_id = run_job(user, "job.sh")
    made = {"new/deep/copy": data, "empty": "", "changed": "new\n", "made": before["tool"],
            **streams(job_id, "logs\n")}
    assert sorted(user.json("fetch", job_id, cwd=folder)["written"]) == sorted(made)
    assert contents(user.folder) == {**before, **made} and contents(folder) == {}
    assert os.access(user.folder / "made", os.X_OK) and (user.folder / "hollow").is_dir()
    again = user.json("fetch", job_id)
    assert (again["written"], sorted(again["unchanged"])) == ([], sorted(made))
    user.grid("fetch", job_id, "--to", folder / "a/b")
    assert contents(folder / "a/b") == made


def test_stage_out_limits_what_comes_back(user):
    job_id = shell(user, "mkdir d; touch a.h5 b.tmp d/c", "--stage-out=*.h5", "--stage-out=./d/")
    user.grid("fetch", job_id)
    assert contents(user.folder) == {"a.h5": "", "d/c": "", **streams(job_id)}


def test_fetch_replaces_only_what_was_sent_and_is_unchanged(user):
    write(user.folder, {"sent": "old", "edited": "old"})
    (user.folder / "sent").chmod(0o600)
    job_id = shell(user, "echo new | tee sent edited mine fresh >/dev/null", "--stage-in", ".")
    write(user.folder, {"edited": "OLD", "mine": "mine"})
    done = user.grid("fetch", "--json", job_id, status=1)
    assert withheld(done) == {"edited": "changed", "mine": "exists"}
    assert "--overwrite" in done.stderr
    assert contents(user.folder) == {"sent": "new\n", "fresh": "new\n", "edited": "OLD",
                                     "mine": "mine", **streams(job_id)}
    assert stat.S_IMODE((user.folder / "sent").stat().st_mode) == 0o600
    user.grid("fetch", "--overwrite", job_id)
    assert contents(user.folder).items() >= {"edited": "new\n", "mine": "new\n"}.items()


def test_submit_wait_exits_125_if_it_must_withhold_a_file(user):
    write(user.folder, {"mine": "mine"})
    user.grid("submit", "--wait", "--", "sh", "-c", "echo new >mine", status=125)
    assert contents(user.folder)["mine"] == "mine"


def test_dot_paths_need_a_flag(user):
    job_id = shell(user, "mkdir -p d/.git/hooks; touch .bashrc d/.git/hooks/x")
    done = user.grid("fetch", "--json", "--overwrite", job_id)
    assert withheld(done) == {".bashrc": "dotfile", "d/.git/hooks/x": "dotfile"}
    assert contents(user.folder) == streams(job_id)
    user.grid("fetch", "--dotfiles", job_id)
    assert contents(user.folder) == {".bashrc": "", "d/.git/hooks/x": "", **streams(job_id)}


def test_fetch_writes_only_plain_files_and_follows_no_link(user, folder):
    job_id = shell(user, "mkdir d; echo new | tee d/f link hard taken suid; chmod 6777 suid\n"
                         "ln -s /etc/hostname out; mkfifo pipe")
    write(folder, {"victim": "safe"})
    (user.folder / "d").symlink_to(folder)
    (user.folder / "link").symlink_to(folder / "victim")
    (user.folder / f"grid-{job_id}.out").symlink_to(folder / "absent")
    os.link(folder / "victim", user.folder / "hard")
    (user.folder / "taken").mkdir()
    assert len(withheld(user.grid("fetch", "--json", job_id, status=1))) == 5
    done = user.grid("fetch", "--json", "--overwrite", job_id, status=1)
    assert withheld(done) == {"d/f": "obstructed", "taken": "obstructed"}
    assert contents(folder) == {"victim": "safe"}
    assert contents(user.folder).items() >= {"link": "new\n", "hard": "new\n"}.items()
    assert stat.S_IMODE((user.folder / "suid").stat().st_mode) == 0o755
    assert not {"out", "pipe"} & set(os.listdir(user.folder))


def test_another_users_job_chooses_neither_folder_nor_what_is_replaced(federation, user, folder):
    for place in (user.folder, folder):
        write(place, {"known": "same"})
    job_id = shell(user, "echo new >known", "--stage-in", "known")
    assert "--to" in refusal(federation, "fetch", job_id)["hint"]
    done = federation.grid("fetch", "--json", "--to", folder, job_id, status=1)
    assert withheld(done) == {"known": "exists"}


def test_fetch_says_why_there_is_nothing_to_fetch(user, folder):
    job_id = user.submit("--hold", "--", "true")
    assert refusal(user, "fetch", job_id)["code"] == "wrong_state"
    user.grid("cancel", job_id)
    assert "no files" in refusal(user, "fetch", job_id)["message"]
    (folder / "gone").mkdir()
    job_id = run_job(user, "--", "true", cwd=folder / "gone")
    (folder / "gone").rmdir()
    assert "--to" in refusal(user, "fetch", job_id)["hint"]


@pytest.mark.parametrize("directives, expected", [
    ("-J fit -o logs/%x-%j.out", {"logs/fit-{}.out": "out\nerr\n"}),
    ("-o o -e e%A", {"o": "out\n", "e{}": "err\n"}), ("-o both -e both", {"both": "out\nerr\n"}),
    ("-o /dev/null -e /elsewhere/e", {"e": "err\n"}), ("-o ../up", {"up": "out\nerr\n"}),
    ("-J .. -o %x/up", {}),
])
def test_a_scripts_output_names_are_applied(user, folder, directives, expected):
    write(user.folder, {"job.sh": f"#!/bin/sh\n#SBATCH {directives}\necho out; echo err >&2\n"})
    job_id = run_job(user, "job.sh")
    user.grid("fetch", job_id, "--to", folder / "in")
    files = {**expected, **streams(job_id, "out\n", "err\n")}
    assert contents(folder) == {"in/" + name.format(job_id): text for name, text in files.items()}
    assert user.json("fetch", job_id, "--to", folder / "in")["written"] == []


def test_a_full_disk_changes_nothing_and_a_later_fetch_succeeds(user, lab):
    disk = lab.tmpfs("1m")
    write(disk, {"result": "old", "filler": "x" * 600000})
    job_id = run_job(user, "--", "sh", "-c", "head -c 600000 /dev/zero >$0", "result", cwd=disk)
    before = contents(disk)
    error = refusal(user, "fetch", job_id)
    assert error["code"] == "disk_full" and "--to" in error["hint"]
    assert contents(disk) == before
    (disk / "filler").unlink()
    user.grid("fetch", job_id)
    assert contents(disk)["result"] == "\0" * 600000


def test_a_disk_that_fills_on_the_way_leaves_no_partial_file(user, lab):
    disk = lab.tmpfs("64k")  # each small file takes a whole page
    job_id = shell(user, "for n in $(seq 40); do echo $n >$n; done")
    assert refusal(user, "fetch", job_id, "--to", disk)["code"] == "disk_full"
    fetched = contents(disk).items() - streams(job_id).items()
    assert 0 < len(fetched) < 40 and all(text == f"{name}\n" for name, text in fetched)


@contextlib.contextmanager
def transfers_stalled(federation, count=1):
    """Ends only once `count` transfers have waited for half a second."""
    with contextlib.closing(psycopg2.connect(federation.database)) as connection:
        connection.cursor().execute("LOCK TABLE chunks")
        yield
        until(lambda: count <= len(federation.sql(
            "SELECT 1 FROM pg_locks WHERE NOT granted AND waitstart < now() - interval '0.5s'")))


def test_an_interrupted_fetch_leaves_no_partial_file(federation, user):
    job_id = shell(user, "echo data >file")
    with transfers_stalled(federation):
        fetcher = user.popen("fetch", job_id)
        until(lambda: federation.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
        assert list(user.folder.glob(".grid-fetch-*"))
        fetcher.send_signal(signal.SIGTERM)
        assert fetcher.wait(60) == 143
    assert contents(user.folder) == streams(job_id)


def test_slow_transfers_show_progress_only_on_a_terminal(federation, user, folder):
    write(user.folder, {"in": random.Random(2).randbytes(2 << 20)})
    with transfers_stalled(federation):
        screen = on_terminal(user, "submit", "--wait", "--", "cp", "in", "out")
    assert "sending: 2.0 MiB of 2.0 MiB (100%)" in screen()
    job_id = user.json("jobs", "--all")[-1]["id"]
    with transfers_stalled(federation, 2):
        piped = user.popen("fetch", job_id, "--to", folder / "piped")
        screen = on_terminal(user, "fetch", job_id, "--to", folder / "shown")
    assert "fetching: 1.0 MiB of 2.0 MiB (50%)" in screen()
    assert "fetching" not in piped.stderr.read() and piped.wait(60) == 0
