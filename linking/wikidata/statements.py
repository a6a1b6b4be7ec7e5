"""Values out of Wikibase's JSON, with ranks and the precision of dates respected."""

import calendar
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

Item = Mapping[str, Any]
"""One record of a dump or of `wbgetentities`."""

MILLENNIUM, CENTURY, DECADE, YEAR, MONTH, DAY = range(6, 12)

_TIME = re.compile(r"([+-]?\d+)-(\d\d)-(\d\d)T")


class Period(NamedTuple):
    """A day, month, year, decade, century or millennium. Bounds are (year, month, day)."""

    first: tuple[int, int, int]
    last: tuple[int, int, int]
    start: str
    """The date as far as it is known; for a decade or longer, its first year."""
    end: str


def part(record: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    """A map inside a record. Wikibase writes an empty one as an empty list."""
    return record.get(key) or {}


def not_deprecated(item: Item, property: str) -> list[Any]:
    """The statements that are not deprecated."""
    return [s for s in part(item, "claims").get(property, ()) if s.get("rank") != "deprecated"]


def best(item: Item, properties: Iterable[str]) -> list[Any]:
    """The snaks of each property's preferred statements or, lacking those, its normal ones."""
    claims = part(item, "claims")
    snaks = []
    for property in properties:
        if property in claims:
            statements = not_deprecated(item, property)
            preferred = [s for s in statements if s.get("rank") == "preferred"]
            snaks += [statement["mainsnak"] for statement in preferred or statements]
    return snaks


def _values(snaks: Iterable[Any]) -> Iterator[dict[str, Any]]:
    for snak in snaks:
        # An unknown value, or none, has no datavalue.
        if "datavalue" in snak and isinstance(value := snak["datavalue"]["value"], dict):
            yield value


def item_ids(snaks: Iterable[Any]) -> list[str]:
    ids: dict[str, None] = {}
    for value in _values(snaks):
        # Old dumps give only the number.
        if value.get("entity-type", "item") == "item" and ("id" in value or "numeric-id" in value):
            ids[value.get("id") or f"Q{value['numeric-id']}"] = None
    return list(ids)


def earliest(snaks: Iterable[Any]) -> str | None:
    """The date whose period ends first, so that "19th century" does not beat a birthday in 1850."""
    periods = _periods(snaks)
    return min(periods, key=lambda period: period.last).start if periods else None


def latest(snaks: Iterable[Any]) -> str | None:
    periods = _periods(snaks)
    return max(periods, key=lambda period: period.first).end if periods else None


def _periods(snaks: Iterable[Any]) -> list[Period]:
    return [period for value in _values(snaks) if (period := _period(value))]


def _period(value: Mapping[str, Any]) -> Period | None:
    """Dates stay in the calendar in which they are stated, as a source of the time gives them."""
    time, precision = _TIME.match(value.get("time", "")), value.get("precision", 0)
    if not time or precision < MILLENNIUM:
        return None
    year, month, day = map(int, time.groups())
    if not 0 < abs(year) <= 9999:
        return None
    if precision < MONTH or not 1 <= month <= 12:
        first, last = _years(year, precision)
        return Period((first, 1, 1), (last, 12, 31), _iso(first), _iso(last))
    text = f"{_iso(year)}-{month:02}"
    if precision < DAY or not 1 <= day <= calendar.monthrange(abs(year), month)[1]:
        return Period((year, month, 1), (year, month, 31), text, text)
    return Period((year, month, day), (year, month, day), f"{text}-{day:02}", f"{text}-{day:02}")


def _years(year: int, precision: int) -> tuple[int, int]:
    """The 1820s are 1820-1829, but the 19th century is 1801-1900. BCE mirrors this."""
    low = high = abs(year)
    if precision == DECADE:
        low, high = max(low // 10 * 10, 1), low // 10 * 10 + 9
    elif precision < DECADE:
        length = 100 if precision == CENTURY else 1000
        low = (low - 1) // length * length + 1
        high = min(low + length - 1, 9999)
    return (low, high) if year > 0 else (-high, -low)


def _iso(year: int) -> str:
    return f"{'-' * (year < 0)}{abs(year):04}"
