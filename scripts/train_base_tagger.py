"""Rebuild the shipped tagger from ENEIDE's train splits and the running editions' learning letters.

python -m scripts.train_base_tagger KNOWLEDGE_BASE_FOLDER [--left-out FOLDER]
"""

import argparse
import os
import random
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from annotations.formats.tables.eneide import read_corpus
from benchmarks.common import DATA, start_django
from benchmarks.support import running_editions
from linking.detection import crf, features, gazetteer
from linking.detection.classifier import SpanClassifier
from linking.detection.evidence import Evidence, Resources
from linking.detection.features import Rows
from linking.detection.names import NameCounts
from linking.detection.register import RegisterIndex
from linking.detection.spans import Candidates
from linking.detection.tagger import SHIPPED, Tagger, rounded
from linking.detection.tokens import Indices, Tokens, digest
from linking.detection.training import TrainingSet, sample, split, teaching
from linking.kb import KnowledgeBase
from linking.language import identify
from linking.records import TYPES, Document, Mention

# A new project has no names of its own, often no knowledge base or register, and perhaps another
# language.
CONFIG = crf.FitOptions(epochs=8, rate=0.07, dropout=0.3, group_dropout=(0, 0.3, 0.6, 0.4, 0.35))
CHARACTERS = 900_000
"""Of each corpus at most, so that none outweighs the others."""
COMMON = 80
"""Projects start from features of at least this many documents. A project may hold the very texts
that the tagger learned from, and must not measure itself on what it remembers of them."""
SMALL_PROJECT = 20
CONTEXT = 60

Examples = tuple[crf.Floats, crf.Floats]


class NameSubstitution:
    """Fragments of the corpus with other names in them, at other places in the sentence.

    ENEIDE repeats a few hundred names and hardly ever opens a sentence with one. A tagger would
    learn those names, and miss "Garibaldi sbarcò".
    """

    def __init__(self, kb: KnowledgeBase) -> None:
        self.random = random.Random(0)
        self.names: dict[str, list[str]] = {"PER": [], "LOC": []}
        for entity in kb.base_entities():
            plain = entity.label.istitle() and entity.label.replace(" ", "").isalpha()
            if plain and (entity.types, entity.label.count(" ")) in ((("PER",), 1), (("LOC",), 0)):
                self.names[entity.types[0]].append(entity.label)

    def name(self, type: str) -> str:
        """Half are spliced from two names, since most people in a letter are in no list."""
        words, others = self._drawn(type), self._drawn(type)
        if self.random.random() < 0.5:
            words = [word[:3] + other[2:] for word, other in zip(words, others, strict=True)]
        return " ".join(self.random.choice([words, words[-1:], words[-1:]]))

    def _drawn(self, type: str) -> list[str]:
        """The knowledge base lists the best known first, and those are drawn most."""
        names = self.names[type]
        return names[int(len(names) * self.random.random() ** 4)].split()

    def fragments(self, document: Document) -> Iterator[Document]:
        mentions = sorted(document.mentions, key=lambda mention: mention.start)
        edges = [0, *(edge for m in mentions for edge in (m.start, m.end)), len(document.text)]
        gaps = [document.text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)]
        for mention, before, after in zip(mentions, gaps, gaps[1:], strict=False):
            surface = document.surface(mention)
            if mention.type not in self.names or not surface.istitle() or "." in surface:
                continue
            words, after = before[-CONTEXT:].split(" ")[1:], after[:CONTEXT].rpartition(" ")[0]
            for kept in (len(words), self.random.choice([1, 2] if mention.type == "PER" else [2])):
                opening = self.random.choice(["", "così. "]) + _opened(words[-kept:])
                name = self.name(mention.type)
                placed = Mention(len(opening), len(opening) + len(name), mention.type)
                yield Document(document.id, opening + name + after, (placed,))


def _opened(words: list[str]) -> str:
    text = " ".join(words)
    return text[:1].upper() + text[1:]


@dataclass
class Corpus:
    name: str
    documents: list[Document]
    resources: Resources
    fragments: Sequence[Document] = ()

    def only(self, documents: list[Document]) -> "Corpus":
        ids = {document.id for document in documents}
        fragments = [fragment for fragment in self.fragments if fragment.id in ids]
        return Corpus(self.name, documents, self.resources, fragments)

    @cached_property
    def matrix(self) -> tuple[Indices, Rows, Indices, crf.Floats]:
        """The group and identifiers of each feature, and each token's document and labels."""
        tokens = Tokens([*self.documents, *self.fragments])
        evidence = Evidence(tokens, NameCounts.count(tokens), self.resources, counted=True)
        groups, columns = zip(*features.identifiers(evidence), strict=True)
        numbers = np.array([digest(self.name + d.id) >> 33 for d in tokens.documents])
        wanted = crf.targets(tokens, TYPES)
        return np.array(groups), np.stack(columns), numbers[tokens.document], wanted


def corpus(
    name: str, documents: Sequence[Document], resources: Resources, substitute: bool = False
) -> Corpus:
    """An edition's own types mean nothing to other projects, so their names are left untyped."""
    plain = [
        replace(
            d, mentions=tuple(m if m.type in TYPES else replace(m, type="") for m in d.mentions)
        )
        for d in map(teaching, sample(documents, CHARACTERS))
    ]
    if not substitute or resources.kb is None:
        return Corpus(name, plain, resources)
    swap = NameSubstitution(resources.kb)
    return Corpus(name, plain, resources, [f for d in plain for f in swap.fragments(d)])


def _without_rare(identifiers: Rows, document: Indices, least: int) -> Rows:
    """Values that occur in fewer documents become absent."""
    pairs = np.sort(identifiers.astype(np.int64) << 32 | document)
    values = pairs[np.diff(pairs, prepend=-1) > 0] >> 32
    later = values[least - 1 :]
    kept = np.zeros(2**24, bool)
    kept[later[later == values[: len(later)]] >> 7] = True
    return identifiers * kept[identifiers >> 7]


def train_weights(corpora: Sequence[Corpus], least: int = 2) -> crf.Floats:
    """Each corpus is a project of its own, with its own counts of names and its own register."""
    (groups, *_), tables, documents, labels = zip(*(one.matrix for one in corpora), strict=True)
    document, wanted = np.concatenate(documents), np.concatenate(labels)
    rows = np.empty((len(groups), len(wanted)), np.int32)
    for feature, parts in enumerate(zip(*tables, strict=True)):
        rows[feature] = _without_rare(np.concatenate(parts), document, least) >> features.SPARE_BITS
    every, start = np.ones(len(wanted), bool), crf.zero_weights()
    return rounded(crf.fit(start, rows.T.copy(), groups, wanted, every, CONFIG, lambda _: None))


def _examples(candidates: Candidates, endings: Sequence[str] = ()) -> Examples:
    return candidates.features(), candidates.labels(endings)


def _new_project(
    weights: crf.Floats, documents: Sequence[Document], resources: Resources
) -> Examples:
    untrained = Tagger(weights, SpanClassifier.untrained(1))
    return _examples(untrained.candidates(Tokens(documents), resources))


def foreign_examples(corpus: Corpus, weights: crf.Floats) -> Iterator[Examples]:
    """What the classifier will meet in an edition unlike any that the CRF has learned from.

    That is a new project, with and without a register, then small ones, and then a large one.
    """
    documents = corpus.documents
    yield _new_project(weights, documents[::6], corpus.resources)
    yield _new_project(weights, documents[1::10], Resources(corpus.resources.kb))
    yield _new_project(weights, documents[2::20], Resources())
    for project in (documents[:SMALL_PROJECT], documents[-2 * SMALL_PROJECT :], documents):
        data = TrainingSet(project, corpus.resources)
        yield _examples(data.cross_fit(weights, lambda *_: None)[0], data.endings)


def familiar_examples(corpora: Sequence[Corpus]) -> Iterator[list[Examples]]:
    """For each corpus, what it will meet in new texts like those that the CRF has learned from."""
    halves = [split(one.documents) for one in corpora]
    weights = train_weights([one.only(half[0]) for one, half in zip(corpora, halves, strict=True)])
    for one, (_, held) in zip(corpora, halves, strict=True):
        yield [_new_project(weights, held, resources) for resources in (one.resources, Resources())]


def train_classifier(parts: Iterable[list[Examples]]) -> SpanClassifier:
    table, labels = map(np.concatenate, zip(*chain.from_iterable(parts), strict=True))
    return SpanClassifier.untrained(table.shape[1]).fitted(table, labels, epochs=12, pull=10)


def train(corpora: Sequence[Corpus], left_out: Path | None = None) -> Tagger:
    """Only weights ship. The counts of names would give away the corpora's words."""
    weights, parts = {}, {}
    for one, familiar in zip(corpora, familiar_examples(corpora), strict=True):
        weights[one.name] = train_weights([other for other in corpora if other is not one], COMMON)
        parts[one.name] = [*familiar, *foreign_examples(one, weights[one.name])]
        print(f"{one.name}: {len(one.documents)} documents", flush=True)
    if left_out:
        for name in parts:
            classifier = train_classifier(part for other, part in parts.items() if other != name)
            Tagger(weights[name], classifier).save(left_out / f"{name}.npz")
    classifier = train_classifier(parts.values())
    general = Tagger(train_weights(corpora, COMMON), classifier)
    return Tagger(train_weights(corpora), classifier, trial=general)


def read_corpora(kb: KnowledgeBase) -> Iterator[Corpus]:
    """The editions are imported into a temporary home, so that they are read as a project's are."""
    start_django()
    for name in running_editions.NAMES:
        register, letters = running_editions.for_learning(name)
        usual = Counter(identify(letter.text) for letter in letters).most_common(1)[0][0]
        letters = [replace(d, language=identify(d.text) or usual) for d in letters if d.mentions]
        listed = RegisterIndex.of(entry for entry in register if entry.listed)
        yield corpus(name, letters, Resources(kb, listed))
    for name in ("DZ", "AMD"):
        folder = DATA / "eneide" / name
        texts = read_corpus(folder / "paragraphs_train.csv", folder / "annotations_train.csv")
        yield corpus(name, [replace(d, language="it") for d in texts], Resources(kb), True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kb", type=Path, help="a knowledge base not chosen by way of these texts")
    parser.add_argument(
        "--left-out", type=Path, help="also write a tagger without each corpus here"
    )
    arguments = parser.parse_args()
    kb = KnowledgeBase(arguments.kb)
    if not kb.state().entities:
        parser.error(f"{arguments.kb} holds no knowledge base")
    np.save(gazetteer.FILE, gazetteer.build(kb))
    with tempfile.TemporaryDirectory() as home:
        os.environ.pop("DATABASE_URL", None)
        os.environ["DELICATE_HOME"] = home
        corpora = list(read_corpora(kb))
    train(corpora, arguments.left_out).save(SHIPPED)
    print(f"Wrote {SHIPPED}.")


if __name__ == "__main__":
    main()
