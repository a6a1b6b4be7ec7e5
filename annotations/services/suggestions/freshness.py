"""Which suggestions are missing or out of date. No other module writes that down.

`Mention.stale` counts marks. Scoring starts by leaving one and ends by taking one away, so a
mention that is marked meanwhile is scored again.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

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
from annotations.models.register import Declaration
from annotations.services.jobs import jobs, kinds
from annotations.services.knowledge import sharing, wikidata
from annotations.services.knowledge.base import knowledge_base
from annotations.services.suggestions import corpus, versions
from linking.progress import Progress
from linking.ranking import model as ranker
from linking.sequences import chunks

# A project's documents are dealt into this many jobs, so that as many workers can share them.
SHARDS = 8
# One more decision in agreement does not move a suggestion as sure as this.
SETTLED = 0.95
NAMES_AT_ONCE = 5000
MARKS_AT_ONCE = 500
STALE, CURRENT = Q(stale__gt=0), Q(stale=0)


def mark_stale(mentions: QuerySet[Mention]) -> None:
    mentions.filter(state__in=UNDECIDED).update(stale=F("stale") + 1)


def mark_each_stale(mentions: Iterable[Mention]) -> None:
    for pks in chunks([m.pk for m in mentions if m.state in UNDECIDED], NAMES_AT_ONCE):
        mark_stale(Mention.with_vanished.filter(pk__in=pks))


def mark_names_stale(project: Project, keys: Collection[str]) -> None:
    """The knowledge base has new candidates for these names, of mentions and of entries."""
    mark_stale(project.mentions.filter(key__in=keys))
    labels = project.entities.unidentified().values_list("pk", "label")
    named = [pk for pk, label in labels if name_key(label) in keys]
    project.entities.filter(pk__in=named).update(candidates_stale=True)


def begin_scoring(pks: Collection[int]) -> None:
    Mention.objects.filter(pk__in=pks, stale__gt=1).update(stale=1)


def end_scoring(pks: Collection[int]) -> None:
    Mention.with_vanished.filter(STALE, pk__in=pks).update(stale=F("stale") - 1)


def end_scoring_entries(entries: Collection[Entity]) -> None:
    Entity.objects.filter(pk__in=[entry.pk for entry in entries]).update(candidates_stale=False)


def stale(project: Project) -> QuerySet[Any]:
    """The mentions to score, each with its `shard`."""
    mentions = project.mentions.filter(STALE, state__in=UNDECIDED)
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
    """What all suggestions rest on. The last word does not concern the entries' own."""
    state, encoder = knowledge_base().state(), sharing.encoder_in_use()
    model = versions.active(project, versions.Kind.RANKER)
    declared = Declaration.objects.filter(project=project, in_register=True).order_by("-pk")
    register = declared.values_list("pk", flat=True).first() or 0
    return f"{state.build} {encoder} {ranker.FORMAT}/{register}/{model.file if model else ''}"


def is_behind(project: Project) -> bool:
    return (
        project.basis != basis(project)
        or project.followed_batch != corpus.last_batch(project)
        or stale(project).exists()
        or stale_entries(project).exists()
    )


def catch_up(project: Project) -> None:
    """Mark what has been overtaken by new decisions, another model or another knowledge base."""
    project.refresh_from_db(fields=["basis", "followed_batch"])
    current, last = basis(project), corpus.last_batch(project)
    if project.basis != current:
        # Those not yet scored too, since a worker may be at them with the old model.
        _mark_gradually(project, [project.mentions.filter(state__in=UNDECIDED)])
        if project.basis.rpartition(" ")[0] != current.rpartition(" ")[0]:
            project.entities.filter(qid="").update(candidates_stale=True)
    if project.followed_batch != last:
        since = Q(batch__project=project, batch__gt=project.followed_batch, batch__lte=last)
        edits = EntityChange.objects.filter(since)
        if project.basis == current:
            _mark_gradually(project, _overtaken(project, Decision.objects.filter(since), edits))
        project.entities.filter(pk__in=edits.values("entity")).update(candidates_stale=True)
    elif project.basis == current:
        return
    project.basis, project.followed_batch = current, last
    project.save(update_fields=["basis", "followed_batch"])


def _mark_gradually(project: Project, sets: Iterable[QuerySet[Mention]]) -> None:
    """One answer may concern thousands of mentions, and the next answer must not wait for them.

    A mention that is marked twice already will be scored again even if a worker is at it now.
    """
    rows = (row for found in sets for row in found.values_list("pk", "state", "stale"))
    pks = sorted({pk for pk, state, stale in rows if state in UNDECIDED and stale < 2})
    for some in chunks(pks, MARKS_AT_ONCE):
        with project.locked():
            mark_stale(Mention.objects.filter(pk__in=some))


def _overtaken(
    project: Project, decisions: QuerySet[Decision], edits: QuerySet[EntityChange]
) -> Iterator[QuerySet[Mention]]:
    """This runs after each decision, so each set is found through an index."""

    def named(keys: Iterable[Any]) -> QuerySet[Mention]:
        return Mention.with_vanished.filter(project=project, key__in=keys)

    decisions = decisions.exclude(batch__kind=Batch.Kind.AUTOMATIC)
    nearby = Mention.objects.filter(document__in=decisions.values("mention__document"))
    yield named(decisions.exclude(agreed=True).values("mention__key"))
    yield named(decisions.values("mention__key")).filter(probability__lt=SETTLED)
    yield nearby.filter(probability__lt=SETTLED)
    yield named(corpus.edited_mentions(edits).values("key"))
    labels = edits.values_list("label", "entity__label", "entity__aliases")
    names = {
        name for then, now, aliases in labels for name in (then, now or then, *(aliases or ()))
    }
    yield from map(named, chunks(sorted(map(name_key, names)), NAMES_AT_ONCE))


@jobs.handles(kinds.Suggest)
def run_job(job: Job, _: kinds.Suggest, progress: Progress) -> None:
    project = job.project
    assert project
    catch_up(project)
    for shard in sorted(stale(project).values_list("shard", flat=True).distinct()):
        jobs.enqueue(kinds.Score(shard=shard), project)
    entries_wait = stale_entries(project).exists()
    if entries_wait:
        jobs.enqueue(kinds.ScoreRegister(), project)
    if entries_wait or stale(project).filter(suggested="").exists():
        wikidata.request_names(project)
