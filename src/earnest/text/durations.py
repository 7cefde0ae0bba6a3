"""Lengths of time as people write them: `90s`, `1.5h`, `1h 30m`, `10 minutes`."""

import re

from earnest.errors import EarnestError

_UNITS = {
    name: seconds
    for seconds, names in (
        (0.001, "ms milli millis millisecond milliseconds"),
        (1, "s sec secs second seconds"),
        (60, "m min mins minute minutes"),
        (3600, "h hr hrs hour hours"),
        (86400, "d day days"),
        (7 * 86400, "w week weeks"),
    )
    for name in names.split()
}
_PART = re.compile(r"\s*([0-9]{1,9}(?:\.[0-9]+)?)\s*([a-z]+)\s*")
_LONGEST = 100 * 365 * 86400


def parse_duration(text: str) -> float:
    """In seconds. A number with no unit is refused: it could mean any of them."""
    parts = _PART.findall(text.lower())
    if not parts or _PART.sub("", text.lower()) or any(unit not in _UNITS for _, unit in parts):
        raise EarnestError(f"{text!r} is not a length of time.", "Write it like 90s, 10m, 1.5h or 2d.")
    seconds = sum(float(amount) * _UNITS[unit] for amount, unit in parts)
    if seconds > _LONGEST:
        raise EarnestError(f"{text!r} is over a hundred years.", "Give a shorter time.")
    return seconds
