"""A project's encoding profile: learning it from what is stored, and the lead's corrections."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from django.contrib.auth.models import User
from django.db.models import QuerySet

from annotations.formats.core.entity_types import type_in
from annotations.formats.core.flow import merged
from annotations.formats.core.pointers import address, relative
from annotations.formats.core.records import Pointer
from annotations.formats.encoding import learning, profile
from annotations.formats.encoding.profile import Profile, TypeEncoding
from annotations.models import (
    Document,
    DocumentVersion,
    Entity,
    EntityType,
    Identifier,
    Mention,
    Project,
    Role,
)
from annotations.models.encoding import EncodingProfile, entity_types, type_label
from annotations.models.register import Declaration
from annotations.services.accounts import access
from annotations.services.database import bulk
from annotations.services.jobs import jobs, kinds
from annotations.services.register.lookup import AUTHORITIES, PUBLIC
from linking.errors import DelicateError
from linking.sequences import chunks

NAMES_TO_LEARN_FROM = 20_000
DOCUMENTS_TO_LEARN_FROM = 1000
PARTS_OFFERED = 20


def _row(project: Project) -> EncodingProfile:
    return EncodingProfile.objects.filter(project=project).first() or EncodingProfile(
        project=project
    )


def _in_force(row: EncodingProfile) -> Profile:
    return msgspec.convert(row.learned, Profile).corrected(row.corrections)


def of(project: Project) -> Profile:
    """The profile in force: what was learned, with the lead's corrections."""
    return _in_force(_row(project))


def placeholders(
    entity: Entity, identifiers: Sequence[Identifier], path: str, id: str = "", home: str = ""
) -> dict[str, str]:
    """What an entry gives for each placeholder of a tag in the file at `path`.

    `id` and `home`, the file that declares it, take the place of those that it has.
    """
    values = {"wikidata": entity.qid}
    for row in reversed(identifiers):
        if row.scheme in AUTHORITIES:
            values[row.scheme] = row.value
        if row.scheme in PUBLIC and (row.scheme != "uri" or not values.keys() & set(AUTHORITIES)):
            spelled = "://" in row.spelling and " " not in row.spelling
            values["authority"] = (
                row.spelling if spelled else address(Pointer(row.scheme, row.value))
            )
    keys = [row.value for row in identifiers if row.scheme == "key" and row.beside_qid]
    values["id"] = id or entity.own_id or next(iter(keys), "")
    values["number"] = re.sub(r".*[^0-9]|^[0-9]+$", "", values["id"])
    values = {name: value for name, value in values.items() if value}
    if home := home or entity.source:
        values["file"] = relative(home, path) * (home != path)
    return values


def identifiers_of(pks: Iterable[int]) -> dict[int, list[Identifier]]:
    found = defaultdict(list)
    for some in chunks(sorted(pks), 5000):
        for row in Identifier.objects.filter(entity__in=some).order_by("pk"):
            found[row.entity_id].append(row)
    return found


def learn(project: Project) -> None:
    types = learning.learn_types(_tagged_names(project), _entries(project))
    tagged = project.mentions.filter(markup__isnull=False).values("document")
    found = Profile(types, _count_parts(project.documents.filter(pk__in=tagged)).unannotated())
    with project.locked():
        row = _row(project)
        before, row.learned = _in_force(row), msgspec.to_builtins(found)
        row.learned["unannotated"] = list(found.unannotated)
        _save(row, before)


def _tagged_names(project: Project) -> Iterator[learning.TaggedName]:
    tagged = project.mentions.exclude(start_tag="").order_by("-pk")[:NAMES_TO_LEARN_FROM]
    rows = tagged.values_list("start_tag", "type", "entity", "document__path", "entity__source")
    uses = Counter(
        (tag, type, pk, path if path == source else posixpath.join(posixpath.dirname(path), "?"))
        for tag, type, pk, path, source in rows
    )
    pks = {pk for _, _, pk, _ in uses if pk}
    entities = Entity.objects.only("type", "qid", "own_id", "source").in_bulk(pks)
    identifiers = identifiers_of(pks)
    for (tag, type, pk, path), count in uses.items():
        if not (entity := entities.get(pk)):
            yield learning.TaggedName(type, tag, {}, count)
        elif entity.type in ("", type):
            yield learning.TaggedName(type, tag, placeholders(entity, identifiers[pk], path), count)
    # Types that only a person or a table has given.
    for type in project.mentions.filter(start_tag="").values_list("type", flat=True).distinct():
        if type not in EntityType.values:
            yield learning.TaggedName(type, "", {}, 0)


def _entries(project: Project) -> Iterator[learning.KnownEntry]:
    pages = set(project.documents.filter(format="html").values_list("path", flat=True))
    rows = project.entities.exclude(own_id="").order_by("pk")
    holders = set(rows.filter(listed=False).exclude(source="").values_list("source", flat=True))
    # One document may hold the list that all the others point into.
    elsewhere = project.mentions.filter(entity__source__in=holders, markup__0__isnull=False)
    central = (
        len(holders) == 1
        and elsewhere.exclude(
            document__path__in=Declaration.objects.filter(project=project).values("path")
        ).exists()
    )
    for type, id, label, source, listed in rows.values_list(
        "type", "own_id", "label", "source", "listed"
    ):
        path = "" if source in pages else source
        yield learning.KnownEntry(type, id, label, path, (listed or central) and bool(path))


def _count_parts(documents: QuerySet[Document]) -> learning.PartCounts:
    latest = documents.exclude(current=None).order_by("-pk")[:DOCUMENTS_TO_LEARN_FROM]
    rows = list(latest.values_list("pk", "current__length", "current__parts"))
    tagged = Mention.objects.filter(document__in=[row[0] for row in rows], markup__isnull=False)
    counts, starts = learning.PartCounts(), defaultdict[int, list[int]](list)
    for pk, start in tagged.values_list("document", "start"):
        starts[pk].append(start)
    for pk, length, parts in rows:
        counts.add(length, parts, sorted(starts[pk]))
    return counts


class Part(NamedTuple):
    selector: str
    percent: int
    names: int
    annotated: bool


def parts(project: Project) -> list[Part]:
    """The larger kinds of part in the latest documents, and all that are left out."""
    counts = _count_parts(project.documents.all())
    left_out = [selector.replace("'", '"') for selector in of(project).unannotated]
    offered = [selector for selector, _ in counts.lengths.most_common(PARTS_OFFERED)]
    return [
        Part(
            s,
            round(100 * counts.lengths[s] / max(counts.length, 1)),
            counts.names[s],
            s not in left_out,
        )
        for s in sorted({*offered, *left_out})
    ]


def correct(user: User | None, project: Project, values: Mapping[str, Any]) -> None:
    """Set these values, in the form of a profile file, whatever is learned later."""
    access.require(user, project, Role.LEAD)
    with project.locked():
        row = _row(project)
        before, types = _in_force(row), row.corrections.get("types", {})
        for type, given in values.get("types", {}).items():
            types[type] = types.get(type, {}) | given
        row.corrections |= {**values, "types": types}
        _save(row, before)


def set_type(user: User | None, project: Project, type: str, encoding: TypeEncoding | None) -> None:
    """Keep what differs from the learned encoding as a correction. None drops the corrections."""
    access.require(user, project, Role.LEAD)
    with project.locked():
        row = _row(project)
        before, types = _in_force(row), row.corrections.setdefault("types", {})
        types.pop(type, None)
        if encoding is not None:
            profile.check(type, encoding)
            learned = msgspec.convert(row.learned, Profile).types
            base = learned.get(type, TypeEncoding())
            given = msgspec.structs.asdict(encoding).items()
            # The page shows these where nothing has been learned.
            plain = {"tag": profile.plain_tag(type), "label": type_label(type) * (type in learned)}
            types[type] = {n: v for n, v in given if v != (getattr(base, n) or plain.get(n, ""))}
        _save(row, before)


def add_type(user: User | None, project: Project, type: str) -> None:
    if type in entity_types(project) or type_in(type):
        raise DelicateError(f"The project has the type “{type}” already.")
    profile.check(type, TypeEncoding())
    correct(user, project, {"types": {type: {"label": type_label(type)}}})


def corrected_types(project: Project) -> set[str]:
    """The types for which the lead has set something."""
    return {type for type, values in _row(project).corrections.get("types", {}).items() if values}


def _save(row: EncodingProfile, before: Profile) -> None:
    after = _in_force(row)
    if len(after.types) > profile.MAX_TYPES + len(EntityType):
        raise DelicateError(f"A project may have {profile.MAX_TYPES} types at most.")
    own = [type for type in after.types if type not in EntityType.values]
    row.own_types = [[type, after.of(type).label or type_label(type)] for type in own]
    row.save()
    if set(after.unannotated) != set(before.unannotated):
        _mark_parts(row.project, after)


def unannotated(parts: Mapping[str, Sequence[Sequence[int]]], in_force: Profile) -> list[list[int]]:
    kinds = (selector.replace("'", '"') for selector in in_force.unannotated)
    return list(map(list, merged((a, b) for kind in kinds for a, b in parts.get(kind, ()))))


def _mark_parts(project: Project, in_force: Profile) -> None:
    """Bring each document's ranges into line, and have the detector look at it again."""
    rows = project.documents.exclude(current=None).values_list(
        "pk", "current", "current__parts", "current__unannotated"
    )
    changed = {
        (pk, version): ranges
        for pk, version, parts, had in rows
        if (ranges := unannotated(parts, in_force)) != had
    }
    field = DocumentVersion._meta.concrete_fields
    bulk.update(
        [f for f in field if f.name == "unannotated"], ((v, [r]) for (_, v), r in changed.items())
    )
    for pks in chunks([pk for pk, _ in changed], 5000):
        Document.objects.filter(pk__in=pks).update(detected=False)
    if changed:
        jobs.enqueue(kinds.Detect(), project)
