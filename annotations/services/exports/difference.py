"""The edits that make a file's tags agree with the project's decisions."""

from collections.abc import Sequence
from dataclasses import replace

from django.db.models import QuerySet

from annotations.formats.core.pointers import is_answer
from annotations.formats.core.records import (
    NOT_IN_WIKIDATA,
    Change,
    Edits,
    Name,
    Pointer,
)
from annotations.formats.encoding.profile import frame, is_our_register
from annotations.models import Decision, Document, Entity, Mention, Project, State, Status
from annotations.models.history import STANDING
from annotations.models.mentions import UNDECIDED
from annotations.services.exports.spelling import Speller
from annotations.services.imports import entry_values
from annotations.services.imports.revising import own_pointers, tag_of
from annotations.services.imports.settling import AS_IMPORTED
from annotations.services.register.lookup import PUBLIC, Lookup, file_of, stored_as

Pointers = tuple[Pointer, ...]


class Provenance:
    """Which of some mentions have the link that their file gave them, or a person's type."""

    def __init__(self, mentions: QuerySet[Mention]) -> None:
        self.imported = set(mentions.filter(AS_IMPORTED).values_list("pk", flat=True))
        rows = Decision.objects.filter(
            STANDING, mention__in=mentions.values("pk"), span__isnull=False
        )
        self.retyped = {
            pk
            for pk, span in rows.values_list("mention", "span")
            if span and span["before"] and span["before"]["type"] != span["after"]["type"]
        }

    def type_of(self, mention: Mention, entity: Entity | None) -> str:
        """The entry's type decides, unless the edition or a person has said otherwise."""
        if not entity or mention.pk in self.retyped or mention.pk in self.imported:
            return mention.type
        # Wikidata knows nothing of a project's own types.
        return (
            mention.type
            if mention.type.islower() and not entity.source
            else entity.type or mention.type
        )


class Difference:
    """For one document."""

    def __init__(
        self,
        speller: Speller,
        document: Document,
        mentions: Sequence[Mention],
        provenance: Provenance,
    ) -> None:
        self.speller, self.document, self.mentions, self.provenance = (
            speller,
            document,
            mentions,
            provenance,
        )
        self.catalogue, self.reading = speller.catalogue, speller.reading
        self.project = self.catalogue.project
        self.names = {(name.start, name.end): name for name in self.reading.names}
        pointers = [pointer for name in self.reading.names for pointer in name.pointers]
        pointers += [pointer for mention in mentions for pointer in own_pointers(mention)]
        self.lookup = Lookup(self.project, document.path, pointers)
        self.explained: dict[Pointer, Entity] = {}
        """The entries that pointers stand for."""

    def edits(self) -> Edits:
        changes = [change for mention in self.mentions if (change := self._change(mention))]
        here = {entry.identifiers[0] for entry in self.reading.entries if entry.identifiers}
        entries = [
            self.catalogue.entry(entity, pointer)
            for pointer, entity in self.explained.items()
            if pointer not in here or self.reading.format == "tei"
        ]
        document = self.document
        dates = document.date or None, document.date_end or None
        return Edits(changes, self._entry_qids(), entries, document.title, *dates)

    def _entry_qids(self) -> dict[Pointer, str | None]:
        """The entries of an RDFa page whose QID a person has given, changed or taken away."""
        found: dict[Pointer, str | None] = {}
        declared = self.speller.declared if self.reading.format == "html" else {}
        for pk, own in declared.items():
            entity = self.catalogue.get(pk)
            if pk in self.catalogue.edited and not entity.merged_into_id:
                said = entry_values.of_entry(
                    next(e for e in self.reading.entries if e.identifiers[0] == own)
                )
                qid = entry_values.edited(entity, said, self.catalogue.values(entity))["qid"]
                found |= {own: qid or None} if qid != said["qid"] else {}
        return found

    def _change(self, mention: Mention) -> Change | None:
        tag = tag_of(mention)
        name = self.names.get(tag) if tag else None
        had = name.pointers if name else ()
        entity = self.catalogue.get(mention.entity_id) if mention.entity_id else None
        wanted = self._wanted(mention, entity, had)
        if wanted is None:
            return Change(name.start, name.end, remove=True) if name else None
        self._explain(mention, wanted, entity)
        automatic, type = mention.status == Status.AUTOMATIC, self._type(mention, entity, name)
        restated = name is None or name.automatic != automatic or bool(set(wanted) - set(had))
        change = Change(
            mention.start,
            mention.end,
            type,
            wanted * restated,
            tuple(pointer for pointer in had if pointer not in wanted),
            automatic,
            was=tag if tag != (mention.start, mention.end) and name else None,
        )
        if name and not any((change.type, change.add, change.drop, change.was)):
            return None
        return self._signed(self._framed(change, mention), mention)

    def _type(self, mention: Mention, entity: Entity | None, name: Name | None) -> str:
        """The type that its tag must be given. An untyped tag gets one only from a person."""
        type = self.provenance.type_of(mention, entity)
        if name and (name.type == type or not (name.type or mention.pk in self.provenance.retyped)):
            return ""
        return type

    def _framed(self, change: Change, mention: Mention) -> Change:
        """A tag that returns after an undo is the edition's own again."""
        if not self.speller.as_tei:
            return change
        as_it_was = mention.status != Status.VALIDATED and mention.pk not in self.provenance.retyped
        own = mention.start_tag if as_it_was and change.type == mention.type else ""
        return replace(change, tag=frame(own or self.catalogue.profile.of(change.type).tag))

    def _signed(self, change: Change, mention: Mention) -> Change:
        if mention.status == Status.VALIDATED and self.project.write_resp and mention.decision:
            change = replace(change, resp=mention.decision.author)
        if self.project.write_cert:
            certainty = {Status.VALIDATED.value: "high", Status.AUTOMATIC.value: "medium"}
            change = replace(change, cert=certainty.get(mention.status, ""))
        return change

    def _target(self, pointer: Pointer, mention: Mention, by_id: bool = False) -> Entity | None:
        """The entry that a pointer names. If a person has merged that away, it is that one."""
        lookup, catalogue = self.lookup, self.catalogue
        found = lookup.own(pointer, mention.type, mention.surface)
        if not found and not by_id:
            rows = lookup.rows[stored_as(pointer)[:2]]
            inherited = rows and all(row.pk in catalogue.inherited for row in rows)
            found = None if inherited else lookup.identified(pointer, mention.type, mention.surface)
        entity = found and catalogue.get(found.pk)
        while entity and entity.merged_into_id and entity.pk not in catalogue.merged_by_hand:
            entity = catalogue.get(entity.merged_into_id)
        return entity

    def _by_id(self, pointers: Pointers, mention: Mention) -> dict[Pointer, Entity]:
        found = ((pointer, self._target(pointer, mention, by_id=True)) for pointer in pointers)
        return {pointer: entity for pointer, entity in found if entity}

    def _leads(self, pointers: Pointers, mention: Mention, entity: Entity) -> bool:
        if by_id := self._by_id(pointers, mention):
            return entity in by_id.values()
        if qids := [pointer.value for pointer in pointers if pointer.scheme == "wikidata"]:
            told = (
                entity.qid not in self.catalogue.shared_qids
                or mention.pk in self.provenance.imported
            )
            return qids[0] == entity.qid and told
        return any(self._target(pointer, mention) == entity for pointer in pointers)

    def _wanted(self, mention: Mention, entity: Entity | None, had: Pointers) -> Pointers | None:
        """The pointers that its tag should have; None for no tag."""
        own = own_pointers(mention)
        if mention.vanished or mention.state == State.NOT_NAME:
            return None
        if mention.state in UNDECIDED:
            return None if mention.markup is None else own
        if entity:
            return self._linked(mention, entity, own, had)
        if mention.pk in self.provenance.imported and NOT_IN_WIKIDATA in own:
            return own
        kept = tuple(pointer for pointer in own if not self._contradicts(pointer, own, mention))
        writes_nil = not self.speller.as_tei or self.catalogue.writes_nil
        return (*kept, NOT_IN_WIKIDATA) if mention.state == State.NIL and writes_nil else kept

    def _contradicts(self, pointer: Pointer, own: Pointers, mention: Mention) -> bool:
        """Whether a pointer cannot stay on a name that is NIL, or that cannot be identified."""
        entity = self._target(pointer, mention)
        if entity and entity.source:
            return bool(entity.qid) or mention.state != State.NIL
        beside_qid = pointer.scheme in PUBLIC and any(map(is_answer, own))
        return pointer.scheme != "key" and (
            is_answer(pointer) or beside_qid or bool(entity and entity.qid)
        )

    def _linked(self, mention: Mention, entity: Entity, own: Pointers, had: Pointers) -> Pointers:
        decided = mention.pk not in self.provenance.imported
        concerned = {entity.pk, *(e.pk for e in self._by_id(own, mention).values())}
        if (
            not decided
            and mention.status != Status.AUTOMATIC
            and not concerned & self.catalogue.changed
        ):
            return own
        # A link that an earlier export wrote stays as it is while it is right.
        earlier = (
            decided and self._leads(had, mention, entity) and not self._leads(own, mention, entity)
        )
        base = had if earlier else own
        if not self._leads(base, mention, entity):
            base = self._relinked(mention, entity, own)
        elif decided and not earlier and self._leads(had, mention, entity):
            base = had
        return self._refreshed(
            mention, entity, tuple(p for p in base if p != NOT_IN_WIKIDATA), decided
        )

    def _relinked(self, mention: Mention, entity: Entity, own: Pointers) -> Pointers:
        """The entry's pointers take the place of those that stand for someone else."""
        new = self.speller.pointers(entity)
        named = list(dict.fromkeys(self._by_id(own, mention).values()))
        others = named[1:]
        its_own = {
            (row.scheme, row.value, row.scope)
            for row in self.catalogue.identifiers[entity.pk]
            if row.pk not in self.catalogue.inherited
        }

        def stays(pointer: Pointer) -> bool:
            old = self._target(pointer, mention)
            if old in others or (stored_as(pointer) in its_own and not named):
                return True
            # A key or an address that stood for this name alone now stands beside its QID.
            alone = not old or not (
                old.source or old.qid or old.merged_into_id or old.mentions.exists()
            )
            replaced = any(
                p.scheme != "wikidata" and p.attribute in ("", pointer.attribute) for p in new
            )
            public = pointer.scheme in PUBLIC and old and not any(map(is_answer, own))
            return alone and not replaced and bool(pointer.scheme == "key" or public)

        kept = tuple(pointer for pointer in own if pointer not in new and stays(pointer))
        return (*new, *kept) if others else (*kept, *new)

    def _refreshed(
        self, mention: Mention, entity: Entity, base: Pointers, decided: bool
    ) -> Pointers:
        """The pointers with what people have since done to their entries."""
        catalogue, by_id = self.catalogue, self._by_id(base, mention)
        found: list[Pointer] = []
        for pointer in base:
            merged = pointer in by_id and by_id[pointer].merged_into_id
            found += (
                self.speller.pointers(catalogue.surviving(by_id[pointer]))[:1]
                if merged
                else [pointer]
            )
        qid, has_entry = Pointer("wikidata", entity.qid), self._has_entry(entity)
        if entity.source and entity.pk in catalogue.edited:
            found = self._with_new_identifiers(entity, found)
        elif not has_entry:
            found = [pointer for pointer in found if pointer == qid or not is_answer(pointer)]
        direct = self.project.pointers == Project.Pointers.WIKIDATA or not has_entry
        if entity.qid and direct and (decided or entity.pk in catalogue.changed):
            found += [p for p in self.speller.identifiers(entity) if p == qid] + [qid]
        return tuple(dict.fromkeys(found))

    def _has_entry(self, entity: Entity) -> bool:
        """Whether some file has, or is to have, an entry that can hold its QID."""
        speller, catalogue = self.speller, self.catalogue
        if entity.source or entity.pk in {
            *speller.copies,
            *speller.unlisted,
            *speller.in_our_register,
        }:
            return True
        return bool(entity.own_id and catalogue.home(entity)) and not catalogue.is_placeholder(
            entity
        )

    def _with_new_identifiers(self, entity: Entity, found: list[Pointer]) -> list[Pointer]:
        """An identifier that stands beside the entry's id follows the entry."""
        declared = entity.declared or {}
        before = set(entry_values.pointers(declared)) | set(
            entry_values.pointers(declared | declared.get("earlier", {}))
        )
        held = set(entry_values.pointers(declared | declared.get("earlier", {}))) & set(
            entry_values.pointers(declared)
        )
        now = entry_values.pointers(
            entry_values.edited(entity, declared, self.catalogue.values(entity))
        )
        lost = [pointer for pointer in found if pointer in before and pointer not in now]
        gained = [p for p in (*self.speller.identifiers(entity),) if p in now and p not in held]
        gained += [p for p in now if p not in held and p.scheme in {old.scheme for old in lost}]
        return [pointer for pointer in found if pointer not in lost] + gained

    def _explain(self, mention: Mention, pointers: Pointers, entity: Entity | None) -> None:
        """Note what each pointer stands for, so that a page or a conversion can declare it."""
        for pointer in pointers:
            found = self._target(pointer, mention) or (entity if pointer == pointers[0] else None)
            if found and pointer != NOT_IN_WIKIDATA and (found == entity or found.source):
                found = entity if entity and pointer.scheme == "wikidata" else found
                self.explained.setdefault(pointer, found)
                if is_our_register(file_of(pointer)) and not found.source:
                    self.speller.in_our_register.add(found.pk)
