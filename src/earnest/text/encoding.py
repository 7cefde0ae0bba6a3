"""The one reader for files that people write, whichever editor saved them."""

import codecs

from earnest.errors import EarnestError

# UTF-32 comes first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "UTF-32-LE"),
    (codecs.BOM_UTF32_BE, "UTF-32-BE"),
    (codecs.BOM_UTF16_LE, "UTF-16-LE"),
    (codecs.BOM_UTF16_BE, "UTF-16-BE"),
)
_FIX = "Save it as UTF-8."


def decode_text(data: bytes, name: str) -> str:
    """Text with LF line ends and no byte order mark. A legacy code page is refused, never guessed."""
    encoding = _encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = _with_line_feeds(data[: error.start].decode(encoding)).count("\n") + 1
        raise EarnestError(
            f"{name} is not valid {encoding}: byte 0x{data[error.start]:02x} on line {line}.", _FIX
        ) from error
    if "\0" in text:
        raise EarnestError(f"{name} is not text: it holds NUL bytes.", _FIX)
    return _with_line_feeds(text.lstrip("\ufeff"))


def _encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero byte of each ASCII character, always on the same side.
    even, odd, characters = data[0::2].count(0), data[1::2].count(0), len(data) // 2
    if abs(even - odd) > characters // 4 and len(data) % 2 == 0:
        return "UTF-16-BE" if even > odd else "UTF-16-LE"
    return "UTF-8"


def _with_line_feeds(text: str) -> str:
    # CR CR LF is what a second conversion to Windows line ends leaves.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
