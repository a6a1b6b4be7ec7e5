"""From mentions to suggestions: retrieve candidates, describe them, score them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from linking.candidates.catalogue import Catalogue, ProjectCatalogue
from linking.candidates.coherence import REACH
from linking.candidates.document import DocumentContext
from linking.candidates.generation import CandidateGenerator, Span
from linking.candidates.memory import Memory
from linking.features.choices import Choices
from linking.features.layout import SECOND
from linking.kb import KnowledgeBase
from linking.progress import Progress, silent
from linking.ranking.model import Model
from linking.ranking.passes import SecondPass
from linking.ranking.reasons import reasons
from linking.ranking.trees import Forest
from linking.records import Candidate, Document, Suggestion

if TYPE_CHECKING:
    from linking.dense.retriever import DenseRetriever

Key = tuple[str, int]
"""A document's id and the index of one of its mentions."""

CANDIDATES = 8
_EXPLAINED = 3
_FEATURES = 8
_BATCH = 1000


class Linker:
    """Keep one for each process: it remembers its searches."""

    def __init__(self, kb: KnowledgeBase, dense: "DenseRetriever | None" = None) -> None:
        self.catalogue = Catalogue(kb)
        self.dense = dense

    def suggest(
        self,
        documents: Sequence[Document],
        memory: Memory,
        model: Model,
        *,
        only: Collection[Key] | None = None,
        explain: bool = True,
        progress: Progress = silent,
    ) -> dict[Key, Suggestion]:
        """Suggestions for the mentions in `only`, or else for all that are undecided.

        With `explain`, the leading candidates carry their reasons and the features behind them.
        """
        suggestions = {}
        for spans, choices in self.describe(documents, memory, model.shortlist, only, progress):
            chances = choices.softmax(model.forest.score(choices.rows))
            orders = [
                start + np.argsort(-chances[start : start + size - 2], kind="stable")[:CANDIDATES]
                for start, size in zip(choices.starts, choices.sizes, strict=True)
            ]
            moved = {}
            if explain:
                leading = np.concatenate([order[:_EXPLAINED] for order in orders])
                contributions = model.forest.contributions(choices.rows[leading])
                moved = dict(zip(leading.tolist(), contributions, strict=True))
            for span, start, order in zip(spans, choices.starts.tolist(), orders, strict=True):
                candidates = tuple(
                    _candidate(span, row - start, chances[row], choices.rows[row], moved.get(row))
                    for row in order.tolist()
                )
                none = max(1 - sum(candidate.probability for candidate in candidates), 0.0)
                nil = min(float(chances[start + len(span.options)]), none)
                suggestions[span.key] = Suggestion(candidates, none, nil)
        return suggestions

    def describe(
        self,
        documents: Sequence[Document],
        memory: Memory,
        shortlist: Forest,
        only: Collection[Key] | None = None,
        progress: Progress = silent,
    ) -> Iterator[tuple[list[Span], Choices]]:
        """Batches of mentions, each with its final options and their features."""
        wanted = None if only is None else set(only)
        total = sum(m.answer is None for document in documents for m in document.mentions)
        total, done = total if wanted is None else len(wanted), 0
        for batch in _batches(documents, wanted, total):
            progress("Linking", done, total)
            self.catalogue.refresh()
            generator = CandidateGenerator(ProjectCatalogue(self.catalogue, memory))
            spans = generator.spans([*batch, *_undecided_neighbours(batch)])
            asked = spans[: len(batch)]
            yield asked, SecondPass(generator, spans, shortlist).choices(asked, self.dense)
            done += len(batch)
        progress("Linking", done, total)


def _batches(
    documents: Sequence[Document], wanted: set[Key] | None, total: int
) -> Iterator[list[tuple[DocumentContext, int]]]:
    """Batches of even size, because the mentions of a batch inform one another."""
    size = total // (total // _BATCH + 1) + 1
    batch: list[tuple[DocumentContext, int]] = []
    concerned = None if wanted is None else {id for id, _ in wanted}
    for document in documents:
        if concerned is not None and document.id not in concerned:
            continue
        asked = {
            index
            for index, mention in enumerate(document.mentions)
            if (mention.answer is None if wanted is None else (document.id, index) in wanted)
        }
        # A decided mention that is asked about must not be told its own answer.
        mentions = tuple(
            replace(mention, answer=None) if index in asked and mention.answer else mention
            for index, mention in enumerate(document.mentions)
        )
        context = DocumentContext(replace(document, mentions=mentions))
        for place, index in enumerate(context.indexes):
            if index in asked:
                batch.append((context, place))
            if len(batch) == size:
                yield batch
                batch = []
    if batch:
        yield batch


def _undecided_neighbours(
    batch: list[tuple[DocumentContext, int]],
) -> list[tuple[DocumentContext, int]]:
    asked = set(batch)
    around = (
        (context, other)
        for context, place in batch
        for other in range(max(place - REACH, 0), min(place + REACH + 1, len(context.mentions)))
        if context.mentions[other].answer is None
    )
    return [entry for entry in dict.fromkeys(around) if entry not in asked]


def _candidate(
    span: Span, index: int, chance: float, row: np.ndarray, contributions: np.ndarray | None
) -> Candidate:
    profile = span.options[index]
    entry = span.memory.register.entries.get(profile.id)
    entity = (
        replace(profile.entity, label=entry.label, not_in_wikidata=entry.not_in_wikidata)
        if entry
        else profile.entity
    )
    if contributions is None:
        return Candidate(entity, float(chance))
    values = dict(zip(SECOND.names, row.tolist(), strict=True))
    weighty = np.argsort(-abs(contributions))[:_FEATURES].tolist()
    features = {SECOND.names[at]: round(float(row[at]), 2) for at in weighty if row[at] == row[at]}
    why = reasons(values, contributions, profile, span.context)
    return Candidate(entity, float(chance), why, features)
