"""What the release stored opens whole. make.py wrote the files, with that release's code."""

import json
import re
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path
from zipfile import ZipFile

import faiss
import pytest
from django.contrib.auth import authenticate
from django.core.management import CommandError, call_command
from django.db import connection

from annotations.management.base import migrate
from annotations.models import ApiToken, Decision, Entity, Installation, Job, Project, State
from annotations.services.database.project_tables import rows
from annotations.services.exports import exporting
from annotations.services.history import undo
from annotations.services.jobs import runner
from annotations.services.knowledge.base import knowledge_base, vectors
from annotations.services.learning import scoring
from annotations.services.projects import archive, archive_fields, archive_reading, upkeep
from annotations.services.search import hits, query
from linking.dense.build import build_vectors
from linking.dense.store import VectorStore
from tests.released.holdings import holdings

RELEASE = Path(__file__).parent / "9b377fd"
HELD = json.loads((RELEASE / "holdings.json").read_bytes())


def unpack(name, folder):
    with ZipFile(RELEASE / name) as packed:
        packed.extractall(folder)


@pytest.fixture(autouse=True)
def own_home(settings, tmp_path):
    settings.DELICATE_HOME = tmp_path / "home"
    settings.DELICATE_HOME.mkdir()
    unpack("kb.zip", settings.DELICATE_KB)


@pytest.fixture
def restored(transactional_db):
    call_command("restore", RELEASE / f"backup-{connection.vendor}.zip")
    return Project.objects.get()


def assert_whole(project):
    held = holdings(project)
    for table, expected in HELD.items():
        assert expected, f"the release's files have no {table}"
        assert held[table] == expected


def assert_installation_whole():
    assert_whole(project := Project.objects.get())
    assert dict(project.memberships.values_list("user__username", "role")) == {
        "lead": "lead",
        "editor1": "editor",
        "editor2": "editor",
        "viewer": "viewer",
    }
    assert project.documents.get(assignee__username="editor1").path == "001.xml"
    assert project.invitations.get().note == "A new student"
    assert ApiToken.objects.get().name == "Scripts"
    assert Installation.load().wikidata_contact == "operator@example.org"
    assert set(project.jobs.values_list("status", flat=True)) == set(Job.Status.values)


def test_a_home_opens_whole(transactional_db, settings):
    if connection.vendor != "sqlite":
        pytest.skip("a home holds the database only on SQLite")
    unpack("home.zip", settings.DELICATE_HOME)
    connection.ensure_connection()
    with closing(sqlite3.connect(settings.DELICATE_HOME / "delicate.sqlite3")) as released:
        released.backup(connection.connection)
    migrate()
    assert_installation_whole()


def test_a_backup_restores_whole_and_its_work_goes_on(restored, settings, tmp_path):
    assert_installation_whole()
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.PBKDF2PasswordHasher"]
    lead = authenticate(username="lead", password="secret")

    waiting = list(restored.jobs.filter(status="queued").values_list("pk", flat=True))
    runner.drain("import", "export", "release_check", "retrain")
    ran = Job.objects.filter(pk__in=waiting).exclude(claims=0)
    assert set(ran.values_list("status", "error")) == {("done", "")}
    assert ran.count() == 3
    assert restored.documents.filter(path="006.xml").exists()

    upkeep.schedule()
    runner.drain("index_text")
    assert len(hits.find(restored, query.parse(restored, "forli")).hits) == 1

    # Those jobs have read the files again, as this release reads them.
    answers = {(row[0], row[3], row[7], row[8]) for row in HELD["Mention"] if row[8] and not row[6]}
    fields = ("document__path", "surface", "state", "status")
    assert answers <= set(restored.mentions.values_list(*fields))

    assert undo.undo(lead, restored, Decision.objects.filter(mention__surface="Petrarca")).changed
    exporting.to_folder(lead, restored, "tei", tmp_path / "out")
    assert "<persName>Petrarca</persName>" in (tmp_path / "out" / "002.xml").read_text("utf-8")
    assert "Q490" in (tmp_path / "out" / "register.xml").read_text("utf-8")


def test_an_archive_opens_whole_and_gets_suggestions(db):
    assert_whole(project := archive_reading.read(RELEASE / "archive.zip"))
    assert ["editor2", "editor"] in project.former_members
    assert project.model_versions.exclude(file="").count() == 2
    scoring.score_all(project)
    assert project.mentions.get(document__path="nota.txt", surface="Roma").suggested == "Q220"
    assert not project.mentions.filter(state=State.OPEN, suggested="").exists()


def test_an_upgraded_archive_is_the_same_as_a_migrated_database(restored, tmp_path):
    """Every archived field is compared, including those that the release did not have."""
    archive_reading.read(RELEASE / "archive.zip", "From the archive", same_people=True)
    call_command("export_project", "Carteggio", tmp_path / "migrated.zip")
    archive_reading.read(tmp_path / "migrated.zip", "From the database", same_people=True)
    upgraded, migrated = Project.objects.exclude(pk=restored.pk).order_by("pk")
    for table in archive_fields.ARCHIVED:
        assert comparable(table, upgraded) == comparable(table, migrated), table


def comparable(table, project):
    """A table's archived values, with each row number replaced by the row's place in its table."""

    def places(table):
        return {pk: n for n, pk in enumerate(rows(table, project).values_list("pk", flat=True))}

    def column(field):
        values = list(rows(table, project).values_list(field.attname, flat=True))
        if target := archive_fields.ROW_NUMBERS.get((table, field.name), field.related_model):
            numbers = places(target) if target in archive_fields.ARCHIVED else {}
            return [numbers.get(value, value) for value in values]
        return re.sub(r"'E(\d+)'", lambda key: str(entries[int(key[1])]), repr(plain(values)))

    entries = places(Entity)
    return {
        f.name: column(f) for f in archive.fields(table) if (table, f.name) != (Project, "name")
    }


def plain(values):
    """The copy on PostgreSQL kept its times to the millisecond."""
    return [
        v.replace(microsecond=0)
        if isinstance(v, datetime)
        else bytes(v)
        if isinstance(v, memoryview)
        else v
        for v in values
    ]


def test_a_damaged_archive_of_the_release_leaves_nothing(db, settings, tmp_path):
    with ZipFile(RELEASE / "archive.zip") as whole, ZipFile(tmp_path / "bad.zip", "w") as bad:
        for name in whole.namelist():
            bad.writestr(name, b"" if name == "tables/batch.jsonl" else whole.read(name))
    with pytest.raises(CommandError, match=r"bad\.zip: .* damaged"):
        call_command("import_project", tmp_path / "bad.zip")
    assert not Project.with_arriving.exists()
    assert not list(settings.DELICATE_HOME.glob(".delicate*"))


def test_a_knowledge_base_opens_with_its_vectors():
    kb = knowledge_base()
    assert kb.search("Fiorenza")[0].id == "Q2044"
    assert kb.search("Forli")[0].description == "town in Romagna"
    assert kb.get(["Q1067"])["Q1067"].end_date == "1321"
    assert kb.redirects(["Q999000001"]) == {"Q999000001": "Q220"}
    assert kb.deletions(["Q999000002"]) == {"Q999000002"}
    [folder] = (file.parent for file in kb.path.glob("vectors/*/index.faiss"))
    store = VectorStore(folder, faiss.read_index(str(folder / "index.faiss")).d)
    for number in (220, 13367):
        assert list(store.search(store.get([number])[number][None], 1)[0]) == [number]
    # A new default encoder makes vectors of its own, as a worker would here.
    build_vectors(kb)
    assert (vectors().done, vectors().finished) == (9, True)
