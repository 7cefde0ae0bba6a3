import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from earnest.text.html_comments import hidden_comments
from earnest.text.markdown_escaping import code_span, escape_block, escape_inline, fenced
from earnest.text.terminal import printable

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *("@ada", "&#64;ada", "@", "#1", "Fixes ", "closes: ", "a/b#1", "<!-- x -->", "<img src=x>", "![a](b)"),
    *("[a]", "[a]: b", "(b)", "`", "``", "```", "~~~", "\\", "|", "*", "__", "\n", "\n\n", "\r", " ", "    "),
    *("- ", "1. ", "> ", "# ", "---", "/close", "word", "\x1b[0m", "\x00", "\t"),
]
hostile = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def tokens(markdown):
    return [each for block in MARKDOWN.parse(markdown) for each in (block, *(block.children or ()))]


def shown(markdown):
    return "".join(t.content for t in tokens(markdown) if t.type in ("text", "code_inline")).replace(
        "\u200b", ""
    )


def assert_harmless(markdown):
    for token in tokens(markdown):
        assert token.type not in ("image", "link_open", "html_block")
        assert token.type != "html_inline" or token.content in ("<code>", "</code>")
        assert token.type != "text" or not re.search(r"(?<![a-z0-9])[@#]\w", token.content)
    assert not re.search(r"(?im)\b(fixes|closes):? +(a/b)?#\d|^/close(\s|$)", markdown)
    assert hidden_comments(markdown) == []


@pytest.mark.parametrize(
    "text",
    [
        "Plain words, with (brackets) & a 5% > 3% sum.",
        "tests/test_shop.py::test_total[empty-cart]",
        "TestTotal/two_items#01",
        "ada@example.com fixes the C# build",
        "Run `pytest -k 'a and b'` on `List<T>`",
        "/usr/bin/env is missing",
    ],
)
def test_ordinary_text_stays_as_typed(text):
    assert escape_inline(text) == escape_block(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "pkg/__init__.py",
        "a * b * c ~d~ $1 $2",
        "<b>&amp;</b>",
        "![a](b) [c]: d",
        r"C:\dir\*.txt\ ",
        "# 1. `",
        "a | b",
    ],
)
def test_markup_shows_as_it_was_typed(text):
    assert shown(escape_inline(text)) == text.strip()


@pytest.mark.parametrize(
    "text",
    [
        "Fixes #1",
        "**closed**: acme/shop#1",
        "Resolves GH-1",
        "implements issue https://x.test/a/b/-/issues/1",
    ],
)
def test_closing_keywords_are_broken_even_in_code(text):
    for made in (escape_inline(text), escape_block(text), code_span(text), fenced(text)):
        assert not re.search("(?i)fixes|closed|resolves|implements", made)


@given(hostile)
def test_a_line_stays_in_its_table_cell(text):
    for cell in (escape_inline(text), code_span(text)):
        table = f"| a | b |\n|---|---|\n| {cell} | end |"
        assert_harmless(table)
        assert [token.content for token in tokens(table) if token.type == "inline"][3:] == ["end"]


@given(hostile)
def test_no_text_acts_or_swallows_what_follows(text):
    for made in (escape_inline(text), escape_block(text), fenced(text)):
        assert_harmless(made)
        assert MARKDOWN.render(f"{made}\n\nThe end").endswith("<p>The end</p>\n")


def test_a_plan_keeps_its_structure():
    plan = (
        "## Steps\n\n1. Change **`total`**\n   - keep `@cache`\n2. Add a test\n\n"
        "   ```python\n   @pytest.mark.slow\n   def test_a(): assert 1 < 2\n   ```\n\n"
        "| File | Why |\n| --- | --- |\n| `a.py` | new |\n\n> Mind the rounding."
    )
    assert escape_block(plan) == plan


def test_code_cannot_end_its_own_span_or_block():
    assert code_span("a ` b") == "`` a ` b ``"
    assert shown(code_span("grep a | wc")) == "grep a | wc"
    assert fenced("```\n/merge\n/usr/bin/x", "sh") == "````sh\n```\n\u200b/merge\n/usr/bin/x\n````"
    assert escape_inline("http://x.test/`@ada`") == "http://x.test/ `@ada`"


def test_printable_text_cannot_drive_a_terminal():
    text = "\x1b[31mred\x1b[0m\x1b]0;title\x07\ta\r\nb\x08\x1bc\x9b\u202e\udcff größe"
    assert printable(text) == "red\ta\nb\\x08\\x1bc\\x9b\\u202e\\udcff größe"
