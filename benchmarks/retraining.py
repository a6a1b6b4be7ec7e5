"""Retraining the re-ranker on all of ENEIDE train, with the knowledge base in DELICATE_KB."""

import random
import sys
from dataclasses import replace

from annotations.formats.tables import eneide
from benchmarks.common import DATA, peak_megabytes, seconds, start_django
from linking.ranking.model import Model
from linking.training.retraining import train
from scripts.base_model.simulation import misread


def run(scale: int) -> dict[str, float | str]:
    start_django()
    from annotations.services.learning import engine

    linker = engine.linker()
    if not linker.catalogue.kb.state().entities:
        sys.exit("Set DELICATE_KB to a knowledge base that build_kb has made.")
    corpus = [
        document
        for folder in (DATA / "eneide" / "DZ", DATA / "eneide" / "AMD")
        for document in eneide.read_corpus(
            folder / "paragraphs_train.csv", folder / "annotations_train.csv"
        )
    ]
    # Copies are misspelt here and there, so that they bring new names as new texts would.
    chance = random.Random(0)
    documents = corpus + [
        replace(document, id=f"{copy}/{document.id}", text=misread(document, chance))
        for copy in range(1, scale)
        for document in corpus
    ]
    return {
        "decisions": sum(m.answer is not None for d in documents for m in d.mentions),
        "encoder": "yes" if linker.dense else "no",
        "seconds, nothing cached": seconds(lambda: train(linker, documents, (), Model.base())),
        "peak MB": peak_megabytes(),
    }
