"""The published files, each against the rules of its own specification."""

import json
import re
from urllib.parse import quote

import pytest
from django.core.management import call_command
from lxml import etree, html

from annotations.models import Mention, State
from annotations.services.documents import documents
from annotations.services.jobs import runner
from annotations.services.publishing import headings, publication
from annotations.services.register import register
from annotations.services.review import decisions
from tests.accessibility import assert_accessible, logged_in_page

HOSTILE = "<script>x|y</script>"
REGISTER = """<listPerson>
  <person xml:id="ada"><persName>Ada Verri</persName><persName>Verri, Ada</persName>
    <birth when="1790"/><death when="1861"/><idno type="VIAF">11</idno>
    <idno type="GND">118500001</idno><idno type="URL">https://dbi.example/p?id=a|b</idno></person>
  <person xml:id="ugo"><persName>Ugo <surname>Östen</surname></persName>
    <idno type="wikidata">Q5</idno></person>
  <person xml:id="zeno"><persName>Zeno</persName><idno type="GND">118500002</idno></person>
</listPerson><listPlace>
  <place xml:id="wien"><placeName>Wien</placeName><location><geo>48,2 16,37</geo></location>
    <idno type="geonames">2761369</idno></place>
  <place xml:id="borgo"><placeName>Borgo</placeName></place>
</listPlace>"""
SENT = """<correspDesc><correspAction type="sent">
  <persName ref="register.xml#ada">A. <surname>Verri</surname><note>sic</note></persName>
  <placeName ref="register.xml#wien"/>{}</correspAction>{}</correspDesc>"""
RECEIVED = """<correspAction type="forwarded"><persName>Posta</persName></correspAction>
  <correspAction type="received"><orgName ref="http://viaf.org/viaf/77">Accademia</orgName>
  <date notBefore="1820-03-02" notAfter="1820-04" evidence="conjecture"/></correspAction>"""
TEI = {"t": "http://www.tei-c.org/ns/1.0"}


def name(id, element="persName"):
    return f'<{element} ref="register.xml#{id}">{id}</{element}> '


@pytest.fixture
def edition(write, project, editor):
    write(REGISTER, "register.xml")
    places = name("wien", "placeName") + name("borgo", "placeName")
    body = f'<p>{name("ada")}<pb n="1v"/>{name("ada")}{places}<pb n="2r"/>{name("ada")}</p>'
    write(body, "L2.xml", "", SENT.format('<date when="1820-03-01T10:00:00"/>', RECEIVED))
    body = f"<p>{name('ada')}<persName>Tale</persName><note>{name('ugo')}</note></p>"
    write(body, "L9.xml", "", SENT.format('<date when="1700-02-29"/>', ""))
    write(f"<p>{name('ada')}</p>", "diary.xml", "1870")
    seen = {project.mentions.get(surface="Tale").pk: 0}
    decisions.decide(editor, project, seen, decisions.Answer(State.LINKED, label=HOSTILE))
    return project


@pytest.fixture
def export(edition, tmp_path):
    def run(format):
        call_command("export_documents", "Letters", format=format, out=tmp_path / format)
        return {file.name: file.read_bytes() for file in (tmp_path / format).iterdir()}

    return run


def describe(project):
    publication.change(
        None,
        project,
        publisher="Accademia\ndei Pigri",
        editor="The editors",
        email="letters@example.org",
        address="https://example.org/data",
        document_pattern="https://example.org/letters/{name}",
        entry_pattern="https://example.org/register/{id}",
    )


def test_the_index(export, edition):
    Mention.objects.filter(surface="wien").update(status="automatic")
    page = html.fromstring(export("index")["index.html"])
    lines = {li[0].text_content(): li for li in page.xpath("//li[span]")}
    assert list(lines) == ["Östen, Ugo", HOSTILE, "Verri, Ada", "Borgo", "Wien"]
    assert [h.text for h in page.iter("h2")] == ["People", "Places", "Documents"]
    places = {label: li.find("span").text_content() for label, li in lines.items()}
    assert places["Verri, Ada"] == "L9; L2\u00a0(1v, 2r); diary"
    assert places["Wien"] == "L2*\u00a0(1v)"
    assert lines["Östen, Ugo"].find("span/i").text_content() == "L9"
    assert "(1790–1861)" in lines["Verri, Ada"].text_content()
    assert "https://d-nb.info/gnd/118500001" in lines["Verri, Ada"].xpath(".//@href")
    assert {link[1:] for link in page.xpath("//@href") if link[0] == "#"} <= set(
        page.xpath("//@id")
    )
    assert not page.xpath("//script | //link | //@src")


def test_a_person_stands_under_the_word_that_the_texts_use(write, project):
    mentions = write("<p><persName>Leopardi</persName>, <persName>Dante</persName></p>").mentions
    for mention, label in zip(
        mentions.order_by("start"), ["Giacomo Leopardi", "Dante Alighieri"], strict=True
    ):
        decisions.decide(
            None, project, {mention.pk: 0}, decisions.Answer(State.LINKED, label=label)
        )
    found = headings.of(project, list(project.entities.all()))
    assert set(found.values()) == {"Leopardi, Giacomo", "Dante Alighieri"}


def test_the_index_prints_in_two_columns(export, browser):
    page = browser.new_page()
    page.set_content(export("index")["index.html"].decode())
    assert_accessible(page)
    page.emulate_media(media="print")
    assert page.evaluate("getComputedStyle(document.querySelector('ul')).columnCount") == "2"
    assert page.locator("nav").is_hidden()


def assert_cmif(data):
    """The format's customisation of TEI, and its Schematron rules."""
    root = etree.fromstring(data)

    def names(path):
        return [etree.QName(element).localname for element in root.xpath(path, namespaces=TEI)]

    assert names("//t:titleStmt/*") == ["title", "editor"]
    assert names("//t:publicationStmt/*") == ["publisher", "idno", "date", "availability"]
    assert names("//t:idno[@type='url'] | //t:licence[contains(@target, '/by/4.0')]") == [
        "idno",
        "licence",
    ]
    [edition] = root.xpath("//t:bibl[@type='online']/@xml:id", namespaces=TEI)
    assert re.fullmatch("[a-f][0-9a-f]{7}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", edition)
    assert set(names("//t:correspAction/*")) <= {"persName", "orgName", "placeName", "date"}
    for broken in [
        f"//t:correspDesc[@source != '#{edition}' or not(@key or @ref)]",
        "//t:correspDesc[not(*[@type='sent']) or not(*[@type='received'])]",
        "//t:correspAction[not(@type='sent' or @type='received') or not(t:persName | t:orgName)]",
        "//t:correspAction/*[* or @key or contains(@ref, ' ')]",
        "//t:date[node() or not(@when | @from | @to | @notBefore | @notAfter)]",
    ]:
        assert not names(broken), broken
    for date in root.xpath(
        "//t:correspAction/t:date/@*[name() != 'evidence' and name() != 'cert']", namespaces=TEI
    ):
        assert re.fullmatch(r"\d{4}(-\d\d){0,2}", date)
    return root


def actions(letter):
    return [
        [(etree.QName(part).localname, part.text, *part.attrib.values()) for part in action]
        for action in letter
    ]


def test_cmif(export, edition, capsys):
    assert_cmif(export("cmif")["cmif.xml"])
    assert "needs a publisher" in capsys.readouterr().err
    describe(edition)
    root = assert_cmif(export("cmif")["cmif.xml"])
    assert root.findtext(".//t:idno", namespaces=TEI) == "https://example.org/data/cmif.xml"
    first, second = root.iterfind(".//t:correspDesc", TEI)
    assert first.get("ref") == "https://example.org/letters/L2"
    gnd, geonames = "https://d-nb.info/gnd/118500001", "https://www.geonames.org/2761369"
    terms = "https://lod.academy/cmif/vocab/terms#"
    ada = edition.entities.get(own_id="ada").label
    assert actions(first) == [
        [
            ("persName", "A. Verri", gnd),
            ("placeName", "Wien", geonames),
            ("date", None, "1820-03-01"),
        ],
        [
            ("orgName", "Accademia", "http://viaf.org/viaf/77"),
            ("date", None, "1820-03-02", "1820-04", "conjecture"),
        ],
        [
            ("ref", ada, f"{terms}mentionsPerson", gnd),
            ("ref", "Wien", f"{terms}mentionsPlace", geonames),
        ],
    ]
    assert actions(second)[0][-1] == ("date", None, "1700-02")
    assert actions(second)[1] == [("persName", "Unknown")]


def test_cmif_follows_the_editors_corrections(export, edition):
    register.edit(
        None, edition, edition.entities.get(own_id="ada"), {"outside_ids": ["gnd:118500003"]}
    )
    documents.correct_date(None, edition.documents.get(path="L2.xml"), "1821-05")
    sent = actions(etree.fromstring(export("cmif")["cmif.xml"]).find(".//t:correspDesc", TEI))[0]
    assert (sent[0][2], sent[2][2]) == ("https://d-nb.info/gnd/118500003", "1821-05")


def beacon_links(data):
    """Links as the specification constructs them: source, annotation and target."""
    head, body = data.decode().split("\n\n")
    meta = dict(re.fullmatch("#([A-Z]+): (.+)", line).groups() for line in head.split("\n"))
    assert next(iter(meta.items())) == ("FORMAT", "BEACON")
    assert re.fullmatch(r"\d{4}-\d\d-\d\d", meta["TIMESTAMP"])
    prefix = meta.get("PREFIX", "{+ID}")
    prefix += "" if "{" in prefix else "{ID}"
    return {
        (
            prefix.replace("{ID}", quote(source, "")).replace("{+ID}", quote(source, "%/?=#&:")),
            int(annotation),
            target,
        )
        for source, annotation, target in (line.split("|") for line in body.splitlines())
    }


def test_beacon(export, edition):
    [(_, _, target)] = beacon_links(export("beacon")["beacon-gnd.txt"])
    file, anchor = target.split("#")
    assert "Verri" in html.fromstring(export("index")[file]).get_element_by_id(anchor)[0].text
    describe(edition)
    site = "https://example.org/register"
    assert {name: beacon_links(data) for name, data in export("beacon").items()} == {
        "beacon-gnd.txt": {("https://d-nb.info/gnd/118500001", 5, f"{site}/ada")},
        "beacon-viaf.txt": {("http://viaf.org/viaf/11", 5, f"{site}/ada")},
        "beacon-dbi.example.txt": {("https://dbi.example/p?id=a%7Cb", 5, f"{site}/ada")},
        "beacon-wikidata.txt": {("http://www.wikidata.org/entity/Q5", 1, f"{site}/ugo")},
        "beacon-geonames.txt": {("https://sws.geonames.org/2761369", 1, f"{site}/wien")},
    }


def test_geojson(export, capsys):
    collection = json.loads(export("geojson")["places.geojson"])
    assert "no <geo>: 1" in capsys.readouterr().err
    assert (collection["type"], set(collection)) == ("FeatureCollection", {"type", "features"})
    [feature] = collection["features"]
    assert feature["type"] == "Feature"
    assert feature["geometry"] == {"type": "Point", "coordinates": [16.37, 48.2]}, "longitude first"
    shown = [feature["properties"][key] for key in ("name", "id", "mentions", "first_year")]
    assert shown == ["Wien", "wien", 1, 1820]


def test_a_lead_gets_each_through_the_api(edition, client, lead, editor):
    api, details = "/api/projects/letters", {"entry_pattern": "https://example.org/{id}"}
    client.force_login(editor)
    assert client.post(f"{api}/exports/", {"format": "cmif"}, "application/json").status_code == 403
    assert client.get("/p/letters/publication/").status_code == 403
    client.force_login(lead)
    assert (
        client.patch(f"{api}/publishing/details/", details, "application/json").status_code == 200
    )
    assert (
        "only: {id}"
        in client.post("/p/letters/publication/", {"entry_pattern": "https://a.example/{x}"}).text
    )
    assert publication.of(edition).entry_pattern == details["entry_pattern"]
    for format in ("index", "cmif", "beacon", "geojson"):
        job = client.post(f"{api}/exports/", {"format": format}, "application/json").json()["id"]
        runner.drain("export")
        assert client.get(f"{api}/jobs/{job}/file/").getvalue().startswith(b"PK")


def test_a_mention_outside_a_life_stands_out(edition, write, browser, live_server, client, viewer):
    write(f"<p>{name('ada')}</p>", "undated.xml", "")
    ada = edition.entities.get(own_id="ada")
    page = logged_in_page(browser, live_server, client, viewer)
    found = client.get(f"/api/projects/letters/publishing/timeline/?entity={ada.pk}").json()
    assert found["undated"] == 1
    assert [tuple(year.values()) for year in found["years"]] == [
        (1700, "before", 1),
        (1820, "during", 3),
        (1870, "after", 1),
    ]
    page.goto(f"/p/letters/register/{ada.pk}/")
    assert page.locator(".series-5 .bar title").all_text_contents() == ["Before 1790, 1700: 1"]
    assert_accessible(page)
    page.locator(".notice.warning").get_by_role("link", name="1 mention").click()
    page.wait_for_url("**last_year=1789")
    assert page.locator("td.serif").count() == 1
