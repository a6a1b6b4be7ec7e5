"""Rebuild the re-ranker that ships, from ENEIDE's training splits.

    python scripts/train_base_model.py ENEIDE_FOLDER FULL_KB CONTROL_KB

Each knowledge base is a folder that `build_kb` has finished, vectors included.
"""

import argparse
import sys
from pathlib import Path

from annotations.formats.tables import eneide
from linking.dense.retriever import DenseRetriever
from linking.evaluation.metrics import calibration_error
from linking.kb import KnowledgeBase
from linking.ranking.model import BASE
from linking.training.validation import answers, held_out_scores
from scripts.base_model.simulation import Source
from scripts.base_model.training import train_base


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("eneide", type=Path, help="the folder that holds DZ and AMD")
    parser.add_argument("kb", type=Path, nargs="+", help="the most complete one first")
    parser.add_argument("--out", type=Path, default=BASE)
    options = parser.parse_args()
    corpora = [
        eneide.read_corpus(folder / "paragraphs_train.csv", folder / "annotations_train.csv")
        for folder in (options.eneide / "DZ", options.eneide / "AMD")
    ]
    sources = [Source(KnowledgeBase(path), DenseRetriever(path)) for path in options.kb]
    model, stages = train_base(
        corpora, sources, lambda stage, done, total: print(stage, done, end="\r", file=sys.stderr)
    )
    model.save(options.out)
    for stage, examples in stages.items():
        scores, right = answers(examples, held_out_scores(model.members, examples))
        print(
            f"{stage} projects: {len(right)} held-out mentions, accuracy {right.mean():.3f}, "
            f"calibration error {calibration_error(scores, right):.3f}"
        )


if __name__ == "__main__":
    main()
