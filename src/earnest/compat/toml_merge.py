"""Adds settings to a configuration file. What the file says already stays, with its comments and layout."""

import os
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from earnest.config.layers import bytes_of, file_layer
from earnest.config.problems import Problem
from earnest.config.validation import Table
from earnest.text.encoding import decode_text


@dataclass(frozen=True)
class Addition:
    """One setting to add to a configuration file."""

    source: str
    """The file that it comes from."""
    path: tuple[str, ...]
    value: Any

    @staticmethod
    def of_executor(source: str, executor: Table) -> "Addition":
        return Addition(source, ("executors", executor["id"]), executor)

    @property
    def is_executor(self) -> bool:
        return self.path[0] == "executors"

    @property
    def key(self) -> str:
        return f"executors[{self.path[1]}]" if self.is_executor else ".".join(self.path)

    @property
    def table(self) -> Table:
        """In the shape of the TOML."""
        if self.is_executor:
            return {"executors": [self.value]}
        table: Table = {self.path[-1]: self.value}
        for name in reversed(self.path[:-1]):
            table = {name: table}
        return table


@dataclass(frozen=True)
class Merged:
    """A configuration file's new text, and what was added or left out."""

    text: str = ""
    """The whole file, if anything was added."""
    added: Sequence[Addition] = ()
    left_out: Sequence[Problem] = ()


def merged(target: Path, additions: Sequence[Addition]) -> Merged:
    """Reads only."""
    if additions and (problems := file_layer(target).problems):
        return refused(additions, f"mend this first: {problems[0]}")
    data = bytes_of(target) if additions and os.path.lexists(target) else b""
    text = decode_text(data, str(target))
    added: list[Addition] = []
    left_out: list[Problem] = []
    for addition in additions:
        present = _value_at(tomllib.loads(text), addition)
        if present is None and (longer := _with(text, addition)):
            text = longer
            added.append(addition)
        elif present is None:
            left_out += refused([addition], f"the layout of {target.name} has no place for it").left_out
        elif present != addition.value:
            left_out += refused([addition], f"{target.name} has another value, which stays").left_out
    return Merged(text.replace("\n", "\r\n") if b"\r" in data else text, added, left_out)


def refused(additions: Sequence[Addition], why: str) -> Merged:
    return Merged(left_out=[Problem(each.source, each.key, f"not merged: {why}") for each in additions])


def _value_at(document: Table, addition: Addition) -> Any:
    if addition.is_executor:
        return next((e for e in document.get("executors", ()) if e["id"] == addition.path[1]), None)
    for name in addition.path[:-1]:
        document = document.get(name, {})
    return document.get(addition.path[-1])


def _with(text: str, addition: Addition) -> str | None:
    """None unless the longer text means just what the shorter did, and the addition."""
    expected = tomllib.loads(text)
    _put(expected, addition)
    try:
        longer = _with_executor(text, addition.value) if addition.is_executor else _with_key(text, addition)
        return longer if tomllib.loads(longer) == expected else None
    except (TOMLKitError, ValueError):
        return None


def _with_key(text: str, addition: Addition) -> str:
    document = tomlkit.parse(text)
    _put(document, addition)
    return tomlkit.dumps(document)


def _with_executor(text: str, executor: Table) -> str:
    """As a person would write it: one block, with its small tables on a line each."""
    block = tomlkit.document()
    for name, value in executor.items():
        if isinstance(value, dict):
            inline = tomlkit.inline_table()
            inline.update(value)
            block[name] = inline
        else:
            block[name] = value
    return f"{text.rstrip()}\n\n[[executors]]\n{tomlkit.dumps(block)}".lstrip("\n")


def _put(document: Any, addition: Addition) -> None:
    if addition.is_executor and "executors" in document:
        document["executors"].append(addition.value)
    elif len(addition.path) > 1 and addition.path[0] in document:
        _put(document[addition.path[0]], Addition(addition.source, addition.path[1:], addition.value))
    else:
        document.update(addition.table)
