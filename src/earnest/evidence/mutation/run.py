"""Runs the mutants of one tree, within the budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import anyio
import msgspec
from anyio.to_thread import run_sync

from earnest.config.schema import Check
from earnest.errors import EarnestError
from earnest.evidence.check_tree import open_check_tree
from earnest.evidence.coverage.changed_lines import ChangeCoverage
from earnest.evidence.mutation.mutant import Mutant
from earnest.evidence.mutation.suite import NotMeasurable, Suite, Variant
from earnest.evidence.mutation.tree import MutableTree
from earnest.evidence.mutation.verdict import Answer
from earnest.evidence.rule.check_outcome import CheckOutcome
from earnest.evidence.tree_pool import TreePool
from earnest.git.standalone import Snapshot

_TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")


class MutationRun(msgspec.Struct):
    """What became of the mutants of one tree."""

    noticed: int = 0
    survivors: list[Mutant] = []
    not_reached: int = 0
    """How many mutants did not run within the budget."""
    unmeasured: dict[str, str] = {}
    """Why the mutants of a file could not be judged, by path."""
    setup_failure: str = ""

    @property
    def cacheable(self) -> bool:
        return not self.setup_failure


@dataclass(frozen=True)
class MutationPlan:
    """The mutants to run, in order, and what is needed to run them."""

    snapshot: Snapshot
    mutants: Sequence[Mutant]
    contents: Mapping[str, bytes]
    """The original content of each mutated file."""
    coverage: ChangeCoverage
    checks: Sequence[Check]
    on_head: Mapping[str, CheckOutcome]
    fixed_tests: frozenset[str]
    budget: float

    @property
    def key(self) -> object:
        """The cache key, apart from the tree. The other fields follow from these."""
        return self.mutants, self.checks, self.budget

    async def run(self, pool: TreePool, logs: Path) -> MutationRun:
        try:
            async with open_check_tree(pool, self.snapshot, logs / "setup.log") as checks:
                tree = await run_sync(MutableTree, checks.path)
                suites = {
                    check.name: Suite(check, self.on_head[check.name], tree, checks, logs / str(number))
                    for number, check in enumerate(self.checks, 1)
                }
                return await _Runner(self, tree, suites).run()
        except EarnestError as error:
            if error.kind != "setup":
                raise
            return MutationRun(setup_failure=str(error))


@dataclass
class _Runner:
    plan: MutationPlan
    tree: MutableTree
    suites: Mapping[str, Suite]
    result: MutationRun = field(default_factory=MutationRun)
    settled: set[tuple[str, int]] = field(default_factory=set)
    """Lines that already have a surviving mutant, and need no more."""
    loaded: set[str] = field(default_factory=set)
    """Files whose mutants are known to reach the tests."""
    refused: set[str] = field(default_factory=set)
    """Files with a mutant that made a check stop before its tests ran."""
    started: set[str] = field(default_factory=set)

    async def run(self) -> MutationRun:
        waiting = list(self.plan.mutants)
        with anyio.move_on_after(self.plan.budget):
            while waiting:
                if self._is_open(waiting[0]):
                    await self._try(waiting[0])
                del waiting[0]
        self.result.not_reached = sum(map(self._is_open, waiting))
        for path in sorted(self.refused - self.loaded):
            self.result.unmeasured[path] = "a step before the tests, such as a linter, refuses its mutants"
        return self.result

    def _is_open(self, mutant: Mutant) -> bool:
        return (mutant.path, mutant.line) not in self.settled and mutant.path not in self.result.unmeasured

    async def _try(self, mutant: Mutant) -> None:
        path, content = mutant.path, self.plan.contents[mutant.path]
        if not self.tree.holds(path, content):
            self.result.unmeasured[path] = "setup or a check rewrites it"
            return
        covering = self.plan.coverage.lines[path][mutant.line]
        tests = {one.check: self.suites[one.check].tests_of(one) for one in covering}
        found = await self._judge(_variant(path, mutant.applied_to(content)), tests)
        if found == "refused":
            self.refused.add(path)
        elif found == "noticed":
            self.loaded.add(path)
            self.result.noticed += 1
        elif found == "unnoticed" and await self._is_loaded(path, tests):
            self.result.survivors.append(mutant)
            self.settled |= {(path, line) for line in (mutant.line, *mutant.replacement.related)}

    async def _judge(self, variant: Variant, tests: Mapping[str, Sequence[str]]) -> Answer:
        """A mutant survives only if every check that runs its line has passed on it."""
        found: Answer = "unnoticed"
        problem = ""
        for check, own in tests.items():
            try:
                if check not in self.started:
                    self.started.add(check)
                    await self.suites[check].try_first(self.plan.fixed_tests)
                answer = await self.suites[check].judge(variant, own)
            except NotMeasurable as why:
                answer, problem = "invalid", f"the check {check} runs it, but {why}"
            if answer == "noticed":
                return answer
            found = found if answer == "unnoticed" else answer
        if problem:
            self.result.unmeasured[variant.path] = problem
        return found

    async def _is_loaded(self, path: str, tests: Mapping[str, Sequence[str]]) -> bool:
        crashing = _variant(path, _crashing(path, self.plan.contents[path]))
        for check, own in tests.items():
            if path in self.loaded or await self.suites[check].loads(crashing, own):
                self.loaded.add(path)
                return True
        self.result.unmeasured[path] = "the tests use a copy or a build of it that setup made"
        return False


def _variant(path: str, content: bytes) -> Variant:
    """The mutated file. Type errors are turned off in TypeScript, so that the tests judge the mutant."""
    if path.endswith(_TYPESCRIPT):
        start = content.find(b"\n") + 1 if content.startswith(b"#!") else 0
        content = content[:start] + b"// @ts-nocheck\n" + content[start:]
    return Variant(path, content)


def _crashing(path: str, content: bytes) -> bytes:
    """A version of the file that no test can load."""
    if path.endswith(".go"):
        return content + b'\nfunc init() { panic("earnest") }\n'
    if path.endswith(".rs"):
        return content + b'\ncompile_error!("earnest");\n'
    return (b"raise RuntimeError\n" if path.endswith(".py") else b"throw new Error();\n") + content
