"""Edits inside a submodule, which the repository's own commits cannot hold."""

from earnest.core.record import Record


class SubmoduleEdit(Record, frozen=True):
    """A submodule that was edited in an issue's worktree, and then set aside."""

    path: str
    kept_as: str
    """The folder that it was moved to, relative to the git folder."""
    is_work: bool = False
    """The edit was meant as part of the change. Otherwise a read-only phase or a killed setup left it."""
