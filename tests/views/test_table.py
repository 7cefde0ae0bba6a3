import click
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earnest.views.format import count, dollars, duration
from earnest.views.table import Cell, Column, paint, table, width_of
from tests.support.stories import HOSTILE, HOSTILE_AS_SHOWN

COLUMNS = [Column("Title", most=60), Column("Cost", ">")]


def plain(*rows, width=None):
    return list(map(click.unstyle, table(COLUMNS, rows, width)))


def test_wide_characters_keep_the_columns_in_line():
    assert plain(["修复登录页面的错误", "1"], ["Größe", "22"], width=16) == [
        "Title       Cost",
        "修复登录…      1",
        "Größe         22",
    ]


def test_outside_text_is_inert():
    assert table(COLUMNS, [[HOSTILE, "1"]], None)[1] == f"{HOSTILE_AS_SHOWN}     1"


@settings(max_examples=50)
@given(st.text("a é修😀\u0301\u200b\u2028\x1b[\x00\t\n\r"), st.integers(14, 100))
def test_any_text_gives_one_line_that_fits(text, width):
    heading, line = plain([Cell(text, "bad"), "1"], width=width)
    assert width_of(heading) == width_of(line) <= width
    assert line.splitlines() == [line]


def test_no_color_is_obeyed(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert paint("a", "bad") != "a"
    monkeypatch.setenv("NO_COLOR", "1")
    assert paint("a", "bad") == "a"


@pytest.mark.parametrize(
    ("show", "amounts", "texts"),
    [
        (duration, [-1, 59.6, 3599, 7500, 200_000], ["0s", "1m00s", "59m59s", "2h05m", "2d07h"]),
        (dollars, [0, 0.001, 1234.5], ["", "<$0.01", "$1,234.50"]),
        (count, [9999, 12_400, 999_999], ["9,999", "12k", "1.0M"]),
    ],
)
def test_amounts_are_short(show, amounts, texts):
    assert list(map(show, amounts)) == texts
