"""Validates a parsed document against the schema. Unlike msgspec, it goes on after a problem."""

import math
import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from msgspec import inspect

from earnest.config.problems import Problem, unknown

Table = dict[str, Any]
_REJECTED: Any = object()

_PYTHON_TYPES: dict[type[inspect.Type], tuple[type, ...]] = {
    inspect.BoolType: (bool,),
    inspect.IntType: (int,),
    inspect.FloatType: (int, float),
    inspect.StrType: (str,),
    inspect.LiteralType: (str,),
    inspect.VarTupleType: (list, tuple),
    inspect.DictType: (dict,),
    inspect.StructType: (dict,),
}
_LARGEST_INTEGER = 2**63 - 1


@cache
def fields_of(record: type) -> dict[str, inspect.Field]:
    info = inspect.type_info(record)
    assert isinstance(info, inspect.StructType)
    return {entry.name: entry for entry in info.fields}


def forms_of(kind: inspect.Type) -> list[inspect.Type]:
    """The forms that a value may take. None is not one of them: it is written by leaving the key out."""
    if isinstance(kind, inspect.Metadata):
        return forms_of(kind.type)
    if isinstance(kind, inspect.UnionType):
        return [form for member in kind.types for form in forms_of(member)]
    return [] if isinstance(kind, inspect.NoneType) else [kind]


def description_of(entry: inspect.Field) -> str:
    schema = entry.type.extra_json_schema if isinstance(entry.type, inspect.Metadata) else None
    return str((schema or {}).get("description", ""))


def expectation(kind: inspect.Type) -> str:
    return " or ".join(_in_words(form) for form in forms_of(kind))


def _in_words(form: inspect.Type) -> str:
    match form:
        case inspect.BoolType():
            return "true or false"
        case inspect.IntType():
            return "a whole number" + ("" if form.ge is None else f" from {form.ge}")
        case inspect.FloatType():
            return "a number" + ("" if form.gt is None else f" above {form.gt:g}")
        case inspect.StrType():
            return "a non-empty string" if form.min_length else "a string"
        case inspect.LiteralType():
            return f"one of {', '.join(map(str, form.values))}"
        case inspect.VarTupleType():
            items = "tables" if isinstance(form.item_type, inspect.StructType) else "strings"
            return f"a {'non-empty ' if form.min_length else ''}list of {items}"
    return "a table"


def _within_bounds(value: Any, form: inspect.Type) -> bool:
    match form:
        case inspect.IntType():
            return bool(abs(value) <= _LARGEST_INTEGER and (form.ge is None or value >= form.ge))
        case inspect.FloatType():
            return bool(abs(value) < math.inf and (form.gt is None or value > form.gt))
        case inspect.StrType():
            return "\0" not in value and len(value.strip()) >= (form.min_length or 0)
        case inspect.VarTupleType():
            return len(value) >= (form.min_length or 0)
    return True


def from_text(text: str, kind: inspect.Type) -> Any:
    """Converts a flag's or variable's text. Text that does not fit stays text, for `Validator` to reject."""
    match forms_of(kind)[0]:
        case inspect.BoolType():
            words = dict.fromkeys(("1", "true", "yes", "on"), True)
            return (words | dict.fromkeys(("0", "false", "no", "off"), False)).get(text.lower(), text)
        case inspect.IntType() if re.fullmatch(r"[0-9]{1,30}", text):
            return int(text)
        case inspect.FloatType() if re.fullmatch(r"[0-9]*\.?[0-9]+", text):
            return float(text)
        case inspect.VarTupleType():
            return [item.strip() for item in text.split(",") if item.strip()]
    return text


def item_key(key: str, index: int, item: object) -> str:
    """The key of a list entry in messages: by its id or name, or else by its position from 1."""
    label = (item.get("id") or item.get("name")) if isinstance(item, dict) else None
    return f"{key}[{label if label and isinstance(label, str) else index + 1}]"


@dataclass
class Validator:
    """Keeps the values that fit the schema, and records a problem for each that does not."""

    source: str
    problems: list[Problem] = field(default_factory=list)

    def table(self, document: Table, record: type) -> Table:
        kept: Table = self._record(document, record, "")
        return kept

    def reject(self, key: str, message: str) -> Any:
        self.problems.append(Problem(self.source, key, message))
        return _REJECTED

    def _value(self, value: Any, kind: inspect.Type, key: str) -> Any:
        form = next((form for form in forms_of(kind) if type(value) in _PYTHON_TYPES[type(form)]), None)
        if form is None or not _within_bounds(value, form):
            return self.reject(key, f"expected {expectation(kind)}, not {_shown(value)}")
        match form:
            case inspect.LiteralType() if value not in form.values:
                return self.reject(key, unknown("value", value, map(str, form.values)))
            case inspect.StructType():
                return self._record(value, form.cls, f"{key}.")
            case inspect.DictType():
                return self._mapping(value, form, key)
            case inspect.VarTupleType():
                items = [self._value(v, form.item_type, item_key(key, i, v)) for i, v in enumerate(value)]
                return [item for item in items if item is not _REJECTED] or (_REJECTED if items else [])
        return value

    def _mapping(self, table: Table, form: inspect.DictType, key: str) -> Table:
        literals = [kind for kind in forms_of(form.key_type) if isinstance(kind, inspect.LiteralType)]
        names = [str(name) for literal in literals for name in literal.values]
        return _accepted(
            {
                name: self.reject(f"{key}.{name}", unknown("key", name, names))
                if names and name not in names
                else self._value(value, form.value_type, f"{key}.{name}")
                for name, value in table.items()
            }
        )

    def _record(self, table: Table, record: type, prefix: str) -> Any:
        fields = fields_of(record)
        kept = _accepted(
            {
                name: self._value(value, fields[name].type, prefix + name)
                if name in fields
                else self.reject(prefix + name, _misplaced(name, record) or unknown("key", name, fields))
                for name, value in table.items()
            }
        )
        missing = [name for name, entry in fields.items() if entry.required and name not in kept]
        for name in missing:
            self.reject(prefix + name, f"is missing; expected {expectation(fields[name].type)}")
        return _REJECTED if missing else kept


def _misplaced(name: str, record: type) -> str | None:
    for table, entry in fields_of(record).items():
        if isinstance(entry.type, inspect.StructType) and name in fields_of(entry.type.cls):
            return f"belongs under [{table}]"
    return None


def _accepted(table: Table) -> Table:
    return {name: value for name, value in table.items() if value is not _REJECTED}


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dict):
        return "a table"
    return "a list" if isinstance(value, list) and value else f"{value!r:.60}"
