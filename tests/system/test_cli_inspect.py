"""What `grid` does with no federation: help, wrong usage, and reading scripts."""
import json
import re

import pytest

from cli_support import as_on_windows, refusal, write
from harness import ROOT, User

SCRIPTS = ROOT / "tests/jobscripts"
EXPECTED = json.loads((SCRIPTS / "expected.json").read_text())


@pytest.fixture
def user(lab):
    return User(lab, None, lab.folder() / "client.conf")


def inspect(user, text):
    write(user.folder, {"job.sh": text})
    return user.json("inspect", "job.sh")


def commands(user, *parent):
    """Every command that the help lists, as a tuple of words, with its help."""
    text = user.grid(*parent, "--help").stdout
    yield parent, text
    if listed := re.search(r"^Commands:\n(.*?)\n\n", text, re.S | re.M):
        for line in listed[1].splitlines():
            yield from commands(user, *parent, line.split()[0])


def test_every_command_has_help_with_examples_and_is_in_the_manual(user):
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    found = dict(commands(user))
    assert len(found) > 35
    for words, text in found.items():
        examples = text.partition("Examples:\n")[2]
        assert " ".join(["grid", *words]) in examples
        if len(words) == 1 and words[0] not in ("up", "down"):
            for name in [f"grid {words[0]}", *re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.M)]:
                assert name in manual


@pytest.mark.parametrize("args, hint", [
    (["sumbit"], '"grid submit"'), (["admin", "usr"], '"grid admin user"'),
    (["submit", "--cpu", "2", "job.sh"], "--cpus"), (["submit"], "grid submit --help"),
    (["show"], "grid show --help"), (["jobs", "1", "2"], "grid jobs --help"),
    (["cancel"], "grid cancel --help"), (["cancel", "1", "--all"], "grid cancel --help"),
    (["modify", "1"], "grid modify --help"), (["submit", "--batch", "a", "b"], "--help"),
    (["submit", "--wait", "--dry-run", "job.sh"], "--help"),
])
def test_wrong_usage_exits_2_with_a_hint(user, args, hint):
    done = user.grid(*args, status=2)
    assert done.stdout == ""
    assert hint in done.stderr.partition("hint:")[2]


def test_without_settings_the_hint_is_to_log_in(user):
    assert "grid login" in refusal(user, "jobs")["hint"]


def test_settings_are_under_xdg_config_home_by_default(user):
    error = refusal(user, "jobs", env={"GRID_CONFIG": None, "XDG_CONFIG_HOME": user.folder})
    assert f"{user.folder}/gridspan/client.conf" in error["detail"]


@pytest.mark.parametrize("saved", [str, as_on_windows])
@pytest.mark.parametrize("expected", EXPECTED, ids=lambda expected: expected["file"])
def test_example_scripts_are_read_rightly(user, expected, saved):
    name = expected["file"]
    write(user.folder, {name: saved((SCRIPTS / name).read_text("utf-8-sig"))})
    if "error" in expected:
        assert expected["error"] in refusal(user, "inspect", name)["message"]
    else:
        assert user.json("inspect", name).items() >= expected.items()


def test_the_table_says_what_is_passed_over_and_what_is_unsupported(user):
    shown = user.grid("inspect", SCRIPTS / "02-ocean-hybrid.sh").stdout
    assert "128 CPUs on 4 nodes, 60G of memory per node, 2d12h" in shown
    assert re.search(r"Note +line 3: --account=clim042 is passed over", shown)
    shown = user.grid("inspect", SCRIPTS / "03-migrate-shots.sh").stdout
    assert re.search(r"Array +100-130:10,205\nAt once +3", shown)
    write(user.folder, {"job.sh": "#PBS -N late\n#PBS -a 2300\n"})
    assert re.search(r"Unsupported +line 2: -a 2300", user.grid("inspect", "job.sh").stdout)


def test_a_script_for_two_managers_is_read_as_slurm_with_a_note(user):
    read = inspect(user, "#!/bin/sh\n#PBS -N a\n#SBATCH -J b\ntrue\n")
    assert read["name"] == "b" and "#PBS" in read["notes"][0]


def test_what_only_looks_like_a_directive_is_not_obeyed(user):
    read = inspect(user, "#!/bin/sh\n##SBATCH -n2\n  #SBATCH -n3\n#$CC a.c\ntrue\n#SBATCH -n4\n")
    assert (read["dialect"], read["cpus_total"]) == (None, 1)
    assert read["notes"][0].startswith("line 3: #SBATCH has no effect")


@pytest.mark.parametrize("text, cause", [
    ("", "empty"), (b"\x7fELF\0\0", "not a text file"), ("#!/bin/sh\r#SBATCH -n2\rtrue\r", "CR"),
    ("#!/bin/sh\ntrue\n".encode("utf-16"), "UTF-16"), ("#" * (5 << 20), "larger than"),
    ("#SBATCH -n1\n" * 1001, "more than 1000"), ("#SBATCH --ntask=2\n", "could be"),
    ("#SBATCH --partiton=a\n", "--partition?"),
], ids=lambda value: str(value[:20]))
def test_what_cannot_be_read_is_refused_with_the_cause(user, text, cause):
    write(user.folder, {"job.sh": text})
    assert cause in refusal(user, "inspect", "job.sh")["text"]


def test_every_option_of_the_real_sbatch_is_in_the_table(slurm):
    listed = re.findall(r"^ +(?:-(\w), )?--([\w-]+)", slurm.run("sbatch", "--help").stdout, re.M)
    table = (ROOT / "common/script/slurm_options.c").read_text()
    letters = dict(re.findall(r"""\{"([\w-]+)", (?:0|'(\w)'), """, table))
    assert len(listed) > 80
    for letter, name in listed:
        assert name in letters and letter in ("", letters[name])


@pytest.mark.parametrize("directives", [
    "-J 'a b' -N2 --tasks-per-node=2 -c2 -t 1:30 --mem=1g", "-n3 --mem-per-cpu 100 -t0-1 --job=x#y",
    "-Jx -N2 -n1 -t 1-0:0:1 --mem 2048K", "-J a\\#b -t 5 -t 61:00 --mem=1 --mem=2 -c3",
])
def test_the_real_sbatch_reads_a_script_alike(user, slurm, directives):
    read = inspect(user, f"#!/bin/sh\n#SBATCH {directives}\ntrue\n")
    local_id = slurm.run("sbatch", "--hold", "--parsable", user.folder / "job.sh").stdout.strip()
    name, cpus, limit, tres = slurm.run(
        "squeue", "-hj", local_id, "-O", "Name:0|,NumCPUs:0|,TimeLimit:0|,tres-alloc:0"
    ).stdout.strip().split("|")
    parts = reversed(re.split("[-:]", limit))
    seconds = sum(int(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86400)))
    amount, unit = re.search(r"mem=(\d+)([MG])", tres).groups()
    assert [read[key] for key in ("name", "cpus_total", "walltime_s", "memory_mib_total")] == [
        name, int(cpus), seconds, int(amount) * {"M": 1, "G": 1024}[unit]]
