"""The parts into which documents fall, so that each can test models that have not seen it."""

import hashlib

from linking.records import Document

FOLDS = 3


def fold_of(document: Document) -> int:
    """Which member of every model must not learn from a document.

    It follows from the opening words, so it is the same in every project and version, and
    copies of one text stay together.
    """
    opening = "".join(document.text[:400].split())[:120]
    return hashlib.sha256(opening.encode(errors="replace")).digest()[0] % FOLDS
