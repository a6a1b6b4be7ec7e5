import pytest
from django.urls import reverse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from annotations.models import Entity, Mention
from annotations.services.projects import projects
from annotations.services.register import entries, register
from annotations.services.team import activity
from linking.errors import DelicateError

pytestmark = pytest.mark.usefixtures("items")


def undo(user, project, batch):
    return activity.undo_selection(user, project, activity.Selection(batch=batch.pk))


def last(project):
    return project.batches.latest("pk")


def seen(mentions):
    return dict(
        Mention.objects.filter(pk__in=[m.pk for m in mentions]).values_list("pk", "revision")
    )


def test_correcting_a_qid_is_one_edit_that_keeps_what_was_written_by_hand(
    project, editor, write, decide, answers
):
    mentions = write("[Amendola] e [Amendola]")
    decide(editor, mentions, "Q1")
    entry = register.edit(editor, project, project.entities.get(), {"description": "our man"})
    entry = register.edit(editor, project, entry, {"qid": "https://www.wikidata.org/wiki/q2"})
    assert (entry.label, entry.date, entry.description) == ("Giorgio Amendola", "1907", "our man")
    assert answers(mentions) == ["Q2", "Q2"]
    assert undo(editor, project, last(project)).changes == 1
    assert answers(mentions) == ["Q1", "Q1"]
    assert project.entities.get().label == "Giovanni Amendola"


def test_undoing_an_edit_leaves_a_later_edit_of_the_field_alone(project, lead, editor):
    entry = register.create(editor, project, {"label": "Muller"})
    register.edit(editor, project, entry, {"label": "Müller"})
    first = last(project)
    register.edit(lead, project, entry, {"label": "Karl Müller"})
    assert undo(editor, project, first).changes_kept == 1
    assert project.entities.get().label == "Karl Müller"


@pytest.mark.parametrize(
    "fields, cause",
    [
        ({"label": " "}, "needs a name"),
        ({"qid": "Paris"}, "neither a QID"),
        ({"qid": "Q1"}, "already has Q1"),
        ({"qid": "Q2", "not_in_wikidata": True}, "cannot have Q2"),
        ({"date": "1900", "end_date": "44 BCE"}, "before the start"),
        ({"date": "1800-1810"}, "range"),
        ({"type": "DOG"}, "not a type"),
        ({"project": 2}, "no field"),
    ],
)
def test_bad_fields_are_refused_with_the_cause(project, editor, fields, cause):
    register.create(editor, project, {"qid": "Q1"})
    entry = register.create(editor, project, {"label": "Müller"})
    with pytest.raises(DelicateError, match=cause):
        register.edit(editor, project, entry, fields)
    assert project.batches.count() == 2


def test_a_merge_keeps_validators_and_its_undo_spares_later_work(
    project, lead, editor, write, decide, answers
):
    a, b, c, d = mentions = write("[Amendola] [Amendola] [Giovanni] [Giovanni]")
    decide(editor, [a, b], "Q1")
    decide(lead, [c], label="Giovanni")
    source, target = project.entities.order_by("pk")
    source.identifiers.create(project=project, scheme="viaf", value="7")
    register.merge(lead, project, source, target)
    merged = last(project)
    target.refresh_from_db()
    assert (target.qid, target.aliases) == ("Q1", ["Giovanni Amendola"])
    assert target.identifiers.count() == 1
    validators = target.mentions.order_by("pk").values_list("decision__batch__username", flat=True)
    assert list(validators) == ["editor1", "editor1", "lead"]

    decide(lead, [b], "Q2")
    decide(lead, [d], f"E{target.pk}")
    assert undo(lead, project, merged).changes_kept == 0
    assert answers(mentions) == ["Q1", "Q2", "Giovanni", "Giovanni"]
    assert source.identifiers.count() == 1


def test_undoing_the_earlier_of_two_merges_takes_back_its_qid_and_name(project, lead):
    target, other = (register.create(lead, project, {"label": name}) for name in ("T", "B"))
    register.merge(lead, project, register.create(lead, project, {"qid": "Q1"}), target)
    earlier = last(project)
    register.merge(lead, project, other, target)
    undo(lead, project, earlier)
    now = project.entities.living().order_by("pk").values_list("label", "qid", "aliases")
    assert list(now) == [("T", "", ["B"]), ("Giovanni Amendola", "Q1", [])]


def test_a_split_spares_a_colleague_and_its_undo_leaves_no_empty_entry(
    project, lead, editor, write, decide, answers
):
    mentions = write("[Müller] [Müller] [Müller]")
    decide(editor, mentions, label="Müller")
    entry, shown = project.entities.get(), seen(mentions[1:])
    decide(lead, mentions[2:], "Q1")
    outcome = register.split(editor, project, entry, shown, {"label": "Müller junior"})
    assert outcome.conflicts == mentions[2:]
    assert answers(mentions) == ["Müller", "Müller junior", "Q1"]
    undo(editor, project, outcome.batch)
    assert answers(mentions) == ["Müller", "Müller", "Q1"]
    assert not project.entities.living().filter(label="Müller junior").exists()


def test_undoing_a_creation_removes_the_entry_unless_it_is_used(project, editor, write, decide):
    register.create(editor, project, {"label": "Unused"})
    used = register.create(editor, project, {"label": "Used"})
    made = list(project.batches.all())
    decide(editor, write("[Used]"), used.key)
    assert [undo(editor, project, batch).changes for batch in made] == [1, 0]
    assert project.entities.get() == used


@settings(derandomize=True, max_examples=8, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.permutations(range(4)), st.permutations(range(3)), st.lists(st.integers(0, 2), min_size=3)
)
def test_merges_undone_in_any_order_restore_every_link(
    lead, write, decide, answers, order, undo_order, targets
):
    project = projects.create(lead, f"Edition {Entity.objects.count()}")
    mentions = write("[a] [b] [c] [d]", project)
    for mention in mentions:
        decide(lead, [mention], label=mention.surface)
    left = [project.entities.order_by("pk")[index] for index in order]
    merges = []
    for target in targets[:3]:
        source = left.pop()
        register.merge(lead, project, source, left[target % len(left)])
        merges.append(last(project))
    assert len(set(answers(mentions))) == 1
    for index in undo_order:
        undo(lead, project, merges[index])
        for mention in project.mentions.all():
            assert mention.entity == mention.decision.entity.surviving()
    assert answers(mentions) == ["a", "b", "c", "d"]


def test_a_merge_in_wikidata_is_followed_and_the_history_keeps_the_old_id(
    project, editor, write, decide, answers
):
    mentions = write("[a] [b] [c]")
    for mention, qid in zip(mentions, ["Q1", "Q2", "Q3"], strict=True):
        decide(editor, [mention], qid)
    register.follow_redirect(project, "Q1", "Q2")
    register.follow_redirect(project, "Q3", "Q4")
    assert answers(mentions) == ["Q2", "Q2", "Q4"]
    assert project.entities.living().count() == 2
    assert [m.decisions.get().qid for m in mentions] == ["Q1", "Q2", "Q3"]


def test_search_ignores_case_accents_and_word_order(project, editor):
    muller = register.create(editor, project, {"label": "Müller, Karl", "aliases": ["Mügge"]})
    roma = register.create(editor, project, {"qid": "Q3"})
    romagna = register.create(editor, project, {"label": "Bassa Romagna"})
    for query in ("karl MULL", "mugge"):
        assert entries.listing(project, query) == [muller.pk]
    assert entries.listing(project, "roma") == [roma.pk, romagna.pk]
    assert entries.listing(project, "roma", show="unlinked") == [romagna.pk]
    assert entries.listing(project, "q3") == [roma.pk]
    assert entries.listing(project, "%") == []
    olberg = register.create(editor, project, {"label": "Ölberg"})
    assert entries.listing(project) == [romagna.pk, muller.pk, olberg.pk, roma.pk]


def test_the_edit_form_saves_only_what_its_author_changed(client, project, editor, lead):
    entry = register.create(editor, project, {"label": "Muller", "aliases": ["a", "b"]})
    register.edit(lead, project, entry, {"description": "a servant"})
    client.force_login(editor)
    form = {"label": "Müller", "initial-label": "Muller", "initial-aliases": "a\r\nb"}
    client.post(reverse("entity-edit", args=[project.slug, entry.pk]), form | {"aliases": "a\r\nb"})
    entry.refresh_from_db()
    assert (entry.label, entry.description, entry.aliases) == ("Müller", "a servant", ["a", "b"])


def test_choosing_an_item_that_another_entry_has_offers_a_merge(client, project, editor):
    holder = register.create(editor, project, {"qid": "Q1"})
    entry = register.create(editor, project, {"label": "Amendola"})
    client.force_login(editor)
    offer = client.post(reverse("entity-identify", args=[project.slug, entry.pk]), {"key": "Q1"})
    assert project.entities.living().count() == 2
    client.post(offer.url, {"keep": holder.pk})
    assert project.entities.living().get() == holder
