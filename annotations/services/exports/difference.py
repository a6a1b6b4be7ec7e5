"""The edits that make a file's tags agree with the project's decisions."""

from collections.abc import Sequence
from dataclasses import replace

from annotations.formats.core.pointers import is_answer
from annotations.formats.core.records import (
    NOT_IN_WIKIDATA,
    Change,
    Convention,
    Edits,
    ParsedDocument,
    Pointer,
)
from annotations.models import Document, Entity, Mention, Project, State, Status
from annotations.models.mentions import UNDECIDED
from annotations.services.exports.catalogue import Catalogue
from annotations.services.imports.identities import PUBLIC, Key, is_our_register, key_of, qid_in
from annotations.services.imports.revising import own_pointers, tag_of

Pointers = tuple[Pointer, ...]


class Difference:
    """For one document. `convention` is the edition's, for a file that shows none of its own."""

    def __init__(
        self,
        catalogue: Catalogue,
        document: Document,
        reading: ParsedDocument,
        convention: Convention | None,
    ) -> None:
        self.catalogue, self.project, self.document = catalogue, catalogue.project, document
        self.reading, self.convention = reading, reading.convention or convention
        self.names = {(name.start, name.end): name for name in reading.names}
        self.entries = {e.identifiers[0]: e for e in reading.entries if e.identifiers}
        self.habits = {
            pointer.scheme
            for name in reading.names
            for pointer in name.pointers
            # A "#id" that the file declares is no way of writing a key, nor is one in RDFa.
            if pointer.scheme != "local"
            or (reading.format == "tei" and pointer.value not in reading.ids)
        }
        self.declared: dict[int, Pointer] = {}
        self.elsewhere: dict[Pointer, Entity] = {}
        """The entities that pointers stand for, where this file does not say."""

    def edits(self, mentions: Sequence[Mention]) -> Edits:
        entry_qids = self._entry_qids({mention.entity_id for mention in mentions})
        changes = [change for mention in mentions if (change := self._change(mention))]
        return Edits(
            changes,
            entry_qids,
            [self.catalogue.entry(entity, pointer) for pointer, entity in self.elsewhere.items()],
            self.convention,
            self.document.title,
            self.document.date or None,
            self.document.date_end or None,
        )

    def in_our_register(self) -> list[Entity]:
        return [e for p, e in self.elsewhere.items() if self._key(p).scheme == "register"]

    def _key(self, pointer: Pointer) -> Key:
        return key_of(pointer, self.document.path, self.reading.ids)

    def _entry_qids(self, linked: set[int | None]) -> dict[Pointer, str | None]:
        """The entries of this file whose QID the project has given, changed or taken away."""
        found = {}
        for own, entry in self.entries.items():
            owners, qid = self.catalogue.owning(self._key(own)), qid_in(entry.identifiers)
            if owners:
                entity = max(owners, key=lambda e: (e.qid == qid, e.pk in linked))
                self.declared.setdefault(entity.pk, own)
                if entity.qid != qid and entity.pk in self.catalogue.endorsed:
                    found[own] = entity.qid or None
        return found

    def _change(self, mention: Mention) -> Change | None:
        tag = tag_of(mention)
        name = self.names.get(tag) if tag else None
        wanted = self._wanted(mention, name.pointers if name else ())
        if wanted is None:
            return Change(name.start, name.end, remove=True) if name else None
        if mention.entity:
            self._explain(wanted, mention.entity)
        automatic = mention.status == Status.AUTOMATIC
        had = name.pointers if name else ()
        change = Change(
            mention.start,
            mention.end,
            # Do not add a type to an untyped tag.
            mention.type if not name or name.type not in ("", mention.type) else "",
            wanted if name and name.automatic != automatic else _less(wanted, had),
            _less(had, wanted),
            automatic,
            was=tag if name and tag != (mention.start, mention.end) else None,
        )
        if name and not (change.type or change.add or change.drop or change.was):
            return None
        return self._signed(change, mention)

    def _signed(self, change: Change, mention: Mention) -> Change:
        if mention.status == Status.VALIDATED and self.project.write_resp and mention.decision:
            change = replace(change, resp=mention.decision.author)
        if self.project.write_cert:
            certainty = {Status.VALIDATED.value: "high", Status.AUTOMATIC.value: "medium"}
            change = replace(change, cert=certainty.get(mention.status, ""))
        return change

    def _wanted(self, mention: Mention, had: Pointers) -> Pointers | None:
        """The pointers that its tag should have; None for no tag."""
        own = own_pointers(mention)
        if mention.vanished or mention.state == State.NOT_NAME:
            return None
        if mention.state in UNDECIDED:
            return None if mention.markup is None else own
        if mention.entity:
            return self._linked(mention, mention.entity, own, had)
        kept = self._without_qids(own, "")
        if mention.state != State.NIL:
            return kept
        return (
            own
            if mention.status == Status.IMPORTED and NOT_IN_WIKIDATA in own
            else (*kept, NOT_IN_WIKIDATA)
        )

    def _linked(self, mention: Mention, entity: Entity, own: Pointers, had: Pointers) -> Pointers:
        decided = mention.status != Status.IMPORTED
        # A link that an earlier export wrote stays as it is while it is right.
        base = had if decided and any(self._means(p, entity) for p in had) else own
        if not any(self._means(pointer, entity) for pointer in base):
            return self._relinked(mention, entity, own)
        qid = Pointer("wikidata", entity.qid)
        if qid not in base:
            base = tuple(pointer for pointer in base if not is_answer(pointer))
        if entity.qid and qid not in base and (decided or entity.pk in self.catalogue.endorsed):
            shown = any(self._means(p, entity) and self._has_entry(p, entity) for p in base)
            if not shown or self.project.pointers == Project.Pointers.WIKIDATA:
                return *base, qid
        return base

    def _relinked(self, mention: Mention, entity: Entity, own: Pointers) -> Pointers:
        """The edition's own ids stay beside a QID, unless they plainly stand for someone else."""
        if not entity.qid:
            return (self._new_pointer(entity, mention.type),)
        qid, keys = Pointer("wikidata", entity.qid), self.catalogue.keys[entity.pk]
        schemes = {key.scheme for key in keys} | {"register"}
        kept = tuple(
            pointer
            for pointer in self._without_qids(own, entity.qid)
            if self._key(pointer).scheme not in schemes
            # In RDFa a name has room for one entity.
            and not (self.reading.format == "html" and pointer in self.entries)
        )
        # An entry cannot say that no person has checked its QID.
        unchecked = mention.status == Status.AUTOMATIC and entity.pk in self.declared
        if kept or unchecked or self.project.pointers == Project.Pointers.WIKIDATA:
            return *kept, qid
        new = self._new_pointer(entity, mention.type)
        shown = self._has_entry(new, entity) or (self.reading.format, new.scheme) == ("html", "uri")
        return (new,) if shown or new == qid else (new, qid)

    def _means(self, pointer: Pointer, entity: Entity) -> bool:
        if pointer.scheme == "wikidata":
            return pointer.value == entity.qid
        key = self._key(pointer)
        if key.scheme == "register":
            ours = self.catalogue.register_pointer(entity)
            return pointer == ours or (pointer.scheme == "key" and key == self._key(ours))
        return key in self.catalogue.keys[entity.pk]

    def _has_entry(self, pointer: Pointer, entity: Entity) -> bool:
        return pointer in self.entries or self.catalogue.has_entry_elsewhere(
            self._key(pointer), entity
        )

    def _without_qids(self, pointers: Pointers, qid: str) -> Pointers:
        """Drop pointers that resolve to a different item. Keys always stay."""

        def contradicts(pointer: Pointer) -> bool:
            if pointer.scheme == "key":
                return False
            said = {owner.qid for owner in self.catalogue.owning(self._key(pointer))}
            said.add(qid_in(pointers) if pointer.scheme in PUBLIC else "")
            return is_answer(pointer) or bool(said - {"", qid})

        return tuple(pointer for pointer in pointers if not contradicts(pointer))

    def _new_pointer(self, entity: Entity, type: str) -> Pointer:
        """The pointer that the project's choice, or else the edition's habit, asks for."""
        mode, register = self.project.pointers, self.convention and self.convention.register
        if mode == Project.Pointers.REGISTER or (register and is_our_register(register)):
            return self.catalogue.register_pointer(entity)
        if entity.pk in self.declared and register is not None:
            return self.declared[entity.pk]
        keys = self.catalogue.own_keys(entity)
        if listed := [key for key in keys if (key.scheme, key.scope) == ("local", register)]:
            return Pointer("file", f"{register}#{listed[0].value}")
        if own := self._own_pointer(keys, type == entity.type):
            return own
        if entity.qid:
            return Pointer("wikidata", entity.qid)
        known = next((Pointer(k.scheme, k.value) for k in keys if k.scheme in PUBLIC), None)
        return self.declared.get(entity.pk) or known or self.catalogue.register_pointer(entity)

    def _own_pointer(self, keys: list[Key], same_type: bool) -> Pointer | None:
        """The first key in a form that this file uses. A numbered key holds within one type."""
        for key in keys:
            if key.scheme in ("key", "uri") and (same_type or not key.value.isdigit()):
                for pointer in (Pointer(key.scheme, key.value), Pointer("local", key.value)):
                    if self._key(pointer) == key and pointer.scheme in self.habits:
                        return pointer
        return None

    def _explain(self, pointers: Pointers, entity: Entity) -> None:
        for pointer in pointers:
            owners = self.catalogue.owning(self._key(pointer)) or [entity]
            if pointer not in self.entries and entity in owners and self._means(pointer, entity):
                self.elsewhere[pointer] = entity


def _less(pointers: Pointers, others: Pointers) -> Pointers:
    return tuple(pointer for pointer in pointers if pointer not in others)
