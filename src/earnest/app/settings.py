"""The settings that a command or a call runs with."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from earnest.app.roster import resolve_roster, startable_executors
from earnest.app.trust import require_trust
from earnest.compat.sequant.variables import option_layers
from earnest.config.layers import anchor_paths, layer_of, merged_tables, variable_layers
from earnest.config.load import read_sources
from earnest.config.problems import refuse
from earnest.config.schema import Settings
from earnest.config.subproject import in_project_at
from earnest.config.validation import Table
from earnest.errors import EarnestError
from earnest.forges.address import parse_reference
from earnest.forges.forks import forge_choice
from earnest.git.repository import Repository


def with_variables(given: Table, folder: Path) -> Table:
    """The flags and variables as overrides, with absolute paths so that `resume` works from any folder."""
    variables = (layer.table for layer in (*option_layers(), *variable_layers()))
    tables = merged_tables([in_project_at(folder), *variables, given])
    overrides = {name: table for name, table in tables.items() if table != {}}
    anchor_paths(overrides, Path.cwd())
    return overrides


def overrides_of(settings: Mapping[str, Any] | None, folder: Path) -> Table:
    """The overrides for an API caller's `settings`, which have the shape of the TOML."""
    given = msgspec.json.decode(msgspec.json.encode(settings or {}, enc_hook=_plain))
    refuse(list(layer_of(given, "`settings`").problems))
    return with_variables(given, folder)


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Path):
        return str(value)
    raise EarnestError(f"`settings` holds {value!r}.", "Use only values that TOML could hold, and paths.")


def with_forge_of(repository: Repository, overrides: Table, references: Sequence[str]) -> Table:
    """Adds the remote that the issues' URLs choose. It is stored with each issue, as flags are."""
    issues = [issue for reference in references if (issue := parse_reference(reference))]
    if not any(issue.url for issue in issues):
        return overrides
    sources = read_sources(repository.root, overrides)
    refuse(sources.problems)
    choice = forge_choice(repository, sources.settings.forge, issues)
    return merged_tables([overrides, {"forge": choice}]) if choice else overrides


def load_run_settings(
    repository: Repository,
    overrides: Mapping[str, Any],
    notify: Callable[[str], None],
    *,
    needs_agent: bool = True,
) -> Settings:
    """The validated and trusted settings, with the final roster. That may be empty without `needs_agent`."""
    sources = read_sources(repository.root, overrides)
    roster = resolve_roster(sources)
    refuse([*sources.problems, *roster.problems])
    require_trust(repository, sources)
    executors = startable_executors(roster, notify) if needs_agent else roster.executors
    return replace(sources.settings, executors=executors)
