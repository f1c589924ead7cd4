"""Ways back in, and replacing what a federation is known by."""
import json

import pytest
from cli_support import refusal
from harness import until
from harness.centre import Api
from site_support import COUNT, GATE, READY, Site


@pytest.fixture
def centre(lab):
    centre = lab.centre()
    centre.set("site.timeout", "6s")  # a gateway hears of changes when its poll ends
    return centre


@pytest.fixture
def site(lab, centre):
    return Site(lab, centre, centre.add_user("una"), "--cpus=2")


def invitation_for(site):
    return site.centre.admin.post(f"/v1/sites/{site.name}/invite")["invitation"]


def authorities(centre):
    return json.loads(centre.metasched("authority", "list", "--json").stdout)


def test_a_gateway_whose_certificate_expired_joins_again_and_keeps_its_jobs(centre, site):
    job, settings = site.start(COUNT + READY + GATE + "echo kept"), site.gateway.config.read_text()
    site.gateway.stop()
    centre.set("security.certificate_lifetime", "2s")
    site.command("join", invitation_for(site))
    centre.set("security.certificate_lifetime", "1d")
    until(lambda: centre.sql("SELECT 1 FROM gridspan.certificates"
                             " WHERE expires_at < now() - interval '1s'"))
    site.gateway.start()
    until(lambda: "expired" in site.gateway.output())

    another = centre.invite_site("another")
    assert f'not for "{site.name}"' in site.command("join", another, status=1).stderr
    assert "jobs are kept" in site.command("join", invitation_for(site)).stderr
    site.go()
    assert site.finish(job)["stdout"] == "kept\n" and site.mark("runs") == ["1"]
    assert site.gateway.config.read_text() == settings
    centre.enrol(another)


def test_users_and_sites_follow_the_centre_to_another_url(lab, centre, site):
    job, port = site.start(READY + GATE + "echo moved"), lab.port()
    new, user = f"https://localhost:{port}", site.user
    assert "keep none" in centre.metasched("url", new, status=1).stderr
    centre.metasched("url", new, centre.url)
    api = Api(centre.config, port, lab.log("new-api"), None).start()
    lab.callback(api.stop)
    until(lambda: user.json("whoami")["url"] == new)
    until(lambda: any(new in path.read_text() for path in site.gateway.dir.rglob("*.pem")))

    centre.api.stop()
    assert centre.metasched("url", new).stdout == f"{new}\n"
    site.gateway.restart()
    site.go()
    user.grid("wait", job)
    assert user.grid("logs", job).stdout == "moved\n"


def test_the_authority_is_replaced_and_only_who_stayed_away_needs_an_invitation(centre, site):
    job, absent = site.start(READY + GATE + "echo trusted"), centre.add_user("abe")
    stale = centre.add_user("sam").client
    earlier = centre.invite_user("ida")
    centre.metasched("authority", "replace")
    until(lambda: site.user.grid("whoami") and
          authorities(centre)[0]["holders"] == ["user abe", "user olga", "user sam"])
    assert stale.get("/v1/whoami")["name"] == "sam"
    assert centre.login(earlier).json("whoami")["name"] == "ida"
    assert "user abe" in centre.metasched("authority", "retire", status=1).stderr

    centre.metasched("authority", "retire", "--force")
    assert [each["state"] for each in authorities(centre)] == ["retired", "current"]
    assert centre.sql("SELECT count(key) FROM gridspan.authorities") == [(1,)]
    site.go()
    site.user.grid("wait", job)
    assert site.user.grid("logs", job).stdout == "trusted\n"
    assert "invitation" in refusal(absent, "whoami")["hint"]
    absent.grid("login", centre.metasched("invite", "abe").stdout.strip())
    assert absent.json("whoami")["name"] == "abe"
