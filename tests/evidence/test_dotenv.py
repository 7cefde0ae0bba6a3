import pytest

from earnest.evidence.setup import dotenv_variables

TEXT = """# Local only
API_TOKEN=s3cret-value  # from the dashboard
export DB_PASSWORD = "two words # and more"
SIGNING_KEY='first line
second line'
this line is not an assignment
APP_SECRET=pa${HOME}ss
EMPTY=
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_values_are_read_without_comments_quotes_or_interpolation(tmp_path, encoding, line_end):
    (tmp_path / ".env").write_bytes(TEXT.replace("\n", line_end).encode(encoding))
    assert dotenv_variables(tmp_path / ".env") == {
        "API_TOKEN": "s3cret-value",
        "DB_PASSWORD": "two words # and more",
        "SIGNING_KEY": "first line\nsecond line",
        "APP_SECRET": "pa${HOME}ss",
    }


def test_a_byte_of_another_code_page_does_not_hide_the_other_lines(tmp_path):
    (tmp_path / ".env").write_bytes(b"# Gr\xf6\xdfe\nAPI_TOKEN=s3cret-value\n")
    assert dotenv_variables(tmp_path / ".env") == {"API_TOKEN": "s3cret-value"}
