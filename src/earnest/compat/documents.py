"""Other tools' JSON files, as people and their editors leave them."""

import json
from pathlib import Path
from typing import Any

from earnest.config.layers import bytes_of
from earnest.errors import EarnestError
from earnest.text.encoding import decode_text

_MOST_BY_HAND = 100_000
"""Characters. A longer file is a program's, and json5 would take minutes to find it damaged."""


def read_json(path: Path) -> Any:
    """Comments and trailing commas are allowed. An error does not name the file; the caller does."""
    try:
        document = _parsed(decode_text(bytes_of(path), "the file"))
        # JavaScript can cut a string within an emoji, and the half that is left cannot be stored.
        return json.loads(json.dumps(document, ensure_ascii=False).encode(errors="replace"))
    except OSError as error:
        raise EarnestError(f"cannot be read: {error.strerror}") from error
    except EarnestError as error:
        raise EarnestError(f"{error.cause} {error.fix}") from error
    except (ValueError, RecursionError) as error:
        raise EarnestError(f"not valid JSON: {error}") from error


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, parse_float=_number)
    except json.JSONDecodeError as strict:
        if len(text) > _MOST_BY_HAND:
            raise
        import json5  # It is slow, so strict JSON does not go through it.

        try:
            return json5.loads(text, parse_float=_number)
        except ValueError as lenient:
            # It is also vaguer about what is wrong, but the strict parser gives up at the first comment.
            if text[strict.pos :].startswith("/"):
                raise ValueError(str(lenient).replace("<string>:", "line ")) from None
            raise strict from None


def _number(text: str) -> float:
    """JSON has one kind of number, so 2.0 is 2."""
    value = float(text)
    return int(value) if value.is_integer() else value
