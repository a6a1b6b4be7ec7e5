"""Following a pointer to its entry, as a person would. Nothing here writes."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from urllib.parse import unquote

from annotations.formats.core.pointers import parse_pointer
from annotations.formats.core.records import Pointer
from annotations.formats.encoding.profile import is_our_register
from annotations.models import Entity, Identifier, Project
from annotations.models.encoding import EncodingProfile
from annotations.models.register import Declaration
from linking.sequences import chunks
from linking.text import fold

AUTHORITIES = ("viaf", "gnd", "geonames")
PUBLIC = (*AUTHORITIES, "uri")
"""Schemes whose identifiers mean the same to everyone."""
OWN = ("local", "file", "key", "register", "uri")
"""Schemes that may hold an id of the edition's. "register" is an entity_id from a table."""
AT_ONCE = 2000


def ids_in(pointer: Pointer) -> list[str]:
    """The ids that a pointer may name: itself, then what follows its "#", "/", ":" or "="."""
    scheme, value = pointer.scheme, pointer.value
    if scheme not in OWN or scheme == "local":
        return [value] * (scheme == "local")
    if scheme in ("key", "register") and not re.search(r"#|\.xml$|^\w+:\S", value):
        return [value]
    tail = unquote(re.split("[#/:=]", value.rstrip("/"))[-1])
    ids = [value, tail, re.sub(r"\.(?:xml|tei|x?html?)$", "", tail)]
    if private := re.fullmatch(r"([a-zA-Z]+):([\w.-]+)", value):
        ids += [joint.join(private.groups()) for joint in ("", "_", "-", ".")]
    return list(dict.fromkeys(filter(None, ids)))


def file_of(pointer: Pointer) -> str:
    """The file that a pointer names, if it names one."""
    in_key = pointer.scheme in ("key", "register") and "#" in pointer.value
    return pointer.value.partition("#")[0] if pointer.scheme == "file" or in_key else ""


def words_of(*names: str) -> set[str]:
    """Without initials and years."""
    return {w for name in names for w in fold(name).split() if len(w) > 1 and not w.isdigit()}


def is_distinctive(id: str) -> bool:
    """Whether two files are unlikely to have chosen this id each for itself."""
    return len(id) >= 12 or bool(re.search("[1-9][0-9]{3}", id))


def _spellings(address: str) -> list[str]:
    rest = re.sub(r"^https?://(?:www\.)?", "", address).rstrip("/")
    if rest == address.rstrip("/"):
        return [address]
    starts = ("http://", "https://", "http://www.", "https://www.")
    return [address, *(start + rest + end for start in starts for end in ("", "/"))]


def _fits(entity: Entity, type: str) -> bool:
    return not type or entity.type in ("", type)


class Lookup:
    """The entries for some pointers, fetched together. `path` is the file that holds them."""

    def __init__(self, project: Project, path: str = "", pointers: Iterable[Pointer] = ()) -> None:
        self.project, self.path = project, path
        self.entities: dict[int, Entity] = {}
        self.by_id: dict[str, list[Entity]] = defaultdict(list)
        self.by_qid: dict[str, list[Entity]] = defaultdict(list)
        self.rows: dict[tuple[str, str], list[Identifier]] = defaultdict(list)
        self._declared: dict[tuple[str, str], int] = {}
        self._has_list: dict[str, bool] = {}
        self._values: set[str] = set()
        self.load((path, pointer) for pointer in pointers)

    def load(self, pointers: Iterable[tuple[str, Pointer]]) -> None:
        """Fetch what these pointers need, each given with the path of its file."""
        values, qids, places = set[str](), set[str](), set[tuple[str, str]]()
        for path, pointer in set(pointers):
            ids, file = self._ids_in(pointer), file_of(pointer)
            (qids if pointer.scheme == "wikidata" else values).update([pointer.value, *ids])
            values.update(_spellings(pointer.value) if pointer.scheme == "uri" else ())
            places.update([(path, pointer.value)] * bool(path and ids))
            places.update([(file, pointer.value.partition("#")[2])] * bool(file))
        wanted = self._load_declarations(places)
        entities = self.project.entities.defer("candidates")
        for some in chunks(sorted(values - self._values), AT_ONCE):
            found = Identifier.objects.filter(project=self.project, value__in=some)
            for row in sorted(found, key=lambda row: row.pk):
                self.rows[row.scheme, row.value].append(row)
                wanted.add(row.entity_id)
            self._keep(entities.filter(own_id__in=some))
        for some in chunks(sorted(qids - self._values), AT_ONCE):
            self._keep(entities.filter(qid__in=some))
        self._values |= values | qids
        for pks in chunks(sorted(wanted - self.entities.keys()), AT_ONCE):
            self._keep(Entity.objects.defer("candidates").filter(pk__in=pks))

    def _load_declarations(self, places: set[tuple[str, str]]) -> set[int]:
        stored = Declaration.objects.filter(project=self.project)
        found: dict[tuple[str, str], int] = {}
        for some in chunks(sorted(places), AT_ONCE):
            rows = stored.filter(path__in={path for path, _ in some})
            rows = rows.filter(own_id__in={id for _, id in some})
            found |= {(p, id): pk for p, id, pk in rows.values_list("path", "own_id", "entity")}
            if whole := {path for path, id in some if not id}:
                first = stored.filter(path__in=whole, in_register=True).order_by("-pk")
                found |= {(path, ""): pk for path, pk in first.values_list("path", "entity")}
        self._declared |= found
        return set(found.values())

    def _keep(self, found: Iterable[Entity]) -> None:
        for entity in sorted(found, key=lambda entity: entity.pk):
            if entity.pk not in self.entities:
                self.add(entity)

    def add(self, entity: Entity) -> None:
        self.entities[entity.pk] = entity
        self.by_id[entity.own_id].append(entity)
        self.by_qid[entity.qid].append(entity)

    def entry(
        self, pointers: Sequence[Pointer], type: str = "", name: str = "", path: str | None = None
    ) -> Entity | None:
        """The entry of a name: by the edition's id, else by a QID, else by another identifier."""
        found = next(filter(None, (self.own(p, type, name, path) for p in pointers)), None)
        qids = [pointer for pointer in pointers if pointer.scheme == "wikidata"]
        if found and qids and qids[0].value != found.qid and not outranks_a_qid(found):
            found = None
        others = (self.identified(p, type, name) for p in qids[:1] or pointers)
        found = found or next(filter(None, others), None)
        return found and self.surviving(found)

    def surviving(self, entity: Entity) -> Entity:
        merged = self.entities.get(entity.merged_into_id or 0) or entity.merged_into
        return self.surviving(merged) if merged else entity

    def own(
        self, pointer: Pointer, type: str = "", name: str = "", path: str | None = None
    ) -> Entity | None:
        """The entry that has the id in a pointer, even if it has been merged away."""
        path, file = self.path if path is None else path, file_of(pointer)
        exact = self._declared.get((path, pointer.value)) if pointer.scheme in OWN else None
        exact = exact or self._declared.get((file, pointer.value.partition("#")[2]))
        if exact in self.entities:
            return self.entities[exact or 0]
        for id in ids_in(pointer):
            found = [e for e in self.by_id[id] if self._may_be(e, pointer, type, name, path)]
            if pointer.scheme == "register" or is_our_register(file):
                found += self.owners("register", id)
            named = [e for e in found if _same_name(e.source, file)]
            if chosen := _choose(named or [e for e in found if e.listed] or found, type, name):
                return chosen
        return self._by_number(pointer, type, name)

    def _by_number(self, pointer: Pointer, type: str, name: str) -> Entity | None:
        found = (e for id in self._numbered(pointer) for e in self.by_id[id] if e.type == type)
        return _choose(
            [entity for entity in found if entity.listed or not entity.source], type, name
        )

    def _ids_in(self, pointer: Pointer) -> list[str]:
        return ids_in(pointer) + self._numbered(pointer)

    def _numbered(self, pointer: Pointer) -> list[str]:
        """A key such as "12" may stand for the id "p12", if the entry is of the name's type."""
        number = pointer.value.rpartition(":")[2] if pointer.scheme in ("key", "uri") else ""
        return [stem + number for stem in self._id_stems] if number.isdigit() else []

    @cached_property
    def _id_stems(self) -> set[str]:
        """What stands before the number in the register's ids."""
        learned = EncodingProfile.objects.filter(project=self.project).values_list(
            "learned", flat=True
        )
        types = (learned.first() or {}).get("types", {}).values()
        patterns = (
            re.fullmatch(r"([^{]+)\{0+\}", t.get("ids", "")) for t in types if t.get("list")
        )
        return {found[1] for found in patterns if found}

    def _may_be(self, entity: Entity, pointer: Pointer, type: str, name: str, path: str) -> bool:
        file, id = file_of(pointer), entity.own_id
        if not entity.source and entity.declared is None:
            given = pointer.scheme == "register" or not self.is_placeholder(entity)
            return given and (_fits(entity, type) or not file)
        if _same_name(entity.source, file) or (pointer.scheme, pointer.value) == ("uri", id):
            return True
        if file and not _fits(entity, type):
            return False
        if entity.listed or pointer.scheme == "register" or is_distinctive(id):
            return True
        # Documents that have their own lists often number their entries each from 1.
        alike = words_of(name) & words_of(entity.label, *entity.aliases)
        return bool(alike) or (_fits(entity, type) and not file and not self._declares(path))

    def _declares(self, path: str) -> bool:
        if path not in self._has_list:
            rows = Declaration.objects.filter(project=self.project, path=path)
            self._has_list[path] = rows.exists()
        return self._has_list[path]

    def is_placeholder(self, entity: Entity) -> bool:
        """Whether it was made for a pointer to an entry that no file declares."""
        rows = [*self.rows["key", entity.own_id], *self.rows["local", entity.own_id]]
        holders = (self.entities.get(row.entity_id) for row in rows)
        survivor = self.surviving(entity)
        return not entity.source and any(e in (entity, survivor) for e in holders)

    def owners(self, scheme: str, value: str, scope: str = "") -> list[Entity]:
        """The entries that have an identifier, the oldest first."""
        rows = (
            row for row in self.rows[scheme, value] if row.scope == scope and not row.beside_qid
        )
        found = (self.entities.get(row.entity_id) for row in rows)
        return list(dict.fromkeys(filter(None, found)))

    def holders(self, pointer: Pointer) -> list[Entity]:
        """The entries that have a pointer as their QID or among their identifiers."""
        if pointer.scheme == "wikidata":
            return [entity for entity in self.by_qid[pointer.value] if entity.qid == pointer.value]
        if pointer.scheme == "uri":
            found = (self.owners("uri", address) for address in _spellings(pointer.value))
            return list(dict.fromkeys(entity for owners in found for entity in owners))
        return self.owners(*stored_as(pointer))

    def identified(self, pointer: Pointer, type: str = "", name: str = "") -> Entity | None:
        found = self.holders(pointer)
        if pointer.scheme == "key" and pointer.value.isdigit():
            # Editions that number their keys often count people and places from 1 alike.
            found = [entity for entity in found if _fits(entity, type)]
        found = [entity for entity in found if entity.source] or found
        return _choose(found, type, name) or next(iter(found), None)


def outranks_a_qid(entity: Entity) -> bool:
    """Whether its id decides who a name is, whatever QID stands beside it. An address does not."""
    return bool(entity.source) and "://" not in entity.own_id


def stored_as(pointer: Pointer) -> tuple[str, str, str]:
    """The scheme, value and scope of the Identifier for a pointer that reaches no declaration."""
    file, value = file_of(pointer), pointer.value[:1000]
    if file and "#" in value:
        id = value.partition("#")[2]
        return ("register", id, "") if is_our_register(file) else ("local", id, file)
    return "key" if pointer.scheme == "local" else pointer.scheme, value, ""


def _same_name(path: str, other: str) -> bool:
    return bool(other) and posixpath.basename(path).lower() == posixpath.basename(other).lower()


def _choose(found: Sequence[Entity], type: str, name: str) -> Entity | None:
    """The only one, or the one that the name's type and words single out."""
    found = list(dict.fromkeys(found))
    if len(found) > 1:
        found = [entity for entity in found if _fits(entity, type)] or found
        shared = [len(words_of(name) & words_of(e.label, *e.aliases)) for e in found]
        found = [e for e, count in zip(found, shared, strict=True) if count == max(shared)]
    return found[0] if len(found) == 1 else None


def find(project: Project, text: str) -> list[Entity]:
    """The entries that have this id, pointer, identifier or address, however it is typed."""
    text = text.strip()[:1000].replace("\0", "")
    parsed = parse_pointer(re.sub(r"^(\w+):? (?=[0-9])", r"\1:", text))
    if not parsed:
        return []
    pointers = [Pointer("register", text), Pointer("key", text), parsed]
    pointers += [Pointer(scheme, text.upper()) for scheme in AUTHORITIES]
    lookup = Lookup(project, "", pointers)
    found = [lookup.own(pointers[0]), lookup.own(parsed), *lookup.by_id[text.removeprefix("#")]]
    found += [entity for pointer in pointers for entity in lookup.holders(pointer)]
    return list(dict.fromkeys(lookup.surviving(entity) for entity in found if entity))
