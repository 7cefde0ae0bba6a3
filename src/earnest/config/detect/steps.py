"""The common format for CI files and task runners: jobs made of single shell commands."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from earnest.config.detect.folder import Folder
from earnest.core.record import Record

_TOKEN = re.compile(
    r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|(?<!\S)#[^\n]*|&&|[;\n()]|[^'"\\&;\n()#]+|.""", re.DOTALL
)
_VALUE = r"""(?:'[^']*'|"[^"]*"|\$\([^)]*\)|[^\s'"])*"""
_ASSIGNMENT = re.compile(rf"([A-Za-z_]\w*)=({_VALUE})(?:\s+|$)")
_TO_LATER_STEPS = re.compile(r"""echo\s+["']?(\w+)=([^"'>]*?)["']?\s*>>\s*"?\$\{?GIT(?:HUB|EA)_ENV\}?"?""")
_IF_FILE = re.compile(r"if \[+ -[fe] ([\w./-]+) \]+\s*[;\n]\s*then\s+([^;\n]+)[;\n]\s*fi\b")
_OPENS_A_BLOCK = re.compile(r"((then|else|do)\s+)?(if|for|while|until|case)\s|.*\{$|\{\s")
_CLOSES_A_BLOCK = re.compile(r"(fi|done|esac|\})(\s|$)")
_HERE_DOCUMENT = re.compile(r"""<<-?\s*['"]?(\w+)['"]?.*?\n\s*\1\b""", re.DOTALL)


class Step(Record, frozen=True):
    """One shell command."""

    command: str
    source: str
    dir: str = "."
    env: dict[str, str] = {}
    """Each value is quoted for the shell."""
    refusal: str = ""
    """Why it must not run, where the file that holds it says more than the command does."""

    @property
    def words(self) -> list[str]:
        return words_of(self.command)

    def running(self, *words: str) -> "Step":
        return replace(self, command=shlex.join(words))


class Job(Record, frozen=True):
    """Steps that share what they install."""

    name: str
    steps: tuple[Step, ...]
    secrets: tuple[str, ...] = ()
    """The variables that CI would fill with secrets."""


def words_of(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:  # A quote is not closed.
        return command.split()


def commands_in(script: str) -> list[str]:
    """Splits at line ends, `;` and `&&`, outside quotes and brackets, and drops comments."""
    commands, depth = [""], 0
    for token in _TOKEN.findall(re.sub(r"\s*\\\n\s*", " ", script)):
        depth = max(depth + (token == "(") - (token == ")"), 0)
        if token in ("&&", ";", "\n") and not depth:
            commands.append("")
        elif not token.startswith("#") or (commands[-1] and not commands[-1][-1].isspace()):
            commands[-1] += token
    return [command.strip() for command in commands if command.strip()]


def without_variables(command: str) -> tuple[dict[str, str], str]:
    """`A=1 B=2 command` as its variables and its command."""
    env, command = {}, re.sub(r"^(env|cross-env|export)\s+(?=\w+=)", "", command)
    while assigned := _ASSIGNMENT.match(command):
        env[assigned[1]] = assigned[2]
        command = command[assigned.end() :]
    return env, command


def script_steps(script: str, start: Step, root: Folder, exported: dict[str, str]) -> Iterator[Step]:
    """A script's steps, following `cd` and variables. Variables for later scripts go into `exported`."""
    script = _IF_FILE.sub(lambda m: m[2] if root.has(joined(start.dir, m[1])) else "", script)
    state, depth = replace(start, env=start.env | exported), 0
    for line in commands_in(_HERE_DOCUMENT.sub("<<", script)):
        depth += bool(_OPENS_A_BLOCK.match(line))
        env, command = without_variables(re.sub(r"^(then|else|do)\s+", "", line))
        if depth:
            depth -= bool(_CLOSES_A_BLOCK.match(line))
            yield replace(state, command=command, refusal=state.refusal or "is inside a loop or a condition")
        elif later := _TO_LATER_STEPS.fullmatch(command):
            exported[later[1]] = f'"{later[2]}"'
        elif not command:
            state = replace(state, env=state.env | env)
        elif re.fullmatch(r"(cd|pushd) \S+", command):
            state = replace(state, dir=joined(state.dir, words_of(command)[-1]))
        elif command == "popd":
            state = replace(state, dir=start.dir)
        else:
            yield replace(state, command=command, env=state.env | env)


def joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def option_values(words: list[str], *flags: str) -> list[str]:
    """The values of `--flag value` and `--flag=value`."""
    values = [value for flag, value in pairwise(words) if flag in flags]
    return values + [word.partition("=")[2] for word in words if "=" in word and word.split("=")[0] in flags]
