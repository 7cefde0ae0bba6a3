import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earnest.errors import EarnestError
from earnest.text.encoding import decode_text

TEXT = "# Größe 変更 🎉\n\n- [ ] It is the same\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_every_way_of_saving_reads_the_same(encoding, mark, line_end):
    assert decode_text((mark + TEXT.replace("\n", line_end)).encode(encoding), "1.md") == TEXT


def test_utf32_is_not_taken_for_utf16():
    assert decode_text(codecs.BOM_UTF32_LE + TEXT.encode("utf-32-le"), "1.md") == TEXT


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ("a\r\nGröße".encode("cp1252"), "1.md is not valid UTF-8: byte 0xf6 on line 2"),
        (TEXT.encode("utf-16")[:-1], "1.md is not valid UTF-16"),
        (b"PK\x03\x04\0\0\0\0 some archive", "1.md is not text"),
    ],
)
def test_what_would_take_a_guess_is_refused(data, said):
    with pytest.raises(EarnestError, match=said):
        decode_text(data, "1.md")


@given(st.binary(max_size=24), st.sampled_from([b"", codecs.BOM_UTF16_LE, codecs.BOM_UTF32_BE]))
def test_any_bytes_give_clean_text_or_a_message(data, mark):
    try:
        text = decode_text(mark + data, "1.md")
    except EarnestError as error:
        assert error.cause.startswith("1.md")
    else:
        assert not {"\r", "\0"} & set(text)
