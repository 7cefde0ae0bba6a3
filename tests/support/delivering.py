"""Delivered issues, for tests of what comes after."""

from tests.support.project import ISSUE


def deliver(project, changes, *flags, texts=None, on_forge=False):
    """Runs each issue of `changes`, whose coder writes the files given there. Gives the entries by id."""
    project.script({f"{issue}:exec": [{"write": files}] for issue, files in changes.items()})
    references = [
        issue if on_forge else project.issue(f"{issue}.md", (texts or {}).get(issue, ISSUE))
        for issue in changes
    ]
    code, document = project.json("run", *references, "--phases", "exec", *flags)
    assert code == 0, document
    return {entry["id"]: entry for entry in document["issues"]}


def all_that_the_user_has(project):
    return [project.git(*args) for args in (["for-each-ref"], ["status", "-sb"], ["worktree", "list"])]
