"""The resources. A function's name and docstring are what a client lists."""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import asdict

from earnest.api import status
from earnest.config.load import load_settings
from earnest.config.subproject import in_project_at
from earnest.git.repository import Repository
from earnest.mcp_server.results import Issues, issues_of
from earnest.system.redaction import MASK, is_secret_name

_REFERENCE = re.compile(r"\$\{\w+\}")
# `NAME=value`, `--name value` and `Name: value`, within a command or an address.
_NAME = re.compile(r"(?<![\w-])(?:-[\w-]+(?:=| +)|[\w-]+(?:=|: +))")
_VALUE = re.compile(r"""(?:Basic |Bearer )?(?:"[^"]*"|'[^']*'|[^\s&"']+)""")


def state(repository: Repository) -> Issues:
    """Where the most recent issues stand."""
    return issues_of(status(repository=repository.root))


def config(repository: Repository) -> object:
    """The settings in force, without secrets. What is null is detected, or not set."""
    return _without_secrets(load_settings(repository.root, in_project_at(repository.started_in)))


RESOURCES: dict[str, Callable[[Repository], object]] = {"earnest://state": state, "earnest://config": config}


def _without_secrets(value: object, name: str = "") -> object:
    match value:
        case Struct():
            return {key: _without_secrets(item, key) for key, item in asdict(value).items()}
        case dict() if name == "env":  # Any of them may be one, whatever it is called.
            return {key: item if _REFERENCE.fullmatch(item) else MASK for key, item in value.items()}
        case dict():
            return {key: _without_secrets(item, key) for key, item in value.items()}
        case tuple():
            return list(_arguments(value))
        case str():
            return MASK if _names_a_secret(name) else _masked(value)
    return value


def _arguments(items: Sequence[object]) -> Iterator[object]:
    flag = ""
    for item in items:
        yield _without_secrets(item, flag)
        flag = item if isinstance(item, str) and item.startswith("-") and "=" not in item else ""


def _masked(text: str) -> str:
    for name in reversed(list(_NAME.finditer(text))):
        if _names_a_secret(name[0]) and (value := _VALUE.match(text, name.end())):
            text = text[: value.start()] + MASK + text[value.end() :]
    return text


def _names_a_secret(name: str) -> bool:
    variable = "_" + name.strip("-=: ").replace("-", "_")
    return is_secret_name(variable) or variable.lower() == "_authorization"
