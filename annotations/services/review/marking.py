"""Changing which words are names. Each change is in the history, and can be undone."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence

from django.contrib.auth.models import User

from annotations.models import (
    Batch,
    Decision,
    Document,
    DocumentVersion,
    Mention,
    Origin,
    Project,
    Role,
    State,
    Status,
)
from annotations.models.encoding import entity_types
from annotations.services.accounts import access
from annotations.services.documents import documents
from annotations.services.history import history
from annotations.services.history.history import MAX_MENTIONS, Outcome
from annotations.services.history.spans import SPAN_FIELDS, span_of
from annotations.services.review import text_layout
from linking.errors import DelicateError
from linking.text import Taken

Span = tuple[int, int]


def add(
    user: User | None,
    document: Document,
    span: Span,
    type: str,
    version: int | None = None,
    token: str | None = None,
) -> Outcome:
    """Mark a missed name. `version` is the number of the version that the editor was reading."""
    access.require(user, document.project, Role.EDITOR)
    check_type(document.project, type)
    current = _current(document, version)
    start, end = _writable(document, current, span)

    def change() -> list[Decision]:
        others = _overlapping(document, start, end)
        same = next((m for m in others if (m.start, m.end) == (start, end)), None)
        if same and same.state == State.NOT_NAME:
            before, same.type = span_of(same), type
            return [history.decision(same, State.OPEN, span=span_change(before, same))]
        check_free(others, start, end)
        mention = new_mention(document, current.text, (start, end), type)
        mention.save()
        return [history.decision(mention, State.OPEN, span=span_change(None, mention))]

    return _mark(user, document, change, token)


def mend(
    user: User | None,
    mention: Mention,
    revision: int,
    span: Span | None = None,
    type: str | None = None,
    version: int | None = None,
    token: str | None = None,
) -> Outcome:
    """Move a name's edges or change its type, keeping its answer. `revision` is the one shown."""
    document = mention.document
    access.require(user, document.project, Role.EDITOR)
    if type is not None:
        check_type(document.project, type)
    current = _current(document, version)
    edges = _writable(document, current, span) if span else None

    def change() -> list[Decision]:
        now = _as_shown(mention, revision)
        before = span_of(now)
        if edges:
            if edges[0] >= now.end or edges[1] <= now.start:
                raise DelicateError(f"The selection must keep some part of “{now.surface}”.")
            check_free([m for m in _overlapping(document, *edges) if m != now], *edges)
            now.place(current.text, *edges)
        now.type = type or now.type
        if span_of(now) == before:
            return []
        return [history.carried(now, span=span_change(before, now))]

    return _mark(user, document, change, token)


def occurrences(mention: Mention, version: DocumentVersion) -> list[Span | Mention]:
    """Where else the name stands in its document as whole words, and nobody has answered for it.

    These are its open mentions, and the places that are not yet part of any name.
    """
    marked = mention.document.mentions.values_list("start", "end")
    taken = Taken(version.text, [*marked, *version.unannotated])
    unmarked = [s for s in _whole_words(version.text, mention.surface) if not taken.overlaps(*s)]
    waiting = mention.document.mentions.filter(surface=mention.surface, state=State.OPEN)
    key = mention.entity.key if mention.entity else ""
    return [*(m for m in waiting if key not in m.rejected), *unmarked]


def apply_to_all(
    user: User | None, mention: Mention, revision: int, token: str | None = None
) -> Outcome:
    """Give a name's link to its other occurrences, except those that the file cannot hold."""
    document = mention.document
    access.require(user, document.project, Role.EDITOR)
    current = _current(document, None)
    refusal = documents.span_check(document)

    def change() -> list[Decision]:
        now = _as_shown(mention, revision)
        if now.state != State.LINKED:
            raise DelicateError(f"Link “{now.surface}” first.")
        places = occurrences(now, current)[:MAX_MENTIONS]
        old = [place for place in places if isinstance(place, Mention)]
        spans = [place for place in places if isinstance(place, tuple) and not refusal(*place)]
        new = Mention.objects.bulk_create(
            new_mention(document, current.text, span, now.type) for span in spans
        )
        if not (old or new):
            raise DelicateError(f"There is no other “{now.surface}” here that can be linked.")
        link = (State.LINKED, Status.VALIDATED, now.entity)
        return [history.decision(m, *link) for m in old] + [
            history.decision(m, *link, span=span_change(None, m)) for m in new
        ]

    # One judgement, however many names it reaches: training weighs it as it does a group.
    return _mark(user, document, change, token, Batch.Kind.REVIEW)


def set_complete(
    user: User | None, document: Document, complete: bool = True, version: int | None = None
) -> None:
    """Say that a person has been through all the names, so that the detector may learn."""
    access.require(user, document.project, Role.EDITOR)
    with document.project.locked():
        _current(document, version)
        if complete and (left := document.mentions.filter(state=State.OPEN).count()):
            raise DelicateError(
                f"Answer every name first. Still to review in this document: {left:,}."
            )
        document.complete = complete
        document.save(update_fields=["complete"])


class _Overtaken(Exception):
    def __init__(self, mention: Mention) -> None:
        self.mention = mention


def _as_shown(mention: Mention, revision: int) -> Mention:
    """The mention as it is under the lock, provided that nobody has changed it."""
    if now := Mention.objects.filter(pk=mention.pk, revision=revision).first():
        return now
    raise _Overtaken(mention)


def _mark(
    user: User | None,
    document: Document,
    change: Callable[[], list[Decision]],
    token: str | None,
    kind: Batch.Kind = Batch.Kind.MARK,
) -> Outcome:
    project: Project = document.project
    try:
        with history.action(project, user, kind, token=token) as batch:
            if not project.documents.filter(pk=document.pk, current=document.current_id).exists():
                raise _replaced(document)
            rows = change()
            changed = history.record(batch, rows)
            history.save_fields([row.mention for row in rows if row.span], SPAN_FIELDS)
    except history.Repeated as repeat:
        return repeat.outcome()
    except _Overtaken as overtaken:
        return Outcome(conflicts=[overtaken.mention])
    return Outcome(batch if changed else None, changed)


def _replaced(document: Document) -> DelicateError:
    return DelicateError(f"{document.path} has been imported again. Reload it and mark it anew.")


def _current(document: Document, number: int | None) -> DocumentVersion:
    """The document's current version, provided that it has the number that the editor saw."""
    current = text_layout.current_version(document)
    if number not in (None, current.number):
        raise _replaced(document)
    return current


def check_type(project: Project, type: str) -> None:
    if type not in (types := entity_types(project)):
        raise DelicateError(f"The type is one of: {', '.join(types)}.")


def _writable(document: Document, version: DocumentVersion, span: Span) -> Span:
    """The span without the spaces at its edges, and with its last letter's accents."""
    text, (start, end) = version.text, span
    if not 0 <= start < end <= len(text) or text[start:end].isspace():
        raise DelicateError("Select the words of the name first.")
    words = text[start:end]
    start, end = end - len(words.lstrip()), start + len(words.rstrip())
    while end < len(text) and unicodedata.combining(text[end]):
        end += 1
    if not version.is_annotated(start, end):
        raise DelicateError("This part of the text is not annotated in this edition.")
    if reason := documents.span_check(document)(start, end):
        raise DelicateError(f"“{text[start:end]}” cannot be marked in {document.path}: {reason}")
    return start, end


def _overlapping(document: Document, start: int, end: int) -> list[Mention]:
    return list(document.mentions.filter(start__lt=end, end__gt=start))


def check_free(others: Sequence[Mention], start: int, end: int) -> None:
    """Names may nest, but neither cross nor coincide."""
    for other in others:
        if (other.start, other.end) == (start, end):
            raise DelicateError(f"“{other.surface}” is already marked.")
        crosses = other.start < start < other.end < end or start < other.start < end < other.end
        if crosses and other.state != State.NOT_NAME:
            raise DelicateError(f"This would cross “{other.surface}”. Mend that name instead.")


def new_mention(document: Document, text: str, span: Span, type: str) -> Mention:
    mention = Mention(project=document.project, document=document, type=type, origin=Origin.EDITOR)
    return mention.place(text, *span)


def span_change(before: dict[str, object] | None, mention: Mention) -> dict[str, object]:
    return {"before": before, "after": span_of(mention)}


def _whole_words(text: str, name: str) -> Iterator[Span]:
    def in_word(offset: int) -> bool:
        # A combining accent continues a word, which a regular expression's \b overlooks.
        return 0 <= offset < len(text) and unicodedata.category(text[offset])[0] in "LMN"

    start = text.find(name)
    while name and start >= 0:
        end = start + len(name)
        whole = not (in_word(start - 1) or in_word(end))
        if whole:
            yield start, end
        start = text.find(name, end if whole else start + 1)
