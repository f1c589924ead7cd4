"""Headless Chromium, driven as a person would: by what things are called on the screen."""
import json
import os
import shutil

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from .basics import until

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update"]

# An open dialog hides the rest of the page.
FIND = """
const [selector, name] = arguments;
const nameOf = (element) => element.getAttribute("aria-label")
    ?? (element.labels?.[0] ?? element).innerText.trim().split("\\n")[0];
return [...(document.querySelector("dialog[open]") ?? document).querySelectorAll(selector)]
    .find((element) => element.checkVisibility() && (name === null || nameOf(element) === name));
"""


class Browser:
    """Its downloads land in `downloads`. It accepts any server's certificate."""

    def __init__(self, lab, language="en-GB"):
        self.downloads = lab.folder("downloads")
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.accept_insecure_certs = True
        for flag in (*FLAGS, f"--user-data-dir={lab.folder('chromium')}",
                     *(["--no-sandbox"] if os.geteuid() == 0 else [])):
            options.add_argument(flag)
        options.add_experimental_option("prefs", {
            "download.default_directory": str(self.downloads), "intl.accept_languages": language})
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)
        lab.callback(self.driver.quit)
        self.driver.set_script_timeout(240)
        self.resize()
        self.driver.get("about:blank")
        self.requests()

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def tool(self, command, **parameters):
        return self.driver.execute_cdp_cmd(command, parameters)

    def resize(self, width=1280, height=800):
        self.tool("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def prefer(self, scheme):
        self.tool("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])

    def go(self, page):
        """Visits a page of the portal anew, and waits until all of it has loaded."""
        self.driver.execute_async_script("""
            history.replaceState(null, "", "#/elsewhere");
            addEventListener("hashchange", () => setTimeout(arguments[1]), {once: true});
            location.hash = arguments[0];""", "#/" + page)
        self.settle()

    def settle(self):
        until(lambda: self.run("return document.querySelector('h1')"
                               " && !document.querySelector('.loading, [aria-busy=true]')"),
              what="the page has loaded")

    def find(self, selector, name=None):
        """Waits for a visible element, which has that name if one is given."""
        return until(lambda: self.run(FIND, selector, name), what=f"{selector} {name or ''}")

    def has(self, selector, name=None):
        return bool(self.run(FIND, selector, name))

    def press(self, name):
        """Clicks a button or link. A page may redraw it at any time."""
        def pressed():
            try:
                self.find("a, button:enabled, [type=checkbox]", name).click()
                return True
            except StaleElementReferenceException:
                return False
        until(pressed)

    def field(self, label):
        return self.find("input, select, textarea", label)

    def fill(self, label, value):
        """Types, chooses an option, or chooses a file."""
        field = self.field(label)
        if field.tag_name == "select":
            Select(field).select_by_visible_text(value)
        elif field.get_attribute("type") == "file":
            field.send_keys(str(value))
        else:
            field.send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.BACKSPACE, str(value))

    def keys(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)

    @property
    def focus(self):
        """The name of what has the keyboard's focus."""
        return self.driver.switch_to.active_element.accessible_name

    def text(self, selector="body"):
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".map((element) => element.innerText).join('\\n')", selector)

    def see(self, text, selector="body"):
        try:
            until(lambda: text in self.text(selector), what=f"the page shows {text!r}")
        except BaseException:
            print(self.text(), self.faults())
            raise

    def rows(self, table):
        """Each row of the table with that name, as a dictionary by the columns' headings."""
        head, *body = self.run("""
            const table = [...document.querySelectorAll("table")]
                .find((one) => one.getAttribute("aria-label") === arguments[0]);
            return [...table?.rows ?? []]
                .map((row) => [...row.cells].map((cell) => cell.innerText));
            """, table) or [[]]
        return [dict(zip(head, row)) for row in body]

    def downloaded(self, name):
        until((self.downloads / name).exists, what=f"the download of {name}")
        return (self.downloads / name).read_bytes()

    def requests(self):
        """The URLs that pages have asked for since the last call."""
        events = (json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance"))
        return [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]

    def faults(self):
        """Exceptions and breaches of the content security policy since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["source"] != "network" and entry["level"] in ("WARNING", "SEVERE")]
