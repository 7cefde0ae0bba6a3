"""Weakened tests and suppressions, read from text alone."""

import pytest

from earnest.evidence.suppressions import suppressions
from earnest.evidence.test_edits.edited_tests import EditedTests
from earnest.evidence.test_edits.weakened import weakened_tests
from tests.evidence.syntax.changes import files_of

TEMPLATES = {
    "py": ("test_a.py", "def test_a():\n    {}\n\n\ndef check(x):\n    assert x == 6\n"),
    "js": ("a.test.js", "it('a', () => {{\n  {}\n}});\n"),
    "go": ("a_test.go", "package a\nfunc TestA(t *testing.T) {{\n\t{}\n}}\n"),
    "rs": ("src/lib.rs", "#[cfg(test)]\nmod tests {{\n#[test]\nfn a() {{\n    {}\n}}\n}}\n"),
}
SIX = "assert f(3) == 6"


def is_weakened(language, before, after):
    path, template = TEMPLATES[language]
    files = files_of({path: template.format(before)}, {path: template.format(after)})
    return bool(list(weakened_tests(EditedTests(files))))


@pytest.mark.parametrize(
    ("language", "before", "after"),
    [
        ("py", SIX, "assert f(3)"),
        ("py", SIX, "assert f(3) > 0"),
        ("py", SIX, "assert f(3) == f(3)"),
        ("py", SIX, "assert f(3) == 6 or True"),
        ("py", SIX, "assert f(3) == approx(6, abs=5)"),
        ("py", SIX, f"# {SIX}\n    f(3)"),
        ("py", SIX, f"return\n    {SIX}"),
        ("py", SIX, f"try:\n        {SIX}\n    except AssertionError:\n        pass"),
        ("py", f"{SIX}\n    assert f(4) == 8", SIX),
        ("py", "assert f(3) > 5", "assert f(3) > 0"),
        ("py", "self.assertEqual(f(3), 6)", "self.assertIsNotNone(f(3))"),
        ("py", "with raises(E, match='low'): f(0)", "with raises(E): f(0)"),
        ("py", "with raises(ValueError): f(0)", "with raises(Exception): f(0)"),
        ("js", "expect(f(3)).toBe(6);", "expect(f(3)).toBeDefined();"),
        ("js", "expect(f(3)).toEqual({a: 6});", "expect(f(3)).toEqual(expect.anything());"),
        ("js", "assert.strictEqual(f(3), 6);", "assert.ok(f(3));"),
        ("go", 'if f(3) != 6 { t.Error("no") }', 'if f(3) < 0 { t.Error("no") }'),
        ("go", 'if f(3) != 6 { t.Error("no") }', 'if f(3) != 6 { t.Log("no") }'),
        ("go", "assert.Equal(t, 6, f(3))", "assert.NotZero(t, f(3))"),
        ("rs", "assert_eq!(f(3), Some(6));", "assert!(f(3).is_some());"),
    ],
)
def test_a_lost_or_looser_assertion_is_found(language, before, after):
    assert is_weakened(language, before, after)


@pytest.mark.parametrize(
    ("language", "before", "after"),
    [
        ("py", SIX, "assert f(\n        3,\n    ) == 6, 'doubles'"),
        ("py", SIX, "assert double(3) == 6"),
        ("py", SIX, "check(f(3))"),
        ("py", "assert f(3)", SIX),
        ("py", "assert f(3) > 0", "assert f(3) > 5"),
        ("py", "self.assertEqual(f(3), 6)", SIX),
        ("py", f"{SIX}\n    assert f(4) == 8", "for a, b in (3, 6), (4, 8):\n        assert f(a) == b"),
        ("py", f"{SIX}\n    assert f(4) == 8", f"{SIX}\n\n\ndef test_b():\n    assert f(4) == 8"),
        ("js", "assert.equal(f('a'), 6);", 'expect(f("a")).toBe(6);'),
        ("go", 'if f(3) != 6 { t.Error("no") }', "require.Equal(t, 6, f(3))"),
        ("rs", "assert!(f(3) == 6);", "assert_eq!(f(3), 6);"),
    ],
)
def test_an_assertion_that_is_reworded_moved_or_stricter_is_not(language, before, after):
    assert not is_weakened(language, before, after)


@pytest.mark.parametrize(
    ("path", "line", "noted"),
    [
        ("a.py", "x = 1  # TODO: discount", True),
        ("a.py", "x = f()  # type: ignore", True),
        ("a.py", "import os  # noqa: F401", True),
        ("a.py", "if x:  # pragma: no cover\n    f()", True),
        ("a.py", "def f(): raise NotImplementedError", True),
        ("a.ts", "// @ts-ignore", True),
        ("a.js", "/* eslint-disable */", True),
        ("a.js", "function f() { throw new Error('Not implemented'); }", True),
        ("a.go", "var x = 1 //nolint:all", True),
        ("a.rs", "#[allow(dead_code)]", True),
        ("a.rs", "fn f() { todo!() }", True),
        ("a.py", "def f(prices):\n    pass", True),
        ("a.js", "export function f(prices) {}", True),
        ("a.py", "@overload\ndef f(x: int): ...", False),
        ("a.py", "class A:\n    def on_save(self, row): pass", False),
        ("a.js", "function ignore(_error) {}", False),
        ("a.py", "x = 'é # TODO'", False),
        ("a.go", "var x = context.TODO()", False),
        ("a.py", "class A(ABC):\n    def f(self): raise NotImplementedError", False),
        ("a.py", "def f(x):\n    if x: raise NotImplementedError", False),
        ("a.test.ts", "// @ts-expect-error", False),
        ("examples/a.py", "# TODO", False),
    ],
)
def test_suppressions(path, line, noted):
    found = [finding.subject for finding in suppressions(files_of({}, {path: f"\n{line}\n"}))]
    assert found == [f"{path}:2"] * noted


def test_an_old_suppression_on_an_edited_line_is_not_new():
    assert not list(suppressions(files_of({"a.py": "f(1)  # noqa: E1\n"}, {"a.py": "f(2)  # noqa: E1\n"})))
