"""A real HTCondor pool, from tests/lab/htcondor-site."""
import contextlib
import os
import re
import signal

import pytest

from .basics import ROOT, until
from .cluster import Cluster
from .processes import UNPRIVILEGED, alive, run

HTCONDOR_SITE = ROOT / "tests/lab/htcondor-site"
UNPACKED = "/opt/gridspan-htcondor"  # by ./run


class HTCondor(Cluster):
    adapter, submit_command, poll_command = "htcondor", "condor_submit", "condor_q"
    abilities = {"warns", "quota", "pick_nodes"}

    def __init__(self, lab, name):
        if os.geteuid() != 0:
            pytest.skip("starting HTCondor needs root")
        self.name, self.dir = name, lab.folder(name, 0o755)
        self.variables = {"CONDOR_CONFIG": self.dir / "condor_config",
                          "PATH": f"{UNPACKED}/bin:/usr/bin:/bin"}
        lab.callback(run, HTCONDOR_SITE, "stop", self.dir, status=None)
        self.run(HTCONDOR_SITE, "start", self.dir, name, lab.port())

    def pid(self):
        log = (self.dir / "log/MasterLog").read_text()
        return int(re.findall(r'condor_schedd", pid and pgroup = (\d+)', log)[-1])

    def signal_master(self, number):
        os.kill(int((self.dir / "master.pid").read_text()), number)

    def kill_daemon(self):
        """The master would start it again at once."""
        self.signal_master(signal.SIGSTOP)
        super().kill_daemon()

    def start_daemon(self):
        self.signal_master(signal.SIGCONT)
        until(lambda: alive(self.pid()) and self.run("condor_q", status=None).returncode == 0)

    def own_job(self, cpus, held=False):
        return self.run("condor_submit", "-terse", "-", account=UNPRIVILEGED, input=(
            "executable = /bin/sleep\narguments = 600\nshould_transfer_files = NO\n"
            f"allowed_job_duration = 600\nrequest_cpus = {cpus}\nhold = {held}\nqueue\n"
        )).stdout.split()[0]

    def queue(self):
        return self.run("condor_q", "-allusers", "-af:j", "Owner").stdout.split()[::2]

    def remove(self, job):
        self.run("condor_rm", job)

    @contextlib.contextmanager
    def configured(self, key, value, more=""):
        """With a setting of the schedd's."""
        def load(text):
            (self.dir / "local.conf").write_text(text)
            self.run("condor_reconfig", "-schedd")
            until(lambda: bool(text) == (value == self.run(
                "condor_config_val", "-schedd", key, status=None).stdout.strip()))

        load(f"{key} = {value}\n{more}\n")
        try:
            yield
        finally:
            load("")

    def quota(self):
        return self.configured("MAX_JOBS_PER_OWNER", "1")

    def reset(self):
        self.start_daemon()
        self.run("condor_rm", "-all", status=None)
        until(lambda: not self.queue())
