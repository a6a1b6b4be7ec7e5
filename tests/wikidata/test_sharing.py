"""Copies of the knowledge base follow the database, whatever happens to either."""

import sqlite3
from contextlib import closing

import pytest

from annotations.models.shared import CacheEntry, KnowledgeUpdate, ModelFile
from annotations.services.knowledge import sharing
from annotations.services.knowledge.base import knowledge_base, vectors
from annotations.services.knowledge.cache import cache
from annotations.services.suggestions import versions
from linking.kb.overlay import Change
from linking.records import Entity
from tests.wikidata.conftest import fetch

ROME, PARIS = Entity("Q220", "Roma"), Entity("Q90", "Parigi")


def test_a_lost_knowledge_base_comes_back_without_a_request(live, settings, tmp_path):
    fetch("Roma")
    sharing.publish([Change("Q5000", target="Q220"), Change("Q777")])
    sent, settings.DELICATE_KB = len(live.requests), tmp_path / "new"
    fetch("Roma")
    kb = knowledge_base()
    assert kb.get(["Q5000"])["Q5000"].label == "Roma" and kb.deletions(["Q777"])
    assert len(live.requests) == sent


def test_a_number_that_a_restore_reuses_is_not_taken_for_seen(db, settings, tmp_path):
    first = settings.DELICATE_KB
    sharing.publish([Change(ROME.id, ROME)])
    number = KnowledgeUpdate.objects.get().pk
    KnowledgeUpdate.objects.all().delete()
    settings.DELICATE_KB = tmp_path / "other"
    sharing.publish([Change(PARIS.id, PARIS)])
    KnowledgeUpdate.objects.update(id=number)
    settings.DELICATE_KB = first
    sharing.catch_up()
    assert knowledge_base().get(["Q90"])


def test_every_machine_that_links_encodes_what_arrives(db, settings, tmp_path):
    sharing.publish([Change(ROME.id, ROME)])
    sharing.encode()
    identity, settings.DELICATE_KB = sharing.encoder_in_use(), tmp_path / "other"
    assert identity and sharing.encoder_in_use() == identity, "or each would rescore the other's"
    sharing.prepare_for_linking()
    assert (vectors().done, vectors().finished) == (1, True)


def test_what_the_first_release_fetched_is_shared_and_not_asked_again(live, settings, tmp_path):
    knowledge_base().add([ROME])
    with closing(sqlite3.connect(settings.DELICATE_KB / "wikidata-1.sqlite3")) as old, old:
        old.execute("CREATE TABLE answers (shelf TEXT, key TEXT, value BLOB, stored REAL)")
        old.execute("INSERT INTO answers VALUES ('names it', 'roma', ?, 0)", [b"true"])
    sharing.maintain()
    sharing.maintain()
    settings.DELICATE_KB = tmp_path / "other"
    fetch("Roma")
    assert knowledge_base().get(["Q220"]) and not live.requests
    assert KnowledgeUpdate.objects.count() == 1


@pytest.mark.parametrize("released", [False, True])
def test_a_model_reaches_another_home(project, settings, tmp_path, released):
    version = versions.add(project, versions.Kind.RANKER, versions.ranker(project).save, reason="")
    content = version.path.read_bytes()
    if released:
        ModelFile.objects.all().delete()
        sharing.maintain()
    settings.DELICATE_HOME = tmp_path / "other"
    assert project.model_versions.get().path.read_bytes() == content


def test_expired_answers_are_pruned(db, later):
    cache.put("shelf", {"brief": 1}, 10)
    cache.put("shelf", {"lasting": 2})
    later(11)
    assert cache.get("shelf", ["brief", "lasting"]) == {"lasting": 2}
    sharing.maintain()
    assert CacheEntry.objects.count() == 1
