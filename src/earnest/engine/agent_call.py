"""One call to one agent: lease an executor, write the prompt, run it, check the result."""

import time
from collections.abc import AsyncIterator, Mapping, Sequence, Set
from contextlib import AbstractAsyncContextManager, nullcontext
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
from earnest.core.events import AgentStarted
from earnest.core.failures import Failure
from earnest.core.phases import Phase
from earnest.core.record import digest
from earnest.core.result_schema import ANY_CHOICE, SchemaChoices, parse_result, schema_of
from earnest.core.retry import over_budget
from earnest.core.services import Service
from earnest.core.usage import Usage
from earnest.engine.context import RunContext
from earnest.engine.prompts import render_prompt
from earnest.errors import EarnestError
from earnest.git.user_refs import keeping_user_refs
from earnest.journal.log_files import log_folder
from earnest.system.files import write_atomically
from earnest.system.launcher import Launcher
from earnest.system.ports import reserve_port
from earnest.system.redaction import redact
from earnest.system.services import running_services


class CallObserver:
    """Receives a call's progress. This base class ignores it."""

    def agent_started(self, agent: AgentStarted) -> None:
        pass

    def activity(self, line: str) -> None:
        pass

    def text(self, message: str) -> None:
        pass

    def inbox(self) -> AsyncIterator[str] | None:
        return None


@dataclass(frozen=True)
class AgentCall:
    """What one agent call is to do."""

    phase: Phase
    subject: str
    """Names the folder of its logs."""
    tree: Path
    facts: Mapping[str, Any]
    """The values for the prompt's template."""
    variables: Mapping[str, str] = field(default_factory=dict)
    shape: type | None = None
    """The result's type, where that is not the phase's own."""
    choices: SchemaChoices = ANY_CHOICE
    escalate: bool = False
    avoid: Sequence[Set[str]] = ()
    """Groups of executors to pass over while another can serve, the least wanted first."""
    earlier: AgentStarted | None = None
    """An attempt at the same call, whose conversation goes on if the same executor takes it."""
    dollars_left: float | None = None
    services: Sequence[Service] = ()
    """Started for the call, if its phase may run programs."""
    observer: CallObserver = field(default_factory=CallObserver)


@dataclass(frozen=True)
class CallResult:
    """An agent call's result or failure, with its cost."""

    executor: str | None = None
    result: Any = None
    failure: Failure | None = None
    replaceable: bool = False
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0
    text: str = ""
    denied: tuple[str, ...] = ()


async def call_agent(context: RunContext, agent_call: AgentCall) -> CallResult:
    """Makes one agent call. A failure is returned and not raised, since a failed call has a cost too."""
    role, earlier, options = agent_call.phase.role, agent_call.earlier, context.settings.run
    prefer = earlier.executor if earlier else None
    try:
        async with context.roster.lease(role, agent_call.avoid, prefer, context.notify_once) as executor:
            if spent := over_budget(context.spent, options.run_budget, options.run_max_cost, "This run"):
                return CallResult(failure=spent)
            started = time.monotonic()
            async with (
                _guarding_refs(context, agent_call),
                _services(context, agent_call, executor) as launcher,
            ):
                reply = await _call(context, agent_call, executor, launcher)
            context.spent += reply.usage
            return _result(context, agent_call, executor, reply, round(time.monotonic() - started, 3))
    except EarnestError as error:
        return CallResult(failure=Failure.of(error))


def _services(
    context: RunContext, agent_call: AgentCall, executor: Executor
) -> AbstractAsyncContextManager[Launcher]:
    phase = agent_call.phase
    runs_programs = (phase.writes or phase.runs_programs) and CATALOG[executor.harness].reads_files
    logs = log_folder(context.repository.state_dir, agent_call.subject)
    services = agent_call.services if runs_programs else ()
    # The call is paid for, so its result stands even if the agent has stopped a service.
    return running_services(services, context.launcher, agent_call.tree, logs, must_last=False)


def _guarding_refs(context: RunContext, agent_call: AgentCall) -> AbstractAsyncContextManager[None]:
    """Without a sandbox, protects the user's stash and branches, which all worktrees share."""
    if context.launcher.confines:
        return nullcontext()
    record = context.repository.state_dir / "refs-before" / f"{digest(agent_call.subject)}.json"
    return keeping_user_refs(context.repository, record, context.notify)


def _result(
    context: RunContext, agent_call: AgentCall, executor: Executor, reply: Reply, seconds: float
) -> CallResult:
    result, failure, replaceable = None, None, False
    if reply.failure:
        failover = context.roster.report(executor, agent_call.phase.role, reply.failure)
        failure, replaceable = failover.failure, failover.replaceable
    else:
        try:
            result = parse_result(_shape(agent_call), reply.result)
        except EarnestError as error:
            failure = Failure.of(error)
    return CallResult(
        executor.id, result, failure, replaceable, reply.usage, seconds, reply.text[-2000:], reply.denied
    )


def _shape(agent_call: AgentCall) -> type:
    return agent_call.shape or RESULT_TYPES[agent_call.phase.result]


def _agent_for(context: RunContext, agent_call: AgentCall, executor: Executor) -> AgentStarted:
    phase, earlier = agent_call.phase, agent_call.earlier
    effort = phase.effort or effort_for(executor, phase.role)
    session = earlier.session if earlier and earlier.executor == executor.id else None
    # A phase's model was chosen for the executor that usually serves it, and another may not have it.
    has_phases_model = phase.model and not context.roster.is_stand_in(executor, phase.role, agent_call.avoid)
    plain = AgentStarted(
        phase.name,
        executor.id,
        phase.model if has_phases_model else executor.model,
        effort,
        session=session,
        steers=CATALOG[executor.harness].steers,
    )
    if agent_call.escalate and escalated(effort) != effort:
        return replace(plain, effort=escalated(effort), escalated_from=effort or "unset")
    return plain


async def _call(context: RunContext, agent_call: AgentCall, executor: Executor, launcher: Launcher) -> Reply:
    phase, observer, settings = agent_call.phase, agent_call.observer, context.settings
    servers = {name: settings.mcp_servers[name] for name in phase.mcp if settings.run.mcp}
    agent, max_cost = _agent_for(context, agent_call, executor), _dollars_left(context, agent_call)
    traits, wishes = CATALOG[executor.harness], replace(executor, effort=agent.effort)
    for sentence in traits.unenforceable(wishes, mcp=bool(servers), dollars=max_cost is not None):
        context.notify_once(sentence)
    stem = _next_log(log_folder(context.repository.state_dir, agent_call.subject), phase.name)
    with reserve_port() as port:
        prompt = render_prompt(phase, executor, {**agent_call.facts, "port": port})
        write_atomically(Path(f"{stem}.prompt.md"), redact(prompt), durable=False)
        observer.agent_started(agent)
        protocol = {"EARNEST_PHASE": phase.announced_as or phase.name, "EARNEST_ROLE": phase.role}
        request = Request(
            executor=executor,
            launcher=launcher,
            prompt=prompt,
            schema=schema_of(_shape(agent_call), agent_call.choices),
            tree=agent_call.tree,
            writes=phase.writes,
            runs_programs=phase.has_shell,
            timeout=settings.run.timeout,
            transcript=Path(f"{stem}.log"),
            env={**protocol, "EARNEST_PORT": str(port), **agent_call.variables},
            model=agent.model,
            effort=agent.effort,
            max_cost=max_cost,
            mcp_servers=servers,
            session=agent.session,
            inbox=observer.inbox(),
            checkout=context.repository.root,
            on_session=lambda session: observer.agent_started(replace(agent, session=session)),
            on_activity=observer.activity,
            on_text=observer.text,
        )
        return await harness_for(executor.harness).call(request)


def _dollars_left(context: RunContext, agent_call: AgentCall) -> float | None:
    limit = context.settings.run.run_max_cost
    left = (agent_call.dollars_left, None if limit is None else limit - context.spent.cost_usd)
    return min((dollars for dollars in left if dollars is not None), default=None)


def _next_log(folder: Path, phase: str) -> Path:
    """The path stem for a call's logs. Names sort by time, and are unique within a folder."""
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    return folder / f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(seconds))}.{nanoseconds // 1000:06}-{phase}"
