"""A question gets a reply, the asker sees it, and the menu counts what waits."""

import re

import pytest

from annotations.services.history import undo
from annotations.services.review import marking
from tests.api.test_rest import ROOT, as_user

pytestmark = pytest.mark.usefixtures("items")
PAGE = "/p/letters/questions/"


@pytest.fixture
def waiting(client):
    """The number beside Questions in this person's menu."""

    def count(user):
        client.force_login(user)
        badge = re.search(r"Questions&nbsp;<[^>]*>(\d+)", client.get("/p/letters/history/").text)
        return int(badge[1]) if badge else 0

    return count


def test_a_reply_in_words_goes_back_to_the_asker(client, lead, editor, write, decide, waiting):
    mentions = write("[Amendola] e [Amendola]")
    question = decide(editor, mentions, state="asked", comment="Father or son?")
    marking.mend(lead, mentions[0], 1, type="LOC")
    assert (waiting(editor), waiting(lead)) == (0, 1)
    for _ in range(2):
        client.post(PAGE, {"question": question.pk, "text": "The <b>father</b>: see the date."})
    assert (waiting(lead), waiting(editor)) == (0, 1)
    page = client.get(PAGE).text
    assert page.count("The &lt;b&gt;father&lt;/b&gt;: see the date.") == 1 and ">new<" in page
    assert ">new<" not in client.get(PAGE).text and waiting(editor) == 1
    decide(editor, mentions, "Q1")
    assert (waiting(editor), waiting(lead)) == (0, 0)


def test_the_asker_is_told_when_the_name_is_decided_instead(
    client, project, lead, editor, write, decide, waiting
):
    mentions = write("[Amendola]")
    decide(editor, mentions, state="asked", comment="Father or son?")
    undo.undo_batch(lead, project, decide(lead, mentions, "Q2"))
    assert (waiting(lead), waiting(editor)) == (1, 0)
    decide(lead, mentions, "Q1")
    client.force_login(lead)
    client.get(f"{PAGE}?state=replied")
    assert (waiting(lead), waiting(editor)) == (0, 1)
    page = client.get(PAGE).text
    assert page.count("lead decided it") == 1 and "Giovanni Amendola" in page
    assert waiting(editor) == 0


def test_a_question_that_is_taken_back_waits_for_nobody(
    client, project, lead, editor, write, decide, waiting
):
    question = decide(editor, write("[a]"), state="asked", comment="Who?")
    client.force_login(lead)
    assert client.post(PAGE, {"question": question.pk, "text": " "}).status_code == 400
    client.post(PAGE, {"question": question.pk, "text": "Nobody."})
    undo.undo_batch(editor, project, question)
    assert (waiting(editor), waiting(lead)) == (0, 0)
    assert client.post(PAGE, {"question": question.pk, "text": "Or rather…"}).status_code == 400


def test_the_same_through_the_api(lead, editor, write, decide):
    decide(editor, write("[a] [b]"), state="asked", comment="Who?")
    asker, judge = as_user(editor), as_user(lead)
    [question] = judge.get(f"{ROOT}questions/?waiting_for=lead").data["results"]
    assert (question["text"], question["mentions"], question["username"]) == ("Who?", 2, "editor1")
    address = f"{ROOT}questions/{question['id']}/"
    assert judge.post(f"{address}reply/", {"text": "Nobody."}).status_code == 201
    assert not judge.get(f"{ROOT}questions/?waiting_for=lead").data["results"]
    for reader, seen in [(judge, False), (asker, True)]:
        reader.post(f"{address}seen/")
        [mine] = asker.get(f"{ROOT}questions/?waiting_for=me").data["results"]
        assert [(r["text"], r["seen"]) for r in mine["replies"]] == [("Nobody.", seen)]
