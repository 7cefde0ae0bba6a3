"""Counts, lists and long texts, worded to fit in a sentence."""

from collections.abc import Iterable


def first_few(names: Iterable[str], most: int = 5, separator: str = ", ") -> str:
    """The first `most` names, and a count of the rest."""
    listed = list(names)
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return separator.join(listed[:most]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"
