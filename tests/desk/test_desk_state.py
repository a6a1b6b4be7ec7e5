"""What Undo, Back, a reload and the filters do to the desk, in Chromium."""

import pytest
from playwright.sync_api import expect

from annotations.models import Document, Mention, State
from annotations.services.review import decisions
from annotations.services.review.decisions import Answer
from tests.desk.driving import DESK, answers, hammer, press, says, shows

pytestmark = pytest.mark.slow


def ticks(page):
    return [box.is_checked() for box in page.locator(".concordance input").all()]


def complete(mention):
    return Document.objects.get(pk=mention.document_id).complete


def test_undo_takes_back_skips_and_answers_in_turn(page, montis):
    mentions = montis("Aa", "Bb", "Cc", "Dd")
    page.goto(DESK + "queue/")
    press(page, "Enter", "s", "s")
    page.reload()
    says(page, "Your last action — “Cc”: skipped")
    for name in ("Cc", "Bb"):
        press(page, "u")
        says(page, f"Undone — “{name}”: skipped"), shows(page, "h1", name)
    assert answers(mentions) == ["Vincenzo Monti", "open", "open", "open"]
    press(page, "u", "u")
    shows(page, "h1", "Aa"), shows(page, "#hint", "There is nothing to undo")
    assert answers(mentions) == ["open"] * 4


def test_undo_goes_to_the_document_and_keeps_the_filters(page, montis):
    [first], [second] = montis("Aa"), montis("Bb")
    page.goto(DESK + "documents/?first_year=1800")
    press(page, "Enter", "c", "u")
    assert (answers([first]), complete(first)) == (["Vincenzo Monti"], False)
    hammer(page, "g")
    shows(page, "#text", "Bb")
    page.wait_for_load_state()
    hammer(page, "u")
    says(page, "Undone — “Aa”: linked to Vincenzo Monti")
    shows(page, "#text [aria-current]", "Aa"), shows(page, ".desk-bar", "From year 1800")
    assert answers([first, second]) == ["open", "open"]


def test_undo_takes_back_a_later_answer_from_another_page(page, montis, project, editor):
    first, second = montis("Aa", "Bb")
    page.goto(DESK + "queue/")
    press(page, "Enter")
    decisions.decide(editor, project, {second.pk: 0}, Answer(State.NIL))
    page.reload()
    hammer(page, "u")
    says(page, "Undone — “Bb”"), shows(page, "#text [aria-current]", "Bb")
    assert answers([first, second]) == ["Vincenzo Monti", "open"]


def test_unticks_survive_back_a_reload_and_undo(page, montis):
    mentions = montis("Monti", "Monti", "Monti", "Monti")
    page.goto(DESK + "group/?type=PER")
    press(page, "ArrowDown", "Space", "ArrowDown", "Space")
    page.locator(".concordance a").first.click()
    shows(page, "#text", "Monti"), shows(page, ".desk-bar", "Person")
    page.go_back()
    assert ticks(page) == [True, False, False, True]
    shows(page, ".accept", "Link 2 to")
    press(page, "Enter", "Space")
    page.reload()
    shows(page, "h1", "The 2 lines you unticked")
    assert ticks(page) == [False, True]
    press(page, "n")
    shows(page, "h1", "The line you unticked")
    press(page, "u")
    assert ticks(page) == [False, True]
    press(page, "u")
    assert ticks(page) == [True, False, False, True]
    assert answers(mentions) == ["open"] * 4 and "type=PER" in page.url


def test_ruling_out_another_candidate_keeps_the_answer_and_its_author(page, montis, project, lead):
    linked, unsure = montis("Aa", "Bb")
    decisions.decide(lead, project, {linked.pk: 0}, Answer(State.LINKED, "Q1"))
    decisions.decide(lead, project, {unsure.pk: 0}, Answer(State.UNSURE))
    page.goto(f"{DESK}mentions/{unsure.pk}/")
    press(page, "x")
    page.goto(f"{DESK}mentions/{linked.pk}/")
    press(page, "Shift+Digit2")
    shows(page, ".verdict", "by lead")
    assert answers([linked, unsure]) == ["Vincenzo Monti", "unsure"]
    assert [m.rejected for m in Mention.objects.order_by("pk")] == [["Q2"], ["Q1"]]
    press(page, "x")
    assert answers([linked]) == ["open"]


def test_a_document_in_which_a_name_reopens_is_offered_again(page, montis):
    [mention] = montis("Aa")
    page.goto(DESK + "documents/")
    press(page, "Enter", "c")
    shows(page, ".left", "Complete")
    press(page, "x")
    expect(page.locator(".left")).to_have_text("1 to review")
    assert not complete(mention)
    page.goto(DESK + "documents/")
    shows(page, "#text", "Aa")


def test_an_empty_desk_says_why_it_is_empty(page, montis):
    montis("Aa", "Bb")
    for view in ("", "group/", "queue/", "documents/"):
        page.goto(f"{DESK}{view}?type=LOC")
        shows(page, ".empty", "The project has 2 names to review, outside these filters.")
    page.goto(DESK + "queue/")
    press(page, "m", "s")
    shows(page, ".empty", "1 name to review, among those that you skipped.")
    press(page, "u", "n")
    shows(page, ".empty", "some have no answer yet"), shows(page, ".empty", "1 left unsure")


def test_type_and_state_choose_the_documents_and_their_names(page, montis, project, lead):
    montis("Aa")
    _, place, _, other, unsure = montis("Bb", "Cc", "Dd", "Ee", "Ff")
    Mention.objects.filter(pk__in=[place.pk, other.pk]).update(type="LOC")
    decisions.decide(lead, project, {unsure.pk: 0}, Answer(State.UNSURE))
    page.goto(DESK + "documents/")
    press(page, "f")
    page.select_option("#filters [name=type]", "LOC")
    page.get_by_role("button", name="Apply").click()
    (
        shows(page, "#text [aria-current]", "Cc"),
        shows(page, ".left", "2 to review with these filters"),
    )
    page.wait_for_load_state()
    press(page, "n")
    shows(page, "#text [aria-current]", "Ee")
    page.goto(DESK + "documents/?state=unsure")
    shows(page, "#text [aria-current]", "Ff")


@pytest.mark.parametrize("view", ["queue/", "group/"])
def test_names_that_stay_unsure_give_way_to_the_others(page, montis, score, project, lead, view):
    mentions = [score(mention, Q1=0.3) for mention in montis("Aa", "Bb", "Cc")]
    decisions.decide(lead, project, {m.pk: 0 for m in mentions}, Answer(State.UNSURE))
    page.goto(f"{DESK}{view}?state=unsure")
    reached = set()
    for _ in mentions:
        reached.add(page.inner_text(".sheet mark"))
        press(page, "m")
    assert reached == {"Aa", "Bb", "Cc"}
    shows(page, ".empty", "3 left unsure")


@pytest.mark.parametrize("chances", [{"Q1": 0.98, "Q2": 0.01}, {"Q1": 0.98}])
def test_enter_links_no_exception_to_an_unlikely_candidate(page, montis, score, chances):
    mentions = [score(mention, **chances) for mention in montis("Monti", "Mario")]
    page.goto(DESK + "group/")
    press(page, "Space", "Enter", "Enter")
    shows(page, "#hint", "No candidate is likely")
    assert answers(mentions) == ["open", "Vincenzo Monti"]
    press(page, "1")
    assert "open" not in answers(mentions)


@pytest.mark.parametrize(("width", "height"), [(768, 1024), (390, 800)])
def test_every_answer_is_on_a_small_screen(page, montis, width, height):
    montis(*["Monti"] * 25)
    page.set_viewport_size({"width": width, "height": height})
    for view in ("group/", "queue/", "documents/"):
        page.goto(DESK + view)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        covered = page.locator(
            ".accept, .others button, [data-key=u], [data-key='1']"
        ).evaluate_all(
            """(buttons) => buttons.filter((button) => {
                const { x, y, width, height } = button.getBoundingClientRect();
                return !button.contains(document.elementFromPoint(x + width / 2, y + height / 2));
            }).map((button) => button.textContent)"""
        )
        assert not covered, view


def test_a_key_that_this_page_does_not_offer_says_so(page, montis):
    [mention] = montis("Aa")
    page.goto(f"{DESK}mentions/{mention.pk}/")
    page.keyboard.press("s")
    expect(page.locator("#hint")).to_have_text("The key S does nothing here.")
