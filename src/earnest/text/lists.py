"""Names in a sentence."""

from collections.abc import Iterable


def first_few(names: Iterable[str], most: int = 5, separator: str = ", ") -> str:
    """It counts those that it leaves out."""
    listed = list(names)
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return separator.join(listed[:most]) + more
