"""grid-gateway as its admin meets it: the commands, the settings, and what it survives."""
import json
import os
import random
import shutil
import signal

import pytest

from harness import UNPRIVILEGED, Gateway, alive, needs_root, run, size, until
from site_support import COUNT, GATE, READY, Site, fill


@pytest.fixture
def site(new_site):
    return new_site()


def connections(site):
    return site.gateway.output().count("connected to the centre")


def test_join_finds_the_manager_and_writes_commented_settings(lab, site_centre):
    centre, _ = site_centre
    conf = lab.folder() / "slurm.conf"
    conf.touch()  # Slurm's commands wait a minute for one that is absent
    for name, path, adapter in ("cluster", "/usr/bin", "slurm"), ("desk", "/nowhere", "local"):
        gateway = Gateway(lab, name, env={"PATH": path, "SLURM_CONF": conf})
        joined = json.loads(gateway.command("join", centre.invite_site(name), "--json").stdout)
        assert (joined["site"], joined["adapter"]) == (name, adapter)
        text = gateway.config.read_text()
        assert f"\nadapter = {adapter}\n" in text and "\n#max_time = " in text
        assert (f"SLURM_CONF={conf}" in text) == (adapter == "slurm")
        assert (gateway.dir / "gateway.pem").stat().st_mode & 0o077 == 0


def test_a_join_that_is_refused_does_not_spend_the_invitation(lab, site_centre):
    invitation = site_centre[0].invite_site("patient")
    gateway = Gateway(lab, "patient")
    for option, status, words in [
            ("--cpus=0", 2, "--cpus"), ("--memory=4", 2, "--memory"),
            ("--adapter=torque", 2, "slurm"), ("--env=A", 1, "NAME=VALUE"),
            ("--env=A=b\n[site]", 1, "control character"),
            ("--spool=/proc/spool", 1, "/proc/spool"), ("--partition=p", 2, "does not apply")]:
        assert words in gateway.command("join", invitation, "--gpus=0", option,
                                        status=status).stderr
    assert "no site has joined" in gateway.command("run", status=1).stderr
    gateway.command("join", invitation, "--cpus=1")
    assert "already joined" in gateway.command("join", invitation, "--cpus=1", status=1).stderr


def test_bad_settings_are_refused_by_line(new_site):
    site = new_site(start=False)
    good = site.gateway.config.read_text()
    for line, words in [
            ("[local]\ngpu = 2", '"gpus"'), ("[local]\nmemory = 4", "local.memory"),
            ("[local]\ngpus = 99999999999999999999", "local.gpus"), ("just words", "expected"),
            ("[rules]\nmax_time = 0s", "more than 0"), ("[site]\nspool = ~/spool", "in full"),
            ("[storage]\nhome = data", "absolute"), ("[local]\ncpus = 1", "already set"),
            ("[manager]\naccount = a", "does not apply"), ("9LIVES = x", "NAME=VALUE")]:
        site.gateway.config.write_text(text := f"{good}{line}\n")
        complaint = site.command("run", status=1).stderr
        assert f"gateway.conf, line {text.count(chr(10))}:" in complaint and words in complaint
    site.gateway.config.write_text(good.replace("\nauthority", " # ours\nauthority"))
    assert "federation.url" in site.command("run", status=1).stderr
    site.gateway.config.write_text(
        good.replace("adapter = local", "adapter = slurm").replace("cpus = 4", "")
        + "[manager]\noptions = --array=1-2\n")
    assert "cannot pass --array" in site.command("run", status=1).stderr

    as_on_windows = "\ufeff" + good.replace("cpus = 4", "CPUs=3 ").replace("\n", "\r\n")
    site.gateway.config.write_bytes(as_on_windows.encode())
    site.gateway.start().await_ready(lambda: site.seen()["cpus"] == 3)


def test_status_jobs_drain_resume_and_leave(site):
    job = site.start(READY + GATE, {"cpus_per_task": 3}, name="long\x1b[2J")
    until(lambda: site.json("status").items() >= {
        "site": site.name, "state": "up", "pid": site.gateway.pid, "cpus": 4, "cpus_free": 1,
        "jobs": 1, "problem": None}.items())
    listed, = site.json("jobs")
    assert listed.items() >= {"id": job, "user": "una", "phase": "running", "cpus": 3,
                              "local_id": site.attempt(job)["local_id"]}.items()
    assert "long\\x1b[2J" in site.command("jobs").stdout

    site.command("drain")
    assert site.seen()["state"] == site.json("status")["state"] == "draining"
    waiting = site.submit("true")
    assert "grid-gateway drain" in site.command("leave", status=1).stderr
    site.gateway.restart()
    site.go()
    assert site.user.finish(job)["state"] == "completed" and site.attempts(waiting) == []
    site.command("resume")
    assert site.user.finish(waiting)["state"] == "completed"

    until(lambda: not site.folders())
    assert site.json("jobs") == []
    site.command("leave")
    assert site.gateway.wait() == 0 and not (site.gateway.dir / "gateway.pem").exists()
    assert site.centre.admin.request("GET", f"/v1/sites/{site.name}").code == "not_found"

    site.name += "-again"
    site.command("join", site.centre.invite_site(site.name), "--cpus=1")
    site.gateway.start().await_ready(lambda: site.seen()["node_count"])
    assert site.run("true")["state"] == "completed"


def test_a_second_gateway_in_the_same_folder_exits(site):
    assert "already running" in site.command("run", status=1).stderr
    assert site.run("true")["state"] == "completed" and connections(site) == 1


@needs_root
def test_it_needs_no_port_root_login_shell_or_home(lab, site_centre):
    passwd = run("getent", "passwd", UNPRIVILEGED).stdout.strip().split(":")
    assert passwd[6].endswith("nologin") and not os.path.exists(passwd[5])
    site = Site(lab, *site_centre, "--cpus=1", start=False)
    site.gateway.env.update(HOME=None, USER=None, SHELL=None, PATH=None)
    site.gateway.start().await_ready(lambda: site.seen()["node_count"])
    assert site.run("id -un")["stdout"] == f"{UNPRIVILEGED}\n"
    owner = f"pid={site.gateway.pid},"
    assert owner in run("ss", "-Htnp").stdout and owner not in run("ss", "-Hlnp").stdout


def test_the_runner_is_static_and_another_build_can_be_named(new_site, folder):
    site = new_site(start=False)
    built_in = shutil.copy(site.runner(), folder / "built-in")
    assert "not a dynamic" in run("ldd", built_in, status=1).stderr
    (folder / "other").write_text(f'#!/bin/sh\nBUILD=other exec {built_in} "$@"\n')
    site.configure(runner=folder / "other")
    site.gateway.start().await_ready(lambda: site.seen()["node_count"])
    assert site.run("echo $BUILD")["stdout"] == "other\n"


def test_a_runner_that_was_purged_is_put_back(new_site):
    site = new_site(settings={"poll_interval": "1s"})
    runner = site.runner()
    runner.unlink()
    until(runner.exists)
    assert site.run("true")["state"] == "completed"


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["kill", "term"])
def test_jobs_outlive_the_gateway(site, number):
    ends_meanwhile = site.start(COUNT + READY + GATE + "echo done; exit 4")
    goes_on = site.start(COUNT + READY + "sleep 300")
    site.gateway.signal(number)
    assert site.gateway.wait() == (0 if number == signal.SIGTERM else -number)
    assert site.json("status")["state"] == "stopped" and len(site.json("jobs")) == 2
    site.go()
    until(lambda: not alive(int(site.attempt(ends_meanwhile)["local_id"])))
    site.gateway.start()
    job = site.finish(ends_meanwhile)
    assert (job["exit_code"], job["stdout"]) == (4, "done\n")
    until(lambda: site.seen()["cpus_free"] == site.seen()["nodes"][0]["cpus_free"] == 3)
    assert site.outcomes(goes_on) == [None] and site.mark("runs") == ["1", "1"]


def test_crashes_and_cancels_at_random_run_no_job_twice_and_leave_nothing(site):
    dice = random.Random(1)
    jobs = [site.submit('echo $GRID_JOB_ID >>"$MARKS/runs"; sleep 0.03')
            for _ in range(size(60, 600))]
    cancelled = set()
    for done in range(0, len(jobs) - 20, 10):
        until(lambda: len(site.mark("runs")) + len(cancelled) >= done + dice.randrange(10))
        victim = jobs[min(len(site.mark("runs")) + dice.randrange(4), len(jobs) - 1)]
        site.user.client.post("/v1/jobs/cancel", {"ids": [victim]})
        cancelled.add(victim)
        site.gateway.kill()
        site.gateway.start()
    for job in jobs:
        state, runs = site.user.finish(job)["state"], site.mark("runs").count(job)
        assert (state, runs) == ("completed", 1) or (job in cancelled and runs <= 1)
        assert runs == 0 or set(site.outcomes(job)) != {"withdrawn"}
    until(lambda: not site.folders() and site.seen()["cpus_free"] == 4)


def test_an_exit_is_noticed_without_inotify(new_site):
    site = new_site(hooks=["without-inotify"], settings={"poll_interval": "1h"})
    job = site.start(READY + GATE)
    site.go()
    assert site.user.finish(job, timeout=20)["state"] == "completed"


def test_a_lost_journal_pauses_the_site_and_no_job_runs_twice(site):
    job = site.start(COUNT + READY + GATE)
    site.gateway.kill()
    shutil.rmtree(site.gateway.dir / "journal")
    site.gateway.start()
    until(lambda: site.json("status")["state"] == "paused")
    site.centre.admin.post(f"/v1/sites/{site.name}/resume")
    until(lambda: site.json("jobs"))
    site.go()
    assert site.user.finish(job)["state"] == "completed" and site.mark("runs") == ["1"]


def test_an_older_journal_does_not_stage_over_a_job_that_runs(site, folder):
    (folder / "data").write_text("sent\n")
    site.hooks.set("before-submit")
    job = site.user.submit("--site", site.name, f"--env=MARKS={site.marks}", "--stage-in=data",
                           "--", "bash", "-c", f"echo mine >data; {COUNT} {READY} {GATE} cat data",
                           cwd=folder)
    site.hooks.reached("before-submit")
    log = site.gateway.dir / "journal/log"
    older = log.read_text().partition('"set":{"intended":true}')[0]
    site.hooks.release("before-submit")
    until((site.marks / "ready").exists)
    site.gateway.kill()
    log.write_text(older)
    site.gateway.start()
    until(lambda: connections(site) == 2 and site.json("jobs")[0]["phase"] == "running")
    site.go()
    assert site.finish(job)["stdout"] == "mine\n" and site.mark("runs") == ["1"]


def test_an_attempt_that_the_centre_gave_up_is_ended_and_removed(site):
    job = site.start('echo $$ >"$MARKS/pid"; ' + READY + GATE, requeue=False)
    site.gateway.stop()
    site.centre.await_site(site.name, "unreachable")
    site.centre.admin.post(f"/v1/sites/{site.name}/abandon")
    site.gateway.start()
    until(lambda: not site.folders())
    assert not alive(int(site.mark("pid")[0])) and site.outcomes(job) == ["lost"]


def test_formats_of_another_release_are_refused(site):
    site.gateway.stop()
    (site.spool / "format").write_text("2\n")
    assert "another release's format" in site.command("run", status=1).stderr
    log = site.gateway.dir / "journal/log"
    log.write_text(log.read_text().replace('"format":1', '"format":2'))
    assert "It has format 2" in site.command("run", status=1).stderr


def test_the_sites_limits_hold_whatever_the_centre_orders(new_site, folder):
    site = new_site("--cpus=4", f"--storage=home={folder}")
    site.gateway.kill()  # the centre goes on with what it last heard
    jobs = {"at most 1m": site.submit("true", {"time_s": 61}),
            "does not share": site.submit("true", {"time_s": 60, "in_place": str(folder),
                                                   "storage": {"home": ""}}),
            "larger than": site.submit("true", {"time_s": 60, "cpus_per_task": 2})}
    for job in jobs.values():
        site.attempt(job)
    site.configure(max_time="1m", cpus=1)
    site.gateway.config.write_text(site.gateway.config.read_text().replace("\nhome =", "\nother ="))
    site.gateway.start()
    for words, job in jobs.items():
        until(lambda: site.outcomes(job) == ["refused"])
        assert words in site.attempt(job)["message"]


def test_a_full_spool_stops_new_jobs_until_there_is_room(new_site, lab):
    disk = lab.tmpfs("3m")
    site = new_site("--cpus=2", f"--spool={disk}/spool", settings={"poll_interval": "1h"})
    ballast = fill(disk / "ballast")
    job = site.submit(COUNT)
    until(lambda: site.outcomes(job)[:1] == ["withdrawn"])
    assert "No space" in site.attempts(job)[0]["message"] and site.seen()["reason"]
    ballast.unlink()
    assert site.user.finish(job)["state"] == "completed" and len(site.mark("runs")) == 1


def test_a_job_that_fills_the_spool_or_could_never_fit_says_so(new_site, lab, folder):
    site = new_site("--cpus=2", f"--spool={lab.tmpfs('3m')}/spool")
    job = site.run("echo begun; head -c 9M /dev/zero >big; true")
    assert (job["state"], job["exit_code"], job["stdout"]) == ("failed", 0, "begun\n")
    assert "spool was full" in job["reason"]
    (folder / "big").write_bytes(bytes(4 << 20))
    job = site.user.finish(site.user.submit("--site", site.name, "--", "wc", "big", cwd=folder))
    assert site.outcomes(job["id"]) == ["refused"] and "spool holds 3" in job["reason"]


def test_nothing_is_submitted_that_a_full_journal_cannot_record(new_site, lab):
    site = new_site(start=False)
    (site.gateway.dir / "journal").mkdir()
    disk = lab.tmpfs("64k", at=site.gateway.dir / "journal")
    site.gateway.start().await_ready(lambda: site.seen()["node_count"])
    ballast = fill(disk / "ballast")
    job = site.submit(COUNT + "#" * 9000)
    until(lambda: "could not write the journal" in (site.seen()["reason"] or ""))
    assert site.mark("runs") == []
    ballast.unlink()
    assert site.user.finish(job)["state"] == "completed" and site.mark("runs") == ["1"]
    site.gateway.kill()
    assert site.json("status")["state"] == "stopped"  # it reads the journal


def test_it_rides_out_the_centres_absence_and_renews_its_certificate(lab):
    centre = lab.centre()
    user = centre.add_user("una")
    centre.set("security.certificate_lifetime", "6s")
    site = Site(lab, centre, user, "--cpus=1")
    centre.set("security.certificate_lifetime", "1d")
    first = (site.gateway.dir / "gateway.pem").read_text()
    until(lambda: "renewed the certificate" in site.gateway.output())
    assert (site.gateway.dir / "gateway.pem").read_text() != first

    job = site.start(READY + GATE + "head -c 3M /dev/urandom >large")
    centre.api.kill()
    site.go()
    until(lambda: site.json("status")["state"] == "connecting")
    until(lambda: [job["phase"] for job in site.json("jobs")] == ["exited"])
    centre.api.start()
    assert user.finish(job)["state"] == "completed"
    old = lab.folder() / "old.pem"
    old.write_text(first)
    stale = type(user.client)(centre.url, user.client.authority, old)
    until(lambda: stale.request("GET", "/v1/whoami").code == "unauthenticated")
    assert site.run("true")["state"] == "completed"
