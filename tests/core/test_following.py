"""Suggestions, and the memory that a worker holds, follow every kind of change."""

import pytest

from annotations.models import ModelVersion
from annotations.services.imports import importing
from annotations.services.learning import engine, scoring
from annotations.services.register import register
from annotations.services.suggestions import corpus, freshness, versions
from annotations.services.team import activity
from linking.candidates.memory import ANY

TEI = '<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><body>{}</body></text></TEI>'
LETTER = "<p>Ieri sera dopo la cena è partito per la campagna {} con il primo treno.</p>"


@pytest.fixture
def take(project, tmp_path):
    def take(name, body):
        (tmp_path / name).write_text(TEI.format(body))
        importing.import_paths(None, project, [tmp_path / name], replace=True)

    return take


@pytest.fixture
def mention(project, take):
    take("a.xml", LETTER.format("<persName>Zebedeo</persName>"))
    scoring.score_all(project)
    return project.mentions.get()


def offered(mention):
    scoring.score_all(mention.project)
    mention.refresh_from_db()
    return [candidate["id"] for candidate in mention.suggestion.candidates]


def test_a_new_entry_is_offered_until_it_is_taken_back(project, mention):
    entry = register.create(None, project, {"label": "The gardener", "aliases": ["Zebedeo"]})
    assert offered(mention) == [entry.key]
    activity.undo_selection(None, project, activity.Selection(batch=corpus.last_batch(project)))
    assert offered(mention) == []
    project.refresh_from_db()
    assert not freshness.is_behind(project)


def test_an_entry_that_was_merged_away_is_forgotten(project, mention):
    twin, kept = (register.create(None, project, {"label": "Zebedeo"}) for _ in range(2))
    assert set(offered(mention)) == {twin.key, kept.key}
    register.merge(None, project, twin, kept)
    assert offered(mention) == [kept.key]


def test_the_memory_has_a_register_that_was_imported_alone(project, take):
    register.create(None, project, {"label": "Anna"})
    engine.memory(project)
    take(
        "people.xml",
        '<listPerson><person xml:id="z"><persName>Zebedeo</persName></person></listPerson>',
    )
    assert {entry.label for entry in engine.memory(project).register.entries.values()} == {
        "Anna",
        "Zebedeo",
    }


def test_the_memory_drops_a_link_that_has_left_the_text(project, take):
    take(
        "a.xml",
        LETTER.format('<persName ref="http://www.wikidata.org/entity/Q7317">Verdi</persName>'),
    )
    assert engine.memory(project).counts(ANY, "") == {"Q7317": 1}
    take("a.xml", LETTER.format("lui"))
    assert engine.memory(project).counts(ANY, "") == {}


def test_a_correspondent_follows_its_entry(project, mention):
    entry = register.create(None, project, {"label": "Anna"})
    project.documents.update(correspondents=[entry.key, "Pietro"])
    register.identify(None, project, entry, "Q7317")
    [loaded] = corpus.load(project.documents.all())
    assert loaded.record.correspondents == ("Q7317", "Pietro")


def test_a_model_that_arrives_during_the_first_scoring_has_its_turn(project, take, monkeypatch):
    take("a.xml", LETTER.format("<persName>Zebedeo</persName>"))
    kind, memory = ModelVersion.Kind.RANKER, engine.memory
    version = versions.add(project, kind, versions.ranker(project).save, reason="")

    def overtaken(project):
        monkeypatch.setattr(engine, "memory", memory)
        versions.activate(None, project, kind, version)
        freshness.catch_up(project)
        return memory(project)

    monkeypatch.setattr(engine, "memory", overtaken)
    scoring.score_all(project)
    assert project.mentions.get().suggestion.model == version
