import io
import re
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from drf_spectacular.generators import SchemaGenerator
from rest_framework.test import APIClient

from annotations.models import Role
from annotations.services.accounts import accounts
from annotations.services.exports import release
from annotations.services.jobs import runner
from annotations.services.projects import demo, projects

ROOT = "/api/projects/letters/"
EDITORS_WRITE = (
    "mentions",
    "entities",
    "undo",
    "readings",
    "questions/{id}/seen",
    "double-review/decline",
    "hits/tag",
    "double-review/{id}/answer",
    "documents/{id}/complete",
)
EDITORS_READ = ("undo", "readings", "double-review", "search/wikidata")
LEADS_READ = ("reconciliation", "jobs", "members", "invitations", "automatic", "disagreements")


def as_user(user):
    api = APIClient()
    api.default_format = "json"
    api.credentials(HTTP_AUTHORIZATION=f"Bearer {accounts.create_token(user, 'test')[1]}")
    return api


@pytest.fixture(scope="module")
def operations():
    paths = SchemaGenerator().get_schema(public=True)["paths"]
    return [(method, path) for path, methods in paths.items() for method in methods]


def least_role(method, path):
    if method != "get":
        return Role.EDITOR if path.startswith(EDITORS_WRITE) else Role.LEAD
    if path.startswith(EDITORS_READ) and "agreement" not in path:
        return Role.EDITOR
    return Role.LEAD if path.startswith(LEADS_READ) else Role.VIEWER


def test_the_schema_is_valid_and_complete(tmp_path):
    call_command("spectacular", validate=True, fail_on_warn=True, file=str(tmp_path / "schema"))


def test_the_schema_gives_each_action_its_own_body_and_reply():
    paths = SchemaGenerator().get_schema(public=True)["paths"]
    decide = paths["/api/projects/{slug}/mentions/decide/"]["post"]
    assert "schemas/AnswerRequest" in str(decide["requestBody"])
    assert "schemas/Outcome" in str(decide["responses"]["200"])
    assert "requestBody" not in paths["/api/projects/{slug}/exports/schema/"]["delete"]


def test_each_role_on_each_route(operations, lead, editor, viewer, django_user_model):
    members = {Role.VIEWER: as_user(viewer), Role.EDITOR: as_user(editor), Role.LEAD: as_user(lead)}
    outsider = as_user(django_user_model.objects.create_user("outsider"))
    assert len(operations) > 70
    for method, template in sorted(
        operations,
        key=lambda operation: operation[0] == "delete" and operation[1].endswith("{slug}/"),
    ):
        path = template.format(slug="letters", id=999_999)
        assert APIClient().generic(method, path).status_code == 401, template
        if "{slug}" in template:
            assert outsider.generic(method, path).status_code == 404, template
            needed = least_role(method, template.partition("{slug}/")[2])
            for role, api in members.items():
                status = api.generic(method, path).status_code
                assert (status != 403) == role.covers(needed), (method, template, role, status)
    assert outsider.get("/api/installation/health/").status_code == 403
    assert (
        outsider.put("/api/installation/wikidata/", {"contact": "a@example.org"}).status_code == 403
    )


def test_one_projects_ids_are_of_no_use_in_another(samples, lead):
    projects.create(lead, "Other")
    api, mention = as_user(lead), samples.mentions.first()
    assert api.get(f"/api/projects/other/mentions/{mention.pk}/").status_code == 404
    assert (
        api.get(f"/api/projects/other/documents/{mention.document_id}/source/").status_code == 404
    )
    body = {"mentions": [{"id": mention.pk, "revision": 0}], "state": "nil"}
    assert api.post("/api/projects/other/mentions/decide/", body).status_code == 409
    assert not mention.decisions.exists()


def test_from_upload_to_export(samples, lead):
    api = as_user(lead)
    assert api.post("/api/projects/", {"name": "New"}).status_code == 201
    root, source = "/api/projects/new/", (demo.FOLDER / "texts" / "1924-diario.xml").read_bytes()
    api.post(f"{root}documents/", {"files": [SimpleUploadedFile("a.xml", source)]}, "multipart")
    runner.drain("import", "suggest", "score")
    [group] = [g for g in api.get(f"{root}groups/").json() if g["surface"] == "Amendola"]
    lines = api.get(f"{root}groups/lines/", {"key": group["key"]}).json()["lines"]
    body = {
        "mentions": [line["mention"] for line in lines],
        "state": "linked",
        "key": "Q939831",
        "token": "t",
    }
    outcome = api.post(f"{root}mentions/decide/", body).json()
    assert len(outcome["changed"]) == 2
    assert api.post(f"{root}mentions/decide/", body).json()["batch"] == outcome["batch"]
    assert len(api.post(f"{root}mentions/decide/", body | {"token": "u"}).json()["conflicts"]) == 2
    entity = outcome["changed"][0]["entity"]
    assert api.patch(f"{root}entities/{entity}/", {"qid": "Q1345358"}).json()["key"] == "Q1345358"

    def exported():
        job = api.post(f"{root}exports/", {"format": "tei"}).json()["id"]
        runner.drain("release_check")
        download = b"".join(api.get(f"{root}jobs/{job}/file/").streaming_content)
        return zipfile.ZipFile(io.BytesIO(download)).read("a.xml")

    assert re.findall(rb'entity/(Q\d+)">(\w+)', exported()) == [(b"Q1345358", b"Amendola")] * 2
    assert api.post(f"{root}undo/", {"batch": outcome["batch"]}).json()["reverted"] == 2
    assert exported() == source


def test_lists_take_a_fixed_number_of_queries(samples, lead):
    api = as_user(lead)
    for mention in samples.mentions.exclude(suggested="NIL").order_by("pk")[:30]:
        seen = [{"id": mention.pk, "revision": 0}]
        api.post(
            f"{ROOT}mentions/decide/",
            {"mentions": seen, "state": "linked", "key": mention.suggested},
        )
    for name in ("mentions", "documents", "entities", "decisions", "batches", "jobs"):
        counts = []
        for size in (1, 100):
            with CaptureQueriesContext(connection) as queries:
                assert api.get(f"{ROOT}{name}/", {"page_size": size}).json()["results"]
            counts.append(len(queries))
        assert counts[0] == counts[1] <= 7, name
    assert api.get(f"{ROOT}mentions/", {"state": "linked"}).json()["count"] == 30
    queue = api.get(f"{ROOT}mentions/", {"order": "certain"}).json()["results"]
    assert [m["probability"] for m in queue] == sorted(
        (m["probability"] for m in queue), reverse=True
    )


def test_a_schema_is_given_and_taken_away(project, lead):
    grammar = b'<element name="a" xmlns="http://relaxng.org/ns/structure/1.0"><empty/></element>'
    api, address = as_user(lead), f"{ROOT}exports/schema/"
    api.put(address, {"file": SimpleUploadedFile("a.rng", grammar)}, "multipart")
    assert release.schema_name(project) == "a.rng"
    api.delete(address)
    assert not release.schema_name(project)
