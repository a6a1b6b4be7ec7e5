"""The keyboard and the mouse, in Chromium."""

import pytest
from playwright.sync_api import expect

from annotations.models import Decision, Mention
from annotations.services.exports import exporting
from tests.accessibility import assert_accessible, logged_in_page
from tests.support.installation import wait_for

DESK = "/p/letters/review/"


@pytest.fixture
def page(browser, live_server, client, editor):
    page = logged_in_page(browser, live_server, client, editor)
    yield page
    page.context.close()
    assert not page.faults


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def says(page, words):
    expect(page.locator("#message")).to_contain_text(words, timeout=60_000)


def answers(mentions):
    fresh = [Mention.objects.get(pk=mention.pk) for mention in mentions]
    return [mention.entity.label if mention.entity else mention.state for mention in fresh]


def looks_ahead(request):
    return "ahead" in (request.post_data or "")


def hold_next_save(page):
    """Gives a function that waits for the save, and returns its route.

    Call it before the page loads: Chromium may let a request past a route that was just set.
    """
    held = []

    def handle(route):
        if held or route.request.method != "POST" or looks_ahead(route.request):
            route.continue_()
        else:
            held.append(route)

    def save():
        # Playwright runs the handler only during one of its own calls.
        return wait_for(lambda: held or page.wait_for_timeout(10), "the save", 5)[0]

    page.route(lambda url: "/review/queue/" in url, handle)
    return save


def test_keys_typed_during_a_slow_save_each_reach_their_own_mention(page, montis):
    mentions = montis("Aa", "Bb", "Cc", "Dd", "Ee", "Ff")
    save = hold_next_save(page)
    page.goto(DESK + "queue/")
    assert_accessible(page)
    press(
        page, "Enter", "2", "/", *"parigi", "Enter", "Shift+Digit2", "e", *"Zio", "Enter", "s", "n"
    )
    assert not Decision.objects.exists()
    save().continue_()
    says(page, "“Ff”: not in Wikidata")
    assert answers(mentions) == ["Vincenzo Monti", "Mario Monti", "Parigi", "Zio", "open", "nil"]
    assert Mention.objects.get(surface="Dd").rejected == ["Q2"]


def test_a_save_whose_reply_is_lost_says_so_and_counts_once(page, montis):
    mentions = montis("Aa", "Bb", "Cc")
    save = hold_next_save(page)
    page.goto(DESK + "queue/")
    press(page, "Enter", "n")
    save().fetch()
    save().abort()
    expect(page.locator("#unsaved")).to_contain_text("The key that you typed next will follow")
    press(page, "Enter")
    says(page, "“Bb”: not in Wikidata")
    assert answers(mentions) == ["Vincenzo Monti", "nil", "open"]
    assert Decision.objects.count() == 2
    expect(page.locator(".conflict")).to_have_count(0)

    page.context.clear_cookies(name="sessionid")
    press(page, "Enter")
    expect(page.locator("#unsaved")).to_contain_text("You are logged out")


def test_case_10_a_conflict_stays_on_screen_and_back_shows_what_holds(page, montis):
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
    press(page, "Enter")
    page.wait_for_url("**/group/**")
    press(page, "ArrowDown", "Space", "ArrowDown", "ArrowDown", "w")
    expect(page.locator(".accept")).to_contain_text("Link 2 to Vincenzo Monti")
    assert_accessible(page)
    press(page, "Enter", "o", "i", "Enter")
    says(page, "2 names: linked to Mario Monti")
    first, second = "Vincenzo Monti", "Mario Monti"
    assert answers(mentions) == [first, "unidentifiable", first, second, second]


def test_case_7_a_selection_counts_code_points(page, letter, project):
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
    says(page, "Marked “Parigi”")
    expect(page.locator("#text [aria-current]")).to_have_text("Parigi")
    press(page, "/", *"Q90", "Enter")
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
    says(page, "Changed the type of “Monaldo Leopardi”")
    found = document.mentions.order_by("start").values_list("surface", "type")
    assert list(found) == [("Monaldo Leopardi", "WORK"), ("San Leo", "LOC")]


def looking_ahead(page, act):
    """Do something, and wait until the page holds the form that would follow."""
    with page.expect_response(lambda reply: looks_ahead(reply.request)) as reply:
        act()
    reply.value.finished()
    page.evaluate("new Promise((done) => setTimeout(done, 100))")


def test_the_next_mention_shows_while_the_answer_is_saved(page, montis):
    mentions = montis("Aa", "Bb", "Cc")
    save = hold_next_save(page)
    looking_ahead(page, lambda: page.goto(DESK + "queue/"))
    assert not Decision.objects.exists()
    press(page, "2", "/", *"parigi", "Enter")
    expect(page.locator("h1")).to_contain_text("Bb")
    expect(page.locator(".left")).to_have_text("2 to review")
    assert not Decision.objects.exists()
    # The queue's order changes meanwhile, but the keys were typed for the name on the screen.
    Mention.objects.filter(surface="Cc").update(priority=9)
    save().continue_()
    says(page, "“Bb”: linked to Parigi")
    assert answers(mentions) == ["Mario Monti", "Parigi", "open"]


def test_a_failed_save_brings_back_the_mention_that_was_answered(page, montis):
    mentions = montis("Aa", "Bb")
    save = hold_next_save(page)
    looking_ahead(page, lambda: page.goto(DESK + "queue/"))
    press(page, "Enter")
    expect(page.locator("h1")).to_contain_text("Bb")
    save().fetch()
    save().abort()
    expect(page.locator("#unsaved")).to_contain_text("This was not saved")
    expect(page.locator("h1")).to_contain_text("Aa")
    press(page, "Enter")
    says(page, "“Aa”: linked to Vincenzo Monti")
    assert answers(mentions) == ["Vincenzo Monti", "open"]
    assert Decision.objects.count() == 1
    expect(page.locator(".conflict")).to_have_count(0)


def test_another_answer_than_the_one_assumed_still_helps_the_same_name(page, montis):
    montis("Monti", "Monti")
    looking_ahead(page, lambda: page.goto(DESK + "queue/"))
    press(page, "2")
    says(page, "linked to Mario Monti")
    expect(page.locator(".accept")).to_contain_text("Link to Mario Monti")


def test_groups_follow_one_another_and_unticked_lines_come_first(page, montis, score):
    mentions = montis("Monti", "Monti", "Monti", "Parigi", "Parigi", "Roma")
    for mention, qid in zip(mentions[3:], ["Q90", "Q90", "Q220"], strict=True):
        score(mention, **{qid: 0.9})
    looking_ahead(page, lambda: page.goto(DESK + "group/"))
    looking_ahead(page, lambda: press(page, "Enter"))
    assert page.url.endswith("group=Q90")
    looking_ahead(page, lambda: press(page, "Space", "Enter"))
    expect(page.locator("h1")).to_contain_text("The line you unticked")
    press(page, "n")
    says(page, "not in Wikidata")
    press(page, "Enter")
    says(page, "linked to Roma")
    assert answers(mentions) == ["Vincenzo Monti"] * 3 + ["nil", "Parigi", "Roma"]


def test_a_text_shown_ahead_is_marked_as_it_was_answered(page, montis):
    first, *_ = montis("Aa", "Bb", "Aa")
    looking_ahead(page, lambda: page.goto(f"{DESK}documents/{first.document_id}/"))
    looking_ahead(page, lambda: press(page, "2"))
    expect(page.locator("#text .linked")).to_have_attribute("title", "Mario Monti")
    expect(page.locator("#text [aria-current]")).to_have_text("Bb")
    expect(page.locator(".status")).to_contain_text("Link the other “Aa”")
    looking_ahead(page, lambda: press(page, "n"))
    expect(page.locator("#text .nil")).to_have_text("Bb")
    press(page, "Enter")
    expect(page.locator(".left")).to_have_text("0 to review")
