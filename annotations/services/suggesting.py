"""Which suggestions are missing or out of date. services.scoring makes them."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet

from annotations.models import (
    Batch,
    Decision,
    Document,
    Entity,
    EntityChange,
    Job,
    Mention,
    Origin,
    Project,
)
from annotations.models.mentions import UNDECIDED, name_key
from annotations.services import corpus, jobs, versions, wikidata
from annotations.services.knowledge import knowledge_base, vectors
from linking.progress import Progress
from linking.sequences import chunks

# A project's documents are dealt into this many jobs, so that as many workers can share them.
SHARDS = 8
# One more decision in agreement does not move a suggestion as sure as this.
SETTLED = 0.95
NAMES_AT_ONCE = 5000


def mark_stale(mentions: QuerySet[Mention]) -> None:
    mentions.filter(state__in=UNDECIDED).update(stale=F("stale") + 1)


def stale(project: Project) -> QuerySet[Any]:
    """The mentions to score, each with its `shard`."""
    mentions = project.mentions.filter(state__in=UNDECIDED, stale__gt=0)
    return mentions.annotate(shard=F("document") % SHARDS + 1)


def stale_entries(project: Project) -> QuerySet[Entity]:
    return project.entities.unidentified().filter(candidates_stale=True)


def unsearched(project: Project) -> QuerySet[Document]:
    """The documents in which the detector has yet to look for names."""
    documents = project.documents.filter(detected=False, complete=False)
    if project.propose_in_tagged:
        return documents
    return documents.exclude(
        pk__in=project.mentions.filter(origin=Origin.MARKUP).values("document")
    )


def basis(project: Project) -> str:
    state, dense = knowledge_base().state(), vectors()
    model = versions.active(project, versions.Kind.RANKER)
    encoder = dense.identity if dense.done >= max(state.base, 1) else ""
    return f"{state.build} {encoder} {model.file if model else ''}"


def is_behind(project: Project) -> bool:
    return (
        project.basis != basis(project)
        or project.followed_batch != corpus.last_batch(project)
        or stale(project).exists()
        or stale_entries(project).exists()
    )


def catch_up(project: Project) -> None:
    """Mark what has been overtaken by new decisions, another model or another knowledge base."""
    current = basis(project)
    with transaction.atomic():
        project.lock()
        project.refresh_from_db(fields=["basis", "followed_batch"])
        if project.basis != current:
            # Those not yet scored too, since a worker may be at them with the old model.
            mark_stale(project.mentions.all())
            project.entities.filter(qid="").update(candidates_stale=True)
        else:
            _follow(project)
        project.basis, project.followed_batch = current, corpus.last_batch(project)
        project.save(update_fields=["basis", "followed_batch"])


def _follow(project: Project) -> None:
    """This runs after each decision, under the lock, so each set is found through an index."""

    def mark(mentions: QuerySet[Mention], **more: float) -> None:
        mark_stale(Mention.objects.filter(pk__in=mentions.values("pk"), **more))

    def named(keys: Iterable[Any]) -> QuerySet[Mention]:
        return Mention.with_vanished.filter(project=project, key__in=keys)

    since = Q(batch__project=project, batch__gt=project.followed_batch)
    decisions = Decision.objects.filter(since).exclude(batch__kind=Batch.Kind.AUTOMATIC)
    nearby = Mention.objects.filter(document__in=decisions.values("mention__document"))
    mark(named(decisions.exclude(agreed=True).values("mention__key")))
    mark(named(decisions.values("mention__key")), probability__lt=SETTLED)
    mark(nearby, probability__lt=SETTLED)

    edits = EntityChange.objects.filter(since)
    mark(named(corpus.edited_mentions(edits).values("key")))
    names = sorted(
        {
            name_key(name)
            for then, label, aliases in edits.values_list(
                "label", "entity__label", "entity__aliases"
            )
            for name in (then, label or then, *(aliases or ()))
        }
    )
    for some in chunks(names, NAMES_AT_ONCE):
        mark(named(some))
    project.entities.filter(pk__in=edits.values("entity")).update(candidates_stale=True)


def run_job(job: Job, progress: Progress) -> None:
    project = job.project
    assert project
    catch_up(project)
    for shard in sorted(stale(project).values_list("shard", flat=True).distinct()):
        jobs.enqueue("score", project, shard=shard)
    entries_wait = stale_entries(project).exists()
    if entries_wait:
        jobs.enqueue("score_register", project)
    if entries_wait or stale(project).filter(suggested="").exists():
        wikidata.request_names(project)
