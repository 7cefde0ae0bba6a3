"""A range of lines in a file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LineRange:
    """Lines from `first` to `last`, both included."""

    first: int
    last: int

    def touches(self, other: "LineRange") -> bool:
        """Whether the ranges overlap or are adjacent.

        Git treats changes to adjacent lines as a conflict too.
        """
        return self.first <= other.last + 1 and other.first <= self.last + 1
