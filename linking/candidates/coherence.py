"""Evidence from the other names: those of the same document, and those of the whole project."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean, median

from linking.candidates.catalogue import EntityProfile, ProjectCatalogue
from linking.candidates.document import DocumentContext
from linking.candidates.gender import stated_gender
from linking.candidates.names import name_of, overlap, stems
from linking.records import NIL
from linking.text import fold

REACH = 25
"""How many undecided mentions on either side are taken into account."""
SURE = 0.6
_PROFILED = 600


@dataclass(frozen=True, slots=True)
class Resolution:
    """What a mention is taken to be: by a person, or for now by the first pass."""

    profile: EntityProfile
    probability: float


class ResolvedDocument:
    """A document with its mentions resolved as far as they can be."""

    def __init__(
        self, context: DocumentContext, guesses: dict[int, Resolution], entities: ProjectCatalogue
    ) -> None:
        self.context = context
        self.resolved = dict(guesses)
        self.titled: dict[str, Resolution] = {}
        """What the title seems to name."""
        self.decided: defaultdict[str, defaultdict[str, list[int]]] = defaultdict(
            lambda: defaultdict(list)
        )
        """By name and answer, the places that people have decided."""
        self.fixed: dict[str, dict[str, None]] = {}
        """By answer, the names that people have given it to."""
        for place, mention in enumerate(context.mentions):
            if mention.answer is None:
                continue
            self.decided[context.names[place]][mention.answer].append(place)
            if mention.answer != NIL:
                profile = entities.get(mention.answer, context.surfaces[place])
                self.resolved[place] = Resolution(profile, 1.0)
                self.fixed.setdefault(mention.answer, {})[context.names[place]] = None
        people = context.document.correspondents
        known = [
            id
            for id in people
            if id in entities.memory.register.entries or entities.catalogue.get(id)
        ]
        self.correspondents = {id: entities.get(id) for id in known}
        self.surnames = {
            p.names[0].rpartition(" ")[2] for p in self.correspondents.values() if p.names
        }
        self.places = [
            id for id in context.document.places if id in entities.memory.register.entries
        ]
        self.named = list(
            dict.fromkeys(r.profile.id for r in self.resolved.values() if r.probability >= SURE)
        )
        """The entities that the text surely names."""
        self.correspondent_names = [name_of(name) for name in people if name not in known]


class MentionContext:
    """What the rest of a document, and the other documents, say about one mention."""

    def __init__(self, document: ResolvedDocument, place: int, corpus: "CorpusProfile") -> None:
        context = document.context
        self.document, self.corpus = document, corpus
        self._place, self._name = place, context.names[place]
        self._kind = context.mentions[place].type
        before, after = context.passage(place)
        self.signatures = context.signatures(place, before, after)
        self.passage = set(stems(" ".join(before + after)))
        self.own_stems = set(stems(self._name))
        self._same_name = {
            answer: min((abs(other - place) for other in _closest(places, place)), default=0)
            for answer, places in document.decided.get(self._name, {}).items()
        }
        self._others: dict[str, tuple[float, float]] = {}
        """By entity: how surely another name is it, and a name that contains this one."""
        self.back: dict[str, int] = {}
        self.earlier: list[EntityProfile] = []
        """Entities of this type that were named before, the latest first; then the next one."""
        self.longer: dict[str, float] = {}
        """How well entities match this name and the words that follow it."""
        self._look_around()
        self.gender = stated_gender([*fold(context.surfaces[place][:60]).split(), *before[-1:]])
        self.role_lifts = corpus.memory.role_lifts(
            context.word_before(place), self._kind, context.document.id
        )
        self.adjoining = self._sure(context.adjoining(place))
        self.company = self._sure(context.neighbours(place))
        close = [context.names[other] for other in context.neighbours(place)[:4]]
        self.close_stems = set(stems(" ".join(close))) - self.own_stems
        self.close_stems.update(
            stem for profile in self.adjoining for stem in stems(" ".join(profile.names[:3]))
        )
        born = [f.begin for f in self.company if f.begin and "PER" in f.entity.types]
        self.era = median(born) if born else None

    def _sure(self, places: list[int]) -> list[EntityProfile]:
        names, resolved = self.document.context.names, self.document.resolved
        sure = {
            resolved[other].profile.id: resolved[other].profile
            for other in places
            if other in resolved
            and resolved[other].probability >= SURE
            and names[other] != self._name
        }
        return list(sure.values())

    def _note(self, id: str, name: str, probability: float) -> None:
        anyhow, fuller = self._others.get(id, (0.0, 0.0))
        contained = overlap(self._name, name)[0] * (1 if len(name) > len(self._name) else 0.6)
        self._others[id] = max(anyhow, probability), max(fuller, probability * contained)

    def _look_around(self) -> None:
        document, place = self.document, self._place
        following: list[EntityProfile] = []
        for step in (*range(-1, -REACH - 1, -1), *range(1, REACH + 1)):
            resolution = document.resolved.get(place + step)
            if resolution is None:
                continue
            mention, name = (
                document.context.mentions[place + step],
                document.context.names[place + step],
            )
            if name == self._name and mention.answer is None:
                continue
            id = resolution.profile.id
            self._note(id, name, resolution.probability)
            if mention.type == self._kind or not (mention.type and self._kind):
                if step > 0:
                    following.append(resolution.profile)
                elif id not in self.back:
                    self.earlier.append(resolution.profile)
            if step < 0:
                self.back.setdefault(id, -step)
        self.latest = self.earlier[0].entity.id if self.earlier else None
        self.earlier = self.earlier[:2] + following[:1]
        for id, profile in document.correspondents.items():
            self._note(id, name_of(profile.entity.label), 1.0)

    def namesakes(self) -> list[str]:
        """The entities that this document has under this name or a fuller one."""
        fuller = [id for id, (_, likeness) in self._others.items() if likeness > 0.2]
        return [*sorted(self._same_name, key=self._same_name.__getitem__)[:4], *fuller[:4]]

    def same_name(self, answer: str) -> float:
        """1 if the nearest decided mention of this name has this answer, 0.5 if another has."""
        if answer not in self._same_name:
            return 0
        return 1 if self._same_name[answer] == min(self._same_name.values()) else 0.5

    def corresponds(self, profile: EntityProfile) -> bool:
        """Whether it wrote or received the document."""
        return profile.id in self.document.correspondents or bool(
            self._correspondent_names(profile)
        )

    def _correspondent_names(self, profile: EntityProfile) -> list[str]:
        names = self.document.correspondent_names if profile.names else ()
        return [name for name in names if min(overlap(name, profile.names[0])) > 0.8]

    def named_elsewhere(self, profile: EntityProfile) -> tuple[float, float]:
        """How surely another name in the document is this entity, and a fuller name."""
        for name in self._correspondent_names(profile):
            self._note(profile.id, name, 1.0)
        if profile.id not in self._others:
            for name in self.document.fixed.get(profile.id, ()):
                self._note(profile.id, name, 1.0)
        return self._others.get(profile.id, (0, 0))


def _closest(places: list[int], place: int) -> list[int]:
    middle = bisect_left(places, place)
    return [other for other in places[max(middle - 1, 0) : middle + 2] if other != place]


class CorpusProfile:
    """The kind of entity that a body of texts speaks of: composers, say, or ancient authors."""

    def __init__(self, documents: Iterable[ResolvedDocument], entities: ProjectCatalogue) -> None:
        self.memory = entities.memory
        remembered = entities.memory.commonest(_PROFILED)
        entities.load(remembered)
        self.entities = {id: entities.get(id) for id in remembered}
        self.guessed: defaultdict[str, set[str]] = defaultdict(set)
        self._names: Counter[str] = Counter()
        kinds, alive = {""}, {}
        for document in documents:
            kinds.update(mention.type for mention in document.context.mentions)
            self._names.update(set(document.context.names))
            for place, resolution in document.resolved.items():
                if resolution.probability >= SURE:
                    self.entities[resolution.profile.id] = resolution.profile
                    if period := document.context.period:
                        alive[resolution.profile.id] = resolution.profile.is_alive(period[0])
                    self.guessed[resolution.profile.id].add(document.context.names[place])
        known = [each for each in alive.values() if not math.isnan(each)]
        self.living = round(4 * fmean(known)) / 4 if len(known) >= 8 else math.nan
        """The share of the people named who were alive at the time."""
        self.traits: dict[str, Counter[str]] = {}
        self.described: dict[str, int] = {}
        self.years: dict[str, list[float]] = {}
        for kind in kinds:
            self._summarise(kind)
        self.surnames = {
            surname
            for profile in self.entities.values()
            if "PER" in profile.entity.types
            for name in profile.names[:4]
            if len(surname := name.rpartition(" ")[2]) > 3
        }

    def _summarise(self, kind: str) -> None:
        members = [p for p in self.entities.values() if not kind or kind in p.entity.types]
        self.traits[kind] = Counter(trait for profile in members for trait in profile.traits)
        self.described[kind] = sum(bool(profile.traits) for profile in members)
        self.years[kind] = sorted(profile.begin for profile in members if profile.begin)

    def recurrence(self, name: str) -> int:
        return min(self._names[name] - 1, 7).bit_length()

    def members(self, kind: str) -> list[EntityProfile]:
        """Those of a type that have a description."""
        return [
            profile
            for profile in self.entities.values()
            if profile.traits and (not kind or kind in profile.entity.types)
        ]

    def includes(self, profile: EntityProfile, kind: str) -> bool:
        return profile.id in self.entities and (not kind or kind in profile.entity.types)

    def likeness(self, profile: EntityProfile, kind: str) -> tuple[float, float]:
        """The highest and the mean share of the other members that have a trait of this one."""
        if not profile.traits or self.described[kind] < 8:
            return math.nan, math.nan
        itself, traits = self.includes(profile, kind), self.traits[kind]
        shares = [(traits[trait] - itself) / self.described[kind] for trait in profile.traits]
        return coarse(max(shares)), coarse(sum(shares) / len(shares))


def coarse(share: float) -> float:
    return round(8 * math.sqrt(max(share, 0))) / 8
