"""Judges a change by running its checks in up to four trees."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path

from anyio.to_thread import run_sync
from msgspec.structs import replace
from pathspec import GitIgnoreSpec

from earnest.config.schema import Check
from earnest.core import evidence as kinds
from earnest.core.evidence import Baseline, CheckResult, Evidence, Observation, TestStatus
from earnest.core.record import digest
from earnest.evidence.change import Change, change_between
from earnest.evidence.check_run import Task, TreeRun, TreeRunner
from earnest.evidence.checkout import Snapshot
from earnest.evidence.config import CheckConfig
from earnest.evidence.rule.check_outcome import CheckOutcome
from earnest.evidence.rule.inputs import CheckFacts
from earnest.evidence.rule.test_ids import with_rows_followed
from earnest.evidence.rule.verdict import has_failed, judge
from earnest.evidence.run_cache import RunCache
from earnest.evidence.secret_scan import secrets_added
from earnest.evidence.setup import copied_contents, files_to_copy
from earnest.evidence.test_diff import TestDiffFinder
from earnest.evidence.test_files import TestFileClassifier
from earnest.evidence.test_selection import files_with_tests, mixed_tasks, shared_files
from earnest.evidence.tree_pool import TreePool
from earnest.git.merge import tree_of
from earnest.git.repository import Repository
from earnest.system.environment import child_environment
from earnest.system.launcher import Launcher
from earnest.system.redaction import redact

_MOST_IN_BASELINE = 50
_SHOWN_OUTPUT = 2000
_NOT_RUN = TreeRun()


class Verifier:
    """Takes whole commit ids. A run that met trouble, as in setup, is tried again by the next one."""

    def __init__(
        self,
        repository: Repository,
        rules: CheckConfig,
        launcher: Launcher,
        *,
        fresh: bool = False,
        announce: Callable[[str], None] = lambda what: None,
    ) -> None:
        """`fresh` reuses nothing from earlier runs. `announce` is told of each tree that has to be run."""
        self._repository, self._rules, self._launcher = repository, rules, launcher
        self._announce = announce
        self._classifier = TestFileClassifier([*rules.check_scripts, *rules.test_paths])
        self._protected = GitIgnoreSpec.from_lines(rules.protected_paths)
        self._pool = TreePool(repository, rules, launcher, fresh)
        self._cache = RunCache(repository.state_dir / "evidence", fresh=fresh)
        self._everything = [Task(check) for check in rules.checks]

    async def verify(self, base: str, head: str) -> Evidence:
        git = self._repository.git
        start, end = await self._snapshot(base), await self._snapshot(head)
        change = await change_between(git, start, end, self._classifier)
        findings = await secrets_added(git, base, head)
        on_base = await self._run("the base", change.base, self._everything)
        on_head = await self._run("the change", change.head, self._everything, on_base)
        old_tests = new_tests = _NOT_RUN
        facts = self._facts(change, on_head, on_base, old_tests, new_tests)
        if change.test_side and on_head.checks and on_base.checks and not has_failed(facts, findings):
            old_tests, new_tests = await self._run_mixed(change, on_base, on_head)
            facts = self._facts(change, on_head, on_base, old_tests, new_tests)
        findings += _setup_findings(on_head, on_base, old_tests, new_tests)
        findings += _stopped_early(facts)
        findings += self._path_findings(change, on_head)
        results = [_result(check, on_head.checks.get(check.name)) for check in self._rules.checks]
        evidence = judge(base, head, facts, results, findings)
        command = f"earnest verify --base {base[:12]} --head {head[:12]}"
        return replace(evidence, findings=tuple(map(_redacted, evidence.findings)), reproduce=command)

    async def baseline(self, base: str) -> Baseline:
        run = await self._run("the base", await self._snapshot(base), self._everything)
        failing = [test for one in run.checks.values() for test in (*one.broken, *one.with_status("failed"))]
        return Baseline(
            red_checks=tuple(name for name, outcome in run.checks.items() if not outcome.green),
            failing_tests=tuple(failing[:_MOST_IN_BASELINE]),
            setup_failure=run.setup_failure,
        )

    async def check_results(self, base: str) -> list[CheckResult]:
        """Costs nothing after `baseline`."""
        run = await self._run("the base", await self._snapshot(base), self._everything)
        return [_result(check, run.checks.get(check.name)) for check in self._rules.checks]

    async def test_statuses(self, head: str) -> Mapping[str, TestStatus]:
        """Costs nothing for a tree that was judged. A test that several checks ran has its worst status."""
        run = await self._run("the change", await self._snapshot(head), self._everything)
        outcomes = run.checks.values()
        rising: tuple[TestStatus, ...] = ("skipped", "passed", "failed")
        return {
            test: status for status in rising for outcome in outcomes for test in outcome.with_status(status)
        }

    async def _snapshot(self, commit: str) -> Snapshot:
        return Snapshot(await tree_of(self._repository.git, commit), commit)

    async def _run(
        self, what: str, snapshot: Snapshot, tasks: Sequence[Task], known: TreeRun = _NOT_RUN
    ) -> TreeRun:
        if not tasks:
            return _NOT_RUN

        async def work(logs: Path) -> TreeRun:
            self._announce(what)
            return await TreeRunner(self._pool, snapshot, tasks, logs).run(known.checks)

        return await self._cache.get_or_run(
            digest(snapshot.tree, tasks, await self._cache_key_inputs()), work
        )

    async def _cache_key_inputs(self) -> object:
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
            what, tree = "the old tests on the new code", await change.with_old_tests(git)
            old_tests = await self._run(what, tree, tasks)
            # Only a whole run tells whether leaving tests out is what made it red.
            if any(seen.files is not None and seen.oddly_red for seen in old_tests.checks.values()):
                old_tests = await self._run(what, tree, [Task(task.check) for task in tasks])
        if tasks := mixed_tasks(checks, change, on_head, on_base, separate):
            new_tests = await self._run(
                "the new tests on the old code", await change.with_new_tests(git), tasks, on_base
            )
        return old_tests, new_tests

    def _facts(
        self, change: Change, head: TreeRun, base: TreeRun, old_tests: TreeRun, new_tests: TreeRun
    ) -> list[CheckFacts]:
        forms = TestDiffFinder(change.test_side, files_with_tests(base, head))
        source = {path for path in change.paths if self._classifier.kind(path) != "test"}
        return [
            with_rows_followed(
                CheckFacts(
                    name=check.name,
                    command=check.run,
                    head=head.checks[check.name],
                    base=base.checks.get(check.name),
                    old_tests=old_tests.checks.get(check.name),
                    new_tests=new_tests.checks.get(check.name),
                    forms=forms,
                    changed_source=source,
                    only_adds_tests=not any(edit.before.exists for edit in change.test_side.values()),
                )
            )
            for check in self._rules.checks
            if check.name in head.checks
        ]

    def _path_findings(self, change: Change, on_head: TreeRun) -> Iterator[Observation]:
        if not self._rules.checks:
            detail = "None is configured, and none was detected. Name one under [[checks]] in earnest.toml."
            yield Observation(kinds.NO_CHECKS, "review", "checks", detail)
        for path in filter(self._protected.match_file, change.paths):
            yield Observation(
                kinds.PROTECTED_PATH, "review", path, "It decides how changes are made or judged."
            )
        for path in on_head.missing_submodules:
            detail = "This submodule was left empty. Run `git submodule update --init --recursive` to get it."
            severity: kinds.Severity = "review" if path in change.paths else "note"
            yield Observation(kinds.EMPTY_SUBMODULE, severity, path, detail)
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


def _stopped_early(facts: Sequence[CheckFacts]) -> Iterator[Observation]:
    """A type check may refuse the new tests on the old code, or Cargo those of a crate that it lacks."""
    for check in facts:
        seen = check.new_tests
        if check.head.runner and seen and seen.exit_code and not (seen.tests or seen.broken or seen.trouble):
            detail = f"With the new tests on the old code it exits {seen.exit_code} before any test runs."
            if not seen.runner:
                detail += " To see which tests notice the change, make the runner a check of its own."
            yield Observation(kinds.UNCHECKED, "note", check.name, detail)


def _result(check: Check, outcome: CheckOutcome | None) -> CheckResult:
    if outcome is None:
        return CheckResult(check.name, False, redact(check.run), "not run")
    output, log = ("", "") if outcome.green else (outcome.output[-_SHOWN_OUTPUT:], outcome.log)
    return CheckResult(check.name, outcome.green, redact(check.run), outcome.summary, output, log)


def _redacted(finding: Observation) -> Observation:
    texts = (finding.subject, finding.detail, finding.before, finding.after)
    # A path need not be valid UTF-8, and the record must be.
    cleaned = (redact(text.encode(errors="backslashreplace").decode()) for text in texts)
    return Observation(finding.kind, finding.severity, *cleaned)


@cache
def _version() -> str:
    return metadata.version("earnest")
