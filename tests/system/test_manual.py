"""The manual's links, and the commands, options and live settings that it names."""
import functools
import re

from harness import ROOT, program, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.S | re.M)


def links(page):
    """The file and the anchor of each link that stays within the project."""
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def test_every_link_leads_to_its_file_and_heading():
    assert [f"{page.name}: {file.name}#{anchor}" for page in PAGES for file, anchor in links(page)
            if not file.exists() or anchor and anchor not in anchors(file)] == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) - {file for file, _ in links(PAGES[0])} == set()


@functools.cache
def offered(*words):
    """What completion offers after a command: its subcommands, or else its options."""
    def complete(begun):
        lines = run(program(words[0]), "--complete", *words[1:], begun).stdout.splitlines()
        return {line.split("\t")[0] for line in lines}

    return complete("") or complete("--") | {"--help"}


def typed(page):
    """The words of each command of Gridspan's in a block or in backticks, up to the job's own."""
    text = page.read_text().replace("\\\n", " ")
    for line in re.findall(r"(?:^ {4}|^ *(?=grid)|[`(]|[$;|] |sudo -u \S+ |~/bin/)"
                           r"(grid(?:-gateway|-metasched)? [a-z][^`|;#()\n]*)", text, re.M):
        yield re.sub(r"'[^']*'|[][]| -- .*", "", line).split()


def unknown(words):
    command, rest = words[:1], words[1:]
    while rest and rest[0] in offered(*command) and rest[0][0] != "-":
        command.append(rest.pop(0))
    if "--help" not in offered(*command):
        return [word for word in rest[:1] if word.islower() and word not in ("--help", "licenses")]
    return [word for word in rest if re.fullmatch(r"--[a-z-]+", word)
            and word not in offered(*command)]


def test_every_command_and_option_that_it_types_exists():
    commands = [(page.name, words) for page in PAGES for words in typed(page)]
    assert len(commands) > 400
    assert [(page, *words) for page, words in commands if unknown(words)] == []


def test_it_names_every_live_setting_and_no_other(lab):
    keys = {row["key"] for row in lab.centre().admin.get("/v1/settings")["settings"]}
    groups = "|".join({key.split(".")[0] for key in keys})
    named = {key for page in PAGES for key in re.findall(
        rf"(?:`|admin set )((?:{groups})\.[a-z_]{{3,}})[` ]", page.read_text())}
    assert named == keys | {"job.started", "job.requeued", "job.ended"}  # webhooks' events
