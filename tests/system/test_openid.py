"""Signing in through OpenID providers, and the rules that make their people users."""
import concurrent.futures
import re
import time
import urllib.parse

import pytest

from harness import FULL, User, until
from harness.browser import Browser
from provider_support import CLIENT_SECRET, Key, PlayedProvider, RealProvider, Visitor
from signin_support import SESSION, Signed, bearer, true_cause, with_token

REFUSED = "/#/sign-in-failed/unauthenticated"
POLL = "POST", "/v1/providers/played/token", {"device_code": "device"}


@pytest.fixture(scope="module")
def centre(module_lab):
    centre = module_lab.centre(scheduler=False)
    centre.operator = centre.add_user("otto", "operator")
    for name in "alice", "bob", "carol":
        centre.invite_user(name)
    return centre


@pytest.fixture(scope="module")
def real(module_lab, centre):
    provider = RealProvider(module_lab, f"{centre.url}/v1/providers/campus/callback")
    secret, authority = provider.folder / "secret.txt", provider.folder / "ca.pem"
    secret.write_bytes(b"\xef\xbb\xbf" + CLIENT_SECRET.encode() + b"\r\n")
    authority.write_bytes(provider.certificate.replace("\n", "\r\n").encode())
    shown = centre.operator.grid(
        "admin", "provider", "add", "campus", "--issuer", provider.issuer,
        "--client-id", "gridspan", "--client-secret-file", secret, "--ca-file", authority,
        "--title", "Campus login").stdout
    assert provider.client["redirect_uris"][0] in shown
    provider.address = re.search(r"gridspan-centre\S+", shown)[0]
    centre.operator.grid("admin", "identity", "add", "alice", "--provider", "campus", "--claim",
                         "email=a.lice@example.org")
    return provider


@pytest.fixture(scope="module")
def shared_played(module_lab, centre):
    provider = PlayedProvider(module_lab)
    centre.admin.post("/v1/providers", provider.fields("played"))
    add_rule(centre, "alice", "ada")
    return provider


@pytest.fixture
def played(shared_played):
    shared_played.reset()
    return shared_played


def add_rule(centre, user, value, claim="sub", provider="played"):
    return centre.admin.post("/v1/identities", {"user": user, "provider": provider, "claim": claim,
                                                "value": value})["id"]


def visit(centre, provider, name="campus", halt=None):
    return Visitor(centre, provider, halt).open(f"{centre.url}/v1/providers/{name}/sign-in")


def signed_in(centre, visitor):
    return Signed(centre, {"Cookie": f"{SESSION}={visitor.cookies.get(SESSION)}"}).name


def present(centre, played, id_token):
    """A client with the token that the centre gives for it, or one that is nobody."""
    played.grant(id_token)
    reply = centre.nobody.request(*POLL)
    if reply.status == 200:
        return bearer(centre, reply.json["token"]["token"])
    assert (reply.code, reply.json["error"]["message"], reply.json["error"].get("detail")) == (
        "unauthenticated", "the sign-in was refused", None)
    return Signed(centre, {})


def test_a_browser_signs_in_with_a_real_provider_and_only_by_a_rule(centre, real):
    listed, = [one for one in centre.nobody.get("/v1/providers")["providers"]
               if one["name"] == "campus"]
    assert listed["title"] == "Campus login" and "client_id" not in listed
    assert CLIENT_SECRET not in str(centre.admin.get("/v1/providers/campus"))
    known = Visitor(centre, real).open(listed["sign_in_url"]).sign_in("a.lice")
    assert (known.url.removesuffix("#/"), signed_in(centre, known)) == (f"{centre.url}/", "alice")
    namesake = visit(centre, real).sign_in("alice")
    assert namesake.url.endswith(REFUSED) and SESSION not in namesake.cookies


def test_chromium_keeps_the_cookies_across_a_provider_on_another_site(centre, real, lab):
    browser = Browser(lab)
    browser.driver.get(centre.url)
    browser.press("Sign in with Campus login")
    browser.find("input[name=name]").send_keys("a.lice\n")
    browser.see("alice")
    assert browser.driver.current_url.startswith(centre.url) and browser.faults() == []
    assert browser.run("return document.cookie") == ""
    assert [cookie["name"] for cookie in browser.driver.get_cookies()] == [SESSION]


def test_a_code_is_good_once_and_only_in_the_browser_that_asked(centre, real):
    asking, other = (visit(centre, real, halt="/callback").sign_in("a.lice") for _ in range(2))
    callback, state = asking.url, re.search(r"state=[\w-]+", other.url)[0]
    # The last has the right state for its browser, so it is PKCE that refuses it.
    for visitor, url in ((Visitor(centre, real), callback), (other, callback),
                         (other, re.sub(r"state=[\w-]+", state, callback))):
        assert visitor.open(url).url.endswith(REFUSED) and SESSION not in visitor.cookies
    again = Signed(centre, {"Cookie": f"{SESSION}-sign-in={asking.cookies[SESSION + '-sign-in']}"})
    assert signed_in(centre, asking.open(callback)) == "alice"
    assert again.request("GET", callback.removeprefix(centre.url)).headers["Location"] == REFUSED


def test_grid_login_signs_in_with_a_real_provider_until_the_rule_goes(centre, real, played, lab):
    rule = centre.operator.json("admin", "identity", "add", "bob", "--provider", "campus",
                                "--subject", "b.ob")["id"]
    bob = User(lab, centre.url, lab.folder("bob") / "client.conf")
    assert "campus, played" in bob.grid("login", real.address, status=2).stderr
    login = bob.popen("login", real.address, "--provider", "campus")
    url, code = re.search(r"open (\S+) and confirm the code (.+)", login.stderr.readline()).groups()
    assert code in url and "Confirmed" in Visitor(centre, real).open(url).sign_in("b.ob").page
    assert login.wait(60) == 0, login.stderr.read()
    caller = bob.json("whoami")
    assert (caller["name"], caller["credential"], caller["scope"]) == ("bob", "token", "submit")
    made = bearer(centre, bob.grid("token", "add", "script").stdout.strip())
    browser = visit(centre, real).sign_in("b.ob")
    assert (made.name, signed_in(centre, browser)) == ("bob", "bob")
    assert re.search(rf"{rule} +bob +campus +- +sub +b\.ob",
                     centre.operator.grid("admin", "identity", "list").stdout)

    centre.operator.grid("admin", "identity", "remove", rule)
    assert (made.name, signed_in(centre, browser)) == (None, None)
    assert "wrong, expired or revoked" in bob.grid("whoami", status=1).stderr


def test_a_real_provider_goes_away_and_comes_back_with_another_key(centre, real):
    real.daemon.stop()
    assert visit(centre, real).url.endswith("/#/sign-in-failed/provider_failed")
    reply = centre.nobody.request("POST", "/v1/providers/campus/device")
    assert reply.code == "provider_failed" and "localhost" not in reply.body.decode()
    real.start(Key(name="second"))
    assert signed_in(centre, visit(centre, real).sign_in("a.lice")) == "alice"


def test_a_key_verifies_with_its_own_algorithm_and_no_other(centre, played):
    algorithms = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
    for algorithm in [*algorithms, "EdDSA"]:
        key = Key(algorithm)
        played.replies["/keys"] = {"keys": [{"kty": "oct", "k": "AA"}, key.public]}
        token = key.sign(played.claims())
        assert present(centre, played, token).name == "alice", algorithm
        swapped = key.sign(played.claims(name="Eve")).rpartition(".")[0] + token[token.rindex("."):]
        assert present(centre, played, swapped).name is None, algorithm
    key = Key()
    del key.public["alg"]
    played.replies["/keys"] = {"keys": [key.public]}
    assert [present(centre, played, key.sign(played.claims(), alg=algorithm, kid=None)).name
            for algorithm in ("RS256", "RS512", "PS256", "HS256", "none")] == ["alice", *4 * [None]]


def test_a_wrong_id_token_is_refused_in_the_same_words(centre, played):
    key, now, good = played.key, int(time.time()), played.key.sign(played.claims())
    stranger, weak, encrypting = Key("ES256"), Key(name="weak", bits=1024), Key("ES256", "other")
    played.replies["/keys"]["keys"] += [weak.public, {**encrypting.public, "use": "enc"}]
    for number, token in enumerate([
            *(key.sign(played.claims(**change)) for change in (
                {"iss": played.issuer + "/"}, {"aud": "other"}, {"aud": ["gridspan", "other"]},
                {"azp": "other"}, {"aud": None}, {"exp": now - 200}, {"exp": None},
                {"exp": str(now + 300)}, {"iat": now + 200}, {"nbf": now + 200}, {"sub": None},
                {"sub": ["ada"]}, {"sub": "Ada"}, {"sub": "ada\0"}, {"pad": "x" * 65536})),
            key.sign(played.claims(), crit=["x"]), key.sign(played.claims(), kid="unknown"),
            stranger.sign(played.claims(), jwk=stranger.public), weak.sign(played.claims()),
            encrypting.sign(played.claims()), "", "..", good[:-1], good + "=", good + ".x"]):
        assert present(centre, played, token).name is None, number
    for change in ({}, {"aud": ["gridspan"]}, {"aud": ["other", "gridspan"], "azp": "gridspan"},
                   {"exp": now - 30, "iat": now + 30.5}):
        assert present(centre, played, key.sign(played.claims(**change))).name == "alice"
    played.replies["/keys"] = {"keys": [stranger.public]}
    assert present(centre, played, good).name is None
    assert true_cause(centre, *POLL) == "provider played: the ID token's signature is wrong"


def test_an_id_token_of_another_sign_in_is_refused(centre, played):
    for right in False, None, True:
        visitor = visit(centre, played, "played", halt="/authorization")
        asked = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(visitor.url).query))
        played.grant(played.key.sign(played.claims(
            nonce={True: asked["nonce"], False: asked["state"], None: None}[right])))
        visitor.open(f"{asked['redirect_uri']}?code=c&state={asked['state']}&session_state=x")
        assert signed_in(centre, visitor) == ("alice" if right else None)


def test_rules_take_verified_addresses_and_lists_and_refuse_doubt(centre, played):
    add_rule(centre, "bob", "bob@example.org", "email")
    add_rule(centre, "carol", "optics", "groups")
    verified = {"email": "bob@example.org", "email_verified": True}

    def user(info=b"", **claims):
        played.replies["/userinfo"] = info
        id_token = played.key.sign(played.claims(**{"sub": "x", **claims}))
        return present(centre, played, id_token).name

    assert user(**verified) == user({"sub": "x", **verified}) == "bob"
    assert user(groups=["staff", "optics"]) == "carol"
    assert user(sub="ada", **verified) == "alice"
    assert [user(email="bob@example.org"), user({"sub": "y", **verified}),
            user({"sub": "x", "email": "bob@example.org"}, email_verified=True),
            user(groups="optics", **verified), user(other="optics")] == 5 * [None]
    assert 'no rule makes this identity a user: subject "x"' in true_cause(centre, *POLL)


def test_a_revoked_user_stays_out_until_there_is_a_new_rule(centre, played):
    centre.invite_user("dora")
    add_rule(centre, "dora", "d")
    id_token = played.key.sign(played.claims(sub="d"))
    before = present(centre, played, id_token)
    assert before.name == "dora"
    assert centre.admin.post("/v1/users/dora/revoke")["state"] == "revoked"
    assert present(centre, played, id_token).name is None
    add_rule(centre, "dora", "d")
    assert (before.name, present(centre, played, id_token).name) == (None, "dora")


def test_a_provider_vouches_only_for_its_own_rules_and_takes_them_along(centre, played):
    centre.admin.post("/v1/providers", played.fields("twin"))
    played.grant(played.key.sign(played.claims()))
    poll = "POST", "/v1/providers/twin/token", POLL[2]
    assert centre.nobody.request(*poll).code == "unauthenticated"
    add_rule(centre, "otto", "ada", provider="twin")
    token = bearer(centre, centre.nobody.call(*poll)["token"]["token"])
    child = with_token(centre, token, "child", "admin")
    assert child.get("/v1/whoami")["role"] == "operator"
    centre.operator.grid("admin", "provider", "remove", "twin")
    assert (token.name, child.name) == (None, None)


def test_the_clients_secret_goes_where_the_provider_takes_it(centre, played, lab):
    lab.callback(centre.admin.call, "PATCH", "/v1/providers/played",
                 {"client_secret": CLIENT_SECRET})
    assert centre.nobody.call(*POLL) == {"state": "pending"}
    played.metadata["token_endpoint_auth_methods_supported"] = ["client_secret_post"]
    assert "is empty" in centre.operator.grid("admin", "provider", "set", "played",
                                              "--client-secret-file", "/dev/null", status=1).stderr
    centre.nobody.call(*POLL)
    centre.operator.grid("admin", "provider", "set", "played", "--client-secret-file", "none")
    centre.nobody.call(*POLL)
    assert [form.get("client_secret") for form in played.forms[-3:]] == [None, CLIENT_SECRET, None]


def test_what_a_provider_answers_a_device_is_passed_on(centre, played):
    begin = "POST", "/v1/providers/played/device"
    assert centre.nobody.call(*begin)["url"] == f"{played.issuer}/confirm"
    played.replies["/device_authorization"]["verification_uri"] = "https://localhost/\x1b[2J"
    assert centre.nobody.request(*begin).code == "provider_failed"
    del played.metadata["device_authorization_endpoint"]
    assert centre.nobody.request(*begin).code == "unsupported"
    played.replies["/token"] = {"error": "slow_down"}
    assert centre.nobody.call(*POLL) == {"state": "slow_down"}
    for reply, code in (({"error": "expired_token"}, "unauthenticated"),
                        ({"error": "invalid_client"}, "provider_failed"),
                        ({"access_token": "alone"}, "provider_failed"),
                        (b"<html>", "provider_failed")):
        played.replies["/token"] = reply
        assert centre.nobody.request(*POLL).code == code


def test_a_provider_that_cannot_work_is_not_added(centre, played):
    def complaint(**changes):
        reply = centre.admin.request("POST", "/v1/providers", {**played.fields("new"), **changes})
        assert reply.code == "invalid_input"
        return reply.body.decode()

    assert "https://" in complaint(issuer=played.issuer.replace("https", "http"))
    assert "says that its issuer is" in complaint(issuer=played.issuer + "/")
    assert "HTTP status 404" in complaint(issuer=played.issuer + "/realm")
    assert "certificate" in complaint(authorities=centre.nobody.authority)
    assert "no key" in complaint(authorities=played.tls.read_text())
    assert "include openid" in complaint(scopes="openid,email")
    played.replies["/keys"] = {"keys": [Key(name="weak", bits=1024).public]}
    assert "publishes no" in complaint()
    played.replies["/keys"] = b" " * 2 ** 21
    assert "could not get an answer" in complaint()
    played.metadata["jwks_uri"] = f"http://localhost:{played.port}/keys"
    assert "no jwks_uri with HTTPS" in complaint()


def test_a_silent_provider_holds_up_only_its_own_sign_ins(centre, real, played):
    played.awake.clear()
    played.asked.clear()
    with concurrent.futures.ThreadPoolExecutor(20) as pool:
        polls = [pool.submit(centre.nobody.request, *POLL) for _ in range(20)]
        until(lambda: len(played.asked) >= 4)
        assert centre.admin.get("/v1/whoami") and centre.nobody.get("/v1/providers")
        assert centre.nobody.post("/v1/providers/campus/device")["user_code"]
        assert len(played.asked) == 4 and not any(poll.done() for poll in polls)
        if FULL:
            assert {poll.result(15).code for poll in polls} == {"provider_failed"}
        centre.api.stop()
        centre.api.start()
