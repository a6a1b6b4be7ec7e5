"""The jobs that talk to Wikidata. Each works for a moment and then lets other jobs run."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from functools import partial, wraps
from typing import Any

from django.conf import settings
from django.db.models import Count, QuerySet
from django.utils import timezone

from annotations.models import Entity, Identifier, Job, Project, State
from annotations.models.mentions import UNDECIDED, name_key
from annotations.services.jobs import jobs, kinds
from annotations.services.jobs.jobs import Again
from annotations.services.knowledge import wikidata
from annotations.services.knowledge.base import knowledge_base, vectors
from annotations.services.register import register
from annotations.services.register.fields import Duplicate
from annotations.services.suggestions import freshness
from linking.dense.build import build_vectors
from linking.errors import DelicateError
from linking.progress import Progress, silent
from linking.sequences import chunks
from linking.wikidata.client import BATCH, Client
from linking.wikidata.fetcher import PROPERTIES, Fetcher, with_retries
from linking.wikidata.limiter import RetryLater

STEP_SECONDS = 2.0
NAMES_PER_ROUND = 20
"""Enough to fill the requests for items, and few enough that review starts at once."""
SEARCH_PATIENCE = timedelta(minutes=2)
"""An editor's search is dropped after this long. Her page asks again if it is still open."""

Handler = jobs.Handler[Any]


@contextmanager
def connect(language: str, *, batch: bool = True) -> Iterator[Fetcher]:
    api, limiter = settings.DELICATE_WIKIDATA_API, wikidata.limiter()
    with closing(Client(api, wikidata.contact(), limiter, batch=batch)) as client:
        yield Fetcher(knowledge_base(), language, client)


def _in_steps(work: Callable[[Fetcher, Project, Job, Progress], bool]) -> Handler:
    """Make a job of work that says whether there is more to do, and may have to wait."""

    @wraps(work)
    def handler(job: Job, _: kinds.Kind | None, progress: Progress) -> Again | None:
        assert job.project
        if not wikidata.is_on():
            return None
        with connect(job.project.language) as live, _arrivals():
            live.client.deadline = time.monotonic() + STEP_SECONDS
            try:
                return Again() if work(live, job.project, job, progress) else None
            except RetryLater as wait:
                if wait.trouble:
                    progress(f"{wait.trouble} Waiting to try again", job.done, job.total)
                return Again(wait.seconds)

    return handler


@contextmanager
def _arrivals() -> Iterator[None]:
    """Whatever enters the knowledge base meanwhile gets its vector."""
    before = knowledge_base().state().cursor
    yield
    if knowledge_base().state().cursor != before:
        jobs.enqueue(kinds.Vectors())


def _unsearched(live: Fetcher, counted: Iterable[tuple[str, int]]) -> dict[str, str]:
    """The commonest spelling of each name still to search, by its key, commonest name first."""
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for surface, count in sorted(counted, key=lambda pair: -pair[1]):
        key = name_key(surface)
        spellings.setdefault(key, surface)
        counts[key] += count
    return {key: spellings[key] for key in live.unsearched(key for key, _ in counts.most_common())}


def _unsearched_in(live: Fetcher, project: Project) -> dict[str, str]:
    """Decided names come last. Without their namesakes, retraining would find linking too easy."""
    surfaces = project.mentions.values_list("surface").annotate(uses=Count("pk"))
    labels = project.entities.unidentified().values_list("label").annotate(uses=Count("pk"))
    undecided = _unsearched(live, [*surfaces.filter(state__in=UNDECIDED), *labels])
    return undecided | _unsearched(live, surfaces.filter(state__in=(State.LINKED, State.NIL)))


def _mark_stale(language: str, keys: Sequence[str]) -> list[Project]:
    """A name is searched once for all projects, so each of them must score it again."""
    projects = list(Project.objects.filter(language__iexact=language))
    for project in projects:
        freshness.mark_names_stale(project, keys)
    return projects


@jobs.handles(kinds.FetchNames)
@_in_steps
def fetch_names(live: Fetcher, project: Project, job: Job, progress: Progress) -> bool:
    if not job.result.get("round"):
        waiting, done = _unsearched_in(live, project), job.result.get("done", 0)
        job.result = {
            "round": list(waiting.items())[:NAMES_PER_ROUND],
            "done": done,
            "total": done + len(waiting),
        }
    progress("Names searched", job.result["done"], job.result["total"])
    if not (names := dict(job.result["round"])):
        return False

    def arrived() -> None:
        for concerned in _mark_stale(live.language, list(names)):
            jobs.enqueue(kinds.Suggest(), concerned)

    live.fetch_names(names, arrived)
    job.result |= {"round": [], "done": job.result["done"] + len(names)}
    return True


def fetch_now(surfaces: Iterable[str], language: str, progress: Progress = silent) -> None:
    """For commands: bring in the candidates for these surfaces, one per mention, and wait."""
    if not wikidata.is_on():
        return
    with connect(language) as live:
        waiting = _unsearched(live, Counter(surfaces).items())
        for number, keys in enumerate(chunks(list(waiting), NAMES_PER_ROUND)):
            progress("Asking Wikidata about names", number * NAMES_PER_ROUND, len(waiting))
            names = {key: waiting[key] for key in keys}
            with_retries(partial(live.fetch_names, names, partial(_mark_stale, language, keys)))
    # The fetched items get their vectors now, unless a whole base is in the queue before them.
    state = knowledge_base().state()
    if state.overlay and vectors().done >= state.base:
        build_vectors(knowledge_base(), settings.DELICATE_ENCODER, progress)


@jobs.handles(kinds.Search)
def search(job: Job, given: kinds.Search, progress: Progress) -> Again | None:
    if not wikidata.is_on() or timezone.now() - job.created_at > SEARCH_PATIENCE:
        return None
    with connect(given.language, batch=False) as live, _arrivals():
        try:
            live.search(given.query, given.page)
        except RetryLater as wait:
            return Again(wait.seconds)
    return None


def _qids(project: Project) -> QuerySet[Entity, str]:
    linked = project.entities.living().exclude(qid="")
    return linked.order_by("qid").values_list("qid", flat=True).distinct()


def _follow_fates(project: Project, qids: Sequence[str]) -> tuple[int, int]:
    """Bring the register into line with the knowledge base; how many were merged and deleted."""
    kb = knowledge_base()
    deleted, entries = kb.deletions(qids), project.entities.filter(qid__in=qids)
    entries.filter(qid__in=deleted).update(qid_deleted=True)
    entries.exclude(qid__in=deleted).update(qid_deleted=False)
    merged = {old: new for old, new in kb.redirects(qids).items() if old not in deleted}
    for old, new in merged.items():
        register.follow_redirect(project, old, new)
    return len(merged), len(deleted)


def _fetch_unknown(live: Fetcher, project: Project, progress: Progress) -> None:
    """Fetch the items that the register names and the knowledge base lacks."""
    qids = list(_qids(project).filter(qid_deleted=False))
    known = live.kb.get(qids)
    unknown = [qid for qid in qids if qid not in known or known[qid].id != qid]
    for number, batch in enumerate(chunks(unknown, BATCH)):
        progress("Items fetched", number * BATCH, len(unknown))
        live.fetch(batch)
        for qid, item in live.kb.get(batch).items():
            bare = project.entities.filter(qid=qid, description="", changes=None)
            bare.update(description=item.description)
        _follow_fates(project, batch)


def _resolve(live: Fetcher, project: Project, job: Job, progress: Progress) -> bool:
    # An entry whose QID somebody has taken away, or whose merge was undone, is theirs to settle.
    entries = project.entities.unidentified().exclude(changes__before__has_key="qid")
    identified = entries.filter(identifiers__scheme__in=PROPERTIES).distinct().order_by("pk")
    waiting = identified.filter(pk__gt=job.result.get("after", 0))
    total = job.result.setdefault("total", waiting.count())
    progress("Entries looked up", max(total - waiting.count(), 0), total)
    batch = list(waiting[:BATCH])
    identifiers = list(Identifier.objects.filter(entity__in=batch, scheme__in=PROPERTIES))
    found = live.resolve((identifier.scheme, identifier.value) for identifier in identifiers)
    for entry in batch:
        own = [(i.scheme, i.value) for i in identifiers if i.entity_id == entry.pk]
        qids = {found[pair] for pair in own if pair in found}
        if len(qids) == 1:
            _identify(project, entry, qids.pop())
        job.result["after"] = entry.pk
    return bool(batch)


def _identify(project: Project, entry: Entity, qid: str) -> None:
    # An editor may have settled the entry while Wikidata was answering, and her word stands.
    with suppress(DelicateError):
        if not project.entities.unidentified().filter(pk=entry.pk).exists():
            return
        try:
            register.identify(None, project, entry, qid)
        except Duplicate as duplicate:
            register.merge(None, project, entry, duplicate.holder)


@jobs.handles(kinds.ResolveIdentifiers)
@_in_steps
def resolve_identifiers(live: Fetcher, project: Project, job: Job, progress: Progress) -> bool:
    if _resolve(live, project, job, progress):
        return True
    _fetch_unknown(live, project, progress)
    return False


@jobs.handles(kinds.Refresh)
@_in_steps
def refresh(live: Fetcher, project: Project, job: Job, progress: Progress) -> bool:
    counts = job.result.setdefault("counts", {"checked": 0, "merged": 0, "deleted": 0})
    progress("Items checked", counts["checked"], _qids(project).count())
    if not (qids := list(_qids(project).filter(qid__gt=job.result.get("after", ""))[:BATCH])):
        return False
    live.refresh(qids)
    merged, deleted = _follow_fates(project, qids)
    counts["checked"] += len(qids)
    counts["merged"] += merged
    counts["deleted"] += deleted
    job.result["after"] = qids[-1]
    return True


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


def resolve_now(project: Project, progress: Progress = silent) -> None:
    """For commands: resolve the register's identifiers, fetch its unknown QIDs, and wait."""
    if wikidata.is_on():
        run_and_wait(resolve_identifiers, project, progress)
