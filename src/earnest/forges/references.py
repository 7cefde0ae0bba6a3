"""The id behind whatever way the user names an issue."""

from pathlib import Path

from earnest.forges.address import parse_reference
from earnest.forges.files import id_of


def issue_id(reference: str) -> str:
    """For a number, a URL, a file name or a bare id. It reads nothing."""
    if parsed := parse_reference(reference):
        return str(parsed.number)
    return id_of(Path(reference))
