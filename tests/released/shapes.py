"""Describes stored types by what is written out, so that the description outlasts a renamed class."""

import msgspec
from msgspec import inspect

REQUIRED = "(required)"


def shape_of(kind):
    """Maps the path of each field, tag and allowed value to its default."""
    return dict(_walk(inspect.type_info(kind), ""))


def _walk(info, path):
    match info:
        case inspect.Metadata():
            yield from _walk(info.type, path)
        case inspect.UnionType():
            for member in info.types:
                yield from _walk(member, path)
        case inspect.CollectionType():
            yield from _walk(info.item_type, path)
        case inspect.DictType():
            yield from _walk(info.value_type, path)
        case inspect.LiteralType():
            yield from ((f"{path}={value}", "(allowed)") for value in info.values)
        case inspect.StructType() | inspect.NamedTupleType():
            if tag := getattr(info, "tag", None):
                path = f"{path}<{info.tag_field}:{tag}>"
                yield path, "(tag)"
            for field in info.fields:
                name = f"{path}.{field.encode_name}"
                yield name, _default(field)
                yield from _walk(field.type, name)


def _default(field):
    if field.required:
        return REQUIRED
    value = field.default_factory() if field.default is msgspec.NODEFAULT else field.default
    return msgspec.json.encode(value, order="deterministic").decode()


def breaks(released, current):
    """What keeps a value that the release stored from being read as it was meant."""
    changed = [
        f"{path}: was {default}, is {current.get(path, 'gone')}"
        for path, default in released.items()
        if current.get(path) != default and not (default == REQUIRED and path in current)
    ]
    parents = {path.rpartition(".")[0] for path in released if "." in path}
    added = [
        f"{path}: is new and has no default"
        for path, default in current.items()
        if default == REQUIRED and path not in released and path.rpartition(".")[0] in parents
    ]
    return changed + added
