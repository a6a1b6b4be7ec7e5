"""What a project's memory says about one name: the candidates and features of `History`."""

import math
from functools import cached_property

import numpy as np

from linking.ranking.context import DATE, ORDER, Reading
from linking.ranking.features import UNKNOWN, History
from linking.ranking.memory import ANY, Memory

_REGISTERED = 0.9
"""What an entry in the register counts for before anyone has chosen it: nearly one decision."""
_REMEMBERED = 12
_CLOSE = {DATE: 0.05, ORDER: 3}
NO_HISTORY = History()


def recency(gap: float | None) -> float:
    return UNKNOWN if gap is None else 1 / (1 + math.log1p(12 * gap))


class Recall:
    """Only other documents than the mention's own are heard."""

    def __init__(self, memory: Memory, reading: Reading, place: int) -> None:
        self._memory, self._reading, self._own = memory, reading, reading.document.id
        self._name, self._kind = reading.names[place], reading.mentions[place].type
        self.counts = memory.counts(("name", self._name), self._own)
        self.total = sum(self.counts.values())
        self._typed = self.counts
        if self._kind:
            self._typed = memory.counts(("name", self._name, self._kind), self._own)
        self._typed_total = sum(self._typed.values())
        self.echoes = sum(memory.counts(("echo", self._name), self._own).values())
        self._rejected = memory.counts(("rejected", self._name), self._own)
        self._registered = memory.registered(self._name)
        self._similar = dict.fromkeys(self._registered, (1.0, 1.0, 0.5))
        for other, forward, backward in memory.similar(self._name):
            counts = memory.counts(("name", other), self._own)
            shares = {answer: n / (sum(counts.values()) + 1) for answer, n in _top(counts, 3)}
            for answer in memory.registered(other)[:_REMEMBERED]:
                shares.setdefault(answer, 0.5)
            for answer, share in shares.items():
                a, b, vote = self._similar.get(answer, (0, 0, 0))
                if forward + backward > a + b:
                    a, b = forward, backward
                self._similar[answer] = a, b, vote + share * (forward * backward + forward) ** 2 / 4
        self._histories: dict[str, History] = {}

    def _recency(self, answer: str) -> float:
        trail = self._memory.trails(("name", self._name))[answer]
        return recency(min(trail.gaps(self._reading, DATE), default=None))

    @cached_property
    def votes(self) -> list[dict[str, float]]:
        """For each axis, the answers' shares of this name when near documents count for more."""
        trails, shares = self._memory.trails(("name", self._name)), []
        for axis, close in _CLOSE.items():
            votes = {
                answer: sum(1 / (close + gap) for gap in trails[answer].gaps(self._reading, axis))
                for answer in self.counts
            }
            total = sum(votes.values())
            shares.append({answer: vote / total for answer, vote in votes.items()} if total else {})
        return shares

    def answers(self) -> list[str]:
        """The earlier answers that are worth weighing."""
        answers = [answer for answer, _ in _top(self.counts, _REMEMBERED)]
        if len(self.counts) > _REMEMBERED and self._reading.period:
            answers += sorted(self.counts, key=lambda a: -np.nan_to_num(self._recency(a)))[:6]
        alike = sorted(self._similar, key=lambda answer: -self._similar[answer][2])
        return answers + self._registered[:_REMEMBERED] + alike[:_REMEMBERED]

    def history(self, answer: str) -> History:
        if answer not in self._histories:
            self._histories[answer] = self._history(answer)
        return self._histories[answer]

    def _history(self, answer: str) -> History:
        trail = self._memory.trails(ANY).get(answer)
        seen = trail.count(self._own) if trail else 0
        if not seen and answer not in self._similar and answer not in self._rejected:
            return NO_HISTORY
        count, typed = self.counts.get(answer, 0), self._typed.get(answer, 0)
        as_type = self._memory.trails(("type", self._kind)).get(answer)
        rejections = self._rejected.get(answer, 0)
        return History(
            count,
            count / (self.total + rejections + 1),
            typed,
            typed / (self._typed_total + rejections + 1),
            self._recency(answer) if answer in self.counts else UNKNOWN,
            seen or (_REGISTERED if answer in self._similar else 0),
            (as_type.count(self._own) if as_type else 0) / seen if seen and self._kind else UNKNOWN,
            *self._similar.get(answer, (0, 0, 0)),
            rejections=rejections,
        )


def _top(counts: dict[str, int], limit: int) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:limit]
