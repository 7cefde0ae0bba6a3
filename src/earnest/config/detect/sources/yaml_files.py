"""Reads YAML as CI systems do: `on` is a string and not a boolean, and `3.10` keeps its zero."""

import re
from typing import Any

import yaml

_MOST_NODES = 100_000


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: dict[Any, Any] = {}


for _tag, _form in {"bool": "true|false|True|False", "null": "~|null|", "merge": "<<"}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_form})$"), None)
_Loader.add_constructor("!reference", lambda _, node: tuple(part.value for part in node.value))


def load_yaml(text: str) -> Any:
    """The last document, since GitLab allows a header before it."""
    try:
        documents = list(yaml.compose_all(text, _Loader))
        if documents and _size(documents[-1], {}) > _MOST_NODES:
            raise ValueError("its aliases make it too large")
        return _Loader("").construct_document(documents[-1]) if documents else {}
    except (yaml.YAMLError, RecursionError, AttributeError) as error:
        raise ValueError(str(error)) from error


def _size(node: yaml.Node, known: dict[int, int]) -> int:
    if id(node) not in known:
        items = node.value if isinstance(node.value, list) else []
        children = [part for item in items for part in (item if isinstance(item, tuple) else [item])]
        known[id(node)] = 1 + sum(_size(child, known) for child in children)
    return known[id(node)]
