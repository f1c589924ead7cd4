"""The Chinese catalogue against the sources. `common/locale/update` lists what it lacks."""
import json
import re

import yaml

from catalogue_support import CATALOGUE, HAN, marked, translations
from harness import ROOT, run

CONVERSION = re.compile(r"%%|%(?:(\d+)\$)?[-+]?([\d.*lz]*[sdufg])")
SAME_IN_CHINESE = re.compile(r"(?:[\W\d_]|%[-+$\d.*lz]*[sdufg]|[A-Z]{2,}|P\d\d|Shell)*")

# Comments, characters, regular expressions after "(", and then what matters.
TOKEN = re.compile(r"""/\*.*?\*/|//[^\n]*|'(?:\\.|[^'\\\n])'"""
                   r"""|(?<=\()/[^\n]+?/(?=[gimu]*[.,)])"""
                   r"""|(?P<text>(?:"(?:\\.|[^"\\\n])*"\s*)+|`[^`]*`)"""
                   r"""|(?P<call>\w*)\s*\(|(?P<end>\))""", re.S)
MARKS = {"_", "N_", "MESSAGE", "ngettext", "pgettext"}
PROSE = re.compile(r"(?<![\w%\\/.$-])[A-Za-z]{2,}[,:]? [a-z]{2,}\b")
SQL = re.compile(r"\b(SELECT|UPDATE|INSERT|DELETE|FROM|WHERE|AND|SET|AS|JOIN|CASE|ELSE|ORDER BY|"
                 r"GROUP BY|COPY|OFFSET|LOCK|CREATE|RETURNING|THEN|OVER|NULL)\b"
                 r"|^[\w, ]+_[\w, ]+$|^( \w+,)+$|coalesce\(|to_ms\(")

# Calls whose texts are read by programs, or go to a log.
NOT_FOR_PEOPLE = re.compile(r"log_\w+|g_error|json_pack|WORDS|strstr|g_str_has_\w+|g_regex_\w+|"
                            r"g_thread_new|record_put|reply_certificate")
IN_ENGLISH = {
    r"cli/compat/|gateway/runner/srun/": "Slurm's own words",
    r"adapters/\w+_(output|reserve)\.[ch]|adapters/(slurm|gridengine)\.c": "a manager's own words",
    r"gateway/runner/(checkpoint|main)\.c": "written to a job's or a manager's output",
    r"gateway/(config|join|places)\.c|metasched/setup\.c": "comments in settings files",
    r"common/manual\.c": "man pages",
    r"metasched/api/(metrics_route|traffic)\.c": "the help of metrics",
}
NOT_MESSAGES = ("scheduler leads", "standing by", "Gridspan's own", "Gridspan backup", "--", "<",
                "echo ", "grid_note=", "^", "user name", "account name", "openid ", "Accept: ")
NOT_WORDS = {"Gridspan", "Slurm", "Grid Engine", "English",
             "Escape", "Enter", "Home", "End"}  # keys


def sources(*patterns):
    names = run("git", "ls-files", "--", *patterns, cwd=ROOT).stdout.split()
    assert names
    return {name: (ROOT / name).read_text() for name in names
            if not name.startswith(("tests/", "docs/"))}


def literals(source):
    """Each string, with the calls that it stands in, the innermost last."""
    calls = []
    for token in TOKEN.finditer(source):
        if token["text"]:
            yield re.sub(r'"\s*"|\$\{[^}]*\}', "", token["text"].strip())[1:-1], tuple(calls)
        elif token["end"]:
            calls = calls[:-1]
        elif token["call"] is not None:
            calls.append(token["call"])


def unmarked_in_c(source):
    """Prose outside a mark, and any word that is given to a table."""
    for text, calls in literals(source):
        if MARKS & set(calls) or any(map(NOT_FOR_PEOPLE.fullmatch, calls)):
            continue
        prose = PROSE.search(text) and not SQL.search(text) and not re.search(r"\bgrid\b", text)
        shown = calls and re.fullmatch(r"table_(new|add\w*)|view_field\w*|print_note", calls[-1])
        if prose or shown and re.search("[A-Za-z]{2}", CONVERSION.sub("", text)):
            yield text


def untranslated_in_c(source):
    """Marked texts that go straight to a call that does not translate."""
    plain = {"printf", "fprintf", "puts", "fputs", "table_add", "table_add_printf",
             "table_add_coloured"}
    for text, calls in literals(source):
        if len(calls) > 1 and calls[-1] in MARKS and calls[-2] in plain:
            yield text
        elif calls[-2:-1] == ("g_strdup_printf",) and calls[-1] in MARKS \
                and calls[-3:-2] in (("view_take",), ("view_field_take",)):
            yield text


def unmarked_in_javascript(source):
    """In the portal, text for people begins with a capital."""
    return [text for text, calls in literals(source) if not MARKS & set(calls)
            and re.match(r"[A-Z][a-z]+($|[ .,:…])", text) and text not in NOT_WORDS]


def key(entry):
    return entry.get("ctxt"), entry["id"], entry.get("id_plural")


def arguments(text):
    found = [match for match in CONVERSION.finditer(text) if match[2]]
    return {int(match[1] or place): match[2] for place, match in enumerate(found, 1)}


def test_no_message_is_missing_fuzzy_or_stale():
    done = {key(entry) for entry in translations()
            if entry.get("str") and "fuzzy" not in entry["comments"]}
    wanted = set(map(key, marked()))
    assert len(wanted) > 3000
    assert wanted - done == set(), "missing or fuzzy"
    assert done - wanted == set(), "stale"
    assert not re.search("^#[:~]", CATALOGUE.read_text(), re.M)


def test_formats_agree_and_options_and_commands_are_kept():
    run("msgfmt", "--check-format", "--output-file=/dev/null", CATALOGUE)
    typed = re.compile(r"(?<![\w-])--[a-z][a-z-]+|`grid[^`%]*")
    for entry in translations():
        english, chinese = entry.get("id_plural", entry["id"]), entry["str"]
        assert arguments(chinese) == arguments(english), english
        assert set(typed.findall(english)) <= set(typed.findall(chinese)), english
        assert chinese.startswith(">") == english.startswith(">"), english
        assert HAN.search(chinese) or SAME_IN_CHINESE.fullmatch(chinese), english


def test_all_text_for_people_is_marked():
    found = [(name, text) for name, source in sources("*.c", "*.h").items()
             if not any(re.match(pattern, name) for pattern in IN_ENGLISH)
             for text in unmarked_in_c(source) if not text.startswith(NOT_MESSAGES)]
    found += [(name, text) for name, source in sources("portal/*.js").items()
              for text in unmarked_in_javascript(source)]
    assert not found, "\n".join(map(str, found))


def test_what_is_marked_can_be_extracted_and_is_translated_when_shown():
    for name, source in sources("*.c", "*.h").items():
        assert not re.search(r'\b(N?_|ngettext)\(("(\\.|[^"\\])*"\s*)+[A-Z]', source), \
            f"{name} has a macro in a message"
        assert name.startswith("cli/compat/") or list(untranslated_in_c(source)) == [], name


def test_xgettext_loses_no_message():
    """It silently skips the text after a regular expression or a template that it misreads."""
    found = {entry.get("ctxt") or entry["id"] for entry in marked()}
    for name, source in sources("portal/*.js").items():
        written = re.findall(r'\b(?:_|[np]gettext)\(\s*("(?:\\.|[^"\\])*")\s*[,)]', source)
        assert set(map(json.loads, written)) - found == set(), name


def test_the_checks_find_what_they_are_for():
    source = '''table_new((const char *[]){_("NAME"), "STATE", NULL}); /* "a comment here" */
        fail(error, ERR_USAGE, "no such " "thing"); log_info("a log line"); puts(_("Done."));
        puts(translated(_("All done."))); view_field(fields, "Label", value);'''
    assert list(unmarked_in_c(source)) == ["STATE", "no such thing", "Label"]
    assert list(untranslated_in_c(source)) == ["Done."]
    assert unmarked_in_javascript('h("p", {class: "a b"}, "Hello", _("Hi"), `Job ${id}`)') == [
        "Hello", "Job "]


def test_every_state_and_event_has_a_translation():
    def choices(node, name=None):
        if isinstance(node, dict):
            if name and re.fullmatch("state|outcome|phase|standing|role|JobState|Outcome", name):
                yield from filter(None, node.get("enum", []))
            for field, value in node.items():
                yield from choices(value, field)
        elif isinstance(node, list):
            for item in node:
                yield from choices(item)
    api = yaml.load((ROOT / "docs/openapi.yaml").read_text(), yaml.CSafeLoader)
    events = re.findall(r'\[EVENT_\w+\] = \{"(\w+)"',
                        (ROOT / "metasched/store/transitions.c").read_text())
    never_shown = {"no_crl", "stale_crl", "granted", "slow_down"}
    words = {*choices(api), *events} - never_shown
    assert {"pending", "out_of_memory", "quarantined", "hold_asked"} <= words
    assert words - {entry["id"] for entry in translations()} == set()
