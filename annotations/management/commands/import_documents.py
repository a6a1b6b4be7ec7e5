from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotations.management import base, reporting
from annotations.services.imports import importing
from annotations.services.projects import projects


class Command(base.Command):
    help = "Import TEI, HTML, text, registers and CSV tables of texts or of titles and dates."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("paths", nargs="+", type=Path, help="files, folders and zips")
        parser.add_argument(
            "--replace",
            action="store_true",
            help="let a different text take the place of the document that has its path",
        )

    def handle(self, project: str, paths: list[Path], replace: bool, **options: Any) -> None:
        found = projects.find_or_create(project)
        report = importing.import_paths(None, found, map(Path, paths), replace, self.progress)
        reporting.tell(self, report)
