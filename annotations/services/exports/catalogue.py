"""The register as an export sees it: which pointers stand for which entity."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from django.contrib.auth.models import User
from django.db.models import Q

from annotations.formats.core.records import Entry, Pointer
from annotations.formats.tei.register import legal_id, write_register
from annotations.models import Batch, Entity, EntityChange, Identifier, Project, Role, Status
from annotations.services.accounts import access
from annotations.services.documents import documents
from annotations.services.imports.identities import (
    BESIDE_A_QID,
    PUBLIC,
    REGISTER_FILE,
    Key,
    is_our_register,
)
from linking.text import fold

MAX_ID_LENGTH = 60


class Catalogue:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.keys: dict[int, dict[Key, None]] = defaultdict(dict)
        """Each entity's identifiers, oldest first."""
        self.owners: dict[Key, list[int]] = defaultdict(list)
        self._ids: dict[int, str] = {}
        self._lists: dict[str, frozenset[str]] = {}
        rows = Identifier.objects.filter(project=project).order_by("pk")
        for pk, name, *key in rows.values_list("entity", "name", *Key._fields).iterator():
            if name == BESIDE_A_QID:
                self.keys[pk][Key(*key)] = None
            else:
                self._note(pk, Key(*key))
        self.entities = project.entities.living().defer("candidates").in_bulk()

    def _note(self, pk: int, key: Key) -> None:
        self.keys[pk][key] = None
        self.owners[key].append(pk)
        if key.scheme == "register":
            self._ids.setdefault(pk, key.value)

    @cached_property
    def endorsed(self) -> set[int]:
        """The entities whose QID, or lack of one, this project has settled.

        Any other has its QID from one of the edition's files, which is no reason to change another.
        """
        changes = EntityChange.objects.filter(batch__project=self.project).filter(
            Q(after__has_key="qid") | Q(target__isnull=False), ~Q(batch__kind=Batch.Kind.IMPORT)
        )
        pks = {pk for pair in changes.values_list("entity", "target") for pk in pair}
        decided = self.project.mentions.filter(status=Status.VALIDATED)
        pks.update(decided.exclude(entity__qid="").values_list("entity", flat=True).distinct())
        return pks - {None}

    @cached_property
    def register_path(self) -> str:
        """Beside the edition's files, unless an earlier one came back inside a folder."""
        found = self.project.documents.filter(path__endswith=REGISTER_FILE).order_by("pk")
        return next(filter(is_our_register, found.values_list("path", flat=True)), REGISTER_FILE)

    def owning(self, key: Key) -> list[Entity]:
        return [self.entities[pk] for pk in self.owners.get(key, ()) if pk in self.entities]

    def own_keys(self, entity: Entity) -> list[Key]:
        """Less any that only stood beside its QID, and that other names have for another entity."""
        return [k for k in self.keys[entity.pk] if entity.pk in self.owners.get(k, [entity.pk])]

    def has_entry_elsewhere(self, key: Key, entity: Entity) -> bool:
        """Whether a pointer leads to an entry in another file of the project."""
        if key.scheme == "local":
            return key.value in self._declared_in(key.scope)
        if key.scheme != "key":
            return key.scheme == "register"
        same = (k for k in self.keys[entity.pk] if k.scheme == "local" and k.value == key.value)
        return any(key.value in self._declared_in(k.scope) for k in same)

    def _declared_in(self, path: str) -> frozenset[str]:
        if path not in self._lists:
            document = self.project.documents.filter(path=path).first()
            entries = documents.read(document).entries if document else ()
            self._lists[path] = frozenset(e.identifiers[0].value for e in entries if e.identifiers)
        return self._lists[path]

    def id_of(self, entity: Entity) -> str:
        """Its xml:id in our register and its entity_id in CSV. Once given, it never changes."""
        if entity.pk not in self._ids:
            self.entities.setdefault(entity.pk, entity)
            self._give_ids()
        return self._ids[entity.pk]

    def _give_ids(self) -> None:
        with self.project.locked():
            given = Identifier.objects.filter(project=self.project, scheme="register")
            taken = set()
            for pk, value in given.order_by("pk").values_list("entity", "value"):
                self._ids.setdefault(pk, value)
                taken.add(value)
            rows, numbers = [], defaultdict[str, int](lambda: 1)
            for pk in sorted(self.entities.keys() - self._ids.keys()):
                id = stem = legal_id(fold(self.entities[pk].label)[:MAX_ID_LENGTH] or "entry")
                while id in taken:
                    numbers[stem] += 1
                    id = f"{stem}-{numbers[stem]}"
                taken.add(id)
                self._note(pk, Key("register", id))
                rows.append(
                    Identifier(project=self.project, entity_id=pk, scheme="register", value=id)
                )
            Identifier.objects.bulk_create(rows)

    def register_pointer(self, entity: Entity) -> Pointer:
        return Pointer("file", f"{self.register_path}#{self.id_of(entity)}")

    def entry(self, entity: Entity, own: Pointer) -> Entry:
        identifiers = [own, *([Pointer("wikidata", entity.qid)] if entity.qid else [])]
        identifiers += [
            Pointer(k.scheme, k.value) for k in self.own_keys(entity) if k.scheme in PUBLIC
        ]
        return Entry(
            tuple(dict.fromkeys(identifiers)),
            entity.label,
            entity.type,
            tuple(entity.aliases),
            entity.date or None,
            entity.end_date or None,
            entity.description,
        )

    def write(self, chosen: Iterable[Entity]) -> bytes:
        entries = map(self._listed, sorted(chosen, key=self.id_of))
        return write_register(entries, f"Register of {self.project.name}")

    def _listed(self, entity: Entity) -> Entry:
        """With the edition's own key and entry, so that names which use those are the same."""
        entry, keys = self.entry(entity, Pointer("local", self.id_of(entity))), self.keys[entity.pk]
        own = [Pointer("key", k.value) for k in keys if k.scheme == "key"][:1]
        own += [Pointer("file", f"{k.scope}#{k.value}") for k in keys if k.scheme == "local"][:1]
        return replace(entry, identifiers=(*entry.identifiers, *own))


def register_file(user: User | None, project: Project) -> bytes:
    """The whole register as TEI lists."""
    access.require(user, project, Role.LEAD)
    catalogue = Catalogue(project)
    return catalogue.write(list(catalogue.entities.values()))
