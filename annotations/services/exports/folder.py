"""The folder that an export writes into. It holds the user's files, and none may be lost."""

import unicodedata
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from shutil import copymode

from annotations.services.documents.documents import digest
from linking.errors import DelicateError
from linking.files import replacing


class Folder:
    def __init__(self, path: Path, exported: set[tuple[str, str]]) -> None:
        """`exported` has the path and checksum of every file that earlier exports wrote."""
        path.mkdir(parents=True, exist_ok=True)
        self.root, self.exported = path.resolve(), exported
        self._written: set[str] = set()
        self._names = cache(_names_in)

    def _locate(self, path: str) -> Path:
        """A file that is there keeps its name, even if a Mac has spelled that in NFD."""
        found = self.root
        for part in PurePosixPath(path).parts:
            found /= self._names(found).get(part, part)
        if not (found := found.resolve()).is_relative_to(self.root):
            raise DelicateError("not written, since a link there leads out of the folder.")
        return found

    def write(self, path: str, data: bytes, imported: bytes | None, stored: str | None) -> None:
        """`stored` is the checksum of the file that the data was made from."""
        self._written.add(path)
        target = self._locate(path)
        there = target.read_bytes() if target.exists() else None
        if there == data:
            return
        if (
            there is not None
            and there != imported
            and digest(there) != stored
            and (path, digest(there)) not in self.exported
        ):
            raise DelicateError(
                "not overwritten, since it has changed since it was imported. Import it first."
                if imported is not None
                else "not overwritten, since it is not as an export of this project left it. "
                "Import it first if it holds your changes, then move it away."
            )
        with replacing(target) as draft:
            draft.write_bytes(data)
            if there is not None:
                copymode(target, draft)

    def remove_unwritten(self, made: set[str]) -> list[str]:
        """Delete those of these files that this export lacks, if an export left them so."""
        removed = []
        for path in sorted(made - self._written):
            with suppress(OSError, DelicateError):
                if (path, digest(self._locate(path).read_bytes())) in self.exported:
                    self._locate(path).unlink()
                    removed.append(path)
        return removed


def _names_in(folder: Path) -> dict[str, str]:
    """Its files by their composed names. Drafts that a killed export has left are deleted."""
    found = {}
    for file in sorted(folder.iterdir()) if folder.is_dir() else ():
        if file.match(".delicate-*.part"):
            file.unlink(missing_ok=True)
        name = unicodedata.normalize("NFC", file.name)
        if name == file.name or name not in found:
            found[name] = file.name
    return found
