from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotations.management import base
from annotations.services.projects import archive, projects
from linking.errors import DelicateError
from linking.files import replacing


class Command(base.Command):
    help = "Write a project as one archive: sources, register, members' names and history."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        project, out = projects.named(options["project"]), options["file"]
        if out.exists():
            raise DelicateError(f"{out}: there is already a file of that name.")
        with replacing(out) as draft, draft.open("wb") as file:
            archive.write(project, file, self.progress)
        self.say(f"Wrote {out}.")
