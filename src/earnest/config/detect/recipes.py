"""What a command goes on to run: Makefile rules, justfile recipes, package scripts and shell scripts."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import pairwise

from earnest.config.detect.folder import Folder
from earnest.config.detect.steps import commands_in, joined, option_values, without_variables, words_of
from earnest.core.record import Record

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
JUSTFILES = ("justfile", "Justfile", ".justfile")
NODE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
UNREADABLE = "<unreadable>"
"""Among the commands that are reached, stands for a script that is too large or is not text."""

_VARIABLE = re.compile(r"^(?:export\s+)?([\w.-]+)\s*(?::{0,2}|[?+])=[ \t]*(.*)$", re.MULTILINE)
_REFERENCE = re.compile(r"(?<!\$)\$[({]([\w.-]+)[)}]|\{\{\s*([\w-]+)\s*\}\}")
_RULE = re.compile(
    r"^@?([^\s:#=][^:#\n]*?)::?(?![:=])(.*)((?:\n(?:[ \t#].*|if.*|else|endif|$))*)", re.MULTILINE
)
_TAKES_A_VALUE = {"--filter", "-F", "--workspace", "--prefix", "--cwd", "--dir", "-C", "--jobs", "-f"}
_KEYWORD = re.compile(r"^[@+(\s-]*((if|then|else|elif|do|exec|time|!)\s+)*")
_ALIAS = re.compile(r"^alias\s+([\w-]+)\s*:=", re.MULTILINE)
_IN_WORKSPACES = re.compile(
    r"^(turbo|lerna) |^(npm|pnpm|yarn|bun)\b.* (-r|-ws?|-F|--recursive|--filter|(--)?workspaces?)[= ]"
)
_NOT_A_WORKSPACE = re.compile(r"(^|/)(node_modules|_*fixtures_*|templates?)/")
_STARTERS = ("npx", "bunx", "dotenv")
_MOST_COMMANDS = 2000
_DEEPEST_VARIABLE = 4
_LONGEST_RECIPE = 20_000


class Recipe(Record, frozen=True):
    """A rule of a Makefile or a justfile."""

    needs: tuple[str, ...]
    script: str


def recipes_in(root: Folder, folder: str, program: str) -> tuple[str, dict[str, Recipe]]:
    """The path of the file that `make` or `just` reads in this folder, and its recipes."""
    paths = (joined(folder, name) for name in (MAKEFILES if program == "make" else JUSTFILES))
    path = next(filter(root.has, paths), "")
    text = root.optional_text(path)
    included = " ".join(re.findall(r"^(?:-?include|import)\s+(.+)", text, re.MULTILINE))
    parts = [text, *(root.optional_text(joined(folder, name)) for name in words_of(included))]
    return path, _parse_recipes("\n".join(parts), program)


@lru_cache(maxsize=16)
def _parse_recipes(text: str, program: str) -> dict[str, Recipe]:
    text = re.sub(r"\\\n\s*", " ", text)
    variables = {name: value.strip("\"' ") for name, value in _VARIABLE.findall(text)}
    variables |= {"MAKE": "make", "CURDIR": "."}

    def filled(part: str) -> str:
        for _ in range(_DEEPEST_VARIABLE):
            part = _REFERENCE.sub(lambda m: variables.get(m[1] or m[2], ""), part[:_LONGEST_RECIPE])
        return part.replace("$$", "$")

    text = _ALIAS.sub(r"\1:", text)
    recipes: dict[str, Recipe] = {}
    for head, rest, body in _RULE.findall(_VARIABLE.sub("", text)):
        needs, _, inline = filled(rest.partition("#")[0]).partition(";")
        # In a justfile the words after the name are parameters.
        for name in filled(head).split()[: None if program == "make" else 1]:
            earlier = recipes.get(name, Recipe((), ""))
            script = f"{earlier.script}\n{inline}{filled(body)}"
            recipes[name] = Recipe((*earlier.needs, *re.findall(r"[\w./-]+", needs)), script)
    return recipes


def package_scripts(root: Folder, folder: str) -> dict[str, str]:
    scripts = root.optional_manifest(joined(folder, "package.json"), json.loads).table("scripts")
    return {name: script for name, script in scripts.items() if isinstance(script, str)}


def operands(words: list[str]) -> list[str]:
    """The words after the program that are not flags, values of flags or variables."""
    given = words[: words.index("--")] if "--" in words else words
    with_value = {*_TAKES_A_VALUE, "-w"} if words[:1] == ["npm"] else _TAKES_A_VALUE
    return [
        word
        for before, word in pairwise(given)
        if not word.startswith("-") and "=" not in word and before not in with_value
    ]


def tasks_named(words: list[str]) -> list[str]:
    """The targets, recipes or package scripts that a command asks for. They need not exist."""
    program, named = words[0] if words else "", operands(words)
    if program in ("make", "just", "run-s", "run-p", "npm-run-all"):
        return [name for name in named if not name.isdigit()]
    if program == "concurrently":
        return [name.partition(":")[2] for name in named if name.partition(":")[0] in NODE_MANAGERS]
    if program == "node" and "--run" in words:
        return named[:1]
    if program not in (*NODE_MANAGERS, "turbo", "lerna") or words[:2] == ["bun", "test"]:
        return []
    if named[:1] == ["workspace"]:
        named = named[2:]
    named = [word for word in named if word not in ("run", "run-script", "workspaces", "foreach")]
    return ["test" if name == "t" else name for name in named[: None if program == "turbo" else 1]]


def script_path(root: Folder, folder: str, words: list[str]) -> str | None:
    """The repository's file that the command starts, directly or with an interpreter."""
    interpreted = words and re.fullmatch(r"(ba|z)?sh|source|\.|(.*/)?python[\d.]*|node|tsx", words[0])
    named = operands(words)[:1] if interpreted else [word for word in words[:1] if "/" in word]
    return next(filter(root.has, (joined(folder, name) for name in named)), None)


def reached_from(root: Folder, folder: str, command: str) -> list[str]:
    """The command, and every command that it can be seen to lead to."""
    found, waiting = {(folder, command): None}, [(folder, command)]
    while waiting and len(found) < _MOST_COMMANDS:
        for place, script in _scripts_of(root, *waiting.pop(0)):
            for line in commands_in(script):
                inner = without_variables(_KEYWORD.sub("", line))[1]
                if re.fullmatch(r"cd [\w./-]+", inner) and root.has_folder(joined(place, inner[3:])):
                    waiting.append((place := joined(place, inner[3:]), ""))
                elif inner and (place, inner) not in found:
                    found[place, inner] = None
                    waiting.append((place, inner))
    return [*(command for _, command in found), *([UNREADABLE] if waiting else [])]


def _scripts_of(root: Folder, folder: str, command: str) -> Iterator[tuple[str, str]]:
    words = words_of(command)
    yield from ((folder, inner) for inner in _wrapped(words))
    if words[:1] in (["make"], ["just"]):
        folder = joined(folder, "".join(option_values(words, "-C", "--directory")[:1]))
        recipes = recipes_in(root, folder, words[0])[1]
        default = [name for name in recipes if not name.startswith(".")][:1]
        for recipe in (recipe for name in tasks_named(words) or default for recipe in _rules(recipes, name)):
            yield folder, "".join(f"{words[0]} {name}\n" for name in recipe.needs if _rules(recipes, name))
            yield folder, recipe.script
    elif tasks := tasks_named(words):
        folder = joined(folder, "".join(option_values(words, "--prefix", "--cwd", "--dir", "-C")[:1]))
        for place in _packages(root, folder) if _IN_WORKSPACES.match(f"{command} ") else [folder]:
            for name, script in package_scripts(root, place).items():
                if any(fnmatchcase(name, hook + task) for task in tasks for hook in ("", "pre", "post")):
                    yield place, script
    elif path := script_path(root, folder, words):
        text = root.optional_text(path)
        if not text:
            yield folder, UNREADABLE
        elif (
            path.endswith((".sh", ".bash")) or words[0].endswith("sh") or re.match(r"#!.*\b(ba|z)?sh\b", text)
        ):
            yield folder, text


def _rules(recipes: dict[str, Recipe], name: str) -> list[Recipe]:
    """The target's own rule, or else the pattern rules that match it. `%` alone is only ever a fallback."""
    patterns = (head for head in recipes if "%" in head and head != "%")
    heads = [name] if name in recipes else [h for h in patterns if fnmatchcase(name, h.replace("%", "*"))]
    return [recipes[head] for head in heads]


def _packages(root: Folder, folder: str) -> list[str]:
    """The folders of every package at or below this one: any of them may be a workspace."""
    manifests = (path for path in root.inside(folder).paths if posixpath.basename(path) == "package.json")
    places = (posixpath.dirname(path) for path in manifests if not _NOT_A_WORKSPACE.search(path))
    return sorted(joined(folder, place) for place in places)


def _wrapped(words: list[str]) -> list[str]:
    """The commands that a launcher, `sh -c` or `concurrently` is given."""
    program = words[0] if words else ""
    if program == "concurrently":
        return operands(words)
    if re.fullmatch(r"(ba|z)?sh", program):
        return [script for flag, script in pairwise(words) if re.fullmatch(r"-\w*c", flag)][:1]
    is_run = words[1:2] == ["run"] and program in ("poetry", "uv", "pipenv", "pdm")
    is_exec = words[1:2] == ["exec"] and program in NODE_MANAGERS
    rest = words[1:] if program in _STARTERS else words[2:] if is_run or is_exec else []
    if program in ("pnpm", "yarn") and words[1:2] in (["turbo"], ["lerna"]):
        rest = words[1:]
    rest = rest[rest.index("--") + 1 :] if program == "dotenv" and "--" in rest else rest
    while rest and rest[0].startswith("-"):
        rest = rest[1:]
    return [shlex.join(rest)] if rest else []
