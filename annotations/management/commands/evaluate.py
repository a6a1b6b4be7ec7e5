import json
from argparse import ArgumentParser
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from annotations.formats.tables import eneide
from annotations.management.linking import LinkingCommand
from annotations.models import Project
from annotations.services.register import lookup
from annotations.services.suggestions import corpus
from linking.errors import DelicateError
from linking.evaluation.report import Link, gold_links, outward, report, surfaces
from linking.records import NIL, Document, is_qid
from linking.tables import Table, read_table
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
        _answer_table(options["gold"])
        documents = eneide.read_corpus(options["paragraphs"], options["gold"], warn=self.warn)
        gold = gold_links(documents)
        if not gold:
            raise DelicateError(
                f"{options['gold']}: no row fits a text of {options['paragraphs']}."
            )
        project = self.project(options["project"])
        naming = _Naming(project)
        rows = eneide.read_annotations(options["gold"], {d.id: d.text for d in documents})
        answers = {(r.doc_id, r.start, r.end): r for r in rows if r.mention().answer}
        gold = [naming.of_row(link, answers.get(link.span)) for link in gold]
        seen = None
        if options["train"]:
            seen = {row["surface"] for row in read_table(options["train"], ("surface",))}
        elif project:
            seen = surfaces(corpus.decided_documents(project))
        if options["predictions"]:
            predicted = self._read(options["predictions"], documents, naming)
        else:
            texts = [undecided(document) for document in documents]
            texts = self.detected(project, texts) if options["detect"] else texts
            predicted = [naming.of_link(link) for link in self.link(project, texts, options)]
        figures = report(gold, predicted, seen)
        if options["json"]:
            self.say(json.dumps(figures, indent=2))
            return
        for name, value in figures.items():
            if value is not None:
                shown = f"{value:d}" if isinstance(value, int) else f"{value:.4f}"
                self.say(f"{name:<22}{shown}")

    def _read(self, path: Path, documents: list[Document], naming: "_Naming") -> list[Link]:
        scores = {row.where: row["score"] for row in _answer_table(path)}
        links = []
        for row in eneide.read_annotations(path, {d.id: d.text for d in documents}, warn=self.warn):
            link = naming.of_row(
                Link(row.doc_id, row.start, row.end, row.surface, row.type, NIL), row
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


def _answer_table(path: Path) -> Table:
    table = eneide.open_table(path)
    return table if "entity_id" in table.columns else eneide.open_table(path, "identifier")


class _Naming:
    """Gives each answer one name: an entry of the edition's register, or else a QID or NIL."""

    def __init__(self, project: Project | None) -> None:
        self._project = (
            project if project and project.entities.exclude(source="").exists() else None
        )
        self._entry = cache(self._find)

    def _find(self, text: str) -> str:
        if not (self._project and text) or text == NIL:
            return ""
        found = self._project.entities.by_key([text]).values()
        entries = (*lookup.find(self._project, text), *found)
        return next((entry.key for entry in entries if entry.source), "")

    def of_row(self, link: Link, row: eneide.Annotation | None) -> Link:
        if row is None:
            return link
        known = self._entry(row.entity_id) or self._entry(row.identifier)
        other = outward(row.identifier) if row.identifier else row.entity_id or NIL
        return replace(link, identifier=known or other)

    def of_link(self, link: Link) -> Link:
        declared = self._project and link.entry and not is_qid(link.entry)
        return replace(link, identifier=link.entry if declared else outward(link.identifier))
