"""Recognises the installers, test runners and linters of each stack in a command."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from earnest.config.detect.steps import words_of

Table = dict[str, re.Pattern[str]]
"""By stack. A pattern matches at the start of a command, and may name the tool."""

_PYTHON = r"python[\d.]*( -[WX] ?\S+| -[bBuIOsE]+)*"
_LAUNCHERS = (
    r"\$\{?\w+\}?|\S*/\.?bin/",
    r"(npx|bunx|(npm|pnpm|yarn) exec|c8|nyc)( --?\S+)* ",
    r"(pnpm|yarn)( run)? |uv run --no-sync |poetry run ",
    rf"({_PYTHON} -m )?coverage run( --source \S+| --?[a-ln-z]\S*)*( -m)? ",
    rf"{_PYTHON} -\w*m ",
)
_LAUNCHER = re.compile(f"^({'|'.join(_LAUNCHERS)})+")
RUNNERS: Table = {
    "python": re.compile(
        r"(?P<name>pytest|py\.test|unittest|nose2|trial)\b|.*\b(?P<django>manage\.py|django(-admin)?) test\b"
    ),
    "node": re.compile(
        r"(?P<name>jest|vitest|_?mocha|ava|tape?|uvu|jasmine|borp|bun test)(?! bench)(\s|$)"
        r"|(node|tsx)\b.* --test\b"
    ),
    "go": re.compile(r"(?P<name>(rich)?go test|gotestsum)\b(?!.* -(bench|fuzz|c)\b)"),
    "rust": re.compile(r"(?P<name>cargo( \S+)? (test|nextest))\b(?!.* --no-run)"),
}
LINTERS: Table = {
    "python": re.compile(
        r"(?P<name>ruff check|ruff(?! format)|flake8|pylint|mypy|(based)?pyright|ty check|pycodestyle"
        r"|pydocstyle|pyflakes|bandit|codespell|lint-imports"
        r"|(ruff format|black|isort)(?=.* (--check|-c\b)))(?!\w|-)"
    ),
    "node": re.compile(
        r"(?P<name>eslint|xo|standard|oxlint|stylelint|tsd|knip|biome (ci|check|lint)"
        r"|(vue-)?tsc(?=.* --noEmit)|prettier(?=.* (--check|-c\b|-l\b|--list-different)))(?!\w|-)"
    ),
    "go": re.compile(r"(?P<name>go vet|staticcheck|golangci-lint(?= run))\b|(test|diff|\[|!) .*\bgofmt "),
    "rust": re.compile(r"(?P<name>cargo clippy|cargo fmt(?=.* --check))\b"),
    "": re.compile(r"(?P<name>pre-commit|prek)(?= run)"),
}
INSTALLERS: Table = {
    "python": re.compile(
        rf"(\S*{_PYTHON} -\w*m |uv |\S*/)?pip3? install\b|(uv|poetry|pdm) sync\b|(poetry|pdm|flit) install\b"
        rf"|{_PYTHON} setup\.py (install|develop)\b"
    ),
    "node": re.compile(r"(npm|pnpm|yarn|bun) (ci|i|install|clean-install)\b|yarn( --[\w-]+)*$"),
}
PROGRAMS: Table = {
    "python": re.compile(r"(\S*/)?(python[\d.]*|pip3?|coverage|tox|nox|uv|poetry|pdm|hatch)\b|\S+\.py\b"),
    "node": re.compile(r"(npm|pnpm|yarn|bun|npx|node|tsx)\s"),
    "go": re.compile(r"go\s"),
    "rust": re.compile(r"cargo\s"),
}
_REWRITES = re.compile(
    r"\s(--fix|--write)\b(?![-=])|^(black|isort|ruff format|(go|cargo) fmt)\b(?!.* (--check|--diff|-c\b))"
)
_SAME_TESTS = re.compile(
    r" (run|-v+|-q|-s|-race|--verbose|--silent|--locked|--no-fail-fast|-{1,2}cover\S*|-n ?(auto|\d+)"
    r"|--(cov|tb|color|capture|durations|junit.?xml)[\w-]*([= ][^\s-]\S*)?)(?= |$)"
)


class Tool(NamedTuple):
    """A recognised installer, test runner or linter."""

    stack: str
    name: str


def bare(command: str) -> str:
    """The command without a launcher such as `npx`, `python -m` or a folder before the tool."""
    return _LAUNCHER.sub("", command)


def first_tool(table: Table, commands: Iterable[str]) -> Tool | None:
    for command in commands:
        for stack, pattern in table.items():
            if found := pattern.match(command):
                groups = found.groupdict()
                return Tool(stack, groups.get("name") or ("django" if groups.get("django") else ""))
    return None


def stacks_used(commands: Collection[str]) -> set[str]:
    forms = [*commands, *map(bare, commands)]
    tables = (PROGRAMS, RUNNERS, LINTERS)
    return {stack for table in tables for stack, pattern in table.items() if any(map(pattern.match, forms))}


def linters_among(commands: Iterable[str]) -> tuple[str, ...]:
    found = filter(None, (first_tool(LINTERS, [bare(command)]) for command in commands))
    return tuple("ruff check" if tool.name == "ruff" else tool.name or "gofmt" for tool in found)


def python_packages_of(linters: Iterable[str]) -> list[str]:
    """The packages to install for these linters. Only covers packages that are named after the linter."""
    names = (linter.partition(" ")[0] for linter in linters if LINTERS["python"].match(f"{linter} --check"))
    return sorted(set(names) - {"lint-imports"})


def rewrites_files(commands: Iterable[str]) -> bool:
    return any(_REWRITES.search(bare(command)) for command in commands)


def selection_of(command: str) -> str:
    """The command without its launcher and its output and coverage flags, for comparing commands."""
    return re.sub(r"(?<=\w)/(?= |$)", "", _SAME_TESTS.sub("", " ".join(words_of(bare(command)))))
