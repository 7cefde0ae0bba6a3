"""The core against arbitrary results, kills and steering: no code before approval, and no request dropped."""

import random
from dataclasses import dataclass, field

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from earnest.core import events as ev
from earnest.core.agent_results import Judged, Plan, Question, Review
from earnest.core.job import Job
from earnest.core.waits import is_waiting, open_questions
from tests.core.test_next_step import ISSUE, OPTIONS, World


@dataclass
class SteeredWorld(World):
    """Keeps its own account of what a person has asked for and allowed."""

    unread: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    met: dict = field(default_factory=dict)
    must_wait: bool = False

    def comments(self, step):
        while self.unread:
            self.request(self.unread.pop(0))
        return ev.CommentsRead()

    def request(self, text):
        self.record(ev.Requested(text, "feedback", text, is_criterion=True))

    def ask_for_change(self, by_comment):
        self.requests.append(text := f"Request {len(self.requests)}")
        self.unread.append(text) if by_comment else self.request(text)

    def reply(self):
        if is_waiting(self.state) and open_questions(self.state):
            self.record(ev.Answered("answer", "Yes."))
        elif is_waiting(self.state):
            self.record(ev.Approved("approval"))
            self.must_wait = False

    def call(self, step):
        assert not is_waiting(self.state), "waiting was paid for"
        is_work = self.state.job.phase(step.phase).stage != "plan" and not step.conflict
        assert not (is_work and self.must_wait), "it was not approved"
        if self.dice.random() < 0.1:
            self.ask_for_change(by_comment=True)
        called = super().call(step)
        asks = isinstance(called.result, Plan) and self.dice.random() < 0.3
        return replace(called, result=Plan("Go.", questions=(Question("Which?"),))) if asks else called

    def review(self, phase, findings):
        said = {c: "met" if self.dice.random() < 0.9 else "not_met" for c in self.state.criteria}
        self.met[self.state.at.tree, len(said)] = {c.text for c, status in said.items() if status == "met"}
        return Review(tuple(Judged(c.id, status) for c, status in said.items()))

    def finish(self, step):
        if step.ending.state == "ready":
            assert self.met[self.state.at.tree, len(self.requests) + 1] >= set(self.requests)
        return ev.Ended(step.ending)


def play(runs, seed, approve_plan):
    world, endings = SteeredWorld(random.Random(seed), must_wait=approve_plan), []
    for number, (options, force) in enumerate(runs):
        job = Job(ISSUE, "main", replace(options, approve_plan=approve_plan and number == 0), steerable=True)
        endings.append(world.run(job, force=force, kill_chance=0.02))
        if world.dice.random() < 0.7:
            world.reply()
        if world.dice.random() < 0.3:
            world.ask_for_change(by_comment=world.dice.random() < 0.5 and world.state.branch.name)
    return endings


@settings(max_examples=300)
@given(
    st.lists(st.tuples(OPTIONS, st.sampled_from([False] * 4 + [True])), min_size=2, max_size=6),
    st.integers(),
    st.booleans(),
)
def test_any_history_of_steering_is_obeyed(runs, seed, approve_plan):
    play(runs, seed, approve_plan)


def test_the_steered_world_reaches_every_wait_and_delivery():
    runs = [(Job(ISSUE, "main").options, False)] * 4
    reasons = {ending.reason for seed in range(40) for ending in play(runs, seed, True) if ending}
    assert reasons >= {"QUESTIONS", "AWAITING_APPROVAL", "READY_FOR_MERGE"}
