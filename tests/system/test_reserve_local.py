"""Reservations' windows, with real jobs on a local site."""
import time

import pytest

from harness import size, until
from harness.played import submit
from reserve_support import await_reservation, reserve, seconds, told

FOREVER = ["--", "sleep", "600"]


@pytest.fixture
def federation(lab):
    return lab.federation("desk:local:4")


def test_under_a_long_backlog_its_job_starts_within_two_seconds_of_the_opening(federation):
    submit(federation.client, size(300, 20000), spec={"command": ["sleep", "1"]}, time_s=3)
    booking = reserve(federation, "--cpus", 4, start="+20s", duration="1m")
    delay = opening_delay(federation, booking)
    print(f"started {delay:.3f} s after the opening")
    assert 0 <= delay < 2
    assert len(federation.json("jobs")) > 200


def opening_delay(federation, booking):
    job = federation.submit("--reservation", booking["id"], "--cpus", 4, "--", "date", "+%s.%N")
    assert federation.finish(job)["state"] == "completed"
    return float(federation.grid("logs", job).stdout) - seconds(booking["start"])


def test_it_opens_on_time_after_a_window_whose_job_ignores_its_end(federation):
    first = reserve(federation, "--cpus", 4, duration="6s")
    booking = reserve(federation, "--cpus", 4, start=first["end"], duration="1m")
    deaf = federation.submit("--reservation", first["id"], "--cpus", 4, "--",
                             "sh", "-c", "trap '' TERM; sleep 100")
    assert opening_delay(federation, booking) < 3
    assert federation.finish(deaf)["state"] == "timeout"


def test_a_victim_is_not_suspended_if_it_would_resume_into_the_window(federation):
    federation.grid("admin", "set", "preempt.min_runtime", "0s")
    federation.client.post("/v1/queues", {"name": "patient", "tier": -1, "preempt": "suspend"})
    reserve(federation, "--cpus", 4, start="+1h")
    for limit, event in ("10m", "suspend_asked"), ("50m", "preempt_asked"):
        small = ["--mem", "50M", "--cpus", 4]
        victim = federation.submit("--queue", "patient", *small, "--time", limit, *FOREVER)
        federation.await_state(victim, "running")
        federation.finish(federation.submit("--queue", "urgent", *small, "--time", "20m", "--",
                                            "true"))
        assert event in told(federation.job(victim))
        federation.grid("cancel", victim)
        federation.finish(victim)


def test_at_its_end_running_jobs_time_out_and_waiting_ones_are_cancelled(federation):
    booking = reserve(federation, "--cpus", 1, duration="1h")
    running, waiting = (federation.submit("--reservation", booking["id"], *FOREVER)
                        for _ in range(2))
    federation.await_state(running, "running")
    assert federation.site("desk")["cpus_free"] == 3
    shorter = int(time.time() - seconds(booking["start"])) + 5
    booking = federation.json("reserve", "--change", booking["id"], "--duration", f"{shorter}s")
    ended = federation.finish(running)
    assert (ended["state"], ended["reason"]) == ("timeout", "its window of reservation 1 ended")
    assert seconds(ended["finished_at"]) >= seconds(booking["end"])
    assert "ended while it waited" in federation.await_state(waiting, "cancelled")["reason"]
    await_reservation(federation.client, booking, "ended")
    federation.grid("requeue", waiting)
    assert "reservation" not in federation.await_state(waiting, "running")["request"]


def test_deleting_it_cancels_its_jobs_and_frees_the_room(federation):
    booking = reserve(federation, "--cpus", 4)
    jobs = [federation.submit("--reservation", booking["id"], "--cpus", 4, *FOREVER)
            for _ in range(2)]
    other = federation.submit("--", "true")
    federation.await_state(jobs[0], "running")
    assert federation.job(other)["state"] == "pending"
    federation.grid("unreserve", booking["id"])
    for job in jobs:
        assert "reservation 1 was deleted" in federation.await_state(job, "cancelled")["reason"]
    assert federation.finish(other)["state"] == "completed"


def test_unused_room_is_lent_to_scavengers_and_taken_back(federation):
    booking = reserve(federation, "--cpus", 4)
    ordinary = federation.submit(*FOREVER)
    fragile = federation.submit("--queue", "scavenger", "--no-requeue", *FOREVER)
    borrowers = [federation.submit("--queue", "scavenger", "--cpus", 2, *FOREVER) for _ in range(2)]
    for job in borrowers:
        federation.await_state(job, "running")
    own = federation.submit("--reservation", booking["id"], "--cpus", 2, "--time", "5m",
                            "--", "true")
    assert federation.finish(own)["state"] == "completed"
    assert sorted(f"gives way to job {own}" in told(federation.job(job))
                  for job in borrowers) == [False, True]
    until(lambda: all(federation.job(job)["state"] == "running" for job in borrowers))
    assert federation.job(ordinary)["state"] == federation.job(fragile)["state"] == "pending"
