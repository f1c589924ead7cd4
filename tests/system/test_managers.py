"""Real Slurm, HTCondor and Grid Engine and a local site in one federation, through `grid`."""
import collections
import json
import signal
import time

from harness import GridEngine, HTCondor, size, until

ENDINGS = {f"exit {code}": (code, None) for code in (0, 1, 99, 100, 255)}
ENDINGS["kill -KILL $$"] = (None, signal.SIGKILL)
SITES = ["slurm", "htcondor", "gridengine", "desk"]


def test_each_job_runs_once_and_its_status_comes_home_from_every_manager(lab, folder):
    clusters = [lab.slurm("slurm"), HTCondor(lab, "htcondor"), GridEngine(lab, "gridengine")]
    federation = lab.federation(*clusters, "desk:local:8")
    assert {site["name"]: (site["adapter"], site["cpus"]) for site in federation.json("sites")} == {
        "desk": ("local", 8), **{each.name: (each.adapter, 8) for each in clusters}}

    # Every ending is sent to every site. The rest go wherever there is room.
    endings = list(ENDINGS)
    wanted = [(end, site) for site in SITES for end in endings]
    wanted += [(endings[i % len(endings)], None) for i in range(size(40, 100) - len(wanted))]
    (federation.folder / "jobs").write_text("".join(json.dumps({
        "command": ["sh", "-c", f"echo $GRID_JOB_ID@$GRID_SITE >>{folder}/runs; "
                                f"until [ -e {folder}/go ]; do sleep 0.1; done; sleep 1; {end}"],
        "time": "5m", **({"site": site} if site else {})}) + "\n" for end, site in wanted))
    began = time.monotonic()
    ids = federation.submit("--batch", "jobs").split()
    until(lambda: {job["site"] for job in federation.json("jobs", "--state", "running")}
          == set(SITES))
    (folder / "go").touch()

    jobs = [federation.finish(job, 180) for job in ids]
    print(f"{len(jobs)} jobs in {time.monotonic() - began:.1f} s:",
          dict(collections.Counter(job["site"] for job in jobs)))
    for job, (end, site) in zip(jobs, wanted, strict=True):
        assert (job["exit_code"], job["signal"]) == ENDINGS[end] and site in (None, job["site"])
        assert job["state"] == ("completed" if end == "exit 0" else "failed")
    until(lambda: not any(cluster.queue() for cluster in clusters))
    assert sorted((folder / "runs").read_text().split()) == sorted(
        f"{job['id']}@{job['site']}" for job in jobs)
    assert {site["state"] for site in federation.json("sites")} == {"up"}
