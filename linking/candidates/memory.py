"""What a project has decided so far, arranged for the re-ranker.

Evidence is counted in documents, and every query ignores the document that it is made for. So a
mention that is being learned from never sees its own answer, nor a copy from the next line.
"""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from rapidfuzz import fuzz, process

from linking.candidates.document import DATE, ORDER, DocumentContext, Position, Signatures
from linking.candidates.names import initials, overlap, skeleton
from linking.candidates.register import Register
from linking.records import NIL, Document, Entity

Condition = tuple[str, ...]
"""A key that answers are indexed by, such as ("name", "roma")."""
ANY: Condition = ("any",)
SENDER, ADDRESSEE, PLACE, OTHER = "sender", "addressee", "place", "other"
SENDERS_OWN, ADDRESSEES_OWN = "the sender's", "the addressee's"
"""The parts that an entity may have in a letter."""

_COMPARED = 12
_SIMILAR = 12
_COMMON_WORD = 400
_CORRESPONDENTS = 4


@dataclass(frozen=True, slots=True)
class Occurrence:
    document: str
    position: Position
    signatures: Signatures


class Occurrences:
    """The documents in which one answer was given under one condition."""

    __slots__ = ("_sorted", "uses")

    def __init__(self) -> None:
        self.uses: dict[str, Occurrence] = {}
        self._sorted: list[list[tuple[float, float, str]]] | None = None

    def add(self, use: Occurrence) -> None:
        self.uses[use.document] = use
        self._sorted = None

    def discard(self, document: str) -> None:
        del self.uses[document]
        self._sorted = None

    def count(self, without: str) -> int:
        return len(self.uses) - (without in self.uses)

    def _around(
        self, context: DocumentContext, axis: int, reach: int
    ) -> list[tuple[float, float, str]]:
        """The uses on either side of a document. Ties on one axis go by the other."""
        value, tie = context.position[axis], context.position[1 - axis] or 0
        if value is None:
            return []
        if self._sorted is None:
            self._sorted = [
                sorted(
                    (known, use.position[1 - each] or 0, use.document)
                    for use in self.uses.values()
                    if (known := use.position[each]) is not None
                )
                for each in (DATE, ORDER)
            ]
        middle = bisect_left(self._sorted[axis], (value, tie))
        near = self._sorted[axis][max(middle - reach, 0) : middle + reach]
        return [entry for entry in near if entry[2] != context.document.id]

    def gaps(self, context: DocumentContext, axis: int) -> list[float]:
        """How far the few nearest uses are from a document."""
        own = context.position[axis] or 0
        return [abs(value - own) for value, _, _ in self._around(context, axis, 3)]

    def sample(self, context: DocumentContext) -> list[Occurrence]:
        """A few uses to compare a mention with: the nearest, or else the latest."""
        near = self._around(context, DATE, _COMPARED) or self._around(context, ORDER, _COMPARED)
        chosen = [entry[2] for entry in near] or islice(reversed(self.uses), 2 * _COMPARED)
        return [self.uses[document] for document in chosen if document != context.document.id]


class Memory:
    """Decisions and register entries, updated a document at a time."""

    def __init__(self, documents: Iterable[Document] = (), register: Iterable[Entity] = ()) -> None:
        self.register = Register()
        self.withheld: dict[str, set[str]] = {}
        """In training, by document: entries to do without, since they may exist only for it."""
        self.surfaces: dict[str, str] = {}
        """For each answer, the first wording that it was given for."""
        self._occurrences: dict[Condition, dict[str, Occurrences]] = {}
        self._filed: dict[str, set[tuple[Condition, str]]] = {}
        self._names = _NameIndex()
        self._novelty: dict[str, tuple[float, float]] = {}
        self._used: dict[str, tuple[int, int]] = {}
        self.register.add(register)
        for document in documents:
            self.update(document)

    def update(self, document: Document) -> None:
        """Replace all that is known of a document."""
        self.remove(document.id)
        context = DocumentContext(document)
        filed: set[tuple[Condition, str]] = set()
        names: defaultdict[str | None, set[str]] = defaultdict(set)
        for mention, name in zip(context.mentions, context.names, strict=True):
            names[mention.answer].add(name)
        for place, mention in enumerate(context.mentions):
            echoed = mention.answer != NIL and len(names[mention.answer]) > 1
            role = self.role(mention.answer or "", document)
            new = [e for e in _entries(context, place, echoed, role) if e not in filed]
            if not new:
                continue
            use = Occurrence(
                document.id, context.position, context.signatures(place, *context.passage(place))
            )
            for condition, answer in new:
                occurrences = self._occurrences.setdefault(condition, {})
                if answer not in occurrences:
                    occurrences[answer] = Occurrences()
                occurrences[answer].add(use)
            filed.update(new)
            if mention.answer is not None:
                self._names.add(context.names[place])
                self.surfaces.setdefault(mention.answer, context.surfaces[place])
        if filed:
            self._filed[document.id] = filed

    def remove(self, document_id: str) -> None:
        self._novelty.clear()
        self._used.clear()
        for condition, answer in self._filed.pop(document_id, ()):
            occurrences = self._occurrences[condition]
            occurrences[answer].discard(document_id)
            if not occurrences[answer].uses:
                del occurrences[answer]
            if not occurrences:
                del self._occurrences[condition]

    def occurrences(self, condition: Condition) -> Mapping[str, Occurrences]:
        return self._occurrences.get(condition, {})

    def count(self, condition: Condition, answer: str, without: str) -> int:
        seen = self.occurrences(condition).get(answer)
        return seen.count(without) if seen else 0

    def counts(self, condition: Condition, without: str) -> dict[str, int]:
        """In how many other documents each answer was given."""
        counts = (
            (answer, seen.count(without)) for answer, seen in self.occurrences(condition).items()
        )
        return {answer: count for answer, count in counts if count}

    def similar(self, name: str) -> list[tuple[str, float, float]]:
        """Other known names like this one, each with the two shares that `overlap` gives."""
        return self._names.similar(name)

    def commonest(self, limit: int) -> list[str]:
        counts = Counter({answer: len(seen.uses) for answer, seen in self.occurrences(ANY).items()})
        return [answer for answer, _ in counts.most_common(limit) if answer != NIL]

    def novelty(self, kind: str) -> tuple[float, float]:
        """How often a name of this type is a new entity, and how often a new one is NIL.

        These are Good-Turing estimates: what was seen once stands for what has not been seen.
        """
        if kind not in self._novelty:
            occurrences = self.occurrences(("type", kind))
            nil = len(occurrences[NIL].uses) if NIL in occurrences else 0
            once = sum(len(seen.uses) == 1 for answer, seen in occurrences.items() if answer != NIL)
            total = sum(len(seen.uses) for seen in occurrences.values())
            self._novelty[kind] = (once + nil + 5) / (total + 5), (nil + 1) / (once + nil + 5)
        return self._novelty[kind]

    def unused(self, kind: str) -> float:
        """The listed entries of a type that no document names, for each that just one names.

        The more there are, the likelier it is that a new name is in the register already.
        """
        if kind not in self._used:
            entries = self.register.entries
            named = self.occurrences(("type", kind) if kind else ANY)
            uses = [len(s.uses) for id, s in named.items() if id in entries and entries[id].listed]
            self._used[kind] = len(uses), uses.count(1)
        used, once = self._used[kind]
        return max(self.register.listed[kind] - used, 0) / (once + 1)

    def role(self, id: str, document: Document) -> str:
        """An entity's part in a letter. A correspondent's own are relatives, works and the like."""
        if id in document.correspondents:
            return SENDER if id in document.senders else ADDRESSEE
        if id in document.places:
            return PLACE
        for person in document.correspondents[:_CORRESPONDENTS]:
            if self.register.are_tied(id, person):
                return SENDERS_OWN if person in document.senders else ADDRESSEES_OWN
        return OTHER

    def role_lifts(self, word: str, kind: str, without: str) -> dict[str, float]:
        """The logarithm of how much commoner each part is after a word than anywhere."""
        after = self.counts(("role after", word, kind), without)
        usual = self.counts(("role", "", kind), without) if after else {}
        priors = {role: count / sum(usual.values()) for role, count in usual.items()}
        total = sum(after.values()) + 3
        return {r: round(math.log((after.get(r, 0) / p + 3) / total), 1) for r, p in priors.items()}

    def letters(self, person: str, without: str) -> int:
        """How many other decided documents are from or to someone."""
        return self.count(("letters",), person, without)


def words_of(name: str) -> list[str]:
    """The words of a name, without a last "s" or full stop, which a genitive or a habit adds."""
    return [w.removesuffix("s") if len(w) > 4 else w for w in name.replace(".", "").split()[:6]]


def _entries(
    context: DocumentContext, place: int, echoed: bool, role: str
) -> Iterator[tuple[Condition, str]]:
    mention, name = context.mentions[place], context.names[place]
    for rejected in mention.rejected:
        if rejected != mention.answer:
            yield ("rejected", name), rejected
    if mention.answer is None:
        return
    conditions = [ANY, ("name", name), ("name", name, mention.type), ("type", mention.type)]
    people = context.document.correspondents[:_CORRESPONDENTS]
    for person in people:
        conditions += ("with", person, mention.type), ("name with", name, person)
        yield ("letters",), person
    if people:
        yield ("role", name), role
        yield ("role after", context.word_before(place), mention.type), role
        yield ("role", "", mention.type), role
    conditions += [("word", word) for word in words_of(name)]
    if echoed:
        conditions.append(("echo", name))
    for other in context.adjoining(place):
        if (neighbour := context.mentions[other].answer) not in (None, NIL):
            conditions.append(("beside", str(neighbour), mention.type))
    for condition in dict.fromkeys(conditions):
        yield condition, mention.answer


class _NameIndex:
    """Names by the beginnings of their words and by their initials. It only ever grows."""

    def __init__(self) -> None:
        self._known: set[str] = set()
        self._under: defaultdict[str, list[str]] = defaultdict(list)
        self._found: dict[str, list[tuple[str, float, float]]] = {}

    @staticmethod
    def _keys(name: str) -> list[str]:
        words = skeleton(name).split()
        keys = [word[:3] for word in words if len(word) > 1]
        keys += ["-" + word[-4:] for word in words if len(word) > 5]
        if acronym := initials(name):
            keys.append(skeleton(acronym)[:3])
        return list(dict.fromkeys(keys))

    def add(self, name: str) -> None:
        if name not in self._known:
            self._known.add(name)
            self._found.clear()
            for key in self._keys(name):
                self._under[key].append(name)

    def similar(self, name: str) -> list[tuple[str, float, float]]:
        if name not in self._found:
            if len(self._found) > 20_000:
                self._found.clear()
            self._found[name] = self._search(name)
        return self._found[name]

    def _search(self, name: str) -> list[tuple[str, float, float]]:
        shelves = sorted((self._under.get(key, []) for key in self._keys(name)), key=len)
        pool: list[str] = []
        for shelf in shelves:
            if not pool or len(shelf) <= _COMMON_WORD:
                pool += shelf
        pool = [other for other in dict.fromkeys(pool) if other != name]
        if len(pool) > 2 * _SIMILAR:
            best = process.extract(name, pool, scorer=fuzz.WRatio, limit=2 * _SIMILAR)
            acronyms = [o for o in pool if o == initials(name) or name == initials(o)]
            pool = list(dict.fromkeys([other for other, _, _ in best] + acronyms[:_SIMILAR]))
        alike = [(other, *overlap(name, other)) for other in pool]
        alike = [entry for entry in alike if max(entry[1:]) >= 0.5]
        return sorted(alike, key=lambda entry: (-entry[1] - entry[2], entry[0]))[:_SIMILAR]
