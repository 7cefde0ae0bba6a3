"""Copies bytes between two connections."""

import asyncio
from typing import NamedTuple

_CHUNK = 1 << 16


class Connection(NamedTuple):
    """Both directions of one TCP connection."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter


async def splice(one: Connection, other: Connection) -> None:
    """Copies both ways until both have ended or one is reset."""
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(_copy_to_end(one, other))
        tasks.create_task(_copy_to_end(other, one))


async def copy(source: Connection, target: Connection, size: int | None = None) -> None:
    """Copies that many bytes, or all that come."""
    while size != 0 and (data := await source.reader.read(min(size or _CHUNK, _CHUNK))):
        target.writer.write(data)
        await target.writer.drain()
        size = None if size is None else size - len(data)


async def _copy_to_end(source: Connection, target: Connection) -> None:
    await copy(source, target)
    if target.writer.can_write_eof():
        target.writer.write_eof()
    else:
        target.writer.close()
