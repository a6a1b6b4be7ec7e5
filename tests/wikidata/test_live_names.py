"""Names in the texts bring their candidates in, whatever Wikidata does meanwhile."""

import csv
import io
import json
from email.utils import formatdate

import pytest
from django.core.management import call_command
from django.utils import timezone

from annotations.models import Job
from annotations.services.authorities import fetching, steps
from annotations.services.jobs import runner
from annotations.services.knowledge import wikidata
from annotations.services.knowledge.base import knowledge_base, vectors
from annotations.services.projects import projects
from linking.errors import DelicateError
from linking.records import Entity
from linking.wikidata import transport
from linking.wikidata.limiter import RetryLater
from tests.support.stand_in import Reply
from tests.support.wikidata_server import WikidataServer, error, statement
from tests.wikidata.conftest import fetch

CROWD = [Entity(f"Q{1000 + n}", f"Nome{n // 5} Cognome{n}", types=("PER",)) for n in range(150)]


def test_nothing_is_sent_without_a_contact(server, project, names, work):
    names("Parigi")
    wikidata.request_names(project)
    fetching.fetch_for_review(project)
    assert wikidata.look_up("Parigi", "it").state == "off"
    work()
    assert server.requests == []


def test_switching_off_stops_the_jobs_that_wait(live, project, names, work):
    names("Parigi")
    wikidata.request_names(project)
    wikidata.look_up("Roma", "it")
    wikidata.set_contact("")
    work()
    assert live.requests == []


def test_a_bare_surname_is_suggested_from_an_empty_knowledge_base(server, project, names, work):
    (mention,) = names("Leopardi")
    runner.drain("suggest", "score")
    wikidata.set_contact("operator@example.org")
    assert wikidata.is_awaited("Leopardi", "it")
    work()
    runner.drain("suggest", "score")
    mention.refresh_from_db()
    assert mention.suggested == "Q172599"
    assert not wikidata.is_awaited("Leopardi", "it")
    item = knowledge_base().get(["Q172599"])["Q172599"]
    assert (item.types, item.date, item.end_date) == (("PER",), "1798-06-29", "1837-06-14")
    assert Job.objects.filter(kind="vectors").exists()
    assert all(
        "(operator@example.org)" in request.headers["User-Agent"] for request in server.requests
    )
    assert all(request.parameters["maxlag"] == "5" for request in server.requests)


def test_each_name_is_searched_once_and_the_commonest_first(live, project, names, work):
    names("Dante", "Roma", "ROMA", "Parigi", "Roma", "Parigi", "Nessuno")
    other = projects.create(None, "Diary")
    (elsewhere,) = names("Roma", into=other)
    other.mentions.update(stale=0)
    wikidata.request_names(project)
    work()
    assert live.searched() == ["roma", "parigi", "dante", "nessuno"]
    elsewhere.refresh_from_db()
    assert elsewhere.stale
    sent = len(live.requests)
    wikidata.request_names(other)
    wikidata.request_names(project)
    work()
    assert len(live.requests) == sent


@pytest.mark.parametrize("items", [CROWD])
def test_items_come_fifty_at_a_time_and_review_starts_early(live, project, names, monkeypatch):
    names(*(f"Nome{n}" for n in range(30)))
    wikidata.request_names(project)
    monkeypatch.setattr(steps, "STEP_SECONDS", 0)
    while not project.jobs.filter(kind="suggest").exists():
        runner.step(runner.claim(Job.objects.filter(kind="fetch_names")))
    assert 0 < knowledge_base().state().entities < 150
    runner.drain("fetch_names")
    assert knowledge_base().state().entities == 150
    batches = [asked["ids"].split("|") for asked in live.asked("wbgetentities")]
    assert len(batches[0]) == 50
    asked = [id for batch in batches for id in batch]
    assert len(asked) == len(set(asked))


TROUBLES = {
    "429": (Reply(status=429, headers={"Retry-After": "120"}), 120),
    "429 without advice": (Reply(status=429), 5),
    "maxlag": (Reply(error("maxlag"), headers={"Retry-After": "30"}), 30),
    "stall": (Reply(stall=0.6), 5),
    "gateway to a hotel's network": (Reply(status=302, headers={"Location": "/login"}), 5),
    "503": (Reply(b"<html>", 503), 5),
    "login page of a network": (Reply(b"<html>Welcome</html>"), 5),
    "empty object": (Reply({}), 5),
    "busy search": (Reply(error("cirrussearch-too-busy-error")), 5),
}


@pytest.mark.parametrize(
    ("trouble", "after"), [*((name, 1) for name in TROUBLES), *(("429", n) for n in (0, 2, 3))]
)
def test_case_14_an_outage_is_waited_out(
    live, project, names, work, later, monkeypatch, trouble, after
):
    reply, seconds = TROUBLES[trouble]
    if reply.stall:
        monkeypatch.setattr(transport, "STALL_SECONDS", 0.5)
    live.script.extend([*[None] * after, reply])
    names("Leopardi")
    wikidata.request_names(project)
    work()
    job = Job.objects.get(kind="fetch_names")
    assert job.status == "queued" and "Waiting to try again" in job.stage
    assert seconds - 4 < (job.not_before - timezone.now()).total_seconds() <= seconds
    assert wikidata.is_awaited("Leopardi", "it") and wikidata.connection().trouble

    later(0)  # A worker that is woken early sends nothing either.
    work()
    assert len(live.requests) == after + 1

    monkeypatch.setattr(transport, "STALL_SECONDS", 10)
    later(seconds)
    work()
    assert knowledge_base().get(["Q172599"])["Q172599"].types == ("PER",)
    assert len(live.requests) == 5, "only the failed request is repeated"
    assert not wikidata.connection().trouble


def test_retry_after_may_be_a_date(live, project, names, work):
    moment = formatdate(timezone.now().timestamp() + 600, usegmt=True)
    live.script.append(Reply(status=429, headers={"Retry-After": moment}))
    names("Roma")
    wikidata.request_names(project)
    work()
    assert 500 < wikidata.connection().retry_seconds <= 600


def test_a_command_gives_up_on_a_long_outage_and_concludes_nothing(live, later):
    live.script.append(Reply(status=429, headers={"Retry-After": "3600"}))
    with pytest.raises(DelicateError, match="fewer requests"):
        fetch("Roma")
    later(3600)
    fetch("Roma")
    assert knowledge_base().get(["Q220"])


def test_a_command_sits_out_a_short_one(live):
    live.script.append(Reply(error("maxlag"), headers={"Retry-After": "1"}))
    fetch("Roma")
    assert "Q220" in knowledge_base().get(["Q220"])
    assert live.requests[1].time - live.requests[0].time >= 1


def test_link_fetches_items_and_their_vectors(live, tmp_path):
    texts, out = tmp_path / "paragraphs.csv", tmp_path / "out.csv"
    texts.write_text("doc_id,text,publication_date\n1,Scrissi a Leopardi da Roma.,1822\n")
    call_command("link", str(texts), out=out, stdout=io.StringIO())
    rows = csv.DictReader(out.read_text(encoding="utf-8-sig").splitlines())
    assert {r["surface"]: r["identifier"] for r in rows} == {"Leopardi": "Q172599", "Roma": "Q220"}
    assert vectors().done == 2


def test_a_server_that_is_down_is_an_outage(settings, db, project, names, work):
    with WikidataServer([]) as stopped:
        settings.DELICATE_WIKIDATA_API = stopped.api
    names("Roma")
    wikidata.set_contact("operator@example.org")
    work()
    assert "cannot be reached" in wikidata.connection().trouble
    assert wikidata.is_awaited("Roma", "it")


def test_a_name_stays_text_in_a_search(live):
    fetch('Roma OR insource:/x/ -"Dante*" ' + "a" * 500)
    (asked,) = live.asked("query")
    assert asked["srsearch"].startswith("roma or insource x dante aaa")
    assert len(asked["srsearch"]) <= 300


def test_disambiguation_pages_are_no_candidates(live):
    live.statements["Q220"].append(statement("P31", "Q4167410"))
    fetch("Roma", "Parigi")
    assert list(knowledge_base().get(["Q220", "Q90"])) == ["Q90"]


def test_a_second_language_adds_names_and_keeps_the_label(live):
    fetch("Roma")
    live.language, live.entities["Q220"] = "de", Entity("Q220", "Rom", types=("LOC",))
    fetch("Roma", language="de")
    item = knowledge_base().get(["Q220"])["Q220"]
    assert (item.label, item.aliases) == ("Roma", ("Rom",))


def test_an_item_labelled_only_in_another_language_arrives(live):
    live.language = "nl"
    fetch("Roma")
    assert knowledge_base().get(["Q220"])["Q220"].label == "Roma"


@pytest.fixture
def recorded(live, shared_data):
    def play(*files):
        folder = shared_data / "wikidata" / "api"
        live.script.extend(Reply((folder / f"{file}.json").read_bytes()) for file in files)

    return play


def test_recorded_replies_are_understood(recorded, later):
    with steps.connect("en") as connection:
        ask = connection.client
        recorded("wbsearchentities-abc", "wbsearchentities-empty", "cirrus-search")
        assert ask.by_prefix("abc", "en", 7)[:2] == ["Q169889", "Q286874"]
        assert ask.by_prefix("nothing", "en", 7) == []
        assert ask.by_words("universe", "en", 7) == ["Q1"]
        recorded("wbgetentities-Q6-Q42-P31")
        connection.fetch(["Q6", "Q42"])
        recorded("wbgetentities-deleted-missing")
        connection.refresh(["Q10908976"])
        recorded("wbgetentities-redirect-trimmed")
        connection.refresh(["Q53265341"])
        recorded("error-maxlag-full")
        with pytest.raises(RetryLater, match=r"^$"):
            ask.by_prefix("abc", "en", 7)
        recorded("error-maxlag")
        with pytest.raises(RetryLater, match="lagging"):
            ask.by_prefix("abc", "en", 7)
    kb = knowledge_base()
    adams = kb.get(["Q42"])["Q42"]
    assert (adams.label, adams.types, adams.date) == ("Douglas Adams", ("PER",), "1952-03-11")
    assert kb.deletions(["Q6", "Q42", "Q10908976"]) == {"Q6", "Q10908976"}
    assert kb.redirects(["Q53265341"]) == {"Q53265341": "Q11036"}


def test_the_stand_in_has_the_recorded_shapes(server, shared_data):
    def real(file):
        return json.loads((shared_data / "wikidata" / "api" / f"{file}.json").read_bytes())

    prefix = server.answer(
        {"action": "wbsearchentities", "search": "Rom", "language": "it", "limit": "7"}
    )
    assert prefix.keys() <= real("wbsearchentities-abc").keys()
    assert prefix["search"][0].keys() <= real("wbsearchentities-abc")["search"][0].keys()
    words = server.answer({"action": "query", "srsearch": "roma", "srlimit": "7"})["query"]
    assert words["search"][0].keys() <= real("cirrus-search")["query"]["search"][0].keys()
    gone = server.answer({"action": "wbgetentities", "ids": "Q10908976", "props": "info"})
    assert gone == real("wbgetentities-deleted-missing")
