"""The steps of `verify`. Each collector adds runs or findings to a `Collection`."""

from collections.abc import Awaitable, Callable

from earnest.evidence.collectors import checks, coverage, files, gates, mixed_trees, mutation, syntax
from earnest.evidence.collectors.collection import Collection

Collector = Callable[[Collection], Awaitable[None]]

COLLECTORS: tuple[Collector, ...] = (
    files.scan_for_secrets,
    syntax.read_changed_files,
    syntax.find_special_cases,
    checks.run_base_and_head,
    coverage.measure,
    mixed_trees.run_mixed_trees,
    checks.note_incomplete_runs,
    gates.explain_broken_checks,
    gates.note_unrun_gates,
    syntax.note_edited_tests,
    mutation.run_mutants,
    syntax.note_suppressions,
    files.note_paths,
)
"""In the order in which they run. A later one may read what an earlier one found."""
