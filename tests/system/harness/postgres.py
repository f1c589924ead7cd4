"""A PostgreSQL server of a test's own, on a socket only, and queries against any such server."""
import contextlib
import functools
import signal
from pathlib import Path

import psycopg2

from . import scratch
from .basics import until
from .processes import UNPRIVILEGED, Daemon, give, inside, run, sweep


def tool(name):
    return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"),
               key=lambda path: float(path.parts[-3]))


def database_url(socket_folder):
    return f"postgresql:///postgres?host={socket_folder}&user=gridspan"


def query(url, statement, *parameters):
    """Runs one statement, with %s for each parameter, and returns its rows as tuples."""
    with contextlib.closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else []


@functools.cache
def template():
    folder = give(scratch.make(scratch.top(), "initdb", 0o700), UNPRIVILEGED)
    run(tool("initdb"), "--no-sync", "--auth=trust", "--username=gridspan", "--encoding=UTF8",
        "--locale=C", folder, account=UNPRIVILEGED)
    return folder


class Postgres(Daemon):
    """`url` is its empty database, or a replica's. Commits survive kill(), though not a power
    cut."""

    def __init__(self, folder, log, primary=None):
        if primary:
            give(folder, UNPRIVILEGED).chmod(0o700)
            run(tool("pg_basebackup"), "--dbname", primary.url, "--pgdata", folder, "--no-sync",
                "--checkpoint=fast", "--write-recovery-conf", account=UNPRIVILEGED)
            (folder / ".s.PGSQL.5432.lock").unlink()
        else:
            run("cp", "-aT", template(), folder)
        super().__init__([tool("postgres"), "-D", folder, "-k", folder, "-c", "listen_addresses=",
                          "-c", "fsync=off"], log, account=UNPRIVILEGED, stop=signal.SIGINT)
        self.folder = folder
        self.url = database_url(folder)

    def answers(self):
        try:
            return bool(self.sql("SELECT 1"))
        except psycopg2.OperationalError:
            return False

    def start(self):
        until(lambda: not inside(self.folder), what="the end of a killed server's children")
        super().start()
        self.await_ready(self.answers)
        return self

    def sql(self, statement, *parameters):
        return query(self.url, statement, *parameters)

    def configure(self, name, value):
        self.sql(f"ALTER SYSTEM SET {name} = %s", value)
        self.sql("SELECT pg_reload_conf()")
        until(lambda: self.sql(f"SHOW {name}") == [(value,)])

    def crash(self):
        """Kills the server and all its children at once."""
        self.signal(signal.SIGSTOP)
        sweep(self.folder)
        self.wait()
