"""Fixtures of the portal's tests."""
import pytest

from harness.browser import Browser

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script><b>bold</b>"

# It prints a line, and goes on only when the test lets it.
TEMPLATE = """<application name="heat" version="3.1"><title>Heat conduction</title>
  <parameter name="model" type="file" extension=".mdl" label="Model"/>
  <parameter name="gate" type="text" label="Gate"/>
  <parameter name="step" type="number" min="0.001" max="10" default="0.1" unit="s" label="Step"/>
  <parameter name="solver" type="choice" default="fast" label="Solver">
    <choice>fast</choice><choice>exact</choice>
  </parameter>
  <parameter name="plots" type="flag" label="Draw plots"/>
  <parameter name="tag" type="text" optional="yes" repeat="yes" label="Tags"/>
  <step program="sh"><arg>-c</arg>
    <arg>gate=$1 model=$2; shift 2; echo "began with $*"
         until [ -e "$gate" ]; do sleep 0.1; done
         tr a-z A-Z &lt;"$model" >result.txt; echo converged</arg>
    <arg>sh</arg><arg>${gate}</arg><arg>${model}</arg>
    <arg>${step}</arg><arg>${solver}</arg><arg>${plots}</arg><arg>${tag}</arg>
  </step>
</application>"""


def sign_in(browser, user):
    """By the link that `grid portal` prints."""
    browser.driver.get(user.grid("portal").stdout.strip())
    browser.see(user.client.get("/v1/whoami")["name"], ".me")
    browser.run("document.getElementById('toasts').replaceChildren()")
    browser.settle()


def job_shown(browser):
    """The id of the job whose page comes up."""
    browser.find(".lead .badge")
    return browser.driver.current_url.rpartition("/")[2]


@pytest.fixture(scope="module")
def chromium(module_lab):
    return Browser(module_lab)


@pytest.fixture
def browser(chromium, service):
    """Signed out. No test may make a page throw, breach its policy or ask anything of others."""
    yield chromium
    requests, faults = chromium.requests(), chromium.faults()
    chromium.driver.get("about:blank")
    chromium.tool("Network.clearBrowserCookies")
    chromium.resize()
    chromium.requests()
    assert faults == []
    # Chromium draws the icon of its own date field from a data: URL.
    assert requests and all(url.startswith((service.url + "/", "data:")) for url in requests)
