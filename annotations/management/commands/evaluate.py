import json
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from annotations.formats.tables import eneide
from annotations.management.linking import LinkingCommand
from annotations.services.suggestions import corpus
from linking.errors import DelicateError
from linking.evaluation.report import Link, gold_links, outward, report, surfaces
from linking.records import Document
from linking.tables import read_table
from linking.training.examples import undecided


class Command(LinkingCommand):
    help = "Score a system, or a file of predictions, against gold annotations."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("gold", type=Path, metavar="GOLD.csv")
        source = parser.add_mutually_exclusive_group()
        source.add_argument(
            "--predictions", type=Path, metavar="OUT.csv", help="score this instead of linking"
        )
        source.add_argument("--detect", action="store_true", help="find the mentions too")
        parser.add_argument(
            "--train",
            type=Path,
            metavar="FILE.csv",
            help="annotations whose surfaces count as seen (default: the project's)",
        )
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        eneide.open_table(options["gold"], "identifier")
        documents = eneide.read_corpus(options["paragraphs"], options["gold"], warn=self.warn)
        gold = gold_links(documents)
        if not gold:
            raise DelicateError(
                f"{options['gold']}: no row fits a text of {options['paragraphs']}."
            )
        project = self.project(options["project"])
        seen = None
        if options["train"]:
            seen = {row["surface"] for row in read_table(options["train"], ("surface",))}
        elif project:
            seen = surfaces(corpus.decided_documents(project))
        if options["predictions"]:
            predicted = self._read(options["predictions"], documents)
        elif options["detect"]:
            predicted = self.link(project, self.detected(project, documents), options)
        else:
            predicted = self.link(project, [undecided(d) for d in documents], options)
        figures = report(gold, predicted, seen)
        if options["json"]:
            self.say(json.dumps(figures, indent=2))
            return
        for name, value in figures.items():
            if value is not None:
                shown = f"{value:d}" if isinstance(value, int) else f"{value:.4f}"
                self.say(f"{name:<22}{shown}")

    def _read(self, path: Path, documents: list[Document]) -> list[Link]:
        scores = {row.where: row["score"] for row in eneide.open_table(path, "identifier")}
        links = []
        for row in eneide.read_annotations(path, {d.id: d.text for d in documents}, warn=self.warn):
            link = Link(
                row.doc_id, row.start, row.end, row.surface, row.type, outward(row.identifier)
            )
            links.append(replace(link, score=self._score(scores[row.where], row.where)))
        return links

    def _score(self, text: str, where: str) -> float | None:
        if not text:
            return None
        try:
            if 0 <= (score := float(text.replace(",", "."))) <= 1:
                return score
        except ValueError:
            pass
        self.warn(f"{where}: the score “{text}” is not a number from 0 to 1. It is left out.")
        return None
