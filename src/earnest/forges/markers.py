"""Markers, cuts and draft prefixes: what Earnest adds to the text that it posts."""

import re
from urllib.parse import quote

_MARKER = re.compile(r"\s*<!-- earnest:(\S+) -->")
_CLOSING_LINE = re.compile(r"^(?:Fixes|Closes) #\d+\.?$", re.MULTILINE)
_DRAFT_PREFIX = re.compile(r"^(?:\s*(?:(?:draft|wip):|\[(?:draft|wip)\]|\(draft\)))+\s*", re.IGNORECASE)
_CUT = "_The end of this text was cut off to fit the forge's limit._"
_LONGEST_TITLE = 255


def marker(key: str) -> str:
    """The hidden marker that identifies a comment. It goes first, so it cannot be cut off or quoted there."""
    return f"<!-- earnest:{quote(key, safe=':/')} -->"


def is_marked(comment: str, key: str | None = None) -> bool:
    found = _MARKER.match(comment)
    return found is not None and (key is None or found[0].strip() == marker(key))


def fitted(text: str, limit: int) -> str:
    """The text cut to `limit` bytes. Cuts at a line end, since half a code span would render as markup."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return data.decode().strip()
    closing = list(dict.fromkeys(_CLOSING_LINE.findall(text)))[:100]
    room = limit - len(_CUT) - sum(len(line) + 2 for line in closing) - 2
    kept = data[:room].rpartition(b"\n")[0].decode()
    lost = [line for line in closing if line not in kept.split("\n")]
    # What is added goes on top, because the cut may have left a code block open.
    return "\n\n".join([_CUT, *lost, kept]).strip()


def titled(title: str, prefix: str = "") -> str:
    """The title with `prefix` in place of any draft prefix, by which Gitea and GitLab mark a draft."""
    plain = _DRAFT_PREFIX.sub("", " ".join(title.split())) or "Untitled"
    # Gitea counts bytes.
    return (prefix + plain).encode(errors="replace")[:_LONGEST_TITLE].decode(errors="ignore")
