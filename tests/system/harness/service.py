"""What a test can do with any running centre, however it was started."""
import functools

from .basics import until
from .client import Client
from .gateway import Gateway
from .postgres import query
from .user import User


class Service:
    """A subclass provides `lab`, `url`, `database` (a URL) and `admin` (the operator's Client)."""

    def sql(self, statement, *parameters):
        return query(self.database, statement, *parameters)

    @functools.cached_property
    def nobody(self):
        """A client without a certificate."""
        return Client(self.url, Client(self.url).get("/v1/authority")["certificate"])

    def invite_user(self, name, role="user"):
        return self.admin.post("/v1/users", {"name": name, "role": role})["invitation"]

    def invite_site(self, name):
        return self.admin.post("/v1/sites", {"name": name})["invitation"]

    def enrol(self, invitation):
        """A Client for the user or site that was invited."""
        return self.nobody.enrol(invitation, self.lab.folder("key") / "credentials.pem")

    def login(self, invitation):
        """A User who has run `grid login`."""
        user = User(self.lab, self.url, self.lab.folder("user") / "client.conf")
        user.grid("login", invitation)
        return user

    def add_user(self, name, role="user"):
        return self.login(self.invite_user(name, role))

    def add_site(self, name, *join_args, start=True, **options):
        """A Gateway that has joined with `join_args`, and unless told otherwise has reported."""
        gateway = Gateway(self.lab, name, **options)
        self.lab.callback(gateway.stop)
        gateway.command("join", self.invite_site(name), *join_args)
        if start:
            gateway.start().await_ready(lambda: self.site(name)["reported_at"])
        return gateway

    def site(self, name):
        return self.admin.get(f"/v1/sites/{name}")

    def await_site(self, name, state="up"):
        until(lambda: self.site(name)["state"] == state, what=f"site {name} is {state}")

    def set(self, key, value):
        self.admin.call("PUT", f"/v1/settings/{key}", {"value": value})
