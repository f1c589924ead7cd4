"""A site that fails jobs for reasons of its own: quarantine, and `grid-gateway check`."""
import json
import shutil
import signal

import pytest

from harness import UNPRIVILEGED, Daemon, needs_root, program, until
from scripted_site import ScriptedSite
from site_support import COUNT, GATE, Site, faked_clock, holds, stand_in

# A job and a probe that both need what the site has lost while $MARKS/broken exists.
NEEDY = 'test ! -e "$MARKS/broken"'


def probes(site):
    return site.gateway.output().count("job=probe site=scripted started")


def fragile(lab, cluster=None, test="test ! -e {marks}/broken"):
    site = ScriptedSite(lab, cluster, start=False)
    command = test.format(marks=site.marks)
    site.gateway.config.write_text(
        site.gateway.config.read_text().replace("[site]\n", f"[site]\nprobe = {command}\n"))
    site.gateway.start().await_ready(lambda: site.nodes)
    return site


def test_broken_scripts_fail_and_never_quarantine_a_site(lab):
    site = ScriptedSite(lab)
    scripts = ["exit 3", "no-such-command", "kill -SEGV $$", "kill -KILL $$"] * 10
    for token in [site.send(script) for script in scripts]:
        assert site.finish(token)["outcome"] == "failed"
        assert not site.status["quarantine"] and not site.status["problem"]
    assert 1 <= probes(site) <= 5 and len(site.attempts) == len(scripts)
    until(lambda: not json.loads(site.gateway.command("jobs", "--json").stdout))


def test_what_the_site_fails_is_lost_and_a_later_probe_ends_the_quarantine(lab):
    site = fragile(lab)
    running = site.await_phase(site.send(GATE), "running")["token"]
    (site.marks / "broken").touch()
    ends = [site.finish(token) for token in [site.send(NEEDY) for _ in range(8)]]
    assert {"lost"} <= {end["outcome"] for end in ends} <= {"lost", "withdrawn"}
    assert "a probe job failed on" in site.status["quarantine"]
    assert all("status 1" in end["message"] for end in ends if end["outcome"] == "lost")
    assert site.finish(site.send("true"))["message"] == "the site is quarantined"
    until(lambda: json.loads(site.gateway.command("status", "--json").stdout)["state"]
          == "quarantined")
    site.go()
    assert site.finish(running)["outcome"] == "completed"

    until(lambda: probes(site) >= 2)
    (site.marks / "broken").unlink()
    until(lambda: not site.status["quarantine"] and not site.status["problem"])
    assert site.finish(site.send(NEEDY))["outcome"] == "completed"


def test_a_site_that_breaks_just_after_a_passed_probe_is_found_out(lab):
    site = fragile(lab)
    for expected in 1, 1, 2, 2, 2, 2, 3:
        assert site.finish(site.send("exit 3"))["outcome"] == "failed"
        assert probes(site) == expected
    (site.marks / "broken").touch()
    ends = [site.finish(token)["outcome"] for token in [site.send(NEEDY) for _ in range(30)]]
    assert ends.count("failed") <= 7 and "lost" in ends and site.status["quarantine"]


@pytest.mark.parametrize("kind", [{"size": 0, "chunks": []}, {"kind": "folder"}],
                         ids=["file", "folder"])
def test_an_input_that_cannot_be_stored_is_held_against_its_job_alone(new_site, kind):
    site = new_site()
    path = "/".join(["d" * 200] * 19) + "/" + "f" * 180
    inputs = site.user.client.post("/v1/filesets", {"files": [{"path": path, **kind}]})
    job = site.submit("true", inputs=inputs["id"])
    assert site.user.finish(job)["state"] == "failed" and site.outcomes(job) == ["refused"]
    assert site.attempt(job)["message"].endswith("File name too long")
    assert site.seen()["state"] == "up" and "job=probe" not in site.gateway.output()


def test_a_passed_probe_ends_the_pause(lab, slurm):
    """The pause would have grown to 64 s."""
    site = ScriptedSite(lab, slurm, stand_ins={
        "sbatch": '[[ "$*" != *--exclusive* ]] || exit 1; exec /usr/bin/sbatch "$@"'})
    for passed in range(1, 8):
        assert site.finish(site.send("true", exclusive=True))["outcome"] == "withdrawn"
        until(lambda: site.gateway.output().count("job=probe site=scripted completed") == passed)
        until(lambda: not site.status["problem"], 10)


def with_tmpdir(lab, cluster=None):
    site = ScriptedSite(lab, cluster, start=False)
    shared = site.marks / "shared"
    shared.mkdir()
    shutil.chown(shared, site.gateway.dir.stat().st_uid)
    with site.gateway.config.open("a") as config:
        config.write(f"TMPDIR={shared}\n")
    site.gateway.start().await_ready(lambda: site.nodes)
    return site, shared


def tidy(site, user, command, **request):
    script = f'[[ $TMPDIR = "$MARKS"/shared* ]] && cd "$TMPDIR" && {command} && exit 7'
    end = site.finish(site.send(script, user=user, **request))
    return end["outcome"], end["exit_code"], site.status["quarantine"]


def test_a_script_that_tidies_its_tmpdir_harms_no_other(lab):
    site, shared = with_tmpdir(lab)
    (shared / "kept").touch()
    for number, command in enumerate([
            'rmdir "$TMPDIR"', 'rm -rf "$TMPDIR"', 'chmod 0 "$TMPDIR"',
            'mkdir -p a/b && ln -s "$MARKS/shared" a/b/link && chmod 500 a/b a']):
        assert tidy(site, f"user{number}", command) == ("failed", 7, None)
        until(lambda: [each.name for each in shared.iterdir()] == ["kept"])


def test_the_sites_tmpdir_is_put_back_after_a_job_on_several_nodes(lab, slurm):
    site, shared = with_tmpdir(lab, slurm)
    mode = shared.stat().st_mode
    assert tidy(site, "una", 'rm -r "$TMPDIR" && [ ! -e "$MARKS/shared" ]',
                nodes=2, tasks=2) == ("failed", 7, None)
    assert shared.stat().st_mode == mode


def test_a_drained_site_runs_no_probe_and_an_operator_can_end_its_quarantine(lab):
    site = fragile(lab)
    (site.marks / "broken").touch()
    assert site.finish(site.send(NEEDY))["outcome"] == "lost"
    site.gateway.command("drain")
    (site.marks / "broken").unlink()
    holds(lambda: site.status["quarantine"], 3)
    site.resume()
    until(lambda: not site.status["quarantine"] and not site.status["problem"])


def test_a_gateway_that_is_killed_while_it_probes_decides_afresh(lab):
    site = fragile(lab, test="sh -c 'until [ -e {marks}/go ]; do sleep 0.05; done; exit 1'")
    job = site.send("exit 1")
    until(lambda: probes(site))
    site.gateway.kill()
    site.gateway.start()
    until(lambda: probes(site) == 2)
    site.go()
    assert site.finish(job)["outcome"] == "lost" and list(site.attempts) == [job]


def test_the_probe_goes_to_the_node_that_failed_until_that_is_drained(lab, slurm):
    site = fragile(lab, slurm, "sh -c 'echo no scratch; test $SLURMD_NODENAME = n1'")
    local = slurm.sbatch("-w", "n1", "-c", "4")
    until(lambda: slurm.show("job", local)[0]["JobState"] == "RUNNING")
    job = site.send("exit 1")
    until(lambda: site.status["quarantine"])
    slurm.run("scancel", local)
    until(lambda: local not in slurm.queue())
    before = probes(site)
    until(lambda: probes(site) > before and "job=probe site=scripted failed"
          in site.gateway.output().rpartition("started")[2])
    assert site.finish(job)["outcome"] == "lost"
    assert site.status["quarantine"] == "a probe job failed on n2 with status 1: no scratch"
    slurm.run("scontrol", "update", "nodename=n2", "state=drain", "reason=disk")
    until(lambda: not site.status["quarantine"])


def test_a_black_holes_jobs_complete_elsewhere(new_site):
    hole = new_site("--cpus=4", "--env=TMPDIR=/nonexistent")
    sound = new_site("--cpus=1")
    both = {"sites": [hole.name, sound.name]}
    jobs = [hole.submit("mktemp || exit; " + COUNT, both) for _ in range(12)]
    assert {hole.user.finish(job)["state"] for job in jobs} == {"completed"}
    assert len(hole.mark("runs")) == len(jobs)
    assert any("lost" in hole.outcomes(job) for job in jobs)
    assert "mktemp" in hole.seen()["reason"]


def test_grid_admin_ends_a_quarantine_that_no_probe_would(new_site, site_centre):
    site = new_site(settings={"probe": "false"})
    job = site.submit('[ "$GRID_ATTEMPT" != 1 ]')
    until(lambda: site.seen()["state"] == "quarantined" and site.outcomes(job) == ["lost"])
    site.command("drain")
    until(lambda: not site.json("jobs"))
    site_centre[0].add_user("ida", "operator").grid("admin", "site", "resume", site.name)
    until(lambda: site.seen()["state"] == "draining")
    site.command("resume")
    assert site.user.finish(job)["state"] == "completed"


def check(site, *args, status=0):
    found = json.loads(site.command("check", "--json", *args, status=status).stdout)
    assert all(each["hint"] for each in found if each["state"] in ("failed", "warning"))
    assert not site.folders()
    return {each["name"]: each for each in found}


def states(found, state):
    return {name for name, each in found.items() if each["state"] == state}


@pytest.fixture
def idle(lab, site_centre, slurm):
    """On Slurm, with a gateway that has never run."""
    return Site(lab, *site_centre, "--adapter=slurm", f"--env={slurm.env}", start=False)


def test_a_sound_site_passes_beside_its_gateway(new_site):
    site = new_site()
    found = check(site)
    assert states(found, "ok") == {"settings", "account", "centre", "spool", "commands", "nodes",
                                   "job", "clock"}
    assert states(found, "skipped") == {"reserve", "suspend"}
    assert "ok       job          a probe job ran" in site.command("check").stdout
    assert site.run("true")["state"] == "completed"
    assert site.gateway.output().count("connected to the centre") == 1


@needs_root
def test_missing_rights_are_found(idle, slurm):
    idle.configure(suspend="yes")
    found = check(idle, status=1)
    assert (states(found, "warning"), states(found, "failed")) == ({"reserve"}, {"suspend"})
    until(lambda: not slurm.queue())


@pytest.mark.parametrize("command, script, name, remedy", [
    ("squeue", "echo Unable to contact slurm controller >&2; exit 1", "commands", "is up"),
    ("sbatch", 'exec /usr/bin/sbatch "$@" -p nosuch', "job", "`partition`"),
    ("sbatch", 'exec /usr/bin/sbatch "$@" --hold', "job", "prolog and limits"),
    ("sbatch", 'sed s,/spool/,/unseen/,g | /usr/bin/sbatch "${@//\\/spool\\//\\/unseen\\/}"', "job",
     "do not see the spool"),
    ("sbatch", 'cd $(printf "%s\\n" "$@" | sed -n s/--chdir=//p); touch manager.log; chmod 500 .; '
     'exec /usr/bin/sbatch "$@"', "job", "hard links"),
], ids=["manager", "partition", "held", "unseen", "unwritable"])
def test_each_failure_comes_with_its_remedy(idle, slurm, command, script, name, remedy):
    with idle.gateway.config.open("a") as config:
        config.write(stand_in(idle.lab, idle.marks, {command: script}))
    found = check(idle, status=1)
    assert states(found, "failed") == {name} and remedy in found[name]["hint"]
    until(lambda: not slurm.queue())


def test_a_probe_that_waits_is_cancelled_at_the_timeout_or_on_an_interrupt(idle, lab, slurm):
    idle.configure(options="--begin=now+1hour")
    assert "had not started" in check(idle, "--timeout=1s", status=1)["job"]["message"]
    command = Daemon([program("grid-gateway"), "check", "--dir", idle.gateway.dir],
                     lab.log("check"), account=UNPRIVILEGED)
    lab.callback(command.stop)
    until(lambda: not slurm.queue())
    command.start().await_ready(slurm.queue)
    command.signal(signal.SIGINT)
    assert command.wait() == 1 and not slurm.queue() and not idle.folders()


def test_settings_spool_centre_and_clock_are_checked(new_site, lab):
    site = new_site(start=False)
    site.gateway.env.update(faked_clock(-300))
    assert "centre's clock is 5m ahead" in check(site)["clock"]["message"]
    site.configure(probe="sh -c 'echo no licence; exit 7'")
    assert "status 7: no licence" in check(site, status=1)["job"]["message"]
    site.configure(spool="/proc/nowhere", url=f"https://127.0.0.1:{lab.port()}")
    assert states(check(site, status=1), "failed") == {"spool", "centre"}
    site.configure(kill_grace="soon")
    assert "line" in check(site, status=1)["settings"]["message"]
