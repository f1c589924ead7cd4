"""A real Slurm cluster, from tests/lab/slurm-site."""
import re
import shutil
import signal
import time

from .basics import ROOT, until
from .cluster import Cluster
from .processes import UNPRIVILEGED, give, kill, run

SLURM_SITE = ROOT / "tests/lab/slurm-site"

# By default Slurm starts batch jobs every three seconds.
PROMPT = "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=2\n"


class Slurm(Cluster):
    """Nodes n1.. with 1000 MB a CPU and 2 GPUs each, in the partition "main".

    Its commands need the variable SLURM_CONF to be `conf`; `env` has that as KEY=VALUE.
    """

    adapter, submit_command, poll_command, partition = "slurm", "sbatch", "squeue", "main"
    abilities = {"multi_node", "suspend", "warns", "partitions", "reserve", "pick_nodes"}

    @classmethod
    def conforming(cls, lab, name):
        """One with all of `abilities`."""
        return cls(lab, name, 2, 4, "MessageTimeout=3\nPartitionName=short Nodes=n1 MaxTime=30\n",
                   UNPRIVILEGED)

    def __init__(self, lab, name, nodes, cpus, settings, account, daemon_env=None):
        self.name, self.dir = name, give(lab.folder(name, 0o755), account)
        self.conf = self.dir / "slurm.conf"
        self.env, self.variables = f"SLURM_CONF={self.conf}", {"SLURM_CONF": self.conf}
        self.account, self.daemon_env = account, daemon_env
        (self.dir / "local.conf").write_text(PROMPT + settings)
        port = lab.port()
        lab.callback(self.stop)
        script = shutil.copy(SLURM_SITE, self.dir)  # the account may not reach the source
        run(script, "start", self.dir, name, port, nodes, cpus, account=account, env=daemon_env)

    def pid(self, daemon="slurmctld"):
        """Also of "slurmd-n1" and "munged"."""
        return int((self.dir / f"run/{daemon}.pid").read_text())

    def answers(self):
        return self.run("scontrol", "ping", status=None).returncode == 0

    def stop_controller(self):
        kill(self.pid(), signal.SIGTERM)

    def start_controller(self):
        self.run("/usr/sbin/slurmctld", "-f", self.conf, account=self.account, env=self.daemon_env)
        until(self.answers)
        until(lambda: "State=UNKNOWN" not in self.run("scontrol", "show", "nodes").stdout)

    start_daemon = start_controller
    controller_frozen = Cluster.frozen

    def kill_daemon(self):
        """Slurm forgets, and then kills, the jobs that started since it last saved its state."""
        asked = time.time()
        self.run("scontrol", "update", f"jobid={self.queue()[0]}", "comment=saved")
        until(lambda: any(saved.stat().st_mtime > asked
                          for saved in self.dir.glob("state/job_state")))
        super().kill_daemon()

    def own_job(self, cpus, held=False):
        return self.run("sbatch", "--parsable", "-o", "/dev/null", "-c", cpus, "-t", 10,
                        *["--hold"] * held, "--wrap", "exec sleep 600",
                        account=UNPRIVILEGED).stdout.strip()

    def remove(self, job):
        self.run("scancel", job)

    def own_reservation(self):
        self.reserve("upkeep", "starttime=now+3600", "duration=30", "nodes=n2")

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
