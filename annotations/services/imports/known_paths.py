"""Recognising a file that the project has under a longer or shorter path.

A zip of a folder has "letters/a.xml" where the folder, or the file by itself, gives "a.xml".
"""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection

from annotations.formats import documents as formats
from annotations.models import Project
from annotations.services.documents import documents
from annotations.services.imports import declaring, storing
from annotations.services.imports.register_files import RegisterImport


class KnownPaths:
    def __init__(
        self, project: Project, registers: RegisterImport, arriving: Collection[str]
    ) -> None:
        self.project, self.registers, self.arriving = project, registers, arriving
        self.documents = set(project.documents.values_list("path", flat=True))
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in {*self.documents, *registers.stored} - set(arriving):
            self._by_name[posixpath.basename(path)].append(path)
        self._claims = Counter(twin for path in arriving for twin in self._twins(path))

    def _twins(self, path: str) -> list[str]:
        if path in self.documents or path in self.registers.stored:
            return []
        named = self._by_name.get(posixpath.basename(path), ())
        return [
            other for other in named if other.endswith(f"/{path}") or path.endswith(f"/{other}")
        ]

    def paths_of_this_import(self) -> set[str]:
        return {known for path in self.arriving for known in (path, *self._twins(path))}

    def path_for(self, path: str, data: bytes) -> str:
        """The path of the one stored file of which this is a version, or else its own."""
        same = [twin for twin in self._twins(path) if self._is_version_of(twin, data)]
        return same[0] if len(same) == 1 and self._claims[same[0]] == 1 else path

    def _is_version_of(self, path: str, data: bytes) -> bool:
        reading = formats.read(data, path)
        if path in self.registers.stored:
            entries = declaring.declared_in(path, reading)
            return reading.is_register and self.registers.is_same_register(path, entries)
        stored = documents.read(self.project.documents.get(path=path))
        return bool(stored.text) and storing.is_same_document(stored, reading)
