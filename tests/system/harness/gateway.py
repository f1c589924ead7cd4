"""A gateway that a test joins and runs itself, without root."""
from .processes import UNPRIVILEGED, Daemon, give, run
from .scratch import program


class Gateway(Daemon):
    """`grid-gateway run` in `dir`. Changes to `env` and `config` count from the next start()."""

    def __init__(self, lab, name, env=None, account=UNPRIVILEGED):
        self.name = name
        self.dir = give(lab.folder(name, 0o755), account)
        self.config = self.dir / "gateway.conf"
        super().__init__([program("grid-gateway"), "run", "--dir", self.dir], lab.log(name),
                         account=account, env=env)

    def command(self, verb, *args, **options):
        """Runs `grid-gateway VERB`, as run() does."""
        return run(program("grid-gateway"), *verb.split(), "--dir", self.dir, *args,
                   account=self.account, env=self.env, **options)
