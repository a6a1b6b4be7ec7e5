"""The edition's register is the master: pointers reach it, and what people do is written back."""
# Markup reads best on one line.
# ruff: noqa: E501

import pytest

from annotations.services.exports import release
from annotations.services.register import duplicates, lookup
from annotations.services.register import register as service
from annotations.services.review import marking
from tests.editions.samples import WIKIDATA, gnd, people, person, place, register, tei

PEOPLE = (
    "listPerson",
    person("p1", "Vincenzo Monti", gnd(11)),
    person("p2", "Pietro Giordani", gnd(22)),
    person("p3", "Pietro"),
)
REGISTER = register(PEOPLE, ("listPlace", place("l1", "Köln")))
LETTER = "Caro {}, scrive Giordani da Cöln a Beppe."
MONTI = '<rs type="person" ref="p.xml#p1">Monti</rs>'


@pytest.fixture
def files(edition):
    given = {"p.xml": REGISTER, "a.xml": tei(LETTER.format(MONTI))}
    edition.take(given)
    return given


def test_a_register_file_is_no_document(edition, files):
    assert [document.path for document in edition.project.documents.all()] == ["a.xml"]
    assert "unchanged: 2" in edition.take(files)
    assert edition.texts() == files


def test_a_new_link_is_written_as_the_editions_own(edition, files):
    edition.link("Giordani", "p2")
    tagged = files["a.xml"].replace("Giordani", '<rs type="person" ref="p.xml#p2">Giordani</rs>')
    assert edition.texts() == files | {"a.xml": tagged}


def test_the_entrys_type_decides_the_tag(edition, files):
    edition.link("Cöln", "l1", "PER")
    assert '<rs type="place" ref="p.xml#l1">Cöln</rs>' in edition.text()
    assert [row["type"] for row in edition.rows()] == ["PER", "LOC"]


def test_a_tag_that_is_relinked_to_another_type_changes_and_changes_back(edition):
    files = {
        "p.xml": REGISTER,
        "a.xml": tei('<persName ref="#p3">Cöln</persName> <placeName ref="#l1">Köln</placeName>'),
    }
    edition.take(files)
    edition.decide(edition.mentions()[0], edition.entry("l1").key)
    assert '<placeName ref="#l1">Cöln</placeName>' in edition.text()
    edition.take({"a.xml": edition.text().replace("</p>\n</body>", " Addio.</p>\n</body>")})
    edition.undo_everything()
    assert edition.text() == files["a.xml"].replace("</p>\n</body>", " Addio.</p>\n</body>")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "pointer",
    [
        'key="../register/p.xml#p1"',
        'ref="./p.xml#p1"',
        'ref="p1"',
        'corresp="#p1"',
        'corresp="../register/p.xml#p1"',
        'sameAs="p.xml#p1"',
        'ref="psn:p1"',
        'xml:base="../register/" ref="p.xml#p1"',
        'ref="https://edition.example/people/p1"',
        'ref="https://edition.example/p.xml#p1"',
        'ref="https://edition.example/show?id=p1"',
        'ref="https://edition.example/p1.html http://d-nb.info/gnd/11"',
    ],
)
def test_a_pointer_that_a_person_could_follow_reaches_its_entry_and_is_copied(
    edition, pointer, order
):
    letter = tei(LETTER.format(f"<persName {pointer}>il poeta</persName>"))
    for path, text in [("register/p.xml", REGISTER), ("letters/a.xml", letter)][::order]:
        said = edition.take({path: text})
    assert "Names with a pointer: 1, of which 1 reach" in said
    assert edition.mentions()[0].entity == edition.entry("p1")
    assert edition.project.entities.living().count() == 4
    edition.link("Giordani", "p2", path="letters/a.xml")
    assert f"<persName {pointer.replace('p1', 'p2').replace('11', '22')}>Giordani<" in edition.text(
        "letters/a.xml"
    )


def test_a_private_prefix_is_expanded_and_followed(edition):
    prefix = '<encodingDesc><listPrefixDef><prefixDef ident="who" matchPattern="([0-9]+)" replacementPattern="p.xml#p$1"/></listPrefixDef></encodingDesc></teiHeader>'
    edition.take(
        {
            "p.xml": REGISTER,
            "a.xml": tei(LETTER.format('<persName ref="who:1">M.</persName>')).replace(
                "</teiHeader>", prefix
            ),
        }
    )
    edition.link("Giordani", "p2")
    assert edition.mentions()[0].entity == edition.entry("p1")
    assert '<persName ref="who:2">Giordani' in edition.text()


def test_a_key_may_be_the_number_in_an_id(edition):
    edition.take(
        {
            "p.xml": REGISTER,
            "a.xml": tei(
                LETTER.format('<rs type="person" key="1">M.</rs> <rs type="place" key="1">K.</rs>')
            ),
        }
    )
    assert [mention.entity.own_id for mention in edition.mentions()] == ["p1", "l1"]
    edition.link("Giordani", "p2")
    assert '<rs type="person" key="2">Giordani' in edition.text()


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("stem", ["#", "p.xml#", "https://edition.example/"])
def test_a_pointer_that_leads_nowhere_is_reported_and_makes_no_entry(edition, stem, order):
    letter = tei(
        f'<persName ref="{stem}p1">Monti</persName> e <persName ref="{stem}p9">Stella</persName>'
    )
    for path, text in [("p.xml", REGISTER), ("a.xml", letter)][::order]:
        said = edition.take({path: text})
    assert f"leads nowhere: {stem}p9 (1 name, such as “Stella” in a.xml)" in said
    assert [mention.state for mention in edition.mentions()] == ["linked", "open"]
    assert edition.project.entities.living().count() == 4
    assert edition.text() == letter
    edition.take(
        {
            "p.xml": REGISTER.replace(
                '<person xml:id="p3">', person("p9", "Stella") + '<person xml:id="p3">'
            )
        }
    )
    assert edition.mentions()[1].entity == edition.entry("p9")


@pytest.mark.parametrize("shared", ['<idno type="geonames">7</idno>', f"<idno>{WIKIDATA}Q7</idno>"])
def test_entries_that_share_an_identifier_stay_apart(edition, shared):
    houses = (
        "listPlace",
        place("c", "House of Commons", shared),
        place("l", "House of Lords", shared),
    )
    edition.take(
        {
            "p.xml": register(houses),
            "a.xml": tei(
                '<placeName ref="#c">Commons</placeName> <placeName ref="#l">Lords</placeName>'
            ),
        }
    )
    assert [mention.entity.label for mention in edition.mentions()] == [
        "House of Commons",
        "House of Lords",
    ]
    assert len(duplicates.pairs(edition.project)) == 1
    for format in ("tei", "rdfa", "csv"):
        assert len({mention.entity for mention in edition.copy_through(format).mentions()}) == 2


def test_a_corrected_register_file_corrects_its_entry(edition, files):
    edition.take({"p.xml": REGISTER.replace(">11<", ">33<").replace("Vincenzo", "V.")})
    assert (edition.entry("p1").outside_ids, edition.entry("p1").label) == (
        [["gnd", "33"]],
        "V. Monti",
    )
    assert (
        lookup.find(edition.project, "https://d-nb.info/gnd/33")
        == lookup.find(edition.project, "p1")
        != []
    )


@pytest.mark.parametrize("how", ["split", "relink"])
def test_a_name_that_is_someone_else_loses_its_pointer(edition, how):
    monti = '<persName ref="#monti">Monti</persName>'
    edition.take({"a.xml": tei(f"{monti} {monti} {monti}", people(("monti", "Vincenzo Monti")))})
    mention = edition.mentions()[1]
    if how == "split":
        edition.split(mention, label="Mario Monti", qid="Q1056815")
    else:
        edition.decide(mention, "Q1056815", label="Mario Monti")
    text = edition.text()
    assert f'{monti} <persName ref="#monti-2">Monti</persName> {monti}' in text
    assert (
        f'<person xml:id="monti-2"><persName>Mario Monti</persName><idno type="wikidata">{WIKIDATA}Q1056815</idno></person></listPerson>'
        in text
    )


def test_after_a_merge_names_point_at_the_entry_that_stays(edition):
    files = {
        "p.xml": REGISTER,
        "a.xml": tei(
            '<persName ref="p.xml#p3">Pietro</persName> e <rs ref="p.xml#p1 p.xml#p3">i due</rs>'
        ),
    }
    edition.take(files)
    edition.merge("p3", "p2")
    written = edition.texts()
    assert written["a.xml"] == files["a.xml"].replace("#p3", "#p2")
    assert '<person xml:id="p3" sameAs="#p2">' in written["p.xml"]
    assert "p.xml#p3" not in edition.texts("rdfa")["a.html"]
    assert [row["entity_id"] for row in edition.rows()] == ["p2", "p1|p2"]
    copy = edition.copy_through("tei")
    copy.take({"b.xml": tei('Caro <persName ref="p.xml#p3">Pietro</persName>')})
    assert copy.mentions(path="b.xml")[0].entity == copy.entry("p2")
    assert copy.texts().items() >= written.items()


@pytest.mark.parametrize("returned", ["", "as it was", "corrected"])
@pytest.mark.parametrize("action", ["merge", "split"])
def test_undoing_a_merge_or_a_split_gives_the_same_files(edition, files, action, returned):
    if action == "merge":
        edition.merge("p1", "p2")
    else:
        edition.split(edition.mentions()[0], label="Costanza Monti")
    assert edition.texts() != files
    if returned == "as it was":
        edition.take(edition.export())
    elif returned:
        corrected = {"a.xml"} if action == "split" else files
        edition.take({path: edition.text(path) + "<!-- read -->" for path in corrected})
        files |= {path: files[path] + "<!-- read -->" for path in corrected}
    edition.undo_everything()
    assert edition.texts() == files


def test_renaming_a_merged_entry_leaves_the_one_that_stays(edition, files):
    edition.merge("p3", "p2")
    edition.take({"p.xml": REGISTER.replace(">Pietro<", ">Pierino<")})
    assert edition.entry("p2").label == "Pietro Giordani"


def test_nil_stands_only_where_someone_said_so(edition, files):
    edition.link("Cöln", "l1")
    edition.edit("p1", not_in_wikidata=True)
    edition.decide(edition.mark("Beppe"), state="nil")
    assert [(row["identifier"], row["entity_id"]) for row in edition.rows()] == [
        ("NIL", "p1"),
        ("", "l1"),
        ("NIL", ""),
    ]
    corpus = edition.texts("corpus")["annotations_train.csv"]
    assert (
        "Monti,PER,NIL" in corpus and "Cöln,LOC,NIL" not in corpus and "Cöln,PER,NIL" not in corpus
    )
    written = edition.texts()
    assert written.keys() == files.keys()
    assert '<rs type="person">Beppe</rs>' in written["a.xml"]


@pytest.mark.parametrize("element", ["name", "rs"])
def test_a_type_given_on_the_desk_is_exported(edition, element):
    edition.take({"a.xml": tei(f"<{element}>Roma</{element}>")})
    marking.mend(None, edition.mentions()[0], 0, type="LOC")
    assert edition.text() == tei(f'<{element} type="place">Roma</{element}>')


def test_a_name_of_two_entries_keeps_both(edition):
    files = {
        "p.xml": REGISTER,
        "a.xml": tei('<rs ref="#p1 #p2">i due</rs> e <persName ref="#p1">Monti</persName>'),
    }
    edition.take(files)
    edition.decide(edition.mentions()[0], edition.entry("p1").key)
    assert edition.texts() == files
    edition.decide(edition.mentions()[0], edition.entry("p3").key)
    assert '<rs ref="#p3 #p2">' in edition.text()
    assert edition.rows()[0]["entity_id"] == "p3|p2"
    assert 'resource="#p2"' in edition.texts("rdfa")["a.html"]


def test_edits_reach_the_file_and_nothing_else_changes(edition, files):
    edition.edit(
        "p1",
        label="Vincenzo M. Monti",
        date="1754-02-19",
        aliases=["Il cavaliere"],
        outside_ids=["gnd:12"],
        qid="Q1",
    )
    wanted = person(
        "p1",
        "Vincenzo M. Monti",
        '<persName type="variant">Il cavaliere</persName>',
        gnd(12),
        '<idno type="wikidata">Q1</idno>',
        '<birth when="1754-02-19"/>',
    )
    written = edition.texts()
    assert sorted(written["p.xml"].splitlines()) == sorted(
        REGISTER.replace(PEOPLE[1], wanted).splitlines()
    )
    assert written["a.xml"] == files["a.xml"]


def test_a_number_beside_the_id_follows_its_entry(edition):
    letter = tei('<persName ref="https://e.example/p1 http://d-nb.info/gnd/11">Monti</persName>')
    edition.take({"p.xml": REGISTER, "a.xml": letter})
    edition.edit("p1", outside_ids=["gnd:12"])
    assert edition.text() == letter.replace("/11", "/12")


@pytest.mark.parametrize("by_file", [True, False])
def test_a_conflict_with_a_corrected_file_is_shown_and_settled_by_a_person(edition, files, by_file):
    edition.edit("p1", label="Cavalier Monti", date="1754")
    corrected = REGISTER.replace("Vincenzo Monti", "Monti, Vincenzo Maria")
    assert (
        "Conflict: p.xml gives “Cavalier Monti” the name “Monti, Vincenzo Maria”"
        in edition.take({"p.xml": corrected})
    )
    assert "Monti, Vincenzo Maria" in edition.text("p.xml") and "1754" in edition.text("p.xml")
    assert release.check(None, edition.project, "tei").report.findings["conflicts"].count == 1
    service.settle(None, edition.project, edition.entry("p1"), "label", by_file)
    assert ("Cavalier Monti" in edition.text("p.xml")) != by_file


def test_an_entry_that_a_file_drops_goes_unless_names_use_it(edition, files):
    kept = register(("listPerson", PEOPLE[2]), ("listPlace", place("l1", "Köln")))
    said = edition.take({"p.xml": kept})
    assert "No file has the entry “Vincenzo Monti” (p1)" in said
    assert sorted(edition.project.entities.values_list("own_id", flat=True)) == ["l1", "p1", "p2"]
    assert edition.text("p.xml") == kept
    service.settle(None, edition.project, edition.entry("p1"), "entry", False)
    assert 'xml:id="p1"' in edition.text("p.xml")


def test_a_new_id_gives_way_to_the_editions_own(edition, files):
    edition.decide(edition.mark("Beppe"), label="Beppe")
    assert 'ref="p.xml#p4">Beppe' in edition.text()
    said = edition.take({"p.xml": REGISTER.replace(PEOPLE[3], PEOPLE[3] + person("p4", "Stella"))})
    assert "“Beppe” gets another id" in said
    assert 'ref="p.xml#p5">Beppe' in edition.text()


def test_a_letter_that_repeats_its_entries_gains_the_new_one(edition):
    back = f"</body><back>{people(('p1', 'Monti, Vincenzo'))}</back>"
    edition.take(
        {
            "p.xml": REGISTER,
            "a.xml": tei(LETTER.format('<persName ref="#p1">Monti</persName>')).replace(
                "</body>", back
            ),
        }
    )
    assert edition.project.entities.count() == 4
    edition.link("Giordani", "p2")
    edition.link("Cöln", "l1")
    assert edition.text("p.xml") == REGISTER
    assert '<person xml:id="p2"><persName>Giordani, Pietro</persName>' in edition.text()
    assert '<listPlace><place xml:id="l1">' in edition.text().partition("<back>")[2]
    assert edition.copy_through("tei").project.entities.count() == 4


def test_one_document_may_hold_the_list_for_all(edition):
    main = tei(
        "Prefazione di <persName ref='#p1'>Monti</persName>.",
        people(("p1", "Monti"), ("p2", "Giordani")),
    )
    edition.take(
        {
            "main.xml": main,
            "z.xml": tei(LETTER.format('<persName ref="main.xml#p1">M.</persName>') * 2),
        }
    )
    edition.decide(edition.mark("Beppe", path="z.xml"), label="Beppe")
    written = edition.texts()
    assert '<persName ref="main.xml#p3">Beppe' in written["z.xml"]
    assert '<person xml:id="p3"><persName>Beppe</persName></person>' in written["main.xml"]


def test_where_each_entry_is_a_file_so_is_the_new_one(edition):
    def file(id, surname, forename):
        entry = f'<person xml:id="{id}"><persName type="reg"><surname>{surname}</surname> <forename>{forename}</forename></persName><birth>1754</birth></person>'
        return tei(f"<listPerson>{entry}</listPerson>", title=f"{surname}, {forename}")

    files = {
        "index/H007.xml": file("H007", "Monti", "Vincenzo"),
        "index/H009.xml": file("H009", "Stella", "Antonio"),
    }
    folder = edition.new_folder(
        files
        | {"a.xml": tei(LETTER.format('<persName ref="https://e.example/H007">M.</persName>'))}
    )
    edition.run("import_documents", folder)
    edition.decide(edition.mark("Beppe"), label="Giuseppe Rossi", fields={"date": "1754"})
    export = "export_documents", "--format", "tei", "--out", folder
    edition.run(*export)
    assert (folder / "index/H010.xml").read_text() == file("H010", "Rossi", "Giuseppe")
    assert 'ref="https://e.example/H010">Beppe' in (folder / "a.xml").read_text()
    assert "unchanged: 4" in edition.run("import_documents", folder)
    edition.undo_everything()
    assert "Removed index/H010.xml" in edition.run(*export)
    assert len(list(folder.rglob("*.xml"))) == 3


OWN_TYPES = {
    "ship": (
        '<name type="ship" ref="#x1">',
        "</name>",
        (
            'listObject type="ships"',
            '<object xml:id="x{}"><objectIdentifier><objectName>{}</objectName></objectIdentifier></object>',
        ),
    ),
    "event": (
        '<rs type="event" ref="#x1">',
        "</rs>",
        ("listEvent", '<event xml:id="x{}"><label>{}</label></event>'),
    ),
    "term": (
        '<term ref="#x1">',
        "</term>",
        ("list", '<item xml:id="x{}"><label>{}</label></item>'),
    ),
    "plant": (
        '<name type="plant" key="x1">',
        "</name>",
        ("taxonomy", '<category xml:id="x{}"><catDesc>{}</catDesc></category>'),
    ),
    "WORK": (
        '<bibl corresp="p.xml#x1">',
        "</bibl>",
        ("listBibl", '<bibl xml:id="x{}"><title>{}</title></bibl>'),
    ),
    "ORG": (
        '<orgName ref="#x1">',
        "</orgName>",
        ("listOrg", '<org xml:id="x{}"><orgName>{}</orgName></org>'),
    ),
}


@pytest.mark.parametrize("type", OWN_TYPES)
def test_every_type_is_read_linked_and_written_in_its_own_way(edition, type):
    opening, closing, (listing, entry) = OWN_TYPES[type]

    def listed(*labels):
        entries = (entry.format(n, label) for n, label in enumerate(labels, 1))
        text = register((listing, *entries)).replace("<body>\n<taxonomy", "<body>\n<taxonomy")
        return text.replace("<p><taxonomy", "<taxonomy").replace("</taxonomy></p>", "</taxonomy>")

    edition.take(
        {"p.xml": listed("Alfa", "Beta"), "a.xml": tei(f"{opening}Alfa{closing}, Beta e Gamma")}
    )
    edition.link("Beta", "x2", type)
    edition.decide(edition.mark("Gamma", type), label="Gamma")
    tags = [
        opening.replace("x1", f"x{n}") + name + closing
        for n, name in enumerate(("Alfa", "Beta", "Gamma"), 1)
    ]
    assert edition.texts() == {
        "p.xml": listed("Alfa", "Beta", "Gamma"),
        "a.xml": tei("{}, {} e {}".format(*tags)),
    }
    assert [row["type"] for row in edition.rows()] == [type] * 3
    assert [mention.type for mention in edition.copy_through("rdfa").mentions()] == [type] * 3


def test_entries_may_nest_and_groups_are_people(edition):
    works = '<bibl xml:id="w1"><title>Tales</title><ref><bibl xml:id="w2"><title>The Contrast</title></bibl></ref></bibl>'
    places = '<place xml:id="l1"><placeName>Roma</placeName><location><geo>41,9 12,5</geo></location><place xml:id="l2"><placeName>Trastevere</placeName></place></place>'
    group = '<personGrp xml:id="g1"><persName>I Leopardi</persName></personGrp>'
    edition.take(
        {"p.xml": register(("listBibl", works), ("listPlace", places), ("listPerson", group))}
    )
    assert [edition.entry(id).type for id in ("w2", "l2", "g1")] == ["WORK", "LOC", "PER"]
    assert edition.entry("l2").relations == [["part of", edition.entry("l1").key]]
    assert (edition.entry("l1").latitude, edition.entry("l2").latitude) == (41.9, None)


def test_an_entity_id_is_taken_as_the_identifier(edition, files):
    edition.take_rows("doc_id,start_pos,end_pos,surface,entity_id\na.xml,31,35,Cöln,l1\n")
    assert '<rs type="place" ref="p.xml#l1">Cöln</rs>' in edition.text()
