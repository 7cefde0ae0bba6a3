"""The work and the predicate of a job that gives them as a prompt and a shell command."""

import re
import subprocess
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from earnest.config.phases import registry
from earnest.core.events import AgentStarted
from earnest.core.failures import Failure
from earnest.engine.agent_call import AgentCall, CallObserver
from earnest.engine.agent_retry import RetryingCaller
from earnest.engine.bases import Base
from earnest.engine.context import RunContext
from earnest.engine.prompts import template_for
from earnest.errors import EarnestError
from earnest.journal.log_files import log_folder
from earnest.queue.job import Predicate, QueueJob, QueueTask, Worked
from earnest.queue.model import COSTS_A_TRY, PLACEHOLDER, command_for, could_not_run, key_of
from earnest.system.launcher import Command
from earnest.system.redaction import redact
from earnest.text.terminal import printable

_SHOWN_OUTPUT = 1500

Undo = Callable[[], Awaitable[None]]
Worker = Callable[[QueueTask, Undo], Awaitable[Worked | None]]
"""Gives None if the queue stopped before the item had a fair try."""


@dataclass(frozen=True)
class _Reporter(CallObserver):
    item: str
    job: QueueJob

    def agent_started(self, agent: AgentStarted) -> None:
        if not agent.session:
            self.job.say(f"{self.item}: {agent.executor} is working")

    def activity(self, line: str) -> None:
        self.job.on_stream(f"{self.item} | {redact(line)}")


def work_of(context: RunContext, base: Base, job: QueueJob, caller: RetryingCaller) -> Worker:
    prompt = job.work
    if not isinstance(prompt, str):
        return lambda task, _: prompt(task)
    phase = registry(context.settings)["work"]
    context.roster.require([phase.role])
    for executor in context.roster.executors:
        template_for(phase, executor)

    async def work(task: QueueTask, undo: Undo) -> Worked | None:
        async def start_over(failure: Failure) -> None:
            job.say(f"{task.item}: was held up ({failure.kind}), which costs it no try")
            await undo()

        item = printable(task.item)
        facts = {
            "job": printable(prompt).replace(PLACEHOLDER, item),
            "item": item,
            "done_when": printable(command_for(job.done, task.item)) if isinstance(job.done, str) else None,
            "last_try": task.problem,
            "instructions": base.instructions,
            "checks": base.rules.checks,
        }
        variables, reporter = {"EARNEST_ITEM": task.item}, _Reporter(item, job)
        agent_call = AgentCall(
            phase,
            _subject(job, task),
            task.folder,
            facts,
            variables,
            services=base.rules.services,
            observer=reporter,
        )
        answer = await caller.call(agent_call, COSTS_A_TRY, start_over)
        if answer.failure is None:
            gave_up = answer.result.gave_up
            return Worked(f"The agent gave up: {gave_up}" if gave_up else answer.result.summary)
        if answer.failure.kind in COSTS_A_TRY and not answer.replaceable:
            return Worked(f"The agent failed ({answer.failure.kind}): {answer.failure.message}")
        return None

    return work


def predicate_of(context: RunContext, job: QueueJob) -> Predicate:
    if not isinstance(job.done, str):
        return job.done
    template = job.done
    _require_syntax(template)
    if PLACEHOLDER not in template and "EARNEST_ITEM" not in template:
        context.notify(
            "The predicate names no {item}. Unless it reads $EARNEST_ITEM, all items get the same answer."
        )

    async def why_not_done(task: QueueTask) -> str | None:
        script, timeout = command_for(template, task.item), context.settings.run.timeout
        log = log_folder(context.repository.state_dir, _subject(job, task)) / "done.log"
        variables = {"EARNEST_ITEM": task.item}
        ended = await context.launcher.run(
            Command(["sh", "-c", script], task.folder, log, timeout, variables, writable=[task.folder])
        )
        ending = f"did not end within {timeout} s" if ended.timed_out else f"exits {ended.exit_code}"
        problem = f"`{script}` {ending}.\n{ended.tail[-_SHOWN_OUTPUT:]}".rstrip()
        if task.round == 0 and (
            could_not_run(template, task.item, ended.exit_code, ended.stderr_tail)
            or _misses_a_file(template, ended.stderr_tail, context.repository.root, task.folder)
        ):
            raise EarnestError(
                f"The predicate cannot run: {printable(problem)}",
                "It runs in a fresh worktree: commit its script, or install its program or make it in setup.",
            )
        return None if ended.exit_code == 0 else problem

    return why_not_done


def _misses_a_file(template: str, complaint: str, checkout: Path, shard: Path) -> bool:
    """As `python check.py` does while that script is in the user's checkout alone."""
    named = [word for word in re.findall(r"[\w./-]{1,200}", template) if word.removeprefix("./") in complaint]
    return any((checkout / word).is_file() and not (shard / word).exists() for word in named)


def _require_syntax(template: str) -> None:
    """`-n` has the shell read the command and run none of it."""
    read = subprocess.run(["sh", "-n", "-c", command_for(template, "item")], capture_output=True, check=False)
    if read.returncode:
        raise EarnestError(
            f"The predicate cannot run: {read.stderr.decode(errors='replace').strip()}",
            "Give a command that `sh` can read.",
        )


def _subject(job: QueueJob, task: QueueTask) -> str:
    return f"queue-{job.name}/{key_of(task.item)}"
