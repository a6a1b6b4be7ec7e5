"""Finds the files of an edition in folders and zips, without reading them yet."""

import io
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from annotations.formats.core.parsing import MAX_BYTES
from annotations.formats.core.records import FormatError
from annotations.formats.documents import SUFFIXES
from linking import tables

MAX_PATH = 1000
MAX_ZIP_FILES = 200_000
MAX_ZIP_BYTES = 4 * 2**30
MAX_ZIP_RATIO = 200
"""Editions shrink about tenfold. A zip that holds less than one file's limit may shrink more."""

_TOOL_FOLDERS = ("__MACOSX", "node_modules", "__pycache__")
_PAPERWORK = re.compile(
    r"(readme|licen[cs]e|copying|changelog|requirements|robots)([.-][a-z]+)?\.txt", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Source:
    path: str
    """From the root of the folder or zip, with forward slashes."""
    read: Callable[[], bytes]
    """Raises FormatError."""
    named: bool = False
    """The user chose this very file, so it is never passed over in silence."""

    @property
    def is_table(self) -> bool:
        return self.path.lower().endswith(tables.SUFFIXES)

    @property
    def is_zip(self) -> bool:
        return _is_zip(self.path)

    @property
    def is_document(self) -> bool:
        path = PurePosixPath(self.path)
        return path.suffix.lower() in SUFFIXES and (self.named or not _PAPERWORK.match(path.name))


def on_disk(path: Path) -> Iterator[Source]:
    if path.is_dir():
        yield from _folder(path)
    elif _is_zip(path.name):
        yield from _zip(path, str(path))
    else:
        yield Source(_composed(path.name), partial(_read_file, path), named=True)


def uploaded(name: str, read: Callable[[], bytes]) -> Iterator[Source]:
    """A name with a slash is of a file inside a chosen folder, and begins with that folder."""
    _, inside, path = name.partition("/")
    if inside:
        yield from _checked([(path, read)])
    elif _is_zip(name):
        yield from _zip(io.BytesIO(read()), name)
    else:
        yield from _checked([(name, read)], named=True)


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _hidden(part: str) -> bool:
    return (part.startswith((".", "~$")) and part != "..") or part in _TOOL_FOLDERS


def _composed(path: str) -> str:
    """A Mac spells "é" in a file's name as two characters, and Git as one."""
    return unicodedata.normalize("NFC", path.encode(errors="replace").decode())


def _checked(
    files: Iterable[tuple[str, Callable[[], bytes]]], named: bool = False
) -> Iterator[Source]:
    for name, read in files:
        parts = [part for part in _composed(name).replace("\\", "/").split("/") if part.strip(" ")]
        parts = [part for part in parts if part != "."]
        path = "/".join(parts)
        if ".." in parts or "\0" in path or len(path) > MAX_PATH:
            cause = f"a path may not leave its folder, nor be longer than {MAX_PATH} characters."
            yield _broken(path[-200:].replace("\0", ""), cause)
        elif parts and (named or not any(map(_hidden, parts))):
            yield Source(path, read, named)


def _broken(path: str, cause: str) -> Source:
    def read() -> bytes:
        raise FormatError(path, cause)

    return Source(path, read, named=True)


def _folder(root: Path) -> Iterator[Source]:
    unreadable: list[OSError] = []
    for folder, folders, names in os.walk(root, onerror=unreadable.append):
        folders[:] = sorted(name for name in folders if not _hidden(name))
        for link in filter(Path.is_symlink, (Path(folder, name) for name in folders)):
            outside = not link.resolve().is_relative_to(root.resolve())
            if outside and any(file.suffix.lower() in SUFFIXES for file in link.rglob("*")):
                cause = "this is a link to a folder outside. Import that folder by itself."
                yield _broken(link.relative_to(root).as_posix(), cause)
        for path in (Path(folder, name) for name in sorted(names)):
            name = path.relative_to(root).as_posix()
            if not path.is_symlink() or path.resolve().is_relative_to(root.resolve()):
                yield from _checked([(name, partial(_read_file, path))])
            elif path.suffix.lower() in SUFFIXES and not _hidden(path.name):
                yield _broken(name, "this is a link to a file outside the folder.")
    yield from (_broken(str(error.filename), f"{error.strerror}.") for error in unreadable)


def _read_file(path: Path) -> bytes:
    try:
        _check_size(str(path), path.stat().st_size)
        if not path.is_file():
            raise FormatError(str(path), "this is not a regular file.")
        return path.read_bytes()
    except OSError as error:
        raise FormatError(str(path), f"{error.strerror}.") from None


def _check_size(path: str, size: int) -> None:
    if size > MAX_BYTES:
        raise FormatError(path, f"a file may hold at most {MAX_BYTES >> 20} MB.")


def _zip(file: Path | io.BytesIO, name: str) -> Iterator[Source]:
    try:
        archive = zipfile.ZipFile(file)
    except (OSError, zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "this is not a zip file, or it is cut short"
        yield _broken(name, f"{cause}.")
        return
    members = {_name(member): member for member in archive.infolist() if not member.is_dir()}
    size = sum(member.file_size for member in members.values())
    packed = sum(member.compress_size for member in members.values())
    if len(members) > MAX_ZIP_FILES:
        yield _broken(name, f"a zip may hold at most {MAX_ZIP_FILES:,} files.")
    elif size > min(MAX_ZIP_BYTES, max(MAX_BYTES, MAX_ZIP_RATIO * packed)):
        limits = f"{MAX_ZIP_BYTES >> 30} GB or {MAX_ZIP_RATIO} times its size"
        yield _broken(name, f"a zip may unpack to at most {limits}.")
    else:
        yield from _checked(
            (n, partial(_read_member, archive, members[n])) for n in sorted(members)
        )


def _name(member: zipfile.ZipInfo) -> str:
    """A name that is not flagged as UTF-8 is so all the same on a Mac, and on Windows is not."""
    if member.flag_bits & 0x800:
        return member.filename
    raw = member.filename.encode("cp437", errors="replace")
    # 7-Zip and WinRAR repeat the name in UTF-8, in a field that is marked by the name's checksum.
    marked = re.escape(b"\x01" + zlib.crc32(raw).to_bytes(4, "little"))
    if field := re.search(b"up(..)" + marked, member.extra, re.DOTALL):
        raw = member.extra[field.end() :][: int.from_bytes(field[1], "little") - 5]
    with suppress(UnicodeError):
        return raw.decode()
    return raw.decode("cp850")


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    _check_size(member.filename, member.file_size)
    if member.flag_bits & 1:
        raise FormatError(member.filename, "the zip is protected by a password.")
    # Only these two stop at the declared size, whatever the data would unpack to.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise FormatError(member.filename, "the zip must use the standard Deflate compression.")
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise FormatError(member.filename, f"the zip is damaged here ({error}).") from None
