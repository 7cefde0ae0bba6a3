"""What the engine asks of any agent program."""

from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from earnest.config.schema import Executor, McpServer
from earnest.core.effort import Effort
from earnest.core.failures import Failure
from earnest.core.usage import Usage
from earnest.system.launcher import Launcher


def _ignore(_: str) -> None:
    return None


@dataclass(frozen=True)
class Request:
    """One call to an agent: the prompt, the tree and the limits."""

    executor: Executor
    launcher: Launcher
    prompt: str
    schema: dict[str, Any]
    """JSON Schema of the result. The engine checks the result against it."""
    tree: Path
    writes: bool
    timeout: float
    transcript: Path
    runs_programs: bool = False
    env: Mapping[str, str] = field(default_factory=dict)
    """The `EARNEST_*` variables of the agent protocol."""
    model: str | None = None
    effort: Effort | None = None
    max_cost: float | None = None
    mcp_servers: Mapping[str, McpServer] = field(default_factory=dict)
    session: str | None = None
    """A conversation to go on with. If it is gone, the harness starts a new one."""
    inbox: AsyncIterator[str] | None = None
    """Messages from the user, read only by a harness that can pass them on in mid-call."""
    checkout: Path | None = None
    """The user's own checkout, for settings that a coder must not be able to change."""
    on_session: Callable[[str], None] = _ignore
    on_activity: Callable[[str], None] = _ignore
    """One short line for each thing that the agent does, such as "Edit shop.py"."""
    on_text: Callable[[str], None] = _ignore
    """Each whole message of the agent's prose."""

    @property
    def read_only(self) -> bool:
        """Neither edits nor a shell."""
        return not (self.writes or self.runs_programs)

    @property
    def isolated(self) -> bool:
        """Whether to ignore the tree's agent settings. A reading phase does: the coder may have made them."""
        return self.executor.isolated or not self.writes


@dataclass(frozen=True)
class Reply:
    """What one call to an agent came to."""

    result: dict[str, Any] | None = None
    text: str = ""
    """The end of what the agent said."""
    usage: Usage = field(default_factory=Usage)
    """Of this call alone, even where the program reports a running total."""
    failure: Failure | None = None
    denied: tuple[str, ...] = ()
    """The first few tool calls that the program did not allow."""


class Harness(Protocol):
    """Runs one kind of agent program or model API."""

    async def call(self, request: Request) -> Reply: ...
