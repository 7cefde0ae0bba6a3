"""Reads when a limit lifts out of an error message. Pure: the caller gives the time."""

import re
from datetime import datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_CUE = r"\b(?:resets?|try again|retry|regain access)\s+"

_CLOCK = re.compile(
    rf"""(?:\b(?P<month>{"|".join(_MONTHS)})[a-z]*\.?\s+(?P<day>\d{{1,2}})(?:st|nd|rd|th)?,?\s+
       (?:(?P<year>\d{{4}}),?\s+)?(?:at\s+)?)?
    \b(?P<hour>\d{{1,2}})(?::(?P<minute>\d\d))?\s*(?P<half>[ap]m)\b
    (?:\s*\((?P<zone>[\w/+-]+)\))?""",
    re.IGNORECASE | re.VERBOSE,
)
_AMOUNT = (
    r"(\d{1,9}(?:\.\d+)?)\s*(ms|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])"
)
_DELAY = re.compile(rf"{_CUE}(?:in|after)\s+(?P<amounts>(?:{_AMOUNT}[\s,]*(?:and\s+)?)+)", re.IGNORECASE)
_ISO = re.compile(
    rf"{_CUE}(?:at|on)\s+(?P<day>\d{{4}}-\d\d-\d\d)(?:T|\s+(?:at\s+)?)(?P<time>\d\d:\d\d(?::\d\d)?)"
    r"(?:\.\d+)?\s*(?P<offset>Z|UTC|[+-]\d\d:\d\d)",
    re.IGNORECASE,
)

# A message gives no seconds, so a time this little in the past means "now", not "tomorrow".
_JUST_PASSED = timedelta(minutes=2)


def epoch_seconds(stamp: float) -> float:
    """Programs give epoch times in seconds or in milliseconds."""
    return stamp / 1000 if stamp >= 1e12 else stamp


def reset_time(message: str, now: float, local_zone: tzinfo | None = None) -> float | None:
    """Epoch seconds, or None if the message names no real time. Without a zone, times are this machine's."""
    try:
        if stamp := _ISO.search(message):
            offset = stamp["offset"].upper().replace("UTC", "Z")
            return datetime.fromisoformat(f"{stamp['day']}T{stamp['time']}{offset}").timestamp()
        if delay := _DELAY.search(message):
            return now + _seconds(delay["amounts"])
        if clock := _CLOCK.search(message):
            zone = ZoneInfo(clock["zone"]) if clock["zone"] else local_zone
            return _next_occurrence(clock, datetime.fromtimestamp(now, zone)).timestamp()
    except (ValueError, OverflowError, OSError, ZoneInfoNotFoundError):
        return None  # Such as February 30th. The limit stands, and its cooldown applies.
    return None


def _seconds(amounts: str) -> float:
    parts = re.findall(_AMOUNT, amounts.lower())
    return sum(float(count) * (0.001 if unit == "ms" else _UNIT_SECONDS[unit[0]]) for count, unit in parts)


def _next_occurrence(clock: re.Match[str], now: datetime) -> datetime:
    time_of_day = datetime.strptime(f"{clock['hour']}:{clock['minute'] or 0}", "%I:%M")
    hour = time_of_day.hour + (12 if clock["half"].lower() == "pm" else 0)
    moment = now.replace(hour=hour, minute=time_of_day.minute, second=0, microsecond=0)
    if not clock["month"]:
        return moment if moment > now - _JUST_PASSED else moment + timedelta(days=1)
    month = _MONTHS.index(clock["month"].lower()) + 1
    is_past_new_year = now.month - month > 6
    year = int(clock["year"] or now.year + is_past_new_year)
    return moment.replace(year=year, month=month, day=int(clock["day"]))
