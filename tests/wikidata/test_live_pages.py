"""Wikidata as an editor meets it: from the desk's search and from the register."""

import re

import pytest
from django.urls import reverse

from annotations.services.jobs import runner


@pytest.fixture
def desk_search(live, work, client, project, editor):
    """What the search dialog shows of Wikidata, once a worker has answered."""
    client.force_login(editor)

    def search(query):
        page = client.get(reverse("review-search", args=[project.slug]), {"q": query}).text
        while asking := re.search(r'hx-get="([^"]*wikidata[^"]*)" hx-trigger="load', page):
            page = client.get(asking[1]).text
            work()
        return page

    return search


def choices(page):
    return re.findall(r'value="(link:\w+)"', page)


def test_a_hit_from_the_desks_search_is_linked(desk_search, project, names, answer):
    (mention,) = names("il poeta")
    (choice,) = choices(desk_search("Leopardi"))
    answer(mention, choice)
    entry = project.mentions.get().entity
    assert (entry.qid, entry.label, entry.date) == ("Q172599", "Giacomo Leopardi", "1798-06-29")


def test_the_desk_leads_from_a_merged_item_to_its_target(desk_search, live, project, names, answer):
    live.redirects["Q5000"] = "Q90"
    (mention,) = names("Lutezia")
    assert choices(desk_search("Q5000")) == ["link:Q90"]
    answer(mention, "link:Q5000")
    assert project.mentions.get().entity.qid == "Q90"


def test_the_desk_says_that_an_item_was_deleted(desk_search, live):
    del live.entities["Q220"]
    assert "no usable item Q220" in desk_search("Q220")
    again = desk_search("Q220")
    assert "deleted from Wikidata" in again and not choices(again)


def test_an_entry_finds_its_item_and_follows_it(live, work, client, project, lead):
    client.force_login(lead)
    entries = [project.entities.create(label=name, type="LOC") for name in ("Parigi", "Urbe")]
    paris, rome = (reverse("entity-identify", args=[project.slug, e.pk]) for e in entries)
    client.get(paris)
    work()
    runner.drain("suggest", "score_register")
    assert 'value="Q90"' in client.get(paris).text, "proposed"
    client.get(rome, {"query": "Roma"})
    work()
    assert 'value="Q220"' in client.get(rome, {"query": "Roma"}).text, "searched"
    client.post(paris, {"key": "Q90"})
    client.post(rome, {"key": "Q220"})

    live.redirects["Q90"] = "Q1048"
    del live.entities["Q220"]
    client.post(reverse("wikidata-refresh", args=[project.slug]))
    work()
    paris, rome = (client.get(reverse("entity", args=[project.slug, e.pk])).text for e in entries)
    assert "wiki/Q1048" in paris and "Q220 has been deleted from Wikidata" in rome
