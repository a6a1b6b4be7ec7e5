"""The one way in which a mention's answer changes: a new row in the history."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.contrib.auth.models import User
from django.db.models.functions import Coalesce

from annotations.models import Batch, Decision, Document, Entity, Mention, Project, Reply, State
from annotations.models.mentions import UNDECIDED
from annotations.services.database import bulk
from annotations.services.jobs import jobs, kinds
from annotations.services.suggestions import freshness, suggestions
from linking.errors import DelicateError

IN_FORCE = ["decision", "state", "status", "entity", "rejected", "revision"]
MAX_MENTIONS = 5000

Seen = Mapping[int, int]
"""The mentions that an answer is about: each one's pk, and the revision that was shown."""


@dataclass
class Outcome:
    """What an action did. Conflicts are mentions left alone because someone got there first."""

    batch: Batch | None = None
    changed: list[Mention] = field(default_factory=list)
    conflicts: list[Mention] = field(default_factory=list)


class Repeated(Exception):
    """The action's token has been used: it is a request sent twice."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    def outcome(self, asked: Sequence[int] = ()) -> Outcome:
        """The answer that the first request had."""
        rows = list(self.batch.decisions.values_list("mention", "state"))
        changed = list(Mention.with_vanished.filter(pk__in={pk for pk, state in rows if state}))
        left = {*asked, *(pk for pk, _ in rows)} - {mention.pk for mention in changed}
        conflicts = Mention.with_vanished.filter(project=self.batch.project_id, pk__in=left)
        return Outcome(self.batch, changed, list(conflicts))


@contextmanager
def action(
    project: Project, user: User | None, kind: Batch.Kind, note: str = "", token: str | None = None
) -> Iterator[Batch]:
    """A transaction that holds the project's lock, and the batch for what is done in it.

    Read the mentions inside it. A batch left empty is dropped, and its pk becomes None.
    """
    with project.locked():
        if token and (earlier := project.batches.filter(token=token).first()):
            raise Repeated(earlier)
        batch = Batch.objects.create(
            project=project,
            user=user,
            username=user.get_username() if user else "",
            kind=kind,
            note=note,
            token=token or None,
        )
        yield batch
        if not (batch.decisions.exists() or batch.entity_changes.exists()):
            batch.delete()
        elif kind != Batch.Kind.AUTOMATIC:
            jobs.enqueue(kinds.Suggest(), project, delay=1)


def decision(
    mention: Mention, state: str, status: str = "", entity: Entity | None = None, **more: Any
) -> Decision:
    """An unsaved decision on a saved mention, for `record`."""
    more.setdefault("rejected", [k for k in mention.rejected if not entity or k != entity.key])
    return Decision(
        mention=mention,
        previous_id=mention.decision_id,
        state=state,
        status="" if state in UNDECIDED else status,
        entity=entity if state == State.LINKED else None,
        qid=entity.qid if entity and state == State.LINKED else "",
        **more,
    )


def carried(mention: Mention, entity: Entity | None = None, **more: Any) -> Decision:
    """An unsaved decision that keeps the mention's answer, and whose answer it is.

    It is for mending a span, ruling a candidate out, or moving a link to another `entity`.
    """
    if (given := mention.decision) and not given.undoes_id:
        source = given.source_id or given.pk
        more = {"source_id": source, "author": given.author, "comment": given.comment} | more
    return decision(mention, mention.state, mention.status, entity or mention.entity, **more)


def record(batch: Batch, decisions: Sequence[Decision]) -> list[Mention]:
    """Append the decisions, at most one for each mention, and put them in force."""
    append(batch, decisions)
    _tell_askers(batch, decisions)
    return put_in_force(decisions, decisions)


def append(batch: Batch, decisions: Sequence[Decision]) -> None:
    for row in decisions:
        row.batch = batch
        if not row.source_id:
            row.author = row.author or batch.username
    Decision.objects.bulk_create(decisions)


def put_in_force(rows: Sequence[Decision], in_force: Sequence[Decision | None]) -> list[Mention]:
    """Copy each row's answer to its mention. After a reversal, `in_force` is an earlier row."""
    reopened = {row.mention.document_id for row in rows if _reopens(row)}
    for row, given in zip(rows, in_force, strict=True):
        mention = row.mention
        mention.decision, mention.rejected = given, row.rejected
        mention.state, mention.status, mention.entity = row.state, row.status, row.entity
        mention.revision += 1
    mentions = [row.mention for row in rows]
    save_fields(mentions, IN_FORCE)
    freshness.mark_each_stale(mentions)
    if reopened:
        complete = Document.objects.filter(pk__in=reopened, complete=True)
        complete.update(complete=False, detected=True)
    return mentions


def _reopens(row: Decision) -> bool:
    """Whether a name is about to need review that did not."""
    new = row.mention.state != State.OPEN or bool(row.span and not row.span["before"])
    return new and row.state == State.OPEN and not row.mention.vanished


def _tell_askers(batch: Batch, decisions: Sequence[Decision]) -> None:
    """A colleague's answer to a name that was asked about counts as a reply."""
    settled = [row for row in decisions if row.mention.state == State.ASKED != row.state]
    if settled and batch.kind == Batch.Kind.REVIEW:
        asking = Decision.objects.filter(pk__in=[row.previous_id or 0 for row in settled])
        questions = asking.exclude(author=batch.username).values_list(
            Coalesce("source__batch", "batch"), flat=True
        )
        Reply.objects.bulk_create(
            Reply(question_id=pk, answer=batch, username=batch.username) for pk in set(questions)
        )


def save_fields(mentions: Sequence[Mention], names: Sequence[str]) -> None:
    columns = {field.name: field for field in Mention._meta.concrete_fields}
    fields = [columns[name] for name in names]
    if mentions:
        bulk.update(fields, ((m.pk, [getattr(m, f.attname) for f in fields]) for m in mentions))


def as_seen(
    project: Project, seen: Seen, still: Callable[[Mention], bool] = lambda _: True
) -> Outcome:
    """Within an action: the mentions that it may change, and those that others got to first."""
    mentions, outcome = list(Mention.with_vanished.filter(project=project, pk__in=seen)), Outcome()
    if len(mentions) < len(seen):
        raise DelicateError("One of these mentions is not in this project.")
    for mention in mentions:
        unchanged = mention.revision == seen[mention.pk] and not mention.vanished and still(mention)
        (outcome.changed if unchanged else outcome.conflicts).append(mention)
    return outcome


def resummarise(project: Project, mentions: list[Mention]) -> None:
    """Put reopened mentions in the right group now, ahead of the worker."""
    if mentions:
        offers = suggestions.offers(project, mentions)
        scored = [mention for mention in mentions if offers[mention.pk].scored]
        for mention in scored:
            suggestions.summarise(mention, offers[mention.pk])
        save_fields(scored, ["suggested", "probability"])
