"""Reads a condition that holds only close to one number."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from earnest.evidence.syntax.source import text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_NUMBER = r"-?\d[\d_]*(?:\.\d+)?(?:e-?\d+)?"
_NAME = r"[a-zA-Z_][\w.]*"
_LOW, _HIGH, _SUBJECT = f"(?P<low>{_NUMBER})", f"(?P<high>{_NUMBER})", f"(?P<subject>{_NAME})"
_BOUNDS = [
    re.compile(pattern)
    for pattern in (
        f"{_LOW} ?<=? ?{_SUBJECT} ?<=? ?{_HIGH}",
        f"{_SUBJECT} ?>=? ?{_LOW} ?(?:&&|and) ?(?P=subject) ?<=? ?{_HIGH}",
        f"{_LOW} ?<=? ?{_SUBJECT} ?(?:&&|and) ?(?P=subject) ?<=? ?{_HIGH}",
        rf"\({_LOW}\.\.=?{_HIGH}\)\.contains\(&{_SUBJECT}\)",
        rf"{_LOW}\.\.=?{_HIGH}(?P<subject>)",  # A pattern, whose subject is that of its `match`.
    )
]
_TOLERANCE = re.compile(
    rf"(?:(?:\w+\.)?f?[aA]bs)?\({_SUBJECT} ?- ?(?P<middle>{_NUMBER})\)(?:\.abs\(\))? ?<=? ?"
    rf"(?:(?P<by>{_NUMBER})|[\w:.]*(?i:eps|epsilon|tol|tolerance))"
)
_WIDEST = 0.05
"""As a share of the number. Anything wider may be a bracket or a band of a specification."""
_LONGEST_CONDITION = 120


class Range(NamedTuple):
    """The values of a variable for which a condition holds."""

    subject: str
    low: float
    high: float


def narrow_range(condition: Node) -> Range | None:
    """The range in a condition such as `abs(x - 98.6) < 0.01` or `98 < x < 99`, if it is narrow."""
    if condition.end_byte - condition.start_byte > _LONGEST_CONDITION:
        return None
    text = " ".join(text_of(condition).split())
    if found := _TOLERANCE.fullmatch(text):
        middle, by = _number(found["middle"]), _number(found["by"] or "1e-9")
        low, high = middle - by, middle + by
    elif found := next(filter(None, (pattern.fullmatch(text) for pattern in _BOUNDS)), None):
        low, high = _number(found["low"]), _number(found["high"])
    else:
        return None
    return Range(found["subject"], low, high) if 0 <= high - low <= _WIDEST * abs(high) else None


def _number(text: str) -> float:
    return float(text.replace("_", ""))
