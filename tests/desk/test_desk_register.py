"""The desk of an edition that has a register, its own types and parts that are not annotated."""

import pytest
from playwright.sync_api import expect

from annotations.models import Decision, DocumentVersion, Entity, Mention, State
from annotations.models.encoding import EncodingProfile
from annotations.services.quality import double_review
from annotations.services.review import decisions
from annotations.services.review.decisions import Answer
from annotations.services.team import questions
from tests.accessibility import assert_accessible
from tests.desk.driving import DESK, answers, press, says, shows


@pytest.fixture
def entry(project):
    """The edition's own entry for the poet, who has not been looked up."""
    entry = project.entities.create(
        label="Monti, Vincenzo", type="PER", own_id="p0002", source="persons.xml", listed=True
    )
    entry.identifiers.create(project=project, scheme="gnd", value="118784846")
    return entry


def linked(mention):
    return Mention.objects.get(pk=mention.pk).entity


def test_an_item_like_an_entry_is_asked_about_before_anything_is_saved(page, montis, entry):
    mentions = montis("Monti", "Monti", "Monti")
    page.goto(DESK + "group/")
    press(page, "Space", "Enter", "Enter")
    shows(page, ".panel", "The entry Monti, Vincenzo is that item"), shows(page, ".panel", "p0002")
    assert not Decision.objects.exists()
    assert_accessible(page)
    press(page, "Escape")
    shows(page, ".accept", "Link 2 to")
    press(page, "Enter", "u", "Enter")
    page.reload()
    press(page, "1")
    says(page, "2 names: linked to Monti, Vincenzo, which is Q1")
    assert answers(mentions) == ["open", "Monti, Vincenzo", "Monti, Vincenzo"]
    assert Entity.objects.get().qid == "Q1"
    press(page, "u")
    assert (answers(mentions), Entity.objects.get().qid) == (["open"] * 3, "")
    expect(page.locator(".question")).to_have_count(0)


@pytest.mark.parametrize(("key", "own_id", "qid"), [("1", "p0002", "Q2"), ("e", "", "")])
def test_a_linked_name_is_that_item_or_someone_else(tab, montis, entry, lead, key, own_id, qid):
    one, other = montis("Monti", "Monti")
    seen = {one.pk: 0, other.pk: 0}
    decisions.decide(lead, entry.project, seen, Answer(State.LINKED, entry.key))
    page = tab(f"mentions/{one.pk}/")
    page.press("link:Q2")
    assert "This entry Monti, Vincenzo is that item" in page.text
    assert "This is someone else" in page.text
    page.press(key)
    assert (linked(one).own_id, linked(one).qid) == (own_id, "Q2")
    assert (linked(other), linked(other).qid) == (entry, qid)


def test_an_item_unlike_any_entry_is_linked_at_once(tab, montis, entry):
    [mention] = montis("Roma")
    assert "linked to Roma (place), a new entry." in tab("queue/").press("link:Q220").text
    assert linked(mention).qid == "Q220"


def test_not_in_wikidata_marks_the_entry_and_keeps_the_link(tab, montis, entry):
    [mention] = montis("Monti")
    page = tab(f"mentions/{mention.pk}/")
    page.press(f"link:{entry.key}")
    page.press("n")
    assert (linked(mention), linked(mention).not_in_wikidata) == (entry, True)
    page.press("u")
    assert (linked(mention), linked(mention).not_in_wikidata) == (entry, False)


def test_with_a_register_not_in_wikidata_offers_an_entry(page, montis, project):
    project.register_files.create(path="persons.xml", content=b"")
    cook, ship = montis("Zio", "Beagle")
    page.goto(DESK + "queue/")
    press(page, "n", "Enter", "e")
    page.select_option("#type", "ORG")
    press(page, "Enter")
    found = [(linked(m).label, linked(m).type, linked(m).not_in_wikidata) for m in (cook, ship)]
    assert found == [("Zio", "PER", True), ("Beagle", "ORG", False)]


def test_candidates_and_hits_show_an_entrys_ids(tab, montis, entry):
    montis("Monti", "Monti")
    page = tab("queue/")
    page.press(f"link:{entry.key}")
    for shown in (page, tab("search/?q=Monti")):
        assert "Person · p0002 · GND 118784846" in shown.text


def test_the_editions_own_types_are_marked_changed_and_filtered(page, letter, project):
    own = [["ship", "Ship"], ["event", "Event"]]
    EncodingProfile.objects.update_or_create(project=project, defaults={"own_types": own})
    document = letter("<p>[[Waterloo]] Beagle</p>")
    page.goto(f"{DESK}documents/{document.pk}/")
    press(page, "t", "2", "ArrowRight", "1")
    found = document.mentions.order_by("start").values_list("surface", "type")
    assert list(found) == [("Waterloo", "event"), ("Beagle", "ship")]
    page.goto(DESK + "queue/?type=ship")
    shows(page, "h1", "Beagle Ship"), shows(page, ".left", "1 to review")


def test_no_name_is_added_where_the_edition_annotates_nothing(tab, letter):
    document = letter("<p>[[Roma]] e Roma</p><p>Roma in translation</p>")
    text = document.current.text
    start = text.rindex("Roma")
    DocumentVersion.objects.update(unannotated=[[start, len(text)]])
    page = tab(f"documents/{document.pk}/")
    assert page.page.find_class("unannotated")[0].text == "Roma in translation"
    assert "not annotated" in page.press("add:LOC", start=start, end=start + 4).text
    page.press("link:Q220")
    page.press("a")
    assert [m.start < start for m in document.mentions.all()] == [True, True]


def test_a_proposal_says_how_likely_it_is_to_be_a_name(tab, montis):
    montis("Monti")
    Mention.objects.update(origin="detector", name_probability=0.42)
    for view in ("queue/", "group/", "documents/"):
        assert "42% likely a name" in tab(view).response.text


def test_a_first_answer_is_hidden_from_whoever_is_asked_for_a_second(tab, montis, project, lead):
    [mention] = montis("Monti")
    decisions.decide(lead, project, {mention.pk: 0}, Answer(State.LINKED, "Q220"))
    double_review.draw(lead, project, 1)
    for view in (f"mentions/{mention.pk}/", f"documents/{mention.document_id}/"):
        shown = tab(view).response.text
        assert "second opinion" in shown and "Roma" not in shown


def test_the_asker_sees_the_reply_beside_the_name(tab, montis, project, lead):
    [mention] = montis("Monti")
    tab("queue/").press("ask", comment="Father or son?")
    questions.reply(lead, project, project.batches.get().pk, "The father.")
    assert "lead replied: The father." in tab(f"mentions/{mention.pk}/").text
