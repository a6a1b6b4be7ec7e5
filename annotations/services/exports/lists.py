"""What an export changes in the edition's own lists: edits, merges and new entries."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from annotations.formats import documents as formats
from annotations.formats.core.names import legal_id
from annotations.formats.core.records import Entry, FormatError, ParsedDocument, Pointer
from annotations.formats.encoding.profile import EACH_DOCUMENT
from annotations.formats.tei.list_writer import ListEdits
from annotations.formats.tei.new_files import sibling_file, write_register
from annotations.models import Entity
from annotations.models.register import Declaration
from annotations.services.exports.catalogue import Catalogue
from annotations.services.exports.neighbours import Neighbours
from annotations.services.exports.spelling import Speller
from annotations.services.imports import entry_values
from annotations.services.register.register import DROPPED
from linking.sequences import chunks


class Lists:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue, self.project = catalogue, catalogue.project
        self.unlisted: set[int] = set()
        """Entries that the names written so far need in the edition's register."""
        self.in_our_register: set[int] = set()
        self.neighbours = Neighbours(self.project)

    @cached_property
    def edited(self) -> dict[str, dict[str, int]]:
        """For each file that declares an edited entry: the entities, by their ids there."""
        found: dict[str, dict[str, int]] = defaultdict(dict)
        for pks in chunks(sorted(self.catalogue.edited), 5000):
            rows = Declaration.objects.filter(entity__in=pks).values_list(
                "path", "own_id", "entity"
            )
            for path, id, pk in rows:
                found[path][id] = pk
        return dict(found)

    def note(self, speller: Speller) -> None:
        self.unlisted |= speller.unlisted
        self.in_our_register |= speller.in_our_register

    def additions(self) -> dict[str, list[Entry]]:
        """The new entries of each file, once the documents have been written."""
        catalogue, found = self.catalogue, defaultdict[str, list[Entry]](list)
        for entity in map(catalogue.get, sorted(self.unlisted | set(self._awaiting_an_entry()))):
            id = catalogue.own_id(entity)
            if (home := catalogue.home(entity)) not in ("", EACH_DOCUMENT):
                found[home].append(catalogue.new_entry(entity, legal_id(id)))
        for entries in found.values():
            entries.sort(key=lambda entry: (len(entry.identifiers[0].value), entry.identifiers[0]))
        ours = sorted(map(catalogue.get, self.in_our_register), key=catalogue.slug)
        found[catalogue.register_path] += map(catalogue.register_entry, ours)
        return {path: entries for path, entries in found.items() if entries}

    def _awaiting_an_entry(self) -> Iterator[int]:
        """Entries that were made in the register, or were given an id that names now use."""
        catalogue = self.catalogue
        undeclared = self.project.mentions.filter(entity__source="").exclude(entity__own_id="")
        used = set(undeclared.values_list("entity", flat=True).distinct())
        for pk, entity in list(catalogue.entities.items()):
            if entity.source or entity.merged_into_id or DROPPED in entity.conflicts:
                continue
            encoding = catalogue.keeping(entity.type)
            wanted = entity.listed or (pk in used and not catalogue.is_placeholder(entity))
            if wanted and encoding and encoding.list not in ("", EACH_DOCUMENT):
                yield pk

    def updates(self, speller: Speller) -> dict[Pointer, Entry]:
        """What the edited entries of the speller's file should say."""
        edited, found = self.edited.get(speller.path, {}), dict[Pointer, Entry]()
        for entry in speller.reading.entries:
            if entry.identifiers and (pk := edited.get(entry.identifiers[0].value)):
                wanted = self._wanted(self.catalogue.get(pk), entry, speller)
                found |= {entry.identifiers[0]: wanted} if wanted != entry else {}
        return found

    def _wanted(self, entity: Entity, entry: Entry, speller: Speller) -> Entry:
        catalogue = self.catalogue
        if entity.merged_into_id:
            # The entry stays as it is, so that its id still resolves.
            is_master = entity.source == speller.path or not entity.listed
            if entity.pk in catalogue.merged_by_hand and is_master and not entry.same_as:
                return replace(entry, same_as=self._address(catalogue.surviving(entity), speller))
            return entry
        said = entry_values.of_entry(entry)
        entry = entry_values.applied(
            entry, entry_values.edited(entity, said, catalogue.values(entity))
        )
        unmerged = entity.pk in catalogue.ever_merged_by_hand and entity.source == speller.path
        return replace(entry, same_as=None) if unmerged else entry

    def _address(self, entity: Entity, speller: Speller) -> Pointer:
        """A pointer to an entry that leads there by the rules of TEI alone."""
        catalogue = self.catalogue
        if entity.pk in speller.declared:
            return speller.address(speller.path, speller.declared[entity.pk].value)
        if not entity.source and catalogue.keeping(entity.type) is None:
            self.in_our_register.add(entity.pk)
            return speller.address(catalogue.register_path, legal_id(catalogue.slug(entity)))
        id, home = catalogue.own_id(entity), catalogue.home(entity)
        if entity.pk in speller.copies or home in ("", EACH_DOCUMENT):
            return speller.address(speller.path, speller.copy(entity))
        self.unlisted |= set() if entity.source else {entity.pk}
        return speller.address(home, id)

    def written(
        self, data: bytes, speller: Speller, additions: Sequence[Entry] = ()
    ) -> tuple[bytes, ParsedDocument]:
        """The TEI file with its lists brought up to date, and what it then says."""
        path, before = speller.path, speller.reading
        updates = self.updates(speller)
        additions = [*additions, *speller.copies.values()]
        self.note(speller)
        if not updates and not additions:
            return data, before
        nearby = partial(self.neighbours.entries, in_register=before.is_register)
        edits = ListEdits(updates, additions, nearby, self.neighbours.with_qids)
        data = formats.write_entries(data, path, edits)
        return data, _read_back(path, before, edits, data)

    def new_file(self, path: str, entries: Sequence[Entry]) -> bytes:
        """One entry's own file is modelled on a neighbour's."""
        models = self.neighbours.single_files(entries[0])
        if (
            not models
            or len(entries) > 1
            or not path.endswith(entries[0].identifiers[0].value + path[-4:])
        ):
            return write_register(entries, f"Register of {self.project.name}")
        model = min(
            models, key=lambda file: file.source.path.rpartition("/")[0] != path.rpartition("/")[0]
        )
        text = sibling_file(model, entries[0], self.neighbours.entries(entries[0], True))
        data = text.encode(model.source.encoding, "xmlcharrefreplace")
        _read_back(path, ParsedDocument("tei", ""), ListEdits(additions=entries), data)
        return data


def _read_back(path: str, before: ParsedDocument, edits: ListEdits, data: bytes) -> ParsedDocument:
    """Raises FormatError unless the text and the other entries are as they were."""
    after = formats.read(data, path, "tei")
    found = {entry.identifiers[0]: entry for entry in reversed(after.entries) if entry.identifiers}
    wanted = {
        entry.identifiers[0]: entry for entry in reversed(before.entries) if entry.identifiers
    }
    wanted |= {**edits.updates, **{entry.identifiers[0]: entry for entry in edits.additions}}
    if after.text != before.text:
        raise FormatError(path, "not exported, since an edited entry is part of its text.")
    for own, entry in wanted.items():
        read = found.get(own)
        # An item of a document's list is an entry only once a name points at it.
        if read is None and (
            own.scheme != "local" or (own.value in after.ids and not after.is_register)
        ):
            continue
        if (
            read is None
            or set(read.identifiers) != set(entry.identifiers)
            or read.same_as != entry.same_as
        ):
            cause = f"the entry “{entry.label}” would not have read as it should"
            raise FormatError(path, f"not exported, since {cause}. Please report this as a fault.")
    return after
