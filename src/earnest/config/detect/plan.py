"""The ways to set up and check a repository that its own files suggest."""

from collections.abc import Sequence

from earnest.config.schema import Check
from earnest.core.record import Record


class NotRun(Record, frozen=True):
    """A test, linter or hook that the project has and Earnest does not run."""

    what: str
    source: str
    reason: str


class Plan(Record, frozen=True):
    """Setup and checks, and the files that they came from."""

    setup: str = ""
    checks: tuple[Check, ...] = ()
    setup_source: str = ""
    sources: dict[str, str] = {}
    """The file that each check came from, by the check's name."""
    optional: tuple[str, ...] = ()
    """Linters and further suites. One that does not work on the base is reported, and decides nothing."""
    linters: tuple[str, ...] = ()
    """The checks that are linters. They run only on the base and the change, not on mixed trees."""
    not_run: tuple[NotRun, ...] = ()

    @property
    def required(self) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if check.name not in self.optional)


class Project(Record, frozen=True):
    """One stack in one folder, with the plans to try for it, best first."""

    plans: tuple[Plan, ...]
    required: bool = True
    """False if only CI or a task names it. It is then left out unless one of its plans works."""


class Candidates(Record, frozen=True):
    """All that detection found in a repository."""

    projects: tuple[Project, ...] = ()
    not_run: tuple[NotRun, ...] = ()


def first_plans(found: Candidates) -> Plan:
    """The plan made of each project's first choice."""
    return combined([project.plans[0] for project in found.projects], found.not_run)


def combined(plans: Sequence[Plan], not_run: Sequence[NotRun] = ()) -> Plan:
    """One plan for several projects, whose checks have distinct names."""
    with_setup = [plan for plan in plans if plan.setup]
    return Plan(
        " && ".join(dict.fromkeys(plan.setup for plan in with_setup)),
        tuple(check for plan in plans for check in plan.checks),
        ", ".join(dict.fromkeys(plan.setup_source for plan in with_setup)),
        {name: source for plan in plans for name, source in plan.sources.items()},
        tuple(name for plan in plans for name in plan.optional),
        tuple(name for plan in plans for name in plan.linters),
        tuple(dict.fromkeys([*(gate for plan in plans for gate in plan.not_run), *not_run])),
    )
