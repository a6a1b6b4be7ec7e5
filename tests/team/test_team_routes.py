"""Each role on each route, other projects' ids, query counts, and the pages in a browser."""

from dataclasses import asdict

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotations.models import Role
from annotations.services.accounts import members
from annotations.services.projects import projects
from annotations.services.quality import audit, double_review
from annotations.services.register import register
from annotations.services.suggestions.suggestions import Candidate
from annotations.urls import register as register_urls
from annotations.urls import team as team_urls
from tests.accessibility import assert_accessible, logged_in_page

HOSTILE = "<img src=x onerror=alert(1)>"
# Each route: the row that its address names, and the role needed to read it and to post to it.
ROUTES = {
    "register": (None, "viewer", "viewer"),
    "register-identify": (None, "editor", "editor"),
    "entity": ("entity", "viewer", "viewer"),
    "entity-new": (None, "editor", "editor"),
    "entity-edit": ("entity", "editor", "editor"),
    "entity-identify": ("entity", "editor", "editor"),
    "entity-merge": ("entity", "editor", "editor"),
    "entity-settle": ("entity", None, "editor"),
    "register-duplicates": (None, "viewer", "editor"),
    "entity-split": ("entity", None, "editor"),
    "history": (None, "viewer", "viewer"),
    "history-undo": (None, "editor", "editor"),
    "questions": (None, "viewer", "lead"),
    "team": (None, "lead", "lead"),
    "team-invite": (None, "lead", "lead"),
    "team-withdraw": ("invitation", None, "lead"),
    "team-member": (None, None, "lead"),
    "team-assign": (None, "lead", "lead"),
    "quality": (None, "viewer", "lead"),
    "quality-decline": (None, None, "editor"),
    "quality-next": (None, "editor", "editor"),
    "quality-opinion": ("opinion", "editor", "editor"),
    "quality-adjudication": (None, "lead", "lead"),
    "quality-automatic": (None, "lead", "lead"),
    "quality-audits": (None, "viewer", "lead"),
    "quality-audit": ("sample", "viewer", "lead"),
    "quality-reading": ("reading", "editor", "editor"),
}
REDIRECTS = ["quality-next", "team-invite"]
# Pages whose template another route shows too.
ALIKE = ["entity", "entity-new", "entity-identify", "entity-merge", "quality-audit"]


@pytest.fixture
def fill(items, lead, member, write, decide, suggest):
    """Gives a project something for every page, and returns the rows that addresses name."""
    first = member("editor2", "editor")

    def add(project):
        project.memberships.get_or_create(user=first, role="editor")
        for _ in range(2):
            mentions = write(
                f"[Amendola] scrisse a [{HOSTILE}], da [Roma], di [Bruto] e [Cassio].", project
            )
            suggest(mentions[:1] + mentions[4:], Q1=0.99, Q2=0.005)
            batch = decide(first, mentions[:1], "Q1")
            decide(first, mentions[1:2], label=HOSTILE, description=HOSTILE)
            decide(first, mentions[2:3], "Q3")
            decide(first, mentions[3:4], state="asked", comment=HOSTILE)
        entity = project.entities.filter(label=HOSTILE).first()
        entity.candidates = [asdict(Candidate.of(items[q], probability=0.4)) for q in ("Q2", "Q1")]
        entity.save()
        register.edit(first, project, entity, {"aliases": [f"{HOSTILE} {batch.pk}"]})
        given, opinion, *_ = double_review.draw(lead, project, 9).opinions.order_by("first")
        double_review.give(lead, project, given.pk, "linked", "Q2")
        sample = audit.draw(lead, project, 9)
        read, reading, *_ = sample.passages.all()
        audit.record(lead, project, read.pk, audit.content_of(read).fingerprint, [], [HOSTILE])
        invitation, _ = members.invite(lead, project, "editor", HOSTILE)
        rows = {"entity": entity, "opinion": opinion, "sample": sample, "reading": reading}
        return rows | {
            "invitation": invitation,
            "batch": batch,
            "mention": mentions[0],
            "given": given,
        }

    return add


def address(name, rows):
    row = ROUTES[name][0]
    path = reverse(name, args=["letters", rows[row].pk] if row else ["letters"])
    return path + ("?person=editor1" if name == "history-undo" else "")


def pages(project, rows):
    readable = [name for name, (_, role, _) in ROUTES.items() if role and name not in REDIRECTS]
    other = project.entities.get(qid="Q1").pk
    return [
        *(address(name, rows) for name in readable),
        f"/p/letters/register/{other}/",
        f"/p/letters/history/?batch={rows['batch'].pk}",
        f"{address('entity-merge', rows)}?other={other}",
    ]


def test_each_role_on_each_route(client, project, fill, lead, editor, viewer, django_user_model):
    assert set(ROUTES) == {route.name for route in register_urls.pages + team_urls.pages}
    rows = fill(project)
    for name in ROUTES:
        assert client.get(address(name, rows)).url.startswith("/login/")
    client.force_login(django_user_model.objects.create_user("stranger", is_staff=True))
    for name in ROUTES:
        for send in (client.get, client.post):
            assert send(address(name, rows)).status_code == 404
    for user, role in [(viewer, Role.VIEWER), (editor, Role.EDITOR), (lead, Role.LEAD)]:
        client.force_login(user)
        for name, (_, reading, posting) in ROUTES.items():
            got, posted = (send(address(name, rows)) for send in (client.get, client.post))
            if role.covers(Role(reading or posting)):
                assert got.status_code in ((200, 302) if reading else (405,)), (name, role)
                assert HOSTILE not in got.text
            else:
                assert got.status_code == 403, (name, role)
            allowed = (200, 302, 400) if role.covers(Role(posting)) else (403,)
            assert posted.status_code in allowed, (name, role)


def test_another_projects_ids_are_of_no_use(client, project, fill, lead):
    other = projects.create(lead, "Diaries")
    ours, theirs = fill(project), fill(other)
    client.force_login(lead)
    entity, mention, before = theirs["entity"], theirs["mention"], other.batches.count()
    split = address("entity-split", ours)
    own_line = f"{ours['entity'].mentions.first().pk}:1"
    attempts = [
        *(
            (address(name, theirs), {})
            for name in ROUTES
            if ROUTES[name][0] not in (None, "invitation")
        ),
        *((f"/p/letters/history/?{n}={theirs[n].pk}", {}) for n in ("batch", "mention", "entity")),
        (f"/p/letters/history/?document={mention.document_id}", {}),
        (f"/p/letters/history/undo/?batch={theirs['batch'].pk}", {}),
        (f"{address('entity-merge', ours)}?other={entity.pk}", {"keep": entity.pk}),
        (split, {"mention": f"{mention.pk}:1", "label": "a"}),
        (split, {"mention": own_line, "target": entity.pk}),
        (address("quality-opinion", ours), {"key": entity.key}),
        (
            address("quality-adjudication", ours),
            {"pk": theirs["given"].pk, "ruling": "first", "revision": 1},
        ),
    ]
    for path, form in attempts:
        assert client.post(path, form).status_code in (400, 404), path
    client.post(address("team-withdraw", theirs))
    client.post(address("team-assign", ours), {"document": mention.document_id, "username": "lead"})
    client.post(f"/p/letters/history/undo/?decision={theirs['batch'].decisions.get().pk}")
    assert other.invitations.exists() and not other.documents.exclude(assignee=None).exists()
    assert other.batches.count() == before and other.mentions.get(pk=mention.pk).entity


def test_the_number_of_queries_does_not_grow(client, project, fill, lead):
    client.force_login(lead)

    def counts(rows):
        for path in pages(project, rows):
            client.get(path)
            with CaptureQueriesContext(connection) as queries:
                assert client.get(path).status_code == 200, path
            yield len(queries)

    few = list(counts(fill(project)))
    fill(project)
    assert all(now <= then for now, then in zip(counts(fill(project)), few, strict=True))


@pytest.mark.django_db(transaction=True)
def test_the_pages_are_accessible_and_answer_to_keys(
    browser, live_server, client, project, fill, lead
):
    rows = fill(project)
    page = logged_in_page(browser, live_server, client, lead)
    repeats = {address(name, rows) for name in ALIKE}
    for path in ["/login/", "/account/", *(p for p in pages(project, rows) if p not in repeats)]:
        assert page.goto(path).ok
        assert_accessible(page)

    page.goto(address("register-identify", rows))
    with page.expect_navigation():
        page.keyboard.type("1n")
    assert project.entities.get(pk=rows["entity"].pk).qid == "Q2"
    page.goto(address("quality-opinion", rows))
    with page.expect_navigation():
        page.keyboard.press("i")
    assert double_review.of_project(project).get(pk=rows["opinion"].pk).state == "unidentifiable"
    assert not page.faults
