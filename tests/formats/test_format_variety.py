"""Markup that other editions use, and each answer that a person can give on it."""
# Markup reads best on one line.
# ruff: noqa: E501

import re
from io import BytesIO

import pytest
from pyRdfa import pyRdfa

from annotations.formats.core.records import (
    NOT_IN_WIKIDATA,
    Change,
    Edits,
    Entry,
    FormatError,
    Pointer,
)
from annotations.formats.documents import read, to_rdfa, to_tei, write

Q1, Q2 = Pointer("wikidata", "Q1"), Pointer("wikidata", "Q2")
ENTRY = Pointer("file", "register.xml#p1")
URI = "http://www.wikidata.org/entity/"
ROME = "https://sws.geonames.org/3169071"
LINKED_IN_HTML = [
    '<a href="https://www.wikidata.org/wiki/Q1" rel="noopener">Roma</a>',
    f'<span class="Place" href="roma" data-sameAs="{ROME} {URI}Q1">Roma</span>',
    '<span data-wikidata="Q1">Roma</span>',
    f'<a rel="schema:mentions" href="{URI}Q1">Roma</a>',
    f'<span property="schema:mentions" resource="{URI}Q1">Roma</span>',
    f'<span about="{URI}Q1" typeof="schema:Place" property="schema:name">Roma</span>',
    f'<span itemscope itemtype="https://schema.org/Place"><span itemprop="name">Roma</span><link itemprop="sameAs" href="{URI}Q1"></span>',
    f'<span itemscope itemtype="https://schema.org/Place" itemid="{URI}Q1">Roma</span>',
]


def page(content):
    return f"<html><head><title>T</title></head><body><p>{content}</p></body></html>".encode()


def tei(content):
    return f'<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><body><p>{content}</p></body></text></TEI>'.encode()


def stated(data):
    graph = pyRdfa(base="http://example.org/", media_type="text/html").graph_from_source(
        BytesIO(data)
    )
    return {
        str(term) for triple in graph for term in triple if re.search("wikidata|geonames", term)
    }


@pytest.mark.parametrize("name", LINKED_IN_HTML)
def test_a_changed_page_states_the_links_that_its_tei_holds(name):
    source = page(f"{name} e Monti")
    edits = Edits([Change(7, 12, "PER", (Q2,))])
    written = write(source, "a.html", edits).data
    held = " ".join(re.findall(r' ref="(.*?)"', to_tei(source, "a.html", edits).data.decode()))
    assert stated(written) == set(held.split()) >= {f"{URI}Q1", f"{URI}Q2"}
    assert write(written, "a.html", edits).data == written
    assert write(source, "a.html", Edits([Change(0, 4, add=(Q1,))])).data == source
    corrected = write(written, "a.html", Edits([Change(0, 4, add=(Q2,), drop=(Q1,))])).data
    assert stated(corrected) - {ROME} == {f"{URI}Q2"}
    assert b"Q1" not in corrected


@pytest.mark.parametrize("answer", [(Q2,), (NOT_IN_WIKIDATA,), (ENTRY,), ()])
@pytest.mark.parametrize(
    ("path", "source"),
    [("a.html", page(name)) for name in LINKED_IN_HTML]
    + [("a.xml", tei(f'<ref target="{URI}Q1">Roma</ref>'))],
)
def test_a_name_that_loses_its_link_is_still_a_name(path, source, answer):
    written = write(source, path, Edits([Change(0, 4, add=answer, drop=(Q1,))]))
    links = read(written.data, path).links()
    assert written.refused == ()
    assert {link for link in links[0, 4] if link.scheme not in ("key", "geonames")} == set(answer)


@pytest.mark.parametrize("value", ["?", "#", "unknown", "wd:", "https://www.wikidata.org/wiki/"])
def test_a_placeholder_is_no_link_and_gives_way_to_one(value):
    source = tei(f'<placeName ref="{value}">Roma</placeName>')
    assert read(source, "a.xml").links() == {(0, 4): ()}
    written = write(source, "a.xml", Edits([Change(0, 4, add=(Q1,))]))
    assert written.data == tei(f'<placeName ref="{URI}Q1">Roma</placeName>')


def test_a_file_with_one_person_is_a_register():
    source = b'<person xmlns="http://www.tei-c.org/ns/1.0" xml:id="A1"><persName>Weber</persName><idno type="wikidata">Q1</idno></person>'
    reading = read(source, "A1.xml")
    assert reading.text == ""
    assert [(entry.label, entry.identifiers[1]) for entry in reading.entries] == [("Weber", Q1)]


def test_the_words_of_a_link_about_someone_are_not_a_name():
    card = f'<div vocab="https://schema.org/" typeof="Person"><h2 property="name">Monti</h2><a property="sameAs" href="{URI}Q1">%s</a></div>'
    assert read((card % "Wikidata").encode(), "a.html").names == ()
    assert read((card % "Monti").encode(), "a.html").links() == {(6, 11): (Q1,)}


def test_a_root_in_lower_case_is_tei():
    assert read(b"<tei><text><body><p>Roma</p></body></text></tei>", "a.xml").text == "Roma"


def test_a_false_declaration_of_utf_16_is_named():
    with pytest.raises(FormatError, match="declares utf-16"):
        read(b'<?xml version="1.0" encoding="utf-16"?>' + tei("Roma"), "a.xml")


def test_a_name_that_is_not_in_wikidata_is_no_model_for_a_link():
    source = page(
        '<span about="#m1" class="mention place" typeof="deo:Reference" data-key="NIL">Roma</span> e Pisa'
    )
    edits = Edits([Change(0, 4, add=(Q1,)), Change(7, 11, "LOC", (Q2,))])
    written = write(source, "a.html", edits).data
    assert re.findall(rb'property="dcterms:references" resource="\S+/(Q\d)"', written) == [
        b"Q1",
        b"Q2",
    ]


def test_a_conversion_keeps_the_answer_of_a_name_whose_key_means_another():
    source = tei(
        f'<persName key="m">Monti</persName> <persName key="m" ref="{URI}Q2">Monti</persName>'
    )
    entry = Entry((Pointer("key", "m"), Q1), "Monti", "PER")
    names = read(to_rdfa(source, "a.xml", Edits(entries=[entry])).data, "a.html").names
    assert [name.pointers for name in names] == [(Q1,), (Q2,)]
