"""Taking in a table of names and their answers. A row counts only for what it plainly says."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace as changed
from itertools import repeat
from pathlib import Path

from django.contrib.auth.models import User

from annotations.formats.core.flow import trim
from annotations.formats.core.pointers import AUTHORITIES, parse_pointer
from annotations.formats.core.records import ParsedDocument, Pointer, Span
from annotations.formats.encoding.ids import legal_id
from annotations.formats.tables import eneide
from annotations.formats.tables.eneide import ANSWERED, Annotation
from annotations.models import (
    Batch,
    Decision,
    Document,
    Identifier,
    Mention,
    Origin,
    Project,
    State,
    Status,
)
from annotations.models.encoding import entity_types
from annotations.models.mentions import UNDECIDED
from annotations.services.documents import documents
from annotations.services.history import history
from annotations.services.imports.document_names import Texts
from annotations.services.imports.identities import Link, Resolver
from annotations.services.imports.import_report import Report
from linking import records
from linking.errors import DelicateError
from linking.progress import Progress
from linking.sequences import chunks

ROWS_AT_ONCE = 500
DOCUMENTS_AT_ONCE = 50
# An id that the register lacks must look like one, or "todo" would join strangers in one entry.
_NEW_ID = re.compile(r"#?[^\W\d][\w.:-]*\d[\w.:-]*")
_NEW_ENTITY_ID = re.compile(r"(?!0+$).*\w.*")


def store_decisions(
    user: User | None,
    project: Project,
    source: Path | bytes,
    name: str,
    report: Report,
    progress: Progress,
    complete: bool = False,
) -> None:
    """With `complete`, the table lists every name of the documents that it mentions."""
    texts = Texts(project)
    rows = _read(project, source, name, texts, report)
    done = 0
    for paths in chunks(list(rows), DOCUMENTS_AT_ONCE):
        progress("Importing decisions", done, len(rows))
        done += len(paths)
        found = {document.path: document for document in project.documents.filter(path__in=paths)}
        writable = [row for path in paths for row in _writable(found[path], rows[path], report)]
        for some in chunks(writable, ROWS_AT_ONCE):
            with history.action(project, user, Batch.Kind.IMPORT, name) as batch:
                _record(batch, found, texts, some, report)
        if complete:
            _complete(list(found.values()), writable, report)


def _read(
    project: Project, source: Path | bytes, name: str, texts: Texts, report: Report
) -> dict[str, list[Annotation]]:
    """The rows by their documents' paths, one for each name."""
    table = eneide.open_table(source, "start_pos", "end_pos", name=name)
    eneide.warn_of_unread_columns(table, name, report.warn)
    types = {
        word.lower(): code
        for code, label in entity_types(project).items()
        for word in (code, label)
    }
    warnings = len(report.warnings)
    rows = eneide.read_annotations(source, texts, name=name, types=types, warn=report.warn)
    if texts.fetched and not any(texts.fetched.values()):
        del report.warnings[warnings + 3 :]
        report.left_out = 0
        raise DelicateError(f"{name}: none of its documents is in “{project}”. Import them first.")
    if suggested := sum(row.status == "suggested" for row in rows):
        report.warn(
            f"{name}: {suggested:,} rows are a model's suggestions, and so become names to review. "
            "Give a row the status “validated” once a person has checked it."
        )
    known = _ids_in_register(project)
    found: dict[str, dict[Span, Annotation]] = defaultdict(dict)
    for row in rows:
        path, text = texts.paths(row.doc_id)[0], texts[row.doc_id]
        start, end = span = trim(text, row.start, row.end) or (row.start, row.end)
        row = changed(row, doc_id=path, start=start, end=end, surface=text[start:end])
        found[path].setdefault(span, _plainly_answered(row, known, report))
    return {path: list(rows.values()) for path, rows in found.items()}


def _ids_in_register(project: Project) -> set[str]:
    keys = Identifier.objects.filter(project=project, scheme__in=("key", "register"))
    return {
        *project.entities.values_list("own_id", flat=True),
        *keys.values_list("value", flat=True),
    }


def _plainly_answered(row: Annotation, known: set[str], report: Report) -> Annotation:
    """The row as it is, or as a name to review if its identifier is not plainly one."""
    pointer = parse_pointer(row.identifier) if row.identifier else None
    public = pointer and pointer.scheme in (*AUTHORITIES, "nil")
    checks = [("" if public else row.identifier, _NEW_ID), (row.entity_id, _NEW_ENTITY_ID)]
    for value, form in checks if row.status in (*ANSWERED, "rejected") else ():
        fits = form.fullmatch(value) and parse_pointer(value)
        if value and not (fits or value.removeprefix("#") in known or _is_address(value)):
            report.warn(
                f"{row.where}: “{value[:100]}” is not a QID, NIL, an authority's address or an id "
                f"in the register, so the row gives “{row.surface}” no answer."
            )
            return changed(row, identifier="", entity_id="", status="open")
    return row


def _is_address(value: str) -> bool:
    """One article has many addresses in Wikipedia, and none of them says which item it is."""
    return bool(re.fullmatch(r"https?://\S+", value)) and "wikipedia.org/" not in value


def _writable(document: Document, rows: list[Annotation], report: Report) -> Iterator[Annotation]:
    """The rows whose names the document has, or could be exported with."""
    known = set(document.mentions.values_list("start", "end"))
    new = [row for row in rows if (row.start, row.end) not in known]
    refusal = documents.span_check(document) if new else None
    for row in rows:
        reason = (
            refusal(row.start, row.end) if refusal and (row.start, row.end) not in known else ""
        )
        if reason:
            report.warn(f"{row.where}: “{row.surface}” cannot be marked. {reason} Skipped.")
        else:
            yield row


def _record(
    batch: Batch,
    found: Mapping[str, Document],
    texts: Texts,
    rows: Sequence[Annotation],
    report: Report,
) -> None:
    project = batch.project
    versions = {found[row.doc_id].current_id for row in rows}
    if project.documents.filter(current__in=versions).count() < len(versions):
        raise DelicateError(f"{batch.note}: a document has just changed. Import this file again.")
    mentions = _mentions(found, texts, rows)
    answered = [row for row in rows if row.status in ANSWERED]
    pointers = (pointer for row in answered for pointer in _pointers(row))
    resolver = Resolver(batch, "", ParsedDocument("text", ""), pointers)
    links = [
        resolver.link(_pointers(row), row.surface, row.type or mention.type)
        if row.status in ANSWERED
        else Link(row.status)
        for mention, row in zip(mentions, rows, strict=True)
    ]
    resolver.save()
    report.names += _save(list(zip(mentions, rows, links, strict=True)))
    made = map(_decision, mentions, rows, links, repeat(report))
    decisions = list(filter(None, made))
    history.record(batch, decisions)
    report.links += sum(decision.state in (State.LINKED, State.NIL) for decision in decisions)


def _mentions(
    found: Mapping[str, Document], texts: Texts, rows: Sequence[Annotation]
) -> list[Mention]:
    """Each row's mention. A new one is unsaved, and a proposal until a row vouches for it."""
    pks = {found[row.doc_id].pk for row in rows}
    there = Mention.objects.filter(document__in=pks, start__in={row.start for row in rows})
    known = {(m.document_id, m.start, m.end): m for m in there.select_related("entity")}
    return [
        known.get((document.pk, row.start, row.end))
        or Mention(project_id=document.project_id, document=document, origin=Origin.DETECTOR).place(
            texts[row.doc_id], row.start, row.end
        )
        for row in rows
        for document in [found[row.doc_id]]
    ]


def _save(rows: Sequence[tuple[Mention, Annotation, Link]]) -> int:
    """Give the mentions their rows' types, or else their entries'. Returns how many are new."""
    altered = []
    for mention, row, link in rows:
        before = mention.type, mention.origin
        if row.status == "suggested":
            mention.type = mention.type or row.type
        else:
            mention.type = row.type or mention.type or (link.entity.type if link.entity else "")
            mention.origin = Origin.EDITOR if mention.origin == Origin.DETECTOR else mention.origin
        if mention.pk and before != (mention.type, mention.origin):
            altered.append(mention)
    history.save_fields(altered, ["type", "origin"])
    return len(Mention.objects.bulk_create(row[0] for row in rows if row[0].pk is None))


def _pointers(row: Annotation) -> tuple[Pointer, ...]:
    entry = (Pointer("register", row.entity_id),) if row.entity_id else ()
    if row.identifier in ("", records.NIL):
        return (*entry, Pointer("nil", "")) if row.identifier else entry
    if (address := parse_pointer(row.identifier)) and address.scheme in AUTHORITIES:
        return address, *entry
    own = row.identifier.removeprefix("#")
    return Pointer("key", own), Pointer("register", legal_id(own))


def _decision(mention: Mention, row: Annotation, link: Link, report: Report) -> Decision | None:
    """What the row changes. One that says what is in force already changes nothing."""
    if row.emptied and (mention.entity.qid if mention.entity else mention.state == State.NIL):
        report.warn(f"{row.where}: the identifier is empty. “{row.surface}” keeps its answer.")
        return None
    if row.status in ("open", "suggested"):
        return None
    if row.status == "rejected":
        return _rejection(mention, row.identifier)
    status = row.status if row.status in ANSWERED else str(Status.VALIDATED)
    if row.identifier == records.NIL and link.entity and link.entity.qid:
        link = Link(State.NIL)
    same = (mention.state, mention.entity) == link
    # A link is never demoted: a person's outranks the edition's, which outranks the machine's.
    stronger = mention.status and ANSWERED.index(mention.status) < ANSWERED.index(status)
    if stronger and not same:
        report.warn(f"{row.where}: “{row.surface}” has a {mention.status} answer, which stays.")
    if stronger or (same and mention.status == status):
        return None
    return history.decision(mention, link.state, status, link.entity)


def _rejection(mention: Mention, qid: str) -> Decision | None:
    keeps = mention.state not in UNDECIDED and getattr(mention.entity, "qid", "") != qid
    if keeps or qid in mention.rejected or not records.is_qid(qid):
        return None
    return history.decision(mention, State.OPEN, rejected=[*mention.rejected, qid])


def _complete(found: Sequence[Document], rows: Sequence[Annotation], report: Report) -> None:
    listed = {(row.doc_id, row.start, row.end) for row in rows}
    mentions = Mention.objects.filter(document__in=found).exclude(state=State.NOT_NAME)
    marked = mentions.exclude(documents.UNTOUCHED)
    spans = marked.values_list("document__path", "start", "end")
    lacking = {span[0] for span in spans if span not in listed}
    for path in sorted(lacking):
        report.warn(f"{path} has names that the table lacks, and so is not marked complete.")
    covered = [document.pk for document in found if document.path not in lacking]
    Mention.objects.filter(documents.UNTOUCHED, document__in=covered).update(vanished=True)
    Document.objects.filter(pk__in=covered).update(complete=True)
