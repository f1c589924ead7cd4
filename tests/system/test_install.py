"""`cmake --install`: a prefix that moves, manual pages, completion, and an install from git."""
import os
import re

import pytest

from harness import ROOT, UNPRIVILEGED, program, run, scratch
from harness.host import Host
from harness.processes import give
from install_support import FIRST_JOB, Campus, blocks, build_from_git, remove_sources

PROGRAMS = ("grid", "grid-gateway", "grid-metasched")


@pytest.fixture(scope="module")
def prefix(module_lab):
    top = module_lab.folder("prefixes", 0o755)
    run("cmake", "--install", scratch.BIN.parent, "--prefix", top / "first place")
    return (top / "first place").rename(top / "it's moved")


def on_path(prefix):
    return {"PATH": f"{prefix}/bin:/usr/bin:/bin", "MANPATH": None}


def test_the_prefix_holds_what_the_page_lists(prefix):
    table = (ROOT / "docs/install.md").read_text().split("\n## Files\n")[1].split("\n## ")[0]
    listed = [name for cell in re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)
              for name in re.findall("`(.*?)`", cell)]
    files = [str(path.relative_to(prefix)) for path in prefix.rglob("*") if not path.is_dir()]
    assert [name for name in listed if not any(file.startswith(name) for file in files)] == []
    assert [file for file in files if not file.startswith(tuple(listed))] == []
    assert sorted(os.listdir(prefix / "bin")) == list(PROGRAMS)
    for path in prefix.rglob("*"):
        assert path.exists() and path.resolve().is_relative_to(prefix)
        assert path.stat().st_mode & 0o6026 == 0o004
        assert not path.is_file() or b"first place" not in path.read_bytes()


def test_a_moved_prefix_speaks_chinese_also_through_a_link(prefix, folder):
    (folder / "link").symlink_to(prefix / "bin/grid")
    for path in (folder / "link", *(prefix / "bin" / name for name in PROGRAMS)):
        assert run(path, "--help", env={"LANGUAGE": "zh_CN"}).stdout.startswith("用法：")
    env = {"LANGUAGE": "zh_CN", "PATH": f"{prefix}/libexec/gridspan/slurm:/usr/bin"}
    on_terminal = run("script", "-qc", "squeue --json", "/dev/null", env=env, status=None)
    assert "Gridspan 不支持 --json" in on_terminal.stdout


def test_a_private_federation_runs_from_a_moved_prefix(lab, prefix):
    home = give(lab.folder("home", 0o755), UNPRIVILEGED)
    hidden = ('mount -t tmpfs tmpfs "$1"; mount -t tmpfs tmpfs "$2" 2>/dev/null; shift 2; '
              f'exec runuser -u {UNPRIVILEGED} -- "$@"')
    inside = ["unshare", "--mount", "sh", "-c", hidden, "sh", scratch.BIN.parent, ROOT]

    def shell(script):
        return run(*(inside if UNPRIVILEGED else []), "env", "-u", "XDG_DATA_HOME", f"HOME={home}",
                   f"PATH={prefix}/bin:{prefix}/libexec/gridspan/slurm:/usr/bin:/bin",
                   "bash", "-ec", script, cwd=home).stdout

    lab.callback(shell, "grid down")
    assert shell(f"""eval "$(grid up --port {lab.port()} --site desk:local:2)"
                     grid admin app add mpi >&2
                     mkdir work; cd work
                     sbatch --wait -o said --wrap 'echo $GRID_SITE' >&2
                     cat said""") == "desk\n"


@pytest.mark.parametrize("command", ["grid --help", "grid --complete sub", "grid-gateway --help",
                                     "grid-metasched --help"])
def test_the_programs_find_their_catalogue_in_the_prefix(prefix, command):
    name, *words = command.split()
    assert re.search("[\u4e00-\u9fff]",
                     run(prefix / "bin" / name, *words, env={"LC_ALL": "zh_CN.UTF-8"}).stdout)


def walk_help(*words):
    """Each command's words and what its help lists: further commands, or options."""
    text = run(program(words[0]), *words[1:], "--help").stdout
    listing = re.search(r"\n(Commands|Options):\n(.*?)(\n\n|$)", text, re.DOTALL)
    names = re.findall(r"^  (?:-\w, )?(\S+)", listing[2], re.MULTILINE)
    yield words, names
    for name in names if listing[1] == "Commands" else []:
        yield from walk_help(*words, name)


def offers(name, *words):
    said = run(program(name), "--complete", *words)
    assert said.stderr == ""
    return [line.split("\t")[0] for line in said.stdout.splitlines()]


@pytest.mark.parametrize("name", PROGRAMS)
def test_page_and_completion_have_all_that_the_help_has(prefix, name):
    page = run("man", "--warnings", name, env={**on_path(prefix), "MANWIDTH": 200})
    assert page.stderr == "" and "\nSEE ALSO\n" in page.stdout
    commands = page.stdout.split("\nCOMMANDS")[1]
    parts = re.split(r"\n   (\S.*)", re.split(r"\n[A-Z]", commands)[0])
    sections = dict(zip(parts[1::2], parts[2::2]))

    for words, names in walk_help(name):
        is_leaf = "--help" in names
        assert offers(*words, "--" if is_leaf else "") == names
        if words != (name,):
            options = re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)(?: \S+)?(?: .*)?$",
                                 sections.pop(" ".join(words)), re.MULTILINE)
            assert options == (names[:-1] if is_leaf else [])
    assert sections == {}


@pytest.mark.parametrize("words, expected", [
    (["su"], ["submit"]),
    (["--json", "help", "admin", "us"], ["user"]),
    (["licen"], ["licences"]),
    (["admin", "license", "ad"], ["add"]),
    (["submit", "--cpus", "2", "--hold", "--time=1h", "--stage-i"], ["--stage-in"]),
    (["cancel", "42", "--al"], ["--all"]),
    (["submit", ""], []),
    (["submit", "--name", "--"], []),
    (["submit", "job.sh", "--"], []),
    (["submit", "--", "--"], []),
    (["sbumit", "--"], []),
    (["\udcff", ""], []),
])
def test_completion_offers_only_what_fits(words, expected):
    assert offers("grid", *words) == expected


SHELLS = {
    "bash": ("bash --norc", ". /usr/share/bash-completion/bash_completion"),
    "fish": ("fish", "true"),
    "zsh": ("zsh -f", "fpath+=($XDG_DATA_DIRS/zsh/*); autoload compinit; compinit -uD"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key_completes_commands_options_and_files(lab, prefix, shell):
    """In a terminal. Ctrl-A then puts `echo` before the line, to show what it has become."""
    start, setup = SHELLS[shell]
    home = lab.folder("home")
    (home / "solver.sh").touch()
    (home / ".local/share/fish/generated_completions").mkdir(parents=True)  # or fish makes them
    typed = {"grid adm\tus\tinv\t": "grid admin user invite",
             "grid submit --cpus=4 --stage-i\tsol\t": "grid submit --cpus=4 --stage-in solver.sh",
             "grid-gateway joi\t--parti\t": "grid-gateway join --partition",
             "grid-metasched autho\trep\t": "grid-metasched authority replace"}
    keys = "".join(f"{line}>>lines\x01echo \n" for line in typed)
    run("script", "-qec", start, "/dev/null", input=f"{setup}\n{keys}exit\n", cwd=home, env={
        **on_path(prefix), "HOME": home, "XDG_DATA_DIRS": prefix / "share", "TERM": "xterm",
        "SHELL": "/bin/sh", "EDITOR": None, "VISUAL": None}, timeout=30)
    assert (home / "lines").read_text().splitlines() == list(typed.values())


def test_the_operators_page_leads_from_a_git_url_to_a_first_job(lab):
    """One machine builds and installs, and the four of the page boot from copies of its disk."""
    image = Host(lab, "image")
    build_from_git(image, "From the source")
    image.type(*blocks("install.md", "Services"))
    remove_sources(image)
    image.halt()

    campus = Campus(lab, image)
    campus.follow(*FIRST_JOB)
    campus.check_first_job()
