"""From a candidate's key to an entry of the register."""

from annotations.models import Entity, EntityType, Project
from annotations.services.knowledge.base import knowledge_base
from linking import records
from linking.errors import DelicateError


def from_record(project: Project, item: records.Entity, type: str = "") -> Entity:
    """An unsaved entry for a Wikidata item, with the given type if the item allows it."""
    # Wikidata knows nothing of a project's own types.
    contradicted = item.types and type not in item.types and type in ("", *EntityType.values)
    return Entity(
        project=project,
        qid=item.id,
        label=item.label,
        description=item.description,
        type=item.types[0] if contradicted else type,
        date=item.date or "",
        end_date=item.end_date or "",
    )


def prospective(project: Project, key: str, label: str = "", type: str = "") -> Entity:
    """The entry for a key, or else the unsaved one that a link to it would make.

    The label and type serve when the knowledge base lacks the QID.
    """
    key = records.parse_qid(key) or key
    if entity := project.entities.by_key([key]).get(key):
        return entity
    if not records.is_qid(key):
        raise DelicateError(f"“{key}” is neither a Wikidata item nor an entry of the register.")
    item = knowledge_base().get([key]).get(key) or records.Entity(key, label or key)
    if item.id != key:
        return prospective(project, item.id, label, type)
    return from_record(project, item, type)
