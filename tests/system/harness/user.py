"""Someone who runs `grid`."""
import functools
import json
import subprocess

from .basics import until
from .client import Client
from .processes import popen_options, run, words
from .scratch import program


@functools.lru_cache(maxsize=8)
def recent_client(url, authority, credentials, _contents):
    return Client(url, authority, credentials)


class User:
    """Signs in with the settings file `config`, and works in `folder` unless told otherwise."""

    def __init__(self, lab, url, config, account=None):
        self.lab, self.url, self.config, self.account = lab, url, config, account
        self.folder = lab.folder("work")

    def grid(self, *args, env=None, cwd=None, **options):
        """As run(): asserts exit status 0 unless `status` says otherwise."""
        return run(program("grid"), *args, account=self.account, cwd=cwd or self.folder,
                   env={"GRID_CONFIG": self.config, **(env or {})}, **options)

    def popen(self, *args, env=None, cwd=None, **options):
        """Starts `grid` with text pipes for its stdout and stderr. The lab ends it."""
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, "text": True, **options,
                   **popen_options(self.account, {"GRID_CONFIG": self.config, **(env or {})})}
        process = subprocess.Popen(words([program("grid"), *args]), cwd=cwd or self.folder,
                                   **options)
        self.lab.enter_context(process)
        self.lab.callback(process.kill)
        return process

    def json(self, *args, **options):
        return json.loads(self.grid(*args, "--json", **options).stdout)

    def submit(self, *args, **options):
        """Returns the job's id."""
        return self.grid("submit", *args, **options).stdout.strip()

    @property
    def client(self):
        """The API, with this user's certificate."""
        credentials = self.config.with_suffix(".pem")
        return recent_client(self.url, self.config.with_suffix(".authority.pem").read_text(),
                             credentials, credentials.read_bytes())

    def job(self, job_id):
        return self.client.get(f"/v1/jobs/{job_id}")

    def await_state(self, job_id, *states, timeout=60):
        """Returns the job once it is in one of `states`."""
        until(lambda: self.job(job_id)["state"] in states, timeout, f"job {job_id} in {states}")
        return self.job(job_id)

    def finish(self, job_id, timeout=60):
        """Returns the job once it is final, however it ended."""
        return self.await_state(job_id, "completed", "failed", "timeout", "cancelled",
                                timeout=timeout)
