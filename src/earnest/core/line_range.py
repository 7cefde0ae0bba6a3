"""A run of lines in a file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LineRange:
    """Lines from `first` to `last`, both included."""

    first: int
    last: int

    def touches(self, other: "LineRange") -> bool:
        """Git also takes changes to neighbouring lines for a conflict."""
        return self.first <= other.last + 1 and other.first <= self.last + 1
