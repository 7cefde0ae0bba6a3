"""Phases as data. A new phase is a record and a prompt; the engine looks only at its stage."""

from collections.abc import Iterable
from typing import Literal, get_args

from earnest.core.agent_results import ResultKind
from earnest.core.effort import Effort
from earnest.core.record import Record
from earnest.errors import EarnestError

Role = Literal["planner", "coder", "reviewer", "judge", "verifier"]
ROLES: tuple[Role, ...] = get_args(Role)
REVIEWING_ROLES: frozenset[Role] = frozenset({"reviewer", "judge", "verifier"})

Stage = Literal["plan", "prepare", "build", "inspect", "review", "aside"]
"""plan, prepare and build run once; inspect and review run for each tree; aside only on demand."""
STAGES: tuple[Stage, ...] = get_args(Stage)


class Phase(Record, frozen=True):
    """One kind of agent call: its role, its result and what it may do."""

    name: str
    stage: Stage
    role: Role
    result: ResultKind
    writes: bool = False
    runs_programs: bool = False
    """A reading phase that needs a shell."""
    order: int = 50
    labels: tuple[str, ...] = ()
    prompt: str | None = None
    """A template in the user's checkout, in place of the packaged one."""
    harness_prompts: tuple[tuple[str, str], ...] = ()
    announced_as: str | None = None
    """The phase name that the agent is given, if that is not `name`."""
    retries: bool = True
    """Whether an agent that crashed gets another attempt."""
    fails_first: bool = False
    """It writes tests, which must fail until the change is made."""
    mcp: tuple[str, ...] = ()
    model: str | None = None
    effort: Effort | None = None

    @property
    def judges(self) -> bool:
        """Whether the agent is shown the change in order to judge it."""
        return self.stage in ("inspect", "review") or self.result == "review"

    @property
    def has_shell(self) -> bool:
        """Whether the agent may run commands. A planner may, to find a bug's cause."""
        return self.writes or self.runs_programs or self.stage == "plan"


BUILT_IN = (
    Phase("spec", "plan", "planner", "plan"),
    Phase(
        "security-review",
        "prepare",
        "reviewer",
        "report",
        order=10,
        labels=("security", "auth", "authentication", "permissions", "admin"),
    ),
    Phase("testgen", "prepare", "coder", "work", writes=True, order=20, fails_first=True),
    Phase("exec", "build", "coder", "work", writes=True),
    Phase(
        "test",
        "inspect",
        "verifier",
        "report",
        runs_programs=True,
        order=10,
        labels=("ui", "frontend", "admin", "web", "browser"),
    ),
    Phase("verify", "inspect", "verifier", "report", runs_programs=True, order=20),
    Phase("qa", "review", "reviewer", "review"),
    Phase("judge", "review", "judge", "review", order=90, announced_as="qa"),
    Phase("gate", "aside", "reviewer", "review", announced_as="qa"),
    Phase("loop", "aside", "coder", "work", writes=True, retries=False),
    Phase("merger", "aside", "coder", "work", writes=True),
    Phase("work", "aside", "coder", "work", writes=True),
    Phase("assess", "aside", "planner", "report"),
)


class PhaseRegistry:
    """A project's phases by name, in the order in which they run."""

    def __init__(self, phases: Iterable[Phase] = BUILT_IN) -> None:
        self._phases: dict[str, Phase] = {}
        for phase in sorted(phases, key=lambda p: (STAGES.index(p.stage), p.order)):
            if phase.name in self._phases:
                raise EarnestError(f"Two phases are named {phase.name!r}.", "Rename one of them.")
            self._phases[phase.name] = phase

    def __contains__(self, name: str) -> bool:
        return name in self._phases

    def __getitem__(self, name: str) -> Phase:
        if name not in self._phases:
            raise EarnestError(f"There is no phase {name!r}.", f"Use one of: {', '.join(self._phases)}.")
        return self._phases[name]

    @property
    def phases(self) -> tuple[Phase, ...]:
        return tuple(self._phases.values())

    def in_order(self, names: Iterable[str]) -> tuple[str, ...]:
        """The named phases as they will run. Those that run only on demand are left out."""
        wanted = {self[name].name for name in names}
        return tuple(p.name for p in self.phases if p.name in wanted and p.stage != "aside")
