"""Asking Wikidata about names: those of a project's texts, and those that an editor types."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta
from functools import partial
from itertools import islice

from django.conf import settings
from django.utils import timezone

from annotations.models import Job, Project
from annotations.services.authorities import open_names, register_items
from annotations.services.authorities.steps import (
    connect,
    encoding_arrivals,
    in_steps,
    run_and_wait,
)
from annotations.services.jobs import jobs, kinds
from annotations.services.jobs.jobs import Again
from annotations.services.knowledge import sharing, wikidata
from annotations.services.knowledge.base import knowledge_base, vectors
from annotations.services.suggestions import freshness
from linking.progress import Progress, silent
from linking.records import Document
from linking.sequences import chunks
from linking.wikidata.fetcher import Fetcher, with_retries
from linking.wikidata.limiter import RetryLater
from linking.wikidata.lookups import Name, by_language, names_in

NAMES_PER_ROUND = 100
"""After so many, the open names are worked out again: review has answered some meanwhile."""
SEARCH_PATIENCE = timedelta(minutes=2)
"""An editor's search is dropped after this long. The page asks again if it is still open."""


def _mark_stale(keys: Sequence[str]) -> list[Project]:
    """A name is searched once for all projects, so each of them must score it again."""
    projects = list(Project.objects.all()) if keys else []
    for project in projects:
        freshness.mark_names_stale(project, keys)
    return projects


def _unanswered(fetcher: Fetcher, names: Mapping[str, Name]) -> dict[str, dict[str, Name]]:
    """By the language in which each is to be asked. The commonest name's language is first."""
    languages = by_language(names, fetcher.language).items()
    left = {language: fetcher.speaking(language).unanswered(some) for language, some in languages}
    keys = {key for some in left.values() for key in some}
    return by_language({key: name for key, name in names.items() if key in keys}, fetcher.language)


@jobs.handles(kinds.FetchNames)
@in_steps
def fetch_names(fetcher: Fetcher, project: Project, job: Job, progress: Progress) -> bool:
    """`waiting` holds the keys of all open names, and `names` the round that is being asked."""
    state = job.result
    if not state.get("names") or state["default"] != project.language:
        wanted = open_names.in_texts(project)
        for more in (open_names.in_register(project), open_names.for_training(project)):
            wanted |= {key: name for key, name in more.items() if key not in wanted}
        waiting = _unanswered(fetcher, wanted)
        language, first = next(iter(waiting.items()), (project.language, {}))
        state["names"] = [(key, *name) for key, name in islice(first.items(), NAMES_PER_ROUND)]
        state["waiting"] = [key for some in waiting.values() for key in some]
        state["language"], state["default"] = language, project.language
    names = {key: Name(*fields) for key, *fields in state["names"]}

    def report() -> None:
        done, left = state.setdefault("done", 0), len(state["waiting"])
        elapsed = time.time() - state.setdefault("started", time.time())
        progress(time_left(left, done, elapsed), done, done + left)

    def arrived(keys: Sequence[str]) -> None:
        for concerned in _mark_stale(keys):
            jobs.enqueue(kinds.Suggest(), concerned)
        state["names"] = [row for row in state["names"] if row[0] not in keys]
        state["waiting"] = [key for key in state["waiting"] if key not in keys]
        state["done"] += len(keys)
        report()

    report()
    fetcher.speaking(state["language"]).fetch_names(names, arrived)
    return bool(names)


def time_left(names: int, done: int, elapsed: float) -> str:
    """From the pace so far, which starts at one request for each name at the permitted rate."""
    expected = 60 / settings.DELICATE_WIKIDATA_RATE
    pace = (elapsed + expected * NAMES_PER_ROUND) / (done + NAMES_PER_ROUND)
    minutes = round(names * pace / 60)
    if minutes <= 1:
        return "About a minute left"
    if minutes < 90:
        return f"About {minutes} minutes left"
    return f"About {minutes / 60:.1f} hours left"


@jobs.handles(kinds.Search)
def search(job: Job, given: kinds.Search, progress: Progress) -> Again | None:
    if not wikidata.is_on() or timezone.now() - job.created_at > SEARCH_PATIENCE:
        return None
    was_refused = wikidata.connection().refused
    with connect(given.language, batch=False) as fetcher, encoding_arrivals():
        try:
            fetcher.search(given.query, given.page)
        except RetryLater as wait:
            return Again(wait.seconds)
    if was_refused:
        wikidata.resume()
    return None


def resolve_now(project: Project, progress: Progress = silent) -> None:
    """For commands: resolve the register's identifiers, fetch its unknown QIDs, and wait."""
    if wikidata.is_on():
        run_and_wait(register_items.resolve_identifiers, project, progress)


def fetch_for_review(project: Project, progress: Progress = silent) -> None:
    """For commands: fetch candidates for the project's open names, and wait."""
    _fetch_now(partial(open_names.in_texts, project), project.language, progress)


def fetch_for_training(project: Project, progress: Progress = silent) -> None:
    _fetch_now(partial(open_names.for_training, project), project.language, progress)


def fetch_for_texts(
    documents: Iterable[Document], project: Project | None, progress: Progress = silent
) -> None:
    """For commands: fetch candidates for names in texts that are no part of the project."""
    language = project.language if project else knowledge_base().state().language or "it"
    _fetch_now(lambda: open_names.not_known(project, names_in(documents)), language, progress)


def fetch_and_wait(names: Mapping[str, Name], language: str, progress: Progress = silent) -> None:
    with connect(language) as fetcher:
        waiting = _unanswered(fetcher, names)
        done: set[str] = set()

        def arrived(keys: Sequence[str]) -> None:
            _mark_stale(keys)
            done.update(keys)
            progress("Asking Wikidata about names", len(done), sum(map(len, waiting.values())))

        def ask(spoken: Fetcher, keys: Sequence[str]) -> None:
            spoken.fetch_names({key: names[key] for key in keys if key not in done}, arrived)

        for code, some in waiting.items():
            for keys in chunks(list(some), NAMES_PER_ROUND):
                with_retries(partial(ask, fetcher.speaking(code), keys))


def _fetch_now(names: Callable[[], Mapping[str, Name]], language: str, progress: Progress) -> None:
    if not wikidata.is_on():
        return
    fetch_and_wait(names(), language, progress)
    # The fetched items get their vectors now, unless a whole base is in the queue before them.
    state = knowledge_base().state()
    if state.overlay and vectors().done >= state.base:
        sharing.encode(progress, limit=None)
