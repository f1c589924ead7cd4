"""What each release stored, and what its gateway said, still works. See make_fixtures.py."""
import gzip
import json
import re
import tarfile

import pytest
from harness import ROOT, UNPRIVILEGED, Client, Gateway, User, program, run, until
from harness.centre import Api
from harness.postgres import tool
from harness.processes import give

RELEASES = sorted(path for path in (ROOT / "tests/formats").iterdir() if path.is_dir())


class Revived:
    """The federation of a release's fixtures, run by today's programs at a new URL."""

    def __init__(self, lab, release):
        self.lab, self.release, self.port = lab, release, lab.port()
        self.url, self.postgres = f"https://127.0.0.1:{self.port}", lab.postgres()
        self.config = lab.folder("centre") / "centre.conf"
        self.config.write_text(f"[centre]\ndatabase = {self.postgres.url}\n")
        self.expected = json.loads((release / "expected.json").read_text())
        self.jobs = self.expected["jobs"]
        self.user, self.operator = (
            User(lab, self.url, self.unpack(name, lab.folder(name)) / "client.conf")
            for name in ("user", "operator"))
        self.gateway = Gateway(lab, "site")
        self.unpack("site", self.gateway.dir, UNPRIVILEGED)
        lab.callback(self.gateway.stop)

    def unpack(self, name, folder, account=None):
        with tarfile.open(self.release / f"{name}.tar.gz") as archive:
            archive.extractall(folder)
        for path in [folder, *folder.rglob("*")]:
            if path.exists():
                give(path, account)
        for path in folder.glob("*.conf"):
            path.write_text(re.sub(r"(?m)^url = .*", f"url = {self.url}", path.read_text()))
        return folder

    def load_dump(self):
        run(tool("psql"), "--set=ON_ERROR_STOP=1", self.postgres.url,
            input=gzip.decompress((self.release / "database.sql.gz").read_bytes()))
        return self

    def in_place(self):
        """As if the database had never left its server."""
        self.postgres.sql("UPDATE gridspan.federation SET lineage = NULL")
        return self

    def restore(self):
        run(program("grid-metasched"), "restore", self.release / "centre.backup", "--config",
            self.config)
        return self

    def start(self, scheduler=True):
        argv = [program("grid-metasched"), "url", "--force", self.url, "--config", self.config]
        run(*argv)
        self.lab.callback(Api(self.config, self.port, self.lab.log("api"), None).start().stop)
        if scheduler:
            self.lab.daemon("scheduler", argv[0], "scheduler", *argv[-2:])
        return self


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def old(request, lab):
    return Revived(lab, request.param)


def known_part(now, then):
    """`now` without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: known_part(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list):
        return [known_part(*pair) for pair in zip(now, then)] + now[len(then):]
    return now


def check_whole(old):
    for path, then in old.expected["views"].items():
        assert known_part(old.operator.client.get(path), then) == then, path
    old.user.grid("fetch", old.jobs["done"], "--to=.")
    assert (old.user.folder / "made").read_text() == "carried\n"

    old.gateway.start()
    old.user.grid("release", old.jobs["held"])
    for name, text in [("spooled", "spooled"), ("child", "child"), ("held", "carried")]:
        assert len(old.user.finish(old.jobs[name])["attempts"]) == 1
        assert old.user.grid("logs", old.jobs[name]).stdout == f"{text}\n"
    until(lambda: not any(path.is_dir() for path in (old.gateway.dir / "spool").iterdir()))


def test_database_journal_spool_and_credentials_open_whole(old):
    check_whole(old.load_dump().in_place().start())
    assert old.operator.client.get("/v1/recovery")["recovery"] is None


def test_the_backup_is_restored_whole(old):
    check_whole(old.restore().start())


def test_a_dump_on_another_server_begins_a_recovery(old):
    assert old.load_dump().start(scheduler=False).operator.client.get("/v1/recovery")["recovery"]


def test_what_its_gateway_said_is_understood_and_answered_with_the_same_fields(old):
    old.load_dump().in_place().start()
    site = Client(old.url, old.user.client.authority, old.gateway.dir / "gateway.pem")
    text, tokens = (old.release / "protocol.jsonl").read_text(), {}
    for line in text.splitlines():
        for then, now in tokens.items():
            line = line.replace(then, now)
        path, request, then = json.loads(line).values()
        reply = site.post(path, request)
        assert reply.keys() >= then.keys() and reply.get("protocol") == then.get("protocol")
        for before, order in zip(then.get("orders", []), reply.get("orders", []), strict=True):
            tokens[before["token"]] = order["token"]
            assert known_part(order, before) == {**before, "token": order["token"]}
    assert old.user.grid("logs", old.jobs["child"]).stdout == "child\n"


@pytest.mark.parametrize("name, before, after, words", [
    ("journal/log", '"format":1', '"format":99', "has format 99"),
    ("spool/format", "1", "99", "another release's format"),
    ("gateway.pem", '"format":1', '"format":99', "later release")])
def test_a_later_format_is_refused_and_left_alone(lab, name, before, after, words):
    gateway = Revived(lab, RELEASES[-1]).gateway
    path = gateway.dir / name
    text = path.read_text().replace(before, after, 1)
    path.write_text(text)
    gateway.start()
    until(lambda: words in gateway.output())
    assert path.read_text() == text


def plugin_interface(header):
    """Its version, and each struct's declarations in order."""
    text = re.sub(r"(?s)/\*.*?\*/", "", header.read_text())
    structs = {name: ["".join(field.split()) for field in body.split(";")[:-1]]
               for name, body in re.findall(r"(?s)struct (\w+) \{(.*?)\};", text)}
    return int(re.search(r"GRIDSPAN_POLICY_VERSION (\d+)", text)[1]), structs


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_the_plugin_header_only_grows_at_the_ends_and_with_its_version(release):
    old_version, then = plugin_interface(release / "policy.h.txt")
    version, now = plugin_interface(ROOT / "metasched/engine/policy.h")
    assert then["gs_policy"][0] == "intversion"
    assert {name: now[name][:len(fields)] for name, fields in then.items()} == then
    assert all(now[name] == then[name] for name in ("gs_resources", "gs_load"))
    assert now == then or version > old_version
