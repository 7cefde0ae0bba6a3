"""Node projects: npm, pnpm, yarn and bun."""

import json
import posixpath
import re
from fnmatch import fnmatchcase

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
_PLACEHOLDER = "no test specified"
_PNPM_MEMBER = re.compile(r"""^\s*-\s*["']?([^\s"']+)""", re.MULTILINE)


def node(folder: Folder) -> Detected:
    if not folder.has("package.json"):
        return Detected()
    package = folder.manifest("package.json", json.loads)
    manager = _manager(folder, package)
    checks = [
        Check(f"{manager}-{name}", _running(manager, name))
        for name in _CHECKING_SCRIPTS
        if _has_script(package, name)
    ]
    if not _has_script(package, "test"):
        checks += [
            Check(f"{member}-{manager}-test", _running(manager, "test"), member)
            for member in _workspaces(folder, package)
            if _has_script(folder.manifest(f"{member}/package.json", json.loads), "test")
        ]
    return Detected(_setup(folder, package, manager), tuple(checks))


def _has_script(package: Document, name: str) -> bool:
    script = package.at("scripts", name)
    return bool(script) and _PLACEHOLDER not in str(script)


def _workspaces(folder: Folder, package: Document) -> list[str]:
    declared = package.at("workspaces", "packages") or package.at("workspaces")
    patterns = [*map(str, declared)] if isinstance(declared, list) else []
    patterns += _PNPM_MEMBER.findall(folder.text("pnpm-workspace.yaml"))

    def matches(member: str, pattern: str) -> bool:
        pattern = posixpath.normpath(pattern)
        return fnmatchcase(member, pattern) and ("**" in pattern or member.count("/") == pattern.count("/"))

    return sorted(
        member
        for member in (posixpath.dirname(path) for path in folder.paths if path.endswith("/package.json"))
        if any(matches(member, pattern) for pattern in patterns)
        and not any(matches(member, pattern[1:]) for pattern in patterns if pattern.startswith("!"))
    )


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
    if manager == "yarn" and "\n__metadata:" in folder.text("yarn.lock"):
        return "yarn install --immutable"
    if folder.has(*_LOCK_FILES[manager]):
        return _FROM_THE_LOCK[manager]
    if folder.has("pnpm-workspace.yaml") or any(package.at(key) for key in _NEEDS):
        return _WRITING_NO_LOCK[manager]
    return None


def _running(manager: str, script: str) -> str:
    # `bun test` is bun's own runner, and not the script.
    return f"{manager} test" if script == "test" and manager != "bun" else f"{manager} run {script}"
