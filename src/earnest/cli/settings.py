"""Flags derived from the schema, and the settings that a command runs with."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click
from msgspec import inspect

from earnest.app.settings import load_run_settings, with_variables
from earnest.cli.completion import complete_file
from earnest.config.schema import EVERY_PHASE, EvidenceSettings, SandboxSettings, Settings
from earnest.config.validation import Table, description_of, fields_of, forms_of, from_text
from earnest.core.options import Options
from earnest.errors import EarnestError
from earnest.git.repository import Repository

Command = TypeVar("Command", bound=Callable[..., Any])

_SHORT_FLAGS = {"quality_loop": ("-Q", "-q")}
_PLACEHOLDERS = {
    "base": "BRANCH",
    "timeout": "SECONDS",
    "auto_wait": "MINUTES",
    "roster": "FILE",
    "agent": "NAME",
    "project": "FOLDER",
    "budget": "TOKENS",
    "run_budget": "TOKENS",
    "max_cost": "DOLLARS",
    "run_max_cost": "DOLLARS",
    "mutation_budget": "SECONDS",
}
_PHASE_FLAGS = {"models": "model", "efforts": "effort"}
_EVIDENCE_FLAGS = ("require", "mutation_budget")


def option_flags(*names: str, hidden: Collection[str] = ()) -> Callable[[Command], Command]:
    """Adds a flag for each named field of `Options`, or for all. Give their values to `overrides_from`.

    `--network` comes with `--sandbox`.
    """

    def decorate(command: Command) -> Command:
        fields = fields_of(Options)
        for name in reversed(names or tuple(fields)):
            if name == "sandbox":
                command = _flag(fields_of(SandboxSettings)["network"], hidden=False)(command)
            command = _flag(fields[name], hidden=name in hidden)(command)
        return command

    return decorate


def evidence_flags(command: Command) -> Command:
    """Adds `--require` and `--mutation-budget`."""
    for name in reversed(_EVIDENCE_FLAGS):
        command = _flag(fields_of(EvidenceSettings)[name], hidden=False)(command)
    return command


def _flag(entry: inspect.Field, hidden: bool) -> Callable[[Command], Command]:
    flag, help_text = entry.name.replace("_", "-"), description_of(entry)
    form = forms_of(entry.type)[0]
    if isinstance(form, inspect.BoolType):
        spellings = (*_SHORT_FLAGS.get(entry.name, ()), f"--{flag}/--no-{flag}")
        help_text += " [default: on]" if entry.default else ""
        return click.option(*spellings, entry.name, default=None, hidden=hidden, help=help_text)
    help_text += f" [default: {entry.default}]" if entry.default else ""
    # Values stay text here, so that a bad one is told together with every other problem.
    metavar = _placeholder(entry.name, form)
    choices = click.Choice(form.values).shell_complete if isinstance(form, inspect.LiteralType) else None
    complete = complete_file if metavar == "FILE" else choices
    return click.option(f"--{flag}", metavar=metavar, hidden=hidden, help=help_text, shell_complete=complete)


def _placeholder(name: str, form: inspect.Type) -> str:
    if isinstance(form, inspect.LiteralType):
        return f"[{'|'.join(map(str, form.values))}]"
    return _PLACEHOLDERS.get(name, "A,B" if isinstance(form, inspect.VarTupleType) else "N")


def phase_flags(command: Command) -> Command:
    """Adds `--models` and `--efforts`."""
    for flag, key in reversed(_PHASE_FLAGS.items()):
        help_text = f"One {key} for all phases, or phase={key},..."
        command = click.option(f"--{flag}", metavar=key.upper(), help=help_text)(command)
    return command


def overrides_from(flags: Mapping[str, Any]) -> Table:
    """What this invocation says, by flag or `EARNEST_*` variable, as plain JSON in the shape of the TOML."""
    run = _given(flags, fields_of(Options).values())
    evidence = _given(flags, (fields_of(EvidenceSettings)[name] for name in _EVIDENCE_FLAGS))
    sandbox = _given(flags, [fields_of(SandboxSettings)["network"]])
    phases: Table = {}
    for flag, key in _PHASE_FLAGS.items():
        if flags.get(flag) is not None:
            for phase, value in _by_phase(flags[flag], flag, key).items():
                phases.setdefault(phase, {})[key] = value
    return with_variables(
        {"run": run, "evidence": evidence, "sandbox": sandbox, "phases": phases}, Path.cwd()
    )


def _given(flags: Mapping[str, Any], entries: Iterable[inspect.Field]) -> Table:
    return {
        entry.name: from_text(value, entry.type) if isinstance(value, str) else value
        for entry in entries
        if (value := flags.get(entry.name)) is not None
    }


def _by_phase(text: str, flag: str, key: str) -> dict[str, str]:
    parts = [part.strip() for part in text.split(",")]
    if len(parts) == 1 and parts[0] and "=" not in text:
        return {EVERY_PHASE: parts[0]}
    pairs = {phase.strip(): value.strip() for phase, _, value in (part.partition("=") for part in parts)}
    if len(pairs) < len(parts) or not all((*pairs, *pairs.values())):
        raise EarnestError(
            f"--{flag} cannot be read: {text!r}.",
            f"Give one {key} for all phases, or phase={key},... with each phase once.",
        )
    return pairs


def settings_for(
    repository: Repository, overrides: Mapping[str, Any] = {}, *, needs_agent: bool = True
) -> Settings:
    """`load_run_settings`, with its notices on standard error."""
    return load_run_settings(repository, overrides, partial(click.echo, err=True), needs_agent=needs_agent)
