"""Finds the images and uploaded files that a text links to, and tells what kind of file each is."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple
from urllib.parse import unquote

from earnest.text.markdown import TooComplexError, checked_blocks_of

Suffix = Literal["png", "jpg", "gif", "webp", "pdf", "txt"]

_TARGET = r"""<(?P<spaced>[^<>\n]{1,2000})>|(?P<plain>(?:[^\s()<>"']|\([^\s()]{0,50}\)){1,2000}+)"""
_LINK = re.compile(
    rf"""(?:(?P<image>!)?\[(?P<label>[^\[\]\n]{{0,200}})\](?:\(\s*|:[ \t]*)"""
    rf"""|(?P<tag><(?:img|video|source)\s[^<>]{{0,500}}?\bsrc=["']?)|\bhref=["']?|(?=https?://))(?:{_TARGET})"""
)
_LOOKS_UPLOADED = re.compile(
    r"(^|/)(attachments/[0-9a-f-]{36}|uploads/[0-9a-f]{10,32}/.|user-attachments/|files/\d+/.|assets/\d+/.)"
    r"|user-images\.githubusercontent\.com/"
)
_MAY_HAVE_LINKS = re.compile(r"!\[|<(img|video|source)\s|attachments/|uploads/|/files/|/assets/|user-images")
_SIGNATURES: dict[Suffix, bytes] = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBP",
    "pdf": rb"%PDF-",
}


class Link(NamedTuple):
    """An image or an uploaded file, as a text refers to it."""

    target: str
    label: str = ""

    @property
    def name(self) -> str:
        """A short name to show people. The URL's query is left out, since it may hold a signature."""
        file = unquote(re.split(r"[?#]", self.target)[0].rpartition("/")[2])
        return (file if "." in file else self.label.strip() or file)[:80]


def links_in(texts: Iterable[str]) -> list[Link]:
    """The distinct image and upload links, in order. Links inside code are skipped as examples."""
    found: dict[str, Link] = {}
    for text in filter(_MAY_HAVE_LINKS.search, texts):
        for link in _links(_without_code(text)):
            found.setdefault(link.target, link)
    return list(found.values())


def _links(text: str) -> Iterator[Link]:
    image_labels = set(re.findall(r"!\[[^\[\]]*\]\[([^\[\]]+)\]", text))
    for found in _LINK.finditer(text):
        target = html.unescape(found["spaced"] or found["plain"]).rstrip(".,;:!")
        if found["image"] or found["tag"] or found["label"] in image_labels or _LOOKS_UPLOADED.search(target):
            yield Link(target, found["label"] or "")


def _without_code(text: str) -> str:
    lines = re.split(r"\r\n?|\n", text)
    try:
        blocks = checked_blocks_of(text)
    except TooComplexError:
        blocks = []
    for node in (node for block in blocks for node in block.walk() if node.type in ("fence", "code_block")):
        start, end = node.map or (0, 0)
        lines[start:end] = [""] * (end - start)
    return re.sub(r"`[^`\n]+`", "", "\n".join(lines))


def suffix_of(content: bytes) -> Suffix | None:
    """The file type, judged by content since a name can be wrong. None unless an image or a PDF."""
    return next((name for name, start in _SIGNATURES.items() if re.match(start, content, re.DOTALL)), None)
