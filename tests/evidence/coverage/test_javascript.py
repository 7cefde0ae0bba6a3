"""Coverage of changed JavaScript and TypeScript lines."""

import pytest

from tests.evidence.runners.programs import node, package

BODY = """
    function total(price, discount) {
      if (discount > price) { // ran
        return 0; // missed
      }
      const rest = "é😀" && price - discount; // ran
      price = // ran
        rest;
      return price; // ran
    }
    function unused() {
      return 1; // missed
    }
"""
TYPED = BODY.replace("(price, discount)", "(price: number, discount: number): number")
NEVER_LOADED = {"other.js": "console.log(1); // missed\n"}
COMMONJS = {"shop.js": BODY + "    module.exports = { total, unused };\n", **NEVER_LOADED}
CHECK = "require('assert').equal(require('./shop').total(10, 3), 7)"
NODE_TEST = "const { test } = require('node:test');\n"
TWO_FILES = {"shop.test.js": f"test('total', () => {CHECK});", "idle.test.js": "test('idle', () => {});"}
FOR_NODE = {name: NODE_TEST + text for name, text in TWO_FILES.items()}


@pytest.mark.parametrize(
    "command",
    ["node --test", "NODE_OPTIONS=--no-warnings node --test", "jest -w2 --no-cache", "jest --coverage"],
)
def test_each_line_names_the_files_that_ran_it(tree, command):
    tests = TWO_FILES if "jest" in command else FOR_NODE
    assert (
        tree.using(node, {**COMMONJS, **tests, "package.json": package("")}).measure(command).is_as_marked()
    )
    files = tree.lines("shop.js")[2][0].files
    assert files == ("shop.test.js",) or ("--coverage" in command and "shop.test.js" in files)


@pytest.mark.parametrize("pool", ["forks", "threads"])
def test_typescript_in_vitest(tree, pool):
    test = "import { total } from './shop';\ntest('total', () => expect(total(10, 3)).toBe(7));\n"
    source = "    interface Price { net: number }\n" + TYPED + "    export { total, unused };\n"
    tree.using(node, {"shop.ts": source, "shop.test.ts": test, **NEVER_LOADED})
    assert tree.measure(f"vitest run --globals --pool={pool}").is_as_marked()


@pytest.mark.parametrize("flags", ["--sourcemap", ""])
def test_built_code_counts_through_its_source_map(tree, flags):
    test = NODE_TEST + TWO_FILES["shop.test.js"].replace("./shop", "./dist/shop")
    tree.using(node, {"src/shop.ts": TYPED + "    export { total, unused };\n", "shop.test.js": test})
    tree.measure(f"esbuild src/shop.ts --format=cjs --outdir=dist {flags} && node --test shop.test.js")
    assert tree.is_as_marked() if flags else "without a source map" in tree.claims_no_miss("src/shop.ts")


def test_tape_which_exits_from_its_exit_handler(tree):
    test = f"require('tape')('total', (t) => {{ {CHECK}; t.pass(); t.end(); }});"
    assert tree.using(node, {**COMMONJS, "test.js": test}).measure("tape test.js").is_as_marked()


def test_mocha_and_modules(tree):
    test = "import { total } from './shop.mjs';\nit('total', () => total(10, 3));\n"
    tree.using(node, {"shop.mjs": BODY + "    export { total };\n", "test.mjs": test})
    assert tree.measure("mocha test.mjs").is_as_marked()


@pytest.mark.parametrize(
    "command",
    [
        "c8 node shop.test.js",
        "jest --coverage --coverageProvider=v8 shop",
        "node --test --experimental-test-coverage --test-reporter=tap",
    ],
)
def test_the_projects_own_v8_coverage_is_as_without_earnest(tree, command):
    def row(outcome):
        return [line for line in outcome.output.split("\n") if "shop.js " in line and "|" in line]

    tree.using(
        node, {**COMMONJS, **(TWO_FILES if "jest" in command else FOR_NODE), "package.json": package("")}
    )
    plain = row(tree.run(command, runner="exit"))
    assert tree.measure(command).is_as_marked()
    assert plain and row(tree.outcome) == plain


@pytest.mark.parametrize("ending", ["", "process.kill(process.pid, 'SIGKILL')"])
def test_a_subprocess_counts_unless_it_is_killed(tree, ending):
    start = "require('child_process').spawnSync(process.execPath, ['cli.js'], { env: {} })"
    test = f"{NODE_TEST}test('cli', () => {{ {start} }});"
    tree.using(node, {**COMMONJS, "cli.js": f"{CHECK}; {ending}", "cli.test.js": test}).measure("node --test")
    assert "killed" in tree.claims_no_miss("shop.js") if ending else tree.is_as_marked()
