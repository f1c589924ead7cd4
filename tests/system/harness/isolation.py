"""Private namespaces for a test run: a network with only loopback, mounts and a host name.

As a script, runs its arguments in them. They need root; without it, nothing changes.
"""
import ctypes
import os
import socket
import subprocess
import sys
from pathlib import Path

CLONE_NEWNS, CLONE_NEWUTS, CLONE_NEWNET = 0x00020000, 0x04000000, 0x40000000
HOSTS = Path(__file__).resolve().parents[2] / "lab/hosts"


def active():
    return os.environ.get("GRIDSPAN_ISOLATED") == "1"


def enter():
    if active() or ctypes.CDLL(None).unshare(CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWNET) != 0:
        return
    socket.sethostname("localhost")  # Slurm binds to the address of the host's name
    for command in ("mount --make-rslave /".split(),
                    ["mount", "--bind", str(HOSTS), "/etc/hosts"],
                    "ip link set lo up".split(),
                    "ip address add 127.0.0.2/8 dev lo".split()):  # AI_ADDRCONFIG ignores 127.0.0.1
        subprocess.run(command, check=True, env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})
    os.environ["GRIDSPAN_ISOLATED"] = "1"


if __name__ == "__main__":
    enter()
    os.execvp(sys.argv[1], sys.argv[1:])
