"""From Wikidata's classes to the four types, by way of "subclass of" (P279)."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from linking.records import TYPES
from linking.wikidata.statements import Item, best, item_ids

Lookup = Callable[[list[str]], Mapping[str, Sequence[str]]]
"""Gives the parents of each of the classes. It may leave out those that it does not know."""

POLITY = ("LOC", "ORG")

ROOTS = {
    ("PER",): "Q215627 Q95074 Q97498056",
    ("ORG",): "Q895526 Q16334295 Q14623646",
    ("LOC",): "Q3895768 Q27096213 Q58416391",
    ("WORK",): "Q17537576 Q15621286",
}
"""The paper's appendix A."""

COMMON_CLASSES = {
    # human
    ("PER",): "Q5",
    # organisation, political party, university, business
    ("ORG",): "Q43229 Q7278 Q3918 Q4830453",
    # settlement, city, town, village, continent, river, lake, mountain, island, sea
    ("LOC",): "Q486972 Q515 Q3957 Q532 Q5107 Q4022 Q23397 Q8502 Q23442 Q165",
    # country, sovereign state, historical country, Italian comune, French commune
    POLITY: "Q6256 Q3624078 Q3024240 Q747074 Q484170",
    # literary work, written work, book, film, painting, opera
    ("WORK",): "Q7725634 Q47461344 Q571 Q11424 Q3305213 Q1344",
}
"""Common classes below the roots. A filtered dump lacks their ancestors, and one edit high up in
Wikidata's hierarchy could otherwise put every city under two types."""

_FIXED = {
    id: types
    for table in (ROOTS, COMMON_CLASSES)
    for types, ids in table.items()
    for id in ids.split()
}


def parents_of(item: Item) -> list[str]:
    return item_ids(best(item, ["P279"]))


class Classes:
    """Walks up from a class to a root or a common class, looking each class up once."""

    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup
        self._parents: dict[str, Sequence[str]] = dict.fromkeys(_FIXED, ())
        self._types: dict[str, tuple[str, ...]] = dict(_FIXED)

    def load(self, ids: Iterable[str]) -> None:
        """Load the ancestors of many classes, one look-up per level. A failure keeps nothing."""
        learnt: dict[str, Sequence[str]] = {}
        level = set(ids)
        while unknown := sorted(id for id in level if id not in self._parents and id not in learnt):
            found = self._lookup(unknown)
            learnt |= {id: found.get(id, ()) for id in unknown}
            level = {parent for id in unknown for parent in learnt[id]}
        self._parents |= learnt

    def types(self, ids: Sequence[str]) -> tuple[str, ...]:
        """The types of an item that is an instance of these classes."""
        self.load(ids)
        found = {name for id in ids for name in self._types_of(id)}
        return tuple(name for name in TYPES if name in found)

    def _types_of(self, id: str) -> tuple[str, ...]:
        """A class under two types gives no type, unless they are place and organisation: states
        and municipalities are both."""
        if id not in self._types:
            ancestors, level = {id}, {id}
            while level := {up for below in level for up in self._parents[below]} - ancestors:
                ancestors |= level
            types = tuple(sorted({name for up in ancestors for name in _FIXED.get(up, ())}))
            self._types[id] = types if len(types) == 1 or types == POLITY else ()
        return self._types[id]
