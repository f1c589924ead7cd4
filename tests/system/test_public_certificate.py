"""The API's certificate for browsers, beside the federation's own."""
import calendar
import re
import socket
import ssl

import pytest
from cryptography import x509

from harness import User, program, run, until
from provider_support import PlayedProvider, server_certificate


class Portal:
    """A centre whose portal is at localhost, a name that its URLs lack at first."""

    def __init__(self, lab):
        self.centre = centre = lab.centre(scheduler=False)
        self.url = f"https://localhost:{centre.port}"
        self.chain, self.key = (centre.config.with_name(name) for name in ("chain.pem", "key.pem"))
        self.settings = centre.config.read_text()
        self.renew()
        centre.api.stop()
        centre.config.write_text(
            f"{self.settings}[portal]\ncertificate = chain.pem\nkey = key.pem\n")
        centre.api.start()
        centre.set("portal.url", self.url)

    def renew(self):
        key, certificate = server_certificate("localhost")
        self.key.write_text(key)
        self.chain.write_bytes(b"\xef\xbb\xbf" + certificate.replace("\n", "\r\n").encode())
        self.authority = self.chain.with_name("authority.pem")
        self.authority.write_text(certificate)
        return certificate

    def presented(self, name="localhost", protocols=("h2", "http/1.1")):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if protocols:
            context.set_alpn_protocols(protocols)
        with context.wrap_socket(socket.create_connection(("127.0.0.1", self.centre.port)),
                                 server_hostname=name) as connection:
            return ssl.DER_cert_to_PEM_cert(connection.getpeercert(True))


@pytest.fixture(scope="module")
def portal(module_lab):
    return Portal(module_lab)


def test_the_portals_name_gets_the_public_certificate_and_others_the_federations(portal):
    headers = run("curl", "-sSi", "--cacert", portal.authority, f"{portal.url}/v1/providers").stdout
    assert "Strict-Transport-Security: max-age=" in headers
    assert portal.presented(protocols=None) == portal.authority.read_text()
    assert portal.presented(None) == portal.presented("other.test") != portal.presented()
    assert "Strict-Transport-Security" not in portal.centre.admin.request("GET", "/").headers
    assert portal.centre.add_user("alice").grid("portal").stdout.startswith(portal.url)


def test_its_expiry_is_a_metric(portal):
    expiry = x509.load_pem_x509_certificate(portal.presented().encode()).not_valid_after
    line = f"public_certificate_expiry_timestamp_seconds {calendar.timegm(expiry.timetuple())}\n"
    assert line.encode() in portal.centre.admin.request("GET", "/v1/metrics").body


def test_a_renewal_is_taken_up_once_both_files_are_there(portal):
    earlier = portal.presented()
    portal.key.write_text(server_certificate("localhost")[0])
    until(lambda: "keeps its earlier certificate" in portal.centre.api.log.read_text())
    assert portal.presented() == earlier
    renewed = portal.renew()
    until(lambda: portal.presented() == renewed)


def test_grid_login_takes_the_portals_url_if_it_is_trusted(portal, lab):
    centre, provider = portal.centre, PlayedProvider(lab)
    centre.invite_user("ada")
    centre.admin.post("/v1/providers", provider.fields("campus"))
    centre.admin.post("/v1/identities", {"user": "ada", "provider": "campus", "value": "ada"})
    ada = User(lab, centre.url, lab.folder("ada") / "client.conf")
    trusting = {"SSL_CERT_FILE": portal.authority}
    assert "gridspan-centre" in ada.grid("login", portal.url, status=3).stderr
    provider.replies["/token"] = {"error": "access_denied"}
    assert "refused" in ada.grid("login", portal.url, env=trusting, status=1).stderr
    provider.grant(provider.key.sign(provider.claims()))
    assert ada.json("login", f"{portal.url}/#/jobs", env=trusting)["name"] == "ada"


def test_files_that_cannot_serve_stop_the_api_with_the_cause(portal, lab):
    folder = lab.folder("settings")
    (folder / "other.pem").write_text(server_certificate("localhost")[0])
    for chain, key, cause in ((portal.chain, "other.pem", "not that of the first certificate"),
                              (portal.key, portal.key, "no certificate in PEM"),
                              (portal.chain, portal.chain, "no key in PEM"),
                              (portal.chain, "absent.pem", "absent.pem"),
                              (portal.chain, "", "key")):
        config = folder / "centre.conf"
        config.write_text(f"{portal.settings}[portal]\ncertificate = {chain}\nkey = {key}\n")
        result = run(program("grid-metasched"), "api", "--config", config, "--listen",
                     f"127.0.0.1:{lab.port()}", status=1)
        assert re.search(f"error: .*{cause}", result.stderr)


def test_one_name_serves_browsers_and_those_who_pin_the_authority(portal):
    centre = portal.centre
    centre.metasched("url", portal.url, centre.url)
    until(lambda: portal.presented(protocols=None) != portal.authority.read_text())
    assert portal.presented() == portal.authority.read_text()
    bob = centre.add_user("bob")
    assert bob.json("whoami")["url"] == portal.url
    assert f"url = {portal.url}" in bob.config.read_text()
    assert centre.add_site("north", "--adapter", "local")
