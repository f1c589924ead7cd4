"""Outside certificate authorities, their revocation lists, and RFC 3820 proxies."""
import contextlib
import json
import os
import pty
import re
import subprocess
import termios
import time
import types
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from harness import Client, User, needs_root, openapi, program, run, until
from harness.client import exchange, new_key
from harness.played import PlayedSite, submit
from harness.processes import popen_options
from outside_support import (DER, Holder, grid_proxy_init, igtf_folder, key_pem, name, new_rsa,
                             person, write_private)
from signin_support import new_link, redeem, true_cause, with_session, with_token

VAGUE = {"code": "unauthenticated", "message": "the certificate is not accepted by this federation",
         "hint": "Ask an operator, who can see why in the audit log, or send a new invitation."}


class Grid:
    """A centre that trusts a root and its intermediate as "igtf", and knows Ada by her subject."""

    def __init__(self, lab):
        self.lab, self.centre, self.files = lab, lab.centre(scheduler=False), lab.folder("keys")
        self.operator = self.centre.add_user("otto", "operator")
        self.key = new_rsa()
        self.root = Holder(person("Root"), ca=True)
        self.issuing = Holder(person("Issuing"), self.root, ca=True)
        self.trusted = igtf_folder(lab.folder("certificates"), [self.root, self.issuing])
        added = self.admin("authority", "add", "igtf", self.trusted)
        self.address = re.search(r"gridspan-centre\.[\w.-]+", added.stderr)[0]
        self.centre.invite_user("ada")
        self.ada = self.issue(person("Ada Lovelace"))
        self.admin("identity", "add", "ada", "--authority", "igtf", "--subject",
                   "/DC=org/DC=lab/CN=Ada Lovelace")

    def admin(self, *args, **options):
        return self.operator.grid("admin", *args, **options)

    def issue(self, subject, issuer=None, **options):
        return Holder(subject, issuer or self.issuing, key=self.key, **options)

    def rule(self, subject, user="ada", authority="igtf"):
        return self.centre.admin.post("/v1/identities",
                                      {"user": user, "authority": authority, "value": subject})

    def client(self, shown, *chain):
        path = shown.file(self.files, *chain) if isinstance(shown, Holder) else shown
        return Client(self.centre.url, self.centre.nobody.authority, path)

    def who(self, shown, *chain):
        return self.client(shown, *chain).call("GET", "/v1/whoami")["name"]

    def proxy(self, *options, of=None):
        return grid_proxy_init(of or self.ada.file(self.files), self.trusted, *options)

    def refusal(self, shown, *chain):
        """Asserts that the caller is told nothing, and returns the audit log's cause."""
        self.centre.sql("DELETE FROM audit WHERE kind = 'refusal'")
        client = self.client(shown, *chain)
        error = client.request("GET", "/v1/whoami").json["error"]
        leaf = x509.load_pem_x509_certificate(client.credentials.read_bytes())
        credential = "outside_certificate " + leaf.fingerprint(SHA256()).hex()[:16]
        assert {key: value for key, value in error.items() if value} == VAGUE
        return until(lambda: self.centre.sql(
            "SELECT cause FROM audit WHERE credential = %s AND action = 'GET /v1/whoami'",
            credential))[0][0]

    def write(self, filename, data):
        (self.files / filename).write_bytes(data)
        return self.files / filename

    def campus(self, title):
        """Another authority, without a list, and a certificate from it that is Ada's."""
        root = Holder(name(f"CN={title}"), ca=True, key=self.root.key)
        added = self.admin("authority", "add", title, self.write("root.pem", root.pem))
        self.rule("CN=Ada", authority=title)
        return types.SimpleNamespace(root=root, ada=self.issue(name("CN=Ada"), root), added=added)

    def newcomer(self):
        return User(self.lab, self.centre.url, self.lab.folder("user") / "client.conf")


@pytest.fixture(scope="module")
def grid(module_lab):
    return Grid(module_lab)


def test_a_certificate_and_real_proxies_of_it_sign_in(grid):
    caller = grid.client(grid.ada).call("GET", "/v1/whoami")
    assert (caller["name"], caller["role"], caller["credential"]) \
        == ("ada", "user", "outside_certificate")
    proxy = grid.proxy()
    assert grid.who(grid.ada, grid.issuing, grid.root) == "ada"
    assert grid.who(proxy) == grid.who(grid.proxy(of=proxy)) == "ada"
    (authority,) = grid.operator.json("admin", "authority", "list")
    assert [(one["subject"], one["state"], one["subjects"]) for one in authority["certificates"]] \
        == [(f"CN={cn},DC=lab,DC=org", "trusted", ["/DC=org/DC=lab/*"])
            for cn in ("Issuing", "Root")]
    openapi.check_reply("GET", "/v1/authorities",
                        grid.centre.admin.request("GET", "/v1/authorities"))


def test_a_limited_proxy_only_reads_even_through_a_full_one(grid):
    limited = grid.proxy("-limited")
    first = types.SimpleNamespace(certificate=x509.load_pem_x509_certificate(limited.read_bytes()))
    first.key = load_pem_private_key(limited.read_bytes(), None)
    full = write_private(grid.files / "full", Holder.proxy(first).pem + limited.read_bytes())
    for client in (grid.client(limited), grid.client(full)):
        assert client.call("GET", "/v1/jobs")["jobs"] == []
        for path in ("/v1/jobs", "/v1/tokens", "/v1/sign-in-links"):
            assert client.request("POST", path).code == "forbidden"


def test_proxies_that_do_not_carry_their_issuers_rights_are_refused(grid):
    assert "independent" in grid.refusal(grid.proxy("-independent"))
    assert "unknown policy 1.2.3.4" in grid.refusal(
        grid.proxy("-policy", grid.write("policy", b"x"), "-pl", "1.2.3.4"))
    assert "CA" in grid.refusal(grid.proxy("-old"))
    last = grid.ada.proxy(path_length=0)
    assert grid.who(last, grid.ada) == grid.who(grid.proxy("-path-length", "0")) == "ada"
    assert "path length" in grid.refusal(last.proxy(), last, grid.ada)
    mallory = grid.issue(person("Mallory"))
    assert "subject name" in grid.refusal(mallory.proxy(subject=person("Ada Lovelace")), mallory)
    assert "CA" in grid.refusal(grid.issue(person("Ada Lovelace"), mallory), mallory)


def test_a_proxy_expires_on_a_connection_that_is_kept(grid):
    client = grid.client(grid.ada.proxy(seconds=3), grid.ada)
    with contextlib.closing(client.connect()) as connection:
        assert exchange(connection, "GET", "/v1/whoami").status == 200
        socket = connection.sock
        until(lambda: exchange(connection, "GET", "/v1/whoami").status == 401)
        assert exchange(connection, "GET", "/v1/whoami").json["error"]["message"] \
            == "the certificate has expired"
        assert connection.sock is socket


def test_a_name_alone_makes_no_one_a_member(grid):
    grid.centre.enrol(grid.centre.invite_site("north"))
    real = x509.load_pem_x509_certificate(grid.centre.admin.credentials.read_bytes())
    campus = grid.campus("names")
    grid.admin("authority", "crl", "names", grid.write("crl", campus.root.crl()))
    for subject in (real.subject, name("O=Gridspan", "OU=site", "CN=north"), name("CN=ada"),
                    person("Ada Lovelace")):
        assert grid.refusal(grid.issue(subject, campus.root)) \
            == "no rule of the authority names has this subject"
    stranger = Holder(person("Issuing"), ca=True, key=grid.key)
    assert grid.refusal(grid.issue(person("Ada Lovelace"), stranger), stranger)
    assert "not a trusted" in grid.refusal(Holder(person("Ada Lovelace"), key=grid.key))
    assert grid.centre.admin.request("POST", "/v1/identities", {
        "user": "north", "authority": "igtf", "value": "CN=north"}).code == "not_found"
    grid.admin("authority", "remove", "names")
    assert "not a trusted" in grid.refusal(campus.ada)


def test_the_signing_policy_confines_an_authority(grid):
    grid.rule("/DC=com/CN=Ada")
    assert "outside the signing policy" in grid.refusal(grid.issue(name("DC=com", "CN=Ada")))


def test_a_policy_is_never_lost_and_a_bad_file_stops_no_list(grid):
    root = Holder(person("Tidy"), ca=True, key=grid.key)
    folder = igtf_folder(grid.lab.folder(), [root], '"/DC=a/*" "/DC=b c/*"')
    (policy,) = folder.glob("*.signing_policy")
    text = policy.read_bytes()
    for wrong, cause in ((b"", "names none"), (text.replace(b"Tidy", b"Typo"), "names none"),
                         (text + b"neg_rights globus CA:sign", "signing_policy:5: ")):
        policy.write_bytes(wrong)
        assert cause in grid.admin("authority", "add", "tidy", folder, status=1).stderr
    policy.write_bytes(text.replace(b"\n", b"\r"))
    (added,) = grid.operator.json("admin", "authority", "add", "tidy", folder)["certificates"]
    assert added["subjects"] == ["/DC=a/*", "/DC=b c/*"]
    (folder / "00000000.r0").touch()
    policy.with_suffix(".r0").write_bytes(root.crl(age=0, seconds=9 * 86400))
    updated = grid.admin("authority", "crl", "tidy", folder, "--json", status=1)
    assert "00000000.r0 holds no" in updated.stderr
    assert json.loads(updated.stdout)["certificates"][0]["crl_expires_at"] > added["crl_expires_at"]
    assert "1000" in grid.centre.admin.request("PUT", "/v1/authorities/tidy", {
        "certificates": [{}] * 1001}).json["error"]["message"]


def test_it_cannot_become_anything_lasting(grid):
    grid.rule("/DC=org/DC=lab/CN=Otto", "otto")
    otto = grid.client(grid.issue(person("Otto")))
    assert otto.call("GET", "/v1/whoami")["role"] == "operator"
    assert otto.request("POST", "/v1/renew", {"csr": new_key()[1]}).code == "forbidden"
    assert otto.request("POST", "/v1/users/otto/invite").code == "forbidden"
    short, shorter = grid.ada.proxy(seconds=600), grid.ada.proxy(seconds=300)
    out_of_order = grid.client(shorter.proxy(seconds=86400), grid.ada, shorter)
    for client, most in ((grid.client(short, grid.ada), 600), (out_of_order, 300)):
        client.post("/v1/tokens", {"name": f"t{most}", "scope": "read"})
        ((left,),) = grid.centre.sql("SELECT extract(epoch FROM expires_at) FROM passes"
                                     " WHERE name = %s", f"t{most}")
        assert most - 60 < float(left) - time.time() <= most


def test_a_list_reaches_the_links_sessions_and_tokens_of_a_certificate(grid):
    campus, centre = grid.campus("college"), grid.centre

    def update(age, **options):
        grid.admin("authority", "crl", "college",
                   grid.write("ca.crl", campus.root.crl(age=age, **options)))
    update(900)
    maker = grid.client(campus.ada.proxy(), campus.ada)
    token, session = with_token(centre, maker, "first"), with_session(centre, maker)
    heirs = [token, session, with_token(centre, session, "second"), with_session(centre, token)]
    link = new_link(token)
    spared = with_token(centre, grid.client(grid.issue(name("CN=Ada"), campus.root)), "spared")
    assert [heir.name for heir in heirs] == ["ada"] * 4
    update(800, seconds=-5)
    assert spared.name is None
    campus.root.revoked.append(campus.ada)
    update(700)
    assert [heir.name for heir in heirs] == [None] * 4
    assert (redeem(centre, link).status, spared.name) == (401, "ada")
    assert true_cause(centre, "GET", "/v1/whoami", None, token.headers) == (
        "it came of an outside certificate of ada: "
        "a certificate of the chain was revoked by CN=college")
    other = Holder(name("CN=Other"), ca=True, key=grid.key)
    grid.admin("authority", "set", "college", grid.write("root.pem", other.pem))
    assert spared.name is None


def test_lists_fail_closed_and_never_go_back(grid):
    campus = grid.campus("campus")

    def update(data, **options):
        return grid.admin("authority", "crl", "campus", grid.write("ca.crl", data), **options)
    assert "no one can sign in by CN=campus: no revocation list" in campus.added.stderr
    assert grid.refusal(campus.ada) == "there is no revocation list of CN=campus"
    assert "stale" in update(campus.root.crl(age=900, seconds=-5)).stderr
    assert grid.refusal(campus.ada) == "the revocation list of CN=campus is stale"
    clean = campus.root.crl(age=600, encoding=DER)
    update(clean)
    with contextlib.closing(grid.client(campus.ada).connect()) as connection:
        assert exchange(connection, "GET", "/v1/whoami").status == 200
        campus.root.revoked.append(campus.ada)
        update(b"\xef\xbb\xbf" + campus.root.crl(age=300).replace(b"\n", b"\r\n"))
        assert exchange(connection, "GET", "/v1/jobs").status == 401
    forged = Holder(name("CN=campus"), ca=True, key=grid.key).crl(age=0)
    for data, reason in ((clean, "has a later one"), (forged, "certificates signed it"),
                         (campus.root.crl(age=-600), "in the future")):
        assert reason in update(data, status=1).stderr
    grid.admin("authority", "set", "campus", grid.write("root.der", campus.root.certificate
                                                        .public_bytes(DER)))
    assert "revoked by CN=campus" in grid.refusal(campus.ada.proxy(), campus.ada)
    metrics = grid.centre.admin.request("GET", "/v1/metrics").body.decode()
    expiry = metrics.partition('crl_expiry_timestamp_seconds{authority="campus"}')[2].split()[0]
    assert float(expiry) == pytest.approx(time.time() + 86400, abs=120)


def test_a_revoked_intermediate_takes_its_certificates_with_it(grid):
    campus = grid.campus("deep")
    middle = Holder(name("CN=middle"), campus.root, ca=True, key=grid.issuing.key)
    ada = grid.issue(name("CN=Ada"), middle)
    grid.admin("authority", "crl", "deep", grid.write("crl", campus.root.crl()))
    assert grid.refusal(ada, middle) == "there is no revocation list of CN=middle"
    grid.admin("authority", "set", "deep",
               grid.write("all.pem", middle.pem + campus.root.pem + middle.crl()))
    assert grid.who(ada) == "ada"
    campus.root.revoked.append(middle)
    grid.admin("authority", "crl", "deep", grid.write("crl", campus.root.crl(age=0)))
    assert "revoked by CN=deep" in grid.refusal(ada)


def test_wrong_files_are_refused_with_their_cause(grid):
    for data, cause in ((grid.ada.pem, "is not an authority's"), (b"hello", "holds no certificate"),
                        (grid.issuing.pem, "the issuer of CN=Issuing,DC=lab,DC=org is missing"),
                        (grid.root.pem, "another outside authority has"),
                        (grid.root.pem + grid.issuing.pem[:-90], "damaged"),
                        (grid.root.crl(), "found no certificate")):
        assert cause in grid.admin("authority", "add", "bad", grid.write("bad.pem", data),
                                   status=1).stderr
    assert "bad" not in {one["name"] for one in grid.operator.json("admin", "authority", "list")}


@pytest.mark.parametrize("parts, typed", [
    (["CN=host/n1.lab.org"], "/CN=host/n1.lab.org"),
    (["O=Lab, Inc.", "CN=A+B"], "/O=Lab, Inc./CN=A+B"),
    (["CN=Zoë", "E=z@lab.org"], "/CN=Zo\\xC3\\xAB/Email=z@lab.org"),
    (["O=Lab, Inc.", "CN=张伟"], "cn=张伟, O=Lab\\, Inc., DC=lab, DC=org"),
    (["UID=zoe", "CN=Zoë"], "subject=CN=Zo\\C3\\AB,UID=zoe,DC=lab,DC=org")])
def test_a_subject_may_be_written_in_either_form(grid, parts, typed):
    grid.rule("/DC=org/DC=lab" + typed if typed[0] == "/" else typed)
    assert grid.who(grid.issue(name("DC=org", "DC=lab", *parts))) == "ada"


def test_a_subject_that_only_prints_alike_is_another(grid):
    grid.rule("/DC=org/DC=lab/OU=staff/CN=Bo")
    assert "no rule" in grid.refusal(grid.issue(name("DC=org", "DC=lab", "OU=staff/CN=Bo")))
    assert "-nameopt RFC2253" in grid.admin("identity", "add", "ada", "--authority", "igtf",
                                            "--subject", "DC = org, CN = Bo", status=1).stderr


def test_a_grid_mapfile_is_imported(grid):
    for user in ("ben", "gone"):
        grid.centre.invite_user(user)
    grid.centre.admin.post("/v1/users/gone/revoke")
    text = ('\ufeff# people\r\n\r\n"/DC=org/DC=lab/CN=Ben \\"B\\" Bitdiddle"\tben,ada\r\n'
            '/DC=org/DC=lab/CN=ben2 ben # spare\r\n"/DC=org/DC=lab/CN=Ada Lovelace" ada\r\n'
            '"/DC=org/CN=Pool" .atlas\r\n"/atlas/Role=production" ben\r\n"/CN=X" nemo\r\n'
            '"/CN=Gone" gone\r\n"/DC=org/DC=lab/CN=Ada Lovelace" ben\r\n')

    def load(text, *args):
        return grid.admin("identity", "import", grid.write("grid-mapfile", text.encode()),
                          "--authority", "igtf", *args, status=1)
    assert "grid-mapfile:11: " in load(text + '"/CN=unclosed ben').stderr
    done = load(text)
    assert "rules added: 2; there already: 1; lines skipped: 5" in done.stderr
    for line, cause in ((6, "pool"), (7, "VOMS"), (8, "nemo"), (9, "revoked"), (10, "for ada")):
        assert cause in done.stderr.partition(f"grid-mapfile:{line}: ")[2].splitlines()[0]
    assert grid.who(grid.issue(person('Ben "B" Bitdiddle'))) == "ben"
    assert '"added": 0' in load(text, "--json").stdout


def test_grid_signs_in_with_whichever_proxy_is_current(grid):
    user, proxy = grid.newcomer(), grid.proxy()
    env = {"X509_USER_PROXY": proxy}
    stranger = {"X509_USER_PROXY": grid.issue(person("Stranger")).file(grid.files)}
    assert "not accepted" in user.grid("login", grid.address, "--grid", env=stranger,
                                       status=1).stderr
    assert not user.config.exists()
    assert "signed in as ada" in user.grid("login", grid.address, "--grid", env=env).stderr
    assert not any("PRIVATE" in path.read_text() for path in user.config.parent.iterdir())
    write_private(proxy, grid.ada.proxy(seconds=-5).file(grid.files, grid.ada).read_bytes())
    assert "grid-proxy-init" in user.grid("jobs", env=env, status=1).stderr
    grid.proxy().rename(proxy)
    assert user.json("whoami", env=env)["name"] == "ada"
    proxy.chmod(0o644)
    assert "not yours alone" in user.grid("jobs", env=env, status=1).stderr


def open_files(pid):
    with contextlib.suppress(FileNotFoundError):
        return [os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()]
    return []


def test_a_long_wait_outlasts_a_proxy_that_is_replaced(grid):
    user, proxy = grid.newcomer(), grid.proxy()
    env = {"X509_USER_PROXY": proxy}
    user.grid("login", grid.address, "--grid", env=env)
    PlayedSite(grid.centre, "south")
    job = submit(grid.client(grid.ada), spec={"hold": True})
    fresh = grid.proxy()
    short = grid.ada.proxy(seconds=4).file(grid.files, grid.ada)
    shown = grid.client(short)
    short.rename(proxy)
    waiting = user.popen("wait", job, env=env)
    until(lambda: any(link.startswith("socket:") for link in open_files(waiting.pid)))
    fresh.rename(proxy)
    until(lambda: shown.request("GET", "/v1/whoami").status == 401)
    grid.centre.admin.post("/v1/jobs/cancel", {"ids": [job]})
    assert "cancelled" in "".join(waiting.communicate(timeout=60))


@needs_root
def test_the_proxy_is_found_in_tmp(grid):
    uid = 3_000_000 + os.getpid()
    user, proxy = grid.newcomer(), f"/tmp/x509up_u{uid}"
    with open(proxy, "xb") as file:
        grid.lab.callback(os.unlink, proxy)
        file.write(grid.proxy().read_bytes())
    os.chmod(proxy, 0o600)
    os.chown(proxy, uid, uid)
    assert "signed in as ada" in run(
        "setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups", program("grid"), "login",
        grid.address, "--grid", env={"GRID_CONFIG": user.config, "X509_USER_PROXY": None}).stderr


def at_terminal(user, typed, *args):
    """Runs `grid` on a terminal of its own, and answers its one question. Returns all it showed."""
    ours, theirs = pty.openpty()
    process = subprocess.Popen(["setsid", "--ctty", "--wait", program("grid"), *args],
                               stdin=theirs, stdout=theirs, stderr=theirs,
                               **popen_options(None, {"GRID_CONFIG": user.config}))
    os.close(theirs)
    shown = b""
    with process, open(ours, "r+b", 0) as terminal, contextlib.suppress(OSError):
        while True:
            shown += terminal.read(1000)
            if shown.endswith(b"userkey.pem: "):
                until(lambda: not termios.tcgetattr(ours)[3] & termios.ECHO)
                terminal.write(typed + b"\n")
    return shown.decode()


def test_an_encrypted_key_is_asked_for_once_and_never_stored(grid):
    user = grid.newcomer()
    key = write_private(grid.files / "userkey.pem", key_pem(grid.ada.key, b"open sesame"))
    login = ("login", grid.address, "--certificate", grid.write("usercert.pem", grid.ada.pem),
             "--key", key)
    assert "does not open the key" in at_terminal(user, b"wrong one", *login)
    shown = at_terminal(user, b"open sesame", *login)
    assert "signed in as ada" in shown and shown.count("Passphrase") == 1 and "sesame" not in shown
    assert "no terminal gave its passphrase" in run(
        "setsid", "--wait", program("grid"), "jobs", env={"GRID_CONFIG": user.config},
        status=1).stderr
