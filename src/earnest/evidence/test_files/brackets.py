"""Just enough of Rust's, Go's and JavaScript's syntax to tell where a bracket closes."""

import re

_LINE_COMMENT = r"//[^\n]*"
_BLOCK_COMMENT = r"/\*.*?\*/"
_ONE_LINE_STRINGS = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.DOTALL)


RUST = _any_of(
    _LINE_COMMENT,
    r"/\*(?:/\*.*?\*/|.)*?\*/",  # Comments nest.
    r'\b[bc]?r(#*)".*?"\1',
    r'"(?:\\.|[^"\\])*"',
    r"'(?:\\.[^']*|[^'\\])'",  # A character, and not a lifetime.
)
GO = _any_of(_LINE_COMMENT, _BLOCK_COMMENT, _ONE_LINE_STRINGS, r"`[^`]*`")
JAVASCRIPT = _any_of(
    _LINE_COMMENT,
    _BLOCK_COMMENT,
    _ONE_LINE_STRINGS,
    r"`(?:\\.|[^`\\])*`",
    r"(?:(?<=[(,=:!\[])|(?<=[(,=:] ))/(?:\\.|\[(?:\\.|[^]\\\n])*\]|[^/\\\n[])+/",  # A regular expression.
)
_BRACKET = re.compile(r"[][(){}]")


def code_only(text: str, language: re.Pattern[str]) -> str:
    """The text with its comments and literals blanked out, so that every position stays the same."""
    return language.sub(lambda found: " " * len(found[0]), text)


def end_of_bracket(code: str, opening: int) -> int:
    """The position after the bracket that closes the one at `opening`, or the end of the code."""
    depth = 0
    for bracket in _BRACKET.finditer(code, opening):
        depth += 1 if bracket[0] in "([{" else -1
        if depth == 0:
            return bracket.end()
    return len(code)
