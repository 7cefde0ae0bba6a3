"""The core with challenges, disputes and required strength, against random results and kills."""

import random
from dataclasses import dataclass, field

from msgspec.structs import replace

from earnest.core import challenge_rules
from earnest.core import events as ev
from earnest.core.agent_results import Dispute, Work
from earnest.core.challenge import Challenge, ChallengeResult
from earnest.core.evidence import NOT_EXECUTED, Observation
from earnest.core.job import Job
from earnest.core.options import Options
from tests.core.test_next_step import ISSUE, World


@dataclass
class ChallengedWorld(World):
    """Keeps its own account of which challenges were brought, and how each really ended on each tree."""

    brought: set = field(default_factory=set)
    outcomes: dict = field(default_factory=dict)
    disputed: bool = False

    def check(self, step):
        checked = super().check(step)
        weak = [Observation(NOT_EXECUTED, "review", "a.py:1")] if self.dice.random() < 0.2 else []
        return replace(checked, evidence=checked.evidence.needing_review(weak))

    def call(self, step):
        called = super().call(step)
        if step.phase == "qa" and self.dice.random() < 0.7:
            challenge = Challenge(ISSUE.criteria[0], "test_edge.py", f"test {len(self.brought)}")
            self.brought.add(challenge.key)
            return replace(called, challenges=(challenge,))
        if any(gap.challenge for gap in step.gaps) and self.dice.random() < 0.2:
            self.disputed = True
            return replace(called, result=Work(disputed=(Dispute("test_edge.py", "It is wrong."),)))
        return called

    def challenge(self, step):
        keys = [history.challenge.key for history in challenge_rules.due(self.state)]
        for key in keys:
            assert (key, self.state.at.tree) not in self.outcomes, "a challenge ran twice on one tree"
            self.outcomes[key, self.state.at.tree] = self.dice.choice(["passed", "failed"])
        return ev.ChallengesRan(tuple(ChallengeResult(k, self.outcomes[k, self.state.at.tree]) for k in keys))

    def finish(self, step):
        if step.ending.state == "ready":
            assert all(self.outcomes[key, self.state.at.tree] == "passed" for key in self.brought)
            assert not self.disputed
        return super().finish(step)


def test_ready_means_that_every_challenge_passed_on_the_delivered_tree():
    reasons = set()
    for seed in range(400):
        world = ChallengedWorld(random.Random(seed))
        options = Options(max_iterations=seed % 4 + 1, policy="a-plus" if seed % 3 else "ac")
        while (ending := world.run(Job(ISSUE, "main", options), kill_chance=0.05)) is None:
            pass
        assert world.calls["loop"] <= options.max_iterations
        reasons.add(ending.reason)
    assert reasons >= {"READY_FOR_MERGE", "DISPUTED", "CHALLENGE_FAILED", "WEAK_TESTS", "MAX_ITERATIONS"}
