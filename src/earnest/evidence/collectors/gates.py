"""Notes the project's hooks and CI steps that did not run, and explains checks that do not work."""

from collections.abc import Iterator
from pathlib import Path

from earnest.core import evidence as kinds
from earnest.core.evidence import Observation
from earnest.evidence.collectors.collection import Collection
from earnest.evidence.diagnosis import cause_of, diagnose
from earnest.evidence.git_hooks import HOOKS_ARE_OFF, unrun_hooks


async def note_unrun_gates(found: Collection) -> None:
    hooks = await unrun_hooks(found.repository, found.change.base.commit, found.config.checks)
    notes = [*((hook, HOOKS_ARE_OFF) for hook in hooks), *_of_the_plan(found)]
    found.findings += (Observation(kinds.UNCHECKED, "note", subject, detail) for subject, detail in notes)


async def explain_broken_checks(found: Collection) -> None:
    """Adds the cause and the fix for each check that works neither before nor after the change."""
    for check in found.facts():
        if check.base and check.head.log and not (check.base.works or check.head.works):
            diagnosis = diagnose(Path(check.head.log), found.repository.root)
            if diagnosis.fix and not (check.head.with_status("passed") or found.has_failed):
                detail = f"Earnest could not judge the change: {diagnosis.cause.rstrip('.')}. {diagnosis.fix}"
                found.findings.append(Observation(kinds.INCOMPLETE, "review", check.name, detail))


def _of_the_plan(found: Collection) -> Iterator[tuple[str, str]]:
    if plan := found.config.plan:
        for name in found.idle_checks:
            cause = cause_of(found.on_head.checks[name])
            yield name, f"From {plan.sources[name]}. It fails before and after the change: {cause}"
        yield from ((gate.what, f"From {gate.source}. {gate.reason}") for gate in plan.not_run)
