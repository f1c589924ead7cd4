"""What the conformance suite needs of a batch manager's cluster."""
import contextlib
import os
import signal

from .processes import kill, run


class Cluster:
    """Two nodes, n1 and n2, of 4 CPUs, 2 GPUs and at least 4000 MiB each.

    A subclass is made with (lab, name), ends with the lab, and provides:

      adapter, variables     the adapter's name, and a dict by which the commands find the cluster
      submit_command, poll_command   the programs that the adapter submits and polls with
      abilities              a set of the words below
      own_job(cpus, held)    submits a job of ten minutes as a local user would, and returns its id
      queue()                the ids of the unfinished jobs
      remove(id)             as the site's admin would
      pid(), start_daemon()  of the daemon that keeps the queue; starting waits until it answers
      reset()                leaves the daemon running, and no job or reservation

      "multi_node"   jobs span nodes
      "suspend"      with `suspend = yes`, a suspended job's CPUs come free
      "warns"        a job that the admin removes gets SIGTERM first
      "partitions"   the partition "short" is n1 alone, for at most 30 minutes; `partition` names
                     the usual one
      "quota"        within quota(), a user may have one job
      "pick_nodes"   a job can be sent to a node, or kept off some
      "reserve"      the gateway's account may reserve. own_reservation() takes all of n2 for 30
                     minutes from an hour on, as "upkeep"; reservations() gives the names of all
    """

    def run(self, *argv, env=None, **options):
        """Runs one of the manager's commands, as run() does."""
        return run(*argv, env={**self.variables, **(env or {})}, **options)

    def hasten_reservations(self):
        """Where the manager begins them only on the minute, spares a test that wait."""

    def kill_daemon(self):
        kill(self.pid())

    @contextlib.contextmanager
    def frozen(self):
        pid = self.pid()
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)
