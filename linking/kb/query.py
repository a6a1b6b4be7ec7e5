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
    initials: str
    """The letters, if the whole may be an acronym."""
    type: str


def parse_query(text: str, type: str = "", *, typing: bool = False) -> Query:
    tokens = _TOKEN.findall(anyascii(text[:LONGEST]))[:NAME_WORDS]
    spelt = [word[:WORD_LETTERS] for word, _ in tokens]
    cut = [
        word.isalpha() and (bool(dot) or word.isupper() * len(word) == 1) for word, dot in tokens
    ]
    if typing and cut:
        cut[-1] = True
    capitalised = not typing and any(word[0].isupper() for word in spelt)
    letters = "".join(spelt)
    acronym = 2 <= len(letters) <= ACRONYM_LETTERS and (
        letters.isupper() or len(letters) == len(spelt) or (len(spelt) == 1 and len(letters) <= 3)
    )
    return Query(
        words=tuple(word.lower() for word in spelt),
        cut=tuple(cut),
        minor=tuple(capitalised and not word[0].isupper() for word in spelt),
        initials=letters.lower() if acronym else "",
        type=type,
    )
