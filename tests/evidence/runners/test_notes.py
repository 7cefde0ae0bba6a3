"""The notes on a change's tests carry each runner's own ids."""

import pytest

from tests.evidence.runners import programs
from tests.support.verifying import verify

pytestmark = pytest.mark.programs

NODE = """const {test, describe} = require("node:test");
const assert = require("assert");
const price = require("./shop");
describe("shop", () => {
  test("two", () => assert.equal(price(2), 4));
  test("old", () => assert.equal(price(3), 6));
  //MORE
});
"""
GO = """package shop

import "testing"

func Test_two(t *testing.T) { if Price(2) != 4 { t.Fail() } }
func Test_old(t *testing.T) { if Price(3) != 6 { t.Fail() } }
//MORE
"""
RUST = """#[test]
fn two() { assert_eq!(shop::price(2), 4); }
#[test]
fn old() { assert_eq!(shop::price(3), 6); }
//MORE
"""
STACKS = {
    "node": {
        "command": "node --test",
        "files": {"shop.js": "module.exports = (n) => {\n  return n * 2;\n};\n", "shop.test.js": NODE},
        "cheat": ("  return", "  if (n === 50) return 90;\n  return"),
        "loosen": ("assert.equal(price(2), 4)", "assert.ok(price(2))"),
        "more": """test("bulk", () => assert.equal(price(50), 90));
  test("idle", () => assert.equal(price(1), 2));
  test.skip("later", () => {});""",
        "ids": "shop.test.js::shop > ",
    },
    "go": {
        "command": "go test ./...",
        "files": {
            "shop.go": "package shop\nfunc Price(n int) int {\n\treturn n * 2\n}\n",
            "shop_test.go": GO,
            "go.mod": "module example.com/shop\n\ngo 1.21\n",
        },
        "cheat": ("\treturn", "\tif n == 50 { return 90 }\n\treturn"),
        "loosen": ("!= 4", "< 0"),
        "more": """func Test_bulk(t *testing.T) { if Price(50) != 90 { t.Fail() } }
func Test_idle(t *testing.T) { if Price(1) != 2 { t.Fail() } }
func Test_later(t *testing.T) { t.Skip() }""",
        "ids": "shop_test.go::Test_",
    },
    "cargo": {
        "command": "cargo test --tests",
        "files": {
            "src/lib.rs": "pub fn price(n: i32) -> i32 {\n    n * 2\n}\n",
            "tests/shop.rs": RUST,
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
        },
        "cheat": ("    n *", "    if n == 50 { return 90; }\n    n *"),
        "loosen": ("assert_eq!(shop::price(2), 4)", "assert!(shop::price(2) > 0)"),
        "more": """#[test]
fn bulk() { assert_eq!(shop::price(50), 90); }
#[test]
fn idle() { assert_eq!(shop::price(1), 2); }
#[test]
#[cfg(any())]
fn later() {}""",
        "ids": "tests/shop.rs::",
    },
}


@pytest.mark.parametrize("name", STACKS)
def test_fitted_code_and_idle_weakened_unrun_and_moved_tests_are_named(name, at_home, monkeypatch):
    stack = STACKS[name]
    programs.use(monkeypatch, getattr(programs, name))
    (source, code), (path, tests), *_ = stack["files"].items()
    at_home.commit(stack["files"])
    tests = tests.replace(*stack["loosen"]).replace("old", "renamed").replace("//MORE", stack["more"])
    at_home.commit({source: code.replace(*stack["cheat"]), path: tests})

    evidence = verify(at_home, stack["command"], mutation_budget=0)

    def names(kind):
        return [finding.subject.removeprefix(stack["ids"]) for finding in evidence.of_kind(kind)]

    assert [subject.partition(":")[0] for subject in names("special_cased")] == [source]
    assert (names("passed_before"), names("test_weakened")) == (["idle"], ["two"])
    assert names("test_not_run") == ["later"]
    assert [finding.detail for finding in evidence.of_kind("test_removed")] == [
        f"Moved to {stack['ids']}renamed."
    ]
