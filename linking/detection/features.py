"""The features of each token, hashed to rows of the table of weights."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linking.detection import gazetteer
from linking.detection.lexicon import german_nouns, greetings, word_class
from linking.detection.names import LOWERED, SEEN, WORD, WRITTEN, Counts, NameCounts
from linking.detection.tokens import BREAK, Hashes, Indices, Tokens, digest, mix, shift
from linking.kb import KnowledgeBase
from linking.text import fold

BITS = 19
"""The table has 2 ** BITS rows. Row 0 stands for an absent feature and stays zero."""
FORM, LEXICAL, PROJECT, KB = range(4)
"""Groups of features. Training hides whole groups, so that the tagger can do without them."""
KB_NAME_TOKENS = 6

Feature = tuple[int, Hashes]
_AFFIXES = (*(slice(n) for n in (3, 4, 5)), *(slice(-n, None) for n in (1, 2, 3, 4)))
_REPEAT = re.compile(r"(.)\1+")


def _shape(word: str) -> str:
    """The pattern of a word: "Roma" gives "Xx", "ONU" gives "XX" and "1821" gives "d4"."""
    if word.isdigit():
        return f"d{min(len(word), 5)}"
    if not word[:1].isalnum():
        return {"’": "'", "“": "«", "„": "«", "”": "»", "–": "-", "—": "-"}.get(word, word)
    if word.isupper():
        return "I" if set(word) <= set("IVXLC") else "X" * min(len(word), 2)
    return _REPEAT.sub(
        r"\1", "".join("X" if c.isupper() else "d" if c.isdigit() else "x" for c in word)
    )[:3]


def _is_capital(word: str) -> bool:
    return word[:1].isupper()


def _slice(part: slice, word: str) -> str:
    return word.lower()[part]


def _only(where: NDArray[np.bool_], values: Hashes) -> Hashes:
    return np.where(where, values, np.uint64(0))


def _text_features(tokens: Tokens, shape: Hashes) -> Iterator[Feature]:
    lowered, capital = tokens.lowered, tokens.where(_is_capital) & (shape != digest("x"))
    kind = np.where(
        tokens.where(lambda w: bool(word_class(w))),
        tokens.hashed(lambda w: word_class(w) or ""),
        shape,
    )
    size = np.array([min(len(word), 7) for word in tokens.vocabulary])[tokens.word]
    joined = tokens.start == shift(tokens.end, -1)
    fine = mix(shape, kind, joined, size < 3, size < 5)
    stop = tokens.where(lambda word: word in (BREAK, ".", "!", "?", ":", "«", "“", '"'))
    opens = shift(stop, -1)
    inner = tokens.share_at(capital & ~opens) > 0
    plain = tokens.share_at(~capital) > 0
    listed = _only(capital, gazetteer.grades_of(tokens))
    yield FORM, mix(shape, opens, inner, plain)
    yield FORM, _only(capital, mix(listed, opens, plain, size < 5))
    yield FORM, _only(capital, mix(listed, opens, shift(capital, -1), shift(capital, 1)))
    for side in (-1, 1):
        beside = mix(listed, shift(listed, side), shift(capital, side))
        yield FORM, _only(capital, beside)
    yield FORM, mix(shape, size, shift(kind, 1))
    yield FORM, mix(shape, shift(size, -2), shift(kind, -1), shift(shape, -2))
    for offset in (-2, -1, 0, 1, 2):
        yield FORM, shift(fine, offset)
        yield LEXICAL, shift(lowered, offset)
    for offsets in ((-1,), (1,), (-1, 1), (-2, -1), (1, 2)):
        yield FORM, mix(shape, *(shift(kind, offset) for offset in offsets))
        yield FORM, mix(shape, *(shift(shape, offset) for offset in offsets))
        yield LEXICAL, mix(capital, *(shift(lowered, offset) for offset in offsets))
    yield LEXICAL, tokens.written
    yield LEXICAL, mix(tokens.hashed(fold), capital)
    for offset in (-1, 1):
        yield LEXICAL, mix(lowered, shift(lowered, offset))
        yield LEXICAL, mix(tokens.written, shift(shape, offset))
    for part in _AFFIXES:
        affix = tokens.hashed(partial(_slice, part))
        yield LEXICAL, mix(affix, capital)
        if part in (slice(4), slice(-3, None)):
            yield LEXICAL, mix(shift(affix, -1), shift(capital, -1), capital)
            yield LEXICAL, mix(shift(affix, 1), shift(capital, 1), capital)
    # Function words and punctuation inside a long name see its last capitalised word.
    places = np.arange(len(tokens))
    last = np.maximum.accumulate(np.where(capital | (tokens.word == 0), places, 0))
    last = shift(last, -1)
    marks = np.cumsum(tokens.where(lambda word: word in set(",;:()[]{}") or word.isdigit()))
    within = (marks == marks[last]) & (places - last < 9) & capital[last]
    yield FORM, _only(within, mix(shape, places - last, shift(shape, 1)))
    yield LEXICAL, _only(within, mix(lowered[last], shape))
    yield LEXICAL, _only(within, mix(lowered[last], kind, places - last))


def _spread(size: int, first: Indices, length: Indices, *values: NDArray[Any]) -> list[Hashes]:
    """Give each token its place in the longest phrase that covers it, with that phrase's values."""
    spread = [np.zeros(size, np.uint64) for _ in values]
    for tokens in np.unique(length):
        chosen = length == tokens
        for i in range(tokens):
            for target, value in zip(spread, values, strict=True):
                target[first[chosen] + i] = mix(value[chosen], i == 0, i == tokens - 1, 1)
    return spread


def _grades(counts: Counts) -> tuple[Indices, Indices, Indices]:
    """How often a phrase is tagged when it occurs, how sure that share is, and its usual type."""
    tagged, seen = counts[:, :SEEN].sum(axis=1), counts[:, SEEN]
    share = np.digitize(tagged / np.maximum(seen, 1), [1e-9, 0.05, 0.2, 0.4, 0.6, 0.8, 0.99])
    types = np.where(tagged > 0, counts[:, :SEEN].argmax(axis=1), SEEN)
    return share, np.digitize(seen, [1, 2, 4, 12]), types


def _project_features(
    tokens: Tokens, shape: Hashes, names: NameCounts, counted: bool
) -> Iterator[Feature]:
    present = np.full(len(tokens), len(names.keys) > 0)
    found, counts = names.find(tokens, WORD, counted)
    every = np.zeros((len(tokens), SEEN + 1), np.int32)
    every[found.first] = counts
    share, sure, types = _grades(every)
    word = mix(share, sure, shape)
    for value in (
        word,
        mix(share // 3, types, shape),
        mix(shift(word, -1), shape),
        mix(shift(word, 1), shape),
    ):
        yield PROJECT, _only(present, value)
    for kind in (WRITTEN, LOWERED):
        found, counts = names.find(tokens, kind, counted)
        share, sure, types = _grades(counts)
        for chosen in (share > 0, share > 3):
            graded, typed = _spread(
                len(tokens),
                found.first[chosen],
                found.length[chosen],
                mix(share, sure)[chosen],
                mix(types, share // 3)[chosen],
            )
            yield PROJECT, graded
            yield PROJECT, typed
            yield PROJECT, _only(typed > 0, mix(typed, shape))
        for offset in (-1, 1):
            near = shift(typed, offset)
            yield PROJECT, _only(near > 0, mix(near, shape, typed > 0))
            yield PROJECT, _only(typed > 0, mix(typed, shift(shape, offset), near > 0))


def _kb_names(tokens: Tokens, kb: KnowledgeBase) -> list[tuple[int, int, int, int]]:
    """The first token, length, types and fame of each capitalised phrase that names an entity."""
    folded = [fold(word) for word in tokens.vocabulary]
    joins = {index for index, word in enumerate(tokens.vocabulary) if word in set("'’-.")}
    words, phrases = tokens.word.tolist(), []
    for first in np.flatnonzero(tokens.where(_is_capital)).tolist():
        parts = []
        for length, word in enumerate(words[first : first + KB_NAME_TOKENS], 1):
            if folded[word]:
                parts.append(folded[word])
                phrases.append((first, length, " ".join(parts)))
            elif word not in joins:
                break
    named = kb.named({phrase for _, _, phrase in phrases})
    return [
        (first, length, named[phrase][0], int(4 * named[phrase][1]))
        for first, length, phrase in phrases
        if phrase in named
    ]


def _kb_features(tokens: Tokens, shape: Hashes, kb: KnowledgeBase | None) -> Iterator[Feature]:
    found = _kb_names(tokens, kb) if kb else []
    first, length, types, fame = np.array(found, np.intp).reshape(-1, 4).T
    typed, famed = _spread(len(tokens), first, length, types, mix(fame, length.clip(max=3), types))
    yield KB, typed
    yield KB, famed
    for offset in (-1, 1):
        yield KB, _only(typed > 0, mix(typed, shape, shift(shape, offset)))


def _document_features(tokens: Tokens, shape: Hashes) -> Iterator[Feature]:
    """Wider context, and that of the first use of a word, where a name is often introduced."""
    capital = tokens.where(_is_capital)
    _, firsts, word, uses = np.unique(
        mix(tokens.written, tokens.document),
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    first = firsts[word]
    is_first = first == np.arange(len(tokens))
    yield FORM, _only(capital, mix(shape, is_first, uses[word].clip(max=3), shift(shape, 1)))
    yield LEXICAL, _only(capital, mix(tokens.written, is_first))
    for side in (-1, 1):
        yield LEXICAL, _only(capital & ~is_first, shift(tokens.lowered, side)[first])
        yield LEXICAL, mix(shape, shift(tokens.lowered, 3 * side))
        yield FORM, mix(shape, *(shift(shape, side * step) for step in (1, 2, 3)))


def extract(
    tokens: Tokens, names: NameCounts, kb: KnowledgeBase | None, counted: bool = False
) -> Iterator[tuple[int, NDArray[np.int32]]]:
    """Each feature's group, and its row of weights for each token."""
    shape = tokens.hashed(_shape)
    shape[(german_nouns(tokens) | greetings(tokens)) & (shape == digest("Xx"))] = digest("x")
    features = chain(
        _text_features(tokens, shape),
        _project_features(tokens, shape, names, counted),
        _kb_features(tokens, shape, kb),
        _document_features(tokens, shape),
    )
    for number, (group, values) in enumerate(features):
        rows = mix(values, number, 0) >> np.uint64(64 - BITS)
        yield group, rows.astype(np.int32) * (values > 0)


def for_training(
    tokens: Tokens, names: NameCounts, kb: KnowledgeBase | None, most: int
) -> tuple[NDArray[np.int32], Indices]:
    """The feature matrix of the first `most` training tokens, and the group of each column."""
    columns = [(group, rows[:most].copy()) for group, rows in extract(tokens, names, kb, True)]
    return np.stack([rows for _, rows in columns], axis=1), np.array([g for g, _ in columns])
