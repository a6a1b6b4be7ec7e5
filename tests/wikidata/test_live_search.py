"""An editor's search is a job, so her page never waits for the network."""

import pytest

from annotations.models import Job
from annotations.services.knowledge import wikidata
from annotations.services.knowledge.base import knowledge_base
from linking.records import Entity
from tests.support.stand_in import Reply
from tests.support.wikidata_server import error

NAMESAKES = [Entity(f"Q{1000 + n}", "Mario Rossi", types=("PER",)) for n in range(150)]


def test_the_page_asks_and_a_worker_answers(live, work):
    assert [wikidata.look_up("Alighieri", "it").state for _ in range(3)] == ["waiting"] * 3
    assert live.requests == [] and Job.objects.filter(kind="search").count() == 1
    work()
    assert wikidata.look_up(" alighieri ", "it") == wikidata.Lookup("done", ("Q1067",))
    assert knowledge_base().search("Alighieri")[0].id == "Q1067"
    assert not any("maxlag" in request.parameters for request in live.requests)


@pytest.mark.parametrize("items", [NAMESAKES])
def test_case_12_the_last_of_150_namesakes_is_reached(live, work):
    reached, page, more = [], 0, True
    while more:
        wikidata.look_up("Mario Rossi", "it", page)
        work()
        found = wikidata.look_up("Mario Rossi", "it", page)
        reached, page, more = [*reached, *found.qids], page + 1, found.more
    assert reached == [item.id for item in NAMESAKES]


@pytest.mark.parametrize(
    "pasted",
    ["Q90", "q90 ", "https://www.wikidata.org/wiki/Q90", "http://www.wikidata.org/entity/Q90"],
)
def test_case_13_a_pasted_qid_gives_one_hit(live, work, pasted):
    wikidata.look_up(pasted, "it")
    work()
    assert wikidata.look_up(pasted, "it").qids == ("Q90",)
    assert not live.asked("query")


def test_a_pasted_qid_that_was_merged_gives_its_target(live, work):
    live.redirects["Q5000"] = "Q90"
    wikidata.look_up("Q5000", "it")
    work()
    assert wikidata.look_up("Q5000", "it").qids == ("Q90",)


@pytest.mark.parametrize("qid", ["Q777", "Q999999999999"])
def test_an_absent_item_is_named(live, work, qid):
    wikidata.look_up(qid, "it")
    work()
    assert wikidata.look_up(qid, "it") == wikidata.Lookup(
        "done", message=f"Wikidata has no usable item {qid}."
    )


def test_an_item_created_since_is_found(live, work, later):
    wikidata.look_up("Q777", "it")
    work()
    live.entities["Q777"] = Entity("Q777", "Nuovo")
    later(3600)
    wikidata.look_up("Q777", "it")
    work()
    assert wikidata.look_up("Q777", "it").qids == ("Q777",)


def test_an_outage_is_told_and_never_shown_as_no_hits(live, work, later):
    live.script.append(Reply(status=503))
    wikidata.look_up("Roma", "it")
    work()
    waiting = wikidata.look_up("Roma", "it")
    assert waiting.state == "waiting" and "503" in waiting.message
    later(10)
    work()
    assert wikidata.look_up("Roma", "it").qids == ("Q220",)


def test_a_refusal_ends_the_wait(live, work):
    live.script.append(Reply(error("badvalue", 'Unrecognized value for parameter "language".')))
    wikidata.look_up("Roma", "xx")
    work()
    found = wikidata.look_up("Roma", "xx")
    assert found.state == "done" and "language" in found.message
    assert not wikidata.connection().trouble
