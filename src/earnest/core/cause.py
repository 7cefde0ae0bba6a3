"""Why an issue stopped, in a sentence or two: what is wrong with the work, and then how the run ended."""

import re
from collections.abc import Sequence

from earnest.core import challenge_rules, gaps
from earnest.core import evidence as kinds
from earnest.core.evidence import Observation
from earnest.core.finding_titles import title_of
from earnest.core.state import State
from earnest.core.steps import Ending, Gap
from earnest.text.phrases import shortened

_FIX_LOOP_ENDED = ("LOOP_NO_DIFF", "LOOP_FAILED", "MAX_ITERATIONS")
_EVIDENCE_IN_DOUBT = (
    "BULK_ADDITION",
    "CHECKS_UNCLEAR",
    "NO_CHECKS",
    "PROTECTED_PATH",
    "SPECIAL_CASED",
    "TESTS_CHANGED",
    "WEAK_TESTS",
)
_ERROR_LINE = re.compile(r"\w(?:Error|Exception)\b(?::|$)")
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")
_MOST_NAMED = 2
_LONGEST_PART = 160


def cause_of(state: State, ending: Ending) -> str:
    """The ending's detail, with the unfixed problems added where it only says that the fix loop ended."""
    if ending.reason in _FIX_LOOP_ENDED and (problems := _open_problems(state)):
        end = "No iteration is left." if ending.reason == "MAX_ITERATIONS" else ending.detail
        return f"{_in_brief(problems)} {end}{_denials(state, ending)}"
    if ending.reason in _EVIDENCE_IN_DOUBT and (evidence := state.current_evidence):
        return _in_brief([*map(_finding, evidence.of_severity("review"))]) or ending.detail
    return ending.detail


def _denials(state: State, ending: Ending) -> str:
    """The denied tool calls, for MAX_ITERATIONS. The detail of other endings already lists them."""
    return f" {gaps.denials(state)}" if state.round.denied and ending.reason == "MAX_ITERATIONS" else ""


def _open_problems(state: State) -> list[str]:
    evidence = state.current_evidence
    if evidence is None:
        return []
    if failures := evidence.of_severity("failure"):
        # Leave out "no passing test" if other failures explain it.
        return [*map(_finding, [f for f in failures if f.kind != kinds.NO_PASSING_TEST] or failures)]
    objections = (*challenge_rules.as_gaps(state), *gaps.from_judgements(state, evidence))
    return [*map(_objection, objections)]


def _finding(finding: Observation) -> str:
    head = f"{title_of(finding.kind)}: {_short(finding.subject)}"
    return _with_gist(head, finding.detail)


def _objection(gap: Gap) -> str:
    return _with_gist(_short(gap.subject).removesuffix("."), gap.detail)


def _with_gist(head: str, detail: str) -> str:
    """`head`, plus the error line of `detail` if that is a traceback, or else its first sentence."""
    lines = detail.strip().splitlines()
    if not lines:
        return f"{head}."
    line = next(filter(_ERROR_LINE.search, lines), lines[0])
    gist = _short(_SENTENCE_END.split(line)[0]).removeprefix("E ").rstrip(".:")
    return f"{head} ({gist})."


def _in_brief(problems: Sequence[str]) -> str:
    more = len(problems) - _MOST_NAMED
    return " ".join([*problems[:_MOST_NAMED], *([f"And {more} more."] if more > 0 else [])])


def _short(text: str) -> str:
    return shortened(" ".join(text.split()), _LONGEST_PART)
