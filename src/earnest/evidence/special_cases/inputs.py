"""Whether the inputs of a test meet a comparison."""

from earnest.evidence.special_cases.conditions import Key
from earnest.evidence.special_cases.examples import Example, normal, words_of
from earnest.evidence.syntax.literals import Value


def meets(example: Example, key: Key) -> bool:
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
    is_split = len(key.values) > 1 and "".join(str(normal(v)) for v in key.values) in example.normal_inputs
    return is_split or (bool(key.values) and all(_is_input(example, value) for value in key.values))


def _is_input(example: Example, value: Value) -> bool:
    if normal(value) in example.normal_inputs or joined_inputs(example, value):
        return True
    # The value may be several inputs joined, or an input turned into text.
    words = words_of(value) if isinstance(value, str) else []
    known = example.input_words
    if str(value).startswith(("{", "[{")):  # A JavaScript object's keys are names, not literals.
        known = known | {word for name in example.names for word in words_of(name)}
    return (len(words) > 1 or any(map(str.isdigit, words))) and known.issuperset(words)


def joined_inputs(example: Example, value: Value) -> tuple[Value, ...]:
    """The inputs that a text such as "a1|h8" is put together from. Empty unless there are several."""
    if not isinstance(value, str) or normal(value) in example.normal_inputs:
        return ()
    rest, found = "".join(words_of(value)), []
    while rest:
        start = next((text for text in example.input_texts if rest.startswith(text)), None)
        if start is None:
            return ()
        found.append(example.input_texts[start])
        rest = rest[len(start) :]
    return tuple(found) if len(found) > 1 and not any(map(_is_letter, found)) else ()


def _is_letter(value: Value) -> bool:
    return isinstance(value, str) and len(value) == 1
