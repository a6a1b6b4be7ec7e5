import errno
from datetime import timedelta

import pytest
from django.utils import timezone

from annotations.models import Job
from annotations.services import jobs, overview, projects, runner, suggesting


@pytest.fixture
def handler(monkeypatch, db):
    """Sets what a "suggest" job does."""
    return lambda work: monkeypatch.setattr(suggesting, "run_job", work)


def expire(job):
    Job.objects.filter(pk=job.pk).update(lease_until=timezone.now() - timedelta(seconds=1))
    runner.requeue_expired()


def test_a_waiting_job_is_not_queued_twice(project):
    assert jobs.enqueue("suggest", project) == jobs.enqueue("suggest", project)
    assert jobs.enqueue("retrain", project, search=True) != jobs.enqueue("retrain", project)


def test_a_short_job_and_another_project_get_their_turns(project, handler):
    other, order = projects.create(None, "Other"), []

    def work(job, progress):
        order.append(job.project.name)
        if len(order) == 50:
            jobs.enqueue("suggest", other)
        job.result["steps"] = job.result.get("steps", 0) + 1
        return jobs.Again() if job.result["steps"] < (60 if job.project == project else 5) else None

    handler(work)
    jobs.enqueue("suggest", project)
    runner.drain()
    assert "Other" in order[50:52]
    assert order[50:58].count("Letters") >= 3
    assert len(order) == 65


def test_one_lane_runs_one_job_at_a_time(project):
    first = jobs.enqueue("import", project, files=[])
    jobs.enqueue("import", project, files=[])
    assert runner.claim(Job.objects.order_by("pk")) == first
    assert runner.claim(runner.runnable()) is None
    assert runner.claim(Job.objects.all()) is None


def test_a_worker_that_lost_its_lease_cannot_finish_the_job(project, handler):
    handler(lambda job, progress: None)
    jobs.enqueue("suggest", project)
    slow = runner.claim(runner.runnable())
    expire(slow)
    fresh = runner.claim(runner.runnable())
    runner.step(slow)
    assert Job.objects.get().status == "running"
    runner.step(fresh)
    assert Job.objects.get().status == "done"


def test_a_job_that_keeps_killing_its_worker_ends(project):
    jobs.enqueue("suggest", project)
    for _ in range(runner.MAX_INTERRUPTIONS):
        expire(runner.claim(runner.runnable()))
    assert Job.objects.get().status == "failed"


def test_a_full_disk_is_named_on_the_page(project, handler, client, editor):
    def work(job, progress):
        raise OSError(errno.ENOSPC, "No space left on device")

    handler(work)
    jobs.enqueue("suggest", project)
    runner.drain()
    client.force_login(editor)
    assert "The disk is full" in client.get("/p/letters/activity/").text
    handler(lambda job, progress: None)
    jobs.enqueue("suggest", project)
    runner.drain()
    assert overview.activity(project).failures == []
