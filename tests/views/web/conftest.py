import time

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, dashboard
from tests.support.commands import InProcessProject
from tests.support.project import BAD, GOOD, PLAN, error, review

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"


def paid(turn, cost_usd):
    usage = {"input_tokens": 1000, "output_tokens": 200, "cost_usd": cost_usd}
    return {**turn, "say": {**turn.get("say", {}), "usage": usage}}


@pytest.fixture(scope="session")
def history(tmp_path_factory, clean_path):
    """One run: 1 is ready at once, 2 after a fix, 3 is blocked and full of markup, 4 is halted."""
    project = InProcessProject(tmp_path_factory.mktemp("history"), clean_path)
    marked_up = {"write": {"<b>page.html": MARKUP}, "sh": f"echo '{MARKUP}'", "say": {"gave_up": MARKUP}}
    project.script(
        {
            "spec": [paid(PLAN, 0.1)],
            "exec": [paid(GOOD, 0.5)],
            "2:exec": [paid(BAD, 0.5)],
            "loop": [paid(GOOD, 0.25)],
            "3:exec": [paid(marked_up, 0.5)],
            "4:exec": [error("usage_limit", resets_at=int(time.time()) + 3600)],
            "qa": [paid(review(evidence="greeting.txt:1, found with `grep a | wc`"), 0.2)],
        }
    )
    body = (
        f"{MARKUP} ![pixel](http://127.0.0.1/pixel.png) [link](javascript:alert(3))\n\n| a |\n|--:|\n| b |\n"
    )
    issues = [project.issue(f"{number}.md") for number in (1, 2, 3, 4)]
    project.issue("3.md", f"# Escape `{MARKUP}` {'long' * 30}\n\n{body}")
    project.earnest("run", *issues, "--concurrency", 1)
    return project


@pytest.fixture(scope="session")
def address(history):
    with dashboard(history) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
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
