from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from annotations.management import base
from annotations.services.facsimiles import uploads
from annotations.services.projects import projects
from linking.errors import DelicateError


class Command(base.Command):
    help = "Store the images of a folder, to be shown beside the pages that name them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("folder", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        project, folder = projects.named(options["project"]), options["folder"]
        paths = [p for p in sorted(folder.rglob("*")) if uploads.ENDING.search(p.name)]
        if not paths:
            raise DelicateError(f"{folder}: this is no folder with images in it.")
        done = uploads.store(None, project, self._opened(folder, paths))
        for refusal in done.refused:
            self.warn(refusal)
        self.say(f"Images added: {done.added:,}. Replaced: {done.replaced:,}.")

    def _opened(self, folder: Path, paths: list[Path]) -> Iterator[tuple[str, IO[bytes]]]:
        for number, path in enumerate(paths):
            self.progress("Storing images", number, len(paths))
            with path.open("rb") as file:
                yield path.relative_to(folder).as_posix(), file
