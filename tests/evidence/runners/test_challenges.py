"""A reviewer's challenge, in each kind of runner."""

from dataclasses import replace

import anyio
import pytest

from earnest.config.schema import Check
from earnest.core.challenge import Challenge
from earnest.core.issue import Criterion
from tests.evidence.runners import programs
from tests.evidence.runners.test_verdicts import STACKS
from tests.support.verifying import verifier

pytestmark = pytest.mark.programs

GO = (
    'package shop\n\nimport "testing"\n\nfunc Test_edge(t *testing.T) { if Price(0) != VALUE { t.Fail() } }\n'
)
NODE = (
    'require("node:test")("edge", () => require("node:assert").equal(require("./shop").price(0), VALUE));\n'
)
PYTHON = ("tests/test_edge.py", "from shop import price\ndef test_edge(): assert price(0) == VALUE\n")
CHALLENGES = {
    "pytest": PYTHON,
    "junit": PYTHON,
    "node": ("edge.test.js", NODE),
    "go": ("edge_test.go", GO),
    "cargo": ("tests/edge.rs", "#[test]\nfn edge() { assert_eq!(shop::price(0), VALUE); }\n"),
}


@pytest.mark.parametrize("runner", CHALLENGES)
def test_a_challenge_passes_fails_or_does_not_load(runner, at_home, monkeypatch):
    stack = replace(STACKS[runner], command=STACKS[runner].command.removesuffix(" --lib"))
    programs.use(monkeypatch, stack.programs)
    head = at_home.commit(stack.project("count + 2", two=4))
    judge, (path, text) = (
        verifier(at_home, Check("tests", stack.command, junit=stack.junit)),
        CHALLENGES[runner],
    )

    def run(value):
        challenge = Challenge(Criterion("AC-1", "It has a price"), path, text.replace("VALUE", value))
        result = anyio.run(judge.challenge, head, head, challenge)
        return result.outcome, [test[-4:] for test in result.tests]

    assert [run(value) for value in ("2", "0", "((")] == [
        ("passed", ["edge"]),
        ("failed", ["edge"]),
        ("not_run", []),
    ]
