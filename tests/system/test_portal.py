"""The portal in Chromium, as a user works with it."""
import datetime
import hashlib
import random

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

from harness import ROOT, until
from portal_support import MARKUP, TEMPLATE, browser, chromium, job_shown, sign_in

__all__ = ["browser", "chromium"]

TYPES = {".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8",
         ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}


@pytest.fixture(scope="module")
def service(module_lab):
    federation = module_lab.federation("desk:local:4")
    (federation.folder / "heat.xml").write_text(TEMPLATE)
    federation.up("--app", federation.folder / "heat.xml")
    return federation


@pytest.fixture
def user(service, browser, request):
    """A new one, who is signed in."""
    made = service.add_user("u" + hashlib.sha256(request.node.name.encode()).hexdigest()[:8])
    sign_in(browser, made)
    yield made
    made.grid("cancel", "--all", status=None)


def type_script(browser, text):
    browser.go("script")
    browser.press("Type")
    browser.fill("Script text", text)


def hour_cell(browser, day, hour):
    return browser.find(f".calendar tbody tr:nth-child({hour + 1}) td:nth-of-type({day + 1})")


def hour_of(day, hour):
    """As the API writes it. Days count from today."""
    local = datetime.datetime.combine(datetime.date.today() + datetime.timedelta(day),
                                      datetime.time(hour))
    return f"{local.astimezone(datetime.timezone.utc):%Y-%m-%dT%H:%M}:00.000Z"


def test_every_file_is_served_with_its_type_and_is_sent_again_only_if_it_changed(service):
    files = [path for path in (ROOT / "portal").rglob("*") if path.suffix in TYPES]
    assert len(files) > 30
    for file in files:
        path = "/" if file.name == "index.html" else f"/{file.relative_to(ROOT)}"
        reply = service.nobody.request("GET", path)
        assert reply.body == file.read_bytes(), path
        assert reply.headers["Content-Type"] == TYPES[file.suffix]
        assert reply.headers["ETag"] == f'"{hashlib.sha256(reply.body).hexdigest()}"'
        assert reply.headers.get_all("Cache-Control") == ["no-cache"]
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
    again = service.nobody.request("GET", path, headers={"If-None-Match": reply.headers["ETag"]})
    assert (again.status, again.body) == (304, b"")
    assert service.nobody.request("GET", path, headers={"If-None-Match": '"old"'}).status == 200
    for path in "CMakeLists.txt", "..%2Frun", "pages/main.js":
        assert service.nobody.request("GET", f"/portal/{path}").code == "not_found"


def test_a_user_runs_a_template_follows_it_downloads_the_result_and_books(browser, user, folder):
    (folder / "rod.mdl").write_text("a steel rod\n")
    browser.see("No jobs yet")
    browser.press("Submit your first job")
    browser.press("Heat conduction")
    browser.fill("Model", folder / "rod.mdl")
    browser.fill("Gate", folder / "go")
    browser.fill("Step (s)", "0.25")
    browser.fill("Solver", "exact")
    browser.press("Draw plots")
    browser.fill("Tags, optional", "one\ntwo words")
    browser.fill("CPUs per node", 2)
    browser.fill("Time limit", "0.5")
    browser.press("Submit job")

    browser.see("began with 0.25 exact true one two words", "pre")
    job = user.job(job_shown(browser))
    assert (job["state"], job["request"]["cpus"], job["request"]["time_s"]) == ("running", 2, 1800)
    assert "converged" not in browser.text("pre")
    (folder / "go").touch()
    browser.see("two words\nconverged", "pre")
    browser.see("Completed", ".lead")
    browser.press("Download result.txt")
    assert browser.downloaded("result.txt") == b"A STEEL ROD\n"

    browser.press("Bookings")
    browser.fill("CPUs", 3)
    browser.fill("Name", "Workshop")
    assert hour_cell(browser, 2, 10).text == "4"
    ActionChains(browser.driver, duration=0).drag_and_drop(
        hour_cell(browser, 2, 9), hour_cell(browser, 2, 11)).perform()
    browser.press("Book")
    browser.see("3 CPUs at desk")
    [booking] = user.json("reservations")
    assert [booking[name] for name in ("name", "state", "start", "end")] == [
        "Workshop", "confirmed", hour_of(2, 9), hour_of(2, 12)]
    assert hour_cell(browser, 2, 10).text == "1"

    browser.press("Book")
    browser.see("CPUs", "[role=alert]")
    browser.press('Cancel "Workshop"')
    browser.press("Cancel booking")
    until(lambda: hour_cell(browser, 2, 10).text == "4")
    assert user.json("reservations") == []


def test_the_keyboard_alone_books_a_window_and_a_job_goes_in_it(browser, user):
    browser.go("bookings")
    browser.press("Next week")
    browser.settle()
    browser.keys(Keys.TAB)
    assert browser.focus.endswith("00:00: 4 CPUs free")
    for keys in ([Keys.RIGHT], [Keys.DOWN] * 5, [Keys.ENTER], [Keys.SHIFT, Keys.DOWN], [Keys.TAB]):
        browser.keys(*keys)
    assert browser.focus == "CPUs"
    browser.keys(Keys.ENTER)
    browser.see("1 CPU at desk")
    [booking] = user.json("reservations")
    assert (booking["start"], booking["end"]) == (hour_of(8, 5), hour_of(8, 7))

    for name in "Run a job in it", "A script", "Type":
        browser.press(name)
    browser.fill("Script text", "true")
    browser.press("Submit job")
    assert user.job(job_shown(browser))["request"]["reservation"] == booking["id"]
    user.grid("unreserve", booking["id"])


def test_markup_in_a_name_in_output_and_in_a_path_shows_as_text(browser, user):
    path = "<img src=x onerror=alert(3)> a+b&c#%.html"
    job = user.submit("--name", MARKUP, "--",
                      "sh", "-c", 'echo "$1" | tee "$2"', "sh", MARKUP, path)
    user.finish(job)
    browser.go("jobs")
    browser.fill("Search by name or ID", "<script>")
    until(lambda: "search=" in browser.driver.current_url)
    assert [row["Name"] for row in browser.rows("Jobs")] == [MARKUP]
    assert not browser.has("main img, main script, main b")
    browser.press(MARKUP)
    browser.see(MARKUP, "pre")
    browser.see(path, "table")
    assert (browser.text("h1"), browser.driver.title) == (MARKUP, f"{MARKUP} · Gridspan")
    assert browser.run("return document.querySelector('main img, main script, main b')") is None
    before = set(browser.downloads.iterdir())
    browser.press(f"Download {path}")
    [saved] = until(lambda: set(browser.downloads.glob("*.html")) - before)
    assert saved.read_text() == MARKUP + "\n"


def test_a_script_runs_by_its_directives_with_its_files_and_folders(browser, user, folder):
    data = random.Random(1).randbytes(9 << 20)  # more than one bundle
    (folder / "case/mesh").mkdir(parents=True)
    for name, content in {
        "run.sh": b"\xef\xbb\xbf#!/bin/sh\r\n#SBATCH -J relax -c 2 -t 30\r\n"
                  b"sha256sum <big.bin; ./tool; cat case/mesh/points empty\r\n",
        "big.bin": data, "tool": b"#!/bin/sh\necho from the tool\n", "empty": b"",
        "case/mesh/points": "网格\n".encode(),
    }.items():
        (folder / name).write_bytes(content)
    browser.go("script")
    browser.press("Submit job")
    browser.see("Choose or type a script first", "[role=alert]")
    browser.fill("Script file", folder / "run.sh")
    browser.see("Its Slurm directives ask for\nJob name\nrelax\nSize\n2 CPUs\nTime limit\n30 min")
    browser.fill("Files", "\n".join(str(folder / name) for name in ("big.bin", "tool", "empty")))
    browser.fill("Folders", folder / "case")
    browser.see("1 file, 7 B")
    browser.fill("CPUs per node", 64)
    browser.press("Submit job")
    browser.see("64", "[role=alert]")
    assert user.client.get("/v1/limits")["stored_bytes"] == 0
    browser.fill("CPUs per node", "")
    browser.press("Submit job")
    browser.see(f"{hashlib.sha256(data).hexdigest()}  -\nfrom the tool\n网格\n", "pre")
    job = user.job(job_shown(browser))
    assert (job["name"], job["request"]["cpus"], job["request"]["time_s"]) == ("relax", 2, 1800)


def test_more_small_files_than_fit_in_one_bundle_are_uploaded(browser, user):
    inputs = browser.run("""
        const files = Array.from({ length: 10001 }, (_, i) => (
            { path: `f${i}`, file: new Blob([String(i)]) }));
        return import("/portal/upload.js").then(({ upload }) =>
            upload(files, () => {}, new AbortController().signal));""")
    assert len(user.client.get(f"/v1/filesets/{inputs}")["files"]) == 10001


def test_the_job_form_offers_a_booking_that_is_yet_to_be_decided(browser, user):
    """The centre's reply is replaced, since a real booking is decided at once."""
    browser.run("const real = fetch, reply = JSON.stringify(arguments[0]);"
                "window.fetch = async (path, options) =>"
                " path == '/v1/reservations' ? new Response(reply) : real(path, options);",
                {"next": None, "reservations": [
                    {"id": "7", "name": "demo", "state": "pending", "start": None, "end": None}]})
    for name in "New job", "A script":
        browser.press(name)
    browser.see("demo, –", "form")


def test_a_submit_whose_replies_are_lost_makes_one_job_however_often_it_is_sent(browser, user):
    type_script(browser, "true")
    browser.run("""
        const real = window.realFetch = fetch;
        window.fetch = async (path, options) => {
            const response = await real(path, options);
            if (path === "/v1/jobs") throw new TypeError("the reply is lost");
            return response;
        };""")
    browser.press("Submit job")
    browser.see("Gridspan could not be reached", "[role=alert]")
    browser.run("window.fetch = realFetch")
    browser.press("Submit job")
    assert [job_shown(browser)] == [job["id"] for job in user.json("jobs", "--all")]


def test_a_waiting_job_says_why_and_can_be_held_released_and_cancelled(browser, user):
    user.await_state(user.submit("--cpus=4", "--", "sleep", "600"), "running")
    job = user.submit("--cpus=2", "--", "true")
    browser.go(f"jobs/{job}")
    browser.see("Expected site\ndesk")
    [site] = browser.rows("Sites")
    assert site["Outlook"].startswith("Room by") and 'site "desk" has 0 free' in site["Reason"]
    browser.press("Hold")
    browser.see("This job waits until it is released")
    assert browser.focus == "Release"
    browser.keys(Keys.ENTER)
    browser.see("Why it waits")
    browser.press("Cancel job")
    assert browser.focus == "Go back"
    browser.keys(Keys.ESCAPE)
    assert (browser.focus, user.job(job)["state"]) == ("Cancel job", "pending")
    browser.press("Cancel job")
    browser.press("Cancel job")
    browser.see("Cancelled", ".lead")
    assert user.job(job)["state"] == "cancelled"


def test_a_failed_job_shows_its_reason_and_the_end_of_its_long_output(browser, user):
    job = user.submit("--", "sh", "-c",
                      r"seq 1000000; printf '\033[31m1%%\r99%%\033[0m\r\n' >&2; exit 3")
    user.finish(job)
    browser.go(f"jobs/{job}")
    browser.see("This job failed\n\nIt exited with status 3", "[role=alert]")
    browser.see("999999\n1000000\n", "pre")
    browser.see("Only the end is shown")
    assert len(browser.text("pre")) < 201_000
    browser.press("Errors")
    assert browser.text("pre:not([hidden])") == "99%\n"
    browser.press("Download Output")
    assert len(browser.downloaded(f"grid-{job}.out.txt").split()) == 1_000_000
    user.grid("discard", job)
    browser.see("Its output and results were removed")
    assert not browser.has("pre, table")


def test_a_job_that_wrote_only_errors_shows_them_and_can_be_run_again(browser, user, folder):
    job = user.submit("--", "cat", folder / "late")
    user.finish(job)
    browser.go(f"jobs/{job}")
    browser.see("No such file", "pre:not([hidden])")
    (folder / "late").write_text("it is here now")
    browser.press("Run again")
    browser.press("Run again")
    browser.see("it is here now", "pre:not([hidden])")
    browser.see("Completed", ".lead")
    assert "No such file" not in browser.text("pre")


def test_an_array_leads_to_its_elements(browser, user):
    job = user.submit("--array=1-3", "--", "sh", "-c", "echo element $GRID_ARRAY_INDEX")
    user.finish(job)
    browser.go(f"jobs/{job}")
    browser.see("3 of 3 have finished")
    browser.press("List the elements")
    until(lambda: [row["ID"] for row in browser.rows("Jobs")] == [f"{job}_{n}" for n in (1, 2, 3)])
    browser.find("tr:nth-child(2) a").click()
    browser.see("element 2", "pre")


def test_what_is_missing_or_not_allowed_says_so(service, browser, user):
    others = service.submit("--hold", "--", "true")
    for page, text in {f"jobs/{others}": f"no job {others}", "new/nothing": '"nothing"',
                       "jobs/%E0": "%E0", "users": "Only operators", "audit": "Only operators"
                       }.items():
        browser.go(page)
        assert text in browser.text("[role=alert]")
    for page, text in {"constructor": "There is no page at this address",
                       "jobs?search=x": "No jobs match", "usage": "No usage in this period",
                       "tokens": "No tokens"}.items():
        browser.go(page)
        assert text in browser.text(".empty")
    assert not browser.has("a", "Users")


def test_pages_show_that_they_load_and_ride_out_an_outage(service, browser, user, folder):
    browser.run("const real = fetch, gate = new Promise((open) => window.proceed = open);"
                "window.fetch = (...request) => gate.then(() => real(...request));")
    browser.press("Queues")
    assert browser.find(".loading").get_attribute("textContent") == "Loading…"
    browser.run("proceed()")
    browser.see("scavenger")

    job = user.submit("--", "sh", "-c", f"echo one; until [ -e {folder}/go ]; do sleep 0.1; done;"
                                        " echo two")
    browser.go(f"jobs/{job}")
    browser.see("one", "pre")
    service.kill("api")
    browser.see("What you see may be out of date")
    (folder / "go").touch()
    service.up()
    browser.see("Completed", ".lead")
    until(lambda: browser.text("pre:not([hidden])") == "one\ntwo\n")
    assert "Reconnecting" not in browser.text()

    browser.tool("Network.setBlockedURLs", urls=["*/v1/queues"])
    browser.go("queues")
    browser.tool("Network.setBlockedURLs", urls=[])
    assert "Gridspan could not be reached" in browser.text("[role=alert]")
    browser.press("Try again")
    browser.see("scavenger")


def test_a_link_works_once_and_a_session_ends_by_signing_out_or_by_revocation(service, browser):
    user = service.add_user("lena")
    browser.driver.get(service.url)
    browser.see("grid portal", "main")
    link = user.grid("portal").stdout.strip()
    browser.driver.get(link)
    browser.see("You are signed in as lena")
    assert browser.driver.current_url == f"{service.url}/#/jobs"
    browser.driver.get(link)
    browser.see("You are still signed in as lena")
    browser.press("Sign out")
    browser.see("You are signed out")
    browser.driver.get(link)
    browser.see("link", "[role=alert]")
    browser.driver.refresh()
    browser.see("Sign in", "h1")

    sign_in(browser, user)
    service.admin.post("/v1/users/lena/revoke")
    browser.press("Sites")
    browser.see("Your session has ended")
    assert "lena" not in browser.text("#app")


def test_a_user_adds_an_address_and_asks_to_hear_of_a_job(service, browser, user):
    browser.go("notifications")
    browser.see("No addresses yet")
    browser.press("Add an address")
    browser.fill("Address", "https://localhost:1/hook")
    browser.press("Add")
    browser.see("localhost", "[role=alert]")
    service.set("notify.webhook_hosts", "localhost:1")
    browser.press("Add")
    assert browser.find("dialog code").text.startswith("whsec_")
    browser.press("Done")
    browser.press("Send a test to https://localhost:1/hook")
    until(lambda: [row["State"] for row in browser.rows("Recent messages")] == ["Failed"])

    type_script(browser, "true")
    browser.fill("Notify me", "If it fails")
    browser.press("Submit job")
    assert user.job(job_shown(browser))["spec"]["notify"]["on"] == ["fail"]


def test_a_token_is_shown_once_and_works_until_it_is_revoked(service, browser, user):
    browser.go("tokens")
    browser.press("New token")
    browser.fill("Name", "nightly")
    browser.fill("Rights", "Read, submit and book")
    browser.press("Make token")
    headers = {"Authorization": "Bearer " + browser.find("code").text}
    assert service.nobody.request("GET", "/v1/whoami", headers=headers).json["scope"] == "submit"
    for name in "Done", "Revoke nightly", "Revoke":
        browser.press(name)
    browser.see("No tokens")
    assert service.nobody.request("GET", "/v1/whoami", headers=headers).code == "unauthenticated"
