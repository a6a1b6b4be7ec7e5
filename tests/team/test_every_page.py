"""Every page and API address, for each role, in a project that holds every kind of row."""

import re

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import resolve
from django.utils import timezone

from annotations.models import Batch, EntityChange, Job, Opinion, State, Status
from annotations.services.accounts import members
from annotations.services.jobs import kinds, runner
from annotations.services.quality import audit, automatic, blinding, double_review
from annotations.services.register import register
from annotations.services.review import decisions, marking
from annotations.services.team import activity, questions
from tests.api.test_rest import ROOT, as_user
from tests.team import crawling
from tests.team.test_team_routes import HOSTILE

pytestmark = pytest.mark.usefixtures("items")

LETTER = """<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><fileDesc><titleStmt><title>A letter
</title></titleStmt></fileDesc></teiHeader><text><body><p>Da <placeName
ref="http://www.wikidata.org/entity/Q3">Roma</placeName>.</p></body></text></TEI>"""


def take_back(user, project, **chosen):
    return activity.undo_selection(user, project, activity.Selection(**chosen)).batch


@pytest.fixture
def answers_of_every_kind(project, lead, editor, write, decide, suggest):
    text = f"[a] [b] [c] [d] [e] [f] [g] [{HOSTILE}] [h] [i] e Bruto"
    names = write(text)
    suggest(names, Q1=0.6, Q2=0.3)
    for mention, state in zip(names, State.values, strict=False):
        batch = decide(editor, [mention], "Q1", state, comment=HOSTILE)
    questions.reply(lead, project, batch.pk, HOSTILE)
    decide(editor, names[7:8], state="asked", comment="Who?")
    decide(lead, names[7:8], label=HOSTILE, description=HOSTILE)
    decisions.reject(editor, project, {names[0].pk: 1}, "Q2")
    suggest(names[8:9], Q2=0.999)
    automatic.start(lead, project, 0.98)
    runner.drain("auto_accept")
    decide(editor, names[9:], state="asked", comment="And this?")
    added = marking.add(editor, names[0].document, (names[9].end + 3, names[9].end + 8), "PER")
    take_back(editor, project, batch=added.batch.pk)
    marking.mend(lead, names[1], 1, type="LOC")

    servant = register.create(editor, project, {"label": "A servant"})
    register.edit(editor, project, servant, {"aliases": [HOSTILE]})
    register.merge(editor, project, servant, project.entities.get(label=HOSTILE))
    take_back(lead, project, batch=take_back(lead, project, batch=project.batches.latest("pk").pk))
    split = register.split(
        lead, project, project.entities.get(qid="Q1"), {names[1].pk: 2}, {"label": "II"}
    )
    take_back(lead, project, batch=split.batch.pk)


@pytest.fixture
def opinions_of_every_kind(project, lead, editor, member, write, decide):
    second = member("editor2", "editor")
    cases = [
        ("linked", "", "", ""),
        ("linked", "linked", "Q1", ""),
        ("linked", "nil", "", ""),
        ("nil", "linked", "Q77", ""),
        ("not_name", "linked", "Q1", "first"),
        ("unidentifiable", "not_name", "", "neither"),
        ("linked", "unidentifiable", "", "second"),
        ("linked", "linked", "Q2", "second"),
    ]
    names = write("[Amendola] " * len(cases))
    for mention, (first, *_) in zip(names, cases, strict=True):
        decide(editor, [mention], "Q1", first)
    decide(lead, write("[Roma]"), "Q3")
    sample = double_review.draw(lead, project, 99)
    for mention, (_, state, key, ruling) in zip(names, cases, strict=True):
        opinion = sample.opinions.get(first__mention=mention)
        if state:
            double_review.give(second, project, opinion.pk, state, key)
        if ruling:
            double_review.rule(lead, project, opinion.pk, ruling, 1)
    take_back(lead, project, batch=project.batches.latest("pk").pk)
    take_back(lead, project, decision=names[1].decisions.get().pk)
    blinding.decline(lead, project)


@pytest.fixture
def everything(project, lead, answers_of_every_kind, opinions_of_every_kind):
    api = as_user(lead)
    files = [SimpleUploadedFile("a.xml", LETTER.encode()), SimpleUploadedFile("b.xml", b"<TEI")]
    api.post(f"{ROOT}documents/", {"files": files}, "multipart")
    runner.drain("import")
    for format in ("tei", "csv"):
        api.post(f"{ROOT}exports/", {"format": format})
    api.post(f"{ROOT}archive/")
    runner.drain("export", "release_check", "archive")
    for unread in (0, 1):
        for passage in audit.draw(lead, project, 2).passages.all()[unread:]:
            content = audit.content_of(passage)
            audit.record(
                lead, project, passage.pk, content.fingerprint, [content.mentions[0].id], []
            )
    members.invite(lead, project, "editor", HOSTILE)
    members.assign(lead, project, project.documents.filter(path="a.xml"), "editor1")
    User.objects.filter(pk=lead.pk).update(is_staff=True)

    def values(rows, field):
        return set(rows.values_list(field, flat=True))

    assert values(project.mentions, "state") == set(State.values)
    assert values(project.mentions, "status") == {"", *Status.values}
    assert values(project.batches, "kind") == set(Batch.Kind.values)
    assert values(EntityChange.objects, "kind") == set(EntityChange.Kind.values)
    assert values(Opinion.objects, "state") == {"", *double_review.ANSWERS}
    assert values(Opinion.objects, "ruling") == {"", *Opinion.Ruling.values}
    assert {"import", "release_check", "archive"} <= values(
        project.jobs.filter(status="done"), "kind"
    )


def rendered(client, start, alike=1):
    """The names of the routes that gave a page. The client raises whatever a view raises."""
    names = set()
    for address, response in crawling.crawl(client, start, alike):
        assert response.status_code < 500 or address == "/healthz", address
        if "html" in response.get("Content-Type", "") and not response.streaming:
            assert HOSTILE not in response.text, address
        if response.status_code == 200:
            names.add(resolve(address.partition("?")[0]).url_name)
    return names


@pytest.mark.slow
def test_every_page_renders_for_each_role(client, project, lead, editor, viewer, everything):
    client.force_login(lead)
    start = crawling.addresses(client, project)
    start += [f"/p/letters/history/?batch={batch.pk}" for batch in project.batches.all()]
    previews = [f"/p/letters/history/undo/?batch={batch.pk}" for batch in project.batches.all()]
    for_lead = rendered(client, start + previews)
    assert for_lead >= {"quality-adjudication", "export-outcome", "api-mentions-detail", "health"}
    pages = [address for address in start if not address.startswith(("/api/", "/reconcile/"))]
    for user, sees in [(editor, "quality-opinion"), (viewer, "review-mention")]:
        client.force_login(user)
        assert sees in rendered(client, pages)


@pytest.mark.slow
def test_every_page_renders_with_jobs_in_each_state(client, project, lead, everything):
    client.force_login(lead)
    known = crawling.addresses(client, project)
    overviews = [a for a in known if not re.search(r"/\d+/", a) and not a.startswith("/api/")]
    examples = {job.kind: job.arguments for job in project.jobs.all()}
    for status in [Job.Status.QUEUED, Job.Status.RUNNING, Job.Status.FAILED]:
        failed = {"error": HOSTILE, "finished_at": timezone.now()} if status == "failed" else {}
        made = Job.objects.bulk_create(
            Job(project=project, kind=name, queue=kind.queue, lane=name, status=status, **failed)
            for name, kind in kinds.KINDS.items()
        )
        for job in made:
            job.arguments = examples.get(job.kind, {})
            job.save()
        own = set(crawling.addresses(client, project)) - set(known)
        assert {"activity", "upload-report"} <= rendered(client, [*overviews, *own], alike=0)
        Job.objects.filter(pk__in=[job.pk for job in made]).delete()
