"""Reading, writing and converting documents, whatever their format.

`path` is a file's path from the root of its edition: pointers into other files start from it.
"""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Protocol

from annotations.formats.converting import Conversion
from annotations.formats.core.markup_file import SHARED_ENTITY, MarkupFile, Unwritable
from annotations.formats.core.parsing import SourceText, decode
from annotations.formats.core.placing import Placer, checked_span
from annotations.formats.core.records import (
    Block,
    Edits,
    Format,
    FormatError,
    ParsedDocument,
    Span,
    Written,
)
from annotations.formats.html.reader import HtmlFile
from annotations.formats.tei.list_writer import ListEdits, ListWriter
from annotations.formats.tei.reader import TeiFile
from annotations.formats.writing import splice

SUFFIXES: dict[str, Format] = {
    ".xml": "tei",
    ".tei": "tei",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".txt": "text",
}
_ROOT = re.compile(r"<(?:\w+:)?(TEI|teiCorpus|html)[\s>.]", re.IGNORECASE)
_LISTED = re.compile(
    rb"<(?:\w+:)?(?:list[A-Z]|(?:person|place|org|category)[\s>]|(?:bibl\w*|event|object|item|entry|nym)\s[^<>]*xml:id)"
)
_PARAGRAPH = re.compile(r"\S(?:[^\r\n]*\S)?")


class SpanCheck(Protocol):
    def __call__(self, start: int, end: int, ignoring: Collection[Span] = ()) -> str | None:
        """Why a span cannot be tagged, or None. `ignoring` are tags that are going away."""


def read(data: bytes, path: str, format: Format | None = None) -> ParsedDocument:
    return _reading(_parse(data, path, format))


def may_be_register(data: bytes) -> bool:
    """A quick look, so that an import can take the registers first without parsing every file."""
    plain = data.replace(b"\0", b"")
    return b"<correspAction" not in plain and _LISTED.search(plain) is not None


def parse(data: bytes, path: str, format: Format | None = None) -> MarkupFile | None:
    """The file with its tree; None for plain text."""
    parsed = _parse(data, path, format)
    return None if isinstance(parsed, ParsedDocument) else parsed


def parse_tei(data: bytes, path: str) -> TeiFile:
    return TeiFile(decode(data, path, markup=True)).interpret()


def write_entries(data: bytes, path: str, edits: ListEdits) -> bytes:
    """The same TEI file with its lists changed."""
    if not edits.updates and not edits.additions:
        return data
    file = parse_tei(data, path)
    text = ListWriter(file, edits).write()
    file.release()
    return _encoded(data, file.source, text)


def write(data: bytes, path: str, edits: Edits, format: Format | None = None) -> Written:
    """The same file with the edits spliced in."""
    if not edits.changes and not edits.entry_qids:
        return Written(data)
    parsed = _parse(data, path, format)
    if isinstance(parsed, ParsedDocument):
        return Written(data, tuple((c, "Plain text cannot hold links.") for c in edits.changes))
    return _write(data, parsed, edits)


def to_tei(data: bytes, path: str, edits: Edits, format: Format | None = None) -> Written:
    parsed = _parse(data, path, format)
    if isinstance(parsed, TeiFile):
        return _write(data, parsed, edits)
    return _convert(parsed, path, edits, "tei")


def to_rdfa(data: bytes, path: str, edits: Edits, format: Format | None = None) -> Written:
    parsed = _parse(data, path, format)
    if isinstance(parsed, HtmlFile) and parsed.is_rdfa:
        return _write(data, parsed, edits)
    return _convert(parsed, path, edits, "html")


@lru_cache(maxsize=2)
def span_check(data: bytes, path: str, format: Format | None = None) -> SpanCheck:
    """Tells which spans of one document can be written. The file is parsed once."""
    parsed = _parse(data, path, format)
    placer = None if isinstance(parsed, ParsedDocument) else Placer(parsed)
    text = (parsed if isinstance(parsed, ParsedDocument) else parsed.reading).text

    def check(start: int, end: int, ignoring: Collection[Span] = ()) -> str | None:
        try:
            span = checked_span(text, start, end)
            tag = placer.file.tags.get(span) if placer else None
            if tag and any(element.virtual for element in tag.elements):
                return SHARED_ENTITY
            if placer and not tag:
                placer.place(*span, ignoring)
        except Unwritable as refusal:
            return str(refusal)
        return None

    return check


def _parse(data: bytes, path: str, format: Format | None) -> MarkupFile | ParsedDocument:
    """Plain text has no tree, so its parsed document is returned directly."""
    if not format:
        if not data.strip():
            raise FormatError(path, "the file is empty.")
        # Markup is ASCII in every usual encoding once the zeros of UTF-16 are gone.
        opening = (
            data[:65536]
            .replace(b"\0", b"")
            .lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
            .decode("latin-1")
        )
        root = _ROOT.search(opening) if opening.startswith("<") else None
        format = SUFFIXES.get(PurePosixPath(path).suffix.lower(), "text")
        if root and format != "html":
            format = "html" if root[1].lower() == "html" else "tei"
    source = decode(data, path, markup=format != "text", is_html=format == "html")
    if "\0" in source.text:
        raise source.error("this is not a text file.", source.text.index("\0"))
    if format != "text":
        return _edition(source, format)
    text = source.text.removeprefix("\ufeff")
    return ParsedDocument(
        "text", text, tuple(Block(*line.span()) for line in _PARAGRAPH.finditer(text))
    )


def _reading(parsed: MarkupFile | ParsedDocument) -> ParsedDocument:
    if isinstance(parsed, ParsedDocument):
        return parsed
    parsed.release()
    return parsed.reading


def _edition(source: SourceText, format: Format) -> MarkupFile:
    return (TeiFile(source) if format == "tei" else HtmlFile(source)).interpret()


def _write(data: bytes, file: MarkupFile, edits: Edits, across_blocks: bool = False) -> Written:
    text, refused = splice(file, edits, across_blocks)
    return Written(_encoded(data, file.source, text), tuple(refused))


def _encoded(data: bytes, source: SourceText, text: str) -> bytes:
    """The new text of a file, in the encoding that it had."""
    if text == source.text:
        return data
    if source.text.encode(source.encoding, "replace") != data:
        cause = f"writing {source.encoding} would change bytes beside the links. Save it as UTF-8."
        raise FormatError(source.path, cause)
    return text.encode(source.encoding, "xmlcharrefreplace")


def _convert(
    parsed: MarkupFile | ParsedDocument, path: str, edits: Edits, target: Format
) -> Written:
    conversion = Conversion(_reading(parsed), path, edits, target)
    source = SourceText(path, conversion.bare_document(), "utf-8")
    bare = _edition(source, target)
    entries = list(conversion.entries.values())
    written = _write(
        source.text.encode(), bare, Edits(conversion.changes, entries=entries), across_blocks=True
    )
    refused = [(conversion.origins.get(change, change), why) for change, why in written.refused]
    return replace(written, refused=(*conversion.refused, *refused))
