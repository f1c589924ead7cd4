"""What the tests of `grid` have in common."""
import contextlib
import json
import os
import pty

from harness import User


def workplace(user):
    """The same user in a new, empty folder."""
    return User(user.lab, user.url, user.config)


def refusal(user, command, *args, status=1, **options):
    """Runs a command that must fail, and returns its error's fields and all its `text`."""
    done = user.grid(*command.split(), "--json", *args, status=status, **options)
    error = json.loads(done.stderr.splitlines()[-1])["error"]
    return {**error, "text": " ".join(error[key] or "" for key in ("message", "detail", "hint"))}


def write(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(os.fsencode(contents))


def contents(folder):
    """Every regular file below `folder`, by relative path."""
    return {str(path.relative_to(folder)): os.fsdecode(path.read_bytes())
            for path in folder.rglob("*") if path.is_file() and not path.is_symlink()}


def lines_of(*jobs):
    return "".join(json.dumps(job) + "\n" for job in jobs)


def as_on_windows(text):
    return "\ufeff" + text.replace("\n", "\r\n")


def run_job(user, *args, **options):
    """Submits a job that must complete, and returns its id."""
    job_id = user.submit(*args, **options)
    job = user.finish(job_id)
    assert job["state"] == "completed", (job["reason"], user.grid("logs", job_id))
    return job_id


def on_terminal(user, *args, **options):
    """Starts `grid` on a terminal. Returns a function that awaits all that it shows."""
    ours, theirs = pty.openpty()
    process = user.popen(*args, stdout=theirs, stderr=theirs, **options)
    os.close(theirs)

    def screen():
        shown = b""
        with contextlib.suppress(OSError):  # EIO, once it has exited
            while data := os.read(ours, 65536):
                shown += data
        assert process.wait(60) == 0, shown
        return shown.decode()

    user.lab.callback(os.close, ours)
    return screen
