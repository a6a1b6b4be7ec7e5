import json

import jsonschema
import pytest
from referencing import Registry, Resource
from referencing.jsonschema import DRAFT7

from annotations.models import State
from annotations.services.accounts import accounts
from annotations.services.authorities import reconciliation
from annotations.services.review import decisions

SERVICE = "/reconcile/letters/"


@pytest.fixture
def conforms(shared_data):
    folder = shared_data / "schemas" / "reconciliation"

    def load(name):
        return json.loads((folder / name).read_text()) | {
            "$schema": "http://json-schema.org/draft-07/schema#"
        }

    def retrieve(address):
        """Swagger's definition of authentication is not among the schemas, and is not fetched."""
        swagger = {"definitions": {"securityDefinitions": {"additionalProperties": {}}}}
        schema = swagger if "swagger.io" in address else load(address.rpartition("/")[2])
        return Resource(schema, DRAFT7)

    def check(reply, name):
        assert reply.status_code == 200
        assert reply["Access-Control-Allow-Origin"] == "*"
        jsonschema.Draft7Validator(
            load(f"{name}.json"), registry=Registry(retrieve=retrieve)
        ).validate(reply.json())
        return reply.json()

    return check


def ask(client, queries, address=SERVICE, **more):
    return client.post(address, {"queries": json.dumps(queries)}, **more)


def in_year(name, year):
    return {"query": name, "type": "PER", "properties": [{"pid": "date", "v": year}]}


def test_replies_follow_the_schemas_and_dates_rank_namesakes(client, samples, viewer, conforms):
    client.force_login(viewer)
    conforms(client.get(SERVICE), "manifest")
    batch = {
        "a": in_year("Amendola", 1924),
        "b": in_year("Amendola", "1978"),
        "c": {"query": "q90"},
        "d": {"query": "?"},
    }
    found = conforms(ask(client, batch), "reconciliation-result-batch")
    assert [found[key]["result"][0]["id"] for key in "abc"] == ["Q1345358", "Q939831", "Q90"]
    assert ask(client, {"b": batch["b"]}).json()["b"] == found["b"]
    hits = conforms(
        client.get(f"{SERVICE}suggest/entity?prefix=Recan"), "suggest-entities-response"
    )
    assert hits["result"][0]["id"] == "Q83362"
    conforms(client.get(f"{SERVICE}suggest/type?prefix=p"), "suggest-types-response")
    conforms(client.get(f"{SERVICE}suggest/property?prefix=d"), "suggest-properties-response")


def test_the_register_answers_too_and_stays_text(client, samples, editor):
    seen = {samples.mentions.get(surface="Faccio").pk: 0}
    answer = decisions.Answer(State.LINKED, label="Faccio <i>il servo</i>")
    entity = decisions.decide(editor, samples, seen, answer).changed[0].entity
    client.force_login(editor)
    assert ask(client, {"q": {"query": "Faccio"}}).json()["q"]["result"][0]["id"] == entity.key
    assert "&lt;i&gt;il servo" in client.get(f"{SERVICE}preview/{entity.key}").text
    assert client.get(f"{SERVICE}entity/{entity.key}").url.endswith(f"/{entity.pk}/")


def test_it_is_private_until_a_lead_opens_it(client, samples, viewer):
    query = {"q": {"query": "Roma"}}
    assert ask(client, query).status_code == 401
    for path in ("suggest/entity?prefix=R", "preview/Q220", "entity/Q220"):
        assert client.get(SERVICE + path).status_code == 401
    assert ask(client, query).content == ask(client, query, "/reconcile/absent/").content
    token = accounts.create_token(viewer, "OpenRefine")[1]
    assert ask(client, query, headers={"Authorization": f"Bearer {token}"}).status_code == 200
    personal = f"{SERVICE}key/{reconciliation.key_for(viewer.memberships.get())}/"
    assert ask(client, query, personal).status_code == 200
    viewer.memberships.all().delete()
    assert ask(client, query, personal).status_code == 401
    samples.open_reconciliation = True
    samples.save(update_fields=["open_reconciliation"])
    assert ask(client, query).status_code == 200


def test_an_identifier_finds_its_entries(client, project, viewer):
    ids = {"p17": "118554700", "p18": "118554700", "1848": "4005728-8"}
    for own_id, gnd in ids.items():
        entry = project.entities.create(label="Someone", own_id=own_id, source="persons.xml")
        entry.set_outside_ids([["gnd", gnd]])
    client.force_login(viewer)
    asked = ("p17", "https://d-nb.info/gnd/4005728-8", "gnd:118554700", "1848")
    found = ask(client, {text: {"query": text} for text in asked}).json()
    certain = [[hit["match"] for hit in found[text]["result"]] for text in asked]
    assert certain[:3] == [[True], [True], [False, False]] and not any(certain[3])


def test_an_unreadable_date_spares_its_batch(client, samples, viewer):
    client.force_login(viewer)
    dates = ["01/02/1978", "1978-03-16T00:00:00Z", 1978.0, {"name": "1978"}, ["s.d.", "1978"]]
    batch = {str(n): in_year("Amendola", date) for n, date in enumerate(dates)}
    batch |= {"odd": in_year("Amendola", "Pasqua"), "none": {"query": "Amendola", "type": "PER"}}
    found = ask(client, batch).json()
    assert found.pop("odd") == found.pop("none")
    assert [reply["result"][0]["id"] for reply in found.values()] == ["Q939831"] * len(dates)


@pytest.mark.parametrize("personal", [False, True])
def test_the_address_needs_no_last_slash(client, samples, viewer, conforms, personal):
    client.force_login(viewer)
    key = f"key/{reconciliation.key_for(viewer.memberships.get())}/" if personal else ""
    address = (SERVICE + key).rstrip("/")
    assert conforms(client.get(address), "manifest") == client.get(SERVICE + key).json()
    conforms(ask(client, {"q": {"query": "Roma"}}, address), "reconciliation-result-batch")
    assert client.options(address)["Access-Control-Allow-Origin"] == "*"


@pytest.mark.parametrize(
    ("batch", "status"),
    [
        ([], 400),
        ({"q": 1}, 400),
        ({str(n): {"query": "a"} for n in range(51)}, 413),
    ],
)
def test_bad_batches_are_refused(client, viewer, batch, status):
    client.force_login(viewer)
    assert ask(client, batch).status_code == status
