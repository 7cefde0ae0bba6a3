"""Node projects: npm, pnpm, yarn and bun."""

import json
import re

from earnest.config.detect.documents import Document
from earnest.config.detect.folder import Detected, Folder
from earnest.config.schema import Check

_LOCK_FILES = {
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "bun": ("bun.lock", "bun.lockb"),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
}
_FROM_THE_LOCK = {
    "pnpm": "pnpm install --frozen-lockfile",
    "yarn": "yarn install --frozen-lockfile",
    "bun": "bun install --frozen-lockfile",
    "npm": "npm ci",
}
_WRITING_NO_LOCK = {
    "pnpm": "pnpm install --no-lockfile",
    "bun": "bun install --no-save",
    "npm": "npm install --no-package-lock",
}
_NEEDS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "workspaces")
_CHECKING_SCRIPTS = ("test", "lint", "typecheck", "type-check")
_BUN_TEST = re.compile(r"[._](test|spec)\.[cm]?[jt]sx?$")
_PLACEHOLDER = "no test specified"


def node(folder: Folder) -> Detected:
    if not folder.has("package.json"):
        return Detected()
    package = folder.manifest("package.json", json.loads)
    manager = _manager(folder, package)
    checks = tuple(
        Check(f"{manager}-{name}", _running(manager, name))
        for name in _CHECKING_SCRIPTS
        if _has_script(package, name)
    )
    if not _has_script(package, "test") and _workspaces_have_tests(folder, package):
        checks = (Check(f"{manager}-test", _testing_workspaces(folder, manager)), *checks)
    elif manager == "bun" and not _has_script(package, "test") and any(map(_BUN_TEST.search, folder.paths)):
        checks = (Check("bun-test", "bun test"), *checks)
    return Detected(_setup(folder, package, manager), checks)


def manager_of(folder: Folder) -> str:
    return _manager(folder, folder.optional_manifest("package.json", json.loads))


def node_setup(folder: Folder) -> str | None:
    return _setup(folder, folder.optional_manifest("package.json", json.loads), manager_of(folder))


def _has_script(package: Document, name: str) -> bool:
    script = package.at("scripts", name)
    return bool(script) and _PLACEHOLDER not in str(script)


def _workspaces_have_tests(folder: Folder, package: Document) -> bool:
    if not (package.at("workspaces") or folder.has("pnpm-workspace.yaml")):
        return False
    # Search the text, since a template's or a fixture's package.json need not be valid.
    texts = (folder.text(path) for path in folder.paths if path.endswith("/package.json"))
    return any(re.search(r'"test"\s*:\s*"', text) and _PLACEHOLDER not in text for text in texts)


def _testing_workspaces(folder: Folder, manager: str) -> str:
    """A command that tests all workspaces, even after one fails. npm's works for Yarn 1 and bun too."""
    if _is_modern_yarn(folder, manager):
        # With --jobs 1 it stops at a failure.
        return "yarn workspaces foreach --all --parallel --jobs 2 run test"
    return "pnpm -r --no-bail run test" if manager == "pnpm" else "npm test --workspaces --if-present"


def _is_modern_yarn(folder: Folder, manager: str) -> bool:
    return manager == "yarn" and "\n__metadata:" in folder.text("yarn.lock")


def _manager(folder: Folder, package: Document) -> str:
    declared = str(package.at("packageManager")).partition("@")[0]
    locked = [manager for manager, names in _LOCK_FILES.items() if folder.has(*names)]
    if locked:
        return declared if declared in locked else locked[0]
    if folder.has("pnpm-workspace.yaml"):
        return "pnpm"
    # Yarn is not among these: from version 2 it cannot work without writing a lock file.
    return declared if declared in _WRITING_NO_LOCK else "npm"


def _setup(folder: Folder, package: Document, manager: str) -> str | None:
    if _is_modern_yarn(folder, manager):
        return "yarn install --immutable"
    if folder.has(*_LOCK_FILES[manager]):
        return _FROM_THE_LOCK[manager]
    if folder.has("pnpm-workspace.yaml") or any(package.at(key) for key in _NEEDS):
        return _WRITING_NO_LOCK[manager]
    return None


def _running(manager: str, script: str) -> str:
    # `bun test` is bun's own runner, and not the script.
    return f"{manager} test" if script == "test" and manager != "bun" else f"{manager} run {script}"
