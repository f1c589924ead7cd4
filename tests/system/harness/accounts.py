"""Local accounts, and the setuid helper, that only this thread and its children can see."""
import ctypes
import os
import pwd
import shutil
from pathlib import Path

import pytest

from . import isolation
from .processes import UNPRIVILEGED, run, sweep
from .scratch import program

CLONE_FS = 0x200


def call(function, *args):
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*args) != 0:
        raise OSError(ctypes.get_errno(), function)


class Accounts:
    """Lays a private /etc over the machine's until the lab closes. `map` is the map's path."""

    def __init__(self, lab):
        if not isolation.active():
            pytest.skip("local accounts need root")
        lab.callback(self.leave, os.open("/proc/thread-self/ns/mnt", os.O_RDONLY), os.getcwd())
        call("unshare", isolation.CLONE_NEWNS)
        run("mount", "--make-rprivate", "/")
        self.top = lab.tmpfs("200m")
        self.top.chmod(0o755)
        for name in "upper", "work", "home":
            (self.top / name).mkdir()
        hosts = Path("/etc/hosts").read_text()  # in a container it is a mount of its own
        run("mount", "-t", "overlay", "overlay", "/etc", "-o",
            f"lowerdir=/etc,upperdir={self.top}/upper,workdir={self.top}/work")
        Path("/etc/hosts").write_text(hosts)
        self.map = Path(f"/etc/gridspan/accounts/{UNPRIVILEGED}.conf")
        self.map.parent.mkdir(parents=True, exist_ok=True)
        self.gateway_group = pwd.getpwnam(UNPRIVILEGED).pw_gid
        self.helper = Path(shutil.copy(program("grid-account-helper"), self.top))
        os.chown(self.helper, 0, self.gateway_group)
        self.helper.chmod(0o4750)
        lab.callback(sweep, self.top)

    @staticmethod
    def leave(namespace, folder):
        call("unshare", CLONE_FS)
        call("setns", namespace, isolation.CLONE_NEWNS)
        os.close(namespace)
        os.chdir(folder)

    def add(self, name, uid, gid=None):
        """Returns its home folder. Without `gid` it gets a group of its own."""
        home = self.top / "home" / name
        home.mkdir(0o700)
        os.chown(home, uid, uid)
        with open("/etc/passwd", "a") as passwd:
            passwd.write(f"{name}:*:{uid}:{uid if gid is None else gid}::{home}:/bin/bash\n")
        if gid is None:
            self.add_group(name, uid)
        return home

    def add_group(self, name, gid, *members):
        with open("/etc/group", "a") as groups:
            groups.write(f"{name}:*:{gid}:{','.join(members)}\n")
