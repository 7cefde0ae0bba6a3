"""The docs' tables of settings. `python -m tests.support.settings_reference` rewrites them."""

import json
import re
from pathlib import Path

from msgspec import NODEFAULT, inspect

from earnest.config.schema import Settings
from earnest.config.validation import description_of, fields_of, forms_of

PAGES = [Path(__file__).parents[2] / "docs" / name for name in ("configuration.md", "roster.md")]
TABLE = re.compile(r"<!-- settings: (\w+) -->\n(?:\|.*\n)*")
TYPES = {
    inspect.BoolType: "boolean",
    inspect.IntType: "integer",
    inspect.FloatType: "number",
    inspect.StrType: "string",
    inspect.VarTupleType: "list",
    inspect.DictType: "table",
}


def refreshed(page):
    return TABLE.sub(lambda found: f"<!-- settings: {found[1]} -->\n{table(found[1])}", page)


def table(name):
    [form] = forms_of(fields_of(Settings)[name].type)
    record = getattr(form, "item_type", None) or getattr(form, "value_type", None) or form
    return "| Key | Default, or type | Meaning |\n|---|---|---|\n" + "".join(rows(record.cls))


def rows(record, prefix=""):
    for name, field in fields_of(record).items():
        form = forms_of(field.type)[0]
        if isinstance(form, inspect.StructType):
            yield from rows(form.cls, f"{name}.")
        else:
            yield f"| `{prefix}{name}` | {value(field)} | {description_of(field)} |\n"


def value(field):
    """The default where it shows the type, and otherwise the type or the choices."""
    forms = forms_of(field.type)
    has_default = field.default not in (None, (), "", NODEFAULT)
    if has_default and not isinstance(forms[0], inspect.LiteralType):
        return f"`{json.dumps(field.default)}`"
    kinds = " or ".join(kind(form, field.default) for form in forms)
    return f"{kinds} (required)" if field.required else kinds


def kind(form, default):
    if isinstance(form, inspect.LiteralType):
        return ", ".join(f"`{name}`" + " (default)" * (name == default) for name in form.values)
    return TYPES[type(form)]


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(refreshed(path.read_text()))
