"""Reading again the files that an earlier release stored, before they are imported or exported."""

from django.db.models import Exists, OuterRef, Subquery

from annotations.formats import documents as formats
from annotations.formats.core.records import FormatError
from annotations.models import Document, DocumentVersion, Identifier, Mention, Project
from annotations.services.documents import documents, removal
from annotations.services.imports import settling, storing
from annotations.services.imports.import_report import Report
from annotations.services.imports.register_files import RegisterImport
from annotations.services.suggestions import freshness
from linking.progress import Progress, silent
from linking.sequences import chunks

FILES_AT_ONCE = 250


def heal(project: Project, report: Report, progress: Progress = silent) -> None:
    """Register files stop being documents, and each pointer is followed anew. Safe to repeat."""
    outdated = project.documents.filter(current__outdated=True).order_by("pk")
    if not (pks := list(outdated.values_list("pk", flat=True))):
        return
    keys = Identifier.objects.filter(entity=OuterRef("pk"), scheme="key", beside_qid=False)
    unnamed = project.entities.filter(
        own_id="", identifiers__scheme="key", identifiers__beside_qid=False
    )
    project.entities.filter(pk__in=unnamed.values("pk")).update(
        own_id=Subquery(keys.values("value")[:1])
    )
    found = Report()
    registers = RegisterImport(project, found)
    for number, some in enumerate(chunks(pks, FILES_AT_ONCE)):
        progress("Reading register files again", number * FILES_AT_ONCE, len(pks))
        converted = [
            d for d in outdated.filter(pk__in=some, format="tei") if _as_register(d, registers)
        ]
        registers.flush()
        removal.make_way(project, converted)
    for done, document in enumerate(remaining := list(outdated.all())):
        progress("Reading documents again", done, len(remaining))
        try:
            for line in storing.read_again(document, found).details():
                report.warn(f"{document.path}: {line}")
        except FormatError as error:
            report.warn(str(error))
    # These were entries of lists that no file has any longer, and must not be written back.
    orphans = project.entities.filter(source="", identifiers__scheme="local")
    project.entities.filter(pk__in=orphans.values("pk")).update(listed=False)
    # The project's own types were not read.
    typed = Mention.objects.filter(entity=OuterRef("pk")).exclude(type="").values("type")
    project.entities.filter(Exists(typed), type="", source="").update(type=Subquery(typed[:1]))
    found.entries += 1
    settling.settle(project, (), found)
    DocumentVersion.objects.filter(document__project=project, outdated=True).update(outdated=False)
    freshness.mark_stale(project.mentions.all())
    report.healed, report.conflicts = len(pks), report.conflicts + found.conflicts


def _as_register(document: Document, registers: RegisterImport) -> bool:
    data = documents.content(document)
    try:
        reading = (
            formats.read(data, document.path, "tei") if formats.may_be_register(data) else None
        )
    except FormatError:
        return False
    if reading and reading.is_register:
        registers.add(document.path, data, reading, replace=True)
    return bool(reading and reading.is_register)
