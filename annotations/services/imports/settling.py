"""The end of an import: what only all files together can tell, in whatever order they came."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from django.db.models import Count, Exists, F, OuterRef, Q

from annotations.formats.core.pointers import address
from annotations.formats.core.records import Pointer
from annotations.models import (
    Batch,
    Decision,
    Document,
    Entity,
    EntityChange,
    Identifier,
    Mention,
    Project,
    State,
    Status,
)
from annotations.models.history import STANDING
from annotations.models.register import Declaration
from annotations.services.database import bulk
from annotations.services.history import entry_changes, history
from annotations.services.imports import profiles
from annotations.services.imports.identities import Expectations
from annotations.services.imports.import_report import MAX_LINES, Report
from annotations.services.register import declarations
from annotations.services.register.lookup import Lookup
from annotations.services.register.register import DROPPED
from linking.sequences import chunks

DOCUMENTS_AT_ONCE = 200

AS_IMPORTED = Q(
    status=Status.IMPORTED,
    decision__batch__kind=Batch.Kind.IMPORT,
    decision__batch__note=F("document__path"),
)
"""The names whose link is their file's, and that nobody has moved."""


def settle(project: Project, paths: Collection[str], report: Report) -> None:
    """`paths` are those of this import. If it changed any entry, every document is looked at."""
    documents = project.documents.order_by("pk").values_list("pk", "path")
    listed = report.register_files or report.entries
    pks = [pk for pk, path in documents if listed or path in paths]
    profiles.learn(project)
    if listed:
        with project.locked():
            _follow_merges(project)
            absorbed = _absorb_placeholders(project, report)
        if absorbed:
            profiles.learn(project)
        _relate(project)
    relinker = _Relinker(project, report)
    changed = relinker.run(pks)
    with project.locked():
        changed |= _adopt_types(project)
    if changed:
        profiles.learn(project)
    with project.locked():
        declarations.withdraw_unused(project)
    if listed:
        _report_dropped(project, report)


def _merge(source: Entity, target: Entity) -> None:
    """Make two entries one, because the files say so. It is no edit, and no export writes it."""
    Mention.with_vanished.filter(entity=source).update(entity=target)
    entry_changes.write(source, {"merged_into": target})


def _follow_merges(project: Project) -> None:
    """An entry with a sameAs to another is merged into it, until the sameAs is taken away."""
    for entity in project.entities.filter(declared__has_key="merge_into"):
        entity.refresh_from_db()
        path, *pointer = (entity.declared or {}).pop("merge_into")
        wanted = [Pointer(*pointer)] if pointer else []
        target = Lookup(project, path, wanted).entry(wanted, entity.type, entity.label)
        if wanted and not target:
            continue
        entity.save(update_fields=["declared"])
        by_hand = entity.changes.filter(kind=EntityChange.Kind.MERGE).exclude(batch__kind="import")
        if target and target != entity and not entity.merged_into_id and not by_hand.exists():
            _merge(entity, target)
        elif not wanted and entity.merged_into_id and not by_hand.filter(STANDING).exists():
            entry_changes.write(entity, {"merged_into": None})
            Mention.with_vanished.filter(decision__entity=entity).update(entity=entity)


def _absorb_placeholders(project: Project, report: Report) -> bool:
    """An entry that was made for a pointer gives way to the entry that the pointer now reaches."""
    rows = Identifier.objects.filter(
        project=project, scheme__in=("local", "key", "file", "uri"), beside_qid=False
    )
    rows = rows.filter(
        entity__declared__isnull=True, entity__merged_into=None, entity__withdrawn=False
    )
    pointers = {
        row: Pointer("file", f"{row.scope}#{row.value}")
        if row.scope
        else Pointer(row.scheme, row.value)
        for row in rows.select_related("entity")
    }
    lookup, done = Lookup(project, "", pointers.values()), set[int]()
    for row, pointer in pointers.items():
        stub = row.entity
        reached = [lookup.own(pointer, stub.type, stub.label), *lookup.holders(pointer)]
        found = [
            e
            for e in reached
            if e and e.source and (e.type in ("", stub.type) or not pointer.value.isdigit())
        ]
        if not found or stub.pk in done:
            continue
        done.add(stub.pk)
        target = lookup.surviving(found[0])
        if (
            stub.qid
            and stub.qid != target.qid
            and stub.changes.filter(STANDING).exclude(batch__kind="import").exists()
        ):
            if target.qid:
                report.conflicts.append(
                    f"{target.source} gives “{target}” {target.qid}, but an editor gave it "
                    f"{stub.qid}."
                )
            entry_changes.write(
                target,
                {"qid": stub.qid, "conflicts": target.conflicts + ["qid"] * bool(target.qid)},
            )
        elif stub.not_in_wikidata and not target.qid:
            entry_changes.write(target, {"not_in_wikidata": True})
        stub.identifiers.all().delete()
        stub.qid = stub.own_id = ""
        stub.save(update_fields=["qid", "own_id"])
        _merge(stub, target)
    return bool(done)


def _relate(project: Project) -> None:
    """Turn the pointers inside entries into relations between them."""
    masters = Declaration.objects.filter(project=project, path=F("entity__source"))
    rows = masters.values_list("entity", "path", "values__relations", "entity__relations")
    (column,) = (field for field in Entity._meta.concrete_fields if field.name == "relations")
    for some in chunks([row for row in rows.iterator() if row[2] or row[3]], 5000):
        lookup, changed = Lookup(project), []
        lookup.load((path, Pointer(*p)) for _, path, stated, _ in some for _, *p in stated)
        for pk, path, stated, had in some:
            found = ((word, lookup.entry([Pointer(*p)], path=path)) for word, *p in stated)
            related = dict.fromkeys(
                (word, e.key) for word, e in found if e and e.source and e.pk != pk
            )
            if (relations := list(map(list, related))) != had:
                changed.append((pk, [relations]))
        with project.locked():
            bulk.update([column], changed)


def _adopt_types(project: Project) -> bool:
    """An entry that all its names call a ship is a ship, and so are the rest of a list of ships."""
    tagged = project.mentions.filter(AS_IMPORTED).exclude(entity__source="").exclude(entity=None)
    other = tagged.exclude(type=F("entity__type")).exclude(type__regex="^[A-Z]*$")
    votes: dict[int, set[str]] = defaultdict(set)
    for pk, type in (
        tagged.filter(entity__in=other.values("entity")).values_list("entity", "type").distinct()
    ):
        votes[pk].add(type)
    changed = 0
    for pk, types in votes.items():
        if len(types) == 1:
            changed += Entity.objects.filter(pk=pk).update(type=types.pop())
    declared = project.entities.exclude(source="")
    kinds = declared.exclude(type__regex="^[A-Z]*$").values_list("declared__kind", flat=True)
    for kind in set(kinds.distinct()):
        kin = declared.filter(declared__kind=kind)
        named = Counter(
            dict(kin.filter(mentions__isnull=False).values_list("type").annotate(Count("pk")))
        )
        # A list of people or places is not taken for one of ships without a type of its own.
        if len(named) == 1 and (" " in kind or not kin.filter(type__regex="^[A-Z]+$").exists()):
            changed += kin.exclude(type__in=named).update(type=next(iter(named)))
    return bool(changed)


class _Name(NamedTuple):
    pk: int
    path: str
    surface: str
    type: str
    entity: int | None
    pointers: tuple[Pointer, ...]


class _Relinker:
    """Follows the pointers of documents again, and counts where they lead."""

    def __init__(self, project: Project, report: Report) -> None:
        self.project, self.report, self.expected = project, report, Expectations(project)
        self.nowhere: dict[str, list[str]] = defaultdict(list)

    def run(self, pks: Sequence[int]) -> bool:
        """Whether any link has changed."""
        changed, self.report.pointers, self.report.reached = False, 0, 0
        for some in chunks(pks, DOCUMENTS_AT_ONCE):
            tagged = Mention.objects.filter(document__in=some, markup__0__isnull=False).order_by(
                "pk"
            )
            rows = tagged.values_list("pk", "document__path", "surface", "type", "entity", "markup")
            names = [_Name(*row[:-1], tuple(Pointer(*p) for p in row[-1] or ())) for row in rows]
            headers = list(Document.objects.filter(pk__in=some).exclude(header_names=[]))
            lookup = Lookup(self.project)
            lookup.load(
                [*((n.path, p) for n in names for p in n.pointers), *_header_pointers(headers)]
            )
            moves = {name.pk: move for name in names if (move := self._follow(lookup, name))}
            changed |= self._move(moves)
            for document in headers:
                _name_correspondents(lookup, document)
        self.report.dangling = [
            f"{pointer} ({len(places):,} name{'s' * (len(places) > 1)}, such as {places[0]})"
            for pointer, places in sorted(self.nowhere.items(), key=lambda item: -len(item[1]))
        ][:MAX_LINES]
        self.report.nowhere = sum(map(len, self.nowhere.values()))
        return changed

    def _follow(self, lookup: Lookup, name: _Name) -> tuple[Entity | None] | None:
        """Where the name should now be linked, if that is not where it is."""
        own = {p: lookup.own(p, name.type, name.surface, name.path) for p in name.pointers}
        entity = lookup.entry(name.pointers, name.type, name.surface, name.path)
        reached = entity is not None and (bool(entity.source) or any(own.values()))
        for pointer in name.pointers:
            if self.expected.leads_nowhere(lookup, pointer, name.type, name.surface, name.path):
                spelled = pointer.spelling or address(pointer, name.path)
                self.nowhere[spelled].append(f"“{name.surface}” in {name.path}")
        self.report.pointers += name.pointers[0].scheme != "nil"
        self.report.reached += reached
        if any(pointer.scheme == "nil" for pointer in name.pointers):
            return None
        if entity and reached:
            return (
                (entity,)
                if entity.pk != name.entity and (any(own.values()) or not name.entity)
                else None
            )
        return (
            (None,)
            if name.entity and self.expected.lack_an_entry(name.pointers, name.type)
            else None
        )

    def _move(self, moves: dict[int, tuple[Entity | None]]) -> bool:
        """Only names that no person has touched follow their pointers."""
        by_hand = Decision.objects.filter(mention=OuterRef("pk")).filter(
            ~Q(batch__kind=Batch.Kind.IMPORT) | ~Q(comment="")
        )
        free = Mention.objects.filter(AS_IMPORTED | Q(~Exists(by_hand), state=State.OPEN))
        paths: dict[str, list[int]] = defaultdict(list)
        for some in chunks(list(moves), 5000):
            for pk, path in free.filter(pk__in=some).values_list("pk", "document__path"):
                paths[path].append(pk)
        for path, pks in paths.items():
            with history.action(self.project, None, Batch.Kind.IMPORT, path) as batch:
                mentions = [m for some in chunks(pks, 5000) for m in free.filter(pk__in=some)]
                rows = []
                for mention in mentions:
                    (entity,) = moves[mention.pk]
                    state = State.LINKED if entity else State.OPEN
                    rows.append(history.decision(mention, state, Status.IMPORTED, entity))
                    mention.type = mention.type or (entity.type if entity else "")
                history.save_fields(mentions, ["type"])
                history.record(batch, rows)
        return bool(paths)


def _header_pointers(documents: Sequence[Document]) -> Iterator[tuple[str, Pointer]]:
    for document in documents:
        for _, _, pointers in document.header_names:
            yield from ((document.path, Pointer(*pointer)) for pointer in pointers)


def _name_correspondents(lookup: Lookup, document: Document) -> None:
    found: dict[str, list[str]] = {"sender": [], "addressee": [], "place": []}
    for role, name, listed in document.header_names:
        pointers = [Pointer(*pointer) for pointer in listed]
        entity = lookup.entry(pointers, "LOC" if role == "place" else "PER", name, document.path)
        qid = next((pointer.value for pointer in pointers if pointer.scheme == "wikidata"), "")
        found[role] += filter(None, [entity.key if entity else qid or name])
    values = {
        "correspondents": list(dict.fromkeys(found["sender"] + found["addressee"])),
        "senders": found["sender"],
        "places": found["place"],
    }
    if any(getattr(document, name) != value for name, value in values.items()):
        Document.objects.filter(pk=document.pk).update(**values)


def _report_dropped(project: Project, report: Report) -> None:
    for entity in project.entities.filter(source="", declared__isnull=False):
        if DROPPED in entity.conflicts:
            report.conflicts.append(
                f"No file has the entry “{entity}” ({entity.own_id}) any longer, but names are "
                "linked to it."
            )
