"""Rebuild the tables of docs/linking.md: every system on the development sets.

    python scripts/accuracy_table.py DATA_FOLDER FULL_KB CONTROL_KB

Each knowledge base is a folder that `build_kb` has finished, vectors included. The language
model gets a row when DELICATE_LLM names one.
"""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from annotations.formats.tables import eneide
from linking.candidates.memory import Memory
from linking.dense.retriever import DenseRetriever
from linking.evaluation.baseline import most_frequent
from linking.evaluation.report import Report, gold_links, predicted_links, report, surfaces
from linking.kb import KnowledgeBase
from linking.linker import Linker
from linking.ranking.model import Model
from linking.records import Document
from linking.systems import System
from linking.systems.registry import open_system
from linking.training.examples import undecided
from linking.training.retraining import train

PAGE = Path(__file__).resolve().parents[1] / "docs" / "linking.md"
SETS = {"DZ": "eneide/DZ", "AMD": "eneide/AMD", "MHERCL": "mhercl"}
OURS = "**DELICATE**"
MEASURES = {
    "Accuracy": "accuracy",
    "Macro accuracy over types": "accuracy_macro",
    "Accuracy on surfaces unseen in train": "accuracy_unseen",
    "Accuracy on NIL": "accuracy_nil",
    "Recall at 8 candidates": "recall_at_8",
    "Share answerable at 98% precision": "answerable_at_98",
    "Calibration error, 10 bins": "calibration_error",
    "Point-biserial correlation": "point_biserial",
}
Corpora = dict[str, list[Document]]
Rows = Iterator[tuple[str, str, System]]
"""A row's label, a development set and the system for it."""


def read(data: Path, name: str, split: str) -> list[Document]:
    folder = data / SETS[name]
    return eneide.read_corpus(
        folder / f"paragraphs_{split}.csv", folder / f"annotations_{split}.csv"
    )


def ours(linker: Linker, decided: list[Document], retrain: bool) -> System:
    model = Model.base()
    if retrain and decided and (result := train(linker, decided, (), model)).promoted:
        model = result.model
    return partial(linker.suggest, memory=Memory(decided), model=model, explain=False)


def paper_systems(kb: KnowledgeBase, dense: DenseRetriever, training: Corpora) -> Rows:
    paper = partial(open_system, kb=kb, dense=dense, ours=ours(Linker(kb, dense), [], False))
    systems = {"Bi-encoder alone": paper("bi-encoder"), "C-BLINK": paper("c-blink")}
    if model := os.environ.get("DELICATE_LLM"):
        systems[f"Bi-encoder and {model}"] = paper("llm")
    for corpus, name, decided in (
        ("DZ", "published-dz", training["DZ"]),
        ("AMD", "published-amd", training["AMD"]),
        ("both", "published-all", training["DZ"] + training["AMD"]),
    ):
        systems[f"As published, trained on {corpus}"] = paper(name, training=decided)
    for name, decided in training.items():
        yield "Most frequent earlier link", name, partial(most_frequent, Memory(decided))
        yield from ((label, name, system) for label, system in systems.items())


def our_systems(kb: KnowledgeBase, dense: DenseRetriever, training: Corpora) -> Rows:
    linker, by_name = Linker(kb, dense), Linker(kb)
    for name, decided in training.items():
        yield "DELICATE without the encoder", name, ours(by_name, decided, retrain=True)
        yield "DELICATE before retraining", name, ours(linker, decided, retrain=False)
        yield OURS, name, ours(linker, decided, retrain=True)


def measure(rows: Rows, data: Path, training: Corpora) -> Iterator[tuple[str, Report]]:
    development = {name: read(data, name, "dev") for name in training}
    for label, name, system in rows:
        texts = [undecided(document) for document in development[name]]
        links = predicted_links(texts, system(texts))
        figures = report(gold_links(development[name]), links, surfaces(training[name]) or None)
        print(name, label, cell(figures, "accuracy"), file=sys.stderr)
        yield label, figures


def table(corner: str, columns: list[str], rows: dict[str, list[str]]) -> str:
    lines = [[corner, *columns], ["---", *["---:"] * len(columns)]]
    lines += [[label, *cells] for label, cells in rows.items()]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def cell(figures: Report, measure: str) -> str:
    if (value := figures[measure]) is None:
        return ""
    return (
        f"{value:.3f}"
        if measure in ("calibration_error", "point_biserial")
        else f"{100 * value:.1f}"
    )


def write_tables(measured: list[tuple[str, Report]]) -> None:
    results: dict[str, list[Report]] = {}
    for label, figures in measured:
        results.setdefault(label, []).append(figures)
    columns = [f"{name}{suffix}" for suffix in ("", ", control") for name in SETS]
    accuracy = {label: [cell(r, "accuracy") for r in row] for label, row in results.items()}
    detail = {label: [cell(r, key) for r in results[OURS]] for label, key in MEASURES.items()}
    tables = f"{table('Accuracy, %', columns, accuracy)}\n{table('DELICATE', columns, detail)}"
    marked = re.compile(r"(?<=<!-- tables -->\n).*(?=<!-- end of tables -->)", re.DOTALL)
    PAGE.write_text(marked.sub(lambda _: tables, PAGE.read_text("utf-8")), "utf-8")
    print(tables)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in "data", "full", "control":
        parser.add_argument(argument, type=Path)
    options = parser.parse_args()
    training = {name: read(options.data, name, "train") for name in ("DZ", "AMD")} | {"MHERCL": []}
    measured: list[tuple[str, Report]] = []
    with tempfile.TemporaryDirectory() as cache:
        for path in options.full, options.control:
            kb, dense = KnowledgeBase(path), DenseRetriever(path, cache=Path(cache))
            for systems in paper_systems, our_systems:
                measured += measure(systems(kb, dense, training), options.data, training)
    write_tables(measured)


if __name__ == "__main__":
    main()
