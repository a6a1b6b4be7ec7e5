"""A surface or a search, taken apart into the words to look for."""

import re
from dataclasses import dataclass

from anyascii import anyascii

from linking.kb.index import ACRONYM_LETTERS, NAME_WORDS, WORD_LETTERS

LONGEST = 400
"""Characters past this many are not read."""

_TOKEN = re.compile(r"([A-Za-z0-9]+)(\.?)")


@dataclass(frozen=True, slots=True)
class Query:
    words: tuple[str, ...]
    cut: tuple[bool, ...]
    """Whether each word looks cut short: "Forc.", an initial, or the word being typed."""
    minor: tuple[bool, ...]
    """Whether each word is in lower case beside capitalised ones: "il conte Monaldo"."""
    acronym: float
    """How much the whole looks like an acronym: "D.C." fully, "Fuci" in part."""
    type: str
    typing: bool


def parse_query(text: str, type: str = "", *, typing: bool = False) -> Query:
    tokens = _TOKEN.findall(anyascii(text[:LONGEST]))[:NAME_WORDS]
    spelt = [word[:WORD_LETTERS] for word, _ in tokens]
    cut = [
        word.isalpha() and bool(dot or (len(word) == 1 and word.isupper())) for word, dot in tokens
    ]
    if typing and cut:
        cut[-1] = True
    capitalised = not typing and any(word[0].isupper() for word in spelt)
    return Query(
        words=tuple(word.lower() for word in spelt),
        cut=tuple(cut),
        minor=tuple(capitalised and not word[0].isupper() for word in spelt),
        acronym=_as_acronym(spelt),
        type=type,
        typing=typing,
    )


def _as_acronym(words: list[str]) -> float:
    """A longer word is less likely to equal a name's initials by chance."""
    letters = "".join(words)
    if not 2 <= len(letters) <= ACRONYM_LETTERS:
        return 0.0
    if letters.isupper() or len(letters) == len(words):
        return 1.0
    return 0.0 if len(words) > 1 else 0.8 if len(letters) > 3 else 0.5
