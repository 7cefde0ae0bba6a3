"""Everything that `earnest.toml` and the user's `config.toml` can say."""

from typing import Annotated, Literal

from msgspec import Meta

from earnest.core.allowlist import NetworkMode
from earnest.core.effort import Effort
from earnest.core.evidence import Requirement
from earnest.core.options import Count, Names, Options, doc
from earnest.core.phases import ROLES, Role
from earnest.core.record import Record
from earnest.core.services import Service

HarnessName = Literal[
    "claude", "codex", "aider", "gemini", "opencode", "acp", "command", "openai", "anthropic"
]
RunnerName = Literal[
    "pytest", "unittest", "node", "jest", "vitest", "mocha", "ava", "bun", "tap", "go", "cargo", "exit"
]
RoleOrDefault = Role | Literal["default"]
EVERY_PHASE = "default"
"""`[phases.default]` gives a model or an effort to each phase that names none."""


class WorkspaceSettings(Record, frozen=True):
    """The `[workspace]` table: how a new tree is made ready."""

    setup: Annotated[str | None, doc("Run in each new tree. Unset: detected. Empty: nothing.")] = None
    copy: Annotated[Names, doc("Ignored files that each tree needs; never committed.")] = ()
    pass_env: Annotated[Names, doc("More variables for agents, setup and checks; `*` matches.")] = ()


class Check(Record, frozen=True):
    """One entry of `[[checks]]`: a command that must pass."""

    name: Annotated[str, Meta(min_length=1), doc("Its name in reports.")]
    run: Annotated[str, Meta(min_length=1), doc("A shell command.")]
    dir: Annotated[str, doc("Where it runs, from the tree's root.")] = "."
    runner: Annotated[RunnerName | None, doc("The test runner, where the command does not tell.")] = None
    junit: Annotated[str | None, doc("JUnit XML files that it writes, as a pattern from `dir`.")] = None
    timeout: Annotated[Count, doc("Seconds for one run.")] = 1800
    exclusive: Annotated[bool, doc("Never run it beside another check of this repository.")] = False
    coverage: Annotated[
        str | None, doc("LCOV or Cobertura files that it writes, as a pattern from `dir`.")
    ] = None


class EvidenceSettings(Record, frozen=True):
    """The `[evidence]` table: how a change is judged."""

    test_paths: Annotated[Names, doc("More paths on the test side, as in .gitignore; `!` takes out.")] = ()
    protected: Annotated[Names, doc("More paths whose change needs a person; `!` takes out.")] = ()
    require: Annotated[
        Requirement, doc("Changed lines need review unless tests execute them, or also notice them broken.")
    ] = "none"
    mutation_budget: Annotated[
        Annotated[float, Meta(ge=0, le=86400)] | None,
        doc("Seconds for all mutants of one tree; 0 for none. Default: the suite's time, at least 20."),
    ] = None
    challenges: Annotated[
        int, Meta(ge=0, le=20), doc("The most tests that one review may bring; 0 for none.")
    ] = 3


class SandboxSettings(Record, frozen=True):
    """The `[sandbox]` table: what confined commands may reach."""

    writable: Annotated[Names, doc("More folders that may be written, such as caches.")] = ()
    hidden: Annotated[Names, doc("More paths to hide.")] = ()
    network: Annotated[NetworkMode, doc("`allowlist`: commands reach only what is allowed.")] = "open"
    allow: Annotated[Names, doc("More hosts, as `host`, `*.domain` or `host:port`.")] = ()
    max_memory_mb: Annotated[Count | None, doc("Memory for one command with all that it starts.")] = None
    max_processes: Annotated[Count | None, doc("Processes for one command.")] = None


class ForgeSettings(Record, frozen=True):
    """The `[forge]` table: where issues and pull requests are."""

    kind: Annotated[
        Literal["github", "gitlab", "gitea"] | None, doc("Only where the remote's address does not tell.")
    ] = None
    remote: Annotated[str, doc("The git remote of the issues and the base.")] = "origin"
    url: Annotated[str | None, doc("The API's address, where the remote's does not tell.")] = None
    repository: Annotated[str | None, doc("`owner/name`, where the remote's address does not tell.")] = None
    push_remote: Annotated[str | None, doc("The remote of your fork, for branches. Default: `remote`.")] = (
        None
    )

    @property
    def branch_remote(self) -> str:
        return self.push_remote or self.remote


class FleetSettings(Record, frozen=True):
    """The `[fleet]` table: the Temporal server."""

    address: Annotated[str | None, doc("The Temporal server, as HOST:PORT, for a bare `--temporal`.")] = None
    namespace: Annotated[str, Meta(min_length=1), doc("Its namespace.")] = "default"
    tls: Annotated[bool | None, doc("Default: on with `TEMPORAL_API_KEY` or any of the next four.")] = None
    ca_file: Annotated[str | None, doc("The authority that signed the server's certificate, as PEM.")] = None
    cert_file: Annotated[str | None, doc("This machine's certificate, for mutual TLS.")] = None
    key_file: Annotated[str | None, doc("That certificate's private key.")] = None
    server_name: Annotated[str | None, doc("The name in the server's certificate, if not its host.")] = None
    takeover_after: Annotated[
        int, Meta(ge=5, le=86400), doc("Seconds of a worker's silence after which its issues move.")
    ] = 15


class NotifySettings(Record, frozen=True):
    """The `[notify]` table: who is told when an issue is delivered or stops for a person."""

    command: Annotated[Names, doc("A program that gets the issue's JSON entry on standard input.")] = ()
    url: Annotated[str, doc("Gets the entry as a POST; `${NAME}` takes a variable of yours.")] = ""
    desktop: Annotated[bool, doc("Show a desktop notification.")] = False


class PhaseSettings(Record, frozen=True):
    """One `[phases.*]` table: a phase of the user's, or changes to a built-in one."""

    model: Annotated[str | None, doc("Wins over the executor's.")] = None
    effort: Annotated[Effort | None, doc("Wins over the executor's.")] = None
    prompt: Annotated[str | None, doc("A Jinja template, from this file's folder.")] = None
    prompts: Annotated[dict[HarnessName, str] | None, doc("A template for each harness.")] = None
    labels: Annotated[Names | None, doc("Issue labels that add this phase.")] = None
    mcp: Annotated[Names | None, doc("The `[mcp_servers]` that it may use.")] = None
    stage: Annotated[
        Literal["prepare", "build", "inspect", "review"] | None, doc("Declares a phase of your own.")
    ] = None
    role: Annotated[Role | None, doc("Who runs a phase of your own. The coder's writes.")] = None
    order: Annotated[int | None, doc("Its place within the stage; lower first.")] = None


class McpServer(Record, frozen=True):
    """An MCP server that phases can be given."""

    command: Annotated[Names, Meta(min_length=1), doc("The program and its arguments.")]
    env: Annotated[dict[str, str], doc("Its variables.")] = {}


class Cooldown(Record, frozen=True):
    """How long an executor is left out after each kind of failure."""

    usage_limit: Annotated[str, doc("After a usage limit that names no reset time.")] = "30m"
    rate_limit: Annotated[str, doc("After three rate limits in ten minutes.")] = "10m"
    outage: Annotated[str, doc("After an outage, where there is no health URL.")] = "5m"


class Executor(Record, frozen=True):
    """One entry of `[[executors]]`: an agent program with its model and roles."""

    id: Annotated[str, Meta(min_length=1), doc("A unique name.")]
    harness: Annotated[HarnessName, doc("How it is driven.")]
    command: Annotated[Names, doc("The program; optional for the named harnesses.")] = ()
    model: Annotated[str | None, doc("Default: the harness's own.")] = None
    base_url: Annotated[str | None, doc("The address of an HTTP API.")] = None
    flags: Annotated[Names | dict[str, str], doc("More arguments for the program.")] = ()
    env: Annotated[dict[str, str], doc("Its variables; `${NAME}` takes one of yours.")] = {}
    roles: Annotated[tuple[Role, ...] | None, doc("Default: all that the harness can serve.")] = None
    slots: Annotated[Count | None, doc("Calls at once, across processes. Default: concurrency.")] = None
    coder_slots: Annotated[Annotated[int, Meta(ge=0)] | None, doc("How many of them may code.")] = None
    priority: Annotated[int | dict[RoleOrDefault, int], doc("Lower first; one value, or by role.")] = 1
    effort: Annotated[Effort | dict[RoleOrDefault, Effort] | None, doc("One level, or by role.")] = None
    max_turns: Annotated[Count | None, doc("Turns for one call, where the harness can cap them.")] = None
    cooldown: Annotated[Cooldown, doc("How long a failure keeps it out.")] = Cooldown()
    health: Annotated[str | None, doc("A URL that answers 2xx when it is up.")] = None
    contract: Annotated[Literal["full", "minimal", "off"], doc("The coder's ground rules.")] = "full"
    isolated: Annotated[bool, doc("Ignore the repository's agent settings and instructions.")] = False
    disabled: Annotated[bool, doc("Takes it off the roster.")] = False


class Settings(Record, frozen=True):
    """The whole configuration."""

    run: Options = Options()
    workspace: WorkspaceSettings = WorkspaceSettings()
    checks: tuple[Check, ...] | None = None
    """None means that the checks are detected."""
    services: tuple[Service, ...] = ()
    evidence: EvidenceSettings = EvidenceSettings()
    sandbox: SandboxSettings = SandboxSettings()
    forge: ForgeSettings = ForgeSettings()
    fleet: FleetSettings = FleetSettings()
    notify: NotifySettings = NotifySettings()
    phases: dict[str, PhaseSettings] = {}
    mcp_servers: dict[str, McpServer] = {}
    executors: tuple[Executor, ...] = ()


HTTP_HARNESSES: tuple[HarnessName, ...] = ("openai", "anthropic")
"""Harnesses with no tools: they can neither edit files nor run programs."""
PROGRAMLESS_HARNESSES: tuple[HarnessName, ...] = ("command", "acp")
"""Harnesses with no program of their own, so that the executor must name one."""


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
