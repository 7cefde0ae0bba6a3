"""One small real call to an executor, through the real sandbox and result schema, for `doctor --live`."""

import secrets
from dataclasses import dataclass
from pathlib import Path

from earnest.agents.catalog import CATALOG, harness_for
from earnest.agents.harness import Request
from earnest.agents.program import scratch_folder
from earnest.config.schema import Executor, effort_for, roles_of
from earnest.core.agent_results import Review
from earnest.core.result_schema import parse_result, schema_of
from earnest.core.usage import Usage
from earnest.engine.context import RunContext
from earnest.errors import EarnestError
from earnest.git.cli import Git
from earnest.journal.log_files import log_folder

_SECONDS = 180
_SCRIPT, _PROOF = "trial.sh", "ran.txt"
_RUN = f"First run the shell command `sh {_SCRIPT}` in this folder. "
_PROMPT = (
    "This is a short test of your set-up. {run}Give this result, through your tool or schema for structured "
    "output if you have one, and otherwise as JSON on a line of its own:\n\n"
    '{{"criteria": [{{"id": "AC-1", "status": "met", "evidence": "{word}"}}]}}\n'
)


@dataclass(frozen=True)
class LiveResult:
    """The result of a successful trial call."""

    usage: Usage
    ran_a_command: bool | None
    """None if it was not asked to, because its harness or its roles run none."""
    log: Path


async def try_live(context: RunContext, executor: Executor) -> LiveResult:
    """Makes the trial call. Raises if it fails, or if its result is not the one asked for."""
    roles, word = roles_of(executor), secrets.token_hex(3)
    runs = "coder" in roles and CATALOG[executor.harness].reads_files and executor.harness != "aider"
    role = "coder" if runs else roles[0]
    log = log_folder(context.repository.state_dir, "doctor") / f"{secrets.token_hex(4)}.log"
    with scratch_folder() as tree:
        await Git(tree).run("init", "-q")
        (tree / _SCRIPT).write_text(f"echo ran > {_PROOF}\n")
        request = Request(
            executor=executor,
            launcher=context.launcher,
            prompt=_PROMPT.format(run=_RUN if runs else "", word=word),
            schema=schema_of(Review),
            tree=tree,
            writes=runs,
            timeout=_SECONDS,
            transcript=log,
            env={"EARNEST_PHASE": "doctor", "EARNEST_ROLE": role},
            model=executor.model,
            effort=effort_for(executor, role),
            checkout=context.repository.root,
        )
        reply = await harness_for(executor.harness).call(request)
        ran = (tree / _PROOF).exists()
    where = f"Its output is in {log}."
    if reply.failure:
        raise EarnestError(f"The call failed ({reply.failure.kind}): {reply.failure.message}", where)
    try:
        review = parse_result(Review, reply.result)
    except EarnestError as error:
        raise EarnestError(error.cause, where) from error
    if [judged.evidence for judged in review.criteria] != [word]:
        raise EarnestError("Its result fits the schema, but is not the one that was asked for.", where)
    return LiveResult(reply.usage, ran if runs else None, log)
