"""A project's register, arranged for finding entries by name, by item and by relation."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from linking.candidates.headings import expanded
from linking.kb import Match
from linking.kb.index import NameIndex, index_names
from linking.kb.matching import Layer, Matcher
from linking.records import Entity, year_of
from linking.text import fold

MATCHES = 12
_RECENT = 500
"""How many changed entries have an index of their own before the whole is indexed again."""
_KEPT = 20_000


class Register:
    def __init__(self) -> None:
        self.entries: dict[str, Entity] = {}
        self.expanded: dict[str, Entity] = {}
        """The entries with all their name forms."""
        self._by_name: defaultdict[str, set[str]] = defaultdict(set)
        self._by_item: defaultdict[str, set[str]] = defaultdict(set)
        self._pointing: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._index: NameIndex | None = None
        self._changed: set[str] = set()
        self._found: dict[tuple[str, str], list[Match]] = {}

    def add(self, entries: Iterable[Entity]) -> None:
        for entry in entries:
            self.remove([entry.id])
            self.entries[entry.id], self.expanded[entry.id] = entry, expanded(entry)
            for name in self._twin_names(self.expanded[entry.id]):
                self._by_name[name].add(entry.id)
            if entry.item:
                self._by_item[entry.item].add(entry.id)
            for word, other in entry.relations:
                self._pointing[other][entry.id] = word

    def remove(self, ids: Iterable[str]) -> None:
        for id in ids:
            self._changed.add(id)
            self._found.clear()
            for cached in "_matcher", "listed":
                self.__dict__.pop(cached, None)
            if entry := self.entries.pop(id, None):
                for name in self._twin_names(self.expanded.pop(id)):
                    self._by_name[name].discard(id)
                self._by_item[entry.item].discard(id)
                for _, other in entry.relations:
                    self._pointing[other].pop(id, None)

    @staticmethod
    def _twin_names(entry: Entity) -> list[str]:
        """The names by which an entry that nobody has looked up may be recognised in Wikidata."""
        if entry.item or entry.not_in_wikidata:
            return []
        return [fold(name) for name in (entry.label, *entry.aliases)]

    @cached_property
    def listed(self) -> Counter[str]:
        """How many entries of each type came from a list. The type "" counts them all."""
        return Counter(k for e in self.entries.values() if e.listed for k in {"", *e.types})

    @cached_property
    def _matcher(self) -> Matcher:
        if self._index is None or len(self._changed) > _RECENT:
            self._index, self._changed = index_names(self.expanded.values()), set()
        recent = [self.expanded[id] for id in sorted(self._changed) if id in self.expanded]
        layers = [Layer(self._index, frozenset(self._changed))]
        return Matcher([*layers, Layer(index_names(recent, [self._index]))])

    def match(self, names: Sequence[tuple[str, str]]) -> dict[tuple[str, str], list[Match]]:
        """The best entries for each pair of surface and type."""
        if not self.entries:
            return {name: [] for name in names}
        if len(self._found) > _KEPT:
            self._found.clear()
        new = [name for name in dict.fromkeys(names) if name not in self._found]
        self._found.update(zip(new, self._matcher.match(new, MATCHES), strict=True))
        return {name: self._found[name] for name in names}

    def identified_as(self, qid: str) -> list[str]:
        return sorted(self._by_item.get(qid, ()))

    def resembling(self, item: Entity, names: Sequence[str]) -> list[str]:
        """Entries not yet looked up that have one of an item's names, its type and its dates."""
        if "PER" in item.types:
            # A lone forename or surname is too little, unless it is all that the item is called.
            names = [name for at, name in enumerate(names) if " " in name or not at]
        ids = {id for name in names for id in self._by_name.get(name, ())}
        return sorted(id for id in ids if _compatible(self.expanded[id], item))

    def relatives(self, id: str) -> list[str]:
        """The entries that one points at, and those that point at it."""
        own = self.entries[id].relations if id in self.entries else ()
        return [*(other for _, other in own if other in self.entries), *self._pointing.get(id, ())]

    def relation(self, a: str, b: str) -> str | None:
        """The word for how two entries are related, which may be empty; None if they are not."""
        return self._pointing.get(b, {}).get(a, self._pointing.get(a, {}).get(b))

    def are_tied(self, id: str, person: str) -> bool:
        """Whether an entry is related to a person, or is a person of the same surname."""
        if id not in self.expanded or person not in self.expanded:
            return False
        a, b = self.expanded[id], self.expanded[person]
        same = a.types == b.types and a.label.rpartition(" ")[2] == b.label.rpartition(" ")[2]
        return same or self.relation(id, person) is not None

    def citations(self, id: str) -> int:
        return len(self._pointing.get(id, ()))


def _compatible(entry: Entity, item: Entity) -> bool:
    if entry.types and item.types and set(entry.types).isdisjoint(item.types):
        return False
    pairs = (entry.date, item.date), (entry.end_date, item.end_date)
    years = [(year_of(a), year_of(b)) for a, b in pairs if "LOC" not in item.types]
    return all(abs(a - b) <= 5 for a, b in years if a is not None and b is not None)
