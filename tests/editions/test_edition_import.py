import zipfile

import pytest
from django.core.exceptions import PermissionDenied
from django.core.management import CommandError

from annotations.formats import sources
from annotations.models import Decision, DocumentVersion, Entity, JobFile
from annotations.services.documents import documents
from annotations.services.imports import importing, storing
from annotations.services.jobs import runner
from annotations.services.knowledge.base import knowledge_base
from annotations.services.register import register
from linking import records
from tests.editions.samples import COLUMNS, WIKIDATA, people, tei, written

MONTI = '<persName ref="#p1">Monti</persName>'
VIAF = '<idno type="VIAF">17213238</idno>'
FIRST = "Carissimo padre, vi scrivo da Bologna dove sono giunto ieri sera dopo un lungo viaggio."
SECOND = "Pregiatissimo signore, ho ricevuto i libri che mi avete spedito e ve ne ringrazio molto."


def paths(edition):
    return sorted(edition.project.documents.values_list("path", flat=True))


def test_a_broken_file_is_reported_with_its_line_and_the_rest_goes_in(edition):
    files = {"a.xml": tei("Uno"), "b.xml": tei("<p>Due <hi></p>"), "c/d.txt": "Tre"}
    with pytest.raises(CommandError, match=r"b\.xml, line 7"):
        edition.take(files)
    assert paths(edition) == ["a.xml", "c/d.txt"]


def test_importing_twice_duplicates_nothing(edition):
    files = {"a.xml": tei(MONTI, people(("p1", "Vincenzo Monti")))}
    edition.take(files)
    assert "unchanged: 1" in edition.take(files)
    tables = (DocumentVersion, Entity, Decision)
    assert [table.objects.count() for table in tables] == [1, 1, 1]
    assert "same file under two paths" in edition.take({"x/b.xml": files["a.xml"]})


@pytest.mark.parametrize("content", ["", "<html><body></body></html>"])
def test_a_file_that_has_lost_its_text_replaces_nothing(edition, content):
    edition.take({"a.html": f"<p>{FIRST}</p>"})
    with pytest.raises(CommandError, match=r"a\.html: the (file is empty|project has a different)"):
        edition.take({"a.html": content})


def test_what_is_no_part_of_an_edition_is_passed_over(edition):
    others = [".git/x.xml", "__MACOSX/._a.xml", "scan.jpg", "tei.rng", "LICENSE.txt", "sums.csv"]
    edition.take({"a.xml": tei("Uno"), "build.xml": "<project/>", **dict.fromkeys(others, "?")})
    assert paths(edition) == ["a.xml"]
    with pytest.raises(CommandError, match="no TEI, HTML"):
        edition.take({"scan.jpg": "?"})
    with pytest.raises(CommandError, match=r"absent\.xml: No such file"):
        edition.run("import_documents", edition.folder / "absent.xml")


def test_a_zip_keeps_its_paths_and_cannot_leave_its_root(edition):
    path = edition.new_folder() / "letters.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("1816\\a.xml", tei("Uno"))
        archive.writestr("../b.xml", tei("Due"))
    with pytest.raises(CommandError, match="may not leave its folder"):
        edition.run("import_documents", path)
    assert paths(edition) == ["1816/a.xml"]


def test_a_zip_that_unpacks_to_too_much_is_refused(edition, monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", 10_000)
    path = edition.new_folder() / "letters.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", "a" * 1_000_000)
    with pytest.raises(CommandError, match="may unpack to at most"):
        edition.run("import_documents", path)


def test_case_19_a_different_text_never_silently_replaces_a_document(edition):
    first, second = (edition.new_folder({"001.xml": tei(text)}) for text in (FIRST, SECOND))
    with pytest.raises(CommandError, match="two different files have this path"):
        edition.run("import_documents", first, second, "--replace")
    with pytest.raises(CommandError, match=r"001\.xml: the project has a different text"):
        edition.run("import_documents", second)
    assert edition.document("001.xml").current.text == FIRST
    edition.run("import_documents", second, "--replace")
    assert edition.document("001.xml").current.text == SECOND


def test_dates_come_from_the_file_then_a_table_then_the_lead(edition, lead, editor):
    def dated():
        document = edition.document("x/a.xml")
        return document.title, document.date, document.year

    edition.take({"x/a.xml": tei(FIRST, profile=written("1816-12-09"))})
    assert dated() == ("Sample", "1816-12-09", 1816)
    table = {"dates.csv": "doc_id;Title;Date\na.xml;To his father;3 March 1817\nb.xml;;1818\n"}
    assert "no document “b.xml”" in edition.take(table)
    edition.take({"x/a.xml": tei(FIRST + " Addio.", profile=written("1816-12-09"))})
    assert dated() == ("To his father", "1817-03-03", 1817)
    with pytest.raises(PermissionDenied):
        documents.correct_date(editor, edition.document("x/a.xml"), "1820")
    documents.correct_date(lead, edition.document("x/a.xml"), "44 BCE")
    assert "keeps the date that a lead gave" in edition.take(table)
    assert dated()[1:] == ("-0044", -44)
    assert documents.correct_date(lead, edition.document("x/a.xml"), None).date == "1816-12-09"


def test_a_local_id_holds_for_its_file_and_a_repeated_entry_is_one_entity(edition):
    edition.take(
        {
            "a.xml": tei(MONTI, people(("p1", "Vincenzo Monti", VIAF))),
            "b.xml": tei(MONTI, people(("p1", "Vincenzo Monti"))),
            "c.xml": tei(MONTI.replace("p1", "p2"), people(("p2", "Monti, V.", VIAF))),
            "d.xml": tei(MONTI, people(("p1", "Costanza Monti"))),
            "e.xml": tei(MONTI, people(("p1", "Vincenzo Monti", VIAF.replace("17", "99")))),
        }
    )
    assert [link[3] for link in edition.links()] == [0, 0, 0, 3, 4]
    assert {mention.status for mention in edition.mentions()} == {"imported"}


@pytest.mark.parametrize("pointer", ['ref="../lists/people.xml#p1"', 'key="p1"', 'ref="#p1"'])
@pytest.mark.parametrize("order", [1, -1])
def test_a_pointer_into_another_file_resolves_in_either_order(edition, pointer, order):
    entry = ("p1", "Vincenzo Monti", f"<idno>{WIKIDATA}Q433423</idno>")
    files = [
        {"letters/a.xml": tei(f"<persName {pointer}>Monti</persName>")},
        {"lists/people.xml": tei(people(entry))},
    ]
    for file in files[::order]:
        edition.take(file)
    entity = edition.project.entities.get(merged_into=None)
    assert (entity.label, entity.qid) == ("Vincenzo Monti", "Q433423")
    assert edition.mentions()[0].entity == entity


def test_people_and_places_with_one_numbered_key_stay_apart(edition):
    body = '<persName key="7">Monti</persName> <placeName key="7">Roma</placeName> '
    edition.take({"a.xml": tei(body * 2)})
    assert [link[3] for link in edition.links()] == [0, 1, 0, 1]


def test_entities_are_described_by_the_knowledge_base(edition):
    knowledge_base().add([records.Entity("Q90", "Paris", description="a city", types=("LOC",))])
    sent = f'<correspDesc><correspAction type="sent"><persName ref="{WIKIDATA}Q5">Io</persName>'
    sent += '</correspAction><correspAction type="received"><persName>Stella</persName>'
    body = f'<rs ref="{WIKIDATA}Q90">Parigi</rs> <name ref="{WIKIDATA}Q99">Ignoto</name>'
    edition.take({"a.xml": tei(body, profile=f"{sent}</correspAction></correspDesc>")})
    found = [(m.entity.label, m.entity.description, m.type) for m in edition.mentions()]
    assert found == [("Paris", "a city", "LOC"), ("Ignoto", "", "")]
    assert edition.document().correspondents == ["Q5", "Stella"]


def test_a_corrected_qid_outlives_a_file_that_still_has_the_old_one(edition):
    lists = people(("p1", "Monti", f"<idno>{WIKIDATA}Q1</idno>"))
    edition.take({"a.xml": tei(MONTI, lists)})
    register.edit(None, edition.project, edition.mentions()[0].entity, {"qid": "Q2"})
    edition.take({"a.xml": tei(f"{MONTI} e {MONTI}", lists), "b.xml": tei(MONTI, lists)})
    assert [link[3] for link in edition.links()] == ["Q2"] * 3


def test_an_import_that_was_cut_short_resumes(edition, monkeypatch):
    files = {"a.xml": tei(f"{MONTI} " * 5)}
    with monkeypatch.context() as patch:
        patch.setattr(storing, "NAMES_AT_ONCE", 2)
        patch.setattr(storing._FileImport, "_add_rest", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            edition.take(files)
    assert len(edition.mentions()) == 2
    edition.take(files)
    assert len(edition.links()) == 5
    assert not edition.document().detected


def test_decision_rows(edition):
    text = "\ufeff Monti, Stella,\r\nGiordani e Carlo a Roma"
    edition.take({"paragraphs.csv": f'doc_id,text,publication_date\nd,"{text}",1821\ne,Roma,\n'})
    assert edition.document("d").current.text == text
    rows = f"""{COLUMNS},status
d,2,7,Monti,PER,Q433423,
d,9,15,Stella,PER,NIL,
d,18,26,Giordani,PER,person151,
d,29,34,Carlo,PER,,
d,37,41,Roma,LOC,Q220,automatic
d,0,4,Roma,LOC,Q220,
"""
    assert "rows.csv, line 7" in edition.take_rows(rows, "--complete")
    edition.take_rows(rows)
    assert [(m.state, m.status, m.revision) for m in edition.mentions()] == [
        ("linked", "validated", 1),
        ("nil", "validated", 1),
        ("linked", "validated", 1),
        ("open", "", 0),
        ("linked", "automatic", 1),
    ]
    assert [edition.document(path).complete for path in "de"] == [True, False]
    assert "which stays" in edition.take_rows(f"{COLUMNS},status\nd,2,7,Monti,PER,Q1,automatic\n")
    with pytest.raises(CommandError, match="Import them first"):
        edition.take_rows(f"{COLUMNS}\nother,0,4,Roma,LOC,Q220\n")


def test_an_upload_runs_in_steps_and_then_asks_for_names_and_links(project, lead, monkeypatch):
    monkeypatch.setattr(importing, "STEP_SECONDS", 0)
    files = {
        "annotations.csv": f"{COLUMNS}\nsub/a.xml,0,4,Roma,LOC,Q220\n",
        "folder/sub/a.xml": tei("Roma"),
        "b.xml": "<TEI>",
    }
    job = importing.start(lead, project, [(name, text.encode()) for name, text in files.items()])
    runner.drain("import")
    job.refresh_from_db()
    report = importing.report_of(job)
    assert (job.status, job.claims, report.added, report.links) == ("done", 6, 1, 1)
    assert report.failures[0].startswith("b.xml, line 1")
    assert {"detect", "suggest"} <= set(project.jobs.values_list("kind", flat=True))
    assert not JobFile.objects.exists()
