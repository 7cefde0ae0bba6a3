"""What the harnesses that run a program have in common."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from earnest.agents.harness import Request
from earnest.agents.variables import expanded, inherited
from earnest.core.failures import Failure
from earnest.system.launcher import Command, Finished

TEXT_KEPT = 4000
"""Characters at the end of what an agent said that a reply keeps."""

_TELLING_ARGUMENTS = ("file_path", "filePath", "command", "pattern", "url", "query", "description")


def environment(request: Request, own: Sequence[str] = ()) -> dict[str, str]:
    """The user's variables that match `own`, then the executor's, then the protocol's."""
    executor = request.executor
    return {**inherited(own), **expanded(executor.env, f"executor {executor.id!r}"), **request.env}


def flags(request: Request) -> list[str]:
    """The executor's own arguments. In a table, `name = "value"` stands for `--name value`."""
    given = request.executor.flags
    if not isinstance(given, dict):
        return list(given)
    pairs = [(name if name.startswith("-") else f"--{name}", value) for name, value in given.items()]
    return [word for pair in pairs for word in pair if word]


def option(name: str, value: object) -> list[str]:
    """The option and its value, if it has one."""
    return [] if value is None else [name, str(value)]


def state_folder(env: Mapping[str, str], variable: str, default: str, inside: str = "") -> Path:
    """Where a program keeps its own state. It is made here, because in the sandbox the program could not."""
    folder = Path(env.get(variable) or Path.home() / default) / inside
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
    )


def failure_of_process(request: Request, finished: Finished) -> Failure | None:
    """What is wrong with the way that the program ended, for when it reported no error of its own."""
    if finished.timed_out:
        return timed_out(request)
    if finished.exit_code == 0:
        return None
    last_words = (finished.stderr_tail.strip() or finished.tail.strip())[-1000:]
    message = f"{request.executor.id} exited with code {finished.exit_code}.\n{last_words}"
    return Failure("agent_error", message.strip())


def timed_out(request: Request) -> Failure:
    return Failure("timeout", f"{request.executor.id} did not finish in {request.timeout:g} s.")


def activity(request: Request, action: str, subject: object = "") -> None:
    """Reports one thing that the agent does, on one short line. `subject` may be a tool's arguments."""
    if isinstance(subject, dict):
        subject = next((subject[name] for name in _TELLING_ARGUMENTS if name in subject), "")
    line = " ".join(f"{action} {subject}"[:1000].replace(f"{request.tree}/", "").split())
    if line:
        request.on_activity(line if len(line) <= 120 else line[:119] + "…")
