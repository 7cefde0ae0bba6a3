"""Records as Temporal payloads: JSON that its UI can show, compressed where it is large."""

import zlib
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec
from temporalio.api.common.v1 import Payload
from temporalio.converter import (
    BinaryNullPayloadConverter,
    CompositePayloadConverter,
    DataConverter,
    EncodingPayloadConverter,
    PayloadCodec,
)

from earnest.core.record import Record
from earnest.system.redaction import redact

Message = TypeVar("Message", bound=Record)

LARGEST = 1_900_000
"""Bytes. The server refuses a payload above 2 MB."""
_WORTH_COMPRESSING = 32_000
_COMPRESSED = b"binary/zlib"


def fits(value: object) -> bool:
    text = msgspec.json.encode(value)
    return len(text) <= LARGEST or len(zlib.compress(text)) <= LARGEST


def redacted(message: Message) -> Message:
    """For what has not been through a journal, which does the same."""
    return msgspec.json.decode(redact(msgspec.json.encode(message).decode()), type=type(message))


class _Records(EncodingPayloadConverter):
    @property
    def encoding(self) -> str:
        return "json/plain"

    def to_payload(self, value: Any) -> Payload:
        return Payload(metadata={"encoding": self.encoding.encode()}, data=msgspec.json.encode(value))

    def from_payload(self, payload: Payload, type_hint: type | None = None) -> Any:
        return msgspec.json.decode(payload.data, type=type_hint or object)


class _Converter(CompositePayloadConverter):
    def __init__(self) -> None:
        super().__init__(BinaryNullPayloadConverter(), _Records())


class _Compression(PayloadCodec):
    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [
            Payload(metadata={"encoding": _COMPRESSED}, data=zlib.compress(payload.SerializeToString()))
            if len(payload.data) > _WORTH_COMPRESSING
            else payload
            for payload in payloads
        ]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [
            Payload.FromString(zlib.decompress(payload.data))
            if payload.metadata.get("encoding") == _COMPRESSED
            else payload
            for payload in payloads
        ]


CONVERTER = DataConverter(payload_converter_class=_Converter, payload_codec=_Compression())
