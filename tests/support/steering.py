"""Scripted turns and commands for tests in which a person steers."""

QUESTION = {"question": "Which name?", "options": ["First name", "Full name"], "recommended": "First name"}
ASKS = {"say": {"plan": "It depends.", "questions": [QUESTION]}}


def judged(**statuses):
    """A review in which AC-1 is met unless named. An id in place of a status supersedes a criterion."""
    entries = []
    for name, status in {"AC_1": "met", **statuses}.items():
        said = {"status": "superseded", "by": status} if "-" in status else {"status": status}
        entries.append({"id": name.replace("_", "-"), "evidence": "greeting.txt:1", **said})
    return {"say": {"criteria": entries}}


def steer(project, *args):
    """Runs `answer`, `approve` or `revise`, and gives the issue's entry."""
    return project.json(*args)[1]["issues"][0]
