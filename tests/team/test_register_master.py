"""Entries that the edition's own files declare: identifiers, duplicates, conflicts and doubts."""

import pytest
from django.urls import reverse

from annotations.services.history import undo
from annotations.services.projects import projects
from annotations.services.register import duplicates, entries, register
from linking.errors import DelicateError

pytestmark = pytest.mark.usefixtures("items")


@pytest.fixture
def declare(project):
    def make(label, type="PER", **fields):
        own_id = f"p{project.entities.count() + 1}"
        declared = {"label": label} | fields
        return project.entities.create(
            type=type, own_id=own_id, source="people.xml", declared=declared, **declared
        )

    return make


def undo_last(user, project):
    undo.undo_batch(user, project, project.batches.latest("pk"))


def test_identifiers_are_given_as_people_write_them_and_an_undo_restores_them(project, editor):
    typed = ["GND 118625063", "https://viaf.org/viaf/7/", "gnd:118625063", "tgn:7000874"]
    entry = register.create(editor, project, {"label": "Monti", "outside_ids": typed})
    first = [["gnd", "118625063"], ["uri", "tgn:7000874"], ["viaf", "7"]]
    assert entry.outside_ids == first
    register.edit(editor, project, entry, {"outside_ids": ["geonames:3169070"]})
    assert entry.outside_ids == [["geonames", "3169070"]]
    undo_last(editor, project)
    assert entry.outside_ids == first


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"outside_ids": ["118625063"]}, "whose identifier"),
        ({"outside_ids": ["Q1"]}, "field for the Wikidata item"),
        ({"own_id": "1 a"}, "cannot be an id"),
        ({"own_id": "p1"}, "already has the id"),
    ],
)
def test_an_unclear_identifier_or_a_taken_id_is_refused(project, editor, declare, fields, cause):
    declare("Monti")
    with pytest.raises(DelicateError, match=cause):
        register.create(editor, project, {"label": "Stella"} | fields)


def test_wikidata_gives_a_declared_entry_its_qid_and_nothing_else(project, editor, declare):
    first, second = declare("Amendola, G."), declare("Amendola, Giorgio")
    first = register.identify(editor, project, first, "Q1")
    second = register.merge(
        editor, project, register.create(editor, project, {"qid": "Q2"}), second
    )
    said = [(e.label, e.qid, e.date, e.description, e.aliases) for e in (first, second)]
    assert said == [("Amendola, G.", "Q1", "", "", []), ("Amendola, Giorgio", "Q2", "", "", [])]
    with pytest.raises(DelicateError, match=r"set by people\.xml"):
        register.edit(editor, project, first, {"type": "LOC"})


def test_a_merge_in_wikidata_leaves_declared_entries_apart(project, declare):
    one, other = declare("Commons", qid="Q1"), declare("Lords", qid="Q2")
    register.follow_redirect(project, "Q1", "Q2")
    assert duplicates.pairs(project) == [(one.pk, other.pk, "Both are Q2 in Wikidata.")]


def test_like_names_are_possible_duplicates_unless_their_dates_differ(project, declare):
    a = declare("Monti, Vincenzo", date="1754", end_date="1828")
    b, c = declare("Vincenzo Monti"), declare("Monti, Vincenso", date="1754", end_date="1828")
    later = declare("Monti, Vincenzo", date="1901")
    declare("Vincenzo Monti", "WORK")
    found = {pair[:2] for pair in duplicates.pairs(project)}
    assert found == {(a.pk, b.pk), (a.pk, c.pk), (b.pk, later.pk)}


def test_a_pair_is_kept_apart_and_reconsidered_on_its_page(client, project, editor, declare):
    pair = [declare(f"House of {house}", "ORG") for house in ("Commons", "Lords")]
    for entry in pair:
        register.edit(editor, project, entry, {"outside_ids": ["geonames:6287104"]})
    client.force_login(editor)
    page, form = (
        reverse("register-duplicates", args=[project.slug]),
        {"first": pair[1].pk, "second": pair[0].pk},
    )
    assert "Both have the GeoNames number 6287104." in client.get(page).text
    for _ in range(2):
        assert "Nothing to settle" in client.post(page, form, follow=True).text
    assert "Kept apart by editor1" in client.get(f"{page}?settled").text
    client.post(f"{page}?settled", form)
    assert len(client.get(f"/api/projects/{project.slug}/entities/duplicates/").json()) == 1


def test_an_item_could_be_the_entries_that_fit_its_name_type_and_dates(project, declare):
    bare, full = declare("Amendola"), declare("Amendola, Giovanni", date="1882")
    declare("Amendola, Giovanni", date="1700")
    declare("Amendola", "LOC")
    declare("Amendola, Eva")
    declare("Amendola, Giovanni, 1700-1750")
    heading = declare("Amendola, Giovani, 1882-1926")
    declare("Giovanni Amendola", not_in_wikidata=True)
    assert duplicates.entries_for_item(project, "Q1") == [full, heading, bare]
    register.identify(None, project, full, "Q1")
    assert duplicates.entries_for_item(project, "Q1") == []


@pytest.mark.parametrize(("winner", "label"), [("file", "Monti"), ("edit", "Monti, V.")])
def test_a_conflict_is_shown_until_a_person_settles_it(
    client, project, editor, declare, winner, label
):
    entry = declare("Monti")
    project.entities.update(label="Monti, V.", conflicts=["label"])
    client.force_login(editor)
    assert "disagrees" in client.get(reverse("register", args=[project.slug])).text
    address = reverse("entity", args=[project.slug, entry.pk])
    assert "The file says <strong>Monti</strong>" in client.get(address).text
    client.post(f"{address}settle/", {"field": "label", "winner": winner})
    assert project.entities.values_list("label", "conflicts").get() == (label, [])
    undo_last(editor, project)
    assert project.entities.values_list("label", "conflicts").get() == ("Monti, V.", ["label"])


@pytest.mark.parametrize(
    ("qid", "doubt"), [("Q3", "is the place “Roma”"), ("Q99", "may not exist")]
)
def test_a_doubtful_qid_is_saved_only_once_it_is_checked(
    client, project, editor, declare, qid, doubt
):
    entry = declare("Monti")
    client.force_login(editor)
    address = reverse("entity-edit", args=[project.slug, entry.pk])
    reply = client.post(address, {"qid": qid})
    assert doubt in reply.text
    assert project.entities.get().qid == ""
    client.post(address, {"qid": qid, "checked": reply.context["doubt"]})
    assert project.entities.get().qid == qid


def test_a_split_with_nothing_ticked_says_so_on_the_entrys_page(client, project, editor, declare):
    client.force_login(editor)
    address = reverse("entity-split", args=[project.slug, declare("Monti").pk])
    reply = client.post(address, {"label": "Other"}, follow=True)
    assert reply.status_code == 200
    assert "tick the lines to move" in reply.text


def test_a_project_cannot_take_anothers_name(project, lead):
    projects.create(lead, "Diaries")
    with pytest.raises(DelicateError, match="already a project"):
        projects.update(lead, project, name="diaries")


def test_an_entry_made_at_the_desk_obeys_the_registers_limits(project, editor, write, decide):
    with pytest.raises(DelicateError, match="longer than 1,000"):
        decide(editor, write("[Monti]"), label="x" * 5000)
    assert decide(editor, write("[Monti]"), label="Monti").entity_changes.get().kind == "create"


def test_of_equal_matches_the_most_mentioned_comes_first(project, editor, declare, write, decide):
    alfred, maria = declare("Edgeworth, Alfred"), declare("Edgeworth, Maria")
    decide(editor, write("[Maria]"), maria.key)
    assert entries.matching(project, "edgeworth", 5) == [maria, alfred]


def test_all_who_share_an_identifier_are_kept_apart_at_once(client, project, editor, declare):
    for label, qid in zip("abcdef", ["Q1"] * 4 + ["Q2"] * 2, strict=True):
        declare(label, qid=qid)
    client.force_login(editor)
    page = reverse("register-duplicates", args=[project.slug])
    assert "Keep all 6 such pairs apart" in client.get(page).text
    client.post(page, {"reason": "Both are Q1 in Wikidata."})
    assert [pair.reason for pair in duplicates.pairs(project)] == ["Both are Q2 in Wikidata."]
