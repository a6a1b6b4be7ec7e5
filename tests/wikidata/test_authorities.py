"""Other authority files, from the operator's page to an entry of the register."""

import io
import re

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from annotations.models.authorities import Authority
from annotations.services.authorities import catalogue, hits, protocol, searching
from annotations.services.authorities.protocol import Candidate, Manifest, View
from annotations.services.jobs import runner
from tests.support.lobid_server import LobidServer
from tests.support.stand_in import Reply, StandIn
from tests.support.wikidata_server import statement


@pytest.fixture
def lobid(monkeypatch):
    with LobidServer() as server:
        monkeypatch.setattr(catalogue, "GND_ADDRESS", server.service)
        yield server


@pytest.fixture
def gnd(lobid, db):
    return catalogue.switch_on(lobid.service, "GND")


@pytest.fixture
def find(project):
    def search(authority, query, type=""):
        searching.look_up(project, authority, query, type)
        runner.drain("search_authority")
        return searching.look_up(project, authority, query, type)

    return search


def follow(client, page):
    """Do as htmx does with the parts of a page that ask an authority, while a worker runs."""
    while asking := re.search(
        r'hx-get="([^"]*/authorities/[^"]*)" hx-trigger="load(?! delay:10s)', page
    ):
        runner.drain("search_authority")
        page = client.get(asking[1].replace("&amp;", "&")).text
    return page


def test_nothing_is_sent_until_the_operator_switches_it_on(lobid, client, project, lead, find):
    client.force_login(lead)
    form = {"address": lobid.service.rstrip("/"), "name": "GND"}
    assert client.post(reverse("authorities"), form).status_code == 403
    lead.is_staff = True
    lead.save()
    assert lobid.service in client.get(reverse("authorities")).text
    assert (
        "authorities/"
        not in client.get(reverse("review-search", args=[project.slug]), {"q": "x"}).text
    )
    assert lobid.requests == []

    client.post(reverse("authorities"), form)
    gnd = Authority.objects.get()
    assert gnd.address == lobid.service, "the address that the redirect led to"
    searching.look_up(project, gnd, "Kunth")
    client.post(reverse("authority-off", args=[gnd.pk]))
    lobid.requests.clear()
    runner.drain("search_authority")
    assert not find(Authority.objects.get(), "Kunth").hits and lobid.requests == []
    client.post(reverse("authority-off", args=[gnd.pk]), {"remove": ""})
    assert not Authority.objects.exists()


def test_the_command(lobid, db):
    def command(*arguments):
        call_command("authority", *arguments, stdout=(out := io.StringIO()))
        return out.getvalue()

    assert "No other" in command()
    assert command("on", "gnd") == command("on", lobid.service) == f"GND: on, {lobid.service}\n"
    assert "GND: off" in command("off", "gnd")
    for address, cause in (("lobid", "valid URL"), (f"{lobid.address}/x", "404")):
        with pytest.raises(CommandError, match=cause):
            command("on", address)
    lobid.script.append(Reply(b"<html>A web page</html>"))
    with pytest.raises(CommandError, match="did not answer as a reconciliation service"):
        command("on", lobid.service)
    assert "GND: off" in command()


def test_hits_have_their_dates_and_those_of_the_mentions_type_come_first(gnd, find):
    found = [hit for hit, _ in find(gnd, "Kunth", "PER").hits]
    assert [(h.scheme, h.value, h.type, h.date, h.end_date) for h in found] == [
        ("gnd", "100000001", "PER", "1788-06-18", "1850-03-22"),
        ("gnd", "10000002X", "PER", "", "1829"),
        ("gnd", "4000001-1", "ORG", "1901", ""),
    ]
    assert found[0].description == "Botaniker; Professor in Berlin"


def test_from_the_desk_a_hit_becomes_an_entry_once(gnd, client, project, editor, names, answer):
    first, second = names("Kunth", "Kunths")
    client.force_login(editor)
    search = reverse("review-search", args=[project.slug])
    page = follow(client, client.get(search, {"q": "Kunth", "type": "PER"}).text)
    assert "Gottlob &lt;der Ältere&gt;" in page
    choice = re.search(r'value="(authority:\w+)"', page)[1]
    answer(first, choice)
    entry = project.entities.get()
    assert (entry.label, entry.type, entry.date) == ("Kunth, Karl Sigismund", "PER", "1788-06-18")
    assert entry.outside_ids == [["gnd", "100000001"]] and "Botaniker" in entry.description
    assert "in the register as" in follow(client, client.get(search, {"q": "Kunth"}).text)
    answer(second, choice)
    assert project.entities.get().mentions.count() == 2
    assert "too old" in answer(second, "authority:unknown").text


def test_from_the_register(gnd, live, work, client, project, editor, viewer):
    live.statements["Q1067"].append(statement("P227", "100000001"))
    own = project.entities.create(label="Kunth", type="PER", source="persons.xml")
    own.set_outside_ids([["viaf", "1"]])
    url = reverse("authority-search", args=[project.slug])
    client.force_login(viewer)
    assert client.get(url).status_code == 403
    client.force_login(editor)
    assert (
        f"{url}?entry={own.pk}" in client.get(reverse("entity", args=[project.slug, own.pk])).text
    )
    page = follow(client, client.get(url, {"entry": own.pk}).text)
    karl, _, house = re.findall(r'name="hit" value="(\w+)"', page)

    client.post(f"{url}?entry={own.pk}", {"hit": karl})
    work()
    own.refresh_from_db()
    assert own.outside_ids == [["gnd", "100000001"], ["viaf", "1"]] and own.qid == "Q1067"
    assert (own.label, own.date, own.description) == ("Kunth", "", ""), "the edition's own wording"
    for _ in range(2):
        client.post(url, {"hit": house})
    made = project.entities.exclude(pk=own.pk).get()
    assert (made.label, made.type, made.date) == ("Haus Kunth", "ORG", "1901")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(status=503), "GND answered 503"),
        (Reply(stall=0.6), "did not answer in time"),
        (Reply({}), "left the query unanswered"),
        (Reply({"any": {"result": [{"name": 1}]}}), "did not answer as a reconciliation service"),
        (Reply(b" " * 3_000_000), "longer than 2 MB"),
    ],
)
def test_an_outage_is_told_and_passes(gnd, lobid, find, later, monkeypatch, reply, cause):
    lobid.requests.clear()
    lobid.script.append(reply)
    with monkeypatch.context() as patch:
        patch.setattr(protocol, "TIMEOUT_SECONDS", 0.5 if reply.stall else 6)
        assert cause in find(gnd, "Kunth").trouble
    assert find(gnd, "Haus").trouble and len(lobid.requests) == 1
    later(searching.OUTAGE_SECONDS)
    assert len(find(gnd, "Kunth").hits) == 3


class Gazetteer(StandIn):
    """A service that is known only by the specification, with property proposals."""

    def reply(self, request):
        if request.path == "/propose":
            names = {"p1": "Inception", "p2": "Population"}
            return Reply({"properties": [{"id": id, "name": n} for id, n in names.items()]})
        if "queries" in request.parameters:
            hit = {"id": "a 7", "name": "Cumaná\0", "description": "town", "score": 1}
            return Reply({"any": {"result": [hit]}})
        if "extend" in request.parameters:
            return Reply({"meta": [], "rows": {"a 7": {"p1": [{"date": "1515-11-27T00:00:00Z"}]}}})
        proposals = {"service_url": self.address, "service_path": "/propose"}
        return Reply(
            {
                "versions": ["0.2"],
                "name": "A gazetteer",
                "identifierSpace": "https://places.example/id/",
                "defaultTypes": [{"id": "t", "name": "Town"}],
                "view": {"url": "javascript:{{id}}"},
                "extend": {"propose_properties": proposals},
            }
        )


def test_any_service_is_understood_by_its_manifest(project, find):
    with Gazetteer() as server:
        ((hit, _),) = find(catalogue.switch_on(server.address), "Cumana").hits
    entry = searching.take(None, project, hit.token)
    assert (entry.label, entry.date, entry.description) == ("Cumaná", "1515-11-27", "town")
    assert entry.outside_ids == [["uri", "https://places.example/id/a%207"]] and not hit.link


FREEBASE = "http://rdf.freebase.com/ns/type.object.id"


@pytest.mark.parametrize(
    ("space", "view", "id", "identifier"),
    [
        ("http://www.wikidata.org/entity/", "", "Q90", ("wikidata", "Q90")),
        (FREEBASE, "http://viaf.org/viaf/{{id}}", "42", ("viaf", "42")),
        (FREEBASE, "{{id}}", "http://sws.geonames.org/42/", ("geonames", "42")),
        (FREEBASE, "https://x.example/{{id}}", "tgn/7", ("uri", "https://x.example/tgn/7")),
        ("urn:x:entity", "https://x.example/key/secret/{{id}}", "E1", ("uri", "urn:x:entity:E1")),
        ("https://x.example/id/", "", "Q1", ("uri", "https://x.example/id/Q1")),
        (FREEBASE, "", "42", None),
    ],
)
def test_identifiers(space, view, id, identifier):
    hit = hits.to_hit(Manifest("", space, view=View(view)), Candidate(id, "Kant, 1724-1804"), {})
    assert (hit and (hit.scheme, hit.value)) == identifier
    assert not hit or (hit.date, hit.end_date) == ("1724", "1804")
