import random
import re

import pytest
from django.urls import reverse
from sklearn.metrics import cohen_kappa_score

from annotations.models import AuditPassage, Mention
from annotations.services.jobs import runner
from annotations.services.quality import audit, audit_report, automatic, double_review, estimates
from annotations.services.register import register
from annotations.services.suggestions import corpus
from annotations.services.team import activity
from linking.errors import DelicateError

pytestmark = pytest.mark.usefixtures("items")


def test_kappa_agrees_with_scikit_learn():
    chance = random.Random(0)
    firsts = chance.choices("aaabbc", k=60)
    seconds = [a if chance.random() < 0.7 else chance.choice("abd") for a in firsts]
    pairs = list(zip(firsts, seconds, strict=True))
    assert estimates.kappa(pairs) == pytest.approx(cohen_kappa_score(firsts, seconds))
    assert estimates.kappa([("a", "a")]) is None


def test_intervals_cover_the_truth_when_errors_cluster():
    chance = random.Random(0)
    edition = []
    for _ in range(3000):
        size, risk = chance.randint(5, 40), chance.choices([0.02, 0.4], [85, 15])[0]
        edition.append((sum(chance.random() > risk for _ in range(size)), size))
    truth = sum(right for right, _ in edition) / sum(size for _, size in edition)
    clustered = independent = 0
    for _ in range(200):
        sample = chance.sample(edition, 50)
        ours = estimates.proportion(sample)
        naive = estimates.proportion(
            [(n < right, 1) for right, size in sample for n in range(size)]
        )
        clustered += ours.low <= truth <= ours.high
        independent += naive.low <= truth <= naive.high
    assert clustered >= 184 and independent < 150


def test_the_second_editor_sees_the_same_page_whatever_the_first_answered(
    client, project, lead, editor, write, decide, suggest
):
    client.force_login(lead)
    pages = set()
    for answer in [{"key": "Q1"}, {"key": "Q2"}, {"state": "nil"}, {"key": "Q3"}]:
        mentions = write("Scrisse ad [Amendola].")
        suggest(mentions, Q1=0.6, Q2=0.3)
        mentions[0].key = f"amendola {mentions[0].pk}"
        mentions[0].save(update_fields=["key"])
        decide(editor, mentions, **answer)
        opinion = double_review.draw(lead, project, 5).opinions.get()
        page = client.get(reverse("quality-opinion", args=[project.slug, opinion.pk])).text
        assert "Giorgio Amendola" in page and "editor1" not in page
        pages.add(re.sub(r"\w{64}|opinions/\d+|Letter \d+|\d+(<[^>]*>)? waiting", "", page))
    assert len(pages) == 1


def test_a_disagreement_is_adjudicated_without_improving_the_figures(
    project, lead, editor, member, write, decide, answers
):
    second = member("editor2", "editor")
    mentions = write("[a] [b] [c] [d]")
    decide(editor, mentions[:3], "Q1")
    decide(editor, mentions[3:], state="nil")
    double_review.draw(lead, project, 10)
    opinions = list(double_review.waiting_for(second, project).order_by("first__mention"))
    assert not double_review.waiting_for(editor, project).exists()
    with pytest.raises(DelicateError, match="not yours"):
        double_review.give(editor, project, opinions[0].pk, "nil")
    given = [("linked", "Q1"), ("linked", "q2"), ("not_name",), ("nil",)]
    for opinion, answer in zip(opinions, given, strict=True):
        double_review.give(second, project, opinion.pk, *answer)
    assert answers(mentions) == ["Q1", "Q1", "Q1", "nil"] and project.entities.count() == 1

    with pytest.raises(DelicateError, match="just changed"):
        double_review.rule(lead, project, opinions[1].pk, "second", revision=0)
    double_review.rule(lead, project, opinions[1].pk, "second", revision=1)
    double_review.rule(lead, project, opinions[2].pk, "first", revision=1)
    assert answers(mentions) == ["Q1", "Q2", "Q1", "nil"]
    overall = double_review.agreement(project)[0]
    assert (overall.observed.value, overall.kappa) == (0.5, pytest.approx(1 / 3))


def test_automatic_acceptance_does_what_was_shown_and_is_undone_as_a_whole(
    project, lead, write, suggest, answers, monkeypatch
):
    monkeypatch.setattr(automatic, "CHUNK", 2)
    mentions = write("[a] [b] [c] [d] [e] [f] [g] [h] [i]")
    suggest(mentions[:4], Q1=0.99)
    suggest(mentions[4:5], Q2=0.95)
    suggest(mentions[5:6], Q2=0.7)
    suggest(mentions[6:7])
    suggest(mentions[7:8], **{register.create(lead, project, {"label": "A servant"}).key: 0.999})
    suggest(mentions[8:], Q3=0.999)
    Mention.objects.filter(pk=mentions[8].pk).update(origin="detector")

    plan = automatic.plan(project, 0.98)
    assert (plan.links, plan.expected_errors) == (5, pytest.approx(0.09))
    assert automatic.plan(project, 0.98, detected=True).links == 6
    with pytest.raises(DelicateError, match="have changed"):
        automatic.start(lead, project, 0.98, at_most=4)
    automatic.start(lead, project, 0.98, at_most=5)
    runner.drain("auto_accept")
    assert answers(mentions) == ["Q1"] * 4 + ["Q2"] + ["open"] * 4
    assert project.mentions.filter(status="automatic").count() == 5
    assert not any(m.answer for d in corpus.decided_documents(project) for m in d.mentions)

    run = project.batches.get(kind="automatic")
    activity.undo_selection(lead, project, activity.Selection(batch=run.pk))
    assert set(answers(mentions)) == {"open"}


def test_automatic_acceptance_yields_to_a_fresh_decision_on_the_name(
    project, lead, write, suggest, decide, answers
):
    mentions = write("[Amendola] [Amendola] [Roma]")
    suggest(mentions[:2], Q1=0.99)
    suggest(mentions[2:], Q3=0.99)
    automatic.start(lead, project, 0.98)
    decide(lead, mentions[:1], "Q2")
    runner.drain("auto_accept")
    assert answers(mentions) == ["Q2", "open", "Q3"]


def test_provisional_probabilities_accept_nothing(client, project, lead, write, suggest):
    suggest(write("[a]"), provisional=True, Q1=0.999)
    client.force_login(lead)
    assert "provisional" in client.get("/p/letters/quality/automatic/").text
    with pytest.raises(DelicateError, match="provisional"):
        automatic.start(lead, project, 0.98)


def test_the_figures_follow_the_papers_table(project):
    sample = project.samples.create(kind="audit", population=9)
    sample.passages.create(part=1, parts=1, read_at="2020-01-01T00:00Z")
    sample.passages.create(part=1, parts=1, document=project.documents.create())
    for counts, published in [
        ((403, 13, 10), [96.8, 94.4, 95.6]),
        ((215, 18, 64), [91.6, 70.6, 79.8]),
    ]:
        AuditPassage.objects.update(
            **dict(zip(["annotations", "wrong", "missing"], counts, strict=True))
        )
        report = audit_report.report(sample)
        ours = [report.precision.value, report.recall.value, report.f1]
        assert [round(100 * value, 1) for value in ours] == published
        assert not report.statement


def test_an_audit_ends_in_a_statement_of_who_checked_what(project, lead, editor, write, decide):
    for _ in range(4):
        mentions = write("[Amendola] a [Roma] con [Bruto] e Cesare")
        decide(editor, mentions[:2], "Q1")
    sample = audit.draw(lead, project, 3)
    for reader, reading in zip([lead, lead, editor], sample.passages.all(), strict=True):
        sheet = audit.content_of(reading)
        faulty = [mention.pk for mention in sheet.mentions[1:]]
        with pytest.raises(DelicateError, match="“Cassio” is not in this text"):
            audit.record(reader, project, reading.pk, sheet.fingerprint, faulty, ["Cassio"])
        with pytest.raises(DelicateError, match="changed while"):
            audit.record(reader, project, reading.pk, "earlier", faulty, [])
        audit.record(reader, project, reading.pk, sheet.fingerprint, faulty, ["cesare", ""])
    statement = audit_report.report(sample).statement
    for words in [
        "8 were validated by editor1 (8)",
        "editor1 and lead read in full a random sample of 3 of its 4 documents",
        "3 of 6 annotations wrong and 6 missing",
        "precision of 50.0% (95% confidence interval",
        "recall of 25.0%",
        "2 were checked by the person who validated them",
    ]:
        assert words in statement


def test_the_parts_of_a_long_document_hold_each_name_once(
    project, lead, write, decide, monkeypatch
):
    monkeypatch.setattr(audit, "PART_LENGTH", 17)
    mentions = write("𝔄 a [Giovanni Amendola] e " * 5)
    decide(lead, mentions, "Q1")
    sheets = [audit.content_of(r) for r in audit.draw(lead, project, 99).passages.order_by("part")]
    assert len(sheets) > 5
    assert [mention for sheet in sheets for mention in sheet.mentions] == mentions
    for sheet in sheets:
        for m in sheet.mentions:
            assert sheet.text[m.start - sheet.start : m.end - sheet.start] == m.surface
