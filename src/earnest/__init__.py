"""Takes issues to pull requests with coding agents, with evidence that it gathered itself.

The names exported here are the Python API. All else in the package is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_HOMES = {
    "api": (
        "answer",
        "answer_async",
        "approve",
        "approve_async",
        "revise",
        "revise_async",
        "run",
        "run_async",
        "status",
        "verify",
        "verify_async",
        "work_queue",
        "work_queue_async",
    ),
    "errors": ("EarnestError",),
    "core.evidence": ("CheckResult", "Evidence", "Observation", "Strength"),
    "queue.model": ("QueueAttempt", "QueueResult", "QueueStop"),
    "core.summary": ("CriterionSummary", "Summary"),
    "queue.job": ("QueueTask",),
    "views.events": ("Event",),
}

if TYPE_CHECKING:
    from earnest.api import (
        answer,
        answer_async,
        approve,
        approve_async,
        revise,
        revise_async,
        run,
        run_async,
        status,
        verify,
        verify_async,
        work_queue,
        work_queue_async,
    )
    from earnest.core.evidence import CheckResult, Evidence, Observation, Strength
    from earnest.core.summary import CriterionSummary, Summary
    from earnest.errors import EarnestError
    from earnest.queue.job import QueueTask
    from earnest.queue.model import QueueAttempt, QueueResult, QueueStop
    from earnest.views.events import Event
else:
    # Loaded on first use: every command imports this file, and `earnest status` must answer at once.
    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"earnest.{module}"), name)
        raise AttributeError(f"module 'earnest' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "CheckResult",
    "CriterionSummary",
    "EarnestError",
    "Event",
    "Evidence",
    "Observation",
    "QueueAttempt",
    "QueueResult",
    "QueueStop",
    "QueueTask",
    "Strength",
    "Summary",
    "answer",
    "answer_async",
    "approve",
    "approve_async",
    "revise",
    "revise_async",
    "run",
    "run_async",
    "status",
    "verify",
    "verify_async",
    "work_queue",
    "work_queue_async",
]
