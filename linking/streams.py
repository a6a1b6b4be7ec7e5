"""Read files of any size, plain or compressed, a batch of records at a time."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import indexed_bzip2
from isal import igzip, isal_zlib

from linking.errors import DelicateError
from linking.progress import Progress, silent

BYTE_ORDER_MARK = b"\xef\xbb\xbf"
CHUNK = 2**20
MAX_RECORD = 64 * 2**20
"""Wikidata's largest items have about 5 MB."""


class RecordBatch(NamedTuple):
    records: list[bytes]
    end: int
    """Where the next batch starts, in uncompressed bytes."""
    last: bool = False


def bare_record(line: bytes) -> bytes:
    """Strip a JSON array's brackets and commas from a line. Empty if it holds no record."""
    return line.removeprefix(BYTE_ORDER_MARK).strip(b" \t\r\n,[]")


def truncated(path: Path, sign: str) -> DelicateError:
    return DelicateError(f"{path} is truncated: {sign}. Download it again.")


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Callable[[], int]]]:
    """The uncompressed stream, and how far into the file itself it has come."""
    try:
        with path.open("rb") as file:
            magic = file.peek(3)
            if magic.startswith(b"\x1f\x8b"):
                with igzip.open(file) as stream:
                    yield stream, file.tell
            elif magic.startswith(b"BZh"):
                threads = min(os.cpu_count() or 1, 4)
                with indexed_bzip2.open(str(path), parallelization=threads) as stream:
                    yield stream, lambda: stream.tell_compressed() // 8
            else:
                yield file, file.tell
    except (EOFError, OSError, RuntimeError, ValueError, isal_zlib.error) as error:  # type: ignore[misc]
        if isinstance(error, EOFError) or "End of file" in str(error):
            raise truncated(path, "its compressed data breaks off") from error
        cause = getattr(error, "strerror", None) or error
        raise DelicateError(f"{path} cannot be read: {cause}.") from error


def head(path: Path, size: int) -> bytes:
    with _opened(path) as (stream, _):
        return stream.read(size)


def batches(
    path: Path, separator: bytes, start: int = 0, progress: Progress = silent
) -> Iterator[RecordBatch]:
    """The records between separators from `start` on.

    The file's last record always comes in the last batch, so that a reader which resumes can still
    tell whether the file is whole.
    """
    with _opened(path) as (stream, position):
        size, stage = path.stat().st_size, f"Reading {path.name}"
        offset, rest = 0, b""
        # Compressed data cannot be entered midway, but passing over it is much faster than parsing.
        while offset < start and (chunk := stream.read(min(CHUNK, start - offset))):
            offset += len(chunk)
            progress(f"Finding where {path.name} was left", position(), size)
        while chunk := stream.read(max(CHUNK, len(rest))):
            offset += len(chunk)
            data = rest + chunk
            cut = data.rfind(separator, 0, len(data.rstrip()))
            rest = data[cut + len(separator) :] if cut >= 0 else data
            if len(rest) > MAX_RECORD:
                raise DelicateError(f"{path} has a record of more than {MAX_RECORD >> 20} MB.")
            if cut >= 0:
                yield RecordBatch(data[:cut].split(separator), offset - len(rest))
            progress(stage, position(), size)
        yield RecordBatch([rest.rstrip()], offset, last=True)
        progress(stage, size, size)
