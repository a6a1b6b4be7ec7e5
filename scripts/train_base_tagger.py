"""Rebuild the shipped tagger from the train splits of ENEIDE.

python -m scripts.train_base_tagger ENEIDE_FOLDER KNOWLEDGE_BASE_FOLDER
"""

import argparse
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from annotations.formats.tables.eneide import read_corpus
from linking.detection import crf, gazetteer
from linking.detection.tagger import SHIPPED, Tagger
from linking.detection.training import fit, split
from linking.kb import KnowledgeBase
from linking.records import Document, Mention

# A new project has no names of its own, often no knowledge base, and perhaps another language.
CONFIG = crf.FitOptions(epochs=14, rate=0.07, dropout=0.3, group_dropout=(0, 0.35, 0.7, 0.4))
CONTEXT = 60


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


def train(documents: Sequence[Document], kb: KnowledgeBase) -> crf.Floats:
    swap = NameSubstitution(kb)
    fragments = [fragment for document in documents for fragment in swap.fragments(document)]
    return fit([*documents, *fragments], crf.zero_weights(), kb, CONFIG).weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("eneide", type=Path, help="the folder that holds DZ and AMD")
    parser.add_argument("kb", type=Path, help="a knowledge base not chosen by way of these texts")
    arguments = parser.parse_args()
    kb = KnowledgeBase(arguments.kb)
    if not kb.state().entities:
        parser.error(f"{arguments.kb} holds no knowledge base")
    np.save(gazetteer.FILE, gazetteer.build(kb))
    documents = [
        document
        for folder in (arguments.eneide / "DZ", arguments.eneide / "AMD")
        for document in read_corpus(
            folder / "paragraphs_train.csv", folder / "annotations_train.csv"
        )
    ]
    # Only the weights ship. The counts of names would give away the corpus's words.
    trial = Tagger(train(split(documents)[0], kb))
    Tagger(train(documents, kb), trial=trial).save(SHIPPED)
    print(f"Wrote {SHIPPED} from {len(documents)} documents.")


if __name__ == "__main__":
    main()
