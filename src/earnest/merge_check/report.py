"""A merge check for the terminal, for a pull request and for scripts. What stands in the way comes first."""

import shlex
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import click
import msgspec
from msgspec.structs import replace

from earnest.core.evidence import Evidence
from earnest.core.graph import with_prerequisites
from earnest.core.line_range import LineRange
from earnest.merge_check.model import Member, MergeCheck, Overlap, Problem
from earnest.reports.evidence import evidence_json, evidence_markdown, evidence_text
from earnest.reports.layout import paragraphs
from earnest.text.markdown_escaping import code_span, escape_inline
from earnest.text.terminal import one_line

_COLOURS = {"safe": "green", "resolved": "green", "needs_review": "yellow", "unsafe": "red"}
_MOST_LISTED = 20
_MOST_RANGES = 4


@dataclass(frozen=True)
class _Section:
    title: str
    lines: Sequence[str] = ()
    evidence: Evidence | None = None


def merge_text(check: MergeCheck) -> str:
    wording = _Wording(check, code=one_line, prose=one_line)
    verdict = click.style(check.verdict.replace("_", " ").upper(), fg=_COLOURS[check.verdict], bold=True)
    parts = [f"{verdict}  {wording.meaning()}"]
    for section in wording.sections():
        body = [*section.lines, *([evidence_text(section.evidence)] if section.evidence else [])]
        indented = [textwrap.indent(part, "  ") for part in body]
        parts.append("\n".join([click.style(section.title, bold=True), *indented]))
    return "\n\n".join(parts)


def merge_markdown(check: MergeCheck) -> str:
    wording = _Wording(check, code=code_span, prose=escape_inline)
    parts = [f"## Merge check: {check.verdict.replace('_', ' ')}", wording.meaning()]
    for section in wording.sections():
        parts += [f"### {section.title}", "\n".join(f"- {line}" for line in section.lines)]
        if section.evidence:
            # The combined commit is on no forge, so nobody there could reproduce it by its id.
            parts.append(evidence_markdown(replace(section.evidence, reproduce=""), heading_level=4).strip())
    heads = ", ".join(f"{wording.names(m.id)} at {code_span(m.head[:12])}" for m in check.members)
    parts.append(f"Earnest combined {heads}. It merged nothing.")
    return paragraphs(*parts)


def merge_json(check: MergeCheck) -> dict[str, object]:
    parts = msgspec.to_builtins(check)
    holders = [(parts, check), (parts["integration"], check.integration)]
    for part, holder in (*holders, *zip(parts["problems"], check.problems, strict=True)):
        if holder and holder.evidence:
            part["evidence"] = evidence_json(holder.evidence)
    derived = {"held_back": check.held_back, "behind": check.behind}
    return {"verdict": check.verdict, "issues": parts.pop("members"), **parts, **derived}


@dataclass(frozen=True)
class _Wording:
    """All outside text passes through `code` or `prose`."""

    check: MergeCheck
    code: Callable[[str], str]
    prose: Callable[[str], str]

    def names(self, *issues: str, between: str = ", ") -> str:
        """On a forge, a file issue's number would link to an unrelated issue."""
        linked = {member.id for member in self.check.members if member.pr}
        return between.join(f"#{issue}" if issue in linked else self.code(f"#{issue}") for issue in issues)

    def meaning(self) -> str:
        check = self.check
        issues = self.names(*(member.id for member in check.members))
        base = f"{self.code(check.base)} at {self.code(check.base_commit[:12])}"
        return {
            "safe": f"{issues} can be merged into {base}.",
            "resolved": f"With an agent's resolution of conflicts, {issues} can be merged into {base}.",
            "needs_review": f"A person must look before merging {issues} into {base}.",
            "unsafe": f"{issues} cannot {'all ' if check.members[1:] else ''}be merged into {base}.",
        }[check.verdict]

    def sections(self) -> Iterator[_Section]:
        check = self.check
        yield from map(self._problem, check.problems)
        if integration := check.integration:
            advice = "An agent wrote its merge commits, and nobody has reviewed them. It was not pushed."
            said = self.prose(integration.failure or advice)
            yield _Section(f"All on {self.code(integration.branch)}", [said], integration.evidence)
        if check.order:
            order = [f"Suggested order: {self.names(*check.order, between=' → ')}"]
            title = f"Without {self.names(*check.held_back)}" if check.held_back else "Together"
            yield _Section(title, order, check.evidence)
        lists = {
            "Leftovers": list(self._leftovers()),
            "Overlaps": [*map(self._overlap, sorted(check.overlaps, key=lambda o: not o.same_lines))],
            "Branches": [note for member in check.members for note in self._notes(member)],
        }
        for title, lines in lists.items():
            if lines:
                more = [f"and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
                yield _Section(title, [*lines[:_MOST_LISTED], *more])

    def _problem(self, problem: Problem) -> _Section:
        *others, last = problem.issues
        group, base = self.names(*problem.issues, between=" + "), self.code(self.check.base)
        [member] = [member for member in self.check.members if member.id == last]
        if problem.kind == "ci":
            return _Section(f"CI failed on {group}", [*map(self.code, member.ci_jobs)])
        again = self.code(shlex.join(["earnest", "run", member.reference, "--force"]))
        when = f"Once {self.names(*others)} {'are' if others[1:] else 'is'} merged, " if others else ""
        advice = f"{when}{again} reworks {self.names(last)} on top of {base}."
        if {*problem.issues} & {*self.check.behind}:
            advice = f"First bring the branches up to date with {self._catch_up()}, and check again."
        if problem.kind == "conflict":
            files = f"In {', '.join(map(self.code, problem.files))}."
            return _Section(f"{group} {'conflict' if others else f'conflicts with {base}'}", [files, advice])
        title = f"{group} fail together" if others else f"{group} fails alone on {base}"
        return _Section(title, [advice], problem.evidence)

    def _catch_up(self) -> str:
        """The command for those that are behind, with all below and above them."""
        members, behind = self.check.members, {*self.check.behind}
        graph = {member.id: member.after for member in members}
        above = [issue for issue in graph if behind & {*with_prerequisites(graph, [issue])}]
        related = [member.reference for member in members if member.id in with_prerequisites(graph, above)]
        return self.code(shlex.join(["earnest", "run", *related]))

    def _leftovers(self) -> Iterator[str]:
        for left in self.check.leftovers:
            where = f"{'is still named' if left.kind == 'name' else 'also stands'} at"
            places = ", ".join(map(self.code, left.places))
            yield f"{self.names(left.issue)} removes {self.code(left.removed)}, which {where} {places}"

    def _overlap(self, overlap: Overlap) -> str:
        issues = "; ".join(f"{self.names(issue)}{_ranges(lines)}" for issue, lines in overlap.lines.items())
        return f"{self.code(overlap.path)}{' (the same lines)' if overlap.same_lines else ''}: {issues}"

    def _notes(self, member: Member) -> Iterator[str]:
        name = self.names(member.id)
        if member.ci == "pending":
            yield f"The CI of {name} has not finished: {', '.join(map(self.code, member.ci_jobs))}"
        if member.ci == "none":
            yield f"No CI has reported on {name}."
        if member.head != member.delivered_head:
            yield f"{name} has moved since it was delivered. Its new commits are included, but not reviewed."
        if member.id in self.check.behind:
            yield f"What {name} builds on has been merged, closed or changed. {self._catch_up()} follows it."
        if member.state == "needs_review":
            yield f"{name} needs review: its own report says what a person must check."


def _ranges(lines: Sequence[LineRange]) -> str:
    ranges = [f"{one.first}" if one.first == one.last else f"{one.first}-{one.last}" for one in lines]
    shown = [*ranges[:_MOST_RANGES], *(["…"] if len(ranges) > _MOST_RANGES else [])]
    return f" at {', '.join(shown)}" if shown else ""
