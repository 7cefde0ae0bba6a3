"""The phases of a project: the built-in ones as `[phases.*]` adjusts them, and the user's own."""

from msgspec.structs import replace

from earnest.config.schema import EVERY_PHASE, PhaseSettings, Settings
from earnest.core.agent_results import ResultKind
from earnest.core.phases import BUILT_IN, Phase, PhaseRegistry, Role, Stage

BUILT_IN_NAMES = tuple(phase.name for phase in BUILT_IN)
_USUAL_ROLE: dict[Stage, Role] = {
    "prepare": "reviewer",
    "build": "coder",
    "inspect": "verifier",
    "review": "reviewer",
}
_AFTER_THE_BUILT_IN = 60


def registry(settings: Settings) -> PhaseRegistry:
    own = [_declared(name, table.stage, table.role) for name, table in settings.phases.items() if table.stage]
    return PhaseRegistry(_adjusted(phase, settings) for phase in (*BUILT_IN, *own))


def _declared(name: str, stage: Stage, role: Role | None) -> Phase:
    role = role or _USUAL_ROLE[stage]
    writes = role == "coder"
    result: ResultKind = "work" if writes else "review" if stage == "review" else "report"
    return Phase(
        name, stage, role, result, writes=writes, runs_programs=role == "verifier", order=_AFTER_THE_BUILT_IN
    )


def _adjusted(phase: Phase, settings: Settings) -> Phase:
    table = settings.phases.get(phase.name, PhaseSettings())
    every = settings.phases.get(EVERY_PHASE, PhaseSettings())
    return replace(
        phase,
        model=table.model or every.model,
        effort=table.effort or every.effort,
        prompt=table.prompt,
        harness_prompts=tuple((table.prompts or {}).items()),
        labels=phase.labels if table.labels is None else table.labels,
        mcp=phase.mcp if table.mcp is None else table.mcp,
        order=phase.order if table.order is None else table.order,
    )
