"""Taking in tables of texts, titles and dates."""

from collections.abc import Sequence
from dataclasses import replace as changed

from django.contrib.auth.models import User

from annotations.formats import documents as formats
from annotations.formats.core.records import FormatError
from annotations.formats.sources import MAX_PATH
from annotations.models import Document, Mention, Project
from annotations.services.documents import documents
from annotations.services.imports import storing
from annotations.services.imports.document_names import Texts
from annotations.services.imports.import_report import Report
from annotations.services.suggestions import freshness
from linking import records
from linking.progress import Progress
from linking.sequences import chunks

ROWS_AT_ONCE = 500
VERSIONS_COMPARED = 10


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
    texts = Texts(project)
    rows = [changed(row, id=texts.whole_path(row.id)) for row in rows]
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
    """Give documents titles and dates."""
    texts, found = Texts(project), {}
    for row in rows:
        if len(paths := texts.paths(row.id)) == 1:
            found[paths[0]] = row
        else:
            many = "more than one document called" if paths else "no document"
            report.warn(f"{name}: there is {many} “{row.id}”. Skipped.")
    count = 0
    for some in chunks(list(found), ROWS_AT_ONCE):
        chosen = project.documents.filter(path__in=some)
        current = {d.path: _without_old_values(d, found[d.path], name, report) for d in chosen}
        with project.locked():
            differing = [d for d in chosen.all() if _describe(d, current[d.path], name, report)]
            for document in differing:
                document.save(update_fields=["title", "table_date", *documents.DATE_FIELDS])
            freshness.mark_stale(Mention.objects.filter(document__in=differing))
        count += len(differing)
    return count


def _without_old_values(
    document: Document, row: records.Document, name: str, report: Report
) -> records.Document:
    """A table that was exported before a file was corrected must not bring the old values back."""
    differs = row.title not in ("", document.title) or row.date not in (None, document.date)
    if not (differs and row.text) or document.format == "text":
        return row
    earlier = document.versions.exclude(pk=document.current_id or 0).order_by("-number")
    for content in earlier.values_list("content", flat=True)[:VERSIONS_COMPARED]:
        old = formats.read(bytes(content), document.path, documents.format_of(document))
        if old.title == row.title != document.title:
            row = changed(row, title="")
        if row.date and old.date == row.date != document.date:
            report.warn(f"{name}: “{document.path}” keeps the date corrected in its file.")
            row = changed(row, date=None, date_end=None)
    return row


def _describe(document: Document, row: records.Document, name: str, report: Report) -> bool:
    before = document.title, document.date, document.date_end, document.table_date
    document.title = row.title or document.title
    # Repeating the file's date does not fix it, so that a later correction of the file counts.
    differs = row.date and (row.date, row.date_end or "") != before[1:3]
    corrected = document.date_source.startswith(documents.CORRECTED)
    if row.date and document.format == "text":
        document.table_date = [row.date, row.date_end, f"The table {name}"]
    if differs and corrected:
        report.warn(f"{name}: “{document.path}” keeps the date that a lead gave it.")
    elif differs:
        documents.put_date(document, row.date, row.date_end, f"The table {name}")
        document.date_fixed = True
    return before != (document.title, document.date, document.date_end, document.table_date)
