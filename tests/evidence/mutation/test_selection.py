"""Which mutants a change gets."""

import textwrap

import pytest

from earnest.evidence.mutation.selection import in_order, mutants_of
from earnest.evidence.syntax.source import Source
from tests.evidence.syntax.changes import files_of

FRAMES = {
    "a.py": "def f(a, b):\n{}\n",
    "a.js": "function f(a, b) {{\n{}\n}}\n",
    "a.ts": "function f(a: number, b: number): number {{\n{}\n}}\n",
    "a.go": "package a; func f(a, b int) (int, error) {{\n{}\n}}\n",
    "a.rs": "fn f(a: i32, b: i32) -> i32 {{\n{}\n}}\n",
}


def shown(path, body, old=None, unrun=()):
    """The mutated lines of a function with this body, in the order in which they run."""
    before, after = (text and FRAMES[path].format(textwrap.indent(text, "    ")) for text in (old, body))
    [file] = files_of({path: before}, {path: after})
    mutants = in_order(mutants_of(file, file.executable_lines.keys() - set(unrun)))
    for mutant in mutants:
        assert not Source(file.language, mutant.applied_to(file.after.content)).root.has_error
    return [mutant.excerpts(file.after.content)[1] for mutant in mutants]


@pytest.mark.parametrize(
    ("path", "body", "expected"),
    [
        ("a.py", "a.append(b)", ["pass"]),
        ("a.py", "return a - b", ["return None", "return a + b"]),
        ("a.py", "c = a or b", ["c = a", "c = b"]),
        ("a.py", "a = 2", ["pass", "a = 3"]),
        ("a.py", "if a > 9:\n    return True", ["if False:", "return False", "if True:", "if a >= 9:"]),
        ("a.js", "a.push(true);", ["/* deleted */", "a.push(false);"]),
        (
            "a.ts",
            "const c: 1 = a === b ? a : b;",
            ["const c: 1 = false ? a : b;", "const c: 1 = true ? a : b;"],
        ),
        ("a.go", "a++\nreturn a * b, nil", ["/* deleted */", "return 0, nil", "return a / b, nil"]),
        ("a.rs", "g(a);\na - b", ["/* deleted */", "Default::default()", "a + b"]),
    ],
)
def test_a_statement_is_broken_in_the_most_severe_way_first(path, body, expected):
    assert shown(path, body) == expected


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("a.py", "logger.info('got %d', a + 1)"),
        ("a.py", "if a > b:\n    warnings.warn('big', stacklevel=2)"),
        ("a.py", "c: Literal[1] = g(a)"),
        ("a.py", "c = 'Dear ' + a"),
        ("a.py", "assert a > 1"),
        ("a.py", "print(a + 1)\nchunk_size = 4096"),
        ("a.py", "if sys.version_info >= (3, 9):\n    import tomllib"),
        ("a.js", "console.log(a + 1);"),
        ("a.js", "const c = new RangeError(a + 1);"),
        ("a.go", 'log.Printf("%d", a+1)\nc := make([]int, 0, a+1)'),
        ("a.rs", 'log::debug!("{}", a + 1);\nlet c = Vec::with_capacity(a + 1);'),
    ],
)
def test_logging_types_messages_and_tuning_are_left_alone(path, body):
    assert shown(path, body) == []


def test_a_list_that_is_called_a_log_is_not_logging():
    assert shown("a.py", "audit_log.append(a)") == ["pass"]


def test_an_adjustment_is_undone_but_a_rewording_is_not():
    assert shown("a.py", "return g(a) - b", old="return g(a)")[0] == "return g(a)"
    assert shown("a.py", "return h(a)", old="return g(a)") == ["return None"]
    assert shown("a.py", "c = f'{a}%'", old="c = '{}%'.format(a)") == []


def test_a_line_that_only_got_another_layout_or_message_has_no_mutant():
    assert shown("a.py", 'g(\n    "x",\n    a + 1,\n)', old="g('x', a+1)") == []
    assert shown("a.py", r"c: Final = '\x0a' * 2", old=r"c = '\x0A' * 2") == []
    assert shown("a.py", "raise Big('Too big')", old="raise Big('big')") == []


def test_a_condition_whose_branch_never_ran_is_left_to_coverage():
    assert shown("a.py", "if a > 9 and b:\n    return 0", unrun=[3]) == []


def test_a_clamp_has_no_boundary_mutant_because_it_would_be_equivalent():
    assert shown("a.py", "if a > b:\n    a = b") == ["pass", "if True:"]


def test_a_guard_against_empty_work_is_not_forced_but_an_option_is():
    assert shown("a.py", "if b:\n    a.extend(b)") == ["pass"]
    assert shown("a.py", "if b:\n    a.sort()") == ["pass", "if True:"]


def test_a_dropped_guard_is_not_put_back():
    assert "if a" not in str(shown("a.py", "a.clear()", old="if a is not None:\n    a.clear()"))


def test_a_loop_is_never_made_endless_by_its_condition():
    assert shown("a.js", "while (a && b) {}") == []


def test_offsets_hold_with_a_byte_order_mark_other_line_ends_and_wide_characters():
    before, after = (f"\ufeffdef f(a):\r\n    'é'\r\n    return a{more}\r\n" for more in ("", " + 1"))
    [file] = files_of({"a.py": before}, {"a.py": after})

    first = in_order(mutants_of(file, {3}))[0]

    assert first.excerpts(file.after.content) == ("return a + 1", "return a")
