"""Scripts of each dialect on other managers: their variables, output names, set-up lines and srun.

Most jobs are submitted together by a fixture, and each test judges one of them."""
import shutil
import socket

import pytest

from cli_support import as_on_windows, contents, refusal, workplace, write
from harness import User, until
from harness.processes import run
from harness.scratch import BIN

PBS = """#!/bin/bash
#PBS -N wing -j oe -o logs/
#PBS -l nodes=2:ppn=2,walltime=2:00
PATH=$PBS_O_PATH; [ $PBS_O_HOME = $HOME ] && cd $PBS_O_WORKDIR && cat input
echo $PBS_JOBNAME $PBS_JOBID $PBS_NP $(cat $PBS_NODEFILE)
echo warning >&2
"""
LSF = """#!/bin/sh
#BSUB -J "line[2-4:2]" -n 3 -R "span[hosts=1] rusage[mem=90]" -W 2
#BSUB -o out.%J.%I -e err.%J.%I
cd "$LS_SUBCWD" && cat input
echo $LSB_JOBID $LSB_JOBINDEX/$LSB_JOBINDEX_END $LSB_DJOB_NUMPROC ${SLURM_JOB_ID-none}
echo $LSB_HOSTS / $LSB_MCPU_HOSTS / $(wc -l <$LSB_DJOB_HOSTFILE) >&2
srun -n1 sh -c 'echo step $SLURM_STEP_ID of ${SLURM_TASK_PID:+Slurm}'
"""
SRUN = """#!/bin/bash
#SBATCH -n4 --mem-per-cpu=50M -t2
srun sh -c 'echo $SLURM_PROCID/$SLURM_NTASKS.$SLURM_LOCALID' | sort | xargs
srun -n2 -c2 --cpu-bind=q --mpi=none -k -l printenv SLURM_CPUS_PER_TASK | sort | xargs
printf 'a\\nb\\n' | srun -n2 wc -l | xargs
srun -n3 sh -c 'exit $SLURM_PROCID'; echo status $?
srun -n1 sh -c 'kill -9 $$'; echo status $?
A=1 B=2 srun -n1 --export=B,C=3 /bin/sh -c 'echo ${A-no} $B $C'
srun -n2 -o task.%2t sh -c 'echo $SLURM_PROCID'; cat task.00 task.01 | xargs
srun -n5 true; echo status $?
srun -n1 sh -c 'trap "trap : USR1; echo caught; exit" USR1; : >ready
                for i in $(seq 600); do sleep 0.1; done' &
until [ -e ready ]; do sleep 0.05; done
# Slurm's srun drops a signal until it has heard that the task began. Ours gets only one.
while kill -USR1 $! && [ "$SLURM_TASK_PID" ]; do sleep 0.5; done; wait
"""
SRUN_SAYS = ["0/4.0 1/4.1 2/4.2 3/4.3", "0: 2 1: 2", "2 2", "status 2", "status 137", "no 2 3",
             "0 1", "status 1", "caught"]
TWO_NODES = """#!/bin/bash
#SBATCH -N2 --ntasks-per-node=2 --mem=50M -t2
echo $SLURM_JOB_NODELIST $SLURM_TASKS_PER_NODE
export MINE=kept
if [ -e qrsh ]; then chmod +x qrsh; GRID_SITE_PATH=$PWD; fi
echo in | srun sh -c 'echo $SLURM_PROCID $SLURM_NODEID ${VIA-here} $MINE $(cat)' >ranks || exit
sort ranks
"""
# The lab's hosts are one machine, between which the real qrsh starts nothing.
QRSH = """#!/bin/sh
[ "$1 $2 $SGE_TASK_ID" = "-inherit -noshell undefined" ] && [ "$JOB_ID" ] || exit
host=$3; shift 3; cd /; exec env -i VIA=$host "$@"
"""
MPI = """#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
int main(void) {
    int rank, size;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("%d/%d/%s\\n", rank, size, getenv("SLURM_PROCID"));
    return MPI_Finalize();
}
"""


@pytest.fixture(scope="module")
def engine(clusters):
    yield clusters("gridengine")
    clusters("gridengine").reset()


@pytest.fixture(scope="module")
def federation(module_lab, slurm_clusters, engine):
    made = module_lab.federation("desk:local:32", slurm_clusters("north"), engine)
    with (made.site_dir("desk") / "gateway.conf").open("a") as settings:
        settings.write("[setup]\nfirst = export ORDER=site\n")
    made.kill("gateway-desk")
    made.up()
    yield made
    slurm_clusters("north").reset()


class Job:
    """A script that is submitted from a folder of its own."""

    def __init__(self, user, site, script, *options, files=None, **submitting):
        self.user = workplace(user)
        self.folder = self.user.folder
        write(self.folder, {"job.sh": script, "input": "sent\n", **(files or {})})
        self.id = self.user.submit("--site", site, *options, "job.sh", **submitting)

    def lines(self):
        """Its stdout, once it has completed."""
        job, logs = self.user.finish(self.id), self.user.grid("logs", self.id)
        assert job["state"] == "completed", f"{job['reason']}\n{logs.stdout}{logs.stderr}"
        return logs.stdout.splitlines()

    def fetched(self):
        self.lines()
        self.user.grid("fetch", self.id)
        return contents(self.folder)

    def failure(self):
        job = self.user.finish(self.id)
        assert job["state"] == "failed"
        return job["reason"] + self.user.grid("logs", self.id).stderr


@pytest.fixture(scope="module")
def jobs(federation):
    front_ends = {"PATH": f"{BIN.parent / 'compat'}:/usr/bin:/bin"}
    return {
        "pbs": Job(federation, "north", as_on_windows(PBS)),
        "lsf": Job(federation, "north", LSF),
        "srun north": Job(federation, "north", SRUN, "--nodes=1", "--export=all", env=front_ends),
        "srun gridengine": Job(federation, "gridengine", SRUN, "--nodes=1"),
        "srun desk": Job(federation, "desk", SRUN, "--export=all", env=front_ends),
        "refused": Job(federation, "gridengine", TWO_NODES),
        "remote": Job(federation, "gridengine", TWO_NODES, files={"qrsh": QRSH}),
        "hidden": Job(federation, "gridengine", '#BSUB -J a\necho ${JOB_ID-no} ${SGE_TASK_ID-no}'),
    }


def test_a_pbs_script_runs_on_real_slurm(jobs):
    job = jobs["pbs"]
    assert job.fetched()[f"logs/wing.o{job.id}"] == (
        f"sent\nwing {job.id} 4 n1 n1 n2 n2\nwarning\n")


def test_an_lsf_array_runs_on_real_slurm_and_reaches_its_srun(jobs):
    job = jobs["lsf"]
    files = job.fetched()
    for index in 2, 4:
        assert files[f"out.{job.id}.{index}"] == (
            f"sent\n{job.id} {index}/4 3 none\nstep 0 of Slurm\n")
        assert files[f"err.{job.id}.{index}"].replace("n2", "n1") == "n1 n1 n1 / n1 3 / 3\n"


@pytest.mark.parametrize("site", ["north", "gridengine", "desk"])
def test_srun_does_everywhere_what_it_does_on_real_slurm(jobs, site):
    assert jobs[f"srun {site}"].lines() == SRUN_SAYS


def test_a_job_does_not_see_the_variables_of_another_dialect(jobs):
    assert jobs["hidden"].lines() == ["no no"]


def test_srun_says_that_real_grid_engine_did_not_start_a_task_on_another_node(jobs):
    assert "was not started: this site did not let /usr/bin/qrsh" in jobs["refused"].failure()


def test_srun_starts_tasks_on_other_nodes_through_a_stand_in_for_qrsh(jobs):
    head, *ranks = jobs["remote"].lines()
    first, second = head.split()[0].split(",")
    assert ({first, second}, head.split()[1]) == ({"n1", "n2"}, "2(x2)")
    assert ranks == ["0 0 here kept in", "1 0 here kept in",
                     f"2 1 {second} kept in", f"3 1 {second} kept in"]


@pytest.mark.parametrize("directives, text, expected", [
    ("#SBATCH -J a -n2 -c2 -a 3-7:4",
     "$SLURM_JOB_ID $SLURM_ARRAY_JOB_ID $SLURM_ARRAY_TASK_ID $SLURM_ARRAY_TASK_MIN "
     "$SLURM_ARRAY_TASK_MAX $SLURM_ARRAY_TASK_STEP $SLURM_ARRAY_TASK_COUNT $SLURM_CPUS_ON_NODE",
     "{id}_7 {id} 7 3 7 4 2 4"),
    ("#PBS -N a -J 3-7:4 -l select=1:ncpus=3:mpiprocs=2",
     '"$PBS_JOBID" $PBS_ARRAY_INDEX $PBS_ARRAYID $NCPUS $OMP_NUM_THREADS $(cat $PBS_NODEFILE)',
     "{id}[7] 7 7 3 1 {host} {host}"),
    ("#BSUB -J a[7] -n2", "$LSB_JOBID $LSB_JOBINDEX $LSB_JOBNAME $LSB_HOSTS",
     "{id} 7 a {host} {host}"),
    ("#$ -N a -t 3-7:4 -pe smp 2",
     "$JOB_ID $JOB_NAME $SGE_TASK_ID $SGE_TASK_FIRST $SGE_TASK_LAST $SGE_TASK_STEPSIZE $NSLOTS "
     "$(cut -d' ' -f1,2 $PE_HOSTFILE) $(ls $SGE_O_WORKDIR/input | wc -l) ${TMPDIR:+scratch} "
     "$SGE_O_HOST ${SGE_O_PATH:+path}",
     "{id} a 7 3 7 4 2 {host} 2 1 scratch {host} path"),
], ids=["slurm", "pbs", "lsf", "sge"])
def test_an_element_sees_its_dialects_variables(federation, directives, text, expected):
    job = Job(federation, "desk", f"{directives}\necho {text}\n")
    job.lines()
    assert job.user.grid("logs", f"{job.id}_7").stdout.strip() == expected.format(
        id=job.id, host=socket.gethostname())


def test_a_dependency_by_name_and_a_constraint_reach_the_centre(federation):
    first = Job(federation, "desk", "#$ -N prepare -h\ntrue\n")
    second = Job(federation, "desk", "#$ -hold_jid prepare -S /usr/bin/python3\nprint(6 * 7)\n")
    assert federation.job(second.id)["state"] == "pending"
    federation.grid("release", first.id)
    assert second.lines() == ["42"]
    write(first.folder, {"job.sh": "#PBS -l nodes=1:quantum\ntrue\n"})
    assert "quantum" in refusal(first.user, "submit", "job.sh")["text"]


def test_a_singleton_waits_for_its_namesakes(federation):
    first = Job(federation, "desk", "#SBATCH -J alone -H -d singleton\ntrue\n")
    second = Job(federation, "desk", "#SBATCH -J alone -d singleton\necho next\n")
    assert federation.job(second.id)["spec"]["dependencies"] == [
        {"type": "afterany", "job": first.id}]
    federation.grid("cancel", first.id)
    assert second.lines() == ["next"]


def test_exclusive_steps_wait_for_cpus_and_what_cannot_run_is_refused(federation):
    job = Job(federation, "desk", """#!/bin/bash -l
#SBATCH -n2
for i in 1 2 3 4 5; do
    srun -n1 --exclusive sh -c 'touch at.$$; ls at.* | wc -l; sleep 0.1; rm at.$$' &
done >counts
wait; wc -l <counts; sort counts | tail -1
srun --multi-prog tasks 2>&1
srun -K sh -c '[ $SLURM_PROCID = 0 ] && exit 3; sleep 600' 2>&1
true
""")
    count, most, refused, killed = job.lines()
    assert (count, most in "12") == ("5", True)
    assert "--multi-prog" in refused and "task 0: Exited with exit code 3" in killed


def test_srun_starts_an_mpi_program_as_one_world(federation, folder):
    if not shutil.which("mpicc.mpich"):
        pytest.skip("MPICH is not installed")
    run("mpicc.mpich", "-x", "c", "-", "-o", folder / "world", input=MPI)
    job = Job(federation, "desk", f"#SBATCH -n3\nsrun {folder}/world | sort\n"
              f"PATH=/nowhere $GRID_SRUN {folder}/world 2>&1 || true\n")
    *ranks, refused = job.lines()
    assert ranks == ["0/3/0", "1/3/1", "2/3/2"] and "needs mpiexec" in refused


def test_a_job_in_place_writes_to_its_named_files_as_it_runs(federation, folder):
    job = Job(federation, "desk", f"#SBATCH -o logs/%j.out -e {folder}/%x.err\n"
              "echo one; echo two >&2\nuntil [ -e go ]; do sleep 0.05; done; echo three\n",
              "--in-place", "--name=live")
    out, err = job.folder / f"logs/{job.id}.out", folder / "live.err"
    until(lambda: err.exists() and err.read_text() == "two\n")
    assert out.read_text() == "one\n"
    until(lambda: job.user.grid("logs", job.id).stdout == "one\n")
    (job.folder / "go").touch()
    assert job.lines() == ["one", "three"]
    assert job.fetched()[f"logs/{job.id}.out"] == "one\nthree\n"


def test_in_place_a_file_is_added_to_or_replaced_as_the_script_says(federation, folder):
    for option, expected in ("-o", "old\nnew\nerror\n"), ("-oo", "new\nerror\n"):
        log = folder / option[1:]
        log.write_text("old\n")
        log.chmod(0o666)
        job = Job(federation, "desk", f"#BSUB {option} {log}\necho new; echo error >&2",
                  "--in-place")
        assert (job.lines(), log.read_text()) == (["new", "error"], expected)


def test_an_output_folder_that_cannot_be_reached_fails_the_job_by_name(federation, lab):
    closed = lab.folder("closed", 0o500)
    job = Job(federation, "desk", f"#SBATCH -o {closed}/out\ntouch ran\n", "--in-place")
    assert f"cannot write its output to {closed}/out: Permission denied" in job.failure()
    assert not (job.folder / "ran").exists()


def with_settings(federation, text):
    """The operator, with further settings in a file beside the first."""
    config = federation.config.with_name("further.conf")
    for suffix in ".pem", ".authority.pem":
        shutil.copy(federation.config.with_suffix(suffix), config.with_suffix(suffix))
    config.write_bytes(as_on_windows(federation.config.read_text() + text).encode())
    return User(federation.lab, federation.url, config)


def test_set_up_lines_of_site_settings_and_option_run_in_that_order(federation):
    user = with_settings(federation,
                         "[setup]\n* = ORDER+=,any\ndesk = ORDER+=,desk\nnorth = false\n")
    job = Job(user, "desk", 'echo $ORDER $#\n', "--setup", "desk:ORDER+=',a b'",
              "--setup=north:exit")
    assert job.lines() == ["site,any,desk,a b 0"]


@pytest.mark.parametrize("line, status", [("module load nothing", 127), ("exit 0", 0)])
def test_a_set_up_line_that_fails_fails_the_job(federation, line, status):
    job = Job(federation, "desk", "echo ran\n", "--setup", line)
    job.failure()
    assert f'set-up line "{line}" ended with status {status}' in federation.job(job.id)["reason"]
    assert job.user.grid("logs", job.id).stdout == ""


def test_home_names_are_mapped_by_settings_or_passed_over(federation):
    federation.grid("admin", "account", "add", "physics")
    user = with_settings(federation, "[queues]\nidle = scavenger\n[accounts]\n* = physics\n")
    write(user.folder, {"a.sh": "#PBS -q idle@head -A p42\ntrue\n",
                        "b.sh": "#BSUB -q long\ntrue\n"})
    assert user.json("inspect", "a.sh")["queue"] == "scavenger"
    job = user.job(user.submit("--hold", "a.sh"))
    assert (job["queue"], job["account"]) == ("scavenger", "physics")
    assert user.job(user.submit("--hold", "--queue=urgent", "a.sh"))["queue"] == "urgent"
    assert "-q long is passed over" in user.grid("submit", "--hold", "b.sh").stderr
    user = with_settings(federation, "[queues]\nidle = no good\n")
    assert "queues.idle" in refusal(user, "submit", "--", "true")["message"]
