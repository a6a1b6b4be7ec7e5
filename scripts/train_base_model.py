"""Rebuild the re-ranker and the context encoder that ship.

    python -m scripts.train_base_model FULL_KB CONTROL_KB [--left-out FOLDER]

They learn from ENEIDE's training splits and the running editions' letters for learning. Each
knowledge base is a folder that `build_kb` has finished, vectors included.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.common import start_django
from benchmarks.support import corpora, running_editions
from linking.candidates.headings import expanded
from linking.dense import context
from linking.dense.retriever import DenseRetriever
from linking.kb import KnowledgeBase
from linking.ranking.model import BASE
from linking.records import Document, Entity
from scripts.base_model import ablation, training
from scripts.base_model.context import Corpus, train_context
from scripts.base_model.editions import edition_episodes
from scripts.base_model.simulation import Episode, Source, episodes, invented_episodes


def _eneide(documents: list[Document], sources: list[Source], seed: int) -> Iterator[Episode]:
    return (episode for episode in episodes(documents, sources, seed) if episode.truth)


def _named(kb: KnowledgeBase, documents: list[Document]) -> dict[str, Entity]:
    return kb.get({m.answer for document in documents for m in document.mentions if m.answer})


def rebuild(kbs: list[Path], left_out: Path | None, cache: Path) -> None:
    retrievers = [DenseRetriever(path, cache=cache) for path in kbs]
    sources = [Source(KnowledgeBase(p), d) for p, d in zip(kbs, retrievers, strict=True)]
    texts: dict[str, Corpus] = {}
    projects = {"invented": partial(invented_episodes, sources)}
    for name in running_editions.NAMES:
        register, letters = running_editions.for_learning(name)
        texts[name] = letters, {entry.id: expanded(entry) for entry in register}
        projects[name] = partial(edition_episodes, register, letters, sources)
    for seed, name in enumerate(("DZ", "AMD")):
        documents = corpora.of_eneide(name, "train")
        texts[name] = documents, _named(sources[0].kb, documents)
        projects[name] = partial(_eneide, documents, sources, seed)
    encoder = retrievers[0].encoder
    train_context(encoder, list(texts.values())).save(context.SHIPPED)
    examples = training.describe(projects)
    model = training.train_base(examples)
    model.save(BASE)
    print(training.summary(model, examples))
    groups = {"Editions": running_editions.NAMES, "ENEIDE": ("DZ", "AMD")}
    print(ablation.table(examples.second, groups))
    for name in running_editions.NAMES if left_out else ():
        folder, others = Path(left_out or ""), [t for key, t in texts.items() if key != name]
        train_context(encoder, others).save(folder / f"context-{name}.npz")
        training.train_without(name, examples).save(folder / f"ranker-{name}.npz")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kb", type=Path, nargs="+", help="the most complete one first")
    parser.add_argument("--left-out", type=Path, help="a folder for models without each edition")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["DELICATE_HOME"] = home
        os.environ.pop("DATABASE_URL", None)
        start_django()
        rebuild(options.kb, options.left_out, Path(home))


if __name__ == "__main__":
    main()
