"""How hard a model is asked to think."""

from typing import Literal, get_args

Effort = Literal["low", "medium", "high", "xhigh", "max"]
LEVELS: tuple[Effort, ...] = get_args(Effort)


def escalated(effort: Effort | None) -> Effort:
    """One level above the configured one, where unset counts as high."""
    return LEVELS[min(LEVELS.index(effort or "high") + 1, len(LEVELS) - 1)]
