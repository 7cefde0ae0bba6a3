"""Fills in a project's pull request template with what Earnest knows, and leaves the rest to a person."""

import re
from dataclasses import dataclass

from earnest.core.evidence import Evidence
from earnest.core.pull_body import TICKED_BY_EARNEST
from earnest.core.state import State
from earnest.core.steps import Ending
from earnest.reports.evidence import meaning
from earnest.reports.issue.agents import coders_summary
from earnest.reports.layout import bullets, paragraphs
from earnest.text.markdown_escaping import code_span, without_closing_keywords, without_quick_actions

_LONGEST = 20_000
_UNANSWERED = "_Earnest has no answer to this. It is left for a person._"
_FRONT_MATTER = re.compile(r"\A---\n(?:[\w-]+:.*\n|[ -].*\n)+?---\n")
_NOT_PROSE = re.compile(r"<!--.*?(?:-->|\Z)|^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"^(?:(#{1,6}) +(.+)|\*\*([^*\n]+)\*\*:? *|(\w.*)\n(?:===+|---+) *)$", re.MULTILINE)
_BOX = re.compile(r"^([ \t>]*(?:[-*+]|\d+[.)]) +)\[[ xX]\](.*)$", re.MULTILINE)
_ISSUE_BLANK = re.compile(
    r"^([-* ]*(?:fix|close|resolve)[sd]?e?s?:? +)#(?: *(?:\(.*\)|<[^!].*>|\[.*\]|\{.*\}|[\w?.…-]+))? *$",
    re.IGNORECASE | re.MULTILINE,
)

_ASKS_FOR_ISSUE = re.compile(r"((related|linked|associated|which) )(github )?(issue|ticket).*|issues?|fixes")
_ASKS_FOR_TESTS = re.compile(
    r"how .*\b(test|verif).*|(checks and )?tests?|testing( done)?|test plan|verification"
)
_ASKS_FOR_SUMMARY = re.compile(
    r"((pr|pull request|change) )?(summary|description|overview)( of (the )?changes?)?"
    r"|(proposed )?changes( made)?|describe (your|the) changes?"
    r"|what( changed| changes did you make.*| (does this|do these) \w+( request)? do.*| this .* does.*)?"
)
# Match whole lines only: further words could claim more than Earnest has checked.
_TESTS_PASS = re.compile(
    r"(all )?((new and existing|existing|the) )?(unit )?tests (pass|passed|are passing)"
    r"( locally)?( with my changes)?"
)
_TESTS_ADDED = re.compile(
    r"(unit )?tests (added|added or updated|added updated|are included)"
    r"|(i have |i ve |i )?added (unit )?tests"
    r"( that prove my fix is effective or that my feature works| for (my|the|this) (change|changes|fix))?"
)


@dataclass(frozen=True)
class Answers:
    """The answers that Earnest can fill into a template. An empty text is no answer."""

    issue: str
    summary: str = ""
    testing: str = ""
    tests_pass: bool = False
    tests_added: bool = False


def answers_of(state: State, ending: Ending) -> Answers:
    issue, evidence = state.job.issue.id, state.current_evidence
    if evidence is None:
        return Answers(issue, coders_summary(state))
    results = (f"{code_span(check.name)}: {'green' if check.passed else 'red'}" for check in evidence.checks)
    testing = paragraphs(
        f"Earnest ran the checks on `{evidence.head}`. {meaning(evidence)}", bullets(results)
    )
    is_proven = ending.state == "ready" and evidence.verdict == "confirmed"
    is_green = all(check.passed for check in evidence.checks)
    return Answers(
        issue, coders_summary(state), testing, is_proven and is_green, is_proven and _adds_test(evidence)
    )


def _adds_test(evidence: Evidence) -> bool:
    """Whether a test that went from red to green is in a file to which the change adds lines."""
    grown = {file.path for file in evidence.diffstat.files if file.added} if evidence.diffstat else set()
    return any(test.partition("::")[0] in grown for test in evidence.fixed_tests)


def filled_in(template: str, answers: Answers) -> str:
    text = "\n".join(template[:_LONGEST].removeprefix("\ufeff").splitlines()) + "\n"
    # Disable the template's slash commands and example references, which could merge the pull request or
    # close another issue.
    text = _ISSUE_BLANK.sub(r"\1#", without_quick_actions(_FRONT_MATTER.sub("", text)))
    text = _ISSUE_BLANK.sub(rf"\1#{answers.issue}", without_closing_keywords(text))
    text = _BOX.sub(lambda box: _box(box[1], box[2], answers), text)
    return _with_answers(text, answers).strip()


def _box(start: str, statement: str, answers: Answers) -> str:
    words = _words(statement)
    holds = (answers.tests_pass and _TESTS_PASS.fullmatch(words)) or (
        answers.tests_added and _TESTS_ADDED.fullmatch(words)
    )
    return f"{start}[x]{statement.rstrip()}{TICKED_BY_EARNEST}" if holds else f"{start}[ ]{statement}"


def _with_answers(text: str, answers: Answers) -> str:
    """Inserts each answer once, below the first heading that asks for it."""
    prose = _NOT_PROSE.sub(lambda hidden: re.sub(r"[^\n]", " ", hidden[0]), text)
    headings = list(_HEADING.finditer(prose))
    unused = {
        _ASKS_FOR_ISSUE: f"#{answers.issue}",
        _ASKS_FOR_TESTS: answers.testing,
        _ASKS_FOR_SUMMARY: answers.summary,
    }
    parts, copied = [], 0
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        words = _words(heading[2] or heading[3] or heading[4])
        asked = next((question for question in unused if question.fullmatch(words)), None)
        is_empty = not prose[heading.end() : following.start() if following else None].strip()
        has_subsections = following and len(following[1] or "#######") > len(heading[1] or "#######")
        answer = unused.pop(asked) if asked else ""
        if asked is _ASKS_FOR_ISSUE and answer in prose:
            continue
        if answer := answer or (_UNANSWERED if is_empty and not has_subsections else ""):
            end = text.index("\n", _end_of_comment(text, heading.end()))
            parts += [text[copied:end], f"\n\n{answer}\n"]
            copied = end
    return "".join([*parts, text[copied:]])


def _end_of_comment(text: str, position: int) -> int:
    """The end of the HTML comment that `position` is in, if any. One may start on a heading's line."""
    inside = (found for found in _NOT_PROSE.finditer(text) if found.start() < position < found.end())
    return next((min(found.end(), len(text) - 1) for found in inside), position)


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", re.sub(r":\w+:", "", text.lower())))
