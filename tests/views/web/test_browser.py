"""The dashboard in real Chromium."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from earnest.journal.agent_stream import add_to_stream
from tests.support.agents import CLAUDE, KEY
from tests.support.browser import dashboard
from tests.support.model_server import ModelServer
from tests.support.project import GOOD, PLAN, review
from tests.support.stories import Story, journal_of

pytestmark = pytest.mark.programs

CLIPPED = """[...document.querySelectorAll(".top > *, .issue *, .numbers td, .tally-of span")]
    .filter((node) => node.getBoundingClientRect().right > innerWidth - 12
        || node.scrollWidth > node.clientWidth + 1)
    .map((node) => node.outerHTML)"""


def test_an_issue_leads_to_its_evidence_timeline_diff_and_logs(page, address):
    page.goto(address)
    page.locator("#open-2").click()
    expect(page.locator("#evidence")).to_contain_text("Ready for a person to merge")
    expect(page.locator("#evidence code", has_text="grep a | wc")).to_be_visible()
    expect(page.locator("#timeline li").last).to_contain_text("ready")
    expect(page.locator("#timeline .bad")).to_contain_text("checks: failed")
    page.get_by_role("link", name="Cited by the reviewer").click()
    expect(page.locator(":target .cited")).to_contain_text("Hello, Ada")
    page.get_by_role("link", name="In the diff").click()
    expect(page.locator(":target")).to_contain_text("Shows AC-1")
    expect(page.locator(".added td")).to_have_text("Hello, Ada")
    page.get_by_role("link", name="Logs").click()
    page.get_by_role("link", name="loop prompt").click()
    expect(page.locator("#log")).to_contain_text("The greeting names the person")
    page.get_by_role("link", name="red greeting check round 1").scroll_into_view_if_needed()
    place = page.get_by_role("link", name="red greeting check").bounding_box()
    page.get_by_role("link", name="red greeting check").click()
    expect(page.locator("#open-log h2")).to_have_text("red greeting check round 1")
    expect(page.locator("#log")).to_contain_text("Go away, Ada")
    assert page.get_by_role("link", name="red greeting check").bounding_box() == pytest.approx(place, abs=1)


def test_outside_text_stays_text_and_fits_a_narrow_window(page, address):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": 320, "height": 500})
    for path in ("", "issues/3", "issues/3/evidence", "issues/3/diff", "issues/3/logs", "stats"):
        page.goto(address + path)
        assert page.locator("main :is(img, script, b, [style], [href^=javascript])").count() == 0
        assert ("<script>alert(2)" in page.text_content("main")) == (path != "stats")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        assert page.evaluate(CLIPPED) == [], path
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

        page.locator("#open-1").click()
        page.locator("#text-plan summary").click()
        page.evaluate("scrollTo(0, 100); getSelection().selectAllChildren(document.querySelector('h1'))")
        place = page.locator("#tabs").bounding_box()
        go.touch()
        expect(page.locator("#evidence")).to_contain_text("Ready for a person to merge")
        expect(page).to_have_title("#1 ready · repo · Earnest")
        expect(page.locator("#text-plan")).to_have_attribute("open", "")
        assert page.evaluate("getSelection().toString()") == "#1 Greet by name"
        assert page.locator("#tabs").bounding_box() == pytest.approx(place, abs=1)

        updated = page.inner_html("main").replace(' open=""', "")
        page.reload()
        assert updated == page.inner_html("main")
        expect(page.locator("#connection")).to_have_text("live")
    expect(page.locator("#connection")).to_have_text("disconnected")
    page.evaluate("scrollTo(0, 10_000)")
    expect(page.locator("#connection")).to_be_in_viewport()


def test_a_live_log_is_followed_from_its_start_and_never_slides_under_the_reader(page, project):
    with dashboard(project) as address, journal_of(project) as journal:

        def say(name, lines):
            add_to_stream(journal, "1", "".join(f"{name} {n} {'é' * 900}\n" for n in range(lines)) + name)
            expect(page.locator("#log")).to_contain_text(re.compile(f"{name}\n$"))

        story = Story(journal).held().begin("exec")
        add_to_stream(journal, "1", "first")
        page.set_viewport_size({"width": 1200, "height": 800})
        with story.lock:
            page.goto(f"{address}issues/1/logs")
            say("second", 130)
            expect(page.locator("#log-end")).to_be_in_viewport()

            page.reload()
            expect(page.locator("#log-cut")).to_be_visible()
            select = "getSelection().setBaseAndExtent(log.firstChild, 9, log.firstChild, 20)"
            page.evaluate(f"scrollTo(0, 900); {select}")
            place = "[scrollY, getSelection().toString(), getSelection().anchorOffset]"
            before = page.evaluate(place)
            say("third", 5)
            assert page.evaluate(place) == before and before[1].startswith("second")

            page.goto(f"{address}issues/1/logs?from=0")
            expect(page.locator("#log")).to_contain_text(re.compile("third\n$"))
            assert len(page.text_content("#log").splitlines()) == 1 + 131 + 6


def test_the_focus_follows_a_row_into_its_new_group(page, project):
    with dashboard(project) as address, journal_of(project) as journal:
        story = Story(journal).held().begin("exec")
        with story.lock:
            page.goto(address)
            page.focus("#open-1")
            story.end()
        expect(page.locator("#lane-ready-to-merge #open-1")).to_be_focused()


def test_an_open_tab_takes_the_name_of_the_repository_that_now_has_the_port(page, history, project):
    with dashboard(history) as address:
        page.goto(address)
    project.repo = project.repo.rename(project.root / "other")
    with dashboard(project, port=urlsplit(address).port):
        expect(page.locator(".project")).to_have_text("other")
        expect(page.locator("main")).to_contain_text("Nothing has run here yet")


def test_a_real_agents_run_on_gitea_has_its_links_and_its_transcript(page, project, gitea):
    with ModelServer() as model:
        project.configure(CLAUDE.executor(project, model))
        coding = CLAUDE.write("greeting.txt", "Hello, Ada\n"), CLAUDE.result({"summary": "Named her."})
        model.play(CLAUDE.result(PLAN["say"]), *coding, CLAUDE.result(review()["say"]))
        project.run(issue=(number := gitea.issue()))
    [pull] = gitea.pulls()
    with dashboard(project) as address:
        page.goto(address)
        expect(page.get_by_role("link", name="Pull request")).to_have_attribute("href", pull.url)
        page.click(f"#open-{number}")
        expect(page.get_by_role("link", name="Pull request")).to_have_attribute("href", pull.url)
        issue_url = f"{pull.url.rpartition('/pulls/')[0]}/issues/{number}"
        expect(page.get_by_role("link", name="Issue ↗")).to_have_attribute("href", issue_url)
        page.get_by_role("link", name="Logs").click()
        expect(page.locator("#log")).to_contain_text("> greeting.txt")
        page.get_by_role("link", name="exec transcript").click()
        expect(page.locator("#log")).to_contain_text('"type":"tool_use"')
        assert KEY not in page.content() and gitea.token("robot") not in page.content()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
