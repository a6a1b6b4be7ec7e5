"""Mentions with the words around them."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import F, IntegerField
from django.db.models.functions import Cast, Greatest, Least, Substr

from annotations.models import Mention


@dataclass(frozen=True)
class Line:
    mention: Mention
    before: str
    after: str


def lines(mentions: Iterable[Mention], width: int = 60) -> list[Line]:
    """A line for each mention, with up to `width` characters on either side, in one query."""
    mentions = list(mentions)
    text = "document__current__text"
    start, end = Cast(F("start"), IntegerField()), Cast(F("end"), IntegerField())
    rows = Mention.objects.filter(pk__in=[mention.pk for mention in mentions]).values_list(
        "pk",
        Substr(text, Greatest(start - width, 0) + 1, Least(start, width)),
        Substr(text, end + 1, width),
    )
    found = {pk: _trim(before or "", after or "", width) for pk, before, after in rows}
    return [Line(mention, *found.get(mention.pk, ("", ""))) for mention in mentions]


def _trim(before: str, after: str, width: int) -> tuple[str, str]:
    """Drop the words that were cut in two."""
    if len(before) == width:
        before = "… " + before.split(" ", 1)[-1]
    if len(after) == width:
        after = after.rsplit(" ", 1)[0] + " …"
    return before, after
