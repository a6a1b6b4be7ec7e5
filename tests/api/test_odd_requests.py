import pytest

from annotations.middleware import MAX_REQUEST_BYTES
from annotations.services.imports import importing
from annotations.services.jobs import runner
from benchmarks import api as benchmark
from tests.api.test_rest import ROOT, as_user
from tests.support import large_project


@pytest.mark.parametrize(
    ("address", "status"),
    [
        (f"{ROOT}mentions/?entity={10**30}", 400),
        (f"{ROOT}mentions/?document={10**30}", 400),
        (f"{ROOT}mentions/?page={10**30}", 404),
        (f"{ROOT}mentions/?page_size=-1", 400),
        (f"{ROOT}mentions/?type=PER&type=LOC", 400),
        (f"{ROOT}decisions/?until=", 400),
        (f"{ROOT}documents/?complete=maybe", 400),
        (f"{ROOT}automatic/plan/?target=0.9&detected=0", 400),
        (f"{ROOT}documents/x/", 404),
        (f"{ROOT}documents/?format=tei", 200),
        (f"{ROOT}decisions/?kind=no space left on device", 400),
        ("/api/projects/a%00b/", 400),
        ("/reconcile/letters/suggest/entity?prefix=a%00", 400),
    ],
)
def test_an_odd_address(lead, address, status):
    reply = as_user(lead).get(address)
    assert reply.status_code == status
    assert reply["Content-Type"] == "application/json" or not address.startswith("/api/")


def test_options_are_refused_plainly(lead):
    assert as_user(lead).options(f"{ROOT}exports/schema/").status_code == 405


def test_a_flag_filters(samples, lead):
    samples.documents.filter(year=1978).update(complete=True)
    replies = [as_user(lead).get(f"{ROOT}documents/?complete={v}") for v in ("true", "false")]
    assert [reply.json()["count"] for reply in replies] == [1, samples.documents.count() - 1]


@pytest.mark.parametrize("body", ['{"format": "\\ud800"}', "[" * 100_000], ids=["half", "deep"])
def test_an_odd_body(lead, body):
    reply = as_user(lead).post(f"{ROOT}exports/", body, content_type="application/json")
    assert reply.status_code == 400


def test_a_large_body_is_refused_unread(lead, client):
    def status(client, address, size):
        """The test client fails if anything reads beyond the one byte that is there."""
        form = "multipart/form-data; boundary=b"
        return client.generic("POST", address, "-", form, CONTENT_LENGTH=str(size)).status_code

    assert status(as_user(lead), f"{ROOT}documents/", MAX_REQUEST_BYTES + 1) == 413
    assert status(client, "/reconcile/letters/", 10**7) == 403
    client.force_login(lead)
    assert status(client, "/p/letters/upload/", MAX_REQUEST_BYTES + 1) == 413


def test_each_version_of_a_source_can_be_fetched(project, lead):
    texts = [f"Ieri è partito da Roma con il treno della {w}.".encode() for w in ("sera", "notte")]
    for text in texts:
        importing.start(lead, project, [("a.txt", text)])
    runner.drain("import")
    address = f"{ROOT}documents/{project.documents.get().pk}/source/"
    api = as_user(lead)
    assert [api.get(address, query).getvalue() for query in ({"version": 1}, {})] == texts


def test_the_benchmark_reaches_every_list_and_no_other_projects_history(project, lead, client):
    large, its_lead = large_project.build(60, decided=1)
    client.force_login(its_lead)
    assert benchmark.measure(large, client, repeats=2)["decisions, queries"] <= 8
    narrow = {"document": large.documents.first().pk}
    assert client.get("/api/projects/large/decisions/", narrow).json()["count"] == 20
    assert client.get("/api/projects/large/mentions/", narrow).json()["count"] == 20
    for query in ({}, narrow):
        assert as_user(lead).get(f"{ROOT}decisions/", query).json()["count"] == 0
