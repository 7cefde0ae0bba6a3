"""The docs' tables of settings. `python -m tests.support.settings_reference` rewrites them."""

import json
import re
from pathlib import Path

from msgspec import NODEFAULT, inspect

from earnest.config.schema import Settings
from earnest.config.validation import description_of, expectation, fields_of, forms_of

PAGES = [Path(__file__).parents[2] / "docs" / name for name in ("configuration.md", "roster.md")]
TABLE = re.compile(r"<!-- settings: (\w+) -->\n(?:\|.*\n)*")


def refreshed(page):
    return TABLE.sub(lambda found: f"<!-- settings: {found[1]} -->\n{table(found[1])}", page)


def table(name):
    [form] = forms_of(fields_of(Settings)[name].type)
    record = getattr(form, "item_type", None) or getattr(form, "value_type", None) or form
    return "| Key | Value | Default | Meaning |\n|---|---|---|---|\n" + "".join(rows(record.cls))


def rows(record, prefix=""):
    for name, field in fields_of(record).items():
        form = forms_of(field.type)[0]
        if isinstance(form, inspect.StructType):
            yield from rows(form.cls, f"{name}.")
        else:
            cells = (f"`{prefix}{name}`", expectation(field.type), default(field), description_of(field))
            yield f"| {' | '.join(cells)} |\n"


def default(field):
    if field.required:
        return "required"
    return "" if field.default in (None, (), NODEFAULT) else f"`{json.dumps(field.default)}`"


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(refreshed(path.read_text()))
