"""The check before a release: what an export changes, and what is wrong or still open in it."""

import difflib
import posixpath
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import IO

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, Min

from annotations.formats import documents as formats
from annotations.formats.core.records import FormatError, ParsedDocument, Pointer
from annotations.formats.tei import schema
from annotations.formats.tei.validator import TooSlow, Validator
from annotations.models import Job, Project, Role, Schema, State, Status
from annotations.models.mentions import UNDECIDED
from annotations.services.accounts import access
from annotations.services.exports import exporting
from annotations.services.exports.edition_files import Output
from annotations.services.imports.identities import Expectations
from annotations.services.jobs import jobs, kinds
from annotations.services.register.lookup import Lookup
from linking.progress import Progress, silent
from linking.records import year_of

MAX_LISTED = 100
DIFF_FILE = "changes.diff"
CONTEXT = 60
# Faults of a schema show early. One that is still compiling after this long is kept.
UPLOAD_SECONDS = 10

# Each kind of finding: its heading, and whether the export is unfit to publish while it has any.
KINDS = {
    "unwritten": ("Files or links that could not be written", True),
    "introduced": ("Schema errors that this export introduces", True),
    "schema": ("What could not be checked against the schema", False),
    "conflicts": (
        "Entries that a file and an editor have both changed, left as in the file",
        False,
    ),
    "dangling": ("Pointers that lead nowhere", False),
    "deleted": ("Links to items that Wikidata has deleted", False),
    "two_identifiers": ("One name with two identifiers", False),
    "born_later": ("People born after the text", False),
    "undecided": ("Names still undecided", False),
    "automatic": ("Automatic links that no person has checked", False),
    "inherited": ("Schema errors that were already there", False),
}


@dataclass
class Findings:
    heading: str
    blocking: bool
    count: int = 0
    items: list[dict[str, str]] = field(default_factory=list)
    """The first few, each with its text and the path of its document, if it has one."""
    more: bool = False

    def add(self, text: str, path: str = "", count: int = 1) -> None:
        self.count += count
        self.more = len(self.items) == MAX_LISTED
        if not self.more:
            self.items.append({"path": path, "text": text})


@dataclass
class Report:
    files: int = 0
    changed: int = 0
    converted: int = 0
    schema: str = ""
    """The name of the schema that was used, if any."""
    findings: dict[str, Findings] = field(
        default_factory=lambda: {kind: Findings(*about) for kind, about in KINDS.items()}
    )
    changed_lines: int = 0
    excerpts: list[dict[str, object]] = field(default_factory=list)
    """The first changes: path, line, and the text before, removed, added and after."""

    @property
    def blocked(self) -> bool:
        return any(findings.blocking and findings.count for findings in self.findings.values())


def set_schema(user: User | None, project: Project, name: str, file: IO[bytes] | None) -> None:
    """Keep a RELAX NG file for the check, or with None drop it. A broken one is refused."""
    access.require(user, project, Role.LEAD)
    content = None if file is None else file.read(schema.MAX_SCHEMA_BYTES + 1)
    if content is not None:
        schema.check_schema(content, name)
        with suppress(TooSlow), Validator(content, name, seconds=UPLOAD_SECONDS):
            pass
    with transaction.atomic():
        Schema.objects.filter(project=project).delete()
        if content is not None:
            Schema.objects.create(project=project, name=name[-255:], content=content)


def schema_name(project: Project) -> str:
    return Schema.objects.filter(project=project).values_list("name", flat=True).first() or ""


@jobs.handles(kinds.ReleaseCheck)
def run_job(job: Job, given: kinds.ReleaseCheck, progress: Progress) -> None:
    """The job's result is the Report; its files are the checked zip and the diff."""
    assert job.project
    check, state = (
        Check(job.project, given.format, progress),
        exporting.prepare(job.project, progress),
    )
    archive = exporting.zipped(job.project, check)
    exporting.keep_files(job, {exporting.zip_name(job): archive, DIFF_FILE: bytes(check.diff)})
    job.result = asdict(check.report) | {"blocked": check.report.blocked, "fingerprint": state}


def check(user: User | None, project: Project, format: str, progress: Progress = silent) -> "Check":
    """Check here and now, writing nothing."""
    access.require(user, project, Role.LEAD)
    done = Check(project, format, progress)
    for _ in done:
        pass
    return done


class Check:
    """Yields an export's files, inspecting each. `report` and `diff` are whole at the end."""

    def __init__(self, project: Project, format: str, progress: Progress) -> None:
        self.project, self.format, self.progress = project, format, progress
        self.report, self.diff = Report(), bytearray()
        self.findings = self.report.findings
        self._expected = Expectations(project)

    def __iter__(self) -> Iterator[Output]:
        with ExitStack() as stack:
            yield from self._inspected(self._validator(stack))
        self._conflicts()
        self._namesakes()
        self._lifetimes()
        self._unsettled()

    def _validator(self, stack: ExitStack) -> Validator | None:
        """A schema that cannot be compiled in time is reported, and the check goes on."""
        stored = Schema.objects.filter(project=self.project).first()
        if stored and self.format == "tei":
            waiting = partial(self.progress, "Compiling the schema", 0, 0)
            try:
                found = stack.enter_context(Validator(bytes(stored.content), stored.name, waiting))
                self.report.schema = stored.name
                return found
            except FormatError as error:
                self.findings["schema"].add(str(error))
        del self.findings["introduced"], self.findings["inherited"]
        return None

    def _inspected(self, rules: Validator | None) -> Iterator[Output]:
        result = exporting.Result()
        for output in exporting.outputs(self.project, self.format, result, progress=self.progress):
            self.report.converted += output.converted
            if not output.is_register:
                self._pointers(
                    output.path, output.reading or formats.read(output.data, output.path)
                )
            if output.changed or (output.is_register and output.source is None):
                self._compare(output.path, output.source or b"", output.data)
            if rules and rules.is_running:
                self._validate(rules, output)
            yield output
        self.report.files, self.report.changed = result.files, result.changed
        for problem in result.problems:
            self.findings["unwritten"].add(problem)

    def _validate(self, rules: Validator, output: Output) -> None:
        try:
            introduced, inherited = rules.errors(output.source, output.data, output.path)
        except FormatError as failure:
            self.findings["schema"].add(str(failure), output.path)
            return
        for kind, errors in (("introduced", introduced), ("inherited", inherited)):
            for error in errors:
                self.findings[kind].add(f"line {error.line}: {error.message}", output.path)

    def _compare(self, path: str, before: bytes, after: bytes) -> None:
        old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
        self.diff += f"--- a/{path}\n+++ b/{path}\n".encode()
        for i, j, k, m in _changed_lines(old, new):
            self.diff += f"@@ -{i + (j > i)},{j - i} +{k + (m > k)},{m - k} @@\n".encode()
            for sign, lines in ((b"-", old[i:j]), (b"+", new[k:m])):
                self.diff += b"".join(sign + line.removesuffix(b"\n") + b"\n" for line in lines)
            self.report.changed_lines += max(j - i, m - k)
            if len(self.report.excerpts) < MAX_LISTED:
                sides = (b"".join(side).decode(errors="replace") for side in (old[i:j], new[k:m]))
                self.report.excerpts.append({"path": path, "line": k + 1, **_excerpt(*sides)})

    def _pointers(self, path: str, reading: ParsedDocument) -> None:
        lookup = Lookup(self.project, path, (p for name in reading.names for p in name.pointers))
        nowhere: dict[Pointer, str] = {}
        for name, identifiers in zip(reading.names, reading.links().values(), strict=True):
            surface = reading.text[name.start : name.end]
            if len(qids := [i.value for i in identifiers if i.scheme == "wikidata"]) > 1:
                self.findings["two_identifiers"].add(f"“{surface}” has {' and '.join(qids)}", path)
            for pointer in name.pointers:
                here = pointer.scheme == "local" and pointer.value in reading.ids
                if not here and self._expected.leads_nowhere(lookup, pointer, name.type, surface):
                    nowhere.setdefault(pointer, surface)
        for pointer, surface in nowhere.items():
            text = f"“{surface}” points at {pointer.spelling}, which no file of the export declares"
            self.findings["dangling"].add(text, path)

    def _conflicts(self) -> None:
        for entity in self.project.entities.exclude(conflicts=[]).order_by("label"):
            self.findings["conflicts"].add(f"{entity}: {', '.join(entity.conflicts)}")

    def _namesakes(self) -> None:
        linked = self.project.mentions.filter(state=State.LINKED)
        keys = linked.values("key").annotate(n=Count("entity", distinct=True)).filter(n__gt=1)
        rows = linked.filter(key__in=keys.values("key")).exclude(key="")
        uses = rows.values_list("key", "entity", "entity__label", "entity__qid")
        found: dict[str, list[str]] = defaultdict(list)
        surfaces: dict[str, str] = {}
        for key, _, label, qid, count, surface in uses.annotate(
            n=Count("pk"), s=Min("surface")
        ).order_by("-n"):
            surfaces.setdefault(key, surface)
            found[key].append(f"{label} ({qid or 'no QID'}, {count:,}×)")
        for key, entities in found.items():
            self.findings["two_identifiers"].add(
                f"“{surfaces[key]}” is {' and '.join(entities[:6])}"
            )

    def _lifetimes(self) -> None:
        people = self.project.mentions.filter(entity__type="PER").exclude(entity__date="")
        rows = people.exclude(document__year=None).values_list(
            "document__path",
            "document__date",
            "document__date_end",
            "entity__label",
            "entity__date",
        )
        for path, date, date_end, label, born in rows.distinct().order_by("document__path"):
            written, year = year_of(date_end or date), year_of(born)
            if written is not None and year is not None and year > written:
                text = f"{label} was born in {year}; the text is of {written}"
                self.findings["born_later"].add(text, path)

    def _unsettled(self) -> None:
        mentions = self.project.mentions
        chosen = {
            "undecided": mentions.filter(state__in=UNDECIDED),
            "automatic": mentions.filter(status=Status.AUTOMATIC),
        }
        for kind, found in chosen.items():
            for path, count in (
                found.values_list("document__path")
                .annotate(n=Count("pk"))
                .order_by("-n", "document__path")
            ):
                self.findings[kind].add(f"{count:,} name{'s' * (count > 1)}", path, count)
        deleted = mentions.filter(entity__qid_deleted=True).values_list(
            "entity__label", "entity__qid"
        )
        for label, qid, count in deleted.annotate(n=Count("pk")).order_by("-n"):
            self.findings["deleted"].add(f"{label} ({qid}, {count:,}×)", count=count)


def _changed_lines(old: list[bytes], new: list[bytes]) -> Iterator[tuple[int, int, int, int]]:
    """The ranges that differ. Links add no lines as a rule, and then nothing need be searched."""
    if len(old) == len(new):
        yield from ((n, n + 1, n, n + 1) for n in range(len(old)) if old[n] != new[n])
    else:
        codes = difflib.SequenceMatcher(None, old, new).get_opcodes()
        yield from (code[1:] for code in codes if code[0] != "equal")


def _excerpt(old: str, new: str) -> dict[str, str]:
    head = len(posixpath.commonprefix([old, new]))
    tail = len(posixpath.commonprefix([old[head:][::-1], new[head:][::-1]]))
    removed, added = (text[head : len(text) - tail] for text in (old, new))
    return {
        "before": old[max(head - CONTEXT, 0) : head].lstrip(),
        "removed": removed[:400] + "…" * (len(removed) > 400),
        "added": added[:400] + "…" * (len(added) > 400),
        "after": old[len(old) - tail :][:CONTEXT].rstrip(),
    }
