"""What system tests import. conftest.py has the fixtures."""
from .basics import FULL, ROOT, size, until
from .centre import Centre
from .client import Client, Reply
from .federation import Federation
from .gateway import Gateway
from .gridengine import GridEngine
from .htcondor import HTCondor
from .lab import Lab
from .processes import UNPRIVILEGED, Daemon, alive, kill, needs_root, run
from .scratch import program
from .slurm import Slurm
from .standins import Lsf, Pbs
from .user import User

__all__ = ["FULL", "ROOT", "UNPRIVILEGED", "Centre", "Client", "Daemon", "Federation", "Gateway",
           "GridEngine", "HTCondor", "Lab", "Lsf", "Pbs", "Reply", "Slurm", "User", "alive", "kill",
           "needs_root", "program", "run", "size", "until"]
