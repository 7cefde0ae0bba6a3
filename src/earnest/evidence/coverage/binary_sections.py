"""Reads named sections of a 64-bit ELF or Mach-O program."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_ELF = b"\x7fELF\x02\x01"
_MACH_O = b"\xcf\xfa\xed\xfe"
_SEGMENT_COMMAND = 0x19


def sections_of(program: Path, *names: bytes) -> list[bytes]:
    """The named sections, each empty if missing. A damaged file raises `struct.error` or `IndexError`."""
    with program.open("rb") as file:
        header = file.read(64)
        places: dict[bytes, tuple[int, int]] = {}
        if header.startswith((_ELF, _MACH_O)):
            places.update((_elf if header.startswith(_ELF) else _mach_o)(file, header))
        return [_read(file, *places.get(name, (0, 0))) for name in names]


def _elf(file: BinaryIO, header: bytes) -> Iterator[tuple[bytes, tuple[int, int]]]:
    table, size, count, names_at = struct.unpack_from("<Q10xHHH", header, 0x28)
    rows = [struct.unpack("<I20xQQ", _read(file, table + size * index, 40)) for index in range(count)]
    names = _read(file, *rows[names_at][1:])
    for name, offset, length in rows:
        yield names[name : name + 64].partition(b"\0")[0], (offset, length)


def _mach_o(file: BinaryIO, header: bytes) -> Iterator[tuple[bytes, tuple[int, int]]]:
    count, size = struct.unpack_from("<II", header, 16)
    commands, at = _read(file, 32, size), 0
    for _ in range(count):
        kind, length = struct.unpack_from("<II", commands, at)
        for section in range(at + 72, at + length, 80) if kind == _SEGMENT_COMMAND else ():
            name, section_length, offset = struct.unpack_from("<16s24xQI", commands, section)
            yield name.rstrip(b"\0"), (offset, section_length)
        at += length


def _read(file: BinaryIO, offset: int, length: int) -> bytes:
    if offset + length > file.seek(0, 2):
        raise IndexError("a section lies beyond the end of the file")
    file.seek(offset)
    return file.read(length)
