"""How alike two folded words are, allowing for old spelling, inflection and misread letters."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Indel, Prefix

_ALPHABET = b"abcdefghijklmnopqrstuvwxyz0123456789"
_BASE = len(_ALPHABET) + 1
GRAMS = _BASE**3
_CODES = np.zeros(256, np.int32)
_CODES[list(_ALPHABET)] = np.arange(1, _BASE)

_DIGRAPHS = (("ph", "f"), ("ae", "e"), ("oe", "e"), ("ct", "t"), ("pt", "t"), ("qu", "cu"))
_LETTERS = str.maketrans("yjkwvxz", "iicuuss", "h")
_DOUBLED = re.compile(r"([a-z])\1+")


def skeleton(words: str) -> str:
    """Erase differences on which spellings of one name often disagree: ph/f, y/i, u/v, ll/l."""
    for digraph, plain in _DIGRAPHS:
        words = words.replace(digraph, plain)
    return _DOUBLED.sub(r"\1", words.translate(_LETTERS))


def trigrams(texts: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The distinct character trigrams of each text, as (index of the text, trigram's number)."""
    characters = np.frombuffer(("\n" + "\n".join(texts) + "\n").encode(), np.uint8)
    codes = _CODES[characters]
    inside = codes[1:-1] > 0
    grams = ((codes[:-2] * _BASE + codes[1:-1]) * _BASE + codes[2:])[inside]
    owners = np.cumsum(characters[1:-1] == ord("\n"))[inside]
    pairs = np.sort(owners * GRAMS + grams)
    return np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], GRAMS)


def likeness(word: str, others: Sequence[str]) -> NDArray[np.float64]:
    """From 0 to below 1. A shared beginning counts most, since languages inflect at the end."""
    bare, bare_others = skeleton(word), skeleton("\n".join(others)).split("\n")
    letters = process.cdist([word], others, scorer=Indel.normalized_similarity)[0]
    sounds = process.cdist([bare], bare_others, scorer=Indel.normalized_similarity)[0]
    stem = process.cdist([bare], bare_others, scorer=Prefix.similarity)[0]
    alike = 0.25 * letters + 0.75 * sounds
    alike += (1 - alike) * np.minimum(stem, 7) * 0.07
    return np.clip((alike - 0.55) * 2, 0, 1)
