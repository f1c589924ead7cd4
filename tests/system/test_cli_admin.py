"""Joining, the client's settings, and `grid admin`."""
import json
import re

import pytest

from cli_support import as_on_windows, refusal, write
from harness import User, until


@pytest.fixture(scope="module")
def operator(module_lab):
    return module_lab.federation("a:local:1")


def admin(operator, *args):
    return operator.grid("admin", *args).stdout.strip()


def listed(operator, kind, name):
    return next((item for item in operator.json("admin", kind, "list") if item["name"] == name),
                None)


def test_login_makes_a_private_key_and_an_invitation_is_good_once(operator, folder):
    invitation = admin(operator, "user", "add", "ann")
    ann = User(operator.lab, operator.url, folder / "new/client.conf")
    joined = ann.grid("login", "--json", "-", input=as_on_windows(invitation + "\n"))
    assert json.loads(joined.stdout)["name"] == "ann"
    assert ann.config.with_suffix(".pem").stat().st_mode & 0o077 == 0
    assert re.search(r"User +ann\nRole +user\n", ann.grid("whoami").stdout)

    other = User(operator.lab, operator.url, folder / "other.conf")
    assert refusal(other, "login", invitation)["code"] == "invitation_refused"
    assert "invitation" in refusal(other, "login", invitation[:40])["message"]
    assert not other.config.exists()
    assert refusal(ann, "admin user list")["code"] == "forbidden"


def test_login_replaces_working_settings_only_when_told(operator):
    user = operator.add_user("bea")
    invitation = admin(operator, "user", "add", "bob")
    assert "bea" in refusal(user, "login", invitation)["detail"]
    user.grid("login", "--overwrite", invitation)
    assert user.json("whoami")["name"] == "bob"


def test_a_revoked_user_comes_back_with_a_new_invitation(operator):
    user = operator.add_user("cat")
    assert operator.json("admin", "user", "revoke", "cat")["state"] == "revoked"
    assert refusal(user, "jobs")["code"] == "unauthenticated"
    user.grid("login", admin(operator, "user", "invite", "cat"))
    assert user.json("jobs") == []


def test_the_certificate_renews_itself(operator):
    lifetime = admin(operator, "get", "security.certificate_lifetime")
    admin(operator, "set", "security.certificate_lifetime", "6s")
    try:
        user = operator.add_user("dan")
    finally:
        admin(operator, "set", "security.certificate_lifetime", lifetime)
    first = user.json("whoami")["expires_at"]
    until(lambda: user.json("whoami")["expires_at"] > first)


def test_settings_read_alike_however_they_are_saved_and_unknown_ones_are_named(operator):
    user = operator.add_user("eve")
    clean = user.config.read_text()
    write(user.config.parent, {"client.conf": as_on_windows(clean.replace("url", "URL"))})
    assert user.json("whoami")["name"] == "eve"
    user.config.write_text(clean + "colour = red\n")
    error = refusal(user, "whoami")
    assert error["code"] == "invalid_settings"
    assert "colour" in error["message"] and "5" in error["message"].replace(str(user.config), "")
    user.config.write_text(clean)
    assert "GRID_PATIENCE" in refusal(user, "whoami", env={"GRID_PATIENCE": "x"})["message"]


def test_users_are_added_changed_and_removed(operator):
    added = operator.json("admin", "user", "add", "fay", "--role", "operator", "--description", "d")
    assert operator.login(added["invitation"]).json("whoami")["role"] == "operator"
    admin(operator, "user", "grant", "fay", "user")
    admin(operator, "user", "set", "fay", "--description", "风洞")
    assert re.search(r"^fay +user +active .* 风洞$", admin(operator, "user", "list"), re.M)
    assert refusal(operator, "admin user add", "fay")["code"] == "already_exists"
    assert refusal(operator, "admin user grant", "fay", "--role=king")["code"] == "invalid_input"
    assert refusal(operator, "admin user add", "../x")["code"] == "invalid_input"
    for command in ("admin user set", "admin user grant"):
        assert refusal(operator, command, "fay", status=2)["code"] == "usage"
    admin(operator, "user", "remove", "fay")
    assert listed(operator, "user", "fay") is None


def test_sites_are_added_changed_and_removed(operator):
    first = admin(operator, "site", "add", "far", "--description", "old")
    second = admin(operator, "site", "invite", "far")
    assert first != second
    site = operator.enrol(second)
    admin(operator, "site", "set", "far", "--description", "new")
    assert listed(operator, "site", "far")["description"] == "new"
    assert operator.json("admin", "site", "abandon", "far")["state"] == "unreachable"
    admin(operator, "site", "revoke", "far")
    assert site.request("GET", "/v1/whoami").code == "unauthenticated"
    assert operator.json("admin", "site", "remove", "far") == {"name": "far"}
    assert listed(operator, "site", "far") is None


def test_a_job_for_a_drained_site_waits_and_says_so(operator):
    assert operator.json("admin", "site", "drain", "a")["state"] == "draining"
    done = operator.grid("submit", "--", "true")
    assert "note: " in done.stderr
    assert "site a is up" in operator.grid("admin", "site", "resume", "a").stderr
    operator.grid("wait", done.stdout.strip())


def test_live_settings_are_shown_and_changed(operator):
    assert operator.json("admin", "set", "job.default_time", "2h")["value"] == "2h"
    assert admin(operator, "get", "job.default_time") == "2h"
    assert re.search(r"^job.default_time +2h +1h ", admin(operator, "get"), re.M)
    assert "site.timeout" in [setting["key"] for setting in operator.json("admin", "get")]
    assert "2h (--time)" in operator.grid("submit", "--hold", "--", "true").stderr
    assert "job.tiem" in refusal(operator, "admin set", "job.tiem", "1h")["message"]
    refusal(operator, "admin set", "job.default_time", "9" * 30 + "h")
    assert admin(operator, "get", "job.default_time") == "2h"
