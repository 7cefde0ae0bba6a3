"""Mutants in real projects: what counts as noticed, and what does not count at all."""

import sys
from functools import partial

import anyio
import pytest

from earnest.config.schema import Check
from earnest.evidence import check_tree
from earnest.system.launcher import Launcher
from earnest.system.locks import shared_or_exclusive
from tests.evidence.runners import programs
from tests.support.verifying import FILES, FIXED, NEW_TEST, PYTEST, verify

COUNTED = "CALLS = []\n\n\n" + FIXED.replace("    return", "    CALLS.append(discount)\n    return")


def changed(project, source, check=PYTEST, before=FILES, test=NEW_TEST, **options):
    project.commit(before)
    project.commit({"shop.py": source, "tests/test_discount.py": test})
    return verify(project, check, **options)


def survivors(evidence):
    return [(finding.subject, finding.before, finding.after) for finding in evidence.of_kind("unnoticed")]


def not_checked(evidence):
    return " ".join(finding.detail for finding in evidence.of_kind("unchecked"))


def test_a_line_that_no_test_depends_on_is_shown_and_is_not_paid_for_twice(project, tmp_path):
    runs = tmp_path / "runs"
    # Exits 1 after the tests, as a coverage threshold does when only some of them run.
    check = f"echo >> {runs}; {PYTEST} && ! grep -q pass shop.py"

    evidence = changed(project, COUNTED, check)

    assert survivors(evidence) == [("shop.py:5", "CALLS.append(discount)", "pass")]
    assert evidence.verdict == "confirmed" and evidence.strength.complete
    assert evidence.strength.mutants == evidence.strength.noticed_mutants + 1 > 1
    paid = runs.read_text()
    assert (verify(project, check), runs.read_text()) == (evidence, paid)


def test_an_endless_loop_is_noticed(project):
    source = "def total(prices, discount=0):\n    left = sum(prices)\n    while discount:\n"
    source += "        discount -= bool(discount)\n        left -= bool(left)\n    return left\n"

    strength = changed(project, source, mutation_budget=120).strength

    assert (strength.mutants, strength.noticed_mutants, strength.complete) == (3, 3, True)


def test_a_test_that_needs_another_before_it_does_not_notice_everything(project):
    test = "from shop import total\nREADY = []\ndef test_first():\n    READY.append(1)\n"
    test += "def test_discount():\n    assert READY and total([10], 3) == 7\n"

    assert [subject for subject, *_ in survivors(changed(project, COUNTED, test=test))] == ["shop.py:5"]


def test_a_file_that_an_earlier_run_left_does_not_hide_a_mutant(project):
    source = FIXED.replace("    return", "    open('receipt', 'w').close()\n    return")
    test = f"import os\n{NEW_TEST}    assert os.path.exists('receipt')\n"

    assert survivors(changed(project, source, test=test)) == []


def test_a_linter_that_refuses_every_mutant_notices_none(project):
    evidence = changed(project, FIXED, f"git diff --quiet && {PYTEST}")

    assert (evidence.strength.mutants, evidence.strength.complete) == (0, False)
    assert "such as a linter" in not_checked(evidence)


def test_mutants_of_a_file_that_setup_compiled_do_not_count(project):
    setup = f"{sys.executable} -m compileall -q --invalidation-mode unchecked-hash shop.py"

    evidence = changed(project, COUNTED, setup=setup)

    assert (survivors(evidence), evidence.strength.mutants, evidence.strength.complete) == ([], 0, False)
    assert "a copy or a build" in not_checked(evidence)


@pytest.mark.parametrize(("budget", "complete"), [(0, True), (0.001, False)])
def test_the_budget_is_kept(project, budget, complete):
    evidence = changed(project, COUNTED, mutation_budget=budget)

    assert (evidence.strength.mutants, evidence.strength.complete) == (0, complete)
    assert ("mutation_budget" in not_checked(evidence)) is not complete


JAVASCRIPT = "let calls = 0;\nexports.total = (sum, off) => {\n  calls++;\n  return sum - off;\n};\n"
TYPESCRIPT = (
    "let calls = 0;\nexport function total(sum: number, off: number) {\n  calls++;\n  return sum - off;\n}\n"
)
GO = "package shop\n\nvar calls int\n\nfunc Total(sum, off int) int {\n\tcalls++\n\treturn sum - off\n}\n"
RUST = "#![deny(warnings)]\npub fn total(sum: i32, off: i32) -> i32 {\n    let mut calls = vec![];\n"
RUST += "    calls.push(off);\n    sum - off\n}\n"
STACKS = {
    "node --test": (programs.node, "shop.js", JAVASCRIPT, 3, {
        "shop.test.js": "const { total } = require('./shop');\n"
        "require('node:test')('off', () => require('assert').equal(total(9, 2), 7));",
    }),
    "jest": (programs.node, "shop.js", JAVASCRIPT, 3, {
        "package.json": "{}",
        "shop.test.js": "test('off', () => expect(require('./shop').total(9, 2)).toBe(7));",
    }),
    "vitest run --globals": (programs.node, "shop.ts", TYPESCRIPT, 3, {
        "shop.test.ts": "import { total } from './shop';\ntest('off', () => expect(total(9, 2)).toBe(7));",
    }),
    "go test ./...": (programs.go, "shop.go", GO, 6, {
        "go.mod": "module shop\n\ngo 1.21\n",
        "shop_test.go": 'package shop\nimport "testing"\n'
        'func TestOff(t *testing.T) { if Total(9, 2) != 7 { t.Fail() } }',
    }),
    "cargo test --tests": (programs.cargo, "src/lib.rs", RUST, 4, {
        "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
        "tests/off.rs": "#[test]\nfn off() { assert_eq!(shop::total(9, 2), 7); }\n",
    }),
}  # fmt: skip


@pytest.mark.programs
@pytest.mark.parametrize("command", STACKS)
def test_each_stack(project, monkeypatch, command):
    stack, path, source, idle_line, files = STACKS[command]
    programs.use(monkeypatch, stack)
    old = [line for number, line in enumerate(source.split("\n"), 1) if number != idle_line]
    project.commit({**files, path: "\n".join(old).replace("sum - off", "sum + off")})
    project.commit({path: source})

    evidence = verify(project, Check("tests", command), mutation_budget=300)

    assert [(subject, after) for subject, _, after in survivors(evidence)] == [
        (f"{path}:{idle_line}", "/* deleted */")
    ]
    assert evidence.strength.noticed_mutants > 1 and evidence.strength.complete


def test_waiting_for_another_issues_check_is_not_an_endless_loop(tmp_path, monkeypatch):
    async def instant_check(*_):
        await anyio.lowlevel.checkpoint()
        finished.append(True)

    async def run_behind_another():
        tree = check_tree.CheckTree(tmp_path, (), Launcher(), tmp_path / "lock")
        async with anyio.create_task_group() as tasks, shared_or_exclusive(tree.lock, exclusive=True):
            tasks.start_soon(partial(tree.run, Check("tests", "true"), tmp_path, limit=1))
            await anyio.sleep(1.2)

    finished = []
    monkeypatch.setattr(check_tree, "run_check", instant_check)
    anyio.run(run_behind_another)
    assert finished
