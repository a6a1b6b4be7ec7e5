"""What is known of a text's words from outside it: tagged documents, register, knowledge base."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from linking.detection.lexicon import german_nouns, greetings, shape_of
from linking.detection.names import KINDS, SEEN, Counts, NameCounts, Occurrences
from linking.detection.register import EXACT, WHOLE, Match, RegisterIndex
from linking.detection.tokens import Flags, Hashes, Indices, Tokens, digest
from linking.kb import KnowledgeBase
from linking.language import identify

KB_NAME_TOKENS = 6


@dataclass(frozen=True)
class Resources:
    """Where a detector looks names up."""

    kb: KnowledgeBase | None = None
    register: RegisterIndex = field(default_factory=RegisterIndex)
    known: Mapping[str, str] = field(default_factory=dict)
    """The type of each name that editors have tagged since the tagger was trained."""


@dataclass(frozen=True)
class Evidence:
    """Every look-up for some tokens, made once for both the token and the span features."""

    tokens: Tokens
    names: NameCounts
    resources: Resources
    counted: bool = False
    """These are the tokens that `names` counted, so each document's own counts are left out."""

    @cached_property
    def shape(self) -> Hashes:
        """Capitals that say nothing about names are taken away."""
        shape = self.tokens.hashed(shape_of)
        idle = german_nouns(self.tokens, self.language == digest("de")) | greetings(self.tokens)
        return np.where(idle & (shape == digest("Xx")), np.uint64(digest("x")), shape)

    @cached_property
    def language(self) -> Hashes:
        codes = [d.language or identify(d.text) for d in self.tokens.documents]
        return np.array([digest(code) for code in codes], np.uint64)[self.tokens.document]

    @cached_property
    def near_misses(self) -> Indices:
        """For each capitalised token, how its beginning agrees with a word in the register."""
        tokens, agreement = self.tokens, self.resources.register.shared_beginning
        words = zip(tokens.vocabulary, tokens.folded, strict=True)
        return np.array([agreement(f) if w[0].isupper() else 0 for w, f in words])[tokens.word]

    @cached_property
    def capital(self) -> Flags:
        return self.tokens.where(lambda word: word[0].isupper())

    @cached_property
    def counts(self) -> list[tuple[Occurrences, Counts]]:
        """For each kind of key."""
        return [self.names.find(self.tokens, kind, self.counted) for kind in KINDS]

    def word_counts(self, kind: int) -> Counts:
        found, counts = self.counts[kind]
        every = np.zeros((len(self.tokens), counts.shape[1]), np.int32)
        every[found.first] = counts
        return every

    @cached_property
    def matches(self) -> list[Match]:
        """In the register. A single word in lower case must agree exactly, and be a whole name."""
        capital = self.capital.tolist()
        return [
            match
            for match in self.resources.register.find(self.tokens)
            if capital[match.first] or match.length > 1 or _is_whole(match)
        ]

    @cached_property
    def kb_names(self) -> Indices:
        """The first token, length, types and fame of each capitalised phrase that it holds."""
        if self.resources.kb is None:
            return np.zeros((0, 4), np.intp)
        phrases = self._capitalised_phrases()
        named = self.resources.kb.named({phrase for _, _, phrase in phrases})
        found = [
            (first, length, named[phrase][0], int(4 * named[phrase][1]))
            for first, length, phrase in phrases
            if phrase in named
        ]
        return np.array(found, np.intp).reshape(-1, 4)

    def _capitalised_phrases(self) -> list[tuple[int, int, str]]:
        folded, signs = self.tokens.folded, set("'’-.")
        joins = {index for index, word in enumerate(self.tokens.vocabulary) if word in signs}
        words, phrases = self.tokens.word.tolist(), []
        for first in np.flatnonzero(self.capital).tolist():
            parts = []
            for length, word in enumerate(words[first : first + KB_NAME_TOKENS], 1):
                if folded[word]:
                    parts.append(folded[word])
                    phrases.append((first, length, " ".join(parts)))
                elif word not in joins:
                    break
        return phrases


def _is_whole(match: Match) -> bool:
    return match.closeness == EXACT and match.form.part == WHOLE


def tagged_and_seen(counts: Counts) -> tuple[Counts, Counts]:
    return counts[:, :SEEN].sum(axis=1), counts[:, SEEN]
