"""Slurm's partitions and quotas, as a gateway reports them and submits to them."""
import pytest

from harness import FULL
from scripted_site import ScriptedSite
from site_support import GATE

SETTINGS = """\
PartitionName=short Nodes=n1 MaxTime=30 Hidden=YES
PartitionName=narrow Nodes=ALL MaxNodes=1
"""


@pytest.fixture(scope="module")
def cluster(module_lab):
    return module_lab.slurm("parted", settings=SETTINGS)


def test_a_job_goes_to_the_partitions_whose_limits_admit_it(lab, cluster):
    site = ScriptedSite(lab, cluster, "[manager]\npartition = short,narrow\naccount = grid",
                        stand_ins={"sbatch": 'echo "$@" >$MARKS/args; exec /usr/bin/sbatch "$@"'})
    assert [(each["name"], each["max_time_s"], each["max_nodes"])
            for each in site.status["offer"]["partitions"]] == [
                ("short", 1800, None), ("narrow", None, 1)]
    assert [node["partitions"] for node in site.nodes.values()] == [0b11, 0b10]
    for time_s, partitions in (1800, "short,narrow"), (1801, "narrow"):
        assert site.finish(site.send("true", time_s=time_s))["outcome"] == "completed"
        assert f"--partition={partitions} --account=grid " in (site.marks / "args").read_text()
    end = site.finish(site.send("true", nodes=2, tasks=2, time_s=1801))
    assert end["outcome"] == "refused" and "no partition" in end["message"]


def test_a_local_quota_defers_the_job_and_leaves_the_site_open(lab, cluster):
    """A QOS needs slurmdbd, so the words are played."""
    site = ScriptedSite(lab, cluster, stand_ins={"sbatch": """
        [ -z "$(/usr/bin/squeue -h)" ] && exec /usr/bin/sbatch "$@"
        echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2
        echo 'sbatch: error: Batch job submission failed: Job violates accounting/QOS policy' >&2
        exit 1"""})
    cluster.reset()
    first = site.await_phase(site.send(GATE), "running")["token"]
    for _ in range(5):
        end = site.finish(site.send("true"))
        assert end["outcome"] == "deferred" and "MaxSubmitJob" in end["message"]
    site.go()
    assert site.finish(first)["outcome"] == "completed"
    assert not site.status["problem"] and "probe" not in site.gateway.output()


if FULL:  # it waits out the deadline of a command
    def test_a_slurm_that_has_all_the_jobs_that_it_takes_defers_the_next(lab):
        """The record of the job that tested the cluster fills it, and sbatch keeps trying."""
        cluster = lab.slurm("crammed", settings="MaxJobCount=2\n")
        site = ScriptedSite(lab, cluster)
        end = site.finish(site.send("true"), timeout=120)
        assert end["outcome"] == "deferred", end
        assert not site.status["problem"] and "probe" not in site.gateway.output()
