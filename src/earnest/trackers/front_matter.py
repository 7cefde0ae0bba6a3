"""The title and labels in the YAML front matter of an issue file.

People type front matter that is not valid YAML, such as `title: Fix: totals`. So each field is parsed by
itself, and a value that YAML would refuse or take apart stands as it was typed.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from earnest.errors import EarnestError

if TYPE_CHECKING:
    from yaml import Node

MAX_FIELD_CHARACTERS = 5000

# Its lines must look like YAML's, since text between two horizontal rules has the same fences.
_BLOCK = re.compile(
    r"\s*---[ \t]*\n([\w-]+:.*\n(?:(?:[\w-]+(?: [\w-]+)?:|[ \t#\]]|- ).*\n|\n)*+)---[ \t]*(?:\n|$)"
)
_HASH = "\ue000"
"""Stands in for the `#` of `Fix #12`, which YAML would take for the start of a comment."""


class FrontMatter(NamedTuple):
    """What an issue file's front matter says, and the text that follows it."""

    title: str
    labels: list[str]
    rest: str


def split_front_matter(text: str, name: str) -> FrontMatter:
    found = _BLOCK.match(text)
    if not found:
        return FrontMatter("", [], text)
    title, labels = (_source_of(key, found[1], name) for key in ("title", "labels"))
    return FrontMatter(_text(_parsed(title), title), _labels(labels), text[found.end() :])


def _source_of(key: str, block: str, name: str) -> str:
    """What follows the key, on its line and in the lines that go on with it."""
    found = re.search(rf"^{key}:(.*(?:\n+(?:[ \t\]#]|- ).*)*)", block, re.MULTILINE | re.IGNORECASE)
    if found and len(found[1]) > MAX_FIELD_CHARACTERS:
        raise EarnestError(
            f"`{key}` in the front matter of {name} has more than {MAX_FIELD_CHARACTERS:,} characters.",
            "Move the text below the front matter.",
        )
    return re.sub(r"(?<!\n)#(?=\S)", _HASH, found[1]) if found else ""


def _parsed(source: str) -> Node | None:
    import yaml  # Deferred: most issues have no front matter.

    try:
        node: Node | None = yaml.compose(source, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return None
    return node


def _text(node: Node | None, source: str) -> str:
    if node and getattr(node, "style", None):  # Quoted, or a block after `>` or `|`.
        return str(node.value).replace(_HASH, "#").strip()
    return _as_typed(source)


def _as_typed(source: str) -> str:
    uncommented = re.sub(r"""\s# [^"'\n]*$|\n#.*""", "", source, flags=re.MULTILINE).strip()
    return re.sub(r"""^(["'])((?:(?!\1).)*)\1$""", r"\2", uncommented).replace(_HASH, "#")


def _labels(source: str) -> list[str]:
    """From a YAML list, or from names with commas between them."""
    node = _parsed(source)
    if node and getattr(node, "id", "") == "sequence":
        names = [_text(item, source[item.start_mark.index : item.end_mark.index]) for item in node.value]
    else:
        names = [*map(_as_typed, re.split(r",|(?:^|\n)\s*- ", _text(node, source).strip("[]")))]
    return [name for name in names if name]
