"""Candidate spans, and the features by which the span classifier judges each as a whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linking.detection import crf
from linking.detection.crf import ALONE, FIRST, LAST, Floats
from linking.detection.endings import ending_of
from linking.detection.evidence import Evidence, tagged_and_seen
from linking.detection.lexicon import CLASSES, word_class
from linking.detection.names import STEMMED, WORD, WORD_STEM, WRITTEN
from linking.detection.register import EXACT, HEAD, WHOLE
from linking.detection.tokens import BREAK, Indices, digest, mix
from linking.records import TYPES, Mention

LEAST_PROBABILITY = 0.01
"""Under the CRF. Listed and well-known names are candidates whatever it says."""
_QUOTES = set('"«»„“”‚‘›‹')
_LONGEST = 1024

Column = NDArray[Any]


def _logit(probability: Column) -> Column:
    clipped = probability.clip(1e-4, 1 - 1e-4)
    return np.log(clipped / (1 - clipped)) / 3


def _codes(first: Indices, length: Indices) -> Indices:
    return first * _LONGEST + length.clip(max=_LONGEST - 1)


@dataclass(frozen=True)
class Candidates:
    evidence: Evidence
    marginals: Floats
    """Of the CRF, for each token."""
    first: Indices
    length: Indices

    @classmethod
    def find(cls, evidence: Evidence, marginals: Floats) -> "Candidates":
        listed = [m[:2] for m in evidence.matches if evidence.capital[m.first] or m.length > 2]
        pairs = np.array([*crf.spans(marginals, LEAST_PROBABILITY), *listed], np.intp)
        found, counts = evidence.counts[STEMMED]
        tagged, seen = tagged_and_seen(counts)
        known = _codes(found.first, found.length)[tagged > 0.2 * seen]
        codes = np.unique(np.concatenate([_codes(*pairs.reshape(-1, 2).T), known]))
        first, length = np.divmod(codes, _LONGEST)
        breaks = np.cumsum(evidence.tokens.word == 0)
        whole = breaks[first + length - 1] == breaks[first - 1]
        return cls(evidence, marginals, first[whole], length[whole])

    @property
    def last(self) -> Indices:
        return self.first + self.length - 1

    def mean(self, values: Column) -> Column:
        """Over the tokens of each candidate."""
        sums = np.cumsum(values, dtype=float)
        return (sums[self.last] - sums[self.first - 1]) / self.length

    def at(self, first: Indices, length: Indices, values: Column) -> Column:
        """For each candidate, the value of the phrase with exactly its span, or zeros."""
        codes, own = _codes(first, length), _codes(self.first, self.length)
        spread = np.zeros((len(own), *values.shape[1:]), values.dtype)
        present = np.isin(codes, own)
        spread[np.searchsorted(own, codes[present])] = values[present]
        return spread

    @cached_property
    def probability(self) -> Floats:
        return crf.span_probabilities(self.marginals, self.first, self.last)

    @cached_property
    def type_shares(self) -> Column:
        shares = np.stack([self.mean(column) for column in self.marginals[:, 4:].T], axis=1) + 1e-12
        return shares / shares.sum(axis=1, keepdims=True)

    @cached_property
    def listed(self) -> Indices:
        """The closeness, part and number of entries of the register's form, and the match's row."""
        matches = self.evidence.matches
        rows = [(*m[:3], m.form.part, m.form.entries, row) for row, m in enumerate(matches)]
        table = np.array(rows, np.intp).reshape(-1, 6)
        return self.at(table[:, 0], table[:, 1], table[:, 2:])

    def offsets(self, endings: Sequence[str]) -> list[tuple[int, int, int]]:
        """The document, start and end of each, without an ending that the project leaves out."""
        tokens, register = self.evidence.tokens, self.evidence.resources.register
        columns = tokens.document[self.first], tokens.start[self.first], tokens.end[self.last]
        return [
            (d, start, end - len(ending_of(tokens.documents[d].text[start:end], endings, register)))
            for d, start, end in zip(*(column.tolist() for column in columns), strict=True)
        ]

    def labels(self, endings: Sequence[str]) -> Floats:
        """1 for each that is exactly a mention of its document."""
        documents = enumerate(self.evidence.tokens.documents)
        true = {(index, m.start, m.end) for index, d in documents for m in d.mentions}
        return np.array([span in true for span in self.offsets(endings)], np.float32)

    def mentions(self, probabilities: Floats, endings: Sequence[str]) -> list[list[Mention]]:
        """For each document, the likeliest first."""
        found: list[list[Mention]] = [[] for _ in self.evidence.tokens.documents]
        offsets, types = self.offsets(endings), self._types()
        for index in np.argsort(-probabilities, kind="stable").tolist():
            document, start, end = offsets[index]
            confidence = float(probabilities[index])
            found[document].append(Mention(start, end, types[index], confidence=confidence))
        return found

    def _types(self) -> list[str]:
        """A name that the register has in full takes its entry's type, and others the CRF's."""
        guessed = [self.evidence.names.types[column] for column in self.type_shares.argmax(axis=1)]
        for index, (closeness, part, _, row) in enumerate(self.listed.tolist()):
            if closeness == EXACT and part == WHOLE:
                guessed[index] = self.evidence.matches[row].form.type or guessed[index]
        return guessed

    def features(self) -> Floats:
        """The first column is the CRF's own opinion."""
        groups = (_crf_features, _form_features, _count_features, _register_features, _repeats)
        columns = [column for group in groups for column in group(self)]
        return np.stack(columns, axis=1, dtype=np.float32)


def _crf_features(spans: Candidates) -> Iterator[Column]:
    marginals, first, last = spans.marginals, spans.first, spans.last
    inside = marginals[:, :4].sum(axis=1)
    yield _logit(spans.probability)
    yield spans.probability
    yield _logit(marginals[first, FIRST] + marginals[first, ALONE])
    yield _logit(marginals[last, LAST] + marginals[last, ALONE])
    yield _logit(spans.mean(inside))
    yield spans.mean(inside) - spans.probability
    yield from (inside[place] for place in (first - 1, first, last, last + 1))
    yield from spans.type_shares[:, : len(TYPES)].T
    rival = np.zeros(len(inside), np.float32)
    for end in (first, last):
        np.maximum.at(rival, end, spans.probability)
    yield from (rival[end] - spans.probability for end in (first, last))


def _form_features(spans: Candidates) -> Iterator[Column]:
    evidence, tokens, first, last = spans.evidence, spans.evidence.tokens, spans.first, spans.last
    yield np.log(spans.length)
    yield spans.length == 1
    yield np.log(tokens.end[last] - tokens.start[first]) - 2
    yield spans.mean(evidence.capital)
    yield spans.mean(tokens.where(lambda word: word in ",;:.()"))
    yield spans.mean(tokens.where(str.isupper))
    yield tokens.start[first] == tokens.end[first - 1]
    yield tokens.end[last] == tokens.start[last + 1]
    quote = tokens.where(_QUOTES.__contains__)
    yield quote[first - 1] & quote[last + 1]
    flags = (
        evidence.capital,
        evidence.capital & (evidence.shape == digest("x")),
        quote,
        tokens.where(lambda word: word == BREAK),
        tokens.where(lambda word: word in ".!?"),
        tokens.where(lambda word: word in "-'’"),
        tokens.where(str.isdigit),
    )
    for place in (first - 1, first, last, last + 1):
        yield from (flag[place] for flag in flags)
    classes = tokens.hashed(lambda word: word_class(word) or "")
    for name in CLASSES:
        yield from (classes[place] == digest(name) for place in (first - 1, first, last + 1))
    yield tokens.share_at(~evidence.capital)[first]
    yield evidence.language[first] == digest("de")
    line = np.cumsum(tokens.word == 0)
    yield np.log(np.bincount(line)[line[first]]) / 2 - 2
    yield np.log(first - tokens.bounds[tokens.document[first]]) / 2 - 2
    yield np.log(tokens.bounds[tokens.document[first] + 1] - last) / 2 - 2


def _count_features(spans: Candidates) -> Iterator[Column]:
    evidence = spans.evidence
    yield np.full(len(spans.first), np.log1p(evidence.names.size / 2000) / 3)
    for kind in (WRITTEN, STEMMED):
        found, counts = evidence.counts[kind]
        tagged, seen = tagged_and_seen(spans.at(found.first, found.length, counts))
        yield from (
            np.log1p(tagged) / 2,
            np.log1p((seen - tagged).clip(0)) / 2,
            tagged / (seen + 0.5),
        )
    for kind in (WORD, WORD_STEM):
        tagged, seen = tagged_and_seen(evidence.word_counts(kind))
        share, untagged = tagged / (seen + 0.5), np.log1p((seen - tagged).clip(0)) / 3
        for values in (share, untagged):
            yield spans.mean(values)
            yield from (
                values[at] for at in (spans.first - 1, spans.first, spans.last, spans.last + 1)
            )
    first, length, _, fame = evidence.kb_names.T
    yield spans.at(first, length, np.ones(len(first)))
    yield spans.at(first, length, fame / 3)


def _register_features(spans: Candidates) -> Iterator[Column]:
    evidence, tokens = spans.evidence, spans.evidence.tokens
    register = evidence.resources.register
    closeness, part, entries, _ = spans.listed.T
    yield np.full(len(part), np.log1p(len(register.types) / 100) / 4)
    yield from (closeness == grade for grade in range(1, EXACT + 1))
    yield from (part == grade for grade in range(1, WHOLE + 1))
    yield np.log1p(entries) / 2
    yield (part >= HEAD) * np.log(spans.length)
    near_misses = evidence.near_misses
    for grades in (
        near_misses > 0,
        (near_misses - 1) % 3,
        (near_misses - 1) % 6 > 2,
        near_misses > 6,
    ):
        yield from (((near_misses > 0) * grades)[at] for at in (spans.first, spans.last))
    # A longer listed name that overlaps it is a rival.
    longest = np.zeros(len(tokens))
    for match in sorted(evidence.matches, key=lambda match: match.length):
        longest[match.first : match.first + match.length] = match.length
    for place in (spans.first, spans.last):
        yield from (longest[place] > spans.length, longest[place] > 0)
    content = evidence.capital & tokens.where(lambda word: not word_class(word))
    words = np.where(content, tokens.word, 0).tolist()

    @cache
    def shared(phrase: tuple[int, ...]) -> tuple[float, bool]:
        """Whether one entry has all these words, and whether it is a person's."""
        found = register.sharing([tokens.folded[word] for word in phrase if word])
        return bool(found) * len(set(phrase) - {0}) ** 0.5, any(
            register.types[entry] == "PER" for entry in found
        )

    for before, after in ((0, 0), (1, 0), (0, 1)):
        edges = zip((spans.first - before).tolist(), (spans.last + after + 1).tolist(), strict=True)
        yield from np.array([shared(tuple(words[a:b])) for a, b in edges]).reshape(-1, 2).T


def _repeats(spans: Candidates) -> Iterator[Column]:
    """What the CRF makes of the same words elsewhere in the document."""
    tokens = spans.evidence.tokens
    inside = spans.marginals[:, :4].sum(axis=1)
    phrases = mix(tokens.stems[spans.first], tokens.stems[spans.last], spans.length)
    for keys, values, own in (
        (mix(phrases, tokens.document[spans.first]), spans.probability, slice(None)),
        (mix(tokens.stems, tokens.document, spans.evidence.capital), inside, spans.last),
    ):
        group = np.unique(keys, return_inverse=True)[1]
        others = np.bincount(group)[group] - 1
        yield np.log1p(others[own]) / 2
        yield ((np.bincount(group, values)[group] - values + 0.1) / (others + 0.2))[own] - 0.5
