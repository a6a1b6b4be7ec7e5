"""A project as the linker sees it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from annotations.models import Document, Entity, EntityChange, Mention, Project, State, Status
from linking import records
from linking.sequences import chunks

# Automatic links never train: the model would only be agreeing with itself.
TRAINING = (Status.IMPORTED, Status.VALIDATED)
DOCUMENTS_AT_ONCE = 200
ENTRIES_AT_ONCE = 5000
_PARTIES = "correspondents", "senders", "places"


class Loaded(NamedTuple):
    pk: int
    record: records.Document
    mention_pks: list[int]
    """In the order of the record's mentions."""


def load(documents: QuerySet[Document]) -> Iterator[Loaded]:
    """The documents, each with all its names and the answers that may be learned from."""
    return load_pks(list(documents.order_by("pk").values_list("pk", flat=True)))


def load_pks(pks: Sequence[int]) -> Iterator[Loaded]:
    for chunk in chunks(pks, DOCUMENTS_AT_ONCE):
        mentions = _mentions(chunk)
        rows = Document.objects.filter(pk__in=chunk).order_by("pk")
        fields = "pk", "project", "path", "date", "date_end", "title", "language", *_PARTIES
        found = list(rows.values(*fields, "current__text", "current__unannotated"))
        present = _present_keys(found)
        for row in found:
            people, senders, places = (tuple(present.get(k, k) for k in row[f]) for f in _PARTIES)
            record = records.Document(
                id=row["path"],
                text=row["current__text"] or "",
                mentions=tuple(mentions[row["pk"]].values()),
                date=row["date"] or None,
                date_end=row["date_end"] or None,
                title=row["title"],
                correspondents=people,
                senders=senders,
                places=places,
                language=row["language"],
                skipped=tuple(map(tuple, row["current__unannotated"] or ())),
            )
            yield Loaded(row["pk"], record, list(mentions[row["pk"]]))


def _present_keys(documents: list[dict[str, Any]]) -> dict[str, str]:
    """A correspondent's or a place's entry may have gained a QID, or been merged, since import."""
    keys = {key for row in documents for field in _PARTIES for key in row[field]}
    if not keys:
        return {}
    found = Project.objects.get(pk=documents[0]["project"]).entities.by_key(keys)
    return {key: entry.key for key, entry in found.items()}


def _mentions(documents: Sequence[int]) -> dict[int, dict[int, records.Mention]]:
    names = Mention.objects.filter(document__in=documents).exclude(state=State.NOT_NAME)
    rows = names.order_by("document", "start", "-end").values_list(
        *("pk", "document", "start", "end", "type", "state", "status", "rejected"),
        *("decision__batch", "decision__batch__kind", "entity", "entity__qid", "entity__source"),
    )
    found: dict[int, dict[int, records.Mention]] = defaultdict(dict)
    for pk, document, start, end, type, state, status, rejected, batch, kind, *entry in rows:
        answer = None
        if status in TRAINING and state in (State.LINKED, State.NIL):
            answer = Entity.key_of(*entry) if entry[0] else records.NIL
        # The links of an imported file were made one by one, however many arrive together.
        action = batch if answer and kind == "review" else None
        found[document][pk] = records.Mention(start, end, type, answer, tuple(rejected), action)
    return found


def with_decisions(project: Project) -> QuerySet[Document]:
    decided = project.mentions.filter(decision__isnull=False)
    return project.documents.filter(pk__in=decided.values("document"))


def decided_documents(project: Project) -> list[records.Document]:
    return [loaded.record for loaded in load(with_decisions(project))]


def edited_mentions(edits: QuerySet[EntityChange]) -> QuerySet[Mention]:
    """Those linked to the entries that these changes concern."""
    edited = Entity.objects.filter(
        Q(pk__in=edits.values("entity")) | Q(pk__in=edits.values("target"))
    )
    return Mention.objects.filter(entity__in=edited)


@lru_cache(maxsize=3)
def _known_entries(project: int, epoch: UUID) -> dict[int, tuple[int, records.Entity]]:
    """By primary key, the hash of an entry's row and its record."""
    return {}


def register(project: Project) -> list[records.Entity]:
    """One record for each key; of entries that share a key, the oldest speaks.

    Imports and look-ups change entries without a trace in the history, so every row is compared.
    Only those that differ are made into records again.
    """
    entries, known = project.entities.living(), _known_entries(project.pk, project.epoch)
    rows = entries.order_by("-pk").values_list(
        *("pk", "label", "description", "notes", "type", "date", "end_date", "qid", "source"),
        *("listed", "not_in_wikidata"),
        *(Cast(field, TextField()) for field in ("aliases", "relations")),
    )
    stamps = {row[0]: hash(row) for row in rows}
    changed = [pk for pk, stamp in stamps.items() if pk not in known or known[pk][0] != stamp]
    for some in chunks(changed, ENTRIES_AT_ONCE):
        for entry in Entity.objects.filter(pk__in=some).defer("candidates", "declared"):
            known[entry.pk] = stamps[entry.pk], entry.record()
    return list({known[pk][1].id: known[pk][1] for pk in stamps if pk in known}.values())


def last_batch(project: Project) -> int:
    return project.batches.order_by("-pk").values_list("pk", flat=True).first() or 0
