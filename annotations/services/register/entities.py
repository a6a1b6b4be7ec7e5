"""From a candidate's key to an entry of the register."""

import re
from collections.abc import Collection, Iterable

from annotations.models import Entity, Project
from annotations.services.knowledge.base import knowledge_base
from linking import records
from linking.errors import DelicateError

_LOCAL_KEY = re.compile(r"E([0-9]{1,18})")


def surviving(entity: Entity) -> Entity:
    """The entity itself, or the one that it has been merged into."""
    while entity.merged_into:
        entity = entity.merged_into
    return entity


def _local_pks(keys: Iterable[str]) -> list[int]:
    return [int(match[1]) for key in keys if (match := _LOCAL_KEY.fullmatch(key))]


def registered(project: Project, keys: Collection[str]) -> dict[str, Entity]:
    """The register's entries for those keys that have one."""
    found = {}
    if qids := [key for key in keys if records.is_qid(key)]:
        # The oldest entry stays. One that is merged away has given up its QID.
        matches = sorted(project.entities.filter(qid__in=qids), key=lambda entity: -entity.pk)
        found = {entity.qid: entity for entity in matches}
    if pks := _local_pks(keys):
        entries = project.entities.filter(pk__in=pks).select_related("merged_into")
        found |= {Entity.key_of(entity.pk, ""): surviving(entity) for entity in entries}
    return found


def from_record(project: Project, item: records.Entity, type: str = "") -> Entity:
    """An unsaved entry for a Wikidata item, with the given type if the item allows it."""
    return Entity(
        project=project,
        qid=item.id,
        label=item.label,
        description=item.description,
        type=type if type in item.types or not item.types else item.types[0],
        date=item.date or "",
        end_date=item.end_date or "",
    )


def for_key(project: Project, key: str, label: str = "", type: str = "") -> Entity:
    """The entry for a key, made if a QID has none. Call it with the project locked."""
    entity = prospective(project, key, label, type)
    if entity.pk is None:
        entity.save()
    return entity


def prospective(project: Project, key: str, label: str = "", type: str = "") -> Entity:
    """The entry for a key, or else the unsaved one that a link to it would make.

    The label and type serve when the knowledge base lacks the QID.
    """
    key = records.parse_qid(key) or key
    if entity := registered(project, [key]).get(key):
        return entity
    if not records.is_qid(key):
        raise DelicateError(f"“{key}” is neither a Wikidata item nor an entry of the register.")
    item = knowledge_base().get([key]).get(key) or records.Entity(key, label or key)
    if item.id != key:
        return prospective(project, item.id, label, type)
    return from_record(project, item, type)
