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

_DIGRAPHS = {"ph": "f", "ae": "e", "oe": "o", "ue": "u", "ct": "t", "pt": "t", "qu": "cu"}
_LETTERS = str.maketrans("yjkwvxz", "iicuuss", "h")
_SOFT_T = re.compile(r"t(?=i[aeou])")
_DOUBLED = re.compile(r"([a-z])\1+")
_ENDING = re.compile(r"(?<=[a-z]{2}[^aeiou\W])(?:[aeiou]{1,3}[sm]?|s)$", re.MULTILINE)


def skeleton(lines: str) -> str:
    """Erase, in one word a line, what spellings often disagree on: ph/f, y/i, u/v, ll/l."""
    for digraph, plain in _DIGRAPHS.items():
        lines = lines.replace(digraph, plain)
    return _DOUBLED.sub(r"\1", _SOFT_T.sub("s", lines.translate(_LETTERS)))


def stem(skeletons: str) -> str:
    """Drop the last vowels, which change with case and language: Silius, Silio, Silii."""
    return _ENDING.sub("", skeletons)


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
    spelt = "\n".join([word, *others])
    bare = skeleton(spelt)
    forms = [text.split("\n") for text in (spelt, bare, stem(bare))]
    letters, sounds, stems = (
        process.cdist(form[:1], form[1:], scorer=Indel.normalized_similarity)[0] for form in forms
    )
    beginning = process.cdist(forms[1][:1], forms[1][1:], scorer=Prefix.similarity)[0]
    alike = 0.3 * letters + 0.3 * sounds + 0.4 * stems
    alike += (1 - alike) * np.minimum(beginning, 7) * 0.07
    return np.clip((alike - 0.55) * 2, 0, 1)
