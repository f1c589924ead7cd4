"""Callers who sign in with a token or a cookie."""
import http.cookies

from harness import Client

SESSION = "__Host-gridspan"
FROM_PORTAL = {"Gridspan-Portal": "1"}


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
