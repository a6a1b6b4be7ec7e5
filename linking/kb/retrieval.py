"""Find and score the names of one index that resemble a query.

Each word of the query stands for the indexed words that it equals, begins or resembles. The
names that hold those words are scored roughly, and the best few hundred are then aligned with the
query word by word.
"""

from typing import NamedTuple

import numpy as np

from linking.kb.index import NAME_WORDS, OWN_TYPE, TYPE_BITS, Array, NameIndex, spans
from linking.kb.query import Query
from linking.kb.spelling import likeness, skeleton, stem, trigrams

NAMES_PER_WORD = 8
NAMES_PER_PREFIX = 18
"""How many names are read for a word or a prefix, for each place on the shortlist."""
WORDS_PER_TRIGRAM = 12000
WORDS_COMPARED = 100
WORDS_KEPT = 40

_EXACTNESS = np.array([1.0, 0.9, 0.8])


class Evidence(NamedTuple):
    """One value per name. `Match` explains those that it shares."""

    exact: Array
    words: Array
    covered: Array
    surname: Array
    person_surname: Array
    opening: Array
    best_word: Array
    abbreviation: Array
    acronym: Array
    initials_only: Array
    link_share: Array
    popularity: Array
    same_type: Array
    other_type: Array


# Fitted as a softmax over each surface's names on ENEIDE's training split, then rounded. That
# knowledge base has no link texts, so their weight is set by hand.
WEIGHTS = {
    "exact": 0.2,
    "words": 1.0,
    "covered": 0.4,
    "surname": 0.05,
    "person_surname": 0.12,
    "opening": 0.05,
    "best_word": 0.2,
    "abbreviation": 0.12,
    "acronym": 0.55,
    "initials_only": 0.8,
    "link_share": 0.5,
    "popularity": 0.5,
    "same_type": 0.18,
    "other_type": -0.2,
}
_WEIGHTS = np.array([WEIGHTS[name] for name in Evidence._fields])


class Term(NamedTuple):
    """The indexed words that one word of a query may stand for."""

    low: int
    high: int
    prefix: float
    """What a word from `low` up to `high` is worth: these begin with the query's word."""
    known: bool
    """Whether the word at `low` is the query's word itself."""
    similar: Array
    likeness: Array


def _runs(ordered: Array) -> Array:
    """Where each run of equal values begins."""
    first = np.ones(len(ordered), bool)
    first[1:] = ordered[1:] != ordered[:-1]
    return first.nonzero()[0]


def _best(scores: Array, count: int) -> Array:
    if len(scores) <= count:
        return np.arange(len(scores))
    return np.argpartition(-scores, count)[:count]


def _lookalikes(index: NameIndex, word: str) -> Array:
    """The words that share most trigrams with this one."""
    grams = trigrams([stem(skeleton(word))])[1]
    bounds = zip(
        index.gram_start[grams].tolist(), index.gram_start[grams + 1].tolist(), strict=True
    )
    lists = sorted((index.gram_words[start:end] for start, end in bounds), key=len)
    lists = lists[:3] + [words for words in lists[3:] if len(words) <= WORDS_PER_TRIGRAM]
    found = np.sort(np.concatenate([index.gram_words[:0], *lists]))
    first = _runs(found)
    shared = np.diff(first, append=len(found))
    enough = shared >= (2 if len(lists) > 3 else 1)
    words = found[first[enough]]
    overlap = shared[enough] / (index.word_grams[words] + np.float32(2 * len(grams)))
    return words[_best(overlap, WORDS_COMPARED)]


def expand(index: NameIndex, word: str, cut: bool) -> Term:
    low, high = index.word_range(word)
    similar, alike = np.zeros(0, np.int32), np.zeros(0)
    if len(word) > 3 and not word.isdigit() and len(near := _lookalikes(index, word)):
        alike = likeness(word, index.words[near].astype(str).tolist())
        kept = _best(alike, WORDS_KEPT)
        kept = kept[alike[kept] > 0.2]
        similar, alike = near[kept], alike[kept]
    known = low < high and index.words[low] == word.encode()
    if known:
        other = similar != low
        similar, alike = np.append(similar[other], low), np.append(alike[other], 1.0)
    order = np.argsort(similar)
    prefix = 0.92 if cut else 0.5 if len(word) > 3 else 0.0
    return Term(low, high, prefix, known, similar[order], alike[order])


def _postings(index: NameIndex, term: Term, size: int) -> tuple[Array, Array, Array]:
    """The best-known names that hold the term, with the likeness and weight of the word."""
    positions, lengths = spans(index.word_start, term.similar, NAMES_PER_WORD * size)
    names, alike = index.word_names[positions], np.repeat(term.likeness, lengths)
    weights = np.repeat(index.word_idf[term.similar], lengths)
    if not term.prefix:
        return names, alike, weights
    starts = index.word_start[term.low : term.high + 1]
    begun = index.word_names[starts[0] : starts[-1]]
    share = min(NAMES_PER_PREFIX * size / max(len(begun), 1), 1)
    kept = (begun < int(share * len(index.name_entity))).nonzero()[0]
    words = term.low - 1 + starts.searchsorted((starts[0] + kept).astype(starts.dtype), "right")
    return (
        np.concatenate([names, begun[kept]]),
        np.concatenate([alike, np.full(len(kept), term.prefix)]),
        np.concatenate([weights, index.word_idf[words]]),
    )


def _type_agreement(index: NameIndex, entities: Array, type: str) -> tuple[Array, Array]:
    """Whether each entity has the type, and whether it has only others. Untyped is neither."""
    types = index.types[entities]
    same = (types & TYPE_BITS.get(type, OWN_TYPE if type else 0)) > 0
    return same, ~same & (types > 0) & bool(type)


def _prior(index: NameIndex, names: Array, type: str) -> Array:
    entities = index.name_entity[names]
    same, other = _type_agreement(index, entities, type)
    known = WEIGHTS["popularity"] * index.popularity[entities]
    return known + WEIGHTS["same_type"] * same + WEIGHTS["other_type"] * other


def _shortlist(index: NameIndex, terms: list[Term], weights: Array, type: str, size: int) -> Array:
    postings = [_postings(index, term, size) for term in terms]
    names, columns = np.unique(np.concatenate([p[0] for p in postings]), return_inverse=True)
    found, covered = np.zeros((2, len(terms), len(names)))
    for row, (term, (_, alike, word_idf)) in enumerate(zip(terms, postings, strict=True)):
        own, columns = columns[: len(alike)], columns[len(alike) :]
        np.maximum.at(found[row], own, alike)
        np.maximum.at(covered[row], own, alike * word_idf)
        if term.known and len(terms) > 1:
            # A common word's list was cut, but it still counts in the names that others found.
            holders = index.word_names[index.word_start[term.low] : index.word_start[term.low + 1]]
            if len(holders) > NAMES_PER_WORD * size:
                holds = holders[np.minimum(holders.searchsorted(names), len(holders) - 1)] == names
                found[row, holds], covered[row, holds] = 1, index.word_idf[term.low]
    rough = WEIGHTS["words"] * (weights @ found) + _prior(index, names, type)
    rough += WEIGHTS["covered"] * np.minimum(covered.sum(axis=0) / index.name_weight[names], 1)
    return names[_best(rough, size)]


def _alignment(terms: list[Term], words: Array) -> tuple[Array, Array]:
    """For each term and each word: how well they agree, and whether the term begins the word."""
    alike = np.zeros((len(terms), len(words)))
    begins = np.zeros(alike.shape, bool)
    for row, term in enumerate(terms):
        begins[row] = (words >= term.low) & (words < term.high)
        alike[row] = begins[row] * term.prefix
        if len(term.similar):
            at = np.minimum(term.similar.searchsorted(words), len(term.similar) - 1)
            np.maximum(alike[row], term.likeness[at] * (term.similar[at] == words), out=alike[row])
    return alike, begins


def gather(
    index: NameIndex, query: Query, terms: list[Term], weights: Array, size: int
) -> tuple[Array, Evidence]:
    """About `size` promising names. `weights` holds each query word's share of the whole."""
    equal = index.named(query.words)
    letters = "".join(query.words)
    initials = [word[0] for word, minor in zip(query.words, query.minor, strict=True) if not minor]
    spelt_out = index.with_initials(letters) if query.acronym else equal[:0]
    shortened = index.named(initials) if len(initials) > 3 else equal[:0]
    pools = [equal, spelt_out, shortened]
    pools = [p[_best(_prior(index, p, query.type), size)] if len(p) > size else p for p in pools]
    names = np.unique(np.concatenate([_shortlist(index, terms, weights, query.type, size), *pools]))
    is_equal, is_spelt_out, is_shortened = within = np.zeros((len(pools), len(names)), bool)
    for row, pool in zip(within, pools, strict=True):
        row[names.searchsorted(pool)] = True

    positions, lengths = spans(index.name_start, names, NAME_WORDS)
    words = index.name_words[positions]
    first = np.cumsum(lengths) - lengths
    alike, begins = _alignment(terms, words)
    found = np.maximum.reduceat(alike, first, axis=1)
    used, word_idf = alike.max(axis=0), index.word_idf[words]
    covered = np.add.reduceat(used * word_idf, first) / np.add.reduceat(word_idf, first)
    # One word of a name cannot stand for two of the query: "C. Cantu" is not "Cantu".
    doubled = np.maximum(found.sum(axis=0) - np.add.reduceat(used, first), 0)
    share = np.maximum(weights @ found - doubled * weights.min(), 0)
    skipped = np.maximum(lengths - len(letters), 0)
    acronym = np.maximum(is_spelt_out * query.acronym * 0.95**skipped, is_shortened * 0.7)
    all_begun = np.logical_or.reduceat(begins, first, axis=1).all(axis=0) & (lengths >= len(terms))

    entities = index.name_entity[names]
    surname = alike[-1, first + lengths - 1] * (lengths > 1) * ~is_equal
    same_type, other_type = _type_agreement(index, entities, query.type)
    return names, Evidence(
        exact=is_equal * _EXACTNESS[index.name_kind[names]],
        words=np.where(is_equal, 1, share),
        covered=np.where(is_equal, 1, covered),
        surname=surname,
        person_surname=surname * ((index.types[entities] & TYPE_BITS["PER"]) > 0),
        opening=np.where(is_equal, 1, alike[0, first]),
        best_word=np.where(is_equal, 1, (found * weights[:, None]).max(axis=0) / weights.max()),
        abbreviation=(all_begun & ~is_equal) * (1.0 if any(query.cut) else 0.5),
        acronym=acronym,
        initials_only=acronym * (1 - share) * ~is_equal,
        link_share=is_equal * index.name_links[names] / max(index.name_links[equal].sum(), 1),
        popularity=index.popularity[entities],
        same_type=same_type,
        other_type=other_type,
    )


def score(evidence: Array) -> Array:
    """Blend evidence that is stacked in the order of `Evidence`."""
    return _WEIGHTS @ evidence
