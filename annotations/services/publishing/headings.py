"""The form in which a name stands in the index: a person under the surname."""

import re
from collections.abc import Iterator, Sequence

from django.db.models import Count

from annotations.formats import documents as formats
from annotations.formats.tei.reader import TeiFile
from annotations.models import Entity, Project
from annotations.services.publishing import links
from annotations.services.publishing.sources import parsed
from linking.sequences import chunks
from linking.text import fold


def of(project: Project, entries: Sequence[Entity]) -> dict[int, str]:
    """By the register's inverted form, its `surname`, or the last word if the texts use that.

    So Giacomo Leopardi is under L, and Dante Alighieri under D.
    """
    people = [entry for entry in entries if entry.type == "PER" and "," not in entry.label]
    marked, usual = _surnames(project, {entry.source for entry in people}), _usual_words(project)
    found = {entry.pk: entry.label for entry in entries}
    for entry in people:
        words = sorted(fold(entry.label).split())
        inverted = (n for n in entry.aliases if "," in n and sorted(fold(n).split()) == words)
        last = entry.label.rpartition(" ")[2]
        surname = marked.get(
            (entry.source, entry.own_id), last * (fold(last) == usual.get(entry.pk))
        )
        found[entry.pk] = next(inverted, _inverted(entry.label, surname))
    return found


def _inverted(label: str, surname: str) -> str:
    match = re.fullmatch(rf"(.+?) {re.escape(surname)}( .*)?", label) if surname else None
    return f"{surname}, {match[1]}{match[2] or ''}" if match else label


def _usual_words(project: Project) -> dict[int, str]:
    """For each person, the commonest wording of one word, folded."""
    named = links.linked(project).filter(entity__type="PER").exclude(key__contains=" ")
    rows = named.values_list("entity", "key").annotate(uses=Count("*")).order_by("uses", "key")
    return {entry: key for entry, key, _ in rows}


def _surnames(project: Project, paths: set[str]) -> dict[tuple[str, str], str]:
    """By the path of its file and the id of its entry."""
    found: dict[tuple[str, str], str] = {}
    for path, file in _files(project, paths):
        for person in file.root.descendants("person"):
            parts = [
                p for name in person.elements("persName")[:1] for p in name.elements("surname")
            ]
            if parts:
                found[path, person.get("xml:id")] = parts[0].text(file.source.text)
    return found


def _files(project: Project, paths: set[str]) -> Iterator[tuple[str, TeiFile]]:
    for some in chunks(sorted(paths), 500):
        stored = project.register_files.filter(path__in=some).values_list("path", "content")
        for path, content in stored.iterator(20):
            if b"surname" in bytes(content):
                yield path, formats.parse_tei(bytes(content), path)
        for document in project.documents.filter(path__in=some):
            if file := parsed(document, "surname"):
                yield document.path, file
