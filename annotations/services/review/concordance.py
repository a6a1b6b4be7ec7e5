"""Concordance lines: mentions with the words around them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from annotations.models import Document, Mention


@dataclass(frozen=True)
class Line:
    mention: Mention
    before: str
    after: str


def lines(mentions: Iterable[Mention], width: int = 60) -> list[Line]:
    """A line for each mention, with up to `width` characters on either side, in one query."""
    mentions = list(mentions)
    present: dict[int, list[Mention]] = defaultdict(list)
    for mention in mentions:
        if not mention.vanished:
            present[mention.document_id].append(mention)
    # Sliced here because SQL's substr would rescan a long text for each line.
    texts = Document.objects.filter(pk__in=present).values_list("pk", "current__text")
    found = {
        m.pk: _trim(text[max(m.start - width, 0) : m.start], text[m.end : m.end + width], width)
        for pk, text in texts.exclude(current=None).iterator(5)
        for m in present[pk]
    }
    return [Line(mention, *found.get(mention.pk, ("", ""))) for mention in mentions]


def _trim(before: str, after: str, width: int) -> tuple[str, str]:
    """Drop the words that were cut in two."""
    if len(before) == width:
        before = "… " + before.split(" ", 1)[-1]
    if len(after) == width:
        after = after.rsplit(" ", 1)[0] + " …"
    return before, after
