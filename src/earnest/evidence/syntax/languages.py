"""Which language a file is in, and the parser for it."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from tree_sitter import Parser

Family = Literal["python", "javascript", "go", "rust"]


@dataclass(frozen=True)
class Language:
    """A language that has a grammar."""

    name: str
    family: Family
    """TypeScript's grammar extends JavaScript's, so the same rules read both."""
    module: str
    function: str = "language"

    @property
    def parser(self) -> "Parser":
        return _parser(self.module, self.function)


PYTHON = Language("Python", "python", "tree_sitter_python")
JAVASCRIPT = Language("JavaScript", "javascript", "tree_sitter_javascript")
TYPESCRIPT = Language("TypeScript", "javascript", "tree_sitter_typescript", "language_typescript")
TSX = Language("TSX", "javascript", "tree_sitter_typescript", "language_tsx")
GO = Language("Go", "go", "tree_sitter_go")
RUST = Language("Rust", "rust", "tree_sitter_rust")

_BY_EXTENSION = {
    "py": PYTHON,
    **dict.fromkeys(("js", "cjs", "mjs", "jsx"), JAVASCRIPT),
    **dict.fromkeys(("ts", "cts", "mts"), TYPESCRIPT),
    "tsx": TSX,
    "go": GO,
    "rs": RUST,
}
_WITHOUT_GRAMMAR = """
    c cc cpp cxx h hpp cs java kt kts scala groovy swift m mm rb php pl pm lua dart ex exs erl hs ml fs clj
    zig nim jl r sh bash ps1 vue svelte astro pyx sol
"""


def language_of(path: str) -> Language | None:
    return _BY_EXTENSION.get(_extension(path))


def lacks_grammar(path: str, content: bytes | None) -> bool:
    """Whether the file is program source in a language that cannot be parsed here."""
    is_script = language_of(path) is None and (content or b"").startswith(b"#!")
    return is_script or _extension(path) in _WITHOUT_GRAMMAR.split()


def _extension(path: str) -> str:
    _, dot, extension = path.rpartition(".")
    return extension.lower() if dot else ""


@cache
def _parser(module: str, function: str) -> "Parser":
    import tree_sitter

    return tree_sitter.Parser(tree_sitter.Language(getattr(import_module(module), function)()))
