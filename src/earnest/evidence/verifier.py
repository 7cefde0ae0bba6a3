"""Judges a change by running its checks in up to four trees."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path

from anyio.to_thread import run_sync
from msgspec.structs import replace

from earnest.core import evidence as kinds
from earnest.core.errors import EarnestError
from earnest.core.evidence import Baseline, Evidence, Observation, TestStatus
from earnest.core.evidence_rule.facts import CheckFacts
from earnest.core.evidence_rule.verdict import has_failed, judge
from earnest.core.record import digest
from earnest.evidence.change import Change, change_between
from earnest.evidence.checkout import Snapshot
from earnest.evidence.forms import FormFinder
from earnest.evidence.memory import Memory
from earnest.evidence.pool import Pool
from earnest.evidence.preparation import copied_contents, files_to_copy
from earnest.evidence.rules import Rules
from earnest.evidence.secrets import secrets_added
from earnest.evidence.selection import files_with_tests, mixed_tasks, shared_files
from earnest.evidence.summaries import is_green, redacted, result_of
from earnest.evidence.test_side import Sides
from earnest.evidence.tree_run import Task, TreeRun, TreeRunner
from earnest.git.repository import Repository
from earnest.system.environment import child_environment
from earnest.system.launcher import Launcher

_MOST_IN_BASELINE = 50
_NOT_RUN = TreeRun()


class Verifier:
    """A run that met trouble (failed setup, missing runner, timeout) is tried again by the next Verifier."""

    def __init__(
        self,
        repository: Repository,
        rules: Rules,
        launcher: Launcher,
        *,
        fresh: bool = False,
        announce: Callable[[str], None] = lambda what: None,
    ) -> None:
        """`fresh` reuses nothing from earlier runs. `announce` is told of each tree that has to be run."""
        self._repository, self._rules, self._launcher = repository, rules, launcher
        self._announce = announce
        self._sides = Sides(rules.test_paths)
        self._pool = Pool(repository, rules, launcher, fresh)
        self._memory = Memory(repository.state_dir / "evidence", fresh=fresh)
        self._everything = [Task(check) for check in rules.checks]

    async def verify(self, base: str, head: str) -> Evidence:
        git = self._repository.git
        start, end = await self._snapshots(base, head)
        change = await change_between(git, start, end, self._sides)
        findings = await secrets_added(git, change.base.commit, change.head.commit)
        on_base = await self._run("the base", change.base, self._everything)
        on_head = await self._run("the change", change.head, self._everything, on_base)
        old_tests = new_tests = _NOT_RUN
        facts = self._facts(change, on_head, on_base, old_tests, new_tests)
        if change.test_side and on_head.checks and on_base.checks and not has_failed(facts, findings):
            old_tests, new_tests = await self._run_mixed(change, on_base, on_head)
            facts = self._facts(change, on_head, on_base, old_tests, new_tests)
        findings += _setup_findings(on_head, on_base, old_tests, new_tests)
        findings += self._path_findings(change, on_head)
        results = [
            result_of(check.name, check.run, on_head.checks.get(check.name)) for check in self._rules.checks
        ]
        evidence = judge(change.base.commit, change.head.commit, facts, results, findings)
        command = ["earnest", "verify", "--base", evidence.base[:12], "--head", evidence.head[:12]]
        return replace(
            evidence, findings=tuple(map(redacted, evidence.findings)), reproduce=shlex.join(command)
        )

    async def baseline(self, base: str) -> Baseline:
        [snapshot] = await self._snapshots(base)
        run = await self._run("the base", snapshot, self._everything)
        outcomes = {name: check.outcome for name, check in run.checks.items()}
        failing = [
            test
            for outcome in outcomes.values()
            for test in (*outcome.broken, *outcome.with_status("failed"))
        ]
        return Baseline(
            red_checks=tuple(name for name, check in run.checks.items() if not is_green(check)),
            failing_tests=tuple(failing[:_MOST_IN_BASELINE]),
            setup_failure=run.setup_failure,
        )

    async def test_statuses(self, head: str) -> Mapping[str, TestStatus]:
        """Costs nothing for a tree that was judged. A test that several checks ran has its worst status."""
        [snapshot] = await self._snapshots(head)
        run = await self._run("the change", snapshot, self._everything)
        outcomes = [check.outcome for check in run.checks.values()]
        rising: tuple[TestStatus, ...] = ("skipped", "passed", "failed")
        return {
            test: status for status in rising for outcome in outcomes for test in outcome.with_status(status)
        }

    async def _snapshots(self, *commits: str) -> list[Snapshot]:
        names = [f"{commit}^{{{kind}}}" for commit in commits for kind in ("tree", "commit")]
        found = await self._repository.git.attempt("rev-parse", *names)
        if not found.ok:
            raise EarnestError(f"git cannot find {' or '.join(commits)}: {found.error}", kind="git")
        ids = found.text.split("\n")
        return [Snapshot(tree, commit) for tree, commit in zip(ids[::2], ids[1::2], strict=True)]

    async def _run(
        self, what: str, snapshot: Snapshot, tasks: Sequence[Task], known: TreeRun = _NOT_RUN
    ) -> TreeRun:
        if not tasks:
            return _NOT_RUN

        async def work(logs: Path) -> TreeRun:
            self._announce(what)
            return await TreeRunner(self._pool, snapshot, tasks, logs).run(known.checks)

        return await self._memory.recall_or(digest(snapshot.tree, tasks, await self._surroundings()), work)

    async def _surroundings(self) -> object:
        """All that goes into a run besides the tree and the checks."""
        rules, launcher = self._rules, self._launcher
        copied = await run_sync(copied_contents, rules, self._repository.root) if rules.copy else []
        variables = sorted(child_environment(launcher.pass_env, {}).items())
        return (
            _version(),
            rules.setup,
            copied,
            ascii(variables),
            launcher.sandbox,
            launcher.writable,
            launcher.hidden,
        )

    async def _run_mixed(self, change: Change, on_base: TreeRun, on_head: TreeRun) -> tuple[TreeRun, TreeRun]:
        """The old tests on the new code, and the new tests on the old code."""
        if not change.touches_source:
            return on_base, on_head
        git, checks = self._repository.git, self._rules.checks
        test_files = files_with_tests(on_base, on_head)
        separate = test_files - await shared_files(git, change, test_files)
        old_tests = new_tests = _NOT_RUN
        if tasks := mixed_tasks(checks, change, on_base, on_head, separate):
            old_tests = await self._run(
                "the old tests on the new code", await change.with_old_tests(git), tasks
            )
        if tasks := mixed_tasks(checks, change, on_head, on_base, separate):
            new_tests = await self._run(
                "the new tests on the old code", await change.with_new_tests(git), tasks, on_base
            )
        return old_tests, new_tests

    def _facts(
        self, change: Change, head: TreeRun, base: TreeRun, old_tests: TreeRun, new_tests: TreeRun
    ) -> list[CheckFacts]:
        forms, paths = FormFinder(change.test_side, files_with_tests(base, head)), set(change.paths)
        return [
            CheckFacts(
                name,
                run.task.check.run,
                run.seen,
                base.seen(name),
                old_tests.seen(name),
                new_tests.seen(name),
                forms,
                paths,
            )
            for name, run in head.checks.items()
        ]

    def _path_findings(self, change: Change, on_head: TreeRun) -> Iterator[Observation]:
        if not self._rules.checks:
            detail = "None is configured, and none was detected. Name one under [[checks]] in earnest.toml."
            yield Observation(kinds.NO_CHECKS, "review", "checks", detail)
        for path in self._rules.protected_among(change.paths):
            yield Observation(
                kinds.PROTECTED_PATH, "review", path, "It decides how changes are made or judged."
            )
        for path in on_head.missing_submodules:
            detail = "This submodule was left empty. Run `git submodule update --init --recursive` to get it."
            yield Observation(kinds.UNCHECKED, "review" if path in change.paths else "note", path, detail)
        for entry in self._rules.copy:
            if not files_to_copy(entry, self._repository.root):
                yield Observation(
                    kinds.UNCHECKED, "note", entry, "`copy` names it, but the checkout lacks it."
                )


def _setup_findings(
    head: TreeRun, base: TreeRun, old_tests: TreeRun, new_tests: TreeRun
) -> Iterator[Observation]:
    if head.setup_failure:
        too = "\nIt fails on the base too." if base.setup_failure else ""
        yield Observation(kinds.SETUP_FAILED, "failure", "setup", head.setup_failure + too)
    elif base.setup_failure:
        yield Observation(kinds.SETUP_FAILED, "review", "setup on the base", base.setup_failure)
    if old_tests.setup_failure:
        yield Observation(kinds.SETUP_FAILED, "review", "setup with the old tests", old_tests.setup_failure)
    if new_tests.setup_failure:
        yield Observation(kinds.UNCHECKED, "note", "the new tests on the old code", new_tests.setup_failure)


@cache
def _version() -> str:
    return metadata.version("earnest")
