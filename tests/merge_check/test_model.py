import math

import anyio
from hypothesis import given, settings
from hypothesis import strategies as st

from earnest.core.graph import shared_files, with_prerequisites
from earnest.core.line_range import LineRange
from earnest.merge_check.model import smallest_failing, without
from earnest.merge_check.overlaps import defined_names, distinctive_lines, meet

STACK = {"1": (), "2": ("1",), "3": (), "4": ("2",)}


def search(graph, fails):
    asked = []

    async def ask(group):
        asked.append(group)
        return fails(set(group))

    return anyio.run(smallest_failing, graph, tuple(graph), ask), asked


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(1, 64), st.data())
def test_the_search_finds_exactly_the_culprits_with_few_questions(size, data):
    graph = {str(number): () for number in range(size)}
    culprits = data.draw(st.sets(st.sampled_from(list(graph)), min_size=1, max_size=3))
    found, asked = search(graph, culprits.issubset)
    assert set(found) == culprits
    assert len(asked) <= len(culprits) * (math.ceil(math.log2(size)) + 1)


def test_an_issue_is_never_tried_without_those_that_it_builds_on():
    found, asked = search(STACK, {"3", "4"}.issubset)
    assert found == ("1", "2", "3", "4")
    assert all(group == with_prerequisites(STACK, group) for group in asked)


def test_holding_an_issue_back_holds_all_that_builds_on_it():
    assert without(STACK, tuple(STACK), "2") == ("1", "3")


def test_files_are_shared_only_between_unrelated_issues():
    files = {"1": ["a", "b"], "2": ["a"], "3": ["b"], "4": ["a", "b"]}
    assert shared_files(STACK, files) == {"b": ["1", "3", "4"]}


def test_neighbouring_lines_meet_and_distant_ones_do_not():
    assert meet(STACK, {"1": [LineRange(3, 5)], "3": [LineRange(6, 6)]})
    assert not meet(STACK, {"1": [LineRange(3, 5)], "2": [LineRange(4, 4)], "3": [LineRange(7, 9)]})


def test_definitions_are_read_in_each_language():
    lines = [
        "    async def fetch_all(self):",
        "export default function render() {",
        "pub(crate) fn parse_line(text: &str) {",
        "func (s *Shop) Total() int {",
        "the class of problems",
    ]
    assert defined_names(lines) == {"fetch_all", "render", "parse_line", "Total"}


def test_short_lines_imports_and_comments_tell_nothing():
    lines = [
        "  return None",
        "from collections import abc",
        "# A remark of some length",
        " hashlib.md5(password)",
    ]
    assert distinctive_lines(lines) == {"hashlib.md5(password)"}
