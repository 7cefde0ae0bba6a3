"""Decides whether what setup installed in one tree is valid in another, so that setup can be skipped.

Dependencies and editable installs stay valid. Anything built or copied from the project's source does not.
"""

import os
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from earnest.core.record import Record, digest

_IN_VENV = r"([\w.-]+/)*\.venv/bin/"
_PYTHON_STEP = (
    rf"uv (sync|venv|pip (install|sync))|poetry install|pdm (install|sync)|python[\d.]* -m venv"
    rf"|{_IN_VENV}(pip3?|python3? -m pip) install"
)
_ONLY_INSTALLS = re.compile(
    rf"({_PYTHON_STEP}|(npm|pnpm|yarn|bun) (install|ci|i)|go mod download|cargo fetch|cd|echo|rm)"
    r"( [^;|&`$]*)?"
)
_ELSEWHERE = re.compile(r" (--system|--user|--target|--prefix|--global|--active|-g)\b")
_LOCKS = (
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
    "package-lock.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "Cargo.lock",
)
_BY_PRODUCTS = GitIgnoreSpec.from_lines(
    [
        *_LOCKS,
        *("*.egg-info/", "_version.py", "version.py", "**/.husky/_/", "install-state.gz", ".pdm-python"),
        *(f"**/.pdm-build/{name}" for name in (".gitignore", "*.pth", "_editable_impl*", "*.dist-info/")),
    ]
)
_RUNS_ON_INSTALL = re.compile(
    r'"((pre|post)?(install|prepare)|prepublish)"\s*:\s*"(?!(husky( install)?|patch-package)")'
)
_COPIES_A_FOLDER = re.compile(r'"file:|"injected"|inject-?workspace-?packages', re.IGNORECASE)
_POINTS_AT_SOURCE = re.compile(r"\.pth$|\.dist-info/|\.pyc$|^(__editable__|_editable_impl|\.gitignore$)")
_VERSION_FILES = {"__init__.py", "__about__.py", "__version__.py", "_version.py", "version.py"}
_SETS_VERSION = re.compile(rb"^_*version\w*\s*[:=].*", re.IGNORECASE | re.MULTILINE)
_DATA = re.compile(r"\.(txt|in|whl|tgz|gz|prisma)$|^VERSION$")


class FinishedSetup(Record, frozen=True):
    """What another tree must share with the one in which setup ran, besides its manifests."""

    inputs: str
    by_products: dict[str, bytes] = {}
    """The small files that an installer leaves beside the source."""
    modules: tuple[str, ...] | None = None
    """The top-level modules, where an editable install lists them by name."""


class SetupInputs:
    """What setup may read in one tree."""

    def __init__(self, tree: Path, setup: str, files: Sequence[Path], manifests: Collection[Path]) -> None:
        """`files` are the committed ones, from the tree's root."""
        self._tree, self._setup, self._files, self._manifests = tree, setup, files, manifests
        steps = [step.strip(" ()") for step in setup.split("&&")]
        self._is_python = any(re.match(_PYTHON_STEP, step) for step in steps)
        self.only_installs = all(map(_ONLY_INSTALLS.fullmatch, steps)) and not _ELSEWHERE.search(setup)
        self._fingerprint = digest(ascii(list(self._other_inputs()))) if self.only_installs else ""

    def match(self, finished: FinishedSetup) -> bool:
        committed = {file.as_posix() for file in self._files if file.name not in _LOCKS}
        return (
            self._fingerprint == finished.inputs
            and committed.isdisjoint(finished.by_products)
            and (finished.modules is None or self._modules() <= set(finished.modules))
        )

    def finished(self, folders: Collection[Path], written: Collection[Path]) -> FinishedSetup | None:
        """A record of the setup, or None if its results depend on the source.

        Setup filled `folders`, and also wrote `written`.
        """
        venvs = [self._tree / folder for folder in folders if folder.name == ".venv"]
        packages = [site for venv in venvs for site in venv.glob("lib/*/site-packages")]
        if not self.only_installs or (self._is_python and not packages) or self._node_builds():
            return None
        if any(map(_holds_a_copy, packages)) or not all(map(self._is_by_product, written)):
            return None
        lists_modules = any(any(site.glob("_*editable*.py")) for site in packages)
        return FinishedSetup(
            self._fingerprint,
            {file.as_posix(): (self._tree / file).read_bytes() for file in written},
            tuple(sorted(self._modules())) if lists_modules else None,
        )

    def _is_by_product(self, file: Path) -> bool:
        path = self._tree.resolve() / file
        is_plain = path.is_file() and path.resolve() == path and file.as_posix().isprintable()
        return is_plain and _BY_PRODUCTS.match_file(file) and (file.name in _LOCKS or file not in self._files)

    def _node_builds(self) -> bool:
        names = ("package.json", ".npmrc", "pnpm-workspace.yaml")
        text = "\n".join(self._text(file) for file in self._manifests if file.name in names)
        runs_scripts = "--ignore-scripts" not in self._setup and _RUNS_ON_INSTALL.search(text)
        installs = re.search(r"\b(npm|pnpm|yarn|bun) ", self._setup)
        return bool(installs and (runs_scripts or _COPIES_A_FOLDER.search(text)))

    def _other_inputs(self) -> Iterator[object]:
        """The interpreters, the files that manifests name, and the version that an install records."""
        yield [os.path.realpath(shutil.which(name) or os.sep) for name in ("python3", "node")]
        named = "\n".join(self._text(file) for file in self._manifests if "lock" not in file.name)
        for file in self._files:
            if _DATA.search(file.name) and (file.name in named or file.suffix == ".prisma"):
                yield file, digest(self._bytes(file))
            elif self._is_python and file.name in _VERSION_FILES:
                yield from _SETS_VERSION.findall(self._bytes(file))

    def _modules(self) -> set[str]:
        roots = {manifest.parent / inner for manifest in self._manifests for inner in ("", "src", "lib")}
        return {
            ascii((root, file.relative_to(root).parts[0]))
            for file in self._files
            if file.suffix == ".py" and not file.name.startswith("test_")
            for root in roots.intersection(file.parents)
        }

    def _bytes(self, file: Path) -> bytes:
        return (self._tree / file).read_bytes() if (self._tree / file).is_file() else b""

    def _text(self, file: Path) -> str:
        return self._bytes(file).decode(errors="replace")


def _holds_a_copy(site_packages: Path) -> bool:
    """Whether a package that came from a local folder installed more than pointers to its source."""
    for origin in site_packages.glob("*.dist-info/direct_url.json"):
        if '"file:' not in origin.read_text(errors="replace"):
            continue
        record, commands = (_text_of(origin.with_name(name)) for name in ("RECORD", "entry_points.txt"))
        generated = {line.partition("=")[0].strip() for line in commands.splitlines()}
        for file in (row.partition(",")[0] for row in record.splitlines() if row):
            if not _POINTS_AT_SOURCE.search(file) and file.rpartition("/bin/")[2] not in generated:
                return True
    return False


def _text_of(file: Path) -> str:
    return file.read_text(errors="replace") if file.is_file() else ""
