"""What the centre makes of checkpoints, migrations and silence, with sites played by hand."""
import itertools

import pytest

from harness import openapi, until
from harness.played import PlayedSite, file_set, node, submit
from site_support import holds

NAMES = (f"site{number}" for number in itertools.count())
SAVING = {"checkpoint": {"files": ["state"]}}


@pytest.fixture(scope="module")
def centre(module_lab):
    centre = module_lab.centre()
    centre.set("site.timeout", "1h")
    return centre


@pytest.fixture
def here(centre):
    return PlayedSite(centre, next(NAMES), node(cpus=8))


@pytest.fixture
def there(centre):
    return PlayedSite(centre, next(NAMES), node(cpus=4))


def running(centre, site, spec=SAVING, **request):
    job = submit(centre.admin, spec=spec, sites=[site.name], **request)
    site.start(job)
    return job


def show(centre, job):
    reply = centre.admin.request("GET", f"/v1/jobs/{job}")
    openapi.check_reply("GET", "/v1/jobs/{id}", reply)
    return reply.json


def migrate(centre, job, site=None):
    return centre.admin.request("POST", f"/v1/jobs/{job}/migrate", {"site": site} if site else {})


def stored(site, number, text):
    return {"number": number, "files": site.client.post("/v1/filesets", file_set(state=text))["id"]}


def silence(centre, *names):
    for name in names:
        centre.sql("UPDATE sites SET heard_at = now() - interval '2h'"
                   " WHERE id = (SELECT id FROM members WHERE name = %s)", name)


def test_time_in_which_no_site_is_heard_does_not_count_towards_abandoning(centre, here, there):
    job = running(centre, here, {"abandon_after_s": 1})
    silence(centre, *(each["name"] for each in centre.admin.get("/v1/sites")["sites"]))
    until(lambda: centre.sql("SELECT bool_and(silent) FROM sites") == [(True,)])
    holds(lambda: show(centre, job)["state"] == "running", 2.5)
    there.report()
    until(lambda: show(centre, job)["state"] == "pending")


def test_what_a_site_says_of_an_abandoned_attempt_does_not_count(centre, here):
    job = running(centre, here)
    good = stored(here, 1, b"good")
    here.start(job, checkpoint=good)
    silence(centre, here.name)
    centre.admin.post(f"/v1/sites/{here.name}/abandon")
    stale = here.status_of(job, "ended", outcome="completed", exit_code=0,
                           checkpoint=stored(here, 2, b"stale"))
    assert here.connect()["attempts"] == []
    here.report(attempts=[stale])
    assert here.order_for(job, attempt=2)["checkpoint"] == good["files"]
    assert show(centre, job)["checkpoint"] == {"attempt": 1, "number": 1}
    assert [each["outcome"] for each in show(centre, job)["attempts"]] == ["lost", None]


def test_only_a_later_checkpoint_that_the_centre_has_whole_replaces_one(centre, here, there):
    job = running(centre, here)
    second = stored(here, 2, b"second")
    here.start(job, checkpoint=second)
    for wrong in (stored(here, 1, b"first"), stored(there, 3, b"another site's"),
                  {"number": 4, "files": "0" * 64}):
        here.start(job, checkpoint=wrong)
        assert show(centre, job)["checkpoint"] == {"attempt": 1, "number": 2}
    assert "no file set" in show(centre, job)["attempts"][0]["checkpoint_error"]

    path = f"/v1/filesets/{second['files']}"
    assert there.client.request("GET", path).code == "not_found"
    assert migrate(centre, job, there.name).status == 200
    assert here.order_for(job, want="cancel")["grace_s"] == 300
    here.end(job, "cancelled", checkpoint_error="too large")
    assert there.order_for(job)["checkpoint"] == second["files"]
    assert there.client.get(path)["files"][0]["path"] == "state"
    assert [each["detail"] for each in show(centre, job)["history"]
            if each["event"] == "migrated"] == [
        "its last checkpoint could not be stored: too large; "
        "it goes on from checkpoint 2 of attempt 1"]
    there.end(job)
    assert there.client.request("GET", path).code == "not_found"


def test_a_checkpoint_outlasts_a_time_out_but_not_completion(centre, here):
    job = running(centre, here)
    last = stored(here, 1, b"so far")
    here.end(job, "timeout", checkpoint=last)
    centre.admin.post("/v1/jobs/requeue", {"ids": [job]})
    assert here.order_for(job, attempt=2)["checkpoint"] == last["files"]
    here.end(job)
    centre.admin.post("/v1/jobs/requeue", {"ids": [job]})
    assert here.order_for(job, attempt=3)["checkpoint"] is None


def test_each_element_of_an_array_has_its_own_checkpoint(centre, here, there):
    array = submit(centre.admin, spec={**SAVING, "array": "1-2"}, sites=[here.name])
    for index in (1, 2):
        here.start(f"{array}_{index}", checkpoint=stored(here, 1, b"%d" % index))
    assert "it is an array" in migrate(centre, array, there.name).json["error"]["message"]
    migrate(centre, f"{array}_2", there.name)
    here.end(f"{array}_2", "cancelled")
    assert there.order_for(f"{array}_2")["checkpoint"] == stored(here, 1, b"2")["files"]
    assert show(centre, f"{array}_1")["state"] == "running"


def test_a_job_that_cannot_move_is_left_running_and_told_why(centre, here, there):
    job, wide = running(centre, here), running(centre, here, cpus_per_task=5)
    plain, held = running(centre, here, {}), submit(centre.admin, spec={**SAVING, "hold": True})
    choosy = running(centre, here, exclude_sites=[there.name])
    for which, site, code, cause in [
            (plain, there.name, "invalid_input", "without --checkpoint"),
            (held, there.name, "wrong_state", "it is held"),
            (job, here.name, "invalid_input", "at that site already"),
            (job, "nowhere", "not_found", "nowhere"),
            (job, None, "unplaceable", "ruled out"),
            (choosy, there.name, "unplaceable", "ruled out"),
            (wide, there.name, "unplaceable", "offers at most 4")]:
        error = migrate(centre, which, site).json["error"]
        assert error["code"] == code and cause in error["message"]
    centre.admin.post(f"/v1/sites/{there.name}/drain")
    assert "draining" in migrate(centre, job, there.name).json["error"]["message"]
    assert here.poll() == []
    centre.admin.post("/v1/jobs/cancel", {"ids": [job]})
    assert migrate(centre, job, there.name).code == "wrong_state"


@pytest.mark.parametrize("way_out", ["refusal", "modify"])
def test_a_destination_binds_a_job_until_it_refuses_or_the_job_is_modified(centre, here, there,
                                                                           way_out):
    job = running(centre, here)
    migrate(centre, job, there.name)
    if way_out == "modify":
        centre.admin.post(f"/v1/sites/{there.name}/drain")
    here.end(job, "cancelled")
    if way_out == "modify":
        assert f'"{there.name}" is draining' in show(centre, job)["reason"]
        centre.admin.call("PATCH", f"/v1/jobs/{job}", {"request": show(centre, job)["request"]})
    else:
        there.end(job, "refused")
    here.order_for(job, want="run")


def test_a_job_that_ends_by_itself_before_it_is_signalled_does_not_move(centre, here, there):
    job = running(centre, here)
    migrate(centre, job, there.name)
    here.end(job)
    assert show(centre, job)["state"] == "completed" and len(show(centre, job)["attempts"]) == 1


def test_options_that_make_no_sense_are_refused_with_the_cause(centre, here):
    user = centre.add_user("una")
    for options, cause in [
            ("--checkpoint-signal USR2", "has no files"),
            ("--checkpoint ../state", "../state"),
            ("--checkpoint /scratch/state", "/scratch/state"),
            ("--checkpoint a/**/b", "cannot have **"),
            ("--checkpoint a --checkpoint-signal KILL", "KILL cannot ask"),
            ("--checkpoint a --checkpoint-grace 2h", "at most 1h"),
            ("--checkpoint a --no-requeue", "--no-requeue rules out"),
            ("--abandon-after 1h --no-requeue", "--no-requeue rules out"),
            ("--abandon-after 0s", "above zero")]:
        done = user.grid("submit", *options.split(), "--", "true", status=None)
        assert done.returncode in (1, 2) and cause in done.stderr, options
    assert user.json("jobs", "--all") == []
    job = user.submit("--site", here.name, "--checkpoint", "./state/", "--checkpoint-signal",
                      "SIGTERM", "--abandon-after", "2h", "--", "true")
    spec = here.order_for(job)["spec"]
    assert spec["checkpoint"] == {"files": ["state"], "signal": "TERM", "grace_s": 300}
    assert spec["abandon_after_s"] == 7200
