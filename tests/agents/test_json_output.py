import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earnest.agents.json_output import last_object, strict, strict_result
from tests.agents.bench import SCHEMA


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ('First {"a": 1}, then:\n```json\n{\n "a": {"b": "}"}\n}\n```\nBye {name}.', {"a": {"b": "}"}}),
        ('A line break {"plan": "one\ntwo"}', {"plan": "one\ntwo"}),
        ('Cut short: {"criteria": [{"id": "AC-1", "status": "met"}, {"id": "AC', None),
        ('{"a":' * 50_000, None),
        ("No result.", None),
    ],
    ids=["fenced", "line break", "cut short", "too deep", "prose"],
)
def test_the_last_whole_object_is_found(message, expected):
    assert last_object(message) == expected


PROSE = "{}[]:,` \n\\a1é"
STRINGS = st.text(PROSE + '"')


@given(st.text(PROSE), st.dictionaries(STRINGS, STRINGS, min_size=1))
def test_a_result_is_found_after_any_prose(prose, result):
    assert last_object(f"{prose}\n{json.dumps(result, indent=1)}") == result


def test_in_the_strict_form_an_optional_field_is_null_and_never_absent():
    fits = jsonschema.Draft202012Validator(strict(SCHEMA)).is_valid
    judged = {"id": "AC-1", "status": "met", "evidence": None}
    assert fits({"summary": None, "criteria": [judged]})
    assert not fits({"criteria": [judged]})
    assert not fits({"summary": None, "criteria": [judged | {"status": None}]})
    assert not fits({"summary": None, "criteria": [judged | {"more": 1}]})
    assert "default" not in json.dumps(strict(SCHEMA))


def test_nulls_are_dropped_at_every_depth():
    assert strict_result('{"a": null, "b": [{"c": null, "d": false}]}') == {"b": [{"d": False}]}
