"""The work queue's rules: what counts as a try, when rounds end, and how an item enters a command."""

import re
import shlex
from typing import Literal

from earnest.core.branch_names import slug
from earnest.core.evidence import Evidence
from earnest.core.graph import Graph
from earnest.core.record import Record, digest
from earnest.errors import EarnestError, FailureKind

PLACEHOLDER = "{item}"
SHARDS = 4
MAX_ROUNDS = 3
COSTS_A_TRY: tuple[FailureKind, ...] = ("agent_error", "no_result", "timeout", "turn_cap", "context_overflow")
"""Other failures, such as limits and outages, would have hit any item."""

_FEWEST_TRIES = 2
_NOT_EXECUTABLE_OR_NOT_FOUND = (126, 127)
_NOT_STARTED = re.compile(
    r"^sh: (?:[\w ]+: )?(\S+): (?:(?:command )?not found|Permission denied)$", re.MULTILINE
)
_SHELL_TOKEN = re.compile(r"""\{item\}|\$\(|\\["'\\$`()]|.""", re.DOTALL)
_READ_AS_CODE = re.compile(
    r"""(?:\b(?:\w*sh|python[\d.]*|node|perl|ruby)\s+-\w*[ce]|\beval)\s+(['"])(?:(?!\1).)*\{item\}"""
    r"|`[^`]*\{item\}[^`]*`",
    re.DOTALL,
)


class QueueAttempt(Record, frozen=True):
    """One try at one item, and one line of the ledger."""

    id: str
    round: int
    status: Literal["done", "failed"]
    ms: int
    at: int
    """When it ended, in milliseconds since the epoch."""
    note: str | None = None
    """The summary of what was done, or why it does not count."""


class QueueStop(Record, frozen=True):
    """Why a queue could not go on, through no fault of an item."""

    reason: str
    detail: str
    resume_at: float | None = None
    """Epoch seconds, for a limit that lifts by itself."""


class QueueResult(Record, frozen=True):
    """How a queue ended."""

    branch: str
    head: str
    done: tuple[str, ...]
    """By this run."""
    skipped: tuple[str, ...]
    """Done before this run began."""
    pending: tuple[str, ...]
    rounds: int
    problems: dict[str, str]
    """Why the last try at a pending item did not count."""
    ledger: str
    tokens: int = 0
    cost_usd: float = 0.0
    stopped: QueueStop | None = None
    evidence: Evidence | None = None
    """None if the branch holds no change."""
    pr: str | None = None

    @property
    def is_red(self) -> bool:
        evidence = self.evidence
        return evidence is not None and (
            evidence.verdict == "failed" or not all(check.passed for check in evidence.checks)
        )

    @property
    def ok(self) -> bool:
        """Whether `earnest queue` would exit with 0."""
        return not (self.pending or self.stopped or self.is_red)


def another_round(finished: int, max_rounds: int, progressed: bool) -> bool:
    return finished < max_rounds and (progressed or finished < _FEWEST_TRIES)


def round_graph(items: list[str], conflicted: set[str]) -> Graph:
    """Items that had a conflict run one after another, so that they cannot conflict again."""
    serial = [item for item in items if item in conflicted]
    previous = dict(zip(serial[1:], serial, strict=False))
    return {item: [previous[item]] if item in previous else [] for item in items}


def name_for(prompt: str, *rest_of_job: object) -> str:
    """The same for the same command, which is how running it again finds its branch."""
    words = slug(prompt.replace(PLACEHOLDER, " "))[:30].rstrip("-")
    return f"{words}-{digest(ascii((prompt, rest_of_job)))[:8]}".lstrip("-")


def key_of(item: str) -> str:
    """Stands for an item in the names of refs and folders."""
    return f"{slug(item[-40:])}-{digest(ascii(item))}".lstrip("-")


def branch_of(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,99}", name, re.ASCII):
        raise EarnestError(f"{name!r} cannot name a queue.", "Use up to 100 letters, digits, `-` and `_`.")
    return f"queue/{name}"


def command_for(template: str, item: str) -> str:
    """The item as one literal word, also where the placeholder stands between quotes."""
    word = shlex.quote(f"./{item}" if item.startswith("-") else item)
    if f"${PLACEHOLDER}" in template:
        raise EarnestError("The predicate has ${item}, which is no variable.", "Write {item}, without the $.")
    if word.startswith("'") and _READ_AS_CODE.search(template):
        raise EarnestError(
            f"The predicate has {{item}} inside code, where {item!r} would not stay a name.",
            "Have that code read the variable EARNEST_ITEM instead, or pass {item} as an argument.",
        )
    opened, command = [""], []
    for token in _SHELL_TOKEN.findall(template):
        inside = opened[-1]
        quote = inside.strip("(")
        command.append(f"{quote}{word}{quote}" if token == PLACEHOLDER else token)
        if quote == "'":
            closes, opens = token.endswith("'"), False
        else:
            closes = token == quote or (token == ")" and inside == "(")
            opens = token == "$(" or (not quote and token in ("'", '"', "("))
        if closes:
            opened.pop()
        elif opens:
            opened.append(token[-1])
    return "".join(command)


def could_not_run(template: str, item: str, exit_code: int, complaint: str) -> bool:
    """A missing program is the predicate's fault, unless it is the item itself or something made from it."""
    module = re.search(r": No module named ([\w.]+)$", complaint, re.MULTILINE)
    if module and f"-m {module[1]}" in template:
        return True
    # A `!`, a pipe or `$(...)` hides the exit code.
    if any(program in re.findall(r"[\w./+-]+", template) for program in _NOT_STARTED.findall(complaint)):
        return True
    names_item = re.search(rf"(?<![\w-]){re.escape(item)}(?![\w-])", complaint)
    return exit_code in _NOT_EXECUTABLE_OR_NOT_FOUND and not names_item
