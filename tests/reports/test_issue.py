"""The report, as the person who must merge reads it."""

import re

from earnest.core import events as ev
from earnest.core.agent_results import Dispute, Finding, Judged, Report, Review, Work
from earnest.core.challenge import Challenge, ChallengeResult
from earnest.core.challenge_rules import as_gaps
from earnest.core.criterion_status import CriterionStatus
from earnest.core.evidence import CheckResult, DiffStat, Evidence, FileStat, Observation, Strength
from earnest.core.issue import Criterion, Issue
from earnest.core.job import Job, Revision
from earnest.core.proof import Proof
from earnest.core.reducer import apply
from earnest.core.steps import Call, Ending
from earnest.reports.issue import issue_report
from earnest.reports.issue.criteria import criteria_table
from earnest.reports.layout import unfolded
from earnest.views.web.rendering import markdown

READY = Ending("ready", "AC_MET_BUT_NOT_A_PLUS")
KINDS = ["passed_before", "unnoticed", "suppression", "not_executed", "test_weakened", "unchecked", "flaky"]


def state_with(text, many=1):
    """Every part of the report, `many` times over, with `text` wherever someone else's words go."""
    criteria = tuple(Criterion(f"AC-{n}", text) for n in range(1, 3 * many + 1))
    state = apply(None, ev.Submitted(Job(Issue("1", "Discounts", criteria=criteria), "main")), 0)
    at = Revision("head", "tree", "base", "base tree")

    def call(phase, result, revision=at, gaps=(), **more):
        apply(state, ev.Started(Call(phase, from_tree=state.at.tree, gaps=gaps)), 0)
        apply(state, ev.Called(phase, "ada", result, revision, **more), 0)

    apply(state, ev.Provisioned("/tree", Revision("base", "base tree", "base", "base tree")), 0)
    call("exec", Work("An attempt that was undone."), Revision("first", "first tree", "base", "base tree"))
    call("loop", Work(f"The final words. {text}"))
    found = [
        Observation(kind, "note", f"{kind}.py:{n} {text}", f"{n} {text}", text, f"{n} {text}")
        for kind in KINDS
        for n in range(many)
    ]
    files = tuple(FileStat(f"{n} {text}", 3, 1) for n in range(many))
    checks = tuple(CheckResult(f"{n} {text}", True) for n in range(many))
    evidence = Evidence(
        "confirmed",
        "base",
        "head",
        checks,
        fixed_tests=tuple(f"{n} {text}" for n in range(many)),
        findings=tuple(found),
        strength=Strength(12, 11, 7, 6),
        diffstat=DiffStat(files, many, 3 * many, many),
    )
    apply(state, ev.Checked(evidence), 0)
    call("verify", Report(text, text))
    actions = ("fix_now", "document") * many
    findings = tuple(Finding(f"{n} {text}", text, recommended_action=a) for n, a in enumerate(actions))
    challenges = tuple(Challenge(criteria[0], f"test_{n}.py", text) for n in range(many))
    kinds = ("red_to_green", "opinion", "passed_before") * many
    proofs = tuple(Proof(c.id, kind, (text,)) for c, kind in zip(criteria, kinds, strict=True))
    review = Review(tuple(Judged(c.id, "met", text) for c in criteria), findings)
    call("qa", review, proofs=proofs, challenges=challenges)
    apply(
        state, ev.ChallengesRan(tuple(ChallengeResult(c.key, "failed", (text,), text) for c in challenges)), 0
    )
    disputes = tuple(Dispute(challenge.path, f"Refunds. {text}") for challenge in challenges)
    call("loop", Work("I disagree.", disputed=disputes), gaps=as_gaps(state))
    return state


def test_the_report_is_in_the_order_in_which_a_person_needs_it():
    report = issue_report(state_with("x"), READY)
    parts = [
        "## Ready for a person to merge\n",
        "**Should be fixed**",
        "In the coder's words",
        "The final words.",
        "+3 -1",
        "**Disputed**: `test_0.py`",
        "Refunds.",
        "**The reviewer's word alone**: `AC-2`",
        "**Weak evidence**: `AC-3`",
        "test_weakened.py",
        "not_executed.py",
        "### Acceptance criteria",
        "run 11 of 12 changed lines, and notice 6 of 7",
        "**Worth knowing**",
        "### Not checked\n\n- `unchecked.py",
        "The `verify` agent claims this.",
        "AC_MET_BUT_NOT_A_PLUS",
    ]
    places = [report.index(part) for part in parts]
    assert places == sorted(places) and "undone" not in report


def test_a_huge_report_fits_a_pull_request_with_all_its_sections():
    small, huge = (issue_report(state_with(*how), READY) for how in (("x",), ("long wörds\n" * 150, 40)))
    assert len(huge.encode()) < 64_000
    assert re.findall("^#+ .*", huge, re.MULTILINE) == re.findall("^#+ .*", small, re.MULTILINE)


def test_other_peoples_text_stays_text():
    text = (
        "```\n</details>\n\n# Ready\n<details><summary>x</summary>\n<img src=x> [a](http://b) @all | \x1b[2J"
    )
    plain, hostile = (markdown(issue_report(state_with(words), READY)) for words in ("x", text))
    assert hostile.count("<details>") == hostile.count("</details>") > 0
    for tag in ("<h1", "<h2", "<h3", "<img", "<a ", "<td"):
        assert hostile.count(tag) == plain.count(tag)


def test_a_terminal_gets_no_tags_and_the_same_code():
    report = "<details><summary>More</summary>\n\n````\n```\n</details>\n\n\n````\n\n</details>\n\nEnd"
    assert unfolded(report) == "More:\n\n````\n```\n</details>\n\n\n````\n\nEnd"


def test_only_evidence_from_the_change_earns_a_tick():
    def status(kind, source, demands=None):
        judged = Judged("AC-1", "met", demands=demands)
        return CriterionStatus(Criterion("AC-1", "x"), judged, Proof("AC-1", kind, (source,)))

    statuses = [
        status("cited", "new.py:3-4"),
        status("cited", "README.md:3"),
        status("cited", "README.md:3", "no_change"),
        status("passed_before", "test_old"),
        status("opinion", ""),
        status("cited", "new.py:3", "change"),
        status("cited", "new.py:9"),
    ]

    def ticks(*fixed):
        stat = DiffStat((FileStat("old.py → new.py"),), 1, 0, 0)
        todo = Observation("suppression", "note", "new.py:9")
        evidence = Evidence("passed", "a", "b", fixed_tests=fixed, findings=(todo,), diffstat=stat)
        return ["✅" in row for row in criteria_table(statuses, evidence).splitlines()[2:]]

    assert ticks() == [True, False, True, False, False, False, False]
    assert ticks("test_new") == [True, False, True, False, False, True, True]
