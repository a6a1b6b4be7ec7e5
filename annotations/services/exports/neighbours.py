"""The entries that a new one is modelled on."""

from annotations.formats import documents as formats
from annotations.formats.core.records import Entry
from annotations.formats.tei.list_writer import same_kind
from annotations.formats.tei.reader import TeiFile
from annotations.formats.tei.register import Listed
from annotations.models import Project
from annotations.models.register import Declaration

ENOUGH = 60


class Neighbours:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._found: dict[tuple[str, bool], list[tuple[TeiFile, Listed]]] = {}
        self._with_qids: list[Listed] | None = None

    def entries(self, entry: Entry, in_register: bool) -> list[Listed]:
        """Those of its type in register files, or else in documents; or the other way round."""
        found = self._nearby(entry, in_register) or self._nearby(entry, not in_register)
        return [listed for _, listed in found]

    def single_files(self, entry: Entry) -> list[TeiFile]:
        """The register files that each hold one entry of its type."""
        return [file for file, _ in self._nearby(entry, True) if len(file.listed) == 1]

    def with_qids(self) -> list[Listed]:
        """The entries of one file that gives some entry a QID."""
        if self._with_qids is None:
            rows = Declaration.objects.filter(project=self.project).exclude(values__qid="")
            path = rows.order_by("-in_register", "pk").values_list("path", flat=True).first() or ""
            data = self._content(path)
            self._with_qids = formats.parse_tei(data, path).listed if data else []
        return self._with_qids

    def _nearby(self, entry: Entry, in_register: bool) -> list[tuple[TeiFile, Listed]]:
        if (key := (entry.type, in_register)) not in self._found:
            rows = Declaration.objects.filter(project=self.project, in_register=in_register)
            paths = rows.filter(entity__type=entry.type).values_list("path", flat=True)
            found = self._found[key] = list[tuple[TeiFile, Listed]]()
            for path in paths.distinct().order_by("-path")[:ENOUGH]:
                if len(found) < ENOUGH and (data := self._content(path)):
                    file = formats.parse_tei(data, path)
                    found += [(file, listed) for listed in same_kind(file.listed, entry)]
        return self._found[key]

    def _content(self, path: str) -> bytes:
        stored = self.project.register_files.filter(path=path).values_list("content", flat=True)
        documents = self.project.documents.filter(path=path, format="tei")
        return bytes(
            stored.first() or documents.values_list("current__content", flat=True).first() or b""
        )
