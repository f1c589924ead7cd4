"""The Debian packages on machines with a real systemd, from the operator's page to a purge; and a
home folder's installation, which joins that federation."""
import re
import shutil
from pathlib import Path

import pytest

from harness import FULL, ROOT, run, scratch, until
from harness.host import USER, Host, own_cgroup
from install_support import FIRST_JOB, Campus, blocks, build_from_git, remove_sources

CONDA = Path("/opt/gridspan-conda")  # `./run test` fills it, since tests have no network
HELPER = "/usr/libexec/gridspan/grid-account-helper"
JOBS_HOME = "/var/lib/gridspan/jobs"


@pytest.fixture(scope="module")
def packages(module_lab):
    """Of the build under test; at full size, as install.md makes them."""
    own_cgroup()
    folder = module_lab.folder("packages")
    if FULL:
        builder = Host(module_lab, "builder")
        build_from_git(builder, "Debian packages")
        shutil.copytree(builder.path("gridspan/build/packages"), folder, dirs_exist_ok=True)
        builder.halt()
    else:
        run(ROOT / "docs/packaging/make-debs", scratch.BIN.parent, folder, timeout=600,
            env={"DEB_BUILD_OPTIONS": "noautodbgsym", "DPKG_DEB_COMPRESSOR_TYPE": "none"})
    return {path.name.split("_")[0].removeprefix("gridspan-"): path
            for path in folder.iterdir() if "dbgsym" not in path.name}


def deliver(packages, host):
    host.type("rm -f ./*.deb")
    for package in packages:
        shutil.copy(package, host.path("."))


@pytest.fixture(scope="module")
def campus(module_lab, packages):
    campus = Campus(module_lab)
    for host in campus.hosts:
        deliver(packages.values(), host)
    campus.follow("1. Install")
    for host, unit, _ in campus.services():
        assert (host.unit(unit, "ActiveState"), host.unit(unit, "UnitFileState")) == (
            "inactive", "disabled")
    campus.follow(*FIRST_JOB)
    return campus


def test_the_operators_page_leads_from_the_packages_to_a_first_job(campus):
    campus.check_first_job()
    assert campus.centre.root("stat -c '%U:%G %a' /etc/gridspan/centre.conf") == \
        "root:gridspan 640\n"
    assert "grid submit" in campus.laptop.type("man grid")
    assert "normal" in campus.laptop.type("/usr/libexec/gridspan/slurm/sinfo -ho %R").split()


def test_the_nightly_backup_runs_as_cron_would_run_it(campus):
    *_, account, command = campus.centre.path("/etc/cron.d/gridspan").read_text().split(maxsplit=6)
    backup = campus.centre.path("/var/lib/gridspan/centre/grid.backup")
    backup.unlink()
    campus.centre.root(f"runuser -u {account} -- env PATH=/usr/bin:/bin sh", input=command)
    assert backup.stat().st_mode & 0o777 == 0o600


def test_the_machines_share_no_file_and_there_is_no_way_in_to_a_site(campus):
    campus.laptop.type("touch /tmp/mine /var/tmp/mine ~/mine")
    for host in campus.centre, campus.north, campus.south:
        assert not any(host.path(name).exists()
                       for name in ("/tmp/mine", "/var/tmp/mine", "mine", ROOT / "run"))
    for site in campus.north, campus.south:
        site.root("systemd-run --unit=door /usr/bin/python3 -m http.server -d /mnt 8000")
        knock = f"timeout 1 bash -c '</dev/tcp/{site.address}/8000' && echo open"
        until(lambda: site.root(knock, status=None))
        assert campus.centre.root(knock, status=None) == ""
        site.root("systemctl stop door")


def test_only_the_centre_depends_on_the_centres_libraries(packages):
    def libraries(name):
        depends = run("dpkg-deb", "--field", packages[name], "Depends").stdout
        return set(re.findall(r"\blib[a-z]+", depends))

    own = {"libpq", "libmicrohttpd", "libxml"}
    shared = {"libc", "libcurl", "libglib", "libjansson", "libssl"}
    assert libraries("centre") >= own | shared
    for name in "client", "gateway":
        assert libraries(name) >= shared and not libraries(name) & own


def test_the_centres_services_are_confined(campus):
    for unit in "gridspan-api", "gridspan-scheduler":
        campus.centre.root(f"systemd-analyze security --threshold=20 {unit}")
        pid = campus.centre.unit(unit, "MainPID")
        status = campus.centre.path(f"/proc/{pid}/status").read_text()
        assert "NoNewPrivs:\t1" in status and "Seccomp:\t2" in status
        assert "Read-only" in campus.centre.root(f"nsenter -m -t {pid} touch /x 2>&1", status=1)


def test_another_account_is_pointed_at_the_services(campus):
    assert '"sudo -u gridspan-gateway grid-gateway status"' in campus.south.type(
        "sudo grid-gateway status", status=1)
    assert '"sudo -u gridspan-gateway grid-gateway join"' in campus.south.type(
        "sudo grid-gateway join gridspan-site.unread", status=2)
    assert "up" in campus.south.type("sudo -u gridspan-gateway grid-gateway status").split()


def test_local_accounts_work_under_the_unit(campus):
    north, page = campus.north, ("local-accounts.md", "Set it up")
    assert north.path(HELPER).stat().st_mode & 0o7777 == 0o755
    accounts, settings = blocks(*page, "ini")
    north.root("for name in alovelace grid-physics grid0{1,2,3}; do useradd -m $name; done")

    north.type(blocks(*page)[0])
    north.path("/etc/gridspan/accounts/gridspan-gateway.conf").write_text(accounts)
    until(lambda: not any(north.path("/scratch/grid").glob("*/manager.log")))
    config = north.path("/var/lib/gridspan/gateway/gateway.conf")
    config.write_text(config.read_text().replace("spool = /scratch/grid\n", "")
                      .replace("[site]\n", settings))
    north.type("sudo -u gridspan-gateway grid-gateway check")
    north.type("sudo systemctl restart gridspan-gateway")

    assert campus.laptop.type("grid submit --wait --no-stage --site north -- id -un 2>/dev/null") \
        .split()[-1] == "alovelace"
    north.type("sudo systemctl reload gridspan-gateway")


class WaitingJob:
    """Runs at south until it is let go, and notes each of its starts."""

    def __init__(self, campus, name):
        self.campus, self.notes = campus, campus.south.path(f"{JOBS_HOME}/{name}")
        self.id = campus.laptop.type(
            f"grid submit --no-stage --no-requeue --site south -- sh -c 'echo start >>~/{name}; "
            f"until test -e ~/{name}.go; do sleep 0.1; done; echo end | tee -a ~/{name}' "
            "2>/dev/null").strip()
        until(self.notes.exists)

    def let_go(self):
        self.notes.with_suffix(".go").touch()
        until(lambda: "end" in self.notes.read_text())

    def check_result(self):
        assert self.campus.laptop.type(
            f"grid wait --timeout 1m {self.id} &>/dev/null; grid logs {self.id}") == "end\n"
        assert self.notes.read_text() == "start\nend\n"


def test_stopping_the_gateways_service_leaves_its_jobs_running(campus):
    job = WaitingJob(campus, "stopped")
    campus.south.type("sudo systemctl stop gridspan-gateway")
    assert campus.south.unit("gridspan-gateway", "Result") == "success"
    job.let_go()
    campus.south.type("sudo systemctl start gridspan-gateway")
    job.check_result()


def next_release(package, folder):
    """The same files, under a later version."""
    tree, version = folder / package.stem, package.name.split("_")[1]
    run("dpkg-deb", "--raw-extract", package, tree)
    control = tree / "DEBIAN/control"
    control.write_text(control.read_text().replace(version, f"{version}.1"))
    run("dpkg-deb", "-Znone", "--build", tree, folder / package.name)
    return folder / package.name


def test_an_upgrade_restarts_the_services_and_keeps_jobs_and_settings(campus, packages, folder):
    later = [next_release(package, folder) for package in packages.values()]
    campus.centre.root("echo '# Ours' >>/etc/gridspan/centre.conf")
    helper_mode = campus.north.path(HELPER).stat().st_mode
    before = [host.unit(unit, "MainPID") for host, unit, _ in campus.services()]
    job = WaitingJob(campus, "upgraded")

    for host in campus.hosts:
        deliver(later, host)
    campus.follow("1. Install")

    for (host, unit, _), pid in zip(campus.services(), before):
        assert host.unit(unit, "ActiveState") == "active" and host.unit(unit, "MainPID") != pid
    assert campus.centre.path("/etc/gridspan/centre.conf").read_text().endswith("# Ours\n")
    assert campus.north.path(HELPER).stat().st_mode == helper_mode
    job.let_go()
    job.check_result()


def test_a_purge_stops_the_services_and_loses_nothing(campus):
    job = WaitingJob(campus, "purged")
    for host in campus.centre, campus.south:
        host.type("sudo apt purge 'gridspan-*'")
        host.root("pgrep -x 'grid-(gateway|metasched)'", status=1)
        assert host.root("find /usr/{bin,libexec} /etc/systemd -name 'gridspan*' "
                         "-o -regex '.*/grid\\(-gateway\\|-metasched\\)?'") == ""
    job.let_go()

    campus.follow("1. Install")
    campus.centre.type("sudo systemctl enable --now gridspan-api gridspan-scheduler")
    campus.south.type("sudo systemctl enable --now gridspan-gateway")
    job.check_result()
    campus.check_first_job()


def test_client_and_gateway_install_in_a_home_folder_on_conda_forge(lab, campus):
    if not (CONDA / "conda.yml").exists():
        pytest.skip("needs micromamba, and the packages that `./run test` then fetches")
    west = Host(lab, "west", sudo=False).dial(campus.centre)
    shutil.copy(shutil.which("micromamba"), west.path("/usr/local/bin"))
    west.root("rm /usr/bin/{cc,gcc,cmake,ninja,pkg-config,msgfmt}; mv /usr/include/stdio.h /root")
    build_from_git(west, "In a home folder", [
        "MAMBA_OFFLINE=true", f"CONDA_PKGS_DIRS=/home/{USER}/.cache/pkgs,{CONDA}/pkgs"])
    remove_sources(west)

    assert west.type("ls .local/bin").split() == ["grid", "grid-gateway"]
    loaded = re.findall(r"(lib[\w+-]+)\S* => (\S+)", west.type("ldd .local/bin/*"))
    assert {name for name, path in loaded if "/.local/gridspan-libs/" not in path} <= {
        "libc", "libdl", "libm", "libpthread", "libresolv", "librt"}
    assert not {"libpq", "libmicrohttpd"} & dict(loaded).keys()

    campus.type(campus.centre, "grid admin site add west")
    west.root("rm /usr/bin/{sbatch,qhost}")  # or `join` takes it for a cluster
    campus.type(west, *blocks("install.md", "Join as a site"))
    campus.type(campus.centre, "grid admin site drain north; grid admin site drain south\n"
                               "grid admin user add sam")
    lab.callback(campus.centre.type, "grid admin site resume north; grid admin site resume south")
    assert "west" in campus.type(west, *blocks("install.md", "Join as a user")).splitlines()
    assert west.type("grid submit --wait --no-stage -- id -un 2>/dev/null").split()[-1] == USER
    assert west.type("man -w grid-gateway").startswith(f"/home/{USER}/.local/")
