"""./run: the demo from a clean copy of the checkout, the benchmark, and installing packages."""
import json
import math
import re
import shutil
import statistics
import sys
from xml.etree import ElementTree

import pytest

from harness import ROOT, isolation, program, run
from harness.processes import inside


@pytest.fixture(scope="module")
def checkout(module_lab):
    checkout = module_lab.folder("home", 0o700) / "grid span"
    files = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(None, files.stdout.split("\0")):
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, checkout / name)
    return checkout


def test_demo_from_a_clean_checkout_in_a_closed_home(lab, checkout):
    lab.callback(run, checkout / "run", "demo", "--stop")

    shown = run("sh", "-c", "umask 077; ./run demo --slurm", cwd=checkout, timeout=900).stdout
    jobs = [line.split() for line in shown.splitlines() if "completed" in line]
    assert len(jobs) == 20
    sites = {"alpha", "beta", "north", "south"}
    assert len({word for job in jobs for word in job} & sites) >= 3
    mean = re.search(r"The mean of 20 estimates of pi is (.*)", shown)
    assert float(mean[1]) == pytest.approx(math.pi, abs=0.01)

    steps = re.search(r"Try it.*?:\n(.*?)\n\n== To stop.*?\n(?:sudo )?(.*)", shown, re.DOTALL)
    assert "with seed 42" in run("bash", "-ec", steps[1]).stdout
    folder = (checkout / "build/demo").resolve()
    run("bash", "-ec", steps[2])
    assert inside(folder) == set() and not folder.exists()


def test_a_release_build_has_no_test_hooks(checkout):
    """The gateway's file holds the runner too."""
    def hooks_in(folder):
        programs = b"".join(path.read_bytes() for path in folder.iterdir())
        return {name for name in names if name + b"\0" in programs}

    names = {name for source in checkout.glob("*/**/*.c") for name in re.findall(
        rb'(?:hook_set\(|hook_pause\(|getenv\((?="GRID_TEST_))"([^"]+)"', source.read_bytes())}
    assert {b"GRID_TEST_HOOKS", b"GRID_TEST_LATE_COMMIT", b"without-claim", b"after-clean"} < names
    assert hooks_in(program("grid").parent) == names
    run(checkout / "run", "bench", "--help", timeout=900)  # builds, unless the demo has
    assert hooks_in(checkout / "build/bin") == set()


@pytest.mark.parametrize("args", [[], ["dmeo"], ["demo", "--pbs"], ["test", "--fll"]])
def test_wrong_usage_is_refused(args):
    assert "Usage: ./run" in run(ROOT / "run", *args, status=2).stderr


def bench(*args):
    return run(sys.executable, ROOT / "tests/bench/bench.py", "--percent=1", "--repeats=1", *args,
               env={"GRIDSPAN_BIN": program("grid").parent}, timeout=600).stdout


@pytest.mark.skipif(not isolation.active(), reason="the benchmark's Slurm has a fixed port")
def test_benchmark_compares_with_slurm_as_json_and_as_a_chart(tmp_path):
    rows = json.loads(bench("--json", "--idle-seconds=1", "--chart", tmp_path / "c.svg"))["rows"]
    compared = {row["name"]: row for row in rows if row["slurm"]}
    assert list(compared) == ["submit_to_start", "empty_jobs", "empty_jobs_onto_slurm", "accepted",
                              "accepted_in_batches", "submit_command", "listing", "memory"]
    start, rate = compared["submit_to_start"], compared["accepted"]
    assert start["advantage"] == start["slurm"]["median"] / start["gridspan"]["median"]
    assert rate["advantage"] == rate["gridspan"]["median"] / rate["slurm"]["median"]
    assert rate["met"] == (rate["advantage"] >= 5)
    for row in rows:
        own = row["gridspan"]
        assert own["median"] == statistics.median(own["samples"])
        assert own["p10"] - 1e-9 <= own["median"] <= own["p90"] + 1e-9
    labels = [text.text for text in ElementTree.parse(tmp_path / "c.svg").iterfind(".//{*}text")]
    assert {start["title"], rate["title"]} <= set(labels)


def test_scale_benchmark_keeps_simulated_sites_full_and_says_what_is_simulated():
    table = bench("--only=scale", "--scale-seconds=2")
    running = re.search(r"^At scale: running +jobs +([\d,]+) ", table, re.MULTILINE)
    assert 800 < int(running[1].replace(",", "")) <= 1000
    assert re.search(r"^At scale: takeover +s +\d.* at most 15: ", table, re.MULTILINE)
    assert "the clusters are simulated" in table


# A package that does what Debian's own do on being installed, and says what came of it.
PROBE = {
    "DEBIAN/control": "Package: probe\nVersion: 1\nArchitecture: all\nDescription: a service\n",
    "DEBIAN/postinst": """#!/bin/sh -e
        deb-systemd-helper enable probe.service
        update-rc.d probe defaults
        find /etc -type l -name '*probe*' >/enabled
        invoke-rc.d --query probe start 2>/answers || true
        pg_conftool /etc/postgresql-common/createcluster.conf show create_main_cluster >>/answers
        """,
    "etc/init.d/probe": "#!/bin/sh\n### BEGIN INIT INFO\n# Provides: probe\n"
                        "# Default-Start: 2 3 4 5\n# Default-Stop: 0 1 6\n### END INIT INFO\n",
    "etc/systemd/system/probe.service": "[Install]\nWantedBy=multi-user.target\n",
}


def write_tree(top, files):
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
        (top / name).chmod(0o755)


@pytest.fixture
def machine(lab):
    """A copy-on-write view of this machine's root, to chroot into."""
    layers, root = lab.tmpfs("512m"), lab.folder("root")
    run("mkdir", layers / "upper", layers / "work")
    run("mount", "-t", "overlay", "-o", f"lowerdir=/,upperdir={layers}/upper,workdir={layers}/work",
        "overlay", root)
    lab.callback(run, "umount", "--lazy", root)
    run("mount", "--bind", "/dev", root / "dev")
    return root


def enabled(root):
    return {*root.glob("etc/systemd/system/*.wants/*"), *root.glob("etc/rc?.d/S*")}


def test_installing_leaves_no_service_enabled_and_spares_those_that_were(machine):
    write_tree(machine / "probe", PROBE)
    run("dpkg-deb", "--build", machine / "probe", machine / "probe.deb")
    shutil.copy(ROOT / "tests/lab/install-packages", machine)
    write_tree(machine, {"etc/systemd/system/multi-user.target.wants/earlier.service": "",
                         "offline.conf": 'Dir::Etc::SourceList "-"; Dir::Etc::SourceParts "-";'})
    (machine / "usr/sbin/policy-rc.d").unlink(missing_ok=True)  # containers have one
    before = enabled(machine)

    run("/usr/sbin/chroot", machine, "/install-packages", "/probe.deb",
        env={"APT_CONFIG": "/offline.conf"})

    assert "multi-user.target.wants/probe.service" in (machine / "enabled").read_text()
    assert enabled(machine) == before
    answers = (machine / "answers").read_text()
    assert "policy-rc.d denied execution" in answers and "create_main_cluster = false" in answers
    assert not (machine / "usr/sbin/policy-rc.d").exists()
    assert not (machine / "etc/postgresql-common/createcluster.d/gridspan.conf").exists()
