"""What the tests of gateways share: a site of one's own on a shared centre, hooks, and jobs."""
import base64
import itertools
import json
import os
import signal
import time

import pytest

from harness import UNPRIVILEGED, Gateway, until
from harness.processes import give

NUMBERS = itertools.count(1)

# Shell text. MARKS is a folder that test and job can both write to.
COUNT = 'echo "$GRID_ATTEMPT" >>"$MARKS/runs"; '
READY = 'touch "$MARKS/ready"; '
GATE = 'until [ -e "$MARKS/go" ]; do sleep 0.02; done; '


def holds(condition, seconds):
    """Asserts that something stays true. Only for showing that a thing never happens."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        assert condition()
        time.sleep(0.05)


def fill(path):
    with pytest.raises(OSError, match="No space"), open(path, "wb", buffering=0) as file:
        for _ in range(10000):
            file.write(b"x" * 4096)
    return path


def stand_in(lab, marks, scripts):
    """Returns the line for [environment] that puts shell scripts before the real commands."""
    folder = give(lab.folder("bin", 0o755), UNPRIVILEGED)
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/bash\nMARKS={marks}\n{script}\n")
        (folder / name).chmod(0o755)
    return f"PATH={folder}:/usr/bin:/bin\n"


def faked_clock(seconds):
    """The variables that put a process's clock that far ahead."""
    return {"LD_PRELOAD": "/usr/$LIB/faketime/libfaketimeMT.so.1", "FAKETIME": f"{seconds:+}",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}


class Clock:
    """One that a test can set while the process that has `env` runs. It is read once a second."""

    def __init__(self, lab):
        self.path = lab.folder("clock", 0o755) / "offset"
        self.env = {**faked_clock(0), "FAKETIME": None, "FAKETIME_TIMESTAMP_FILE": self.path,
                    "FAKETIME_CACHE_DURATION": 1, "NO_FAKE_STAT": 1}
        self.set(0)

    def set(self, seconds_ahead):
        draft = self.path.with_suffix(".new")
        draft.write_text(f"{seconds_ahead:+}\n")
        draft.replace(self.path)


def configure(gateway, **settings):
    """A name is KEY, or SECTION.KEY where several sections have the key."""
    lines = gateway.config.read_text().splitlines()
    sections = list(itertools.accumulate(
        lines, lambda section, line: line.strip("[]") if line.startswith("[") else section))
    for name, value in settings.items():
        section, _, key = name.rpartition(".")
        at, = (i for i, line in enumerate(lines)
               if line.lstrip("#").startswith(f"{key} = ") and section in ("", sections[i]))
        lines[at] = f"{key} = {value}"
    gateway.config.write_text("\n".join(lines) + "\n")


class Hooks:
    """See gateway/runner/hooks.h."""

    def __init__(self, folder):
        self.folder = folder

    def set(self, name):
        (self.folder / name).touch()

    def reached(self, name):
        until((self.folder / f"{name}.reached").exists, what=f"the hook {name}")

    def release(self, name):
        (self.folder / f"{name}.reached").unlink()

    def clear(self):
        for hook in self.folder.iterdir():
            hook.unlink(missing_ok=True)


class Site:
    """A gateway that has joined `centre`. `settings` replace the file's commented lines."""

    def __init__(self, lab, centre, user, *join_args, settings=None, hooks=(), start=True):
        self.lab, self.centre, self.user = lab, centre, user
        self.name = f"site{next(NUMBERS)}"
        self.marks, self.hooks = lab.folder("marks"), Hooks(lab.folder("hooks"))
        self.gateway = Gateway(lab, self.name, env={"GRID_TEST_HOOKS": self.hooks.folder})
        self.spool = self.gateway.dir / "spool"
        lab.callback(self.close)
        self.command("join", centre.invite_site(self.name), *join_args,
                     f"--env=GRID_TEST_HOOKS={self.hooks.folder}")
        self.configure(**{"kill_grace": "1s", **(settings or {})})
        for name in hooks:
            self.hooks.set(name)
        if start:
            self.gateway.start().await_ready(lambda: self.seen()["node_count"])

    def close(self):
        self.hooks.clear()
        self.gateway.stop()

    def configure(self, **settings):
        configure(self.gateway, **settings)

    def command(self, *args, **options):
        return self.gateway.command(*args, **options)

    def json(self, verb):
        return json.loads(self.command(verb, "--json").stdout)

    def seen(self):
        """What the centre knows of the site."""
        return self.centre.site(self.name)

    def submit(self, script, /, request=None, **spec):
        """Runs shell text at this site, and returns the job's id."""
        spec = {"command": ["job.sh"], "script": f"#!/bin/bash\n{script}\n", **spec,
                "env": {"MARKS": str(self.marks), **spec.get("env", {})},
                "request": {"sites": [self.name], "time_s": 120, **(request or {})}}
        spec = {key: value for key, value in spec.items() if value is not None}
        return self.user.client.post("/v1/jobs", {"jobs": [spec]})["jobs"][0]["id"]

    def run(self, script, /, request=None, **spec):
        """Returns the final job, with its `stdout` and `stderr`."""
        return self.finish(self.submit(script, request, **spec))

    def finish(self, job_id):
        job = self.user.finish(job_id)
        output = self.user.client.get(f"/v1/jobs/{job_id}/output")
        return {**job, **{stream: base64.b64decode(output[stream]).decode()
                          for stream in ("stdout", "stderr")}}

    def start(self, script, request=None, **spec):
        """Returns the job's id when the script has touched $MARKS/ready and is known to run."""
        (self.marks / "ready").unlink(missing_ok=True)
        job_id = self.submit(script, request, **spec)
        until((self.marks / "ready").exists)
        self.user.await_state(job_id, "running")
        return job_id

    def attempts(self, job_id):
        return self.user.job(job_id)["attempts"]

    def outcomes(self, job_id):
        return [attempt["outcome"] for attempt in self.attempts(job_id)]

    def attempt(self, job_id):
        """The latest, once there is one."""
        return until(lambda: self.attempts(job_id))[-1]

    def act(self, verb, job_id):
        assert not self.user.client.post(f"/v1/jobs/{verb}", {"ids": [job_id]})["refused"]

    def signal(self, job_id, name):
        self.user.client.post(f"/v1/jobs/{job_id}/signal", {"signal": name})

    def mark(self, name):
        """The words in a file of $MARKS."""
        path = self.marks / name
        return path.read_text().split() if path.exists() else []

    def go(self):
        (self.marks / "go").touch()

    def folders(self):
        return sorted(path.name for path in self.spool.iterdir() if path.is_dir())

    def history(self):
        """The journal's lines about attempts that are gone."""
        lines = (self.gateway.dir / "journal/log").read_text().split("\n")[:-1]
        return [line["retired"] for line in map(json.loads, lines) if "retired" in line]

    def runner(self):
        return next(self.spool.glob("runner-*"))

    def kill_runner(self, job_id):
        os.kill(int(self.attempt(job_id)["local_id"]), signal.SIGKILL)

    def stand_in(self, name, script):
        """Puts a shell script before the real command of that name. Needs a restart."""
        with self.gateway.config.open("a") as config:
            config.write(stand_in(self.lab, self.marks, {name: script}))
