"""This process's scratch tree, which every account can reach, unlike pytest's or the checkout."""
import functools
import os
import shutil
import tempfile
from pathlib import Path

from .basics import ROOT

BIN = Path(os.environ.get("GRIDSPAN_BIN", ROOT / "build-test/bin")).resolve()


@functools.cache
def top():
    path = Path(tempfile.mkdtemp(prefix="gridspan-", dir="/tmp"))  # short, for sockets
    path.chmod(0o755)
    return path


def make(parent, name, mode):
    path = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=parent))
    path.chmod(mode)
    return path


@functools.cache
def programs():
    for catalogue in BIN.parent.glob("share/locale/*/LC_MESSAGES/gridspan.mo"):
        copy = top() / catalogue.relative_to(BIN.parent)
        copy.parent.mkdir(parents=True)
        shutil.copy(catalogue, copy)
    return shutil.copytree(BIN, top() / "bin")


def program(name):
    """The path of a copy of a built program, which any account can run."""
    return programs() / name


def remove(path):
    if os.environ.get("GRIDSPAN_KEEP") != "1":
        shutil.rmtree(path, ignore_errors=True)


def remove_all():
    remove(top())


def log_tails(lines=25):
    """(title, text) for the end of each daemon's log."""
    logs = sorted([*top().glob("lab-*/*.log"), *top().glob("lab-*/*/log/*.log")])
    return [(str(log), "\n".join(log.read_text(errors="replace").splitlines()[-lines:]))
            for log in logs if log.stat().st_size and not log.name.startswith(("munged", "slurmd"))]
