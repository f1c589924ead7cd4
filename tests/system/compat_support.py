"""What the tests of the Slurm front ends share: a user who has them first on the PATH."""
import functools
import getpass
import re
import shutil
import socket

from harness import UNPRIVILEGED, isolation, run, scratch, until
from harness.processes import give

LOGIN = UNPRIVILEGED or getpass.getuser()


@functools.cache
def front_ends():
    """A copy of their folder that every account can reach."""
    return shutil.copytree(scratch.BIN.parent / "compat", scratch.top() / "compat", symlinks=True)


def shadowed_path():
    return f"{front_ends()}:/usr/bin:/bin"


class Shell:
    """Runs commands as a plain user, in a folder of that user's, with `variables` set."""

    def __init__(self, lab, **variables):
        self.lab, self.folder = lab, give(lab.folder("shell"), UNPRIVILEGED)
        self.env = {"HOME": self.folder, "USER": LOGIN, **variables}

    def anew(self):
        return Shell(self.lab, **{key: self.env[key] for key in self.env if key != "HOME"})

    def run(self, line, env=None, **options):
        """`line` is read by a shell. Otherwise as run()."""
        return run("/bin/bash", "-c", line, account=UNPRIVILEGED, cwd=self.folder,
                   env={**self.env, **(env or {})}, **options)

    def out(self, line, **options):
        return self.run(line, **options).stdout

    def sbatch(self, words, **options):
        """Returns the job's id."""
        return self.out(f"sbatch --parsable {words}", **options).strip()

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def read(self, name):
        return (self.folder / name).read_text()

    def states(self, *jobs):
        return self.out(f"squeue -h -t all -o %T -j {','.join(jobs)}").split()

    def await_ended(self, *jobs):
        until(lambda: not self.out(f"squeue -h -j {','.join(jobs)}"))

    def await_running(self, job):
        until(lambda: "RUNNING" in self.states(job))

    def show(self, job):
        """The fields of `scontrol show job`. One that has a line to itself may have spaces."""
        text = self.out(f"scontrol show job {job}")
        return {**dict(re.findall(r"(\S+?)=(\S*)", text)),
                **dict(re.findall(r"^   (\w+Comment|Command)=(.*)", text, re.M))}


def sign_in(federation, name):
    """The Shell of a new user of the federation."""
    shell = Shell(federation.lab, PATH=shadowed_path(),
                  GRID_CONFIG=give(federation.lab.folder("user"), UNPRIVILEGED) / "client.conf")
    shell.run(f"{scratch.program('grid')} login -", input=federation.invite_user(name))
    return shell


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def start_accounting(lab):
    """Starts slurmdbd and its database, and returns the lines for slurm.conf. Since slurmdbd
    listens on every address, the tests must be in a private network."""
    assert isolation.active()
    folder, port = lab.folder("accounting", 0o755), lab.port()
    (folder / "data").mkdir()
    (folder / "key").write_bytes(b"a key for this test and for nothing else")
    (folder / "key").chmod(0o600)
    (folder / "slurmdbd.conf").write_text(
        f"AuthInfo=socket={folder}/munge\nDbdHost=localhost\nDbdPort={port + 1}\nSlurmUser=root\n"
        f"StorageType=accounting_storage/mysql\nStorageHost=127.0.0.1\nStoragePort={port}\n"
        f"StorageUser=root\nPidFile={folder}/slurmdbd.pid\n")
    (folder / "slurmdbd.conf").chmod(0o600)
    lab.daemon("munged", "/usr/sbin/munged", "-F", f"--socket={folder}/munge",
               f"--key-file={folder}/key", f"--pid-file={folder}/munged.pid",
               f"--seed-file={folder}/seed").await_ready((folder / "munge").exists)
    lab.daemon("mariadb", "/usr/sbin/mariadbd", "--no-defaults", f"--datadir={folder}/data",
               "--user=root", f"--socket={folder}/socket", "--bind-address=127.0.0.1",
               f"--port={port}", "--skip-grant-tables").await_ready(lambda: listening(port))
    lab.daemon("slurmdbd", "/usr/sbin/slurmdbd", "-D", env={"SLURM_CONF": folder / "slurm.conf"}
               ).await_ready(lambda: listening(port + 1))
    return ("AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageHost=localhost\n"
            f"AccountingStoragePort={port + 1}\nAccountingStoragePass={folder}/munge\n")
