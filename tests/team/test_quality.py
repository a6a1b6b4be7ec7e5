import random
import re

import pytest
from django.urls import reverse
from sklearn.metrics import cohen_kappa_score

from annotations.models import AuditPassage, DocumentVersion, Mention
from annotations.services.jobs import runner
from annotations.services.quality import audit, audit_report, automatic, double_review, estimates
from annotations.services.register import register
from annotations.services.suggestions import corpus, freshness
from annotations.services.team import activity
from linking.errors import DelicateError
from tests.api.test_rest import ROOT, as_user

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
        pages.add(re.sub(r"\w{64}|opinions/\d+|Letter \d+|\d+ waiting|>\d+<", "", page))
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
    suggest(mentions[7:8], **{register.create(lead, project, {"label": "A servant"}).key: 1})
    suggest(mentions[8:], Q3=0.999)
    Mention.objects.filter(pk=mentions[8].pk).update(origin="detector")

    plan = automatic.plan(project, 0.98)
    assert (plan.links, plan.expected_errors) == (6, pytest.approx(0.09))
    assert automatic.plan(project, 0.98, detected=True).links == 7
    with pytest.raises(DelicateError, match="have changed"):
        automatic.start(lead, project, 0.98, at_most=4)
    automatic.start(lead, project, 0.98, at_most=6)
    runner.drain("auto_accept")
    assert answers(mentions) == ["Q1"] * 4 + ["Q2", "open", "open", "A servant", "open"]
    assert project.mentions.filter(status="automatic").count() == 6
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
        faulty = [mention.id for mention in sheet.mentions[1:]]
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
    assert [name.id for sheet in sheets for name in sheet.mentions] == [m.pk for m in mentions]
    for sheet in sheets:
        for m in sheet.mentions:
            assert sheet.text[m.start - sheet.start : m.end - sheet.start] == m.surface


@pytest.fixture
def disagreement(project, lead, editor, member, write, decide):
    """editor1 has linked a name to Q1, and editor2 says that Wikidata lacks it."""
    mentions = write("[Amendola]")
    decide(editor, mentions, "Q1")
    opinion = double_review.draw(lead, project, 1).opinions.get()
    double_review.give(member("editor2", "editor"), project, opinion.pk, "nil")
    return opinion.pk, mentions


def take_back(lead, project, **chosen):
    return activity.undo_selection(lead, project, activity.Selection(**chosen)).batch


def test_adjudication_shows_a_second_opinion_that_is_no_link(client, lead, disagreement):
    client.force_login(lead)
    page = client.get("/p/letters/quality/adjudication/").text
    assert "Giovanni Amendola" in page and "Not in Wikidata" in page


def test_a_ruling_outlasts_an_undo_of_the_editors_work(project, lead, disagreement, answers):
    pk, mentions = disagreement
    double_review.rule(lead, project, pk, "first", revision=1)
    undone = take_back(lead, project, person="editor1")
    assert answers(mentions) == ["Q1"] and project.mentions.get().decision.author == "lead"
    assert double_review.agreement(project) == [] and not double_review.disagreements(project)
    take_back(lead, project, batch=undone)
    assert double_review.agreement(project)[0].pairs == 1


def test_undoing_a_ruling_opens_the_disagreement_again(project, lead, disagreement, answers):
    pk, mentions = disagreement
    double_review.rule(lead, project, pk, "second", revision=1)
    assert answers(mentions) == ["nil"] and not double_review.unsettled(project)
    take_back(lead, project, person="lead")
    assert answers(mentions) == ["Q1"] and double_review.unsettled(project).get().pk == pk
    double_review.rule(lead, project, pk, "neither", revision=3)
    assert answers(mentions) == ["open"] and not double_review.unsettled(project)


def test_a_withdrawn_answer_needs_no_second_opinion(project, lead, editor, write, decide):
    decide(editor, write("[a]"), "Q1")
    double_review.draw(lead, project, 1)
    take_back(lead, project, person="editor1")
    assert not double_review.waiting_for(lead, project)


@pytest.fixture
def houses(project):
    """Two entries of the edition's own register that share an item."""
    return [
        project.entities.create(label=f"House of {name}", qid="Q3", own_id=name, source="p.xml")
        for name in ("Commons", "Lords")
    ]


def test_second_opinions_compare_entries_and_not_their_items(
    project, lead, editor, write, decide, suggest, houses
):
    mentions = write("[House] [House] [Bruto]")
    suggest(mentions, Q3=0.9)
    decide(editor, mentions[:2], houses[1].key)
    decide(editor, mentions[2:], label="A servant")
    opinions = list(double_review.draw(lead, project, 3).opinions.order_by("first"))
    offered = double_review.choices(project, opinions[0])
    assert [(c.id, c.description) for c in offered] == [(e.key, e.own_id) for e in houses]
    with pytest.raises(DelicateError, match="Several entries have Q3"):
        double_review.give(lead, project, opinions[0].pk, "linked", "Q3")
    given = [("linked", houses[0].key), ("linked", houses[1].key), ("nil",)]
    for opinion, answer in zip(opinions, given, strict=True):
        double_review.give(lead, project, opinion.pk, *answer)
    assert list(double_review.disagreements(project)) == opinions[:1]
    double_review.rule(lead, project, opinions[0].pk, "first", revision=1)
    assert Mention.objects.get(pk=mentions[0].pk).entity == houses[1]


def test_automatic_acceptance_links_to_an_editions_entries_and_adds_none(
    project, lead, write, suggest, houses
):
    amendola = project.entities.create(label="Amendola", qid="Q1", source="p.xml")
    mentions = write("[a] [b] [c] [d] [e] [f]")
    for mention, key in zip(mentions, [houses[1].key, amendola.key, "Q2", "Q3"], strict=False):
        suggest([mention], **{key: 0.99})
    suggest(mentions[4:], **{houses[0].key: 0.99})
    DocumentVersion.objects.update(unannotated=[[8, 9]])
    Mention.objects.filter(pk=mentions[5].pk).update(origin="detector", name_probability=0.4)
    assert automatic.plan(project, 0.8, detected=True).links == 2
    automatic.start(lead, project, 0.8, detected=True)
    runner.drain("auto_accept")
    linked = project.mentions.order_by("pk").values_list("entity", flat=True)
    assert list(linked) == [houses[1].pk, amendola.pk, None, None, None, None]


def test_automatic_acceptance_makes_no_twin_of_an_entry(project, lead, write, suggest, answers):
    register.create(lead, project, {"label": "Amendola, Giovanni", "type": "PER"})
    mentions = write("[Amendola] [Roma]")
    suggest(mentions[:1], Q1=0.99)
    suggest(mentions[1:], Q3=0.99)
    automatic.start(lead, project, 0.98, at_most=1)
    runner.drain("auto_accept")
    assert answers(mentions) == ["open", "Q3"]


def test_the_automatic_page_says_what_workers_are_doing_and_follows_them(
    client, project, lead, write, suggest
):
    def page():
        text = client.get("/p/letters/quality/automatic/").text
        return text, 'hx-select="#plan"' in text

    mentions = write("[a] [b]")
    freshness.catch_up(project)
    suggest(mentions[:1], Q1=0.99)
    client.force_login(lead)
    text, follows = page()
    assert follows and "being brought up to date" in text and "Accept 1 link" in text
    suggest(mentions[1:], Q1=0.99)
    text, follows = page()
    assert not follows and "Accept 2 links" in text
    client.post("/p/letters/quality/automatic/", {"links": 2})
    text, follows = page()
    assert follows and "being accepted" in text and "Accept 2" not in text
    runner.drain("auto_accept")
    runner.drain("suggest")
    text, follows = page()
    assert not follows and "2 mentions" in text and "No waiting suggestion" in text


def test_an_audit_describes_the_edition_as_it_stood_at_the_draw(
    project, lead, editor, write, decide
):
    letters = [write("[Amendola] a [Roma]") for _ in range(3)]
    decide(editor, letters[0][:1], "Q1")
    sample = audit.draw(lead, project, 9)
    for mentions in letters[:2]:
        decide(editor, mentions, "Q2")
    letters[2][0].document.delete()
    api = as_user(lead)
    for passage in sample.passages.all():
        shown = api.get(f"{ROOT}readings/{passage.pk}/").data
        faulty = [name["id"] for name in shown["mentions"] if name["qid"] != "Q1"]
        audit.record(lead, project, passage.pk, shown["fingerprint"], faulty, [])
    statement = audit_report.report(sample).statement
    assert "held 1 annotated name:" in statement and "all its 3 documents" in statement
    assert "0 of 1 annotations wrong and 5 missing" in statement

    sample.passages.update(content=None)
    report = audit_report.report(sample)
    assert report.mixes_states and not report.statement


@pytest.mark.parametrize(
    "missed, refusal",
    [
        (["Cesare", "giulio  cesare", "MÜLLER", "Italia", "北京"], None),
        (["Bruto"], "Every “Bruto” here is marked"),
        (["Cesare", "cesare", "Giulio Cesare"], "listed already"),
        (["Müller", "Muller"], "listed already"),
        (["Roma"], "not in this text"),
        (["Banca d'Italia"], "is marked"),
        (["Cassio"], "not annotated"),
    ],
)
def test_a_missing_name_counts_once(project, lead, write, decide, missed, refusal):
    text = "Cassio: [Banca d'Italia], [Bruto], Giulio Cesare e Cesare, "
    text += "Mu\u0308ller in Romagna 在北京市"
    bank, brutus = write(text)
    decide(lead, [bank], "Q1")
    DocumentVersion.objects.update(unannotated=[[0, 7]])
    passage = audit.draw(lead, project, 2).passages.get()
    findings = passage.pk, audit.content_of(passage).fingerprint, [brutus.pk], missed
    if refusal:
        with pytest.raises(DelicateError, match=refusal):
            audit.record(lead, project, *findings)
    else:
        assert audit.record(lead, project, *findings).missing == 6
