import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from playwright.sync_api import expect

from annotations.models import JobFile
from annotations.services.exports import exporting
from annotations.services.imports import importing
from annotations.services.jobs import runner
from annotations.services.projects import projects
from tests.accessibility import assert_accessible, logged_in_page
from tests.editions.samples import WIKIDATA, tei, written

LETTER = tei("Scrivo a <persName>Monti</persName>.", profile=written("1816-12-09"), title="&lt;b>")


def at(name, *arguments):
    return reverse(name, args=["letters", *arguments])


def test_the_list_filters_and_asks_as_often_however_long_it_is(edition, viewer, client):
    def listed(**query):
        rows = client.get(at("documents"), query).context["rows"]
        return [(document.path, counts.undecided) for document, counts in rows]

    client.force_login(viewer)
    edition.take({"a.xml": LETTER})
    with CaptureQueriesContext(connection) as few:
        assert "&lt;b&gt;" in client.get(at("documents")).text
    asked = len(few)
    edition.take({f"{n}.txt": "Testo" for n in range(5)})
    with CaptureQueriesContext(connection) as many:
        assert len(listed()) == 6
    assert len(many) == asked
    assert listed(show="undecided") == listed(q="A.X") == listed(order="date")[:1] == [("a.xml", 1)]
    assert len(listed(show="undated")) == len(listed(show="decided")) == 5
    assert listed(assignee="nobody") == []


def test_only_a_lead_changes_or_downloads_the_edition(edition, lead, editor, client):
    edition.take({"a.xml": LETTER})
    upload = importing.start(lead, edition.project, [])
    export = exporting.start(lead, edition.project, "csv")
    runner.drain("export")
    file, details = export.files.get().pk, at("document-details", edition.document().pk)
    pages = [at("upload"), at("upload-report", upload.pk), at("export")]
    pages += [at("export-outcome", export.pk), at("export-download", file)]
    forms = [at("upload"), at("export"), at("export-conventions"), at("export-schema"), details]
    client.force_login(editor)
    assert {client.get(page).status_code for page in pages} == {403}
    assert {client.post(form).status_code for form in forms} == {403}
    client.force_login(lead)
    assert {client.get(page).status_code for page in pages} == {200}
    projects.create(lead, "Other")
    assert client.get(reverse("export-download", args=["other", file])).status_code == 404


def test_a_lead_corrects_a_date_and_fetches_the_source(edition, lead, client):
    edition.take({"a.xml": LETTER})
    client.force_login(lead)
    details = at("document-details", edition.document().pk)
    assert "creation" in client.get(details).text
    assert client.post(details, {"date": "01/02/1817"}).status_code == 400
    assert "Corrected by lead" in client.post(details, {"date": "1817/1818"}, follow=True).text
    source = client.get(at("document-source", edition.document().pk, 1))
    assert source["Content-Disposition"].startswith("attachment")
    assert source.getvalue() == LETTER.encode()


@pytest.mark.parametrize("manifest", [b'[["a.txt", 9]]', b"[]", b"{", b"7"])
def test_an_incomplete_upload_imports_nothing(project, lead, client, manifest):
    client.force_login(lead)
    files = {"manifest": manifest, "bundle": b"Testo"}
    response = client.post(at("upload"), {k: SimpleUploadedFile(k, v) for k, v in files.items()})
    assert "arrived incomplete" in response.text
    assert not project.jobs.exists()


def test_a_new_download_takes_the_place_of_the_last(edition, lead, client):
    client.force_login(lead)
    client.post(at("upload"), {"files": [SimpleUploadedFile("a.xml", LETTER.encode())]})
    runner.drain("import")
    edition.decide(edition.mentions()[0], "Q1")
    for format in ("corpus", "register", "corpus"):
        client.post(at("export"), {"format": format})
        runner.drain("export")
    files = dict(JobFile.objects.values_list("name", "content"))
    assert sorted(files) == ["delicate-register.xml", "letters-corpus.zip"]
    assert JobFile.objects.count() == 2
    with zipfile.ZipFile(io.BytesIO(files["letters-corpus.zip"])) as corpus:
        assert corpus.read("annotations_train.csv").endswith(b"a.xml,9,14,Monti,PER,Q1\r\n")


def test_a_folder_goes_up_and_its_release_comes_down(browser, live_server, client, edition, lead):
    def finish(kind):
        page.wait_for_selector("#outcome")
        runner.drain(kind)
        page.wait_for_selector("#outcome[data-status=done]")

    folder = edition.new_folder({"1816/a.xml": LETTER, "b.xml": "<TEI>", ".git/c.xml": LETTER})
    page = logged_in_page(browser, live_server, client, lead)
    page.goto(at("upload"))
    page.get_by_label("Or a folder").set_input_files(folder)
    page.get_by_role("button", name="Upload").click()
    finish("import")
    expect(page.get_by_text("b.xml, line 1")).to_be_visible()
    edition.decide(edition.mentions(path="1816/a.xml")[0], "Q1")
    page.goto(at("export"))
    assert_accessible(page)
    page.get_by_role("button", name="Check and export TEI").click()
    finish("release_check")
    expect(page.locator("ins")).to_contain_text(f"{WIKIDATA}Q1")
    assert_accessible(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download letters-tei.zip").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == edition.export()
    assert not page.faults
