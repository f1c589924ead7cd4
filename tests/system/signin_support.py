"""Callers who sign in with a token or a cookie."""
import contextlib
import http.cookies
import json

from harness import Client, until
from harness.client import exchange

SESSION = "__Host-gridspan"
FROM_PORTAL = {"Gridspan-Portal": "1"}
ADDRESSES = (f"127.0.1.{number}" for number in range(100, 200))


class Signed(Client):
    """Has no certificate, and sends `headers` with each request."""

    def __init__(self, centre, headers):
        super().__init__(centre.url, centre.nobody.authority)
        self.headers = headers

    def request(self, method, path, body=None, headers=None):
        return super().request(method, path, body, {**self.headers, **(headers or {})})

    def get(self, path):
        return self.call("GET", path)

    @property
    def name(self):
        """Who it is signed in as, or None."""
        reply = self.request("GET", "/v1/whoami")
        assert reply.status in (200, 401), reply
        return reply.json.get("name")


def bearer(centre, token):
    return Signed(centre, {"Authorization": f"Bearer {token}"})


def with_token(centre, maker, name, scope="submit", **more):
    return bearer(centre, maker.post("/v1/tokens", {"name": name, "scope": scope, **more})["token"])


def cookies(reply):
    jar = http.cookies.SimpleCookie()
    for header in reply.headers.get_all("Set-Cookie", []):
        jar.load(header)
    return jar


def with_cookie(centre, reply):
    return Signed(centre, {"Cookie": f"theme=dark; {SESSION}={cookies(reply)[SESSION].value}",
                           **FROM_PORTAL})


def new_link(maker):
    return maker.post("/v1/sign-in-links")["url"].rpartition("/")[2]


def redeem(centre, link, headers=FROM_PORTAL):
    return centre.nobody.request("POST", "/v1/session", {"link": link}, headers)


def with_session(centre, maker):
    return with_cookie(centre, redeem(centre, new_link(maker)))


def request_from(centre, address, method, path, body=None, headers=None):
    with contextlib.closing(centre.nobody.connect()) as connection:
        connection.source_address = (address, 0)
        return exchange(connection, method, path, body and json.dumps(body), headers)


def true_cause(centre, *request):
    """What the audit log says of a refusal. It comes from an address that has no other."""
    address = next(ADDRESSES)
    assert request_from(centre, address, *request).status == 401
    record, = until(lambda: centre.admin.get(f"/v1/audit?address={address}")["records"])
    return record["cause"]
