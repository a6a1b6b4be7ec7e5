"""The keyboard and the mouse, in Chromium."""

from playwright.sync_api import expect

from annotations.models import Mention
from annotations.services.exports import exporting
from tests.accessibility import assert_accessible
from tests.desk.driving import DESK, answers, press, ready, says, search, shows


def test_a_conflict_stays_on_screen_and_back_shows_what_holds(page, montis):
    mentions = montis("Aa", "Bb", "Cc")
    other = page.context.new_page()
    page.goto(DESK + "queue/"), other.goto(DESK + "queue/")
    other.get_by_role("button", name="Link to Vincenzo Monti").dblclick(delay=150)
    says(other, "“Aa”: linked")
    press(page, "2", "n")
    says(page, "“Bb”: not in Wikidata")
    expect(page.locator(".conflict")).to_contain_text("Vincenzo Monti (editor1)")
    page.goto(DESK)
    page.go_back()
    expect(page.locator("h1")).to_contain_text("Cc")
    assert answers(mentions) == ["Vincenzo Monti", "nil", "open"]


def test_candidates_arrive_for_the_lines_on_the_desk(page, letter, score):
    mention, _ = letter("<p>[[Monti]] e [[Zio]]</p>").mentions.order_by("start")
    page.goto(DESK + "group/")
    expect(page.locator(".panel")).to_contain_text("still being linked")
    score(mention, Q1=0.9)
    expect(page.locator(".panel")).to_contain_text("Vincenzo Monti", timeout=60_000)
    press(page, "Enter")
    says(page, "“Monti”: linked to Vincenzo Monti")


def test_a_group_by_keyboard(page, montis):
    mentions = montis("Monti", "Monti", "Monti", "Mario", "Mario")
    page.goto(DESK)
    assert_accessible(page)
    page.keyboard.press("Enter")
    page.wait_for_url("**/group/**")
    press(page, "ArrowDown", "Space", "ArrowDown", "ArrowDown", "w")
    expect(page.locator(".accept")).to_contain_text("Link 2 to Vincenzo Monti")
    assert_accessible(page)
    press(page, "Enter", "o", "i", "Enter")
    says(page, "2 names: linked to Mario Monti")
    first, second = "Vincenzo Monti", "Mario Monti"
    assert answers(mentions) == [first, "unidentifiable", first, second, second]


def test_a_selection_counts_code_points(page, letter, project):
    document = letter("<p>😀 Prima.</p><p>𝔄 😀 [[Mu&#x308;ller]]<note>Nota.</note> Parigi</p>")
    page.goto(f"{DESK}documents/{document.pk}/")
    box = page.evaluate("""() => {
        const range = new Range(), text = document.querySelectorAll("#text p")[1].lastChild;
        range.setStart(text, 1), range.setEnd(text, 7);
        return range.getBoundingClientRect().toJSON();
    }""")
    middle = box["top"] + box["height"] / 2
    page.mouse.move(box["left"] + 1, middle)
    page.mouse.down()
    page.mouse.move(box["right"] - 1, middle)
    page.mouse.up()
    page.get_by_role("button", name="Mark as place").click()
    says(page, "“Parigi”: marked")
    expect(page.locator("#text [aria-current]")).to_have_text("Parigi")
    search(page, "Q90")
    press(page, "Enter")
    says(page, "linked to Parigi")
    stored = document.mentions.get(type="LOC")
    assert document.current.text[stored.start : stored.end] == "Parigi"
    assert_accessible(page)
    [exported] = exporting.outputs(project, "tei", exporting.Result())
    assert (
        '<placeName ref="http://www.wikidata.org/entity/Q90">Parigi</placeName>'
        in exported.data.decode()
    )


def test_spans_are_marked_and_mended_by_keyboard(page, letter):
    document = letter("<p>😀 [[Monaldo]] Leopardi a San Leo.</p>")
    page.goto(f"{DESK}documents/{document.pk}/")
    right, more = "ArrowRight", "Shift+ArrowRight"
    press(page, more, "r", right, right, right, more, "l", "ArrowUp", "w")
    says(page, "“Monaldo Leopardi”: type changed")
    found = document.mentions.order_by("start").values_list("surface", "type")
    assert list(found) == [("Monaldo Leopardi", "WORK"), ("San Leo", "LOC")]


def test_groups_follow_one_another_and_unticked_lines_come_first(page, montis, score):
    mentions = montis("Monti", "Monti", "Monti", "Parigi", "Parigi", "Roma")
    for mention, qid in zip(mentions[3:], ["Q90", "Q90", "Q220"], strict=True):
        score(mention, **{qid: 0.9})
    page.goto(DESK + "group/")
    press(page, "Enter")
    assert "group=Q90" in page.url
    press(page, "Space", "Enter")
    expect(page.locator("h1")).to_contain_text("The line you unticked")
    press(page, "n", "Enter")
    assert answers(mentions) == ["Vincenzo Monti"] * 3 + ["nil", "Parigi", "Roma"]


def test_every_answer_can_be_given_with_the_mouse(page, montis):
    mentions = montis("Aa", "Bb", "Cc", "Dd", "Ee", "Ff", "Gg", "Hh", "Ii", "Jj", "Kk")
    page.goto(DESK + "queue/")
    for words in [
        *["Link to Vincenzo", "2 Mario Monti", "Rule out Mario Monti", "Not in Wikidata"],
        *["Unidentifiable", "Not a name", "Unsure", "Skip", "New entry", "Create and link"],
        *["Search", "Parigi", "Ask the lead", "Ask", "Not a name", "Undo"],
    ]:
        if words in ("Parigi", "Ask"):
            page.locator("dialog[open] :is(input, textarea)").fill(words)
        page.locator("dialog[open], body:not(:has(dialog[open]))").get_by_role(
            "button", name=words
        ).click()
        ready(page)
    assert answers(mentions) == [
        *["Vincenzo Monti", "Mario Monti", "nil", "unidentifiable", "not_name", "unsure"],
        *["open", "Hh", "Parigi", "asked", "open"],
    ]
    assert Mention.objects.get(surface="Cc").rejected == ["Q2"]


def test_keys_work_on_other_keyboard_layouts(page, montis):
    mentions = montis("Aa", "Bb", "Cc", "Dd", "Ee", "Ff")
    page.goto(DESK + "queue/")
    keyboard, shift = page.context.new_cdp_session(page), 8

    def strike(key, code, modifiers=0):
        event = {"type": "keyDown", "key": key, "code": code, "modifiers": modifiers}
        keyboard.send("Input.dispatchKeyEvent", event)
        ready(page)

    # French: digits take Shift, and a comma is in the place of M.
    strike(",", "KeyM"), strike("é", "Digit2"), strike("1", "Digit1", shift)
    strike("X", "KeyX", shift), strike("Shift", "ShiftLeft", shift), strike("2", "Digit2", shift)
    # Russian N, Greek I and Q.
    strike("т", "KeyN"), strike("ι", "KeyI"), strike(";", "KeyQ")
    expect(page.locator("#ask")).to_be_visible()
    strike("Escape", "Escape")
    # German: Shift and 7 is the slash.
    strike("/", "Digit7", shift)
    expect(page.locator("#search")).to_be_visible()
    found = ["Mario Monti", "Vincenzo Monti", "nil", "unidentifiable", "open", "open"]
    assert answers(mentions) == found
    assert Mention.objects.get(surface="Cc").rejected == ["Q2"]


def test_adding_a_missed_name_says_how_many_more_there_are(page, letter):
    document = letter("<p>Genebrardo scrisse.</p>")
    letter("<p>Vedi Genebrardo, e ancora Genebrardo.</p>")
    page.goto(f"{DESK}documents/{document.pk}/")
    press(page, "ArrowRight", "p")
    shows(page, ".status", "2 more")


def test_a_link_from_the_search_selects_its_words(page, letter):
    document = letter("<p>[[Monti]]</p><p>😀 Vedi Genebrardo.</p>")
    start = document.current.text.index("Genebrardo")
    page.goto(f"{DESK}documents/{document.pk}/?at={start}&to={start + 10}")
    press(page, "p")
    says(page, "“Genebrardo”: marked")
