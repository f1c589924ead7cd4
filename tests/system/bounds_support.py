"""Caps on memory and CPU time, which the kernel and ASan enforce by ending the process.

They are several times what is needed. They are to catch a reader that takes all of its input
before it counts, or takes quadratic time, and not to measure speed."""
import functools
import math
import os
import re
import resource
from pathlib import Path

from harness import program, run
from harness.processes import stat_fields

MIB = 1 << 20
MEMORY_MIB, CPU_S = 1024, 20


def capped_env():
    """ASan maps terabytes, so it must keep the cap on memory itself."""
    return {"ASAN_OPTIONS": f"{os.environ['ASAN_OPTIONS']}:hard_rss_limit_mb={MEMORY_MIB}"
                            ":quarantine_size_mb=16:intercept_strstr=0"}


@functools.cache
def sanitized():
    return b"libasan" in program("grid").read_bytes()


def data_cap(used=0):
    return resource.RLIM_INFINITY if sanitized() else used + MEMORY_MIB * MIB


def memory(daemon, field):
    """Bytes, of such as "VmRSS"."""
    status = Path(f"/proc/{daemon.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) << 10


def cap(daemon):
    """From now on, for a daemon that was started with capped_env()."""
    used_s = sum(map(int, stat_fields(daemon.pid)[11:13])) / os.sysconf("SC_CLK_TCK")
    for kind, most in ((resource.RLIMIT_CPU, math.ceil(used_s) + CPU_S),
                       (resource.RLIMIT_DATA, data_cap(memory(daemon, "VmData")))):
        resource.prlimit(daemon.pid, kind, (most, resource.RLIM_INFINITY))


def complaint(name, *args, env=None, **options):
    """Runs a program under the caps. It must refuse, in a few lines, which are returned."""
    done = run("prlimit", f"--cpu={CPU_S}", f"--data={data_cap()}", program(name), *args,
               status=None, env={**capped_env(), **(env or {})}, **options)
    assert done.returncode in (1, 2) and len(done.stderr) < 5000, (done.returncode,
                                                                   done.stderr[:2000])
    return done.stderr
