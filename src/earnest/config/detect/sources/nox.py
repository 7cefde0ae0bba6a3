"""nox's sessions, as far as their `install` and `run` calls can be read without running the file."""

import ast
import shlex
from collections.abc import Iterator

from msgspec.structs import replace

from earnest.config.detect.folder import Folder
from earnest.config.detect.steps import Job, Step, joined

Names = dict[str, list[str] | None]
"""The words that each variable holds. None where they are computed."""


def nox_jobs(root: Folder, folder: str) -> list[Job]:
    path = joined(folder, "noxfile.py")
    try:
        module = ast.parse(root.optional_text(path))
    except (SyntaxError, ValueError, RecursionError):
        return []
    names: Names = {}
    jobs = []
    for statement in module.body:
        _note_assignment(statement, names)
        if isinstance(statement, ast.FunctionDef) and (name := _session_name(statement)):
            start = Step("", f"{path}, session {name}", folder)
            jobs.append(Job(name, tuple(_steps(statement.body, dict(names), start))))
    return jobs


def _session_name(function: ast.FunctionDef) -> str | None:
    for decorator in function.decorator_list:
        call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
        if ast.unparse(call.func).endswith("session"):
            given = [_words(keyword.value, {}) for keyword in call.keywords if keyword.arg == "name"]
            return given[0][0] if given and given[0] else function.name
    return None


def _note_assignment(statement: ast.stmt, names: Names) -> None:
    match statement:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
            names[name] = _words(value, names)


def _steps(body: list[ast.stmt], names: Names, start: Step) -> Iterator[Step]:
    for statement in body:
        _note_assignment(statement, names)
        match statement:
            case ast.If(test, then, otherwise):  # Follow the branch that a run without arguments would take.
                yield from _steps(then if isinstance(test, ast.UnaryOp) else otherwise, names, start)
            case ast.With([ast.withitem(context), *_], inner):
                yield from _steps(inner, names, _after_chdir(context, names, start))
            case ast.Try(body=inner):
                yield from _steps(inner, names, start)
            case ast.Assign([ast.Subscript(ast.Attribute(_, "env"), key)], value):
                start = replace(start, env=start.env | _variables(ast.Dict([key], [value]), names))
            case ast.Expr(ast.Call(ast.Attribute(_, "install"), arguments)):
                known = (word for argument in arguments for word in _words(argument, names) or [])
                yield start.running("pip", "install", *known)
            case ast.Expr(ast.Call(ast.Attribute(_, "run" | "run_install" | "run_always"), given, keywords)):
                if words := _words(ast.List(given), names):
                    env = next((_variables(k.value, names) for k in keywords if k.arg == "env"), {})
                    yield Step(shlex.join(words), start.source, start.dir, start.env | env)
            case ast.Expr(call):
                start = _after_chdir(call, names, start)


def _after_chdir(call: ast.expr, names: Names, start: Step) -> Step:
    match call:
        case ast.Call(ast.Attribute(_, "chdir" | "cd"), [folder]) if words := _words(folder, names):
            return replace(start, dir=joined(start.dir, words[0]))
    return start


def _words(node: ast.expr, names: Names) -> list[str] | None:
    match node:
        case ast.Constant(str(word)):
            return [word]
        case ast.Starred(inner):
            return _words(inner, names)
        case ast.Name("posargs") | ast.Attribute(_, "posargs"):
            return []
        case ast.Name(name):
            return names.get(name)
        case ast.BoolOp(ast.Or(), [*_, default]) | ast.IfExp(_, _, default):
            return _words(default, names)
        case ast.Call(ast.Attribute(_, "dependency_groups"), [_, *groups]):
            return [f"--group={group}" for group in _words(ast.List(groups), names) or []]
        case ast.List(items) | ast.Tuple(items):
            parts = [_words(item, names) for item in items]
            return None if None in parts else [word for part in parts for word in part or []]
    return None


def _variables(node: ast.expr, names: Names) -> dict[str, str]:
    pairs = zip(node.keys, node.values, strict=True) if isinstance(node, ast.Dict) else ()
    known = ((_words(key, names), _words(value, names)) for key, value in pairs if key)
    return {key[0]: shlex.quote(value[0]) for key, value in known if key and value}
