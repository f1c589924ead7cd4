"""A centre with no gateway, for tests that play a site or a user themselves."""
from .ports import listening
from .processes import Daemon, run
from .scratch import program
from .service import Service


class Api(Daemon):
    """start() returns when it listens."""

    def __init__(self, config, port, log, env):
        super().__init__([program("grid-metasched"), "api", "--config", config,
                          "--listen", f"127.0.0.1:{port}"], log, env=env)
        self.port = port

    def start(self):
        super().start().await_ready(lambda: listening(self.port))
        return self


class Centre(Service):
    """`postgres`, `api` and `scheduler` are Daemons. `admin` is the first operator, "olga"."""

    def __init__(self, lab, scheduler=True, env=None):
        self.lab, self.port = lab, lab.port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.config = lab.folder("centre") / "centre.conf"
        self.postgres = lab.postgres()
        self.database = self.postgres.url
        invitation = self.metasched("init", "--database", self.database, "--url", self.url,
                                    "--operator", "olga").stdout.strip()
        self.api = Api(self.config, self.port, lab.log("api"), env)
        self.scheduler = Daemon([program("grid-metasched"), "scheduler", "--config", self.config],
                                lab.log("scheduler"), env=env)
        lab.callback(self.api.stop)
        lab.callback(self.scheduler.stop)
        if scheduler:
            self.scheduler.start()
        self.api.start()
        self.admin = self.enrol(invitation)

    def metasched(self, *args, **options):
        return run(program("grid-metasched"), *args, "--config", self.config, **options)

    def stop(self):
        self.scheduler.stop()
        self.api.stop()

    def start(self, database=None):
        """Starts the services again, on another database if one is given."""
        if database:
            self.database = database
            self.config.write_text(f"[centre]\ndatabase = {database}\n")
        self.scheduler.start()
        self.api.start()
