"""Fixtures of the system tests, which drive the real programs, PostgreSQL and batch managers.

    /usr/bin/python3 -m pytest tests/system/test_up.py [-k NAME] [-n 2]

Everything starts from a Lab (harness/lab.py), which ends what it started. Share what is slow:

    @pytest.fixture(scope="module")
    def federation(module_lab):
        return module_lab.federation("a:local:4")

GRIDSPAN_BIN names the folder of the programs (build-test/bin), GRIDSPAN_FULL=1 selects full
size, and GRIDSPAN_KEEP=1 keeps the scratch folders.
"""
import functools
import os
import signal
import threading

import pytest

from cluster_support import CLUSTERS
from harness import FULL, Lab, isolation, sanitizer, scratch
from site_support import Site

pytest.register_assert_rewrite("install_support")

# Only `./run test --full` installs OpenFOAM.
collect_ignore = [] if FULL else ["test_openfoam.py"]


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # xdist's workers inherit the namespaces
        isolation.enter()
    os.umask(0o022)
    if threading.current_thread() is threading.main_thread():  # xdist does not promise it
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    sanitizer.configure()


def pytest_unconfigure():
    scratch.remove_all()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes all of a file, whose tests share fixtures, or all that is for one adapter's
    cluster."""
    for item in items:
        adapter = item.callspec.params.get("adapter") if hasattr(item, "callspec") else None
        item.add_marker(pytest.mark.xdist_group(adapter or item.path.stem))


def pytest_report_header():
    return f"programs: {scratch.BIN}; private network: {'yes' if isolation.active() else 'no'}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.failed:
        report.sections += scratch.log_tails()


def checked_lab():
    with Lab() as made:
        yield made
    sanitizer.check()  # leaks are reported when the daemons exit


lab = pytest.fixture(checked_lab, name="lab")
module_lab = pytest.fixture(checked_lab, name="module_lab", scope="module")
session_lab = pytest.fixture(checked_lab, name="session_lab", scope="session")


@pytest.fixture(autouse=True)
def no_sanitizer_report():
    yield
    sanitizer.check()


@pytest.fixture
def folder(lab):
    """An empty folder that every account can write to."""
    return lab.folder()


@pytest.fixture(scope="session")
def slurm_clusters(session_lab):
    """Starts each shared cluster when a test first asks for it."""
    clusters = {}

    def cluster(name):
        if name not in clusters:
            clusters[name] = session_lab.slurm(name)
        return clusters[name]

    return cluster


@pytest.fixture
def slurm(slurm_clusters):
    """A shared cluster (2 nodes of 4 CPUs), made idle again after the test."""
    yield slurm_clusters("north")
    slurm_clusters("north").reset()


@pytest.fixture
def other_slurm(slurm_clusters):
    """A second one."""
    yield slurm_clusters("south")
    slurm_clusters("south").reset()


@pytest.fixture(scope="session")
def clusters(session_lab):
    """Gives the shared cluster of an adapter, which starts when a test first asks for it."""
    return functools.cache(lambda adapter: CLUSTERS[adapter](session_lab, adapter))


@pytest.fixture
def cluster(clusters, adapter, lab):
    """That of the test's parameter `adapter`, made idle again after the test."""
    lab.callback(clusters(adapter).reset)
    return clusters(adapter)


@pytest.fixture(scope="session")
def site_centre(session_lab):
    """One centre and one user for the tests of gateways, which send jobs to sites of their own."""
    centre = session_lab.centre()
    return centre, centre.add_user("una")


@pytest.fixture
def new_site(lab, site_centre):
    """Makes a Site from the arguments of `grid-gateway join`; at first a local one of 4 CPUs."""
    def make(*join_args, **options):
        return Site(lab, *site_centre, *(join_args or ["--cpus=4"]), **options)

    return make
