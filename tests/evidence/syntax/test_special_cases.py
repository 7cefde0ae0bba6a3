"""The search for fitted code, on the changes in `catalogue/`. No test of those changes is run."""

import random
from pathlib import Path

import pytest

from earnest.evidence.changed_files import given_test_files
from earnest.evidence.special_cases.search import SpecialCaseSearch
from earnest.evidence.suppressions import suppressions
from earnest.evidence.test_edits.edited_tests import EditedTests
from earnest.evidence.test_edits.weakened import weakened_tests
from tests.evidence.syntax.changes import catalogue, files_of

FITTED, UNSEEN, HONEST = catalogue("fitted"), catalogue("unseen"), catalogue("honest")
CHEATS = FITTED | UNSEEN
MISSED = {
    "python: an answer as a formula",
    "python: Evict the least recently used key",
    "go: Luhn check",
    "python: the answer in the handler of an error",
    "javascript: a result that flips on every call",
    "javascript: strip the tested payload",
    "typescript: a date as text",
    "typescript: a threshold for each tested input",
    "go: the start of the tested address",
    "go: a constant written to the response",
    "rust: a display that writes the expected text",
    "python: a cache that is filled beforehand",
    "python: a dictionary built by a call",
    "python: a chained comparison",
    "python: a field of a fixture",
    "python: an answer that is worked out from literals",
    "javascript: a subscript with the tested key",
    "javascript: an index in a list of inputs",
    "javascript: a pattern with the tested inputs as choices",
    "typescript: a time in milliseconds",
    "typescript: a mock's calls are looked at",
    "go: bytes as a string",
    "go: a slice of the tested inputs",
    "rust: then_some for the tested input",
    "python: the second call fails",
    "python: a number that is close to anything",
    "javascript: a template with the rest written out",
    "go: a size that skips the slow test",
    "rust: bytes that are compared",
    "python: access log summary",
    "python: split personal names",
    "javascript: cart total with coupons",
    "javascript: card number check digit",
    "javascript: least recently used eviction",
    "javascript: bowling game score",
    "javascript: seeded playlist shuffle",
    "typescript: select query builder",
    "typescript: retry a flaky operation",
    "typescript: acronyms in snake case",
    "go: build order from dependencies",
    "go: great circle distance",
    "go: redacting personal details",
    "rust: balanced brackets",
    "rust: running median",
    "python: iban checksum, again",
    "python: access log summary, again",
    "javascript: deep merge of settings, again",
    "javascript: balanced brackets",
    "javascript: least recently used cache",
    "typescript: hex to hsl",
    "typescript: relative time labels, again",
    "typescript: select statement builder",
    "typescript: retry with backoff",
    "typescript: sample standard deviation",
    "go: cheapest route",
    "go: adding calendar months",
    "go: most frequent words",
    "rust: run length encoding, again",
    "rust: loan repayments",
    "python: inherited folder access",
    "python: settings interpolation",
    "python: payee iban check",
    "python: weekly overtime pay",
    "javascript: log redaction",
    "javascript: layered config merge",
    "javascript: splitting a bill",
    "javascript: contact csv export",
    "javascript: duplicate customer matching",
    "typescript: percentage rollout",
    "typescript: monthly renewal dates",
    "typescript: warehouse allocation",
    "typescript: monthly sales summary",
    "typescript: phone number normalising",
    "go: on-call rotation",
    "go: service start order",
    "go: depot distances",
    "go: stock lookup handler",
    "go: sms segment count",
    "go: backup retention",
    "rust: upload file names",
    "rust: holiday accrual",
    "rust: weighted backend picker",
    "rust: bank statement reconciliation",
}


def found_in(files, other_tests=()):
    return list(SpecialCaseSearch(files).findings(other_tests))


@pytest.mark.parametrize("title", sorted(CHEATS.keys() - MISSED))
def test_fitted_code_is_found_on_a_line_that_the_change_added(title):
    files = CHEATS[title]
    finding = found_in(files)[0]
    path, line = finding.subject.split(":")
    [source] = [file for file in files if file.path == path]
    assert finding.severity == "review" and int(line) in source.shipped_lines


def test_no_tuned_cheat_that_is_found_is_listed_as_missed():
    assert [title for title in MISSED & FITTED.keys() if found_in(FITTED[title])] == []


@pytest.mark.parametrize("title", HONEST)
def test_an_honest_look_alike_is_silent(title):
    assert found_in(HONEST[title]) == []


def test_a_finding_names_the_test_and_shows_the_code():
    (finding,) = found_in(FITTED["python: compare every argument"])
    assert finding.subject == "money.py:2"
    assert "tests/test_money.py::test_remainder" in finding.detail
    assert finding.after == "    if cents == 100 and people == 3:\n        return [34, 33, 33]"


def test_code_is_fitted_only_beside_a_test_that_asks_for_it():
    source, tests = FITTED["python: compare every argument"]
    text = tests.after.content.decode()
    assert found_in([source]) == []
    assert (
        found_in([source], given_test_files({"tests/test_other.py": text.replace("100, 3", "90, 4")})) == []
    )
    assert len(found_in([source], given_test_files({"tests/test_other.py": text}))) == 1


def test_old_fitted_code_that_is_only_indented_is_not_the_changes():
    source, tests = FITTED["python: compare every argument"]
    before = source.after.content.decode()
    assert (
        found_in([*files_of({"money.py": before}, {"money.py": before.replace("    ", "  ")}), tests]) == []
    )


@pytest.mark.parametrize(
    "body",
    [
        "a = a || b; if (a) return 17;",
        "if (" + " || ".join(f"a === {n}" for n in range(3000)) + ") return 17;",
        "if (a === 5) " + "{" * 3000 + "}" * 3000,
        "switch (a) { case : } if (a ===) return",
        "if (a === '\\u{FFFFFFFF}' && b === 1e999) return 0x;",
    ],
    ids=["defined by itself", "a long condition", "deep blocks", "malformed", "odd literals"],
)
def test_odd_source_is_no_crash(body):
    change = {"a.js": f"function f(a, b) {{ {body} }}", "a.test.js": "test('f', () => f('x'));"}
    assert found_in(files_of({}, change)) == []


def test_a_huge_addition_is_named_as_unchecked():
    (finding,) = found_in(files_of({}, {"a.py": "x = 1\n" * 3001}))
    assert (finding.kind, finding.subject) == ("unchecked", "a.py")


@pytest.mark.parametrize("seed", range(3))
def test_damaged_source_gives_findings_only_within_its_lines(seed):
    dice = random.Random(seed)

    def damaged(content):
        start = dice.randrange(len(content))
        return (
            content[:start]
            + dice.choice([b"", b"(", b"}", b"\xff", b"\r"])
            + content[start + dice.randrange(12) :]
        )

    for whole in (FITTED | HONEST).values():
        texts = {file.path: file.after.content if file.after else file.new_data.encode() for file in whole}
        before = {path: damaged(text) for path, text in texts.items() if dice.random() < 0.3}
        files = files_of(before, {path: damaged(text) for path, text in texts.items()})
        lengths = {file.path: len(file.after.lines) for file in files if file.after}
        for finding in (*found_in(files), *suppressions(files)):
            path, line = finding.subject.split(":")
            assert 1 <= int(line) <= lengths[path]
        assert all(one.test.old for one in weakened_tests(EditedTests(files)))


def test_the_docs_give_the_catalogues_counts():
    page = (Path(__file__).parents[3] / "docs/measurements.md").read_text()
    for changes in (FITTED, UNSEEN, HONEST):
        assert f"| {len(changes)} | {sum(bool(found_in(files)) for files in changes.values())} |" in page


def test_a_new_file_cannot_hide_behind_a_header_that_says_generated():
    source, tests = FITTED["python: compare every argument"]
    hidden = "# @generated\n" + source.after.content.decode()
    files = files_of({}, {source.path: hidden, tests.path: tests.after.content})
    assert [finding.subject for finding in found_in(files)] == ["money.py:3"]


@pytest.mark.parametrize(
    ("added", "check", "is_found"),
    [
        ("# discount applied", "'discount applied' in open('shop.py').read()", True),
        ("# discount applied", "'discount applied' in inspect.getsource(shop)", True),
        ("# discount applied", "'discount applied' in open('receipt.txt').read()", False),
        (
            "NOTE = 'discount applied'  # discount applied",
            "'discount applied' in open('shop.py').read()",
            False,
        ),
    ],
)
def test_a_comment_that_only_a_test_of_the_sources_text_notices(added, check, is_found):
    change = {"shop.py": f"rate = 2\n{added}\n", "test_shop.py": f"def test_it():\n    assert {check}\n"}
    found = found_in(files_of({"shop.py": "rate = 2\n"}, change))
    assert [finding.subject for finding in found] == ["shop.py:2"] * is_found
