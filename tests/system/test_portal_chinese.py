"""The portal in a browser that prefers Chinese."""
import re

import pytest

from catalogue_support import HAN, translations
from harness import ROOT
from harness.browser import Browser
from harness.played import PlayedSite, node, submit
from portal_support import sign_in

NAME = "it waits for its turn"


@pytest.fixture(scope="module")
def service(module_lab):
    centre = module_lab.centre()
    centre.set("site.timeout", "1h")
    centre.admin.post("/v1/applications",
                      {"xml": (ROOT / "cli/apps/shipped/calculix.xml").read_text()})
    north = PlayedSite(centre, "north", node("n1", 8), offer={"applications": ["calculix"]})
    centre.operator = centre.add_user("otto", "operator")
    north.start(submit(centre.operator.client, cpus_per_task=8))
    centre.waiting = submit(centre.operator.client, spec={"name": NAME}, cpus_per_task=8)
    return centre


@pytest.fixture(scope="module")
def browser(module_lab, service):
    browser = Browser(module_lab, "zh-TW,zh,en")
    sign_in(browser, service.operator)
    yield browser
    assert browser.faults() == []


def test_every_page_is_chinese(browser, service):
    english = {entry["id"] for entry in translations() if entry["id"] != entry["str"]}
    pages = browser.run("return [...document.querySelectorAll('.side nav a')]"
                        ".map((link) => link.hash.slice(2))")
    assert len(pages) >= 9
    for page in [*pages, "new", "new/calculix", "script", f"jobs/{service.waiting}"]:
        browser.go(page)
        assert HAN.search(browser.text("main")) and not browser.has("[role=alert]"), page
        assert english & set(re.split("[\t\n]", browser.text())) - {NAME} == set(), page


def test_reasons_and_errors_are_chinese_and_names_are_not(browser, service):
    browser.go(f"jobs/{service.waiting}")
    browser.see("需要 8 个 CPU；站点“north”有 0 个空闲")
    assert browser.text("h1") == NAME
    browser.go("jobs/999")
    browser.see("没有作业 999")


def test_the_portal_translates_as_the_programs_do(browser):
    lines = [line for line in (ROOT / "tests/unit/translations.txt").read_text().splitlines()
             if line and not line.startswith("#")]
    items = "first" + "".join(f"{',' if n % 2 else ':'} n{n}" for n in range(600))
    lines += [f"the input {items} is missing", f"缺少输入 {items}"]
    assert browser.driver.execute_async_script(
        "import('/portal/i18n.js').then(({fromCentre}) => "
        "arguments[1](arguments[0].map(fromCentre)))", lines[::2]) == lines[1::2]


def test_the_switch_outlasts_a_reload_and_english_fetches_no_catalogue(browser):
    assert browser.run("return document.documentElement.lang") == "zh-CN"
    assert any(url.endswith("/zh_CN.po") for url in browser.requests())
    browser.fill("语言", "English")
    browser.see("New job")
    assert not any(url.endswith(".po") for url in browser.requests())
    browser.fill("Language", "简体中文")
    browser.see("新建作业")
