"""Where a phrase stands in the texts, and which of those places are tagged."""

import struct
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db import connection
from django.db.models import Q

from annotations.models import Origin, Project, State
from annotations.models.mentions import UNDECIDED
from annotations.services.search import engine, query
from annotations.services.search.indexing import PASSAGE_BITS, PASSAGE_WORDS
from annotations.services.search.query import Phrase

SHOW = {"untagged": "Not tagged", "tagged": "Tagged"}
PAGE = 100
# One request reads at most this many passages, and says where the next should go on.
MAX_PASSAGES = 600
_WORD_BITS = 8
# No name starts further before a word that it covers.
_LONGEST_NAME = 2000


class Name(NamedTuple):
    """A mention that a hit touches."""

    pk: int
    start: int
    end: int
    origin: str
    state: str
    entity: int | None

    @property
    def is_proposal(self) -> bool:
        return self.origin == Origin.DETECTOR and self.state in UNDECIDED

    @property
    def is_tag(self) -> bool:
        return not self.is_proposal and self.state != State.NOT_NAME


@dataclass(slots=True)
class Hit:
    position: int
    """Its passage's id and the number of its first word there. A search can go on from it."""
    document: int
    version: int
    """The pk of the version whose text the offsets count."""
    start: int
    end: int
    names: Sequence[Name] = ()
    reason: str = ""

    @property
    def tagged(self) -> bool:
        return any(name.is_tag for name in self.names)

    @property
    def covering(self) -> Name | None:
        """The shortest name that holds all of the hit, a tag sooner than a proposal."""
        around = (n for n in self.names if n.start <= self.start and self.end <= n.end)
        return min(around, key=lambda name: (not name.is_tag, name.end - name.start), default=None)


@dataclass
class Page:
    hits: list[Hit] = field(default_factory=list)
    next: int | None = None
    """The position from which to go on, if there may be more."""


def find(
    project: Project,
    phrase: Phrase,
    documents: Q | None = None,
    show: str = "",
    position: int = 0,
    limit: int = PAGE,
) -> Page:
    """The hits from a position on, in the order of the edition. A page may be short of `limit`."""
    if not phrase:
        return Page()
    among = project.documents.filter(documents) if documents else None
    # Most passages that the engine gives hold a hit, unless some hits are not wanted.
    wanted = MAX_PASSAGES if show else min(2 * limit, MAX_PASSAGES)
    passages = engine.passages(project, phrase, among, position >> _WORD_BITS, wanted)
    page, waiting = Page(), []
    for passage in passages:
        waiting += [hit for hit in _hits(passage, phrase) if hit.position >= position]
        if len(waiting) > max(limit, PAGE) or passage is passages[-1]:
            _add_names(waiting)
            page.hits += [hit for hit in waiting if not show or hit.tagged == (show == "tagged")]
            waiting = []
        if len(page.hits) > limit:
            return Page(page.hits[:limit], page.hits[limit].position)
    if len(passages) == wanted:
        page.next = (passages[-1].id + 1) << _WORD_BITS
    return page


def untagged(project: Project, phrase: Phrase, limit: int) -> list[Hit]:
    """The first places that nobody has tagged or called "not a name", however far they lie."""
    found: list[Hit] = []
    position: int | None = 0
    while position is not None and len(found) < limit:
        page = find(project, phrase, show="untagged", position=position, limit=limit)
        found += [h for h in page.hits if all(name.state != State.NOT_NAME for name in h.names)]
        position = page.next
    return found[:limit]


def _hits(passage: engine.Passage, phrase: Phrase) -> Iterator[Hit]:
    spaced = f" {passage.words} "
    for match in query.pattern(phrase).finditer(spaced):
        first = spaced.count(" ", 0, match.start())
        if first < PASSAGE_WORDS:
            start, *_, end = struct.unpack_from(f"<{2 * len(phrase)}I", passage.bounds, 8 * first)
            position = (passage.id << _WORD_BITS) + first
            yield Hit(position, passage.id >> PASSAGE_BITS, passage.version, start, end)


def _add_names(hits: Sequence[Hit]) -> None:
    found = names_touching([(hit.document, hit.start, hit.end) for hit in hits])
    for number, names in found.items():
        hits[number].names = names


def names_touching(spans: Collection[tuple[int, int, int]]) -> dict[int, list[Name]]:
    """For each (document, start, end), by its place in `spans`: the mentions that overlap it."""
    found = defaultdict(list)
    rows = ", ".join(f"({n}, {d:d}, {start:d}, {end:d})" for n, (d, start, end) in enumerate(spans))
    if rows:
        with connection.cursor() as cursor:
            cursor.execute(
                f"""WITH hit (n, document, a, b) AS (VALUES {rows})
                SELECT n, m.id, m.start, m."end", m.origin, m.state, m.entity_id
                FROM hit CROSS JOIN annotations_mention m
                WHERE m.document_id = document AND m.start > a - {_LONGEST_NAME} AND m.start < b
                AND m."end" > a AND NOT m.vanished"""
            )
            for number, *name in cursor.fetchall():
                found[number].append(Name(*name))
    return found
