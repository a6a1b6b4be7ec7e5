"""An entry's mentions by year, set against its own dates."""

from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import Count

from annotations.models import Entity
from linking.records import year_of


@dataclass(frozen=True)
class Year:
    year: int
    when: str
    """Against the entry's dates: before, during or after."""
    mentions: int


@dataclass(frozen=True)
class Timeline:
    years: list[Year]
    undated: int

    def count(self, when: str) -> int:
        return sum(year.mentions for year in self.years if year.when == when)


def of(entry: Entity, hidden: Collection[int] = ()) -> Timeline:
    """A range of dates counts in its first year, and is early only if all of it is."""
    first, last = year_of(entry.date), year_of(entry.end_date)
    rows = entry.mentions.exclude(pk__in=hidden).values_list("document__year", "document__date_end")
    counts: dict[tuple[int, str], int] = {}
    undated = 0
    for year, until, count in rows.annotate(n=Count("*")).order_by():
        if year is None:
            undated += count
            continue
        early = first is not None and (year_of(until) or year) < first
        when = "before" if early else "after" if last is not None and year > last else "during"
        counts[year, when] = counts.get((year, when), 0) + count
    return Timeline([Year(*key, count) for key, count in sorted(counts.items())], undated)
