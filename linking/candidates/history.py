"""The answers that a project has given to one name and to names like it."""

import math
from functools import cached_property

import numpy as np

from linking.candidates.document import DATE, ORDER, DocumentContext
from linking.candidates.memory import Memory

_REMEMBERED = 12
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
        self._registered = memory.registered(self._name)
        self.similar = dict.fromkeys(self._registered, (1.0, 1.0, 0.5))
        for other, forward, backward in memory.similar(self._name):
            counts = memory.counts(("name", other), self._own)
            shares = {answer: n / (sum(counts.values()) + 1) for answer, n in _top(counts, 3)}
            for answer in memory.registered(other)[:_REMEMBERED]:
                shares.setdefault(answer, 0.5)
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
        return answers + self._registered[:_REMEMBERED] + alike[:_REMEMBERED]


def _top(counts: dict[str, int], limit: int) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:limit]
