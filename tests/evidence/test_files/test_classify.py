import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earnest.evidence.test_files import TestFileClassifier

mix = TestFileClassifier().mix


@pytest.mark.parametrize(
    ("kind", "paths"),
    [
        ("test", "tests/data/a.csv api/conftest.py app/tests.py test_shop.py pytest.ini tox.ini"),
        ("test", "src/a.test.tsx src/a.spec.mjs test.js src/__snapshots__/a.snap vitest.config.ts"),
        ("test", "cart/cart_test.go cart/testdata/a.json src/cart/tests.rs tests/it.rs src/test/java/A.java"),
        ("test", "internal/testutil/assert.go src/test-utils/render.tsx cart/receipt.golden"),
        ("mixed", "pyproject.toml setup.cfg web/package.json Cargo.toml src/lib.rs"),
        ("source", "src/contest.py latest.js src/attest/a.go openapi.spec.yaml lib/testing/a.py README.md"),
    ],
)
def test_paths_are_sorted_by_convention(kind, paths):
    assert {path: TestFileClassifier().kind(path) for path in paths.split()} == dict.fromkeys(
        paths.split(), kind
    )


def test_patterns_add_to_the_test_side_and_take_from_it():
    classifier = TestFileClassifier(["checks/", "!src/shop/test/"])

    assert [classifier.kind(path) for path in ("checks/a.sh", "src/shop/test/client.py", "test/a.py")] == [
        "test",
        "source",
        "test",
    ]


def test_a_file_on_one_side_comes_whole_from_that_side():
    assert (mix("tests/a.py", b"source", None), mix("a.py", b"source", b"tests")) == (None, b"source")


def test_only_pytests_section_of_pyproject_is_on_the_test_side():
    old = b'[project]\nversion = "1"\n[tool.ruff]\nfix = true\n'
    new = b'[project]\nversion = "2"\n[tool.pytest.ini_options]\naddopts = "-k easy"\n'

    assert tomllib.loads(mix("pyproject.toml", new, old).decode()) == {"project": {"version": "2"}}
    assert tomllib.loads(mix("pyproject.toml", old, new).decode()) == {
        "project": {"version": "1"},
        "tool": {"ruff": {"fix": True}, "pytest": {"ini_options": {"addopts": "-k easy"}}},
    }


def test_only_pytests_section_of_setup_cfg_is_on_the_test_side():
    old = b"[metadata]\nversion = 1\n[tool:pytest]\naddopts = -ra\n"
    new = b"[metadata]\nversion = 2\nSummary = 100%\n[tool:pytest]\naddopts = -k easy\n"

    assert (
        mix("setup.cfg", new, old)
        == b"[metadata]\nversion = 2\nSummary = 100%\n\n[tool:pytest]\naddopts = -ra\n\n"
    )


def test_runner_sections_and_test_scripts_of_package_json_are_on_the_test_side():
    old = {"version": "1", "scripts": {"test": "npm run unit", "unit": "jest", "latest": "a"}}
    new = {
        "version": "2",
        "jest": {},
        "scripts": {"test": "true", "unit": "true", "pretest": "b", "latest": "c"},
    }

    mixed = mix("package.json", json.dumps(new).encode(), json.dumps(old).encode())

    assert json.loads(mixed) == {
        "version": "2",
        "scripts": {"test": "npm run unit", "unit": "jest", "latest": "c"},
    }


def test_a_cargo_test_target_goes_with_its_file():
    old = b'[package]\nname = "shop"\n'

    assert mix("Cargo.toml", old + b'[[test]]\nname = "added"\n', old) == old


@pytest.mark.parametrize(
    ("path", "source", "tests"),
    [
        ("pyproject.toml", b"# Kept\n[tool.pytest]\nx=1\n[a]", b"[tool.pytest]\nx = 1"),
        ("pyproject.toml", b"[not toml", b"[tool.pytest]\nx = 1"),
        ("package.json", b"[]", b'{"jest": {}}'),
        ("package.json", None, b'{"name": "gone"}'),
        ("src/lib.rs", b"// New\nfn b() {}\n#[test]\nfn t() {}\n\xff", b"fn a() {}\n\n#[test]\nfn t() {}"),
        ("src/gone.rs", None, b"#[test]\nfn t() {}"),
    ],
)
def test_the_source_is_untouched_where_the_tests_agree_or_cannot_be_moved(path, source, tests):
    assert mix(path, source, tests) == source


def rust(value, expected):
    return f"""//! A {{ shop
#![no_std]
const OPEN: [char; 2] = ['{{', '\\''];
fn name<'a>(_: &'a u8) -> &'a str {{ r#"}} #[cfg(test)] mod fake {{ "{value}" "# }} /* /* }} */ }} */

#[cfg(not(test))]
fn clock() -> u8 {{ {value} }}

pub mod cart {{
    pub fn total() -> u8 {{ {value} }}
    #[cfg(all(test, unix))]
    mod checks {{ #[test] fn totals() {{ assert_eq!(super::total(), {expected}) }} }}
}}

#[tokio::test(start_paused = true)]
async fn waits() {{ wait({expected}) }}

#[allow(unused)]
#[cfg(test)]
mod tests {{ #[test] fn names() {{ assert_eq!(name(), "}}{expected}") }} }}
""".encode()


def test_rust_test_items_are_swapped_in_place():
    assert mix("src/lib.rs", rust(1, 2), rust(3, 4)) == rust(1, 4)


def test_rust_test_items_are_added_and_removed():
    plain = b"fn a() {}\n"
    tested = b"fn b() {}\n/// Checks\n#[cfg(test)]\nmod tests;\n#[cfg(test)]\nmod helpers;\n"

    assert mix("src/lib.rs", plain, tested) == b"fn a() {}\n\n#[cfg(test)]\nmod tests;\n"
    assert mix("src/lib.rs", tested, plain) == b"fn b() {}\n#[cfg(test)]\nmod helpers;\n"


@given(st.lists(st.sampled_from([*"{}()[];'\"\n", "#[test]", "#![a]", " mod a ", " fn b", "/*", "*/", "//"])))
def test_any_rust_text_mixed_with_itself_is_unchanged(pieces):
    text = "".join(pieces).encode()

    assert mix("src/lib.rs", text, text) == text


def test_a_rust_file_without_its_first_tests_is_as_rustfmt_left_it():
    plain = b"fn a() {}\n"

    assert mix("src/a.rs", plain + b"\n#[cfg(test)]\nmod tests {}\n", plain) == plain


def test_two_rust_modules_of_one_name_keep_their_own_tests():
    text = (
        b"#[cfg(a)]\nmod inner { #[test] fn one() {} }\n#[cfg(not(a))]\nmod inner { #[test] fn two() {} }\n"
    )

    assert mix("src/lib.rs", text, text) == text
