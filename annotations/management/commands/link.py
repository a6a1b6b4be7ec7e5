from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotations.formats.tables import eneide
from annotations.management.linking import LinkingCommand
from linking.errors import DelicateError
from linking.files import replacing
from linking.tables import write_table

COLUMNS = (*eneide.ANNOTATION_COLUMNS, "label", "score", "entity_id")


class Command(LinkingCommand):
    help = "Link the names in a table of texts, without storing anything."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--annotations", type=Path, metavar="FILE.csv", help="the mentions (default: detect)"
        )
        parser.add_argument("--out", type=Path, required=True, metavar="OUT.csv")

    def handle(self, *args: Any, **options: Any) -> None:
        paragraphs, annotations, out = options["paragraphs"], options["annotations"], options["out"]
        documents = eneide.read_corpus(paragraphs, annotations, identifiers=False, warn=self.warn)
        if out.is_dir():
            raise DelicateError(f"{out}: this is a folder. --out takes the name of a file.")
        if out.exists() and any(path and out.samefile(path) for path in (paragraphs, annotations)):
            raise DelicateError(f"{out}: the output would replace an input. Choose another name.")
        out.parent.mkdir(parents=True, exist_ok=True)
        project = self.project(options["project"])
        if annotations is None:
            documents = self.detected(project, documents)
        links = self.link(project, documents, options)
        entries = project.entities.by_key({link.entry for link in links}) if project else {}
        own_ids = {key: entry.own_id or entry.key for key, entry in entries.items()}
        rows = (
            (*link.span, link.surface, link.type, link.identifier, link.label, score, entry)
            for link in links
            for score, entry in [(round(link.score or 0.0, 6), own_ids.get(link.entry, ""))]
        )
        with replacing(out) as draft:
            draft.write_bytes(write_table(COLUMNS, rows))
        self.say(f"Linked {len(links):,} mentions into {out}.")
