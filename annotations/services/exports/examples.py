"""The encoding profile as examples, for the lead to check. Nothing is stored."""

import textwrap
from typing import NamedTuple

from django.db.models import Count

from annotations.formats.core.markup import read_tag
from annotations.formats.core.records import Entry, Pointer, StartTag
from annotations.formats.encoding.ids import IdMaker
from annotations.formats.encoding.profile import (
    EACH_DOCUMENT,
    TypeEncoding,
    filled,
    plain_tag,
    with_pointers,
)
from annotations.formats.tei.entry_shape import EntryShape
from annotations.models import Entity, Project, Status
from annotations.services.exports.neighbours import Neighbours
from annotations.services.imports import profiles

_ITEM = Pointer("wikidata", "Q4115189")
"""Wikidata's sandbox."""
_PERSON = Entry((), "Anna Example", "PER", date="1790", end_date="1851")


class TagExample(NamedTuple):
    opening: str
    name: str
    closing: str


class EntryExample(NamedTuple):
    path: str
    """Empty for each document's own list."""
    markup: str


def tag(project: Project, type: str, encoding: TypeEncoding) -> TagExample:
    """How a name of the type's most used entry would be tagged."""
    # The edition's own links only: an editor's may be hidden for a second opinion.
    linked = project.mentions.filter(type=type, entity__type=type, status=Status.IMPORTED)
    uses = linked.values_list("entity").annotate(n=Count("pk")).order_by("-n", "entity")[:1]
    mention = linked.filter(entity=uses[0][0]).order_by("pk").first() if uses else None
    entity = mention.entity if mention else project.entities.living().filter(type=type).first()
    entity = entity or Entity(label="Example", own_id=IdMaker(()).next(encoding.ids, "Example"))
    home = entity.source or encoding.list.replace("{id}", entity.own_id).removeprefix(EACH_DOCUMENT)
    path = (
        mention.document.path
        if mention
        else project.documents.values_list("path", flat=True).first()
    )
    identifiers = profiles.identifiers_of([entity.pk or 0])[entity.pk or 0]
    values = profiles.placeholders(entity, identifiers, path or "", home=home)
    pattern = encoding.tag or plain_tag(type)
    pointers = filled(pattern, values) or filled(pattern, values | {"wikidata": _ITEM.value})
    start = read_tag(pattern) or StartTag("")
    return TagExample(
        with_pointers(start, pointers),
        mention.surface if mention else entity.label,
        f"</{start.name}>",
    )


def entry(project: Project, type: str, encoding: TypeEncoding) -> EntryExample:
    """What the type's next new entry would look like."""
    label = _PERSON.label if type == "PER" else "Example"
    id = IdMaker(set(project.entities.values_list("own_id", flat=True))).next(encoding.ids, label)
    dates = (_PERSON.date, _PERSON.end_date) if type == "PER" else (None, None)
    kinds = (
        project.entities.filter(type=type)
        .exclude(source="")
        .values_list("declared__kind", flat=True)
    )
    new = Entry((Pointer("local", id), _ITEM), label, type, (), *dates, kind=kinds.first() or "")
    in_register = encoding.list != EACH_DOCUMENT
    nearby = Neighbours(project)
    shape = EntryShape(type, nearby.entries(new, in_register), with_qids=nearby.with_qids)
    markup = shape.markup(new, id, "\n")
    first, _, rest = markup.partition("\n")
    path = encoding.list.replace("{id}", id) if in_register else ""
    return EntryExample(path, f"{first}\n{textwrap.dedent(rest)}".strip())
