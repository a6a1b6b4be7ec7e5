"""Undoing work beneath later work, from a moment on, and undoing the undo."""

import random
from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from annotations.models import Batch, Decision, Entity, Mention
from annotations.services.history import undo
from annotations.services.jobs import runner
from annotations.services.register import register
from annotations.services.review import decisions, marking
from annotations.services.team import activity
from annotations.services.team.activity import Selection
from linking.errors import DelicateError

pytestmark = pytest.mark.usefixtures("items")


def now(mention):
    return Mention.with_vanished.get(pk=mention.pk)


def last(project):
    return project.batches.latest("pk")


def take_back(user, project, **chosen):
    """Returns the undo's own batch, as a pk."""
    return activity.undo_selection(user, project, Selection(**chosen)).batch


def everything(project):
    mentions = Mention.with_vanished.filter(project=project).order_by("pk")
    names = mentions.filter(vanished=False).values_list(
        "pk", "start", "end", "type", "state", "status", "entity", "rejected", "decision__author"
    )
    entries = project.entities.order_by("pk").values_list(
        "pk", "label", "qid", "aliases", "merged_into"
    )
    return list(names), list(entries)


def test_a_link_undone_beneath_a_correction_does_not_return(
    project, lead, editor, member, write, decide, answers
):
    second, mentions = member("editor2", "editor"), write("[Amendola]")
    decide(editor, mentions, "Q1")
    correction = decide(second, mentions, "Q2")
    done = activity.undo_selection(lead, project, Selection(person="editor1"))
    assert (done.reverted, done.superseded, answers(mentions)) == (0, 1, ["Q2"])
    undo.undo_batch(second, project, correction)
    assert answers(mentions) == ["open"]
    take_back(lead, project, batch=done.batch)
    assert (answers(mentions), now(mentions[0]).decision.author) == (["Q1"], "editor1")


def test_a_repeated_undo_does_not_claim_a_name_that_stayed(project, lead, editor, write, decide):
    a, b = write("[a] [b]")
    batch = decide(editor, [a, b], "Q1")
    decide(lead, [b], "Q2")
    for _ in range(2):
        outcome = undo.undo_batch(editor, project, batch, token="sent twice")
        assert (outcome.changed, outcome.conflicts) == ([a], [b])


def test_an_afternoon_is_undone_from_a_time_or_from_an_action(
    project, lead, editor, write, decide, answers
):
    mentions = write("[a] [b] [c] [d]")
    batches = [decide(editor, [mention], "Q1") for mention in mentions[:3]]
    decide(lead, mentions[3:], "Q2")
    noon = timezone.localtime().replace(hour=12, minute=0) - timedelta(days=1)
    for batch, hours in zip(batches, (-1, 1, 2), strict=True):
        Batch.objects.filter(pk=batch.pk).update(created_at=noon + timedelta(hours=hours))
    for chosen, left in [
        ({"person": "editor1", "since": noon}, ["Q1", "open", "open", "Q2"]),
        ({"person": "editor1", "from_batch": batches[2].pk}, ["Q1", "Q1", "open", "Q2"]),
        ({"from_batch": batches[2].pk}, ["Q1", "Q1", "open", "open"]),
    ]:
        undone = take_back(lead, project, **chosen)
        assert answers(mentions) == left
        take_back(lead, project, batch=undone)
        assert answers(mentions) == ["Q1", "Q1", "Q1", "Q2"]
    with pytest.raises(PermissionDenied):
        take_back(editor, project, from_batch=batches[0].pk)


def test_an_editor_cannot_restore_what_a_lead_undid(project, lead, editor, write, decide):
    decide(editor, write("[a]"), "Q1")
    with pytest.raises(PermissionDenied):
        take_back(editor, project, batch=take_back(lead, project, person="editor1"))


def test_an_undo_made_in_steps_is_one_action_and_is_undone_whole(
    project, lead, editor, write, decide, monkeypatch
):
    monkeypatch.setattr(activity, "CHUNK", 2)
    monkeypatch.setattr(activity, "CHANGES_CHUNK", 1)
    empty, start = everything(project)[1], timezone.now()
    for mention in write("[a] [b] [c] [d] [e]"):
        decide(editor, [mention], label=mention.surface)
    register.merge(editor, project, *project.entities.all()[:2])
    before = everything(project)
    undone = take_back(lead, project, since=start)
    with pytest.raises(DelicateError, match="still running"):
        take_back(lead, project, batch=undone)
    runner.drain("undo")
    assert everything(project)[1] == empty and not project.mentions.exclude(state="open")
    [listed] = activity.summaries(Selection(), list(activity.batches(project, Selection())[:1]))
    assert (listed.batch.pk, listed.decisions, listed.changes) == (undone, 5, 7)
    take_back(lead, project, batch=undone)
    runner.drain("undo")
    assert everything(project) == before


def test_mending_or_moving_a_name_keeps_who_validated_it(project, lead, editor, write, decide):
    a, b = write("il conte [Monaldo] e [Monaldo]")
    decide(editor, [a, b], "Q1")
    marking.mend(lead, a, 1, span=(3, 16))
    register.split(lead, project, project.entities.get(), {b.pk: 1}, {"label": "Monaldo II"})
    assert [(m.status, m.decision.author) for m in map(now, (a, b))] == [
        ("validated", "editor1")
    ] * 2
    assert activity.preview(lead, project, Selection(person="editor1")).reverting == 2
    take_back(lead, project, person="editor1")
    assert [(m.surface, m.state) for m in map(now, (a, b))] == [
        ("conte Monaldo", "open"),
        ("Monaldo", "open"),
    ]


def test_a_name_added_by_hand_stays_while_a_link_rests_on_it(project, lead, editor, write, decide):
    document = write("[Roma] e Bruto")[0].document
    [added] = marking.add(editor, document, (7, 12), "PER").changed
    link = decide(lead, [added], "Q1")
    take_back(lead, project, person="editor1")
    assert (now(added).vanished, now(added).state) == (False, "linked")
    undone = take_back(lead, project, batch=link.pk)
    assert now(added).vanished
    marking.add(lead, document, (7, 12), "PER")
    take_back(lead, project, batch=undone)
    assert document.mentions.filter(surface="Bruto").count() == 1


def test_an_undone_ruling_out_goes_from_beneath_later_work(project, lead, editor, write, decide):
    [mention] = write("[Amendola]")
    decisions.reject(editor, project, {mention.pk: 0}, "Q1")
    decisions.reject(lead, project, {mention.pk: 1}, "Q2")
    take_back(lead, project, person="editor1")
    assert now(mention).rejected == ["Q2"]


def test_an_entry_made_for_a_link_goes_with_it_and_comes_back(project, editor, write, decide):
    mentions = write("[Müller]")
    batch = decide(editor, mentions, label="Müller")
    entry = project.entities.get()
    undo.undo_batch(editor, project, batch)
    assert not project.entities.exists() and not project.batches.standing().filter(pk=batch.pk)
    take_back(editor, project, decision=Decision.objects.latest("pk").pk)
    assert project.entities.get() == now(mentions[0]).entity == entry


def test_a_restored_entry_never_doubles_a_qid(project, editor):
    first = register.create(editor, project, {"qid": "Q1"})
    undone = take_back(editor, project, batch=last(project).pk)
    second = register.create(editor, project, {"qid": "Q1"})
    take_back(editor, project, batch=undone)
    assert project.entities.living().get() == second == Entity.objects.get(pk=first.pk).surviving()


def test_a_reopened_name_reopens_its_document(project, editor, write, decide):
    [mention] = write("[a]")
    batch = decide(editor, [mention], "Q1")
    marking.set_complete(editor, mention.document)
    undo.undo_batch(editor, project, batch)
    assert not project.documents.get().complete


def random_action(chance, user, project, decide):
    mention = chance.choice(list(project.mentions.all()))
    entries = list(project.entities.living())
    seen = {mention.pk: mention.revision}
    word = chance.randrange(0, 18, 3)
    chance.choice(
        [
            lambda: decide(user, [mention], label=f"entry {chance.random():.3}"),
            lambda: decide(user, [mention], chance.choice(entries).key),
            lambda: decide(user, [mention], state=chance.choice(["nil", "unsure"])),
            lambda: decisions.reject(user, project, seen, chance.choice(["Q1", "Q2"])),
            lambda: marking.mend(user, mention, mention.revision, type="LOC"),
            lambda: marking.mend(user, mention, mention.revision, (mention.start, mention.end + 3)),
            lambda: marking.add(user, mention.document, (word, word + 2), "PER"),
            lambda: register.edit(user, project, chance.choice(entries), {"label": str(word)}),
            lambda: register.merge(user, project, *chance.choices(entries, k=2)),
            lambda: register.split(
                user, project, mention.entity or entries[0], seen, {"label": "s"}
            ),
        ]
    )()


@pytest.mark.parametrize("seed", range(4))
def test_undoing_from_any_action_on_gives_the_state_before_it_and_back(
    project, lead, editor, write, decide, seed
):
    chance = random.Random(seed)
    write("[aa] bb [cc] dd ee ff gg")
    register.create(lead, project, {"label": "first"})
    states = {}
    for _ in range(25):
        before, newest = everything(project), last(project)
        try:
            random_action(chance, chance.choice([lead, editor]), project, decide)
        except DelicateError:
            continue
        if last(project) != newest:
            states[last(project).pk] = before
    final = everything(project)
    for start in [min(states), *chance.sample(sorted(states), 4)]:
        undone = take_back(lead, project, from_batch=start)
        assert everything(project) == states[start]
        redone = take_back(lead, project, batch=undone)
        assert everything(project) == final
    take_back(lead, project, batch=redone)
    assert everything(project) == states[start]
