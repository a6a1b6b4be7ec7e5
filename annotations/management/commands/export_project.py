from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from annotations.management import base
from annotations.services import archive, projects
from linking.errors import DelicateError


class Command(base.Command):
    help = "Write a project as one archive: sources, register, members' names and history."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        project, out = projects.find(options["project"]), options["file"]
        if project is None:
            raise DelicateError(f"There is no project called “{options['project']}”.")
        if out.exists():
            raise DelicateError(f"{out}: there is already a file of that name.")
        with TemporaryDirectory(dir=out.parent) as folder:
            with (draft := Path(folder, "draft")).open("wb") as file:
                archive.write(project, file, self.progress)
            draft.replace(out)
        self.say(f"Wrote {out}.")
