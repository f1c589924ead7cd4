"""A real Grid Engine cluster, from tests/lab/gridengine-site."""
import contextlib
import os
import re
import time

import pytest

from .basics import ROOT, until
from .cluster import Cluster
from .processes import UNPRIVILEGED, alive, run

GRIDENGINE_SITE = ROOT / "tests/lab/gridengine-site"


class GridEngine(Cluster):
    adapter, submit_command, poll_command, partition = "gridengine", "qsub", "qstat", "all.q"
    abilities = {"multi_node", "partitions", "quota", "reserve", "pick_nodes"}

    def __init__(self, lab, name):
        if os.geteuid() != 0:
            pytest.skip("starting Grid Engine needs root")
        self.name, self.dir, self.port = name, lab.folder(name, 0o755), lab.port()
        self.variables = {"SGE_ROOT": self.dir, "SGE_CELL": "default",
                          "SGE_QMASTER_PORT": self.port, "SGE_EXECD_PORT": self.port + 1}
        lab.callback(run, GRIDENGINE_SITE, "stop", self.dir, status=None)
        self.start_daemon()
        self.change("-sq all.q", "-Aq", qname="short", hostlist="n1", h_rt="0:30:0", seq_no=9)
        self.run("qconf", "-au", UNPRIVILEGED, "arusers")

    def change(self, show, load, **values):
        """Loads what `qconf SHOW` prints with other values."""
        text = self.run("qconf", *show.split(), env={"SGE_SINGLE_LINE": 1}).stdout
        for key, value in values.items():
            text = re.sub(f"(?m)^{key} .*", f"{key} {value}", text)
        (self.dir / "global").write_text(text)
        self.run("qconf", load, self.dir / "global")

    def pid(self):
        return int((self.dir / "qmaster.pid").read_text())

    def start_daemon(self):
        run(GRIDENGINE_SITE, "start", self.dir, self.name, self.port)

    def own_job(self, cpus, held=False):
        return self.run("qsub", "-terse", "-wd", "/", "-o", "/dev/null", "-j", "y", "-pe", "smp",
                        cpus, "-l", "h_rt=600", *["-h"] * held, input="exec sleep 600",
                        account=UNPRIVILEGED).stdout.strip()

    def queue(self):
        return re.findall(r"<JB_job_number>(\d+)", self.run("qstat", "-xml", "-u", "*").stdout)

    def remove(self, job):
        self.run("qdel", job)

    @contextlib.contextmanager
    def quota(self):
        self.change("-sconf", "-Mconf", max_u_jobs=1)
        try:
            yield
        finally:
            self.change("-sconf", "-Mconf", max_u_jobs=0)

    def own_reservation(self):
        self.run("qrsub", "-N", "upkeep", "-q", "all.q@n2", "-pe", "smp", 4, "-d", 1800, "-a",
                 time.strftime("%Y%m%d%H%M.%S", time.localtime(time.time() + 3600)))

    def reservations(self, field="name"):
        return re.findall(f"<{field}>(.*)</", self.run("qrstat", "-xml", "-u", "*").stdout)

    def reset(self):
        if not alive(self.pid()):
            self.start_daemon()
        if jobs := self.queue():
            self.run("qdel", *jobs, status=None)
        if reservations := self.reservations("id"):
            self.run("qrdel", ",".join(reservations), status=None)
        until(lambda: not (jobs and self.queue() or reservations and self.reservations()))
