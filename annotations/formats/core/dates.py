"""Dates as people write them, turned into the ISO form of `linking.records`."""

import calendar
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal, NamedTuple

from anyascii import anyascii

from linking.errors import DelicateError

Order = Literal["dmy", "mdy"]
MAX_LENGTH = 200


class DateError(DelicateError):
    """A date that cannot be read, or that can be read in two ways."""


class DateRange(NamedTuple):
    start: str
    end: str | None = None
    """Set when the date is a range."""


# English, Italian, German, French, Latin, Spanish and Dutch. Three letters or more abbreviate one.
_MONTH_NAMES = (
    "january gennaio gennajo genajo januar janner janvier ianuarii ianuarius januarii enero",
    "february febbraio febbrajo februar fevrier februarii februarius febrero",
    "march marzo marz maerz mrz mars martii martius maart",
    "april aprile avril aprilis abril",
    "may maggio mai maii maius mayo mei",
    "june giugno juni juin iunii iunius junii junio",
    "july luglio juli juillet iulii iulius julii julio",
    "august agosto aout augusti augustus",
    "september settembre septembre septembris septiembre",
    "october ottobre oktober octobre octobris octubre",
    "november novembre novembris noviembre",
    "december dicembre decembre dezember decembris diciembre",
)
_MONTHS = {name: n for n, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_COUNTED_MONTHS = {"7": "september", "8": "october", "9": "november", "x": "december"}
_COUNTED_MONTHS["10"] = "december"
_ITALIAN_CENTURIES = ("due", "tre", "quattro", "cinque", "sei", "sette", "otto", "nove")
_NUMERALS = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100, "d": 500, "m": 1000}

_ROMAN = re.compile(r"m{0,2}(?:cm|cd|d?c{0,4})(?:xc|xl|l?x{0,4})(?:ix|iv|v?i{0,4})")
_UNKNOWN = re.compile(
    r"[\W_]*(?:unknown|undated|none|null|nan|no date|n\W*[ad]|s\W*[ad]|o\W*[dj]|senza data"
    r"|sconosciuta|ignota|unbekannt|undatiert|sans date|inconnue)?[\W_]*"
)
_TIME = re.compile(
    r"(?:t|\s+)\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m)?\s*(?:z|utc|gmt|[+-]\d\d:?\d\d)?$"
    r"|(?<=-\d\d)(?:z|[+-]\d\d:\d\d)$"
)
_ISO = re.compile(r"(-?\d{4}|-\d{1,3})(?:-(\d\d)(?:-(\d\d))?)?")
_BCE = re.compile(
    r"(?<![a-z])(?:b\.? ?c\.?(?: ?e)?|a\.? ?c(?:\.? ?n)?|v\.? ?chr|av\.? ?j\W*c)(?![a-z])\.?"
)
_CE = re.compile(r"(?<![a-z])(?:a\.? ?d|c\.?e|d\.? ?c|n\.? ?chr|apr?\.? ?j\W*c)(?![a-z])\.?")
_ABOUT = re.compile(r"^c\.? ?(?=\d)")
_OPEN = re.compile(r"\b(?:before|after|ante|post|prima(?! meta)|dopo|vor|nach|avant|apres)\b")
_CENTURY = re.compile(
    r"\b(?:century|centuries|cent|sec|secolo|saec|jahrhundert|jh|siecle|s)\b|th c\b"
)
_DASHES = re.compile(r"-+|/|\.\.|\b(?:to|and|or|until|al|e|o|bis|und|oder|au|et|ou|a(?!\.))\b")


def parse_date(text: str, order: Order | None = None) -> DateRange | None:
    """The date or range in `text`; None when it is empty or says "unknown".

    `order` settles 01/02/1816. Without it such a date is an error, never a guess.
    """
    if len(text) > MAX_LENGTH:
        raise DateError(f"“{text[:40]}…” is too long to be a date.")
    plain = " ".join(anyascii(text).lower().split())
    if _UNKNOWN.fullmatch(plain):
        return None
    plain = _TIME.sub("", re.sub(r"[\[\]()?~\"]", "", plain).strip(" '"))
    try:
        start, end = _read(plain, order)
    except _Ambiguous:
        raise DateError(
            f"“{text}” could have the day or the month first. Write it year first, as 1816-02-01."
        ) from None
    except ValueError:
        raise DateError(
            f"“{text}” is not a date. Write it as 1816, 1816-12 or 1816-12-09."
        ) from None
    if end and date_key(end, end=True) < date_key(start):
        raise DateError(f"“{text}” ends before it starts.")
    return DateRange(start, None if end == start else end)


def column_order(values: Iterable[str]) -> Order | None:
    """The order of day and month that a column shows; None if it shows neither or both."""
    shown: set[Order] = set()
    orders: tuple[Order, ...] = ("dmy", "mdy")
    for value in set(values):
        possible = [order for order in orders if _readable(value, order)]
        if len(possible) == 1:
            shown.update(possible)
    return shown.pop() if len(shown) == 1 else None


def date_key(iso: str, end: bool = False) -> tuple[int, int, int]:
    """Sorts ISO dates, by the first day that they cover or with `end` by the last."""
    match = _ISO.fullmatch(iso)
    if not match:
        raise DateError(f"“{iso}” is not an ISO date.")
    return int(match[1]), int(match[2] or (12 if end else 1)), int(match[3] or (31 if end else 1))


class _Ambiguous(Exception):
    pass


class _Parts(NamedTuple):
    year: int | None = None
    month: int | None = None
    day: int | None = None

    def iso(self, bce: bool = False) -> str:
        year, month, day = self
        if not year or abs(year) > 9999 or (year > 2200 and not bce) or (day and not month):
            raise ValueError
        if month is not None and not 1 <= month <= 12:
            raise ValueError
        # Julian dates have a 29 February in every fourth year.
        if month and day is not None:
            leap = 2000 if year % 4 == 0 or year < 0 or bce else 2001
            if not 1 <= day <= calendar.monthrange(leap, month)[1]:
                raise ValueError
        sign = "-" if bce or year < 0 else ""
        return "-".join([f"{sign}{abs(year):04}", *(f"{n:02}" for n in (month, day) if n)])


def _readable(value: str, order: Order) -> bool:
    try:
        parse_date(value, order)
    except DateError:
        return False
    return True


def _read(text: str, order: Order | None) -> tuple[str, str | None]:
    if _OPEN.search(text):
        raise ValueError
    if re.fullmatch(r"m[mdclxvi. ]{2,}", text):
        return _Parts(_roman(re.sub(r"\W", "", text))).iso(), None
    bce = bool(_BCE.search(text))
    if ends := re.fullmatch(r"(-?\d{4}(?:-\d\d)*) ?/ ?(-?\d{4}(?:-\d\d)*)", text):
        return _range(ends[1], ends[2], order)
    if period := _period(_CE.sub(" ", _BCE.sub(" ", text)).strip(" ."), bce):
        return period
    with suppress(ValueError):
        return _single(text, order).iso(bce), None
    # Dashes and slashes also stand inside dates: a spaced one divides a range, else the middle one.
    dashes = list(_DASHES.finditer(text))
    spaced = [d for d in dashes if " " in text[max(d.start() - 1, 0) : d.end() + 1]]
    for dash in sorted(spaced or dashes, key=lambda d: abs(d.start() + d.end() - len(text))):
        with suppress(ValueError):
            return _range(text[: dash.start()], text[dash.end() :], order)
    raise ValueError


def _period(text: str, bce: bool) -> tuple[str, str] | None:
    """A century or a decade."""
    if match := re.fullmatch(r"(?:the |anni )?(\d\d)(?:(\d)(?:0'?s|x|-)|xx|--|\*\*)", text):
        years = 100 if match[2] is None else 10
        first = int(match[1] + (match[2] or "0") + "0")
        return f"{first:04}", f"{first + years - 1:04}"
    if match := re.search(rf"\b({'|'.join(_ITALIAN_CENTURIES)})cento$", text):
        centuries = [13 + _ITALIAN_CENTURIES.index(match[1])]
    elif _CENTURY.search(text) and not re.search(r"\d{3}", text):
        found = re.findall(
            r"\b(\d\d?|[xvi]+)(?:st|nd|rd|th|e|eme|er|o|deg)?\b(?!\W*(?:half|halfte|meta|moitie))",
            text,
        )
        centuries = [int(n) if n.isdigit() else _roman(n) for n in found]
    else:
        return None
    if not centuries:
        raise ValueError
    early, late = centuries[0] * 100, centuries[-1] * 100
    years_spanned = (early, late - 99) if bce else (early - 99, late)
    return _Parts(years_spanned[0]).iso(bce), _Parts(years_spanned[1]).iso(bce)


def _range(left: str, right: str, order: Order | None) -> tuple[str, str]:
    """Either end may leave out what the other says: "9-12 May 1816", "1816-17"."""
    left, right = left.strip(), right.strip()
    end_bce = bool(_BCE.search(right))
    start_bce = end_bce or bool(_BCE.search(left))
    if re.search(r"(?<![\d./-])\d{4}$", left) and re.fullmatch(r"\d\d?\.?", right):
        start, short = _single(left, order), right.rstrip(".")
        year = int(str(start.year)[: -len(short)] + short)
        if year <= (start.year or 0):
            year += 10 ** len(short)
        if year - (start.year or 0) > 60:
            raise ValueError
        return start.iso(), _Parts(year).iso()
    end = _single(right, order)
    if left.isdigit() and not end.month and (end_bce or _CE.search(right)):
        return _Parts(int(left)).iso(end_bce), end.iso(end_bce)
    if end.day and re.fullmatch(r"\D*\d\d?(?:st|nd|rd|th|\.)?", left) and not _month_in(left):
        if not _month_in(right) and not left.endswith("."):
            raise ValueError
        start = end._replace(day=int(re.sub(r"\D", "", left)))
    else:
        try:
            start = _single(left, order)
        except ValueError:
            if not _month_in(left):
                raise
            start = _single(f"{left} {end.year}", order)
    return start.iso(start_bce), end.iso(end_bce)


def _single(text: str, order: Order | None) -> _Parts:
    era = bool(_BCE.search(text) or _CE.search(text))
    text = _ABOUT.sub("", _CE.sub(" ", _BCE.sub(" ", text)).strip(" .,;"))
    if match := _ISO.fullmatch(text) or re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text):
        year, month, day = (int(n) if n else None for n in match.groups())
        parts = _Parts(year, month or None, day or None)
        parts.iso()
        return parts
    if match := re.fullmatch(r"([12])[,.' ]?(\d{3})(?:[.,]0+)?", text):  # from a spreadsheet
        return _Parts(int(match[1] + match[2]))
    numbers, month = _numbers_and_month(text)
    return _arrange(numbers, month, text, era, order)


def _numbers_and_month(text: str) -> tuple[list[str], int | None]:
    text = re.sub(r"\b(7|8|9|10|x)\.?(?:bre|ber|bris)\b", lambda m: _COUNTED_MONTHS[m[1]], text)
    numbers = re.findall(r"\d+", text)
    month = _month_in(text)
    if month is None and len(numbers) == 2 and (match := re.search(r"\d\W+([xvi]+)\W+\d", text)):
        month = _roman(match[1])
    if month and (match := re.search(r"\bm[dclxvi]{2,}\b", text)) and len(numbers) < 2:
        numbers.append(str(_roman(match[0])))
    return numbers, month


def _arrange(
    numbers: list[str], month: int | None, text: str, era: bool, order: Order | None
) -> _Parts:
    """Tell the year from the month and the day."""
    years = [n for n in numbers if len(n) > 2] or (numbers[-1:] if era else [])
    if len(years) != 1:
        raise ValueError
    year_first = numbers[0] == years[0]
    numbers.remove(years[0])
    year, rest = int(years[0]), [int(n) for n in numbers]
    if month and len(rest) < 2:
        return _Parts(year, month, *rest)
    if month or len(rest) > 2 or (era and len(years[0]) < 3 and len(rest) == 1):
        raise ValueError
    if len(years[0]) < 4 and not any((rest, era, text.isdigit())):
        raise ValueError
    if len(rest) == 2 and not year_first:
        dotted = bool(re.search(r"\d\. ?\d+\.", text))
        rest = _month_then_day(rest[0], rest[1], order, dotted)
    parts = _Parts(year, *rest)
    parts.iso(era)
    return parts


def _month_then_day(first: int, second: int, order: Order | None, dotted: bool) -> list[int]:
    """Those who write dates with dots put the day first."""
    if not order and not dotted and first != second and max(first, second) <= 12:
        raise _Ambiguous
    return [first, second] if order == "mdy" or (not order and second > 12) else [second, first]


def _month_in(text: str) -> int | None:
    words = re.findall(r"[a-z]{3,}", text)
    months = {_MONTHS[word] for word in words if word in _MONTHS}
    if not months:
        # In "mar. 5 nov. 1816" the first is a weekday.
        for word in reversed(words):
            if months := {n for name, n in _MONTHS.items() if name.startswith(word)}:
                break
    if len(months) > 1:
        raise ValueError
    return months.pop() if months else None


def _roman(numeral: str) -> int:
    if not _ROMAN.fullmatch(numeral):
        raise ValueError
    values = [_NUMERALS[letter] for letter in numeral]
    return sum(-a if a < b else a for a, b in zip(values, [*values[1:], 0], strict=True))
