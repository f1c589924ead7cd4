"""Jobs on the `local` adapter: what the runner gives them, how they end, and their files."""
import os
import signal
import socket

import pytest

from harness import UNPRIVILEGED, alive, until
from harness.processes import give
from site_support import COUNT, GATE, READY, Site

# Children that leave the session, lose their parent, and ignore SIGTERM.
BROOD = '''
setsid bash -c 'echo $$ >>"$MARKS/pids"; exec sleep 300' &
( bash -c 'echo $$ >>"$MARKS/pids"; exec sleep 300' & ) &
( setsid bash -c 'trap "" TERM; echo $$ >>"$MARKS/pids"; exec sleep 300' & ) &
until [ "$(cat "$MARKS/pids" 2>/dev/null | wc -l)" = 3 ]; do sleep 0.01; done
'''


@pytest.fixture(scope="module")
def shared_site(module_lab, site_centre):
    home = module_lab.folder("home")
    (home / ".bash_profile").write_text(
        f'echo noise; echo once >>{home}/logins; export FROM_PROFILE=yes\n'
        'module() { echo "loading $2"; }; export -f module\n')
    return Site(module_lab, *site_centre, "--cpus=8", "--gpus=3", f"--env=HOME={home}",
                f"--storage=home={home}"), home


@pytest.fixture
def site(shared_site):
    for mark in shared_site[0].marks.iterdir():
        mark.unlink()
    return shared_site[0]


def variables(job):
    return dict(line.split("=", 1) for line in job["stdout"].split("\0") if line)


def survivors(site):
    assert len(site.mark("pids")) == 3
    return [pid for pid in site.mark("pids") if alive(int(pid))]


@pytest.mark.parametrize("script, state, exit_code, number", [
    ("true", "completed", 0, None), ("exit 99", "failed", 99, None),
    ("exit 255", "failed", 255, None), ("kill -SEGV $$", "failed", None, signal.SIGSEGV),
    ("kill -KILL $$", "failed", None, signal.SIGKILL), ("kill 0", "failed", None, signal.SIGTERM)])
def test_the_status_comes_home(site, script, state, exit_code, number):
    job = site.run(script)
    assert (job["state"], job["exit_code"], job["signal"]) == (state, exit_code, number)
    assert len(job["attempts"]) == 1


def test_times_and_peak_memory_are_recorded(site):
    attempt, = site.run("python3 -c 'x = b\"x\" * (60 << 20)'")["attempts"]
    assert 60 << 10 < attempt["peak_memory_kib"] < 120 << 10 and attempt["cpu_ms"] > 0
    assert attempt["started_at"] < attempt["finished_at"]


def test_what_cannot_be_run_fails_by_name(site):
    job = site.run("", script=None, command=["no-such-program"])
    assert job["exit_code"] == 127 and "cannot run no-such-program" in job["reason"]
    job = site.run("", script="#!/no/such/shell\n")
    assert job["exit_code"] == 127 and "interpreter" in job["stderr"]
    assert site.run("", script="[[ a == a ]] && echo bash")["stdout"] == "bash\n"


def test_a_job_gets_the_login_environment_which_is_captured_once(site, shared_site):
    for _ in range(2):
        job = site.run("module load gcc; echo $FROM_PROFILE ${ASAN_OPTIONS-clean}")
        assert job["stdout"] == "loading gcc\nyes clean\n"
    assert (shared_site[1] / "logins").read_text() == "once\n"


def test_a_slurm_script_sees_the_variables_that_it_relies_on(site):
    job = site.run('export HERE=$(pwd) HOSTS=$(cat "$GRID_NODEFILE"); env -0', dialect="slurm",
                   request={"tasks": 2, "cpus_per_task": 3, "memory_mib": 64}, name="fold",
                   env={"FROM_PROFILE": "mine", "GRID_SITE": "forged"})
    seen = variables(job)
    assert seen.items() >= {
        "GRID_JOB_ID": job["id"], "GRID_SITE": site.name, "GRID_ATTEMPT": "1", "GRID_CPUS": "6",
        "HOSTS": socket.gethostname(), "FROM_PROFILE": "mine", "SLURM_JOB_ID": job["id"],
        "SLURM_NTASKS": "2", "SLURM_CPUS_PER_TASK": "3", "SLURM_NNODES": "1",
        "SLURM_JOB_NUM_NODES": "1", "SLURM_JOB_NAME": "fold", "SLURM_MEM_PER_NODE": "64",
        "SLURM_SUBMIT_DIR": seen["HERE"]}.items()
    assert "SLURM_JOB_ID" not in variables(site.run("env -0"))


def test_a_job_inherits_no_descriptor_and_no_signal_setting(site):
    job = site.run("", script=None, command=["grep", "^Sig[BI]", "/proc/self/status"])
    blocked, ignored = (int(line.split()[1], 16) for line in job["stdout"].splitlines())
    assert (blocked | ignored) & 0x7fffffff == 0  # the higher ones are libc's
    job = site.run("", script=None, command=["ls", "/proc/self/fd"])
    assert job["stdout"].split() == ["0", "1", "2", "3"]  # the last is that of ls


def test_a_runner_keeps_nothing_of_the_gateway_and_is_reaped(site):
    job = site.run("readlink /proc/$PPID/cwd /proc/$PPID/fd/*; true")
    folder, *files = job["stdout"].splitlines()
    assert folder == "/" and files
    assert [name for name in files
            if name != "/dev/null" and not name.startswith(("pipe:", f"{site.spool}/"))] == []
    until(lambda: not os.path.exists(f"/proc/{job['attempts'][0]['local_id']}"))


def test_gpus_are_handed_out_one_to_a_job_also_across_a_restart(new_site):
    site = new_site("--cpus=4", "--gpus=3")
    note = 'echo "[$CUDA_VISIBLE_DEVICES]" >>"$MARKS/gpus"; '
    site.start(note + READY + GATE, {"gpus": 2})
    site.gateway.kill()
    site.gateway.start()
    site.run(note, {"gpus": 1}, env={"CUDA_VISIBLE_DEVICES": "0"})
    site.run(note)
    assert site.mark("gpus") == ["[0,1]", "[2]", "[]"]


def test_all_cpus_can_run_with_the_default_memory_even_beyond_the_machines(new_site):
    site = new_site("--cpus=24", "--memory=100M")
    jobs = [site.submit(COUNT + "exec sleep 60") for _ in range(25)]
    until(lambda: len(site.mark("runs")) == 24)
    until(lambda: site.seen()["nodes"][0]["cpus_free"] == 0)
    assert site.user.job(jobs[-1])["state"] == "pending"


def test_the_time_limit_warns_and_then_ends_the_whole_tree(site):
    job = site.run(f'trap "echo warned" USR1; {BROOD} while :; do wait; done', {"time_s": 2},
                   warning_signal="USR1", warning_s=1)
    assert (job["state"], job["stdout"]) == ("timeout", "warned\n")
    assert survivors(site) == []


def test_what_a_script_leaves_behind_is_ended(site):
    assert site.run(BROOD)["state"] == "completed"
    assert survivors(site) == []


def test_a_cancel_ends_the_whole_tree_and_keeps_the_output(site):
    job = site.start(f'trap "echo tidying; exit 0" TERM; {BROOD} {READY} wait')
    site.act("cancel", job)
    job = site.finish(job)
    assert (job["state"], job["stdout"]) == ("cancelled", "tidying\n")
    assert site.outcomes(job["id"]) == ["cancelled"] and survivors(site) == []


def test_a_job_whose_runner_is_killed_is_lost_and_leaves_nothing(site):
    job = site.start(f"echo so far; {BROOD} {READY} wait", requeue=False)
    site.kill_runner(job)
    assert site.finish(job)["stdout"] == "so far\n" and site.outcomes(job) == ["lost"]
    until(lambda: survivors(site) == [])


def test_each_signal_arrives_once_also_across_a_restart(new_site):
    site = new_site()
    job = site.start('trap "echo 1 >>$MARKS/got" USR1; trap "echo 2 >>$MARKS/got" USR2; '
                     + READY + GATE)
    site.signal(job, "USR1")
    until(lambda: site.mark("got"))
    site.gateway.kill()
    site.gateway.start()
    site.signal(job, "USR2")
    until(lambda: "2" in site.mark("got"))
    os.kill(int(site.attempt(job)["local_id"]), signal.SIGUSR1)  # as a manager would
    until(lambda: site.mark("got") == ["1", "2", "1"])


def test_a_signal_passes_a_shell_without_a_trap_to_reach_its_program(site):
    job = site.start(f"""bash -c 'trap "echo saved; exit" USR1; {READY} {GATE}'; echo went on""")
    site.signal(job, "USR1")
    assert site.finish(job)["stdout"] == "saved\nwent on\n"


def fetched(site, job, lab):
    target = lab.folder("fetched")
    site.user.grid("fetch", job["id"], "--to", target, status=None)
    return {str(path.relative_to(target)): path.read_bytes() if path.is_file() else None
            for path in target.rglob("*") if not path.name.startswith("grid-")}


def submit_folder(site, folder, script, *options):
    (folder / "job.sh").write_text(f"#!/bin/bash\n{script}\n")
    return site.finish(site.user.submit("--site", site.name, *options, "job.sh", cwd=folder))


def test_only_what_was_made_or_changed_comes_back(site, lab, folder):
    big = os.urandom(3 << 20 | 5)
    (folder / "in").mkdir()
    for name, contents in {"same": b"1", "touched": b"2", "sly": b"3", "empty": b"",
                           "in/big": big}.items():
        (folder / name).write_bytes(contents)
    job = submit_folder(site, folder, "set -e; test -f empty; touch touched; cp -p sly was; "
                        "printf 4 >sly; touch -r was sly; rm was; mkdir out none; cp in/big out/")
    assert job["state"] == "completed"
    assert fetched(site, job, lab) == {"sly": b"4", "out": None, "out/big": big, "none": None}


def test_jobs_get_copies_from_a_cache_that_is_checked(site, folder):
    (folder / "data").write_text("precious\n")
    for _ in range(2):
        assert submit_folder(site, folder, "cat data; echo spoilt >data")["stdout"] == "precious\n"
        cached, = (path for path in (site.gateway.dir / "cache").iterdir()
                   if path.read_bytes() == b"precious\n")
        cached.write_text("poisoned\n")


def test_stage_out_chooses_the_files(site, lab):
    job = site.run("mkdir -p a/b c; touch x.dat x.tmp a/b/y.csv a/z.tmp c/w; ln -s / link",
                   stage_out=["*.dat", "**/*.csv", "c", "nothing*"])
    assert set(fetched(site, job, lab)) == {"x.dat", "a", "a/b", "a/b/y.csv", "c", "c/w"}
    assert job["attempts"][0]["message"] == 'no file matches "nothing*"'


def test_links_and_special_files_are_never_followed(site, lab):
    job = site.run("ln -s ../../../gateway.pem key; ln -s ../../.. up; mkfifo pipe; echo ok >plain")
    assert job["state"] == "completed" and fetched(site, job, lab) == {"plain": b"ok\n"}
    assert "and 2 more are links or special files" in job["attempts"][0]["message"]
    job = site.run("cd ..; rm -r stdout work; ln -s ../../gateway.pem stdout; ln -s ../.. work")
    assert job["state"] == "failed" and job["stdout"] == "" and fetched(site, job, lab) == {}
    until(lambda: not site.folders())
    assert (site.gateway.dir / "gateway.pem").exists()


@pytest.mark.parametrize("script, words", [
    ("echo x >secret; chmod 0 secret", 'cannot read "secret"'),
    ("mkdir shut; touch shut/x; chmod 0 shut", "shut"),
    ("touch $'caf\\xe9'", "UTF-8"),
    ("truncate -s 100G huge", "GiB"),
    ("for i in {1..50}; do n=$(printf %0100d 0); mkdir $n; cd $n; done", "long")])
def test_what_cannot_be_stored_fails_the_job_with_the_reason(site, script, words):
    job = site.run(f"echo told; {script}")
    assert (job["state"], job["exit_code"], job["stdout"]) == ("failed", 0, "told\n")
    assert words in job["attempts"][0]["output_error"]
    until(lambda: not site.folders())


@pytest.mark.parametrize("script", [
    "mkfifo ../result", "mkdir ../result", "head -c 9M /dev/urandom >../result",
    'rm -r "$(dirname "$PWD")"', "chmod 0 ..",
    "printf 'format=1\\nending=exited\\nexit_code=999\\nend=\\n' >../result"])
def test_a_job_that_spoils_its_folder_is_lost_and_harms_no_other(site, script):
    job = site.start(COUNT + READY + GATE + script, requeue=False)
    site.go()
    assert site.finish(job)["state"] == "failed" and site.outcomes(job) == ["lost"]
    until(lambda: not site.folders())
    assert site.mark("runs") == ["1"]


def test_a_job_runs_in_place_and_its_files_stay_there(site, shared_site, lab):
    place = shared_site[1] / "project"
    place.mkdir()
    job = site.run("pwd; touch made", {"in_place": str(give(place, UNPRIVILEGED)),
                                       "storage": {"home": "project"}})
    assert job["stdout"] == f"{place}\n" and fetched(site, job, lab) == {}
    assert (place / "made").exists()
    job = site.run("true", {"in_place": f"{place}/missing", "storage": {"home": "project/missing"}})
    assert f"cannot enter the folder {place}/missing" in job["reason"]


def test_output_is_sent_live_to_one_who_follows(site):
    job = site.start("echo first; " + READY + GATE + "echo second")
    follower = site.user.popen("logs", "-f", job)
    assert follower.stdout.readline() == "first\n"
    site.go()
    assert follower.stdout.read() == "second\n"
