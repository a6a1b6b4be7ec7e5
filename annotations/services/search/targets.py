"""What ticked hits could be linked to."""

from dataclasses import dataclass

from annotations.models import Entity, Project
from annotations.services.register import duplicates, search
from annotations.services.suggestions.suggestions import Candidate

LISTED = 6


@dataclass(frozen=True)
class Target:
    candidate: Candidate
    entry: Entity | None
    """None for a Wikidata item, of which a link would make a new entry."""
    could_be: str = ""
    """The item that follows it in the list, and that this entry may be."""


def named(project: Project, name: str) -> list[Target]:
    """Before each Wikidata item come the entries that it could be, against making a twin."""
    hits = search.search(project, name, limit=LISTED).hits
    entries = project.entities.by_key([hit.id for hit in hits])
    found: dict[str, Target] = {}
    for hit in hits:
        for entry in () if hit.id in entries else duplicates.entries_for_item(project, hit.id):
            found[entry.key] = Target(Candidate.of(entry.record()), entry, hit.label)
        found.setdefault(hit.id, Target(hit, entries.get(hit.id)))
    return list(found.values())
