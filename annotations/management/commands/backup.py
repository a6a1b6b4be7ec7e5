from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotations.management import base
from annotations.services.projects import backup


class Command(base.Command):
    help = "Copy the database and the trained models into one file. The server may keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        backup.write(options["file"])
        self.say(f"Wrote {options['file']}.")
