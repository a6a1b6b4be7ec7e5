"""An entry's editable values as plain data, and comparing what files and people make of them.

`Entity.declared` holds the values that the files give. Under "earlier" it keeps a field's value
from before a person's edit came back in one file, since other files may still have that.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from annotations.formats.core.records import Entry, Pointer
from annotations.models import Entity
from annotations.models.limits import MAX_ALIASES, MAX_DESCRIPTION, MAX_LABEL
from annotations.services.register.lookup import AUTHORITIES, PUBLIC, words_of

Values = dict[str, Any]

SINGLE = ("label", "description", "date", "end_date", "qid")
LISTS = ("aliases", "identifiers")
FIELDS = (*SINGLE, *LISTS)
SCHEMES = (*PUBLIC, "key")


def of_entry(entry: Entry) -> Values:
    own, *others = entry.identifiers
    outside = [own] * (own.scheme in AUTHORITIES) + others
    return {
        "label": entry.label[:MAX_LABEL],
        "description": entry.description[:MAX_DESCRIPTION],
        "date": entry.date or "",
        "end_date": entry.end_date or "",
        "qid": next((p.value for p in entry.identifiers if p.scheme == "wikidata"), ""),
        "aliases": [alias[:MAX_LABEL] for alias in entry.aliases[:MAX_ALIASES]],
        "identifiers": [[p.scheme, p.value[:1000]] for p in outside if p.scheme in SCHEMES],
    }


def applied(entry: Entry, values: Values) -> Entry:
    """The entry with these values. What `of_entry` leaves out or cuts short stays as it is."""
    said = of_entry(entry)
    before, after = pointers(said), pointers(values)
    identifiers = [
        pointer for pointer in entry.identifiers if pointer in after or pointer not in before
    ]
    aliases = [a for a in entry.aliases if a in values["aliases"] or a not in said["aliases"]]
    aliases += [a for a in values["aliases"] if a not in aliases and a != values["label"]]
    return replace(
        entry,
        identifiers=tuple(dict.fromkeys((*identifiers, *after))),
        aliases=tuple(aliases),
        date=values["date"] or None,
        end_date=values["end_date"] or None,
        **{name: values[name] for name in ("label", "description") if values[name] != said[name]},
    )


def of_entity(entity: Entity, identifiers: Iterable[tuple[str, str]]) -> Values:
    values = {name: getattr(entity, name) for name in (*SINGLE, "aliases")}
    pairs = dict.fromkeys(pair for pair in identifiers if pair[0] in SCHEMES)
    return values | {"identifiers": list(map(list, pairs))}


def differs(name: str, a: Any, b: Any) -> bool:
    return sorted(a) != sorted(b) if name in LISTS else bool(a != b)


def is_written_form(name: str, ours: Any, theirs: Any) -> bool:
    """Whether a file's value may be ours, in the order of names or to the year that it uses."""
    if name == "label":
        return words_of(ours) == words_of(theirs)
    return (
        bool(theirs and ours.startswith(theirs)) if name in ("date", "end_date") else ours == theirs
    )


def changed(
    values: Mapping[str, Any], before: Mapping[str, Any], after: Mapping[str, Any]
) -> Values:
    """The values with the same changes as between `before` and `after`."""
    found = dict(values)
    for name in before.keys() & set(SINGLE):
        found[name] = values[name] if before[name] == after[name] else after[name]
    for name in before.keys() & set(LISTS):
        kept = [item for item in values[name] if item in after[name] or item not in before[name]]
        found[name] = kept + [i for i in after[name] if i not in before[name] and i not in kept]
    return found


def completed(values: Values, other: Values) -> Values:
    """The values, with whatever they lack taken from another declaration of the same entry."""
    found = values | {name: values[name] or other[name] for name in SINGLE}
    names = dict.fromkeys([*values["aliases"], other["label"], *other["aliases"]])
    found["aliases"] = [
        name
        for name in names
        if name in values["aliases"] or words_of(name) != words_of(found["label"])
    ][:MAX_ALIASES]
    settled = {scheme for scheme, _ in values["identifiers"] if scheme in AUTHORITIES}
    more = [
        i for i in other["identifiers"] if i[0] not in settled and i not in values["identifiers"]
    ]
    return found | {"identifiers": values["identifiers"] + more}


def contradict(a: Mapping[str, Any], b: Mapping[str, Any]) -> bool:
    """Whether two declarations have different numbers from one authority."""
    if a["qid"] and b["qid"]:
        return bool(a["qid"] != b["qid"])
    numbers = ((_numbers(a, scheme), _numbers(b, scheme)) for scheme in AUTHORITIES)
    return any(these and those and not these & those for these, those in numbers)


def clash(old: Values, ours: Values, theirs: Values) -> bool:
    """Whether a person and a file have each given an entry another number of one authority."""
    numbers = ([_numbers(v, scheme) for v in (old, ours, theirs)] for scheme in AUTHORITIES)
    return any(was != a != b != was for was, a, b in numbers)


def _numbers(values: Mapping[str, Any], scheme: str) -> set[str]:
    return {value for kind, value in values["identifiers"] if kind == scheme}


def edited(entity: Entity, values: Values, now: Values) -> Values:
    """One declaration's values with the edits that people have made, but for those in conflict."""
    declared = entity.declared or {}
    for before in (declared.get("earlier", {}), declared):
        values = changed(
            values, {n: v for n, v in before.items() if n not in entity.conflicts}, now
        )
    return values


def pointers(values: Mapping[str, Any]) -> list[Pointer]:
    qid = [Pointer("wikidata", values["qid"])] if values["qid"] else []
    return [*(Pointer(*pair) for pair in values["identifiers"]), *qid]
