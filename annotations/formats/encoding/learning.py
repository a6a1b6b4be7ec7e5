"""Learning a profile from an edition's tagged names and its entries."""

import posixpath
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from annotations.formats.core.entity_types import USUAL_WORDS, usual_word
from annotations.formats.core.markup import read_tag
from annotations.formats.core.pointers import AUTHORITIES
from annotations.formats.core.records import Span, StartTag
from annotations.formats.encoding import elements as tei
from annotations.formats.encoding.ids import learn_pattern
from annotations.formats.encoding.profile import (
    EACH_DOCUMENT,
    MAX_TYPES,
    TypeEncoding,
    fill,
    plain_tag,
    pointers_of,
    with_pointers,
)

Pointers = tuple[tuple[str, str], ...]
"""Pointers or their patterns, each with its attribute."""

# Attributes that say something of one name, however often they occur.
_PARTICULAR = (
    "subtype",
    "cert",
    "resp",
    "n",
    "evidence",
    "rend",
    "rendition",
    "xml:lang",
    "role",
    "id",
    "facs",
    "hand",
)
# A part is taken for unannotated if it would have this many names at the rate of the rest of the
# text, and has under a twentieth of them.
MIN_EXPECTED_NAMES = 30
USUAL = 0.75
"""The share of a type's names that must have an attribute for new names to get it."""


class TaggedName(NamedTuple):
    type: str
    tag: str
    values: Mapping[str, str]
    """What the entry that it points at gives for each placeholder. Empty if it points at none."""
    uses: int = 1


class KnownEntry(NamedTuple):
    type: str
    id: str
    label: str
    path: str
    """The TEI file that declares it; empty if none does."""
    in_register: bool


def learn_types(
    names: Iterable[TaggedName], entries: Iterable[KnownEntry]
) -> dict[str, TypeEncoding]:
    """The encoding of each type that the edition uses, the most used first."""
    names_of: dict[str, list[TaggedName]] = defaultdict(list)
    entries_of: dict[str, list[KnownEntry]] = defaultdict(list)
    for name in names:
        names_of[name.type].append(name)
    for entry in entries:
        entries_of[entry.type].append(entry)
    types = {*names_of, *entries_of} - {""}
    ranked = sorted(
        types, key=lambda t: (-sum(n.uses for n in names_of[t]), -len(entries_of[t]), t)
    )
    ranked = ranked[: MAX_TYPES - len(USUAL_WORDS)]
    ranked += [type for type in USUAL_WORDS if ranked and type not in ranked]
    frames = {type: _frame(names_of[type]) for type in ranked}
    pointers = {type: _pointers(names_of[type], frames[type]) for type in ranked}
    lists = {type: _list(entries_of[type]) for type in ranked}
    found = {}
    for type in ranked:
        frame = frames[type] or _borrowed_frame(type, frames)
        patterns = pointers[type] or _borrowed_pointers(lists[type], pointers, lists)
        found[type] = _encoding(type, frame, patterns, lists[type], entries_of[type])
    return {type: e for type, e in found.items() if e != TypeEncoding() or type not in USUAL_WORDS}


def _encoding(
    type: str, frame: StartTag | None, patterns: Pointers, home: str, entries: Sequence[KnownEntry]
) -> TypeEncoding:
    plain = read_tag(plain_tag(type)) or StartTag("")
    tag = (
        with_pointers(frame or plain, list(patterns or pointers_of(plain)))
        if patterns or frame
        else ""
    )
    known = [entry for entry in entries if entry.path] or entries
    # Keys without a list or a digit are regular forms of names.
    if (
        not home
        and 'key="{id}"' in tag
        and not re.search("[0-9]", "".join(e.id for e in known[:20]))
    ):
        return TypeEncoding("", tag, home, "{label}")
    return TypeEncoding("", tag, home, learn_pattern([(entry.id, entry.label) for entry in known]))


def _frame(names: Sequence[TaggedName]) -> StartTag | None:
    """The commonest element, with the attributes that most of its uses have, in their order."""
    names = [name for name in names if name.values] or names
    tags: Counter[StartTag] = Counter()
    for name in names:
        if tag := read_tag(name.tag):
            attrs = (
                (n, "" if n in tei.POINTER_ATTRIBUTES else v)
                for n, v in tag.attrs
                if n not in _PARTICULAR
            )
            tags[StartTag(tag.name, tuple(attrs))] += name.uses
    if not tags:
        return None
    elements: Counter[str] = Counter()
    for tag, uses in tags.items():
        elements[tag.name] += uses
    element, total = elements.most_common(1)[0]
    pairs: Counter[tuple[str, str]] = Counter()
    for tag, uses in tags.items():
        pairs.update(dict.fromkeys(tag.attrs, uses) if tag.name == element else {})
    orders: Counter[Pointers] = Counter()
    for tag, uses in tags.items():
        usual = tuple(
            p
            for p in tag.attrs
            if pairs[p] > USUAL * total or p[0] in tei.POINTER_ATTRIBUTES or _is_type(element, p)
        )
        orders[usual] += uses * (tag.name == element)
    return StartTag(element, orders.most_common(1)[0][0])


def _is_type(element: str, pair: tuple[str, str]) -> bool:
    return pair[0] == "type" and element in tei.GENERIC_NAMES


def _pointers(names: Sequence[TaggedName], frame: StartTag | None) -> Pointers:
    """The patterns that give the most names exactly the pointers that they have."""
    tagged = [(tag, name) for name in names if name.values and (tag := read_tag(name.tag))]
    examples = [(tuple(pointers_of(t)), n) for t, n in tagged if frame and t.name == frame.name]
    candidates: Counter[Pointers] = Counter()
    for pointers, name in examples:
        for verbatim in (False, True):
            patterns = (
                (attribute, _pattern(token, name.values, verbatim)) for attribute, token in pointers
            )
            candidates[tuple(dict.fromkeys(p for p in patterns if p[1]))] += name.uses
    del candidates[()]
    common = [candidate for candidate, _ in candidates.most_common(30)]

    def fit(patterns: Pointers) -> tuple[int, bool, int]:
        exact = sum(
            name.uses
            for pointers, name in examples
            if pointers == tuple((a, token) for a, p in patterns if (token := fill(p, name.values)))
        )
        return exact, "{authority}" not in str(patterns), candidates[patterns]

    return max([*common[:8], *sorted(common, key=len)[-4:]], key=fit, default=())


def _pattern(token: str, values: Mapping[str, str], verbatim: bool) -> str:
    """A pointer with the entry's values replaced by placeholders; empty if it has none of them."""
    if "{" in token or "}" in token:
        return ""
    if verbatim and token == values.get("authority"):
        return "{authority}"
    for name in (*AUTHORITIES, "id"):
        value = values.get(name)
        found = (
            list(re.finditer(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", token)) if value else []
        )
        if not found:
            continue
        before, after = token[: found[-1].start()], token[found[-1].end() :]
        if name != "id":
            return f"{before}{{{name}}}{'/' * (after == '/')}"
        file = values.get("file")
        if file and before.removeprefix("./") == f"{file}#":
            before = before.replace(file, "{file}")
        elif file and token.removeprefix("./") == file:
            return token.replace(file, "{file}")
        return f"{before.replace(str(value), '{id}') if '#' in before else before}{{id}}{after}"
    if (number := values.get("number")) and re.fullmatch(rf"(?:[a-zA-Z]+:)?{number}", token):
        return token.removesuffix(number) + "{number}"
    if token == values.get("file"):
        return "{file}"
    return "{authority}" if token == values.get("authority") else ""


def _list(entries: Sequence[KnownEntry]) -> str:
    """Where most of the entries are. Register files count before documents' own lists."""
    listed = [entry for entry in entries if entry.in_register] or [e for e in entries if e.path]
    if not listed:
        return ""
    homes: Counter[str] = Counter()
    for entry in listed:
        folder, name = posixpath.split(entry.path)
        stem, suffix = posixpath.splitext(name)
        alone = entry.in_register and stem == entry.id
        homes[posixpath.join(folder, "{id}" + suffix) if alone else entry.path] += 1
    return homes.most_common(1)[0][0] if listed[0].in_register else EACH_DOCUMENT


def _borrowed_frame(type: str, frames: Mapping[str, StartTag | None]) -> StartTag | None:
    """For a type that has no tagged name: an edition that writes rs or name does so for all."""
    model = next((frame for other, frame in frames.items() if frame and other in USUAL_WORDS), None)
    if model and model.name in tei.GENERIC_NAMES:
        word = {"ORG": "org"}.get(type, usual_word(type))
        return StartTag(model.name, tuple((n, word if n == "type" else v) for n, v in model.attrs))
    return None


def _borrowed_pointers(
    home: str, pointers: Mapping[str, Pointers], lists: Mapping[str, str]
) -> Pointers:
    """For a type that has no linked name: the way of the most used type that is kept alike."""
    for type, patterns in pointers.items():
        if home and lists[type] and patterns:
            return pointers_into(home, patterns, lists[type])
        if not home and (direct := tuple(p for p in patterns if "{wikidata}" in p[1])):
            return direct
    if not home:
        return ()
    return (("ref", "#{id}" if home == EACH_DOCUMENT else "{file}#{id}"),)


def pointers_into(home: str, patterns: Sequence[tuple[str, str]], old_home: str) -> Pointers:
    """Patterns that were learned for one list, for another."""
    old, new = posixpath.basename(old_home), posixpath.basename(home)
    return tuple((attribute, pattern.replace(old, new)) for attribute, pattern in patterns)


class PartCounts:
    """How much text, and how many tagged names, some documents have in each kind of part."""

    def __init__(self) -> None:
        self.length = self.total = 0
        self.lengths: Counter[str] = Counter()
        self.names: Counter[str] = Counter()

    def add(self, length: int, parts: Mapping[str, Sequence[Span]], starts: Sequence[int]) -> None:
        """`starts` are the offsets of a document's tagged names, in order."""
        self.length, self.total = self.length + length, self.total + len(starts)
        for selector, spans in parts.items():
            for start, end in spans:
                self.lengths[selector] += end - start
                self.names[selector] += bisect_left(starts, end) - bisect_left(starts, start)

    def unannotated(self) -> tuple[str, ...]:
        """The kinds of part that are left without names."""
        found = []
        for selector, length in sorted(self.lengths.items()):
            elsewhere = (self.total - self.names[selector]) / max(self.length - length, 1)
            if length * elsewhere >= max(MIN_EXPECTED_NAMES, 20 * self.names[selector]):
                found.append(selector)
        return tuple(found)
