"""Leases executors for one call at a time, so that no issue holds one while it waits."""

import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Sequence, Set
from contextlib import asynccontextmanager
from itertools import count, takewhile

import anyio

from earnest.agents.roster import policy
from earnest.agents.roster.policy import Exclusion
from earnest.agents.roster.store import Store
from earnest.config.schema import Executor, roles_of
from earnest.core.failures import Failure
from earnest.core.phases import Role
from earnest.core.record import Record
from earnest.errors import EarnestError

_POLL_SECONDS = 0.1
_PROBE_EVERY = 15
_PROBE_TIMEOUT = 5


class FailoverResult(Record, frozen=True):
    """A call's failure, and whether another executor can take over."""

    failure: Failure
    """The failure to act on. If no executor is left in the role, it has the time when the first returns."""
    replaceable: bool
    """The executor is now excluded, and another can serve."""


class Roster:
    """Share one among the issues of a run: it remembers billing and auth failures, which are not stored."""

    def __init__(
        self, executors: Sequence[Executor], default_slots: int, *, clock: Callable[[], float] = time.time
    ) -> None:
        self.executors = tuple(executor for executor in executors if not executor.disabled)
        self._default_slots = default_slots
        self._clock = clock
        self._store = Store.of_user()
        self._out_for_this_run: dict[str, Exclusion] = {}
        self._rate_limited_at: dict[str, list[float]] = defaultdict(list)
        self._probed_at: dict[str, float] = {}
        self._last_leased: dict[str, int] = {}
        self._leases = count(1)

    def require(self, roles: Iterable[Role]) -> None:
        if missing := [role for role in dict.fromkeys(roles) if not self._with_role(role)]:
            raise EarnestError(
                f"No executor has the role {' or '.join(missing)}.",
                "Add it to an executor's `roles`, or add an executor that has it.",
            )

    async def available(self, role: Role) -> list[Executor]:
        """The executors in the role that are not excluded, busy or not. Raises if there is none."""
        await self._probe(role)
        out = self._out(role)
        if available := [executor for executor in self._with_role(role) if executor.id not in out]:
            return available
        failure = policy.exhaustion(role, list(out.values()))
        raise EarnestError(failure.message, kind=failure.kind, resets_at=failure.resets_at)

    @asynccontextmanager
    async def lease(
        self,
        role: Role,
        avoid: Sequence[Set[str]] = (),
        prefer: str | None = None,
        notify: Callable[[str], None] = lambda _: None,
    ) -> AsyncIterator[Executor]:
        """Waits for a slot, and raises once all in the role are excluded. `prefer` only breaks ties."""
        self.require([role])
        while True:
            wanted = policy.in_order(await self.available(role), role, avoid, prefer, self._last_leased)
            for executor in wanted:
                with self._store.slot(executor.id, self._pools(executor, role)) as taken:
                    if taken:
                        self._last_leased[executor.id] = next(self._leases)
                        yield executor
                        return
            busy = " or ".join(sorted(executor.id for executor in wanted))
            notify(f"Waiting for a free slot of {busy}. All of your runs share an executor's `slots`.")
            await anyio.sleep(_POLL_SECONDS)

    def report(self, executor: Executor, role: Role, failure: Failure) -> FailoverResult:
        """Takes note of a failed call, and keeps the executor out if the failure calls for that."""
        now = self._clock()
        failure = policy.with_reset_time(failure, executor, now)
        if failure.kind == "rate_limit":
            self._rate_limited_at[executor.id].append(now)
        recent = sum(now - at <= policy.RATE_LIMIT_WINDOW for at in self._rate_limited_at[executor.id])
        exclusion = policy.exclusion_after(failure, executor, now, recent)
        others = {other.id for other in self._with_role(role)} - {executor.id}
        another_can_serve = bool(others - self._out(role).keys())
        if exclusion is None or (policy.is_temporary(exclusion) and not another_can_serve):
            return FailoverResult(failure, replaceable=False)
        self._exclude(exclusion)
        out = self._out(role)
        if executor.id in out and others and not another_can_serve:
            failure = policy.exhaustion(role, [out.pop(executor.id), *out.values()])
            return FailoverResult(failure, replaceable=False)
        return FailoverResult(failure, replaceable=executor.id in out and another_can_serve)

    def is_stand_in(self, executor: Executor, role: Role, avoid: Sequence[Set[str]] = ()) -> bool:
        """Whether one that would be asked before it is excluded."""
        usual = policy.in_order(self._with_role(role), role, avoid, None, {})
        before = takewhile(lambda other: other.id != executor.id, usual)
        return not self._out(role).keys().isdisjoint(other.id for other in before)

    def exclusion_of(self, executor: Executor) -> Exclusion | None:
        return policy.standing(self._recorded(executor), executor, self._clock())

    def slots_of(self, executor: Executor) -> int:
        return executor.slots or self._default_slots

    def _with_role(self, role: Role) -> list[Executor]:
        return [executor for executor in self.executors if role in roles_of(executor)]

    def _pools(self, executor: Executor, role: Role) -> dict[str, int]:
        coding = {"coder": executor.coder_slots} if role == "coder" and executor.coder_slots else {}
        return {**coding, "slot": self.slots_of(executor)}

    def _recorded(self, executor: Executor) -> list[Exclusion]:
        own = self._out_for_this_run.get(executor.id)
        return [*([own] if own else []), *self._store.exclusions(executor.id)]

    def _out(self, role: Role) -> dict[str, Exclusion]:
        candidates, now = self._with_role(role), self._clock()
        out = {}
        for executor in candidates:
            binding = [
                e for e in self._recorded(executor) if len(candidates) > 1 or not policy.is_temporary(e)
            ]
            if exclusion := policy.standing(binding, executor, now):
                out[executor.id] = exclusion
        return out

    def _exclude(self, exclusion: Exclusion) -> None:
        self._probed_at[exclusion.executor] = self._clock()
        self._rate_limited_at[exclusion.executor].clear()
        if exclusion.until is None:
            self._out_for_this_run[exclusion.executor] = exclusion
        else:
            self._store.exclude(exclusion)

    async def _probe(self, role: Role) -> None:
        for executor in self._with_role(role):
            if not executor.health or self._clock() - self._probed_at.get(executor.id, 0) < _PROBE_EVERY:
                continue
            if any(policy.awaits_health(e, executor) for e in self._recorded(executor)):
                self._probed_at[executor.id] = self._clock()
                if await _is_healthy(executor.health):
                    self._store.lift(executor.id, "outage")


async def _is_healthy(url: str) -> bool:
    import httpx

    with anyio.move_on_after(_PROBE_TIMEOUT):
        try:
            async with httpx.AsyncClient() as client, client.stream("GET", url) as response:
                return response.is_success
        except (httpx.HTTPError, httpx.InvalidURL):
            return False
    return False
