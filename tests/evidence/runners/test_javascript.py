import pytest

from tests.evidence.runners.programs import ava, bun, endings, node, package, whole

pytestmark = pytest.mark.programs

TESTS = """
    const assert = require("node:assert");
    describe("cart", () => {
      it("is wrong", () => assert.equal(1, 2));
      it("throws", () => null.length);
      it.skip("waits", () => {});
      it("twice", () => {});
      it("twice", () => assert.equal(1, 2));
    });
"""
NODE_TEST = '\n    const { describe, it } = require("node:test");'
ONE_TEST = {"one.test.js": 'require("node:test")("one", () => {});'}


@pytest.mark.parametrize(
    ("runner", "command", "imports"),
    [
        ("node", "node --test", NODE_TEST),
        ("jest", "jest -i --bail --watchAll", ""),
        ("vitest", "vitest --globals --bail 1", ""),
        ("mocha", "mocha --bail '*.test.js'", ""),
        ("mocha", "mocha --no-warnings --reporter dot '*.test.js'", ""),
    ],
    ids=["node", "jest", "vitest", "mocha", "mocha in a child"],
)
def test_every_test_is_reported_past_failures_and_import_errors(tree, runner, command, imports):
    absent = imports + '\nrequire("./not-there"); it("never runs", () => {});'
    tree.using(
        node, {"package.json": package(command), "cart.test.js": imports + TESTS, "absent.test.js": absent}
    )

    outcome = tree.run("npm test", timeout=90)

    assert endings(outcome) == {
        "cart.test.js::cart > is wrong": "assertion",
        "cart.test.js::cart > throws": "exception",
        "cart.test.js::cart > waits": "skipped",
        "cart.test.js::cart > twice": "passed",
        "cart.test.js::cart > twice #2": "assertion",
    }
    assert list(outcome.broken) == ["absent.test.js"]
    assert "Cannot find module './not-there'" in outcome.broken["absent.test.js"]
    assert (outcome.runner, whole(outcome), outcome.outside) == (runner, True, {})


@pytest.mark.parametrize(
    "command",
    [
        "pnpm test",
        "yarn --offline test",
        "npx --no c8 node --test",
        "NODE_OPTIONS=--no-warnings node --test --test-reporter tap",
        "node --test --test-reporter=dot --test-reporter-destination=stderr",
        "node one.test.js",
        """node -e 'child_process.spawnSync(process.argv0, ["--test"], {stdio: "inherit"})'""",
    ],
)
def test_node_test_is_found_behind_whatever_starts_it(tree, command):
    outcome = tree.using(node, ONE_TEST | {"package.json": package("node --test")}).run(command)

    assert (outcome.exit_code, endings(outcome)) == (0, {"one.test.js::one": "passed"})


@pytest.mark.parametrize("command", ["jest -i", "vitest run --globals"])
def test_only_the_named_files_run(tree, command):
    test = 'it("runs", () => {});'
    tree.using(node, {"package.json": package(command), "one.test.js": test, "two.test.js": test})

    outcome = tree.run(command, only=("two.test.js",))

    assert (outcome.files, endings(outcome)) == (("two.test.js",), {"two.test.js::runs": "passed"})


def test_ava_reports_every_test_past_failures_and_import_errors(tree):
    tests = """
        const test = require("ava");
        test.serial("is wrong", (t) => t.is(1, 2));
        test("throws", () => null.length);
        test.skip("waits", () => {});
        test("adds", (t) => t.notRegex(process.execArgv.join(), /ava.cjs/));
    """
    files = {"test/cart.js": tests, "test/absent.js": 'require("./not-there");'}
    tree.using(ava, {"package.json": package("ava --fail-fast"), **files})
    (tree.path / "node_modules").symlink_to(ava()[0].parent)

    outcome = tree.run("npm test")

    ways = {"is wrong": "assertion", "throws": "exception", "waits": "skipped", "adds": "passed"}
    assert endings(outcome) == {f"test/cart.js::{name}": way for name, way in ways.items()}
    assert "Cannot find module './not-there'" in outcome.broken["test/absent.js"]
    assert (outcome.runner, whole(outcome), len(outcome.broken)) == ("ava", True, 1)


@pytest.mark.parametrize("command", ["bun test --bail", "bun run test", "FORCE_COLOR=1 bun test"])
def test_bun_reports_every_test_past_failures_and_import_errors(tree, command):
    files = {"cart.test.js": TESTS, "absent.test.js": 'require("./not-there");'}

    outcome = tree.using(bun, {"package.json": package("bun test"), **files}).run(command)

    assert list(endings(outcome).items()) == [
        ("cart.test.js::cart > is wrong", "assertion"),
        ("cart.test.js::cart > throws", "exception"),
        ("cart.test.js::cart > waits", "skipped"),
        ("cart.test.js::cart > twice", "passed"),
        ("cart.test.js::cart > twice #2", "assertion"),
    ]
    assert "Cannot find module './not-there'" in outcome.broken["absent.test.js"]
    assert (outcome.runner, whole(outcome)) == ("bun", True)


def test_mocha_s_workers_report_through_their_parent(tree):
    outcome = tree.using(node, {"test/cart.js": TESTS}).run("mocha --parallel --jobs 2")

    assert (outcome.summary, outcome.status("test/cart.js::cart > twice")) == (
        "1 passed, 3 failed, 1 skipped",
        "passed",
    )


@pytest.mark.parametrize("runner", ["jest -i", "mocha one.test.js"])
def test_tests_see_only_the_command_s_own_arguments(tree, runner):
    test = f'it("reads", () => require("assert").equal(process.argv.slice(2).join(), "{runner.split()[1]}"));'
    tree.using(node, {"package.json": package(runner), "one.test.js": test})

    assert endings(tree.run(runner, only=("one.test.js",))) == {"one.test.js::reads": "passed"}


def test_an_early_exit_from_jest_is_never_complete(tree):
    tree.using(node, {"package.json": package("jest"), "one.test.js": 'it("leaves", () => process.exit(0));'})

    outcome = tree.run("jest -i")

    assert (outcome.exit_code, whole(outcome)) == (0, False)


@pytest.mark.parametrize(
    "leaving", ["process.exit(0)", "new Promise(() => setTimeout(process.exit, 300, 0))"]
)
def test_an_early_exit_from_node_test_passes_no_test(tree, leaving):
    tree.using(node, {"one.test.js": f'require("node:test")("leaves", () => {leaving});'})

    outcome = tree.run("node --test")

    assert (outcome.exit_code, outcome.tests) == (0, {})


def test_a_node_test_hook_that_fails_breaks_its_file(tree):
    tests = """
        const { after, describe, it } = require("node:test");
        describe("cart", () => { after(() => { throw new Error("stuck"); }); it("adds", () => {}); });
    """

    outcome = tree.using(node, {"one.test.js": tests}).run("node --test")

    assert (outcome.broken, list(outcome.tests)) == ({"one.test.js": "stuck"}, ["one.test.js::cart > adds"])


def test_a_script_without_node_test_is_one_test(tree):
    tree.using(node, {"test/plain.js": 'require("node:assert").equal(1, 2);'})

    assert endings(tree.run("node --test")) == {"test/plain.js::(script)": "assertion"}


def test_a_workspace_package_that_is_linked_to_another_checkout_is_outside(tree, project):
    tree.using(node, ONE_TEST | {"app/package.json": "{}", "packages/shop/package.json": package("true")})
    link = tree.path / "app/node_modules/shop"
    link.parent.mkdir()

    link.symlink_to(tree.path / "packages/shop")
    assert tree.run("node --test").outside == {}

    link.unlink()
    link.symlink_to(project.repo)
    assert tree.run("node --test").outside == {"shop": str(project.repo)}
