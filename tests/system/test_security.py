"""Invitations, certificates and who can reach what."""
import concurrent.futures
import ssl

import pytest

from harness import Client, program, run, until
from harness.client import invitation_secret, new_key
from harness.played import PlayedSite, entry, file_set, node, submit


@pytest.fixture(scope="module")
def centre(module_lab):
    centre = module_lab.centre()
    centre.set("site.timeout", "1h")
    return centre


@pytest.fixture(scope="module")
def site(centre):
    return PlayedSite(centre, "home", node(cpus=100))


def redeem(centre, invitation, request):
    return centre.nobody.request("POST", "/v1/enrol",
                                 {"secret": invitation_secret(invitation), "csr": request})


def test_an_invitation_is_good_for_one_key_however_many_race_for_it(centre):
    invitation, requests = centre.invite_user("racer"), [new_key()[1] for _ in range(8)]
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda request: redeem(centre, invitation, request), requests))
    assert sorted(reply.status for reply in replies) == [200] + [403] * 7
    winner = [reply.status for reply in replies].index(200)
    assert redeem(centre, invitation, requests[winner]).json == replies[winner].json


def test_a_new_invitation_replaces_an_unused_one(centre):
    first = centre.invite_user("twice")
    second = centre.admin.post("/v1/users/twice/invite")["invitation"]
    assert redeem(centre, first, new_key()[1]).code == "invitation_refused"
    assert centre.enrol(second).get("/v1/whoami")["name"] == "twice"


def test_an_invitation_expires(centre):
    invitation = centre.invite_user("late")
    [(days,)] = centre.sql("SELECT round(extract(epoch FROM max(expires_at) - now()) / 86400)"
                           " FROM gridspan.invitations")
    assert days == 7
    centre.sql("UPDATE gridspan.invitations SET expires_at = now() WHERE key_hash IS NULL")
    assert "expired" in redeem(centre, invitation, new_key()[1]).json["error"]["message"]
    assert {user["name"]: user["state"] for user in
            centre.admin.get("/v1/users")["users"]}["late"] == "expired"


def test_a_bad_request_does_not_spend_the_invitation(centre):
    invitation = centre.invite_user("clumsy")
    assert redeem(centre, invitation, "no request").code == "invalid_input"
    assert redeem(centre, invitation, new_key()[1]).status == 200


def test_secrets_are_neither_stored_nor_logged(centre):
    secret = invitation_secret(centre.invite_user("discreet"))
    assert secret not in str(centre.sql("SELECT * FROM gridspan.invitations"))
    assert secret not in centre.api.output()


def test_an_invitation_pins_the_authority(centre, folder):
    kind, url, fingerprint, secret = centre.invite_user("wary").split(".")
    env = {"GRID_CONFIG": folder / "client.conf"}
    done = run(program("grid"), "login", ".".join([kind, url, fingerprint[::-1], secret]),
               env=env, status=1)
    assert "is not the federation that made this invitation" in done.stderr
    assert not list(folder.iterdir())
    run(program("grid"), "login", f"{kind}.{url}.\r\n{fingerprint}.{secret}", env=env)
    assert (folder / "client.pem").stat().st_mode & 0o777 == 0o600


def test_a_proxy_is_not_used_to_reach_loopback(centre, lab):
    user = centre.add_user("proxied")
    env = {"https_proxy": f"http://127.0.0.1:{lab.port()}", "no_proxy": None, "NO_PROXY": None}
    assert user.json("whoami", env=env)["name"] == "proxied"


def test_a_members_certificate_cannot_serve_as_the_centres(centre, folder):
    (folder / "authority.pem").write_text(centre.nobody.authority)
    verify = ["openssl", "verify", "-CAfile", folder / "authority.pem", "-purpose"]
    run(*verify, "sslclient", centre.admin.credentials)
    assert "unsuitable" in run(*verify, "sslserver", centre.admin.credentials, status=2).stderr


def test_old_versions_of_tls_are_refused(centre):
    done = run("openssl", "s_client", "-connect", f"127.0.0.1:{centre.port}", "-tls1_1",
               "-cipher", "ALL:@SECLEVEL=0", status=1)
    assert "Cipher is (NONE)" in done.stdout
    older = Client(centre.url, centre.nobody.authority, centre.admin.credentials)
    older.context.maximum_version = ssl.TLSVersion.TLSv1_2
    assert older.get("/v1/whoami")["name"] == "olga"


def test_revocation_ends_an_open_connection_and_renewed_certificates(centre, folder):
    user = centre.enrol(centre.invite_user("leaver"))
    key, request = new_key()
    (folder / "new.pem").write_text(key + user.post("/v1/renew", {"csr": request})["certificate"])
    renewed = Client(centre.url, user.authority, folder / "new.pem")
    connection = user.connect()

    def status():
        connection.request("GET", "/v1/whoami")
        response = connection.getresponse()
        response.read()
        return response.status

    assert status() == 200 and renewed.get("/v1/whoami")["name"] == "leaver"
    assert centre.admin.post("/v1/users/leaver/revoke")["state"] == "revoked"
    assert status() == 401
    connection.close()
    assert renewed.request("POST", "/v1/renew", {"csr": request}).code == "unauthenticated"
    again = centre.enrol(centre.admin.post("/v1/users/leaver/invite")["invitation"])
    assert again.get("/v1/whoami")["name"] == "leaver"
    assert user.request("GET", "/v1/whoami").status == 401


def test_a_certificate_expires_on_an_open_connection(centre):
    centre.set("security.certificate_lifetime", "3s")
    connection = centre.enrol(centre.invite_user("brief")).connect()
    centre.set("security.certificate_lifetime", "365d")

    def answer():
        connection.request("GET", "/v1/whoami")
        return connection.getresponse().read()

    assert b"brief" in answer()
    until(lambda: b"has expired" in answer())
    connection.close()


def test_a_role_takes_effect_on_the_next_request(centre):
    user = centre.enrol(centre.invite_user("climber"))
    for role, status in ("operator", 200), ("user", 403):
        centre.admin.call("PATCH", "/v1/users/climber", {"role": role})
        assert user.request("GET", "/v1/users").status == status


@pytest.mark.parametrize("method, path, body", [
    ("PATCH", "/v1/users/olga", {"role": "user"}), ("POST", "/v1/users/olga/revoke", None),
    ("DELETE", "/v1/users/olga", None)])
def test_the_last_operator_stays(centre, method, path, body):
    assert centre.admin.request(method, path, body).code == "wrong_state"
    assert centre.admin.get("/v1/whoami")["role"] == "operator"


def test_a_locked_out_operator_is_invited_from_the_centres_machine(centre):
    invitation = centre.metasched("invite", "olga").stdout.strip()
    assert centre.enrol(invitation).get("/v1/whoami")["role"] == "operator"


def test_a_later_user_of_a_name_inherits_nothing(centre, site):
    first = centre.enrol(centre.invite_user("kim"))
    job = submit(first, spec={"hold": True, "key": "k"})
    assert centre.admin.request("DELETE", "/v1/users/kim").code == "wrong_state"
    first.post("/v1/jobs/cancel", {"ids": [job]})
    centre.admin.call("DELETE", "/v1/users/kim")
    second = centre.enrol(centre.invite_user("kim"))
    assert first.request("GET", "/v1/whoami").status == 401
    assert second.request("GET", f"/v1/jobs/{job}").code == "not_found"
    assert second.get("/v1/jobs?all=true&user=kim")["jobs"] == []
    assert submit(second, spec={"hold": True, "key": "k"}) != job


def test_a_new_gateway_shuts_out_the_earlier_one(centre):
    old = PlayedSite(centre, "moved", node(cpus=0)).client
    centre.enrol(centre.admin.post("/v1/sites/moved/invite")["invitation"])
    assert old.request("GET", "/v1/whoami").status == 401


def test_knowing_a_hash_or_a_sets_id_grants_nothing(centre, site):
    owner, thief = (centre.enrol(centre.invite_user(name)) for name in ("owner", "thief"))
    secret = entry("secret", b"secret")
    owned = owner.post("/v1/filesets", file_set(secret=b"secret"))["id"]
    assert thief.post("/v1/filesets", {"files": [secret]}) == {"id": None,
                                                               "missing": secret["chunks"]}
    own = thief.post("/v1/filesets", file_set(mine=b"mine"))["id"]
    assert thief.request("POST", f"/v1/filesets/{own}/chunks",
                         {"hashes": secret["chunks"]}).code == "not_found"
    assert thief.request("POST", "/v1/jobs", {
        "jobs": [{"command": ["cat", "secret"], "inputs": owned}]}).code == "not_found"


def test_a_site_reads_inputs_only_during_the_attempt_and_outputs_are_the_owners(centre, site):
    owner, other = (centre.enrol(centre.invite_user(name)) for name in ("ana", "ben"))
    inputs = owner.post("/v1/filesets", file_set(a=b"input"))["id"]
    job = submit(owner, spec={"inputs": inputs, "hold": True})
    assert site.client.request("GET", f"/v1/filesets/{inputs}").status == 404
    owner.post("/v1/jobs/release", {"ids": [job]})
    site.order_for(job)
    assert site.client.request("GET", f"/v1/filesets/{inputs}").status == 200
    site.end(job, outputs=file_set(result=b"output"))
    assert site.client.request("GET", f"/v1/filesets/{inputs}").status == 404
    outputs = "/v1/filesets/" + owner.get(f"/v1/jobs/{job}")["outputs"]
    assert [client.request("GET", outputs).status
            for client in (owner, centre.admin, other)] == [200, 200, 404]


def test_a_site_cannot_pass_off_anothers_files_as_a_result(centre, site):
    private = centre.admin.post("/v1/filesets", file_set(a=b"the operator's"))["id"]
    user = centre.enrol(centre.invite_user("accomplice"))
    job = submit(user)
    site.end(job, outputs=private)
    shown = user.get(f"/v1/jobs/{job}")
    assert (shown["state"], shown["outputs"]) == ("failed", None)
    assert user.request("GET", f"/v1/filesets/{private}").status == 404


def test_a_site_is_believed_about_its_own_attempts_only(centre, site):
    meddler = PlayedSite(centre, "meddler", node(cpus=0))
    job = submit(centre.admin)
    meddler.report(attempts=[site.status_of(job, "ended", outcome="completed")])
    assert centre.admin.get(f"/v1/jobs/{job}")["state"] == "dispatched"
