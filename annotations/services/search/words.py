"""Cutting text into folded words. The index and the query both use this, on either database."""

import re
import unicodedata
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from linking.text import fold

MAX_LETTERS = 60
BOUND = np.dtype("<u4")

# Combining marks and soft hyphens continue a word. In Chinese and Japanese each sign is one.
_MARKS = "".join(c for c in map(chr, range(0x300, 0x2E00)) if unicodedata.category(c)[0] == "M")
_SIGNS = "\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W_{_SIGNS}]"
WORD = rf"{_LETTER}+(?:[{_MARKS}\u00ad]+{_LETTER}*)*|[{_SIGNS}]"
_WORD = re.compile(f"({WORD})")
_ACCENT = re.compile("[\u0300-\u036f]")
_SIGN = re.compile(f"[{_SIGNS}]")


@lru_cache(maxsize=30_000)
def folded(word: str) -> str:
    """Lower-case ASCII letters and digits, so that no engine reads anything else into it."""
    bare = word if word.isascii() else _ACCENT.sub("", unicodedata.normalize("NFD", word))
    letters = fold(bare).replace(" ", "")[:MAX_LETTERS]
    # Signs that sound alike are different words.
    return letters if letters and not _SIGN.match(word) else f"u{ord(word[0]):x}"


def split(text: str) -> tuple[list[str], NDArray[np.uint32]]:
    """The folded words, and the start and end of each, in turn."""
    pieces = _WORD.split(text)
    lengths = np.fromiter(map(len, pieces), BOUND, len(pieces) - 1)
    return list(map(folded, pieces[1::2])), lengths.cumsum(dtype=BOUND)
