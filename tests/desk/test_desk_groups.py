from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotations.models import Batch, Mention, State
from annotations.services.history import undo
from annotations.services.review import decisions, groups
from annotations.services.review.decisions import Answer
from annotations.services.suggestions import corpus
from benchmarks import desk
from benchmarks.support.editor import Editor, fewest_keys
from tests.support import large_project


def answers(mentions):
    fresh = Mention.objects.in_bulk([mention.pk for mention in mentions])
    return [fresh[m.pk].entity.qid if fresh[m.pk].entity else fresh[m.pk].state for m in mentions]


def test_groups_are_by_entity_or_failing_that_by_name(project, montis, score, tab):
    mentions = montis("Monti", "V. Monti", "Monti", "Zio", "zio", "Roma")
    score(mentions[3], Q1=0.1), score(mentions[4]), score(mentions[5], Q220=0.9)
    listed = [(group.key, group.size) for group in groups.groups(project)]
    assert listed == [("Q1", 3), ("name:zio", 2), ("Q220", 1)]
    assert "3 Vincenzo Monti poet" in tab().text
    assert tab("group/").shown == [mentions[n].pk for n in (0, 2, 1)]
    page = tab("group/?group=name:zio")
    page.press("new", label="Zio Carlo")
    assert project.entities.get().mentions.count() == 2


def test_an_action_covers_only_the_lines_shown(tab, montis):
    mentions = montis(*["Monti"] * 30)
    page = tab("group/")
    assert page.shown == [mention.pk for mention in mentions[:25]]
    page.press("Enter")
    assert answers(mentions) == ["Q1"] * 25 + ["open"] * 5
    assert page.shown == [mention.pk for mention in mentions[25:]]
    page.press("u")
    assert answers(mentions) == ["open"] * 30


def test_unticked_lines_stay_for_their_own_answer(tab, montis):
    mentions = montis("Monti", "Monti", "Monti")
    page = tab("group/")
    page.press("Enter", untick=[mentions[1].pk])
    assert answers(mentions) == ["Q1", "open", "Q1"]
    assert page.shown == [mentions[1].pk]
    page.press("Enter")
    assert answers(mentions) == ["Q1", "Q2", "Q1"]
    assert "Nothing to review" in page.text


def test_unticked_lines_come_back_a_document_at_a_time(tab, montis):
    kept, *first = montis("Monti", "Monti", "Monti")
    second = montis("Monti")
    page = tab("group/")
    page.press("Enter", untick=[mention.pk for mention in first + second])
    assert page.shown == [second[0].pk]
    assert "1 of the 3 lines you unticked" in page.text
    page.press("Enter")
    assert page.shown == [mention.pk for mention in first]
    page.press("Enter")
    assert answers([kept, *first, *second]) == ["Q1", "Q2", "Q2", "Q2"]


def test_rejected_lines_regroup_under_their_next_candidate(project, tab, montis):
    montis("Monti", "Monti")
    tab("group/").press("x")
    assert [(group.key, group.size) for group in groups.groups(project)] == [("Q2", 2)]


def test_a_group_never_overwrites_a_colleague(project, tab, montis, lead):
    mentions = montis("Monti", "Monti")
    page = tab("group/")
    decisions.decide(lead, project, {mentions[0].pk: 0}, Answer(State.LINKED, "Q2"))
    page.press("Enter")
    assert answers(mentions) == ["Q2", "Q1"]
    assert "is now Linked Mario Monti (lead)" in page.text


def test_a_group_can_be_skipped(tab, montis, score):
    *monti, roma = montis("Monti", "Monti", "Roma")
    score(roma, Q220=0.9)
    page = tab("group/")
    page.press("g")
    assert page.shown == [roma.pk]
    page.press("u")
    assert page.shown == [mention.pk for mention in monti]


def test_undoing_a_batch_spares_the_colleagues_change(project, letter, editor, lead):
    mentions = list(letter(f"<p>{'[[Monti]] e ' * 150}</p>").mentions.order_by("start"))
    seen = {mention.pk: 0 for mention in mentions}
    batch = decisions.decide(editor, project, seen, Answer(State.LINKED, "Q1")).batch
    decisions.decide(lead, project, {mentions[0].pk: 1}, Answer(State.LINKED, "Q2"))
    outcome = undo.undo(editor, project, Batch.objects.get(pk=batch.pk).decisions.all())
    assert (len(outcome.changed), outcome.conflicts) == (149, [mentions[0]])
    [training] = corpus.decided_documents(project)
    assert [mention.answer for mention in training.mentions] == ["Q2"] + [None] * 149


def test_the_simulated_editor_pays_for_each_action(project, editor, montis):
    mentions = montis("Monti", "Monti", "Monti", "Monti", "Monti", "Zio", "Zia")
    gold = ["Q1", "Q1", "Q1", "Q2", "Q2", "Q90", "aunt"]
    pks = [mention.pk for mention in mentions]
    simulated = Editor(editor, project, dict(zip(pks, gold, strict=True)), lambda _: None)
    assert simulated.wrong() == 7
    simulated.review_by_group()
    assert simulated.actions == {"untick": 4, "accept": 2, "search": 1, "new entity": 1}
    assert (simulated.cost, simulated.wrong()) == (14, 0)
    assert fewest_keys(mentions, mentions[:5]) == 1


def test_the_number_of_queries_does_not_grow_with_the_project(db, client):
    def counts(size):
        project, lead = large_project.build(size, name=f"Size {size}")
        client.force_login(lead)
        found = {}
        for name, request in desk.requests(project, client).items():
            with CaptureQueriesContext(connection) as queries:
                request()
            found[name] = len(queries)
        return found

    small, large = counts(400), counts(800)
    # A step or two depends on what is found, such as a candidate that is not yet in the register.
    assert {name: count for name, count in large.items() if count > small[name] + 2} == {}
