"""Running the linker over a project's undecided mentions and unlinked register entries."""

import math
from typing import Any

from django.db.models import Avg, Count, QuerySet

from annotations.models import Entity, Job, Mention, Origin, Project, Suggestion
from annotations.models.mentions import UNDECIDED
from annotations.services.history import history
from annotations.services.jobs import jobs, kinds
from annotations.services.jobs.jobs import Again
from annotations.services.knowledge import wikidata
from annotations.services.learning import engine
from annotations.services.suggestions import corpus, freshness, suggestions, versions
from linking import records
from linking.candidates.headings import expanded
from linking.candidates.memory import Memory
from linking.progress import Progress, silent
from linking.sequences import chunks

MENTIONS_PER_STEP = 500
STORED_AT_ONCE = 50
ENTRIES_PER_STEP = 300


def score_all(project: Project, progress: Progress = silent) -> int:
    """Bring every suggestion up to date, and count the mentions that needed it.

    Wikidata items are proposed for one step's worth of entries. A worker sees to the rest.
    """
    freshness.catch_up(project)
    total, done = freshness.stale(project).count(), 0
    while scored := _score(project, freshness.stale(project)):
        done += scored
        progress("Linking names", done, max(total, done))
    _score_entries(project)
    return done


@jobs.handles(kinds.Score)
def run_job(job: Job, given: kinds.Score, progress: Progress) -> Again | None:
    assert job.project
    waiting = freshness.stale(job.project).filter(shard=given.shard)
    progress("", job.done, job.done + waiting.count())
    progress("", job.done + _score(job.project, waiting), job.total)
    return Again() if waiting.exists() else None


@jobs.handles(kinds.ScoreRegister)
def register_job(job: Job, _: kinds.ScoreRegister, progress: Progress) -> Again | None:
    assert job.project
    waiting = freshness.stale_entries(job.project)
    progress("", job.done, job.done + waiting.count())
    progress("", job.done + _score_entries(job.project), job.total)
    return Again() if waiting.exists() else None


def _score(project: Project, waiting: QuerySet[Mention]) -> int:
    """Score the first few, outside any transaction, and store the result in short ones."""
    due = set(
        waiting.order_by("document", "start").values_list("pk", flat=True)[:MENTIONS_PER_STEP]
    )
    if not due:
        return 0
    with project.locked():
        freshness.begin_scoring(due)
    batch = corpus.last_batch(project)
    version = versions.active(project, versions.Kind.RANKER)
    model = versions.load_ranker(version)
    documents = list(corpus.load(project.documents.filter(mentions__in=due).distinct()))
    pks = {
        (loaded.record.id, index): pk
        for loaded in documents
        for index, pk in enumerate(loaded.mention_pks)
        if pk in due
    }
    found = engine.linker().suggest(
        [loaded.record for loaded in documents], engine.memory(project), model, only=pks.keys()
    )
    stored = {
        pks[key]: Suggestion(
            mention_id=pks[key],
            model=version,
            provisional=model.provisional,
            batch=batch,
            none=suggestion.none,
            candidates=_candidates(suggestion),
        )
        for key, suggestion in found.items()
    }
    first_time = Mention.objects.filter(pk__in=due, suggested="").exists()
    _store(project, stored)
    if first_time:  # Now it is known which names the register leaves in doubt.
        wikidata.request_names(project)
    return len(due)


def _candidates(suggestion: records.Suggestion) -> list[dict[str, Any]]:
    return [
        vars(
            suggestions.Candidate.of(
                c.entity,
                probability=c.probability,
                reasons=c.reasons,
                features={
                    name: value for name, value in c.features.items() if math.isfinite(value)
                },
            )
        )
        for c in suggestion.candidates
    ]


def _store(project: Project, stored: dict[int, Suggestion]) -> None:
    names = Mention.objects.filter(pk__in=stored).values("key")
    undecided = project.mentions.filter(key__in=names, state__in=UNDECIDED)
    frequency = dict(undecided.values_list("key").annotate(Count("pk")))
    for pks in chunks(list(stored), STORED_AT_ONCE):
        mentions, some = Mention.with_vanished.in_bulk(pks), {pk: stored[pk] for pk in pks}
        offers = suggestions.offers(project, list(mentions.values()), some)
        for pk, mention in mentions.items():
            suggestions.summarise(mention, offers[pk])
            _follow_entry(mention, offers[pk])
            uses = frequency.get(mention.key, 1)
            mention.priority = (1 - mention.probability) * math.log2(1 + uses)
        _save(project, mentions, some)


def _follow_entry(mention: Mention, offer: suggestions.Offer) -> None:
    """The detector only guesses a type. Until a person touches the name, a likely link decides."""
    best = offer.best
    untouched = mention.origin == Origin.DETECTOR and not mention.revision
    if untouched and best and best.probability >= 0.5 and len(best.types) == 1:
        mention.type = best.types[0]


def _save(project: Project, mentions: dict[int, Mention], stored: dict[int, Suggestion]) -> None:
    """Review waits for this. A mention that was answered a moment ago keeps its mark."""
    with project.locked():
        now = Mention.with_vanished.filter(pk__in=mentions).values_list("pk", "revision")
        unchanged = [mentions[pk] for pk, revision in now if revision == mentions[pk].revision]
        Suggestion.objects.bulk_create(
            [stored[mention.pk] for mention in unchanged],
            update_conflicts=True,
            unique_fields=["mention"],
            update_fields=["model", "provisional", "batch", "none", "candidates"],
        )
        history.save_fields(unchanged, ["suggested", "probability", "priority", "type"])
        freshness.end_scoring([mention.pk for mention in unchanged])


def _score_entries(project: Project) -> int:
    """Propose Wikidata items for entries, by their labels and the years in which they are named.

    The most named come first.
    """
    waiting = freshness.stale_entries(project)
    named = project.mentions.filter(entity__in=waiting).values("entity").annotate(n=Count("pk"))
    pks = list(named.order_by("-n", "entity").values_list("entity", flat=True)[:ENTRIES_PER_STEP])
    pks += waiting.order_by("pk").values_list("pk", flat=True)[: ENTRIES_PER_STEP - len(pks)]
    entries = list(Entity.objects.filter(pk__in=pks).annotate(year=Avg("mentions__document__year")))
    if not entries:
        return 0
    documents = [_as_document(expanded(entry.record()), entry.year) for entry in entries]
    # Without the project's memory, which would answer each entry with itself.
    found = engine.linker().suggest(documents, Memory(), versions.load_ranker(None))
    for entry in entries:
        entry.candidates = _candidates(found[entry.key, 0])
    Entity.objects.bulk_update(entries, ["candidates"])
    freshness.end_scoring_entries(entries)
    return len(entries)


def _as_document(entry: records.Entity, year: float | None) -> records.Document:
    return records.Document(
        id=entry.id,
        text=f"{entry.label}\n{entry.description}",
        mentions=(records.Mention(0, len(entry.label), "".join(entry.types)),),
        date=f"{round(year):04}" if year else entry.end_date or entry.date,
    )
