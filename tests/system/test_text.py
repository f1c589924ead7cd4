"""Users' text arrives unchanged and is never run, on a local site and on real Slurm."""
import json
import unicodedata

import pytest

from cli_support import contents, lines_of, run_job, workplace, write

# Hands back each argument, the job's variables and its input files, each ended by a NUL.
ECHO = r'''#!/bin/sh
printf '%s\0' "$@"
for n in $(seq 0 $(($# - 1))); do printenv -0 "V$n"; done
cp -R in out
'''


def awkward(trap):
    """Texts that would make a file in the folder `trap` if anything ran them."""
    return [f"$(touch {trap}/a)", f"`touch {trap}/b`", f"'; touch {trap}/c; '",
            f'"; touch {trap}/d; "', f"x\ntouch {trap}/e\n", "\n#SBATCH --array=1-3\n", "%j %x %n",
            "作业 数据", "a\\b\\", " *?[a] ", "-rf", "a,b=c|d", "cr\r\nlf", "\033[2J\033]0;x\007",
            "'); DROP TABLE jobs; --"]


@pytest.fixture(scope="module")
def federation(module_lab, slurm_clusters):
    return module_lab.federation("desk:local:4", slurm_clusters("north"))


@pytest.fixture
def user(federation):
    return workplace(federation)


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
@pytest.mark.parametrize("site", ["desk", "north"])
def test_names_arguments_variables_and_file_names_arrive_unchanged(user, folder, site, locale):
    texts = awkward(folder)
    # A name that has slashes makes folders, which must survive as well.
    files = {text + "f": text for text in texts}
    script = "作业 $(id) %j\n#SBATCH.sh"
    write(user.folder, {script: ECHO, **{f"in/{name}": text for name, text in files.items()}})
    env = {"LC_ALL": locale}
    name = "".join(texts)
    variables = [f"--env=V{n}={text}" for n, text in enumerate([*texts, ""])]

    job_id = run_job(user, "--site", site, "--name", name, *variables, script, *texts, "", env=env)
    assert user.grid("logs", job_id, env=env).stdout.split("\0") == [*texts, ""] * 2 + [""]
    job = user.json("show", job_id, env=env)
    assert (job["name"], job["site"], len(job["attempts"])) == (name, site, 1)
    assert job_id in [each["id"] for each in user.json("jobs", "-a", "--name", name, env=env)]
    user.grid("fetch", job_id, env=env)
    assert contents(user.folder / "out") == files
    assert contents(folder) == {}


@pytest.mark.parametrize("site", ["desk", "north"])
def test_commands_and_batches_carry_text_unchanged(user, folder, site):
    texts = awkward(folder)
    command = ["printf", r"%s\0", *texts]
    env = {"LC_ALL": "C"}
    direct = user.submit("--site", site, "--", *command, env=env)
    batched, unrunnable = user.submit(
        "--site", site, "--batch", "-", env=env,
        input=json.dumps({"command": command}, ensure_ascii=False) + "\n"
        + lines_of({"command": [f"true; touch {folder}/f"]})).split()
    user.grid("wait", direct, batched)
    for job_id in (direct, batched):
        assert user.grid("logs", job_id, env=env).stdout.split("\0") == [*texts, ""]
    assert user.finish(unrunnable)["state"] == "failed"
    assert contents(folder) == {}


def test_directives_in_the_body_of_a_script_are_not_obeyed_by_slurm(user):
    write(user.folder, {"job.sh": "#!/bin/sh\n#SBATCH -J '$(id) 作业'\necho $GRID_CPUS\n"
                                  "#SBATCH -c3 --hold\n#PBS -l nodes=9\n#BSUB -n 99\n"})
    job_id = run_job(user, "--site", "north", "job.sh")
    assert user.job(job_id)["name"] == "$(id) 作业"
    assert user.grid("logs", job_id).stdout == "1\n"


def width(text):
    return sum(2 if unicodedata.east_asian_width(c) == "W" else 1 for c in text)


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_tables_and_notes_show_text_harmlessly_and_stay_aligned(user, locale):
    env = {"LC_ALL": locale}
    hostile = "a\n9 b\033[2J\r\u202e\x9b"
    names = ["plain", "作业数据", hostile, "long" * 200]
    batch = lines_of(*({"command": ["echo", name], "name": name, "hold": True} for name in names))
    submitted = user.submit("--batch", "-", input=batch, env=env).split()
    table = user.grid("jobs", "--state", "held", env=env).stdout
    rows = table.split("\n")[1:-1]
    assert [row.split()[0] for row in rows] == submitted and "作业数据" in rows[1]
    assert len({width(row.partition(" held")[0]) for row in rows}) == 1
    assert max(map(width, rows)) < 140
    shown = [table, user.grid("show", submitted[2], env=env).stdout,
             user.grid("submit", "--stage-in", hostile, "--", "true", status=1, env=env).stderr]
    for text in shown:
        assert text.replace("\n", "").isprintable() and r"a\n9 b\x1b[2J" in text
    user.grid("cancel", *submitted)
