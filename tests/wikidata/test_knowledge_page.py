import pytest
from django.urls import reverse

from annotations.services.knowledge import wikidata
from tests.support.stand_in import Reply


@pytest.fixture
def operator(client, lead):
    lead.is_staff = True
    lead.save()
    client.force_login(lead)


def test_it_says_that_there_is_none_and_how_to_get_one(client, viewer):
    assert client.get(reverse("knowledge")).status_code == 302
    client.force_login(viewer)
    page = client.get(reverse("knowledge")).text
    for words in ("no knowledge base yet", "Live Wikidata", "build_kb", "use_published_models"):
        assert words in page
    assert 'name="contact"' not in page


def test_only_the_operator_sets_the_contact(server, client, lead):
    client.force_login(lead)
    response = client.post(reverse("knowledge-contact"), {"contact": "lead@example.org"})
    assert response.status_code == 403 and not wikidata.is_on()


def test_the_operator_switches_on_and_off(server, client, operator, names, work):
    names("Roma")
    client.post(reverse("knowledge-contact"), {"contact": " lead@example.org "})
    assert wikidata.contact() == "lead@example.org"
    work()
    assert "no knowledge base yet" not in client.get(reverse("knowledge")).text
    client.post(reverse("knowledge-contact"))
    assert not wikidata.is_on()


@pytest.mark.parametrize(
    "contact", ["lead", "a@example.org\r\nX: y", "https://example.org/(x)", "ü@example.org"]
)
def test_a_contact_that_cannot_go_into_a_header_is_refused(server, client, operator, contact):
    response = client.post(reverse("knowledge-contact"), {"contact": contact})
    assert response.status_code == 400 and "cannot be the contact" in response.text
    assert not wikidata.is_on()


def test_an_outage_is_shown(live, client, editor, project, names, work):
    live.script.append(Reply(status=429, headers={"Retry-After": "90"}))
    names("Roma")
    wikidata.request_names(project)
    work()
    client.force_login(editor)
    assert "asked for fewer requests" in client.get(reverse("knowledge-activity")).text


def test_only_a_lead_refreshes(live, client, project, editor, lead, work):
    project.entities.create(label="Gone", qid="Q777")
    url = reverse("wikidata-refresh", args=[project.slug])
    client.force_login(editor)
    assert client.post(url).status_code == 403
    client.force_login(lead)
    client.post(url)
    work()
    assert "1 checked, 0 merged, 1 deleted" in client.get(reverse("knowledge")).text
