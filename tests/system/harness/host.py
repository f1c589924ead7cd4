"""A whole Debian machine under its own systemd, with its own files, accounts and network."""
import os
import shutil
import signal
import uuid
from pathlib import Path

import pytest

from . import isolation
from .basics import ROOT
from .processes import kill, run

# A host sees these of the real machine's folders, and the others as empty.
SYSTEM = {"bin", "etc", "lib", "lib32", "lib64", "libx32", "opt", "sbin", "usr", "var"}
EMPTIED = ("etc/gridspan", "etc/init.d", "etc/postgresql", "etc/slurm", "etc/sudoers.d",
           "etc/systemd/system", "etc/apt/sources.list.d", "var/lib/apt/lists", "var/lib/gridspan",
           "var/lib/postgresql", "var/log/journal", "var/tmp")
MASKED = ("getty.target", "timers.target", "systemd-logind.service")

FILES = {
    "etc/fstab": "",
    "etc/apt/sources.list": "",
    "etc/apt/apt.conf.d/99test": 'APT::Get::Assume-Yes "1"; APT::Install-Recommends "0";\n',
    "etc/dpkg/dpkg.cfg.d/zz-test": "path-include=*\n",  # containers leave out the manuals
    "usr/sbin/policy-rc.d": "#!/bin/sh\n",  # and forbid services
    # The leak check traces its own process, which the centre's units forbid.
    "etc/systemd/system.conf.d/test.conf":
        "[Manager]\nDefaultEnvironment=ASAN_OPTIONS=detect_leaks=0\n",
}

USER = "sam"
CENTRE_NAME, CENTRE_ADDRESS, CENTRE_PORT = "grid.example.org", "192.0.2.1", 8443


def own_cgroup():
    mounts = run("findmnt", "-nt", "cgroup2", "-o", "TARGET", status=None).stdout.split()
    if not isolation.active() or not mounts or not os.access(mounts[0], os.W_OK):
        pytest.skip("booting systemd needs root, and control groups of version 2")
    return Path(mounts[0] + Path("/proc/self/cgroup").read_text().split("0::")[1].strip())


def remove_cgroup(top):
    for folder, _, _ in os.walk(top, topdown=False):
        os.rmdir(folder)


class Host:
    """Boots a copy of this machine's system, or of the disk of `image`, a host that has halted.

    USER has a home folder there, and may use sudo unless that is False.
    """

    def __init__(self, lab, name, image=None, sudo=True):
        self.name, self.links = name, 0
        cgroup = own_cgroup() / f"gridspan-{uuid.uuid4()}"
        layers = lab.tmpfs("6g")
        self.disk = layers / "upper"
        self.disk.mkdir(0o755)
        if not image:
            self.format()
        self.write("etc/machine-id", f"{uuid.uuid4().hex}\n")
        self.write("etc/hostname", f"{name}\n")
        self.write("etc/hosts", f"127.0.0.1 localhost {name}\n{CENTRE_ADDRESS} {CENTRE_NAME}\n")
        self.write("etc/sudoers.d/test", f"{USER} ALL=(ALL) NOPASSWD: ALL\n" if sudo else "")
        cgroup.mkdir()
        lab.callback(remove_cgroup, cgroup)
        self.keeper = lab.daemon(
            name, "unshare", "--mount", "--uts", "--ipc", "--net", "--pid", "--kill-child",
            ROOT / "tests/lab/boot", layers, f"{image.disk}:/" if image else "/", cgroup,
            stop=signal.SIGKILL)
        self.pid = None
        lab.callback(self.halt)
        self.keeper.await_ready(self.booted)
        self.root("systemctl is-system-running --wait", status=None)
        if not image:
            self.root(f"useradd --create-home --key HOME_MODE=0700 --shell /bin/bash {USER}\n"
                      "rm -f /var/lib/man-db/auto-update")  # indexing takes seconds

    def format(self):
        tops = [path.name for path in Path("/").iterdir() if path.is_dir()]
        for name in {*tops, "mnt", *EMPTIED} - SYSTEM:
            (self.disk / name).mkdir(parents=True, exist_ok=True)
            os.setxattr(self.disk / name, "trusted.overlay.opaque", b"y")
        for name in ("tmp", "var/tmp"):
            (self.disk / name).chmod(0o1777)
        for name in ("etc/postgresql", "var/lib/postgresql"):
            shutil.chown(self.disk / name, "postgres", "postgres")
        for unit in MASKED:
            (self.disk / "etc/systemd/system" / unit).symlink_to("/dev/null")
        for name, text in FILES.items():
            self.write(name, text)
        (self.disk / "usr/sbin/policy-rc.d").chmod(0o755)

    def write(self, name, text):
        (self.disk / name).parent.mkdir(parents=True, exist_ok=True)
        (self.disk / name).write_text(text)

    def booted(self):
        for pid in Path(f"/proc/{self.keeper.pid}/task/{self.keeper.pid}/children") \
                .read_text().split():
            self.pid = int(pid)
        return self.pid and self.path("/run/systemd/private").exists()

    def halt(self):
        """The kernel ends all its other processes with the first."""
        if self.pid and self.keeper.running():
            kill(self.pid)
            self.keeper.wait()

    def path(self, name):
        """One of its files, as the test reaches it. A relative name is in USER's home."""
        return Path(f"/proc/{self.pid}/root{Path('/home', USER, name)}")

    def enter(self, *command, env=(), **options):
        return run("nsenter", f"--target={self.pid}", "--all", "env", "-i", "LANG=C.UTF-8",
                   "PATH=/usr/local/bin:/usr/sbin:/usr/bin", *env, *command, **options)

    def root(self, script, **options):
        return self.enter("bash", "-ec", script, **options).stdout

    def type(self, script, env=(), **options):
        """As USER, in a new login shell. Returns both stdout and stderr."""
        return self.enter("setpriv", f"--reuid={USER}", f"--regid={USER}", "--init-groups", "bash",
                          "-lc", f"exec 2>&1; set -e; cd\n{script}",
                          env=(f"HOME=/home/{USER}", *env), **options).stdout

    def serve(self):
        """Makes this the host that others can dial."""
        self.root(f"ip address add {CENTRE_ADDRESS}/32 dev lo")
        return self

    def dial(self, centre):
        """Lays a cable on which this host can send to the centre's port, and to nothing else.
        So it cannot answer anyone who connects to it."""
        centre.links += 1
        cable, self.address = f"cable{centre.links}", f"192.0.2.{centre.links + 1}"
        run("ip", "link", "add", cable, "netns", centre.pid, "type", "veth",
            "peer", "name", "uplink", "netns", self.pid)
        centre.root(f"ip link set {cable} up; ip route add {self.address} dev {cable}")
        self.root(f"""ip address add {self.address}/32 dev uplink
                      ip link set uplink up
                      ip route add {CENTRE_ADDRESS} dev uplink
                      ip rule add priority 1 ipproto tcp dport {CENTRE_PORT} lookup main
                      ip rule add priority 2 ipproto tcp to {CENTRE_ADDRESS} prohibit""")
        return self

    def unit(self, name, key):
        return self.root(f"systemctl show --value --property={key} {name}").strip()
