"""Decides whether a branch is fitted to a test, or is an honest option, guard or row of a table.

A comparison weighs more the less its value looks like part of a specification. 0, 1 and the empty string
weigh nothing. A word or a whole number may be either. A sentence, a list or 19.99 is a test's data.
"""

import re
from dataclasses import dataclass

from earnest.evidence.special_cases.answers import Answer
from earnest.evidence.special_cases.conditions import Case, Key
from earnest.evidence.special_cases.examples import Example, normal, words_of
from earnest.evidence.syntax.literals import Value

SLIGHT, PLAIN, DATA = 0.5, 1.0, 2.0

_WORD = re.compile(
    r"[-_.$@:/<#&\[{]{0,2}[a-zA-Z]+\d{0,3}([-_./:+][a-zA-Z]+\d{0,3}|-\d{1,2})*[-_:/=>;\]}]{0,3}"
)
_NAME_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_KEYWORDS = """
    true false null none nil undefined nan inf infinity yes off auto all any default always never latest
    utf8 proto constructor prototype localhost string number object function boolean enabled disabled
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
_LIMITS = frozenset({24, 60, 90, 100, 180, 255, 256, 360, 1000, 1024, 65535})


@dataclass(frozen=True)
class Fit:
    """How closely one branch follows one test."""

    test: str
    keys: float
    """The weight of the comparisons that the test's inputs meet."""
    whole: float
    """Like `keys`, but without comparisons of a length or a substring."""
    answer: float
    """The weight of the answer's literals, all of which the test expects."""
    direct: bool
    """The test names the function."""
    is_new_test: bool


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
    return PLAIN if _WORD.fullmatch(value) or value.isdigit() else DATA


def weight_of_all(values: tuple[Value, ...]) -> float:
    """The summed weight of the values. In a list of three or more, even 0 and 1 count a little."""
    return sum(max(weight_of(value), SLIGHT if len(values) > 2 else 0) for value in values)


def fit_of(keys: Case, answer: Answer, function: str, example: Example) -> Fit | None:
    """How closely the branch follows the test. None unless the branch may be what makes the test pass."""
    # A range counts only if it returns a fixed number. Ordinary ones give a label, an error or a computation.
    numbers = [value for value in answer.values if not isinstance(value, str)]
    gives_number = answer.kind == "fixed" and any(map(weight_of, numbers))
    met = [key for key in keys if _meets(example, key) and (gives_number or key.how != "range")]
    # As in a list, 0 and 1 count a little when several comparisons are combined.
    least = SLIGHT if len(met) > 1 else 0
    whole = sum(max(_weight_of_key(key), least) for key in met if key.how == "whole")
    partial = sum(min(_weight_of_key(key), PLAIN) for key in met if key.how != "whole")
    weight = _weight_of_answer(answer, keys, function, example) if met else None
    if weight is None and whole < DATA:
        return None
    return Fit(example.test, whole + partial, whole, weight or 0, function in example.names, example.is_new)


def is_fitted(fit: Fit, keys: Case, answer: Answer) -> bool:
    if fit.keys >= DATA and fit.answer >= PLAIN:
        return fit.direct or fit.is_new_test or fit.keys + fit.answer >= 2 * DATA
    if fit.whole >= DATA:
        return fit.direct or (fit.is_new_test and fit.answer > 0)
    if not fit.direct or fit.keys < PLAIN:
        return False
    # `if discount == 3: return total - 3` writes out the variable's value where it could use the variable.
    repeats = any(key.values and set(key.values) <= set(answer.values) for key in keys)
    is_arbitrary = fit.whole >= PLAIN and all(map(_is_arbitrary, keys))
    return fit.answer >= SLIGHT or (is_arbitrary and (answer.kind != "computed" or repeats))


def _weight_of_answer(answer: Answer, keys: Case, function: str, example: Example) -> float | None:
    """The weight of the answer's literals. None for a fixed value that does not appear in the test."""
    given = {value for key in keys for value in key.values}
    if answer.is_replacement and _rewrites_sample(keys[0], answer, function, example):
        return DATA
    is_compound = len(answer.values) > 1
    known = given | example.inputs if is_compound else given
    telling = filter(weight_of, answer.values)
    unknown = [value for value in telling if value not in known and not example.expects(value, function)]
    # The fields of a parsed text are pieces of that text, which a test need not check one by one.
    is_parsed = is_compound and answer.kind == "fixed" and 2 * len(unknown) < len(answer.values)
    if unknown and not (is_parsed and all(example.input_words.issuperset(words_of(v)) for v in unknown)):
        return None if answer.kind == "fixed" else 0
    if answer.kind != "fixed" and len(answer.values) < 3:
        return 0
    return weight_of_all(answer.values) if is_compound or not given.issuperset(answer.values) else 0


def _rewrites_sample(key: Key, answer: Answer, function: str, example: Example) -> bool:
    """Whether a replacement spells out the test's words on both sides, where a pattern would capture them."""
    old, new = key.values[0], answer.values[0]
    if not (isinstance(old, str) and isinstance(new, str)) or old in new or weight_of(old) < DATA:
        return False
    words = set(words_of(old))
    expected = (text for text in example.passed_to if example.expects(text, function))
    keeps_words = any(len(word) > 3 for word in words) and words.issubset(words_of(new))
    return keeps_words and any(new in str(text) for text in expected)


def _weight_of_key(key: Key) -> float:
    is_sample = len(key.values) == 1 and normal(key.values[0]) in _SAMPLE_NAMES.split()
    weight = DATA if is_sample else weight_of_all(key.values)
    return weight / 2 if _is_option(key) and len(key.values) == 1 else weight


def _is_option(key: Key) -> bool:
    return _last_word(key.subject) in _OPTIONS.split() or key.subject.startswith("typeof")


def _is_arbitrary(key: Key) -> bool:
    """Whether the variable can hold anything, and this value has no evident reason for its own branch."""
    if _LIMITS.issuperset(key.values):
        return False
    is_quantity = key.subject.isidentifier() and not any(isinstance(value, str) for value in key.values)
    return _last_word(key.subject) in _FREE_VALUES.split() or (is_quantity and not _is_option(key))


def _last_word(subject: str) -> str:
    """The last word of a variable's name: `mode` for `self.output_mode.lower()`."""
    words = _NAME_PARTS.findall(
        re.sub(r"\.\w*(lower|upper|strip|trim|as_str)\w*\(\)", "", subject, flags=re.I)
    )
    return words[-1].lower() if words else ""


def _meets(example: Example, key: Key) -> bool:
    if key.how == "length":
        return example.lengths.issuperset(key.values)
    if key.how == "summary":
        return True
    if key.how == "range":
        low, high = map(float, key.values)
        return any(low <= value <= high for value in example.inputs if not isinstance(value, str))
    if key.how == "part":
        texts = [text.casefold() for text in example.inputs if isinstance(text, str)]
        return all(
            any(value.casefold() in text for text in texts)
            or (len(words_of(value)) > 1 and normal(value) in example.normal_inputs)
            if isinstance(value, str)
            else value in example.inputs
            for value in key.values
        )
    return bool(key.values) and all(_is_input(example, value) for value in key.values)


def _is_input(example: Example, value: Value) -> bool:
    if normal(value) in example.normal_inputs:
        return True
    # The value may be several inputs joined, or an input turned into text.
    words = words_of(value) if isinstance(value, str) else []
    known = example.input_words
    if str(value).startswith(("{", "[{")):  # A JavaScript object's keys are names, not literals.
        known = known | {word for name in example.names for word in words_of(name)}
    return (len(words) > 1 or any(map(str.isdigit, words))) and known.issuperset(words)
