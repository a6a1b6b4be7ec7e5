from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotations.management import base, reporting
from annotations.services.imports import importing
from annotations.services.projects import projects


class Command(base.Command):
    help = "Import names and their links from a table of annotation rows."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--complete", action="store_true", help="the table lists every name of its documents"
        )

    def handle(self, project: str, file: Path, complete: bool, **options: Any) -> None:
        found = projects.named(project)
        report = importing.import_decisions(None, found, file, "", self.progress, complete)
        reporting.tell(self, report)
