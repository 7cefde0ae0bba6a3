"""The one reader for files that people write, whichever editor saved them."""

import json

from earnest.errors import EarnestError

_FIX = "Save it as UTF-8."


def decode_text(data: bytes, name: str) -> str:
    """Text with LF line ends and no byte order mark. A legacy code page is refused, never guessed."""
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = _with_line_feeds(error.object[: error.start].decode(encoding, "replace")).count("\n") + 1
        byte = f"byte 0x{error.object[error.start]:02x} on line {line}"
        raise EarnestError(f"{name} is not valid {error.encoding.upper()}: {byte}.", _FIX) from error
    if "\0" in text:
        raise EarnestError(f"{name} is not text: it holds NUL bytes.", _FIX)
    return _with_line_feeds(text.lstrip("\ufeff"))


def _with_line_feeds(text: str) -> str:
    # CR CR LF is what a second conversion to Windows line ends leaves.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
