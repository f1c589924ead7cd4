"""The Slurm adapter against a real Slurm, with a test for each of its traps. The traps that lie in
the text of Slurm's output alone are in tests/unit/test_slurm_output.c."""
import os
import time

import pytest

from harness import UNPRIVILEGED, kill, needs_root, until
from scripted_site import ScriptedSite
from site_support import COUNT, GATE, READY, Site, holds

SETTINGS = """\
MessageTimeout=2
PartitionName=short Nodes=n1 MaxTime=30 Hidden=YES DefMemPerCPU=200
PartitionName=narrow Nodes=ALL MaxNodes=1
"""

# Each of these would hide jobs or nodes, block sbatch, or send commands elsewhere.
HOSTILE = {"SQUEUE_STATES": "FAILED", "SQUEUE_USERS": "root", "SQUEUE_NAMES": "x",
           "SQUEUE_PARTITION": "short", "SINFO_PARTITION": "short", "SBATCH_WAIT": "1",
           "SBATCH_ARRAY_INX": "1-2", "SCANCEL_STATE": "PENDING", "SLURM_CLUSTERS": "elsewhere",
           "SLURM_TIME_FORMAT": "relative", "TZ": "Pacific/Kiritimati"}


@pytest.fixture(scope="module")
def cluster(module_lab):
    return module_lab.slurm("traps", settings=SETTINGS)


@pytest.fixture
def new_slurm_site(lab, site_centre, cluster):
    def make(*join_args, settings=None, stand_in=None):
        site = Site(lab, *site_centre, "--adapter=slurm", f"--env={cluster.env}", *join_args,
                    settings={"poll_interval": "1s", **(settings or {})}, start=False)
        site.gateway.env.update(HOSTILE)
        if stand_in:
            site.stand_in(*stand_in)
        site.gateway.start().await_ready(lambda: site.seen()["reported_at"])
        return site

    yield make
    lab.close()
    cluster.reset()


@pytest.fixture
def site(new_slurm_site):
    return new_slurm_site()


def shown(cluster, local_id):
    return cluster.show("job", local_id)[0]


def queued(site, job):
    return until(lambda: site.attempt(job)["local_id"])


def test_a_job_keeps_the_language_that_its_profile_sets(lab, slurm):
    home = lab.folder("home")
    (home / ".bash_profile").write_text("export LC_MESSAGES=${LC_MESSAGES-POSIX}\n")
    site = ScriptedSite(lab, slurm, f"[environment]\nHOME = {home}", env={"LANG": "C.UTF-8"})
    job = site.send('[ "$LANG $LC_MESSAGES" = "C.UTF-8 POSIX" ]')
    assert site.finish(job)["outcome"] == "completed"


def test_a_request_keeps_its_shape_and_srun_works(site, cluster):
    job = site.run('export MINE=passed; srun sh -c \'echo $SLURMD_NODENAME $MINE\' | sort; '
                   'cat "$GRID_NODEFILE"; echo $SLURM_JOB_ID $SLURM_JOB_NAME $GRID_CPUS; '
                   '[ "$SLURM_SUBMIT_DIR" = "$PWD" ] && echo ${SBATCH_WAIT-clean}; exit 3',
                   {"nodes": 2, "tasks": 2, "cpus_per_task": 2, "memory_mib": 300, "gpus": 1,
                    "time_s": 61}, dialect="slurm", name="mpi", env={"SLURM_JOB_ID": "99999"})
    attempt, = job["attempts"]
    assert job["stdout"].splitlines() == ["n1 passed", "n2 passed", "n1", "n2",
                                          f"{attempt['local_id']} mpi 4", "clean"]
    assert (job["exit_code"], attempt["nodes"]) == (3, "n[1-2]")
    assert shown(cluster, attempt["local_id"]).items() >= {
        "NumNodes": "2", "NumTasks": "2", "CPUs/Task": "2", "MinMemoryNode": "300M",
        "TresPerNode": "gres:gpu:1", "TimeLimit": "00:02:00", "Partition": "main"}.items()


def test_slurm_never_reads_the_users_text(new_slurm_site, lab, cluster):
    home, spool = lab.folder("home"), lab.folder() / "100%j 'spool' 池"
    (home / ".bash_profile").write_text("set -- spoilt; export FROM_PROFILE=yes\n")
    site = new_slurm_site(f"--spool={spool}", f"--env=HOME={home}")
    text = "%j $(touch $MARKS/run) 中文\n#SBATCH --hold"
    job = site.run('#SBATCH -a 1-2\n#PBS -l nodes=9\n' + COUNT + 'printf %s "$1$TEXT$FROM_PROFILE"',
                   command=["job.sh", text], name=text, env={"TEXT": text})
    assert job["stdout"] == text * 2 + "yes" and os.listdir(site.marks) == ["runs"]
    assert "ArrayJobId" not in shown(cluster, job["attempts"][0]["local_id"])


def test_the_sites_partition_account_and_options_apply(new_slurm_site, cluster):
    site = new_slurm_site("--partition=short", "--account=physics",
                          settings={"options": "--nice=7 --comment='for the grid'"})
    seen = site.seen()
    assert [node["name"] for node in seen["nodes"]] == ["n1"]
    assert (seen["max_time_s"], seen["memory_mib_per_cpu"]) == (1800, 200)

    # The partition is hidden, and its jobs must not look absent.
    job = site.start(READY + GATE)
    assert shown(cluster, queued(site, job)).items() >= {
        "Partition": "short", "Account": "physics", "Nice": "7", "Comment": "for",
        "MinMemoryCPU": "200M"}.items()
    until(lambda: site.seen()["nodes"][0]["cpus_free"] == 3)
    holds(lambda: site.outcomes(job) == [None], 1)


def test_a_wrong_partition_is_the_sites_problem(new_slurm_site):
    site = new_slurm_site("--partition=nosuch")
    assert 'no nodes in the partition "nosuch"' in site.seen()["reason"]


@needs_root
def test_nodes_the_local_queue_and_reservations_are_reported(site, cluster):
    assert (site.seen()["cpus"], site.seen()["memory_mib_per_cpu"]) == (8, 100)
    forged = "x|\n7|RUNNING|64|0|y|"
    cluster.sbatch("-w", "n1", "-c", "3", "--mem=500", "--gres=gpu:1", "-t", "5", "-J", forged)
    cluster.sbatch("--hold", "-c", "2", "--array=1-3", account=UNPRIVILEGED)
    cluster.run("scontrol", "create", "reservation", "reservationname=upkeep", "users=root",
                "starttime=now+3600", "duration=30", "nodes=n2")
    cluster.run("scontrol", "update", "nodename=n2", "state=drain", "reason=fan|\nn9|idle")
    until(lambda: site.seen()["local_queue"] == {"waiting_jobs": 3, "waiting_cpus": 6,
                                                 "running_jobs": 1, "running_cpus": 3})
    until(lambda: [(node["name"], node["state"], node["cpus_free"], node["memory_mib_free"],
                    node["gpus_free"]) for node in site.seen()["nodes"]]
          == [("n1", "up", 1, 3500, 1), ("n2", "drained", 0, 4000, 2)])
    reservation, = until(lambda: site.seen()["reservations"])
    assert (reservation["name"], reservation["cpus"], reservation["nodes"]) == ("upkeep", 4, "n2")
    assert reservation["start"][:13] in {time.strftime("%Y-%m-%dT%H", time.gmtime(time.time() + s))
                                         for s in (3500, 3600)}
    (job,), (upkeep,) = (uses for uses, in site.centre.sql(
        "SELECT uses FROM nodes WHERE site_id = (SELECT id FROM members WHERE name = %s)"
        " ORDER BY name", site.name))
    assert upkeep == {"from": reservation["start"], "until": reservation["end"], "cpus": 4,
                      "memory_mib": 4000, "gpus": 2}
    assert job.pop("until") < upkeep["from"] and job == {"cpus": 3, "memory_mib": 500, "gpus": 1}


def test_a_job_that_starts_between_poll_and_node_query_is_not_yet_counted(site, cluster):
    site.hooks.set("after-poll")
    site.hooks.reached("after-poll")
    site.start(READY + GATE)
    site.hooks.set("after-poll")
    site.hooks.release("after-poll")
    site.hooks.reached("after-poll")
    until(lambda: site.seen()["cpus_free"] == 6)  # in the counters, and still charged
    site.hooks.release("after-poll")
    until(lambda: site.seen()["cpus_free"] == 7)


def test_a_submit_that_times_out_and_appears_later_runs_once(site, cluster):
    before = int(cluster.sbatch("--hold"))
    site.hooks.set("before-submit")
    job = site.submit(COUNT)
    site.hooks.reached("before-submit")
    with cluster.controller_frozen():
        site.hooks.release("before-submit")
        until(lambda: site.outcomes(job)[0] == "withdrawn")
    assert "timed out" in site.attempts(job)[0]["message"]
    assert site.user.finish(job)["state"] == "completed"
    late = until(lambda: cluster.run("squeue", "-ah", "-t", "all", "-o", "%i", "-n",
                                     f"grid-{site.attempts(job)[0]['token']}").stdout)
    assert int(late) > before
    until(lambda: cluster.queue() == [str(before)])
    assert len(site.mark("runs")) == 1


def test_a_duplicated_submit_runs_once_and_a_cancel_reaches_every_copy(new_slurm_site, cluster):
    site = new_slurm_site(stand_in=("sbatch", 'file=$(cat); for how in --hold --nice --nice; do '
                                    '/usr/bin/sbatch $how "$@" <<<"$file"; done'))
    job = site.start('trap \'echo USR1 >>"$MARKS/got"\' USR1; ' + COUNT + READY + GATE)
    until(lambda: len(cluster.queue()) == 2)  # the copy that lost the claim has ended
    site.signal(job, "USR1")  # scancel would block on the copy that waits, and so hold up the rest
    until(lambda: site.mark("got"))
    site.act("cancel", job)
    assert site.user.finish(job)["state"] == "cancelled"
    until(lambda: not cluster.queue(), timeout=15)
    assert site.mark("runs") == ["1"]


def test_a_job_that_slurm_requeues_runs_once(site, cluster):
    job = site.start(COUNT + READY + GATE, requeue=False)
    local_id = queued(site, job)
    site.gateway.kill()  # so that nothing cancels the second run
    cluster.run("scontrol", "requeue", local_id)
    until(lambda: shown(cluster, local_id)["JobState"] == "PENDING")
    # slurmd takes a credential for revoked if it is of the second in which the first run ended.
    next_second = int(time.time()) + 1
    until(lambda: time.time() > next_second + 0.1)
    cluster.run("scontrol", "update", f"jobid={local_id}", "starttime=now")
    until(lambda: shown(cluster, local_id).items() >= {("JobState", "COMPLETED"),
                                                       ("Restarts", "1")})
    site.gateway.start()
    assert site.user.finish(job)["state"] == "failed"
    assert site.outcomes(job) == ["evicted"] and site.mark("runs") == ["1"]


@pytest.mark.parametrize("command", [["scancel"], ["scontrol", "requeue"]], ids=lambda c: c[-1])
def test_a_job_that_the_site_ends_restarts_and_leaves_slurms_queue(site, cluster, command):
    job = site.start(COUNT + f'[ $GRID_ATTEMPT = 2 ] || {{ {READY} sleep 300; }}')
    cluster.run(*command, queued(site, job))
    assert site.user.finish(job)["state"] == "completed"
    assert site.outcomes(job) == ["evicted", "completed"] and site.mark("runs") == ["1", "2"]
    until(lambda: not cluster.queue())


def test_a_job_that_is_killed_outright_is_lost(site, cluster):
    job = site.start('echo $PPID >"$MARKS/runner"; ' + READY + GATE, requeue=False)
    kill(int(site.mark("runner")[0]))
    attempt, = site.user.finish(job)["attempts"]
    assert attempt["outcome"] == "lost" and "FAILED" in attempt["message"]


def test_a_job_that_slurm_has_forgotten_keeps_its_status(new_slurm_site, cluster):
    # Past MinJobAge, a finished job is listed no more than it is without --states=all.
    site = new_slurm_site(stand_in=("squeue", 'exec /usr/bin/squeue "${@/--states=all/--all}"'))
    job = site.start(READY + GATE + "kill -SEGV $$")
    site.gateway.kill()
    site.go()
    until(lambda: not cluster.queue())
    site.gateway.start()
    assert site.user.finish(job)["signal"] == 11 and site.outcomes(job) == ["failed"]


@needs_root
def test_a_job_whose_node_goes_down_restarts_on_another(site, cluster):
    job = site.start(COUNT + f'[ $GRID_ATTEMPT = 2 ] || {{ {READY} sleep 300; }}')
    node = site.attempt(job)["nodes"]
    for state in "drain", "down":  # the drain keeps it from returning by itself
        cluster.run("scontrol", "update", f"nodename={node}", f"state={state}", "reason=test")
    first, second = site.user.finish(job)["attempts"]
    assert first["outcome"] in ("evicted", "lost") and second["outcome"] == "completed"
    assert second["nodes"] != node and site.mark("runs") == ["1", "2"]
    until(lambda: {each["name"]: each["state"] for each in site.seen()["nodes"]}[node] != "up")


def test_with_the_controller_down_no_job_is_reported_ended(site, cluster):
    job = site.start(COUNT + READY + GATE)
    other = site.start(READY + "sleep 300")
    cluster.stop_controller()
    until(lambda: "Unable to contact" in (site.seen()["reason"] or ""))
    assert site.json("status")["cpus"] == 8 and site.outcomes(job) == [None]

    # The spool still speaks, in both directions.
    site.act("cancel", other)
    assert site.user.finish(other)["state"] == "cancelled"
    assert site.user.job(job)["state"] == "running"
    cluster.start_controller()
    until(lambda: not site.seen()["reason"])
    site.go()
    assert site.user.finish(job)["state"] == "completed" and site.mark("runs") == ["1"]


def test_output_that_cannot_be_understood_ends_no_job(new_slurm_site):
    site = new_slurm_site(stand_in=("squeue", '[ -e $MARKS/babble ] && echo "Moved to /opt" || '
                                    'exec /usr/bin/squeue "$@"'))
    job = site.start(READY + GATE)
    (site.marks / "babble").touch()
    until(lambda: "Moved to /opt" in (site.seen()["reason"] or ""))
    assert site.outcomes(job) == [None]


def test_a_submit_that_slurm_lost_is_withdrawn_and_its_reused_id_is_left_alone(new_slurm_site,
                                                                               cluster):
    bystander = cluster.sbatch("--hold", account=UNPRIVILEGED)
    site = new_slurm_site(stand_in=("sbatch", f'mkdir $MARKS/lost && echo {bystander} || '
                                    'exec /usr/bin/sbatch "$@"'))
    job = site.run(COUNT)
    assert [(each["outcome"], each["local_id"] == bystander) for each in job["attempts"]] == [
        ("withdrawn", True), ("completed", False)]
    assert bystander in cluster.queue() and len(site.mark("runs")) == 1


@needs_root
def test_only_the_gateways_own_jobs_count_whatever_their_names(site, cluster):
    job = site.start(READY + GATE)
    name = f"grid-{site.attempt(job)['token']}"
    impostor = cluster.sbatch("--hold", "-J", name)
    stranger = cluster.sbatch("--hold", "-J", f"grid-{'0' * 32}", account=UNPRIVILEGED)
    cluster.run("scontrol", "update", f"jobid={queued(site, job)}", "name=renamed")
    holds(lambda: site.outcomes(job) == [None], 1.5)
    site.act("cancel", job)
    assert site.user.finish(job)["state"] == "cancelled"
    until(lambda: sorted(cluster.queue()) == sorted([impostor, stranger]))


def test_what_slurm_refuses_or_would_never_start_is_refused(new_slurm_site, cluster):
    site = new_slurm_site("--partition=narrow",
                          stand_in=("sbatch", 'exec /usr/bin/sbatch "$@" --nodes=2 --ntasks=2'))
    job = site.run("true")
    assert site.outcomes(job["id"]) == ["refused"] and "would never start" in job["reason"]
    until(lambda: not cluster.queue())

    site = new_slurm_site(stand_in=("sbatch", 'exec /usr/bin/sbatch "$@" --gres=gpu:3'))
    job = site.run("true")
    assert site.outcomes(job["id"]) == ["refused"] and "not available" in job["reason"]
    assert not site.seen()["reason"]


def test_a_fault_of_the_site_withdraws_the_job_and_backs_off(new_slurm_site):
    site = new_slurm_site(settings={"options": "--reservation=nosuch"})
    job = site.submit("true")
    until(lambda: "reservation is invalid" in (site.seen()["reason"] or ""))
    holds(lambda: len(site.attempts(job)) <= 3, 2)
    assert site.outcomes(job)[0] == "withdrawn"
    assert site.user.job(job)["state"] in ("pending", "dispatched")


def test_a_folder_that_the_node_cannot_see_is_not_taken_for_success(new_slurm_site):
    site = new_slurm_site(stand_in=(
        "sbatch", 'sed "s,/spool/\\([0-9a-f]\\),/unseen/\\1," | /usr/bin/sbatch "$@"'))
    job = site.submit(COUNT)
    message = until(lambda: site.attempt(job) and site.attempts(job)[0]["message"])
    assert "COMPLETED" in message and "could not open the attempt's folder" in message
    assert site.outcomes(job)[0] == "withdrawn" and site.mark("runs") == []


def test_a_job_that_waits_in_slurm_can_be_cancelled_and_is_not_in_the_local_queue(new_slurm_site,
                                                                                  cluster):
    site = new_slurm_site(settings={"options": "--begin=now+1hour"})
    job = site.submit(COUNT)
    queued(site, job)
    cluster.sbatch("--hold", "-c", "2")
    until(lambda: site.seen()["local_queue"]["waiting_cpus"] == 2)
    assert site.seen()["cpus_free"] == 7
    site.act("cancel", job)
    assert site.user.finish(job)["state"] == "cancelled" and site.outcomes(job) == ["withdrawn"]
    until(lambda: len(cluster.queue()) == 1)


def test_signals_and_the_time_limit_reach_the_script(site):
    job = site.start('trap "echo USR2" USR2; trap "echo USR1" USR1; ' + READY + GATE,
                     {"time_s": 3}, warning_signal="USR1", warning_s=1)
    site.signal(job, "USR2")
    job = site.finish(job)
    assert job["state"] == "timeout" and sorted(job["stdout"].split()) == ["USR1", "USR2"]


@needs_root
def test_a_suspended_job_is_not_taken_for_gone(site, cluster):
    job = site.start(READY + GATE)
    cluster.run("scontrol", "suspend", queued(site, job))
    until(lambda: site.seen()["nodes"][0]["cpus_free"] == site.seen()["nodes"][1]["cpus_free"])
    assert site.outcomes(job) == [None]
    cluster.run("scontrol", "resume", queued(site, job))
    site.go()
    assert site.user.finish(job)["state"] == "completed"


def test_a_command_that_hangs_holds_up_no_other_job(new_slurm_site):
    site = new_slurm_site(stand_in=("sbatch", 'mkdir $MARKS/hung && exec sleep 20; '
                                    'exec /usr/bin/sbatch "$@"'))
    stuck = site.submit(COUNT)
    until((site.marks / "hung").exists)
    assert site.run("true")["state"] == "completed"
    site.act("cancel", stuck)
    assert site.user.finish(stuck, timeout=10)["state"] == "cancelled"
