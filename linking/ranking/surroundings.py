"""Evidence from the other names: those of the same document, and those of the whole project."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from linking.ranking.catalogue import Facts
from linking.ranking.context import Reading
from linking.ranking.features import UNKNOWN, Milieu, Nearby
from linking.ranking.first_pass import FirstPass, signed_log
from linking.ranking.names import name_of, overlap, stems
from linking.records import NIL, TYPES

REACH = 25
"""How many undecided mentions on either side have a say."""
SURE = 0.6
_PROFILED = 600
_GENERATION = 40


@dataclass(frozen=True, slots=True)
class Resolution:
    """What a mention is taken to be: by a person, or for now by the first pass."""

    facts: Facts
    probability: float


class Scene:
    """A document with its mentions resolved as far as they can be."""

    def __init__(self, reading: Reading, guesses: dict[int, Resolution], first: FirstPass) -> None:
        self.reading = reading
        self.resolved = dict(guesses)
        self.titled: dict[str, Resolution] = {}
        """What the title seems to name."""
        self.decided: defaultdict[str, defaultdict[str, list[int]]] = defaultdict(
            lambda: defaultdict(list)
        )
        """By name and answer, the places that people have decided."""
        self.fixed: dict[str, dict[str, None]] = {}
        """By answer, the names that people have given it to."""
        for place, mention in enumerate(reading.mentions):
            if mention.answer is None:
                continue
            self.decided[reading.names[place]][mention.answer].append(place)
            if mention.answer != NIL:
                facts = first.facts(mention.answer, reading.surfaces[place])
                self.resolved[place] = Resolution(facts, 1.0)
                self.fixed.setdefault(mention.answer, {})[reading.names[place]] = None
        people = reading.document.correspondents
        known = [id for id in people if id in first.memory.entities or first.catalogue.get(id)]
        self.correspondents = {id: first.facts(id) for id in known}
        self.correspondent_names = [name_of(name) for name in people if name not in known]


class Viewpoint:
    """A scene as one of its mentions sees it."""

    def __init__(self, scene: Scene, place: int) -> None:
        reading = scene.reading
        self._scene, self._place, self._name = scene, place, reading.names[place]
        self._kind = reading.mentions[place].type
        before, after = reading.passage(place)
        self.setting = reading.setting(place, before, after)
        self._passage = set(stems(" ".join(before + after)))
        self._own = set(stems(self._name))
        self._same_name = {
            answer: min((abs(other - place) for other in _closest(places, place)), default=0)
            for answer, places in scene.decided.get(self._name, {}).items()
        }
        self._others: dict[str, tuple[float, float]] = {}
        """By entity: how surely another name is it, and a name that contains this one."""
        self._back: dict[str, int] = {}
        self.earlier: list[Facts] = []
        """Entities of this type that were named before, the latest first; then the next one."""
        self.longer: dict[str, float] = {}
        """How well entities match this name and the words that follow it."""
        self._look_around()
        self.adjoining = self._sure(reading.adjoining(place))
        self.company = self._sure(reading.neighbours(place))
        close = [reading.names[other] for other in reading.neighbours(place)[:4]]
        self._close_stems = set(stems(" ".join(close))) - self._own
        self._close_stems.update(
            stem for facts in self.adjoining for stem in stems(" ".join(facts.names[:3]))
        )
        born = [f.begin for f in self.company if f.begin and "PER" in f.entity.types]
        self._era = median(born) if born else None

    def _sure(self, places: list[int]) -> list[Facts]:
        names, resolved = self._scene.reading.names, self._scene.resolved
        sure = {
            resolved[other].facts.entity.id: resolved[other].facts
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
        scene, place = self._scene, self._place
        following: list[Facts] = []
        for step in (*range(-1, -REACH - 1, -1), *range(1, REACH + 1)):
            resolution = scene.resolved.get(place + step)
            if resolution is None:
                continue
            mention, name = scene.reading.mentions[place + step], scene.reading.names[place + step]
            if name == self._name and mention.answer is None:
                continue
            id = resolution.facts.entity.id
            self._note(id, name, resolution.probability)
            if mention.type == self._kind or not (mention.type and self._kind):
                if step > 0:
                    following.append(resolution.facts)
                elif id not in self._back:
                    self.earlier.append(resolution.facts)
            if step < 0:
                self._back.setdefault(id, -step)
        self._latest = self.earlier[0].entity.id if self.earlier else None
        self.earlier = self.earlier[:2] + following[:1]
        for id, facts in scene.correspondents.items():
            self._note(id, name_of(facts.entity.label), 1.0)

    def namesakes(self) -> list[str]:
        """The entities that this document has under this name or a fuller one."""
        fuller = [id for id, (_, likeness) in self._others.items() if likeness > 0.2]
        return [*sorted(self._same_name, key=self._same_name.__getitem__)[:4], *fuller[:4]]

    def same_name(self, answer: str) -> float:
        """1 if the nearest decided mention of this name has this answer, 0.5 if another has."""
        if answer not in self._same_name:
            return 0
        return 1 if self._same_name[answer] == min(self._same_name.values()) else 0.5

    def nearby(self, facts: Facts) -> Nearby:
        scene, id = self._scene, facts.entity.id
        corresponds = id in scene.correspondents
        for name in scene.correspondent_names:
            if facts.names and min(overlap(name, facts.names[0])) > 0.8:
                corresponds = True
                self._note(id, name, 1.0)
        if id not in self._others:
            for name in scene.fixed.get(id, ()):
                self._note(id, name, 1.0)
        label = set(stems(facts.names[0])) if facts.names else set()
        rest = label - self._own
        authored = any(
            other.entity.id in facts.entity.authors or id in other.entity.authors
            for other in self.company[:3]
        )
        return Nearby(
            self.same_name(id),
            id in scene.fixed,
            *self._others.get(id, (0, 0)),
            resolved_in_title=scene.titled[id].probability if id in scene.titled else 0,
            longer_match=self.longer.get(id, 0) if self.longer else UNKNOWN,
            mentions_back=self._back.get(id, UNKNOWN),
            latest_of_type=id == self._latest,
            correspondent=corresponds,
            author_beside=authored or not self._close_stems.isdisjoint(facts.traits),
            name_in_passage=_share(rest, self._passage),
            name_in_document=_share(rest, scene.reading.stems),
            name_in_title=_share(label, scene.reading.title),
            description_in_passage=len((facts.traits - label) & self._passage)
            if facts.traits
            else UNKNOWN,
            years_from_neighbours=round(signed_log(abs(facts.begin - self._era)))
            if facts.begin and self._era
            else UNKNOWN,
        )


def _closest(places: list[int], place: int) -> list[int]:
    middle = bisect_left(places, place)
    return [other for other in places[max(middle - 1, 0) : middle + 2] if other != place]


def _share(words: set[str], among: Iterable[str]) -> float:
    return len(words.intersection(among)) / len(words) if words else UNKNOWN


class Profile:
    """The kind of entity that a body of texts speaks of: composers, say, or ancient authors."""

    def __init__(self, scenes: Iterable[Scene], first: FirstPass) -> None:
        remembered = first.memory.commonest(_PROFILED)
        first.catalogue.load(remembered)
        self._members = {id: first.facts(id) for id in remembered}
        self._guessed: defaultdict[str, set[str]] = defaultdict(set)
        self._names: Counter[str] = Counter()
        for scene in scenes:
            self._names.update(set(scene.reading.names))
            for place, resolution in scene.resolved.items():
                if resolution.probability >= SURE:
                    self._members[resolution.facts.entity.id] = resolution.facts
                    self._guessed[resolution.facts.entity.id].add(scene.reading.names[place])
        self._traits: dict[str, Counter[str]] = {}
        self._described: dict[str, int] = {}
        self._years: dict[str, list[float]] = {}
        for kind in ("", *TYPES):
            members = [f for f in self._members.values() if not kind or kind in f.entity.types]
            self._traits[kind] = Counter(trait for facts in members for trait in facts.traits)
            self._described[kind] = sum(bool(facts.traits) for facts in members)
            self._years[kind] = sorted(facts.begin for facts in members if facts.begin)
        self._authors = {
            surname
            for facts in self._members.values()
            if "PER" in facts.entity.types
            for name in facts.names[:4]
            if len(surname := name.rpartition(" ")[2]) > 3
        }

    def recurrence(self, name: str) -> int:
        return min(self._names[name] - 1, 7).bit_length()

    def members(self, kind: str) -> list[Facts]:
        """Those of a type that have a description."""
        return [
            facts
            for facts in self._members.values()
            if facts.traits and (not kind or kind in facts.entity.types)
        ]

    def milieu(self, facts: Facts, name: str, kind: str) -> Milieu:
        id = facts.entity.id
        itself = id in self._members and (not kind or kind in facts.entity.types)
        traits, years = self._traits[kind], self._years[kind]
        commonest = mean = contemporaries = UNKNOWN
        if facts.traits and self._described[kind] >= 8:
            shares = [(traits[trait] - itself) / self._described[kind] for trait in facts.traits]
            commonest, mean = _coarse(max(shares)), _coarse(sum(shares) / len(shares))
        if facts.begin and len(years) >= 8:
            near = bisect_right(years, facts.begin + _GENERATION)
            near -= bisect_left(years, facts.begin - _GENERATION) + itself
            contemporaries = _coarse(near / len(years))
        names = self._guessed.get(id, ())
        fuller = [overlap(name, other)[0] for other in names if len(other) > len(name)]
        authored = UNKNOWN
        if "PER" not in facts.entity.types and (facts.mentioned or facts.entity.authors):
            authored = any(author in self._members for author in facts.entity.authors) or any(
                word in self._authors for word in facts.mentioned
            )
        return Milieu(
            self.recurrence(name), max(fuller, default=0), authored, commonest, mean, contemporaries
        )


def _coarse(share: float) -> float:
    return round(8 * math.sqrt(max(share, 0))) / 8
