"""Running work that talks to Wikidata: in a job's short steps, or in a command that waits."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import wraps
from typing import Any

from django.conf import settings

from annotations.models import Job, Project
from annotations.services.jobs import jobs, kinds
from annotations.services.jobs.jobs import Again
from annotations.services.knowledge import sharing, wikidata
from annotations.services.knowledge.base import knowledge_base
from annotations.services.knowledge.cache import cache
from linking.errors import DelicateError
from linking.progress import Progress
from linking.wikidata.client import Client
from linking.wikidata.fetcher import Fetcher, with_retries
from linking.wikidata.limiter import RetryLater
from linking.wikidata.transport import Transport

STEP_SECONDS = 2.0

Handler = jobs.Handler[Any]


@contextmanager
def connect(language: str, *, batch: bool = True) -> Iterator[Fetcher]:
    sharing.adopt_released_cache()
    sharing.catch_up()
    api, limiter = settings.DELICATE_WIKIDATA_API, wikidata.limiter()
    with closing(Transport(api, wikidata.contact(), limiter, batch=batch)) as transport:
        yield Fetcher(knowledge_base(), language, cache, Client(transport), sharing.publish)


@contextmanager
def encoding_arrivals() -> Iterator[None]:
    """Whatever enters the knowledge base meanwhile gets its vector."""
    before = knowledge_base().state().cursor
    yield
    if knowledge_base().state().cursor != before:
        jobs.enqueue(kinds.Vectors())


def in_steps(work: Callable[[Fetcher, Project, Job, Progress], bool]) -> Handler:
    """Make a job of work that says whether there is more to do, and may have to wait."""

    @wraps(work)
    def handler(job: Job, _: kinds.Kind | None, progress: Progress) -> Again | None:
        assert job.project
        if not wikidata.is_on():
            return None
        with connect(job.project.language) as fetcher, encoding_arrivals():
            fetcher.client.transport.deadline = time.monotonic() + STEP_SECONDS
            try:
                return Again() if work(fetcher, job.project, job, progress) else None
            except RetryLater as wait:
                if wait.trouble:
                    progress(f"{wait.trouble} Waiting to try again", job.done, job.total)
                return Again(wait.seconds)

    return handler


def run_and_wait(handler: Handler, project: Project, progress: Progress) -> Job:
    """Do a job's work here and now, for a command. The job is never saved."""
    if not wikidata.is_on():
        raise DelicateError("Live look-ups are off. Switch them on with “delicate wikidata on”.")
    job = Job(project=project)

    def step() -> Again | None:
        again = handler(job, None, progress)
        if again and again.seconds:
            raise RetryLater(again.seconds, wikidata.connection().trouble)
        return again

    while with_retries(step):
        pass
    return job
