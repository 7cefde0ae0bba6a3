"""What the harnesses that run a program have in common."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from earnest.agents.catalog import program_of
from earnest.agents.environment import inherited, own_variables
from earnest.agents.harness import Request
from earnest.agents.model_hosts import model_hosts
from earnest.config.schema import Executor
from earnest.system.files import writing
from earnest.system.launcher import Command


def environment(request: Request, own: Sequence[str] = ()) -> dict[str, str]:
    """The user's variables that match `own`, then the executor's, then the protocol's."""
    return {**inherited(own), **own_variables(request.executor), **request.env}


def argv(request: Request, words: Sequence[str] = (), options: Mapping[str, object] = {}) -> list[str]:
    """The program, these words, the options that have a value, and the executor's own flags."""
    chosen = [word for name, value in options.items() if value is not None for word in (name, str(value))]
    return [*program_of(request.executor), *words, *chosen, *flags_of(request.executor)]


def flags_of(executor: Executor) -> Sequence[str]:
    """In a table, `name = "value"` stands for `--name value`."""
    given = executor.flags
    if not isinstance(given, dict):
        return given
    pairs = [(name if name.startswith("-") else f"--{name}", value) for name, value in given.items()]
    return [word for pair in pairs for word in pair if word]


def state_folder(env: Mapping[str, str], variable: str, default: str, inside: str = "") -> Path:
    """Where a program keeps its own state. It is made here, because in the sandbox the program could not."""
    folder = Path(env.get(variable) or Path.home() / default) / inside
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder outside the tree, for files that a program is given or leaves."""
    with tempfile.TemporaryDirectory(prefix="earnest-agent-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def command(
    request: Request,
    argv: Sequence[str],
    env: Mapping[str, str],
    *,
    state: Sequence[Path] = (),
    stdin: str = "",
    on_line: Callable[[str], None] | None = None,
    on_long_line: Callable[[str], None] | None = None,
) -> Command:
    """`state` lists the folders that the program itself must write."""
    tree = [] if request.read_only else [request.tree]
    return Command(
        argv=argv,
        cwd=request.tree,
        log=request.transcript,
        timeout=request.timeout,
        env=env,
        stdin=stdin.encode(errors="replace"),
        writable=[*tree, *state],
        on_line=on_line,
        hosts=model_hosts(request.executor, env, flags_of(request.executor)),
        on_long_line=on_long_line,
    )
