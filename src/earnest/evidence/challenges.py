"""Runs a reviewer's challenge: one more test file, added to the tree that is being judged."""

from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from earnest.core.challenge import Challenge, ChallengeResult
from earnest.evidence.change import overlaid
from earnest.evidence.collectors.collection import Collection
from earnest.evidence.rule.check_outcome import CaseResult
from earnest.evidence.tree_run import Task, TreeRun

_NOT_LOADED_IN_JUNIT = ("collection failure", "Test suite failed to run")
_MOST_TESTS = 10
_LONGEST_MESSAGE = 3000


async def run_challenge(found: Collection, challenge: Challenge) -> ChallengeResult:
    """Runs one challenge in a tree of its own, so that one which does not compile cannot break another."""
    on_head = await found.runs.all_checks("the change", found.change.head)
    with_results = [
        c for c in found.config.test_checks if (seen := on_head.checks.get(c.name)) and seen.runner
    ]
    checks = [c for c in with_results if PurePosixPath(challenge.path).is_relative_to(c.dir)] or with_results
    if not checks:
        return ChallengeResult(challenge.key, "not_run", message="No check gives results for single tests.")
    content = challenge.content.encode(errors="replace")
    tree = await overlaid(found.repository.git, found.change.head, {challenge.path: content})
    tasks = [Task(check, (challenge.path,)) for check in checks]
    run = await found.runs.run(f"the challenge {challenge.path}", tree, tasks, on_head)
    return result_of(challenge, run, on_head)


def result_of(challenge: Challenge, run: TreeRun, without_it: TreeRun) -> ChallengeResult:
    own = _own_tests(challenge.path, run, without_it)
    failed = {test: case for test, case in own.items() if case.status == "failed" and _has_loaded(case)}
    if failed:
        message = _joined(f"{test}\n{case.message}" for test, case in failed.items())
        return ChallengeResult(challenge.key, "failed", tuple(failed)[:_MOST_TESTS], message)
    if problem := _problem(challenge.path, run, own):
        return ChallengeResult(challenge.key, "not_run", message=problem[:_LONGEST_MESSAGE])
    passed = tuple(test for test, case in own.items() if case.status == "passed")
    return ChallengeResult(challenge.key, "passed", passed[:_MOST_TESTS])


def _own_tests(path: str, run: TreeRun, without_it: TreeRun) -> dict[str, CaseResult]:
    """The challenge's tests. Where a runner names no files, these are the tests that are new in this run."""
    return {
        test: case
        for name, outcome in run.checks.items()
        for test, case in outcome.tests.items()
        if case.file == path or not (case.file or test in without_it.checks[name].tests)
    }


def _has_loaded(case: CaseResult) -> bool:
    """Whether the test's file loaded. In JUnit XML, runners report a load error as a failed test."""
    return case.how != "build" and not case.message.startswith(_NOT_LOADED_IN_JUNIT)


def _problem(path: str, run: TreeRun, own: Mapping[str, CaseResult]) -> str:
    outcomes = run.checks.values()
    errors = [error for outcome in outcomes if (error := outcome.build_error(path)) is not None]
    errors += [case.message for case in own.values() if not _has_loaded(case)]
    if errors:
        return f"It does not load:\n{errors[0]}"
    if trouble := run.setup_failure or _joined(outcome.trouble for outcome in outcomes if outcome.trouble):
        return f"It gave no answer. {trouble}"
    if any(case.status == "passed" for case in own.values()):
        return ""
    return "Its tests were skipped." if own else "No check ran a test from it."


def _joined(texts: Iterable[str]) -> str:
    return "\n\n".join(texts)[:_LONGEST_MESSAGE]
