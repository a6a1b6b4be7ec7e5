"""Adapting the shipped tagger to a project, and deciding whether to promote the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from linking.detection import crf, features
from linking.detection.detectors import Detector, detect
from linking.detection.names import NameCounts
from linking.detection.tagger import Tagger, rounded
from linking.detection.tokens import Tokens, digest
from linking.kb import KnowledgeBase
from linking.progress import Progress, silent
from linking.records import Document, Mention

ADAPTATION = crf.FitOptions(epochs=14, rate=0.07, dropout=0.3, group_dropout=(0, 0.1, 0.2, 0.3))
MAX_TOKENS = 800_000
"""Weights are learned from this much text at most. Names are counted in all of it."""


@dataclass(frozen=True)
class TrainingResult:
    tagger: Tagger | None
    """None when there was too little to learn from."""
    promoted: bool
    reason: str
    metrics: dict[str, Any]


def split(documents: Sequence[Document]) -> tuple[list[Document], list[Document]]:
    """Documents to learn from, and about a fifth held out.

    The id decides, so that a document stays on its side as the project grows.
    """
    ordered = sorted(documents, key=lambda document: digest(document.id))
    held = sum(digest(document.id) < 2**64 // 5 for document in ordered)
    held = min(max(held, 1), len(ordered) - 1)
    return ordered[held:], ordered[:held]


def fit(
    documents: Sequence[Document],
    start: crf.Floats,
    kb: KnowledgeBase | None,
    config: crf.FitOptions = ADAPTATION,
    progress: Progress = silent,
    stage: str = "Learning to find names",
) -> Tagger:
    tokens = Tokens(documents)
    names = NameCounts.count(tokens)
    rows, groups = features.for_training(tokens, names, kb, MAX_TOKENS)
    wanted = crf.targets(tokens)[:MAX_TOKENS]
    weights = crf.fit(
        start, rows, groups, wanted, config, lambda done: progress(stage, done, config.epochs)
    )
    return Tagger(rounded(weights), names)


def known_names(documents: Sequence[Document]) -> dict[str, str]:
    return {d.surface(mention): mention.type for d in documents for mention in d.mentions}


def score(
    detector: Detector,
    documents: Sequence[Document],
    known: dict[str, str],
    kb: KnowledgeBase | None,
) -> dict[str, float]:
    """Exact precision, recall and F1 on documents whose mentions are hidden from the detector."""
    found = detect(detector, [replace(d, mentions=()) for d in documents], known, kb)
    placed = right = 0
    for document, mentions in zip(documents, found, strict=True):
        true = {Mention(m.start, m.end): m.type for m in document.mentions}
        types = [(true.get(Mention(m.start, m.end)), m.type) for m in mentions]
        placed += sum(wanted is not None for wanted, _ in types)
        right += sum(wanted in ("", got) for wanted, got in types)
    proposed, present = sum(map(len, found)), sum(len(d.mentions) for d in documents)

    def share(part: int, whole: int) -> float:
        return part / whole if whole else 1.0

    return {
        "precision": share(right, proposed),
        "recall": share(right, present),
        "f1": share(2 * right, proposed + present),
        "f1_without_type": share(2 * placed, proposed + present),
    }


def retrain(
    documents: Sequence[Document],
    active: Tagger,
    kb: KnowledgeBase | None = None,
    progress: Progress = silent,
) -> TrainingResult:
    """Learn from complete documents: those in which every name is tagged.

    Training starts from the shipped weights, so a mistake that has been corrected leaves no trace.
    """
    metrics: dict[str, Any] = {
        "documents": len(documents),
        "mentions": sum(len(document.mentions) for document in documents),
    }
    if sum(bool(document.mentions) for document in documents) < 2:
        reason = "The detector learns once two complete documents have names in them."
        return TrainingResult(None, False, reason, metrics)
    learned, held = split(documents)
    shipped, known = Tagger.shipped(), known_names(learned)
    start = (shipped.trial or shipped).weights
    trial = fit(learned, start, kb, progress=progress, stage="Trying a new detector")
    new, old = score(trial, held, known, kb), score(active.trial or active, held, known, kb)
    metrics |= new | {"active_f1": old["f1"], "held_out": len(held)}
    promoted = new["f1"] >= old["f1"]
    reason = (
        f"{'No worse' if promoted else 'Worse'} than the active detector on held-out documents "
        f"({len(held)} of {len(documents)}): F1 {new['f1']:.1%} against {old['f1']:.1%}."
    )
    tagger = fit(learned + held, shipped.weights, kb, progress=progress)
    return TrainingResult(replace(tagger, trial=trial), promoted, reason, metrics)
