"""The environment variables that an agent gets on top of the launcher's allow-list."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from earnest.config.schema import Executor, McpServer
from earnest.core.record import Record
from earnest.errors import EarnestError
from earnest.system.redaction import keep_secrets_in

PROVIDER_VARIABLES = (
    *("OPENAI_*", "ANTHROPIC_*", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "OPENROUTER_API_KEY"),
    *("DEEPSEEK_API_KEY", "GROQ_API_KEY", "MISTRAL_API_KEY", "XAI_API_KEY", "OLLAMA_*", "LM_STUDIO_*"),
)
"""For programs that work with any provider."""

_REFERENCE = re.compile(r"\$\{(\w+)\}")


def expanded(variables: Mapping[str, str], setting: str) -> dict[str, str]:
    """The variables with each `${NAME}` replaced by the user's own."""
    wanted = {name for value in variables.values() for name in _REFERENCE.findall(value)}
    if unset := ", ".join(sorted(wanted - os.environ.keys())):
        raise EarnestError(
            f"{setting} needs {unset}, which your environment does not have.",
            f"Export {unset}, or change that setting.",
        )
    return {name: _REFERENCE.sub(lambda m: os.environ[m[1]], value) for name, value in variables.items()}


def own_variables(executor: Executor) -> dict[str, str]:
    return expanded(executor.env, f"The `env` of executor {executor.id!r}")


def inherited(patterns: Sequence[str]) -> dict[str, str]:
    """Those of the user's variables whose names match."""
    return {name: value for name, value in os.environ.items() if any(fnmatchcase(name, p) for p in patterns)}


class CarriedServer(Record, frozen=True):
    """An MCP server whose variables reach it through the agent's environment, not its command line."""

    name: str
    argv: list[str]
    carriers: dict[str, str]
    """Variables that the agent must have and pass on. Their names clash with nothing."""


def carried(servers: Mapping[str, McpServer]) -> list[CarriedServer]:
    return [_carried(name, servers[name], f"EARNEST_MCP_{number}") for number, name in enumerate(servers)]


def _carried(name: str, server: McpServer, prefix: str) -> CarriedServer:
    variables = expanded(server.env, f"The `env` of MCP server {name!r}")
    keep_secrets_in(variables)
    carriers, exports = {}, ""
    for number, (variable, value) in enumerate(variables.items()):
        carrier = f"{prefix}_{number}"
        carriers[carrier] = value
        exports += f'export {shlex.quote(variable)}="${carrier}"; '
    unpack = ["sh", "-c", f'{exports}exec "$@"', name] if carriers else []
    return CarriedServer(name, [*unpack, *server.command], carriers)


def carriers_of(servers: Sequence[CarriedServer]) -> dict[str, str]:
    return {name: value for server in servers for name, value in server.carriers.items()}
