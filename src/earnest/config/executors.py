"""What an executor's settings come to, once their defaults are filled in."""

from earnest.config.schema import Executor, HarnessName
from earnest.core.effort import Effort
from earnest.core.phases import ROLES, Role

HTTP_HARNESSES: tuple[HarnessName, ...] = ("openai", "anthropic")
"""They have no tools: they can neither edit files nor run programs."""
PROGRAMLESS_HARNESSES: tuple[HarnessName, ...] = ("command", "acp")
"""They have no program of their own, so the executor must name one."""


def roles_of(executor: Executor) -> tuple[Role, ...]:
    roles = executor.roles
    if roles is None:
        roles = ("planner", "reviewer", "judge") if executor.harness in HTTP_HARNESSES else ROLES
    return tuple(role for role in roles if role != "coder" or executor.coder_slots != 0)


def priority_for(executor: Executor, role: Role) -> int:
    if isinstance(executor.priority, dict):
        return executor.priority.get(role, executor.priority.get("default", 1))
    return executor.priority


def effort_for(executor: Executor, role: Role) -> Effort | None:
    if isinstance(executor.effort, dict):
        return executor.effort.get(role, executor.effort.get("default"))
    return executor.effort
