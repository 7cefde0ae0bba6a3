"""Reads how a repository says that it is tested, and orders the plans to try."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from earnest.config.detect import Part, conventional_parts
from earnest.config.detect.expand import expanded
from earnest.config.detect.folder import Files, Folder
from earnest.config.detect.node import manager_of
from earnest.config.detect.plan import Candidates, NotRun, Plan, Project
from earnest.config.detect.plan_builder import PlanBuilder
from earnest.config.detect.python import python
from earnest.config.detect.sources.gitlab import gitlab_jobs
from earnest.config.detect.sources.linters import PRE_COMMIT, linter_jobs
from earnest.config.detect.sources.nox import nox_jobs
from earnest.config.detect.sources.pyproject import hatch_jobs, pdm_jobs
from earnest.config.detect.sources.tasks import recipe_jobs, script_jobs
from earnest.config.detect.sources.tox import tox_jobs
from earnest.config.detect.sources.workflows import workflow_jobs
from earnest.config.detect.steps import Job, joined
from earnest.config.detect.suites import Suite, suites_of

_MAIN_JOB = re.compile(r"(^|[\s:])((run.|unit.?)?tests?|unit|build|ci|check|py[\d.]*(-\S+)?)($|\s)", re.I)
_SIDE_FOLDER = re.compile(r"(^|/)(docs?|examples?|samples|bench\w*|fuzz|website|fixtures|\.\w+)(/|$)")
_USUAL_TASK = re.compile(r"(.*:)?(tests?|unit|lint|types?|typing|type.?check|mypy|style|check|run)")
_MOST_FROM_CI = 2
_MOST_PLANS = 4
_MOST_FURTHER_PROJECTS = 8

Key = tuple[str, str]
"""A project's folder and stack."""
Jobs = list[list[Suite]]


def candidates(files: Files) -> Candidates:
    root = Folder(files, frozenset(files.paths()))
    parts = _parts(root)
    folders = list(dict.fromkeys([".", *(folder for folder, _ in parts)]))
    in_ci = _suites([*workflow_jobs(root), *gitlab_jobs(root)], root)
    in_ci.sort(key=lambda job: ("release" in job[0].step.source, not _MAIN_JOB.search(job[0].job)))
    in_tasks = _suites((job for folder in folders for job in _task_jobs(root, folder)), root)
    configured = _suites((job for folder in folders for job in linter_jobs(root, folder)), root)
    pinned = [job for job in configured if job[0].step.source == PRE_COMMIT]
    linters = _linters([*in_ci, *pinned, *in_tasks, *configured])
    tests = [suite for job in (*in_ci, *in_tasks) for suite in job if suite.purpose.kind == "test"]

    tested = [key for key, part in parts.items() if part.tests]
    named = dict.fromkeys(_key(suite, tested) for suite in tests if not suite.refusal)
    further = [key for key in named if key not in tested and not _SIDE_FOLDER.search(key[0])]
    keys = [*tested, *further[:_MOST_FURTHER_PROJECTS]] or [k for k, p in parts.items() if p.found.checks]
    projects, taken = list[Project](), frozenset[str]()
    for key in keys:
        ci_jobs, task_jobs = _tests_for(key, in_ci, tested), _tests_for(key, in_tasks, tested)
        own_linters = [linter for linter in linters if _owner(linter, keys) == key]
        ci_tests = [suite for job in ci_jobs for suite in job]
        builder = PlanBuilder(root, key[0], ci_tests, own_linters, taken, with_hooks=not projects)
        plans = _plans(builder, ci_jobs, task_jobs, parts.get(key))
        taken |= {check.name for plan in plans for check in plan.checks}
        projects.append(Project(plans, required=key in tested or key == keys[0]))
    not_run = list(_refused([*tests, *linters]))
    named_already = {gate.what for gate in not_run}
    not_run += [gate for part in parts.values() for gate in part.not_run if gate.what not in named_already]
    left_out = [suite for suite in tests if not suite.refusal and _key(suite, tested) not in keys]
    not_run += [NotRun(s.step.command, s.step.source, f"It is only for {s.step.dir}.") for s in left_out]
    if not keys:
        not_run += [NotRun(s.step.command, s.step.source, "No tests were found.") for s in linters]
        # The agent still needs the dependencies.
        for part in (part for part in parts.values() if part.found.setup):
            projects.append(Project((Plan(part.found.setup or "", setup_source=part.source),)))
    return Candidates(tuple(projects), tuple(dict.fromkeys(not_run)))


def _parts(root: Folder) -> dict[Key, Part]:
    parts = {(part.folder, part.stack): part for part in conventional_parts(root)}
    for (folder, stack), part in parts.items():
        if not stack:  # A Makefile's tests need whatever is installed beside it.
            setups = filter(None, (other.found.setup for other in parts.values() if other.folder == folder))
            parts[folder, stack] = replace(part, found=replace(part.found, setup=" && ".join(setups)))
    return parts


def _task_jobs(root: Folder, folder: str) -> Iterator[Job]:
    yield from tox_jobs(root, folder)
    jobs = [*nox_jobs(root, folder), *hatch_jobs(root, folder), *pdm_jobs(root, folder)]
    yield from (job for job in jobs if _USUAL_TASK.fullmatch(job.name))
    yield from recipe_jobs(root, folder)
    yield from script_jobs(root, folder, manager_of(root.inside(folder)))


def _suites(jobs: Iterable[Job], root: Folder) -> Jobs:
    read = (list(suites_of(part, root)) for job in jobs for part in expanded(job, root))
    return [suites for suites in read if suites]


def _key(suite: Suite, tested: Sequence[Key]) -> Key:
    """The project that a test command is for. It may be run from the root, or from the tests' folder."""
    folder, stack = suite.step.dir, suite.purpose.stack
    alike = [key for key in tested if stack in (key[1], "") or not key[1]]
    here = [key for key in alike if folder in (key[0], joined(key[0], "tests"))]
    return next(iter(here or (alike if folder == "." and len(alike) == 1 else [])), (folder, stack))


def _tests_for(key: Key, jobs: Jobs, tested: Sequence[Key]) -> Jobs:
    """The jobs' test suites for this project. Jobs that run only some of the tests come last."""

    def is_wanted(suite: Suite) -> bool:
        return suite.purpose.kind == "test" and not suite.refusal and _key(suite, tested) == key

    own = (list(filter(is_wanted, job)) for job in jobs)
    return sorted(filter(None, own), key=lambda job: all(suite.is_narrow for suite in job))


def _owner(linter: Suite, keys: Sequence[Key]) -> Key:
    folder, stack = linter.step.dir, linter.purpose.stack
    return max(keys, key=lambda key: (key == (folder, stack), key[1] == stack, key[0] == folder))


def _linters(jobs: Jobs) -> list[Suite]:
    """The linters to run. A later one is taken only if it runs a tool that the earlier ones do not."""
    chosen: list[Suite] = []
    for suite in (suite for job in jobs for suite in job if suite.purpose.kind == "lint"):
        rivals = [other for other in chosen if other.step.dir == suite.step.dir and not other.refusal]
        covered = {"pre-commit", "prek", *(tool for other in rivals for tool in other.tools)}
        repeats = any(other.identity == suite.identity for other in rivals)
        is_new = not suite.tools or not covered.issuperset(suite.tools)
        if not repeats and is_new and not _SIDE_FOLDER.search(suite.step.dir):
            chosen.append(suite)
    return chosen


def _plans(builder: PlanBuilder, in_ci: Jobs, in_tasks: Jobs, part: Part | None) -> tuple[Plan, ...]:
    plans = _distinct([builder.from_job(job, part) for job in in_ci])[:_MOST_FROM_CI]
    plans = _distinct([*plans, *(builder.from_job(job, part) for job in in_tasks)])[:_MOST_PLANS]
    if part and (part.tests or not plans):
        plans.append(builder.conventional(part))
    if part and part.stack == "python" and part.tests:
        with_pip = python(builder.root.inside(part.folder), pip_only=True)
        plans.append(builder.conventional(replace(part, found=with_pip)))
    return tuple(_distinct(plans))


def _distinct(plans: Sequence[Plan]) -> list[Plan]:
    first: dict[object, Plan] = {}
    for plan in plans:
        first.setdefault((plan.setup, tuple((check.dir, check.run) for check in plan.required)), plan)
    return list(first.values())


def _refused(suites: Sequence[Suite]) -> Iterator[NotRun]:
    seen = {suite.identity for suite in suites if not suite.refusal}
    for suite in suites:
        if suite.identity not in seen:
            seen.add(suite.identity)
            yield NotRun(suite.step.command, suite.step.source, f"It {suite.refusal}.")
