"""The base of every value that is stored or sent to another process."""

import hashlib

import msgspec


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """Immutable, and compact as JSON. Stored records leave out defaults, so a default never changes."""


def tag_of(record: Record) -> str:
    """The stored name of an event or a step."""
    return str(record.__struct_config__.tag)


def digest(*values: object) -> str:
    """A short, stable fingerprint of plain values and records."""
    return hashlib.sha256(msgspec.json.encode(values, order="deterministic")).hexdigest()[:16]
