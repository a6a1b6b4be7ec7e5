from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotations.management import base
from annotations.services.exports import exporting
from annotations.services.projects import projects
from linking.errors import DelicateError


class Command(base.Command):
    help = "Write the edition with its links, its register, its encoding profile, or a corpus."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--format", required=True, choices=exporting.FORMATS)
        parser.add_argument("--out", required=True, type=Path, metavar="DIR")
        parser.add_argument(
            "--length-filter",
            action="store_true",
            help="leave unusually short and long texts out of a corpus",
        )

    def handle(
        self, project: str, format: str, out: Path, length_filter: bool, **options: Any
    ) -> None:
        found = projects.named(project)
        if not found.documents.exists():
            self.warn(f"The project “{found}” has no documents.")
        result = exporting.to_folder(None, found, format, Path(out), length_filter, self.progress)
        changed = f" Changed since their import: {result.changed:,}." * (
            format in exporting.EDITIONS
        )
        self.say(f"Files exported to {out}: {result.files:,}.{changed}")
        for path in result.removed:
            self.say(f"Removed {path}: an earlier export made it, and it is no longer needed.")
        if format == "csv":
            for path in found.documents.filter(current__length=0).values_list("path", flat=True):
                self.warn(f"{path} has no text, and so no row in paragraphs.csv.")
        for note in result.notes:
            self.warn(note)
        if result.problems:
            raise DelicateError("\n".join(result.problems))
