"""The audit log: operators' actions, refused sign-ins, and reading them."""
import concurrent.futures
import contextlib
import json
import re
import socket

import pytest

from harness import openapi, until
from harness.client import exchange, invitation_secret, new_key
from harness.played import PlayedSite, submit


@pytest.fixture(scope="module")
def shared(module_lab):
    centre = module_lab.centre(scheduler=False)
    centre.north = PlayedSite(centre, "north")
    centre.otto = centre.add_user("otto", "operator")
    centre.ada = centre.enrol(centre.invite_user("ada"))
    return centre


@pytest.fixture
def centre(shared):
    shared.sql("TRUNCATE audit")
    return shared


def records(centre, query=""):
    """The oldest first."""
    reply = centre.admin.request("GET", f"/v1/audit?limit=1000&{query}")
    openapi.check_reply("GET", "/v1/audit", reply)
    return reply.json["records"][::-1]


def refusals(centre, count):
    until(lambda: sum(record["count"] for record in records(centre, "kind=refusal")) == count)
    return records(centre, "kind=refusal")


def pick(record, *fields):
    return tuple(record[field] for field in fields)


def test_an_action_is_recorded_with_who_what_and_how_it_ended(centre):
    centre.otto.grid("admin", "account", "add", "physics", "--shares", "40")
    centre.otto.grid("admin", "user", "revoke", "nemo", status=1)
    done, failed = records(centre)
    assert pick(done, "kind", "actor", "address", "action", "request", "outcome", "cause") == (
        "action", "otto", "127.0.0.1", "POST /v1/accounts", {"name": "physics", "shares": 40},
        "done", None)
    assert re.fullmatch("certificate [0-9a-f]{16}", done["credential"])
    assert pick(failed, "action", "outcome") == ("POST /v1/users/nemo/revoke", "failed")
    assert "nemo" in failed["cause"]


def test_every_route_by_which_an_operator_changes_something_is_recorded(centre):
    unrecorded = set()
    for (method, pattern), operation in openapi.operations().items():
        if method != "GET" and "operator" in operation["x-roles"] \
                and "nobody" not in operation["x-roles"]:
            path = re.sub(r"{\w+}", "999", pattern)
            centre.admin.request(method, path)
            if not centre.sql("SELECT 1 FROM audit WHERE kind = 'action' AND action = %s",
                              f"{method} {path}"):
                unrecorded.add(f"{method} {pattern}")
    assert unrecorded == {f"POST /v1/{path}" for path in (
        "jobs", "jobs/wait", "jobs/{id}/chunks", "chunks", "filesets", "filesets/{id}/chunks",
        "applications/{name}/check", "scripts/inspect")}


def test_acting_on_anothers_jobs_names_them_and_a_users_own_work_is_left_out(centre):
    theirs, other = submit(centre.ada, 2)
    own = submit(centre.admin)
    centre.ada.post("/v1/jobs/hold", {"ids": [other]})
    centre.admin.call("PATCH", f"/v1/jobs/{other}", {"priority": 3})
    centre.admin.post("/v1/jobs/cancel", {"ids": [theirs, own]})
    assert [pick(record, "action", "request", "owners") for record in records(centre)] == [
        (f"PATCH /v1/jobs/{other}", {"priority": 3}, ["ada"]),
        ("POST /v1/jobs/cancel", {"ids": [theirs, own]}, ["ada"])]


def test_nothing_is_done_that_cannot_be_recorded(centre):
    centre.sql("ALTER TABLE audit ADD CONSTRAINT shut CHECK (false)")
    try:
        assert centre.admin.request("POST", "/v1/users", {"name": "ghost"}).status == 500
        centre.metasched("url", centre.url, "https://other.example.org", status=1)
    finally:
        centre.sql("ALTER TABLE audit DROP CONSTRAINT shut")
    assert "ghost" not in {user["name"] for user in centre.admin.get("/v1/users")["users"]}
    assert centre.metasched("url").stdout.split() == [centre.url]


def test_no_secret_is_recorded(centre):
    invitation = centre.invite_user("ben")
    token = centre.admin.post("/v1/tokens", {"name": "script", "scope": "admin"})["token"]
    centre.nobody.request("POST", "/v1/users", {
        "name": "cy", "client_secret": "hush1", "deep": [{"Password": "hush2"}],
        "url": "https://hooks.example.org/hush3?k=hush4", "other": "smtps://me:hush5@example.org",
        "pem": new_key()[0]}, {"Authorization": f"Bearer {token}"})
    centre.admin.request("PUT", "/v1/settings/job.default_time", {"value": "x://u:hush6@h"})
    centre.nobody.request("GET", "/v1/whoami?code=hush7", None, {"Authorization": "Bearer hush8"})
    centre.nobody.request("POST", "/v1/enrol", {"secret": "hush9", "csr": new_key()[1]})
    refusals(centre, 2)
    text = json.dumps(records(centre))
    for secret in ("hush", "PRIVATE", invitation_secret(invitation), invitation_secret(token)):
        assert secret not in text
    (odd,) = records(centre, "search=hooks.example.org")
    assert odd["request"]["name"] == "cy" and odd["credential"].startswith("token ")


def test_a_mistyped_url_is_not_recorded_or_quoted(centre):
    typed = ["hooks.example.org/hush", "hooks/hush", "https:/hooks.example.org/hush",
             "me:hush@example.org", "example.org?hush", "example.org/hush?next=https://example.org"]
    for target in (*typed, "olga@example.org", "https://hooks.example.org/hush"):
        centre.admin.request("POST", "/v1/destinations", {"to": target})
    centre.metasched("invite", "https://me:hush@example.org", status=1)
    *added, command = records(centre)
    assert [record["request"]["to"] for record in added] == ["(withheld)"] * len(typed) + [
        "olga@example.org", "https://hooks.example.org/(withheld)"]
    assert command["cause"] == "not_found"
    assert "hush" not in json.dumps(records(centre))


def test_the_centres_own_commands_are_recorded(centre, lab):
    backup = lab.folder() / "backup"
    centre.metasched("invite", "olga")
    centre.metasched("invite", "nemo", status=1)
    centre.metasched("backup", backup)
    centre.metasched("authority", "list")
    centre.metasched("authority", "retire", "--force")
    until(lambda: centre.api.output().count("the API serves") == 2)
    found = records(centre)
    assert [pick(record, "action", "request") for record in found] == [
        ("grid-metasched invite", {"arguments": ["olga"]}),
        ("grid-metasched invite", {"arguments": ["nemo"]}),
        ("grid-metasched backup", {"arguments": [str(backup)]}),
        ("grid-metasched authority retire", {"force": True})]
    assert [record["outcome"] for record in found[:3]] == ["done", "failed", "done"]
    assert found[0]["actor"].endswith("@" + socket.gethostname())


def test_a_refusal_has_its_true_cause_and_equal_ones_are_counted(centre):
    eve = centre.enrol(centre.invite_user("eve"))
    centre.admin.post("/v1/users/eve/revoke")
    centre.nobody.request("GET", "/v1/whoami")  # is no attempt to sign in
    for _ in range(3):
        assert eve.request("GET", "/v1/jobs").status == 401
    (record,) = refusals(centre, 3)
    assert pick(record, "actor", "address", "action", "outcome", "cause") == (
        "eve", "127.0.0.1", "GET /v1/jobs", "refused", "the certificate of eve has been revoked")
    assert record["last_at"] > record["at"]


def test_a_user_who_tries_an_operators_route_is_recorded(centre):
    assert centre.ada.request("DELETE", "/v1/sites/north").code == "forbidden"
    (record,) = refusals(centre, 1)
    assert pick(record, "actor", "action", "cause") == (
        "ada", "DELETE /v1/sites/{name}", "only operators may do this")


def test_a_flood_is_counted_in_few_rows(centre):
    def flood(number):
        with contextlib.closing(centre.nobody.connect()) as connection:
            connection.source_address = (f"127.0.1.{number}", 0)
            return sum(exchange(connection, "GET", "/v1/jobs", None,
                                {"Authorization": f"Bearer {number}-{n}"}).status == 401
                       for n in range(35))
    centre.set("anonymous.max_request_rate", "100000")
    assert flood(1) == 35
    alone = refusals(centre, 35)
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        refused = 35 + sum(pool.map(flood, range(2, 15)))
    found = refusals(centre, refused)
    if len({record["at"][:13] for record in found}) == 1:  # the shares are of an hour
        assert [record["count"] for record in alone] == [1] * 30 + [5]
        assert pick(alone[-1], "address", "cause") == ("127.0.1.1", None)
        assert refused > 400 and len(found) <= 301


def test_the_command_filters_and_pages(centre):
    centre.sql("INSERT INTO audit (at, kind, outcome, actor, action, address)"
               " SELECT now() - (1200.5 - n) * interval '1h', 'action', 'done', 'op' || n %% 2,"
               " 'POST /v1/n' || n, '192.0.2.' || n %% 3 FROM generate_series(1, %s) n", 1200)

    def numbers(*args):
        return [int(record["action"].partition("/n")[2])
                for record in centre.otto.json("admin", "audit", *args)]
    assert numbers("--all") == list(range(1200, 0, -1))
    assert numbers("--actor", "op1", "--address", "192.0.2.0", "--limit", "2") == [1197, 1191]
    assert numbers("--from", "4h", "--to", "2h") == [1198, 1197]
    assert numbers("--search", "N119", "--outcome", "done") == [*range(1199, 1189, -1), 119]
    assert numbers("--kind", "refusal", "--from", "2020-01-01") == []
    shown = centre.otto.grid("admin", "audit", "--limit", "2")
    assert re.findall(r"/n(\d+)", shown.stdout) == ["1199", "1200"]
    assert numbers("--before", re.search(r"--before (\d+)", shown.stderr)[1])[0] == 1198
    assert "not one of" in centre.otto.grid("admin", "audit", "--kind", "x", status=1).stderr


def test_old_records_are_removed_but_never_those_of_the_last_month(centre):
    centre.sql("INSERT INTO audit (at, kind, outcome, action) SELECT now() - days * interval '1d',"
               " 'action', 'done', days FROM unnest(ARRAY[401, 399]) days")
    until(lambda: [record["action"] for record in records(centre)] == ["399"])
    short = centre.admin.request("PUT", "/v1/settings/retention.audit", {"value": "29d"})
    assert short.code == "invalid_input" and short.json["error"]["message"].endswith("least 30d")
