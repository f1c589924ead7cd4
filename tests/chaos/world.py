"""The federation under test: PostgreSQL, two APIs behind relays, two schedulers, and the sites."""
import contextlib
import dataclasses
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kit import harness, psycopg2, support
from ledger import Ledger
from relay import Network, Relay, server_credentials

USERS = ("ada", "ben", "cleo")
SETTINGS = {
    "site.timeout": "6s", "site.start_patience": "10s", "job.max_restarts": "100",
    "preempt.min_runtime": "0s", "preempt.grace": "1s",
    "reservation.margin": "2s", "reservation.timeout": "10s"}
QUEUES = [{"name": "rush", "tier": 1}, {"name": "patient", "preempt": "suspend"}]
SLURM_SETTINGS = "KillWait=2\nMessageTimeout=4\nMinJobAge=30\n"

# $MARKS has a file for each way in which Slurm is to misbehave at present.
SBATCH = """[[ -e $MARKS/doubled || -e $MARKS/unanswered ]] || exec /usr/bin/sbatch "$@"
batch=$(cat)
[[ ! -e $MARKS/doubled ]] || /usr/bin/sbatch "$@" <<<"$batch" >/dev/null
reply=$(/usr/bin/sbatch "$@" <<<"$batch") || exit
[[ -e $MARKS/unanswered ]] || exec echo "$reply"
echo "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation" >&2
exit 1"""


class Part:
    """A daemon with a clock of its own. Like a service manager, tend() restarts it if it ends."""

    def __init__(self, name: str, daemon: Any, clock: Any) -> None:
        self.name, self.daemon, self.clock = name, daemon, clock
        self.lock = threading.Lock()
        daemon.env.update(clock.env)

    def start(self) -> None:
        if self.name == "postgres":  # a killed server's children must have noticed
            harness.until(lambda: not harness.processes.inside(self.daemon.folder))
        harness.Daemon.start(self.daemon)

    @contextlib.contextmanager
    def held(self) -> Iterator[Any]:
        """Gives the running daemon to a fault, which may end it."""
        with self.lock:
            if not self.daemon.running():
                self.start()
            yield self.daemon
            if not self.daemon.running():
                self.start()

    def tend(self) -> int | None:
        """Returns the exit status if it had ended by itself."""
        if not self.lock.acquire(blocking=False):
            return None
        try:
            status: int | None = self.daemon.process.poll()
            if status is not None:
                self.start()
            return status
        finally:
            self.lock.release()


@dataclasses.dataclass
class Site:
    name: str
    gateway: Any
    spool: Path
    marks: Path
    slurm: Any  # None at a local site


class World:
    """Everything ends with `lab`. `hooks` is the folder for the gateways' and runners' hooks."""

    def __init__(self, lab: Any, seed: int, slurm_sites: int, api_env: dict[str, str]) -> None:
        self.lab = lab
        self.hooks = support.Hooks(lab.folder("hooks"))
        self.ledger = Ledger(lab.folder("ledger") / "ledger")
        self.parts: dict[str, Part] = {}
        self.disks: dict[str, Path] = {}
        self.exits: list[tuple[str, int]] = []
        invitation = self.start_centre(seed, api_env)
        self.admin = harness.Client(self.api_urls[0], self.network.authority).enrol(
            invitation, lab.folder("key") / "admin.pem")
        for key, value in SETTINGS.items():
            self.admin.call("PUT", f"/v1/settings/{key}", {"value": value})
        for queue in QUEUES:
            self.admin.post("/v1/queues", queue)
        self.users = {name: self.add_user(name) for name in USERS}
        self.sites = {name: self.add_site(name, None) for name in ("alpha", "beta")}
        for name in ("north", "south")[:slurm_sites]:
            self.sites[name] = self.add_site(
                name, lab.slurm(name, settings=SLURM_SETTINGS, account=harness.UNPRIVILEGED))
        harness.until(lambda: all(site["state"] == "up" and site["cpus"]
                                  for site in self.admin.get("/v1/sites")["sites"]))

    def add_disk(self, name: str, at: Path | None = None) -> Path:
        self.disks[name] = harness.processes.give(self.lab.tmpfs("8g", at), harness.UNPRIVILEGED)
        self.disks[name].chmod(0o755)
        return self.disks[name]

    def add_part(self, name: str, daemon: Any) -> None:
        self.parts[name] = Part(name, daemon, support.Clock(self.lab))
        self.lab.callback(daemon.stop)
        daemon.start()

    def start_centre(self, seed: int, api_env: dict[str, str]) -> str:
        """Returns the operator's invitation."""
        lab, port = self.lab, self.lab.port()
        self.postgres = harness.postgres.Postgres(self.add_disk("postgres") / "data",
                                                  lab.log("postgres"))
        self.postgres.argv += ["-c", "max_wal_size=128MB", "-c", "min_wal_size=32MB"]
        self.add_part("postgres", self.postgres)
        self.urls = [f"https://127.0.0.1:{port + n}" for n in (0, 1)]
        self.api_urls = [f"https://127.0.0.1:{port + n}" for n in (2, 3)]
        config, program = lab.folder("centre") / "centre.conf", harness.program("grid-metasched")
        invitation: str = harness.run(program, "init", "--config", config, "--database",
                                      self.postgres.url, *(f"--url={url}" for url in self.urls)
                                      ).stdout.strip()
        (authority, key), = self.postgres.sql("SELECT certificate, key FROM gridspan.authorities")
        credentials = lab.folder("key", 0o700) / "relay.pem"
        credentials.write_text(server_credentials(authority, key))
        self.network = Network(authority, credentials, seed)
        for n in 0, 1:
            api = harness.centre.Api(config, port + 2 + n, lab.log(f"api{n}"), api_env)
            api.argv.append(f"--name=api{n}")
            self.add_part(f"api{n}", api)
            self.add_part(f"scheduler{n}", harness.Daemon(
                [program, "scheduler", "--config", config, f"--name=scheduler{n}"],
                lab.log(f"scheduler{n}")))
            relay = lab.enter_context(Relay(self.network, port + n, self.api_urls[n]))
            lab.callback(relay.shutdown)
        return invitation

    def add_user(self, name: str) -> Any:
        user = harness.User(self.lab, self.urls[0], self.lab.folder(name) / "client.conf")
        self.network.members[name] = user.config.with_suffix(".pem")
        user.grid("login", self.admin.post("/v1/users", {"name": name})["invitation"])
        return user

    def add_site(self, name: str, slurm: Any) -> Site:
        gateway, marks = harness.Gateway(self.lab, name), self.lab.folder("marks")
        gateway.config = self.add_disk(f"{name} journal", gateway.dir) / "gateway.conf"
        spool = self.add_disk(f"{name} spool") / "spool"
        options = ["--cpus=16", "--memory=16G"] if not slurm else [
            "--adapter=slurm", f"--env={slurm.env}",
            "--env=" + support.stand_in(self.lab, marks, {"sbatch": SBATCH}).strip()]
        self.network.members[name] = gateway.dir / "gateway.pem"
        gateway.command("join", self.admin.post("/v1/sites", {"name": name})["invitation"],
                        f"--spool={spool}", f"--env=GRID_TEST_HOOKS={self.hooks.folder}", *options)
        support.configure(gateway, kill_grace="1s", poll_interval="2s", memory_per_cpu="100M",
                          **{"suspend": "yes"} if slurm else {})
        self.add_part(name, gateway)
        return Site(name, gateway, spool, marks, slurm)

    @contextlib.contextmanager
    def tended(self) -> Iterator[None]:
        """Meanwhile a part that ends by itself is started again, and noted in `exits`."""
        done = threading.Event()

        def tend(part: Part) -> None:
            while not done.wait(0.3):
                if (status := part.tend()) is not None:
                    self.exits.append((part.name, status))

        threads = [threading.Thread(target=tend, args=[part]) for part in self.parts.values()]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            done.set()
            for thread in threads:
                thread.join()

    def rows(self, statement: str) -> list[Any] | None:
        """None while the database is away."""
        try:
            return list(self.postgres.sql(statement))
        except psycopg2.Error:
            return None
