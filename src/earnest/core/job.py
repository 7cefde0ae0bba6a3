"""What is asked for one issue, and where its work stands in git."""

from functools import lru_cache
from typing import Any

from earnest.core.issue import Issue
from earnest.core.options import Options
from earnest.core.phases import BUILT_IN, Phase, PhaseRegistry
from earnest.core.record import Record, digest

_registry = lru_cache(maxsize=8)(PhaseRegistry)


class ChecksOrigin(Record, frozen=True):
    """Where an issue's checks were read from. The last three are git's ids of earnest.toml, or empty."""

    settings: str
    """A fingerprint of the settings that decide the checks."""
    base_commit: str
    branch: str
    """The branch of the user's checkout. Empty for a detached HEAD."""
    file: str
    committed: str
    in_base: str

    def was_edited_since(self, before: "ChecksOrigin") -> bool:
        """Whether someone edited the settings, as opposed to switching branch or stashing an edit."""
        if self.in_base != before.in_base and self.file in (self.in_base, before.in_base):
            return True
        was_stashed = self.file != before.file and self.file == self.committed == before.committed
        return (
            self.branch == before.branch
            and not was_stashed
            and bool(self.branch or self.committed == before.committed)
        )


class JobChecks(Record, frozen=True):
    """An issue's checks in full, so that it can keep them when the checkout offers others."""

    config: dict[str, Any]
    offered: str
    """The fingerprint of the checks that the settings last gave.

    `Job.rules` differs if older ones were kept.
    """
    origin: ChecksOrigin


class Job(Record, frozen=True):
    """An issue together with the options that it runs under."""

    issue: Issue
    base: str
    """The branch that the work is meant for."""
    options: Options = Options()
    phases: tuple[Phase, ...] = BUILT_IN
    rules: str = ""
    """A fingerprint of the checks and their setup."""
    overrides: dict[str, Any] = {}
    """The flags and variables that were given, for `resume`."""
    after: tuple[str, ...] = ()
    """The issues that it builds on."""
    waits: tuple[str, ...] = ()
    """The issues that run before this one. It does not build on their commits."""
    sequential: bool = False
    """It starts only if those it waits for were delivered."""
    stack: tuple[str, ...] = ()
    """The stack of pull requests that it is part of, from the bottom."""
    gate_only: bool = False
    """Entered through `earnest ready`: the work exists, and only the gate runs."""
    adopt: str | None = None
    """A person's branch to work on."""
    caveats: tuple[str, ...] = ()
    fleet: str | None = None
    """The Temporal server that keeps its record; a journal holds only a copy."""
    imported_from: str | None = None
    """The tool that did the work. Its events are history: nothing is built on them, and none is evidence."""
    steerable: bool = False
    """Comments become requests. False in jobs that release 0.1 stored, which must replay as they ran."""
    checks: JobChecks | None = None

    @property
    def registry(self) -> PhaseRegistry:
        return _registry(self.phases)

    def phase(self, name: str) -> Phase:
        return next((phase for phase in self.phases if phase.name == name), None) or self.registry[name]

    @property
    def follows(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.after, *self.waits, *self.links_below)))

    @property
    def needs(self) -> tuple[str, ...]:
        """The issues whose failure blocks it."""
        return (*self.after, *self.waits) if self.sequential else self.after

    @property
    def links_below(self) -> tuple[str, ...]:
        return self.stack[: self.stack.index(self.issue.id)] if self.issue.id in self.stack else ()

    @property
    def pushes(self) -> bool:
        return self.issue.uses_remote and self.options.pr and not self.adopt

    @property
    def rebases(self) -> bool:
        return self.options.rebase and not self.adopt

    @property
    def subject(self) -> str:
        """A digest of the issue's text, checks and branches. A blocked issue is retried when it changes."""
        return digest(self.wording, self.rules, self.base, self.adopt)

    @property
    def wording(self) -> str:
        return digest(self.issue.title, self.issue.body, self.issue.comments)

    @property
    def demands(self) -> str:
        """A digest of the options that could give the same work a different ending."""
        o = self.options
        phases = (o.phases, o.testgen, o.security_review, o.judge, o.ready_gate, self.gate_only)
        return digest(phases, o.max_iterations, o.quality_loop, o.policy, o.pr, self.stack)


class Parent(Record, frozen=True):
    """A delivered issue that another builds on."""

    id: str
    branch: str
    head: str
    merged: bool = False


class Revision(Record, frozen=True):
    """The branch's commit, and the commit that its change starts from."""

    head: str
    tree: str
    base: str
    base_tree: str


class Conflict(Record, frozen=True):
    """A merge that git could not make by itself."""

    commit: str
    """What could not be merged in."""
    since: str
    """The commit from which both sides count their changes."""
    files: tuple[str, ...]
    with_base: bool = True
    """False when it is with commits that a person pushed to the branch."""
    replaces_history: bool = False
    """One side has commits that the base dropped (ours if `with_base`, else theirs), and is not merged in."""


class PullRequest(Record, frozen=True):
    """The issue's pull request."""

    number: int
    url: str
    base: str | None = None
    """The branch that Earnest last pointed it at. If the forge shows another, a person chose that."""
