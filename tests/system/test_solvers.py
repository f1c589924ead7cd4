"""The shipped templates, with the real CalculiX and MPICH. OpenFOAM is in test_openfoam.py."""
import re
import shutil

import pytest

from cli_support import refusal, workplace, write
from harness import ROOT, program, run

EXAMPLES = ROOT / "docs/examples/applications"


@pytest.fixture(scope="module")
def federation(module_lab, slurm_clusters):
    federation = module_lab.federation("desk:local:4", slurm_clusters("north"))
    federation.up("--app", "desk:calculix", "--app", "mpi")
    # With OpenFOAM installed, a plain mpiexec is Open MPI's.
    for site, launcher in (("north", "srun --mpi=pmi2"), ("desk", "mpiexec.mpich")):
        with (federation.site_dir(site) / "gateway.conf").open("a") as settings:
            settings.write(f"mpi.program.mpiexec = {launcher}\n")
        run(program("grid-gateway"), "reload", "--dir", federation.site_dir(site))
    return federation


@pytest.fixture
def user(federation):
    return workplace(federation)


def test_calculix_bends_the_beam_as_the_textbook_does(user):
    shutil.copy(EXAMPLES / "beam.inp", user.folder)
    user.grid("app", "run", "calculix", "input=beam.inp", "--cpus=2", "--wait")
    deflection = -float((user.folder / "beam.dat").read_text().split()[-1])
    force, length, modulus, inertia = 1000, 1000, 210000, 20 * 40**3 / 12
    assert deflection == pytest.approx(force * length**3 / (3 * modulus * inertia), rel=0.05)


@pytest.mark.parametrize("before, after, reason", [
    ("*NODE,", "*INCLUDE, INPUT=mesh.inp\n*NODE,",
     "ccx printed: *ERROR in readinput: cannot open file mesh.inp"),
    ("*END STEP", "", 'ccx never printed "STEP "'),
])
def test_a_faulty_deck_fails_although_ccx_exits_0(user, before, after, reason):
    write(user.folder, {"bad.inp": (EXAMPLES / "beam.inp").read_text().replace(before, after)})
    run("ccx", "-i", "bad", cwd=user.folder, status=0)
    job = user.json("app", "run", "calculix", "input=bad.inp", "--wait", status=1)
    assert job["state"] == "failed" and job["reason"].endswith(reason)


@pytest.fixture(scope="module")
def ranks(module_lab):
    path = module_lab.folder("mpi") / "ranks"
    run("mpicc.mpich", "-o", path, EXAMPLES / "ranks.c")
    return path


def world(printed):
    """Ranks that were started as separate programs would each have a world of one."""
    return sorted(re.findall(r"^rank (\d) of (\d) on (\w+): sum (\d)$", printed, re.M))


TWO_NODES = [("0", "4", "n1", "6"), ("1", "4", "n1", "6"), ("2", "4", "n2", "6"),
             ("3", "4", "n2", "6")]


@pytest.mark.parametrize("size", [["--cpus=2"], ["--cpus=4", "threads=2"]])
def test_the_mpi_template_spans_two_slurm_nodes(user, ranks, slurm, size):
    shutil.copy(ranks, user.folder)
    done = user.grid("app", "run", "mpi", "program=ranks", "arg=-v", "--nodes=2", *size, "--wait")
    assert world(done.stdout) == TWO_NODES


def test_the_mpi_template_runs_under_mpiexec(user, ranks):
    shutil.copy(ranks, user.folder)
    done = user.grid("app", "run", "mpi", "program=ranks", "--cpus=2", "--site=desk", "--wait")
    assert [(rank, size, total) for rank, size, _, total in world(done.stdout)] == [
        ("0", "2", "1"), ("1", "2", "1")]
    assert "match" in refusal(user, "app run", "mpi", "program=ranks", "arg=:")["text"]


def test_srun_in_a_script_spans_two_slurm_nodes(user, ranks, slurm):
    shutil.copy(ranks, user.folder)
    write(user.folder, {"job.sh": "#!/bin/sh\n#SBATCH --nodes=2 --ntasks-per-node=2\n"
                                  "srun --mpi=pmi2 ./ranks\n"})
    assert world(user.grid("submit", "--wait", "job.sh").stdout) == TWO_NODES
