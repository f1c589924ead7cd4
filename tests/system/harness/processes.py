"""Running programs, as any account, and ending them by process id."""
import contextlib
import os
import pwd
import signal
import subprocess
from pathlib import Path

import pytest

from .basics import until

# An account that is not root, for `account=`. None stands for the one that runs the tests.
UNPRIVILEGED = "nobody" if os.geteuid() == 0 else None

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def give(path, account):
    if account:
        entry = pwd.getpwnam(account)
        os.chown(path, entry.pw_uid, entry.pw_gid)
    return path


def popen_options(account, env):
    """`env` adds to the environment, and a value of None removes a variable."""
    merged = {**os.environ, "LC_ALL": "C.UTF-8", "LANGUAGE": None, **(env or {})}
    options = {"env": {key: str(value) for key, value in merged.items() if value is not None}}
    if account:
        options.update(user=account, group=pwd.getpwnam(account).pw_gid, extra_groups=[])
    return options


def words(argv):
    return [word if isinstance(word, bytes) else str(word) for word in argv]


def run(*argv, status=0, account=None, env=None, cwd="/", input="", timeout=120):
    """Runs a command and asserts its exit status, unless `status` is None.

    The result's stdout and stderr are text with line ends and stray bytes kept, so that
    os.fsencode() gives back exactly what was written.
    """
    done = subprocess.run(words(argv), cwd=cwd, input=os.fsencode(input), capture_output=True,
                          timeout=timeout, **popen_options(account, env))
    done.stdout, done.stderr = os.fsdecode(done.stdout), os.fsdecode(done.stderr)
    assert status in (None, done.returncode), (
        f"{done.args} exited with {done.returncode}, not {status}:\n{done.stdout}{done.stderr}")
    return done


def stat_fields(pid):
    """The fields of /proc/PID/stat from the third, the state, on."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def alive(pid):
    """A zombie counts as ended once its last thread has, and so has let go of its files."""
    try:
        return stat_fields(pid)[0] not in "ZX" or len(os.listdir(f"/proc/{pid}/task")) > 1
    except (FileNotFoundError, ProcessLookupError):
        return False


def kill(pid, number=signal.SIGKILL):
    """Signals a process and waits for its end."""
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)
    until(lambda: not alive(pid), what=f"the end of process {pid}")


def inside(folder):
    """The ids of the processes whose program or working folder lies in `folder`."""
    found = set()
    for link in (f"/proc/{pid}/{name}" for pid in os.listdir("/proc") if pid.isdigit()
                 for name in ("exe", "cwd")):
        with contextlib.suppress(OSError):
            if Path(os.readlink(link).removesuffix(" (deleted)")).is_relative_to(folder):
                found.add(int(link.split("/")[2]))
    return found - {os.getpid()}


def sweep(folder):
    """Kills what a test left in its own scratch folder, such as jobs that outlive a gateway."""
    while pids := inside(folder):
        for pid in pids:
            kill(pid)


class Daemon:
    """A program in the background that can be stopped and started again. Its output is in `log`."""

    def __init__(self, argv, log, *, account=None, env=None, cwd=None, stop=signal.SIGTERM):
        self.argv, self.log, self.account, self.env = list(argv), log, account, dict(env or {})
        self.cwd, self.stop_signal = cwd or log.parent, stop
        self.process = None

    @property
    def pid(self):
        return self.process.pid

    def running(self):
        return self.process is not None and self.process.poll() is None

    def output(self):
        return self.log.read_text(errors="replace")

    def start(self):
        assert not self.running()
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                words(self.argv), stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.cwd,
                start_new_session=True, **popen_options(self.account, self.env))
        return self

    def await_ready(self, condition):
        until(lambda: not self.running() or condition(), what=f"the start of {self.argv}")
        assert self.running(), f"{self.argv} exited:\n{self.output()}"

    def signal(self, number):
        self.process.send_signal(number)

    def wait(self, timeout=60):
        return self.process.wait(timeout)

    def kill(self):
        self.process.kill()
        self.wait()

    def stop(self):
        """Asks it to end, even if it is frozen, and returns its exit status."""
        if self.process is None:
            return None
        self.signal(signal.SIGCONT)  # first: during the leak check at exit it hangs the process
        self.signal(self.stop_signal)
        try:
            return self.wait()
        finally:
            self.kill()

    def restart(self):
        self.stop()
        return self.start()
