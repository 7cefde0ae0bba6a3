"""Applies the `require` setting to the coverage and mutation findings."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from earnest.core import evidence as kinds
from earnest.core.evidence import Observation, Requirement, Strength

_RAISED: dict[Requirement, tuple[str, ...]] = {
    "none": (),
    "executed": (kinds.NOT_EXECUTED, kinds.TEST_NOT_RUN),
    "noticed": (kinds.NOT_EXECUTED, kinds.TEST_NOT_RUN, kinds.UNNOTICED),
}


def as_required(
    findings: Sequence[Observation], strength: Strength | None, require: Requirement
) -> Iterator[Observation]:
    """The findings, with those that fall short of the requirement raised to review."""
    for finding in findings:
        is_raised = finding.severity == "note" and finding.kind in _RAISED[require]
        yield replace(finding, severity="review") if is_raised else finding
    if require != "none" and not (strength and strength.complete):
        how = "was measured only in part" if strength else "could not be measured"
        detail = f"Every changed line must be {require}, but that {how}."
        yield Observation(kinds.UNCHECKED, "review", "strength", detail)
