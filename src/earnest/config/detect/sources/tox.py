"""tox's environments, as the commands that they stand for.

tox itself would install a copy of the project in every tree, and could not share it with the agent.
"""

import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterator
from itertools import islice, product

from msgspec.structs import replace

from earnest.config.detect.documents import Document, load_ini
from earnest.config.detect.folder import Folder
from earnest.config.detect.steps import Job, Step, joined, words_of
from earnest.core.record import Record

_PYTHON_FACTOR = re.compile(r"py\d*|py\d\.\d+|\d\.\d+")
_UNSTABLE = re.compile(r"main|master|dev|latest|nightly|pypy|pre\b|min|lowest|oldest|\dt\b|-no|mypy|lint|doc")
_CONDITION = re.compile(r"([\w.!,{}-]+(?:, ?[\w.!{}-]+)*):\s+(.*)")
_INNERMOST = re.compile(r"\{([^{}]*)\}")
_SCRATCH = ".tox"
_PLACES = {"envpython": "python", "/": "/", ":": ":", "envbindir": ".venv/bin"}
_PLACES |= dict.fromkeys(("envtmpdir", "envlogdir", "envdir", "toxworkdir", "workdir", "tempdir"), _SCRATCH)
_MOST_NAMES = 500
_DEEPEST = 4


class Tox(Record, frozen=True):
    """tox's configuration, with the sections of its TOML form under their names in the INI form."""

    path: str
    folder: str
    sections: Document
    has_uv_lock: bool
    has_src: bool
    top: str = "."
    """The way to `folder` from where a command runs."""

    @property
    def listed(self) -> list[str]:
        entries = self.sections.strings("tox", "envlist") or self.sections.strings("tox", "env_list")
        return _expanded(re.sub(r"#.*", "", ",".join(entries)))

    @property
    def named(self) -> dict[str, str]:
        """The section of each environment that has one."""
        own = (section for section in self.sections.table() if section.startswith("testenv:"))
        return {name: section for section in own for name in _expanded(section.removeprefix("testenv:"))}

    def test_environments(self) -> list[str]:
        """The last and first test environments, which tend to pin the newest and oldest dependencies."""
        plain = [name for name in self.listed if name not in self.named or _PYTHON_FACTOR.fullmatch(name)]
        stable = [name for name in plain if not _UNSTABLE.search(name)]
        usual = [name for name in stable if _PYTHON_FACTOR.match(name)] or stable
        return list(dict.fromkeys(usual[-1:] + usual[:1])) or ["py"]

    def resolve(self, asked: str) -> str:
        """The environment to use for a name. CI often gives only a Python version, or computes the name."""
        if "$" in asked or (_PYTHON_FACTOR.fullmatch(asked) and asked not in self.named):
            return self.test_environments()[0]
        return asked

    def job(self, name: str) -> Job:
        inner = joined(".", "".join(self._lines(name, "changedir", "change_dir")[:1]))
        # A scratch folder only hides the source from the tests, which an editable install undoes anyway.
        inner = "." if inner.startswith(_SCRATCH) else inner
        moved = replace(self, top=posixpath.relpath("/", f"/{inner}"))
        env = {}
        for line in moved._lines(name, "setenv", "set_env"):
            key, _, value = line.partition("=")
            if "{" not in value:
                env[key.strip()] = shlex.quote(value.strip())
        start = Step("", f"{self.path}, environment {name}", self.folder)
        folder = joined(self.folder, inner)
        lines = [*moved._lines(name, "commands_pre"), *moved._lines(name, "commands")]
        commands = [
            Step(
                re.sub(r" --basetemp[= ]\S+", "", line).replace("python -m tox", "tox"),
                start.source,
                folder,
                env,
            )
            for line in lines
            if not line.startswith("-")  # tox ignores the exit status of such a line.
        ]
        if self._is_set(name, "ignore_outcome"):
            return Job(name, ())
        return Job(name, (*(start.running(*words) for words in self._installs(name)), *commands))

    def _installs(self, name: str) -> Iterator[list[str]]:
        extras = re.findall(r"[\w.-]+", " ".join(self._lines(name, "extras")))
        groups = [
            f"--group={g}" for g in re.findall(r"[\w.-]+", " ".join(self._lines(name, "dependency_groups")))
        ]
        if self.has_uv_lock and self._lines(name, "runner") == ["uv-venv-lock-runner"]:
            yield ["uv", "sync", *groups, *(f"--extra={extra}" for extra in extras)]
            return
        lines = self._lines(name, "deps")
        wanted = [word for line in lines for word in (words_of(line) if line.startswith("-") else [line])]
        if not self._is_set(name, "skip_install") and self._lines(name, "package") != ["skip"]:
            wanted += ["-e", f".[{','.join(extras)}]" if extras else "."]
        yield ["pip", "install", *wanted, *groups]

    def _is_set(self, name: str, key: str) -> bool:
        return [line.lower() for line in self._lines(name, key)] == ["true"]

    def _lines(self, name: str, *keys: str) -> list[str]:
        for section, key in product((self.named.get(name, ""), "testenv"), keys):
            if (value := self.sections.at(section, key)) is not None:
                return self._resolved(value, name, _DEEPEST)
        return []

    def _resolved(self, value: object, name: str, depth: int) -> list[str]:
        def substitute(found: re.Match[str]) -> str:
            kind, _, rest = found[1].partition(":")
            if depth and (other := re.fullmatch(r"\[(.+)\](\w+)", found[1])):
                return "\n".join(self._resolved(self.sections.at(*other.groups()), name, depth - 1))
            known = {"posargs": rest, "env": rest.partition(":")[2], "tty": "", "envname": name, **_PLACES}
            packages = f"{self.top}/src" if self.has_src else self.top
            known |= {"toxinidir": self.top, "toxroot": self.top, "envsitepackagesdir": packages}
            return known.get(found[1], known.get(kind.replace("_", ""), found[0]))

        text = "\n".join(_for_factors(_as_ini(value), set(name.split("-"))))
        for _ in range(_DEEPEST):
            text = _INNERMOST.sub(substitute, text)
        return [line.strip() for line in text.replace(" []", "").splitlines() if line.strip()]


def read_tox(root: Folder, folder: str) -> Tox | None:
    def at(name: str) -> str:
        return joined(folder, name)

    table = Document(root.optional_manifest(at("pyproject.toml"), tomllib.loads).at("tool", "tox"))
    setup_cfg = root.optional_manifest(at("setup.cfg"), load_ini)
    forms = {
        "tox.ini": root.optional_manifest(at("tox.ini"), load_ini).table(),
        "setup.cfg": setup_cfg.table() | {"tox": setup_cfg.table("tox:tox")},
        "pyproject.toml": Document.of(table.text("legacy_tox_ini"), load_ini).table() or _as_sections(table),
        "tox.toml": _as_sections(root.optional_manifest(at("tox.toml"), tomllib.loads)),
    }
    for name, sections in forms.items():
        if any(content for section, content in sections.items() if section.startswith("testenv")):
            return Tox(
                at(name), folder, Document(sections), root.has(at("uv.lock")), root.has_folder(at("src"))
            )
    return None


def tox_jobs(root: Folder, folder: str) -> list[Job]:
    tox = read_tox(root, folder)
    if tox is None:
        return []
    others = [name for name in tox.named if name in tox.listed or re.search("test|lint|typ|mypy|style", name)]
    return [tox.job(name) for name in dict.fromkeys([*tox.test_environments(), *others])]


def _as_sections(table: Document) -> dict[str, object]:
    named = {f"testenv:{name}": content for name, content in table.table("env").items()}
    return {"tox": table.table(), "testenv": table.table("env_run_base"), **named}


def _as_ini(value: object) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{key}={text}" for key, text in value.items() if isinstance(text, str))
    if isinstance(value, list):
        return "\n".join(
            _command(row) if isinstance(row, list) else row for row in value if type(row) is not dict
        )
    return "" if value is None else str(value)


def _command(row: list[object]) -> str:
    parts = (Document(part).strings("default") if isinstance(part, dict) else [str(part)] for part in row)
    return " ".join(word if "{" in word else shlex.quote(word) for part in parts for word in part)


def _for_factors(text: str, factors: set[str]) -> Iterator[str]:
    """Keeps a line such as `a-!b: x` only for an environment with the factor `a` and without `b`."""
    for line in re.sub(r"\s*\\\n\s*", " ", text).splitlines():
        line = re.sub(r"(^|\s)#.*", "", line).strip()
        if not (conditional := _CONDITION.fullmatch(line)):
            yield line
            continue
        choices = (choice.split("-") for choice in _expanded(conditional[1]))
        if any(all((f.lstrip("!") in factors) != f.startswith("!") for f in choice) for choice in choices):
            yield conditional[2]


def _expanded(names: str) -> list[str]:
    """`py{39,310}-a, lint` gives `py39-a`, `py310-a` and `lint`."""
    expanded = []
    names = re.sub(r"(?<=[{,])(\d+)-(\d+)(?=[,}])", r"\1,\2", names)  # Keep only the two ends of a range.
    for name in re.findall(r"(?:\{[^}]*\}|[^\s,{])+", names):
        parts = [re.split(r"\s*,\s*", part.strip()) for part in re.split(r"[{}]", name)]
        expanded += ["".join(choice) for choice in islice(product(*parts), _MOST_NAMES)]
    return expanded
