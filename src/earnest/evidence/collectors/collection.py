"""What the collectors are given, and what they have found so far."""

from dataclasses import dataclass, field
from functools import cached_property

from earnest.config.schema import Check
from earnest.core.evidence import Observation, Strength
from earnest.evidence.change import Change
from earnest.evidence.check_runner import NOT_RUN, CheckRunner
from earnest.evidence.config import CheckConfig
from earnest.evidence.coverage.changed_lines import ChangeCoverage
from earnest.evidence.rule.inputs import CheckFacts
from earnest.evidence.rule.test_ids import with_rows_followed
from earnest.evidence.rule.verdict import has_failed
from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.test_diff import TestDiffFinder
from earnest.evidence.test_edits.edited_tests import EditedTests
from earnest.evidence.test_files import TestFileClassifier
from earnest.evidence.test_selection import files_with_tests
from earnest.evidence.tree_run import TreeRun
from earnest.git.repository import Repository


@dataclass
class Collection:
    """The evidence on one change while it is being collected. Each collector adds to it."""

    repository: Repository
    config: CheckConfig
    classifier: TestFileClassifier
    runs: CheckRunner
    change: Change

    files: list[ChangedFile] = field(default_factory=list)
    on_base: TreeRun = NOT_RUN
    on_head: TreeRun = NOT_RUN
    old_tests: TreeRun = NOT_RUN
    """The old tests on the new code."""
    new_tests: TreeRun = NOT_RUN
    """The new tests on the old code."""
    coverage: ChangeCoverage | None = None
    """None where it could not be measured."""
    strength: Strength | None = None
    findings: list[Observation] = field(default_factory=list)
    """The findings that no single check shows. The rule adds the rest from `facts`."""

    @cached_property
    def edited_tests(self) -> EditedTests:
        return EditedTests(self.files)

    @property
    def has_failed(self) -> bool:
        """Whether the verdict is `failed` whatever else is collected."""
        return has_failed(self.facts(), self.findings)

    @property
    def idle_checks(self) -> list[str]:
        """The optional detected checks that work neither before nor after the change, and so are ignored."""
        optional = self.config.plan.optional if self.config.plan else ()

        def works(name: str) -> bool:
            outcomes = (run.checks[name] for run in (self.on_base, self.on_head) if name in run.checks)
            return any(outcome.works and outcome.explained for outcome in outcomes)

        return [name for name in optional if name in self.on_head.checks and not works(name)]

    @property
    def deciding_tests(self) -> tuple[Check, ...]:
        """The checks that are worth running on mixed trees and mutants."""
        return tuple(check for check in self.config.test_checks if check.name not in self.idle_checks)

    def facts(self) -> list[CheckFacts]:
        """Each check's results in all trees, as the rule takes them."""
        change, plan = self.change, self.config.plan
        detected_from = ", ".join([plan.setup_source, *plan.sources.values()]).split(", ") if plan else []
        test_diff = TestDiffFinder(change.test_side, files_with_tests(self.on_base, self.on_head))
        source = {path for path in change.paths if self.classifier.kind(path) != "test"}
        return [
            with_rows_followed(
                CheckFacts(
                    name=check.name,
                    command=check.run,
                    head=self.on_head.checks[check.name],
                    base=self.on_base.checks.get(check.name),
                    old_tests=self.old_tests.checks.get(check.name),
                    new_tests=self.new_tests.checks.get(check.name),
                    test_diff=test_diff,
                    new_place=self.edited_tests.new_place,
                    changed_source=source,
                    is_linter=check not in self.config.test_checks,
                    setup_is_outdated=not set(change.paths).isdisjoint(detected_from),
                    only_adds_tests=not any(edit.before.exists for edit in change.test_side.values()),
                )
            )
            for check in self.config.checks
            if check.name in self.on_head.checks and check.name not in self.idle_checks
        ]
