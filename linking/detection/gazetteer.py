"""Well-known forenames, surnames and places, which ship as hashes.

At the start of a sentence, only such a list tells "Garibaldi" from "Ieri".
"""

from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from linking.detection.tokens import Tokens, digest
from linking.kb import KnowledgeBase
from linking.text import fold

FILE = Path(__file__).parents[1] / "data" / "tagger-words.npy"
FAMOUS, KNOWN = 4000, 30_000
"""How many of the best-known people, and of places, earn each grade."""

# A row is a word's hash, with its grades in the lowest byte.
_SURNAME, _PLACE, _FORENAME = 1, 4, 16


def build(kb: KnowledgeBase) -> NDArray[np.uint64]:
    grades: dict[int, dict[str, int]] = {_SURNAME: {}, _PLACE: {}}
    forenames: Counter[str] = Counter()
    people = places = 0
    for entity in kb.base_entities():
        words = fold(entity.label).split()
        if entity.types == ("PER",) and words and (people := people + 1) <= KNOWN:
            grades[_SURNAME].setdefault(words[-1], 1 + (people <= FAMOUS))
            forenames.update(words[:-1][:1])
        elif "LOC" in entity.types and (places := places + 1) <= KNOWN:
            for name in map(fold, (entity.label, *entity.aliases)):
                if name.isalpha():
                    grades[_PLACE].setdefault(name, 1 + (places <= FAMOUS))
    grades[_FORENAME] = {name: 1 + (count >= 8) for name, count in forenames.items() if count > 1}
    rows: Counter[int] = Counter()
    for unit, graded in grades.items():
        rows.update({digest(word) >> 8: unit * n for word, n in graded.items() if len(word) > 2})
    return np.sort(np.array([key << 8 | value for key, value in rows.items()], np.uint64))


@cache
def _rows() -> NDArray[np.uint64]:
    return np.load(FILE, allow_pickle=False)


def grades_of(tokens: Tokens) -> NDArray[np.uint64]:
    """A number for each token that stands for its grades; 0 for a word that is not listed."""
    rows, keys = _rows(), tokens.hashed(fold) >> 8
    found = rows.take(np.searchsorted(rows, keys << 8), mode="clip")
    return (found & 255) * (found >> 8 == keys)
