"""Corpora made up from a knowledge base, so that the base model knows more than two authors.

Each is about one walk of life at one time: its people share a word of their descriptions, are
born before its date, and are mostly called by their surnames. The texts hold nothing but names.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from linking.candidates.names import stems
from linking.kb import KnowledgeBase
from linking.records import Document, Entity, Mention, year_of
from linking.text import fold

_DOCUMENTS = 70
_NAMESAKES = 120
_FAMOUS = 4000
_SMALLEST_CIRCLE = 150
_SHARES = 5, 3, 4, 2, 4, 1.5, 1
"""Of the circle, its works, its living members, and famous things of the four types."""
_GAP = " " * 45
_Index = defaultdict[str, list[Entity]]


def invented_corpora(kb: KnowledgeBase, count: int) -> Iterator[list[Document]]:
    chance = random.Random(0)
    by_type, by_author, circles = _indexes(kb)
    for number, circle in enumerate(chance.choices(circles, [len(c) for c in circles], k=count)):
        born = sorted(map(_year, circle))
        year = max(born[int(len(born) * chance.uniform(0.5, 0.95))] + 40, 1600)
        pools = _pools(circle, year, by_type, by_author)
        yield [_document(f"{number}/{at:03}", year, pools, chance) for at in range(_DOCUMENTS)]


def namesake_corpora(
    kb: KnowledgeBase, count: int
) -> Iterator[tuple[list[Document], list[Document]]]:
    """Pairs of corpora in which a surname means whoever bore it at the time.

    The first of a pair serves as decisions for the second. Some of its people are still meant.
    """
    chance, families = random.Random(0), defaultdict(list)
    for entity in kb.base_entities():
        if (
            "PER" in entity.types
            and entity.end_date
            and _year(entity) < 1950
            and " " in entity.label
        ):
            families[entity.label.rpartition(" ")[2]].append(entity)
    shared = [(name, people) for name, people in families.items() if 1 < len(people) < 6]
    for number in range(count):
        pair: tuple[list[Document], list[Document]] = [], []
        for at, (name, people) in enumerate(chance.sample(shared, _NAMESAKES)):
            first, second = chance.sample(people, 2)
            if abs(_year(first) - _year(second)) < 50:
                continue
            remembered = _year(first) < _year(second) and chance.random() < 0.1
            for side, (person, alive) in enumerate(
                [(first, first), (first if remembered else second, second)]
            ):
                year = (2 * (year_of(alive.end_date) or 0) + _year(alive)) // 3
                mention = Mention(0, len(name), "PER", person.id)
                pair[side].append(Document(f"{number}/{side}/{at}", name, (mention,), f"{year:04}"))
        yield pair


def _indexes(kb: KnowledgeBase) -> tuple[_Index, _Index, list[list[Entity]]]:
    """Entities by type, works by their author's name, and the circles of people."""
    by_type: _Index = defaultdict(list)
    by_trait: _Index = defaultdict(list)
    by_author: _Index = defaultdict(list)
    for entity in kb.base_entities():  # The best known come first.
        for kind in entity.types:
            by_type[kind].append(entity)
        if "PER" in entity.types and _year(entity) < 1930:
            for trait in dict.fromkeys(stems(fold(entity.description))):
                by_trait[trait].append(entity)
        if "WORK" in entity.types and len(words := fold(entity.description).split()) > 2:
            by_author[" ".join(words[-2:])].append(entity)
    return by_type, by_author, [c for c in by_trait.values() if len(c) >= _SMALLEST_CIRCLE]


def _pools(circle: list[Entity], year: int, by_type: _Index, by_author: _Index) -> list["_Pool"]:
    adults = [e for e in circle if _year(e) < year - 18]
    authors = (" ".join(fold(author.label).split()[-2:]) for author in adults[:60])
    works = [work for name in authors for work in by_author[name] if _fits(work, year)]
    return [
        _Pool("PER", adults, 0.8),
        _Pool("WORK", sorted(works, key=lambda work: int(work.id[1:])), 0.5),
        _Pool("PER", [e for e in circle if year - 80 < _year(e) < year - 18], 0.6),
        *(
            _Pool(kind, [e for e in by_type[kind][:_FAMOUS] if _fits(e, year)], 0.9)
            for kind in ("PER", "LOC", "WORK", "ORG")
        ),
    ]


def _year(entity: Entity) -> int:
    return year_of(entity.date) or 9999


def _fits(entity: Entity, year: int) -> bool:
    """Places and works are often older than their dates, or have none."""
    if "PER" in entity.types:
        return _year(entity) < year - 18
    return "LOC" in entity.types or entity.date is None or _year(entity) <= year


class _Pool:
    """Entities that are drawn the more often the better known they are."""

    def __init__(self, kind: str, entities: list[Entity], steepness: float) -> None:
        self.kind, self.entities = kind, entities
        self._weights = list(accumulate((rank + 5) ** -steepness for rank in range(len(entities))))

    def draw(self, chance: random.Random) -> Entity:
        return chance.choices(self.entities, cum_weights=self._weights)[0]


def _document(id: str, year: int, pools: Sequence[_Pool], chance: random.Random) -> Document:
    text, mentions = "", []
    shares = [
        share * min(len(pool.entities) / 20, 1) for share, pool in zip(_SHARES, pools, strict=True)
    ]
    for pool in chance.choices(pools, shares, k=chance.randint(1, 7)):
        entity = pool.draw(chance)
        surface = _wording(entity, pool.kind, chance)
        mentions.append(Mention(len(text), len(text) + len(surface), pool.kind, entity.id))
        text += surface + chance.choice((", ", _GAP))
    return Document(id, text, tuple(mentions), str(year))


def _wording(entity: Entity, kind: str, chance: random.Random) -> str:
    aliased = entity.aliases and chance.random() < 0.1
    name = chance.choice(entity.aliases) if aliased else entity.label
    words = name.partition(",")[0].split() or [name]
    if kind == "PER" and len(words) > 1 and len(words[-1]) > 3:
        forms = words[-1], f"{words[0][0]}. {words[-1]}", f"{words[0]} {words[-1]}"
        return chance.choices(forms, (6, 1, 3))[0]
    if kind == "WORK" and len(words) > 1 and len(words[0]) <= 3 and chance.random() < 0.6:
        return " ".join(words[1:])
    return " ".join(words)
