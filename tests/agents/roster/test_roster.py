import subprocess
import sys
import threading
from contextlib import AsyncExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import anyio
import pytest

from earnest.agents.roster import FailoverResult, Roster, effort_for
from earnest.agents.roster.policy import Exclusion
from earnest.agents.roster.store import Store
from earnest.config.schema import Cooldown, Executor
from earnest.core.failures import Failure
from earnest.errors import EarnestError

pytestmark = pytest.mark.anyio
NOW = 1_800_000_000


def executor(name, **fields):
    return Executor(name, fields.pop("harness", "claude"), **fields)


A, B = executor("a"), executor("b", priority=2)


class Clock:
    now = NOW

    def roster(self, *executors):
        return Roster(executors, 1, clock=lambda: self.now)


@pytest.fixture(autouse=True)
def clock(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    return Clock()


async def leased(roster, role="coder", **wishes):
    async with roster.lease(role, **wishes) as executor:
        return executor.id


async def refusal(roster, role="coder"):
    with pytest.raises(EarnestError) as refused:
        await leased(roster, role)
    return refused.value


async def waits(roster, role="coder", **wishes):
    with anyio.move_on_after(0.02) as scope:
        await leased(roster, role, **wishes)
    return scope.cancelled_caught


async def test_priority_by_role_comes_first(clock):
    roster = clock.roster(executor("a", priority={"default": 3, "judge": 1}), B)
    assert [await leased(roster, role, prefer="a") for role in ("coder", "coder", "judge")] == ["b", "b", "a"]


async def test_equals_take_turns_unless_one_is_preferred(clock):
    roster = clock.roster(A, executor("b"))
    assert [await leased(roster) for _ in range(3)] == ["a", "b", "a"]
    assert await leased(roster, prefer="a") == "a"


def test_effort_is_by_role_with_a_default():
    by_role = executor("a", effort={"default": "low", "coder": "max"})
    assert [effort_for(by_role, "coder"), effort_for(by_role, "judge")] == ["max", "low"]
    assert effort_for(A, "coder") is None


async def test_a_role_that_nobody_has_is_a_mistake_in_the_configuration(clock):
    roster = clock.roster(
        executor("api", harness="openai"), executor("b", roles=("coder", "judge"), coder_slots=0)
    )
    roster.require(["planner", "judge"])
    with pytest.raises(EarnestError, match="role coder or verifier"):
        roster.require(["coder", "verifier"])
    assert (await refusal(roster)).kind == "config"


async def test_work_spills_over_when_slots_are_full_and_then_waits(clock):
    roster = clock.roster(A, B)
    async with roster.lease("coder") as first, roster.lease("coder") as second:
        assert (first, second) == (A, B)
        assert await waits(roster)
    assert await leased(roster) == "a"


async def test_coder_slots_keep_a_place_for_other_roles(clock):
    roster = clock.roster(executor("a", slots=2, coder_slots=1))
    async with roster.lease("coder"):
        assert await waits(roster)
        assert await leased(roster, "reviewer") == "a"


async def test_a_reviewer_waits_for_another_and_is_the_coder_only_as_a_last_resort(clock):
    roster = clock.roster(A, B)
    async with roster.lease("reviewer", avoid=[{"a"}]) as reviewer:
        assert reviewer == B
        assert await waits(roster, "reviewer", avoid=[{"a"}])
    roster.report(B, "reviewer", Failure("auth"))
    assert await leased(roster, "reviewer", avoid=[{"a"}]) == "a"


async def test_a_slot_holds_across_processes_and_a_crash_frees_it(clock):
    script = (
        "from earnest.agents.roster.store import Store\n"
        "with Store.of_user().slot('a', {'slot': 1}) as taken:\n    print(taken, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], text=True, **pipes) as other:
        assert other.stdout.readline() == "True\n"
        assert await waits(clock.roster(A))
        other.kill()
    assert await leased(clock.roster(A)) == "a"


async def test_a_pause_reaches_a_caller_that_is_waiting(clock):
    roster, served = clock.roster(A, B), []

    async def wait():
        served.append(await leased(roster))

    async with anyio.create_task_group() as tasks, AsyncExitStack() as held:
        for _ in range(2):
            await held.enter_async_context(roster.lease("coder"))
        tasks.start_soon(wait)
        await anyio.wait_all_tasks_blocked()
        Store.of_user().exclude(Exclusion("a", "paused"))
    assert served == ["b"]


@pytest.mark.parametrize(
    ("failure", "returns"),
    [
        (Failure("usage_limit", "m", NOW + 50), NOW + 50),
        (Failure("usage_limit", "m"), NOW + 7200),
        (Failure("usage_limit", "m", NOW * 1000), NOW + 7200),
    ],
)
async def test_a_usage_limit_holds_for_every_run_until_it_resets(clock, failure, returns):
    a = executor("a", cooldown=Cooldown(usage_limit="2h"))
    assert clock.roster(a, B).report(a, "coder", failure) == FailoverResult(
        Failure("usage_limit", "m", returns), True
    )
    clock.now = returns - 1
    assert await leased(clock.roster(a, B)) == "b"
    alone = await refusal(clock.roster(a))
    assert (alone.kind, alone.resets_at) == ("usage_limit", returns)
    clock.now = returns
    assert await leased(clock.roster(a, B)) == "a"


async def test_another_takes_over_from_a_limit_that_should_just_have_lifted(clock):
    roster = clock.roster(A, B)
    assert roster.report(A, "coder", Failure("usage_limit", resets_at=NOW - 20)).replaceable
    assert [await leased(roster), await leased(clock.roster(A))] == ["b", "a"]
    clock.now += 60
    assert await leased(roster) == "a"


@pytest.mark.parametrize(
    "last", [Failure("usage_limit", resets_at=NOW + 900), Failure("billing", "no credit")]
)
async def test_when_all_are_out_the_earliest_return_counts(clock, last):
    roster = clock.roster(A, B)
    roster.report(A, "coder", Failure("usage_limit", resets_at=NOW + 100))
    failover = roster.report(B, "coder", last)
    assert (failover.replaceable, failover.failure.kind, failover.failure.resets_at) == (
        False,
        "usage_limit",
        NOW + 100,
    )
    assert last.message in failover.failure.message
    assert (await refusal(roster)).resets_at == NOW + 100


@pytest.mark.parametrize("kind", ["billing", "auth"])
async def test_billing_and_auth_exclude_for_this_run_only(clock, kind):
    roster = clock.roster(A)
    assert roster.report(A, "coder", Failure(kind)) == FailoverResult(Failure(kind), False)
    refused = await refusal(roster)
    assert (refused.kind, refused.resets_at) == (kind, None)
    assert await leased(clock.roster(A)) == "a"


async def test_a_pause_outlasts_a_limit_and_says_how_to_end_it(clock):
    Store.of_user().exclude(Exclusion("a", "paused"))
    clock.roster(A).report(A, "coder", Failure("usage_limit"))
    refused = await refusal(clock.roster(A))
    assert (refused.kind, refused.resets_at) == ("usage_limit", None)
    assert "earnest roster resume" in str(refused)


@pytest.mark.parametrize("kind", ["timeout", "agent_error", "no_result", "turn_cap", "context_overflow"])
async def test_poor_work_never_excludes(clock, kind):
    roster = clock.roster(A, B)
    assert not any(roster.report(A, "coder", Failure(kind)).replaceable for _ in range(5))
    assert await leased(roster) == "a"


async def test_it_takes_three_rate_limits_within_ten_minutes(clock):
    roster, outcomes = clock.roster(A, B), []
    for clock.now in (NOW, NOW + 400, NOW + 601, NOW + 700):
        outcomes.append(roster.report(A, "coder", Failure("rate_limit")).replaceable)
    assert outcomes == [False, False, False, True]
    assert roster.exclusion_of(A).until == NOW + 700 + 600


async def test_an_outage_excludes_only_where_another_can_serve(clock):
    roster = clock.roster(A, B)
    assert roster.report(A, "coder", Failure("outage")).replaceable
    assert roster.report(B, "coder", Failure("outage")) == FailoverResult(Failure("outage"), False)
    assert (await leased(roster), await leased(clock.roster(A))) == ("b", "a")
    clock.now += 300
    assert await leased(roster) == "a"


async def test_with_a_health_url_only_a_good_answer_ends_an_outage(clock):
    answers = [503, 200]

    class Health(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(answers.pop(0))
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Health) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        a = executor("a", health=f"http://127.0.0.1:{server.server_port}/")
        roster, served = clock.roster(a, B), []
        roster.report(a, "coder", Failure("outage"))
        for clock.now in (NOW + 14, NOW + 1000, NOW + 1014, NOW + 1015):
            served.append(await leased(roster))
        server.shutdown()
    assert (served, answers) == (["b", "b", "b", "a"], [])


def test_writers_at_once_lose_nothing():
    store, names = Store.of_user(), ["a", "A", "../a", "x" * 300, "größe"]
    wanted = [Exclusion(name, cause, 1) for name in names for cause in ("paused", "outage")]
    threads = [threading.Thread(target=store.exclude, args=[exclusion]) for exclusion in wanted * 2]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [exclusion for name in names for exclusion in store.exclusions(name)] == wanted
    assert len(list(store.root.iterdir())) == len(names)
