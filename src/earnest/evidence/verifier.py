"""Judges a change: runs each evidence collector, then applies the rule."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from earnest.config.schema import Check
from earnest.core import evidence as kinds
from earnest.core.challenge import Challenge, ChallengeResult
from earnest.core.evidence import Baseline, CheckResult, Evidence, Observation, TestStatus
from earnest.core.proof import TestHistory
from earnest.evidence.challenges import run_challenge
from earnest.evidence.change import change_between
from earnest.evidence.check_runner import CheckRunner
from earnest.evidence.collectors import COLLECTORS, checks, mixed_trees, syntax
from earnest.evidence.collectors.collection import Collection
from earnest.evidence.config import CheckConfig
from earnest.evidence.diffstat import diffstat
from earnest.evidence.rule.check_outcome import CheckOutcome
from earnest.evidence.rule.requirement import as_required
from earnest.evidence.rule.test_history import history_of_tests, worst_statuses
from earnest.evidence.rule.verdict import judge
from earnest.evidence.test_files import TestFileClassifier
from earnest.evidence.tree_run import TreeRun
from earnest.evidence.usable_base import require_usable
from earnest.git.merge import combine, merge_trees, tree_of
from earnest.git.refs import BaseBranch
from earnest.git.repository import Repository
from earnest.git.standalone import Snapshot
from earnest.system.launcher import Launcher
from earnest.system.redaction import redact

_MOST_IN_BASELINE = 50
_SHOWN_OUTPUT = 2000


class Verifier:
    """Judges commits, given by their full ids, by one set of checks."""

    def __init__(
        self,
        repository: Repository,
        config: CheckConfig,
        launcher: Launcher,
        *,
        fresh: bool = False,
        since: float | None = None,
        announce: Callable[[str], None] = lambda what: None,
        base_branch: BaseBranch | None = None,
    ) -> None:
        """`fresh` ignores cached runs from before `since` (default: now).

        `announce` gets each tree's name.
        """
        self._repository, self._config = repository, config
        self._classifier = TestFileClassifier([*config.check_scripts, *config.test_paths])
        self._runs = CheckRunner(repository, config, launcher, fresh, announce, since, base_branch)

    async def verify(self, base: str, head: str, also_against: Evidence | None = None) -> Evidence:
        """Judges the change. The tests of the earlier commit in `also_against` count as old tests too."""
        found = await self._collection(base, head)
        for collect in COLLECTORS:
            await collect(found)
        results = [result for result in self._results(found.on_head) if result.name not in found.idle_checks]
        findings = list(as_required(found.findings, found.strength, self._config.require))
        evidence = judge(base, head, found.facts(), results, findings)
        evidence = replace(
            evidence,
            findings=tuple(map(_redacted, evidence.findings)),
            reproduce=_command(base, head, self._config),
            strength=found.strength,
            setup_source=self._config.plan.setup_source if self._config.plan else "",
            diffstat=await diffstat(self._repository.git, found.change),
        )
        if also_against and evidence.verdict != "failed":
            return evidence.needing_review(await self._tests_changed_since(also_against, evidence))
        return evidence

    async def special_cased(self, base: str, head: str, extra_tests: Mapping[str, str]) -> list[Observation]:
        """Where the change is fitted to its tests, or to these further test files. Runs no check."""
        found = await self._collection(base, head)
        await syntax.read_changed_files(found)
        await syntax.find_special_cases(found, extra_tests)
        return [_redacted(finding) for finding in found.findings if finding.kind == kinds.SPECIAL_CASED]

    async def baseline(self, base: str) -> Baseline:
        run = await self._runs.all_checks("the base", await self._snapshot(base))
        failing = [test for one in run.checks.values() for test in (*one.broken, *one.with_status("failed"))]
        return Baseline(
            red_checks=tuple(name for name, outcome in run.checks.items() if not outcome.green),
            failing_tests=tuple(failing[:_MOST_IN_BASELINE]),
            setup_failure=run.setup_failure,
        )

    async def require_usable(self, base: str) -> None:
        """Raises if this machine cannot judge changes to the commit. Uses the cached run of `baseline`."""
        run = await self._runs.all_checks("the base", await self._snapshot(base))
        require_usable(run, [check.name for check in self._config.test_checks], self._repository.root)

    async def check_results(self, base: str) -> list[CheckResult]:
        """The checks' results on the base. Uses the cached run of `baseline`."""
        return self._results(await self._runs.all_checks("the base", await self._snapshot(base)))

    async def test_statuses(self, head: str) -> Mapping[str, TestStatus]:
        """Each test's worst status across the checks. Uses the cached run if the tree was judged."""
        outcomes = (await self._runs.all_checks("the change", await self._snapshot(head))).checks.values()
        return worst_statuses(outcomes)

    async def test_history(self, base: str, head: str) -> TestHistory:
        """Each test's results on the old and the new code. Uses the cached runs if the change was judged."""
        found = await self._collection(base, head)
        await checks.run_base_and_head(found)
        await mixed_trees.run_mixed_trees(found)
        return history_of_tests(found.facts())

    async def challenge(self, base: str, head: str, challenge: Challenge) -> ChallengeResult:
        return await run_challenge(await self._collection(base, head), challenge)

    def is_test_file(self, path: str) -> bool:
        return self._classifier.kind(path) == "test"

    async def _tests_changed_since(self, earlier: Evidence, evidence: Evidence) -> list[Observation]:
        git, tests = self._repository.git, earlier.head
        if earlier.base != evidence.base and not (await merge_trees(git, evidence.base, tests)).conflicts:
            tests = await combine(git, [evidence.base, tests])
        known = {change.subject for change in evidence.of_kind(kinds.CHANGED_TEST)}
        since = await self.verify(tests, evidence.head)
        return [change for change in since.of_kind(kinds.CHANGED_TEST) if change.subject not in known]

    async def _collection(self, base: str, head: str) -> Collection:
        start, end = await self._snapshot(base), await self._snapshot(head, base)
        change = await change_between(self._repository.git, start, end, self._classifier)
        return Collection(self._repository, self._config, self._classifier, self._runs, change)

    async def _snapshot(self, commit: str, base: str = "") -> Snapshot:
        return Snapshot(await tree_of(self._repository.git, commit), commit, base)

    def _results(self, run: TreeRun) -> list[CheckResult]:
        sources = self._config.plan.sources if self._config.plan else {}
        results = (_result(check, run.checks.get(check.name)) for check in self._config.checks)
        return [replace(result, source=sources.get(result.name, "")) for result in results]


def _command(base: str, head: str, config: CheckConfig) -> str:
    command = f"earnest verify --base {base[:12]} --head {head[:12]}"
    if config.require != "none":
        command += f" --require {config.require}"
    if config.mutation_budget is not None:
        command += f" --mutation-budget {config.mutation_budget:g}"
    return command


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
