"""A made-up project of a real edition's size and shape, written straight into the database."""

import random
from dataclasses import asdict
from itertools import accumulate

from django.contrib.auth.models import User
from django.db import connection, transaction

from annotations.models import (
    Batch,
    Document,
    DocumentVersion,
    Entity,
    Mention,
    Origin,
    Project,
    State,
    Status,
    Suggestion,
)
from annotations.services.history import history
from annotations.services.projects import projects
from annotations.services.suggestions import freshness
from annotations.services.suggestions.suggestions import Candidate
from linking.records import TYPES

NAMES_PER_DOCUMENT = 20
MENTIONS_PER_ENTITY = 12
CANDIDATES = 8
SYLLABLES = [consonant + vowel for consonant in "bcdfglmnprstv" for vowel in "aeiou"]
FILLER = " e di questo vi scrissi già nella mia ultima lettera, senza averne risposta da "


def build(
    mentions: int = 100_000, decided: float = 0.2, name: str = "Large"
) -> tuple[Project, User]:
    """A project whose mentions all have suggestions, and its lead. A few names make up most."""
    chance = random.Random(0)
    lead = User.objects.create_user(f"lead-{projects.slug_for(name)}", is_staff=True)
    project = projects.create(lead, name)
    entities = Entity.objects.bulk_create(
        _entity(project, number, chance) for number in range(mentions // MENTIONS_PER_ENTITY + 20)
    )
    records = [
        asdict(Candidate.of(e.record(), reasons=["the name matches", "alive at the time"]))
        for e in entities
    ]
    weights = list(accumulate(1 / rank for rank in range(1, len(entities) + 1)))
    with transaction.atomic():
        for number in range(mentions // NAMES_PER_DOCUMENT):
            named = chance.choices(range(len(entities)), cum_weights=weights, k=NAMES_PER_DOCUMENT)
            rows = _document(project, number, [entities[index] for index in named], chance)
            Suggestion.objects.bulk_create(
                _suggestion(row, records, index) for row, index in zip(rows, named, strict=True)
            )
            if chance.random() < decided:
                batch = project.batches.create(
                    kind=Batch.Kind.REVIEW, user=lead, username=lead.username
                )
                links = [
                    history.decision(row, State.LINKED, Status.VALIDATED, entities[i], agreed=True)
                    for row, i in zip(rows, named, strict=True)
                ]
                history.record(batch, links)
        last = project.batches.order_by("pk").last()
        Suggestion.objects.filter(mention__project=project).update(batch=last.pk if last else 0)
        # So that workers have only what follows from new answers to do.
        project.basis, project.followed_batch = freshness.basis(project), last.pk if last else 0
        project.retrain_after = 0
        project.save()
    if connection.vendor == "postgresql":
        # What autovacuum would soon do.
        connection.cursor().execute("ANALYZE" if connection.in_atomic_block else "VACUUM ANALYZE")
    return project, lead


def _entity(project: Project, number: int, chance: random.Random) -> Entity:
    born = chance.randrange(1700, 1830)
    return Entity(
        project=project,
        qid=f"Q{number + 1}",
        label=" ".join("".join(chance.choices(SYLLABLES, k=3)).title() for _ in range(2)),
        description="made up for a benchmark",
        type=TYPES[number % len(TYPES)],
        date=str(born),
        end_date=str(born + chance.randrange(30, 90)),
    )


def _document(
    project: Project, number: int, named: list[Entity], chance: random.Random
) -> list[Mention]:
    year = 1800 + number % 40
    document = Document.objects.create(
        project=project,
        path=f"letters/{number:05}.txt",
        title=f"Letter {number}",
        format="text",
        date=str(year),
        year=year,
        detected=True,
    )
    text, rows = "", []
    for entity in named:
        surface = chance.choice([entity.label, entity.label.split()[1]])
        text += FILLER + surface
        probability = chance.random() ** 0.5
        mention = Mention(
            project=project,
            document=document,
            type=entity.type,
            origin=Origin.MARKUP,
            suggested=entity.qid,
            probability=probability,
            priority=1 - probability,
            stale=0,
        )
        rows.append(mention.place(text, len(text) - len(surface), len(text)))
    document.current = DocumentVersion.objects.create(
        document=document,
        number=1,
        length=len(text),
        text=text,
        blocks=[[0, len(text), "paragraph", None]],
        content=text.encode(),
    )
    document.save(update_fields=["current"])
    return Mention.objects.bulk_create(rows)


def _suggestion(mention: Mention, records: list[dict], index: int) -> Suggestion:
    best = mention.probability
    other = min(best * 0.9, (1 - best) / CANDIDATES)
    candidates = [
        records[(index + rank) % len(records)] | {"probability": other if rank else best}
        for rank in range(CANDIDATES)
    ]
    return Suggestion(
        mention=mention, none=1 - best - other * (CANDIDATES - 1), candidates=candidates
    )
