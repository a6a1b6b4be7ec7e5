"""Concordance lines: mentions with the words around them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from annotations.models import Document, Mention


@dataclass
class Line:
    mention: Mention
    before: str
    after: str


def lines(mentions: Iterable[Mention], width: int = 60) -> list[Line]:
    """A line for each mention, with up to `width` characters on either side, in one query.

    The mentions need not be saved.
    """
    found = [Line(mention, "", "") for mention in mentions]
    by_document: dict[int, list[Line]] = defaultdict(list)
    for line in found:
        if not line.mention.vanished:
            by_document[line.mention.document_id].append(line)
    # Sliced here because SQL's substr would rescan a long text for each line.
    texts = Document.objects.filter(pk__in=by_document).values_list("pk", "current__text")
    for pk, text in texts.exclude(current=None).iterator(5):
        for line in by_document[pk]:
            line.before, line.after = around(text, line.mention.start, line.mention.end, width)
    return found


def around(text: str, start: int, end: int, width: int) -> tuple[str, str]:
    """The whole words within `width` characters before and after a span."""
    before, after = text[max(start - width, 0) : start], text[end : end + width]
    if len(before) == width:
        before = "… " + before.split(" ", 1)[-1]
    if len(after) == width:
        after = after.rsplit(" ", 1)[0] + " …"
    return before, after
