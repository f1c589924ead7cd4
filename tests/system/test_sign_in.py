"""Links, sessions and API tokens at the gate."""
import concurrent.futures
import contextlib
import itertools
import json
import re
import select
import socket

import pytest

from harness import User, openapi, run, until
from harness.client import exchange, new_key
from harness.played import PlayedSite, node, submit
from signin_support import (FROM_PORTAL, SESSION, Signed, bearer, cookies, new_link, redeem,
                            request_from, true_cause, with_cookie, with_session, with_token)

NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def centre(module_lab):
    centre = module_lab.centre()
    centre.set("site.timeout", "1h")
    PlayedSite(centre, "site", node(cpus=4))
    return centre


def fresh(stem="name"):
    return f"{stem}{next(NUMBERS)}"


def member(centre, role="user"):
    name = fresh(role)
    return name, centre.enrol(centre.invite_user(name, role))


@pytest.fixture(params=["token", "session"])
def sign_in(request, centre):
    def by_token(maker):
        return with_token(centre, maker, fresh(), maker.get("/v1/whoami")["scope"])
    return by_token if request.param == "token" else lambda maker: with_session(centre, maker)


def test_grid_portal_prints_a_link_that_signs_in_once(centre):
    alice = centre.add_user("alice")
    link = re.fullmatch(re.escape(centre.url) + r"/#/sign-in/([0-9a-f]{64})\n",
                        alice.grid("portal").stdout)[1]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        first, *others = sorted(pool.map(lambda _: redeem(centre, link), range(4)),
                                key=lambda reply: reply.status)
    assert [reply.code for reply in others] == 3 * ["unauthenticated"]
    cookie = cookies(first)[SESSION]
    assert (cookie["secure"], cookie["httponly"], cookie["samesite"], cookie["path"],
            cookie["domain"]) == (True, True, "Strict", "/", "")
    assert 12 * 3600 - 60 < int(cookie["max-age"]) <= 12 * 3600
    browser, other = with_cookie(centre, first), with_session(centre, alice.client)
    caller = browser.get("/v1/whoami")
    assert (caller["name"], caller["credential"], caller["scope"]) == ("alice", "session", "submit")

    assert cookies(browser.request("DELETE", "/v1/session"))[SESSION]["max-age"] == "0"
    assert (browser.name, other.name) == (None, "alice")
    unused = new_link(alice.client)
    alice.grid("portal", "--sign-out")
    assert (other.name, redeem(centre, unused).status) == (None, 401)


def test_only_hashes_are_stored_and_one_kind_of_secret_is_not_another(centre):
    _, user = member(centre)
    link, session = new_link(user), cookies(redeem(centre, new_link(user)))[SESSION].value
    token = user.post("/v1/tokens", {"name": "t"})["token"]
    stored = str(centre.sql("SELECT p::text FROM passes p"))
    assert not [secret for secret in (link, session, token[-64:]) if secret in stored]
    assert [bearer(centre, secret).name for secret in (link, session)] == [None, None]
    assert [Signed(centre, {"Cookie": f"{SESSION}={secret}"}).name
            for secret in (link, token)] == [None, None]
    assert [redeem(centre, secret).status for secret in (session, token)] == [401, 401]


def test_a_refusal_does_not_say_what_is_wrong_with_a_secret(centre):
    name, user = member(centre)
    expired, removed = with_token(centre, user, "expired"), with_token(centre, user, "removed")
    session, link = with_session(centre, user), new_link(user)
    user.call("DELETE", "/v1/tokens/removed")
    centre.sql("UPDATE passes SET expires_at = now()"
               " WHERE user_id = (SELECT id FROM members WHERE name = %s)", name)
    for alike in ([expired, removed, bearer(centre, "wrong"), bearer(centre, "\xff" * 4000),
                   Signed(centre, {"Authorization": "Basic YTpi"})],
                  [session, Signed(centre, {"Cookie": f"{SESSION}="})]):
        replies = [client.request("GET", "/v1/whoami") for client in alike]
        assert {(reply.status, reply.body) for reply in replies} == {(401, replies[0].body)}
    assert redeem(centre, link).body == redeem(centre, "wrong").body
    assert [true_cause(centre, "GET", "/v1/jobs", None, client.headers)
            for client in (expired, session, removed)] == [
                f"the token of {name} has expired", f"the session of {name} has expired",
                "the token is unknown, or has been ended"]
    assert true_cause(centre, "POST", "/v1/session", {"link": link},
                      FROM_PORTAL) == f"the sign-in link of {name} has expired"
    assert [token["state"] for token in user.get("/v1/tokens")["tokens"]] == ["expired"]
    assert with_token(centre, user, "expired").name == name


def test_another_sites_page_cannot_act_for_a_browser(centre):
    _, user = member(centre)
    browser = with_session(centre, user)
    bare = Signed(centre, {"Cookie": browser.headers["Cookie"]})
    assert bare.name and bare.request("POST", "/v1/sign-in-links").code == "forbidden"
    for foreign in ({"Origin": "https://127.0.0.1:1"}, {"Origin": "null"},
                    {"Origin": centre.url.replace("https", "http")},
                    {"Sec-Fetch-Site": "same-site"}, {"Sec-Fetch-Site": "cross-site"}):
        for client in browser, user:
            assert client.request("POST", "/v1/sign-in-links", None, foreign).code == "forbidden"
            assert client.request("GET", "/v1/jobs", None, foreign).code == "forbidden"
    own = {"Origin": centre.url, "Sec-Fetch-Site": "same-origin"}
    link = browser.request("POST", "/v1/sign-in-links", None, own).json["url"][-64:]
    assert redeem(centre, link, {}).code == "forbidden"
    assert redeem(centre, link, {**FROM_PORTAL, "Origin": "null"}).code == "forbidden"
    assert redeem(centre, link, {**FROM_PORTAL, **own}).status == 200
    asked = browser.request("OPTIONS", "/v1/jobs", None, {"Origin": "https://127.0.0.1:1"})
    assert asked.status == 405 and "access-control" not in str(asked.headers).lower()


def test_every_reply_has_the_headers_that_guard_a_browser(centre):
    for client, path in itertools.product((centre.admin, centre.nobody), ("/v1/jobs", "/none")):
        headers = client.request("GET", path).headers
        policy = headers["Content-Security-Policy"].split("; ")
        assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'",
                "base-uri 'none'"} <= set(policy) and "unsafe" not in str(policy)
        assert [headers.get_all(name) for name in (
            "Cache-Control", "X-Content-Type-Options", "Referrer-Policy",
            "Cross-Origin-Resource-Policy")] == [
                ["no-store"], ["nosniff"], ["same-origin"], ["same-origin"]]


def test_a_token_serves_curl_and_grid(centre, lab):
    bob = centre.add_user("bob")
    token = bob.grid("token", "add", "nightly", "--scope", "submit", "--lifetime", "2h").stdout
    by_curl = run("curl", "-sS", "--cacert", bob.config.with_suffix(".authority.pem"), "-H",
                  f"Authorization: Bearer {token.strip()}", f"{centre.url}/v1/whoami")
    assert json.loads(by_curl.stdout)["name"] == "bob"

    robot = User(lab, centre.url, lab.folder("robot") / "client.conf")
    robot.grid("login", token)
    assert robot.config.with_suffix(".pem").stat().st_mode & 0o077 == 0
    job = robot.submit("--hold", "--", "true")
    assert bob.job(job)["user"] == "bob"

    reading = {"GRID_TOKEN": bob.grid("token", "add", "board").stdout}
    assert bob.json("show", job, env=reading)["state"] == "held"
    assert "may only read" in bob.grid("cancel", job, env=reading, status=1).stderr
    assert "GRID_TOKEN" in bob.grid("jobs", env={"GRID_TOKEN": token[:-9]}, status=1).stderr
    assert [(row["name"], row["scope"], bool(row["used_at"])) for row in bob.json("token", "list")
            ] == [("board", "read", True), ("nightly", "submit", True)]
    assert re.search(r"^nightly +submit +active", bob.grid("token", "list").stdout, re.M)

    bob.grid("token", "remove", "nightly")
    assert "wrong, expired or revoked" in robot.grid("jobs", status=1).stderr


@pytest.mark.parametrize("size", [100_000, 2_000_000])
def test_a_new_token_may_begin_with_a_large_body(centre, size):
    body = b'{"jobs": [{"command": ["true"], "hold": true}]}'.ljust(size)
    assert with_token(centre, centre.admin, fresh()).post("/v1/jobs", body)["jobs"]
    with contextlib.closing(centre.nobody.connect()) as connection:
        assert exchange(connection, "POST", "/v1/jobs", body if size < 2 ** 20 else None, {
            "Authorization": "Bearer wrong", "Content-Length": str(size)}).status == 401


def test_a_scope_holds_on_every_route(centre):
    _, operator = member(centre, "operator")
    tokens = {scope: with_token(centre, operator, scope, scope)
              for scope in ("read", "submit", "monitor")}
    only_reading = ("/wait", "}/chunks", "/check", "/inspect")
    with contextlib.closing(centre.nobody.connect()) as connection:
        for (method, pattern), operation in openapi.operations().items():
            roles = operation["x-roles"]
            allowed = {
                "submit": "user" in roles,
                "read": "user" in roles and (method == "GET" or pattern.endswith(only_reading)),
                "monitor": pattern in ("/v1/whoami", "/v1/metrics")}
            for scope, client in tokens.items() if "nobody" not in roles else ():
                # The gate comes first, and then this query is refused before anything is done.
                reply = exchange(connection, method, re.sub(r"{\w+}", "1", pattern) + "?unknown",
                                 None, client.headers)
                assert reply.code == ("invalid_input" if allowed[scope] else "forbidden"), (
                    scope, method, pattern)


def test_an_operators_rights_take_both_the_role_and_the_scope(centre):
    (name, operator), (_, user) = member(centre, "operator"), member(centre)
    path = f"/v1/jobs/{submit(user, spec={'hold': True})}"
    admin, plain = (with_token(centre, operator, scope, scope) for scope in ("admin", "submit"))
    assert [client.request("GET", path).code for client in (admin, plain)] == [None, "not_found"]
    assert with_session(centre, plain).get("/v1/whoami")["role"] == "user"
    for maker, scope in itertools.product((plain, user), ("admin", "monitor")):
        reply = maker.request("POST", "/v1/tokens", {"name": "wider", "scope": scope})
        assert reply.code == "forbidden"
    assert user.request("GET", f"/v1/tokens?user={name}").code == "forbidden"
    centre.admin.call("DELETE", f"/v1/tokens/submit?user={name}")
    centre.admin.call("PATCH", f"/v1/users/{name}", {"role": "user"})
    assert (plain.name, admin.request("GET", path).code) == (None, "not_found")


def test_nothing_outlives_the_token_that_made_it(centre):
    _, user = member(centre)
    parent = with_token(centre, user, "parent", lifetime_s=3600)
    longer = parent.request("POST", "/v1/tokens", {"name": "longer", "lifetime_s": 3601})
    assert longer.code == "forbidden" and "outlive" in longer.json["error"]["detail"]
    child, session = with_token(centre, parent, "child"), with_session(centre, parent)
    family = [parent, child, session, with_token(centre, session, "grandchild")]
    assert len({client.get("/v1/whoami")["expires_at"] for client in family}) == 1
    link = new_link(child)
    user.call("DELETE", "/v1/tokens/parent")
    assert {client.name for client in family} == {None} and redeem(centre, link).status == 401


def test_only_a_certificate_gives_a_certificate_or_an_operators_rights(centre, sign_in):
    name, operator = member(centre, "operator")
    client, newcomer = sign_in(operator), fresh()
    assert client.post("/v1/users", {"name": newcomer})["invitation"]
    assert client.post(f"/v1/users/{newcomer}/invite")["invitation"]
    for request in [("POST", "/v1/renew", {"csr": new_key()[1]}),
                    ("POST", f"/v1/users/{name}/invite"),
                    ("POST", "/v1/users", {"name": fresh(), "role": "operator"}),
                    ("PATCH", f"/v1/users/{newcomer}", {"role": "operator"}),
                    ("POST", "/v1/identities", {"user": name, "provider": "p", "value": "v"}),
                    ("POST", "/v1/providers", {"name": "p"}),
                    ("PATCH", "/v1/providers/p", {"client_id": "other"}),
                    ("PUT", "/v1/settings/portal.url", {"value": "https://portal.test"})]:
        assert client.request(*request).code == "forbidden", request


def test_a_revocation_ends_the_next_request_and_a_parked_one(centre, sign_in):
    name, user = member(centre)
    client, link = sign_in(user), new_link(user)
    job = submit(client, spec={"hold": True})
    with contextlib.closing(client.connect()) as parked:
        parked.request("POST", "/v1/jobs/wait", json.dumps({"ids": [job], "wait_s": 25}),
                       client.headers)
        assert client.name == name
        centre.admin.post(f"/v1/users/{name}/revoke")
        assert (client.name, redeem(centre, link).status) == (None, 401)
        centre.admin.post("/v1/jobs/cancel", {"ids": [job]})
        assert parked.getresponse().status == 401
    centre.enrol(centre.admin.post(f"/v1/users/{name}/invite")["invitation"])
    assert client.name is None


def test_a_users_limits_count_every_kind_of_credential_together(centre, sign_in):
    name = fresh()
    user = centre.enrol(centre.admin.post("/v1/users", {"name": name})["invitation"])
    client, other = sign_in(user), with_token(centre, centre.admin, fresh())
    centre.admin.call("PATCH", f"/v1/users/{name}", {"max_connections": 1})
    if hasattr(user.kept, "connection"):
        user.kept.connection.close()
    with contextlib.closing(client.connect()) as held:
        until(lambda: exchange(held, "GET", "/v1/whoami", None, client.headers).status == 200)
        until(lambda: user.request("GET", "/v1/whoami").code == "rate_limited")
        assert exchange(held, "GET", "/v1/whoami", None, other.headers).json["name"] == "olga"
        until(lambda: user.request("GET", "/v1/whoami").status == 200)


def test_a_user_has_a_bounded_number_of_passes(centre):
    name, user = member(centre)
    first = new_link(user)
    with contextlib.closing(user.connect()) as connection:
        for number in range(100):
            exchange(connection, "POST", "/v1/sign-in-links").success("a link")
            exchange(connection, "POST", "/v1/tokens", f'{{"name": "t{number}"}}').success("token")
    assert redeem(centre, first).status == 401
    assert [user.request("POST", "/v1/tokens", body).code for body in (
        {"name": "more"}, {"name": "t0"}, {"name": "long", "lifetime_s": 366 * 86400},
        {"name": "a b"}, {"name": "x", "scope": "all"})] == [
            "over_limit", "already_exists", "forbidden", "invalid_input", "invalid_input"]


def test_links_lead_to_the_portals_address(centre, lab):
    lab.callback(centre.set, "portal.url", "")
    centre.set("portal.url", "https://portal.test:8443/")
    assert centre.admin.post("/v1/sign-in-links")["url"].startswith("https://portal.test:8443/#/")
    assert centre.admin.request("PUT", "/v1/settings/portal.url",
                                {"value": "http://portal.test"}).code == "invalid_input"


def test_strangers_have_a_rate_for_each_address_and_members_keep_theirs(centre, lab):
    known = with_token(centre, centre.admin, fresh())
    assert known.name
    lab.callback(centre.set, "anonymous.max_request_rate", "100")
    centre.set("anonymous.max_request_rate", "1")

    def status(address, path, headers=None):
        return request_from(centre, address, "GET", path, None, headers).status

    until(lambda: status("127.0.0.7", "/v1/authority") == 429)
    until(lambda: status("127.0.0.7", "/v1/jobs") == 429)
    until(lambda: status("127.0.0.7", "/v1/jobs", {"Authorization": "Bearer wrong"}) == 429)
    assert {status("127.0.0.7", "/v1/jobs", known.headers) for _ in range(5)} == {200}
    assert status("127.0.0.8", "/v1/authority") == 200


def test_strangers_oldest_connections_give_way_and_members_stay(lab):
    centre = lab.centre(scheduler=False)
    centre.set("anonymous.max_request_rate", "1")
    centre.api.stop()
    centre.api.argv[:0] = ["prlimit", "--nofile=200"]  # 100 connections, of which 50 for strangers
    centre.api.start()
    until(lambda: centre.api.output().count("the API serves") == 2)
    held = lab.enter_context(contextlib.closing(centre.admin.connect()))
    assert exchange(held, "GET", "/v1/whoami").status == 200

    def crowd(address, count):
        return [lab.enter_context(socket.create_connection(("127.0.0.1", centre.port), 10,
                                                           (address, 0))) for _ in range(count)]

    def still_open(sockets):
        return len(sockets) - len(select.select(sockets, [], [], 0)[0])

    # Within less than the ten seconds that any silent connection has.
    apart, near = crowd("127.0.0.9", 1), crowd("127.0.0.1", 15)
    until(lambda: still_open(near) == 10, timeout=5)
    assert still_open(apart) == 1
    many = apart + near + [one for host in range(10, 22) for one in crowd(f"127.0.0.{host}", 10)]
    until(lambda: still_open(many) == 50, timeout=5)
    assert exchange(held, "GET", "/v1/whoami").status == 200
    assert centre.admin.get("/v1/whoami")["name"] == "olga"


def test_a_restore_ends_every_link_session_and_token(lab):
    centre = lab.centre(scheduler=False)
    token, session = with_token(centre, centre.admin, "t"), with_session(centre, centre.admin)
    link, backup = new_link(centre.admin), lab.folder("backup") / "centre.backup"
    centre.metasched("backup", backup)
    centre.api.stop()
    centre.config.write_text(f"[centre]\ndatabase = {lab.postgres().url}\n")
    centre.metasched("restore", backup)
    centre.api.start()
    assert (token.name, session.name, redeem(centre, link).status) == (None, None, 401)
    assert with_token(centre, centre.admin, "t").name == "olga"
