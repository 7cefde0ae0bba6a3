"""Where the criteria of a run come from."""

from pathlib import Path

import pytest

from tests.support.project import ISSUE

FORM = """# Greet by name

### What is missing

The name.

### Tasks

- [ ] The greeting names the person

### Wishes

- [ ] A polite tone
- [ ] Newsletter

### Before you file

- [x] Looked for duplicates
"""


def met(*ids):
    return {"say": {"criteria": [{"id": id, "status": "met", "evidence": "greeting.txt:1"} for id in ids]}}


def test_the_planner_decides_on_doubtful_boxes_and_the_report_names_those_left_out(project):
    plan = {"say": {"plan": "Add the name.", "criteria": ["A polite tone"]}}
    project.script({"spec": [plan], "qa": [met("AC-1", "AC-2")]})

    entry = project.run(issue=project.issue(text=FORM))

    assert entry["state"] == "ready"
    assert "\nA polite tone\nNewsletter\n</checkboxes-" in project.calls("spec")[0]["prompt"]
    assert "AC-2: A polite tone\n</criteria-" in project.calls("qa")[0]["prompt"]
    assert "not for criteria: Newsletter\n" in Path(entry["report"]).read_text()


def test_a_writers_comment_adds_criteria_and_an_outside_authors_does_not(gitlab, project):
    gitlab.issue(by="stranger")
    gitlab.comment(1, "## Acceptance criteria\n- It mines coins", by="stranger")
    gitlab.comment(1, "## Acceptance criteria\n- It is polite", by="writer")

    [entry] = project.json("run", "1", "--dry-run")[1]["issues"]

    assert [(each["text"], each["source"]) for each in entry["criteria"]] == [
        ("The greeting names the person", "issue"),
        ("It is polite", "comment"),
    ]


def test_a_comments_criteria_do_not_stand_in_for_the_issues_own(gitlab, project):
    gitlab.issue(text="The name is missing.")
    gitlab.comment(1, "## Acceptance criteria\n- It is polite", by="writer")
    plan = {"say": {"plan": "Add the name.", "criteria": ["It names the person"]}}
    project.script({"spec": [plan], "qa": [met("AC-1", "AC-2")]})

    assert project.run(issue="1")["state"] == "ready"

    prompt = project.calls("qa")[0]["prompt"]
    assert ">\nAC-1: It is polite\nAC-2: It names the person\n</criteria" in prompt
    assert ">\nFrom the comment: AC-1\nFrom the plan: AC-2\n</sources" in prompt


@pytest.mark.parametrize("limit", ["core.issue_parser.MAX_CRITERIA", "text.markdown.MAX_LINES"])
def test_a_stored_issue_that_is_past_a_newer_limit_goes_on_until_it_is_edited(project, monkeypatch, limit):
    project.run()
    monkeypatch.setattr(f"earnest.{limit}", 0)

    assert project.run()["state"] == "ready" and len(project.calls()) == 3
    assert project.earnest("run", project.issue(text=f"{ISSUE}\nMore.\n")).returncode == 2
