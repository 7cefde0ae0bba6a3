"""A person steers from real Chromium, through the real `earnest dashboard`."""

import os
import re
import signal

import pytest
from playwright.sync_api import expect

from tests.support.project import GOOD, PLAN, eventually
from tests.support.steering import QUESTION, judged

pytestmark = pytest.mark.programs

TYPED = '--help; $(touch gotcha) "<b>é</b>"\nSay hello.'


def launch(project):
    process = project.start("dashboard", "--port", 0, "--no-open")
    return process, re.search(r"http://\S+", process.stdout.readline())[0]


def test_a_plan_is_corrected_from_its_page(page, project):
    project.script({"spec": [PLAN, {"say": {"plan": "Add the full name."}}]})
    project.run("--approve-plan")
    page.goto(launch(project)[1])
    page.click("#open-1")
    page.get_by_text("Correct the plan", exact=True).click()
    page.get_by_label("What should change").fill("Use the full name.")
    page.get_by_role("button", name="Send").click()
    expect(page.locator("#evidence")).to_contain_text("Add the full name.")
    expect(page.get_by_role("button", name="Approve the plan")).to_be_visible()
    assert project.phases() == ["spec", "spec"]
    assert "Use the full name." in project.calls("spec")[1]["prompt"]


def test_from_a_question_to_a_revision_that_outlives_the_dashboard(page, project):
    go = project.root / "go"
    asks = {"say": {"plan": "It depends.", "questions": [QUESTION, {"question": "Which tone?"}]}}
    polite = {"write": {"greeting.txt": "Hello, dear Ada\n"}, "sh": f"until [ -e {go} ]; do sleep 0.1; done"}
    reviews = [judged(), judged(R_1="met")]
    project.script({"spec": [asks, PLAN], "exec": [GOOD], "loop": [polite], "qa": reviews})
    project.run("--approve-plan")
    process, address = launch(project)
    home, key = address.split("#key=")
    asked = []
    page.on("request", lambda request: asked.append(f"{request.url} {request.headers.get('referer')}"))

    page.goto(f"{home}issues/1")
    expect(page.locator("#decision")).to_contain_text("earnest answer 1", use_inner_text=True)
    expect(page.get_by_role("button", name="Answer")).to_be_hidden()
    page.goto(address)
    expect(page).to_have_url(home)

    page.click("#open-1")
    page.get_by_label("Full name").check()
    page.get_by_label("Your own answer").last.fill("Warm")
    page.get_by_role("button", name="Answer").click()
    page.get_by_role("button", name="Approve the plan").click()
    assert re.search(r"1\. Full name\W+2\. Warm", project.calls("spec")[1]["prompt"])

    page.get_by_text("Request a revision", exact=True).click()
    page.get_by_label("What should change").fill(" ")
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_role("alert")).to_contain_text("The request is empty.")
    page.get_by_label("What should change").fill(TYPED)
    page.get_by_role("button", name="Send").click()
    eventually(lambda: project.calls("loop"))

    page.get_by_role("button", name="Abort").click()
    page.get_by_role("button", name="Resume").click()
    eventually(lambda: len(project.calls("loop")) == 2)
    assert key not in page.content() + "".join(asked)

    os.killpg(process.pid, signal.SIGINT)  # As Ctrl-C does.
    assert process.communicate() == ("", "")
    go.touch()
    eventually(lambda: project.json("status", 1)[1]["issues"][0]["state"] != "running")
    [issue] = project.json("status", 1)[1]["issues"]
    assert (issue["state"], issue["criteria"][1]["text"]) == ("ready", TYPED)
    stored = (path.read_bytes() for path in project.root.rglob("*") if path.is_file())
    assert not any(key.encode() in content for content in stored)
    assert not list(project.root.rglob("gotcha"))
