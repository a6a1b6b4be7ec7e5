"""The four running editions, and their test letters with the editors' work taken out."""

import tempfile
import zipfile
from collections.abc import Callable, Collection
from io import StringIO
from pathlib import Path
from typing import Any

from lxml import etree

from benchmarks.common import DATA
from linking.records import Document, Entity

NAMES = "edgeworth", "estournelles", "humboldt", "schnitzler"
_TEI = "{http://www.tei-c.org/ns/1.0}"
_LISTS = [_TEI + f"list{kind}" for kind in ("Person", "Place", "Org", "Bibl", "Event")]
_TAGS = "persName placeName orgName rs name title bibl geogName settlement country region term"
_POINTERS = "ref", "key", "corresp", "sameAs"


def files(name: str) -> tuple[dict[str, bytes], dict[str, bytes], dict[str, bytes]]:
    """By path: the register's files, the letters for learning and the test letters."""
    test = set((DATA / "running" / f"{name}-dev.txt").read_text("utf-8").splitlines())
    folders = {path.rpartition("/")[0] for path in test}
    parts: tuple[dict[str, bytes], ...] = {}, {}, {}
    with zipfile.ZipFile(DATA / "running" / f"{name}.zip") as edition:
        for path in sorted(path for path in edition.namelist() if path.endswith(".xml")):
            parts[(path.rpartition("/")[0] in folders) + (path in test)][path] = edition.read(path)
    return parts[0], parts[1], parts[2]


def _edited(data: bytes, change: Callable[[Any], None]) -> bytes:
    """A letter without its own lists, and with each name tag of its text changed."""
    tree = etree.fromstring(data)
    for text in tree.iterfind(f"{_TEI}text"):
        for own in [each for each in text.iter(*_LISTS) if each.xpath(".//@xml:id")]:
            own.tag = "gone"
        etree.strip_elements(text, "gone", with_tail=False)
        for tag in list(text.iter(*(_TEI + name for name in _TAGS.split()))):
            change(tag)
        etree.strip_tags(text, "untagged")
    return etree.tostring(tree, encoding="utf-8")


def without_lists(data: bytes) -> bytes:
    return _edited(data, lambda tag: None)


def without_pointers(data: bytes) -> bytes:
    def unlink(tag: Any) -> None:
        for attribute in _POINTERS:
            tag.attrib.pop(attribute, None)

    return _edited(data, unlink)


def without_tags(data: bytes) -> bytes:
    def untag(tag: Any) -> None:
        if tag.tag.endswith(("Name", "}name", "}rs")) or any(map(tag.get, _POINTERS)):
            tag.tag = "untagged"

    return _edited(data, untag)


def import_files(project: str, contents: dict[str, bytes]) -> Any:
    from django.core.management import call_command

    from annotations.services.projects import projects

    with tempfile.TemporaryDirectory() as folder:
        with zipfile.ZipFile(path := Path(folder) / "edition.zip", "w") as archive:
            for name, data in contents.items():
                archive.writestr(name, data)
        call_command("import_documents", project, path, stdout=StringIO(), stderr=StringIO())
    return projects.named(project)


def records(project: Any, paths: Collection[str]) -> list[Document]:
    from annotations.services.suggestions import corpus

    return [loaded.record for loaded in corpus.load(project.documents.filter(path__in=paths))]


def for_learning(name: str) -> tuple[list[Entity], list[Document]]:
    """The register and the letters for learning, as an import reads them. Django must be set up."""
    from annotations.services.suggestions import corpus

    register, letters, _ = files(name)
    project = import_files(name, register | letters)
    return corpus.register(project), records(project, letters)
