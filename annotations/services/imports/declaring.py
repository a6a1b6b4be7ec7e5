"""Taking in the entries that files declare: which entity each one is, and what it changes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from annotations.formats.core.records import Entry, ParsedDocument, Pointer
from annotations.formats.encoding.profile import is_our_register
from annotations.models import Entity, EntityChange, Identifier, Project
from annotations.models.history import STANDING
from annotations.models.register import Declaration
from annotations.services.imports import entry_values as values_of
from annotations.services.imports.entry_updates import EntryUpdate
from annotations.services.imports.entry_values import Values
from annotations.services.imports.import_report import Report
from annotations.services.register import declarations
from annotations.services.register.lookup import OWN, Lookup, ids_in, is_distinctive, words_of
from linking.sequences import chunks

ENTRIES_AT_ONCE = 500


class Declared(NamedTuple):
    path: str
    entry: Entry
    in_register: bool

    @property
    def own(self) -> Pointer:
        return self.entry.identifiers[0]

    @property
    def place(self) -> tuple[str, str]:
        return self.path, self.own.value[:1000]

    @property
    def id(self) -> str:
        """Its id for the whole edition. One that is known by an authority's number has none."""
        if self.own.scheme == "file":
            return ids_in(self.own)[-1]
        return self.own.value[:1000] if self.own.scheme in OWN else ""

    def values(self) -> Values:
        entry, same = self.entry, self.entry.same_as
        return values_of.of_entry(entry) | {
            "kind": entry.kind,
            "same_as": same and [same.scheme, same.value],
            "notes": entry.notes,
            "relations": [[word, p.scheme, p.value] for word, p in entry.relations],
            "coordinates": entry.coordinates and list(entry.coordinates),
        }


def declared_in(path: str, reading: ParsedDocument) -> list[Declared]:
    """A document's entry needs an id. One that has only an identifier just describes its names."""
    entries = (e for e in reading.entries if e.identifiers)
    found = (Declared(path, entry, reading.is_register) for entry in entries)
    first: dict[tuple[str, str], Declared] = {}
    for item in found:
        if item.in_register or item.own.scheme in OWN:
            first.setdefault(item.place, item)
    return list(first.values())


def declare(project: Project, items: Sequence[Declared], report: Report) -> None:
    """Register those that are new or have changed. Call it with the project locked."""
    stored = Declaration.objects.filter(project=project, path__in={item.path for item in items})
    stored = stored.filter(own_id__in={item.place[1] for item in items})
    rows = {(row.path, row.own_id): row for row in stored} if items else {}
    pending = [(item, item.values(), rows.get(item.place)) for item in items]
    pending = [
        (item, values, row)
        for item, values, row in pending
        if not row or (row.values, row.in_register) != (values, item.in_register)
    ]
    if pending:
        _Declarer(project, pending, report).run()
        report.entries += len(pending)


_Pending = tuple[Declared, Values, Declaration | None]


class _Declarer:
    def __init__(self, project: Project, pending: Sequence[_Pending], report: Report) -> None:
        self.project, self.pending, self.report = project, pending, report
        self.lookup = Lookup(project)
        self.lookup.load(
            (item.path, pointer)
            for item, values, _ in pending
            for pointer in (item.own, item.entry.same_as, *values_of.pointers(values))
            if pointer
        )
        known = {row.entity_id for _, _, row in pending if row} - self.lookup.entities.keys()
        for entity in Entity.objects.filter(pk__in=known):
            self.lookup.add(entity)
        self.paths: dict[int, set[str]] = defaultdict(set)
        """Of the files in hand, those that declare each entity."""
        rows = Declaration.objects.filter(project=project, path__in={p[0].path for p in pending})
        for pks in chunks(list(self.lookup.entities), 5000):
            for pk, path in rows.filter(entity__in=pks).values_list("entity", "path"):
                self.paths[pk].add(path)
        self.new: dict[str, tuple[Entity, Declared, Values]] = {}

    def run(self) -> None:
        rows, made = [], list[tuple[Entity, Declared, Values]]()
        for item, values, row in self.pending:
            entity = self.lookup.entities[row.entity_id] if row else None
            if row and entity and self._is_someone_else(entity, row, values):
                row.entity = entity
                declarations.forget([row])
                row = entity = None
            if self.new.get(item.id) and self.new[item.id][1].path != item.path:
                self._save(made)  # It may repeat an entry of another file in hand.
            entity = entity or self._claim(item, values)
            if entity:
                EntryUpdate(entity, item.path, self.report).apply(
                    item.entry, item.id, item.in_register, values, row.values if row else None
                )
                self.paths[entity.pk].add(item.path)
                rows.append(self._declaration(entity, item, values, row))
            else:
                made.append((self._entity(item, values), item, values))
                self.new[item.id] = made[-1]
        self._save(made)
        Declaration.objects.bulk_create(row for row in rows if not row.pk)

    def _declaration(
        self, entity: Entity, item: Declared, values: Values, row: Declaration | None
    ) -> Declaration:
        row = row or Declaration(
            project=self.project, entity=entity, path=item.path, own_id=item.place[1]
        )
        row.values, row.in_register = values, item.in_register
        if row.pk:
            row.save(update_fields=["values", "in_register"])
        return row

    def _entity(self, item: Declared, values: Values) -> Entity:
        entity = Entity(project=self.project, type=item.entry.type, listed=item.in_register)
        entity.own_id, entity.source, entity.notes = item.id, item.path, values["notes"]
        entity.latitude, entity.longitude = values["coordinates"] or (None, None)
        entity.declared = {name: values[name] for name in (*values_of.FIELDS, "kind")}
        if values["same_as"]:
            entity.declared["merge_into"] = [item.path, *values["same_as"]]
        for name in (*values_of.SINGLE, "aliases"):
            setattr(entity, name, values[name])
        return entity

    def _save(self, made: list[tuple[Entity, Declared, Values]]) -> None:
        Entity.objects.bulk_create(entity for entity, _, _ in made)
        Declaration.objects.bulk_create(self._declaration(*new, None) for new in made)
        Identifier.objects.bulk_create(
            Identifier(
                project=self.project,
                entity=entity,
                scheme=p.scheme,
                value=p.value[:1000],
                spelling=p.spelling[:1000],
            )
            for entity, item, values in made
            for p in item.entry.identifiers
            if [p.scheme, p.value[:1000]] in values["identifiers"]
        )
        for entity, item, _ in made:
            self.lookup.add(entity)
            self.paths[entity.pk].add(item.path)
        made.clear()
        self.new.clear()

    def _is_someone_else(self, entity: Entity, row: Declaration, values: Values) -> bool:
        """A document's list may have been renumbered, or have corrected who one of its names is."""
        if row.in_register or values["label"] == entity.label or is_distinctive(row.own_id):
            return False
        renamed = not _names(row.values) & _names(values)
        shared = entity.declarations.exclude(pk=row.pk).exists()
        return (values_of.contradict(row.values, values) and (renamed or shared)) or (
            renamed and shared
        )

    def _claim(self, item: Declared, values: Values) -> Entity | None:
        """The entity that a new declaration stands for, if the project has it already."""
        lookup = self.lookup
        if not item.in_register and (master := self._master_of(item)):
            return master
        found = [*self._pointed_at(item)]
        found += lookup.owners("register", item.id) if is_our_register(item.path) else []
        namesakes = [e for e in lookup.by_id[item.id] if item.id and e.own_id == item.id]
        found += [entity for entity in namesakes if self._has_this_id(entity, item, values)]
        holders = (e for pointer in values_of.pointers(values) for e in lookup.holders(pointer))
        found += [entity for entity in holders if self._shares_an_identifier(entity, item, values)]
        entity = next((e for e in found if item.path not in self.paths[e.pk]), None)
        if item.in_register:
            self._take_id_from([other for other in namesakes if other != entity], item)
        return entity

    def _master_of(self, item: Declared) -> Entity | None:
        """The entry in another file that a document's entry says it is."""
        for pointer in (item.own, item.entry.same_as):
            if pointer and pointer.scheme in ("file", "uri"):
                found = self.lookup.own(pointer, item.entry.type, path="")
                if found and found.own_id != pointer.value:
                    return found
        return None

    def _take_id_from(self, others: list[Entity], item: Declared) -> None:
        """The edition has used an id that an export gave to a new entry."""
        for other in others:
            if other.declared is None and not self.lookup.is_placeholder(other):
                self.report.warn(
                    f"{item.path}: {item.id} is now “{item.entry.label}”, so the new entry "
                    f"“{other}” gets another id."
                )
                other.own_id = ""
                other.save(update_fields=["own_id"])

    def _pointed_at(self, item: Declared) -> Iterable[Entity]:
        """The entities that were made for pointers to this very place."""
        for row in self.lookup.rows["local", item.id]:
            entity = self.lookup.entities.get(row.entity_id)
            if entity and row.scope == item.path:
                merges = EntityChange.objects.filter(STANDING, identifiers=row).exclude(
                    batch__kind="import"
                )
                merge = merges.select_related("entity").order_by("pk").first()
                entity = merge.entity if merge and merge.entity else entity
                entity = self.lookup.entities.setdefault(entity.pk, entity)
                if not (item.in_register and entity.source and entity.listed) and (
                    not entity.source or entity.own_id == item.id or not entity.listed
                ):
                    yield entity

    def _has_this_id(self, entity: Entity, item: Declared, values: Values) -> bool:
        """Whether an entity with the same id is the same entry."""
        ours = values_of.of_entity(entity, ()) | (entity.declared or {})
        shared = (_names(ours) | words_of(entity.label)) & _names(values)
        same_item = entity.qid == values["qid"] != ""
        if item.own.scheme == "uri":
            return not (ours["qid"] and values["qid"]) or values["qid"] in (ours["qid"], entity.qid)
        if not _of_one_type(entity.type, item.entry.type):
            return False
        if not entity.source:
            pointed = self.lookup.is_placeholder(entity) or entity.declared is not None
            sure = item.in_register or is_distinctive(item.id)
            return bool(shared or (pointed and sure) or same_item)
        if item.in_register != entity.listed:
            return bool(shared) or is_distinctive(item.id)
        if values_of.contradict(ours, values) and not same_item:
            return False
        forms = [words_of(name) for name in (entity.label, ours["label"], *ours["aliases"])]
        return words_of(values["label"]) in forms or (bool(shared) and is_distinctive(item.id))

    def _shares_an_identifier(self, entity: Entity, item: Declared, values: Values) -> bool:
        """Whether it is the same entry for that. Two entries of a register never are."""
        if entity.merged_into_id or len({entity.qid, values["qid"]} - {""}) > 1:
            return False
        if entity.declared is None:
            pointed = entity.identifiers.filter(scheme="local").exists()
            return not pointed and _of_one_type(entity.type, item.entry.type)
        if item.in_register or entity.listed or item.own.scheme == "uri":
            return False
        ours, theirs = words_of(entity.label), words_of(values["label"])
        return (ours <= theirs or theirs <= ours) and not values_of.contradict(
            entity.declared, values
        )


def _names(values: Values) -> set[str]:
    return words_of(values["label"], *values["aliases"])


def _of_one_type(a: str, b: str) -> bool:
    """The four are in capitals. A project's own type may be kept in any list."""
    return a == b or not (a.isupper() and b.isupper())
