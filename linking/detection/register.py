"""Finding the names of a project's register in a text, whether or not a letter has used them."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from linking.detection.lexicon import word_class
from linking.detection.tokens import Tokens, stem, words_of
from linking.kb.spelling import skeleton
from linking.records import Entity

MAX_WORDS = 24
FORENAME, SURNAME, HEAD, WHOLE = range(1, 5)
"""Which part of an entry's name a phrase is. HEAD is a name without its subtitle or article."""
INFLECTED, GENITIVE, EXACT = range(1, 4)
"""How closely a phrase agrees with that part."""

_BRACKETED = re.compile(r"\([^()]*\)|\[[^][]*\]")
_LIFE_DATES = re.compile(r",[^,]*\d{3}[^,]*")
_SUBTITLE = re.compile(r"[,:;/]|(?<=[^\W\d_]{4})\. | [-\u2013\u2014] ")

Words = tuple[str, ...]


class Form(NamedTuple):
    """What the register says of one phrase."""

    part: int
    type: str
    """Empty if entries of several types bear it."""
    entries: int


class Match(NamedTuple):
    first: int
    length: int
    closeness: int
    form: Form


def _person_forms(name: str) -> Iterator[tuple[Words, int]]:
    """A library heading such as "Adams, John, Sir, 1735-1826" is read as "John Adams"."""
    family, *others = (words_of(part) for part in _LIFE_DATES.sub("", name).split(","))
    given = others[0] if others else ()
    if not given:
        given, family = family[:-1], family[-1:]
    yield given + family, WHOLE
    yield family, SURNAME
    yield family[-1:], SURNAME
    forenames = tuple(word for word in given if len(word) > 1 and not word_class(word))
    for forename in forenames:
        yield (forename,), FORENAME
        yield (forename, *family), HEAD
    for epithet in others[1:]:
        if len(epithet) > 1:
            yield epithet, HEAD


def name_forms(name: str, type: str) -> Iterator[tuple[Words, int]]:
    """The phrases by which a text may use this name, as folded words, and the part that each is."""
    bare = _BRACKETED.sub(" ", name)
    if type == "PER":
        yield from _person_forms(bare)
        return
    yield words_of(name), WHOLE
    yield (whole := words_of(bare)), WHOLE
    if len(whole) == 2:
        yield ("".join(whole),), HEAD
    for part in _SUBTITLE.split(bare, 1 if type == "LOC" else 0)[: 2 if type == "LOC" else 1]:
        words = words_of(part)
        yield words, HEAD
        if words and word_class(words[0]) == "article":
            yield words[1:], HEAD


def _merged(old: Form | None, new: Form) -> Form:
    if old is None or old.part < new.part:
        return new
    if old.part > new.part:
        return old
    return Form(old.part, old.type if old.type == new.type else "", old.entries + 1)


@dataclass(frozen=True, eq=False)
class RegisterIndex:
    exact: dict[Words, Form] = field(default_factory=dict)
    stemmed: dict[Words, Form] = field(default_factory=dict)
    prefixes: set[Words] = field(default_factory=set)
    """Every beginning of a stemmed phrase."""
    bearers: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    """For each stem, the entries that have it in a name."""
    types: list[str] = field(default_factory=list)
    initials: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, entries: Iterable[Entity]) -> "RegisterIndex":
        index = cls()
        for entry in entries:
            index._add((entry.label, *entry.aliases), entry.types[0] if entry.types else "")
        return index

    def _add(self, names: Sequence[str], type: str) -> None:
        parts: dict[Words, int] = {}
        for name in names:
            for words, part in name_forms(name, type):
                if 0 < len(words) <= MAX_WORDS and len("".join(words)) > 1:
                    parts[words] = max(part, parts.get(words, 0))
        for words, part in parts.items():
            form, stems = Form(part, type, 1), tuple(map(stem, words))
            self.exact[words] = _merged(self.exact.get(words), form)
            self.stemmed[stems] = _merged(self.stemmed.get(stems), form)
            self.prefixes.update(stems[:end] for end in range(1, len(stems) + 1))
        distinct = {word for words in parts for word in words}
        for word in distinct:
            self.bearers[stem(word)].add(len(self.types))
        self.types.append(type)
        self.initials.append("".join({word[0] for word in distinct}))

    def lookup(self, words: Words) -> tuple[int, Form] | None:
        """The closest form for some folded words, and how close it is."""
        if form := self.exact.get(words):
            return EXACT, form
        if words[-1].endswith("s") and (form := self.exact.get((*words[:-1], words[-1][:-1]))):
            return GENITIVE, form
        form = self.stemmed.get(tuple(map(stem, words)))
        return (INFLECTED, form) if form else None

    def find(self, tokens: Tokens) -> list[Match]:
        """Every phrase that is a form of a name. Punctuation within it is passed over."""
        folded = tokens.folded
        stems = [stem(word) for word in folded]
        places = [at for at, word in enumerate(tokens.word.tolist()) if folded[word] or not word]
        words = tokens.word[places].tolist()
        found = []
        for at, word in enumerate(words):
            phrase: Words = (stems[word],)
            end = at + 1
            while phrase in self.prefixes:
                if phrase in self.stemmed:
                    match = self.lookup(tuple(folded[w] for w in words[at:end]))
                    assert match
                    found.append(Match(places[at], places[end - 1] - places[at] + 1, *match))
                phrase, end = (*phrase, stems[words[end]]), end + 1
        return found

    @cached_property
    def _spellings(self) -> list[str]:
        return sorted({skeleton(word) for words in self.exact for word in words if len(word) > 3})

    def shared_beginning(self, word: str) -> int:
        """Grades a compound, an abbreviation or a misspelling of a listed word; 0 for none."""
        word, words = skeleton(word), self._spellings
        at = bisect_left(words, word)
        near = [Prefix.similarity(word, other) for other in words[max(at - 1, 0) : at + 1]]
        if (shared := max(near, default=0)) < 4:
            return 0
        held = any(
            words[bisect_left(words, word[:end])] == word[:end] for end in range(5, shared + 1)
        )
        return 1 + (shared > 5) + (shared > 7) + 3 * (shared == len(word)) + 6 * held

    def sharing(self, words: Sequence[str]) -> set[int]:
        """The entries whose names hold all these folded words. One letter is an initial."""
        sets = sorted((self.bearers.get(stem(w), set()) for w in words if len(w) > 1), key=len)
        shared = sets[0].intersection(*sets[1:]) if len(sets) > 1 else next(iter(sets), set())
        letters = {word for word in words if len(word) == 1}
        return {e for e in shared if letters.issubset(self.initials[e])} if letters else shared


@lru_cache(maxsize=1)
def register_index(entries: tuple[Entity, ...]) -> RegisterIndex:
    """Kept between batches of documents, since a large register takes a second to index."""
    return RegisterIndex.of(entries)
