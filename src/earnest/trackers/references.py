"""The id behind whatever way the user names an issue."""

import re
from pathlib import Path

from earnest.errors import EarnestError
from earnest.forges.address import parse_reference
from earnest.trackers.files import id_of

_SEVERAL = re.compile(r"\W*\d+([^\w/]+\d+)+\W*")


def issue_id(reference: str) -> str:
    """For a number, a URL, a file name or a bare id. It reads nothing."""
    if parsed := parse_reference(reference):
        return str(parsed.number)
    if _SEVERAL.fullmatch(reference):  # As a file's name, it would stand for the first of them alone.
        raise EarnestError(f"{reference!r} is not one issue.", "Name each by itself, with spaces between.")
    return id_of(Path(reference))
