"""The project as two tables: its texts, and its names with their answers."""

from collections.abc import Iterator
from dataclasses import replace

from django.db.models import Q

from annotations.formats.core.records import Pointer
from annotations.formats.tables import eneide
from annotations.models import Entity, Mention, Origin, Project, State
from annotations.models.mentions import UNDECIDED
from annotations.services.exports.catalogue import Catalogue
from annotations.services.exports.difference import Provenance
from annotations.services.imports.identities import qid_in
from annotations.services.imports.revising import own_pointers
from annotations.services.register.lookup import Lookup
from annotations.services.suggestions import corpus
from linking import records
from linking.sequences import chunks

DOCUMENTS_AT_ONCE = 200


def files(project: Project) -> Iterator[tuple[str, bytes]]:
    found = project.documents.filter(current__length__gt=0).order_by("path")
    rows = found.values_list("path", "current__text", "date", "date_end", "title")
    texts = (
        records.Document(path, text, (), start, end, title)
        for path, text, start, end, title in rows.iterator(100)
    )
    yield "paragraphs.csv", eneide.write_paragraphs(texts)
    yield "annotations.csv", eneide.write_annotations(_annotations(project))


def corpus_documents(project: Project) -> Iterator[records.Document]:
    """Each name's answer is a QID or NIL. An entry that nobody has looked up gives none."""
    entries = {entry.key: entry for entry in project.entities.defer("candidates", "declared")}

    def outside(mention: records.Mention) -> records.Mention:
        if not (entry := entries.get(mention.answer or "")):
            return mention
        answer = entry.qid or (records.NIL if entry.not_in_wikidata else None)
        return replace(mention, answer=answer, type=entry.type if entry.source else mention.type)

    for document in corpus.decided_documents(project):
        yield replace(document, mentions=tuple(map(outside, document.mentions)))


def _annotations(project: Project) -> Iterator[eneide.Annotation]:
    catalogue = Catalogue(project)
    proposal = Q(origin=Origin.DETECTOR, state__in=UNDECIDED)
    for some in chunks(sorted(project.documents.values_list("path", "pk")), DOCUMENTS_AT_ONCE):
        paths = {pk: path for path, pk in some}
        found = Mention.objects.filter(document__in=paths).exclude(proposal)
        mentions = sorted(found, key=lambda m: (paths[m.document_id], m.start, -m.end))
        provenance, lookup = Provenance(found), Lookup(project)
        lookup.load((paths[m.document_id], p) for m in mentions for p in _further_pointers(m))
        for mention in mentions:
            path = paths[mention.document_id]
            entries = _entries(catalogue, lookup, mention, path)
            answered = mention.state in (State.LINKED, State.NIL)
            yield eneide.Annotation(
                path,
                mention.start,
                mention.end,
                mention.surface,
                provenance.type_of(mention, entries[0] if mention.entity_id else None),
                _identifier(
                    mention,
                    entries,
                    mention.pk in provenance.imported
                    and mention.entity_id not in catalogue.changed,
                ),
                mention.status
                if answered
                else "open"
                if mention.state in UNDECIDED
                else mention.state,
                "|".join(map(catalogue.table_id, entries)),
            )


def _further_pointers(mention: Mention) -> tuple[Pointer, ...]:
    """Its tag's pointers, if they may name an entry that it is not linked to."""
    own = own_pointers(mention)
    return own if mention.state == State.NIL or (mention.entity_id and len(own) > 1) else ()


def _entries(catalogue: Catalogue, lookup: Lookup, mention: Mention, path: str) -> list[Entity]:
    """The entries that its tag points at once it is exported."""
    found = (lookup.own(p, mention.type, mention.surface, path) for p in _further_pointers(mention))
    named = list(dict.fromkeys(catalogue.surviving(catalogue.get(e.pk)) for e in found if e))
    if not mention.entity_id:
        return [entity for entity in named if not entity.qid]
    entity = catalogue.get(mention.entity_id)
    return list(dict.fromkeys([entity, *named[entity not in named :]]))


def _identifier(mention: Mention, entries: list[Entity], as_imported: bool) -> str:
    """NIL only where a person or a file has said so."""
    if mention.state == State.NIL:
        return records.NIL
    if not entries:
        return ""
    # An edition may give the QID on the name rather than in the entry.
    on_name = qid_in(own_pointers(mention)) if as_imported else ""
    return entries[0].qid or on_name or (records.NIL if entries[0].not_in_wikidata else "")
