import gzip

import orjson
import pytest
from django.db import connection

from annotations.models import Decision, Job, ModelVersion, State
from annotations.services.history import undo
from annotations.services.imports import importing
from annotations.services.jobs import jobs, kinds, runner
from annotations.services.knowledge.base import knowledge_base, vectors
from annotations.services.learning import detecting, scoring, training
from annotations.services.projects import demo, projects, upkeep
from annotations.services.review import decisions, marking
from annotations.services.review.decisions import Answer
from annotations.services.suggestions import corpus, freshness, suggestions, versions
from linking import records
from linking.dense.state import DEFAULT, vector_folder


def link(user, mention, key, **more):
    answer = Answer(State.LINKED, key, **more)
    return decisions.decide(user, mention.project, {mention.pk: mention.revision}, answer)


def offer(mention):
    mention.refresh_from_db()
    return suggestions.offers(mention.project, [mention])[mention.pk]


def accept_all(user, project):
    for mention in project.mentions.filter(state=State.OPEN).exclude(suggested="NIL"):
        link(user, mention, mention.suggested)


def test_the_demonstration_tells_namesakes_apart_by_date(db):
    demo.create()
    demo.create()
    runner.drain("suggest", "score")
    mentions = projects.find(demo.NAME).mentions
    monti = {m.suggested for m in mentions.filter(surface="Monti")}
    amendola = {m.suggested for m in mentions.filter(surface="Amendola", document__year=1924)}
    later = offer(mentions.get(surface="Amendola", document__year=1978))
    assert (monti, amendola, later.best.id) == ({"Q723643"}, {"Q1345358"}, "Q939831")
    assert later.provisional
    assert later.none + sum(c.probability for c in later.candidates) == pytest.approx(1)


def test_accepting_a_namesake_of_another_time_changes_nothing(db):
    demo.create()
    project = projects.find(demo.NAME)
    scoring.score_all(project)
    earlier, later = (
        project.mentions.filter(surface="Amendola", document__year=year).first()
        for year in (1924, 1978)
    )
    link(None, earlier, earlier.suggested)
    assert offer(later).best.id == "Q939831"
    scoring.score_all(project)
    assert offer(later).best.id == "Q939831"


def test_the_demonstration_agrees_with_wikidata(shared_data):
    ours = {item.id: item for item in demo.items()}
    with gzip.open(shared_data / "kb" / "entities.jsonl.gz") as lines:
        pairs = [
            (ours[item["id"]], item) for item in map(orjson.loads, lines) if item["id"] in ours
        ]
    assert len(pairs) == len(ours) >= 150
    for our, their in pairs:
        assert our.label.lower() == their["label"].lower()
        for a, b in [(our.date, their["date"]), (our.end_date, their["end_date"])]:
            # Wikidata dates a work from its writing; we, from its first performance.
            slack = 5 if our.types == ("WORK",) else 1
            assert not (a and b) or abs(records.year_of(a) - records.year_of(b)) <= slack, our


def test_a_decision_helps_the_next_identical_name_before_any_worker_runs(samples, editor):
    first, second = samples.mentions.filter(surface="Verdi")
    done = link(editor, first, "", label="Verdi the gardener")
    assert offer(second).best.label == "Verdi the gardener"
    undo.undo(editor, samples, done.batch.decisions.all())
    assert offer(second).best.id == "Q7317"


def test_the_worker_then_scores_the_name_again_with_that_decision(samples, editor):
    first, second = samples.mentions.filter(surface="Verdi")
    link(editor, first, "", label="Verdi the gardener")
    runner.drain("suggest", "score")
    second.refresh_from_db()
    assert "Verdi the gardener" in [c["label"] for c in second.suggestion.candidates]
    assert not freshness.stale(samples).exists()


def test_rejecting_a_candidate_leaves_the_mention_open_and_offers_the_next(samples, editor):
    mention = samples.mentions.filter(surface="Monti").first()
    decisions.reject(editor, samples, {mention.pk: 0}, "Q723643")
    scoring.score_all(samples)
    assert [c.id for c in offer(mention).candidates if c.id in ("Q723643", "Q47904")] == ["Q47904"]
    assert mention.state == State.OPEN


def test_beat_retrains_when_enough_is_new_and_a_lead_can_roll_back(samples, lead):
    upkeep.schedule()
    assert not samples.jobs.filter(kind="retrain").exists()
    accept_all(lead, samples)
    upkeep.schedule()
    runner.drain("retrain")
    version = samples.model_versions.get(kind="ranker")
    assert version.metrics["decisions"] > 100
    assert not upkeep.retraining_is_due(samples)
    versions.activate(lead, samples, ModelVersion.Kind.RANKER, version)
    undo.undo(lead, samples, Decision.objects.filter(mention__surface="Moro"))
    runner.drain("suggest", "score")
    assert {m.suggestion.model for m in samples.mentions.filter(surface="Moro")} == {version}
    versions.activate(lead, samples, ModelVersion.Kind.RANKER, None)
    runner.drain("suggest", "score")
    assert {m.suggestion.model for m in samples.mentions.filter(surface="Moro")} == {None}


@pytest.mark.parametrize(("listed", "least", "most"), [(True, 0.9, 1), (False, 0, 0.5)])
def test_training_may_search_a_list_but_not_entries_made_for_mentions(db, listed, least, most):
    demo.create()
    project = projects.find(demo.NAME)
    scoring.score_all(project)
    accept_all(None, project)
    project.entities.update(listed=listed)
    training.retrain_ranker(project)
    assert least <= project.model_versions.get().metrics["accuracy"] <= most


def test_automatic_links_never_train(samples, lead):
    accept_all(lead, samples)
    samples.mentions.exclude(surface="Moro").update(status="automatic")
    learned = [m.answer for d in corpus.decided_documents(samples) for m in d.mentions if m.answer]
    assert learned == ["Q171834"] * 2


def test_a_corrupt_model_is_reported_review_goes_on_and_retraining_heals_it(samples, lead):
    kind = ModelVersion.Kind.RANKER
    broken = versions.add(samples, kind, lambda path: path.write_bytes(b"PK junk"), reason="")
    versions.activate(lead, samples, kind, broken)
    runner.drain("suggest", "score")
    assert broken.file in samples.jobs.filter(status="failed").first().error
    assert link(lead, samples.mentions.first(), "Q83362").changed
    training.retrain_ranker(samples)
    assert scoring.score_all(samples) > 100


def test_a_failed_model_download_is_reported_and_names_are_linked_without(samples, settings):
    settings.DELICATE_ENCODER = str(settings.DELICATE_HOME / "no-such-encoder")
    job = jobs.enqueue(kinds.Vectors())
    runner.drain("vectors")
    job.refresh_from_db()
    assert job.status == Job.Status.FAILED
    assert "no-such-encoder" in job.error
    freshness.mark_stale(samples.mentions.all())
    assert scoring.score_all(samples) == samples.mentions.count()


def test_vectors_of_another_checksum_are_built_again_unasked(samples):
    upkeep.schedule()
    assert not Job.objects.filter(kind="vectors").exists()
    vector_folder(knowledge_base().path, DEFAULT, "another space", "another identity")
    upkeep.schedule()
    runner.drain("vectors")
    assert vectors().finished
    assert vectors().done == knowledge_base().state().entities > 0


@pytest.mark.django_db(transaction=True)
def test_a_full_database_says_so_and_loses_nothing(samples, editor, client):
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite can be given a size")
    client.force_login(editor)
    seen = [{"id": mention.pk, "revision": 0} for mention in samples.mentions.all()]
    body = {"mentions": seen, "state": "asked", "comment": "?" * 2000}
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA max_page_count = 1")
        try:
            reply = client.post("/api/projects/letters/mentions/decide/", body, "application/json")
        finally:
            cursor.execute("PRAGMA max_page_count = 1000000000")
    assert (reply.status_code, reply.json()["detail"][:16]) == (503, "The disk is full")
    assert not Decision.objects.exists()
    assert client.post("/api/projects/letters/mentions/decide/", body, "application/json").json()[
        "changed"
    ]


def test_another_knowledge_base_remakes_suggestions_and_keeps_decisions(samples, editor):
    from linking.kb import build

    decided = link(editor, samples.mentions.filter(surface="Moro").first(), "Q171834").changed[0]
    scoring.score_all(samples)
    build(knowledge_base().path, [records.Entity("Q5", "Qualcuno")])
    assert scoring.score_all(samples) == samples.mentions.count() - 1
    assert samples.mentions.get(pk=decided.pk).entity.qid == "Q171834"


def test_detection_proposes_once_and_leaves_what_editors_have_touched(project, editor, tmp_path):
    (tmp_path / "a.txt").write_text(
        "Ieri Aldo Moro è partito da Roma per Milano con Giuseppe Verdi."
    )
    importing.import_paths(None, project, [tmp_path / "a.txt"])
    assert detecting.detect_all(project) >= 3
    roma = project.mentions.get(surface="Roma")
    decisions.decide(editor, project, {roma.pk: 0}, Answer(State.NOT_NAME))
    marking.add(editor, project.documents.get(), (0, 4), "WORK")
    before = set(project.mentions.values_list("pk", "state"))
    project.documents.update(detected=False)
    assert detecting.detect_all(project) == 0
    assert set(project.mentions.values_list("pk", "state")) == before
