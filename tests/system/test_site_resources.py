"""A site's own features and counters: at the gateway alone, and through the real centre."""
import pytest

from harness import until
from scripted_site import ScriptedSite
from site_support import GATE, holds


@pytest.fixture
def script(lab):
    """A site's script. `prints(text)` changes what it does."""
    folder = lab.folder("script", 0o755)

    def prints(text, then=""):
        (folder / "draft").write_text(f"printf '{text}'\n{then}\n")
        (folder / "draft").rename(folder / "script")

    prints.command = f"/bin/sh {folder}/script"
    return prints


def measured_site(lab, script, more=""):
    return ScriptedSite(lab, settings=f"[resources]\nfeatures = fixed\nscript = {script.command}\n"
                                      f"script_interval = 1s\n{more}")


def counters(site):
    return {each["name"]: (each["free"], each["total"])
            for each in site.status["offer"]["counters"]}


def verdict(site, **request):
    end = site.finish(site.send("true", **request))
    return f"{end['outcome']}: {end.get('message') or ''}"


def test_fixed_features_and_counters_hold_whatever_the_centre_orders(lab):
    site = ScriptedSite(lab, settings="[resources]\nfeatures = avx512, cpu=epyc\n"
                                      "[counters]\nmatlab = 3\nscratch = 2G")
    assert site.status["offer"]["features"] == ["avx512", "cpu=epyc"]
    assert counters(site) == {"matlab": (3, 3), "scratch": (2048, 2048)}
    assert verdict(site, features=["AVX512", "cpu", "cpu=epyc"]) == "completed: "
    for lacking in "avx", "cpu=xeon", "cpu=epy", "epyc":
        assert verdict(site, features=[lacking]) == f'refused: it lacks the feature "{lacking}"'
    assert verdict(site, counters={"ansys": 1}) == 'refused: it has no counter "ansys"'
    assert verdict(site, counters={"matlab": 4}).startswith("refused: it has 3 of")

    holder = site.await_phase(site.send(GATE, counters={"MATLAB": 2}), "running")["token"]
    site.gateway.restart()
    assert verdict(site, counters={"matlab": 2}) == (
        'deferred: it needs 2 of "matlab", and the site has 1 left')
    assert verdict(site, counters={"matlab": 1}) == "completed: "
    site.go()
    site.finish(holder)
    assert verdict(site, counters={"matlab": 3}) == "completed: "


def test_a_job_is_taken_off_a_measured_counter_until_the_script_can_see_it(lab, script):
    script("counter ansys 4 5")
    site = measured_site(lab, script, "script_lag = 1h")
    holder = site.await_phase(site.send(GATE, counters={"ansys": 3}), "running")["token"]
    assert "has 1 left" in verdict(site, counters={"ansys": 2})

    script("counter ansys 1 5")
    site.gateway.config.write_text(site.gateway.config.read_text().replace("1h", "0s"))
    site.gateway.command("reload")
    until(lambda: site.status["offer"]["counters"] == [
        {"name": "ansys", "free": 1, "total": 5, "includes": [holder]}])
    assert verdict(site, counters={"ansys": 1}) == "completed: "
    assert "has 1 left" in verdict(site, counters={"ansys": 2})


def test_while_the_script_fails_only_jobs_that_need_it_wait(lab, script):
    good = "feature gromacs=2024\\ncounter ansys 4 5\\n"
    script(good)
    site = measured_site(lab, script, "script_timeout = 3s")
    for text, then, cause in [(good, "echo no server >&2; exit 1", "no server"),
                              ("counter ansys lots", "", 'it printed "counter ansys lots"'),
                              (good, "echo busy >&2; sleep 60", "did not answer within 3 s: busy")]:
        script(text, then)
        until(lambda: cause in site.gateway.command("status").stdout)
        until(lambda: counters(site) == {"ansys": (0, 5)})
        assert site.status["offer"]["features"] == ["fixed", "gromacs=2024"]
        assert verdict(site, features=["gromacs"]).startswith("deferred")
        assert verdict(site, counters={"ansys": 1}).startswith("deferred")
        assert verdict(site, features=["fixed"]) == "completed: "
    script("", "exit 1")
    site.gateway.stop()
    site.status = {}
    site.gateway.start().await_ready(lambda: site.status)
    assert site.status["offer"]["features"] == ["fixed", "gromacs=2024"]
    assert counters(site) == {"ansys": (0, 5)}
    script(good)
    until(lambda: counters(site) == {"ansys": (4, 5)})
    assert verdict(site, features=["gromacs=2024"], counters={"ansys": 4}) == "completed: "


def test_jobs_go_where_the_feature_is_and_take_turns_at_a_counter(new_site, script):
    script("feature solver=7\\ncounter seats 2 2\\n")
    plain = new_site("--cpus=16")
    site = new_site(settings={"script": script.command, "script_lag": "1h"})
    user = site.user

    def submit(*options, text="true"):
        return user.submit("--site", f"{plain.name},{site.name}", f"--env=MARKS={site.marks}",
                           *options, "--", "sh", "-c", text)

    def states():
        return sorted(user.job(job)["state"] for job in jobs)

    until(lambda: "solver=7" in str(site.seen()))
    assert user.finish(submit("--feature=solver=7"))["attempts"][0]["site"] == site.name
    jobs = [submit("--counter=seats=1", text=GATE) for _ in range(4)]
    until(lambda: states() == ["pending"] * 2 + ["running"] * 2)
    holds(lambda: states() == ["pending"] * 2 + ["running"] * 2, 1)
    assert "seats" in user.grid("why", jobs[-1]).stdout
    site.go()
    for job in jobs:
        assert [(each["site"], each["outcome"]) for each in user.finish(job)["attempts"]] == [
            (site.name, "completed")]
