"""The encoding profile: its page, its file, and the parts that are annotated."""
# Markup reads best on one line.

import json
from html import unescape

import pytest
from django.core.management import CommandError
from django.urls import reverse
from playwright.sync_api import expect

from annotations.formats.encoding.ids import IdMaker, learn_pattern
from annotations.models.encoding import entity_types
from annotations.services.imports import profiles
from tests.accessibility import assert_accessible, logged_in_page
from tests.editions.samples import WIKIDATA, person, register, tei

PEOPLE = register(("listPerson", person("p01", "Vincenzo Monti"), person("p02", "Pietro Giordani")))
FILES = {"p.xml": PEOPLE, "a.xml": tei('<persName ref="#p01">Monti</persName> e Giordani e Beppe')}


def at(name):
    return reverse(f"export-encoding{name}", args=["letters"])


@pytest.mark.parametrize(
    ("ids", "following"),
    [
        ("p0001 p0002 p0002bis", "p0003"),
        ("pmb7 pmb2121 pmb50", "pmb2122"),
        ("MontV1 GiorP1 RossA1", "RossA2"),
        ("monti_vincenzo giordani_pietro rossi_aldo", "rossi_anna"),
        ("psn-VincenzoMonti psn-PietroGiordani psn-AldoRossi", "psn-AnnaRossi"),
        ("monti giordani rossi", "rossi-2"),
    ],
)
def test_the_next_id_is_in_the_editions_pattern(ids, following):
    entries = list(
        zip(ids.split(), ("Vincenzo Monti", "Giordani, Pietro", "Aldo Rossi"), strict=True)
    )
    assert IdMaker(ids.split()).next(learn_pattern(entries), "Anna Rossi") == following


@pytest.mark.parametrize(
    "tag",
    [
        '<persName ref="wd:Q2">{}</persName>',
        '<persName key="Q2">{}</persName>',
        '<ref type="persName" target="wd:Q2">{}</ref>',
        '<name ref="https://www.wikidata.org/wiki/Q2" type="person">{}</name>',
    ],
)
def test_an_edition_that_links_to_wikidata_goes_on_in_its_spelling(edition, tag):
    edition.take({"a.xml": tei("Monti"), "b.xml": tei(tag.format("Stella"))})
    edition.decide(edition.mark("Monti"), "Q1")
    assert edition.text() == tei(tag.replace("Q2", "Q1").format("Monti"))


def test_the_page_shows_examples_and_a_correction_outlives_an_import(edition, lead, editor, client):
    edition.take(FILES)
    client.force_login(editor)
    assert client.get(at("")).status_code == client.post(at("-type")).status_code == 403
    client.force_login(lead)
    assert '<persName ref="#p01"><mark>Monti' in unescape(client.get(at("")).text)
    assert '<person xml:id="p03">' in unescape(client.get(at("-entry"), {"type": "PER"}).text)
    form = {"type": "PER", "tag": '<rs type="person" key="{id}">', "list": "p.xml", "ids": "n{000}"}
    for field, value in [
        ("tag", "<p>"),
        ("tag", '<rs ref="{name}">'),
        ("tag", '<rs ref="#p1">'),
        ("list", "../p.xml"),
        ("ids", "p"),
    ]:
        assert client.post(at("-type"), form | {field: value}).status_code == 400
    assert client.post(at("-type"), form).status_code == 302
    edition.take({"b.xml": tei('Caro <persName ref="#p02">Pietro</persName>')})
    edition.decide(edition.mark("Beppe"), label="Beppe")
    assert '<rs type="person" key="n001">Beppe</rs>' in edition.text()
    client.post(at("-type"), form | {"reset": ""})
    assert '<persName ref="#n001">Beppe</persName>' in edition.text()


def test_a_type_that_the_lead_adds_is_marked_and_exported(edition, lead, client):
    edition.take({"a.xml": tei("Il Beagle")})
    client.force_login(lead)
    client.post(at("-type"), {"type": "Ship", "add": ""})
    assert entity_types(edition.project)["ship"] == "Ship"
    edition.decide(edition.mark("Beagle", "ship"), "Q1")
    assert f'<name type="ship" ref="{WIKIDATA}Q1">Beagle</name>' in edition.text()


def test_the_saved_profile_is_read_by_an_import(edition, lead, client):
    edition.take(FILES)
    client.force_login(lead)
    saved = client.get(at("-file")).getvalue()
    assert edition.export("profile") == {"delicate-profile.json": saved}
    changed = saved.replace(b"<persName ref='#{id}'>", b"<persName ref='psn:{id}'>")
    assert "profile is taken from" in edition.take({"delicate-profile.json": changed})
    edition.link("Giordani", "p02")
    assert '<persName ref="psn:p02">Giordani' in edition.text()


@pytest.mark.parametrize(
    "content",
    [
        "",
        "[]",
        '{"type": {}}',
        '{"types": {"PER": {"tag": 7}}}',
        '{"types": {"PER": {"list": "/etc/a.xml"}}}',
        "[" * 100_000,
    ],
)
def test_a_broken_profile_is_named_and_changes_nothing(edition, content):
    with pytest.raises(
        CommandError, match=r"delicate-profile\.json: this is not an encoding profile"
    ):
        edition.take(FILES | {"delicate-profile.json": content})
    assert profiles.of(edition.project).of("PER").list == "p.xml"


def bilingual(times):
    original = '<p><persName ref="#p01">Monti</persName> scrive una lettera.</p>' * times
    translation = "<p>Monti writes a letter.<note>On Monti.</note></p>" * times
    return tei("<p/>").replace(
        "<p><p/></p>",
        f'<div type="original">{original}</div><div type="translation">{translation}</div>',
    )


def test_a_part_that_the_edition_leaves_untagged_is_learned(edition):
    edition.take({"p.xml": PEOPLE, "a.xml": bilingual(60)})
    version = edition.document().current
    assert 'div[@type="translation"]' in profiles.of(edition.project).unannotated
    assert version.unannotated == [[version.text.index("Monti writes"), len(version.text)]]


def test_the_lead_leaves_a_part_out_and_its_tags_stay(edition, lead, client):
    edition.take({"p.xml": PEOPLE, "a.xml": bilingual(1)})
    assert edition.document().current.unannotated == []
    client.force_login(lead)
    offered = [part.selector for part in client.get(at("")).context["parts"]]
    client.post(at("-parts"), {"offered": offered, "annotated": offered[1:]})
    assert json.loads(edition.texts("profile")["delicate-profile.json"])["unannotated"] == [
        'div[@type="original"]'
    ]
    assert not edition.document().current.is_annotated(0, 5)
    assert edition.mentions()[0].state == "linked"
    assert edition.text() == bilingual(1)


def test_the_page_in_a_browser(browser, live_server, client, edition, lead):
    edition.take({"p.xml": PEOPLE, "a.xml": bilingual(3)})
    page = logged_in_page(browser, live_server, client, lead)
    page.goto(at(""))
    expect(page.get_by_text('<person xml:id="p03">')).to_be_visible()
    page.get_by_text("Correct this").first.click()
    assert_accessible(page)
    page.get_by_label("Pattern of new ids").first.fill("{surname}")
    page.get_by_role("button", name="Save", exact=True).first.click()
    expect(page.get_by_text('<person xml:id="example">')).to_be_visible()
    assert not page.faults
