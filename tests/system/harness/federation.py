"""A private federation, through `grid up`."""
from .postgres import database_url
from .processes import give, kill
from .service import Service
from .user import User


class Federation(Service, User):
    """Is also its first operator, so federation.grid(...) and federation.submit(...) work.

    Its parts are "postgres", "api", "scheduler" and "gateway-NAME".
    """

    def __init__(self, lab, *, account=None, env=None, dir=None):
        self.dir = dir or give(lab.folder("federation", 0o700), account)
        self.port, self.env = lab.port(), env
        super().__init__(lab, f"https://127.0.0.1:{self.port}", self.dir / "client.conf", account)
        self.database = database_url(self.dir / "state/centre/database")
        lab.callback(self.down, status=None)

    @property
    def admin(self):
        return self.client

    def up(self, *args, **options):
        """Starts whatever is down. The parts get the GRIDSPAN_* variables of `env`."""
        return self.grid("up", "--dir", self.dir, *args, **{"env": self.env, **options})

    def down(self, **options):
        return self.grid("down", "--dir", self.dir, **options)

    def pid(self, part):
        return int((self.dir / f"run/{part}.pid").read_text())

    def kill(self, part):
        """kill -9, and waits for the end. up() starts it again."""
        kill(self.pid(part))

    def log(self, part):
        return (self.dir / f"log/{part}.log").read_text(errors="replace")

    def site_dir(self, name):
        """What `grid-gateway --dir` takes."""
        return self.dir / "state/sites" / name
