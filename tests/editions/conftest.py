import csv
import io
import itertools

import pytest
from django.core.management import call_command

from annotations.models import Mention
from annotations.services.history import undo
from annotations.services.projects import projects
from annotations.services.register import register
from annotations.services.review import decisions, marking
from annotations.services.review.decisions import Answer


class Edition:
    """A project, worked on as a lead would: by commands, and by the services behind the pages."""

    def __init__(self, project, folder):
        self.project, self.folder = project, folder
        self._numbers = itertools.count()

    def new_folder(self, files=()):
        folder = self.folder / f"folder-{next(self._numbers)}"
        folder.mkdir(parents=True)
        for path, content in dict(files).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder

    def run(self, command, *arguments):
        """What the command printed, warnings included."""
        said = io.StringIO()
        call_command(command, self.project.name, *map(str, arguments), stdout=said, stderr=said)
        return said.getvalue()

    def take(self, files, *options):
        return self.run("import_documents", self.new_folder(files), *options)

    def take_rows(self, rows, *options):
        table = self.new_folder({"rows.csv": rows}) / "rows.csv"
        return self.run("import_decisions", table, *options)

    def export(self, format="tei", *options):
        folder = self.new_folder()
        self.run("export_documents", "--format", format, "--out", folder, *options)
        files = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}

    def text(self, path="a.xml"):
        return self.export()[path].decode()

    def document(self, path="a.xml"):
        return self.project.documents.get(path=path)

    def mentions(self, surface=None, path=None):
        found = self.project.mentions.order_by("document__path", "start", "-end")
        found = found.filter(document__path=path) if path else found
        return list(found.filter(surface=surface) if surface else found)

    def mark(self, surface, type="PER", nth=0, path="a.xml"):
        document, start = self.document(path), -1
        for _ in range(nth + 1):
            start = document.current.text.index(surface, start + 1)
        return marking.add(None, document, (start, start + len(surface)), type).changed[0]

    def decide(self, mention, key="", state="linked", user=None, **more):
        revision = Mention.objects.get(pk=mention.pk).revision
        answer = Answer(state, key, **more)
        return decisions.decide(user, self.project, {mention.pk: revision}, answer).batch

    def undo(self, batch):
        assert undo.undo(None, self.project, batch.decisions.all()).changed

    def entry(self, own_id):
        return self.project.entities.get(own_id=own_id)

    def link(self, surface, own_id, type="PER", **where):
        """Mark a name and link it to one of the edition's entries."""
        return self.decide(self.mark(surface, type, **where), self.entry(own_id).key)

    def edit(self, own_id, **fields):
        return register.edit(None, self.project, self.entry(own_id), fields)

    def merge(self, source, target):
        register.merge(None, self.project, self.entry(source), self.entry(target))

    def split(self, mention, **fields):
        register.split(None, self.project, mention.entity, {mention.pk: mention.revision}, fields)

    def undo_everything(self):
        for batch in self.project.batches.exclude(kind__in=("import", "undo")).order_by("-pk"):
            if self.project.batches.standing().filter(pk=batch.pk).exists():
                undo.undo_batch(None, self.project, batch)

    def texts(self, format="tei"):
        return {path: content.decode() for path, content in self.export(format).items()}

    def rows(self):
        """The exported annotations."""
        return list(
            csv.DictReader(io.StringIO(self.texts("csv")["annotations.csv"].lstrip("\ufeff")))
        )

    def links(self):
        """What the outside world can tell: each name's QID, and which names are one entity."""
        first, found = {}, []
        for m in self.mentions():
            if m.state in ("linked", "nil"):
                same = (
                    (m.entity.qid or first.setdefault(m.entity_id, len(found))) if m.entity else ""
                )
                stem = m.document.path.rsplit(".", 1)[0]
                found.append((stem, m.start, m.end, same, m.status == "automatic"))
        return found

    def copy_through(self, format):
        """A new project, made of this one's export."""
        name = f"{self.project.name} {next(self._numbers)}"
        copy, files = Edition(projects.create(None, name), self.folder / name), self.export(format)
        rows = files.pop("annotations.csv", None)
        copy.take(files)
        if rows:
            copy.take_rows(rows)
        return copy


@pytest.fixture
def edition(project, tmp_path, monkeypatch):
    # The test database is there already, and looking for migrations is most of a command's time.
    monkeypatch.setattr("annotations.management.base.migrate", lambda: None)
    return Edition(project, tmp_path / "edition")
