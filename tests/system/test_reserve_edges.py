"""Reservations beside each other, under caps and through changes, on played sites."""
import datetime
import time

import pytest

from harness import until
from harness.played import PlayedSite, node, submit
from reserve_support import await_reservation, iso, look, obliging, refused, reserve, seconds


@pytest.fixture
def centre(lab):
    centre = lab.centre()
    centre.set("site.timeout", "1h")
    return centre


@pytest.fixture
def boss(centre):
    return centre.add_user("boss", "operator")


def hour(count):
    return iso((time.time() // 3600 + count) * 3600)


def day(count):
    return datetime.date.today() + datetime.timedelta(count)


def test_a_job_without_a_time_takes_the_open_window_of_a_repeat_and_a_long_one_the_next(centre,
                                                                                        boss):
    site = obliging(centre, "a")
    booking = reserve(boss, "--cpus", 4, "--repeat", "weekly", "--until", day(20), duration="2h")
    centre.sql("UPDATE parts SET start = start - interval '30 min'")
    centre.set("reservation.margin", "91s")  # has the scheduler read them again
    late, untimed = (boss.submit("--reservation", booking["id"], *limit, "--", "true")
                     for limit in (["--time", "2h10m"], []))
    until(lambda: untimed in site.orders)
    assert "too little is left" in boss.grid("why", late).stdout


def test_other_jobs_leave_it_a_place_under_the_cap_on_jobs(centre, boss):
    site = obliging(centre, "a", node(cpus=8), offer={"max_jobs": 2})
    booking = reserve(boss, "--cpus", 4)
    others = submit(centre.admin, 2) + submit(centre.admin, 2, spec={"queue": "scavenger"})
    assert "cap of 2 grid jobs" in boss.grid("why", others[1]).stdout
    job = boss.submit("--reservation", booking["id"], "--", "true")
    until(lambda: job in site.orders)
    assert set(site.orders) == {others[0], job}


def test_it_is_planned_within_the_cap_on_cpus(centre, boss):
    site = obliging(centre, "a", node(cpus=16), offer={"max_cpus": 4})
    job = submit(centre.admin, cpus_per_task=4, time_s=7200)
    until(lambda: job in site.orders)
    assert "gives the grid 4 CPUs, and only 0 are left" in refused(boss, "--cpus", 1)
    first, second = (reserve(boss, "--cpus", 4, start="earliest") for _ in range(2))
    assert seconds(first["start"]) > time.time() + 7000 and second["start"] >= first["end"]


def test_a_job_must_end_before_it_by_the_sites_grace(centre, boss):
    site = obliging(centre, "a", kill_grace_s=30)
    booking = reserve(boss, "--cpus", 4, start="+1h")
    assert seconds(booking["start"]) - seconds(site.held[0]["from"]) == pytest.approx(31)


def test_when_a_node_shrinks_under_two_the_older_keeps_it(centre, boss):
    site = PlayedSite(centre, "a", node(cpus=8))
    with site.obliging():
        older, younger = (reserve(boss, "--cpus", 4, start="+1h") for _ in range(2))
    site.report(nodes=[node(cpus=4)])
    degraded = await_reservation(centre.admin, younger, "degraded")
    assert "taken by reservation 1" in degraded["reason"]
    assert look(centre.admin, older)["state"] == "confirmed"


def test_without_a_default_it_gets_its_cpus_part_of_the_memory(centre, boss):
    obliging(centre, "a", node("n1", 8, 8000))
    assert reserve(boss, "--cpus", 2)["parts"][0]["memory_mib"] == 2000
    refused(boss, "--cpus", 2, "--mem", "8000M")


def test_hours_can_be_booked_back_to_back_in_any_order(centre, boss):
    site = obliging(centre, "a", can_reserve=True)
    reserve(boss, "--cpus", 4, start=hour(3))
    reserve(boss, "--cpus", 4, start=hour(4))
    assert "it ends 90s early" in boss.grid(
        "reserve", "--cpus", 4, "--start", hour(2), "--duration", "1h").stderr
    reserve(boss, "--cpus", 4, "--repeat", "daily", "--until", day(4), "--zone", "UTC",
            start=hour(9), duration="24h")
    assert all(one["until"] <= other["from"] for one, other in zip(site.held, site.held[1:]))


def test_a_change_keeps_amounts_for_each_node(centre, boss):
    obliging(centre, "a", *(node(f"n{number}", 8) for number in range(3)))
    booking = reserve(boss, "--nodes", 2, "--cpus", 4, start="+1h")
    for change, expected in (["--cpus", 6], [6, 6]), (["--nodes", 3], [6, 6, 6]):
        part, = boss.json("reserve", "--change", booking["id"], *change)["parts"]
        assert [each["cpus"] for each in part["nodes"]] == expected


def test_gpus_can_be_added_while_all_its_cpus_are_in_use(centre, boss):
    site = obliging(centre, "a", node("n1", 8, 8000, 2))
    booking = reserve(boss, "--cpus", 2)
    job = boss.submit("--cpus", 2, "--reservation", booking["id"], "--", "true")
    until(lambda: job in site.orders)
    assert boss.json("reserve", "--change", booking["id"], "--gpus", 2)["parts"][0]["gpus"] == 2


def test_a_refused_change_leaves_its_sharing_and_its_key(centre, boss):
    obliging(centre, "a")
    centre.add_user("ben")
    options = ["--cpus", 4, "--share-user", "ben", "--key", "k"]
    booking = reserve(boss, *options)
    change = ["reserve", "--change", booking["id"], "--cpus", 9]
    assert "two steps" in boss.grid(*change, "--share-user", "none", status=1).stderr
    boss.grid(*change, status=1)
    assert reserve(boss, *options)["shared_users"] == ["ben"]


def test_a_user_who_has_lost_it_cannot_requeue_into_it(centre, boss):
    obliging(centre, "a")
    ben = centre.add_user("ben")
    booking = reserve(boss, "--cpus", 4, "--share-user", "ben", start="+1h")
    job = ben.submit("--reservation", booking["id"], "--", "true")
    boss.grid("reserve", "--change", booking["id"], "--share-user", "none")
    ben.await_state(job, "cancelled")
    assert "no longer its user's" in ben.grid("requeue", job, status=1).stderr


def test_a_site_is_not_removed_while_its_manager_holds_a_part(centre, boss):
    obliging(centre, "a", can_reserve=True)
    reserve(boss, "--cpus", 4, start="+30d")
    assert "still holds a part" in boss.grid("admin", "site", "remove", "a", status=1).stderr


def test_a_lost_part_moves_only_when_its_jobs_have_ended(centre, boss):
    site = PlayedSite(centre, "big", node(cpus=8))
    with site.obliging():
        booking = reserve(boss, "--cpus", 2)
    job = boss.submit("--no-requeue", "--reservation", booking["id"], "--", "true")
    site.start(job)
    small = obliging(centre, "small")
    site.answer(site.held[0], "lost", message="its admin deleted it")
    await_reservation(centre.admin, booking, "degraded")
    until(lambda: centre.sql("SELECT id FROM reservations WHERE retry_at > now() + '3s'"))
    assert not small.held
    site.end(job)
    until(lambda: small.held)
    assert boss.job(job)["state"] == "completed"
