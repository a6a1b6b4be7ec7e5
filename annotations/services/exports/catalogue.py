"""The register as an export sees it: what people have changed, and the ids of new entries."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from django.contrib.auth.models import User

from annotations.formats.core.names import legal_id
from annotations.formats.core.records import Entry, Pointer
from annotations.formats.encoding.ids import PLAIN, IdMaker
from annotations.formats.encoding.profile import (
    REGISTER_FILE,
    TypeEncoding,
    is_our_register,
)
from annotations.formats.tei.new_files import write_register
from annotations.models import Batch, Entity, EntityChange, Identifier, Project, Role, State, Status
from annotations.models.history import STANDING
from annotations.models.register import Declaration
from annotations.services.accounts import access
from annotations.services.imports import entry_values, profiles
from annotations.services.register.lookup import PUBLIC


class Catalogue:
    def __init__(self, project: Project) -> None:
        self.project, self.profile = project, profiles.of(project)
        self.entities = project.entities.defer("candidates", "relations", "notes").in_bulk()
        self.identifiers: dict[int, list[Identifier]] = defaultdict(list)
        for row in Identifier.objects.filter(project=project).order_by("pk").iterator():
            self.identifiers[row.entity_id].append(row)
        self._changes = EntityChange.objects.filter(batch__project=project).exclude(
            batch__kind=Batch.Kind.IMPORT
        )

    def get(self, pk: int) -> Entity:
        """An entry that was made while the export runs is fetched now."""
        if pk not in self.entities:
            self.entities[pk] = Entity._base_manager.get(pk=pk)
            self.identifiers[pk] = list(self.entities[pk].identifiers.order_by("pk"))
        return self.entities[pk]

    def surviving(self, entity: Entity) -> Entity:
        return self.surviving(self.get(entity.merged_into_id)) if entity.merged_into_id else entity

    def values(self, entity: Entity) -> entry_values.Values:
        rows = self.identifiers[entity.pk]
        return entry_values.of_entity(entity, ((row.scheme, row.value) for row in rows))

    @cached_property
    def changed(self) -> set[int]:
        """The entries whose names or declarations may have to be rewritten."""
        pairs = self._changes.exclude(kind=EntityChange.Kind.CREATE).values_list("entity", "target")
        return {pk for pair in pairs for pk in pair if pk} | self.edited

    @cached_property
    def edited(self) -> set[int]:
        """The declared entries that differ from their files, or have ever been merged by hand."""
        merged = self._changes.filter(kind=EntityChange.Kind.MERGE).values_list("entity", flat=True)
        found = {pk for pk in merged if pk in self.entities}
        for entity in self.entities.values():
            if entity.source and (declared := entity.declared):
                now = self.values(entity)
                differing = (entry_values.differs(name, declared[name], now[name]) for name in now)
                found |= {entity.pk} if "earlier" in declared or any(differing) else set()
        return found

    @cached_property
    def merged_by_hand(self) -> set[int]:
        """The entries that a person has merged away. Names that point at one are rewritten."""
        merges = self._changes.filter(kind=EntityChange.Kind.MERGE).values_list("entity", flat=True)
        return {pk for pk in merges if pk in self.entities and self.entities[pk].merged_into_id}

    @cached_property
    def ever_merged_by_hand(self) -> set[int | None]:
        return set(
            self._changes.filter(kind=EntityChange.Kind.MERGE).values_list("entity", flat=True)
        )

    @cached_property
    def inherited(self) -> set[int]:
        """The identifiers that have passed to another entry in a merge."""
        merges = self._changes.filter(STANDING, kind=EntityChange.Kind.MERGE)
        return set(merges.values_list("identifiers", flat=True))

    @cached_property
    def made_by_hand(self) -> set[int]:
        """The entries whose description a person typed, rather than Wikidata."""
        rows = self._changes.filter(after__has_key="description").exclude(after__has_key="qid")
        return {pk for pair in rows.values_list("entity", "target") for pk in pair if pk}

    @cached_property
    def shared_qids(self) -> set[str]:
        uses = Counter(e.qid for e in self.entities.values() if e.qid and not e.merged_into_id)
        return {qid for qid, count in uses.items() if count > 1}

    @cached_property
    def writes_nil(self) -> bool:
        """An edition with ids of its own gets no key="NIL", unless it writes that itself."""
        own = self.project.mentions.filter(
            state=State.NIL, status=Status.IMPORTED, markup__0__0="nil"
        )
        return not self.profile.has_own_ids or own.exists()

    @cached_property
    def register_path(self) -> str:
        """Our own register: beside the edition's files, unless it came back inside a folder."""
        found = self.project.register_files.filter(path__endswith=REGISTER_FILE).order_by("pk")
        return next(filter(is_our_register, found.values_list("path", flat=True)), REGISTER_FILE)

    def is_placeholder(self, entity: Entity) -> bool:
        """Whether it was made for a key, or for a pointer into a file that the project lacks."""
        rows = (row for row in self.identifiers[entity.pk] if row.scheme in ("key", "local"))
        return not entity.source and any(row.value == entity.own_id for row in rows)

    def keeping(self, type: str) -> TypeEncoding | None:
        """The encoding by which an entry of this type gets an id of the edition's.

        A type that has none follows the most used type that has. None if the edition has none.
        """
        found = (self.profile.of(type), *self.profile.types.values())
        own = [e for e in found if e.uses_ids and not is_our_register(e.list)]
        return next((e for e in own if e.list or e is found[0]), None) or next(iter(own), None)

    def home(self, entity: Entity) -> str:
        """The file that declares it or is to; EACH_DOCUMENT; or nothing."""
        encoding = self.keeping(entity.type)
        return entity.source or (encoding.list.replace("{id}", entity.own_id) if encoding else "")

    @cached_property
    def _ids(self) -> IdMaker:
        """No id is given twice, not even that of an entry that was withdrawn."""
        project = self.project
        paths = project.documents.values_list("path", flat=True)
        return IdMaker(
            {
                *Entity._base_manager.filter(project=project).values_list("own_id", flat=True),
                *Declaration.objects.filter(project=project).values_list("own_id", flat=True),
                *(path.rpartition("/")[2].rpartition(".")[0] for path in paths),
                *Identifier.objects.filter(project=project, scheme="register").values_list(
                    "value", flat=True
                ),
            }
        )

    def own_id(self, entity: Entity, pattern: str = "", avoiding: Iterable[str] = ()) -> str:
        """Its id in the edition. A new entry is given the next, and keeps it."""
        if not entity.own_id:
            encoding = self.keeping(entity.type) or TypeEncoding()
            self._ids.taken.update(avoiding)
            with self.project.locked():
                entity.refresh_from_db(fields=["own_id"])
                # Another export may be giving ids at the same time.
                while not entity.own_id:
                    id = self._ids.next(pattern or encoding.ids, entity.label)
                    if not self.project.entities.filter(own_id=id).exists():
                        entity.own_id = id
                        entity.save(update_fields=["own_id"])
        return entity.own_id

    def slug(self, entity: Entity) -> str:
        """Its id in our own register, in a project whose edition has none."""
        if (
            entity.own_id
            and not self.is_placeholder(entity)
            and entity.own_id not in self._repeated
        ):
            return entity.own_id
        if not any(row.scheme == "register" for row in self.identifiers[entity.pk]):
            self._give_slugs()
        rows = (row for row in self.identifiers[entity.pk] if row.scheme == "register")
        return min(rows, key=lambda row: row.pk in self.inherited).value

    def _give_slugs(self) -> None:
        with self.project.locked():
            given = list(Identifier.objects.filter(project=self.project, scheme="register"))
            self._ids.taken.update(row.value for row in given)
            named = {row.entity_id for row in given}
            lacking = [
                entity
                for pk, entity in sorted(self.entities.items())
                if pk not in named and (not entity.source or entity.own_id in self._repeated)
            ]
            given += Identifier.objects.bulk_create(
                Identifier(
                    project=self.project,
                    entity=e,
                    scheme="register",
                    value=self._ids.next(PLAIN, e.label),
                )
                for e in lacking
            )
        for row in given:
            if row not in self.identifiers[row.entity_id]:
                self.identifiers[row.entity_id].append(row)

    @cached_property
    def _repeated(self) -> set[str]:
        """The ids that do not tell one entry from all others."""
        uses = Counter(entity.own_id for entity in self.entities.values())
        return {id for id, count in uses.items() if count > 1 or "|" in id} | {""}

    def table_id(self, entity: Entity) -> str:
        """Its entity_id in CSV: the edition's own id, with its file if others share the id."""
        encoding = self.profile.of(entity.type)
        to_be_listed = encoding.list and encoding.uses_ids and not is_our_register(encoding.list)
        direct = entity.qid and self.project.pointers == Project.Pointers.WIKIDATA
        if to_be_listed and not (entity.source or direct):
            self.own_id(entity)
        if entity.own_id and entity.own_id not in self._repeated:
            return entity.own_id
        return (
            f"{entity.source}#{entity.own_id}"
            if entity.source and entity.own_id
            else self.slug(entity)
        )

    def entry(self, entity: Entity, own: Pointer) -> Entry:
        """With the identifiers that mean the same to everyone."""
        rows = (row for row in self.identifiers[entity.pk] if row.scheme in PUBLIC)
        identifiers = [own, *([Pointer("wikidata", entity.qid)] if entity.qid else [])]
        identifiers += [
            Pointer(row.scheme, row.value) for row in rows if not self._is_anothers(row)
        ]
        return Entry(
            tuple(dict.fromkeys(identifiers)),
            entity.label,
            entity.type,
            tuple(entity.aliases),
            entity.date or None,
            entity.end_date or None,
            entity.description,
            kind=(entity.declared or {}).get("kind", "") if entity.source else "",
        )

    def _is_anothers(self, row: Identifier) -> bool:
        """Whether it only stood beside the entry's QID, and other names have it for another."""
        return row.beside_qid and (row.scheme, row.value) in self._owned

    @cached_property
    def _owned(self) -> set[tuple[str, str]]:
        rows = (row for rows in self.identifiers.values() for row in rows)
        return {(row.scheme, row.value) for row in rows if not row.beside_qid}

    def new_entry(self, entity: Entity, id: str) -> Entry:
        """For one of the edition's own lists. Wikidata's description is only a suggestion."""
        entry = self.entry(entity, Pointer("local", id))
        keys = [
            Pointer("key", row.value)
            for row in self.identifiers[entity.pk]
            if row.scheme == "key" and row.value != id and not row.beside_qid
        ]
        entry = replace(
            entry, identifiers=(*entry.identifiers, *keys), kind=self._kinds.get(entity.type, "")
        )
        if entity.pk in self.made_by_hand:
            return entry
        return replace(entry, description="", notes=entry.description)

    @cached_property
    def _kinds(self) -> dict[str, str]:
        """For each type, the kind of list that holds most of its entries."""
        declared = (e for e in self.entities.values() if e.source)
        uses = Counter((e.type, e.declared["kind"]) for e in declared if e.declared)
        return dict(pair for pair, _ in reversed(uses.most_common()))

    def register_entry(self, entity: Entity) -> Entry:
        """For our own register. It keeps the edition's key, so that names with it are the same."""
        entry = self.entry(entity, Pointer("local", legal_id(self.slug(entity))))
        keys = [Pointer("key", r.value) for r in self.identifiers[entity.pk] if r.scheme == "key"]
        return replace(entry, identifiers=(*entry.identifiers, *keys[:1]), kind="")

    def write(self, chosen: Iterable[Entity]) -> bytes:
        entries = map(self.register_entry, sorted(chosen, key=self.slug))
        return write_register(entries, f"Register of {self.project.name}")


def register_file(user: User | None, project: Project) -> bytes:
    """The whole register as TEI lists."""
    access.require(user, project, Role.LEAD)
    catalogue = Catalogue(project)
    living = [entity for entity in catalogue.entities.values() if not entity.merged_into_id]
    for entity in living if catalogue.profile.has_own_ids else ():
        catalogue.table_id(entity)
    return catalogue.write(living)
