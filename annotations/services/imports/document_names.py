"""From the doc_id in a table's row to the project's document."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from annotations.models import Project


def _regular(doc_id: str) -> str:
    return unicodedata.normalize("NFC", doc_id).replace("\\", "/").removeprefix("./")


class Texts(Mapping[str, str]):
    """The project's reading texts by doc_id, fetched as they are asked for.

    A doc_id may be spelled as Windows or a Mac would, and may omit the folders and the suffix
    if it still fits one document.
    """

    def __init__(self, project: Project) -> None:
        self._documents = project.documents
        self._paths = set(project.documents.values_list("path", flat=True))
        self._whole: dict[str, set[str]] = defaultdict(set)
        self._short: dict[str, set[str]] = defaultdict(set)
        for path in self._paths:
            self._whole[whole := _regular(path)].add(path)
            file = PurePosixPath(whole)
            for short in (file.name, file.stem, whole.removesuffix(file.suffix)):
                self._short[short].add(path)
        self.fetched: dict[str, str | None] = {}

    def paths(self, doc_id: str) -> list[str]:
        """The paths of the documents that it fits."""
        name = _regular(doc_id)
        return [doc_id] if doc_id in self._paths else list(self._whole[name] or self._short[name])

    def whole_path(self, doc_id: str) -> str:
        """The path that it spells in full, or itself if that is no document's."""
        same = self._whole[_regular(doc_id)]
        return doc_id if doc_id in self._paths else min(same, default=doc_id)

    def __getitem__(self, doc_id: str) -> str:
        if doc_id not in self.fetched:
            paths = self.paths(doc_id)
            found = self._documents.filter(path__in=paths if len(paths) == 1 else [])
            self.fetched[doc_id] = found.values_list("current__text", flat=True).first()
        if (text := self.fetched[doc_id]) is None:
            raise KeyError(doc_id)
        return text

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)
