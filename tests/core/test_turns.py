"""One worker, a long step, and the jobs that arrive meanwhile."""

import io
import threading
import time
import zipfile

import pytest
from django.db import connection

from annotations.models import Job
from annotations.services.imports import importing, storing
from annotations.services.jobs import jobs, turns
from annotations.services.learning import training
from annotations.services.projects import archive, projects
from annotations.services.suggestions import freshness
from tests.editions.samples import tei


@pytest.fixture(autouse=True)
def shortest_turns(transactional_db, monkeypatch):
    monkeypatch.setattr(turns, "TURN_SECONDS", 0)
    monkeypatch.setattr(jobs, "wake", lambda *_: None)


@pytest.fixture
def other():
    return projects.create(None, "Other")


def letters(project, count):
    for number in range(count):
        text = f"Lettera {number} da Roma.".encode()
        storing.store(None, project, f"{number}.txt", text, importing.Report())
    Job.objects.all().delete()


def in_order_of_ending(*kinds):
    done = Job.objects.filter(kind__in=kinds, status="done").order_by("finished_at")
    return list(done.values_list("project__name", flat=True))


def test_a_small_export_overtakes_a_large_one_that_has_begun(project, other):
    letters(project, 12)
    letters(other, 2)
    large = jobs.enqueue("release_check", project, format="tei")
    jobs.enqueue("release_check", other, format="tei")
    turns.work(jobs.LIGHT)
    assert in_order_of_ending("release_check") == ["Other", "Letters"]
    packed = large.files.get(name__endswith=".zip").content
    assert len(zipfile.ZipFile(io.BytesIO(packed)).namelist()) == 12


def test_a_projects_short_jobs_share_one_turn(project, other, monkeypatch):
    order = []
    monkeypatch.setattr(turns, "TURN_SECONDS", 60)
    monkeypatch.setattr(freshness, "run_job", lambda job, _: order.append(job.project.name))
    for shard in range(3):
        jobs.enqueue("suggest", other, shard=shard)
        jobs.enqueue("suggest", project, shard=shard)
    turns.work(jobs.LIGHT)
    assert order == ["Other"] * 3
    turns.work(jobs.LIGHT)
    assert order[3:] == ["Letters"] * 3


def test_a_small_upload_overtakes_one_long_file(project, other, monkeypatch):
    monkeypatch.setattr(storing, "NAMES_AT_ONCE", 2)
    importing.start(
        None, project, [("long.xml", tei("<persName>Monti</persName> e " * 20).encode())]
    )
    importing.start(None, other, [("short.txt", b"Roma")])
    turns.work(jobs.LIGHT)
    assert in_order_of_ending("import") == ["Other", "Letters"]
    assert project.mentions.count() == 20


def test_what_is_written_during_an_archive_is_kept_and_stays_out_of_it(project, tmp_path):
    letters(project, 1)
    job = archive.request(None, project)
    importing.start(None, project, [("later.txt", b"Roma")])
    turns.work(jobs.LIGHT)
    assert project.documents.count() == 2
    (path := tmp_path / "archive.zip").write_bytes(job.files.get().content)
    assert archive.read(path, "Copy").documents.count() == 1


def test_linking_goes_on_during_training_but_a_second_training_waits(project, other, monkeypatch):
    seen = []

    def train(job, progress):
        progress("Growing trees", 0, 2)
        progress("Growing trees", 1, 2)
        seen.append(dict(other.jobs.values_list("kind", "status")))

    monkeypatch.setattr(training, "run_job", train)
    jobs.enqueue("retrain", project)
    jobs.enqueue("retrain", other)
    jobs.enqueue("score", other, shard=1)
    turns.work(jobs.HEAVY)
    assert seen == [{"retrain": "queued", "score": "done"}]


def test_a_long_step_that_fails_frees_the_worker(project, monkeypatch):
    def train(job, progress):
        progress("Growing trees", 0, 1)
        raise ZeroDivisionError

    monkeypatch.setattr(training, "run_job", train)
    jobs.enqueue("retrain", project)
    turns.work(jobs.HEAVY)
    assert "ZeroDivisionError" in Job.objects.get(status="failed").error


def test_a_waiting_writer_gets_in_before_the_next_transaction_of_an_import(project):
    order, begun = [], threading.Event()

    def editor():
        begun.wait()
        with project.locked():
            order.append("editor")
        connection.close()

    (thread := threading.Thread(target=editor)).start()
    for number in range(4):
        with project.locked():
            order.append(number)
            begun.set()
            time.sleep(0.5)
    thread.join()
    assert order.index("editor") < 3
