"""The Slurm front ends: beside a real Slurm, under workflow tools, and inside jobs.

One federation serves all, started by a plain user with the front ends first on the PATH. Its site
"north" is a real Slurm, which is also what they are compared with.
"""
import re
import shutil
import signal
import socket
import subprocess

import pytest

from compat_support import LOGIN, Shell, front_ends, shadowed_path, sign_in, start_accounting
from harness import FULL, UNPRIVILEGED, Gateway, isolation, needs_root, size, until
from harness.processes import give, popen_options

# As long as the login name, so that columns compare.
MEMBER = LOGIN[:-1] + "_"


@pytest.fixture(scope="module")
def north(module_lab):
    accounting = start_accounting(module_lab) if isolation.active() else ""
    return module_lab.slurm("north", settings=f"FirstJobId=1000\n{accounting}")


@pytest.fixture(scope="module")
def federation(module_lab, north):
    """The login profile of its jobs puts the front ends first too."""
    home = give(module_lab.folder("home"), UNPRIVILEGED)
    (home / ".profile").write_text(f"PATH={shadowed_path()}\n")
    made = module_lab.federation(north, "desk:local:4", account=UNPRIVILEGED,
                                 env={"PATH": shadowed_path(), "HOME": home},
                                 site_env=[f"north:PATH={shadowed_path()}", f"north:HOME={home}"])
    made.sql("SELECT setval('job_ids', 5000)")
    made.grid("admin", "queue", "add", "main", "--site", "north")
    made.grid("admin", "queue", "add", "desk", "--site", "desk")
    for account in "physics", "biology", "closed":
        made.grid("admin", "account", "add", account)
    return made


@pytest.fixture(scope="module")
def member(federation):
    shell = sign_in(federation, MEMBER)
    federation.grid("admin", "user", "set", MEMBER, "--account", "physics")
    federation.grid("admin", "user", "grant", MEMBER, "--account", "biology")
    return shell


@pytest.fixture
def shell(member):
    """In an empty folder. Its jobs end with the test."""
    yield member.anew()
    member.run("scancel --me")
    until(lambda: not member.out("squeue -h"))


@pytest.fixture
def real(lab, north):
    shell = Shell(lab, PATH="/usr/bin:/bin", SLURM_CONF=north.conf)
    yield shell
    shell.run("scancel --me")  # a reset signals, which does not end a held job
    north.reset()


class Twins:
    """Runs each command with the real programs and with the front ends."""

    def __init__(self, real, shell):
        self.shells, self.ids = (real, shell), ({}, {})

    def submit(self, **jobs):
        """Each name is the job's, and stands for its id in later commands, as {name}."""
        for shell, ids in zip(self.shells, self.ids):
            for name, words in jobs.items():
                ids[name] = shell.sbatch(f"-p main -J {name} {words.format(**ids)}")

    def each(self, method, *names):
        for shell, ids in zip(self.shells, self.ids):
            getattr(shell, method)(*(ids[name] for name in names))

    def outcomes(self, line):
        """Without what must differ: ids, the user, the folder, the node and the clock."""
        for shell, ids in zip(self.shells, self.ids):
            done = shell.run(line.format(**ids, all=",".join(ids.values())), status=None)
            text = f"{done.stdout}--- stderr\n{done.stderr}--- status {done.returncode}"
            text = text.replace(str(shell.folder), "FOLDER").replace(MEMBER, LOGIN)
            for number, job in enumerate(ids.values()):
                text = re.sub(rf"(?<!\d){job}(?!\d)", f"J{number:03}", text)
            text = re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", "yyyy-mm-ddThh:mm:ss", text)
            text = re.sub(r"^\w{3} \w{3} \d\d \d\d:\d\d:\d\d \d{4}$", "DATE", text, flags=re.M)
            yield re.sub(r"\bn[12]\b", "nX", re.sub(r"\b(0|00:00):\d\d\b", r"\1:ss", text))

    def agree(self, *lines):
        outcomes = [(line, *self.outcomes(line)) for line in lines]
        differences = [f"$ {line}\n=== Slurm\n{theirs}\n=== Gridspan\n{ours}"
                       for line, theirs, ours in outcomes if ours != theirs]
        assert not differences, "\n\n".join(differences)


@pytest.fixture
def twins(real, shell):
    return Twins(real, shell)


def test_sinfo_agrees_with_slurm(federation, twins, lab):
    federation.grid("admin", "queue", "set", "main", "--default")
    lab.callback(federation.grid, "admin", "queue", "set", "normal", "--default")
    twins.agree(*(f"sinfo -p main {words}" for words in [
        "", "-s", "-l", "-N", "-Nl", "-h -o %P", "-t idle", "-t alloc,down",
        "-o '%P %R %a %l %L %D %t %T %N %c %m %G %C %F %A %f %E'",
        "-O partition,cpus:8,memory,nodelist,statelong,gres,time,nodes,available,cpusstate"]),
        "sinfo -p absent")


def test_queue_agrees_with_slurm(twins):
    twins.submit(fine="-t 5 --wrap true", bad="-t 5 --wrap 'exit 3'",
                 averylongname="-t 90 -c2 --mem 200 --wrap 'sleep 300'",
                 held="-H -t 2-3 -n3 --mem-per-cpu 1G --wrap true",
                 after="-t 1 --mem 1536 -d afterok:{averylongname} --wrap true",
                 ranges="-H -t 1 --mem 10 -a 1-5,9,11-15:2%2 --wrap true",
                 steps="-H -t 1 --mem 10 -a 0-40:2 --wrap true",
                 limited="-t 9 --mem 10 -a 0-6:2%1 --wrap 'sleep 300'")
    twins.each("await_ended", "fine", "bad")
    twins.each("await_running", "averylongname")
    twins.each("await_running", "limited")
    until(lambda: "Limit" in twins.shells[0].out("squeue -h -n limited -o %r"))
    twins.agree(
        "squeue -j {averylongname},{held},{after}", "squeue -j {all} -S j",
        "squeue -l -S j -j {all}",
        "squeue -t all -j {fine},{bad},{held},{averylongname}", "squeue -r -j {ranges}",
        "squeue -u $USER -n held", "squeue --me -n held,after -t PD -o %j", "squeue -j {fine}",
        "squeue -h -t r -j {all} -S -j -o %i", "squeue -j {ranges}_2,{limited}_0",
        "squeue -j {all} -S j -o '%i|%F|%K|%C|%c|%D|%E|%e|%l|%m|%M|%N|%r|%R|%S|%V|%Z|%b|%y|%B|%v'",
        "squeue -j {averylongname} -o 'a%5ib%.5ic%.j %.3j %3j|'", "squeue --start -j {held}",
        "squeue -j {held} -O jobid,name:3,state:.12,timeused:10x,username:,reason:0,timelimit",
        "squeue -p absent", "squeue -j 999", "squeue -j 999,998", "squeue -j {held},999",
        "squeue -j {held},{held}", "squeue -j {ranges},{ranges}_2",
        "squeue -j abc", "squeue --bogus", "squeue -o", "squeue -Y",
        "scontrol show job 999", "scontrol show job abc", "scontrol requeue 999",
        "scontrol requeue {held}", "scontrol hold", "scontrol update jobid=999 timelimit=5",
        "scontrol update jobid={held} colour=red",
        "scontrol update JobId={held} TimeLimit=1:30:00 Name=other; squeue -j {held} -o '%j %l'",
        "scontrol hold {after}; squeue -j {after}",
        "scontrol hold {fine} 2>&1 | head -n1", "scontrol release 999 2>&1 | head -n1",
        "scancel", "scancel 999", "scancel {fine}", "scancel -v {fine}", "scancel abc",
        "scancel -n absent", "scancel -t odd", "scancel -s ODD {held}", "scancel -s USR1 999",
        "scancel -t PD {averylongname} {limited}; squeue -j {averylongname},{limited}",
        "scancel '{ranges}_[1-2]' {ranges}_9; squeue -j {ranges} -o %i",
        "scancel -n steps -u $USER; squeue -n steps")

    keys = ("JobName JobState Reason Dependency Requeue Restarts ExitCode TimeLimit NumCPUs "
            "NumTasks CPUs/Task Partition Command WorkDir StdErr StdIn StdOut")
    for job in "bad", "averylongname":
        twins.agree(f"scontrol show job {{{job}}} | grep -oP '(?<!\\S)(JobId|"
                    + keys.replace(" ", "|") + ")=\\S*' | sort")


def test_submitting_agrees_with_slurm(twins):
    numberless = " | sed 's/[0-9]\\+/N/'"
    first_words = " 2>&1 | sed -n 1p | cut -d: -f1-3; echo ${{PIPESTATUS[0]}}"
    twins.agree(
        "sbatch --bogus", "sbatch -J", "sbatch absent.sh", "sbatch -p absent --wrap true",
        "sbatch --wrap true word", "sbatch </dev/null", "echo true | sbatch",
        "sbatch -H --wrap true" + numberless, "sbatch -H --parsable --wrap true" + numberless,
        "sbatch -HQ --wrap true", "sbatch -t x --wrap true" + first_words,
        "sbatch --mem x --wrap true" + first_words, "sbatch -C absent --wrap true" + first_words,
        "sbatch -QW --wrap 'exit 3'", "sbatch -QW --wrap 'kill $$'",
        "sbatch -QW -a 1-3 -o %a.txt --wrap 'echo $SLURM_ARRAY_TASK_ID; exit $SLURM_ARRAY_TASK_ID';"
        " echo $?; cat ?.txt",
        "srun", "srun -p absent true",
        "srun -Q -p main sh -c 'echo out; exit 3'", "srun -Q -n2 -l echo task </dev/null | sort",
        "scontrol show hostnames 'n[08-10],x,a[1-2]b[3,5]'", "scontrol show hostnames",
        "scontrol show hostlist a1,a2,b,c09,c10,c12,d9,d10",
        "scontrol show hostlistsorted a3,a1,a2")


@pytest.mark.skipif(not isolation.active(), reason="slurmdbd needs a private network, and so root")
def test_accounting_agrees_with_slurm(twins):
    """Accounting remembers the jobs of other tests, so no other names one "wrong"."""
    twins.submit(fine="-t 5 --mem 100 --wrap true", wrong="-t 5 --mem 2G --wrap 'exit 3'",
                 killed="-t 5 --mem 100 --wrap 'kill -9 $$'",
                 averylongname="-t 90 -c2 --mem 200 --wrap 'sleep 300'",
                 some="-t 1 --mem 10 -a 1,3 --wrap true")
    twins.each("await_ended", "fine", "wrong", "killed", "some")
    twins.each("await_running", "averylongname")
    until(lambda: twins.shells[0].out(f"sacct -n -j {twins.ids[0]['some']}").count("COMPL") == 4)
    twins.agree(*(f"sacct {words} | sed 's/physics/       /'" for words in [
        "-j {all}", "-X -j {all}", "-b -j {wrong}", "-j {wrong}.batch", "-j {some}_3", "-j 999",
        "--name wrong", "-X -s r --name averylongname", "-j {wrong} -S now-1hour -E now -s f",
        "-j {wrong} -o jobid%-8,jobname%2,state%-20,user%12",
        "-j {wrong},{averylongname} -o jobid,jobidraw,jobname,user,start,end,submit,timelimit,"
        "timelimitraw,nodelist,nnodes,ncpus,reqmem,reqcpus,elapsed,reason,ntasks,derivedexitcode",
        "-j {wrong} -p -o jobid,state", "-j {wrong} -Pn --delimiter=, -o jobid%2,stat,el,job,alloc",
        "-j {wrong} --units=M -o reqmem"]),
        "sacct -j abc", "sacct -o odd", "sacct -s odd", "sacct -S odd")


def test_sacct_has_slurms_layout_and_what_a_job_used(shell):
    shell.write("grow.py", "data = b'x' * (64 << 20)\nraise SystemExit(3)\n")
    job = shell.sbatch("-p desk -J averylongname -c2 --wrap '/usr/bin/python3 grow.py'")
    held = shell.sbatch("-H -A biology -a 1-4%2 --wrap true")
    shell.await_ended(job)
    assert shell.out(f"sacct -j {job},{held}").splitlines() == [
        "JobID           JobName  Partition    Account  AllocCPUS      State ExitCode ",
        "------------ ---------- ---------- ---------- ---------- ---------- -------- ",
        f"{job}         averylong+       desk    physics          2     FAILED      3:0 ",
        f"{job}.batch        batch               physics          2     FAILED      3:0 ",
        f"{held}_[1-4%2]       wrap     normal    biology          1    PENDING      0:0 "]
    lines = shell.out(f"sacct -nP -j {job} --units=M -o MaxRSS,Elapsed,Cluster").splitlines()
    assert re.fullmatch(r"\|00:00:\d\d\|desk", lines[0])
    assert 64 <= float(lines[1].split("M|")[0]) < 200
    assert job in shell.out("sacct -XnP -o jobid -S now-1hour").split()
    assert job in shell.out("TZ=UTC-1 sacct -XnP -o jobid -S 1970-01-01").split()
    assert shell.out("sacct -XnP -o jobid -S tomorrow").split() == [f"{held}_[1-4%2]"]
    assert not shell.out("sacct -Xn -S 2020-01-01 -E yesterday")


def test_job_runs_in_the_submit_folder_with_the_submitters_variables(shell):
    (shell.folder / "sub").mkdir(0o777)
    give(shell.folder / "sub", UNPRIVILEGED)
    shell.write("job.sh", '#!/bin/bash\n#SBATCH -o out-%x.txt -e err.txt\necho "$PWD $A $B $*"\n'
                          "greet\n")
    prelude = "greet() { echo hello >&2; }; export -f greet; export A=a B=b; sbatch --parsable"
    plain, named, narrow, piped = (shell.out(f"{prelude} {words}").strip() for words in [
        "-p main --wrap 'echo $PWD $A; echo more >&2'", "-p desk -D sub job.sh one 'two  2'",
        "--export=A,B=other -J narrow -e /dev/null job.sh", "-J piped -e none <job.sh"])
    shell.await_ended(plain, named, narrow, piped)
    assert shell.read(f"slurm-{plain}.out") == f"{shell.folder} a\nmore\n"
    assert shell.read("sub/out-job.sh.txt") == f"{shell.folder}/sub a b one two  2\n"
    assert shell.read("sub/err.txt") == "hello\n"
    assert shell.read("out-narrow.txt") == f"{shell.folder} a other \n"
    assert shell.read("out-piped.txt") == f"{shell.folder} a b \n"
    assert shell.states(narrow) == ["FAILED"], "it has no function greet"


def test_command_line_wins_over_variables_and_those_over_directives(shell):
    shell.write("job.sh", "\ufeff#!/bin/sh\r\n#SBATCH -J script -t 1 --mem-per-cpu=10 -H\r\n"
                          "#SBATCH -p desk -A biology --export=NONE -C 'a|b'\r\ntrue\r\n")
    shell.write("pbs.sh", "#!/bin/sh\n#PBS -N old -l select=1:ncpus=2,walltime=120\ntrue\n")
    look = "squeue -h -o '%j %l %m %P %a %C' -j "
    variables = {"SBATCH_JOB_NAME": "variable", "SBATCH_TIMELIMIT": "2", "SBATCH_PARTITION": "main"}
    job = shell.sbatch("-C '' -t 3 --mem 20 job.sh", env=variables)
    assert shell.out(look + job) == "variable 3:00 20M main biology 1\n"
    assert shell.out(look + shell.sbatch("-C '' job.sh")) == "script 1:00 10M desk biology 1\n"
    assert shell.out(look + shell.sbatch("-H --mem 30 pbs.sh")) == "old 2:00 30M normal physics 2\n"


def test_nothing_is_dropped_in_silence_and_the_id_comes_last(federation, shell):
    shell.write("job.sh",
                "#!/bin/sh\n#SBATCH -H -p homely -A ours --mail-type=END --tmp=1G\ntrue\n")
    done = shell.run("sbatch --qos=long job.sh")
    assert re.fullmatch(r"Submitted batch job \d+\n", done.stdout)
    for word in "homely", "ours", "--tmp", "--qos":
        assert re.search(f"^sbatch: .*{word}.* is passed over", done.stderr, re.M)
    assert re.search("^sbatch: no notification will be sent", done.stderr, re.M)
    assert shell.out("sbatch job.sh 2>&1").split()[-1].isdigit()

    merged = shell.out("sbatch --parsable job.sh 2>&1").strip()
    assert merged.isdigit() and "--tmp" in shell.show(merged)["AdminComment"]
    mailed = shell.out("sbatch --parsable --mail-type=BEGIN job.sh 2>&1").strip()
    assert re.search(r"^Notify +begin$", federation.grid("show", mailed).stdout, re.M)


@pytest.mark.parametrize("line, words", [
    ("sbatch --begin=now+1hour --wrap true", "--begin"),
    ("sbatch -t 0 --wrap true", "needs a time limit"),
    ("sbatch -A closed --wrap true", "Invalid account"),
    ("sbatch -c 999 --wrap true", "Requested node configuration is not available"),
    ("sbatch -D absent --wrap true", "absent"),
    ("sbatch -d afterok:999 --wrap true", "999"),
    ("sbatch -d 'afterok:5001?afterok:5002' --wrap true", "not for any one"),
    ("echo data | srun -p absent cat", "stdin does not reach"),
    ("srun --pty bash", "--pty is not supported"),
    ("squeue -w n1", "--nodelist is not supported"),
    ("squeue -o %G", "%G is not supported"),
    ("squeue -u stranger", "only operators"),
    ("scontrol suspend 5001", '"suspend" is not supported'),
    ("sacctmgr add user me", "grid admin"),
    ("GRID_CONFIG=absent squeue", "grid login"),
])
def test_what_cannot_be_done_says_so_and_fails(member, line, words):
    done = member.run(f"{line}; echo $?; squeue -h")
    assert done.stdout in ("1\n", "255\n") and words in done.stderr


def test_only_a_trial_submits_nothing(shell):
    done = shell.run("sbatch --test-only -c2 -p desk --wrap true; squeue -h; sbatch --version")
    assert done.stdout == "slurm 22.05.0\n"
    assert re.fullmatch(r"sbatch: Job 0 to start at \d{4}-\S+ using 2 processors on nodes desk "
                        r"in partition desk\n", done.stderr)


def test_dependencies_holds_and_requeues_order_the_work(shell):
    first = shell.sbatch("-H -p desk -J chain --wrap 'echo first >>log'")
    second = shell.sbatch(f"-p main -d afterok:{first} -J chain --wrap 'echo second >>log'")
    last = shell.sbatch("-p desk -d singleton -J chain --wrap 'echo last >>log'")
    assert shell.out(f"squeue -h -o %r -j {last}") == "Dependency\n"
    shell.run(f"scontrol release {first}")
    shell.await_ended(last)
    shell.run(f"scontrol requeue {last}")
    shell.await_ended(first, second, last)
    assert shell.read("log").split() == ["first", "second", "last", "last"]


def test_scancel_signals_the_script(shell):
    job = shell.sbatch("-p desk --wrap 'trap \"exit 7\" USR1; touch ready; sleep 300 & wait'")
    until((shell.folder / "ready").exists)
    shell.await_running(job)
    shell.run(f"scancel --batch --signal=USR1 {job}")
    shell.await_ended(job)
    assert shell.show(job)["ExitCode"] == "7:0"
    assert shell.show(job)["NodeList"] == socket.gethostname()


def test_a_large_array_stays_one_row(shell):
    job = shell.sbatch("-H -a 0-999999 --wrap true")
    shell.run(f"scancel {job}_5")
    assert shell.out("squeue -h -o %i") == f"{job}_[0-4,6-999999]\n"
    assert "more than 200000" in shell.run("squeue -r", status=1).stderr
    shell.run(f"scancel {job}")
    shell.await_ended(job)
    for listing in "sacct -nP -o jobid,state -j", "squeue -h -t all -o '%i|%T' -j":
        assert shell.out(f"{listing} {job}") == f"{job}_[0-999999]|CANCELLED\n"


def test_no_element_goes_missing_as_it_changes_state(shell):
    job = shell.sbatch("-p desk -a 1-12%2 --wrap true")

    def all_completed():
        listed = shell.out(f"squeue -hr -t all -o '%K %t' -j {job}")
        rows = dict(map(str.split, listed.splitlines()))
        assert sorted(map(int, rows)) == list(range(1, 13))
        return set(rows.values()) == {"CD"}

    until(all_completed)


def test_interrupted_srun_cancels_its_job(shell, lab):
    srun = subprocess.Popen([front_ends() / "srun", "-Q", "-p", "desk", "sh", "-c",
                             "echo $GRID_JOB_ID; sleep 300"], cwd=shell.folder, text=True,
                            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                            **popen_options(UNPRIVILEGED, shell.env))
    lab.enter_context(srun)
    lab.callback(srun.kill)
    job = srun.stdout.readline().strip()
    srun.send_signal(signal.SIGTERM)
    assert srun.wait(60) == 128 + signal.SIGTERM
    shell.await_ended(job)
    assert shell.states(job) == ["CANCELLED"]


INSIDE = """#!/bin/bash -e
srun -n2 echo task
scontrol show hostnames | wc -l
scontrol show job $SLURM_JOB_ID | grep -c "JobId=$SLURM_JOB_ID JobName\\|JobState=RUNNING"
squeue -h -j $SLURM_JOB_ID -o %T
sbatch --parsable -d afterok:$SLURM_JOB_ID -o child-$GRID_SITE --wrap "echo after $GRID_JOB_ID"
"""


def test_front_ends_work_inside_a_job(shell, federation):
    shell.write("job.sh", INSIDE)
    jobs = {"north": shell.sbatch("-p main -N2 job.sh"), "desk": shell.sbatch("-p desk -n2 job.sh")}
    shell.await_ended(*jobs.values())
    for site, job in jobs.items():
        *lines, child = shell.read(f"slurm-{job}.out").splitlines()
        assert lines == ["task", "task", "2" if site == "north" else "1", "2", "RUNNING"]
        assert [each["job"] for each in federation.finish(child)["dependencies"]] == [job]
        assert shell.read(f"child-{site}") == f"after {job}\n"


@needs_root
def test_folder_that_the_jobs_account_cannot_reach_fails_it_by_name(federation, shell, lab):
    private = lab.folder("private", 0o700)
    done = subprocess.run([front_ends() / "sbatch", "--parsable", "--wait", "--wrap", "true"],
                          cwd=private, capture_output=True, text=True,
                          **popen_options(None, {"GRID_CONFIG": shell.env["GRID_CONFIG"]}))
    assert done.returncode != 0 and f"{private}: Permission denied" in done.stderr
    shown = shell.show(done.stdout.strip())
    assert shown["JobState"] == "FAILED" and str(private) in shown["SystemComment"]


def test_gateways_use_the_real_slurm_whatever_their_path(federation, north, shell):
    job = shell.sbatch("-p main --wrap 'sleep 300'")
    shell.await_running(job)
    assert north.queue() == [shell.show(job)["ClusterJobId"]]
    assert [each["id"] for each in federation.json("jobs")] == [job]


def test_join_and_check_see_past_copies_of_the_front_ends(federation, north, lab):
    copies = lab.folder("copies", 0o755)
    for name in "sbatch", "squeue", "scontrol", "sinfo", "scancel":
        shutil.copy(front_ends() / name, copies)
    gateway = Gateway(lab, "second", env={"PATH": f"{copies}:/usr/bin:/bin", **north.variables})
    lab.callback(federation.admin.call, "DELETE", "/v1/sites/second")
    alone = Gateway(lab, "alone", env={"PATH": str(copies)})
    invitation = federation.invite_site("second")
    assert "cannot find" in alone.command("join", invitation, "--adapter=slurm", status=1).stderr
    gateway.command("join", invitation)
    assert "slurm" in gateway.command("check").stdout.lower()


def test_calls_of_snakemake(shell):
    shell.sbatch("-H --wrap true")
    assert shell.out('sacct -nu "$USER" -o Account%20 | head -n1') == f"{'physics':>20} \n"
    assert shell.out('sacctmgr -n -s list user "$USER" format=account%20') == (
        f"{'physics':>20} \n{'biology':>20} \n")
    assert [word for word in shell.out("sinfo -o %P").split() if "*" in word] == ["normal*"]
    job = shell.sbatch("-H --wrap true")
    assert re.search(r"JobState=(\w+)", shell.out(f"scontrol show jobid -dd {job}"))[1] == "PENDING"
    shell.run(f"scancel {job} --clusters=all")
    assert shell.out(f"sacct -P -n --format=JobIdRaw,State -j {job}") == f"{job}|CANCELLED\n"


PARSL = """#!/bin/bash

#SBATCH --job-name=parsl.block-0
#SBATCH --output={folder}/parsl.stdout
#SBATCH --error={folder}/parsl.stderr
#SBATCH --nodes=1
#SBATCH --time=10
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --partition=main
#SBATCH --account=biology

echo "worker on $SLURM_JOB_NUM_NODES"; sleep 300
"""


def test_calls_of_parsl(shell):
    shell.write("block", PARSL.format(folder=shell.folder))
    shell.run("sacct -X")
    done = shell.run(f"sbatch {shell.folder}/block")
    job = re.fullmatch(r"Submitted batch job (\d+)\n", done.stdout)[1]
    assert done.stderr == ""
    poll = f"sacct -X --noheader --format=jobid,state%20 --job '{job},999'"
    until(lambda: shell.out(poll).split() == [job, "RUNNING"])
    assert shell.out(f"squeue --noheader --format='%i %t' --job '{job},999'") == f"{job} R\n"
    until(lambda: shell.read("parsl.stdout") == "worker on 1\n")
    shell.run(f"scancel {job}")
    until(lambda: shell.out(poll).split() == [job, "CANCELLED"])


DASK = """#!/usr/bin/env bash

#SBATCH -J dask-worker
#SBATCH -p desk
#SBATCH -A physics
#SBATCH -n 1
#SBATCH --cpus-per-task=2
#SBATCH --mem=96M
#SBATCH -t 00:30:00

echo "$SLURM_CPUS_PER_TASK"; sleep 300
"""


def test_calls_of_dask(shell):
    shell.write("tmp.sh", DASK)
    job = re.search(r"\d+", shell.out("sbatch tmp.sh && rm tmp.sh"))[0]
    shell.await_running(job)
    until(lambda: shell.read(f"slurm-{job}.out") == "2\n")
    assert shell.run(f"scancel {job}").stderr == ""
    shell.await_ended(job)
    assert shell.states(job) == ["CANCELLED"]


NEXTFLOW = """#!/bin/bash
#SBATCH -J nf-align_(1)
#SBATCH -o {folder}/.command.log
#SBATCH --no-requeue
#SBATCH --signal B:USR2@30
#SBATCH -c 1
#SBATCH -t 00:10:00
#SBATCH --mem 100M
#SBATCH -p desk
#SBATCH -A physics
{more}
# NEXTFLOW TASK: align (1)
echo "task $SLURM_ARRAY_TASK_ID" >>tasks
until [ -e go ]; do sleep 0.05; done
"""


def test_calls_of_nextflow(shell):
    def submit(more):
        shell.write(".command.run", NEXTFLOW.format(folder=shell.folder, more=more))
        said = shell.out("sbatch .command.run 2>&1")
        return re.fullmatch(r"Submitted batch job (\d+)\n", said)[1]

    def poll():
        lines = shell.out("squeue --noheader -o '%i %t' -t all -p desk -u $USER").splitlines()
        return {job: state for job, state in map(str.split, lines) if job >= lone}

    lone, array = submit(""), submit("#SBATCH --array 0-1")
    until(lambda: poll() == {lone: "R", f"{array}_0": "R", f"{array}_1": "R"})
    shell.run(f"scancel {array}_1")
    shell.await_ended(f"{array}_1")
    (shell.folder / "go").touch()
    until(lambda: poll() == {lone: "CD", f"{array}_0": "CD", f"{array}_1": "CA"})
    assert sorted(shell.read("tasks").splitlines()) == ["task ", "task 0", "task 1"]


# A part ends only when both sites have had one, and neither site has room for all at once.
SNAKEFILE = """
PARTS = range({parts})

rule all:
    input: {goals}

rule part:
    output: "part-{{n}}.txt"
    threads: 4
    resources: runtime=5, mem_mb=100
    shell: "touch at-$GRID_SITE; until [ -e at-north -a -e at-desk ]; do sleep 0.1; done;"
           "echo {{wildcards.n}} $GRID_SITE >{{output}}"

rule joined:
    input: expand("part-{{n}}.txt", n=PARTS)
    output: "joined.txt"
    resources: runtime=5, mem_mb=100, slurm_account="biology"
    shell: "cat {{input}} >{{output}}"

rule broken:
    output: "never.txt"
    resources: runtime=5, mem_mb=100
    shell: "echo no such sample >&2; exit 3"
"""


def test_snakemake_runs_a_workflow_over_two_sites(shell, federation):
    parts = size(3, 12)
    goals = '"joined.txt"' if FULL else 'expand("part-{n}.txt", n=PARTS)'
    shell.write("Snakefile", SNAKEFILE.format(parts=parts, goals=f'{goals}, "never.txt"'))
    shell.sbatch("-H --wrap true")  # Snakemake takes its account from an earlier job
    done = shell.run("snakemake --slurm --jobs 20 --keep-going --max-status-checks-per-second 1",
                     status=1, timeout=size(120, 600))

    lines = [shell.read(f"part-{n}.txt") for n in range(parts)]
    assert [line.split()[0] for line in lines] == [str(n) for n in range(parts)]
    assert {line.split()[1] for line in lines} == {"north", "desk"}
    assert not FULL or shell.read("joined.txt") == "".join(lines)
    assert "Guessed SLURM account: physics" in done.stderr and "Error in rule broken" in done.stderr
    [failed] = re.findall(r"SLURM-job '(\d+)' failed, SLURM status is: 'FAILED'", done.stderr)
    assert "no such sample" in shell.read(f".snakemake/slurm_logs/rule_broken/{failed}.log")
    assert federation.job(failed)["user"] == MEMBER
