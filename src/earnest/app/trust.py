"""The record of which of a repository's settings the user has consented to."""

from functools import partial
from pathlib import Path

from msgspec.structs import replace

from earnest.config.load import Sources
from earnest.config.schema import ForgeSettings
from earnest.config.trust import Destination, Grant, grants_needed
from earnest.core.record import digest
from earnest.errors import EarnestError
from earnest.git.repository import Repository
from earnest.system.files import write_atomically


def _grants(repository: Repository, sources: Sources) -> list[Grant]:
    return grants_needed(sources.repository, sources.user, repository.root, partial(_destination, repository))


def _destination(repository: Repository, settings: ForgeSettings) -> Destination | None:
    """Where the token would go, found as `open_forge` finds it. None if that would fail, and send none."""
    from earnest.forges.connect import forge_address

    try:
        found = forge_address(repository, replace(settings, repository="any/name"))
    except EarnestError:
        return None
    return Destination(found.kind, found.site)


def _pins_folder(repository: Repository) -> Path:
    """The folder with a file for each trusted setting.

    It is outside the repository, so no clone brings one.
    """
    import platformdirs

    return platformdirs.user_state_path("earnest") / "trust" / digest(bytes(repository.common_dir))


def listed(grants: list[Grant]) -> str:
    return "".join(f"\n  {grant}" for grant in grants)


def require_trust(repository: Repository, sources: Sources) -> None:
    grants = _grants(repository, sources)
    if untrusted := [grant for grant in grants if not (_pins_folder(repository) / grant.pin).exists()]:
        raise EarnestError(
            f"{sources.repository.source} has settings that you have not trusted:{listed(untrusted)}",
            "If you agree to them, run `earnest trust`.",
        )


def give_trust(repository: Repository, sources: Sources) -> list[Grant]:
    grants = _grants(repository, sources)
    for grant in grants:
        write_atomically(_pins_folder(repository) / grant.pin, f"{repository.root}: {grant.key}\n")
    return grants


def revoke_trust(repository: Repository) -> None:
    for pin in _pins_folder(repository).glob("*"):
        pin.unlink()
