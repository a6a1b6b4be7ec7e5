"""The index of names: one HTML page that stands alone, and prints in two columns."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from django.db.models import F
from django.template.loader import render_to_string
from django.utils.html import format_html, format_html_join

from annotations.formats.core.pointers import address
from annotations.formats.tei.pages import Pages, read_pages
from annotations.models import Document, Project, Status
from annotations.models.encoding import entity_types
from annotations.services.publishing import headings, links, publication
from annotations.services.publishing.sources import parsed
from linking.progress import Progress
from linking.text import fold

TITLES = {"PER": "People", "LOC": "Places", "ORG": "Organisations", "WORK": "Works"}
AUTHORITIES = {"gnd": "GND", "viaf": "VIAF", "geonames": "GeoNames", "wikidata": "Wikidata"}


@dataclass(frozen=True)
class Source:
    siglum: str
    address: str
    document: Document


@dataclass
class Place:
    """An entry's mentions in one document."""

    source: Source
    pages: dict[str, None] = field(default_factory=dict)
    in_text: bool = False
    """Not only in the notes."""
    checked: bool = False
    """Not only linked automatically."""

    def html(self) -> str:
        """Here rather than in the template, which takes many times as long for so many."""
        link = '<a href="{}">{}</a>{}{}'
        return format_html(
            link if self.in_text else f"<i>{link}</i>",
            self.source.address or f"#d{self.source.document.pk}",
            self.source.siglum,
            "" if self.checked else "*",
            f"\u00a0({', '.join(self.pages)})" if self.pages else "",
        )


def files(project: Project, progress: Progress) -> Iterator[tuple[str, bytes]]:
    about, identifiers = publication.of(project), links.identifiers(project)
    sources = _sources(project)
    places: dict[int, list[Place]] = defaultdict(list)
    for done, source in enumerate(sources):
        progress("Making the index", done, len(sources))
        for entry, place in _places(source).items():
            places[entry].append(place)
    sections = defaultdict(list)
    living = project.entities.living().defer("declared", "candidates").iterator()
    entries = [entity for entity in living if entity.pk in places]
    forms = headings.of(project, entries)
    for entity in entries:
        known = [p for p in identifiers[entity.pk] if p.scheme in AUTHORITIES]
        line = {
            "entry": entity,
            "heading": forms[entity.pk],
            "anchor": publication.anchor(entity),
            "identifiers": [(AUTHORITIES[p.scheme], p.value, address(p)) for p in known],
            "places": format_html_join("; ", "{}", ([p.html()] for p in places[entity.pk])),
        }
        sections[entity.type].append(line)
    titles = entity_types(project) | TITLES | {"": "Other names"}
    every = [place for some in places.values() for place in some]
    context = {
        "project": project,
        "about": about,
        "changed": publication.last_change(project),
        "sections": [
            (titles.get(type, type), _in_order(sections[type]))
            for type in dict.fromkeys([*titles, *sections])
            if type in sections
        ],
        "sources": sources,
        "has_pages": any(place.pages for place in every),
        "has_notes": not all(place.in_text for place in every),
        "has_unchecked": not all(place.checked for place in every),
    }
    yield publication.INDEX_FILE, render_to_string("publishing/index.html", context).encode()


def _sources(project: Project) -> list[Source]:
    """The documents with links, by date. Each is cited by its file's name, if that is unique."""
    about = publication.of(project)
    named = project.documents.filter(pk__in=links.linked(project).values("document"))
    found = list(named.order_by(F("year").asc(nulls_last=True), "date", "path"))
    stems = Counter(publication.stem(document.path) for document in found)
    return [
        Source(
            stem if stems[stem := publication.stem(document.path)] == 1 else document.path,
            publication.document_address(about, document.path),
            document,
        )
        for document in found
    ]


def _places(source: Source) -> dict[int, Place]:
    document = source.document
    file = parsed(document, "pb")
    pages = read_pages(file) if file else Pages()
    blocks = document.versions.values_list("blocks", flat=True).get(pk=document.current_id or 0)
    notes = [(start, end) for start, end, kind, *_ in blocks if kind == "note"]
    found: dict[int, Place] = {}
    mentions = document.mentions.filter(entity__isnull=False).order_by("start")
    for entry, start, status in mentions.values_list("entity", "start", "status"):
        place = found.setdefault(entry, Place(source))
        if (page := pages.at(start)) and page.label:
            place.pages[page.label] = None
        place.in_text |= not any(first <= start < last for first, last in notes)
        place.checked |= status != Status.AUTOMATIC
    return found


def _in_order(lines: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Whatever the accents. A gap comes before each new initial."""
    lines.sort(key=lambda line: (fold(line["heading"]), line["entry"].date, line["entry"].pk))
    for earlier, line in pairwise(lines):
        line["initial"] = fold(earlier["heading"])[:1] != fold(line["heading"])[:1]
    return lines
