"""Tagging and linking many places as one action."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from django.contrib.auth.models import User

from annotations.formats.core.placing import MAX_NAME
from annotations.models import (
    Batch,
    Decision,
    Document,
    DocumentVersion,
    Entity,
    Mention,
    Project,
    Role,
    State,
    Status,
)
from annotations.models.encoding import entity_types
from annotations.services.accounts import access
from annotations.services.documents import documents
from annotations.services.history import history
from annotations.services.history.spans import SPAN_FIELDS, span_of
from annotations.services.review import decisions, marking
from annotations.services.search import hits
from annotations.services.search.hits import Name
from linking.errors import DelicateError

MAX_PLACES = 1000
REPLACED = "Its file has been imported again. Search once more."
OVERTAKEN = "Someone has changed this name since you saw it."


class Place(NamedTuple):
    """A span as it was shown, in the version of its document that has this number."""

    document: int
    version: int
    start: int
    end: int
    revision: int | None = None
    """That of the name which had this very span, if there was one."""


class Refusal(NamedTuple):
    place: Place
    path: str
    words: str
    reason: str


@dataclass
class Tagged(history.Outcome):
    refused: list[Refusal] = field(default_factory=list)


@dataclass
class _Wanted:
    place: Place
    mention: Mention
    """Unsaved: what the place would be as a new name."""
    reason: str = ""


def tag(
    user: User | None,
    project: Project,
    places: Collection[Place],
    key: str = "",
    label: str = "",
    type: str = "",
    token: str | None = None,
) -> Tagged:
    """Link the places to an entry or a QID, or else to a new entry with this label and type.

    Those that are not names yet become names. Each that is left out is returned with the reason.
    """
    access.require(user, project, Role.EDITOR)
    if not 0 < len(places) <= MAX_PLACES:
        raise DelicateError(f"Tick from 1 to {MAX_PLACES:,} lines.")
    if not (key or label.strip()):
        raise DelicateError("Choose an entry, or give the name of a new one.")
    if (type or not key) and type not in entity_types(project):
        raise DelicateError(f"The type is one of: {', '.join(entity_types(project))}.")
    # Files are parsed before the lock is taken.
    wanted = _checked(project, list(set(places)), type)
    try:
        with history.action(project, user, Batch.Kind.REVIEW, token=token) as batch:
            changed = _record(batch, wanted, decisions.Answer(State.LINKED, key, label))
    except history.Repeated as repeat:
        first = repeat.outcome()
        return Tagged(first.batch, first.changed)
    refused = [
        Refusal(w.place, w.mention.document.path, w.mention.surface, w.reason)
        for w in wanted
        if w.reason
    ]
    return Tagged(batch if changed else None, changed, refused=refused)


def _checked(project: Project, places: list[Place], type: str) -> list[_Wanted]:
    """Each place with its words, and the reason if its file could not hold a tag there."""
    known = Document.objects.in_bulk({place.document for place in places})
    if any(getattr(known.get(p.document), "project_id", 0) != project.pk for p in places):
        raise DelicateError("One of these documents is not in this project.")
    touching = hits.names_touching([(p.document, p.start, p.end) for p in places])
    by_document = defaultdict(list)
    for number, place in enumerate(places):
        by_document[place.document].append((place, touching[number]))
    versions = DocumentVersion.objects.filter(pk__in=[d.current_id or 0 for d in known.values()])
    wanted = []
    for version in versions.only(
        "document", "number", "text", "blocks", "unsafe", "unannotated"
    ).iterator(100):
        document = known[version.document_id]
        document.project = project
        for place, names in by_document[document.pk]:
            mention = marking.new_mention(document, version.text, (place.start, place.end), type)
            reason = _unwritable(version, place, mention, names)
            wanted.append(_Wanted(place, mention, reason))
    return sorted(wanted, key=lambda one: one.place[:4])


def _unwritable(version: DocumentVersion, place: Place, mention: Mention, names: list[Name]) -> str:
    start, end, words = place.start, place.end, mention.surface
    if place.version != version.number:
        mention.surface = ""
        return REPLACED
    if place.revision is not None:
        return ""
    if not words or len(words) != end - start or words != words.strip():
        return "It must lie within the text, and begin and end with a word."
    if len(words) > MAX_NAME:
        return f"A name has at most {MAX_NAME:,} characters."
    if not version.is_annotated(start, end):
        return "The encoding profile leaves this part of the text without tags."
    first, last = (bisect_right(version.blocks, at, key=lambda b: b[0]) for at in (start, end - 1))
    plain = (
        version.unsafe is not None
        and first == last
        and not any(a < end and start < b for a, b in version.unsafe)
        and all(name.is_proposal for name in names)
    )
    return "" if plain else documents.span_check(mention.document)(start, end) or ""


def _record(batch: Batch, wanted: list[_Wanted], answer: decisions.Answer) -> list[Mention]:
    left = [w for w in wanted if not w.reason]
    shown = {w.mention.document.current_id for w in left}
    current = set(Document.objects.filter(current__in=shown).values_list("pk", flat=True))
    touching = hits.names_touching([(w.place.document, w.place.start, w.place.end) for w in left])
    stored = Mention.objects.in_bulk([name.pk for names in touching.values() for name in names])
    chosen: list[tuple[Mention, dict[str, object] | None]] = []
    for number, one in enumerate(left):
        try:
            if one.place.document not in current:
                raise DelicateError(REPLACED)
            _check_apart(one, (mention for mention, _ in chosen[-1:]))
            chosen.append(_mention_for(one, touching[number], stored))
        except DelicateError as refusal:
            one.reason = str(refusal)
    if not chosen:
        return []
    entry = decisions.entity_for(batch, answer, left[0].mention)
    rows = [_link(mention, before, entry) for mention, before in chosen]
    mended = [row.mention for row in rows if row.span and row.mention.pk]
    Mention.objects.bulk_create(mention for mention, _ in chosen if not mention.pk)
    changed = history.record(batch, rows)
    history.save_fields(mended, SPAN_FIELDS)
    return changed


def _check_apart(one: _Wanted, earlier: Iterable[Mention]) -> None:
    if any(m.document_id == one.place.document and m.end > one.place.start for m in earlier):
        raise DelicateError("It overlaps another of the ticked lines.")


def _mention_for(
    one: _Wanted, names: list[Name], stored: dict[int, Mention]
) -> tuple[Mention, dict[str, object] | None]:
    """The name to link, and its earlier span if a proposal is resized to be it."""
    place = one.place
    same = next((n for n in names if (n.start, n.end) == (place.start, place.end)), None)
    if place.revision is not None:
        if not same or stored[same.pk].revision != place.revision:
            raise DelicateError(OVERTAKEN)
        return stored[same.pk], None
    proposal = next((n for n in (same, *names) if n and n.is_proposal and n.pk in stored), None)
    others = [stored[name.pk] for name in names if name != proposal and name.pk in stored]
    marking.check_free(others, place.start, place.end)
    if inner := next((name for name in names if name.is_tag), None):
        raise DelicateError(
            f"“{stored[inner.pk].surface}” is tagged here already. Mend it in its document."
        )
    if not proposal:
        return one.mention, None
    mention = stored.pop(proposal.pk)
    before = None if proposal is same else span_of(mention)
    for name in ("start", "end", "surface", "key"):
        setattr(mention, name, getattr(one.mention, name))
    return mention, before


def _link(mention: Mention, before: dict[str, object] | None, entry: Entity) -> Decision:
    """A name that the file does not tag yet takes the entry's type."""
    before = before or (span_of(mention) if mention.pk else None)
    if mention.tag_start is None:
        mention.type = entry.type or mention.type
    span = None if before == span_of(mention) else marking.span_change(before, mention)
    return history.decision(mention, State.LINKED, Status.VALIDATED, entry, span=span)
