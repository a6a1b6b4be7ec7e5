"""A small project to try things on.

Its entities go in its own register, so that it needs no download and leaves the knowledge base
of real projects alone.
"""

from pathlib import Path

from django.db import transaction

from annotations.services.imports import importing
from annotations.services.jobs import jobs, kinds
from annotations.services.projects import projects
from annotations.services.register import entities
from linking import records
from linking.kb import lists
from linking.tables import ignore

NAME = "Demo (sample texts)"
FOLDER = Path(__file__).resolve().parents[2] / "demo"


def items() -> list[records.Entity]:
    return list(lists.entities_of(lists.csv_records(FOLDER / "entities.csv", ignore), str, ignore))


@transaction.atomic
def create() -> None:
    """Make the project, unless it is there."""
    if projects.find(NAME):
        return
    project = projects.create(None, NAME)
    for item in items():
        entry = entities.from_record(project, item)
        entry.aliases, entry.listed = list(item.aliases), True
        entry.save()
    importing.import_paths(None, project, [FOLDER / "texts"])
    project.documents.update(detected=True)
    jobs.enqueue(kinds.Suggest(), project)
