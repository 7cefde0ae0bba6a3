"""What the agents said, marked as theirs: the coder's summary, findings, and what other phases claim."""

from earnest.core.agent_findings import AgentFinding, agent_findings, reports_of_tree
from earnest.core.state import State
from earnest.reports.layout import bullets, fitting, folded, paragraphs
from earnest.text.markdown_escaping import code_span, escape_inline, fenced
from earnest.text.phrases import shortened

_LONGEST_SUMMARY = 1200
_LONGEST_FINDING = 800
_LONGEST_EVIDENCE = 400
_LONGEST_OUTPUT = 1500
_CLAIMS_BYTES = 5000


def coders_summary(state: State) -> str:
    lines = map(str.strip, shortened(state.progress.summary, _LONGEST_SUMMARY).splitlines())
    quoted = "\n>\n".join(f"> {escape_inline(line)}" for line in lines if line)
    return quoted and f"In the coder's words, which Earnest did not check:\n\n{quoted}"


def open_findings(state: State) -> str:
    """A list of the findings that a person should settle before merging."""
    return bullets(_line(found) for found in agent_findings(state) if found.is_open)


def other_findings(state: State) -> str:
    return bullets((_line(found) for found in agent_findings(state) if not found.is_open), room=3000)


def _line(found: AgentFinding) -> str:
    finding = found.finding
    what = escape_inline(shortened(finding.description, _LONGEST_FINDING))
    where = f" ({escape_inline(shortened(finding.evidence, _LONGEST_EVIDENCE))})" if finding.evidence else ""
    return f"**{found.standing}**, says {code_span(found.phase)}: {what}{where}"


def claims(state: State) -> str:
    """What phases such as `verify` and `test` say that they ran and saw."""
    said = (
        paragraphs(
            f"The {code_span(phase)} agent claims this. Earnest did not run it, and did not see it happen.",
            report.summary and f"> {escape_inline(shortened(report.summary, _LONGEST_SUMMARY))}",
            report.output and fenced(report.output[-_LONGEST_OUTPUT:]),
        )
        for phase, report in reports_of_tree(state).items()
        if report.summary or report.output
    )
    return folded("What other agents claim to have seen", paragraphs(*fitting(said, _CLAIMS_BYTES)))
