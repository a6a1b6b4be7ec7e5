"""Keeping the register's QIDs right: from its other identifiers, and after Wikidata's merges."""

from collections.abc import Sequence

from django.db.models import QuerySet

from annotations.models import Batch, Entity, Identifier, Job, Project
from annotations.services.authorities.steps import in_steps
from annotations.services.history import history
from annotations.services.jobs import jobs, kinds
from annotations.services.knowledge.base import knowledge_base
from annotations.services.register import register
from annotations.services.register.fields import Duplicate
from linking.progress import Progress
from linking.sequences import chunks
from linking.wikidata.client import BATCH
from linking.wikidata.fetcher import PROPERTIES, Fetcher


@jobs.handles(kinds.ResolveIdentifiers)
@in_steps
def resolve_identifiers(fetcher: Fetcher, project: Project, job: Job, progress: Progress) -> bool:
    if _resolve(fetcher, project, job, progress):
        return True
    _fetch_unknown(fetcher, project, progress)
    return False


@jobs.handles(kinds.Refresh)
@in_steps
def refresh(fetcher: Fetcher, project: Project, job: Job, progress: Progress) -> bool:
    counts = job.result.setdefault("counts", {"checked": 0, "merged": 0, "deleted": 0})
    progress("Items checked", counts["checked"], _qids(project).count())
    if not (qids := list(_qids(project).filter(qid__gt=job.result.get("after", ""))[:BATCH])):
        return False
    fetcher.refresh(qids)
    merged, deleted = _follow(project, qids)
    counts["checked"] += len(qids)
    counts["merged"] += merged
    counts["deleted"] += deleted
    job.result["after"] = qids[-1]
    return True


def _qids(project: Project) -> QuerySet[Entity, str]:
    linked = project.entities.living().exclude(qid="")
    return linked.order_by("qid").values_list("qid", flat=True).distinct()


def _follow(project: Project, qids: Sequence[str]) -> tuple[int, int]:
    """Bring the register into line with the knowledge base; how many were merged and deleted."""
    kb = knowledge_base()
    deleted, entries = kb.deletions(qids), project.entities.filter(qid__in=qids)
    entries.filter(qid__in=deleted).update(qid_deleted=True)
    entries.exclude(qid__in=deleted).update(qid_deleted=False)
    merged = {old: new for old, new in kb.redirects(qids).items() if old not in deleted}
    for old, new in merged.items():
        register.follow_redirect(project, old, new)
    return len(merged), len(deleted)


def _fetch_unknown(fetcher: Fetcher, project: Project, progress: Progress) -> None:
    """Fetch the items that the register names and the knowledge base lacks."""
    qids = list(_qids(project).filter(qid_deleted=False))
    known = fetcher.kb.get(qids)
    unknown = [qid for qid in qids if qid not in known or known[qid].id != qid]
    for number, batch in enumerate(chunks(unknown, BATCH)):
        progress("Items fetched", number * BATCH, len(unknown))
        fetcher.fetch(batch)
        for qid, item in fetcher.kb.get(batch).items():
            bare = project.entities.filter(qid=qid, description="", changes=None, source="")
            bare.update(description=item.description)
        _follow(project, batch)


def _resolve(fetcher: Fetcher, project: Project, job: Job, progress: Progress) -> bool:
    # An entry whose QID somebody has taken away, or whose merge was undone, is theirs to settle.
    entries = project.entities.unidentified().exclude(changes__before__has_key="qid")
    identified = entries.filter(identifiers__scheme__in=PROPERTIES).distinct().order_by("pk")
    waiting = identified.filter(pk__gt=job.result.get("after", 0))
    left = waiting.count()
    total = job.result.setdefault("total", left)
    progress("Entries looked up", max(total - left, 0), total)
    batch = list(waiting[:BATCH])
    identifiers = list(Identifier.objects.filter(entity__in=batch, scheme__in=PROPERTIES))
    found = fetcher.resolve((identifier.scheme, identifier.value) for identifier in identifiers)
    for entry in batch:
        own = [(i.scheme, i.value) for i in identifiers if i.entity_id == entry.pk]
        qids = {found[pair] for pair in own if pair in found}
        if len(qids) == 1:
            _identify(project, entry, qids.pop())
        job.result["after"] = entry.pk
    return bool(batch)


def _identify(project: Project, entry: Entity, qid: str) -> None:
    """If another entry has the QID, the two are possible duplicates for a person to settle."""
    with history.action(project, None, Batch.Kind.REGISTER) as batch:
        # An editor may have settled the entry while Wikidata was answering, and that stands.
        for current in project.entities.unidentified().filter(pk=entry.pk):
            try:
                register.identify_within(batch, current, qid)
            except Duplicate:
                register.edit_within(batch, current, {"qid": qid})
