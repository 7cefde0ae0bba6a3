"""The configuration that judges a change. It is never read from the change itself."""

import posixpath
import re
from dataclasses import dataclass
from pathlib import PurePosixPath

import anyio.to_thread
import msgspec
from msgspec.structs import replace

from earnest.config.detect import Detected, detect
from earnest.config.detect.plan import Candidates, Plan
from earnest.config.detect.subproject import candidates_from_root, checks_from_root, setup_from_root
from earnest.config.schema import Check, Settings
from earnest.core.evidence import Requirement
from earnest.core.record import Record
from earnest.core.services import Service
from earnest.errors import EarnestError
from earnest.git.cli import Git
from earnest.git.repository import Repository

_CI = """
    /.github/workflows/ /.github/actions/ /.gitea/workflows/ /.forgejo/workflows/ /.gitlab-ci.yml /.gitlab/ci/
    /.circleci/ /.buildkite/ /.woodpecker* /.drone.yml /.travis.yml /azure-pipelines.yml
    /bitbucket-pipelines.yml Jenkinsfile CODEOWNERS
"""
_AGENTS = """
    earnest.toml AGENTS.md CLAUDE.md GEMINI.md .claude/ .codex/ .gemini/ .opencode/ .cursor/ .cursorrules
    .aider.conf.yml opencode.json opencode.jsonc .mcp.json /.github/copilot-instructions.md
"""
_STARTS_A_SCRIPT = re.compile(r"(?:^|[;&|(])\s*(?:(?:ba)?sh\s+([\w.][\w./-]*)|([\w.][\w./-]*\.sh)\b)")
_USES_VIRTUALENV = re.compile(r"(^|[\s=\"'(])([\w.-]+/)*\.venv\b|(^|[\s(])(uv|poetry)\s")
_OF_PYTHON = re.compile(r"(\.py|\.txt|pyproject\.toml|setup\.cfg|(uv|poetry)\.lock)$")


class CheckConfig(Record, frozen=True):
    """The setup, checks and evidence settings that judge a change."""

    setup: str = ""
    copy: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    test_paths: tuple[str, ...] = ()
    """Patterns for test files, in addition to the conventions."""
    protected: tuple[str, ...] = ()
    """Patterns for protected files, in addition to the defaults."""
    require: Requirement = "none"
    mutation_budget: float | None = None
    """Seconds. None: as long as the suite takes, within a minimum."""
    challenges: int = 3
    services: tuple[Service, ...] = ()
    candidates: Candidates | None = None
    """Plans to try on the base, where neither setup nor checks are configured. Until one has won, `setup`
    and `checks` are the stack's defaults."""
    plan: Plan | None = None
    """The plan that was chosen, from which `setup` and `checks` then come."""

    def with_plan(self, plan: Plan) -> "CheckConfig":
        return replace(self, setup=plan.setup, checks=plan.checks, plan=plan)

    def is_weaker_than(self, old: "CheckConfig") -> bool:
        """Whether it may pass what `old` would fail. A changed command cannot be compared, so it counts."""
        commands = {(check.dir, check.run) for check in self.checks}
        if any((check.dir, check.run) not in commands for check in old.checks):
            return True
        return replace(self, setup=old.setup, copy=old.copy, services=old.services, checks=old.checks) != old

    @property
    def test_checks(self) -> tuple[Check, ...]:
        """The checks, except those known to be linters."""
        return tuple(check for check in self.checks if not (self.plan and check.name in self.plan.linters))

    @property
    def protected_paths(self) -> list[str]:
        return [*_CI.split(), *_AGENTS.split(), *self.protected]

    @property
    def check_scripts(self) -> list[str]:
        """Patterns for the shell scripts that checks start. A change to one is a change to the tests."""
        # In a detected check, commands before the last are build steps, so their scripts count as source.
        return [
            "/" + posixpath.normpath(f"{check.dir}/{script[1] or script[2]}")
            for check in self.checks
            for script in _STARTS_A_SCRIPT.finditer(
                check.run.rpartition(" && ")[2] if self.plan else check.run
            )
        ]


async def check_config_for(settings: Settings, repository: Repository, commit: str) -> CheckConfig:
    """The check configuration. Whatever the settings leave unset is detected from the files of `commit`."""
    _require_valid_patterns(settings)
    setup, checks = settings.workspace.setup, settings.checks
    found, plans = Detected(), None
    if setup is None or checks is None:
        prefix = f"{settings.run.project}/" if settings.run.project else ""
        listing = await repository.git.run("ls-tree", "-r", "-z", "--name-only", commit)
        paths = [path.removeprefix(prefix) for path in listing.paths if path.startswith(prefix)]
        if checks is not None and not any(_USES_VIRTUALENV.search(check.run) for check in checks):
            # These checks take their Python from PATH, so a virtualenv would be built for nothing.
            paths = [path for path in paths if not _OF_PYTHON.search(path)]
        files = _CommitFiles(repository.git, commit, paths, prefix)
        found = await anyio.to_thread.run_sync(detect, files)
        if setup is None and checks is None:
            # Deferred: a repository with configured checks starts without it.
            from earnest.config.detect.candidates import candidates

            plans = await anyio.to_thread.run_sync(candidates, files)
    if folder := settings.run.project:
        found = Detected(setup_from_root(found.setup or "", folder), checks_from_root(found.checks, folder))
        plans = plans and candidates_from_root(plans, folder)
    config = CheckConfig(
        setup=(found.setup or "") if setup is None else setup,
        copy=settings.workspace.copy,
        checks=found.checks if checks is None else checks,
        test_paths=settings.evidence.test_paths,
        protected=settings.evidence.protected,
        require=settings.evidence.require,
        mutation_budget=settings.evidence.mutation_budget,
        challenges=settings.evidence.challenges,
        services=settings.services,
        candidates=None if plans == Candidates() else plans,
    )
    # A record omits a default only if it is the very same object, and a computed "." is not. In its stored
    # form the configuration has one digest, however it was built.
    return msgspec.json.decode(msgspec.json.encode(config), type=CheckConfig)


def _require_valid_patterns(settings: Settings) -> None:
    evidence, checks = settings.evidence, settings.checks or ()
    junit = [check.junit for check in checks if check.junit]
    coverage = [check.coverage for check in checks if check.coverage]
    for key, patterns in {"test_paths": evidence.test_paths, "protected": evidence.protected}.items():
        if not patterns:
            continue
        from pathspec import GitIgnoreSpec  # Deferred: the planner starts without it.

        try:
            GitIgnoreSpec.from_lines(patterns)
        except (ValueError, re.error) as error:
            raise EarnestError(
                f"`{key}` under [evidence] has a faulty pattern: {error}.", "Write it as in .gitignore."
            ) from error
    for key, globs in {"copy": settings.workspace.copy, "junit": junit, "coverage": coverage}.items():
        for glob in globs:
            parts = PurePosixPath(glob).parts
            if not parts or any("**" in part and part != "**" for part in parts):
                raise EarnestError(
                    f"`{key}` has the faulty pattern {glob!r}.",
                    "Name files, with `**` only between slashes, as in `out/**/*.xml`.",
                )


@dataclass(frozen=True)
class _CommitFiles:
    git: Git
    commit: str
    listing: list[str]
    prefix: str = ""
    """The subfolder in which the paths start."""

    def paths(self) -> list[str]:
        return self.listing

    def read(self, path: str) -> str:
        name = f"{self.commit}:{self.prefix}{path}"
        return self.git.attempt_now("cat-file", "blob", name).text.removeprefix("\ufeff")
