"""The centre has one clock, the database's."""
import re
import time

import pytest

from harness import until
from reserve_support import iso, obliging, seconds
from site_support import Clock, faked_clock


def book(centre):
    """Returns how far ahead of the true time a booking for now begins."""
    booking = centre.admin.post("/v1/reservations",
                                {"parts": [{"cpus": 1}], "start": "now", "duration_s": 600})
    assert booking["state"] in ("confirmed", "active"), booking["reason"]
    return seconds(booking["start"]) - time.time()


def is_ahead(centre):
    """The API refuses a timeline that begins in its past."""
    present = iso(time.time()).replace("+00:00", "Z")
    reply = centre.admin.request("GET", f"/v1/timeline?step_s=120&from={present}")
    return reply.code == "invalid_input"


@pytest.mark.parametrize("days", [-1, 400])
def test_the_services_own_clocks_do_not_count(lab, days):
    centre = lab.centre(env=faked_clock(days * 86400))
    obliging(centre, "north")
    assert book(centre) == pytest.approx(0, abs=120)


def test_bookings_go_on_when_the_databases_clock_has_gone_back(lab):
    centre, clock = lab.centre(), Clock(lab)
    clock.set(86400)
    centre.postgres.env.update(clock.env)
    centre.postgres.restart()
    centre.scheduler.restart()
    until(lambda: is_ahead(centre))
    obliging(centre, "north")  # whose certificate is dated tomorrow
    assert book(centre) == pytest.approx(86400, abs=120)
    known = len(centre.scheduler.output())
    clock.set(0)  # a jump in mid-statement can make the scheduler look silent, and end its term
    until(lambda: re.search("clock has gone back|scheduler leads",
                            centre.scheduler.output()[known:]))
    until(lambda: not is_ahead(centre))
    assert book(centre) == pytest.approx(0, abs=120)
