"""The CSV layout of the ENEIDE corpus: one table of texts and one of the names in them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from annotations.formats.core.dates import DateError, column_order, parse_date
from linking.records import NIL, Document, Mention, parse_qid
from linking.tables import Row, Table, Warn, ignore, read_table, write_table

PARAGRAPH_COLUMNS = ("doc_id", "title", "text", "publication_date")
ANNOTATION_COLUMNS = ("doc_id", "start_pos", "end_pos", "surface", "type", "identifier")

ANSWERED = ("validated", "imported", "automatic")
"""The statuses under which a row's identifier is an answer."""
_TO_REVIEW = ("open", "undecided", "unreviewed", "pending", "unsure", "asked")
_STATUSES = {
    **{
        status: status
        for status in (*ANSWERED, "rejected", "suggested", "unidentifiable", "not_name")
    },
    **dict.fromkeys(_TO_REVIEW, "open"),
}

# The finer names are those of MHERCL, grouped as in appendix D of the DELICATE paper.
_TYPE_NAMES = {
    "PER": "per, pers, person",
    "ORG": "org, organisation, organization, family, school, government organization, university, "
    "newspaper, magazine",
    "LOC": "loc, place, location, city, country, country region, continent, mountain, road, lake, "
    "island, building, worship place, facility, theater",
    "WORK": "work, misc, book, work of art, publication, music, music key, award, event, festival, "
    "court decision, war, conference, law",
}
_TYPES = {name: type for type, names in _TYPE_NAMES.items() for name in names.split(", ")}

_ALIASES = {
    **dict.fromkeys(("docid", "document", "document_id", "file", "filename", "path"), "doc_id"),
    **dict.fromkeys(("date", "publicationdate", "year"), "publication_date"),
    **dict.fromkeys(("qid", "wikidata", "wikidata_id", "wikidata_qid"), "identifier"),
    **dict.fromkeys(("start", "startpos"), "start_pos"),
    **dict.fromkeys(("end", "endpos"), "end_pos"),
    "entityid": "entity_id",
}
_KNOWN_COLUMNS = {*PARAGRAPH_COLUMNS, *ANNOTATION_COLUMNS, "status", "entity_id", "label", "score"}
_OFFSET = re.compile(r"([0-9]{1,10})(?:[.,]0+)?")
_NO_VALUE = ("", "-", "n/a", "na", "nan", "null", "none")
# What a spreadsheet leaves where a look-up failed: #N/A, #REF!, #NAME?, or in German #NV.
_FAILED_FORMULA = re.compile(r"#(?:N/[ADB]|N\.[AD]\.|NV|[^a-z]+[!?])")


@dataclass(frozen=True, slots=True)
class Annotation:
    """A row of the annotations table. Its span holds its surface."""

    doc_id: str
    start: int
    end: int
    surface: str
    type: str = ""
    identifier: str = ""
    """A QID, NIL or a local id; empty for none."""
    status: str = "open"
    """One of ANSWERED, or open, suggested, rejected, unidentifiable or not_name."""
    entity_id: str = ""
    """The edition's own id for the entry."""
    emptied: bool = False
    """Its status says that it has an answer, but its identifier is blank or a failed formula."""
    where: str = ""

    def mention(self) -> Mention:
        answer = (self.identifier or self.entity_id) if self.status in ANSWERED else None
        rejected = (self.identifier,) if self.status == "rejected" else ()
        return Mention(self.start, self.end, self.type, answer, rejected)


def open_table(source: Path | bytes, *required: str, name: str = "", warn: Warn = ignore) -> Table:
    """Any of our tables: each has a doc_id column."""
    return read_table(source, ("doc_id", *required), name=name, aliases=_ALIASES, warn=warn)


def warn_of_unread_columns(table: Table, name: str, warn: Warn) -> None:
    if unread := [f"“{c}”" for c in table.columns if c and c not in _KNOWN_COLUMNS]:
        warn(f"{name}: these columns are not read: {', '.join(unread)}.")


def read_corpus(
    paragraphs: Path,
    annotations: Path | None = None,
    *,
    identifiers: bool = True,
    warn: Warn = ignore,
) -> list[Document]:
    """Texts with their mentions, in the files' order. See `read_annotations` for `identifiers`."""
    documents = read_paragraphs(paragraphs, warn=warn)
    if annotations is None:
        return documents
    texts = {document.id: document.text for document in documents}
    mentions = defaultdict(list)
    for row in read_annotations(annotations, texts, identifiers=identifiers, warn=warn):
        if row.status != "not_name":
            mentions[row.doc_id].append(row.mention())
    return [replace(document, mentions=tuple(mentions[document.id])) for document in documents]


def read_paragraphs(source: Path | bytes, *, name: str = "", warn: Warn = ignore) -> list[Document]:
    return documents_in(open_table(source, "text", name=name, warn=warn), warn)


def documents_in(table: Table, warn: Warn = ignore) -> list[Document]:
    """The rows of a table of texts, or of one that has only titles and dates."""
    rows = list(table)
    order = column_order(row["publication_date"] for row in rows)
    documents: dict[str, Document] = {}
    for row in rows:
        text = row.cells.get("text", "")
        if not row["doc_id"]:
            warn(f"{row.where}: there is no doc_id. Skipped.")
            continue
        if "text" in table.columns and not text.strip():
            warn(f"{row.where}: “{row['doc_id']}” has no text. Skipped.")
            continue
        try:
            start, end = parse_date(row["publication_date"], order) or (None, None)
        except DateError as error:
            warn(f"{row.where}: {error} The date is left unknown.")
            start = end = None
        document = Document(row["doc_id"], text, (), start, end, row["title"])
        if documents.setdefault(document.id, document) != document:
            warn(f"{row.where}: an earlier row says otherwise of “{document.id}”. Skipped.")
    return list(documents.values())


def read_annotations(
    source: Path | bytes,
    texts: Mapping[str, str],
    *,
    name: str = "",
    identifiers: bool = True,
    types: Mapping[str, str] = _TYPES,
    warn: Warn = ignore,
) -> list[Annotation]:
    """The rows that fit the given texts, one for each span. Others are reported and left out.

    Without `identifiers`, the identifier, status and entity_id columns are never looked at.
    `types` holds further names of types, in lower case, each with its type.
    """
    found: dict[tuple[str, int, int], Annotation] = {}
    for row in open_table(source, "start_pos", "end_pos", name=name, warn=warn):
        try:
            annotation = _located(row, texts, types, warn)
            if identifiers:
                annotation = _answered(annotation, row)
        except ValueError as error:
            warn(f"{row.where}: {error} Skipped.")
            continue
        first = found.setdefault((annotation.doc_id, annotation.start, annotation.end), annotation)
        if replace(annotation, where=first.where) != first:
            warn(f"{row.where}: an earlier row says otherwise of “{first.surface}”. Skipped.")
    return list(found.values())


def write_paragraphs(documents: Iterable[Document]) -> bytes:
    return write_table(
        PARAGRAPH_COLUMNS,
        ((d.id, d.title, d.text, "/".join(filter(None, (d.date, d.date_end)))) for d in documents),
    )


def write_annotations(rows: Iterable[Annotation], *, states: bool = True) -> bytes:
    """Without `states`, only the six columns of ENEIDE."""
    columns = (*ANNOTATION_COLUMNS, "status", "entity_id") if states else ANNOTATION_COLUMNS
    cells = (
        (r.doc_id, r.start, r.end, r.surface, r.type, r.identifier, r.status, r.entity_id)
        for r in rows
    )
    return write_table(columns, (row[: len(columns)] for row in cells))


def annotations_of(documents: Iterable[Document]) -> Iterator[Annotation]:
    for document in documents:
        for m in document.mentions:
            surface, status = document.surface(m), "validated" if m.answer else "open"
            yield Annotation(document.id, m.start, m.end, surface, m.type, m.answer or "", status)


def _located(
    row: Row, texts: Mapping[str, str], types: Mapping[str, str], warn: Warn
) -> Annotation:
    text = texts.get(row["doc_id"])
    if text is None:
        raise ValueError(f"there is no document “{row['doc_id']}”.")
    start, end = _offset(row, "start_pos"), _offset(row, "end_pos")
    surface = text[start:end]
    if end > len(text) or not surface.strip():
        raise ValueError(f"{start}–{end} is no name in a text of {len(text)} characters.")
    if row["surface"] and _plain(row["surface"]) != _plain(surface):
        raise ValueError(f"the text at {start}–{end} is “{surface[:200]}”, not “{row['surface']}”.")
    named = re.sub(r"[\s_-]+", " ", row["type"].lower())
    type = types.get(row["type"].lower()) or _TYPES.get(named, "")
    if not type and row["type"].lower() not in _NO_VALUE:
        warn(f"{row.where}: “{row['type']}” is not one of the types. The type is left open.")
    return Annotation(row["doc_id"], start, end, surface, type, where=row.where)


def _answered(annotation: Annotation, row: Row) -> Annotation:
    given, entity_id = (
        "" if value.lower() in _NO_VALUE or _FAILED_FORMULA.fullmatch(value) else value
        for value in (row["identifier"], row["entity_id"])
    )
    identifier = parse_qid(given) or (NIL if given.upper() == NIL else given)
    # A table with scores is a model's output, and only a status can say that a person checked it.
    usual = "suggested" if "score" in row.cells else "validated"
    status = _STATUSES.get(row["status"].lower().replace(" ", "_") or usual)
    if status is None:
        raise ValueError(f"the status “{row['status']}” is not one of {', '.join(_STATUSES)}.")
    # An export leaves an open row's identifier empty, so a person has filled this one in.
    if (identifier or entity_id) and row["status"].lower() == "open":
        status = "validated"
    said = status in ANSWERED and (row["status"] or _FAILED_FORMULA.fullmatch(row["identifier"]))
    emptied = bool(said and not identifier and "identifier" in row.cells)
    if not (identifier or entity_id) and status in (*ANSWERED, "rejected"):
        status = "open"
    return replace(
        annotation, identifier=identifier, status=status, entity_id=entity_id, emptied=emptied
    )


def _offset(row: Row, column: str) -> int:
    # "1.000" may be one or a thousand, and only the surface can tell.
    grouped = row["surface"] and re.fullmatch(r"[0-9]{1,3}(?:[.,'\s][0-9]{3})+", row[column])
    match = _OFFSET.fullmatch(re.sub(r"\D", "", row[column]) if grouped else row[column])
    if not match:
        raise ValueError(f"{column} is “{row[column]}”, not a whole number.")
    return int(match[1])


def _plain(surface: str) -> str:
    return " ".join(unicodedata.normalize("NFC", surface).split())
