import pytest

from annotations.models import Decision, Mention, State
from annotations.services.jobs import runner
from annotations.services.knowledge import wikidata
from annotations.services.knowledge.base import knowledge_base
from annotations.services.register import search
from annotations.services.review import decisions
from annotations.services.review.decisions import Answer
from annotations.templatetags import ui
from linking.records import Entity
from tests.support.wikidata_server import WikidataServer


def now(mention):
    return Mention.objects.get(pk=mention.pk)


def test_the_page_shows_the_text_the_date_and_the_candidates(tab, montis):
    montis("Monti")
    page = tab("queue/")
    for words in ["Scrissi a Monti ieri.", "1820", "Vincenzo Monti 60%", "Person · 1754–1828"]:
        assert words in page.text
    for words in ["the name matches", "None of these 20%", "provisional", "Begins 123 years after"]:
        assert words in page.text
    assert page.page.xpath("//a[@href='https://www.wikidata.org/wiki/Q1']")


@pytest.mark.parametrize(
    ("key", "fields", "state", "label"),
    [
        ("Enter", {}, "linked", "Vincenzo Monti"),
        ("2", {}, "linked", "Mario Monti"),
        ("link:Q999", {}, "linked", "Monti"),
        ("new", {"label": "Monti, the cook"}, "linked", "Monti, the cook"),
        ("n", {}, "nil", None),
        ("i", {}, "unidentifiable", None),
        ("d", {}, "not_name", None),
        ("m", {}, "unsure", None),
        ("ask", {"comment": "Father or son?"}, "asked", None),
    ],
)
def test_each_answer_is_saved_and_can_be_undone(tab, montis, key, fields, state, label):
    first, second = montis("Monti", "Monti")
    page = tab("queue/")
    page.press(key, **fields)
    assert (now(first).state, now(first).entity and now(first).entity.label) == (state, label)
    assert page.shown == [second.pk]
    page.press("u")
    assert now(first).state == State.OPEN
    assert page.shown == [first.pk]


def test_undo_goes_back_one_action_at_a_time(tab, montis):
    mentions = montis("A", "B", "C")
    page = tab("queue/")
    for key in ["Enter", "n", "u", "u"]:
        page.press(key)
    assert [now(mention).state for mention in mentions] == [State.OPEN] * 3
    assert page.page.xpath("//*[@data-key='u']/@data-says") == ["There is nothing to undo."]


def test_a_rejected_candidate_gives_way_to_the_next(tab, montis):
    first, _ = montis("Monti", "Monti")
    page = tab("queue/")
    page.press("x")
    assert page.shown == [first.pk]
    assert "Vincenzo Monti" not in page.text
    assert (now(first).state, now(first).suggested) == (State.OPEN, "Q2")


def test_a_skip_lasts_until_it_is_taken_back(tab, montis):
    first, second = montis("Monti", "Monti")
    page = tab("queue/")
    page.press("s")
    assert tab("queue/").shown == [second.pk]
    page.press("u")
    assert page.shown == [first.pk]
    assert not Decision.objects.exists()


def test_orders_and_filters(tab, montis, editor):
    doubtful, certain = montis("Monti", "Monti")
    [later] = montis("Monti", year=1850, assignee=editor, title="To Giordani")
    assert tab("queue/?last_year=1830").shown == [doubtful.pk]
    assert tab("queue/?order=certain").shown == [certain.pk]
    for query in ["first_year=1830", "mine=on", "title=giordani", f"document={later.document_id}"]:
        assert tab(f"queue/?{query}").shown == [later.pk]
    assert "Nothing to review with these filters" in tab("queue/?type=LOC").text
    assert "From year" in tab("queue/?first_year=soon").response.text


def test_two_tabs_a_worker_back_and_a_double_submit(tab, montis, score):
    first, _ = montis("Monti", "Foscolo")
    one, other = tab("queue/"), tab("queue/")
    score(now(first), Q2=0.9, Q1=0.05)
    one.press("1", stay=True)
    assert "got there first" not in one.press("1", stay=True).text
    assert now(first).entity.qid == "Q1"
    for stale in (other, one):
        stale.press("2")
        assert "got there first" in stale.text
        assert "is now Linked Vincenzo Monti (editor1)" in stale.text
    assert Decision.objects.count() == 1
    assert "no-store" in tab("queue/").response["Cache-Control"]


def test_undo_leaves_a_colleagues_answer(tab, montis, lead, project):
    [mention] = montis("Monti")
    page = tab("queue/")
    page.press("Enter")
    decisions.decide(lead, project, {mention.pk: 1}, Answer(State.NIL))
    page.press("u")
    assert "got there first" in page.text
    assert now(mention).state == State.NIL


def test_enter_does_not_overwrite_a_standing_answer(tab, montis):
    [mention] = montis("Monti")
    page = tab(f"mentions/{mention.pk}/")
    page.press("2")
    assert not page.page.xpath("//button[@data-key='Enter']")
    assert page.shown == [mention.pk]


@pytest.mark.parametrize(
    "fields",
    [
        {"answer": ""},
        {"answer": "state:odd"},
        {"seen": "x"},
        {"editor": "0"},
        {"seen": "9" * 30 + ":0"},
        {"answer": "ask"},
        {"answer": "new", "label": " "},
        {"answer": "new", "label": "a\0"},
    ],
)
def test_a_bad_answer_is_refused(tab, montis, fields):
    montis("Monti")
    assert tab("queue/").press("Enter", **fields).status_code == 400
    assert not Decision.objects.exists()


def test_viewers_read_but_cannot_answer(tab, client, viewer, montis):
    [mention] = montis("Monti")
    client.force_login(viewer)
    for address in ["queue/", "group/", "documents/", f"mentions/{mention.pk}/"]:
        page = tab(address)
        assert "Vincenzo Monti" in page.text
        assert not page.page.xpath("//button[@name='answer']")
        assert page.press("link:Q1", seen=f"{mention.pk}:0").status_code == 403


def test_it_says_what_is_missing(tab, letter, settings, tmp_path):
    letter("<p>[[Monti]]</p>")
    assert "still being linked" in tab("queue/").text
    assert "no knowledge base" not in tab("queue/").text
    settings.DELICATE_KB = tmp_path / "none"
    assert "no knowledge base" in tab("queue/").text


def test_text_stays_text(tab, letter, score):
    document = letter("<p>&lt;i&gt; [[&lt;u&gt;]]</p>", title="<s>")
    score(document.mentions.get(), Q1=0.9)
    for address in ["", "queue/", "group/", "documents/", "search/?q=<u>"]:
        assert not tab(address).page.xpath("//u | //s | //i[not(@class)]")


@pytest.mark.parametrize(
    "pasted",
    ["Q90", "q90 ", "https://www.wikidata.org/wiki/Q90", "http://www.wikidata.org/entity/Q90"],
)
def test_search_takes_a_pasted_item(project, items, pasted):
    assert [hit.label for hit in search.search(project, pasted).hits] == ["Parigi"]


def test_search_lists_the_register_first_and_reaches_every_namesake(project, items, tab):
    knowledge_base().add(Entity(f"Q{n}", "Giovanni Müller") for n in range(1000, 1025))
    cook = project.entities.create(label="Müller, the cook")
    pages = [search.search(project, "mull", offset=offset) for offset in (0, 10, 20)]
    found = [hit.id for page in pages for hit in page.hits]
    assert found[0] == cook.key
    assert len(set(found)) == len(found) == 26
    assert [page.more for page in pages] == [True, True, False]
    assert "Not in the knowledge base" in tab("search/?q=Q777").text


def test_search_asks_wikidata_when_that_is_switched_on(tab, settings):
    assert "Wikidata…" not in tab("search/?q=Recanati").text
    with WikidataServer([Entity("Q83362", "Recanati", types=("LOC",))]) as server:
        settings.DELICATE_WIKIDATA_API = server.api
        wikidata.set_contact("operator@example.org")
        assert "Asking Wikidata…" in tab("search/?q=Recanati").text
        assert "Asking Wikidata…" in tab("search/wikidata/?q=Recanati").text
        runner.drain("search")
        assert tab("search/wikidata/?q=Recanati").page.xpath("//button/@value") == ["link:Q83362"]


def test_dates_and_shares_as_people_write_them():
    assert ui.day("-0044-03-15") == "15 Mar 44 BCE"
    assert ui.period("1821-05", "1822") == "May 1821 – 1822"
    assert ui.lifespan(Entity("Q1", "", date="-0106", end_date="-0043")) == "106–43 BCE"
    assert ui.lifespan(Entity("Q1", "", date="-0063", end_date="0014")) == "63 BCE–14"
    assert [ui.percent(share) for share in (0, 0.001, 0.5, 0.999, 1)] == [
        "0%",
        "<1%",
        "50%",
        ">99%",
        "100%",
    ]
