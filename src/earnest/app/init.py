"""Finds the setup and checks that `earnest init` writes down."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from earnest.config.detect.candidates import candidates
from earnest.config.detect.folder import Files
from earnest.config.detect.plan import Candidates, NotRun, Plan, first_plans
from earnest.config.detect.subproject import candidates_from_root, plan_in_folder
from earnest.config.layers import file_layer, settings_of
from earnest.config.load import user_file
from earnest.engine.context import launcher_for
from earnest.evidence.config import CheckConfig
from earnest.evidence.plan_choice import choose_plan
from earnest.evidence.verifier import Verifier
from earnest.git.repository import Repository


async def plan_to_write(
    repository: Repository, files: Files, folder: str, run: bool, say: Callable[[str], None]
) -> Plan:
    """With `run`, the plan that works on HEAD, without the optional checks that are red there.

    Once written, each check is required, so one that is red already would hold up every change.
    `files` and the plan start at `folder`.
    """
    found = candidates(files)
    if folder == ".":
        return await _proven(repository, found, run, say)
    plan = await _proven(repository, candidates_from_root(found, folder), run, say)
    return plan_in_folder(plan, found, folder)


async def _proven(repository: Repository, found: Candidates, run: bool, say: Callable[[str], None]) -> Plan:
    first = first_plans(found)
    has_choice = first.optional or any(len(project.plans) > 1 for project in found.projects)
    head = await repository.commit_of("HEAD") if run and has_choice else None
    if head is None:
        return first
    launcher, started = launcher_for(repository, settings_of([file_layer(user_file())])), time.time()
    config = await choose_plan(
        CheckConfig(candidates=found),
        repository,
        launcher,
        head,
        fresh=True,
        since=started,
        announce=lambda what: say(f"Checking {what}; --quick leaves that out."),
    )
    plan = config.plan or first
    results = await Verifier(repository, config, launcher, fresh=True, since=started).check_results(head)
    red = [result for result in results if result.name in plan.optional and not result.passed]
    left_out = [NotRun(result.command, result.source, f"On HEAD: {result.summary}.") for result in red]
    kept = tuple(check for check in plan.checks if all(check.name != result.name for result in red))
    return replace(plan, checks=kept, not_run=(*left_out, *plan.not_run))
