import pytest

from earnest.errors import EarnestError
from earnest.text.durations import parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("500ms", 0.5), ("90s", 90), ("10 Minutes", 600), ("1.5h", 5400), ("1h 30m", 5400), (" 2d ", 172800)],
)
def test_a_length_of_time_is_read_in_seconds(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "30", "soon", "-5m", "1,5h", "5 months", "1h30", "99999999w"])
def test_anything_else_is_refused(text):
    with pytest.raises(EarnestError, match=repr(text)):
        parse_duration(text)
