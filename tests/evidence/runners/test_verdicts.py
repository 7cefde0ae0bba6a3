"""Each runner, for real, through the whole verifier."""

import os
from dataclasses import dataclass, field

import anyio
import pytest

from earnest.config.schema import Check
from earnest.evidence.config import CheckConfig
from earnest.evidence.verifier import Verifier
from earnest.git.repository import Repository
from earnest.system.launcher import Launcher
from tests.evidence.runners import programs
from tests.evidence.runners.programs import package
from tests.support.verifying import verify

pytestmark = pytest.mark.programs


@dataclass
class Stack:
    """A project with one function, `price(count)`, and tests that each hold one of its values."""

    programs: object
    command: str
    source: tuple[str, str]
    """Its path, and its text with the place for an expression."""
    tests: tuple[str, str]
    """Their path, and its text with the place for them. In the source file if the path is the same."""
    test: str
    test_id: str
    files: dict = field(default_factory=dict)
    junit: str | None = None

    def project(self, expression, **expected):
        counts = {"two": 2, "none": 0}
        tests = "".join(
            self.test.replace("NAME", name).replace("COUNT", str(counts[name])).replace("VALUE", str(value))
            for name, value in expected.items()
        )
        files = {**self.files, self.source[0]: self.source[1].replace("EXPRESSION", expression)}
        path, text = self.tests
        return files | {path: files.get(path, "") + text.replace("TESTS", tests)}


PYTHON = ("shop.py", "def price(count):\n    return EXPRESSION\n")
PYTEST = (
    ("tests/test_shop.py", "from shop import price\nTESTS"),
    "def test_NAME(): assert price(COUNT) == VALUE\n",
)
COMMONJS = ("shop.js", "exports.price = (count) => EXPRESSION;\n")
REQUIRE = 'const { price } = require("./shop");\n'
EXPECT = 'test("NAME", () => { expect(price(COUNT)).toBe(VALUE); });\n'

STACKS = {
    "pytest": Stack(programs.python, "python -m pytest", PYTHON, *PYTEST, "tests/test_shop.py::test_NAME"),
    "junit": Stack(
        programs.python,
        "python -m pytest --junitxml=out/report.xml",
        PYTHON,
        *PYTEST,
        "tests.test_shop::test_NAME",
        junit="out/*.xml",
    ),
    "unittest": Stack(
        programs.python,
        "python -m unittest",
        PYTHON,
        ("test_shop.py", "import unittest, shop\nclass Price(unittest.TestCase):\nTESTS"),
        "    def test_NAME(self): self.assertEqual(shop.price(COUNT), VALUE)\n",
        "test_shop.py::Price::test_NAME",
    ),
    "node": Stack(
        programs.node,
        "node --test",
        COMMONJS,
        (
            "shop.test.js",
            f'{REQUIRE}const test = require("node:test"), assert = require("node:assert");\nTESTS',
        ),
        'test("NAME", () => assert.equal(price(COUNT), VALUE));\n',
        "shop.test.js::NAME",
    ),
    "jest": Stack(
        programs.node,
        "jest -i",
        COMMONJS,
        ("shop.test.js", f"{REQUIRE}TESTS"),
        EXPECT,
        "shop.test.js::NAME",
        {"package.json": package("jest", jest={"transform": {}})},
    ),
    "vitest": Stack(
        programs.node,
        "vitest --globals --pool=threads",
        ("shop.ts", "export const price = (count: number) => EXPRESSION;\n"),
        ("shop.spec.ts", 'import { price } from "./shop";\nTESTS'),
        EXPECT,
        "shop.spec.ts::NAME",
    ),
    "tap": Stack(
        programs.node,
        "tape test.js",
        COMMONJS,
        ("test.js", f'{REQUIRE}const test = require("tape");\nTESTS'),
        'test("NAME", (t) => { t.equal(price(COUNT), VALUE); t.end(); });\n',
        "NAME",
    ),
    "go": Stack(
        programs.go,
        "go test ./...",
        ("shop.go", "package shop\n\nfunc Price(count int) int { return EXPRESSION }\n"),
        ("shop_test.go", 'package shop\n\nimport "testing"\n\nTESTS'),
        "func Test_NAME(t *testing.T) { if Price(COUNT) != VALUE { t.Fail() } }\n",
        "shop_test.go::Test_NAME",
        {"go.mod": "module example.com/shop\n\ngo 1.21\n"},
    ),
    "cargo": Stack(
        programs.cargo,
        "cargo test --lib",
        ("src/lib.rs", "pub fn price(count: i32) -> i32 { EXPRESSION }\n"),
        ("src/lib.rs", "\n#[cfg(test)]\nmod tests {\nTESTS}\n"),
        "    #[test]\n    fn NAME() { assert_eq!(super::price(COUNT), VALUE); }\n",
        "src/lib.rs::tests::NAME",
        {"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'},
    ),
}


@pytest.mark.parametrize("runner", STACKS)
def test_a_fix_a_refactoring_a_regression_and_a_rewritten_expectation_are_told_apart(
    runner, at_home, monkeypatch
):
    stack = STACKS[runner]
    programs.use(monkeypatch, stack.programs)
    setup = f"ln -s {programs.node_modules()} node_modules" if stack.programs is programs.node else ""
    checks = (Check("tests", stack.command, junit=stack.junit),)
    rules = CheckConfig(setup=setup, checks=checks, mutation_budget=600)  # A busy machine needs over 20 s.
    base = at_home.commit(stack.project("count + 2", two=4))
    verifier = Verifier(Repository.containing(at_home.repo), rules, Launcher())

    def judge(expression, **expected):
        evidence = anyio.run(verifier.verify, base, at_home.commit(stack.project(expression, **expected)))
        findings = [(finding.kind, finding.subject) for finding in evidence.findings]
        return evidence.verdict, list(evidence.fixed_tests), findings

    two, none = (stack.test_id.replace("NAME", name) for name in ("two", "none"))
    assert judge("count * 2", two=4, none=0) == ("confirmed", [none], [])
    assert judge("2 + count", two=4) == ("passed", [], [])
    verdict, _, findings = judge("count + 3", two=4)
    assert (verdict, findings[0]) == ("failed", ("test_failing", two))
    verdict, _, findings = judge("count + 3", two=5)
    assert (verdict, findings) == ("needs_review", [("test_changed", two)])


def test_a_cargo_workspace_that_refuses_a_new_crates_tests_is_said_to(at_home, monkeypatch):
    def crate(name):
        manifest = f'[package]\nname = "{name}"\nversion = "0.1.0"\n'
        files = {"Cargo.toml": manifest, "src/lib.rs": "", "tests/it.rs": "#[test]\nfn it() {}\n"}
        return {f"crates/{name}/{path}": text for path, text in files.items()}

    programs.use(monkeypatch, programs.cargo)
    at_home.commit({"Cargo.toml": '[workspace]\nmembers = ["crates/*"]\n', **crate("old")})
    at_home.commit(crate("new"))
    (note,) = verify(at_home, "cargo test --test it").findings
    assert note.detail.endswith("exits 101 before any test runs.")


@pytest.mark.parametrize(
    "root",
    [
        {"package.json": '{"workspaces": ["libs/*"]}'},
        {"package.json": "{}", "pnpm-workspace.yaml": "packages:\n- libs/*\n"},
    ],
    ids=["npm", "pnpm"],
)
def test_workspaces_are_all_tested_and_their_namesakes_told_apart(root, at_home, monkeypatch):
    def workspace(name, value):
        test = 'require("node:test")("one", () => require("assert").equal(require("./value"), 1));'
        files = {"package.json": package("node --test", name=name), "one.test.js": test}
        files["value.js"] = f"module.exports = {value};"
        return {f"libs/{name}/{path}": text for path, text in files.items()}

    programs.use(monkeypatch, programs.node)
    at_home.env["PATH"] = os.environ["PATH"]
    at_home.commit({**root, "earnest.toml": "", **workspace("a", 0), **workspace("b", 0)})
    at_home.commit(workspace("b", 1))
    _, evidence = at_home.json("verify", "--base", "HEAD~1", "--setup", "")
    assert evidence["fixed_tests"] == ["libs/b/one.test.js::one"]
    assert "libs/a/one.test.js::one" in [finding["subject"] for finding in evidence["findings"]]


@pytest.mark.slow
def test_jest_in_yarns_plug_n_play_workspaces_is_judged_past_one_that_fails(at_home, monkeypatch):
    def workspace(name, value, expected):
        return {
            f"libs/{name}/value.js": f"module.exports = {value};",
            f"libs/{name}/one.test.js": f'it("one", () => expect(require("./value")).toBe({expected}));',
        }

    programs.use(monkeypatch, programs.modern_yarn)
    root = {"package.json": '{"workspaces": ["libs/*"]}', ".gitignore": ".yarn\n.pnp.*\n", "earnest.toml": ""}
    for name in "ab":
        root[f"libs/{name}/package.json"] = package("jest", name=name, devDependencies={"jest": "29.7.0"})
    at_home.commit({**root, **workspace("a", 0, 1), **workspace("b", 1, 1)})
    at_home.env |= {**programs.yarn_install(at_home.repo), "PATH": os.environ["PATH"]}
    at_home.commit({})
    at_home.commit(workspace("b", 2, 2))

    _, evidence = at_home.json("verify", "--base", "HEAD~1")

    [changed] = [finding for finding in evidence["findings"] if finding["severity"] != "note"]
    assert (changed["subject"], "old form fails" in changed["detail"]) == ("libs/b/one.test.js::one", True)
