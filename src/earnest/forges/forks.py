"""Work from a fork: the issue and the base are on one remote, and the branch goes to another."""

from collections.abc import Sequence

from msgspec.structs import replace

from earnest.config.schema import ForgeSettings
from earnest.errors import EarnestError
from earnest.forges.address import Address
from earnest.forges.connect import forge_address
from earnest.forges.forge import Reference
from earnest.git.repository import Repository


def forge_choice(
    repository: Repository, settings: ForgeSettings, issues: Sequence[Reference]
) -> dict[str, str]:
    """The `[forge]` settings that the issues' URLs call for. Empty if `forge.remote` will do.

    Only a remote on the same forge can be chosen, so a URL never sends the token to a new host.
    """
    own = forge_address(repository, settings)
    foreign = next((issue for issue in issues if not own.holds(issue)), None)
    if foreign is None:
        return {}
    for name in repository.git.attempt_now("remote").text.splitlines():
        other = _address_of(repository, replace(settings, remote=name, repository=None, push_remote=None))
        if other and other.api == own.api and other.holds(foreign):
            if not all(issue.url and other.holds(issue) for issue in issues):
                raise EarnestError(
                    f"{foreign.url} is on the remote {name}, and one run takes issues from one repository.",
                    f"Give the URL of each, or run them apart. A bare number means {settings.remote}.",
                )
            choice = {"remote": name, "push_remote": settings.branch_remote}
            return {**choice, "repository": other.project} if settings.repository else choice
    return {}  # Reading the issue then reports that it is in another repository.


def _address_of(repository: Repository, settings: ForgeSettings) -> Address | None:
    """The forge of a remote. None if it is on no forge, as for a folder or a deployment target."""
    try:
        return forge_address(repository, settings)
    except EarnestError:
        return None
