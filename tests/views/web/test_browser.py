"""The dashboard in real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, dashboard
from tests.support.project import GOOD

pytestmark = pytest.mark.programs
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 380, "height": 500})
    page.troubles = []
    page.on("pageerror", page.troubles.append)
    page.on("dialog", lambda dialog: (page.troubles.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda line: "Content Security" in line.text and page.troubles.append(line.text))
    yield page
    page.close()
    assert page.troubles == []


def test_an_issue_leads_to_its_evidence_timeline_diff_and_logs(page, address):
    page.goto(address)
    page.locator("#issue-2 a").click()
    expect(page.locator("#evidence")).to_contain_text("Ready for a person to merge")
    expect(page.locator("#evidence code", has_text="grep a | wc")).to_be_visible()
    expect(page.locator("#timeline li").last).to_contain_text("ready")
    expect(page.locator("#timeline .bad")).to_contain_text("checks: failed")
    page.get_by_role("link", name="Diff").click()
    expect(page.locator(".added td")).to_have_text("Hello, Ada")
    page.get_by_role("link", name="Logs").click()
    page.get_by_role("link", name="loop prompt").click()
    expect(page.locator("#log")).to_contain_text("The greeting names the person")


def test_outside_text_stays_text_and_fits_a_narrow_window(page, address):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    for path in ("", "issues/3", "issues/3/diff", "issues/3/logs", "stats"):
        page.goto(address + path)
        assert page.locator("main :is(img, script, b, [style], [href^=javascript])").count() == 0
        assert ("<script>alert(2)" in page.text_content("main")) == (path != "stats")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
    assert [url for url in asked if not url.startswith(address)] == []


def test_it_follows_the_systems_light_or_dark(page, address):
    page.goto(address)
    for scheme, background in (("light", "rgb(246, 247, 248)"), ("dark", "rgb(15, 17, 20)")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", background)


def test_a_run_appears_live_and_the_reader_keeps_their_place(page, project):
    go = project.root / "go"
    project.script({"exec": [{**GOOD, "sh": f"until [ -e {go} ]; do sleep 0.1; done"}]})
    with dashboard(project) as address:
        page.goto(address)
        expect(page.locator("main")).to_contain_text("Nothing has run here yet")
        project.start("run", project.issue())
        expect(page.locator("#issue-1")).to_contain_text("exec, scripted")

        page.locator("#issue-1 a").click()
        page.locator("#text-plan summary").click()
        page.evaluate("scrollTo(0, 100); getSelection().selectAllChildren(document.querySelector('h1'))")
        go.touch()
        expect(page.locator("#evidence")).to_contain_text("Ready for a person to merge")
        expect(page).to_have_title("#1 ready · repo · Earnest")
        expect(page.locator("#text-plan")).to_have_attribute("open", "")
        assert page.evaluate("[scrollY, getSelection().toString()]") == [100, "#1 Greet by name"]

        updated = page.inner_html("main").replace(' open=""', "")
        page.reload()
        assert updated == page.inner_html("main")
        expect(page.locator("#connection")).to_have_text("live")
    expect(page.locator("#connection")).to_have_text("disconnected")
