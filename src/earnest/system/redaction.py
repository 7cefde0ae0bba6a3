"""Takes secrets out of text before it is stored or shown."""

import json
import os
import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import quote

from earnest.text.secret_shapes import KEY_HEADER, SHAPES

MASK = "[redacted]"

# Anything shorter turns up in ordinary output by chance.
_SHORTEST = 8
_SECRET_NAME = re.compile(
    r"(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|API_?KEY)(_|$)|_(KEY|PASS|PAT|AUTH)$",
    re.IGNORECASE,
)
_NAME_OF_A_SETTING = re.compile(r"_(URL|URI|FILE|PATH|DIR|NAME|TYPE|HELPER|PROVIDER)$", re.IGNORECASE)
_WORD_OR_NUMBER = re.compile(r"[a-z]{,15}|[0-9]{,15}")

_KEY_BODY = r"(?:[A-Za-z0-9+/=\s]|\\[nr])"
_KEY = re.compile(rf"{KEY_HEADER}(?P<secret>{_KEY_BODY}{{40,16384}}[A-Za-z0-9+/=])")
_UNFINISHED_KEY = re.compile(rf"{KEY_HEADER}{_KEY_BODY}*+\Z")
_SHAPES = (
    *(re.compile(found, re.ASCII) for shape in SHAPES if (found := shape.likely or shape.certain)),
    _KEY,
)
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')

_kept: set[str] = set()
_found: set[str] = set()


def keep_secret(value: str) -> None:
    """From now on `redact` hides this value, unless it is too short to tell from ordinary text."""
    _kept.add(value)


def keep_secrets_in(variables: Mapping[str, str]) -> None:
    _kept.update(value for name, value in variables.items() if _looks_secret(name, value))


def keep_found_secret(value: str) -> None:
    """As `keep_secret`, for one that was found in a change and is not among `known_secrets`."""
    _found.add(value)


def known_secrets() -> set[str]:
    """The user's own: tokens, secret variables and the values of copied `.env` files."""
    return _kept | {value for name, value in os.environ.items() if _looks_secret(name, value)}


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _NAME_OF_A_SETTING.search(name)


def redact(text: str) -> str:
    """Hides known secrets and whatever has the shape of one. JSON and JSON Lines stay valid."""
    return _redact(text, _secrets())


class StreamRedactor:
    """Redacts text that comes in chunks, holding back whatever may be the start of a secret."""

    _MOST_HELD = 1 << 20
    _LONGEST_SECRET = 1 << 14

    def __init__(self) -> None:
        self._held = ""

    def feed(self, chunk: str) -> str:
        text = self._held + chunk
        cut = text.rfind("\n") + 1
        if len(text) - cut > self._MOST_HELD:
            cut = self._cut_within_line(text)
        elif key := _UNFINISHED_KEY.search(text, max(0, cut - self._LONGEST_SECRET), cut):
            cut = text.rfind("\n", 0, key.start()) + 1
        self._held = text[cut:]
        return redact(text[:cut]) if cut else ""

    def finish(self) -> str:
        text, self._held = self._held, ""
        return redact(text) if text else ""

    def _cut_within_line(self, text: str) -> int:
        """A place near the end that is not inside a secret."""
        start = len(text) - 2 * self._LONGEST_SECRET
        window, cut = text[start:], self._LONGEST_SECRET
        patterns = (*_SHAPES, *(re.compile(re.escape(secret)) for secret in _secrets()))
        spans = [match.span() for pattern in patterns for match in pattern.finditer(window)]
        for begin, end in sorted(spans, reverse=True):
            if begin < cut < end:
                cut = begin
        return start + cut


def _looks_secret(name: str, value: str) -> bool:
    """`POSTGRES_PASSWORD=postgres` and the path of a key file are not worth mangling output for."""
    if not is_secret_name(name) or _WORD_OR_NUMBER.fullmatch(value):
        return False
    return not (value.startswith("/") and os.path.lexists(value))


def _secrets() -> tuple[str, ...]:
    return _spellings(tuple(os.environ.items()), frozenset(_kept | _found))


@lru_cache(maxsize=1)
def _spellings(variables: tuple[tuple[str, str], ...], kept: frozenset[str]) -> tuple[str, ...]:
    """Each line of each secret as it stands in plain text, JSON and URLs; longest first."""
    values = kept | {value for name, value in variables if _looks_secret(name, value)}
    lines = {line.strip() for value in values for line in value.splitlines()}
    spellings = {
        spelling
        for line in lines
        if len(line) >= _SHORTEST
        for spelling in (
            line,
            json.dumps(line)[1:-1],
            json.dumps(line, ensure_ascii=False)[1:-1],
            quote(line, safe="", errors="replace"),
        )
    }
    return tuple(sorted(spellings, key=len, reverse=True))


def _redact(text: str, secrets: tuple[str, ...]) -> str:
    masked = _mask(text, secrets)
    if masked == text:
        return text
    if _is_json(text):
        return _redact_json(text, secrets)
    lines = text.split("\n")
    if not any(map(_is_json, lines)):
        return masked
    # Keys span lines, so they go first.
    lines = _KEY.sub(_mask_match, text).split("\n")
    return "\n".join(_redact(line, secrets) for line in lines)


def _redact_json(text: str, secrets: tuple[str, ...]) -> str:
    # A secret may itself be an object, as a cloud service account is.
    for secret in secrets:
        if secret.startswith("{") and _is_json(replaced := text.replace(secret, json.dumps(MASK))):
            text = replaced
    return _JSON_STRING.sub(lambda string: _redact_json_string(string[0], secrets), text)


def _redact_json_string(literal: str, secrets: tuple[str, ...]) -> str:
    """Masking the decoded value can cut neither an escape nor a quote."""
    value = json.loads(literal)
    redacted = _mask(_redact(value, secrets), secrets)
    return literal if redacted == value else json.dumps(redacted)


def _mask(text: str, secrets: tuple[str, ...]) -> str:
    for secret in secrets:
        text = text.replace(secret, MASK)
    for shape in _SHAPES:
        text = shape.sub(_mask_match, text)
    return text


def _mask_match(match: re.Match[str]) -> str:
    start, end = match.span(match.lastgroup or 0)
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[", '"')):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
