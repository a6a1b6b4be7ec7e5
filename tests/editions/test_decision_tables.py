"""Tables as people save them, and what a row may and may not conclude."""

import io
import unicodedata
import zipfile
import zlib
from datetime import date

import openpyxl
import pytest
from django.core.management import CommandError, call_command
from odf import opendocument, table, text

from annotations.formats import sources
from annotations.models import Project
from annotations.services.documents import documents
from annotations.services.knowledge.base import knowledge_base
from annotations.services.register import search
from annotations.services.suggestions import freshness
from linking.errors import DelicateError
from linking.records import Entity
from linking.tables import read_table

HEADER = "doc_id,start_pos,end_pos,identifier"
LETTER = """<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><profileDesc>
<creation><date when="{}"/></creation></profileDesc></teiHeader>
<text><body><p>{} scrisse da <placeName>Forlì</placeName> a Monti.</p></body></text></TEI>"""
DANTE = '<persName ref="http://www.wikidata.org/entity/Q1067">Dante</persName>'


@pytest.fixture
def letter(edition):
    edition.take({"a.xml": LETTER.format(1816, DANTE)})
    return edition


def states(edition):
    return [(m.surface, m.state) for m in edition.mentions()]


def test_a_models_output_is_never_a_persons_decision(edition):
    edition.take({"a.txt": "Dante e Monti"})
    said = edition.take_rows(f"{HEADER},label,score\na.txt,0,5,Q1067,Dante,0.99\n")
    assert "a model's suggestions" in said
    assert [(m.state, m.origin) for m in edition.mentions()] == [("open", "detector")]
    edition.take_rows(f"{HEADER},score,status\na.txt,0,5,Q1067,0.99,validated\n")
    assert [(m.status, m.origin) for m in edition.mentions()] == [("validated", "editor")]


def test_a_document_is_complete_only_when_the_lead_says_so(edition):
    edition.take({"a.txt": "Dante scrisse a Monti da Roma"})
    rows = edition.new_folder({"r.csv": f"{HEADER}\na.txt,0,5,Q1067\n"}) / "r.csv"
    edition.run("import_decisions", rows)
    assert freshness.unsearched(edition.project).count() == 1
    edition.run("import_decisions", rows, "--complete")
    assert edition.document("a.txt").complete


@pytest.mark.parametrize("blank", ["", "#N/A"])
def test_an_emptied_identifier_loses_nothing_and_is_reported(letter, blank):
    before, rows = letter.export(), letter.export("csv")["annotations.csv"].decode()
    said = letter.take_rows(rows.replace(",Q1067,", f",{blank},"))
    assert "line 2: the identifier is empty" in said
    assert letter.export() == before


@pytest.mark.parametrize(
    "junk", ["?", "todo", "0", "Milano (Q490)", "Q 490", "https://it.wikipedia.org/wiki/Milano"]
)
def test_what_is_no_identifier_links_nobody(edition, junk):
    edition.take({"a.txt": "Dante e Monti"})
    said = edition.take_rows(f"{HEADER}\na.txt,0,5,{junk}\na.txt,8,13,{junk}\n")
    assert f"line 3: “{junk}” is not" in said
    assert states(edition) == [("Dante", "open"), ("Monti", "open")]
    assert not edition.project.entities.exists()


def test_a_row_with_the_space_after_a_name_is_that_name(letter):
    letter.take_rows(f"{HEADER}\na.xml,0,6,Q2\n")
    assert [m.entity.qid for m in letter.mentions() if m.start == 0] == ["Q2"]


def test_other_columns_and_doc_ids_are_understood_or_named(edition):
    edition.take({"lettere/Forlì.xml": LETTER.format(1816, "Dante")})
    doc_id = unicodedata.normalize("NFD", "lettere\\Forlì.xml")
    said = edition.take_rows(f"doc_id,start,end,QID,remark\n{doc_id},17,22,Q13367,fine\n")
    assert "not read: “remark”" in said
    assert [(m.type, m.entity.type, m.entity.qid) for m in edition.mentions()] == [
        ("LOC", "LOC", "Q13367")
    ]
    edition.take({"dates.csv": f"doc_id;year\n{doc_id};1820\n"})
    assert edition.project.documents.get().date == "1820"


def xlsx(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


def ods(rows):
    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Dates")
    for row in rows:
        sheet.addElement(line := table.TableRow())
        for value in row:
            dated = {"valuetype": "date", "datevalue": str(value)}
            kind = dated if isinstance(value, date) else {"valuetype": "string"}
            line.addElement(cell := table.TableCell(**kind))
            cell.addElement(text.P(text=str(value)))
    book.spreadsheet.addElement(sheet)
    book.write(out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize(("suffix", "save"), [("xlsx", xlsx), ("ods", ods)])
def test_a_workbook_in_the_folder_gives_its_dates(edition, suffix, save):
    rows = [["Our letters"], ["Doc ID", "Date"], ["a", date(1816, 2, 1)], ["b", 1817]]
    edition.take({"a.txt": "Dante", "b.txt": "Monti", f"dates.{suffix}": save(rows)})
    assert [edition.document(f"{n}.txt").date for n in "ab"] == ["1816-02-01", "1817"]


def test_a_workbook_names_its_unread_sheets_and_its_damage():
    data, warnings = xlsx([["Notes"]], [["id"], [7.0]]), []
    rows = read_table(data, ["id"], name="b.xlsx", warn=warnings.append)
    assert [row["id"] for row in rows] == ["7"]
    assert warnings == ["b.xlsx: only the sheet “Sheet2” is read, and not “Sheet1”."]
    with pytest.raises(DelicateError, match=r"b\.xlsx: this workbook is damaged"):
        read_table(data[:-200], ["id"], name="b.xlsx")


def test_an_exported_table_does_not_undo_a_date_corrected_in_the_file(letter):
    saved_again = letter.export("csv")["paragraphs.csv"] + b"\r\n"
    letter.take({"paragraphs.csv": saved_again})
    letter.take({"a.xml": LETTER.format(1817, DANTE), "paragraphs.csv": saved_again})
    assert letter.document().date == "1817"


def test_a_text_from_a_table_goes_back_to_the_tables_date(edition):
    edition.take({"texts.csv": "doc_id,text,date\na,Cesare,44-43 BC\n"})
    documents.correct_date(None, edition.document("a"), "1900")
    document = documents.correct_date(None, edition.document("a"), None)
    assert (document.date, document.date_end) == ("-0044", "-0043")


@pytest.mark.parametrize(
    "spell", [lambda t: unicodedata.normalize("NFD", t), lambda t: t.replace("r", "r\xad")]
)
def test_decisions_stay_when_a_text_is_only_stored_otherwise(edition, spell):
    words = "Però Niccolò partì per Forlì, perché è così."
    edition.take({"a.txt": words})
    edition.decide(edition.mark("Forlì", "LOC", path="a.txt"), "Q13367")
    edition.take({"a.txt": spell(words)})
    assert [m.status for m in edition.mentions()] == ["validated"]


@pytest.mark.parametrize(("name", "coding"), [("Àrøs ã.txt", "cp850"), ("Łódź.txt", "cp852")])
def test_names_in_a_zip_from_windows_keep_their_accents(name, coding):
    raw, placeholder = name.encode(coding), b"x" * len(name)
    member = zipfile.ZipInfo(placeholder.decode())
    if coding != "cp850":
        field = b"\x01" + zlib.crc32(raw).to_bytes(4, "little") + name.encode()
        member.extra = b"up" + len(field).to_bytes(2, "little") + field
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr(member, "Dante")
    data = out.getvalue().replace(placeholder, raw)
    assert [source.path for source in sources.uploaded("a.zip", lambda: data)] == [name]


@pytest.mark.parametrize(
    "command",
    [
        "check_release Leters",
        "export_documents Leters --format tei --out out",
        "suggest Leters",
        "retrain Leters",
        "import_decisions Leters rows.csv",
    ],
)
def test_a_mistyped_project_is_an_error_and_is_not_made(edition, command):
    with pytest.raises(CommandError, match="no project called “Leters”"):
        call_command(*command.split())
    assert Project.objects.count() == 1


REGISTER = """<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><body><listPlace>
<place xml:id="forli"><placeName>Forum Livii</placeName>
<idno type="gnd">https://d-nb.info/gnd/4017879-1</idno></place></listPlace></body></text></TEI>"""


@pytest.mark.parametrize("column", ["identifier", "entity_id"])
def test_an_entrys_own_id_links_a_name_and_gives_its_type(edition, column):
    edition.take({"a.txt": "Forlì", "places.xml": REGISTER})
    edition.take_rows(f"doc_id,start_pos,end_pos,{column}\na.txt,0,5,forli\n")
    [mention] = edition.mentions()
    assert (mention.entity, mention.type) == (edition.project.entities.get(), "LOC")
    assert not mention.entity.not_in_wikidata


@pytest.mark.parametrize("query", ["forli", "https://d-nb.info/gnd/4017879-1", "gnd:4017879-1"])
def test_an_entry_is_found_by_its_id_or_identifier_alone(edition, query):
    knowledge_base().add([Entity("Q44484", "HTTPS")])
    edition.take({"places.xml": REGISTER})
    assert [hit.label for hit in search.search(edition.project, query).hits] == ["Forum Livii"]
    assert not search.search(edition.project, "https://d-nb.info/gnd/1").hits
