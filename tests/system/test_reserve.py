"""Booking, changing and mending reservations, on sites that the tests play."""
import concurrent.futures
import contextlib
import datetime
import re
import time
import zoneinfo

import psycopg2
import pytest

from harness import openapi, until
from harness.played import PlayedSite, node, submit
from reserve_support import (await_reservation, iso, look, obliging, refused, reserve, seconds,
                             told)

BERLIN = zoneinfo.ZoneInfo("Europe/Berlin")
NEXT_YEAR = datetime.date.today().year + 1


@pytest.fixture
def centre(lab):
    centre = lab.centre()
    centre.set("site.timeout", "1h")
    return centre


@pytest.fixture
def boss(centre):
    return centre.add_user("boss", "operator")


def last_sunday(month):
    day = datetime.date(NEXT_YEAR, month, 31)
    return day - datetime.timedelta((day.weekday() + 1) % 7)


def sites_of(booking):
    return [(part["site"], part["cpus"]) for part in booking["parts"]]


def test_cpus_span_nodes_and_bring_their_memory_and_a_site_that_can_enforces_them(centre, boss):
    site = obliging(centre, "a", node("n1", 4, 4000), node("n2", 4, 4000), can_reserve=True,
                    memory_mib_per_cpu=500)
    booking = reserve(boss, "--cpus", 6, "--name", "class", start="+2h")
    openapi.check_value(booking, {"$ref": "#/components/schemas/ReservationDetails"}, "booking")
    (part,), (order,) = booking["parts"], site.held
    assert (booking["state"], part["cpus"], part["memory_mib"], part["enforced_by"]) == (
        "confirmed", 6, 3000, "site")
    assert seconds(booking["start"]) - seconds(order["from"]) == pytest.approx(90)
    assert order["until"] == booking["end"] and len(order["nodes"]) == 2
    assert re.search(r"1 +class +boss +confirmed .* a:6 +site", boss.grid("reservations").stdout)
    assert boss.json("unreserve", booking["id"])["state"] == "deleted"
    assert site.held == [] and boss.json("reservations") == []
    assert [each["state"] for each in boss.json("reservations", "--all")] == ["deleted"]


def test_memory_and_gpus_are_booked_node_by_node(centre, boss):
    obliging(centre, "a", node("plain", 8, 8000), node("g1", 8, 8000, 2), node("g2", 8, 8000, 2))
    (part,) = reserve(boss, "--nodes", 2, "--cpus", 2, "--gpus", 2, "--mem", "1000M")["parts"]
    assert part["nodes"] == [{"name": name, "cpus": 2, "gpus": 2, "memory_mib": 1000}
                             for name in ("g1", "g2")]
    assert "0 of the 1 GPUs free, because of reservation 1" in refused(boss, "--cpus", 1,
                                                                       "--gpus", 1)


def test_a_site_that_cannot_enforce_it_is_warned_of_or_refused(centre, boss):
    obliging(centre, "weak")
    done = boss.grid("reserve", "--cpus", 1, "--start", "+1h", "--duration", "1h")
    assert done.stdout == "1\n" and "local users can still take the room" in done.stderr
    assert look(centre.admin, {"id": 1})["parts"][0]["enforced_by"] == "federation"
    assert 'Site "weak" cannot enforce' in refused(boss, "--cpus", 1, "--insist")
    strong = obliging(centre, "strong", node(cpus=2), can_reserve=True)
    assert sites_of(reserve(boss, "--cpus", 1, "--insist")) == [("strong", 1)]
    assert strong.held[0]["insist"]


def test_a_refusal_says_why_and_offers_a_start_that_works(centre, boss):
    obliging(centre, "a")
    first = reserve(boss, "--cpus", 3, start="+1h", duration="2h")
    words = refused(boss, "--cpus", 2, start="+90m")
    assert 'Site "a" has 1 of the 2 CPUs free, because of reservation 1' in words
    offered = re.search(r"would work is (\S+)\.", words)[1]
    assert 0 <= seconds(offered) - seconds(first["end"]) <= 1
    second = reserve(boss, "--cpus", 2, start=offered)
    third = reserve(boss, "--cpus", 4, start="earliest", duration="2h")
    assert third["start"] == second["end"]
    assert reserve(boss, "--cpus", 4, start="earliest", duration="30m")["state"] == "active"


def test_what_makes_no_sense_is_refused_with_its_cause(centre, boss):
    obliging(centre, "a")
    berlin = ["--cpus", 1, "--zone", "Europe/Berlin"]
    daily = [*berlin, "--repeat", "daily", "--until", f"{NEXT_YEAR}-12-31"]
    for args, options, cause in [
            (berlin, {"start": "2020-01-01T09:00"}, "2020-01-01T09:00:00+01:00 is in the past"),
            (berlin, {"start": f"{last_sunday(3)}T02:30"}, "does not exist in Europe/Berlin"),
            (berlin, {"start": f"{last_sunday(10)}T02:30"}, "comes twice in Europe/Berlin"),
            (daily, {"start": f"{NEXT_YEAR}-03-01T02:30"}, f"{last_sunday(3)}T02:30 does not"),
            (daily, {"start": f"{NEXT_YEAR}-03-01T09:00", "duration": "25h"}, "overlap the next"),
            (daily, {"start": "earliest"}, "a repeat needs a fixed start"),
            (berlin, {"duration": "0s"}, "--duration: is empty"),
            (berlin, {"duration": "60"}, "--duration"),
            (berlin, {"start": "noon"}, '"noon" is not a time'),
            ([*berlin, "--repeat", "weekly"], {}, "needs a last day"),
            (["--cpus", 1, "--zone", "Mars/Olympus"], {}, "is not a time zone"),
            (["--cpus", 1, "--zone", "UTC+2"], {}, "is not a time zone"),
            ([*daily, "--except", "2020-01-01"], {}, "none of its windows starts on 2020-01-01"),
            (["--cpus", 5], {}, 'It needs 5 CPUs; site "a" has 4'),
            (["--cpus", 0], {}, "cpus"),
            (["--cpus", 1, "--site", "b"], {}, 'there is no site "b"'),
            (["--cpus", 1, "--share-user", "nobody"], {}, 'there is no user "nobody"'),
            (["--part", "a:1", "--part", "a:2"], {}, 'site "a" has two parts'),
            (["--part", "a"], {}, "expected SITE:CPUS"),
            (["--part", "a:1", "--cpus", 1], {"status": 2}, "--part excludes")]:
        assert cause in refused(boss, *args, **options)
    empty = {"parts": [{"cpus": 1}], "start": "now", "duration_s": 0}
    assert "cannot be empty" in centre.admin.request("POST", "/v1/reservations", empty).json[
        "error"]["message"]
    assert boss.json("reservations") == []


def test_operators_set_who_may_book_how_much_and_how_far_ahead(centre, boss):
    obliging(centre, "a")
    ana = centre.add_user("ana")
    boss.grid("admin", "set", "reservation.who", "operators")
    assert '"ana" may not reserve' in refused(ana, "--cpus", 1)
    boss.grid("admin", "user", "set", "ana", "--reserve", "yes")
    boss.grid("admin", "set", "user.max_reserved_cpu_hours", "5")
    boss.grid("admin", "set", "reservation.max_ahead", "2d")
    first = reserve(ana, "--cpus", 2, start="+1h", duration="2h")
    assert "more than 5 CPU-hours" in refused(ana, "--cpus", 2, start="+5h")
    assert "more than 5" in ana.grid("reserve", "--change", first["id"], "--extend", "1h",
                                     status=1).stderr
    assert "further than 2d ahead" in refused(ana, "--cpus", 1, start="+3d")
    boss.grid("admin", "user", "set", "ana", "--max-reserved-cpu-hours", "6")
    reserve(ana, "--cpus", 2, start="+5h")
    boss.grid("admin", "user", "set", "ana", "--reserve", "no")
    assert "may not reserve" in ana.grid("reserve", "--change", first["id"], "--cpus", 3,
                                         status=1).stderr
    ana.grid("reserve", "--change", first["id"], "--cpus", 1)
    reserve(boss, "--cpus", 4, start="+300d", duration="30d")
    assert "still has reservation" in boss.grid("admin", "user", "remove", "ana", status=1).stderr


def test_twelve_rivals_ask_for_the_last_slot_and_one_gets_it(centre):
    site = obliging(centre, "a", can_reserve=True)
    rivals = [centre.enrol(centre.invite_user(f"rival{n}")) for n in range(12)]
    wish = {"parts": [{"cpus": 4}], "start": iso(time.time() + 3600), "duration_s": 600}
    with concurrent.futures.ThreadPoolExecutor(12) as pool:
        states = [reply["state"] for reply in
                  pool.map(lambda rival: rival.post("/v1/reservations", wish), rivals)]
    assert sorted(states) == ["confirmed"] + ["refused"] * 11 and len(site.parts) == 1


def test_a_repeated_key_returns_the_same_reservation(centre, boss):
    obliging(centre, "a")
    assert len({reserve(boss, "--cpus", 4, "--key", "k")["id"] for _ in range(2)}) == 1


def test_a_weekly_booking_keeps_its_local_hour_and_a_clash_names_its_days(centre, boss):
    site = obliging(centre, "a")
    days = [last_sunday(3) + datetime.timedelta(7 * week - 6) for week in range(-1, 3)]
    weekly = ["--cpus", 4, "--repeat", "weekly", "--until", days[-1]]
    options = {"start": f"{days[0]}T09:00", "env": {"TZ": "Europe/Berlin"}}
    rivals = [reserve(boss, "--cpus", 1, start=f"{days[n]}T07:45Z") for n in (1, 3)]
    words = refused(boss, *weekly, **options)
    assert "2 of the 4 windows" in words and f"--except {days[1]},{days[3]}" in words
    boss.grid("unreserve", rivals[0]["id"])
    booking = reserve(boss, *weekly, "--except", days[3], **options)
    starts = [datetime.datetime.fromisoformat(window["start"]) for window in booking["windows"]]
    assert [start.astimezone(BERLIN).isoformat() for start in starts] == [
        f"{days[0]}T09:00:00+01:00", f"{days[1]}T09:00:00+01:00", f"{days[2]}T09:00:00+02:00"]
    after = boss.json("unreserve", booking["id"], "--on", days[0])
    assert after["windows"] == booking["windows"][1:] and len(site.held) == 3
    assert "by the clocks of Europe/Berlin" in boss.grid("reservations", booking["id"]).stdout


def test_the_owner_extends_and_shrinks_it_and_a_refused_change_leaves_it_whole(centre, boss):
    site = obliging(centre, "a", can_reserve=True)
    booking = reserve(boss, "--cpus", 3, start="+1h")
    reserve(boss, "--cpus", 2, start="+3h")

    def change(*args):
        return boss.json("reserve", "--change", booking["id"], *args)

    def refusal(*args):
        return boss.grid("reserve", "--change", booking["id"], *args, status=1).stderr
    assert seconds(change("--extend", "30m")["end"]) - seconds(booking["end"]) == 1800
    assert "because of reservation 2" in refusal("--duration", "3h")
    longer = change("--duration", "3h", "--cpus", 2)
    assert sites_of(longer) == [("a", 2)] and site.held[0]["until"] == longer["end"]
    site.refuses = "nodes are busy"
    assert "nodes are busy" in refusal("--duration", "4h")
    until(lambda: site.held[0]["until"] == longer["end"])
    kept = look(centre.admin, booking)
    assert (kept["end"], sites_of(kept)) == (longer["end"], [("a", 2)])


def test_it_is_shared_with_users_and_accounts_and_hidden_from_the_rest(centre, boss):
    obliging(centre, "a")
    boss.grid("admin", "account", "add", "school")
    boss.grid("admin", "account", "add", "class", "--parent", "school")
    ana, ben, eve = (centre.add_user(name) for name in ("ana", "ben", "eve"))
    boss.grid("admin", "user", "set", "eve", "--account", "class")
    booking = reserve(ana, "--cpus", 2, "--share-user", "ben", start="+1h")
    job = ["--reservation", booking["id"], "--", "true"]
    assert "there is no reservation" in eve.grid("submit", *job, status=1).stderr
    assert eve.json("reservations") == [] and len(ben.json("reservations")) == 1
    assert "only its owner" in ben.grid("unreserve", booking["id"], status=1).stderr
    bens = ben.submit(*job)
    ana.grid("reserve", "--change", booking["id"], "--share-user", "none", "--share-account",
             "school")
    assert "no longer shared" in ben.await_state(bens, "cancelled")["reason"]
    assert eve.job(eve.submit(*job))["reason"].startswith("reservation 1 opens in")


def test_a_job_that_cannot_fit_is_refused_at_submit(centre, boss):
    obliging(centre, "a", node(cpus=8))
    booking = reserve(boss, "--cpus", 2, start="+1h", duration="20m")

    def attempt(*args, **options):
        return boss.grid("submit", "--reservation", booking["id"], *args, "--", "true", **options)
    assert "the window leaves 20m" in attempt("--time", "21m", status=1).stderr
    assert "offers at most 2" in attempt("--cpus", 3, status=1).stderr
    job = attempt().stdout.strip()
    assert boss.job(job)["request"]["time_s"] == 1200
    assert boss.json("why", job)["forecast"]["expected_start"] == booking["start"]
    assert "window leaves" in boss.grid("modify", job, "--time", "1h", status=1).stderr
    boss.grid("unreserve", booking["id"])
    assert "was deleted" in attempt(status=1).stderr


def test_other_jobs_start_only_before_or_beside_it_and_why_names_it(centre, boss):
    site = obliging(centre, "a")
    booking = reserve(boss, "--cpus", 3, start="+1h")
    beside, blocked = submit(centre.admin, 2, time_s=7200)
    before = submit(centre.admin, time_s=1800)
    until(lambda: {beside, before} == set(site.orders))
    assert "kept for reservation 1, starting in 59m" in boss.grid("why", blocked).stdout
    assert boss.json("why", blocked)["forecast"]["sites"][0]["room_at"] <= booking["end"]


def test_the_sites_own_reservations_are_planned_around_also_while_it_is_away(centre, boss):
    start, end = iso(time.time() + 3600), iso(time.time() + 7200)
    site = PlayedSite(centre, "a", node(uses=[{"from": start, "until": end, "cpus": 4}]),
                      reservations=[{"name": "upgrade", "start": start, "end": end, "cpus": 4}])
    assert 'the site\'s own reservation "upgrade"' in refused(boss, "--cpus", 1, start="+90m")
    assert '"upgrade"' in boss.grid("why", submit(centre.admin, time_s=7200)).stdout
    site.report(stopping=True)
    (away,) = boss.json("reservations", "--timeline", "--span", "3h")["sites"]
    assert away["state"] == "unreachable"
    assert sum(step["reserved"] == 4 for step in away["steps"]) in (12, 13)


def test_the_timeline_draws_free_busy_and_reserved_cpus(centre, boss):
    hour = (time.time() // 3600 + 2) * 3600
    centre.set("reservation.margin", "0s")
    busy = [{"until": iso(hour), "cpus": 1}]
    obliging(centre, "a", node("n1", 3, cpus_free=2, uses=busy), node("n2", 1, state="down"))
    reserve(boss, "--cpus", 2, start=iso(hour + 3600))
    drawn = boss.grid("reservations", "--timeline", "--start", iso(hour - 3600), "--span", "4h")
    assert drawn.stdout.splitlines()[:5] == [
        "a (up, 4 CPUs)",
        "     4 " + "." * 48,
        "     3 " + "." * 24 + "R" * 12 + "." * 12,
        "     2 " + "#" * 12 + "." * 12 + "R" * 12 + "." * 12,
        "     1 " + "x" * 48]


def test_when_one_site_refuses_or_stays_silent_no_part_stands(centre, boss):
    a, b = (obliging(centre, name, can_reserve=True) for name in "ab")
    PlayedSite(centre, "mute")
    b.refuses = "its own reservation is in the way"
    assert b.refuses in refused(boss, "--part", "a:2", "--part", "b:2", start="+1h")
    assert a.held == b.held == []
    centre.set("reservation.timeout", "2s")
    wish = {"parts": [{"site": "a", "cpus": 4}, {"site": "mute", "cpus": 1}], "start": "+1h",
            "duration_s": 3600, "key": "k"}
    with concurrent.futures.ThreadPoolExecutor() as pool:
        asking = pool.submit(centre.admin.post, "/v1/reservations", wish)
        until(lambda: a.held)
        until(lambda: not a.held)
        centre.set("reservation.timeout", "1m")
        b.refuses = None
        both = reserve(boss, "--part", "a:4", "--part", "b:2", start="+1h")
    assert sites_of(both) == [("a", 4), ("b", 2)]
    assert asking.result()["refusal"]["detail"] == 'Site "mute" did not answer in time.'


def test_a_booking_for_any_site_goes_to_another_when_one_refuses(centre, boss):
    obliging(centre, "big", node(cpus=8)).refuses = "no"
    obliging(centre, "small")
    assert sites_of(reserve(boss, "--cpus", 2, start="+1h")) == [("small", 2)]


STEPS = ["recorded", "asked", "one answered", "both answered"]


@pytest.mark.parametrize("outcome", ["held", "refused"])
def test_all_parts_stand_or_none_wherever_the_scheduler_is_killed(centre, outcome):
    """The sites answer only when told to, which holds the booking and its deletion at each step."""
    sites = [PlayedSite(centre, name, can_reserve=True) for name in "ab"]
    wish = {"parts": [{"site": "a", "cpus": 4}, {"site": "b", "cpus": 4}], "start": "+1h",
            "duration_s": 600}
    sites[1].refuses = "no" if outcome == "refused" else None

    def converse(pool, fatal, method, path, body, final):
        def step(name):
            if name == fatal:
                centre.scheduler.kill()

        def news(site):
            site.poll()
            return {(part["token"], part["revision"]) for part in site.parts} - site.answered

        until(lambda: centre.admin.request("GET", "/v1/shares").status == 200)
        with contextlib.closing(psycopg2.connect(centre.database)) as obstacle:
            obstacle.cursor().execute("LOCK TABLE parts IN SHARE MODE")
            asking = pool.submit(centre.admin.call, method, path, body)
            until(lambda: centre.sql("SELECT pid FROM pg_locks WHERE NOT granted"))
            step("recorded")
        if fatal == "recorded":
            centre.scheduler.start()
        until(lambda: all([news(site) for site in sites]))
        for name, site in zip(STEPS[1:], sites):
            step(name)
            site.oblige()
        step("both answered")
        if fatal != "recorded":
            centre.scheduler.start()
        with sites[0].obliging(), sites[1].obliging():
            booking = await_reservation(centre.admin, asking.result(), final)
            until(lambda: not look(centre.admin, booking)["releasing"])
        assert [len(site.held) for site in sites] == [final == "confirmed"] * 2
        return booking

    with concurrent.futures.ThreadPoolExecutor() as pool:
        for fatal in STEPS:
            booking = converse(pool, fatal, "POST", "/v1/reservations", wish,
                               "confirmed" if outcome == "held" else "refused")
            if outcome == "held":
                converse(pool, fatal, "DELETE", f"/v1/reservations/{booking['id']}", None,
                         "deleted")
    assert not centre.sql("SELECT token FROM parts WHERE NOT released")


def test_parts_are_sent_again_after_a_lost_reply_and_in_each_session(centre, boss):
    site = PlayedSite(centre, "a")
    with site.obliging():
        reserve(boss, "--cpus", 1, start="+1h")
    site.poll()
    site.parts = []
    site.connect()
    site.poll(keep=False)
    site.poll()
    assert len(site.held) == 1


def test_lost_nodes_are_replaced_or_the_state_says_what_is_missing(centre, boss):
    site = PlayedSite(centre, "a", node("n1", 2), node("n2", 2))
    with site.obliging():
        booking = reserve(boss, "--cpus", 2, "--site", "a", start="+1h")
    first = booking["parts"][0]["nodes"][0]["name"]
    second = ({"n1", "n2"} - {first}).pop()
    site.report(nodes=[node(first, 2, state="down")])
    with site.obliging():
        until(lambda: "rebooked" in told(look(centre.admin, booking)))
        mended = await_reservation(centre.admin, booking, "confirmed")
    assert mended["parts"][0]["nodes"][0]["name"] == second
    site.report(nodes=[node(second, 2, state="drained")])
    degraded = await_reservation(centre.admin, booking, "degraded")
    missing = f'2 of the 2 CPUs at site "a" are missing: node {second} is drained'
    assert missing in degraded["reason"]
    site.report(nodes=[node(second, 2)])
    assert "degraded" in told(await_reservation(centre.admin, booking, "confirmed"))


@pytest.mark.parametrize("mishap", ["deleted", "left", "abandoned"])
def test_a_booking_that_is_free_to_move_is_rebooked_and_a_bound_one_is_degraded(centre, boss,
                                                                                mishap):
    site = PlayedSite(centre, "big", node(cpus=8))
    with site.obliging():
        free, bound = (reserve(boss, "--cpus", 2, *where, start="+1h")
                       for where in ([], ["--site", "big"]))
    obliging(centre, "small")
    if mishap == "deleted":
        for part in site.held:
            site.answer(part, "lost", message="its admin deleted it")
    elif mishap == "left":
        site.client.post("/v1/gateway/leave")
    else:
        site.report(stopping=True)
        boss.grid("admin", "site", "abandon", "big")
    until(lambda: sites_of(look(centre.admin, free)) == [("small", 2)])
    assert 'moved to site "small"' in told(await_reservation(centre.admin, free, "confirmed"))
    cause = {"deleted": "its admin deleted it", "left": "has left", "abandoned": "gave up"}[mishap]
    assert cause in told(await_reservation(centre.admin, bound, "degraded"))


def test_reserved_time_is_charged_used_or_not_and_only_once(centre, boss):
    site = PlayedSite(centre, "a", node(cpus=8))
    ana, ben, sam = (centre.add_user(name) for name in ("ana", "ben", "sam"))
    with site.obliging():
        used, idle = (reserve(user, "--cpus", 4, start="+2s", duration="5s") for user in (ana, ben))
    jobs = [submit(ana.client, cpus_per_task=4, reservation=used["id"]),
            submit(sam.client, spec={"queue": "scavenger"}, cpus_per_task=4, time_s=1)]
    for job in jobs:
        site.start(job, started_at=iso(time.time()))
        assert site.orders[job]["part"]
    for job in jobs:
        site.order_for(job, want="cancel")
        site.end(job, "cancelled")
    await_reservation(centre.admin, idle, "ended")
    centre.scheduler.kill()
    centre.scheduler.start()
    until(lambda: centre.admin.request("GET", "/v1/shares").status == 200)
    usage = {share["name"]: share["usage_s"] for share in boss.json("shares")["shares"]}
    assert [usage[name] for name in ("ana", "ben", "sam")] == pytest.approx([20, 20, 0], abs=0.1)
