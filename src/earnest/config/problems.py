"""Problems in a configuration, gathered so that all can be reported at once."""

from collections.abc import Iterable, Sequence

from earnest.core.record import Record
from earnest.errors import EarnestError


class Problem(Record, frozen=True):
    """One thing that is wrong with a configuration, and where."""

    source: str
    """The file, the variable or the command line."""
    key: str
    message: str

    def __str__(self) -> str:
        return ": ".join(part for part in (self.source, self.key, self.message) if part)


def refuse(problems: Sequence[Problem]) -> None:
    """Raises if there are any problems.

    Only each key's first is reported, since later ones follow from it.
    """
    first: dict[tuple[str, str], Problem] = {}
    for problem in problems:
        first.setdefault((problem.source, problem.key), problem)
    if first:
        count = "a problem" if len(first) == 1 else f"{len(first)} problems"
        lines = "".join(f"\n  {problem}" for problem in first.values())
        raise EarnestError(f"The configuration has {count}:{lines}", "Correct that, and run it again.")


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """The message for an unknown name. It suggests the nearest known name, or else lists them all."""
    from difflib import get_close_matches

    names = list(known)
    if near := get_close_matches(str(name).lower(), names, n=1, cutoff=0.7):
        return f"unknown {what} {name!r}; did you mean {near[0]!r}?"
    return f"unknown {what} {name!r}; " + (f"use one of: {', '.join(names)}" if names else "there are none")
