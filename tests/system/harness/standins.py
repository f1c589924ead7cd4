"""Clusters of PBS and LSF, which cannot be installed, played by tests/standins."""
import contextlib
import shutil
import socket
import sys
import time

from .basics import ROOT, until
from .cluster import Cluster
from .processes import UNPRIVILEGED, Daemon

STANDINS = ROOT / "tests/standins"


class StandIn(Cluster):
    partition = "usual"

    def __init__(self, lab, name):
        self.name, self.dir, self.port = name, lab.folder(name, 0o755), lab.port()
        for command in "standin", *self.commands.split():
            shutil.copy(STANDINS / "command", self.dir / command)
        for settings in "pbs.conf", "lsf.conf":
            (self.dir / settings).write_text(f"PORT={self.port}\n")
        self.variables = {"PATH": f"{self.dir}:/usr/bin:/bin", **self.pointer()}
        self.daemon = Daemon([sys.executable, "-B", STANDINS / "server.py", self.adapter, self.dir,
                              self.port], lab.log(name))
        lab.callback(self.daemon.stop)
        self.start_daemon()

    def pid(self):
        return self.daemon.pid

    def listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start_daemon(self):
        if not self.daemon.running():
            self.daemon.start().await_ready(self.listens)

    def admin(self, *words):
        """See Engine.admin()."""
        return self.run("standin", *words, env={"PBS_CONF_FILE": self.dir / "pbs.conf"}).stdout

    def queue(self):
        return [number + self.id_suffix for number in self.admin("jobs").split()]

    @contextlib.contextmanager
    def switched(self, *names):
        self.admin("on", *names)
        try:
            yield
        finally:
            self.admin("off", *names)

    def quota(self):
        return self.switched("quota")

    def reservations(self):
        """Names to their start, end and CPUs, such as "n1:4,n2:1"."""
        return {name: (int(start), int(end), cpus) for name, start, end, cpus
                in map(str.split, self.admin("reservations").splitlines())}

    def reset(self):
        self.start_daemon()
        self.admin("reset")
        until(lambda: not self.queue())
        self.admin("forget")


def ahead(form, seconds):
    return time.strftime(form, time.gmtime(time.time() + seconds))


class Pbs(StandIn):
    adapter, submit_command, poll_command, id_suffix = "pbs", "qsub", "qstat", ".head"
    abilities = {"multi_node", "suspend", "warns", "partitions", "quota", "reserve"}
    commands = "qsub qstat qselect qdel qsig pbsnodes pbs_rsub pbs_ralter pbs_rstat pbs_rdel"

    def pointer(self):
        return {"PBS_CONF_FILE": self.dir / "pbs.conf"}

    def own_job(self, cpus, held=False):
        return self.run("qsub", "-l", f"select=1:ncpus={cpus}", "-l", "walltime=600",
                        *["-h"] * held, input="exec sleep 600", account=UNPRIVILEGED).stdout.strip()

    def remove(self, job):
        self.run("qdel", job)

    def own_reservation(self):
        self.run("pbs_rsub", "-N", "upkeep", "-l", "select=1:ncpus=4:host=n2", "-R",
                 ahead("%Y%m%d%H%M.%S", 3600), "-E", ahead("%Y%m%d%H%M.%S", 5400),
                 env={"TZ": "UTC"})


class Lsf(StandIn):
    adapter, submit_command, poll_command, id_suffix = "lsf", "bsub", "bjobs", ""
    abilities = {"multi_node", "warns", "partitions", "quota", "reserve", "pick_nodes"}
    commands = ("bsub bjobs bkill bhosts bqueues bparams lshosts lsadmin brsvadd brsvmod brsvs "
                "brsvdel")

    def pointer(self):
        return {"LSF_ENVDIR": self.dir}

    def own_job(self, cpus, held=False):
        said = self.run("bsub", "-n", cpus, "-R", "span[hosts=1]", "-W", 10, *["-H"] * held,
                        input="exec sleep 600", account=UNPRIVILEGED).stdout
        return said.partition("<")[2].partition(">")[0]

    def remove(self, job):
        self.run("bkill", job)

    def hasten_reservations(self):
        for name, (start, *_) in self.reservations().items():
            if 0 < start - time.time() < 90:
                self.admin("open", name)

    def own_reservation(self):
        self.run("brsvadd", "-N", "upkeep", "-n", 4, "-m", "n2", "-b",
                 ahead("%Y:%m:%d:%H:%M", 3600), "-e", ahead("%Y:%m:%d:%H:%M", 5400),
                 env={"TZ": "UTC"})
