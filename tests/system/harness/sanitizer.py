"""Sends the sanitizers' reports, from whichever process and account, to one folder."""
import functools
import os

import pytest

from . import scratch


@functools.cache
def reports():
    return scratch.make(scratch.top(), "sanitizer", 0o1777)


def configure():
    # Beside ASan, GCC's UBSan writes to stderr whatever log_path says. So it aborts, and ASan
    # reports the abort, as it does a failed assertion.
    os.environ.update(
        ASAN_OPTIONS=f"log_path={reports()}/report:log_exe_name=1:handle_abort=1:exitcode=99",
        UBSAN_OPTIONS=f"log_path={reports()}/report:abort_on_error=1:print_stacktrace=1",
        G_SLICE="always-malloc",
        G_DEBUG="fatal-criticals")


def take():
    """The text of the reports since the last call."""
    text = ""
    for report in sorted(reports().iterdir()):
        text += f"{report.name}:\n" + report.read_text(errors="replace")
        report.unlink()
    return text


def check():
    if text := take():
        pytest.fail(f"a process wrote a sanitizer report:\n{text}", pytrace=False)
