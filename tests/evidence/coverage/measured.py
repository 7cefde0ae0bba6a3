"""Runs a check that watches the lines which a sample marks with a comment: `ran` or `missed`."""

import re
from functools import partial

import anyio

from earnest.config.schema import Check
from earnest.evidence.coverage.changed_lines import across_checks
from earnest.evidence.runners.run import run_check
from earnest.system.launcher import Launcher
from tests.evidence.runners.programs import Tree


class MeasuredTree(Tree):
    def write(self, files):
        super().write(files)
        marks = {name: dict(_marks((self.path / name).read_text())) for name in files}
        self.marks = getattr(self, "marks", {}) | {name: lines for name, lines in marks.items() if lines}
        return self

    def measure(self, command, **settings):
        watched = {name: list(marks) for name, marks in self.marks.items()}
        check = Check("tests", command, **settings)
        self.outcome = anyio.run(
            partial(run_check, check, self.path, Launcher(), self.scratch, watched=watched)
        )
        assert self.outcome.green, self.outcome.output
        return self

    def lines(self, path):
        return across_checks([self.outcome.coverage], path)[0]

    def gap(self, path):
        return self.outcome.coverage.gaps.get(path, "")

    def is_as_marked(self):
        seen = {path: {line: bool(tests) for line, tests in self.lines(path).items()} for path in self.marks}
        assert seen == self.marks, self.outcome.coverage.gaps
        return True

    def claims_no_miss(self, path):
        return all(self.lines(path).values()) and self.gap(path)


def _marks(text):
    for number, line in enumerate(text.split("\n"), 1):
        if mark := re.search(r"(?:#|//) (ran|missed)$", line):
            yield number, mark[1] == "ran"
