"""The harness itself: a check that cannot fail would make every other test pass."""
import errno
import socket

import pytest

from harness import UNPRIVILEGED, Lab, alive, isolation, run, sanitizer, until
from harness.slurm import SLURM_SITE

FAULTS = {
    "heap-use-after-free": "char *p = malloc(1); free(p); return *p;",
    "detected memory leaks": "for (int i = 0; i < 9; i++) (void)!malloc(7); return 0;",
    "__ubsan_handle_add_overflow": "volatile int i = 2147483647; return i + argc;",
}


@pytest.mark.parametrize("report", FAULTS)
def test_sanitizer_report_of_any_account_fails_the_test(folder, report):
    source = f"#include <stdlib.h>\nint main(int argc, char **argv) {{ {FAULTS[report]} }}"
    run("cc", "-w", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-xc", "-",
        "-o", folder / "faulty", input=source)
    run(folder / "faulty", account=UNPRIVILEGED, status=None)
    with pytest.raises(pytest.fail.Exception, match=report):
        sanitizer.check()


def test_lab_ends_a_process_that_detached():
    with Lab() as lab:
        pid = int(run("sh", "-c", "setsid sleep 60 >/dev/null 2>&1 & echo $!",
                      cwd=lab.folder()).stdout)
        assert alive(pid)
    assert not alive(pid)


def test_network_has_only_loopback():
    if not isolation.active():
        pytest.skip("a network namespace needs root")
    assert "lo" in dict(socket.if_nameindex()).values()
    assert {line.split()[1] for line in run("ip", "-o", "address").stdout.splitlines()} == {"lo"}


def test_tmpfs_fills(lab):
    with pytest.raises(OSError) as raised:
        (lab.tmpfs("64k") / "big").write_bytes(bytes(100_000))
    assert raised.value.errno == errno.ENOSPC


def test_database_keeps_commits_through_a_kill(lab):
    server = lab.postgres()
    server.sql("CREATE TABLE t AS SELECT %s AS n", 7)
    server.kill()
    assert server.start().sql("SELECT n FROM t") == [(7,)]


def test_slurm_listens_on_loopback_whatever_the_machine_is_called(lab):
    if not isolation.active():
        pytest.skip("renaming the machine needs root")
    folder, port = lab.folder("slurm", 0o755), lab.port()
    lab.callback(run, SLURM_SITE, "stop", folder)
    run("unshare", "--uts", "sh", "-c", 'hostname elsewhere.invalid && exec "$@"', "sh",
        SLURM_SITE, "start", folder, "renamed", port, 1)
    sockets = run("ss", "-Hltn", f"sport >= {port} and sport < {port + 50}").stdout.splitlines()
    assert {line.split()[3] for line in sockets} == {f"127.0.0.1:{port}", f"127.0.0.1:{port + 1}"}


def test_reset_leaves_a_shared_cluster_idle(slurm):
    slurm.run("sbatch", "-o", "/dev/null", "--wrap", "sleep 60", account=UNPRIVILEGED)
    slurm.run("sbatch", "-o", "/dev/null", "--hold", "--wrap", "true")
    until(lambda: slurm.run("squeue", "-h", "-t", "running").stdout)
    slurm.run("scontrol", "update", "nodename=n2", "state=drain", "reason=test")
    slurm.stop_controller()
    slurm.reset()
    assert slurm.queue() == []
    until(lambda: slurm.run("sinfo", "-h", "-o", "%C").stdout == "0/8/0/8\n")
