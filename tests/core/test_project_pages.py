import re
from html import unescape

import pytest

from annotations.models import Project
from annotations.services.jobs import runner
from annotations.services.learning import training
from tests.accessibility import assert_accessible, logged_in_page
from tests.core.test_learning import accept_all

ROUTES = [
    ("get", "", "viewer"),
    ("get", "activity/", "viewer"),
    ("get", "model/", "viewer"),
    ("post", "model/", "lead"),
    ("post", "model/ranker/0/", "lead"),
    ("post", "suggest/", "lead"),
    ("get", "settings/", "lead"),
    ("post", "settings/", "lead"),
    ("post", "archive/", "lead"),
    ("post", "delete/", "lead"),
]


@pytest.mark.parametrize(("method", "path", "needed"), ROUTES)
def test_roles(client, lead, editor, viewer, django_user_model, method, path, needed):
    def status(user):
        client.force_login(user)
        return getattr(client, method)(f"/p/letters/{path}").status_code

    assert "login" in getattr(client, method)(f"/p/letters/{path}").url
    assert status(django_user_model.objects.create_user("stranger")) == 404
    assert {status(viewer), status(editor)} == ({403} if needed == "lead" else {200})
    assert status(lead) in (200, 302)


def test_only_the_operator_sees_health(client, lead):
    assert client.get("/healthz").status_code == 200
    client.force_login(lead)
    assert client.get("/health/").status_code == 403
    lead.is_staff = True
    lead.save()
    assert "No worker is serving the heavy queue" in client.get("/health/").text


def test_leads_start_and_delete_projects(client, lead, editor):
    client.force_login(editor)
    assert client.post("/", {"name": "Mine", "language": "it"}).status_code == 403
    client.force_login(lead)
    assert client.post("/", {"name": "<b>Briefe</b>", "language": "de"}).url == "/p/bbriefeb/"
    assert "&lt;b&gt;Briefe" in client.get("/").text
    assert "already a project" in client.post("/", {"name": "letters", "language": "it"}).text
    client.post("/p/bbriefeb/delete/", {"confirmation": "yes"})
    assert Project.objects.count() == 2
    client.post("/p/bbriefeb/delete/", {"confirmation": "bbriefeb"})
    assert Project.objects.get().name == "Letters"


def test_pages_are_accessible(browser, live_server, client, samples, lead):
    lead.is_staff = True
    lead.save()
    accept_all(lead, samples)
    training.retrain_ranker(samples)
    page = logged_in_page(browser, live_server, client, lead)
    for path in ("/", "/health/", "/p/letters/", "/p/letters/settings/", "/p/letters/model/"):
        page.goto(path)
        assert_accessible(page)
    assert page.locator("svg.chart").count() == 3
    assert not page.faults


def test_a_page_hears_of_a_job_that_ended_before_its_first_poll(client, project, lead):
    client.force_login(lead)
    page = client.post("/p/letters/archive/", follow=True).text
    runner.drain("archive")

    def poll(html):
        return client.get(unescape(re.search(r'hx-get="(/p/letters/activity/[^"]*)', html)[1]))

    first = poll(page)
    assert "jobs-finished" in first.headers["HX-Trigger"]
    assert "HX-Trigger" not in poll(first.text).headers
