import pytest

from earnest.core.agent_results import Plan
from earnest.core.issue import Comment, Issue
from earnest.core.job import Job
from earnest.core.options import Options
from earnest.core.phase_selection import select_phases
from earnest.errors import EarnestError


def marker(json):
    return f"<!-- EARNEST_SPEC: {json} -->"


def prose(phases):
    return f"## Recommended Workflow\n\n**Phases:** {phases}\n**Quality Loop:** no"


def route(*comments, planned=(), chat="", labels=(), **options):
    issue = Issue("1", "Greet", labels=labels, comments=tuple(Comment("owner", text) for text in comments))
    routed = select_phases(Job(issue, "main", Options(**options)), Plan("Go.", phases=planned), chat)
    return routed.source, " ".join(routed.phases), len(routed.warnings)


TESTGEN = marker('{"phases": ["testgen"]}')


def test_the_first_usable_source_decides():
    rest = {"chat": prose("test"), "labels": ("bug",)}
    assert route(TESTGEN, planned=("verify",), **rest) == ("spec", "spec exec verify qa", 0)
    assert route(TESTGEN, prose("verify"), **rest) == ("marker", "spec testgen exec qa", 0)
    assert route(prose("test"), prose("`verify`"), "Hi", **rest) == (
        "comment-prose",
        "spec exec verify qa",
        0,
    )
    assert route(**rest) == ("chat", "spec exec test qa", 0)
    assert route(labels=("Auth", "authors")) == ("labels", "spec security-review exec qa", 0)


@pytest.mark.parametrize("phases", ["exec → verify → qa", "Exec -> **Verify** -> polish", "verify, exec."])
def test_prose_adds_what_it_names_and_drops_nothing(phases):
    assert route(prose(phases)) == ("comment-prose", "spec exec verify qa", 0)


@pytest.mark.parametrize("json", ['{"phases": ["testgen", "polish"]}', '{"phases": "testgen"}', "{oops}"])
def test_a_bad_marker_is_passed_over_with_a_warning(json):
    assert route(TESTGEN, marker(json), labels=("ui",)) == ("labels", "spec exec test qa", 1)


def test_a_marker_in_code_is_an_example():
    assert route(f"```\n{TESTGEN}\n```\n`{TESTGEN}`") == ("labels", "spec exec qa", 0)


def test_labels_add_their_phases_whatever_else_is_recommended():
    labelled = {"labels": ("security",)}
    assert route(planned=("exec",), **labelled) == ("spec", "spec security-review exec qa", 0)
    assert route(TESTGEN, **labelled) == ("marker", "spec security-review testgen exec qa", 0)
    assert route(chat=prose("verify"), **labelled) == ("chat", "spec security-review exec verify qa", 0)


def test_only_the_user_takes_phases_away():
    assert route(planned=("exec",), testgen=True) == ("spec", "spec testgen exec qa", 0)
    assert route(TESTGEN, labels=("admin",), phases=("exec", "loop")) == ("flag", "exec", 0)
    assert route(labels=("admin",), phases=("qa", "exec")) == ("flag", "exec test qa", 0)


def test_a_phase_that_would_not_run_cannot_be_asked_for():
    with pytest.raises(EarnestError, match="--ready-gate"):
        route(phases=("exec", "qa", "gate"))
