"""From the pointers and entries of a file to entities of the register."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from annotations.formats.core.pointers import qid_of
from annotations.formats.core.records import NOT_IN_WIKIDATA, Entry, ParsedDocument, Pointer
from annotations.models import Batch, Entity, EntityChange, Identifier, State
from annotations.models.limits import MAX_ALIASES
from annotations.models.mentions import name_key
from annotations.services.history import entry_changes
from annotations.services.knowledge.base import knowledge_base
from annotations.services.register import entities, register
from annotations.services.register.fields import INHERITED

REGISTER_FILE = "delicate-register.xml"
"""The register that an export writes. Its ids hold for the whole project, wherever it lies."""
AUTHORITIES = ("viaf", "gnd", "geonames")
PUBLIC = (*AUTHORITIES, "uri")
"""Schemes whose identifiers mean the same to everyone."""
BESIDE_A_QID = "+"
"""In Identifier.name: it stood beside a QID on some name, and leads no other name to that item."""


class Key(NamedTuple):
    """A pointer as the register stores it: the same from whichever file it is made."""

    scheme: str
    value: str
    scope: str = ""


class Link(NamedTuple):
    state: str
    entity: Entity | None = None


def is_our_register(path: str) -> bool:
    return posixpath.basename(path) == REGISTER_FILE


def key_of(pointer: Pointer, path: str = "", ids: Collection[str] = ()) -> Key:
    """A "#id" that its file does not declare is taken for an id in the edition's shared lists."""
    value = pointer.value[:1000]
    if pointer.scheme == "local" and pointer.value not in ids:
        return Key("key", value)
    # TEI P4 has only a key in which to hold a pointer into our register.
    if "#" in value and (pointer.scheme == "file" or is_our_register(value.partition("#")[0])):
        path, _, value = value.partition("#")
    elif pointer.scheme != "local":
        return Key(pointer.scheme, value)
    return Key("register", value) if is_our_register(path) else Key("local", value, path)


def qid_in(pointers: Iterable[Pointer]) -> str:
    found = qid_of(pointers)
    return found.value if found else ""


class Resolver:
    """Finds or makes the entities for some pointers of one file, within one action.

    A QID on a name speaks for that name alone. It never passes to the pointers beside it, which
    other names share, or a link given to one mention would come back on them all.
    """

    def __init__(
        self, batch: Batch, path: str, reading: ParsedDocument, pointers: Iterable[Pointer]
    ):
        self.batch, self.project, self.path, self.reading = batch, batch.project, path, reading
        self.entries = {e.identifiers[0]: e for e in reading.entries if e.identifiers}
        self.problems: list[str] = []
        self._links: dict[tuple[tuple[Pointer, ...], str], Link] = {}
        self._new_rows: list[Identifier] = []
        wanted = set(pointers)
        declared = [self.entries[p] for p in wanted if p in self.entries]
        wanted |= {pointer for entry in declared for pointer in entry.identifiers}
        self._load({self._key(pointer) for pointer in wanted}, declared)

    def _key(self, pointer: Pointer) -> Key:
        return key_of(pointer, self.path, self.reading.ids)

    def _load(self, keys: set[Key], declared: Sequence[Entry]) -> None:
        stored = Identifier.objects.filter(project=self.project)
        rows: list[Identifier] = []
        for scope in {key.scope for key in keys} | {""} if keys else ():
            values = {key.value for key in keys if scope in (key.scope, "")}
            rows += stored.filter(scope=scope, value__in=values)
        self._rows: dict[Key, list[Identifier]] = defaultdict(list)
        self._beside: dict[Key, list[Identifier]] = defaultdict(list)
        for row in sorted(rows, key=lambda row: row.pk):
            table = self._beside if row.name == BESIDE_A_QID else self._rows
            table[Key(row.scheme, row.value, row.scope)].append(row)
        self._repeats: dict[tuple[str, str], list[Identifier]] = defaultdict(list)
        if ids := {e.identifiers[0].value for e in declared if e.identifiers[0].scheme == "local"}:
            names = {name_key(entry.label) for entry in declared} - {""}
            for row in stored.filter(value__in=ids, name__in=names, scheme="local"):
                self._repeats[row.value, row.name].append(row)
        rows += [row for e in declared for row in self._repeats[_id_and_name(e)]]
        self._entities = Entity.objects.in_bulk({row.entity_id for row in rows})
        self._load_items([key.value for key in keys if key.scheme == "wikidata"])

    def _load_items(self, qids: list[str]) -> None:
        self._holders = {e.qid: pk for pk, e in reversed(self._entities.items()) if e.qid}
        qids = [qid for qid in qids if qid not in self._holders]
        self._holders |= {
            qid: self._entities.setdefault(entity.pk, entity).pk
            for qid, entity in (self.project.entities.by_key(qids) if qids else {}).items()
        }
        unknown = [q for q in qids if q not in self._holders]
        self._items = knowledge_base().get(unknown) if unknown else {}

    def save(self) -> None:
        for row in self._new_rows:
            row.entity = self._entity(row.entity_id)
        Identifier.objects.bulk_create(self._new_rows)
        self._new_rows = []

    def link(self, pointers: tuple[Pointer, ...], surface: str, type: str) -> Link:
        """What a name's pointers say. Of two pointers of one kind, the first counts."""
        if (pointers, type) not in self._links:
            self._links[pointers, type] = self._link(pointers, surface, type)
        state, entity = self._links[pointers, type]
        return Link(state, entity and self._entity(entity.pk))

    def _link(self, pointers: tuple[Pointer, ...], surface: str, type: str) -> Link:
        qid, keys = qid_in(pointers), self._keys(pointers)
        if not qid and (not keys or NOT_IN_WIKIDATA in pointers):
            return Link(State.NIL if pointers else State.OPEN)
        declared = [self.entries[pointer] for pointer in pointers if pointer in self.entries]
        entry = max(declared, key=lambda e: bool(qid_in(e.identifiers)), default=None)
        if qid:
            return Link(State.LINKED, self._item(qid, keys, surface, type))
        if entry:
            return Link(State.LINKED, self._declared(entry))
        entity = self._settle(self._matching("", keys, type), "", Entry((), "", type), surface)
        self._attach(entity, keys)
        return Link(State.LINKED, entity)

    def _item(self, qid: str, keys: Sequence[Key], surface: str, type: str) -> Entity:
        """The entity for a name that has a QID of its own."""
        beside = {key: [self._entity(row.entity_id) for row in self._beside[key]] for key in keys}
        known = [e for key in keys for e in (*self._owners(key), *beside[key])]
        found = [e for e in known if self._has_or_had(e, qid)][:1] or self._matching(qid, (), type)
        entity = self._settle(found, qid, Entry((), "", type), surface)
        for key in keys:
            if key.scheme == "register" and not self._rows[key]:
                self._attach(entity, [key])  # The id that an export gave it stays its id.
            elif key.scheme in PUBLIC and entity not in (*self._owners(key), *beside[key]):
                self._beside[key].append(self._new_row(entity, key, BESIDE_A_QID))
        return entity

    def _declared(self, entry: Entry) -> Entity:
        """The entity of an entry that `declare` has seen."""
        owners, qid = self._owners(self._key(entry.identifiers[0])), qid_in(entry.identifiers)
        # Two pages of an RDFa edition may give one address two QIDs.
        agreeing = [e for e in owners if len(owners) > 1 and qid and self._has_or_had(e, qid)]
        return next(iter(agreeing or owners), None) or self.declare(entry)

    def declare(self, entry: Entry) -> Entity:
        """Register an entry that is new in this file, or has changed."""
        qid, own = qid_in(entry.identifiers), self._key(entry.identifiers[0])
        shared = (*PUBLIC, "key", "local") if own.scheme == "register" else (*PUBLIC, "key")
        keys = [key for key in self._keys(entry.identifiers) if key.scheme in shared]
        if own.scheme not in ("local", "register"):
            entity = self._settle(self._matching(qid, keys, entry.type), qid, entry, own.value)
            self._describe(entity, entry, rename=False)
            self._attach(entity, keys if own.scheme == "wikidata" else [own, *keys])
            return entity
        return self._declare_with_id(entry, own, keys)

    def _declare_with_id(self, entry: Entry, own: Key, keys: list[Key]) -> Entity:
        qid, name = qid_in(entry.identifiers), name_key(entry.label)
        mine, listed = self._owners(own), not self.reading.names
        if mine and listed:
            self._follow_list(mine[0], entry, qid)
        else:
            mine = self._compatible(mine, qid, keys)
        bare = self._rows[Key("key", own.value)] if listed and own.scheme == "local" else None
        # Other files point into a stand-alone list by bare keys too. The first list claims them.
        if free := [row for row in bare or () if not row.name]:
            mine += self._compatible([self._entity(row.entity_id) for row in free], qid, keys)
            Identifier.objects.filter(pk__in=[row.pk for row in free]).update(name=name or "-")
        repeats = [self._entity(row.entity_id) for row in self._repeats[own.value, name]]
        repeats = self._compatible(repeats, qid, keys)[:1]
        found = mine + self._matching(qid, keys, entry.type) + repeats
        entity = self._settle(found, qid, entry, own.value)
        self._describe(entity, entry, rename=bool(mine))
        for row in self._rows[own]:
            row.entity, row.name = entity, "" if repeats and not row.name else name
            if row.pk:
                row.save()
        self._attach(entity, [own], "" if repeats else name)
        self._attach(entity, keys)
        if bare == []:
            self._attach(entity, [Key("key", own.value)], name or "-")
        return entity

    def _follow_list(self, entity: Entity, entry: Entry, qid: str) -> None:
        """A QID corrected by hand in a stand-alone list holds for all who point at the entry."""
        if not (qid and entity.qid) or self._has_or_had(entity, qid):
            return
        said = f"{self.path}: the entry “{entry.label}” now has {qid}"
        if entity.changes.filter(after__has_key="qid").exclude(batch__kind="import").exists():
            self.problems.append(f"{said}, but an editor gave it {entity.qid}, which stays.")
            return
        self.problems.append(f"{said} in place of {entity.qid}.")
        self._holders.pop(entity.qid, None)
        register.edit_within(self.batch, entity, {"qid": qid})
        self._holders.setdefault(qid, entity.pk)

    def _keys(self, pointers: Iterable[Pointer]) -> list[Key]:
        first: dict[str, Key] = {}
        for key in map(self._key, pointers):
            first.setdefault(key.scheme, key)
        return [key for key in first.values() if key.scheme not in ("wikidata", "nil")]

    def _entity(self, pk: int) -> Entity:
        entity = self._entities[pk]
        return self._entity(entity.merged_into_id) if entity.merged_into_id else entity

    def _owners(self, key: Key) -> list[Entity]:
        return list(dict.fromkeys(self._entity(row.entity_id) for row in self._rows[key]))

    def _matching(self, qid: str, keys: Sequence[Key], type: str) -> list[Entity]:
        found = [self._entity(self._holders[qid])] if qid in self._holders else []
        for key in keys:
            # Editions that number their keys often count people and places from 1 alike.
            numbered = key.scheme == "key" and key.value.isdigit() and type
            owners = [e for e in self._owners(key) if not numbered or e.type in ("", type)]
            found += self._compatible(owners, qid, keys)[:1]
        return found

    def _compatible(self, found: Iterable[Entity], qid: str, keys: Sequence[Key]) -> list[Entity]:
        """Those that no QID or authority number tells apart from what is being looked for."""

        def fits(entity: Entity) -> bool:
            if qid and entity.qid:
                return self._has_or_had(entity, qid)
            numbers = [key for key in keys if key.scheme in AUTHORITIES]
            lacking = {key.scheme for key in numbers if entity not in self._owners(key)}
            unsaved = any(r.scheme in lacking and r.entity_id == entity.pk for r in self._new_rows)
            return not lacking or not (unsaved or entity.identifiers.filter(scheme__in=lacking))

        return list(filter(fits, found))

    def _has_or_had(self, entity: Entity, qid: str) -> bool:
        """A file that still has a QID which an editor has since corrected is merely behind."""
        if entity.qid == qid:
            return True
        changes = EntityChange.objects.filter(before__qid=qid).exclude(batch__kind="import")
        return (changes.filter(entity=entity) | changes.filter(target=entity)).exists()

    def _settle(self, found: Sequence[Entity], qid: str, entry: Entry, label: str) -> Entity:
        """The one entity for all that were found, or a new one."""
        if not found:
            entity = Entity(project=self.project, qid=qid, type=entry.type)
            if qid in self._items:
                entity = entities.from_record(self.project, self._items[qid], entry.type)
            entity.qid, entity.label = qid, entry.label or entity.label or " ".join(label.split())
            entity.aliases = _other_names(entity, entry, entity.label)
            entity.listed = bool(entry.identifiers) and not self.reading.names
            for name in INHERITED:
                setattr(entity, name, getattr(entity, name) or getattr(entry, name) or "")
            entity.save()
            self._entities[entity.pk] = entity
        else:
            entity, *others = dict.fromkeys(self._entity(e.pk) for e in found)
            for other in others:
                # What people have told apart, an import never joins.
                by_hand = EntityChange.objects.filter(kind=EntityChange.Kind.SPLIT)
                split = by_hand.filter(entity__in=(entity, other), target__in=(entity, other))
                if len({entity.qid, other.qid} - {""}) < 2 and not split.exists():
                    register.merge_within(self.batch, other, entity)
            if qid and not entity.qid and not self._has_or_had(entity, qid):
                self._identify(entity, qid)
        if entity.qid:
            self._holders.setdefault(entity.qid, entity.pk)
        return entity

    def _identify(self, entity: Entity, qid: str) -> None:
        values = {"qid": qid, "not_in_wikidata": False}
        if qid in self._items:
            item = entities.from_record(self.project, self._items[qid], entity.type)
            values |= {n: getattr(item, n) for n in INHERITED if not getattr(entity, n)}
        entry_changes.write(entity, values)

    def _describe(self, entity: Entity, entry: Entry, rename: bool) -> None:
        """An entity's own entry overrides all but what editors wrote; another fills its blanks."""
        said = {n: v for n in INHERITED if (v := getattr(entry, n))}
        values = {n: v for n, v in said.items() if getattr(entity, n) != v}
        values = {n: v for n, v in values.items() if rename or not getattr(entity, n)}
        if values and rename:
            edits = entity.changes.exclude(batch__kind="import").values_list("after", flat=True)
            values = {n: v for n, v in values.items() if not any(n in after for after in edits)}
        aliases = _other_names(entity, entry, values.get("label", entity.label))
        if aliases != entity.aliases:
            values["aliases"] = aliases
        if values:
            entry_changes.write(entity, values)

    def _attach(self, entity: Entity, keys: Iterable[Key], name: str = "") -> None:
        for key in keys:
            if entity not in self._owners(key):
                self._rows[key].append(self._new_row(entity, key, name))

    def _new_row(self, entity: Entity, key: Key, name: str) -> Identifier:
        row = Identifier(project=self.project, entity=entity, name=name, **key._asdict())
        self._new_rows.append(row)
        return row


def _id_and_name(entry: Entry) -> tuple[str, str]:
    return entry.identifiers[0].value, name_key(entry.label)


def _other_names(entity: Entity, entry: Entry, label: str) -> list[str]:
    names = dict.fromkeys([*entity.aliases, entry.label, *entry.aliases])
    return [name for name in names if name and name != label][:MAX_ALIASES]
