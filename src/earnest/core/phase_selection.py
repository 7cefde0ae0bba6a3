"""Which phases an issue gets. A recommendation can add phases; only the user can take any away."""

import re
from collections.abc import Iterator

import msgspec

from earnest.core.agent_results import Plan
from earnest.core.events import PhaseSource, PhasesSelected
from earnest.core.job import Job
from earnest.core.record import Record
from earnest.errors import EarnestError
from earnest.text.html_comments import hidden_comments

ALWAYS = ("spec", "exec", "qa")

_MARKER = re.compile(r"\s*[A-Z]+_SPEC:\s*(\{.*\})\s*", re.DOTALL)
_PROSE = re.compile(r"recommended workflow.*?\bphases\W*:\W*([^\n]+)", re.IGNORECASE | re.DOTALL)


class _Marker(Record, frozen=True):
    phases: tuple[str, ...]


def phases_before_plan(job: Job) -> tuple[str, ...]:
    options = job.options
    asked = {"testgen": options.testgen, "security-review": options.security_review, "judge": options.judge}
    chosen = ("qa",) if job.gate_only else options.phases or ALWAYS
    # Scripts may name `loop`, which runs whenever it is needed.
    if aside := [name for name in chosen if job.registry[name].stage == "aside" and name != "loop"]:
        fix = "Use --ready-gate." if "gate" in aside else "Leave it out."
        raise EarnestError(f"The phase {aside[0]} runs only on demand, so `phases` cannot name it.", fix)
    extras = [name for name, wanted in asked.items() if wanted and (name == "judge" or not job.gate_only)]
    return job.registry.in_order([*chosen, *extras])


def select_phases(job: Job, plan: Plan | None = None, chat: str = "") -> PhasesSelected:
    """Selects the phases that the labels call for, plus those of the first usable recommendation."""
    chosen, labelled = phases_before_plan(job), _triggered(job)
    if job.gate_only:
        return PhasesSelected(chosen, "flag")
    if job.options.phases:
        # Labels still add inspection phases to the user's own list, if that list includes a review.
        looks = [name for name in labelled if job.phase(name).stage == "inspect" and "qa" in chosen]
        return PhasesSelected(job.registry.in_order([*chosen, *looks]), "flag")

    warnings: list[str] = []
    for source, names in _recommendations(job, plan, chat, warnings):
        unknown = [name for name in names if name not in job.registry]
        if unknown and source in ("spec", "marker"):
            warnings.append(f"The {source} names unknown phases ({', '.join(unknown)}), and was passed over.")
        elif known := [name for name in names if name not in unknown]:
            return PhasesSelected(
                job.registry.in_order([*chosen, *labelled, *known]), source, tuple(warnings)
            )
    return PhasesSelected(job.registry.in_order([*chosen, *labelled]), "labels", tuple(warnings))


def _triggered(job: Job) -> list[str]:
    labels = {label.lower() for label in job.issue.labels}
    return [phase.name for phase in job.phases if labels & {label.lower() for label in phase.labels}]


def _recommendations(
    job: Job, plan: Plan | None, chat: str, warnings: list[str]
) -> Iterator[tuple[PhaseSource, tuple[str, ...]]]:
    newest_first = [comment.text for comment in reversed(job.issue.comments)]
    if plan:
        yield "spec", plan.phases
    if marker := next((found for text in newest_first for found in reversed(_markers(text))), None):
        try:
            yield "marker", msgspec.json.decode(marker, type=_Marker).phases
        except msgspec.DecodeError as error:
            warnings.append(f"A phase marker could not be read ({error}), and was passed over.")
    for text in newest_first:
        yield "comment-prose", _prose(text)
    yield "chat", _prose(f"{chat}\n{plan.plan if plan else ''}")


def _markers(text: str) -> list[str]:
    return [found[1] for comment in hidden_comments(text) if (found := _MARKER.fullmatch(comment))]


def _prose(text: str) -> tuple[str, ...]:
    found = _PROSE.search(text)
    names = re.split(r"→|->|,", found[1]) if found else []
    return tuple(name.strip(" *`._").lower() for name in names)
