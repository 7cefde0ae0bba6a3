"""Chooses among detected plans by running them on the base, and remembers the choice."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

import msgspec

from earnest.config.detect.plan import NotRun, Plan, Project, combined
from earnest.core.record import Record, digest
from earnest.evidence.check_runner import CheckRunner
from earnest.evidence.config import CheckConfig
from earnest.evidence.diagnosis import cause_of
from earnest.evidence.tree_run import TreeRun
from earnest.git.merge import tree_of
from earnest.git.repository import Repository
from earnest.git.standalone import Snapshot
from earnest.system.files import write_atomically
from earnest.system.launcher import Launcher

Trial = Callable[[Plan], Awaitable[TreeRun]]


class Choice(Record, frozen=True):
    """Which of a project's plans won."""

    winner: int
    passed_over: tuple[NotRun, ...] = ()
    """The plans that came before the winner, and why each lost."""
    works: bool = True


class Score(NamedTuple):
    """How well a plan's own tests did on the base. Higher is better."""

    is_sound: bool
    """Most tests pass, all load, and nothing else is red. No other plan needs trying."""
    works: bool
    is_explained: bool
    passed: int
    was_set_up: bool


async def choose_plan(
    config: CheckConfig,
    repository: Repository,
    launcher: Launcher,
    base: str,
    *,
    fresh: bool = False,
    since: float | None = None,
    reuse_last_choice: bool = False,
    announce: Callable[[str], None] = lambda what: None,
) -> CheckConfig:
    """The configuration with the winning plans as its setup and checks.

    The last winner is tried first. With `reuse_last_choice` it is accepted without running.
    `fresh` and `since` are as for `Verifier`.
    """
    if config.candidates is None or config.plan is not None:
        return config
    snapshot = Snapshot(await tree_of(repository.git, base), base)

    async def trial(plan: Plan) -> TreeRun:
        what = f"the base, with the commands from {plan.sources[plan.checks[0].name]}"
        runner = CheckRunner(repository, config.with_plan(plan), launcher, fresh, announce, since)
        return await runner.all_checks(what, snapshot)

    async def still_works(plan: Plan) -> bool:
        return score(plan, await trial(plan)).works

    plans, not_run = [], list(config.candidates.not_run)
    for project in config.candidates.projects:
        record = repository.state_dir / "evidence" / "plans" / digest(project)
        choice = Choice(0) if project.required and len(project.plans) == 1 else None
        last = None if choice or fresh else _read_choice(record, project)
        if last and (reuse_last_choice or not last.works or await still_works(project.plans[last.winner])):
            choice = last
        if choice is None:
            choice = await _compare(project, trial)
            _write_choice(record, choice)
        if choice.works or project.required:
            plans.append(project.plans[choice.winner])
        not_run += choice.passed_over
    return config.with_plan(combined(plans, not_run))


def score(plan: Plan, run: TreeRun) -> Score:
    outcomes = [run.checks[check.name] for check in plan.required if check.name in run.checks]
    passed = sum(len(outcome.with_status("passed")) for outcome in outcomes)
    failed = sum(len(outcome.with_status("failed")) for outcome in outcomes)
    works = bool(outcomes) and all(outcome.works for outcome in outcomes)
    is_explained = works and all(outcome.explained for outcome in outcomes)
    is_sound = is_explained and passed > failed and not any(outcome.broken for outcome in outcomes)
    return Score(is_sound, works, is_explained, passed, not run.setup_failure)


async def _compare(project: Project, trial: Trial) -> Choice:
    scores, losses = [], []
    for plan in project.plans:
        run, first = await trial(plan), plan.checks[0]
        scores.append(score(plan, run))
        cause = run.setup_failure.partition("\n")[0] or cause_of(run.checks[first.name])
        command = first.run.rpartition(" && ")[2]
        losses.append(NotRun(command, plan.sources[first.name], f"It did not work on the base: {cause}"))
        if scores[-1].is_sound:
            break
    winner = scores.index(best := max(scores))
    is_left_out = not (best.works or project.required)
    return Choice(winner, tuple(losses[: 1 if is_left_out else winner]), best.works)


def _read_choice(record: Path, project: Project) -> Choice | None:
    try:
        choice = msgspec.json.decode(record.read_bytes(), type=Choice)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return None  # A damaged entry is a cache miss.
    is_settled = choice.works or not project.required
    return choice if is_settled and choice.winner in range(len(project.plans)) else None


def _write_choice(record: Path, choice: Choice) -> None:
    write_atomically(record, msgspec.json.encode(choice), durable=False)
