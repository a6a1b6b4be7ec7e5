"""Small TEI files, and what the tests ask of them."""

from dataclasses import replace

from annotations.formats.core.records import (
    Change,
    Edits,
    Pointer,
)
from annotations.formats.documents import read, write, write_entries
from annotations.formats.tei.list_writer import ListEdits

Q1, Q2 = Pointer("wikidata", "Q1"), Pointer("wikidata", "Q2")


URI = "http://www.wikidata.org/entity/"


HEADER = (
    "<teiHeader><fileDesc><titleStmt><title>T</title></titleStmt><publicationStmt><p/>"
    "</publicationStmt><sourceDesc>{source}</sourceDesc></fileDesc>{header}</teiHeader>"
)


def tei(paragraph, prolog="", header="", source="<p/>"):
    head = HEADER.format(header=header, source=source)
    body = f"<text><body><p>{paragraph}</p></body></text>"
    return f'{prolog}<TEI xmlns="http://www.tei-c.org/ns/1.0">{head}{body}</TEI>'.encode()


def p4(paragraph):
    return f"<TEI.2><text><body><p>{paragraph}</p></body></text></TEI.2>".encode()


def span(data, words):
    start = read(data, "a.xml").text.index(words)
    return start, start + len(words)


def changed(data, words, type="PER", add=(Q1,), edits=None, **more):
    change = Change(*span(data, words), type, add, **more)
    written = write(data, "a.xml", Edits([change], **edits or {}))
    assert written.refused == ()
    return written.data


def names(data):
    reading = read(data, "a.xml")
    return [(reading.text[n.start : n.end], n.type, n.pointers) for n in reading.names]


def with_qids(data, path, qids):
    """The file with other QIDs in its entries. None takes one away."""
    reading = read(data, path)
    if reading.format == "html":
        return write(data, path, Edits(entry_qids=qids)).data
    updates = {}
    for entry in reading.entries:
        if entry.identifiers and (own := entry.identifiers[0]) in qids:
            kept = [pointer for pointer in entry.identifiers if pointer.scheme != "wikidata"]
            kept += [Pointer("wikidata", qids[own])] if qids[own] else []
            updates[own] = replace(entry, identifiers=tuple(kept))
    return write_entries(data, path, ListEdits(updates))
