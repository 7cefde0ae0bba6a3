"""Records which of the changed statements run in this Python process.

A changed file is compiled with one extra call before each changed statement. No other code is slowed, and
the project's own coverage tool keeps the tracer. Only a file that bypasses the import system is traced.

Every process that a test starts loads this too, so it imports only what is built into Python.
"""

from __future__ import annotations

import _ast
import _thread
import builtins
import marshal
import os
import sys
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

_CALL = "__earnest_ran__"
_FUNCTIONS = (_ast.FunctionDef, _ast.AsyncFunctionDef)
_TEST_VARIABLE = "EARNEST_COVERAGE_TEST"


class Recorder:
    """Writes each statement to the report when a test first runs it, so that a killed process loses none."""

    def __init__(self, folder: str, probes: str) -> None:
        self.folder, self.probes = folder, probes
        # Kept here, because tests may mock `os` or the whole file system.
        self.open, self.write, self.close, self.putenv = os.open, os.write, os.close, os.putenv
        self.open_file, self.real_path = open, os.path.realpath
        self.tree, self.watched = marshal.loads(self.read(f"{folder}/watched.marshal"))
        self.names = {path.rpartition("/")[2] for path in self.watched}
        self.test = os.environ.get(_TEST_VARIABLE, "")
        self.seen: set[object] = set()
        self.compiled: set[str] = set()
        self.traced: dict[str, dict[int, Any]] = {}

    def install(self) -> None:
        get_code = SourceFileLoader.get_code

        def get_instrumented_code(loader: Any, name: str) -> Any:
            return self.instrumented(loader) or get_code(loader, name)

        SourceFileLoader.get_code = get_instrumented_code  # type: ignore[method-assign, assignment]
        setattr(builtins, _CALL, self.ran)
        sys.addaudithook(self.audit)
        self.report("instrumented", family="python")

    def begin(self, test: str) -> None:
        """Later statements are credited to this test. The empty id stands for any test."""
        self.test = test.encode(errors="replace").decode().replace("\0", "")
        self.seen = set()
        self.putenv(_TEST_VARIABLE, os.fsdecode(self.test.encode()))

    def ran(self, statement: tuple[str, tuple[int, ...], bool]) -> None:
        if statement not in self.seen:
            self.seen.add(statement)
            path, lines, in_function = statement
            # Code that runs on import is credited to any test, since later tests depend on it too.
            self.report("lines", file=path, ran=list(lines), test=self.test if in_function else "")

    def instrumented(self, loader: Any) -> Any:
        path = self.identify(loader.path)
        if path is None or type(loader).source_to_code is not SourceFileLoader.source_to_code:
            return None
        module = self.parse(loader.path)
        if module is None:
            return None
        for body, node, statement in self.statements(path, module).values():
            at = next(index for index, other in enumerate(body) if other is node)
            body.insert(at, _call_to_record(statement, _first_line(node)))
        self.compiled.add(loader.path)
        return loader.source_to_code(module, loader.path)

    def identify(self, file: str) -> str | None:
        """The changed file that this is, or that it is a copy of, as in a virtual environment."""
        name = file.rpartition("/")[2]
        if name not in self.names:
            return None
        own = self.real_path(file)[len(self.tree) + 1 :]
        if own in self.watched and self.real_path(file) == f"{self.tree}/{own}":
            return own
        for path in self.watched:
            if f"/{path}".endswith(f"/{name}") and self.read(file) == self.read(f"{self.tree}/{path}"):
                return str(path)
        return None

    def statements(self, path: str, module: Any) -> dict[Any, Any]:
        """For each changed statement: its block, the node to record before, and the argument of `ran`."""
        owners, found = _owners(module), {}
        lines = [line for line in self.watched[path] if line in owners]
        for line in lines:
            owner, body, in_function = owners[line]
            shared = tuple(other for other in lines if owners[other][0] is owner)
            body, node = (
                (owner.body, owner.body[0]) if isinstance(owner, _ast.ExceptHandler) else (body, owner)
            )
            found[owner] = (body, node, (path, shared, in_function))
        self.report("lines", file=path, missed=lines)
        return found

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            file = getattr(arguments[0], "co_filename", "")
            if file not in self.compiled and file not in self.traced:
                self.start_tracing(file)
        elif event == "sys.settrace" and self.traced and _thread.get_ident() == self.tracing_thread:
            for file in self.traced:
                self.gap("Another tool took over Python's tracer.", self.identify(file))

    def start_tracing(self, file: str) -> None:
        """Traces a changed file that was not instrumented: a script, or a module that a tool compiled."""
        path = self.identify(file)
        module = self.parse(file) if path else None
        if path is None or module is None:
            return
        if not self.traced:
            import threading

            if sys.gettrace() is not None:
                self.gap("It was not imported, and another tool had Python's tracer.", path)
                return
            self.tracing_thread = _thread.get_ident()
            sys.settrace(self.trace)
            threading.settrace(self.trace)
        changed = self.statements(path, module)
        owners = _owners(module).items()
        self.traced[file] = {line: changed[node][2] for line, (node, *_) in owners if node in changed}

    def trace(self, frame: Any, event: str, argument: object) -> Any:
        lines = self.traced.get(frame.f_code.co_filename)
        if lines is None:
            return None
        statement = lines.get(frame.f_lineno) if event == "line" else None
        # The line of `def one(): return 1` is also reached when the function is defined.
        if statement and not (statement[2] and frame.f_code.co_name == "<module>"):
            self.ran(statement)
        return self.trace

    def follow_children(self, subprocess: Any) -> None:
        """Patches `subprocess`, so that a child Python with its own environment records coverage too."""
        execute = subprocess.Popen._execute_child

        def execute_with_recorder(process: Any, command: Any, *rest: Any) -> Any:
            *before, environment = rest[:6]
            words = [command] if isinstance(command, (str, bytes, os.PathLike)) else list(command)
            text = " ".join(map(os.fsdecode, words))
            if words and ("python" in text or b"python" in self.read(words[0], 200)):
                if {"-I", "-E", "-S"} & set(text.split()[1:3]):
                    self.gap("A test starts Python in a mode that cannot be measured.")
                if environment is not None or self.probes not in os.environ.get("PYTHONPATH", ""):
                    environment = self.environment(os.environ if environment is None else environment)
            return execute(process, words if len(words) > 1 else command, *before, environment, *rest[6:])

        subprocess.Popen._execute_child = execute_with_recorder

    def environment(self, given: Mapping[Any, Any]) -> dict[str, str]:
        own = {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
        others = [entry for entry in own.get("PYTHONPATH", "").split(":") if entry not in ("", self.probes)]
        path = ":".join([self.probes, *others])
        return {**own, "PYTHONPATH": path, "EARNEST_COVERAGE": self.folder, _TEST_VARIABLE: self.test}

    def parse(self, file: str) -> Any:
        try:
            return compile(self.read(file), file, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
        except (SyntaxError, ValueError):
            return None  # Python's own loader reports it.

    def read(self, file: Any, size: int = -1) -> bytes:
        try:
            with self.open_file(file, "rb") as content:
                return content.read(size)
        except OSError:
            return b""  # It is a program's name, or code with no file.

    def gap(self, why: str, path: str | None = None) -> None:
        self.report("gap", family="python", file=path or "", why=why)

    def report(self, kind: str, **fields: object) -> None:
        line = ", ".join(f'"{name}": {_json(value)}' for name, value in {"type": kind, **fields}.items())
        try:
            report = self.open(f"{self.folder}/python.lines", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
        except OSError:
            return  # The check is over, or a test dropped its permissions.
        self.write(report, f"{{{line}}}\n".encode(errors="replace"))
        self.close(report)


def _owners(module: Any) -> dict[int, Any]:
    """For each line: the statement that it belongs to, that statement's block, and whether in a function."""
    owners: dict[int, Any] = {}
    for node, body, in_function in _statements_in(module, False):
        for line in range(_first_line(node), node.end_lineno + 1):
            outer = owners[line][0] if line in owners else None
            # In `if late: return`, the line runs when the condition does.
            if outer is None or outer.lineno != line or isinstance(outer, _FUNCTIONS):
                owners[line] = (node, body, in_function)
    return owners


def _statements_in(parent: Any, in_function: bool) -> Iterator[tuple[Any, list[Any], bool]]:
    """All statements, outer ones first, except docstrings and `__future__` imports, which must stay first."""
    for field in ("body", "handlers", "cases", "orelse", "finalbody"):
        body = getattr(parent, field, [])
        for node in body:
            is_text = isinstance(node, _ast.Expr) and isinstance(node.value, _ast.Constant)
            if field != "cases" and not is_text and getattr(node, "module", "") != "__future__":
                yield node, body, in_function
            yield from _statements_in(node, in_function or isinstance(node, _FUNCTIONS))


def _first_line(node: Any) -> int:
    return int(min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))))


def _call_to_record(statement: Any, line: int) -> Any:
    """The call that records a statement. It shares that line, so tracebacks and other tools see no change."""
    place: Any = {"lineno": line, "end_lineno": line, "col_offset": 0, "end_col_offset": 0}
    call = _ast.Call(_ast.Name(_CALL, _ast.Load(), **place), [_ast.Constant(statement, **place)], [], **place)
    return _ast.Expr(call, **place)


def _json(value: object) -> str:
    if not isinstance(value, str):
        return repr(value)
    return '"' + "".join(f"\\u{ord(c):04x}" if c < " " or c in '"\\' else c for c in value) + '"'
