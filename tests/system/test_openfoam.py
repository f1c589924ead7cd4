"""The OpenFOAM template with Debian's OpenFOAM. Only a run at full size collects this file."""
import re
import shutil

import pytest

from cli_support import workplace
from harness import ROOT


@pytest.fixture(scope="module")
def federation(module_lab):
    federation = module_lab.federation("desk:local:2")
    federation.up("--app", "openfoam")
    return federation


@pytest.fixture
def user(federation):
    user = workplace(federation)
    shutil.copytree(ROOT / "docs/examples/applications/cavity", user.folder / "cavity")
    return user


def strongest_backflow(field):
    """On the vertical line through the middle of the 21 by 21 cells."""
    cells = re.findall(r"^\((\S+) \S+ \S+\)$", field.read_text(), re.M)
    assert len(cells) == 21 * 21
    return min(float(along) for along in cells[10::21])


@pytest.mark.parametrize("words, end",
                         [([], 20), (["parallel=yes", "end-time=30", "--cpus=2"], 30)])
def test_the_cavity_has_its_known_vortex(user, words, end):
    # Keeps Open MPI on loopback, and lets it start two ranks on any machine.
    done = user.grid("app", "run", "openfoam", "case=cavity", *words, "--wait",
                     "--env=OMPI_MCA_btl=self,vader", "--env=OMPI_MCA_oob_tcp_if_include=lo",
                     "--env=OMPI_MCA_rmaps_base_oversubscribe=1")
    assert ("nProcs : 2" in done.stdout) == bool(words)
    # On fine meshes, at a Reynolds number of 100, it is 21% of the lid's speed.
    assert strongest_backflow(user.folder / f"cavity/{end}/U") == pytest.approx(-0.21, rel=0.05)


def test_a_faulty_case_fails_with_openfoams_own_words(user):
    (user.folder / "cavity/constant/transportProperties").unlink()
    job = user.json("app", "run", "openfoam", "case=cavity", "--wait", status=1)
    assert re.search(r"icoFoam printed: --> FOAM FATAL ERROR: cannot find file .*transportProp",
                     job["reason"])
