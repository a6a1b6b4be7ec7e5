"""Whether a Wikidata item that an editor has chosen could be an entry that the register has."""

from collections.abc import Collection
from dataclasses import dataclass

from annotations.models import Entity, Mention, Project
from annotations.services.register import duplicates, entities, fields
from annotations.services.suggestions import suggestions
from linking import records


@dataclass(frozen=True)
class Option:
    entry: Entity
    current: bool
    """The name is linked to it now."""
    doubt: str


@dataclass(frozen=True)
class Question:
    item: Entity
    """The unsaved entry that the link would make."""
    options: list[Option]


def question(project: Project, mentions: Collection[Mention], key: str) -> Question | None:
    """What to ask before a link to `key` makes a new entry. Usually nothing."""
    if not records.is_qid(key) or project.entities.by_key([key]) or not mentions:
        return None
    first = next(iter(mentions))
    item = entities.prospective(project, key, first.surface, first.type)
    if item.pk:
        return None
    current = [m.entity for m in mentions if m.entity and not m.entity.qid]
    offers = suggestions.offers(project, list(mentions)).values()
    offered = {candidate.id for offer in offers for candidate in offer.candidates}
    entries = dict.fromkeys([*current, *duplicates.entries_for_item(project, key, offered)])
    options = [Option(entry, entry in current, fields.doubt(key, entry.type)) for entry in entries]
    return Question(item, options) if options else None
