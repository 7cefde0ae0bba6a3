"""Searches for a false `ready`, lost work and leaks, among agents, people, forge faults and kills."""

import os
import shutil

import pytest
from hypothesis import HealthCheck, Phase, event, note, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from tests.soundness import actors
from tests.soundness.world import World
from tests.support.paused_runs import PausedRun

COMMANDS = [("run", "1"), ("resume", "1"), ("daemon", "--once"), ("run", "1", "--force")]
REQUESTS = ["PUT ", "POST .*/merge_requests$", "POST .*/notes$", "GET .*/merge_requests"]
MOST_CALLS = 12

commands = st.sampled_from(COMMANDS)
people = st.sampled_from(list(actors.PEOPLE))
quirks = st.sampled_from(list(actors.CODERS))
moods = st.sampled_from(["approves"] * 4 + list(actors.REVIEWERS))


class Interleavings(RuleBasedStateMachine):
    """Between two rules Earnest has ended, or waits for an agent."""

    def __init__(self, folder, path):
        super().__init__()
        self.folder, self.world = folder, World(folder, path)
        self.run = self.seen = self.deadly_request = None
        self.killed_calls, self.faults_midway, self.pushes_before_run = [], [], set()
        answer = self.world.site.answer
        self.world.site.answer = lambda request: self._watched(answer, request)

    def _watched(self, answer, request):
        """A pull request is checked at each moment at which Earnest changes the forge."""
        try:
            if request.method != "GET":
                self.world.check_pull_requests()
        except AssertionError as fault:
            self.faults_midway.append(fault)
        reply = answer(request)
        if request.method == self.deadly_request:
            self.deadly_request = None
            self.run.kill()
        return reply

    @initialize(quirk=quirks, calls=st.sampled_from([MOST_CALLS, 1, 2]))
    def begin(self, quirk, calls):
        actors.moves_the_base(self.world)
        actors.stashes(self.world)
        self.earnest_works(COMMANDS[0], quirk, "approves", calls)

    @rule(command=commands, quirk=quirks, mood=moods, calls=st.sampled_from([MOST_CALLS, 0, 1, 2]))
    def earnest_works(self, command, quirk, mood, calls):
        """The first coder and reviewer behave as given, and later ones well."""
        if self.run is None:
            self._start(command)
        for _ in range(calls):
            if self.run is None:
                break
            call = self.run.call
            if call.phase == "spec":
                call.answer(actors.say({"plan": "Add the name."}))
            elif call.phase == "qa":
                call.answer(actors.reviewers_turn(self.world, call, self.seen, mood))
                mood = "approves"
            else:
                call.answer(actors.coders_turn(self.world, quirk))
                quirk = "works"
            self._wait()

    @rule(act=people)
    def a_person_acts(self, act):
        actors.PEOPLE[act](self.world)

    @rule(act=people, command=commands, quirk=quirks, mood=moods)
    def a_person_acts_and_earnest_goes_on(self, act, command, quirk, mood):
        self.a_person_acts(act)
        self.earnest_works(command, quirk, mood, MOST_CALLS)

    @rule(request=st.sampled_from(REQUESTS), took_effect=st.booleans(), act=people, quirk=quirks)
    def the_forge_fails_for_a_run(self, request, took_effect, act, quirk):
        self.world.site.fail(request, 403, after=took_effect, times=99)
        self.a_person_acts_and_earnest_goes_on(act, COMMANDS[-1], quirk, "approves")
        self.world.site.mend()

    @rule(moment=st.sampled_from(["now", "POST", "PUT"]))
    def earnest_is_killed(self, moment):
        """In an agent call, or just after its next request of this kind has taken effect."""
        if moment != "now":
            self.deadly_request = moment
        elif self.run:
            self.killed_calls.append(self.run.call)
            self.run.kill()
            self.run = None

    def _start(self, command):
        # On the other branch, --force would be the user's word for its checks.
        if "--force" in command and actors.is_on_lax_branch(self.world):
            command = command[:-1]
        self.pushes_before_run = set(self.world.unseen_pushes)
        self.world.site.requests.clear()
        self.run = PausedRun(self.world.project, *command, "--json")
        self._wait()

    def _wait(self):
        run, world = self.run, self.world
        if call := run.wait():
            self.seen = actors.what_it_sees(call)
            note(f"# Earnest calls {call.phase}")
        else:
            self.run = None
        if (call or run.issues) and all(request.status < 400 for request in world.site.requests):
            world.unseen_pushes -= self.pushes_before_run
        for issue in [] if call else run.issues:
            note(f"# It ends {issue['state']}, {issue['reason']}: {issue['detail']}")
            event(f"{issue['state']}, {issue['reason']}")
            assert issue["reason"] not in ("git", "internal", "commit"), issue["detail"]
            if issue["state"] == "ready":
                world.check_ready(issue["head"])
                world.check_nothing_purged_in(issue["head"])
        self.nothing_is_claimed_lost_or_leaked()

    @invariant()
    def nothing_is_claimed_lost_or_leaked(self):
        assert not self.faults_midway
        self.world.check_pull_requests()
        self.world.check_what_was_published()
        self.world.check_nothing_was_lost()

    def teardown(self):
        try:
            self.earnest_is_killed("now")
            self.world.site.mend()
            self.world.site.close(1)
            PausedRun(self.world.project, "clean").wait()
            self.world.check_nothing_was_lost()
        finally:
            for call in self.killed_calls:
                call.abandon()
            self.world.site.shut_down()
        shutil.rmtree(self.folder)


def search(tmp_path_factory, path, number, stories, steps):
    """A story takes seconds, so a failing one is shown as it is, and not shrunk."""

    @seed(number)
    def machine():
        return Interleavings(tmp_path_factory.mktemp("story"), path)

    limits = settings(
        max_examples=stories,
        stateful_step_count=steps,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(machine, settings=limits)


def test_no_interleaving_gives_a_false_ready_loses_work_or_leaks(tmp_path_factory, clean_path):
    search(tmp_path_factory, clean_path, 1, stories=5, steps=8)


@pytest.mark.slow
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("number", os.environ.get("SEARCH_SEEDS", "2 3 4 5").split())
def test_nor_does_any_in_a_long_search(tmp_path_factory, clean_path, number):
    search(tmp_path_factory, clean_path, int(number), stories=25, steps=14)
