"""The features of each token, hashed to rows of the table of weights."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linking.detection import gazetteer
from linking.detection.evidence import Evidence, tagged_and_seen
from linking.detection.lexicon import word_class
from linking.detection.names import SEEN, STEMMED, WORD, WORD_STEM, WRITTEN, Counts
from linking.detection.register import SURNAME
from linking.detection.tokens import BREAK, Hashes, Indices, Tokens, digest, mix, shift
from linking.text import fold

BITS = 20
"""The table has 2 ** BITS rows. Row 0 stands for an absent feature and stays zero."""
SPARE_BITS = 31 - BITS
"""A feature's identifier has this many more bits than the number of its row."""
FORM, LEXICAL, PROJECT, KB, REGISTER = range(5)
"""Groups of features. Training hides whole groups, so that the tagger can do without them."""

Rows = NDArray[np.int32]
Feature = tuple[int, Hashes]
_AFFIXES = (*(slice(n) for n in (3, 4, 5)), *(slice(-n, None) for n in (1, 2, 3, 4)))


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
    tagged, seen = tagged_and_seen(counts)
    share = np.digitize(tagged / np.maximum(seen, 1), [1e-9, 0.05, 0.2, 0.4, 0.6, 0.8, 0.99])
    typed = counts[:, : SEEN - 1]
    types = np.where(typed.any(axis=1), typed.argmax(axis=1) + 1, 0)
    return share, np.digitize(seen, [1, 2, 4, 12]), types


def _project_features(evidence: Evidence) -> Iterator[Feature]:
    shape = evidence.shape
    present = np.full(len(shape), evidence.names.size > 0)
    share, sure, types = _grades(evidence.word_counts(WORD))
    stem_share, stem_sure, _ = _grades(evidence.word_counts(WORD_STEM))
    word = mix(share, sure, shape)
    for value in (
        word,
        mix(share // 3, types, shape),
        mix(shift(word, -1), shape),
        mix(shift(word, 1), shape),
        mix(stem_share, stem_sure, sure > 0, shape),
    ):
        yield PROJECT, _only(present, value)
    for kind in (WRITTEN, STEMMED):
        found, counts = evidence.counts[kind]
        share, sure, types = _grades(counts)
        for chosen in (share > 0, share > 3):
            graded, typed = _spread(
                len(shape),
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


def _kb_features(evidence: Evidence) -> Iterator[Feature]:
    shape = evidence.shape
    first, length, types, fame = evidence.kb_names.T
    typed, famed = _spread(len(shape), first, length, types, mix(fame, length.clip(max=3), types))
    yield KB, typed
    yield KB, famed
    for offset in (-1, 1):
        yield KB, _only(typed > 0, mix(typed, shape, shift(shape, offset)))


def _register_features(evidence: Evidence) -> Iterator[Feature]:
    shape, type_hash = evidence.shape, cache(lambda type: digest(type) >> 8)
    table = [
        (*match[:3], match.form.part, type_hash(match.form.type)) for match in evidence.matches
    ]
    first, length, closeness, part, types = np.array(table, np.intp).reshape(-1, 5).T
    capitals = np.cumsum(evidence.capital)
    capitals = (capitals[first + length - 1] - capitals[first - 1]).clip(max=2)
    size = np.digitize(length, [2, 3, 5])
    graded, typed, parted = _spread(
        len(shape),
        first,
        length,
        mix(closeness, part, size, capitals),
        mix(types, part > SURNAME, capitals, closeness > 1),
        mix(types, part, closeness, size > 0),
    )
    # Whether the project's other documents know the word, and tag it.
    tagged, seen = tagged_and_seen(evidence.word_counts(WORD_STEM))
    usage = np.digitize((tagged + 0.5) / (seen + 1), [0.05, 0.2, 0.5, 0.51, 0.8])
    usage += 8 * (evidence.names.size > 0)
    listed = typed > 0
    yield REGISTER, graded
    yield REGISTER, typed
    yield REGISTER, _only(listed, mix(parted, shape))
    yield REGISTER, _only(listed, mix(graded, usage))
    yield REGISTER, _only(listed, mix(typed, usage))
    present = np.full(len(shape), bool(evidence.resources.register.types))
    yield REGISTER, _only(present & ~listed, mix(shape, usage))
    for offset in (-1, 1):
        near = shift(typed, offset)
        yield REGISTER, _only(listed, mix(typed, shift(shape, offset), near > 0))
        yield REGISTER, _only(near > 0, mix(near, shape, listed))
        yield REGISTER, _only(listed, mix(typed, shift(evidence.tokens.lowered, offset)))
        yield REGISTER, _only(near > 0, mix(near, evidence.tokens.lowered))
    near_misses = np.where(listed, 0, evidence.near_misses)
    yield REGISTER, _only(near_misses > 0, mix(near_misses, shape))
    yield REGISTER, _only(near_misses > 0, mix(near_misses, usage))
    yield REGISTER, _only(listed, mix(parted, evidence.language))
    joined = _same_entry(evidence)
    yield REGISTER, _only(joined > 0, mix(joined, shape))


def _same_entry(evidence: Evidence) -> Indices:
    """Runs of capitalised words and initials that one entry's names hold, in any order.

    1 marks a token that joins the next, 2 one that joins the last, and 3 both.
    """
    tokens, register = evidence.tokens, evidence.resources.register
    shares = cache(lambda a, b: bool(register.sharing([tokens.folded[a], tokens.folded[b]])))
    places = np.flatnonzero(evidence.capital & tokens.where(lambda word: not word_class(word)))
    near = np.flatnonzero(np.diff(places) <= 3)
    words, joined = tokens.word.tolist(), np.zeros(len(tokens), np.intp)
    for left, right in zip(places[near].tolist(), places[near + 1].tolist(), strict=True):
        if all(words[left:right]) and shares(words[left], words[right]):
            joined[left:right] |= 1
            joined[left + 1 : right + 1] |= 2
    return joined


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


def _language_features(evidence: Evidence) -> Iterator[Feature]:
    """What a capital means depends on the document's language, and on the kind of line."""
    tokens, shape = evidence.tokens, evidence.shape
    kind, own = tokens.hashed(lambda word: word_class(word) or ""), mix(shape, evidence.language)
    yield FORM, mix(own, kind, gazetteer.grades_of(tokens) > 0)
    for side in (-1, 1):
        yield FORM, mix(own, shift(kind, side), shift(shape, side))
    line = np.cumsum(tokens.word == 0)
    width = np.digitize(np.bincount(line)[line], [4, 8, 16, 40])
    lines_before = line - line[tokens.bounds[:-1]][tokens.document]
    place = np.digitize(lines_before, [2, 4, 8])
    yield FORM, mix(shape, kind, width)
    yield FORM, _only(width < 3, mix(shape, place, shift(tokens.word == 0, -1)))
    yield LEXICAL, _only(width < 3, mix(tokens.lowered, place))
    yield LEXICAL, mix(tokens.stems, evidence.capital)


def identifiers(evidence: Evidence) -> Iterator[tuple[int, Rows]]:
    """Each feature's group, and a hash of its value for each token; 0 where it is absent."""
    features = chain(
        _text_features(evidence.tokens, evidence.shape),
        _project_features(evidence),
        _kb_features(evidence),
        _register_features(evidence),
        _document_features(evidence.tokens, evidence.shape),
        _language_features(evidence),
    )
    for number, (group, values) in enumerate(features):
        yield group, (mix(values, number, 0) >> np.uint64(33)).astype(np.int32) * (values > 0)
