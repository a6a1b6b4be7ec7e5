"""The register, history, team and quality pages at 100,000 mentions and 100,000 decisions."""

import random
import time
from datetime import timedelta
from typing import Any

from benchmarks.common import p95_ms, seconds, start_django

EDITORS = ["editor1", "editor2", "editor3"]


def prepare(mentions: int) -> Any:
    """Half the mentions are decided, most of them twice, over 90 days and by three editors."""
    from django.contrib.auth.models import User
    from django.db import connection, transaction
    from django.utils import timezone

    from annotations.models import Batch, Entity, State, Status, Suggestion
    from annotations.services.history import history
    from tests.support.large_project import build

    project, lead = build(mentions, decided=0)
    chance = random.Random(0)
    entities = {entity.qid: entity for entity in project.entities.all()}
    Entity.objects.bulk_create(
        Entity(project=project, label=f"Servant {number}", type="PER")
        for number in range(mentions // 10 - len(entities))
    )
    editors = [User.objects.create_user(name) for name in EDITORS]
    for user in editors:
        project.memberships.create(user=user, role="editor")
    for number, user in enumerate(editors):
        project.documents.filter(year__gte=1810 + 10 * number).update(assignee=user)
    half = list(project.mentions.order_by("pk")[: mentions // 2])
    fifth = mentions // 5
    started = timezone.now() - timedelta(days=90)
    rounds = [
        (Batch.Kind.IMPORT, Status.IMPORTED, half[:fifth], fifth, 0, 1),
        (Batch.Kind.REVIEW, Status.VALIDATED, half, 25, 1, 45),
        (Batch.Kind.REVIEW, Status.VALIDATED, half[fifth:], 1, 45, 90),
    ]
    with transaction.atomic():
        for kind, status, rows, size, first_day, last_day in rounds:
            count = len(rows) // size
            batches = Batch.objects.bulk_create(
                Batch(
                    project=project,
                    kind=kind,
                    user=(user := chance.choice(editors)),
                    username=user.username,
                    created_at=started + timedelta(first_day + (last_day - first_day) * n / count),
                )
                for n in range(count)
            )
            made = []
            for n, mention in enumerate(rows):
                state = State.LINKED if n % 50 else State.UNSURE
                entity = entities[mention.suggested]
                row = history.decision(mention, state, status, entity, agreed=n % 7 > 0)
                row.batch = batches[n // size]
                row.author = row.batch.username
                made.append(row)
            _put_in_force(made)
        Suggestion.objects.update(provisional=False, batch=batches[-1].pk)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")
    return project, lead


def _put_in_force(rows: list[Any]) -> None:
    """history.record, for many actions at once."""
    from annotations.models import Decision
    from annotations.services.history import history

    for row in Decision.objects.bulk_create(rows):
        mention = row.mention
        mention.decision, mention.entity = row, row.entity
        mention.state, mention.status = row.state, row.status
    history.save_fields([row.mention for row in rows], history.IN_FORCE)


def addresses(project: Any, lead: Any) -> dict[str, str]:
    from annotations.services.quality import audit, double_review

    if not project.samples.exists():
        double_review.draw(lead, project, 500)
        audit.draw(lead, project, 100)
        for opinion in double_review.waiting_for(lead, project)[:200]:
            double_review.give(lead, project, opinion.pk, "linked", f"Q{opinion.pk % 3 + 1}")
        for reading in audit.of_project(project)[:99]:
            audit.record(lead, project, reading.pk, audit.content_of(reading).fingerprint, [], [])
    busiest = project.entities.get(qid="Q1").pk
    imported = project.batches.get(kind="import").pk
    mention = project.mentions.exclude(decision=None).last()
    weeks = project.batches.last().created_at.date() - timedelta(days=21)
    paths = {
        "register": "register/",
        "register_search": "register/?query=ba",
        "register_by_mentions": "register/?order=mentions",
        "busiest_entity": f"register/{busiest}/",
        "merge": f"register/{busiest}/merge/",
        "identify": "register/identify/",
        "history": "history/",
        "history_person": f"history/?person=editor1&since={weeks}",
        "history_document": f"history/?document={mention.document_id}",
        "history_mention": f"history/?mention={mention.pk}",
        "history_entity": f"history/?entity={busiest}",
        "history_imports": "history/?kind=import",
        "history_import": f"history/?batch={imported}",
        "undo_preview_three_weeks": f"history/undo/?person=editor1&since={weeks}",
        "undo_preview_import": f"history/undo/?batch={imported}",
        "undo_preview_everyone": f"history/undo/?since={weeks}",
        "questions": "questions/?state=unsure",
        "team": "team/",
        "assign": "team/documents/",
        "agreement": "quality/",
        "opinion": f"quality/opinions/{double_review.waiting_for(lead, project)[0].pk}/",
        "adjudication": "quality/adjudication/",
        "automatic": "quality/automatic/",
        "audit": "quality/audits/",
        "passage": f"quality/readings/{audit.of_project(project).last().pk}/",
    }
    return {name: f"/p/{project.slug}/{path}" for name, path in paths.items()}


def _longest_step(kind: str) -> float:
    from annotations.services.jobs import runner

    longest = 0.0
    while job := runner.claim(runner.runnable().filter(kind=kind)):
        longest = max(longest, seconds(lambda: runner.step(job)))
        assert not job.error, job.error
    return longest


def run(scale: int) -> dict[str, float | str]:
    start_django()
    from django.test import Client

    from annotations.services.quality import automatic
    from annotations.services.team import activity

    project, lead = prepare(100_000 * scale)
    client = Client(SERVER_NAME="localhost")
    client.force_login(lead)

    def get(address: str) -> None:
        assert client.get(address).status_code == 200, address

    pages = addresses(project, lead)
    figures: dict[str, float | str] = {"team_first_view_s": seconds(lambda: get(pages["team"]))}
    for name, address in pages.items():
        figures[f"{name}_p95_ms"] = p95_ms(lambda address=address: get(address))

    started = time.perf_counter()
    automatic.start(lead, project, 0.98)
    figures["automatic_longest_step_s"] = _longest_step("auto_accept")
    run = project.batches.get(kind="automatic")
    figures["automatic_links_per_s"] = run.decisions.count() / (time.perf_counter() - started)

    since = run.created_at.date() - timedelta(days=21)
    started = time.perf_counter()
    activity.undo_selection(lead, project, activity.Selection("editor1", since))
    figures["undo_longest_step_s"] = _longest_step("undo")
    undone = project.jobs.get(kind="undo").result["reverted"]
    figures["undo_mentions"] = undone
    figures["undo_mentions_per_s"] = undone / (time.perf_counter() - started)

    started = time.perf_counter()
    first = project.jobs.get(kind="undo").result["batch"]
    activity.undo_selection(lead, project, activity.Selection(batch=first))
    figures["redo_longest_step_s"] = _longest_step("undo")
    assert project.jobs.filter(kind="undo").first().result["reverted"] == undone
    figures["redo_mentions_per_s"] = undone / (time.perf_counter() - started)
    return figures
