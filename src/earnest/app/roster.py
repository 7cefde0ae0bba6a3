"""Resolves the roster: `[[executors]]` or `--roster`, narrowed by `--executors` and `--agent`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from earnest.agents.catalog import CATALOG, installed_harness, require_startable
from earnest.config.constraints import problems_within, source_of
from earnest.config.layers import NO_ROSTER, file_layer, settings_of
from earnest.config.load import Sources, user_file
from earnest.config.problems import Problem, refuse, unknown
from earnest.config.schema import Executor, HarnessName
from earnest.errors import EarnestError

_HARNESS_ALIASES = {"claude-code": "claude"}


@dataclass(frozen=True)
class ResolvedRoster:
    """The executors that the configuration and flags select, with any problems."""

    executors: tuple[Executor, ...] = ()
    """Empty where nothing is configured."""
    problems: list[Problem] = field(default_factory=list)
    notices: tuple[str, ...] = ()


def resolve_roster(sources: Sources) -> ResolvedRoster:
    run = sources.settings.run
    if run.roster is None:
        listed = ResolvedRoster(sources.settings.executors)
    else:
        listed = ResolvedRoster() if run.roster == NO_ROSTER else _from_file(Path(run.roster))
    enabled = {executor.id: executor for executor in listed.executors if not executor.disabled}

    def unmet(key: str, message: str) -> Problem:
        return Problem(source_of(key, sources.layers), key, message)

    problems = []
    if run.agent is not None:
        chosen = _sole(_HARNESS_ALIASES.get(run.agent, run.agent), enabled)
        if not chosen:
            names = dict.fromkeys([*enabled, *(name for name in CATALOG if CATALOG[name].program)])
            problems.append(unmet("run.agent", unknown("agent", run.agent, names)))
    else:
        wanted = enabled if run.executors is None else run.executors
        chosen = tuple(executor for executor in enabled.values() if executor.id in wanted)
        problems += [
            unmet(f"run.executors[{place}]", unknown("executor", name, enabled))
            for place, name in enumerate(wanted, 1)
            if name not in enabled
        ]
    configured = listed.executors or run.executors is not None or run.roster not in (None, NO_ROSTER)
    if configured and not chosen and not problems and not listed.problems:
        key = "run.executors" if enabled else "executors" if run.roster is None else "run.roster"
        problems.append(unmet(key, " ".join(("nobody is left on the roster.", *listed.notices))))
    # An executor that was dropped for an invalid setting must not also be reported as unknown.
    earlier = [*listed.problems, *(problem for layer in sources.layers for problem in layer.problems)]
    dropped = any(not problem.key or problem.key.endswith((".harness", ".id")) for problem in earlier)
    return ResolvedRoster(chosen, listed.problems + ([] if dropped else problems), listed.notices)


def _from_file(path: Path) -> ResolvedRoster:
    from earnest.compat.llm4ts import ForeignRoster, read_roster

    is_ours = path.suffix.lower() == ".toml" and path.exists()
    read = ForeignRoster(file_layer(path)) if is_ours else read_roster(path)
    return ResolvedRoster(settings_of([read.layer]).executors, problems_within(read.layer), read.left_out)


def _sole(name: str, enabled: dict[str, Executor]) -> tuple[Executor, ...]:
    """The `--agent` executor, in every role: by id, else the first with that harness, else a default."""
    if found := enabled.get(name) or next((e for e in enabled.values() if e.harness == name), None):
        return (replace(found, roles=None, coder_slots=found.coder_slots or None),)
    harness = cast(HarnessName, name)
    return (Executor(name, harness),) if harness in CATALOG and CATALOG[harness].program else ()


def or_first_installed(executors: tuple[Executor, ...]) -> tuple[Executor, ...]:
    if executors:
        return executors
    if harness := installed_harness():
        return (Executor(harness, harness),)
    programs = ", ".join(traits.program for traits in CATALOG.values() if traits.program)
    raise EarnestError(
        f"No coding agent was found: none of {programs} is on the PATH.",
        f"Install one, or name yours under [[executors]] in {user_file()}.",
    )


def startable_executors(roster: ResolvedRoster, notify: Callable[[str], None]) -> tuple[Executor, ...]:
    """The final roster, refused before any agent is paid if one of them could never be called."""
    executors = or_first_installed(roster.executors)
    for notice in roster.notices:
        notify(notice)
    if not roster.executors:
        notify(f"Using {executors[0].id}, the first agent that is installed.")
    problems = []
    for executor in executors:
        try:
            require_startable(executor)
        except EarnestError as error:
            problems.append(Problem("", f"executors[{executor.id}]", f"{error.cause} {error.fix}"))
    refuse(problems)
    return executors
