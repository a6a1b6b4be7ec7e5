"""Long steps, and the jobs that arrive meanwhile."""

import io
import os
import subprocess
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from django.db import connection

from annotations.models import Job
from annotations.services.imports import importing, storing
from annotations.services.jobs import jobs, kinds, runner
from annotations.services.projects import archive, archive_reading, projects
from tests.editions.samples import tei
from worker import long_jobs


@pytest.fixture(autouse=True)
def this_installation(transactional_db, monkeypatch, settings):
    """A long step runs in another process, which must find the tests' database."""
    name = connection.settings_dict["NAME"]
    server = urlsplit(os.environ.get("DATABASE_URL", ""))
    address = server._replace(path=name).geturl() if server.scheme else f"sqlite:///{name}"
    monkeypatch.setenv("DATABASE_URL", address)
    monkeypatch.setenv("DELICATE_KB", str(settings.DELICATE_KB))
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "delicate_web.settings")
    monkeypatch.setattr(jobs, "wake", lambda *_: None)


@contextmanager
def long_step_begun(monkeypatch):
    """The long queue's next job is claimed, and held back for the length of the block."""
    begun, resume, run = threading.Event(), threading.Event(), subprocess.run

    def held_back(*arguments, **options):
        monkeypatch.setattr(subprocess, "run", run)
        begun.set()
        resume.wait()
        run(*arguments, **options)

    monkeypatch.setattr(subprocess, "run", held_back)
    with ThreadPoolExecutor() as pool:
        working = pool.submit(lambda: (long_jobs.work(), connection.close()))
        try:
            assert begun.wait(60)
            yield
        finally:
            resume.set()
        working.result()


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


def test_a_small_export_overtakes_a_large_one_that_has_begun(project, other, monkeypatch):
    letters(project, 12)
    letters(other, 2)
    large = jobs.enqueue(kinds.ReleaseCheck("tei"), project)
    with long_step_begun(monkeypatch):
        jobs.enqueue(kinds.ReleaseCheck("tei"), other)
        long_jobs.work()
    assert in_order_of_ending("release_check") == ["Other", "Letters"]
    packed = large.files.get(name__endswith=".zip").content
    assert len(zipfile.ZipFile(io.BytesIO(packed)).namelist()) == 12


def test_a_projects_short_jobs_share_one_turn(project, other, monkeypatch):
    order = []
    monkeypatch.setattr(runner, "TURN_SECONDS", 60)
    monkeypatch.setitem(jobs.HANDLERS, kinds.Score, lambda job, *_: order.append(job.project.name))
    for shard in range(3):
        jobs.enqueue(kinds.Score(shard), other)
        jobs.enqueue(kinds.Score(shard), project)
    runner.work(kinds.HEAVY)
    assert order == ["Other"] * 3
    runner.work(kinds.HEAVY)
    assert order[3:] == ["Letters"] * 3


def test_a_small_upload_overtakes_one_long_file(project, other, monkeypatch):
    monkeypatch.setattr(importing, "LONG_UPLOAD_BYTES", 100)
    importing.start(
        None, project, [("long.xml", tei("<persName>Monti</persName> e " * 20).encode())]
    )
    with long_step_begun(monkeypatch):
        importing.start(None, other, [("short.txt", b"Roma")])
        runner.work(kinds.LIGHT)
    assert in_order_of_ending("import") == ["Other", "Letters"]
    assert project.mentions.count() == 20


def test_what_is_written_during_an_archive_is_kept_and_stays_out_of_it(project, tmp_path):
    letters(project, 1)
    importing.start(None, project, [("later.txt", b"Roma")])
    with ThreadPoolExecutor() as pool, (path := tmp_path / "archive.zip").open("wb") as out:

        def meanwhile(*_):
            pool.submit(lambda: (runner.drain("import"), connection.close())).result()

        archive.write(project, out, meanwhile)
    assert project.documents.count() == 2
    assert archive_reading.read(path, "Copy").documents.count() == 1


def test_linking_goes_on_during_training_but_a_second_training_waits(project, other, monkeypatch):
    jobs.enqueue(kinds.Retrain(), project)
    with long_step_begun(monkeypatch):
        jobs.enqueue(kinds.Retrain(), other)
        jobs.enqueue(kinds.Score(1), other)
        long_jobs.work()
        runner.work(kinds.HEAVY)
        seen = [dict(other.jobs.values_list("kind", "status"))]
    assert seen == [{"retrain": "queued", "score": "done"}]


def test_a_long_step_that_fails_frees_the_worker(project, other):
    jobs.enqueue(kinds.Retrain(search="no flag"), project)
    jobs.enqueue(kinds.Retrain(), other)
    long_jobs.work()
    assert "ValidationError" in Job.objects.get(status="failed").error
    long_jobs.work()
    assert other.jobs.get().result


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
