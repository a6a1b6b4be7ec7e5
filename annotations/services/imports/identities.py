"""From a name's pointers to its entry, which is made if the edition declares none."""

import posixpath
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from annotations.formats.core.pointers import qid_of
from annotations.formats.core.records import NOT_IN_WIKIDATA, Entry, ParsedDocument, Pointer
from annotations.formats.encoding.profile import EACH_DOCUMENT, is_our_register, pointers_in
from annotations.models import Batch, Entity, EntityChange, Identifier, Project, State
from annotations.models.limits import MAX_ALIASES
from annotations.models.register import Declaration
from annotations.services.history import entry_changes
from annotations.services.imports import profiles
from annotations.services.knowledge.base import knowledge_base
from annotations.services.register import entities
from annotations.services.register.lookup import (
    AUTHORITIES,
    PUBLIC,
    Lookup,
    file_of,
    ids_in,
    outranks_a_qid,
    stored_as,
)
from annotations.services.register.register import DROPPED


class Link(NamedTuple):
    state: str
    entity: Entity | None = None


def qid_in(pointers: Iterable[Pointer]) -> str:
    found = qid_of(pointers)
    return found.value if found else ""


class Expectations:
    """Which pointers are meant for a list that the project has, and so must not make an entry."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._files: dict[str, bool] = {}

    @cached_property
    def _listed_types(self) -> set[str]:
        declared = self.project.entities.exclude(source="")
        return set(declared.values_list("type", flat=True).distinct())

    @cached_property
    def _stems(self) -> dict[str, list[str]]:
        """For each type that has a list: what stands before the id in its pointers."""
        return {
            type: [p.partition("{id}")[0] for _, p in pointers_in(encoding.tag) if "{id}" in p]
            for type, encoding in profiles.of(self.project).types.items()
            if encoding.list not in ("", EACH_DOCUMENT) and encoding.uses_ids
            if not is_our_register(encoding.list)
        }

    def _has_file(self, name: str) -> bool:
        if name not in self._files:
            rows = Declaration.objects.filter(project=self.project)
            self._files[name] = rows.filter(path=name).exists() or (
                rows.filter(path__endswith=f"/{name}").exists()
            )
        return self._files[name]

    def has_list_for(self, pointer: Pointer, type: str) -> bool:
        if file := file_of(pointer):
            return not is_our_register(file) and self._has_file(posixpath.basename(file))
        if pointer.scheme == "local":
            return type in self._listed_types if type else bool(self._listed_types)
        if pointer.scheme == "key":
            return bool(pointer.attribute) and type in self._stems
        spelled = pointer.spelling
        # An address with nothing after the edition's stem names no entry of any type.
        empty = any(spelled in stems for stems in self._stems.values())
        return empty or any(stem and spelled.startswith(stem) for stem in self._stems.get(type, ()))

    def leads_nowhere(
        self, lookup: Lookup, pointer: Pointer, type: str, name: str, path: str | None = None
    ) -> bool:
        """Whether a pointer is meant for an entry of the edition, and reaches none."""
        entity = lookup.own(pointer, type, name, path)
        if entity or any(holder.source for holder in lookup.holders(pointer)):
            return bool(entity and DROPPED in entity.conflicts)
        return (
            pointer.scheme == "local" or bool(file_of(pointer)) or self.has_list_for(pointer, type)
        )

    def lack_an_entry(self, pointers: Sequence[Pointer], type: str) -> bool:
        """For pointers that reach no entry: whether their name must go to review."""
        return not qid_in(pointers) and any(self.has_list_for(p, type) for p in pointers)


class Resolver:
    """Finds or makes the entries for some pointers of one file, within one action.

    A QID beside a key holds for that name alone. Otherwise a link that was given to one name
    would come back on all that share its key.
    """

    def __init__(
        self, batch: Batch, path: str, reading: ParsedDocument, pointers: Iterable[Pointer]
    ) -> None:
        self.batch, self.project = batch, batch.project
        self.entries = {e.identifiers[0]: e for e in reading.entries if e.identifiers}
        wanted = {single for pointer in pointers for single in _single(pointer)}
        wanted |= {p for own in wanted & self.entries.keys() for p in self.entries[own].identifiers}
        self.lookup, self.expected = Lookup(self.project, path, wanted), Expectations(self.project)
        qids = [p.value for p in wanted if p.scheme == "wikidata" and not self.lookup.holders(p)]
        self._items = knowledge_base().get(qids) if qids else {}
        self._new_rows: list[Identifier] = []

    def save(self) -> None:
        Identifier.objects.bulk_create(self._new_rows)
        self._new_rows = []

    def link(self, pointers: Sequence[Pointer], surface: str, type: str) -> Link:
        """What a name's pointers say. A name of several entries is linked to the first."""
        pointers = [single for pointer in pointers for single in _single(pointer)]
        lookup, qid, by_table = self.lookup, qid_in(pointers), _from_table(pointers)
        entity = next(filter(None, (lookup.own(p, type, surface) for p in pointers)), None)
        entity = entity and lookup.surviving(entity)
        if entity and not self._overruled(entity, qid, by_table):
            return self._answer(entity, pointers)
        described = next(filter(None, map(self.entries.get, pointers)), Entry((), "", type))
        pointers = list(dict.fromkeys([*pointers, *described.identifiers]))
        if qid := qid_in(pointers):
            return Link(State.LINKED, self._item(qid, pointers, described, surface, bool(entity)))
        keys = [pointer for pointer in pointers if pointer != NOT_IN_WIKIDATA]
        if not keys or (keys != pointers and not by_table):
            return Link(State.NIL if pointers else State.OPEN)
        if not (entity := self._by_identifier(keys, type, surface)):
            if self.expected.lack_an_entry(keys, type):
                return Link(State.OPEN)
            entity = self._make("", described, surface, keys)
        self._attach(entity, keys)
        return self._answer(entity, pointers)

    def _overruled(self, entity: Entity, qid: str, by_table: bool) -> bool:
        """Whether a QID beside an id says that the name is someone else."""
        if (
            not qid
            or entity.qid == qid
            or (outranks_a_qid(entity) and not (by_table and entity.qid))
        ):
            return False
        return not self._had(entity, qid)

    def _answer(self, entity: Entity, pointers: Sequence[Pointer]) -> Link:
        if NOT_IN_WIKIDATA not in pointers:
            return Link(State.LINKED, entity)
        if entity.qid or not _from_table(pointers):
            return Link(State.NIL)
        if not entity.not_in_wikidata:
            entry_changes.write(entity, {"not_in_wikidata": True})
        return Link(State.LINKED, entity)

    def _by_identifier(self, keys: Sequence[Pointer], type: str, surface: str) -> Entity | None:
        for key in keys:
            entity = self.lookup.identified(key, type, surface)
            if entity and (key.scheme in AUTHORITIES or not self._contradicted(entity, keys)):
                return self.lookup.surviving(entity)
        return None

    def _contradicted(self, entity: Entity, keys: Sequence[Pointer]) -> bool:
        """Whether the entry has another number than the name from the same authority."""
        numbers = (key for key in keys if key.scheme in AUTHORITIES)
        lacking = {key.scheme for key in numbers if entity not in self.lookup.holders(key)}
        unsaved = any(r.scheme in lacking and r.entity_id == entity.pk for r in self._new_rows)
        return bool(lacking) and (unsaved or entity.identifiers.filter(scheme__in=lacking).exists())

    def _item(
        self, qid: str, pointers: Sequence[Pointer], described: Entry, surface: str, taken: bool
    ) -> Entity:
        """The entry for a name that has a QID. `taken`: its id is another entry's."""
        lookup = self.lookup
        ignored = ("wikidata", "nil", "register" * taken)
        keys = [pointer for pointer in pointers if pointer.scheme not in ignored]
        rows = (row for key in keys for row in lookup.rows[stored_as(key)[:2]])
        known = filter(None, (lookup.entities.get(row.entity_id) for row in rows))
        entity = next((e for e in known if e.qid == qid or self._had(e, qid)), None)
        entity = entity or lookup.identified(Pointer("wikidata", qid), described.type, surface)
        named = [key for key in keys if key.scheme == "register"]
        if entity and named and self._has_table_id(entity, named[0]):
            entity = None  # The table keeps apart two entries that share a QID.
        entity = lookup.surviving(entity) if entity else self._make(qid, described, surface, ())
        self._attach(entity, [*named, *described.identifiers[1:]])
        self._attach(entity, [key for key in keys if key.scheme in (*PUBLIC, "key", "local")], True)
        return entity

    def _has_table_id(self, entity: Entity, other: Pointer) -> bool:
        """Whether an entry that no file declares has another id from a table."""
        if entity.source or entity in self.lookup.holders(other):
            return False
        unsaved = any((r.scheme, r.entity_id) == ("register", entity.pk) for r in self._new_rows)
        return unsaved or entity.identifiers.filter(scheme="register").exists()

    def _had(self, entity: Entity, qid: str) -> bool:
        """A file that still has a QID which an editor has since corrected is merely behind."""
        changes = EntityChange.objects.filter(before__qid=qid).exclude(batch__kind="import")
        return (changes.filter(entity=entity) | changes.filter(target=entity)).exists()

    def _make(self, qid: str, entry: Entry, surface: str, keys: Sequence[Pointer]) -> Entity:
        entity = Entity(project=self.project, type=entry.type)
        if qid in self._items:
            entity = entities.from_record(self.project, self._items[qid], entry.type)
        entity.qid, entity.label = qid, entry.label or entity.label or " ".join(surface.split())
        entity.aliases = list(entry.aliases[:MAX_ALIASES])
        entity.date = entity.date or entry.date or ""
        entity.end_date = entity.end_date or entry.end_date or ""
        entity.description = entity.description or entry.description
        stored = (stored_as(key) for key in keys if ids_in(key))
        entity.own_id = next((id for scheme, id, _ in stored if scheme in ("key", "local")), "")
        entity.save()
        self.lookup.add(entity)
        return entity

    def _attach(self, entity: Entity, keys: Iterable[Pointer], beside_qid: bool = False) -> None:
        """Record the first pointer of each kind. A declared entry has only its file's."""
        first = (
            {stored_as(key)[0]: key for key in reversed(list(keys))} if not entity.source else {}
        )
        for key in reversed(first.values()):
            scheme, value, scope = stored_as(key)
            rows = self.lookup.rows[scheme, value]
            if scheme not in ("wikidata", "nil") and all(
                row.entity_id != entity.pk for row in rows
            ):
                row = Identifier(project=self.project, entity=entity, scheme=scheme, value=value)
                row.scope, row.spelling, row.beside_qid = scope, key.spelling[:1000], beside_qid
                rows.append(row)
                self._new_rows.append(row)


def _from_table(pointers: Iterable[Pointer]) -> bool:
    return any(pointer.scheme == "register" for pointer in pointers)


def _single(pointer: Pointer) -> list[Pointer]:
    """A table gives a name of several entries as "a|b"."""
    if pointer.scheme != "register":
        return [pointer]
    return [Pointer("register", pointer.value.split("|")[0] or pointer.value)]
