"""Lag, large replies, refusals, certificates and proxies."""

import ssl
import subprocess

import pytest
from django.urls import reverse

from annotations.models import Job
from annotations.services.authorities import steps
from annotations.services.knowledge import wikidata
from annotations.services.knowledge.base import knowledge_base
from annotations.services.projects import projects
from linking.errors import DelicateError
from linking.records import Entity
from linking.wikidata import transport
from linking.wikidata.fetcher import with_retries
from tests.support.stand_in import Reply
from tests.support.wikidata_server import WikidataServer
from tests.wikidata.conftest import ITEMS, fetch

CROWD = [Entity(f"Q{1000 + n}", f"Nome{n}", types=("PER",)) for n in range(50)]


def test_the_query_services_lag_stops_nothing(live):
    live.query_service_lag = 7
    fetch("Roma", "Parigi")
    assert knowledge_base().state().entities == 2
    assert [r.parameters["maxlag"] for r in live.requests[:3]] == ["5", "12", "12"]
    assert not wikidata.connection().trouble


@pytest.mark.parametrize("query_service_lag", [0, 7])
def test_database_lag_pauses_all_but_editors(live, project, names, work, query_service_lag):
    live.query_service_lag = query_service_lag
    fetch("Parigi")
    live.database_lag = 20
    names("Dante")
    wikidata.request_names(project)
    work()
    wikidata.look_up("Roma", "it")
    work()
    assert wikidata.look_up("Roma", "it").qids == ("Q220",)
    assert wikidata.is_awaited("Dante", "it") and "lagging" in wikidata.connection().trouble


def fetch_crowd():
    with steps.connect("it") as fetcher:
        with_retries(lambda: fetcher.fetch(item.id for item in CROWD))


def sizes(server):
    asked = server.asked("wbgetentities")
    return [len(request["ids"].split("|")) for request in asked if "labels" in request["props"]]


@pytest.mark.parametrize("items", [CROWD])
def test_what_the_size_limit_leaves_out_is_asked_for_again(live):
    live.max_result_bytes = 9000
    fetch_crowd()
    assert knowledge_base().state().entities == 50
    assert len(sizes(live)) > 1 and sizes(live) == sorted(set(sizes(live)), reverse=True)


@pytest.mark.parametrize("items", [CROWD])
def test_a_slow_batch_is_split_and_is_no_outage(live, monkeypatch):
    monkeypatch.setattr(transport, "STALL_SECONDS", 1)
    live.seconds_per_item = 0.025
    fetch_crowd()
    assert knowledge_base().state().entities == 50
    assert sizes(live)[:2] == [50, 25]
    state = wikidata.limiter().state()
    assert not (state.paused_until or state.batches_paused_until or state.trouble)


@pytest.mark.parametrize("items", [CROWD])
def test_batches_grow_again(live):
    with wikidata.limiter().changing() as state:
        state.batch_size = 6
    fetch_crowd()
    assert sizes(live) == [6, 12, 24, 8]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(status=301, headers={"Location": "https://moved.example/"}), "moved.example"),
        (Reply(b"<style>p{}</style><p>Your <b>IP</b> is blocked</p>", 403), "“Your IP is blocked”"),
        (Reply(status=404), "404 Not Found. Check DELICATE_WIKIDATA_API"),
    ],
)
def test_a_refusal_is_shown_and_waits_for_a_person(
    live, client, project, editor, names, work, later, reply, cause
):
    work()
    live.script.append(reply)
    names("Roma")
    wikidata.request_names(project)
    work()
    later(3600)
    wikidata.request_identifiers(project)
    work()
    assert len(live.requests) == 1
    client.force_login(editor)
    again = reverse("job-again", args=[project.slug, Job.objects.get(status="failed").pk])
    page = client.get(reverse("activity", args=[project.slug])).text
    assert cause in page and again in page
    assert cause in client.get(reverse("knowledge")).text

    client.post(again)
    work()
    assert knowledge_base().get(["Q220"]) and not wikidata.connection().trouble
    assert "failed" not in client.get(reverse("activity", args=[project.slug])).text


def test_who_may_try_a_job_again(client, project, lead, editor, viewer):
    failed = {"kind": "export", "status": "failed", "queue": "long"}
    job = Job.objects.create(project=project, user=lead, **failed)
    foreign = Job.objects.create(project=projects.create(None, "Diary"), **failed)
    for user, asked, status in ((viewer, job, 403), (editor, job, 404), (lead, foreign, 404)):
        client.force_login(user)
        assert (
            client.post(reverse("job-again", args=[project.slug, asked.pk])).status_code == status
        )
    assert not Job.objects.filter(status="queued").exists()
    client.post(reverse("job-again", args=[project.slug, job.pk]))
    assert Job.objects.get(status="queued") == job


def test_a_language_that_wikidata_lacks_is_refused_in_the_form(client, project, lead):
    client.force_login(lead)
    form = {"name": "Letters", "language": "ita", "retrain_after": 50}
    response = client.post(reverse("project-settings", args=[project.slug]), form)
    project.refresh_from_db()
    assert "not a language code that Wikidata knows" in response.text and project.language == "it"
    with pytest.raises(DelicateError, match="Wikidata knows"):
        projects.create(None, "Diary", "ita")


def test_changing_the_language_searches_again(live, project, names, work):
    names("Rom.")
    project.language = "ita"  # As an earlier release allowed.
    project.save()
    wikidata.request_names(project)
    work()
    assert '"language": ita' in Job.objects.get(status="failed").error
    projects.update(None, project, language="it")
    work()
    assert knowledge_base().get(["Q220"])


def test_the_systems_proxy_is_used(live, settings, monkeypatch):
    with WikidataServer([]) as stopped:
        settings.DELICATE_WIKIDATA_API = stopped.api
    monkeypatch.setenv("http_proxy", live.address)
    monkeypatch.setenv("no_proxy", "")
    fetch("Roma")
    assert live.requests[0].target.startswith(stopped.api) and knowledge_base().get(["Q220"])


def test_the_systems_certificates_are_used(live, settings, monkeypatch, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=x",
        "-addext",
    ]
    files = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request, *files], check=True, capture_output=True)
    server = WikidataServer(ITEMS)
    server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.tls.load_cert_chain(certificate, key)
    with server:
        settings.DELICATE_WIKIDATA_API = server.api
        with pytest.raises(DelicateError, match="does not trust"):
            fetch("Roma")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))  # OpenSSL's own store.
        fetch("Roma")
    assert knowledge_base().get(["Q220"])
