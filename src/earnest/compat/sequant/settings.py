"""`.sequant/settings.json` in Earnest's terms."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from earnest.compat.toml_merge import Addition
from earnest.config.layers import layer_of
from earnest.config.phases import BUILT_IN_NAMES
from earnest.config.problems import Problem
from earnest.config.validation import Table
from earnest.core.options import Options

_OPTIONS = {
    "run.timeout": "timeout",
    "run.concurrency": "concurrency",
    "run.maxIterations": "max_iterations",
    "run.qualityLoop": "quality_loop",
    "run.mcp": "mcp",
    "run.retry": "retry",
    "run.autoWaitMinutes": "auto_wait",
    "run.effortEscalation": "escalate_effort",
    "run.defaultBase": "base",
    "ready.policy": "policy",
}
_AGENTS = {"claude-code": "claude", "aider": "aider"}
_ALREADY_SO = {"run.autoDetectPhases": True, "run.sequential": False, "run.relay": True, "run.logJson": False}
_READ_ONLY = ("version", "run.logPath")
_NO_COUNTERPART = {
    "run.logJson": "the journal is always kept; pass --log-json for sequant's run log as well",
    "run.autoDetectPhases": 'set phases = ["spec", "exec", "qa"] under [run] to fix the phases',
    "run.sequential": "pass --sequential, or set concurrency = 1 under [run]",
    "run.smartTests": "Earnest runs the repository's checks itself",
    "run.relay": "a message reaches an agent only when you send one",
    "run.rotation": "Earnest bounds its logs itself",
    "run.staleBranchThreshold": "every branch is rebased before review",
    "run.resolvedIssueTTL": "history is kept; `earnest clean` removes finished worktrees",
    "run.pmRun": "name the commands under [[checks]]",
    "run.devUrl": "each issue has a port of its own, in EARNEST_PORT",
    "run.mcpAllowlist": "declare servers under [mcp_servers], and name them in a phase's `mcp`",
    "run.aider": "run.agent is not aider; add an executor with that harness to use it",
    "agents": "sub-agents are the agent program's own affair",
    "qa": "every change gets the same checks and review",
    "scopeAssessment": "`earnest assess` has no thresholds",
}
_LOOP_STAYS_ON = "Earnest's loop is on by default; to turn it off, set quality_loop = false under [run]"
_SECTIONS = ("run", "ready", "run.phases")


@dataclass
class Translation:
    """The settings that were translated, and those that were left out."""

    source: str
    additions: list[Addition] = field(default_factory=list)
    left_out: list[Problem] = field(default_factory=list)

    def leave_out(self, key: str, why: str) -> None:
        self.left_out.append(Problem(self.source, key, why))

    def carry(self, key: str, path: tuple[str, ...], value: Any) -> None:
        addition = Addition(self.source, path, value)
        if problems := layer_of(addition.table, self.source).problems:
            self.leave_out(key, problems[0].message)
        else:
            self.additions.append(addition)


def translated(settings: Table, source: str) -> Translation:
    translation, flat = Translation(source), dict(_flattened(settings))
    for key, value in flat.items():
        if key in _READ_ONLY or value is _ALREADY_SO.get(key):
            continue
        if key in _OPTIONS:
            _option(translation, key, value)
        elif key == "run.agent":
            _agent(translation, value)
        elif key.startswith("run.phases."):
            _phase(translation, key, value)
        elif key == "run.aider" and flat.get("run.agent") == "aider":
            _aider(translation, value)
        else:
            translation.leave_out(key, _NO_COUNTERPART.get(key, "not a setting that Earnest knows"))
    return translation


def _flattened(table: Table, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if prefix + name in _SECTIONS and isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, value


def _option(translation: Translation, key: str, value: Any) -> None:
    name = _OPTIONS[key]
    default = getattr(Options(), name)
    if name == "quality_loop" and value is False:
        translation.leave_out(key, _LOOP_STAYS_ON)
    # `sequant init` spells out every default. Here they would override each person's own settings.
    elif (type(value), value) != (type(default), default):
        translation.carry(key, ("run", name), value)


def _agent(translation: Translation, name: Any) -> None:
    if isinstance(name, str) and name in _AGENTS:
        translation.carry("run.agent", ("run", "agent"), _AGENTS[name])
    else:
        translation.leave_out("run.agent", f"expected {' or '.join(_AGENTS)}")


def _phase(translation: Translation, key: str, policy: Any) -> None:
    phase = key.removeprefix("run.phases.")
    if phase not in BUILT_IN_NAMES or not isinstance(policy, dict):
        translation.leave_out(key, "expected a phase that Earnest has, with a model or an effort")
        return
    for name, value in policy.items():
        if name in ("model", "effort"):
            translation.carry(f"{key}.{name}", ("phases", phase, name), value)
        else:
            translation.leave_out(f"{key}.{name}", "not a setting that Earnest knows")


def _aider(translation: Translation, aider: Any) -> None:
    if not isinstance(aider, dict) or not isinstance(aider.get("extraArgs", []), list):
        translation.leave_out("run.aider", "expected model, editFormat and a list of extraArgs")
        return
    edit_format = ["--edit-format", aider["editFormat"]] if aider.get("editFormat") else []
    given = {"model": aider.get("model"), "flags": [*edit_format, *aider.get("extraArgs", [])]}
    executor = {"id": "aider", "harness": "aider"} | {name: value for name, value in given.items() if value}
    translation.carry("run.aider", ("executors", "aider"), executor)
    for name in sorted(aider.keys() - {"model", "editFormat", "extraArgs"}):
        translation.leave_out(f"run.aider.{name}", "not a setting that Earnest knows")
