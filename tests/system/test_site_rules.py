"""The rules of docs/site-rules.md. A scripted centre orders what a real one would not."""
import bisect
import datetime
import json
import signal
import time
import zoneinfo

import pytest

from harness import UNPRIVILEGED, alive, size, until
from scripted_site import ScriptedSite
from site_support import COUNT, GATE, READY, Site, holds

FIRST_RUN_IDLES = f'[ $GRID_ATTEMPT != 1 ] || {{ echo $$ >"$MARKS/pid"; {READY} sleep 300; }}'


@pytest.fixture(scope="module")
def parted(module_lab):
    return module_lab.slurm("ruled", settings=(
        "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
        "PartitionName=spare Nodes=ALL\nPartitionName=owners Nodes=ALL PriorityTier=9\n"))


@pytest.fixture
def cluster(lab, parted):
    yield parted
    lab.close()
    parted.reset()


def rewrite(site, old, new):
    site.gateway.config.write_text(site.gateway.config.read_text().replace(old, new))


def reload(site, old, new, **options):
    rewrite(site, old, new)
    return site.gateway.command("reload", **options).stderr


def verdict(site, **order):
    """How a job that would leave a mark ends."""
    (site.marks / "runs").unlink(missing_ok=True)
    end = site.finish(site.send(COUNT, **order))
    assert (site.marks / "runs").exists() == (end["outcome"] == "completed")
    return f"{end['outcome']}: {end.get('message') or ''}"


def test_only_the_users_and_accounts_that_it_names_get_in(lab):
    site = ScriptedSite(lab, None, "[rules]\nusers = ada\naccounts = physics\ndenied_users = eve")
    for user, account in ("ada", None), ("ada", "arts"), ("ben", "physics"):
        assert verdict(site, user=user, account=account) == "completed: "
    for user, account in ("ben", None), ("ben", "arts"), ("physics", "ada"), ("eve", "physics"):
        assert verdict(site, user=user, account=account) == (
            f'refused: it takes no jobs of the user "{user}"')


def test_an_order_past_the_caps_is_refused(lab):
    site = ScriptedSite(lab, settings="[rules]\nmax_cpus = 3\nmax_jobs = 2\nmax_time = 2m")
    assert verdict(site, time_s=121) == "refused: the site allows at most 2m"
    assert verdict(site, cpus_per_task=4) == (
        "refused: it gives the grid at most 3 CPUs, and the job needs 4")
    assert verdict(site, exclusive=True) == (
        "refused: it gives the grid at most 3 CPUs, and the job needs 4")
    assert verdict(site, user="_probe") == "refused: only the gateway itself may order a probe"
    running = [site.await_phase(site.send(GATE), "running")["token"]]
    assert verdict(site, cpus_per_task=3) == "deferred: it would pass the site's cap of 3 CPUs"
    assert verdict(site, cpus_per_task=2) == "completed: "
    running += [site.await_phase(site.send(GATE), "running")["token"]]
    site.gateway.kill()
    late = site.send("true")
    site.gateway.start()
    assert site.finish(late)["message"] == "the site's cap of 2 jobs is reached"
    site.go()
    assert [site.finish(token)["outcome"] for token in running] == ["completed"] * 2

    (site.marks / "go").unlink()
    with site.changed:  # all in one reply
        flood = [site.send(GATE) for _ in range(30)]

    def phases():
        return sorted(site.attempts.get(token, {}).get("phase", "") for token in flood)

    until(lambda: phases() == ["ended"] * 28 + ["running"] * 2)


def test_the_centre_keeps_to_the_cap_and_counts_an_exclusive_jobs_whole_node(new_site, cluster):
    site = new_site("--adapter=slurm", f"--env={cluster.env}", settings={"max_cpus": 5})
    first = site.start(READY + GATE, {"cpus_per_task": 2})
    whole = site.submit("true", {"exclusive": True})
    until(lambda: "gives the grid 5 CPUs" in site.user.grid("why", whole).stdout)
    site.go()
    for job in first, whole:
        site.finish(job)
        assert site.outcomes(job) == ["completed"]


def test_at_closing_time_waiting_jobs_go_back_and_running_ones_go_on(lab):
    zone = "Pacific/Kiritimati"
    opens = datetime.datetime.now(zoneinfo.ZoneInfo(zone)) + datetime.timedelta(3)
    site = ScriptedSite(lab, settings=f"[rules]\nhours = Mon-Sun\ntime_zone = {zone}")
    running = site.await_phase(site.send(GATE, cpus_per_task=4), "running")["token"]
    waiting = site.await_phase(site.send("true"), "queued")["token"]
    reload(site, "Mon-Sun", f"{opens:%a} 09:00-17:00")
    closed = until(lambda: site.status["closed"])
    assert f"closed until {opens:%Y-%m-%d}T09:00:00+14:00" in closed
    assert site.finish(waiting).items() >= {("outcome", "deferred"), ("message", closed)}
    assert verdict(site) == f"deferred: {closed}"
    site.go()
    assert site.finish(running)["outcome"] == "completed"
    reload(site, "hours =", "#hours =")
    assert verdict(site) == "completed: "


def test_the_grids_queues_go_to_their_partitions_and_accounts(lab, cluster):
    site = ScriptedSite(lab, cluster, """
        [manager]
        partition = main,spare
        account = grid
        [queues]
        scavenger.partition = spare
        scavenger.account = idle
        fast.account = paid""")
    for queue, where in ("scavenger", "spare idle"), ("normal", "main grid"), ("fast", "main paid"):
        site.finish(site.send('echo $SLURM_JOB_PARTITION $SLURM_JOB_ACCOUNT >"$MARKS/where"',
                              queue=queue))
        assert (site.marks / "where").read_text().strip() == where
    assert "not among those" in reload(site, "partition = spare", "partition = owners", status=1)


def test_the_spool_is_kept_within_its_size(new_site, folder):
    site = new_site(settings={"spool_size": "2M", "poll_interval": "1s"})
    (folder / "large").write_bytes(b"x" * (3 << 20))
    (folder / "job.sh").write_text("#!/bin/sh\n")
    job = site.user.submit("--site", site.name, "job.sh", cwd=folder)
    assert until(lambda: site.attempt(job)["outcome"]) == "refused"
    assert "the site's spool holds 2" in site.attempt(job)["message"]

    small = site.start("head -c 500K /dev/urandom >file; " + READY + GATE)
    large = site.run("head -c 3M /dev/urandom >file; sleep 300", requeue=False)
    assert site.outcomes(large["id"]) == ["evicted"]
    assert "the site allows all grid jobs 2M together" in large["reason"]
    site.go()
    assert site.finish(small)["state"] == "completed"
    assert site.run("true")["state"] == "completed"


def test_a_reload_puts_rules_in_force_and_a_bad_file_leaves_the_old_ones(lab):
    site = ScriptedSite(lab, settings="[rules]\nmax_time = 1h\n#more")
    running = site.await_phase(site.send(GATE, cpus_per_task=4, time_s=600), "running")["token"]
    waiting = site.await_phase(site.send("true", time_s=600), "queued")["token"]
    assert "in force" in reload(site, "1h", "5m")
    assert site.finish(waiting)["message"] == "the site allows at most 5m"

    good = site.gateway.config.read_text().replace("5m", "1h")
    for line, words in [
            ("max_jobs = 0", "max_jobs"), ("max_cpu = 4", '"max_cpus"'),
            ("hours = Mon 9-5", "neither days nor times"), ("time_zone = Mars/Base", "Mars/Base"),
            ("users = ,", "names"), ("accounts =", "no one"), ("spool_size = 4", "spool_size"),
            ("[counters]\nmatlab = many", "many"), ("[resources]\nfeatures = a/b", "a/b"),
            ("[queues]\nfast = x", "QUEUE.partition"), ("max_time = 2h", "already set")]:
        site.gateway.config.write_text(good.replace("#more", line))
        number = good.splitlines().index("#more") + 1 + line.count("\n")
        complaint = site.gateway.command("reload", status=1).stderr
        assert f"gateway.conf, line {number}:" in complaint and words in complaint
    site.gateway.signal(signal.SIGHUP)
    until(lambda: "keeping the old settings" in site.gateway.output())
    assert "the earlier ones hold" in site.gateway.command("status").stdout
    assert json.loads(site.gateway.command("status", "--json").stdout)["settings_problem"]
    assert verdict(site, time_s=600) == "refused: the site allows at most 5m"

    site.gateway.config.write_text(good)
    assert "only a restart changes local.cpus" in reload(site, "cpus = 4", "cpus = 8")
    site.go()
    assert site.finish(running)["outcome"] == "completed"
    assert verdict(site, time_s=600) == "completed: "


def test_rules_that_changed_while_the_gateway_was_stopped_reach_waiting_jobs(lab, cluster):
    site = ScriptedSite(lab, cluster, "[rules]\n#more")
    running = site.send(GATE, user="eve", nodes=2, tasks=2, exclusive=True)
    site.await_phase(running, "running")
    denied, allowed = [site.await_phase(site.send(COUNT, user=user), "queued")["token"]
                       for user in ("eve", "ada")]
    rewrite(site, "#more", "denied_users = eve")
    site.gateway.restart()
    end = site.finish(denied)
    assert (end["outcome"], end["message"]) == ("refused", 'it takes no jobs of the user "eve"')
    site.go()
    assert {site.finish(token)["outcome"] for token in (running, allowed)} == {"completed"}


def test_one_users_jobs_are_evicted_and_kept_out_until_resume(lab):
    site = ScriptedSite(lab)
    kept = site.await_phase(site.send(GATE), "running")["token"]
    stubborn = site.send(f"trap '' TERM; {FIRST_RUN_IDLES}", user="eve")
    until((site.marks / "ready").exists)
    waiting = site.await_phase(site.send(COUNT, user="eve", cpus_per_task=4), "queued")["token"]
    site.gateway.command("evict", "--user", "eve")
    assert not alive(int((site.marks / "pid").read_text()))
    status = json.loads(site.gateway.command("status", "--json").stdout)
    assert (status["evicted_all"], status["evicted_users"]) == (False, ["eve"])
    assert "evicted users  eve" in site.gateway.command("status").stdout
    assert [site.finish(token)["outcome"] for token in (stubborn, waiting)] == [
        "evicted", "withdrawn"]
    assert not (site.marks / "runs").exists()
    site.gateway.restart()
    assert not verdict(site, user="eve").startswith("completed")
    site.gateway.command("resume", "--user", "eve")
    until(lambda: not site.status["offer"]["denied_users"])
    assert verdict(site, user="eve") == "completed: "
    site.go()
    assert site.finish(kept)["outcome"] == "completed"


def restarts_elsewhere(site, other, job, pinned, why):
    """`pinned` has --no-requeue."""
    done = site.user.finish(job)
    assert [(each["site"], each["outcome"]) for each in done["attempts"]] == [
        (site.name, "evicted"), (other.name, "completed")]
    assert why in site.user.grid("show", job).stdout
    failed = site.user.finish(pinned)
    assert (failed["state"], site.outcomes(pinned)) == ("failed", ["evicted"])
    assert why in failed["reason"]


def start_two(site, other, **request):
    """At `site`, since `other` is kept from them until they run."""
    other.command("drain")
    jobs = [site.start(FIRST_RUN_IDLES, {"sites": [site.name, other.name], **request},
                       requeue=requeue) for requeue in (True, False)]
    other.command("resume")
    return jobs


@pytest.mark.parametrize("gateway_runs", [True, False], ids=["gateway_runs", "gateway_stopped"])
def test_evict_clears_the_site_with_the_centre_down(lab, site_centre, cluster, gateway_runs):
    centre, user = site_centre
    site = Site(lab, centre, user, "--adapter=slurm", f"--env={cluster.env}")
    other = Site(lab, centre, user, "--cpus=4")
    jobs = start_two(site, other)
    theirs = cluster.sbatch(account=UNPRIVILEGED)
    centre.api.stop()
    try:
        if not gateway_runs:
            site.gateway.stop()
        assert "No grid job is left" in site.command("evict").stderr
        assert not alive(int(site.mark("pid")[0]))
        until(lambda: cluster.queue() == [theirs])
    finally:
        centre.api.start()
    if not gateway_runs:
        site.gateway.start()
    restarts_elsewhere(site, other, *jobs, "the site's admin evicted it")
    until(lambda: site.json("status")["state"] == "draining")


def test_a_job_that_slurm_preempts_restarts_elsewhere_and_says_why(new_site, cluster):
    site, other = new_site("--adapter=slurm", f"--env={cluster.env}"), new_site()
    jobs = start_two(site, other, cpus_per_task=4)
    site.command("drain")
    cluster.sbatch("-p", "owners", "-N2", "--exclusive")
    restarts_elsewhere(site, other, *jobs, "PREEMPTED")


def test_a_job_that_the_admin_cancels_restarts_elsewhere_and_says_why(new_site, cluster):
    site, other = new_site("--adapter=slurm", f"--env={cluster.env}"), new_site()
    jobs = start_two(site, other)
    site.command("drain")
    cluster.run("scancel", *cluster.queue())
    restarts_elsewhere(site, other, *jobs, "it was ended at the site")


def most_within(times, seconds):
    return max(bisect.bisect_right(times, at + seconds) - i for i, at in enumerate(times))


def test_calls_to_the_manager_stay_within_the_budget_with_1000_jobs(lab, cluster, record_property):
    """At full size all of them reach Slurm's queue, and leave it again."""
    budget = size(120, 600)
    site = ScriptedSite(lab, cluster, f"[rules]\ncalls_per_minute = {budget}", stand_ins={
        name: f'echo $EPOCHREALTIME {name} >>$MARKS/calls; exec /usr/bin/{name} "$@"'
        for name in ("sbatch", "squeue", "scancel", "sinfo", "scontrol", "sacct", "sacctmgr")})

    def calls():
        return sorted((float(at), name) for at, name in
                      map(str.split, (site.marks / "calls").read_text().splitlines()))

    def submits():
        return sum(name == "sbatch" for _, name in calls())

    with site.changed:
        tokens = [site.send("sleep 600", time_s=600, cpus_per_task=4) for _ in range(1000)]
    until(lambda: len(list((site.gateway.dir / "spool").glob("*/job"))) == 1000, 300)
    until(lambda: submits() >= size(30, 1000), 600)
    site.await_phase(until(lambda: [token for token in tokens if site.attempts.get(
        token, {}).get("phase") == "running"])[0], "running")
    if size(False, True):
        assert len(cluster.queue()) == 1000
        quiet = time.time()
        holds(lambda: not any(each["phase"] == "ended" for each in site.attempts.values()), 60)
        record_property("calls_in_a_quiet_minute", sum(at > quiet for at, _ in calls()))
        for token in tokens:
            site.put(site.orders, token, {"want": "cancel"})
        until(lambda: not site.orders and not cluster.queue(), 600)
    site.gateway.kill()

    times = [at for at, _ in calls()]
    record_property("calls", len(times))
    record_property("most_in_a_minute", most_within(times, 60))
    assert most_within(times, 60) <= budget
    assert len(times) <= budget / 6 + (times[-1] - times[0] + 2) * budget * 5 / 6 / 60
    assert "squeue" in [name for _, name in calls()[budget // 6:]], "submits starve the polls"
