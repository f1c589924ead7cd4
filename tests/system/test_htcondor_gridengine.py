"""What is peculiar to real HTCondor and Grid Engine. The rest is in test_conformance.py."""
import pytest

from cluster_support import ClusterSite
from harness import UNPRIVILEGED, until
from reserve_support import reserve
from site_support import COUNT, GATE, READY, holds

on_htcondor = pytest.mark.parametrize("adapter", ["htcondor"])
on_gridengine = pytest.mark.parametrize("adapter", ["gridengine"])


@pytest.fixture
def new_site(lab, site_centre, cluster):
    return lambda *args, **options: ClusterSite(lab, *site_centre, cluster, *args, **options)


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.mark.parametrize("adapter, commands", [("htcondor", ["condor_vacate_job", "condor_hold"]),
                                               ("gridengine", ["qmod -f -rj"])])
def test_a_job_that_the_site_requeues_or_holds_restarts_once(site, cluster, commands):
    script = f'echo $GRID_JOB_ID.$GRID_ATTEMPT >>"$MARKS/runs"; {READY}{GATE}'
    jobs = [site.start(script) for _ in commands]
    for job, command in zip(jobs, commands):
        cluster.run(*command.split(), site.local_id(job))
    until(lambda: len(site.mark("runs")) == 2 * len(jobs))
    site.go()
    assert {site.user.finish(job)["state"] for job in jobs} == {"completed"}
    until(lambda: not cluster.queue())
    assert sorted(site.mark("runs")) == sorted(f"{job}.{run}" for job in jobs for run in (1, 2))


@pytest.mark.parametrize("adapter, stop, go_on", [("htcondor", "condor_suspend", "condor_continue"),
                                                  ("gridengine", "qmod -sj", "qmod -usj")])
def test_a_job_that_the_site_suspends_keeps_its_room_and_goes_on(site, cluster, stop, go_on):
    job = site.start(COUNT + READY + GATE)
    until(site.taken)
    cluster.run(*stop.split(), site.local_id(job))
    holds(lambda: site.outcomes(job) == [None] and site.taken(), 2.5)
    cluster.run(*go_on.split(), site.local_id(job))
    site.go()
    assert site.user.finish(job)["state"] == "completed" and site.mark("runs") == ["1"]


@on_htcondor
def test_the_sites_settings_and_gpus_reach_the_job_and_its_requirements_refuse(new_site, cluster):
    site = new_site("--account=physics", "--env=SITE_SAYS=a $(b) c",
                    settings={"options": "priority=7"})
    job = site.run('echo "$SITE_SAYS|$CUDA_VISIBLE_DEVICES"; '
                   'grep -E "^(JobPrio|AcctGroup) " "$_CONDOR_JOB_AD" | sort', {"gpus": 2})
    assert job["stdout"].splitlines() == ["a $(b) c|0,1", 'AcctGroup = "physics"', "JobPrio = 7"]
    with cluster.configured("SUBMIT_REQUIREMENT_NAMES", "Small",
                            "SUBMIT_REQUIREMENT_Small = RequestCpus < 2"):
        assert "Small" in site.refusal({"cpus_per_task": 2})
    assert site.seen()["state"] == "up"


@on_gridengine
def test_a_job_in_error_is_withdrawn_with_the_cause_and_leaves_the_queue(site, cluster):
    site.fake("qsub", 'mkdir $MARKS/once && set -- "$@" -i /no/such/input; real "$@"')
    job = site.run(COUNT)
    assert site.outcomes(job["id"]) == ["withdrawn", "completed"] and site.mark("runs") == ["2"]
    assert "/no/such/input" in job["attempts"][0]["message"]
    until(lambda: not cluster.queue())


@on_gridengine
def test_a_disabled_host_is_drained_and_only_arusers_reserve(lab, new_site, cluster):
    cluster.run("qmod", "-d", "*@n1")
    lab.callback(cluster.run, "qmod", "-e", "*@n1")
    cluster.run("qconf", "-du", UNPRIVILEGED, "arusers")
    lab.callback(cluster.run, "qconf", "-au", UNPRIVILEGED, "arusers")
    site = new_site()
    assert [node["state"] for node in site.seen()["nodes"]] == ["drained", "up"]
    booking = reserve(site.user, "--site", site.name, "--cpus", 2)
    assert booking["parts"][0]["enforced_by"] == "federation" and not cluster.reservations()
    assert site.run('cat "$GRID_NODEFILE"', {"reservation": booking["id"]})["stdout"] == "n2\n"
    site.user.grid("unreserve", booking["id"])


@on_gridengine
def test_a_reservation_with_a_job_stays_as_it_is_when_a_change_is_refused(site, cluster):
    booking = reserve(site.user, "--site", site.name, "--cpus", 1)
    job = site.start(COUNT + READY + GATE, {"reservation": booking["id"]})
    before = cluster.reservations("id")
    said = site.user.grid("reserve", "--change", booking["id"], "--extend", "1h", status=1).stderr
    assert "has jobs" in said and cluster.reservations("id") == before != []
    site.go()
    assert site.user.finish(job)["state"] == "completed" and site.mark("runs") == ["1"]
    site.user.grid("unreserve", booking["id"])
