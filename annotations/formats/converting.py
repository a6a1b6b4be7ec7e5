"""Turns any document into TEI or HTML+RDFa.

A conversion is a bare document with the same reading text, and edits that put the names into it.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from annotations.formats.core.markup import attributes
from annotations.formats.core.markup_file import Unwritable
from annotations.formats.core.names import legal_id
from annotations.formats.core.placing import checked_span
from annotations.formats.core.pointers import address, is_answer, qid_of
from annotations.formats.core.records import (
    Block,
    Change,
    Edits,
    Entry,
    Format,
    ParsedDocument,
    Pointer,
    Span,
)
from annotations.formats.html.writer import declaration
from annotations.formats.tei.entry_shape import dated, xml_text
from annotations.formats.tei.new_files import tei_document, write_lists
from annotations.formats.tei.reader import VERBATIM

_TEI_BLOCKS = {
    "paragraph": ("p", {}),
    "heading": ("ab", {"type": "heading"}),
    "line": ("l", {}),
    "note": ("ab", {"type": "note"}),
}
_HTML_BLOCKS = {
    "paragraph": ("p", {}),
    "heading": ("h2", {}),
    "line": ("div", {"class": "line"}),
    "note": ("aside", {"class": "note"}),
}


class Conversion:
    def __init__(self, reading: ParsedDocument, path: str, edits: Edits, target: Format) -> None:
        self.reading, self.path, self.edits, self.target = reading, path, edits, target
        self.entries: dict[Pointer, Entry] = {}
        for entry in (*reading.entries, *edits.entries):
            if entry.identifiers:
                self.entries[entry.identifiers[0]] = self._corrected(entry)
        self.qid_count = Counter(qid_of(entry.identifiers) for entry in self.entries.values())
        self.used: dict[Pointer, Entry] = {}
        self.origins: dict[Change, Change] = {}
        """For a name that an edit touched, that edit, to report if it is refused."""
        self.refused: list[tuple[Change, str]] = []
        self.changes = self._names()

    def _corrected(self, entry: Entry) -> Entry:
        own, *others = entry.identifiers
        if own not in self.edits.entry_qids or own.scheme == "wikidata":
            return entry
        qid = self.edits.entry_qids[own]
        kept = [own, *(i for i in others if i.scheme != "wikidata")]
        return replace(entry, identifiers=(*kept, *([Pointer("wikidata", qid)] if qid else [])))

    def _leads_to(self, pointer: Pointer) -> tuple[Pointer, ...]:
        return self.entries[pointer].identifiers if pointer in self.entries else (pointer,)

    def _names(self) -> list[Change]:
        """The source's names with the edits made, each as a change that adds it."""
        names: dict[Span, Change] = {
            (n.start, n.end): Change(
                n.start, n.end, n.type, n.pointers, automatic=n.automatic, resp=n.resp, cert=n.cert
            )
            for n in self.reading.names
        }
        leaving = {
            c: names.pop(c.was or (c.start, c.end), None)
            for c in self.edits.changes
            if c.remove or c.was
        }
        edited: dict[Span, Change] = {}
        for change in self.edits.changes:
            try:
                span = checked_span(self.reading.text, change.start, change.end)
            except Unwritable as refusal:
                self.refused.append((change, str(refusal)))
                continue
            if not change.remove:
                names[span] = self._edited(leaving.get(change) or names.get(span), change, span)
                edited[span] = change
        changes = {span: replace(name, add=self._links(name.add)) for span, name in names.items()}
        self.origins = {changes[span]: change for span, change in edited.items()}
        return list(changes.values())

    def _edited(self, old: Change | None, change: Change, span: Span) -> Change:
        old = old or Change(*span)
        answer = next(filter(is_answer, change.add), None)

        def stays(pointer: Pointer) -> bool:
            answers = set(filter(is_answer, self._leads_to(pointer)))
            return pointer not in change.drop and not (answer and answers and answer not in answers)

        signer = change if change.add else old
        links = tuple(dict.fromkeys((*change.add, *filter(stays, old.add))))
        return replace(
            signer,
            start=span[0],
            end=span[1],
            type=change.type or old.type,
            add=links,
            drop=(),
            was=None,
        )

    def _links(self, pointers: tuple[Pointer, ...]) -> tuple[Pointer, ...]:
        """A name points at its entry in a list, and otherwise at Wikidata if that loses nothing."""
        links, answer = [], next(filter(is_answer, pointers), None)
        for pointer in pointers:
            entry = self.entries.get(pointer)
            # A name's own answer outranks that of a pointer which it shares with other names.
            shared = entry and answer and not is_answer(pointer)
            if shared and qid_of(self._leads_to(pointer)) not in (None, answer):
                continue
            # A register in another file is exported beside TEI, which can point into it.
            if not entry or (pointer.scheme == "file" and self.target == "tei"):
                links.append(pointer)
                continue
            qid = qid_of(entry.identifiers)
            if entry.identifiers != (qid,):
                self.used[pointer] = entry
            if pointer.scheme == "local" and self.target == "tei":
                pointer = Pointer("local", legal_id(pointer.value))
            if pointer.scheme in ("local", "file") or entry.kind:
                links.append(pointer)
            else:
                links += [qid] if qid and self.qid_count[qid] == 1 else filter(None, (qid, pointer))
        return tuple(dict.fromkeys(links))

    def bare_document(self) -> str:
        reading, edits = self.reading, self.edits
        title = edits.title or reading.title or self.path
        start, end = (
            (edits.date, edits.date_end) if edits.date else (reading.date, reading.date_end)
        )
        blocks = _TEI_BLOCKS if self.target == "tei" else _HTML_BLOCKS

        def element(block: Block) -> str:
            name, attrs = blocks[block.kind]
            content = xml_text(reading.text[block.start : block.end])
            return f"<{name}{attributes(attrs)}>{content}</{name}>"

        if self.target == "tei":
            return self._tei(title, start, end, element)
        return self._html(title, "/".join(filter(None, (start, end))), element)

    def _body(self, element: Callable[[Block], str], verbatim: dict[str, str]) -> str:
        """Text whose white space is not in normal form keeps it, so that its offsets hold."""
        text, blocks = self.reading.text, self.reading.blocks
        if (
            self.reading.format != "text"
            and "\n".join(text[b.start : b.end] for b in blocks) == text
            and "  " not in text
        ):
            return "\n".join(map(element, blocks)) + "\n" if blocks else "<p></p>\n"

        def between(start: int, end: int) -> str:
            """A no-break space is text to XML, and so needs an element."""
            plain = not text[start:end].strip(" \t\r\n")
            return xml_text(text[start:end]) if plain else element(Block(start, end))

        pieces, done = [], 0
        for block in blocks:
            pieces += [between(done, block.start), element(block)]
            done = block.end
        return f"<div{attributes(verbatim)}>{''.join(pieces)}{between(done, len(text))}</div>\n"

    def _tei(
        self, title: str, start: str | None, end: str | None, element: Callable[[Block], str]
    ) -> str:
        when = dated("notBefore", start) | dated("notAfter", end) if end else dated("when", start)
        profile = f"<profileDesc><creation><date{attributes(when)}/></creation></profileDesc>\n"
        lists = write_lists(self.used.values(), need_ids=False)
        body = self._body(element, {"rend": VERBATIM, "xml:space": "preserve"})
        content = f"<standOff>\n{lists}</standOff>\n" if lists else ""
        language = attributes({"xml:lang": self.reading.language})
        content += f"<text{language}>\n<body>\n{body}</body>\n</text>\n"
        return tei_document(title, content, profile if start else "")

    def _html(self, title: str, date: str, element: Callable[[Block], str]) -> str:
        head = [f"<title>{xml_text(title)}</title>"]
        if date:
            head.append(f"<meta{attributes({'property': 'dcterms:created', 'content': date})}/>")
        head += [
            declaration(address(own, self.path), entry, path=self.path)
            for own, entry in self.used.items()
        ]
        language = attributes({"lang": self.reading.language})
        body = self._body(element, {"class": VERBATIM, "style": "white-space: pre-wrap"})
        return (
            f'<!DOCTYPE html>\n<html{language}>\n<head>\n<meta charset="utf-8"/>\n'
            + "\n".join(head)
            + f"\n</head>\n<body>\n{body}</body>\n</html>\n"
        )
