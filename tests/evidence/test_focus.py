"""Which single tests the mixed trees run."""

import pytest

from earnest.evidence.change import Edit, Version
from earnest.evidence.rule.check_outcome import CaseResult, CheckOutcome
from earnest.evidence.test_focus import focus_for
from tests.support.verifying import FIXED, PYTEST, SHOP, found, verify

FILE = "tests/test_shop.py"
HEADER = "from shop import total\n\nSEEN = []\n"
OLD = HEADER + "".join(f"\n\ndef test_{n}():\n    SEEN.append(total([{n}]))\n" for n in range(12))
ADDED = "\n\ndef test_new():\n    assert total([10], 3) == 7\n"


def focused(after, old):
    def outcome(text):
        names = [line[4:].partition("(")[0] for line in text.split("\n") if line.startswith("def test")]
        return CheckOutcome(
            0, "pytest", tests={f"{FILE}::{name}": CaseResult("passed", FILE) for name in names}
        )

    versions = [Version("100644", text, text.encode()) for text in (OLD, after)]
    sides = (outcome(OLD), outcome(after))
    focus = focus_for((FILE,), {FILE: Edit(*versions, *versions)}, *(sides if old else sides[::-1]), old=old)
    return focus and [test.partition("::")[2] for test in focus.tests]


@pytest.mark.parametrize(
    ("after", "old", "new"),
    [
        (OLD + ADDED, [], ["test_new"]),
        (OLD.replace("import total", "import tax, total\nimport math") + ADDED, [], ["test_new"]),
        (OLD.replace("[3]", "[33]"), ["test_3"], ["test_3"]),
        (OLD.replace("def test_3", "@skip\ndef test_3"), ["test_3"], ["test_3"]),
        (OLD.replace("test_3", "test_three"), ["test_3"], ["test_three"]),
    ],
    ids=["added", "with imports", "rewritten", "decorated", "renamed"],
)
def test_an_edit_within_tests_concerns_only_them(after, old, new):
    assert (focused(after, old=True), focused(after, old=False)) == (old, new)


@pytest.mark.parametrize(
    "after",
    [
        OLD.replace("SEEN = []", "SEEN = [1]"),
        OLD + "\n\n@fixture(autouse=True)\ndef test_like():\n    pass\n",
        OLD + "\n\ndef total(prices):\n    return 0\n",
        OLD.replace("from shop", "from fake"),
        OLD.replace("import total", "import total, other as total"),
        OLD.replace("import total", "import total\nimport patches"),
        OLD + ADDED.replace("test_new", "test_3"),
    ],
    ids=["data", "fixture", "helper", "other import", "rebound", "new module", "namesake"],
)
def test_any_other_edit_has_the_file_run_whole(after):
    assert focused(after, old=False) is None


def test_a_small_fix_runs_the_old_tests_once_on_each_side(at_home):
    log = at_home.root / "ran"
    tests = OLD + f"\n\ndef test_note():\n    open('{log}', 'a').write('x')\n"
    at_home.commit({"shop.py": SHOP, FILE: tests})
    at_home.commit({"shop.py": FIXED, FILE: tests + ADDED})
    evidence = verify(at_home, PYTEST, mutation_budget=0)
    assert (evidence.fixed_tests, found(evidence), log.read_text()) == ((f"{FILE}::test_new",), set(), "xx")


def test_a_test_that_only_needs_its_neighbours_does_not_confirm(at_home):
    at_home.commit({"shop.py": SHOP, FILE: OLD})
    at_home.commit({"shop.py": FIXED, FILE: OLD + "\n\ndef test_new():\n    assert SEEN\n"})
    assert verify(at_home, PYTEST, mutation_budget=0).verdict == "passed"


def test_a_rewritten_test_is_still_run_in_its_old_form(at_home):
    at_home.commit({"shop.py": SHOP, FILE: OLD + ADDED.replace("7", "10")})
    at_home.commit({"shop.py": FIXED, FILE: OLD + ADDED})
    assert found(verify(at_home, PYTEST, mutation_budget=0), "review") == {
        ("test_changed", f"{FILE}::test_new")
    }
