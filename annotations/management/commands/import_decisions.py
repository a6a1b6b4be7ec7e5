from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotations.management import base, reporting
from annotations.services.imports import importing
from annotations.services.projects import projects


class Command(base.Command):
    help = "Import names and their links from a CSV file of ENEIDE annotation rows."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("file", type=Path)

    def handle(self, project: str, file: Path, **options: Any) -> None:
        found = projects.named(project)
        reporting.tell(self, importing.import_decisions(None, found, file, progress=self.progress))
