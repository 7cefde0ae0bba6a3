"""An issue's report, which is also its pull request's body. What a person must look at comes first."""

from collections.abc import Iterator

from earnest.core.agent_results import Finding, Report, Review, Work
from earnest.core.evidence import CHANGED_TEST, FAILING_TEST
from earnest.core.phase_selection import ALWAYS
from earnest.core.readiness import reviews_of_tree
from earnest.core.review_verdict import is_non_goal
from earnest.core.state import State
from earnest.core.steps import Ending
from earnest.reports.evidence import evidence_markdown
from earnest.text.markdown_escaping import code_span, escape_block, escape_inline, fenced

_HEADLINES = {
    "ready": "Ready for a person to merge",
    "needs_review": "A person must check something first",
    "planned": "Planned",
    "blocked": "Blocked",
    "halted": "Halted",
    "failed": "Failed",
}
_STATUSES = {"met": "✅ met", "not_met": "❌ not met", "pending": "⏳ pending"}
_ACTIONS = {
    "fix_now": "should be fixed",
    "document": "worth knowing",
    "pause_for_human": "needs your decision",
}
_LONGEST_CELL = 400


def issue_report(state: State, ending: Ending) -> str:
    evidence = state.current_evidence
    sections = [
        _opening(state, ending),
        _accepted_changes(state),
        evidence_markdown(evidence, heading_level=3).strip() if evidence else "",
        _section("Acceptance criteria", _criteria_table(state)),
        _section("Findings", _bullets(_findings(state))),
        _section("What the coder says", _coders_word(state)),
        *(_observed(name, report) for name, report in _reports(state).items()),
        _section("Plan", escape_block(state.plan.plan) if state.plan and ending.state == "planned" else ""),
        _section("Not checked", _bullets(_not_checked(state)) if ending.state != "planned" else ""),
        _section("How it was made", _bullets(_provenance(state))),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _section(title: str, body: str) -> str:
    return f"### {title}\n\n{body.strip()}" if body.strip() else ""


def _bullets(lines: Iterator[str]) -> str:
    return "\n".join(f"- {line}" for line in dict.fromkeys(lines))


def _opening(state: State, ending: Ending) -> str:
    reason = f" ({code_span(ending.reason)})" if ending.reason else ""
    lines = [
        f"## {_HEADLINES[ending.state]}{reason}",
        f"**{escape_inline(state.job.issue.title)}**",
        escape_inline(ending.detail),
    ]
    if state.current_evidence:
        lines.append(f"Earnest ran the checks itself on commit {code_span(state.at.head)}.")
    if ending.state == "blocked" and state.branch.remote_head and state.branch.remote_head != state.at.head:
        lines.append(
            f"The latest work was not pushed: the branch is at {code_span(state.branch.remote_head)}."
        )
    if len(stack := state.job.stack) > 1:
        links = (f"#{issue} (this)" if issue == state.job.issue.id else f"#{issue}" for issue in stack)
        lines.append(f"Part of stack: {' → '.join(links)}")
    unmerged = [f"#{parent.id}" for parent in state.parents if not parent.merged]
    if unmerged and state.target == state.job.base:
        lines.append(
            f"It builds on {', '.join(unmerged)}, and holds those commits too until they are merged."
        )
    if state.job.adopt and state.branch.name != state.job.adopt and state.progress.fixes:
        lines.append(
            f"The fixes are on {code_span(state.branch.name or '')}, since your branch is checked out."
        )
    return "\n\n".join(filter(None, lines))


def _accepted_changes(state: State) -> str:
    changed = state.current_evidence.of_kind(CHANGED_TEST) if state.current_evidence else ()
    accepted = [
        change for review in reviews_of_tree(state).values() for change in review.accepted_test_changes
    ]
    lines = (
        f"The reviewer holds that {escape_inline(c.criterion)} calls for changing {code_span(c.test)}."
        for c in accepted
    )
    return _bullets(lines) if changed else ""


def _criteria_table(state: State) -> str:
    reviews = reviews_of_tree(state)
    rows = ["| Criterion | Status | Evidence |", "|---|---|---|"]
    for criterion in state.criteria:
        name = f"**{escape_inline(criterion.id)}** {escape_inline(_short(criterion.text))}"
        said = [
            (phase, c) for phase, review in reviews.items() for c in review.criteria if c.id == criterion.id
        ]
        for phase, judged in said:
            by = f" ({phase})" if len(said) > 1 else ""
            rows.append(
                f"| {name} | {_STATUSES[judged.status]}{by} | {escape_inline(_short(judged.evidence))} |"
            )
            name = ""
        if not said:
            rows.append(f"| {name} | not reviewed | |")
    return "\n".join(rows)


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"


def _reports(state: State) -> dict[str, Report]:
    calls = {**state.progress.done, **state.judged}
    return {name: called.result for name, called in calls.items() if isinstance(called.result, Report)}


def _findings(state: State) -> Iterator[str]:
    sources: dict[str, Review | Report] = {**reviews_of_tree(state), **_reports(state)}
    found = [(phase, finding) for phase, result in sources.items() for finding in result.findings]
    for phase, finding in sorted(found, key=lambda pair: pair[1].recommended_action != "pause_for_human"):
        where = f" ({escape_inline(_short(finding.evidence))})" if finding.evidence else ""
        yield f"**{phase}, {_standing(state, phase, finding)}:** {escape_inline(finding.description)}{where}"


def _standing(state: State, phase: str, finding: Finding) -> str:
    if is_non_goal(finding, state.job.issue.non_goals):
        return "out of scope"
    given_to_coder = phase in state.progress.done and finding.recommended_action == "fix_now"
    return "given to the coder" if given_to_coder else _ACTIONS[finding.recommended_action]


def _coders_word(state: State) -> str:
    calls = [*state.progress.done.values(), *state.progress.fixes]
    said = [(c.phase, c.result.summary) for c in calls if isinstance(c.result, Work) and c.result.summary]
    return _bullets(f"{phase}: {escape_inline(summary[:1500])}" for phase, summary in said)


def _observed(phase: str, report: Report) -> str:
    output = fenced(report.output[-3000:]) if report.output else ""
    return _section(f"What {phase} saw", f"{escape_inline(report.summary)}\n\n{output}")


def _not_checked(state: State) -> Iterator[str]:
    evidence, reviews, written_first = (
        state.current_evidence,
        reviews_of_tree(state),
        state.progress.tests_first,
    )
    yield from map(escape_inline, state.job.caveats)
    if evidence is None:
        yield "The checks have not run on this tree."
    if not reviews:
        yield "No reviewer has judged this tree."
    if written_first and written_first.verdict != "failed":
        yield "The tests that were written first did not fail before the change, so they show little."
    for phase, report in _reports(state).items():
        if report == Report():
            yield f"The {phase} phase reported nothing."
    for message in state.messages.directives[state.messages.directives_coded :]:
        yield f"Your directive reached no coder: {escape_inline(message.message)}"
    for message in state.messages.waiting:
        yield f"Your {message.type} came after the last agent call: {escape_inline(message.message)}"
    yield "Whether the change is right: statuses are a model's judgement, and tests only narrow the doubt."


def _provenance(state: State) -> Iterator[str]:
    reviewers = {phase: state.judged[phase].executor for phase in reviews_of_tree(state)}
    if state.totals.coders:
        yield f"Written by {', '.join(map(code_span, state.totals.coders))}."
    for phase, executor in reviewers.items():
        who = "which also wrote code here" if executor in state.totals.coders else "which wrote none of it"
        yield f"Reviewed ({phase}) in a fresh conversation by {code_span(executor)}, {who}."
    if route := state.progress.route:
        source = "--phases" if route.source == "flag" else route.source
        chosen = f", chosen from {source}" if route.phases != ALWAYS and not state.job.gate_only else ""
        yield " ".join([f"Phases: {', '.join(route.phases)}{chosen}.", *map(escape_inline, route.warnings)])
    if (written_first := state.progress.tests_first) and written_first.verdict == "failed":
        yield f"Tests were written first, and seen to fail ({len(written_first.of_kind(FAILING_TEST))})."
    if state.totals.set_aside:
        refs = ", ".join(map(code_span, state.totals.set_aside[-5:]))
        yield f"Edits made outside a writing phase were left out. The clone that ran it keeps them in {refs}."
    usage = state.totals.usage
    cost = f"${usage.cost_usd:.2f}" if usage.cost_usd else "no price reported"
    yield f"Agent calls: {state.totals.calls}, of which fixes: {len(state.progress.fixes)}."
    if usage.tokens:
        yield f"Cost: {usage.input_tokens:,} tokens in, {usage.output_tokens:,} out; {cost}."
    elif state.totals.calls:
        yield f"Cost: no tokens reported; {cost}."
