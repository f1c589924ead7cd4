"""What the tests of adapters share: the clusters, and a site on one whose commands can be faked."""
import shutil

from harness import GridEngine, HTCondor, Lsf, Pbs, Slurm, until
from site_support import Site


class Machine:
    """What the local adapter has in place of a cluster."""
    adapter, abilities, variables = "local", {"suspend"}, {}

    def __init__(self, lab, name):
        pass

    def queue(self):
        return []

    def hasten_reservations(self):
        pass

    def reset(self):
        pass


# An adapter's name to what makes its cluster from (lab, name); see harness/cluster.py.
CLUSTERS = {
    "local": Machine,
    "slurm": Slurm.conforming,
    "htcondor": HTCondor,
    "gridengine": GridEngine,
    "pbs": Pbs,
    "lsf": Lsf,
}


class ClusterSite(Site):
    def __init__(self, lab, centre, user, cluster, *join_args, settings=None, start=True):
        self.cluster, self.bin = cluster, lab.folder("bin", 0o755)
        self.path = cluster.variables.get("PATH", "/usr/bin:/bin")
        variables = {**cluster.variables, "PATH": f"{self.bin}:{self.path}"}
        settings = {"poll_interval": "1s", **(settings or {})}
        if cluster.adapter == "local":
            join_args += ("--cpus=4", "--memory=4000M", "--gpus=2")
        elif "suspend" in cluster.abilities:
            settings["suspend"] = "yes"
        super().__init__(lab, centre, user, f"--adapter={cluster.adapter}", *join_args,
                         *(f"--env={key}={value}" for key, value in variables.items()),
                         settings=settings, start=start)

    def fake(self, command, script):
        """Puts shell text before a command, at once. In it, `real` is the command itself."""
        draft = self.bin / "draft"
        draft.write_text(f'#!/bin/bash\nMARKS={self.marks}\n'
                         f'real() {{ {shutil.which(command, path=self.path)} "$@"; }}\n{script}\n')
        draft.chmod(0o755)
        draft.rename(self.bin / command)

    def refusal(self, request):
        """Why a job cannot run: the centre says so at once, or else the site does."""
        try:
            job = self.run("true", request)
        except AssertionError as refused:
            return str(refused)
        assert job["state"] == "failed"
        return job["reason"]

    def local_id(self, job):
        return until(lambda: self.attempt(job)["local_id"])

    def taken(self):
        """(CPUs, MiB, GPUs) that the counters show as taken, for each node that has any."""
        taken = [tuple(node[kind] - node[f"{kind}_free"] for kind in ("cpus", "memory_mib", "gpus"))
                 for node in self.seen()["nodes"]]
        return sorted(each for each in taken if any(each))

    def uses(self):
        """What the centre has been told takes the nodes' room."""
        return [use for uses, in self.centre.sql(
            "SELECT uses FROM nodes WHERE site_id = (SELECT id FROM members WHERE name = %s)"
            " ORDER BY name", self.name) for use in uses or []]
