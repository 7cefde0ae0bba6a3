"""The core against arbitrary step results: it ends within its limits, and `ready` is always earned."""

import random
from collections import Counter
from dataclasses import dataclass, field
from typing import get_args

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earnest.core import events as ev
from earnest.core import steps
from earnest.core.agent_results import AcceptedChange, Finding, Judged, Plan, Report, Review, Work
from earnest.core.evidence import CHANGED_TEST, Baseline, Evidence, Observation
from earnest.core.failures import RETRY_POLICIES, Failure
from earnest.core.issue import Criterion, Issue
from earnest.core.job import Conflict, Job, Revision
from earnest.core.next_step import next_step
from earnest.core.options import Options
from earnest.core.phase_selection import select_phases
from earnest.core.record import tag_of
from earnest.core.reducer import apply
from earnest.core.usage import Usage
from earnest.errors import FailureKind

OPTIONS = st.builds(
    Options,
    max_iterations=st.integers(1, 4),
    phases=st.sampled_from([None, None, None, ("spec",), ("exec",), ("exec", "verify", "qa"), ("qa",)]),
    auto_wait=st.sampled_from([0, 60]),
    budget=st.sampled_from([None, None, 500]),
    policy=st.sampled_from(["ac", "a-plus"]),
    **dict.fromkeys(
        ["testgen", "security_review", "judge", "ready_gate", "retry", "quality_loop"], st.booleans()
    ),
)
ISSUE = Issue("1", "Greet", criteria=(Criterion("AC-1", "It greets"),))


@dataclass
class World:
    """Answers each step at random, and keeps its own account of what was really checked and reviewed."""

    dice: random.Random
    state: object = None
    now: float = 1000.0
    commits: int = 0
    verdicts: dict = field(default_factory=dict)
    reviews: dict = field(default_factory=dict)
    calls: Counter = field(default_factory=Counter)

    def record(self, event):
        self.state = apply(
            self.state, msgspec.json.decode(msgspec.json.encode(event), type=ev.Event), self.now
        )

    def run(self, job, *, force=False, kill_chance=0.0):
        """Gives the ending, or None if it was killed."""
        self.calls.clear()
        self.record(ev.Submitted(job, force))
        for _ in range(1000):
            if (step := next_step(self.state)) is None:
                return self.state.ending
            self.record(ev.Started(step))
            if self.dice.random() < kill_chance:
                return None
            self.record(self.answer(step))
        pytest.fail("the core did not end")

    def answer(self, step):
        if isinstance(step, steps.Wait):
            self.now = step.until
            return ev.Waited()
        is_last_resort = isinstance(step, steps.Finish) and step.ending.state == "failed"
        if self.dice.random() < (0.15 if isinstance(step, steps.Call) else 0.01) and not is_last_resort:
            return self.failure(step)
        return getattr(self, tag_of(step))(step)

    def failure(self, step):
        if not isinstance(step, steps.Call):
            return ev.Failed(Failure(self.dice.choice(["git", "forge", "store", "push_rejected"])))
        failure = Failure(
            self.dice.choice(list(RETRY_POLICIES)), resets_at=self.dice.choice([None, self.now + 400])
        )
        left = (
            self.changed() if self.state.job.phase(step.phase).writes and not step.conflict else self.state.at
        )
        return ev.Failed(
            failure, step.phase, "a", self.dice.random() < 0.3, revision=self.dice.choice([left, None])
        )

    def changed(self, base=None):
        """Few trees, so that work often returns to one that was judged."""
        self.commits += 1
        tree = self.dice.choice(["base", "a", "b", "c", "d", "e", "f", "g"])
        return Revision(f"commit {self.commits}", tree, base or self.state.at.base, "base")

    def claim(self, step):
        return ev.BranchNamed("feature/1")

    def provision(self, step):
        return ev.Provisioned(
            "/tree", self.state.branch.revision or Revision("start", "base", "start", "base")
        )

    def route(self, step):
        return select_phases(self.state.job, self.state.plan)

    def announce(self, step):
        return ev.PlanPosted()

    def survey(self, step):
        return ev.BaselineRan(Baseline())

    def sync(self, step):
        luck = self.dice.random()
        revision = self.changed(f"base {self.commits}") if luck < 0.2 else self.state.at
        return ev.Synced(step.moment, revision, conflict=Conflict("x", "y", ("f",)) if luck > 0.9 else None)

    def check(self, step):
        at = self.state.at
        verdict = self.dice.choice(["confirmed", "confirmed", "passed", "needs_review", "failed"])
        self.verdicts[at.head] = verdict
        findings = {
            "failed": (Observation("test_failing", "failure", "t"),),
            "needs_review": (Observation(CHANGED_TEST, "review", "t"),),
        }
        return ev.Checked(
            Evidence(verdict, at.base, at.head, findings=findings.get(verdict, ())), 0, step.tests_first
        )

    def call(self, step):
        phase, at = self.state.job.phase(step.phase), self.state.at
        self.calls["conflict" if step.conflict else phase.name] += 1
        findings = (Finding("Odd."),) if self.dice.random() < 0.2 else ()
        result = {"plan": Plan("Go."), "report": Report(findings=findings)}.get(phase.result)
        if phase.writes:
            result, at = Work(gave_up="No." if self.dice.random() < 0.03 else None), self.changed()
        if phase.result == "review":
            result = self.review(phase, findings)
        return ev.Called(phase.name, "a", result, at, Usage(100))

    def review(self, phase, findings):
        earlier = self.reviews.setdefault(self.state.at.tree, {})
        assert self.verdicts[self.state.at.head] != "failed", "a red tree was sent to review"
        assert phase.name not in earlier, "a tree was paid for twice"
        assert "not_met" not in earlier.values(), "a second opinion was sought on a rejected tree"
        status = earlier[phase.name] = self.dice.choice(["met", "met", "met", "met", "pending", "not_met"])
        accepted = (AcceptedChange("t", "AC-1"),) if self.dice.random() < 0.5 else ()
        return Review((Judged("AC-1", status),), findings, accepted)

    def finish(self, step):
        at = self.state.branch.revision
        if step.ending.state in ("ready", "needs_review"):
            assert self.verdicts[at.head] != "failed" and at.tree != "base"
        if step.ending.state == "ready":
            options, reviews = self.state.job.options, self.reviews[at.tree]
            assert self.verdicts[at.head] in ("confirmed", "passed")
            assert set(reviews.values()) == {"met"} and reviews.keys() & {"qa", "gate"}
            assert ("judge" in reviews or not options.judge) and ("gate" in reviews or not options.ready_gate)
        return ev.Ended(step.ending)


@settings(max_examples=600)
@given(st.lists(st.tuples(OPTIONS, st.booleans()), min_size=1, max_size=4), st.integers())
def test_any_history_of_runs_kills_and_results_ends_within_its_limits(runs, seed):
    world = World(random.Random(seed))
    for options, force in runs:
        while (ending := world.run(Job(ISSUE, "main", options), force=force, kill_chance=0.02)) is None:
            force = False
        entrances = 2 if options.ready_gate else 1
        assert world.calls["loop"] <= max((options.max_iterations - 1) * entrances, 1)
        assert world.calls["conflict"] <= 3 and world.calls["spec"] <= 1 and world.calls["exec"] <= 1
        assert len(world.state.submission.window_waits) <= 2
        assert ending.reason or ending.state == "planned"


@settings(max_examples=300)
@given(OPTIONS, st.integers())
def test_running_again_with_nothing_changed_calls_no_agent(options, seed):
    world, job = World(random.Random(seed)), Job(ISSUE, "main", options)
    first = world.run(job)
    if first.state not in ("failed", "halted"):
        again = world.run(job)
        assert not world.calls and (again == first or again.state == "failed")


def test_the_random_world_reaches_every_kind_of_ending():
    job = Job(ISSUE, "main", Options(ready_gate=True))
    endings = [World(random.Random(seed)).run(job) for seed in range(300)]
    assert {ending.state for ending in endings} == {"ready", "needs_review", "blocked", "halted", "failed"}


def test_every_failure_kind_has_a_remedy():
    assert set(RETRY_POLICIES) == set(get_args(FailureKind))
