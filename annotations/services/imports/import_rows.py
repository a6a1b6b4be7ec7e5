"""Taking in CSV tables: texts, titles and dates, and decisions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace as changed
from pathlib import Path, PurePosixPath

from django.contrib.auth.models import User

from annotations.formats import documents as formats
from annotations.formats.core.pointers import AUTHORITIES, parse_pointer
from annotations.formats.core.records import FormatError, ParsedDocument, Pointer
from annotations.formats.sources import MAX_PATH
from annotations.formats.tables import eneide
from annotations.formats.tables.eneide import ANSWERED, Annotation
from annotations.formats.tei.register import legal_id
from annotations.models import Batch, Decision, Document, Mention, Origin, Project, State, Status
from annotations.models.mentions import UNDECIDED
from annotations.services.documents import documents
from annotations.services.history import history
from annotations.services.imports import storing
from annotations.services.imports.identities import Link, Resolver
from annotations.services.imports.import_report import Report
from annotations.services.suggestions import freshness
from linking import records
from linking.errors import DelicateError
from linking.progress import Progress
from linking.sequences import chunks

ROWS_AT_ONCE = 500
DOCUMENTS_AT_ONCE = 50


def store_texts(
    user: User | None,
    project: Project,
    rows: Sequence[records.Document],
    name: str,
    report: Report,
    replace: bool,
    progress: Progress,
) -> None:
    """A row whose document came from a file of its own can only describe it."""
    formats_of = dict(project.documents.values_list("path", "format"))
    texts = _Texts(project)
    for done, row in enumerate(rows):
        progress("Importing texts", done, len(rows))
        try:
            if len(row.id) > MAX_PATH:
                raise FormatError(row.id[:200], f"a doc_id has at most {MAX_PATH} characters.")
            if row.id in formats_of and texts[row.id] == row.text:
                report.unchanged += 1
            elif formats_of.get(row.id, "text") != "text":
                raise FormatError(row.id, "this is a file of the edition; correct its text there.")
            else:
                # The reader takes a mark off the front, and the text may begin with another.
                data = row.text.encode("utf-8-sig")
                reading = changed(formats.read(data, row.id, "text"), title=row.title)
                storing.store(user, project, row.id, data, report, replace, reading)
        except FormatError as error:
            report.failures.append(f"{name}: {error}")
            formats_of[row.id] = ""
    stored = [row for row in rows if formats_of.get(row.id) != ""]
    describe(project, stored, name, report)


def describe(project: Project, rows: Sequence[records.Document], name: str, report: Report) -> int:
    """Give documents titles and dates. A doc_id that fits one may omit folders and suffix."""
    pks: dict[str, list[int]] = defaultdict(list)
    paths = dict(project.documents.values_list("path", "pk"))
    for path, pk in paths.items():
        file = PurePosixPath(path)
        for short in {file.name, file.stem, path.removesuffix(file.suffix)}:
            pks[short].append(pk)
    pks.update((path, [pk]) for path, pk in paths.items())
    found = {}
    for row in rows:
        if len(pks[row.id]) == 1:
            found[pks[row.id][0]] = row
        else:
            many = "more than one document called" if pks[row.id] else "no document"
            report.warn(f"{name}: there is {many} “{row.id}”. Skipped.")
    count = 0
    for some in chunks(list(found), ROWS_AT_ONCE):
        with project.locked():
            chosen = project.documents.filter(pk__in=some)
            differing = [d for d in chosen if _describe(d, found[d.pk], name, report)]
            for document in differing:
                document.save(update_fields=["title", *documents.DATE_FIELDS])
            freshness.mark_stale(Mention.objects.filter(document__in=differing))
        count += len(differing)
    return count


def _describe(document: Document, row: records.Document, name: str, report: Report) -> bool:
    before = document.title, document.date, document.date_end, document.date_fixed
    document.title = row.title or document.title
    if row.date and not document.date_source.startswith(documents.CORRECTED):
        documents.put_date(document, row.date, row.date_end, f"The table {name}")
        document.date_fixed = True
    elif row.date and (row.date, row.date_end or "") != before[1:3]:
        report.warn(f"{name}: “{document.path}” keeps the date that a lead gave it.")
    return before != (document.title, document.date, document.date_end, document.date_fixed)


class _Texts(Mapping[str, str]):
    """The project's reading texts by path, fetched as they are asked for."""

    def __init__(self, project: Project) -> None:
        self.documents = project.documents
        self.fetched: dict[str, str | None] = {}

    def __getitem__(self, path: str) -> str:
        if path not in self.fetched:
            texts = self.documents.filter(path=path).values_list("current__text", flat=True)
            self.fetched[path] = texts.first()
        if (text := self.fetched[path]) is None:
            raise KeyError(path)
        return text

    def __iter__(self) -> Iterator[str]:
        return iter(self.documents.values_list("path", flat=True))

    def __len__(self) -> int:
        return self.documents.count()


def store_decisions(
    user: User | None,
    project: Project,
    source: Path | bytes,
    name: str,
    report: Report,
    progress: Progress,
) -> None:
    texts, warnings = _Texts(project), len(report.warnings)
    rows: dict[str, list[Annotation]] = defaultdict(list)
    for row in eneide.read_annotations(source, texts, name=name, warn=report.warn):
        rows[row.doc_id].append(row)
    if texts.fetched and not any(texts.fetched.values()):
        del report.warnings[warnings + 3 :]
        report.left_out = 0
        raise DelicateError(f"{name}: none of its documents is in “{project}”. Import them first.")
    done = 0
    for paths in chunks(list(rows), DOCUMENTS_AT_ONCE):
        progress("Importing decisions", done, len(rows))
        done += len(paths)
        found = {document.path: document for document in project.documents.filter(path__in=paths)}
        writable = [row for path in paths for row in _writable(found[path], rows[path], report)]
        for some in chunks(writable, ROWS_AT_ONCE):
            with history.action(project, user, Batch.Kind.IMPORT, name) as batch:
                _record(batch, found, texts, some, report)
        _complete(list(found.values()), writable)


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
    texts: _Texts,
    rows: Sequence[Annotation],
    report: Report,
) -> None:
    project, pks = batch.project, {found[row.doc_id].pk for row in rows}
    versions = {found[row.doc_id].current_id for row in rows}
    if project.documents.filter(current__in=versions).count() < len(versions):
        raise DelicateError(f"{batch.note}: a document has just changed. Import this file again.")
    there = Mention.objects.filter(document__in=pks, start__in={row.start for row in rows})
    known = {(m.document_id, m.start, m.end): m for m in there.select_related("entity")}
    resolver = Resolver(
        batch, "", ParsedDocument("text", ""), (p for row in rows for p in _pointers(row))
    )
    mentions, retyped = [], []
    for row in rows:
        document = found[row.doc_id]
        mention = known.get((document.pk, row.start, row.end))
        if mention is None:
            mention = Mention(project=project, document=document, origin=Origin.EDITOR)
            mention.place(texts[row.doc_id], row.start, row.end).type = row.type
        elif row.type not in ("", mention.type) or mention.origin == Origin.DETECTOR:
            mention.type = row.type or mention.type
            mention.origin = Origin.EDITOR if mention.origin == Origin.DETECTOR else mention.origin
            retyped.append(mention)
        mentions.append(mention)
    report.names += len(Mention.objects.bulk_create(m for m in mentions if m.pk is None))
    history.save_fields(retyped, ["type", "origin"])
    made = (_decision(m, row, resolver, report) for m, row in zip(mentions, rows, strict=True))
    decisions = list(filter(None, made))
    resolver.save()
    history.record(batch, decisions)
    report.links += sum(decision.state in (State.LINKED, State.NIL) for decision in decisions)


def _pointers(row: Annotation) -> tuple[Pointer, ...]:
    entry = (Pointer("register", legal_id(row.entity_id)),) if row.entity_id else ()
    if records.is_qid(row.identifier):
        return Pointer("wikidata", row.identifier), *entry
    if row.identifier in ("", records.NIL):
        return entry or (Pointer("nil", ""),)
    if (address := parse_pointer(row.identifier)) and address.scheme in AUTHORITIES:
        return (address,)
    return Pointer("key", row.identifier), Pointer("register", legal_id(row.identifier))


def _decision(
    mention: Mention, row: Annotation, resolver: Resolver, report: Report
) -> Decision | None:
    """What the row changes. One that says what is in force already changes nothing."""
    if row.status in ("open", "suggested"):
        return None
    if row.status == "rejected":
        keeps = (
            mention.state not in UNDECIDED and getattr(mention.entity, "qid", "") != row.identifier
        )
        if keeps or row.identifier in mention.rejected or not records.is_qid(row.identifier):
            return None
        return history.decision(mention, State.OPEN, rejected=[*mention.rejected, row.identifier])
    link, status = Link(row.status), str(Status.VALIDATED)
    if row.status in ANSWERED:
        link, status = resolver.link(_pointers(row), row.surface, row.type), row.status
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


def _complete(found: Sequence[Document], rows: Sequence[Annotation]) -> None:
    listed = {(row.doc_id, row.start, row.end) for row in rows}
    mentions = Mention.objects.filter(document__in=found).exclude(state=State.NOT_NAME)
    spans = mentions.values_list("document__path", "start", "end")
    lacking = {span[0] for span in spans if span not in listed}
    covered = {row.doc_id for row in rows} - lacking
    Document.objects.filter(pk__in=[d.pk for d in found if d.path in covered]).update(complete=True)
