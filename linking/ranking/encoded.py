"""The encoder's part in the second pass: more candidates, and the features of `Vectors`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from linking.ranking.features import UNKNOWN, Vectors
from linking.ranking.first_pass import Case
from linking.ranking.surroundings import Profile

if TYPE_CHECKING:
    from linking.dense.retriever import DenseRetriever

_HITS = 20
_PROPOSED = 5
_PEERS = 5
_UNKNOWN = Vectors(*[UNKNOWN] * len(Vectors._fields))


class Encoded:
    """Without an encoder it proposes nothing, and its features are unknown."""

    def __init__(self, dense: "DenseRetriever | None", cases: Sequence[Case]) -> None:
        self._dense, self._cases = dense, cases
        self.proposals: list[list[str]] = [[] for _ in cases]
        if dense is None:
            return
        documents = [
            replace(case.reading.document, mentions=(case.reading.mentions[case.place],))
            for case in cases
        ]
        self._queries = dense.encode(documents)
        self._hits = dense.search(self._queries.names, k=_HITS)
        self.proposals = [hits.ids[:_PROPOSED] for hits in self._hits]

    def columns(self, profile: Profile) -> np.ndarray:
        """A row for each option of each case, once the options are final."""
        if self._dense is None:
            return np.array([_UNKNOWN] * sum(len(c.options) + 2 for c in self._cases), np.float32)
        listed = [[facts.entity for facts in case.options if facts.names] for case in self._cases]
        distances = self._dense.distances(self._queries.names, listed)
        topics = _Topics(self._dense, self._cases, profile)
        rows: list[Vectors] = []
        for index, (case, hits) in enumerate(zip(self._cases, self._hits, strict=True)):
            relative = np.clip(hits.relative(distances[index]), -1, 8).tolist()
            known = sorted(value for value in relative if value == value)
            whole = _UNKNOWN
            if known:
                whole = whole._replace(
                    distance_min=known[0],
                    distance_max=known[-1],
                    distance_mean=sum(known) / len(known),
                    distance_median=known[len(known) // 2],
                    first_hit_lead=hits.relative(hits.distances)[len(hits.ids) // 4],
                )
            own = dict(zip((entity.id for entity in listed[index]), relative, strict=True))
            kind, context = case.reading.mentions[case.place].type, self._queries.contexts[index]
            for facts in case.options:
                distance = own.get(facts.entity.id, UNKNOWN)
                cosines = topics.cosines(facts.entity.id, kind, context)
                rows.append(Vectors(distance, 1 / (2 + distance), *cosines, *whole[4:]))
            rows += whole, whole
        return np.array(rows, np.float32)


class _Topics:
    """The descriptions of a batch's candidates, against the text and the project's entities."""

    def __init__(self, dense: "DenseRetriever", cases: Sequence[Case], profile: Profile) -> None:
        options = {f.entity.id: f.entity for case in cases for f in case.options if f.traits}
        self._rows = {id: row for row, id in enumerate(options)}
        self._vectors = dense.describe(list(options.values()))
        self._milieu: dict[str, list[float]] = {}
        for kind in {case.reading.mentions[case.place].type for case in cases}:
            members = [facts.entity for facts in profile.members(kind)]
            if len(members) <= 2 * _PEERS:
                self._milieu[kind] = [UNKNOWN] * len(options)
                continue
            cosines = self._vectors @ dense.describe(members).T
            for column, member in enumerate(members):
                if member.id in self._rows:
                    cosines[self._rows[member.id], column] = -1
            nearest = np.partition(cosines, -_PEERS, axis=1)[:, -_PEERS:]
            self._milieu[kind] = nearest.mean(axis=1).round(1).tolist()

    def cosines(self, id: str, kind: str, context: np.ndarray) -> tuple[float, float]:
        if id not in self._rows:
            return UNKNOWN, UNKNOWN
        return self._vectors[self._rows[id]] @ context, self._milieu[kind][self._rows[id]]
