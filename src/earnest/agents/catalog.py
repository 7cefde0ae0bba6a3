"""Which harnesses there are and what each can do. A harness's own module is imported only to call it."""

import importlib
import importlib.util
import os
import shutil
from typing import cast

from earnest.agents.environment import own_variables
from earnest.agents.harness import Harness
from earnest.config.schema import Executor, HarnessName
from earnest.core.record import Record
from earnest.errors import INSTALL_EXTRAS, EarnestError
from earnest.system.environment import withheld


class Traits(Record, frozen=True):
    """What one harness can and cannot do."""

    program: str | None = None
    """What it runs when the executor names no `command`."""
    install: str = "Install it"
    reads_files: bool = True
    has_shell: bool = True
    steers: bool = False
    """It passes the user's messages on in mid-call."""
    caps_turns: bool = False
    effort_gap: str = ""
    """Where `effort` does not reach the model, as the rest of a sentence about the executor."""
    takes_mcp: bool = True
    reports_cost: bool = True
    isolates: bool = True
    caveats: tuple[str, ...] = ()
    """What it never enforces, each as the rest of a sentence about the executor."""

    @property
    def opens_files(self) -> bool:
        """Whether it can open a file outside the tree by its path. Those that cannot have no tools at all."""
        return self.has_shell

    def unenforceable(self, executor: Executor, *, mcp: bool = False, dollars: bool = False) -> list[str]:
        """A sentence for each setting that it cannot enforce. The call may have MCP servers and a budget."""
        gaps = list(self.caveats)
        if executor.max_turns and not self.caps_turns:
            gaps.append("cannot cap turns, so only the timeout bounds a call")
        if executor.effort and self.effort_gap:
            gaps.append(self.effort_gap)
        if executor.isolated and not self.isolates:
            gaps.append("cannot be kept from the repository's agent settings and instructions")
        if executor.flags and not self.reads_files:
            gaps.append("runs no program, so `flags` is ignored")
        if executor.base_url and self.reads_files:
            gaps.append("takes its address from `env` or its own settings, so `base_url` is ignored")
        if mcp and not self.takes_mcp:
            gaps.append("cannot be given MCP servers")
        if dollars and not self.reports_cost:
            gaps.append("reports no cost, so a budget in dollars does not count it; `--budget` counts tokens")
        if self.reads_files and (names := withheld(own_variables(executor))):
            gaps.append(f"is not given {', '.join(names)}: forge tokens and SSH logins never reach an agent")
        return [f"{executor.id} ({executor.harness}) {gap}." for gap in gaps]


_BY_MODEL = "ignores `effort` where the model lacks that level"

_API = Traits(
    reads_files=False,
    has_shell=False,
    caps_turns=True,
    takes_mcp=False,
    reports_cost=False,
    caveats=("cannot open files, so it sees only what the prompt holds",),
)

CATALOG: dict[HarnessName, Traits] = {
    "claude": Traits(
        "claude", "Run `npm install -g @anthropic-ai/claude-code`", steers=True, caps_turns=True
    ),
    "codex": Traits("codex", "Run `npm install -g @openai/codex`", reports_cost=False),
    "gemini": Traits(
        "gemini",
        "Run `npm install -g @google/gemini-cli`",
        effort_gap="has no setting for effort, so `effort` is ignored",
        reports_cost=False,
        takes_mcp=False,
        isolates=False,
        caveats=("follows the tree's GEMINI.md even in a review",),
    ),
    "opencode": Traits(
        "opencode",
        "Run `npm install -g opencode-ai`",
        effort_gap=_BY_MODEL,
        isolates=False,
        caveats=("waits in silence for a limit to lift, so a long one shows as a timeout",),
    ),
    "aider": Traits(
        "aider",
        "Run `uv tool install aider-chat`",
        has_shell=False,
        effort_gap=_BY_MODEL,
        takes_mcp=False,
        isolates=False,
        caveats=("runs no commands, and in a reading phase sees only the files that the prompt names",),
    ),
    "acp": Traits(
        effort_gap=_BY_MODEL,
        isolates=False,
        caveats=(
            "decides for itself which of the tree's settings it obeys, and whether to ask before it acts",
            "keeps its default model unless it offers the one asked for",
        ),
    ),
    "command": Traits(takes_mcp=False, isolates=False),
    "openai": _API,
    "anthropic": _API,
}


def harness_for(name: HarnessName) -> Harness:
    """The harness is its module: all that the protocol asks for is a function `call`."""
    return cast(Harness, importlib.import_module(f"earnest.agents.harnesses.{name}"))


def installed_harness() -> HarnessName | None:
    """The first harness of the catalog whose program is on the PATH."""
    found = (name for name, traits in CATALOG.items() if traits.program and shutil.which(traits.program))
    return next(found, None)


def program_of(executor: Executor) -> list[str]:
    """The start of the executor's command line; empty if it has no program."""
    default = CATALOG[executor.harness].program
    words = executor.command or ([default] if default else [])
    return [os.path.expanduser(word) for word in words]  # noqa: PTH111 (Path would drop a leading "./")


def require_startable(executor: Executor) -> None:
    """Raises if it can be told beforehand that no call to this executor could start."""
    traits, search_path = CATALOG[executor.harness], own_variables(executor).get("PATH")
    if not traits.reads_files:
        if not executor.model:
            raise EarnestError("It names no model.", 'Add `model = "..."`: an HTTP API has no default.')
        return
    if executor.harness == "acp" and not importlib.util.find_spec("acp"):
        raise EarnestError("It needs Earnest's `acp` extra, which is not installed.", INSTALL_EXTRAS)
    program = program_of(executor)[0]
    is_in_worktree = "/" in program and not program.startswith("/")
    if not is_in_worktree and not shutil.which(program, path=search_path):
        raise EarnestError(
            f"It runs {program}, which was not found or is not executable.",
            f"{traits.install}, or give its path as the executor's `command`.",
        )
