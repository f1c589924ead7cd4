"""The portal with 100,000 jobs. `pytest -s` shows the times, which are measured and not judged."""
import statistics

import pytest

from harness import size, until
from harness.played import PlayedSite, submit
from portal_support import browser, chromium, sign_in

__all__ = ["browser", "chromium"]

JOBS = 100_000

# From an action until the first row is that job's, and the browser has drawn it.
TIMED = """
const [id, done] = arguments, start = performance.now();
const button = (label) => [...document.querySelectorAll("main button")]
    .find((one) => one.innerText === label);
const search = (text) => Object.assign(document.querySelector("[type=search]"), {value: text})
    .dispatchEvent(new Event("input"));
%s;
(function look() {
    const shown = document.querySelector(".row-link")?.hash === `#/jobs/${id}`;
    requestAnimationFrame(shown ? () => done(performance.now() - start) : look);
})();
"""


@pytest.fixture(scope="module")
def service(module_lab):
    return module_lab.centre()


@pytest.fixture(scope="module")
def owner(service):
    """Job 1 is "needle" and has failed. The others are copies of it, "case-N", that completed."""
    user = service.add_user("una")
    site = PlayedSite(service, "north")
    site.start(submit(user.client, spec={"name": "needle"}))
    site.end("1", "failed", exit_code=1)
    service.sql(f"""
        INSERT INTO jobs (id, name, user_id, queue_id, priority, request, may_requeue, spec)
        SELECT n, 'case-' || n, user_id, queue_id, priority, request, may_requeue, spec
        FROM jobs, generate_series(2, {JOBS}) n;
        INSERT INTO elements (job_id, element, state, finished_at)
        SELECT n, -1, 'completed', now() FROM generate_series(2, {JOBS}) n;
        ANALYZE jobs, elements""")
    return user


def test_a_page_of_100_000_jobs_is_listed_searched_and_turned(browser, owner):
    def ids():
        return [int(row["ID"]) for row in browser.rows("Jobs")]

    sign_in(browser, owner)
    assert ids() == list(range(JOBS, JOBS - 50, -1))
    browser.fill("Search by name or ID", "CASE-999")
    until(lambda: ids() == list(range(99999, 99949, -1)))
    browser.press("Next")
    browser.see("Rows 51 to 100")
    browser.press("case-99920")
    browser.see("case-99920", "h1")
    browser.driver.back()
    browser.see("Rows 51 to 100")
    browser.press("Next")
    until(lambda: ids() == [*range(9999, 9989, -1), 999])
    assert not browser.has("button:enabled", "Next")

    steps = {
        "list": ("location.hash = '#/jobs'", JOBS),
        "next page": ("button('Next').click()", JOBS - 50),
        "previous page": ("button('Previous').click()", JOBS),
        "search for the oldest job": ("search('needle')", 1),
        "search with many matches": ("search('case-9')", JOBS - 1),
        "search by id": ("search('54321')", 54321),
        "empty search": ("search('')", JOBS),
        "the one failed job": ("button('Failed').click()", 1),
    }
    times = {name: [] for name in steps}
    for _ in range(size(1, 9)):
        browser.go("queues")
        for name, (action, first) in steps.items():
            times[name].append(browser.driver.execute_async_script(TIMED % action, first))
            assert browser.run("return document.querySelectorAll('*').length") < 1500
    for name, samples in times.items():
        print(f"{name}: median {statistics.median(samples):.0f} ms, most {max(samples):.0f} ms")
