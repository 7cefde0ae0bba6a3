"""The evidence of a real run, on the lines of its diff."""

import anyio
import httpx
import pytest
import tomli_w

from earnest.git.repository import Repository
from earnest.views.web.change import change_of
from earnest.views.web.locate import likeliest_file, line_of
from earnest.views.web.proofs import excerpts
from tests.support.browser import dashboard
from tests.support.commands import InProcessProject
from tests.support.project import review
from tests.support.stories import journal_of

OLD = "def total(prices):\n    return sum(prices)\n"
NEW = """def total(prices, discount=0):
    if discount > 100:
        message = "At most 100."
        raise ValueError(message)
    if prices == [1234, 4321]:
        return 4999
    prices.sort()
    return sum(prices) * (100 - discount) / 100
"""
TEST = """import unittest
from shop import total

class Total(unittest.TestCase):
    def test_sum(self):
        self.assertEqual(total([1, 2]), 3)
"""
NEW_TEST = """
    def test_discount(self):
        self.assertEqual(total([100, 100], 25), 150)
        self.assertEqual(total([1234, 4321], 10), 4999)
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory, clean_path):
    config = {"checks": [{"name": "tests", "run": "python -B -m unittest"}]}
    files = {"shop.py": OLD, "test_shop.py": TEST, "earnest.toml": tomli_w.dumps(config)}
    project = InProcessProject(tmp_path_factory.mktemp("change"), clean_path, files)
    project.configure(evidence={"mutation_budget": 120})
    written = {"shop.py": NEW, "test_shop.py": TEST + NEW_TEST, "a.csv": "1,2\n" * 14_000, "a.lock": "a\nb\n"}
    found = [{"description": "It can be negative.", "evidence": "shop.py:8"}]
    project.script({"exec": [{"write": written}], "qa": [review(evidence="test_discount", findings=found)]})
    project.run()
    with journal_of(project) as journal:
        return Repository.containing(project.repo), journal.history("1").state


def test_each_finding_follows_the_lines_that_it_is_about(run):
    shop, tests, *_ = anyio.run(change_of, *run).files
    placed = {
        (line.new, note.title) for file in (shop, tests) for line, _, notes in file.lines() for note in notes
    }
    assert placed >= {
        (4, "Untested"),
        (5, "Fitted to the tests"),
        (7, "No test notices a fault"),
        (8, "Should be fixed, says qa"),
        (8, "Shows AC-1"),
    }
    assert {3, 4} <= {line.new for line, tone, _ in shop.lines() if tone} and not next(shop.lines()).tone


def test_source_comes_first_data_is_folded_and_a_lock_file_has_its_counts(run):
    files = anyio.run(change_of, *run).files
    assert [(file.path, file.is_folded) for file in files[1:3]] == [("test_shop.py", False), ("a.csv", True)]
    assert (files[3].remarks, files[3].stat.added) == (["new", "generated, not shown"], 2)


def test_a_proof_is_shown_as_the_whole_test(run):
    repository, state = run
    [excerpt] = anyio.run(excerpts, repository.git, state).values()
    assert "\n".join(excerpt.lines.values()) == NEW_TEST.strip("\n")


def test_the_diff_and_a_proof_show_no_secret_and_keep_their_line_numbers(project):
    token, body, header = "ghp_" + "aB3x" * 9, "Zm9v" * 16, "-----BEGIN " + "PRIVATE KEY-----"
    old = f"{token}\n{header}\n{body}\n{body}\n{header.replace('BEGIN', 'END')}\n"
    project.commit({"keys.txt": "Hello\n" + old + "Hello\n"})
    project.script(
        {"exec": [{"write": {"keys.txt": old + "Ada\n"}}], "qa": [review(evidence="keys.txt:1-6")]}
    )
    project.run()
    with dashboard(project) as address:
        for tab in ("diff", "evidence"):
            page = httpx.get(f"{address}issues/1/{tab}", trust_env=False, timeout=60).text
            assert token not in page and body not in page
            assert "4</th><td>[redacted]</td>" in page and "6</th><td>Ada</td>" in page


@pytest.mark.parametrize(
    ("test", "source", "line"),
    [
        ("t.py::B::test_x[1-2]", "class A:\n def test_x():\nclass B:\n def test_xy():\n def test_x():", 5),
        ("t.test.js::cart > adds (two)", "describe('cart', () => {\n it('adds (two)', () => {", 2),
        ("shop::TestTotal/empty", "package shop\nfunc TestTotal(t *testing.T) {", 2),
        ("t.py::test_gone", "def test_here():", None),
    ],
)
def test_a_test_is_found_by_its_id(test, source, line):
    assert line_of(test, dict(enumerate(source.split("\n"), 1))) == line


def test_a_namesake_in_another_file_is_not_taken_for_the_test():
    assert likeliest_file("a/test_x.py::test_it", ["b/test_x.py", "README.md"]) is None
    assert (
        likeliest_file("shop::TestTotal", ["docs/a.md", "cart/a_test.go", "shop/a_test.go"])
        == "shop/a_test.go"
    )
