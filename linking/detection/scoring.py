"""How well proposed names agree with the tagged ones."""

from collections.abc import Sequence

import numpy as np

from linking.records import Document, Mention


def agreement(
    documents: Sequence[Document], found: Sequence[Sequence[Mention]]
) -> dict[str, float]:
    """Exact precision, recall and F1, and the calibration error of the proposals in ten bins."""
    placed, right, promised = [], 0, []
    for document, mentions in zip(documents, found, strict=True):
        true = {(m.start, m.end): m.type for m in document.mentions}
        for mention in mentions:
            type = true.get((mention.start, mention.end))
            placed.append(type is not None)
            promised.append(mention.confidence)
            right += type in ("", mention.type)
    present = sum(len(document.mentions) for document in documents)
    gaps = np.bincount(np.digitize(promised, np.arange(0.1, 1, 0.1)), np.subtract(promised, placed))

    def share(part: float, whole: int) -> float:
        return part / whole if whole else 1.0

    return {
        "precision": share(right, len(placed)),
        "recall": share(right, present),
        "f1": share(2 * right, len(placed) + present),
        "f1_without_type": share(2 * sum(placed), len(placed) + present),
        "calibration_error": float(np.abs(gaps).sum()) / max(len(placed), 1),
    }
