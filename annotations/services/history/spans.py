"""Putting a name's edges and type back, as far as its document's present text allows."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any

from django.db.models import Q
from django.db.models.functions import Substr

from annotations.models import Decision, DocumentVersion, Mention, State
from annotations.models.mentions import name_key

SPAN_FIELDS = ["start", "end", "surface", "key", "type", "vanished"]


def span_of(mention: Mention) -> dict[str, object]:
    """One side of Decision.span."""
    return {name: getattr(mention, name) for name in ("start", "end", "surface", "type")}


def follow(
    mention: Mention, originals: Sequence[Decision], restored: Sequence[Decision]
) -> dict[str, object] | None:
    """Fit the mention to its decisions, oldest first, and return the change for Decision.span.

    A mark that was undone stays for as long as a later decision rests on it.
    """
    if not any(row.span for row in originals):
        return None
    was = None if mention.vanished else span_of(mention)
    others = [row.pk for row in originals if not row.undone and row not in restored]
    again = [row for row in restored if row.pk > max(others, default=0)]
    for before, after in _mends(again):
        _move(mention, before, after)
    for before, after in _mends(takewhile(lambda row: row.undone, reversed(originals))):
        _move(mention, after, before)
    added_by_hand = originals[0].span and not originals[0].span["before"]
    if added_by_hand and not others:
        mention.vanished = not (restored and _fits(mention, mention.start, mention.surface))
    now = None if mention.vanished else span_of(mention)
    return None if now == was else {"before": was, "after": now}


def _mends(rows: Iterable[Decision]) -> list[tuple[Mapping[str, Any], Mapping[str, Any]]]:
    return [
        (row.span["before"], row.span["after"]) for row in rows if row.span and row.span["before"]
    ]


def _move(mention: Mention, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    """Change what is still as in `old`. An import may have shifted the text since."""
    if mention.type == old["type"]:
        mention.type = new["type"]
    start, surface = mention.start + new["start"] - old["start"], new["surface"]
    if mention.surface == old["surface"] != surface and _fits(mention, start, surface):
        mention.start, mention.end = start, start + len(surface)
        mention.surface, mention.key = surface, name_key(surface)


def _fits(mention: Mention, start: int, surface: str) -> bool:
    """Whether these words stand there, and no other name covers or crosses them."""
    end = start + len(surface)
    version = DocumentVersion.objects.filter(pk=mention.document.current_id or 0)
    there = version.annotate(words=Substr("text", max(start, 0) + 1, len(surface)))
    crossing = Q(start__lt=start, end__gt=start, end__lt=end) | Q(
        start__gt=start, start__lt=end, end__gt=end
    )
    in_the_way = mention.document.mentions.exclude(pk=mention.pk).filter(
        Q(start=start, end=end) | (crossing & ~Q(state=State.NOT_NAME))
    )
    return start >= 0 and there.filter(words=surface).exists() and not in_the_way.exists()
