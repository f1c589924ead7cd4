"""The portal's pages for operators, and what holds for every page."""
import datetime
import types
from urllib.parse import urlsplit

import pytest
from selenium.webdriver.common.keys import Keys

from harness import until
from harness.played import PlayedSite, file_set, node, submit
from portal_support import MARKUP, TEMPLATE, browser, chromium, sign_in
from provider_support import RealProvider

__all__ = ["browser", "chromium"]

# Text whose contrast with what is behind it is under WCAG's 4.5, and controls without a name.
INACCESSIBLE = """
const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
function light(...colours) {
    for (const colour of colours) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
        .map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
}
const grounds = (e) => e ? [...grounds(e.parentElement), getComputedStyle(e).backgroundColor] : [];
function isFaint(element) {
    const ratio = light(getComputedStyle(element).color) / light("white", ...grounds(element));
    return Math.max(ratio, 1 / ratio) < 4.5;
}
const isNameless = (e) => !(e.ariaLabel || e.labels?.[0]?.innerText
                            || e.matches("a, button") && e.innerText);
return [...document.querySelectorAll("body *")].filter((e) => e.checkVisibility() && (
    [...e.childNodes].some((n) => n.nodeType === Node.TEXT_NODE && n.data.trim()) && isFaint(e)
    || e.matches("a, button, input, select, textarea, table, [tabindex='0']") && isNameless(e)
)).map((e) => e.outerHTML.slice(0, 100));
"""


@pytest.fixture(scope="module")
def service(module_lab):
    centre = module_lab.centre()
    centre.set("site.timeout", "1h")
    return centre


@pytest.fixture(scope="module")
def world(service):
    """At "north", alice of "physics" has had 16 CPUs for half an hour. Now 32 are hers."""
    operator = service.add_user("otto", "operator")
    service.admin.post("/v1/applications", {"xml": TEMPLATE})
    service.admin.post("/v1/accounts", {"name": "science", "shares": 6})
    service.admin.post("/v1/accounts", {"name": "physics", "parent": "science"})
    alice = service.enrol(service.admin.post("/v1/users", {
        "name": "alice", "account": "physics", "description": MARKUP})["invitation"])
    north = PlayedSite(service, "north", *(node(f"n{n}", 32) for n in range(4)),
                       offer={"applications": ["heat"]})
    done, running = submit(alice, spec={"name": "x" * 200}, cpus_per_task=16), submit(
        alice, cpus_per_task=32)
    north.order_for(done)
    service.sql("UPDATE attempts SET dispatched_at = now() - interval '1h'")
    now = datetime.datetime.now(datetime.timezone.utc)
    start = (now - datetime.timedelta(minutes=30)).isoformat()
    north.start(done, started_at=start)
    north.end(done, started_at=start, finished_at=now.isoformat(),
              outputs=file_set(result=b"1", stdout=b"2"))
    north.start(running)
    waiting = submit(alice, nodes=4, cpus_per_task=32)
    return types.SimpleNamespace(operator=operator, done=done, waiting=waiting)


@pytest.fixture(autouse=True)
def signed_in(browser, world):
    sign_in(browser, world.operator)


def row_of(browser, table, name):
    """The row whose first cell has that word."""
    return next((row for row in browser.rows(table) if name in next(iter(row.values())).split()),
                {})


def test_sites_show_their_load_and_can_be_drained_and_invited(service, browser):
    service.sql("DELETE FROM load_samples; INSERT INTO load_samples"
                " SELECT id, date_trunc('minute', now()) - n * interval '1m', 1, 128, 100, 70,"
                " 0, 0, 1 FROM sites, generate_series(30, 90) n")
    browser.go("sites?period=hour")
    browser.see("32 of 128 in use")
    browser.find(".plot").send_keys(Keys.HOME)
    assert browser.text(".tip").split("\n")[1:] == [
        "CPUs for local work", "30", "CPUs for Gridspan", "70"]
    browser.keys(*[Keys.RIGHT] * 45)
    assert browser.text(".tip").count("no data") == 2

    browser.press("Drain north")
    browser.press("Drain")
    browser.see("Draining")
    assert service.site("north")["state"] == "draining"
    browser.press("Resume north")
    service.await_site("north")

    browser.press("Add a site")
    browser.fill("Name", "south")
    browser.press("Add site")
    assert service.enrol(browser.find("dialog code").text.removeprefix("grid-gateway join ")).get(
        "/v1/whoami")["name"] == "south"
    browser.press("Done")
    browser.see("No load was recorded in this period.", "[aria-label=south]")


def test_queues_are_added_and_changed(service, browser):
    browser.go("queues")
    assert [row["Tier"] for row in browser.rows("Queues")] == ["1", "0", "-1"]
    browser.press("Add a queue")
    browser.fill("Name", "short")
    browser.fill("Most CPUs for a job", 8)
    browser.fill("Longest time for a job", "1.5")
    browser.press("Save")
    until(lambda: row_of(browser, "Queues", "short").get("Limit for a job") == "8 CPUs, 1 h 30 min")
    browser.press("Change short")
    browser.fill("Most CPUs for a job", "")
    browser.press("Save")
    until(lambda: row_of(browser, "Queues", "short")["Limit for a job"] == "1 h 30 min")
    [short] = [one for one in service.admin.get("/v1/queues")["queues"] if one["name"] == "short"]
    assert (short["max_cpus"], short["max_time_s"]) == (None, 5400)


def test_the_share_tree_and_the_usage_chart_have_the_centres_figures(service, browser):
    browser.go("shares")
    shares = {one["name"]: one for one in service.admin.get("/v1/shares")["shares"]}
    row = row_of(browser, "Shares", "alice")
    assert row["Account or user"].startswith("User at level 3")
    assert (float(row["Entitled"][:-1]), row["Received"], row["Running jobs"]) == (
        round(100 * shares["alice"]["entitled"], 1), "100%", "1")

    for query, column, name in ("", "User", "alice"), ("?by=site&period=year", "Site", "north"):
        before = service.admin.get("/v1/usage?from=2000-01")["total"]["cpu_hours"]
        browser.go("usage" + query)
        after = service.admin.get("/v1/usage?from=2000-01")["total"]["cpu_hours"]
        [row] = browser.rows("Usage")
        assert row[column] == name
        assert 8 <= round(before, 1) <= float(row["CPU hours"]) <= round(after, 1)
        browser.find(".plot").send_keys(Keys.END)
        last = float(browser.text(".tip b"))
        browser.keys(Keys.LEFT)  # the run may have begun before midnight
        assert abs(last + float(browser.text(".tip b")) - float(row["CPU hours"])) < 0.2


def test_a_budget_shows_what_is_left(service, world, browser):
    world.operator.grid("admin", "account", "add", "lab", "--budget", "1234.5")
    browser.go("usage")
    [row] = browser.rows("Budgets")
    assert (row["Account"], row["Left"]) == ("lab", "1,234.5")


def test_a_user_is_invited_changed_and_revoked_and_the_audit_log_has_it(service, browser):
    browser.go("users")
    assert row_of(browser, "Users", "alice")["Name"] == f"alice\n{MARKUP}"
    browser.press("Invite a user")
    browser.fill("Name", "no spaces")
    browser.fill("Account", "physics")
    browser.press("Invite")
    browser.see('"no spaces"', "dialog [role=alert]")
    browser.fill("Name", "bea")
    browser.press("Invite")
    bea = service.login(browser.find("dialog code").text.removeprefix("grid login "))
    assert bea.json("whoami")["account"] == "physics"
    browser.press("Done")
    browser.fill("Search users", "BEA")
    browser.press("Change bea")
    browser.fill("Shares", 5)
    browser.press("Save")
    until(lambda: [(row["State"], row["Shares"]) for row in browser.rows("Users")]
          == [("Active", "5")])
    browser.press("Revoke bea")
    browser.press("Revoke")
    browser.see("Revoked")
    assert bea.client.request("GET", "/v1/whoami").code == "unauthenticated"

    browser.go("audit?kind=action")
    newest = browser.rows("Audit log")[0]
    assert (newest["Action"], newest["Outcome"], newest["Who"]) == (
        "POST /v1/users/bea/revoke", "Done", "otto\n127.0.0.1")
    browser.fill("Search the log", "no spaces")
    until(lambda: [row["Outcome"] for row in browser.rows("Audit log")] == ["Failed"])


def test_a_person_without_a_terminal_signs_in_once_an_operator_has_linked_them(service, world,
                                                                               browser, lab):
    provider = RealProvider(lab, f"{service.url}/v1/providers/campus/callback")
    service.admin.post("/v1/providers", {**provider.fields("campus"), "title": "Campus login"})
    browser.press("Sign out")
    browser.press("Sign in with Campus login")
    browser.find("input").send_keys("a.lice", Keys.ENTER)
    browser.see("That sign-in was refused", "[role=alert]")

    sign_in(browser, world.operator)
    browser.go("users")
    browser.press("Link an identity to alice")
    browser.fill("Address or subject", "a.lice@example.org")
    browser.press("Link")
    browser.see("campus: a.lice@example.org")
    browser.press("Sign out")
    browser.press("Sign in with Campus login")
    browser.see("alice", ".me")
    assert {urlsplit(url).netloc for url in browser.requests()} == {
        urlsplit(url).netloc for url in (service.url, provider.issuer)}
    browser.go("jobs")
    assert len(browser.rows("Jobs")) == 3

    sign_in(browser, world.operator)
    browser.go("users")
    browser.press("Unlink a.lice@example.org")
    browser.press("Unlink")
    until(lambda: service.admin.get("/v1/identities")["identities"] == [])


def test_the_form_overrides_a_scripts_shape_as_the_options_of_submit_do(service, world, browser):
    names = "nodes", "tasks", "tasks_per_node", "cpus_per_task"
    for directives, options in [
        ("", {"cpus": 4}), ("-n 4", {"nodes": 2}), ("-n 4", {"cpus": 8}), ("-n 2", {"nodes": 4}),
        ("-n 4 -c 2", {"cpus": 3}), ("-N 2 --ntasks-per-node=2", {"nodes": 3}),
        ("-N 2 -c 2", {"nodes": 3, "cpus": 4}), ("-n 4 -c 2", {"nodes": 2, "cpus": 4}),
    ]:
        script = f"#!/bin/sh\n#SBATCH -t 5 {directives}\n"
        (world.operator.folder / "shape.sh").write_text(script)
        by_command = world.operator.submit(
            "--hold", "--no-stage", *(f"--{name}={value}" for name, value in options.items()),
            "shape.sh")
        spec = service.admin.post("/v1/scripts/inspect", {"script": script})["spec"]
        request = browser.driver.execute_async_script("""
            const [request, {nodes = 0, cpus = 0}, done] = arguments;
            import("/portal/shape.js").then(({reshape}) => done(reshape(request, nodes, cpus)));
            """, spec["request"], options)
        by_form = submit(service.admin, spec={"hold": True}, **{**request, "cpus": None})
        one, other = (world.operator.job(job)["request"] for job in (by_command, by_form))
        assert [one[name] for name in names] == [other[name] for name in names], directives


def test_every_page_fits_a_phone_and_is_legible_and_labelled_in_light_and_dark(browser, world):
    browser.resize(360, 740)
    browser.press("Menu")
    pages = browser.run("return [...document.querySelectorAll('.side nav a')]"
                        ".map((link) => link.hash.slice(2))")
    assert len(pages) >= 9
    for page in [*pages, "new", "new/heat", "script",
                 f"jobs/{world.done}", f"jobs/{world.waiting}"]:
        browser.go(page)
        assert not browser.has("[role=alert], .side nav"), page
        assert browser.run("return document.documentElement.scrollWidth <= innerWidth"), page
        for theme in "light", "dark":
            browser.run("document.documentElement.dataset.theme = arguments[0]", theme)
            assert browser.run(INACCESSIBLE) == [], (page, theme)


def test_the_theme_follows_the_system_until_one_is_chosen(browser):
    def is_dark():
        return browser.run("return getComputedStyle(document.body).colorScheme") == "dark"

    browser.prefer("dark")
    until(is_dark)
    browser.fill("Theme", "Light")
    browser.driver.refresh()
    browser.settle()
    assert not is_dark()
    browser.fill("Theme", "System theme")
    assert is_dark()
    browser.prefer("light")
    until(lambda: not is_dark())


def test_the_keyboard_starts_in_the_page_and_can_skip_the_menu(browser):
    browser.find("a", "Queues").send_keys(Keys.ENTER)
    browser.see("scavenger")
    browser.keys(Keys.TAB)
    assert browser.focus == "Add a queue"
    browser.find("a", "Gridspan").send_keys(Keys.SHIFT, Keys.TAB)
    assert browser.focus == "Skip to the content"
    browser.keys(Keys.ENTER)
    browser.keys(Keys.TAB)
    assert browser.focus == "Add a queue"
