"""What a queue is asked to do."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from earnest.errors import EarnestError
from earnest.git.cli import Git
from earnest.queue.model import MAX_ROUNDS, PLACEHOLDER, SHARDS, QueueAttempt

_LONGEST_TITLE = 72


@dataclass(frozen=True)
class QueueTask:
    """One item in one shard."""

    item: str
    folder: Path
    """The root of the shard's worktree."""
    round: int = 0
    """0 while the queue finds out what is done already."""
    problem: str | None = None
    """Why the last try did not count."""


@dataclass(frozen=True)
class Worked:
    """What one try at an item came to."""

    summary: str = ""
    usable: bool = True
    """False if its files must not even be judged."""


Work = Callable[[QueueTask], Awaitable[Worked]]
Predicate = Callable[[QueueTask], Awaitable[str | None]]
"""Gives why the item is not done, or None if it is."""


def ignore(_: object) -> None:
    pass


@dataclass(frozen=True)
class Files:
    """Patterns from the repository's root. One that starts with `!` takes files out."""

    patterns: Sequence[str]

    async def at(self, git: Git, commit: str, base: str) -> list[str]:
        nothing = await git.text("hash-object", "-t", "tree", "--stdin")
        wanted, unwanted = set[str](), set[str]()
        for pattern in self.patterns:
            glob = pattern.removeprefix("!")
            found = await git.attempt(
                "diff-tree", "-r", "-z", "--name-only", nothing, commit, "--", f":(glob){glob}"
            )
            if not (glob and found.paths):
                raise EarnestError(
                    f"{glob!r} matches no file that is committed in {base} at {commit[:10]}.",
                    "Give a pattern from the repository's root (`*` stays in a folder, `**/` goes deeper), "
                    "or another branch with --base.",
                )
            (wanted if glob == pattern else unwanted).update(found.paths)
        if wanted <= unwanted:
            raise EarnestError("The patterns leave no file.", "Give one without `!`, or take out less.")
        return sorted(wanted - unwanted)


@dataclass(frozen=True)
class QueueJob:
    """A queue's items, its work and its test for being done."""

    name: str
    items: Files | Sequence[str]
    work: str | Work
    """A prompt for the roster's coders, or code."""
    done: str | Predicate
    """A shell command, or code."""
    shards: int = SHARDS
    max_rounds: int = MAX_ROUNDS
    ledger: Path | None = None
    pr: bool = False
    say: Callable[[str], None] = ignore
    on_attempt: Callable[[QueueAttempt], None] = ignore
    on_stream: Callable[[str], None] = ignore
    """What the agents do, a line at a time."""

    def __post_init__(self) -> None:
        if isinstance(self.work, str) and not self.work.strip():
            raise EarnestError("The prompt is empty.", "Say what is to be done with {item}.")
        if isinstance(self.done, str) and not self.done.strip():
            raise EarnestError("The predicate is empty.", "Give a command that exits 0 once {item} is done.")
        if min(self.shards, self.max_rounds) < 1:
            raise EarnestError("A queue needs a shard and a round.", "Give each a number from 1 up.")

    def title(self, subject: str) -> str:
        """One line on the job as done for an item, or for many."""
        line = self.work.strip().splitlines()[0] if isinstance(self.work, str) else self.name
        if len(line) > _LONGEST_TITLE:
            line = f"{line[:_LONGEST_TITLE].rpartition(' ')[0] or line[:_LONGEST_TITLE]}…"
        titled = line.replace(PLACEHOLDER, subject) if PLACEHOLDER in line else f"{line}: {subject}"
        return " ".join(titled.split())
