"""The pointers that a new link gets in one file, by the encoding profile."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from annotations.formats.core.names import legal_id
from annotations.formats.core.pointers import AUTHORITIES, Pointers, relative
from annotations.formats.core.records import Entry, ParsedDocument, Pointer
from annotations.formats.encoding.ids import IdMaker
from annotations.formats.encoding.learning import pointers_into
from annotations.formats.encoding.profile import (
    EACH_DOCUMENT,
    TypeEncoding,
    fill,
    is_our_register,
    names_an_id,
    pointers_in,
)
from annotations.models import Entity, Project
from annotations.models.register import Declaration
from annotations.services.exports.catalogue import Catalogue
from annotations.services.imports import entry_values
from annotations.services.imports.profiles import placeholders
from annotations.services.register.lookup import PUBLIC

Patterns = Sequence[tuple[str, str]]


class Speller:
    """`as_tei` follows the profile. Otherwise an entry gets its plain address, for HTML to use."""

    def __init__(
        self, catalogue: Catalogue, path: str, reading: ParsedDocument, as_tei: bool
    ) -> None:
        self.catalogue, self.path, self.reading, self.as_tei = catalogue, path, reading, as_tei
        self.mode = catalogue.project.pointers
        self.parser = Pointers(path, reading.ids)
        for prefix in reading.prefixes:
            self.parser.define(*prefix)
        self.copies: dict[int, Entry] = {}
        """The entries that this document's own lists must gain, by entity."""
        self.in_our_register: set[int] = set()
        self.unlisted: set[int] = set()
        """The entries that the edition's register must gain."""
        self._ids = IdMaker(reading.ids)

    @cached_property
    def declared(self) -> dict[int, Pointer]:
        """The entries that this file declares, by entity."""
        own = {
            e.identifiers[0].value: e.identifiers[0] for e in self.reading.entries if e.identifiers
        }
        rows = Declaration.objects.filter(project=self.catalogue.project, path=self.path)
        found = rows.order_by("-pk").values_list("entity", "own_id") if own else []
        return {pk: own[id] for pk, id in found if id in own}

    def pointers(self, entity: Entity) -> tuple[Pointer, ...]:
        catalogue, qid = self.catalogue, Pointer("wikidata", entity.qid)
        patterns = pointers_in(catalogue.profile.of(entity.type).tag) if self.as_tei else []
        if entity.qid and self.mode == Project.Pointers.WIKIDATA:
            return self._filled([p for p in patterns if "{wikidata}" in p[1]], entity) or (qid,)
        if any(names_an_id(pattern) for _, pattern in patterns) and (
            found := self._own(patterns, entity)
        ):
            return found
        if self.mode != Project.Pointers.REGISTER and (found := self._public(patterns, entity)):
            return found
        return self._listed(entity)

    def identifiers(self, entity: Entity) -> tuple[Pointer, ...]:
        """What the profile writes of the entry's QID and other identifiers."""
        patterns = pointers_in(self.catalogue.profile.of(entity.type).tag) if self.as_tei else []
        return self._filled([p for p in patterns if not names_an_id(p[1])], entity)

    def _filled(
        self, patterns: Patterns, entity: Entity, id: str = "", home: str = ""
    ) -> tuple[Pointer, ...]:
        values = placeholders(entity, self.catalogue.identifiers[entity.pk], self.path, id, home)
        found = []
        for attribute, pattern in patterns:
            pointer = self.parser.in_attribute(attribute, fill(pattern, values))
            scheme = next((s for s in AUTHORITIES if f"{{{s}}}" in pattern), "")
            if pointer and scheme and pointer.scheme != scheme:
                pointer = Pointer(scheme, values[scheme])  # This file lacks the pattern's prefix.
            found += [pointer] if pointer else []
        return tuple(dict.fromkeys(found))

    def _public(self, patterns: Patterns, entity: Entity) -> tuple[Pointer, ...]:
        """A link that needs no list, if there is one that tells the entry from all others."""
        catalogue, rows = self.catalogue, self.catalogue.identifiers[entity.pk]
        if entity.source and (entity.qid in catalogue.shared_qids or not patterns):
            return ()
        found = self._filled([p for p in patterns if not names_an_id(p[1])], entity)
        if entity.qid and not entity.source:
            return tuple(dict.fromkeys((*found, Pointer("wikidata", entity.qid))))
        if found or entity.source:
            return found
        for row in sorted(rows, key=lambda row: row.pk in catalogue.inherited):
            if row.scheme == "local" and row.scope:
                return (Pointer("file", f"{row.scope}#{row.value}"),)
            is_key = row.scheme == "key" and catalogue.is_placeholder(entity)
            if (row.scheme in PUBLIC or is_key) and not row.beside_qid:
                return (Pointer(row.scheme, row.value),)
        return ()

    def _own(self, patterns: Patterns, entity: Entity) -> tuple[Pointer, ...]:
        """A link by the edition's own id. Nothing where another would serve better."""
        catalogue = self.catalogue
        encoding = catalogue.keeping(entity.type)
        if not encoding or is_our_register(entity.source or catalogue.profile.of(entity.type).list):
            return self._in_our_register(entity) if not entity.source else ()
        if self._is_a_key(entity) or not (entity.source or encoding.list):
            return self._keyed(patterns, entity, encoding.ids)
        if entity.source and not entity.own_id:
            return ()
        id, home = self._place(entity, encoding, any(p in ("#{id}", "{id}") for _, p in patterns))
        return self._filled(pointers_into(home, patterns, encoding.list), entity, id, home)

    def _is_a_key(self, entity: Entity) -> bool:
        """Whether the edition's own names use its id without any entry."""
        tagged = entity.mentions.filter(markup__0__isnull=False)
        return self.catalogue.is_placeholder(entity) and tagged.exists()

    def _place(self, entity: Entity, encoding: TypeEncoding, inward: bool) -> tuple[str, str]:
        """The id that a name points at, and the file that declares it.

        `inward` pointers name no file, and so are meant for this one if it has lists.
        """
        id, home = (
            self.catalogue.own_id(entity, avoiding=self.reading.ids),
            self.catalogue.home(entity),
        )
        if not entity.source and home != EACH_DOCUMENT:
            self.unlisted.add(entity.pk)
        if entity.pk in self.declared and (inward or not entity.listed):
            return self.declared[entity.pk].value, self.path
        in_documents = home == EACH_DOCUMENT or (
            encoding.list == EACH_DOCUMENT and not entity.listed
        )
        if in_documents or (inward and self._repeats_entries):
            return self.copy(entity, encoding.ids), self.path
        return id, home

    def _keyed(self, patterns: Patterns, entity: Entity, ids: str) -> tuple[Pointer, ...]:
        """For a type whose ids stand in no list, and so cannot hold a QID."""
        if not entity.own_id and ids != "{label}" and (found := self._public(patterns, entity)):
            return found
        self.catalogue.own_id(entity)
        qid = [Pointer("wikidata", entity.qid)] if entity.qid else []
        return tuple(dict.fromkeys((*self._filled(patterns, entity), *qid)))

    @cached_property
    def _repeats_entries(self) -> bool:
        """Whether this document lists again the entries of the register that it names."""
        return any(self.catalogue.get(pk).source != self.path for pk in self.declared)

    def copy(self, entity: Entity, pattern: str = "") -> str:
        """Have this document declare the entry. Returns the id that it has here."""
        if entity.pk not in self.copies:
            id = entity.own_id
            if id in self._ids.taken or id != legal_id(id):
                self._ids.taken.update(e.own_id for e in self.catalogue.entities.values())
                id = legal_id(self._ids.next(pattern if ":" not in pattern else "", entity.label))
            self._ids.taken.add(id)
            entry = self.catalogue.new_entry(entity, id)
            if entity.source:
                known = tuple(p for p in entry.identifiers if p.scheme in ("local", *AUTHORITIES))
                entry = replace(entry, identifiers=known, aliases=(), description="", notes="")
                # Edits reach every declaration, so the short copy has them from the start.
                now = self.catalogue.values(entity)
                entry = entry_values.applied(
                    entry, entry_values.edited(entity, entry_values.of_entry(entry), now)
                )
            if entity.source and id != entity.own_id:
                entry = replace(entry, same_as=self.address(entity.source, entity.own_id))
            self.copies[entity.pk] = entry
        return self.copies[entity.pk].identifiers[0].value

    def address(self, home: str, id: str) -> Pointer:
        if home == self.path:
            return Pointer("local", id, f"#{id}")
        return Pointer("file", f"{home}#{id}", f"{relative(home, self.path)}#{id}")

    def _listed(self, entity: Entity) -> tuple[Pointer, ...]:
        """A link into a list, where the profile has no pattern for one."""
        catalogue, encoding = self.catalogue, self.catalogue.keeping(entity.type)
        if entity.pk in self.declared:
            return (self.declared[entity.pk],)
        if "://" in entity.own_id and not self.as_tei:
            return (Pointer("uri", entity.own_id),)
        own = [p for p in pointers_in(encoding.tag) if names_an_id(p[1])] if encoding else []
        if entity.source:
            return self._declared_elsewhere(entity, [p for p in own if "://" in p[1]])
        if self.as_tei and encoding:
            return self._own([("ref" if a == "target" else a, p) for a, p in own], entity)
        if "://" in (ids := self._site_pattern(entity)):
            return (Pointer("uri", catalogue.own_id(entity, ids)),)
        if not encoding:
            return self._in_our_register(entity)
        id, home = catalogue.own_id(entity), catalogue.home(entity)
        if home in ("", EACH_DOCUMENT):
            return (Pointer("local", self.copy(entity)),)
        self.unlisted.add(entity.pk)
        return (self.address(home, id),)

    def _declared_elsewhere(self, entity: Entity, addresses: Patterns) -> tuple[Pointer, ...]:
        """`addresses` are the patterns by which the edition's site names its entries."""
        if not entity.own_id:
            return self.catalogue.entry(entity, Pointer("key", entity.label)).identifiers[-1:]
        if entity.listed and addresses:
            return self._filled(addresses, entity)
        if entity.listed or self.as_tei:
            return (self.address(entity.source, entity.own_id),)
        return (Pointer("local", self.copy(entity)),)

    def _site_pattern(self, entity: Entity) -> str:
        """For a page that declares its entities under addresses of the edition's own."""
        if self.reading.format != "html" or not any(
            p.scheme == "uri" for p in self.declared.values()
        ):
            return ""
        types = self.catalogue.profile.types
        patterns = (e.ids for e in (self.catalogue.profile.of(entity.type), *types.values()))
        return next((ids for ids in patterns if "://" in ids), "")

    def _in_our_register(self, entity: Entity) -> tuple[Pointer, ...]:
        self.in_our_register.add(entity.pk)
        id = legal_id(self.catalogue.slug(entity))
        return (Pointer("file", f"{self.catalogue.register_path}#{id}"),)
