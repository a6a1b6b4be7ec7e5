"""An answer applies only to what the editor saw, and looks saved only when it is."""

import pytest
from playwright.sync_api import expect

from annotations.models import Decision
from tests.accessibility import assert_accessible
from tests.desk.driving import DESK, answers, hammer, press, ready, says, search, shows
from tests.support.installation import wait_for

pytestmark = pytest.mark.slow


def stalled(page, network):
    wait_for(lambda: network.stalled or page.wait_for_timeout(10), "the request")


def test_a_stalled_save_says_so_and_warns_before_the_tab_closes(page, network, montis):
    montis("Aa", "Bb")
    page.clock.install()
    page.goto(DESK + "queue/")
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 5)
    network.fault = lambda exchange: "stall" if exchange.method == "POST" else None
    hammer(page, "Enter")
    stalled(page, network)
    page.clock.run_for(999)
    assert "Not saved yet" in page.inner_text("#request")
    page.clock.run_for(9000)
    page.clock.resume()
    wait_for(lambda: len(network.stalled) > 1 or page.wait_for_timeout(10), "a second try")
    (
        shows(page, "h1", "Aa"),
        shows(page, ".left", "2 to review"),
        shows(page, "#request", "Not saved"),
    )
    assert_accessible(page)
    with page.expect_event("dialog") as warning:
        page.close(run_before_unload=True)
    assert warning.value.type == "beforeunload"
    warning.value.dismiss()
    assert not Decision.objects.exists()
    network.release()
    says(page, "“Aa”: linked")
    network.settle()
    assert Decision.objects.count() == 1
    expect(page.locator("#request")).to_be_hidden()


def test_keys_and_clicks_during_a_save_are_refused_aloud(page, network, montis, score):
    mentions = montis("Monti", "Monti", "Parigi", "Roma")
    score(mentions[2], Q90=0.9), score(mentions[3], Q220=0.9)
    page.goto(DESK + "group/")
    network.once("stall reply")
    hammer(page, "n", "n", "n", "Space")
    page.get_by_role("button", name="Not a name").click()
    shows(page, "#hint", "4 keys or clicks came too early")
    stalled(page, network)
    network.release()
    says(page, "2 names: not in Wikidata")
    shows(page, "#hint", "4 keys or clicks came too early")
    assert answers(mentions) == ["nil", "nil", "open", "open"]
    press(page, "Enter")
    assert answers(mentions) == ["nil", "nil", "Parigi", "open"]
    expect(page.locator("#hint")).to_be_hidden()


def test_a_word_begun_during_a_save_never_answers_the_next_name(page, network, montis):
    mentions = montis("Aa", "Bb")
    page.goto(DESK + "queue/")
    # The word's letters follow each other closely, however slow the machine is.
    page.clock.set_fixed_time("2030-01-01")
    network.once("stall")
    hammer(page, "Enter", "/", "D", "a")
    stalled(page, network)
    network.release()
    shows(page, "h1", "Bb")
    hammer(page, *"nte", "Enter")
    shows(page, "#hint", "7 keys")
    assert answers(mentions) == ["Vincenzo Monti", "open"]


def test_keys_do_not_answer_a_page_that_is_being_left(page, network, montis):
    mentions = montis("Aa") + montis("Bb")
    page.goto(DESK + "documents/")
    page.clock.set_fixed_time("2030-01-01")
    network.once("stall", "GET", "after=")
    hammer(page, "g")
    stalled(page, network)
    hammer(page, "n")
    network.release()
    shows(page, "#text", "Bb")
    page.wait_for_load_state()
    hammer(page, "n")
    shows(page, "#hint", "too early")
    assert answers(mentions) == ["open", "open"]


@pytest.mark.parametrize("fault", ["drop", "drop reply", "cut reply", "bad gateway"])
def test_each_kind_of_action_is_sent_again_and_counts_once(page, network, montis, fault):
    mentions = montis("Aa", "Bb", "Cc")
    page.goto(DESK + "queue/")
    for key, words in [("Enter", "“Aa”: linked"), ("s", "“Bb”: skipped"), ("u", "Undone — “Bb”")]:
        network.once(fault)
        press(page, key)
        says(page, words)
    assert answers(mentions) == ["Vincenzo Monti", "open", "open"]
    assert Decision.objects.count() == 1
    expect(page.locator(".conflict")).to_have_count(0)
    press(page, "u")
    says(page, "Undone — “Aa”")


def test_a_request_that_arrives_long_after_its_repeat_does_nothing(page, network, montis):
    montis("Aa", "Bb")
    page.goto(DESK + "queue/")
    network.once("stall")
    hammer(page, "s")
    page.get_by_role("button", name="Send again").click()
    says(page, "skipped")
    press(page, "u")
    network.settle()
    page.goto(DESK + "queue/")
    shows(page, "h1", "Aa")


def test_an_answer_outlives_a_login_but_never_passes_to_another_account(
    page, montis, client, editor, lead
):
    def log_in(user):
        client.logout(), client.force_login(user)
        cookies = {"sessionid": client.cookies["sessionid"].value, "csrftoken": "a" * 32}
        page.context.add_cookies(
            [
                {"name": n, "value": v, "domain": "localhost", "path": "/"}
                for n, v in cookies.items()
            ]
        )

    mentions = montis("Aa", "Bb")
    page.goto(DESK + "queue/")
    client.logout()
    hammer(page, "Enter")
    shows(page, "#request", "Not saved yet. You are logged out")
    log_in(editor)
    says(page, "“Aa”: linked")
    log_in(lead)
    press(page, "Enter")
    shows(page, "#request", "This was not saved. This page was opened under another account")
    assert answers(mentions) == ["Vincenzo Monti", "open"]


def test_a_failed_search_can_be_repeated_or_closed_and_typing_never_answers(page, network, montis):
    mentions = montis("Aa", "Bb")
    page.goto(DESK + "queue/")
    network.fault = lambda exchange: "drop"
    hammer(page, "/", "Enter")
    shows(page, "#search-failure", "The search failed")
    hammer(page, "Escape")
    expect(page.locator("#search")).to_be_hidden()
    hammer(page, "/", *"Dante", "Enter")
    expect(page.locator("#query")).to_have_value("Dante")
    page.fill("#query", "Roma")
    page.wait_for_timeout(300)
    network.fault = lambda exchange: None
    page.get_by_role("button", name="Try again").click()
    shows(page, ".chosen", "Roma")
    expect(page.locator("#search-failure")).to_be_hidden()
    assert not Decision.objects.exists()
    press(page, "Enter")
    assert answers(mentions) == ["Roma", "open"]


def test_enter_links_no_hit_that_has_not_been_shown(page, network, montis):
    montis("Aa")
    page.goto(DESK + "queue/")
    search(page, "Roma")
    network.fault = lambda exchange: "stall" if "search" in exchange.path else None
    page.fill("#query", "Parigi")
    hammer(page, "Enter", "Shift+Enter")
    stalled(page, network)
    network.fault = lambda exchange: None
    network.release()
    shows(page, ".chosen", "Parigi")
    assert not Decision.objects.exists()


def test_a_name_that_cannot_be_loaded_leaves_the_desk_as_it_was(page, network, montis):
    mentions = montis("Aa", "Bb", "Cc")
    page.goto(DESK + "documents/")
    network.once("drop", "GET")
    press(page, "ArrowDown")
    shows(page, "#request", "This could not be loaded")
    shows(page, "#text [aria-current]", "Aa")
    network.once("delay", "GET")
    hammer(page, "ArrowDown", "ArrowDown")
    shows(page, "#text [aria-current]", "Cc")
    ready(page)
    press(page, "n")
    assert answers(mentions) == ["open", "open", "nil"]


def test_a_key_right_after_a_dialog_closes_reaches_the_desk(page, montis):
    montis("Aa")
    page.goto(DESK + "queue/")
    press(page, "/")
    page.evaluate("""() => {
      const query = document.querySelector("#query");
      for (const key of ["Escape", "/"])
        query.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true }));
    }""")
    expect(page.locator("#search")).to_be_visible()
