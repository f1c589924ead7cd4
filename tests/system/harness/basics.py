"""Where the checkout is, how large tests are, and waiting for a condition."""
import inspect
import os
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
FULL = os.environ.get("GRIDSPAN_FULL") == "1"


def size(small, full):
    return full if FULL else small


def until(condition, timeout=60, what=None):
    """Returns the first true value of condition(). The time-out is a guard, not a measurement."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (value := condition()):
        if time.monotonic() > deadline:
            what = what or inspect.stack()[1].code_context[0].strip()
            raise AssertionError(f"still {value!r} after {timeout} s: {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return value
