from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotations.management import base
from annotations.services.projects import archive_reading


class Command(base.Command):
    help = "Make a new project from an archive that export_project wrote."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--name", default="", help="default: the name that it had")
        parser.add_argument(
            "--same-people",
            action="store_true",
            help="accounts here with the members' user names are the same people: admit them",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        project = archive_reading.read(
            options["file"], options["name"], options["same_people"], self.progress
        )
        self.say(f"Imported {project} with {project.documents.count():,} documents.")
