import re
from dataclasses import replace
from io import BytesIO

import pytest
from django.core.management import CommandError
from lxml import etree

from annotations.formats import documents as formats
from annotations.formats.encoding.profile import REGISTER_FILE
from annotations.models import Mention, Project
from annotations.services.exports import release
from annotations.services.register import register
from tests.editions.samples import COLUMNS, WIKIDATA, people, tei, written

MONTI = '<persName ref="#p1">Monti</persName>'
LISTS = people(("p1", "Vincenzo Monti"))


def choose(edition, **conventions):
    Project.objects.filter(pk=edition.project.pk).update(**conventions)


def test_case_1_an_untouched_file_keeps_its_bytes(edition):
    source = tei("Uno <!-- sic --> due").replace("<TEI", '<?xml-model href="t.rng"?>\n<TEI')
    edition.take({"a.xml": source})
    assert edition.text() == source


def test_cases_2_and_3_the_diff_is_one_attribute(edition):
    source = tei("Il &#x17F;ignor <persName xml:id='n1' key='k7'>Monti</persName>")
    source = source.replace("\n", "\r\n")
    edition.take({"a.xml": source})
    edition.decide(edition.mentions()[0], "Q1")
    assert re.subn(f" ref=.{WIKIDATA}Q1.", "", edition.text()) == (source, 1)


def test_case_4_a_new_tag_wraps_exactly_the_name(edition):
    body = "<choice><abbr>Sig.</abbr><expan>Signor</expan></choice> {}"
    edition.take({"a.xml": tei(body.format("Monti"))})
    assert edition.document().current.text == "Signor Monti"
    edition.decide(edition.mark("Monti"), "Q1")
    assert edition.text() == tei(body.format(f'<persName ref="{WIKIDATA}Q1">Monti</persName>'))


@pytest.mark.parametrize("inside", ['<lb break="no"/>', '<pb/><fw>12</fw><lb break="no"/>'])
def test_case_5_a_broken_word_is_one_mention(edition, inside):
    edition.take({"a.xml": tei(f"<placeName>Reca-{inside}nati</placeName>")})
    assert [(m.surface, m.key) for m in edition.mentions()] == [("Recanati", "recanati")]


def test_case_6_a_name_may_cross_an_element(edition):
    edition.take({"a.xml": tei("<hi>il conte Monaldo</hi> Leopardi")})
    edition.decide(edition.mark("Monaldo Leopardi"), "Q1")
    (hi,) = etree.fromstring(edition.export()["a.xml"]).iter("{*}hi")
    assert "".join(hi.itertext()) == "il conte Monaldo"
    assert edition.copy_through("tei").links() == edition.links()


def test_case_16_the_register_has_one_entry_and_its_pointers_resolve(edition):
    edition.take({"x/a.xml": tei("<placeName>1. Roma</placeName> e <placeName>Urbe</placeName>")})
    for mention in edition.mentions():
        edition.decide(mention, "Q220")
    choose(edition, pointers="register")
    files = edition.export()
    (place,) = etree.fromstring(files[REGISTER_FILE]).iter("{*}place")
    id = place.get("{http://www.w3.org/XML/1998/namespace}id")
    assert re.fullmatch(r"[a-z][\w-]*", id)
    assert place.findtext("{*}idno") == f"{WIKIDATA}Q220"
    assert files["x/a.xml"].decode().count(f'ref="../{REGISTER_FILE}#{id}"') == 2
    assert edition.export("register") == {REGISTER_FILE: files[REGISTER_FILE]}
    edition.take(files)
    assert edition.export() == files
    assert edition.copy_through("tei").export() == files


def test_case_18_a_changed_transcription_is_never_overwritten(edition):
    def export():
        edition.run("export_documents", "--format", "tei", "--out", folder)

    source = tei("Ho scritto a <persName>Monti</persName> ieri.")
    folder = edition.new_folder({"a.xml": source, "b.xml": source})
    edition.run("import_documents", folder)
    for qid in ("Q1", "Q2"):
        for mention in edition.mentions():
            edition.decide(mention, qid)
        export()
    changed = (folder / "a.xml").read_text().replace("ieri", "oggi")
    (folder / "a.xml").write_text(changed)
    edition.decide(edition.mentions()[1], "Q3")
    with pytest.raises(CommandError, match=r"a\.xml: not overwritten.*Import it first"):
        export()
    assert (folder / "a.xml").read_text() == changed
    assert "Q3" in (folder / "b.xml").read_text()
    edition.run("import_documents", folder)
    export()


def test_only_decided_names_are_written(edition):
    source = tei("Monti, Stella, <persName>Carlo</persName> e <persName>Paolina</persName>")
    edition.take({"a.xml": source})
    document = edition.document()
    proposal = Mention(project=edition.project, document=document, origin="detector", type="PER")
    proposal.place(document.current.text, 0, 5).save()
    edition.decide(edition.mark("Stella"), state="unsure")
    edition.decide(edition.mentions("Carlo")[0], state="asked", comment="Which?")
    assert edition.text() == source
    assert b"Monti,PER" not in edition.export("csv")["annotations.csv"]
    edition.decide(edition.mentions("Paolina")[0], state="not_name")
    assert edition.text() == source.replace("<persName>Paolina</persName>", "Paolina")


def test_an_automatic_link_is_never_written_as_checked(edition, lead):
    edition.take({"a.xml": tei("<persName>Monti</persName> scrive.")})
    choose(edition, write_resp=True, write_cert=True)
    edition.take_rows(f"{COLUMNS},status\na.xml,0,5,Monti,PER,Q1,automatic\n")
    assert 'resp="urn:delicate:automatic" cert="medium"' in edition.text()
    edition.take(edition.export())
    assert edition.mentions()[0].status == "automatic"
    edition.decide(edition.mentions()[0], "Q1", user=lead)
    assert 'resp="urn:delicate:user:lead" cert="high"' in edition.text()


@pytest.mark.parametrize(
    ("files", "changed"),
    [
        ({"a.xml": tei(MONTI, LISTS), "b.xml": tei(MONTI, LISTS)}, {"a.xml", "b.xml"}),
        ({"a.xml": tei(MONTI.replace("#", "l.xml#")), "l.xml": tei(LISTS)}, {"l.xml"}),
        ({"a.xml": tei('<persName key="p1">Monti</persName>'), "l.xml": tei(LISTS)}, {"l.xml"}),
        ({"a.xml": tei(MONTI.replace("#", "absent.xml#"))}, {"a.xml"}),
        ({"a.xml": tei('<persName ref="http://viaf.org/viaf/7">Monti</persName>')}, {"a.xml"}),
    ],
)
def test_an_entrys_new_qid_goes_where_its_register_is(edition, files, changed):
    edition.take(files)
    register.identify(None, edition.project, edition.mentions()[0].entity, "Q1")
    for path, content in edition.export().items():
        text, count = re.subn(
            f'<idno type="wikidata">{WIKIDATA}Q1</idno>| {WIKIDATA}Q1', "", content.decode()
        )
        assert (text, count) == (files[path], path in changed)
    for format in ("tei", "rdfa"):
        assert edition.copy_through(format).links() == edition.links()


def test_a_qid_from_one_file_of_the_edition_does_not_change_another(edition):
    identified = people(("p1", "Vincenzo Monti", f"<idno>{WIKIDATA}Q1</idno>"))
    files = {"a.xml": tei(MONTI, identified), "b.xml": tei(f"{MONTI} e Stella", LISTS)}
    edition.take(files)
    edition.decide(edition.mark("Stella", path="b.xml"), state="unsure")
    assert edition.export() == {path: text.encode() for path, text in files.items()}


@pytest.mark.parametrize("corrected", ["entry", "name"])
def test_an_authority_number_stays_unless_the_name_is_someone_elses(edition, corrected):
    source = tei(f'<persName ref="http://viaf.org/viaf/7 {WIKIDATA}Q1">Monti</persName>')
    edition.take({"a.xml": source})
    if corrected == "entry":
        register.edit(None, edition.project, edition.mentions()[0].entity, {"qid": "Q2"})
    else:
        edition.decide(edition.mentions()[0], "Q2")
        source = source.replace("http://viaf.org/viaf/7 ", "")
    assert edition.text() == source.replace("Q1", "Q2")


def test_a_file_without_links_follows_the_edition(edition):
    edition.take({"a.xml": tei("Monti"), "b.xml": tei('<persName ref="wd:Q5">Stella</persName>')})
    edition.decide(edition.mark("Monti"), "Q1")
    assert edition.text() == tei('<persName ref="wd:Q1">Monti</persName>')


@pytest.mark.parametrize("pointers", Project.Pointers.values)
@pytest.mark.parametrize("format", ["tei", "rdfa", "csv"])
def test_exported_and_imported_again_the_links_are_the_same(edition, format, pointers):
    body = f'{MONTI}, {MONTI}, {MONTI}, <persName key="k">Carlo</persName>, Beppe, Beppe e Roma.'
    edition.take({"x/a.xml": tei(body, LISTS), "b.txt": "=Beppe  va a\r\n\r\nRoma con Nino "})
    choose(edition, pointers=pointers)
    edition.decide(edition.mentions()[0], "Q1")
    edition.decide(edition.mentions()[1], label="Another Monti")
    edition.decide(edition.mark("Beppe", path="x/a.xml"), label="Beppe, the cook")
    edition.decide(edition.mark("Beppe", nth=1, path="x/a.xml"), label="Beppe, the cook")
    edition.decide(edition.mark("Beppe", path="b.txt"), edition.mentions("Beppe")[1].entity.key)
    edition.decide(edition.mark("Nino", path="b.txt"), label="Nino")
    edition.take_rows(f"{COLUMNS},status\nb.txt,16,20,Roma,LOC,Q220,automatic\n")
    copy = edition.copy_through(format)
    assert len(edition.links()) == 9
    assert copy.links() == edition.links()
    assert copy.export(format) == edition.export(format)


@pytest.mark.parametrize("name", [MONTI, '<persName key="7">Monti</persName>'])
def test_an_entry_of_one_file_stays_one_when_another_file_links_to_it(edition, name):
    edition.take({"a.xml": tei(name, LISTS), "z.xml": tei("Il poeta")})
    edition.decide(edition.mark("poeta", path="z.xml"), edition.mentions()[0].entity.key)
    assert [link[3] for link in edition.copy_through("tei").links()] == [0, 0]


def test_any_doc_id_gets_a_path_of_its_own_inside_the_folder(edition):
    ids = [
        "https://example.org/node/p1",
        "../../up",
        "/etc/x",
        "a.html",
        "A.txt",
        "a.xml/b",
        "é" * 300,
        "..",
    ]
    edition.take({"paragraphs.csv": "doc_id,text\n" + "".join(f"{id},Testo\n" for id in ids)})
    files = edition.export()
    assert len({path.casefold() for path in files}) == len(ids)
    assert {"example.org/node/p1.xml", "up.xml", "etc/x.xml", "a.xml/b.xml"} <= files.keys()


def test_a_link_in_the_folder_cannot_lead_an_export_out_of_it(edition):
    edition.take({"x/a.xml": tei("Uno")})
    folder, outside = edition.new_folder(), edition.new_folder()
    (folder / "x").symlink_to(outside)
    with pytest.raises(CommandError, match="leads out of the folder"):
        edition.run("export_documents", "--format", "tei", "--out", folder)
    assert not list(outside.iterdir())


def test_a_conversion_beside_its_source_is_not_imported_as_a_second_document(edition):
    folder = edition.new_folder({"a.txt": "Monti"})
    edition.run("import_documents", folder)
    edition.run("export_documents", "--format", "tei", "--out", folder)
    edition.run("import_documents", folder)
    assert edition.project.documents.count() == 1


@pytest.mark.parametrize("damage", [(b"scrive", b"legge"), (b"Q1", b"Q2"), (b"</p>", b"")])
def test_a_damaged_file_is_never_handed_out(edition, monkeypatch, damage):
    def write(*arguments, sound=formats.write):
        result = sound(*arguments)
        return replace(result, data=result.data.replace(*damage))

    edition.take({"a.xml": tei("<persName>Monti</persName> scrive.")})
    edition.decide(edition.mentions()[0], "Q1")
    monkeypatch.setattr(formats, "write", write)
    folder = edition.new_folder()
    with pytest.raises(CommandError, match=r"a\.xml: not exported"):
        edition.run("export_documents", "--format", "tei", "--out", folder)
    assert not list(folder.iterdir())


# Anything goes, except <sic> and a ref on <orgName>.
SCHEMA = b"""<grammar xmlns="http://relaxng.org/ns/structure/1.0" ns="http://www.tei-c.org/ns/1.0">
<start><ref name="any"/></start><define name="any"><choice>
<element name="orgName"><text/></element>
<element><anyName><except><name>orgName</name><name>sic</name></except></anyName><zeroOrMore>
<choice><attribute><anyName/></attribute><text/><ref name="any"/></choice></zeroOrMore></element>
</choice></define></grammar>"""


def test_the_release_check(edition):
    lists = people(("p1", "Vincenzo Monti"), ("p2", "Mario Monti", '<birth when="1943"/>'))
    names = f"{MONTI} {MONTI.replace('p1', 'p2')} <persName ref='#p3'>Stella</persName>"
    edition.take(
        {
            "a.xml": tei(names, lists, written("1816")),
            "b.xml": tei("La <orgName>Crusca</orgName> e <persName>Carlo</persName>"),
            "c.xml": tei("<sic>Uno</sic>"),
        }
    )
    edition.decide(edition.mentions("Crusca")[0], "Q1")
    release.set_schema(None, edition.project, "ours.rng", BytesIO(SCHEMA))
    checked = release.check(None, edition.project, "tei")
    found = {kind: found.items for kind, found in checked.report.findings.items() if found.count}
    assert {kind: {item["path"] for item in items} for kind, items in found.items()} == {
        "introduced": {"b.xml"},
        "inherited": {"c.xml"},
        "dangling": {"a.xml"},
        "two_identifiers": {""},
        "born_later": {"a.xml"},
        "undecided": {"a.xml", "b.xml"},
    }
    assert "Mario Monti was born in 1943" in found["born_later"][0]["text"]
    assert checked.report.excerpts[0]["added"] == f' ref="{WIKIDATA}Q1"'
    assert checked.diff.startswith(b"--- a/b.xml\n+++ b/b.xml\n@@ -7,1 +7,1 @@\n-<p>La <orgName>")
    with pytest.raises(CommandError, match="schema errors"):
        edition.run("check_release")
