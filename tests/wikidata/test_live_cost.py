"""Which names are asked about, and in how many requests."""

import io

import pytest
from django.core.management import call_command

from annotations.models import Job
from annotations.services.authorities import fetching, open_names
from annotations.services.jobs import runner
from annotations.services.knowledge import wikidata
from annotations.services.knowledge.base import knowledge_base
from annotations.services.projects import overview
from annotations.services.review import decisions
from annotations.services.review.decisions import Answer
from linking.records import Entity
from linking.wikidata.lookups import Name

TOWNS = [Entity(f"Q{1000 + n}", f"Borgo{n}", types=("LOC",), sitelinks=9) for n in range(120)]


@pytest.fixture
def ask(live, project, work):
    def run():
        live.requests.clear()
        wikidata.request_names(project)
        work()
        return live.searched()

    return run


@pytest.mark.parametrize("items", [TOWNS])
def test_titles_settle_fifty_names_in_a_request(live, project, names, ask):
    names(*(town.label for town in TOWNS))
    project.mentions.update(type="LOC", stale=0)
    assert ask() == []
    assert knowledge_base().state().entities == 120
    assert len(live.requests) == 3 + 3 + 2, "titles, items, and two levels of classes"
    assert not project.mentions.filter(stale=0).exists()


@pytest.mark.parametrize(
    ("name", "searched"),
    [
        (Name("Roma", ("LOC",)), []),
        (Name("Giacomo Leopardi", (), 1830), []),
        (Name("Roma", ("WORK",)), ["roma"]),
        (Name("Roma"), ["roma"]),
        (Name("Giacomo Leopardi", ("PER",), 1750), ["giacomo leopardi"]),
        (Name("Roma|Parigi", ("LOC",)), ["roma parigi"]),
        (Name("G. Leopardi", ("PER",)), ["leopardi"]),
        (Name("Giacomo Leop.", ("PER",)), ["Giacomo Leop"]),
    ],
)
def test_a_name_is_searched_once_unless_its_article_fits(live, name, searched):
    fetching.fetch_and_wait({"key": name}, "it")
    assert live.searched() == searched
    assert knowledge_base().state().entities == ("|" not in name.spelling)


def test_a_language_without_a_wikipedia_is_searched(live):
    live.language = "grc"
    fetching.fetch_and_wait({"roma": Name("Roma", ("LOC",))}, "grc")
    assert live.searched() == ["roma"] and knowledge_base().get(["Q220"])


def test_the_register_and_earlier_decisions_answer_their_names(
    project, editor, names, ask, monkeypatch
):
    monkeypatch.setattr(open_names, "TRAINING_NAMES", 0)
    project.entities.create(label="Alighieri", aliases=["Dante"], not_in_wikidata=True)
    (earlier,) = names("Roma")
    decisions.decide(editor, project, {earlier.pk: earlier.revision}, Answer("nil"))
    names("Dante", "Roma", "Parigi")
    assert ask() == ["parigi"]
    assert not wikidata.is_awaited("Dante", "it")
    (other,) = names("Roma")
    decisions.decide(editor, project, {other.pk: other.revision}, Answer("linked", "Q220"))
    assert ask() == ["roma"], "the decisions now disagree"


@pytest.mark.parametrize(
    ("surface", "probability", "searched"),
    [
        ("Dantes", 0.95, []),
        ("Dantes", 0.6, ["dantes"]),
        ("Dante", 0.6, []),
        ("Dante", 0.1, ["dante"]),
    ],
)
def test_the_linkers_confidence_counts(project, names, ask, surface, probability, searched):
    entry = project.entities.create(label="Dante", not_in_wikidata=True)
    names(surface)
    project.mentions.update(suggested=entry.key, probability=probability, stale=0)
    assert ask() == searched


def test_a_large_register_is_looked_up_a_little_ahead_of_its_editors(project, ask, monkeypatch):
    monkeypatch.setattr(open_names, "ENTRIES_AHEAD", 2)
    for label in ("Aldo", "Bice", "Carlo"):
        project.entities.create(label=label)
    assert ask() == ["aldo", "bice"]
    project.entities.filter(label="Aldo").update(not_in_wikidata=True)
    assert ask() == ["carlo"]


def test_a_sample_of_linked_names_comes_last_for_retraining(project, names, ask, monkeypatch):
    monkeypatch.setattr(open_names, "TRAINING_NAMES", 1)
    names("Roma", "Urbe", "Parigi")
    rome = project.entities.create(label="Roma", qid="Q220")
    project.mentions.exclude(key="parigi").update(state="linked", status="imported", entity=rome)
    assert ask() == ["parigi", "roma"]


def test_the_time_left_is_shown(live, project, names, settings, monkeypatch):
    settings.DELICATE_WIKIDATA_RATE = 2
    names(*(f"Nome{n}" for n in range(30)))
    wikidata.request_names(project)
    runner.step(runner.claim(Job.objects.filter(kind="fetch_names")))
    shown = [job for job in overview.activity(project).running if job["kind"] == "fetch_names"]
    assert [(job["stage"], job["total"]) for job in shown] == [("About 15 minutes left", 30)]


def test_the_estimate_follows_the_measured_pace(settings):
    settings.DELICATE_WIKIDATA_RATE = 150
    assert fetching.time_left(4000, 0, 0) == "About 27 minutes left"
    assert fetching.time_left(3600, 900, 1960) == "About 2.0 hours left"


def test_a_name_is_asked_in_its_letters_language(live, project, names, ask):
    names("Parigi")
    for surface, language in (("Roma", "fr"), ("Dante", "zzz")):
        (mention,) = names(surface)
        project.documents.filter(pk=mention.document_id).update(language=language)
    ask()
    asked = {request["srsearch"].split()[0]: request["uselang"] for request in live.asked("query")}
    assert asked == {"parigi": "it", "dante": "it", "roma": "fr"}


def test_forgetting_asks_afresh_and_updates_the_items(live, names, ask):
    names("Roma")
    assert (ask(), ask()) == (["roma"], [])
    live.entities["Q220"] = Entity("Q220", "Roma", date="-0753")
    call_command("wikidata", "forget", stdout=io.StringIO())
    assert ask() == ["roma"] and knowledge_base().get(["Q220"])["Q220"].date == "-0753"
