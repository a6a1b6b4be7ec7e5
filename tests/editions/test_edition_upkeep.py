"""Tables filled in by hand, files that are left out, and documents that are taken out."""

import pytest
from django.core.management import CommandError
from django.urls import reverse

from annotations.services.documents import removal
from linking.errors import DelicateError
from tests.editions.samples import COLUMNS, WIKIDATA, people, tei

LETTER = tei("<persName>Monti</persName> e <persName>Stella</persName>")


def pointing(name):
    return tei(f'Caro <persName ref="#p1">{name}</persName>', people(("p1", name)))


def test_an_exported_table_is_filled_in_and_exported_over(edition):
    edition.take({"a.xml": LETTER})
    table = edition.new_folder() / "annotations.csv"
    export = "export_documents", "--format", "csv", "--out", table.parent
    edition.run(*export)
    filled = table.read_text().replace("Monti,PER,", "Monti,PER,Q1")
    table.write_text(filled.replace("Stella,PER,", "Stella,PER,#N/A"))
    edition.run("import_decisions", table)
    assert [(m.state, m.status) for m in edition.mentions()] == [
        ("linked", "validated"),
        ("open", ""),
    ]
    edition.run(*export)
    assert "Q1,validated" in table.read_text()
    table.write_text(f"{COLUMNS},remark\na.xml,0,5,Monti,PER,Q1,see the diary\n")
    edition.run("import_decisions", table)
    with pytest.raises(CommandError, match="not overwritten"):
        edition.run(*export)


def test_an_authority_in_a_table_is_written_as_it_is(edition):
    edition.take({"a.xml": LETTER})
    edition.take_rows(f"{COLUMNS}\na.xml,0,5,Monti,PER,https://viaf.org/viaf/7\n")
    assert '<persName ref="http://viaf.org/viaf/7">Monti' in edition.text()


def test_an_id_from_a_table_points_at_an_entry_that_exists(edition):
    edition.take({"a.xml": pointing("Monti")})
    edition.take_rows(f"{COLUMNS}\na.xml,0,4,Caro,PER,person151\n")
    files = edition.export()
    assert b'ref="#person151">Caro' in files["a.xml"]
    assert b'xml:id="person151"' in files["a.xml"]


def test_a_qid_on_one_name_does_not_spread_through_a_conversion(edition):
    shared = '<placeName ref="https://example.org/7%s">India</placeName>'
    edition.take({"a.xml": tei(f"{shared % ''} e {shared % f' {WIKIDATA}Q1'}")})
    assert [m.entity.qid for m in edition.copy_through("rdfa").mentions()] == ["", "Q1"]


def test_no_text_is_left_out_in_silence(edition):
    files = {"licence-to-print.txt": "Si stampi.", "part.xml": "<div/>", "old.zip": ""}
    said = edition.take(files | {"blank.xml": tei("<p></p>")})
    assert "part.xml" in said and "old.zip" in said
    assert set(edition.export("rdfa")) == {"licence-to-print.html", "blank.html"}
    out = edition.new_folder()
    assert "blank.xml has no text" in edition.run(
        "export_documents", "--format", "csv", "--out", out
    )
    folder = edition.new_folder({"a.xml": LETTER})
    (folder / "more").symlink_to(edition.new_folder({"b.xml": LETTER}))
    with pytest.raises(CommandError, match="more: this is a link to a folder"):
        edition.run("import_documents", folder)


def test_a_tag_that_was_a_name_only_by_its_link_can_lose_it(edition):
    edition.take({"a.xml": tei(f'<settlement ref="{WIKIDATA}Q1">Roma</settlement>')})
    edition.decide(edition.mentions()[0], state="unidentifiable")
    assert edition.text() == tei("<settlement>Roma</settlement>")


def test_a_removed_document_leaves_its_path_and_ids_free(edition):
    edition.take({"a.xml": pointing("Monti"), "b.xml": pointing("Stella")})
    edition.take({"1816/c.xml": pointing("Monti")})
    for path in ("a.xml", "b.xml"):
        removal.remove(None, edition.document(path))
    edition.take({"a.xml": pointing("Giordani"), "1817/d.xml": pointing("Monti")})
    assert [m.entity.label for m in edition.mentions()] == ["Monti", "Monti", "Giordani"]
    assert edition.project.entities.count() == 2
    assert set(edition.export()) == {"a.xml", "1816/c.xml", "1817/d.xml"}


@pytest.mark.parametrize("pointer", ['key="p1"', 'ref="people.xml#p1"'])
def test_names_keep_their_entry_when_its_list_moves(edition, pointer):
    listed, letter = tei(people(("p1", "Monti"))), tei(f"<persName {pointer}>M.</persName>")
    edition.take({"people.xml": listed, "a.xml": letter})
    removal.remove_register(None, edition.project.register_files.get())
    edition.take({"lists/people.xml": listed})
    assert edition.mentions()[0].entity == edition.project.entities.get()
    assert edition.text() == letter


def test_only_a_lead_removes_a_document_and_never_with_work_in_it(edition, lead, editor, client):
    edition.take({"a.xml": LETTER, "b.xml": pointing("Monti")})
    batch = edition.decide(edition.mentions()[0], state="nil", user=editor)
    with pytest.raises(DelicateError, match="a person has decided"):
        removal.remove(lead, edition.document())
    edition.undo(batch)
    page = reverse("document-remove", args=["letters", edition.document().pk])
    api = f"/api/projects/letters/documents/{edition.document('b.xml').pk}/"
    client.force_login(editor)
    assert client.post(page).status_code == client.delete(api).status_code == 403
    client.force_login(lead)
    assert page in client.get(page.removesuffix("remove/")).text
    assert (client.post(page).status_code, client.delete(api).status_code) == (302, 204)
    assert not edition.project.documents.exists()
