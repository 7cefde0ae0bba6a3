"""Linters that a project configures, whether or not its CI names them."""

import re
import shlex
import tomllib
from collections.abc import Iterator

from earnest.config.detect.documents import Document
from earnest.config.detect.folder import Folder
from earnest.config.detect.recipes import reached_from
from earnest.config.detect.safety import refusal
from earnest.config.detect.sources.yaml_files import load_yaml
from earnest.config.detect.steps import Job, Step, joined

PRE_COMMIT = ".pre-commit-config.yaml"
# Not pre-commit's usual folder: a check could leave code there, which the user's next commit would run.
_OWN_CACHE = '"${XDG_CACHE_HOME:-$HOME/.cache}/earnest-pre-commit"'
# Hooks that need no clone of their repository: the package, and the command that checks the whole tree.
_FROM_PYPI = {
    "ruff": ("ruff", "ruff check ."),
    "ruff-check": ("ruff", "ruff check ."),
    "ruff-format": ("ruff", "ruff format --check ."),
    "black": ("black", "black --check ."),
}
_ONLY_ABOUT_FIXES = {"--fix", "--exit-non-zero-on-fix", "--show-fixes", "--unsafe-fixes", "--quiet"}


def linter_jobs(root: Folder, folder: str) -> Iterator[Job]:
    if folder == ".":
        yield from _pinned_hooks(root)
    path = joined(folder, "pyproject.toml")
    project = root.optional_manifest(path, tomllib.loads)
    own_files = [
        name for name in (joined(folder, "ruff.toml"), joined(folder, ".ruff.toml")) if root.has(name)
    ]
    if own_files or project.at("tool", "ruff") is not None:
        yield Job("ruff", (Step("uvx ruff check .", [*own_files, path][0], folder),))
    if project.at("tool", "mypy") is not None:
        complete = project.at("tool", "mypy", "files") or project.at("tool", "mypy", "packages")
        reason = "" if complete else "is configured, but no command says what it should check"
        yield Job("mypy", (Step("uvx mypy", path, folder, refusal=reason),))
    for name in (".golangci.yml", ".golangci.yaml", ".golangci.toml"):
        if root.has(joined(folder, name)):
            yield Job("lint", (Step("golangci-lint run", joined(folder, name), folder),))


def pre_commit_command(root: Folder) -> tuple[str, dict[str, str]]:
    """The command that runs the hooks, and the reason for each hook that it skips."""
    skipped = {}
    for _, hook in _hooks(root):
        entry = f"{hook.text('entry')} {shlex.join(hook.strings('args'))}" if hook.text("entry") else ""
        reason = refusal(Step(entry, PRE_COMMIT), reached_from(root, ".", entry), ())
        if "docker" in hook.text("language") or hook.text("id").endswith("-docker"):
            reason = "needs Docker"
        if hook.text("id") == "no-commit-to-branch":
            reason = "is about the branch, not the change"
        if reason:
            skipped[hook.text("id")] = reason
    skip = f"SKIP={shlex.quote(','.join(skipped))} " if skipped else ""
    return f"{skip}PRE_COMMIT_HOME={_OWN_CACHE} pre-commit run --all-files", skipped


def _hooks(root: Folder) -> Iterator[tuple[Document, Document]]:
    for repository in map(Document, root.optional_manifest(PRE_COMMIT, load_yaml).items("repos")):
        yield from ((repository, Document(hook)) for hook in repository.items("hooks"))


def _pinned_hooks(root: Folder) -> Iterator[Job]:
    text = root.optional_text(PRE_COMMIT)
    for repository, hook in _hooks(root):
        package, command = _FROM_PYPI.get(hook.text("id"), ("", ""))
        revision = re.escape(repository.text("rev"))
        # A revision that is a commit has its version in a comment.
        version = re.search(rf"{revision}['\"]?\s*# frozen: v?([\d.]+)", text)
        version = version or re.fullmatch(r"v?(\d+\.[\d.]+)", repository.text("rev"))
        narrowed = hook.at("files") or hook.at("exclude") or set(hook.strings("args")) - _ONLY_ABOUT_FIXES
        if package and version and not narrowed:
            install = Step(f"pip install {package}=={version[1]}", PRE_COMMIT)
            yield Job(hook.text("id"), (install, Step(command, PRE_COMMIT)))
