"""What a new or changed declaration does to an entry that the project has already.

Each field is a three-way comparison: what the files said, what they say now, and what the entry
has. Where a file and a person have both changed it, the entry keeps its value and notes a conflict.
"""

from functools import cached_property
from typing import Any

from annotations.formats.core.records import Entry
from annotations.models import Batch, Entity, EntityChange, Identifier
from annotations.services.imports import entry_values as values_of
from annotations.services.imports.entry_values import FIELDS, LISTS, Values
from annotations.services.imports.import_report import Report
from annotations.services.register.register import DROPPED

_WORDS = {"label": "name", "date": "start date", "end_date": "end date", "qid": "Wikidata item"}


class EntryUpdate:
    def __init__(self, entity: Entity, path: str, report: Report) -> None:
        self.entity, self.path, self.report = entity, path, report
        self.declared: Values = {}

    @cached_property
    def _rows(self) -> list[Identifier]:
        return list(self.entity.identifiers.order_by("pk"))

    @cached_property
    def _edits(self) -> list[EntityChange]:
        """People's changes, the oldest first, even those that they have undone."""
        changes = self.entity.changes.exclude(batch__kind=Batch.Kind.IMPORT).filter(undoes=None)
        return list(changes.filter(kind__in=("create", "edit")).order_by("pk"))

    def apply(
        self, entry: Entry, id: str, in_register: bool, values: Values, was: Values | None
    ) -> None:
        """`was` is what this declaration said before, if it is not new."""
        entity, old = self.entity, self.entity.declared
        leads = entity.source in ("", self.path) or (in_register and not entity.listed)
        new = self._declared(values, was, leads, in_register)
        merges = values["same_as"] != (was or {}).get("same_as")
        if not (leads or merges) and new == old:
            return
        entity.declared = self.declared = (old or {}) | new
        self._follow(old or self._before_edits(), new, entry, remember=old is not None)
        if leads:
            self._lead(entry, id, in_register, values)
        if merges:
            self.declared["merge_into"] = [self.path, *(values["same_as"] or ())]
        entity.candidates_stale = True
        entity.save()

    def _declared(
        self, values: Values, was: Values | None, leads: bool, in_register: bool
    ) -> Values:
        """What the files now say of the entry. A document's copy never corrects the register."""
        entity, old = self.entity, self.entity.declared
        said = {name: values[name] for name in FIELDS}
        if old is None or not entity.source:
            return said
        if was and (leads or in_register or not entity.listed):
            return values_of.changed(old, {name: was[name] for name in FIELDS}, said)
        return values_of.completed(said, old) if leads else values_of.completed(old, said)

    def _lead(self, entry: Entry, id: str, in_register: bool, values: Values) -> None:
        """This declaration is the master."""
        entity = self.entity
        if not entity.source and (entry.type.isupper() or not entity.type.islower()):
            entity.type = entry.type or entity.type
        entity.source, entity.own_id, entity.listed = self.path, id, in_register
        entity.conflicts = [name for name in entity.conflicts if name != DROPPED]
        entity.notes, self.declared["kind"] = values["notes"], values["kind"]
        entity.latitude, entity.longitude = values["coordinates"] or (None, None)
        entity.identifiers.filter(scheme="local", scope=self.path).delete()

    def _now(self) -> Values:
        return values_of.of_entity(self.entity, ((row.scheme, row.value) for row in self._rows))

    def _before_edits(self) -> Values:
        """For an entry that no file has declared before: its values, less what people gave it."""
        values = self._now()
        for change in reversed(self._edits):
            # What came with a QID is Wikidata's, and gives way to the edition's.
            names = ["qid"] if "qid" in change.after else change.after if not change.undone else ()
            for name in names:
                field = "identifiers" if name == "outside_ids" else name
                if field in FIELDS and not change.undone:
                    values[field] = change.before.get(name) or type(values[field])()
        return values

    def _follow(self, old: Values, new: Values, entry: Entry, remember: bool) -> None:
        entity, now = self.entity, self._now()
        result, earlier = values_of.changed(now, {n: old[n] for n in FIELDS}, new), {}
        for name in FIELDS:
            if not values_of.differs(name, old[name], new[name]):
                continue
            if entity.merged_into_id and name in ("qid", "identifiers"):
                result[name], self.declared[name] = now[name], old[name]
            elif values_of.differs(name, old[name], now[name]) or self._was_given(name, new[name]):
                earlier[name] = old[name]
                result[name] = self._contested(name, old, now, new, result[name])
        settled = [n for n in FIELDS if not values_of.differs(n, result[n], new[n])]
        entity.conflicts = [name for name in entity.conflicts if name not in settled]
        if remember and earlier:
            self.declared["earlier"] = earlier | old.get("earlier", {})
        for name in (*values_of.SINGLE, "aliases"):
            setattr(entity, name, result[name])
        entity.not_in_wikidata &= not entity.qid
        entity.qid_deleted &= entity.qid == now["qid"]
        self._set_identifiers(result["identifiers"], entry)

    def _contested(self, name: str, old: Values, now: Values, new: Values, merged: Any) -> Any:
        """The value of a field that the file has changed, and a person too."""
        if self._was_given(name, new[name]):
            return now[name]  # The file is an export, perhaps from before a later edit or an undo.
        if name in LISTS and not (name == "identifiers" and values_of.clash(old, now, new)):
            return merged
        if name not in LISTS and values_of.is_written_form(name, now[name], new[name]):
            return new[name]
        entity = self.entity
        entity.conflicts = list(dict.fromkeys([*entity.conflicts, name]))
        ours, theirs = (_in_words(values[name]) for values in (now, new))
        self.report.conflicts.append(
            f"{self.path} gives “{entity}” the {_WORDS.get(name, name)} {theirs}, but an "
            f"editor gave it {ours}."
        )
        return now[name]

    def _was_given(self, name: str, value: Any) -> bool:
        """Whether a person once set this very value."""
        given = (c.after.get("outside_ids" if name == "identifiers" else name) for c in self._edits)
        return bool(value) and any(v and not values_of.differs(name, v, value) for v in given)

    def _set_identifiers(self, wanted: list[list[str]], entry: Entry) -> None:
        spellings = {(p.scheme, p.value): p.spelling[:1000] for p in entry.identifiers}
        rows = {
            (row.scheme, row.value): row for row in self._rows if row.scheme in values_of.SCHEMES
        }
        for pair, row in rows.items():
            if list(pair) not in wanted:
                self.entity.identifiers.filter(scheme=row.scheme, value=row.value).delete()
            elif row.beside_qid or row.spelling != spellings.get(pair, row.spelling):
                row.beside_qid, row.spelling = False, spellings.get(pair, row.spelling)
                row.save()
        for scheme, value in (pair for pair in wanted if tuple(pair) not in rows):
            spelling = spellings.get((scheme, value), "")
            self.entity.identifiers.create(
                project_id=self.entity.project_id, scheme=scheme, value=value, spelling=spelling
            )


def _in_words(value: Any) -> str:
    text = ", ".join(map(":".join, value)) if isinstance(value, list) else value
    return f"“{text[:200]}”" if text else "none"
