import errno
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from annotations.models import Job
from annotations.services.imports import importing
from annotations.services.jobs import jobs, kinds, runner
from annotations.services.projects import overview, projects


@pytest.fixture
def handler(monkeypatch, db):
    """Sets what a "suggest" job does."""
    return lambda work: monkeypatch.setitem(jobs.HANDLERS, kinds.Suggest, work)


def expire(job):
    Job.objects.filter(pk=job.pk).update(lease_until=timezone.now() - timedelta(seconds=1))
    runner.requeue_expired()


def test_a_waiting_job_is_not_queued_twice(project):
    assert jobs.enqueue(kinds.Suggest(), project) == jobs.enqueue(kinds.Suggest(), project)
    assert jobs.enqueue(kinds.Retrain(search=True), project) != jobs.enqueue(
        kinds.Retrain(), project
    )


def test_a_short_job_and_another_project_get_their_turns(project, handler):
    other, order = projects.create(None, "Other"), []

    def work(job, given, progress):
        order.append(job.project.name)
        if len(order) == 50:
            jobs.enqueue(kinds.Suggest(), other)
        job.result["steps"] = job.result.get("steps", 0) + 1
        return jobs.Again() if job.result["steps"] < (60 if job.project == project else 5) else None

    handler(work)
    jobs.enqueue(kinds.Suggest(), project)
    runner.drain()
    assert "Other" in order[50:52]
    assert order[50:58].count("Letters") >= 3
    assert len(order) == 65


def test_a_long_job_that_arrives_during_a_step_does_not_push_the_first_aside(project, handler):
    other, order = projects.create(None, "Other"), []

    def work(job, given, progress):
        order.append(job.project.name)
        if len(order) == 20:
            jobs.enqueue(kinds.Suggest(), other)
        return jobs.Again() if order.count(job.project.name) < 30 else None

    handler(work)
    jobs.enqueue(kinds.Suggest(), project)
    runner.drain()
    assert order[20:24] == ["Other", "Letters", "Other", "Letters"]


def test_a_project_with_many_jobs_gets_no_more_turns_than_one_with_few(project, monkeypatch):
    other, order = projects.create(None, "Other"), []

    def work(job, given, progress):
        order.append(job.project.name)
        return jobs.Again() if job.claims < 3 else None

    monkeypatch.setitem(jobs.HANDLERS, kinds.Score, work)
    for shard in range(1, 9):
        jobs.enqueue(kinds.Score(shard), project)
    jobs.enqueue(kinds.Score(1), other)
    runner.drain()
    assert order[:6] == ["Letters", "Other"] * 3
    assert len(order) == 27


def test_uploads_are_imported_in_their_order(project, monkeypatch):
    monkeypatch.setattr(importing, "STEP_SECONDS", 0)
    text = "Ieri Aldo Moro è partito da Roma per Milano con il treno della {}."
    first = [(name, text.format("sera").encode()) for name in ("a.txt", "b.txt", "c.txt")]
    importing.start(None, project, first)
    importing.start(None, project, [("c.txt", text.format("notte").encode())])
    runner.drain("import")
    assert "notte" in project.documents.get(path="c.txt").current.text


def test_a_step_that_the_database_fails_is_tried_again_but_not_for_ever(project, handler):
    def work(job, given, progress):
        raise OperationalError("server closed the connection unexpectedly")

    handler(work)
    jobs.enqueue(kinds.Suggest(), project)
    for _ in range(runner.MAX_INTERRUPTIONS):
        assert Job.objects.get().status == "queued"
        runner.step(runner.claim(Job.objects.all()))
    assert "server closed" in Job.objects.get(status="failed").error


def test_one_lane_runs_one_job_at_a_time(project):
    first = jobs.enqueue(kinds.Import(), project, files=[])
    jobs.enqueue(kinds.Import(), project, files=[])
    assert runner.claim(Job.objects.order_by("pk")) == first
    assert runner.claim(runner.runnable()) is None
    assert runner.claim(Job.objects.all()) is None


def test_a_worker_that_lost_its_lease_cannot_finish_the_job(project, handler):
    handler(lambda job, given, progress: None)
    jobs.enqueue(kinds.Suggest(), project)
    slow = runner.claim(runner.runnable())
    expire(slow)
    fresh = runner.claim(runner.runnable())
    runner.step(slow)
    assert Job.objects.get().status == "running"
    runner.step(fresh)
    assert Job.objects.get().status == "done"


def test_a_job_that_keeps_killing_its_worker_ends(project):
    jobs.enqueue(kinds.Suggest(), project)
    for _ in range(runner.MAX_INTERRUPTIONS):
        expire(runner.claim(runner.runnable()))
    assert Job.objects.get().status == "failed"


def test_a_full_disk_is_named_on_the_page(project, handler, client, editor):
    def work(job, given, progress):
        raise OSError(errno.ENOSPC, "No space left on device")

    handler(work)
    jobs.enqueue(kinds.Suggest(), project)
    runner.drain()
    client.force_login(editor)
    assert "The disk is full" in client.get("/p/letters/activity/").text
    handler(lambda job, given, progress: None)
    jobs.enqueue(kinds.Suggest(), project)
    runner.drain()
    assert overview.activity(project).failures == []


@pytest.mark.parametrize("kind", kinds.KINDS.values(), ids=kinds.KINDS)
def test_every_kind_of_job_has_a_handler(kind):
    assert callable(runner._handler(kind))
