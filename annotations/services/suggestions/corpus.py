"""A project as the linker sees it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.db.models import Q, QuerySet

from annotations.models import Document, Entity, EntityChange, Mention, Project, State, Status
from linking import records
from linking.sequences import chunks

# Automatic links never train: the model would only be agreeing with itself.
TRAINING = (Status.IMPORTED, Status.VALIDATED)
DOCUMENTS_AT_ONCE = 200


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
        present = _present_keys(rows)
        for pk, path, text, date, date_end, title, correspondents in rows.values_list(
            "pk", "path", "current__text", "date", "date_end", "title", "correspondents"
        ):
            record = records.Document(
                id=path,
                text=text or "",
                mentions=tuple(mentions[pk].values()),
                date=date or None,
                date_end=date_end or None,
                title=title,
                correspondents=tuple(present.get(key, key) for key in correspondents),
            )
            yield Loaded(pk, record, list(mentions[pk]))


def _present_keys(documents: QuerySet[Document]) -> dict[str, str]:
    """A correspondent's entry may have gained a QID, or been merged, since the import."""
    named = list(documents.values_list("project", "correspondents"))
    keys = {key for _, people in named for key in people}
    if not keys:
        return {}
    found = Project.objects.get(pk=named[0][0]).entities.by_key(keys)
    return {key: entry.key for key, entry in found.items()}


def _mentions(documents: Sequence[int]) -> dict[int, dict[int, records.Mention]]:
    names = Mention.objects.filter(document__in=documents).exclude(state=State.NOT_NAME)
    rows = names.order_by("document", "start", "-end").values_list(
        *("pk", "document", "start", "end", "type", "state", "status", "rejected"),
        *("entity", "entity__qid", "decision__batch", "decision__batch__kind"),
    )
    found: dict[int, dict[int, records.Mention]] = defaultdict(dict)
    for pk, document, start, end, type, state, status, rejected, entity, qid, batch, kind in rows:
        answer = None
        if status in TRAINING and state in (State.LINKED, State.NIL):
            answer = Entity.key_of(entity, qid) if entity else records.NIL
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


def register(project: Project, **only: bool) -> list[records.Entity]:
    """One record for each key; of entries that share a QID, the oldest speaks."""
    entries = project.entities.living().filter(**only).defer("candidates").order_by("-pk")
    return list({entry.key: entry.record() for entry in entries}.values())


def last_batch(project: Project) -> int:
    return project.batches.order_by("-pk").values_list("pk", flat=True).first() or 0
