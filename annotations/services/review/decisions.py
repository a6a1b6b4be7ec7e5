"""An editor's answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from django.contrib.auth.models import User

from annotations.models import (
    Batch,
    Decision,
    Entity,
    Mention,
    Project,
    Role,
    State,
    Status,
    limits,
)
from annotations.services.accounts import access
from annotations.services.history import history
from annotations.services.history.history import MAX_MENTIONS, Outcome, Seen
from annotations.services.register import register
from annotations.services.suggestions import suggestions
from linking import records
from linking.errors import DelicateError


@dataclass(frozen=True)
class Answer:
    """A link names a candidate's key or any QID, or else gives a label for a new entry.

    With `same_as`, an entry's pk, the link is to that entry, which gains the QID. In place of a
    QID, the key NIL says that Wikidata lacks that entry, or the new one.
    """

    state: str
    key: str = ""
    label: str = ""
    description: str = ""
    comment: str = ""
    type: str = ""
    same_as: int | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)
    """More of a new entry, such as its dates and identifiers."""


def decide(
    user: User | None, project: Project, seen: Seen, answer: Answer, token: str | None = None
) -> Outcome:
    """Give one answer to the mentions, apart from any that have changed since they were shown."""
    if answer.state not in State.values:
        raise DelicateError(f"“{answer.state}” is not an answer.")
    if answer.state == State.LINKED and not (answer.key or answer.label.strip() or answer.same_as):
        raise DelicateError("A link needs a candidate, or the name of a new entry.")
    if answer.state == State.ASKED and not answer.comment.strip():
        raise DelicateError("Say what you want to ask the lead.")
    if len(answer.comment) > limits.MAX_COMMENT:
        raise DelicateError(f"A comment has at most {limits.MAX_COMMENT:,} characters.")

    def make(batch: Batch, mentions: list[Mention]) -> list[Decision]:
        entity = entity_for(batch, answer, mentions[0]) if answer.state == State.LINKED else None
        return [
            history.decision(m, answer.state, Status.VALIDATED, entity, comment=answer.comment)
            for m in mentions
        ]

    return _review(user, project, seen, make, token)


def reject(
    user: User | None, project: Project, seen: Seen, key: str, token: str | None = None
) -> Outcome:
    """Rule a candidate out. An answer stands, unless it was a link to that candidate."""
    key = records.parse_qid(key) or key
    if not (records.is_qid(key) or project.entities.by_key([key])):
        raise DelicateError(f"“{key}” is not a candidate.")

    def make(batch: Batch, mentions: list[Mention]) -> list[Decision]:
        return [without(mention) for mention in mentions]

    def without(mention: Mention) -> Decision:
        rejected = sorted({*mention.rejected, key})
        if mention.state == State.OPEN or _is(mention.entity, key):
            return history.decision(mention, State.OPEN, rejected=rejected)
        return history.carried(mention, rejected=rejected)

    return _review(user, project, seen, make, token)


def entity_for(batch: Batch, answer: Answer, example: Mention) -> Entity:
    """The entry that a link names, made within the action if it is new."""
    project, type = batch.project, answer.type or example.type
    if answer.same_as:
        if entry := project.entities.filter(pk=answer.same_as).first():
            return register.identify_within(batch, entry, answer.key)
        raise DelicateError(f"The register has no entry {answer.same_as}.")
    if answer.key not in ("", records.NIL):
        return register.entry_for(batch, answer.key, answer.label or example.surface, type)
    fields = {"label": answer.label, "description": answer.description, "type": type}
    fields |= answer.fields
    return register.create_within(batch, fields | {"not_in_wikidata": answer.key == records.NIL})


def _is(entity: Entity | None, key: str) -> bool:
    return entity is not None and key in (entity.key, entity.qid)


def _review(
    user: User | None,
    project: Project,
    seen: Seen,
    make: Callable[[Batch, list[Mention]], list[Decision]],
    token: str | None,
) -> Outcome:
    access.require(user, project, Role.EDITOR)
    if not 0 < len(seen) <= MAX_MENTIONS:
        raise DelicateError(f"An answer covers from 1 to {MAX_MENTIONS:,} mentions.")
    try:
        with history.action(project, user, Batch.Kind.REVIEW, token=token) as batch:
            outcome = history.as_seen(project, seen)
            if outcome.changed:
                _record(project, batch, outcome.changed, make)
                outcome.batch = batch
    except history.Repeated as repeat:
        return repeat.outcome(list(seen))
    return outcome


def _record(
    project: Project,
    batch: Batch,
    mentions: list[Mention],
    make: Callable[[Batch, list[Mention]], list[Decision]],
) -> None:
    offers = suggestions.offers(project, mentions)
    rows = make(batch, mentions)
    for row in rows:
        offer = offers[row.mention.pk]
        row.shown = [[c.id, round(c.probability, 3)] for c in offer.candidates]
        if offer.best and row.status and not row.source_id:
            row.agreed = _is(row.entity, offer.best.id)
    history.record(batch, rows)
    history.resummarise(project, [mention for mention in mentions if mention.state == State.OPEN])
