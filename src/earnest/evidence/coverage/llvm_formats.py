"""Reads what `rustc -C instrument-coverage` leaves: counters in .profraw files, and their map in the program.

LLVM's own tools must match the compiler's version, and Rust does not install them by default. The formats
are described at https://llvm.org/docs/InstrProfileFormat.html and CoverageMappingFormat.html beside it.
"""

import hashlib
import os
import struct
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from earnest.evidence.coverage.binary_sections import sections_of

_MAGIC = 0xFF6C70726F667281
_PROFILE_VERSION = 10
"""Written by Rust 1.82 and later."""
_MAP_VERSION = 6
_HEADER = struct.Struct("<10Qq40x")
_PROFILED_FUNCTION = struct.Struct("<QQq24xI12x")
_MAPPED_FUNCTION = struct.Struct("<QIQ8s")
_ZERO, _COUNTER, _DIFFERENCE = 0, 1, 2
_BRANCH_REGION = 4 << 3

FunctionKey = tuple[int, int]
"""The hashes of a function's name and of its shape."""


class UnknownFormat(Exception):
    """The file is of a version that is not read here."""


@dataclass(frozen=True)
class Region:
    """Lines of source, and how often they ran."""

    first: int
    last: int
    count: int


@dataclass(frozen=True)
class MappedFunction:
    """A function, and the encoded map from its counters to its source."""

    key: FunctionKey
    files: tuple[str, ...]
    data: bytes

    def regions(self, counters: Sequence[int]) -> list[Region]:
        """The regions in the function's own file, which is the first of `files`."""
        numbers = _Numbers(self.data)
        numbers.take(numbers.next())
        expressions = [numbers.take(2) for _ in range(numbers.next())]

        @cache
        def value(term: int) -> int:
            index, kind = divmod(term, 4)
            if kind == _ZERO or not counters:
                return 0
            if kind == _COUNTER:
                return counters[index] if index < len(counters) else 0
            left, right = map(value, expressions[index])
            return left - right if kind == _DIFFERENCE else left + right

        regions, line = [], 0
        for _ in range(numbers.next()):
            term = numbers.next()
            numbers.take(2 if term == _BRANCH_REGION else 0)
            step, _, length, _ = numbers.take(4)
            line += step
            if term == _ZERO or term % 4 != _ZERO:  # Other kinds of region hold no code.
                regions.append(Region(line, line + length, value(term)))
        return regions


def functions_in(program: Path, files: Collection[str]) -> Iterator[MappedFunction]:
    """The program's functions that are defined in one of these files, given by absolute paths."""
    records, tables = sections_of(program, b"__llvm_covfun", b"__llvm_covmap")
    file_tables, at = dict(_file_tables(tables)), 0
    while at + _MAPPED_FUNCTION.size <= len(records):
        name, size, shape, table = _MAPPED_FUNCTION.unpack_from(records, at)
        at += _MAPPED_FUNCTION.size
        data, at = records[at : at + size], _aligned(at + size)
        if data:
            numbers = _Numbers(data)
            own = tuple(file_tables[table][index] for index in numbers.take(numbers.next()))
            if own[0] in files:
                yield MappedFunction((name, shape), own, data)


def counters_in(
    profile: Path, wanted: Collection[FunctionKey]
) -> Iterator[tuple[FunctionKey, Sequence[int]]]:
    data = profile.read_bytes()
    magic, version, ids, functions, padding, *_, counters_delta = _HEADER.unpack_from(data)
    if (magic, version) != (_MAGIC, _PROFILE_VERSION):
        raise UnknownFormat(f"its profile has version {version}")
    records = _HEADER.size + ids
    counters = records + functions * _PROFILED_FUNCTION.size + padding
    for offset in range(0, functions * _PROFILED_FUNCTION.size, _PROFILED_FUNCTION.size):
        name, shape, pointer, count = _PROFILED_FUNCTION.unpack_from(data, records + offset)
        if (name, shape) in wanted:
            # The pointer is relative to its own record.
            at = counters + pointer + offset - counters_delta
            yield (name, shape), struct.unpack_from(f"<{count}Q", data, at)


def _file_tables(section: bytes) -> Iterator[tuple[bytes, list[str]]]:
    """The source files of each compilation unit, by the hash under which its functions name the table."""
    at = 0
    while at < len(section):
        size, version = struct.unpack_from("<4xI4xI", section, at)
        if version != _MAP_VERSION:
            raise UnknownFormat(f"its coverage map has version {version + 1}")
        table, at = section[at + 16 : at + 16 + size], _aligned(at + 16 + size)
        header = _Numbers(table)
        count, length, compressed = header.take(3)
        names = _Numbers(zlib.decompress(header.bytes(compressed)) if compressed else header.bytes(length))
        paths = [os.fsdecode(names.bytes(names.next())) for _ in range(count)]
        # The first path is the build folder.
        absolute = [os.path.normpath(Path(paths[0], path)) for path in paths]
        yield hashlib.md5(table, usedforsecurity=False).digest()[:8], absolute


def _aligned(offset: int) -> int:
    return offset + -offset % 8


class _Numbers:
    """Reads LEB128 numbers: seven bits in each byte, with the eighth set if more bytes follow."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def next(self) -> int:
        value = shift = 0
        while True:
            byte = self._data[self._at]
            self._at += 1
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value

    def take(self, count: int) -> list[int]:
        return [self.next() for _ in range(count)]

    def bytes(self, length: int) -> bytes:
        self._at += length
        return self._data[self._at - length : self._at]
