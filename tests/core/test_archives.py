import json
import zipfile
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command

from annotations.models import Decision, Mention, Opinion, Project, State
from annotations.services.database import project_tables
from annotations.services.history import undo
from annotations.services.jobs import runner
from annotations.services.learning import training
from annotations.services.projects import archive_fields, archive_reading, scratch, upkeep
from annotations.services.quality import double_review
from annotations.services.register import register
from annotations.services.review import decisions, marking
from annotations.services.review.decisions import Answer
from tests.support import samples as support
from tests.support.installation import Installation, everything, wait_for


@pytest.fixture
def worked_on(samples, lead, editor):
    """With one of everything in its history."""

    def answer(user, surface, answer):
        seen = dict(samples.mentions.filter(surface=surface).values_list("pk", "revision"))
        return decisions.decide(user, samples, seen, answer)

    servant = answer(editor, "Faccio", Answer(State.LINKED, label="A servant")).changed[0].entity
    cousin = answer(editor, "Mai", Answer(State.LINKED, label="A cousin")).changed[0].entity
    answer(editor, "Roma", Answer(State.LINKED, "Q220"))
    undo.undo(editor, samples, answer(editor, "Roma", Answer(State.NIL)).batch.decisions.all())
    decisions.reject(editor, samples, {samples.mentions.get(surface="Craxi").pk: 0}, servant.key)
    register.merge(lead, samples, cousin, servant)
    marking.add(editor, samples.documents.get(year=1978), (6, 8), "WORK")
    double_review.draw(lead, samples, 2)
    training.retrain_ranker(samples)
    return samples


def contents(project):
    """All that matters, without row numbers."""
    made = Decision.objects.filter(mention__project=project).order_by("pk")
    return {
        "sources": [
            (d.path, d.date, bytes(d.current.content), d.current.created_at)
            for d in project.documents.order_by("pk")
        ],
        "links": list(
            project.mentions.order_by("pk").values_list(
                "document__path",
                "start",
                "end",
                "state",
                "status",
                "entity__label",
                "decision__batch__created_at",
            )
        ),
        "history": list(
            made.values_list(
                "batch__username",
                "batch__created_at",
                "mention__start",
                "state",
                "qid",
                "previous__state",
                "undoes__state",
                "span",
            )
        ),
        "register": list(
            project.entities.order_by("pk").values_list("label", "qid", "merged_into__label")
        ),
        "models": [
            (v.number, v.metrics, v.path.read_bytes()) for v in project.model_versions.all()
        ],
        "rows": {
            t.__name__: project_tables.rows(t, project).count()
            for t in project_tables.tables()
            if t not in archive_fields.LEFT_OUT
        },
    }


def test_a_project_comes_back_whole(worked_on, tmp_path):
    call_command("export_project", "Letters", tmp_path / "a.zip")
    call_command("import_project", tmp_path / "a.zip", name="Copy")
    copy = Project.objects.get(name="Copy")
    assert contents(copy) == contents(worked_on)
    assert copy.former_members == [["lead", "lead"], ["editor1", "editor"]]
    assert not copy.memberships.exists(), "a namesake's account gains nothing unasked"
    assert copy.mentions.get(surface="Craxi").rejected == [copy.entities.get(label="A servant").key]
    project_tables.delete(worked_on)
    assert not Mention.with_vanished.exclude(project=copy).exists()
    assert undo.undo(None, copy, Decision.objects.filter(mention__surface="Roma")).changed


def test_a_second_opinion_still_names_its_entry(worked_on, tmp_path):
    key = worked_on.entities.get(label="A servant").key
    Opinion.objects.update(first_answer=key, second_answer=key)
    call_command("export_project", "Letters", tmp_path / "a.zip")
    copy = archive_reading.read(tmp_path / "a.zip", "Copy")
    answers = Opinion.objects.filter(sample__project=copy).values_list(
        "first_answer", "second_answer"
    )
    assert set(answers) == {(copy.entities.get(label="A servant").key,) * 2}


def test_an_entry_still_names_a_later_one_as_its_relation(worked_on, tmp_path):
    cousin = worked_on.entities.get(label="A cousin")
    worked_on.entities.filter(label="A servant").update(relations=[["serves", cousin.key]])
    call_command("export_project", "Letters", tmp_path / "a.zip")
    entries = archive_reading.read(tmp_path / "a.zip", "Copy").entities
    assert entries.get(label="A servant").relations == [
        ["serves", entries.get(label="A cousin").key]
    ]


def test_an_archive_opens_on_the_other_database(worked_on, tmp_path):
    """Where the tests run on PostgreSQL, this goes there and back by way of SQLite."""
    call_command("export_project", "Letters", tmp_path / "a.zip")
    with Installation(tmp_path / "laptop", embedded=True) as laptop:
        laptop.run("import_project", tmp_path / "a.zip")
        laptop.run("export_project", "Letters", tmp_path / "b.zip")
    copy = archive_reading.read(tmp_path / "b.zip", "Copy", same_people=True)
    assert contents(copy) == contents(worked_on)


def test_a_lead_downloads_the_archive(worked_on, lead, client):
    client.force_login(lead)
    client.post("/p/letters/archive/")
    runner.drain("archive")
    assert b"".join(client.get("/p/letters/archive/").streaming_content).startswith(b"PK")


@pytest.mark.parametrize("damage", ["cut", "later", "table"])
def test_a_bad_archive_is_refused_and_leaves_nothing(worked_on, tmp_path, damage):
    call_command("export_project", "Letters", good := tmp_path / "good.zip")
    bad = tmp_path / "bad.zip"
    with zipfile.ZipFile(good) as source, zipfile.ZipFile(bad, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            if damage == "later" and name == "manifest.json":
                content = json.dumps(json.loads(content) | {"format": 999})
            if damage != "table" or name != "tables/decision.jsonl":
                target.writestr(name, content)
    if damage == "cut":
        bad.write_bytes(bad.read_bytes()[:5000])
    with pytest.raises(CommandError, match=r"bad\.zip"):
        call_command("import_project", bad, name="Copy")
    assert Project.with_arriving.count() == 1
    assert worked_on.model_versions.get().path.exists()


def test_a_project_is_unseen_until_it_is_whole_and_a_killed_import_is_cleared(
    worked_on, tmp_path, monkeypatch
):
    call_command("export_project", "Letters", tmp_path / "a.zip")

    def kill(stage, done, total):
        assert list(Project.objects.all()) == [worked_on]
        if Mention.objects.exclude(project=worked_on).exists():
            raise KeyboardInterrupt

    with monkeypatch.context() as killed, pytest.raises(KeyboardInterrupt):
        killed.setattr(project_tables, "delete", lambda *_: None)
        archive_reading.read(tmp_path / "a.zip", "Copy", progress=kill)
    upkeep.prune()
    assert Project.with_arriving.count() == 2
    copy = archive_reading.read(tmp_path / "a.zip", "Copy")
    monkeypatch.setattr(upkeep, "ABANDONED_AFTER", timedelta(0))
    upkeep.prune()
    assert set(Project.with_arriving.all()) == {worked_on, copy}
    assert contents(copy) == contents(worked_on)


def test_backup_and_restore_while_the_server_runs(site, tmp_path):
    site.run("import_documents", "letters", support.DEMO / "texts")
    api = site.api(site.members("letters", {"lead": "lead"})["lead"], "letters")
    site.start()

    def decide(mention):
        body = {"mentions": [{"id": mention["id"], "revision": 0}], "state": "nil"}
        assert api.post("mentions/decide/", json=body).json()["changed"]

    first, second, third = everything(api, "mentions/")[:3]
    decide(first)
    site.run("backup", tmp_path / "backup.zip")
    decide(second)
    site.run("restore", tmp_path / "backup.zip")
    decide(third)
    assert [d["mention"] for d in everything(api, "decisions/")] == [third["id"], first["id"]]
    [replaced] = (site.home / "backups").iterdir()
    site.run("restore", replaced)
    assert [d["mention"] for d in everything(api, "decisions/")] == [second["id"], first["id"]]


def test_every_stored_field_is_archived_or_declared_derived():
    """If this fails, list the new field or table in services/projects/archive_fields.py."""
    kept = set(project_tables.tables()) - set(archive_fields.LEFT_OUT)
    assert set(archive_fields.ARCHIVED) == kept
    for table, archived in archive_fields.ARCHIVED.items():
        declared = ["id", *archived, *archive_fields.AFRESH.get(table, ())]
        assert sorted(declared) == sorted(field.name for field in table._meta.concrete_fields)


KILLED_BACKUP = """
import os, signal, zipfile
from pathlib import Path
from annotations.services.projects import backup
zipfile.ZipFile.close = lambda _: os.kill(os.getpid(), signal.SIGKILL)
backup.write(Path({out!r}))
"""


def test_a_killed_backup_leaves_nothing(site, tmp_path):
    folder = tmp_path / "backups"
    site.run("migrate")
    with pytest.raises(RuntimeError):
        site.run("shell", "-c", KILLED_BACKUP.format(out=str(folder / "backup.zip")))
    wait_for(lambda: not any(folder.iterdir()), "the database's copy to go", 20)


def test_what_a_power_cut_left_goes_with_the_next_scratch_folder(tmp_path):
    (left := tmp_path / f"{scratch.PREFIX}left").mkdir()
    (left / "lock").touch()
    with scratch.scratch_folder(tmp_path) as first, scratch.scratch_folder(tmp_path) as second:
        assert set(tmp_path.iterdir()) == {first, second}
    assert not any(tmp_path.iterdir())
