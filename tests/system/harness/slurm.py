"""A real Slurm cluster, from tests/lab/slurm-site."""
import contextlib
import os
import re
import shutil
import signal

from .basics import ROOT, until
from .processes import give, kill, run

SLURM_SITE = ROOT / "tests/lab/slurm-site"

# By default Slurm starts batch jobs every three seconds.
PROMPT = "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0\n"


class Slurm:
    """Nodes n1.. with 1000 MB a CPU and 2 GPUs each, in the partition "main".

    Its commands need the variable SLURM_CONF to be `conf`; `env` has that as KEY=VALUE.
    """

    def __init__(self, lab, name, nodes, cpus, settings, account):
        self.name, self.dir = name, give(lab.folder(name, 0o755), account)
        self.conf = self.dir / "slurm.conf"
        self.env = f"SLURM_CONF={self.conf}"
        (self.dir / "local.conf").write_text(PROMPT + settings)
        port = lab.port()
        lab.callback(self.stop)
        script = shutil.copy(SLURM_SITE, self.dir)  # the account may not reach the source
        run(script, "start", self.dir, name, port, nodes, cpus, account=account)

    def run(self, *argv, env=None, **options):
        """Runs one of Slurm's commands, as run() does."""
        return run(*argv, env={"SLURM_CONF": self.conf, **(env or {})}, **options)

    def pid(self, daemon="slurmctld"):
        """Also of "slurmd-n1" and "munged"."""
        return int((self.dir / f"run/{daemon}.pid").read_text())

    def answers(self):
        return self.run("scontrol", "ping", status=None).returncode == 0

    def stop_controller(self):
        kill(self.pid(), signal.SIGTERM)

    def start_controller(self):
        self.run("/usr/sbin/slurmctld", "-f", self.conf)
        until(self.answers)
        until(lambda: "State=UNKNOWN" not in self.run("scontrol", "show", "nodes").stdout)

    @contextlib.contextmanager
    def controller_frozen(self):
        os.kill(self.pid(), signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(self.pid(), signal.SIGCONT)

    def queue(self):
        """The ids of the unfinished jobs."""
        return self.run("squeue", "-ah", "-o", "%i").stdout.split()

    def sbatch(self, *options, **run_options):
        """A job of the site's own users, which sleeps. Returns its id."""
        return self.run("sbatch", "--parsable", "-o", "/dev/null", *options,
                        "--wrap", "exec sleep 300", **run_options).stdout.strip()

    def show(self, *what):
        """The fields of each item of `scontrol show`, with times in seconds."""
        text = self.run("scontrol", "-ao", "show", *what, env={"SLURM_TIME_FORMAT": "%s"}).stdout
        return [dict(re.findall(r"(\S+?)=(\S*)", line)) for line in text.splitlines()
                if "=" in line]

    def reservations(self):
        return {each["ReservationName"]: each for each in self.show("reservation")}

    def reserve(self, name, *words):
        """A reservation of the site's own."""
        self.run("scontrol", "create", "reservation", f"reservationname={name}", "users=root",
                 *words)

    def reset(self):
        """Leaves a running controller, no job or reservation, and every node in service."""
        if not self.answers():
            self.start_controller()
        if jobs := self.queue():
            self.run("scancel", "--quiet", "--full", "--signal=KILL", *jobs, status=None)
        until(lambda: not self.queue())
        for name in self.reservations():  # Slurm itself removes one that has ended
            self.run("scontrol", "delete", f"reservationname={name}", status=None)
        for node in {*self.run("sinfo", "-hN", "-t", "drain,down", "-o", "%N").stdout.split()}:
            self.run("scontrol", "update", f"nodename={node}", "state=resume")

    def stop(self):
        run(SLURM_SITE, "stop", self.dir)
