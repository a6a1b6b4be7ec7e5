"""Adapting the shipped tagger to a project, and deciding whether to promote the result."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from linking.detection import crf, features
from linking.detection.detectors import Detector, chosen, detect
from linking.detection.endings import learn_endings
from linking.detection.evidence import Evidence, Resources
from linking.detection.names import NameCounts
from linking.detection.register import register_index
from linking.detection.scoring import agreement
from linking.detection.spans import Candidates
from linking.detection.tagger import Tagger, rounded
from linking.detection.tokens import Flags, Tokens, digest
from linking.kb import KnowledgeBase
from linking.progress import Progress, silent
from linking.records import TYPES, Document, Entity, Mention

ADAPTATION = crf.FitOptions(
    epochs=10, rate=0.07, dropout=0.3, group_dropout=(0, 0.1, 0.2, 0.3, 0.1)
)
CLASSIFIER_EPOCHS = 20
FOLDS = 3
MAX_CHARACTERS = 2_000_000
"""Weights are learned from this much text at most. Names are counted in all of it."""
MAX_OWN_TYPES = 8
"""Names of rarer types are learned as names, without their type."""
LEAST_UNUSED = 0.1
"""A register with a smaller share of unused entries was made from the tagged documents."""
LEAST_CONTAINERS = 10
FEW_NAMES = 1000
"""With more tagged names, the shipped weights count for less and less. They stop helping."""
STAGE = "Learning to find names"


@dataclass(frozen=True)
class TrainingResult:
    tagger: Tagger | None
    """None when there was too little to learn from."""
    promoted: bool
    reason: str
    metrics: dict[str, Any]


def folds(documents: Sequence[Document]) -> list[int]:
    """The fold of each of two or more documents. Fold 0 is held out, and is never empty or all.

    The id decides, so that a document stays in its fold as the project grows.
    """
    hashes = [digest(document.id) for document in documents]
    numbers = [hash * FOLDS >> 64 for hash in hashes]
    numbers[hashes.index(max(hashes))] = FOLDS - 1
    numbers[hashes.index(min(hashes))] = 0
    return numbers


def split(documents: Sequence[Document]) -> tuple[list[Document], list[Document]]:
    """Documents to learn from, and those held out."""
    pairs = list(zip(documents, folds(documents), strict=True))
    return [d for d, fold in pairs if fold], [d for d, fold in pairs if not fold]


def _containers(document: Document) -> list[Mention]:
    """Tags that have no link and hold names that do, like a heading that is marked as a title."""
    starts = sorted(m.start for m in document.mentions if m.answer)
    return [
        m
        for m in document.mentions
        if not m.answer and bisect_left(starts, m.start) < bisect_left(starts, m.end)
    ]


def teaching(document: Document) -> Document:
    """Without containers, and without the tags in parts that are not annotated."""
    containers = set(_containers(document))
    kept = (
        m
        for m in document.mentions
        if m not in containers and not any(a <= m.start < b for a, b in document.skipped)
    )
    return replace(document, mentions=tuple(kept))


def sample(documents: Sequence[Document], characters: int) -> list[Document]:
    """About this much text, of which no one document takes more than half."""
    taken, room = [], characters
    for document in sorted(documents, key=lambda document: digest(document.id[::-1])):
        if room <= 0:
            break
        text = document.text[: characters // 2]
        inside = tuple(mention for mention in document.mentions if mention.end <= len(text))
        taken.append(replace(document, text=text, mentions=inside))
        room -= len(text)
    return taken


def _types(documents: Sequence[Document]) -> tuple[str, ...]:
    own = Counter(m.type for d in documents for m in d.mentions if m.type not in ("", *TYPES))
    return (*TYPES, *sorted(type for type, _ in own.most_common(MAX_OWN_TYPES)))


def entries_known_before(register: Sequence[Entity], documents: Sequence[Document]) -> list[Entity]:
    """A register that grew with the tagged documents will lack the new names of the next ones.

    Training then does without the entries that a single document uses.
    """
    users = defaultdict(set)
    for document in documents:
        for mention in document.mentions:
            users[mention.answer].add(document.id)
    if sum(entry.id not in users for entry in register) >= LEAST_UNUSED * len(register):
        return list(register)
    return [entry for entry in register if len(users.get(entry.id, ())) != 1]


class TrainingSet:
    """Complete documents with their features, in which each sees only the others' names."""

    def __init__(self, documents: Sequence[Document], resources: Resources) -> None:
        self.tokens = Tokens(sample(documents, MAX_CHARACTERS))
        every = self.tokens if self.tokens.size == sum(len(d.text) for d in documents) else None
        self.names = NameCounts.count(every or Tokens(documents), _types(documents))
        self.endings = learn_endings(documents, resources.register)
        self.evidence = Evidence(self.tokens, self.names, resources, counted=True)
        groups, columns = zip(*features.identifiers(self.evidence), strict=True)
        self.rows, self.groups = np.stack(columns, axis=1), np.array(groups)
        self.rows >>= features.SPARE_BITS
        self.wanted = crf.targets(self.tokens, self.names.types)
        self.fold = np.array(folds(self.tokens.documents))[self.tokens.document]

    def fit(self, start: crf.Floats, among: Flags, report: Callable[[int], None]) -> crf.Floats:
        names = sum(len(document.mentions) for document in self.tokens.documents)
        trust = np.float32(min(1, FEW_NAMES / max(names, 1)))
        start = crf.with_types(start, len(self.names.types)) * trust
        fitted = crf.fit(start, self.rows, self.groups, self.wanted, among, ADAPTATION, report)
        return rounded(fitted)

    def cross_fit(
        self, start: crf.Floats, report: Callable[[int, int], None]
    ) -> tuple[Candidates, crf.Floats]:
        """Candidates from CRFs that have not seen their documents, and the CRF without fold 0."""
        marginals, first = np.zeros_like(self.wanted), start
        for fold in np.unique(self.fold).tolist():
            held = self.fold == fold
            weights = self.fit(start, ~held, partial(report, fold))
            marginals[held] = crf.predict(weights, self.tokens, self.rows.T)[held]
            first = first if fold else weights
        return Candidates.find(self.evidence, marginals), first


def fit(
    documents: Sequence[Document], start: Tagger, resources: Resources, progress: Progress = silent
) -> tuple[Tagger, list[Document], dict[str, float]]:
    """The tagger, the documents that it learned from, and its cross-validated scores on them."""

    def report(run: int, epoch: int) -> None:
        progress(STAGE, run * ADAPTATION.epochs + epoch, (FOLDS + 1) * ADAPTATION.epochs)

    data = TrainingSet(documents, resources)
    candidates, trial_weights = data.cross_fit(start.weights, report)
    table, labels = candidates.features(), candidates.labels(data.endings)
    fold, probabilities = data.fold[candidates.first], np.zeros(len(labels), np.float32)
    classifiers = []
    for held in (fold == number for number in range(FOLDS)):
        classifiers.append(start.classifier.fitted(table[~held], labels[~held], CLASSIFIER_EPOCHS))
        probabilities[held] = classifiers[-1].predict(table[held])
    read = list(data.tokens.documents)
    proposed = candidates.mentions(probabilities, data.endings)
    found = [chosen(replace(d, mentions=()), p) for d, p in zip(read, proposed, strict=True)]
    held_out = {document.id for document in split(read)[1]}
    learned = [document for document in documents if document.id not in held_out]
    trial_names = NameCounts.count(Tokens(learned), data.names.types)
    tagger = Tagger(
        data.fit(start.weights, data.fold >= 0, partial(report, FOLDS)),
        start.classifier.fitted(table, labels, CLASSIFIER_EPOCHS),
        data.names,
        data.endings,
        trial=Tagger(trial_weights, classifiers[0], trial_names, data.endings),
    )
    return tagger, read, agreement(read, found)


def known_names(documents: Sequence[Document]) -> dict[str, str]:
    return {d.surface(mention): mention.type for d in documents for mention in d.mentions}


def score(
    detector: Detector,
    documents: Sequence[Document],
    known: dict[str, str],
    kb: KnowledgeBase | None,
    register: Sequence[Entity] = (),
) -> dict[str, float]:
    """The agreement on documents whose mentions are hidden from the detector."""
    bare = [replace(document, mentions=()) for document in documents]
    return agreement(documents, detect(detector, bare, known, kb, register=register))


def retrain(
    documents: Sequence[Document],
    active: Tagger,
    kb: KnowledgeBase | None = None,
    progress: Progress = silent,
    register: Sequence[Entity] = (),
    shipped: Tagger | None = None,
) -> TrainingResult:
    """Learn from complete documents: those in which every name is tagged.

    Training starts from the shipped tagger, so a mistake that has been corrected leaves no trace.
    """
    holding = Counter(m.type for document in documents for m in _containers(document))
    documents = [teaching(document) for document in documents]
    metrics: dict[str, Any] = {
        "documents": len(documents),
        "mentions": sum(len(document.mentions) for document in documents),
    }
    if sum(bool(document.mentions) for document in documents) < 2:
        reason = "The detector learns once two complete documents have names in them."
        return TrainingResult(None, False, reason, metrics)
    register = entries_known_before(register, documents)
    resources = Resources(kb, register_index(tuple(register)))
    shipped = shipped or Tagger.shipped()
    tagger, read, expected = fit(documents, shipped.trial or shipped, resources, progress)
    if active.names.size and active.trial and tagger.trial:
        judged = split(read)[1]
        new, old = (score(t, judged, {}, kb, register)["f1"] for t in (tagger.trial, active.trial))
    else:
        judged, new = read, expected["f1"]
        old = score(active.trial or active, read, {}, kb, register)["f1"]
    metrics |= expected | {"compared_f1": new, "active_f1": old, "held_out": len(judged)}
    reason = (
        f"{'No worse' if new >= old else 'Worse'} than the active detector on {len(judged):,} "
        f"held-out documents: F1 {new:.1%} against {old:.1%}. "
        f"On new documents, expect an F1 of {expected['f1_without_type']:.1%} for finding names."
    )
    containers = tuple(sorted(type for type, uses in holding.items() if uses >= LEAST_CONTAINERS))
    return TrainingResult(replace(tagger, containers=containers), new >= old, reason, metrics)
