"""What an editor types, as a phrase of folded words. Nothing else of it reaches the database."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from annotations.models import Project
from annotations.services.search import vocabulary, words
from linking.errors import DelicateError

MAX_WORDS = 12
# A shorter prefix stands for so many words that the engines take seconds.
SHORTEST_PREFIX = 3

_TERM = re.compile(f"({words.WORD})([*~]?)")


@dataclass(frozen=True)
class Term:
    """Any one of the spellings or, with `prefix`, any word that begins with one."""

    spellings: tuple[str, ...]
    prefix: bool = False


Phrase = Sequence[Term]


def parse(project: Project, typed: str, near: bool = False) -> Phrase:
    """The words must follow one another. `Genebr*` is a prefix, and `Genebrardo~` a near spelling.

    With `near`, every word may be spelt a little differently.
    """
    found = [(words.folded(word), mark) for word, mark in _TERM.findall(typed)]
    if len(found) > MAX_WORDS:
        raise DelicateError(f"A search has at most {MAX_WORDS} words.")
    if any(mark == "*" and len(word) < SHORTEST_PREFIX for word, mark in found):
        raise DelicateError(f"Give at least {SHORTEST_PREFIX} letters before the *.")
    return [
        near_term(project, word)
        if mark == "~" or (near and not mark)
        else Term((word,), bool(mark))
        for word, mark in found
    ]


def near_term(project: Project, word: str) -> Term:
    return Term(vocabulary.near(project, word))


def pattern(phrase: Phrase) -> re.Pattern[str]:
    """Matches the phrase, from the space before it, among words that have spaces around them."""
    terms = (f" (?:{'|'.join(t.spellings)}){'[^ ]*' if t.prefix else ''}" for t in phrase)
    return re.compile("".join(terms) + "(?= )")
