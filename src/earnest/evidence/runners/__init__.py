"""Runs a check and reads the result of each test, whichever runner the command ends up starting."""

from earnest.evidence.runners.outcome import CaseResult, HowFailed, Outcome
from earnest.evidence.runners.rows import renumbered
from earnest.evidence.runners.run import run_check

__all__ = ["CaseResult", "HowFailed", "Outcome", "renumbered", "run_check"]
