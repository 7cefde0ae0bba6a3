import re

import pytest

from earnest.config.load import parse_settings
from earnest.config.schema import Settings
from tests.support.settings_reference import PAGES, TABLE, refreshed


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_tables_are_true_to_the_schema(path):
    page = path.read_text()
    assert page == refreshed(page), "run: python -m tests.support.settings_reference"


def test_every_table_of_the_schema_is_documented():
    documented = {name for path in PAGES for name in TABLE.findall(path.read_text())}
    assert documented == set(Settings.__struct_fields__)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_examples_are_valid(path):
    examples = re.findall(r"```toml\n(.*?)```", path.read_text(), re.DOTALL)
    assert examples
    for example in examples:
        assert parse_settings(example.encode(), path.name) != Settings()
