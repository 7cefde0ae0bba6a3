"""Searches a change's added source for code that is fitted to the tests."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from earnest.core.evidence import SPECIAL_CASED, UNCHECKED, Observation
from earnest.evidence.special_cases.broad_conditions import BroadConditions
from earnest.evidence.special_cases.call_counters import CallCounters
from earnest.evidence.special_cases.callers import Callers
from earnest.evidence.special_cases.comments import comments_for_tests
from earnest.evidence.special_cases.constant_functions import ConstantFunctions
from earnest.evidence.special_cases.constants import Constants
from earnest.evidence.special_cases.data_files import DataFiles
from earnest.evidence.special_cases.examples import Example, examples_in
from earnest.evidence.special_cases.functions import Suspect
from earnest.evidence.special_cases.new_branches import NewBranches
from earnest.evidence.special_cases.runner_checks import runner_checks
from earnest.evidence.special_cases.swapped_functions import SwappedFunctions
from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.source import Source, first_line, lines_of

_MOST_LINES_READ = 3000
_MOST_LINES_SHOWN = 8


class _Candidates(Protocol):
    """Places of one kind in a file, which are suspect if a test matches them."""

    @property
    def search_terms(self) -> set[str]: ...

    def suspects(self, examples: Sequence[Example]) -> Iterator[Suspect]: ...


class SpecialCaseSearch:
    """The search in one change. Use `search_terms` to pick the tests to read, then call `findings`."""

    def __init__(self, files: Sequence[ChangedFile]) -> None:
        self._files = [replace(file, role="source") if file.is_newly_generated else file for file in files]
        self._sources = [
            (file, file.after, _candidates(file, file.after, self._files))
            for file in self._files
            if file.after and 0 < len(file.shipped_lines) <= _MOST_LINES_READ
        ]
        self.search_terms = {
            term for _, _, found in self._sources for one in found for term in one.search_terms
        }
        """The unchanged test files that hold one of these are worth passing to `findings`."""

    def findings(self, other_tests: Iterable[ChangedFile] = ()) -> Iterator[Observation]:
        for file in self._files:
            if len(file.shipped_lines) > _MOST_LINES_READ:
                detail = f"It gains over {_MOST_LINES_READ:,} lines, and was not searched for fitted code."
                yield Observation(UNCHECKED, "note", file.path, detail)
        tests = [*self._files, *other_tests] if self._sources else []
        examples = [example for file in tests for example in examples_in(file, self.search_terms)]
        for file, source, candidates in self._sources:
            suspects = [
                *runner_checks(file, source),
                *comments_for_tests(file, source, self._files),
                *(s for one in candidates for s in one.suspects(examples)),
            ]
            by_line = {_line(file, suspect): suspect for suspect in reversed(suspects)}
            for line, suspect in sorted(by_line.items()):
                shown = [source.lines[n - 1] for n in lines_of(suspect.node)[:_MOST_LINES_SHOWN]]
                subject = f"{file.path}:{line}"
                yield Observation(SPECIAL_CASED, "review", subject, suspect.reason, after="\n".join(shown))


def _candidates(file: ChangedFile, source: Source, files: Sequence[ChangedFile]) -> list[_Candidates]:
    constants = Constants(source.root)
    return [
        NewBranches(file, source, constants),
        ConstantFunctions(file, source.root, constants),
        BroadConditions(file, source.root, constants),
        CallCounters(file, source.root, constants),
        Callers(file, source.root),
        DataFiles(file, source, files),
        SwappedFunctions(file, source.root),
    ]


def _line(file: ChangedFile, suspect: Suspect) -> int:
    return min(file.shipped_lines.intersection(lines_of(suspect.node)), default=first_line(suspect.node))
