"""What a TEI file says about its document: title, date, correspondents and language."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import starmap
from typing import Literal

from annotations.formats.core.dates import DateError, DateRange, date_key, parse_date
from annotations.formats.core.markup import Element
from annotations.formats.core.parsing import SourceText, words
from annotations.formats.core.pointers import Pointers
from annotations.formats.core.records import Correspondent, Pointer

DIGITAL_ERA = 1970
"""A date of publication from this year on is taken for an edition's, not a document's."""

_OTHER_MATTERS = words(
    "note physDesc additional provenance acquisition relatedItem"
    " listPerson listPlace listOrg listEvent persName orgName name author editor"
)
# Years of other calendars are not converted.
_OUR_CALENDARS = re.compile(r"^$|julian|giulian|greg", re.IGNORECASE)
_FIRST_PRINTINGS = re.compile(r"first|original|princeps|print_?source", re.IGNORECASE)


def date_of(element: Element, source: str) -> DateRange | None:
    """The date that an element gives in its attributes or, failing that, in words."""

    def first(*attributes: str) -> DateRange | None:
        for name in (f"{a}{suffix}" for a in attributes for suffix in ("", "-iso", "-custom")):
            with suppress(DateError):
                method = element.get("datingMethod") if "custom" in name else ""
                if _OUR_CALENDARS.search(method) and (found := parse_date(element.get(name))):
                    return found
        return None

    if when := first("when", "value"):
        return when
    start, end = first("from", "notBefore"), first("to", "notAfter")
    if start or end:
        return _spanning(filter(None, (start, end)))
    if not _OUR_CALENDARS.search(element.get("calendar")):
        return None
    return parse_date(element.text(source, skip=("note", "del", "abbr", "sic", "orig")))


def _spanning(dates: Iterable[DateRange]) -> DateRange:
    bounds = [bound for date in dates for bound in date if bound]
    start, end = min(bounds, key=date_key), max(bounds, key=lambda b: date_key(b, end=True))
    return DateRange(start, None if end == start else end)


class Header:
    def __init__(self, root: Element, source: SourceText, pointers: Pointers) -> None:
        self.root, self.source, self.pointers = root, source, pointers
        self._elements = [e for header in root.elements("teiHeader") for e in header.descendants()]
        self.texts = root.elements("text")

    def _within(self, *names: str) -> list[Element]:
        return [element for element in self._elements if not names or element.name in names]

    def _text(self, element: Element) -> str:
        return element.text(self.source.text, skip=("note",))

    def title(self) -> str:
        titles = self.root.find("teiHeader", "fileDesc", "titleStmt", "title")
        titles.sort(key=lambda t: (t.get("level") in ("s", "j"), bool(t.get("type"))))
        titles.sort(key=lambda t: t.get("type") != "main")
        return next(filter(None, map(self._text, titles)), "")

    def language(self) -> str:
        languages = self._within("language")
        languages.sort(
            key=lambda e: -int(e.get("usage")) if re.fullmatch(r"[0-9]{1,3}", e.get("usage")) else 0
        )
        stated = [
            *(text.get("xml:lang") or text.get("lang") for text in self.texts),
            *(language.get("ident") or language.get("id") for language in languages),
            self.root.get("xml:lang"),
        ]
        return next(filter(None, stated), "")

    def correspondents(self) -> tuple[Correspondent, ...]:
        """Senders, addressees and places of writing."""
        found: list[tuple[Literal["sender", "addressee", "place"], Element]] = []
        for action in self._within("correspAction"):
            people = action.elements("persName", "orgName", "name", "rs")
            if action.get("type") == "sent":
                found += [("sender", name) for name in people]
                found += [("place", name) for name in action.elements("placeName", "settlement")]
            elif action.get("type") == "received":
                found += [("addressee", name) for name in people]
        if not any(role == "place" for role, _ in found):
            created = (e for c in self._within("creation") for e in c.elements("placeName"))
            found += [("place", name) for name in (*self._within("origPlace"), *created)][:1]
        return tuple(Correspondent(role, self._text(e), self._pointers(e)) for role, e in found)

    def _pointers(self, name: Element) -> tuple[Pointer, ...]:
        tokens = [*(("ref", token) for token in name.get("ref").split()), ("key", name.get("key"))]
        return tuple(filter(None, starmap(self.pointers.in_attribute, tokens)))

    def date(self) -> tuple[str | None, str | None, str]:
        """Start, end, and where they were found."""
        for where, dates in self._candidates():
            if dates:
                return *min(dates, key=lambda date: date_key(date.start)), where
        return None, None, ""

    def _dates(self, elements: Iterable[Element]) -> list[DateRange]:
        dates = []
        for element in elements:
            try:
                inner = element.elements("date") if element.name != "date" else []
                date = date_of(
                    inner[0] if inner and not element.get("when") else element, self.source.text
                )
                dates += [date] if date else []
            except DateError as error:
                self.source.warn(f"In <{element.name}>: {error}")
        return dates

    def _candidates(self) -> Iterator[tuple[str, list[DateRange]]]:
        """The places that can date a document, the most telling first."""

        root, dates_in = self.root, self._dates_in
        sent = [action for action in self._within("correspAction") if action.get("type") == "sent"]
        yield "when it was sent (correspAction)", dates_in(sent)
        origin = self._dates(self._within("origDate")) or dates_in(self._within("origin"))
        yield "its origin (origDate)", origin
        created, centuries = self._creation()
        yield "its creation (creation)", created
        events = root.find("standOff", "listEvent", "event")
        events = [e for e in events if e.get("type") in ("written", "premiere", "print")]
        yield "its writing, first performance or printing (listEvent)", self._dates(events)
        titled = (d for front in root.find("text", "front") for d in front.descendants("docDate"))
        yield "its title page (docDate)", self._dates(titled)
        own = [e for e in self._within() if e.foreign and e.name.lower().startswith("date")]
        yield "the edition's own date element", self._dates(own)
        yield "its setting (settingDesc)", dates_in(self._within("setting"))
        yield "the century of its creation (creation)", centuries
        first, others = self._printings()
        yield "its first printing (sourceDesc)", first
        datelines = (e for t in self.texts for e in t.descendants("dateline", "opener", "closer"))
        dated = self._dates(d for e in datelines for d in e.elements("date") if d.get("when"))
        yield "its dateline", [_spanning(dated)] if dated else []
        yield "its source (sourceDesc)", _early(others)
        statements = root.find("teiHeader", "fileDesc", "publicationStmt")
        editions = root.find("teiHeader", "fileDesc", "editionStmt", "edition")
        yield "its publication (fileDesc)", _early(dates_in(editions + statements))

    def _dates_in(self, elements: Iterable[Element]) -> list[DateRange]:
        return self._dates(date for element in elements for date in element.elements("date"))

    def _creation(self) -> tuple[list[DateRange], list[DateRange]]:
        """Dates of creation, and centuries: Italian catalogues write "700" for the Settecento."""
        dates = [d for creation in self._within("creation") for d in creation.elements("date")]
        bare = [d for d in dates if not d.attrs and self.language().startswith("it")]
        centuries = {
            d: f"1{self._text(d)[0]}" for d in bare if re.fullmatch("[2-9]00", self._text(d))
        }
        ranges = [DateRange(f"{hundreds}00", f"{hundreds}99") for hundreds in centuries.values()]
        return self._dates(d for d in dates if d not in centuries), ranges

    def _printings(self) -> tuple[list[DateRange], list[DateRange]]:
        """The dates of sources that are called the first printing, and those of the other sources.

        A source with an editor or translator is a later edition: it does not date the writing.
        """
        first, others, in_words = list[DateRange](), list[DateRange](), list[DateRange]()
        translated = any("transl" in editor.get("role") for editor in self._within("editor"))
        for description in self.root.find("teiHeader", "fileDesc", "sourceDesc"):
            for date in description.descendants("date"):
                lineage = list(date.lineage())
                lineage = lineage[: lineage.index(description)]
                if any(e.name in _OTHER_MATTERS or _is_cited(e) for e in lineage):
                    continue
                found = self._dates([date])
                if (found and any(e.elements("editor") for e in lineage)) or (found and translated):
                    self.source.warn(
                        f"The header's date {found[0].start} is a later edition's and was not used."
                    )
                elif any(_FIRST_PRINTINGS.search(e.get("type")) for e in lineage):
                    first += found
                else:
                    (others if date.attrs else in_words).extend(found)
        return first, _early(others) or in_words


def _is_cited(element: Element) -> bool:
    """A work that names can point at, in a list of several."""
    parent = element.parent
    if not (parent and parent.name == "listBibl" and element.get("xml:id")):
        return False
    return len(parent.elements(element.name)) > 1


def _early(dates: list[DateRange]) -> list[DateRange]:
    return [date for date in dates if date_key(date.start)[0] < DIGITAL_ERA]
