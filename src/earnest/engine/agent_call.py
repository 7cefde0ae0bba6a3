"""One call to one agent: lease an executor, write the prompt, run it, check the result."""

import time
from collections.abc import AsyncIterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from earnest.agents.catalog import CATALOG, harness_for
from earnest.agents.harness import Reply, Request
from earnest.agents.roster import effort_for
from earnest.config.schema import Executor
from earnest.core.agent_results import RESULT_TYPES
from earnest.core.effort import escalated
from earnest.core.events import Engaged
from earnest.core.failures import Failure
from earnest.core.phases import Phase
from earnest.core.result_schema import parse_result, schema_of
from earnest.core.retry import over_budget
from earnest.core.usage import Usage
from earnest.engine.context import Engine
from earnest.engine.prompts import render_prompt
from earnest.errors import EarnestError
from earnest.system.files import write_atomically
from earnest.system.ports import reserve_port
from earnest.system.redaction import redact


class Observer:
    """Hears a call as it goes. This one ignores it."""

    def engaged(self, engagement: Engaged) -> None:
        pass

    def activity(self, line: str) -> None:
        pass

    def text(self, message: str) -> None:
        pass

    def inbox(self) -> AsyncIterator[str] | None:
        return None


@dataclass(frozen=True)
class Errand:
    phase: Phase
    subject: str
    """Names the folder of its logs."""
    tree: Path
    facts: Mapping[str, Any]
    """For the prompt's template."""
    variables: Mapping[str, str] = field(default_factory=dict)
    shape: type | None = None
    """The result's type, where that is not the phase's own."""
    escalate: bool = False
    avoid: Sequence[Set[str]] = ()
    """Groups of executors to pass over while another can serve, the least wanted first."""
    earlier: Engaged | None = None
    """An attempt at the same call, whose conversation goes on if the same executor takes it."""
    dollars_left: float | None = None
    observer: Observer = field(default_factory=Observer)


@dataclass(frozen=True)
class Answer:
    executor: str | None = None
    result: Any = None
    failure: Failure | None = None
    replaceable: bool = False
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0
    text: str = ""


async def ask(engine: Engine, errand: Errand) -> Answer:
    """A failure is part of the answer, since even a failed call has a cost."""
    role, earlier, options = errand.phase.role, errand.earlier, engine.settings.run
    prefer = earlier.executor if earlier else None
    try:
        async with engine.roster.lease(role, errand.avoid, prefer, engine.say_once) as executor:
            if spent := over_budget(engine.spent, options.run_budget, options.run_max_cost, "This run"):
                return Answer(failure=spent)
            started = time.monotonic()
            reply = await _call(engine, errand, executor)
            engine.spent += reply.usage
            return _answer(engine, errand, executor, reply, round(time.monotonic() - started, 3))
    except EarnestError as error:
        return Answer(failure=Failure.of(error))


def _answer(engine: Engine, errand: Errand, executor: Executor, reply: Reply, seconds: float) -> Answer:
    result, failure, replaceable = None, None, False
    if reply.failure:
        setback = engine.roster.report(executor, errand.phase.role, reply.failure)
        failure, replaceable = setback.failure, setback.replaceable
    else:
        try:
            result = parse_result(_shape(errand), reply.result)
        except EarnestError as error:
            failure = Failure.of(error)
    return Answer(executor.id, result, failure, replaceable, reply.usage, seconds, reply.text[-2000:])


def _shape(errand: Errand) -> type:
    return errand.shape or RESULT_TYPES[errand.phase.result]


def _engagement(errand: Errand, executor: Executor) -> Engaged:
    phase, earlier = errand.phase, errand.earlier
    effort = phase.effort or effort_for(executor, phase.role)
    session = earlier.session if earlier and earlier.executor == executor.id else None
    plain = Engaged(
        phase.name,
        executor.id,
        phase.model or executor.model,
        effort,
        session=session,
        steers=CATALOG[executor.harness].steers,
    )
    if errand.escalate and escalated(effort) != effort:
        return replace(plain, effort=escalated(effort), escalated_from=effort or "unset")
    return plain


async def _call(engine: Engine, errand: Errand, executor: Executor) -> Reply:
    phase, observer, settings = errand.phase, errand.observer, engine.settings
    servers = {name: settings.mcp_servers[name] for name in phase.mcp if settings.run.mcp}
    engagement, max_cost = _engagement(errand, executor), _dollars_left(engine, errand)
    traits, wishes = CATALOG[executor.harness], replace(executor, effort=engagement.effort)
    for sentence in traits.unenforceable(wishes, mcp=bool(servers), dollars=max_cost is not None):
        engine.say_once(sentence)
    stem = _next_log(engine.log_folder(errand.subject), phase.name)
    with reserve_port() as port:
        prompt = render_prompt(phase, executor, {**errand.facts, "port": port})
        write_atomically(Path(f"{stem}.prompt.md"), redact(prompt), durable=False)
        observer.engaged(engagement)
        protocol = {"EARNEST_PHASE": phase.announced_as or phase.name, "EARNEST_ROLE": phase.role}
        request = Request(
            executor=executor,
            launcher=engine.launcher,
            prompt=prompt,
            schema=schema_of(_shape(errand)),
            tree=errand.tree,
            writes=phase.writes,
            runs_programs=phase.runs_programs,
            timeout=settings.run.timeout,
            transcript=Path(f"{stem}.log"),
            env={**protocol, "EARNEST_PORT": str(port), **errand.variables},
            model=engagement.model,
            effort=engagement.effort,
            max_cost=max_cost,
            mcp_servers=servers,
            session=engagement.session,
            inbox=observer.inbox(),
            on_session=lambda session: observer.engaged(replace(engagement, session=session)),
            on_activity=observer.activity,
            on_text=observer.text,
        )
        return await harness_for(executor.harness).call(request)


def _dollars_left(engine: Engine, errand: Errand) -> float | None:
    limit = engine.settings.run.run_max_cost
    left = (errand.dollars_left, None if limit is None else limit - engine.spent.cost_usd)
    return min((dollars for dollars in left if dollars is not None), default=None)


def _next_log(folder: Path, phase: str) -> Path:
    """Names sort by time, and stay apart when calls share a folder."""
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    return folder / f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(seconds))}.{nanoseconds // 1000:06}-{phase}"
