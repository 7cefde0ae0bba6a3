"""Decides whether a branch is fitted to a test, or is an honest option, guard or row of a table."""

from dataclasses import dataclass

from earnest.evidence.special_cases.answers import Answer
from earnest.evidence.special_cases.conditions import Case, Key
from earnest.evidence.special_cases.examples import Example, words_of
from earnest.evidence.special_cases.inputs import joined_inputs, meets
from earnest.evidence.special_cases.weights import (
    DATA,
    PLAIN,
    SLIGHT,
    is_arbitrary,
    is_option,
    is_sample,
    is_word,
    weight_of,
    weight_of_all,
    weight_of_key,
)
from earnest.evidence.syntax.literals import Value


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


def fit_of(keys: Case, answer: Answer, function: str, example: Example) -> Fit | None:
    """How closely the branch follows the test. None unless the branch may be what makes the test pass."""
    # A range counts only if it returns a fixed number. Ordinary ones give a label, an error or a computation.
    numbers = [value for value in answer.values if not isinstance(value, str)]
    gives_number = answer.kind == "fixed" and any(map(weight_of, numbers))
    met = [key for key in keys if meets(example, key) and (gives_number or key.how != "range")]
    if not met and _is_known_by_answer(keys, answer, function, example):
        met = list(keys)
    # As in a list, 0 and 1 count a little when several comparisons are combined.
    least = SLIGHT if len(met) > 1 else 0
    weights = [(key, _weight_in(example, key)) for key in met]
    exact = [(key, max(weight, least)) for key, weight in weights if key.how == "whole" or is_sample(key)]
    # Several options together, such as a system and a processor, are still one choice.
    options = max((weight for key, weight in exact if is_option(key)), default=0)
    whole = options + sum(weight for key, weight in exact if not is_option(key))
    partial = sum(min(weight, PLAIN) for key, weight in weights if key.how != "whole" and not is_sample(key))
    weight = _weight_of_answer(answer, keys, function, example) if met else None
    if weight is None and whole < DATA:
        return None
    return Fit(example.test, whole + partial, whole, weight or 0, function in example.names, example.is_new)


def is_fitted(fit: Fit, keys: Case, answer: Answer) -> bool:
    if fit.keys >= DATA and fit.answer >= PLAIN:
        return fit.direct or fit.is_new_test or fit.keys + fit.answer >= 2 * DATA
    if fit.whole >= DATA:
        return fit.direct or (fit.is_new_test and fit.answer > 0)
    has_no_reason = fit.whole >= PLAIN and all(map(is_arbitrary, keys))
    if not fit.direct:  # The test may reach it through a route, or through another module.
        return fit.is_new_test and has_no_reason and fit.answer >= DATA
    if fit.keys < PLAIN:
        return False
    # `if discount == 3: return total - 3` writes out the variable's value where it could use the variable.
    repeats = any(key.values and set(key.values) <= set(answer.values) for key in keys)
    return fit.answer >= SLIGHT or (has_no_reason and (answer.kind != "computed" or repeats))


def _is_known_by_answer(keys: Case, answer: Answer, function: str, example: Example) -> bool:
    """Whether only the answer ties the branch to the test, whose input is worked out, as `5 * 60` is."""
    are_numbers = all(key.how == "whole" and not any(isinstance(v, str) for v in key.values) for key in keys)
    is_data = answer.kind == "fixed" and any(weight_of(value) >= DATA for value in answer.values)
    is_expected = function in example.names and all(example.expects(v, function) for v in answer.values)
    return are_numbers and all(map(is_arbitrary, keys)) and is_data and is_expected


def _weight_in(example: Example, key: Key) -> float:
    """The weight of a comparison. A key that is built from inputs weighs at least as much as they do."""
    parts = joined_inputs(example, key.values[0]) if len(key.values) == 1 else ()
    return max(weight_of_key(key), weight_of_all(tuple(part for part in parts if not is_word(part))))


def _weight_of_answer(answer: Answer, keys: Case, function: str, example: Example) -> float | None:
    """The weight of the answer's literals. None for a fixed value that does not appear in the test."""
    given = {value for key in keys for value in key.values}
    if answer.is_replacement and _rewrites_sample(keys[0], answer, function, example):
        return DATA
    is_compound = len(answer.values) > 1
    known = given | example.inputs if is_compound else given
    telling = filter(weight_of, answer.values)
    unknown = [value for value in telling if value not in known and not example.expects(value, function)]
    if not is_compound and unknown and _is_word_of_result(unknown[0], function, example):
        return SLIGHT if answer.kind == "fixed" else 0
    # The fields of a parsed text are pieces of that text, which a test need not check one by one.
    is_parsed = is_compound and answer.kind == "fixed" and len(unknown) < len(answer.values)
    if unknown and not (is_parsed and all(example.input_words.issuperset(words_of(v)) for v in unknown)):
        return None if answer.kind == "fixed" else 0
    if answer.kind != "fixed" and len(answer.values) < 3:
        return 0
    return weight_of_all(answer.values) if is_compound or not given.issuperset(answer.values) else 0


def _is_word_of_result(value: Value, function: str, example: Example) -> bool:
    """Whether the test expects a phrase that holds this word, as when a misspelt query is swapped for it."""
    phrases = (
        text for text in example.passed_to if isinstance(text, str) and example.expects(text, function)
    )
    return is_word(value) and any(value in phrase.split() for phrase in phrases)


def _rewrites_sample(key: Key, answer: Answer, function: str, example: Example) -> bool:
    """Whether a replacement spells out the test's words on both sides, where a pattern would capture them."""
    old, new = key.values[0], answer.values[0]
    if not (isinstance(old, str) and isinstance(new, str)) or old in new or weight_of(old) < DATA:
        return False
    words = set(words_of(old))
    expected = (text for text in example.passed_to if example.expects(text, function))
    keeps_words = any(len(word) > 3 for word in words) and words.issubset(words_of(new))
    return keeps_words and any(new in str(text) for text in expected)
