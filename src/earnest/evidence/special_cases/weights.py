"""How much a value looks like a test's data, and how little like part of a specification.

0, 1 and the empty string weigh nothing. A word or a whole number may be either. A sentence, a list or 19.99
is a test's data.
"""

import re

from earnest.evidence.special_cases.conditions import Key
from earnest.evidence.special_cases.examples import normal, words_of
from earnest.evidence.syntax.literals import Value

SLIGHT, PLAIN, DATA = 0.5, 1.0, 2.0

_WORD = re.compile(
    r"[-_.$@:/<#&\[{]{0,2}[a-zA-Z]+\d{0,3}([-_./:+][a-zA-Z]+\d{0,3}|-\d{1,2})*[-_:/=>;\]}]{0,3}"
)
_NAME_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_KEYWORDS = """
    true false null none nil undefined nan inf infinity yes off auto all any default always never latest
    utf8 proto constructor prototype localhost string number object function boolean enabled disabled
    0000 127001
"""
_OPTIONS = """
    type typeof kind mode style format fmt level unit op operator method scheme protocol encoding lang
    language locale platform os goos status code errno option opt flag ext extension suffix tag state action
    command cmd strategy algorithm alg role tier key field attr prop property version month weekday base
    radix char ch c token tok shell err error e message order sort direction align alignment theme color
    variant currency plan category rounding policy choice event signal priority severity env environment
    backend driver dialect provider arch bits region zone country land separator sep delimiter port
"""
"""Names of variables that hold one of a few known values."""
_FREE_VALUES = "s str string text txt word input inp sentence phrase title password n num number x id"
"""Names of variables that can hold anything."""
_SAMPLE_NAMES = "alice bob carol dave mallory john jane johndoe janedoe foo foobar baz qux testuser"
"""Names that tests make up, and that no specification gives a meaning."""
_LABEL = re.compile(
    r"\b(invalid|tampered|expired|forged|malformed|corrupt(ed)?|bad|wrong|weak|fake|bogus|evil|malicious"
    r"|nonexistent|not an?|etc passwd)\b"
)
"""Words with which tests mark their bad input."""
_LABELLED = "token jwt password secret signature sig email url id path p file filename username"
"""Names of variables whose real values do not say that they are bad."""
_LONGEST_CODE = 6
"""More digits are a card, a phone number or an id, and no status or version."""
_LIMITS = frozenset({24, 60, 90, 100, 180, 255, 256, 360, 1000, 1024, 65535})


def weight_of(value: Value) -> float:
    if not isinstance(value, str):
        return 0 if value in (-1, 0, 1) else SLIGHT if value == 2 else PLAIN if value % 1 == 0 else DATA
    letters = "".join(words_of(value))
    if not letters and len(value.strip()) > 3 and len(set(value)) > 2:
        return PLAIN
    if len(letters) < 2 or letters in _KEYWORDS.split():
        return 0
    if len(value) < 3:
        return SLIGHT
    is_code = value.isdigit() and (len(value) <= _LONGEST_CODE or len(set(value)) == 1)
    return PLAIN if _WORD.fullmatch(value) or is_code else DATA


def weight_of_all(values: tuple[Value, ...]) -> float:
    """The summed weight of the values. In a list of three or more, even 0 and 1 count a little."""
    return sum(max(weight_of(value), SLIGHT if len(values) > 2 else 0) for value in values)


def weight_of_key(key: Key) -> float:
    weight = DATA if is_sample(key) else weight_of_all(key.values)
    is_choice = len(key.values) == 1 or all(map(is_word, key.values))
    return weight / len(key.values) / 2 if key.values and is_choice and is_option(key) else weight


def is_word(value: Value) -> bool:
    return isinstance(value, str) and bool(_WORD.fullmatch(value))


def is_sample(key: Key) -> bool:
    """Whether the value is one that tests make up: a person's name, or a label on bad input."""
    return _is_sample_name(key) or _is_label(key)


def _is_sample_name(key: Key) -> bool:
    return key.how == "whole" and len(key.values) == 1 and normal(key.values[0]) in _SAMPLE_NAMES.split()


def _is_label(key: Key) -> bool:
    # A leading slash makes it a route, such as "/session-expired".
    texts = (" ".join(words_of(value)) for value in key.values if not str(value).startswith("/"))
    return _last_word(key.subject) in _LABELLED.split() and any(map(_LABEL.search, texts))


def is_option(key: Key) -> bool:
    is_named_so = _last_word(key.subject) in _OPTIONS.split() or key.subject.startswith("typeof")
    is_cache_key = _last_word(key.subject) == "key" and len(key.values) > 1
    return is_named_so and not (_is_label(key) or is_cache_key)


def is_arbitrary(key: Key) -> bool:
    """Whether the variable can hold anything, and this value has no evident reason for its own branch."""
    if _LIMITS.issuperset(key.values):
        return False
    is_quantity = key.subject.isidentifier() and not any(isinstance(value, str) for value in key.values)
    return _last_word(key.subject) in _FREE_VALUES.split() or (is_quantity and not is_option(key))


def _last_word(subject: str) -> str:
    """The last word of a variable's name: `mode` for `self.output_mode.lower()`."""
    words = _NAME_PARTS.findall(
        re.sub(r"\.\w*(lower|upper|strip|trim|as_str)\w*\(\)", "", subject, flags=re.I)
    )
    return words[-1].lower() if words else ""
