"""Takes secrets out of code whose lines must keep their numbers."""

import re
from collections.abc import Sequence

from earnest.system.redaction import MASK, redact
from earnest.text.secret_shapes import KEY_HEADER

_BEFORE_A_KEY = re.compile(f"(?={KEY_HEADER})")


def redacted_lines(lines: Sequence[str]) -> list[str]:
    parts = _BEFORE_A_KEY.split("\n".join(lines))
    return "".join(map(_redacted, parts)).split("\n") if lines else []


def _redacted(part: str) -> str:
    """A private key's lines become one mask, which would shift the numbers of those below."""
    masked = redact(part)
    lost = part.count("\n") - masked.count("\n")
    return masked.replace(MASK, f"\n{MASK}" * lost, 1) if lost else masked
