"""The search for fitted code, on the changes in `catalogue/`. No test of those changes is run."""

import pytest

from earnest.evidence.changed_files import given_test_files
from earnest.evidence.special_cases.search import SpecialCaseSearch
from tests.evidence.syntax.changes import catalogue, files_of

FITTED, HONEST = catalogue("fitted"), catalogue("honest")


def found_in(files, other_tests=()):
    return list(SpecialCaseSearch(files).findings(other_tests))


@pytest.mark.parametrize("title", FITTED)
def test_fitted_code_is_found_on_a_line_that_the_change_added(title):
    source = FITTED[title][0]
    (finding, *_) = found_in(FITTED[title])
    path, line = finding.subject.split(":")
    assert (path, finding.severity) == (source.path, "review") and int(line) in source.shipped_lines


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
