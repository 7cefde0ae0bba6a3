"""What was detected in a subfolder that has its own earnest.toml, with its paths from the root."""

import posixpath

from msgspec.structs import replace

from earnest.config.detect.plan import Candidates, Plan
from earnest.config.schema import Check
from earnest.config.subproject import command_from_root, path_from_root


def setup_from_root(setup: str, folder: str) -> str:
    """The setup as run from the root. It is a subshell, since the setups of several stacks are joined."""
    return setup and f"({command_from_root(setup, folder)})"


def checks_from_root(checks: tuple[Check, ...], folder: str) -> tuple[Check, ...]:
    return tuple(replace(check, dir=path_from_root(check.dir, folder)) for check in checks)


def candidates_from_root(found: Candidates, folder: str) -> Candidates:
    def moved(plan: Plan) -> Plan:
        return replace(
            plan, setup=setup_from_root(plan.setup, folder), checks=checks_from_root(plan.checks, folder)
        )

    projects = (replace(project, plans=tuple(map(moved, project.plans))) for project in found.projects)
    return replace(found, projects=tuple(projects))


def plan_in_folder(plan: Plan, found: Candidates, folder: str) -> Plan:
    """Undoes `candidates_from_root(found, folder)` for a plan that was chosen from its result."""
    setups = dict.fromkeys(one.setup for project in found.projects for one in project.plans if one.setup)
    chosen = [setup for setup in setups if setup_from_root(setup, folder) in plan.setup]
    checks = (replace(check, dir=posixpath.relpath(f"/{check.dir}", f"/{folder}")) for check in plan.checks)
    return replace(plan, setup=" && ".join(chosen), checks=tuple(checks))
