"""The answers that a project has given to one name and to names like it."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from linking.candidates.catalogue import LIFETIME, EntityProfile
from linking.candidates.document import DATE, ORDER, DocumentContext
from linking.candidates.memory import ANY, Memory

_REMEMBERED = 12
FEW_DECISIONS = 3
_LONG = 15
_CLOSE = {DATE: 0.05, ORDER: 3}


def recency(gap: float | None) -> float:
    return math.nan if gap is None else 1 / (1 + math.log1p(12 * gap))


class NameHistory:
    """Ignores decisions from the mention's own document, to avoid leaks."""

    def __init__(self, memory: Memory, context: DocumentContext, place: int) -> None:
        self._memory, self._context, self._own = memory, context, context.document.id
        self._name, self._kind = context.names[place], context.mentions[place].type
        self.counts = memory.counts(("name", self._name), self._own)
        self.total = sum(self.counts.values())
        self.typed = self.counts
        if self._kind:
            self.typed = memory.counts(("name", self._name, self._kind), self._own)
        self.typed_total = sum(self.typed.values())
        self.echoes = sum(memory.counts(("echo", self._name), self._own).values())
        self.rejected = memory.counts(("rejected", self._name), self._own)
        self.roles = memory.counts(("role", self._name), self._own)
        self.by_correspondent = [
            memory.counts(("name with", self._name, person), self._own)
            for person in context.document.correspondents[:4]
        ]
        self.similar: dict[str, tuple[float, float, float]] = {}
        for other, forward, backward in memory.similar(self._name):
            counts = memory.counts(("name", other), self._own)
            shares = {answer: n / (sum(counts.values()) + 1) for answer, n in _top(counts, 3)}
            for answer, share in shares.items():
                a, b, vote = self.similar.get(answer, (0, 0, 0))
                if forward + backward > a + b:
                    a, b = forward, backward
                self.similar[answer] = a, b, vote + share * (forward * backward + forward) ** 2 / 4

    def recency(self, answer: str) -> float:
        seen = self._memory.occurrences(("name", self._name))[answer]
        return recency(min(seen.gaps(self._context, DATE), default=None))

    @cached_property
    def votes(self) -> list[dict[str, float]]:
        """For each axis, the answers' shares of this name when near documents count for more."""
        occurrences, shares = self._memory.occurrences(("name", self._name)), []
        for axis, close in _CLOSE.items():
            votes = {
                answer: sum(
                    1 / (close + gap) for gap in occurrences[answer].gaps(self._context, axis)
                )
                for answer in self.counts
            }
            total = sum(votes.values())
            shares.append({answer: vote / total for answer, vote in votes.items()} if total else {})
        return shares

    def answers(self) -> list[str]:
        """The earlier answers that are worth weighing."""
        answers = [answer for answer, _ in _top(self.counts, _REMEMBERED)]
        if len(self.counts) > _REMEMBERED and self._context.period:
            answers += sorted(self.counts, key=lambda a: -np.nan_to_num(self.recency(a)))[:6]
        alike = sorted(self.similar, key=lambda answer: -self.similar[answer][2])
        answers += [answer for counts in self.by_correspondent for answer, _ in _top(counts, 3)]
        return answers + alike[:_REMEMBERED]

    def is_contradicted(self, profile: EntityProfile, rivals: Sequence[EntityProfile]) -> bool:
        """Whether the date speaks against the few decisions for an entity.

        If a living rival bears the very same name, the entity need not be long dead.
        """
        seen, year = self._memory.occurrences(ANY).get(profile.id), self._context.position[DATE]
        if seen is None or year is None or seen.count(self._own) > FEW_DECISIONS:
            return False
        years = [use.position[DATE] for use in seen.uses.values() if use.document != self._own]
        living = any(p.is_alive(year) is True and p.names[:1] == profile.names[:1] for p in rivals)
        gone = 2 if living else _LONG
        return bool(years) and all(outdated_by(year, then, profile, gone) for then in years)


def outdated_by(
    year: float, decided: float | None, profile: EntityProfile, gone: int = _LONG
) -> bool:
    """Whether a decision of one year says nothing about a text of another.

    That is so if the entity did not exist yet, or if it was a contemporary then and is long gone.
    """
    slack = 0 if "PER" in profile.entity.types else _LONG
    if "LOC" in profile.entity.types:
        return False
    if profile.begin and year < profile.begin - 1 - slack:
        return decided is None or decided >= profile.begin - 1 - slack
    end = profile.end or (profile.begin + LIFETIME if profile.begin and not slack else None)
    return bool(end and decided is not None and decided < end + 2 and year > end + gone)


def _top(counts: dict[str, int], limit: int) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:limit]
