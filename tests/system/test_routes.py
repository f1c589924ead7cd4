"""Every route, against its description and as every kind of caller."""
import contextlib
import datetime
import json
import re

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from harness import ROOT, Client, openapi, program, run, until
from harness.client import invitation_secret, new_key
from harness.played import PlayedSite, bundle, entry, file_set, node, submit
from provider_support import PlayedProvider
from outside_support import Holder, person

ROUTES = sorted(openapi.operations())
SECRET = b"only for its owner"
BOOKING = {"parts": [{"cpus": 1}], "start": "+1d", "duration_s": 60}
TEMPLATE = '<application name="{}" version="1"><step program="true"/></application>'


def test_the_description_has_the_programs_routes_roles_and_parameters():
    served = {(route["method"], route["path"]): (set(route["roles"]), set(route["query"]))
              for route in json.loads(run(program("grid-metasched"), "routes").stdout)}
    described = {route: (set(operation["x-roles"]),
                         {parameter["name"] for parameter in operation.get("parameters", [])})
                 for route, operation in openapi.operations().items()}
    assert served == described


def test_the_manual_lists_every_error_code_with_its_status():
    table = re.findall(r'= \{"(\w+)", (\d+)\}', (ROOT / "common/error.c").read_text())
    manual = re.findall(r"^\| `(\w+)` \| (\d+) \|", (ROOT / "docs/errors.md").read_text(), re.M)
    assert len(table) > 20 and manual == table


def forged_copy(client, lab):
    """The same names as the client's certificate, signed by a stranger."""
    real = x509.load_pem_x509_certificate(client.credentials.read_bytes())
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.utcnow()
    forged = x509.CertificateBuilder(
        real.issuer, real.subject, key.public_key(), real.serial_number,
        now - datetime.timedelta(1), now + datetime.timedelta(1), list(real.extensions),
    ).sign(key, hashes.SHA256())
    path, pem = lab.folder("key") / "forged.pem", serialization.Encoding.PEM
    path.write_bytes(forged.public_bytes(pem) + key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    return Client(client.url, client.authority, path)


class World:
    """A user's running job at a site, and everyone who might ask about it."""

    def __init__(self, lab):
        self.centre = centre = lab.centre()
        centre.set("site.timeout", "1h")
        centre.set("notify.mail_domains", "example.org")
        centre.set("security.certificate_lifetime", "1s")
        expired = centre.enrol(centre.invite_user("expired", "operator"))
        centre.set("security.certificate_lifetime", "1d")
        revoked = centre.enrol(centre.invite_user("revoked", "operator"))
        centre.admin.post("/v1/users/revoked/revoke")
        self.site = PlayedSite(centre, "site", node(cpus=1000),
                               offer={"applications": ["installed"]})
        self.other_site = PlayedSite(centre, "other", node(cpus=0))
        self.callers = {
            "nobody": centre.nobody, "expired": expired, "revoked": revoked,
            "foreign": forged_copy(centre.admin, lab),
            "other user": centre.enrol(centre.invite_user("other")),
            "other site": self.other_site.client, "site": self.site.client,
            "user": centre.enrol(centre.invite_user("user")), "operator": centre.admin}
        self.user, self.made = self.callers["user"], 0
        self.inputs = self.user.post("/v1/filesets", file_set(secret=SECRET))["id"]
        self.job = self.running_job()
        self.provider = PlayedProvider(lab)
        centre.admin.post("/v1/providers", self.provider.fields("campus"))
        until(lambda: expired.request("GET", "/v1/whoami").status == 401)

    def running_job(self, **spec):
        job = submit(self.user, spec={"inputs": self.inputs, **spec})
        self.site.start(job)
        return job

    def fresh_name(self):
        self.made += 1
        return f"spare{self.made}"

    def rule(self):
        return {"user": "user", "provider": "campus", "value": self.fresh_name()}

    def authority(self):
        root = Holder(person("Root"), ca=True, key=ec.generate_private_key(ec.SECP256R1()))
        return {"name": self.fresh_name(), "certificates": [{"pem": root.pem.decode()}],
                "crls": [root.crl().decode()]}

    def job_for(self, method, pattern):
        if pattern.endswith("discard"):
            job = self.running_job()
            self.site.end(job)
            return job
        if pattern.endswith("/file"):
            job = self.running_job()
            self.site.end(job, outputs=file_set(stdout=SECRET))
            return job
        if method == "PATCH" or pattern.endswith(("hold", "release")):
            return submit(self.user, spec={"hold": True})
        if pattern.endswith("migrate"):
            return self.running_job(checkpoint={"files": ["state"]})
        return self.running_job() if pattern.endswith(("cancel", "requeue")) else self.job

    def subject(self, method, pattern):
        """What the route is called about. It is spare if the call could use it up."""
        if pattern.startswith("/v1/jobs"):
            return self.job_for(method, pattern)
        if pattern.startswith("/v1/applications/"):
            name = "installed" if pattern.endswith("check") else self.fresh_name()
            return self.centre.admin.post("/v1/applications",
                                          {"xml": TEMPLATE.format(name)})["name"]
        if pattern.startswith("/v1/reservations/"):
            return self.user.post("/v1/reservations", BOOKING)["id"]
        if pattern.startswith(("/v1/users/", "/v1/sites/", "/v1/queues/", "/v1/accounts/")):
            name = self.fresh_name()
            self.centre.admin.post(pattern.partition("/{")[0], {"name": name})
            return name
        if pattern.startswith("/v1/providers/"):
            return self.centre.admin.post("/v1/providers",
                                          self.provider.fields(self.fresh_name()))["name"]
        if pattern.startswith("/v1/identities/"):
            return self.centre.admin.post("/v1/identities", self.rule())["id"]
        if pattern.startswith("/v1/tokens/"):
            name = self.fresh_name()
            for owner in "user", "other user", "operator":
                self.callers[owner].post("/v1/tokens", {"name": name})
            return name
        if pattern.startswith("/portal/"):
            return "jobs.js" if "pages" in pattern else "main.js"
        if pattern == "/v1/value/scores":
            self.centre.admin.call("PUT", "/v1/value/criteria", {"csv": ",payment\npayment,1"})
        if pattern == "/v1/prices":
            self.centre.admin.call("PUT", pattern, {"cpu_hour": "1"})
        if pattern.startswith("/v1/authorities/"):
            return self.centre.admin.post("/v1/authorities", self.authority())["name"]
        if pattern.startswith("/v1/destinations/"):
            name = self.fresh_name()
            for caller in "other user", "user", "operator":
                self.callers[caller].post("/v1/destinations",
                                          {"name": name, "to": f"{name}@example.org"})
            return name
        if pattern.startswith("/v1/licences/"):
            return self.centre.admin.post("/v1/licences", {"name": self.fresh_name(),
                                                           "total": 1})["name"]
        return "job.default_time" if pattern.startswith("/v1/settings") else self.inputs

    def body(self, method, pattern, subject, site):
        if pattern == "/v1/enrol":
            invitation = self.centre.invite_user(self.fresh_name())
            return {"secret": invitation_secret(invitation), "csr": new_key()[1]}
        if (method, pattern) == ("POST", "/v1/session"):
            return {"link": self.user.post("/v1/sign-in-links")["url"].rpartition("/")[2]}
        if pattern.startswith("/v1/authorities") and method in ("POST", "PUT"):
            fields = (["crls"] if pattern.endswith("crls") else
                      ["certificates"] if method == "PUT" else ["name", "certificates", "crls"])
            return {key: value for key, value in self.authority().items() if key in fields}
        return {
            "POST /v1/providers": self.provider.fields(self.fresh_name()),
            "POST /v1/providers/{name}/token": {"device_code": "unconfirmed"},
            "POST /v1/identities": self.rule(),
            "POST /v1/renew": {"csr": new_key()[1]},
            "POST /v1/jobs": {"jobs": [{"command": ["true"], "hold": True}]},
            **{f"POST /v1/jobs/{verb}": {"ids": [subject]}
               for verb in ("wait", "cancel", "hold", "release", "requeue", "discard")},
            "PATCH /v1/jobs/{id}": {"priority": 5},
            "POST /v1/applications": {"xml": TEMPLATE.format(self.fresh_name())},
            "PATCH /v1/applications/{name}": {"default_version": "1"},
            "POST /v1/reservations": BOOKING,
            "PATCH /v1/reservations/{id}": {"duration_s": 120},
            "POST /v1/jobs/{id}/signal": {"signal": "USR1"},
            "POST /v1/scripts/inspect": {"script": "#SBATCH -c 2 -t 5\ntrue\n"},
            "POST /v1/destinations": {"to": "ada@example.org"},
            "POST /v1/chunks": bundle(b"chunk"),
            "POST /v1/filesets": file_set(a=b"a"),
            "POST /v1/filesets/{id}/chunks": {"hashes": entry("secret", SECRET)["chunks"]},
            **{f"POST /v1/{kind}": {"name": self.fresh_name()}
               for kind in ("sites", "users", "queues", "accounts", "tokens")},
            "POST /v1/licences": {"name": self.fresh_name(), "total": 1},
            "PUT /v1/value/criteria": {"csv": "value,payment\npayment,1"},
            "PUT /v1/value/scores": {"csv": "user,payment\nuser,5"},
            "PUT /v1/prices": {"gpu_hour": "0.5"},
            "PUT /v1/settings/{name}": {"value": "2h"},
            "POST /v1/gateway/hello": {"protocol": 1, "adapter": "played", "after": site.after,
                                       "journal": site.journal, "epoch": site.epoch},
            "POST /v1/gateway/orders": site.message(after=site.after),
            "POST /v1/gateway/history": site.message(),
            "POST /v1/gateway/report": site.message(number=next(site.numbers)),
            "POST /v1/gateway/output": {"protocol": 1, "follow": 0,
                                        "token": self.site.order_for(self.job)["token"]},
        }.get(f"{method} {pattern}")


@pytest.fixture(scope="module")
def world(module_lab):
    return World(module_lab)


def expected_code(method, pattern, caller):
    roles = openapi.operations()[method, pattern]["x-roles"]
    if "nobody" in roles:
        return None
    if caller in ("nobody", "expired", "revoked", "foreign"):
        return "unauthenticated"
    if caller.removeprefix("other ") not in roles:
        return "forbidden"
    if caller.startswith("other") and (
            pattern.startswith(("/v1/jobs/", "/v1/filesets/", "/v1/reservations/"))
            or pattern.endswith("output")):
        return "not_found"
    return "wrong_state" if (caller, pattern) == ("site", "/v1/gateway/leave") else None


@pytest.mark.parametrize("method, pattern", ROUTES)
def test_each_caller_gets_what_their_role_allows_and_no_more(world, method, pattern):
    with world.site.obliging() if "reservations" in pattern else contextlib.nullcontext():
        call_as_everyone(world, method, pattern)


def call_as_everyone(world, method, pattern):
    subject = world.subject(method, pattern)
    path = re.sub(r"{\w+}", subject, pattern)
    if pattern.endswith("/file"):
        path += "?stream=stdout"
    if pattern.endswith("migrate"):
        PlayedSite(world.centre, "harbour", node(cpus=1))
    for caller, client in world.callers.items():
        site = world.other_site if caller == "other site" else world.site
        expected = expected_code(method, pattern, caller)
        if (caller, pattern) == ("other site", "/v1/gateway/leave"):
            client = PlayedSite(world.centre, "leaving", node(cpus=0)).client
        reply = client.request(method, path, world.body(method, pattern, subject, site),
                               {"Gridspan-Portal": "1"})
        if "303" in openapi.operations()[method, pattern]["responses"]:
            assert reply.status == 303 and reply.headers["Location"]
            continue
        openapi.check_reply(method, pattern, reply)
        code = reply.code
        if not code and b'"refused":[{' in reply.body:
            assert reply.json["jobs"] == []
            code = reply.json["refused"][0]["error"]["code"]
        assert code == expected, f"{caller}: {reply}"
        if pattern.endswith("hello") and not code:
            site.connect()
        if (method, pattern, caller) == ("GET", "/v1/jobs", "other user"):
            assert {job["user"] for job in reply.json["jobs"]} <= {"other"}
    if pattern.endswith("migrate"):
        world.centre.admin.call("DELETE", "/v1/sites/harbour")
