"""The owner of a test's folders, ports and processes."""
import contextlib
import itertools

import pytest

from . import isolation, ports, scratch
from .centre import Centre
from .cluster import Cluster
from .federation import Federation
from .postgres import Postgres
from .processes import Daemon, run, sweep
from .slurm import Slurm


class Lab(contextlib.ExitStack):
    """Ends everything that it made, in reverse order. callback() adds a step of a test's own."""

    def __init__(self):
        super().__init__()
        self.top = scratch.make(scratch.top(), "lab", 0o755)
        self.numbers = itertools.count(1)
        self.callback(scratch.remove, self.top)
        self.callback(sweep, self.top)

    def folder(self, name="folder", mode=0o777):
        """A new, empty folder that every account can reach."""
        return scratch.make(self.top, name, mode)

    def log(self, name):
        """A path for a log, whose end is shown if a test fails."""
        return self.top / f"{name}-{next(self.numbers)}.log"

    def tmpfs(self, size="1m", at=None):
        """A small file system to fill, on a new folder or `at`. Skips a test that cannot mount."""
        if not isolation.active():
            pytest.skip("mounting a file system needs root")
        folder = at or self.folder("tmpfs")
        run("mount", "-t", "tmpfs", "-o", f"size={size},mode=0777", "tmpfs", folder)
        self.callback(run, "umount", "--lazy", folder)
        self.callback(sweep, folder)
        return folder

    def port(self):
        """A free port, as are the 49 after it."""
        first, holder = ports.reserve()
        self.enter_context(holder)
        return first

    def daemon(self, name, *argv, **options):
        """Starts a program in the background; see Daemon."""
        daemon = Daemon(argv, self.log(name), **options)
        self.callback(daemon.stop)
        return daemon.start()

    def postgres(self, primary=None):
        server = Postgres(self.folder("postgres"), self.log("postgres"), primary)
        self.callback(server.stop)
        return server.start()

    def slurm(self, name="private", nodes=2, cpus=4, settings="", account=None, daemon_env=None):
        """A cluster of one's own. `settings` are further lines for slurm.conf.

        With `account`, that account is its administrator and only user.
        """
        return Slurm(self, name, nodes, cpus, settings, account, daemon_env)

    def centre(self, **options):
        return Centre(self, **options)

    def federation(self, *sites, site_env=(), **options):
        """Runs `grid up`. A site is NAME:ADAPTER[:CPUS] or a Cluster; `site_env` is of
        NAME:KEY=VALUE."""
        args = [f"--site-env={item}" for item in site_env]
        for site in sites:
            if isinstance(site, Cluster):
                args += [f"--site={site.name}:{site.adapter}"]
                args += [f"--site-env={site.name}:{key}={value}"
                         for key, value in site.variables.items()]
            else:
                args += [f"--site={site}"]
        federation = Federation(self, **options)
        federation.up("--port", federation.port, *args)
        return federation
