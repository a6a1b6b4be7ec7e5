"""Rebuild the shipped tagger from the train splits of ENEIDE.

python -m scripts.train_base_tagger ENEIDE_FOLDER KNOWLEDGE_BASE_FOLDER
"""

import argparse
from pathlib import Path

from annotations.formats.eneide import read_corpus
from linking.detection import crf
from linking.detection.tagger import SHIPPED, Tagger
from linking.detection.training import fit, split
from linking.kb import KnowledgeBase

# A new project has no names of its own, often no knowledge base, and perhaps another language.
SCHEDULE = crf.Schedule(epochs=16, rate=0.07, dropout=0.3, hidden=(0, 0.35, 0.7, 0.4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("eneide", type=Path, help="the folder that holds DZ and AMD")
    parser.add_argument("kb", type=Path, help="a knowledge base not chosen by way of these texts")
    parser.add_argument("--out", type=Path, default=SHIPPED)
    arguments = parser.parse_args()
    kb = KnowledgeBase(arguments.kb)
    if not kb.state().entities:
        parser.error(f"{arguments.kb} holds no knowledge base")
    documents = [
        document
        for folder in (arguments.eneide / "DZ", arguments.eneide / "AMD")
        for document in read_corpus(
            folder / "paragraphs_train.csv", folder / "annotations_train.csv"
        )
    ]
    # Only the weights ship. The counts of names would give away the corpus's words.
    trial = Tagger(fit(split(documents)[0], crf.blank(), kb, SCHEDULE).weights)
    Tagger(fit(documents, crf.blank(), kb, SCHEDULE).weights, trial=trial).save(arguments.out)
    print(f"Wrote {arguments.out} from {len(documents)} documents.")


if __name__ == "__main__":
    main()
