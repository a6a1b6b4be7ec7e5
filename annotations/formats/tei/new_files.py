"""Whole TEI files that an export makes: a register, or one entry's own file."""

import re
from collections.abc import Iterable, Iterator, Sequence

from annotations.formats.core.markup import attributes, space_before
from annotations.formats.core.names import legal_id, split_name
from annotations.formats.core.records import Entry
from annotations.formats.tei.entry_shape import EntryShape, xml_text
from annotations.formats.tei.reader import TeiFile
from annotations.formats.tei.register import Listed
from linking.text import fold


def sibling_file(model: TeiFile, entry: Entry, neighbours: Sequence[Listed]) -> str:
    """A file for one entry, made from a neighbour's file with the id and the title changed."""
    old, source, id = model.listed[0], model.source.text, entry.identifiers[0].value
    shape = EntryShape(entry.type, neighbours, model.root.prefix)
    on_entry = "xml:id" in old.element.attrs
    markup = shape.markup(entry, id * on_entry, space_before(source, old.element.start))
    if old.element is model.root:
        spaces = "".join(
            re.findall(
                r"""\sxmlns[\w:]*=(?:"[^"]*"|'[^']*')""",
                source[old.element.start : old.element.inner],
            )
        )
        markup = re.sub(r"(?<=\w)(?=[\s>])", lambda _: spaces, markup, count=1)
    titles = [
        title.text(source)
        for title in model.root.find("teiHeader", "fileDesc", "titleStmt", "title")
    ]
    heading = (
        ", ".join(filter(None, split_name(entry.label))) if entry.type == "PER" else entry.label
    )
    swaps = {old.entry.identifiers[0].value: id}
    for title in (
        old.entry.label,
        *(t for t in titles[:1] if set(fold(t).split()) <= set(fold(old.entry.label).split())),
    ):
        swaps[xml_text(title)] = xml_text(heading if "," in title else entry.label)
    pattern = re.compile(
        "|".join(rf"(?<!\w){re.escape(s)}(?!\w)" for s in sorted(swaps, key=len, reverse=True) if s)
    )
    # The neighbour's log of changes is not true of the new file.
    cuts = sorted(
        [*model.root.find("teiHeader", "revisionDesc"), old.element], key=lambda e: e.start
    )
    pieces, done = [], 0
    for cut in cuts:
        pieces += [
            pattern.sub(lambda m: swaps[m[0]], source[done : cut.start]),
            markup * (cut is old.element),
        ]
        done = cut.end
    return "".join([*pieces, pattern.sub(lambda m: swaps[m[0]], source[done:])])


def tei_document(title: str, content: str, profile: str = "") -> str:
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<TEI xmlns="http://www.tei-c.org/ns/1.0">\n'
        f"<teiHeader>\n<fileDesc>\n<titleStmt><title>{xml_text(title)}</title></titleStmt>\n"
        "<publicationStmt><p>Exported from DELICATE.</p></publicationStmt>\n"
        "<sourceDesc><p>A DELICATE project.</p></sourceDesc>\n"
        f"</fileDesc>\n{profile}</teiHeader>\n{content}</TEI>\n"
    )


def write_register(entries: Iterable[Entry], title: str) -> bytes:
    """A stand-alone register. An entry's xml:id is its first identifier, if that is local."""
    lists = write_lists(entries) or "<p/>\n"
    return tei_document(title, f"<text>\n<body>\n{lists}</body>\n</text>\n").encode()


def write_lists(entries: Iterable[Entry], need_ids: bool = True) -> str:
    entries = list(entries)
    written: dict[str, list[str]] = {type: [] for type in ("PER", "LOC", "ORG", "WORK")}
    shapes = {type: EntryShape(type, ()) for type in {"PER", *(entry.type for entry in entries)}}
    for entry, id in zip(entries, _ids(entries, need_ids), strict=True):
        markup = shapes[entry.type].markup(entry, id, "\n  ")
        written.setdefault(entry.type or "PER", []).append(f"  {markup}\n")
    lists = ((shapes[type], "".join(items)) for type, items in written.items() if items)
    return "".join(
        f"<{s.list}{attributes(s.list_attrs)}>\n{items}</{s.list}>\n" for s, items in lists
    )


def _ids(entries: Sequence[Entry], need_ids: bool) -> Iterator[str]:
    """A different xml:id for each. Without `need_ids`, a person or place may go without."""
    reserved = {i.value for entry in entries for i in entry.identifiers[:1] if i.scheme == "local"}
    used: set[str] = set()
    for entry in entries:
        own = next((i.value for i in entry.identifiers[:1] if i.scheme == "local"), "")
        id = stem = legal_id(own or entry.label) if own or need_ids or entry.type.islower() else ""
        number = 1
        while id and (id in used or (id in reserved and id != own)):
            number += 1
            id = f"{stem}-{number}"
        used.add(id)
        yield id
