"""The seven rules of docs/architecture.md. Each test forces one race twice: with the rule, and
with a hook that leaves it out, to show the harm that it prevents."""
import pytest

from harness import UNPRIVILEGED, alive, run, until
from site_support import COUNT, GATE, READY, holds

with_and_without = pytest.mark.parametrize("kept", [True, False], ids=["kept", "left_out"])


@pytest.fixture
def site(new_site):
    return new_site()


def leave_out(site, kept, rule):
    if not kept:
        site.hooks.set(f"without-rule-{rule}")


def start_again(site, job_id, local_id):
    """Starts a further runner, as a manager does when it duplicates or requeues a job."""
    return site.lab.daemon("runner", site.runner(), site.spool / site.attempt(job_id)["token"],
                           local_id, "1", "node", "node", account=UNPRIVILEGED,
                           env={"GRID_TEST_HOOKS": site.hooks.folder})


@with_and_without
def test_rule_1_a_requeued_job_with_the_same_id_does_not_run_again(site, kept):
    leave_out(site, kept, 1)
    job = site.start(COUNT + READY + GATE)
    again = start_again(site, job, site.attempt(job)["local_id"])
    until(lambda: not again.running() or len(site.mark("runs")) == 2)
    assert site.mark("runs") == (["1"] if kept else ["1", "1"])


@with_and_without
def test_rule_1_a_gateway_knows_its_own_claim_after_a_crash(site, kept):
    leave_out(site, kept, 1)
    site.hooks.set("runner-before-claim")
    job = site.submit(COUNT)
    site.hooks.reached("runner-before-claim")
    site.hooks.set("after-withdrawal")
    site.act("hold", job)
    site.hooks.reached("after-withdrawal")
    site.gateway.kill()
    site.hooks.release("runner-before-claim")
    site.gateway.start()
    assert until(lambda: site.outcomes(job)[0]) == ("withdrawn" if kept else "lost")
    assert "1" not in site.mark("runs")


@pytest.mark.parametrize("left_out", [None, "reading", "removal"])
def test_rule_2_a_runner_that_wins_the_claim_during_clean_up_runs_nothing(new_site, left_out):
    site = new_site("--cpus=1", "--storage=all=/")
    leave_out(site, not left_out, f"2-{left_out}")
    site.hooks.set("before-submit")
    site.hooks.set("clean-after-first-removal")
    # A command that runs in place needs nothing of the folder but the description.
    job = site.user.client.post("/v1/jobs", {"jobs": [{
        "command": ["sh", "-c", "echo ran >>runs"],
        "request": {"sites": [site.name], "in_place": str(site.marks),
                    "storage": {"all": str(site.marks)[1:]}}}]})["jobs"][0]["id"]
    site.hooks.reached("before-submit")
    site.hooks.set("runner-before-claim")
    late = start_again(site, job, "late")
    site.hooks.reached("runner-before-claim")

    site.act("cancel", job)
    assert site.user.finish(job)["attempts"][0]["outcome"] == "withdrawn"
    site.hooks.release("before-submit")
    site.hooks.reached("clean-after-first-removal")
    # The rest of a clean-up goes in any order: let it be the claim's turn.
    (site.spool / site.folders()[0] / "claim").unlink(missing_ok=True)
    site.hooks.release("runner-before-claim")
    assert late.wait() == 0
    assert site.mark("runs") == (["ran"] if left_out else [])


@with_and_without
def test_rule_3_a_result_that_comes_as_the_job_is_given_up_stands(new_site, kept):
    site = new_site(hooks=["without-inotify"], settings={"poll_interval": "1s"})
    leave_out(site, kept, 3)
    job = site.start(READY + GATE + "exit 7", requeue=False)
    until(lambda: site.json("status")["cpus_free"] == 3)
    site.hooks.set("after-look")
    site.hooks.reached("after-look")  # the gateway has just seen that there is no result
    site.go()
    until(lambda: not alive(int(site.attempt(job)["local_id"])))
    until(lambda: site.json("status")["cpus_free"] == 4)
    site.hooks.release("after-look")
    attempt, = site.user.finish(job)["attempts"]
    assert (attempt["outcome"], attempt["exit_code"]) == (("failed", 7) if kept else ("lost", None))


@with_and_without
def test_rule_4_a_poll_from_before_the_claim_proves_nothing(new_site, kept):
    site = new_site(settings={"poll_interval": "1s"})
    leave_out(site, kept, 4)
    site.hooks.set("after-poll")
    site.hooks.reached("after-poll")  # it found no job
    job = site.start(READY + GATE, requeue=False)
    site.hooks.set("after-poll")
    site.hooks.release("after-poll")
    if kept:
        until(lambda: not (site.hooks.folder / "after-poll").exists())  # the next poll
        site.go()
    assert site.user.finish(job)["attempts"][0]["outcome"] == ("completed" if kept else "lost")


@with_and_without
def test_rule_5_a_submit_that_never_happened_is_withdrawn(site, kept):
    leave_out(site, kept, 5)
    site.hooks.set("before-submit")
    job = site.submit(COUNT)
    site.hooks.reached("before-submit")
    site.gateway.kill()
    site.gateway.start()
    if kept:
        assert site.user.finish(job)["state"] == "completed"
        assert site.outcomes(job) == ["withdrawn", "completed"] and len(site.mark("runs")) == 1
    else:
        until(lambda: site.gateway.output().count("connected to the centre") == 2)
        holds(lambda: site.outcomes(job) == [None], 1)


@with_and_without
def test_rule_6_a_cancel_for_a_token_never_seen_is_answered(site, kept):
    leave_out(site, kept, 6)
    site.gateway.kill()
    job = site.submit(COUNT)
    token = site.attempt(job)["token"]
    site.act("cancel", job)
    site.hooks.set("clean-after-rename")
    site.gateway.start()
    if kept:
        assert site.user.finish(job)["state"] == "cancelled"
        site.hooks.reached("clean-after-rename")
        assert "holder=gateway" in (site.spool / f"{token}.gone/claim").read_text()
    else:
        until(lambda: site.gateway.output().count("connected to the centre") == 2)
        holds(lambda: site.user.job(job)["state"] == "dispatched", 1)
    assert site.mark("runs") == []


@with_and_without
def test_rule_7_a_crash_during_clean_up_does_not_bring_the_attempt_back(site, kept):
    leave_out(site, kept, 7)
    site.hooks.set("clean-after-rename")
    job = site.run(COUNT)
    site.hooks.reached("clean-after-rename")
    site.gateway.kill()
    site.gateway.start()
    if kept:
        line, = until(site.history)
        assert (line["job"], line["outcome"]) == (job["id"], "completed")
        assert site.folders() == []
    else:
        folder = site.spool / job["attempts"][0]["token"]
        until(folder.exists, what="the folder is made again")
        until(lambda: [job["phase"] for job in site.json("jobs")] == ["ended"])
        assert site.gateway.output().count(" cancelled") == 1


def test_a_runner_never_makes_a_folder(site):
    done = run(site.runner(), site.spool / ("0" * 32), "1", "0", "node", account=UNPRIVILEGED)
    assert "could not open the attempt's folder" in done.stderr and site.folders() == []
