"""Files as people keep them: under other paths and spellings, and with exports that go wrong."""
# Markup reads best on one line.
# ruff: noqa: E501

import unicodedata
from io import BytesIO
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotations.formats import documents as formats
from annotations.formats.core.records import Change, Edits, FormatError, Pointer
from annotations.formats.tei import validator
from annotations.services.documents import documents, removal
from annotations.services.exports import exporting, folder, release
from annotations.services.jobs import runner
from annotations.services.projects import archive_reading
from tests.editions.conftest import Edition
from tests.editions.samples import person, tei, written

LETTER = "Ho scritto ieri a <persName>Monti</persName> per avere il suo parere su questa cosa."
RNG = '<grammar xmlns="http://relaxng.org/ns/structure/1.0"><start>{}</start>{}</grammar>'


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<w>Dante</w><w>Alighieri</w><pc>,</pc>", "Dante Alighieri,"),
        ('<w part="I">Reca</w><w part="F">nati</w>', "Recanati"),
        ("Reca-\n   nati", "Recanati"),
        ("Reca-\r\n<pb/>\r\nnati", "Recanati"),
        ("Reca<pc>-</pc><cb/>nati", "Recanati"),
        ("<l>a Reca-</l><l>nati</l><l>Ode</l>", "a Recanati\nOde"),
        ("Ein-\nund Ausgang", "Ein- und Ausgang"),
    ],
)
def test_words_are_read_whole_and_apart(markup, text):
    assert formats.read(tei(markup).encode(), "a.xml").text == text


def test_html_that_says_latin_1_reads_as_in_a_browser():
    page = b'<meta charset="iso-8859-1"><p>D\x92Annunzio \x81</p>'
    assert formats.read(page, "a.html").text == "D’Annunzio \x81"
    edits = Edits([Change(0, 10, "PER", (Pointer("wikidata", "Q1"),))])
    assert b">D\x92Annunzio</span> \x81" in formats.write(page, "a.html", edits).data


def test_a_date_inside_a_name_is_not_the_letters():
    head = '<msDesc><head><persName>M. E., <date>1768-1849</date></persName> <date when="1818-11-04"/></head></msDesc>'
    assert formats.read(tei("a", head).encode(), "a.xml").date == "1818-11-04"


def test_a_name_in_an_address_gets_one_tag(edition):
    edition.take({"a.xml": tei("<address>M<hi>rs</hi>. Miles</address>")})
    edition.decide(edition.mark("Mrs. Miles"), "Q1")
    assert edition.text().count("<persName") == 1


def test_a_file_with_a_decomposed_name_is_written_over(edition):
    name = unicodedata.normalize("NFD", "Forlì/Forlì.xml")
    out = edition.new_folder({name: tei(LETTER)})
    edition.run("import_documents", out)
    edition.decide(edition.mentions()[0], "Q1")
    edition.run("export_documents", "--format", "tei", "--out", out)
    assert ["Q1" in path.read_text() for path in out.rglob("*.xml")] == [True]


@pytest.mark.parametrize("paths", [("letters/a.xml", "a.xml"), ("a.xml", "letters/a.xml")])
def test_a_corrected_file_under_a_longer_or_shorter_path_is_a_new_version(edition, paths):
    edition.take({paths[0]: tei(LETTER)})
    assert "is taken for" in edition.take({paths[1]: tei(LETTER.replace("ieri", "oggi"))})
    assert [(d.path, d.current.number) for d in edition.project.documents.all()] == [(paths[0], 2)]
    edition.take({paths[1]: tei("Tutta un'altra lettera, che non ha nulla in comune con quella.")})
    assert edition.project.documents.count() == 2


def test_a_document_takes_a_new_version_under_any_name(edition, lead, client):
    edition.take({"x/a.xml": tei(LETTER)})
    client.force_login(lead)
    file = SimpleUploadedFile("copy 2.xml", tei(f"{LETTER} Addio.").encode())
    client.post(
        reverse("upload", args=["letters"]),
        {"files": [file], "document": edition.document("x/a.xml").pk},
    )
    runner.drain("import")
    assert [d.current.number for d in edition.project.documents.all()] == [2]


def test_an_export_that_was_killed_is_finished_by_the_next(edition, monkeypatch):
    out = edition.new_folder({"a.xml": tei(LETTER), "b.xml": tei(f"{LETTER} Addio.")})
    edition.run("import_documents", out)
    write = folder.Folder.write

    def die_after_one(self, path, *arguments):
        write(self, path, *arguments)
        # What a killed process leaves is what the database and the folder hold at this moment.
        assert (path, documents.digest(arguments[0])) in set(
            exporting.ExportedFile.objects.values_list("path", "sha256")
        )
        (out / ".delicate-0a.part").write_text("<TEI")
        raise KeyboardInterrupt

    edition.decide(edition.mentions()[0], "Q1")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(folder.Folder, "write", die_after_one)
        exporting.to_folder(None, edition.project, "tei", out)
    edition.decide(edition.mentions()[0], "Q2")
    edition.run("export_documents", "--format", "tei", "--out", out)
    assert "Q2" in (out / "a.xml").read_text()
    assert sorted(path.name for path in out.iterdir()) == ["a.xml", "b.xml"]


def test_a_decision_returns_with_its_passage_after_many_versions(edition):
    rest = "<p>Il resto della lettera parla di tutt'altro, e resta sempre com'è.</p>"
    whole = tei(f"{rest}<p>{LETTER}</p>")
    edition.take({"a.xml": whole})
    edition.decide(edition.mentions()[0], "Q1")
    for number in range(12):
        edition.take({"a.xml": tei(f"{rest}<p>{number}</p>")})
    edition.take({"a.xml": whole})
    assert [mention.entity.qid for mention in edition.mentions()] == ["Q1"]


def test_an_exported_table_in_the_folder_does_not_bring_back_an_old_date(edition):
    out = edition.new_folder({"a.xml": tei(LETTER, profile=written("1816"))})
    edition.run("import_documents", out)
    edition.run("export_documents", "--format", "csv", "--out", out)
    edition.project.mentions.update(stale=0)
    (out / "a.xml").write_text(tei(LETTER, profile=written("1817")))
    edition.run("import_documents", out)
    assert (edition.document().date, bool(edition.mentions()[0].stale)) == ("1817", True)


def test_a_table_that_cannot_be_used_is_named(edition):
    assert "sums.csv" in edition.take({"a.xml": tei(LETTER), "sums.csv": "doc_id,pages\na.xml,3\n"})


def test_a_word_that_is_no_name_stays_so_through_a_table(edition):
    edition.take({"a.xml": tei(LETTER)})
    edition.decide(edition.mentions()[0], state="not_name")
    assert [mention.state for mention in edition.copy_through("csv").mentions()] == ["not_name"]


@pytest.mark.parametrize("change", ["date", "removal"])
def test_an_old_export_says_that_it_is_old(edition, lead, client, change):
    edition.take({"a.xml": tei(LETTER), "b.txt": "Testo"})
    job = exporting.start(lead, edition.project, "csv")
    runner.drain("export")
    client.force_login(lead)
    page = reverse("export-outcome", args=["letters", job.pk])
    assert "has changed since" not in client.get(page).text
    if change == "date":
        documents.correct_date(lead, edition.document(), "1820")
    else:
        removal.remove(lead, edition.document("b.txt"))
    assert "has changed since" in client.get(page).text


def test_a_broken_schema_is_refused_when_it_is_given(project):
    with pytest.raises(FormatError, match=r"ours\.rng: the schema is not valid"):
        release.set_schema(
            None, project, "ours.rng", BytesIO(RNG.format('<ref name="x"/>', "").encode())
        )
    assert not release.schema_name(project)


def test_a_schema_that_takes_too_long_is_reported_and_the_check_goes_on(edition, monkeypatch):
    # Each level doubles the patterns that libxml2 walks.
    levels = "".join(
        f'<define name="d{n}"><group><ref name="d{n + 1}"/><ref name="d{n + 1}"/></group></define>'
        for n in range(60)
    )
    last = '<define name="d60"><optional><element name="b"><empty/></element></optional></define>'
    slow = RNG.format('<element name="a"><ref name="d0"/></element>', levels + last)
    monkeypatch.setattr(release, "UPLOAD_SECONDS", 0.2)
    monkeypatch.setattr(validator, "SECONDS", 0.2)
    edition.take({"a.xml": tei(LETTER)})
    release.set_schema(None, edition.project, "slow.rng", BytesIO(slow.encode()))
    findings = release.check(None, edition.project, "tei").report.findings
    assert "took more than 0.2 seconds" in findings["schema"].items[0]["text"]
    assert findings["undecided"].count == 1


def test_a_project_of_the_last_release_is_healed(edition):
    """The archive was made by 9b377fd, which left phantom entries and joined the two Houses."""
    project = archive_reading.read(Path(__file__).with_name("released-project.zip"))
    old = Edition(project, edition.folder / "old")
    files = {d.path: documents.content(d) for d in project.documents.all()}
    decided = {m.pk: m.decision_id for m in old.mentions() if m.status == "validated"}
    assert "earlier release read again: 3" in old.take(files)
    assert {m.pk: m.decision_id for m in old.mentions() if m.status == "validated"} == decided
    assert [(m.surface, m.entity and m.entity.own_id) for m in old.mentions()] == [
        ("Monti", "p1"),
        ("Commons", "o1"),
        ("Lords", "o2"),
        ("Stella", None),
        ("Giordani", "p2"),
        ("poeta", "p1"),
        ("Beppe", ""),
    ]
    assert project.documents.count() == 2
    assert project.entities.living().count() == 5
    exported = old.texts()
    assert exported.keys() == files.keys()
    assert '<persName ref="./p.xml#p1">poeta</persName>' in exported["letters/b.xml"]
    assert "Q433423" in exported["lists/p.xml"] and person("p3", "Beppe") in exported["lists/p.xml"]
