"""Keeps text from issues, models and programs from acting on a terminal."""

import re

_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([0B])"
# Controls, overrides of writing direction, and halves of surrogate pairs, which cannot be encoded.
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """Escape sequences are dropped and other controls spelled out. Lines and tabs stay."""
    if text.isprintable():  # The usual case, which spares `status` compiling the patterns.
        return text
    text = without_escape_sequences(text).replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(_UNPRINTABLE, lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def without_escape_sequences(text: str) -> str:
    return re.sub(_ESCAPE_SEQUENCE, "", text)
