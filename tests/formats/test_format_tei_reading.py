"""The text, names and header that are read from TEI."""
# Markup reads best on one line.
# ruff: noqa: E501

import pytest

from annotations.formats.core.pointers import address, parse_pointer
from annotations.formats.core.records import (
    FormatError,
    Pointer,
)
from annotations.formats.documents import read
from annotations.formats.tei.schema import schema_errors
from tests.formats.tei import Q1, names, tei


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        (" a\r\n\t b <!-- c --> d<?pi?>e ", "a b de"),
        ("<choice> <abbr>Sig.</abbr> <expan>Signor</expan> </choice>e", "Signore"),
        (
            "<choice><corr>a</corr><sic>b</sic></choice> <choice><orig>c</orig><reg>d</reg></choice>",
            "a d",
        ),
        (
            "<app><rdg>a</rdg><lem>b</lem></app> <app><rdgGrp><rdg>c</rdg></rdgGrp><rdg>d</rdg></app>",
            "b c",
        ),
        ("l<subst> <del>o</del> <add>a</add> </subst> <restore><del>via</del></restore>", "la via"),
        ('a <delSpan spanTo="#x"/>b</p><p>c <anchor xml:id="x"/>d', "a\nd"),
        ('Reca-\n <lb break="no"/>\n<pb/><fw>12</fw>nati', "Recanati"),
        (
            "Reca¬<lb/>nati Reca-<lb/>nati Emilia-<lb/>Romagna a -<lb/>b<lb/>c",
            "Recanati Recanati Emilia-Romagna a - b c",
        ),
        ("<w>RE<lb/>X</w> Re<pb/>gina", "REX Regina"),
        (
            "Monti<note>Il poeta<note>Sic</note></note> scrive.</p><p>Poi",
            "Monti scrive.\nPoi\nIl poeta\nSic",
        ),
        ("a &amp; &#x17F;<![CDATA[ <b> &c; ]]>", "a & ſ <b> &c;"),
        ("<persName><forename>A</forename><surname>B</surname></persName>", "A B"),
    ],
)
def test_reading_text(markup, text):
    assert read(tei(markup), "a.xml").text == text


def test_blocks_and_note_anchors():
    reading = read(
        tei("Monti<note>Poeta</note> scrive</p><head>Ode</head><l>Verso</l><p>"), "a.xml"
    )
    assert [(b.kind, b.anchor) for b in reading.blocks] == [
        ("paragraph", None),
        ("heading", None),
        ("line", None),
        ("note", 5),
    ]


def test_names_nest_and_tags_round_the_same_words_are_one():
    data = tei(
        '<rs type="person" ref="wd:Q1">re di <placeName key="k"><name>Roma</name></placeName></rs>'
    )
    assert names(data) == [("re di Roma", "PER", (Q1,)), ("Roma", "LOC", (Pointer("key", "k"),))]


@pytest.mark.parametrize(
    ("raw", "scheme", "value"),
    [
        ("https://www.wikidata.org/wiki/Q90", "wikidata", "Q90"),
        ("wikidata:Q90", "wikidata", "Q90"),
        ("https://viaf.org/viaf/41836105/", "viaf", "41836105"),
        ("http://d-nb.info/gnd/11855465X", "gnd", "11855465X"),
        ("https://www.geonames.org/2661786/alps.html", "geonames", "2661786"),
        ("#p1", "local", "p1"),
        ("1.xml#p1", "local", "p1"),
        ("../lists/my%20people.xml#p1", "file", "lists/my people.xml#p1"),
        ("../../people.xml#p1", "file", "../people.xml#p1"),
        ("pleiades:39290", "uri", "pleiades:39290"),
        ("PRS97", "key", "PRS97"),
    ],
)
def test_pointers(raw, scheme, value):
    identifier = parse_pointer(raw, "letters/1.xml")
    assert identifier == Pointer(scheme, value)
    assert parse_pointer(address(identifier, "letters/1.xml"), "letters/1.xml") == identifier


def test_nothing_outside_the_file_is_read(tmp_path, tei_all):
    (outside := tmp_path / "outside.xml").write_text("<outside/>words")
    include = f'<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" href="{outside}"/>'
    prolog = f'<!DOCTYPE TEI [<!ENTITY x SYSTEM "{outside}">]>'
    reading = read(tei(f"a &x; {include} b", prolog), "a.xml")
    assert (reading.text, len(reading.warnings), reading.includes) == ("a b", 1, (str(outside),))
    assert schema_errors(tei_all, tei("a &x;", prolog), "a.xml") == []


GROWING = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (tei("\n<hi>\na"), "a.xml, line 3: not well-formed XML: <hi> of line 2 is not closed"),
        (b"", "empty"),
        (b"<mets/>", "not TEI"),
        (tei("\nè").replace("è".encode(), b"\xe8"), "line 2: the bytes are not UTF-8"),
        (tei("", '<?xml version="1.0" encoding="runic"?>'), "“runic” is unknown"),
        (tei("<hi>" * 300 + "</hi>" * 300), "nested more than 200"),
        (tei("<lb/>" * 3_000_000), "over 3,000,000 elements"),
        (tei("&e9;", f'<!DOCTYPE TEI [<!ENTITY e0 "{"a" * 50}">{GROWING}]>'), "entities expand"),
    ],
    ids=range(8),
)
def test_a_broken_file_is_reported(data, message):
    with pytest.raises(FormatError, match=message):
        read(data, "a.xml")


def test_correspondents_and_date():
    sent = '<correspAction type="sent"><persName ref="wd:Q1">G</persName><date when="18161209"/></correspAction>'
    reading = read(
        tei("a", header=f"<profileDesc><correspDesc>{sent}</correspDesc></profileDesc>"), "a.xml"
    )
    assert reading.date == "1816-12-09"
    assert [(c.role, c.name, c.pointers) for c in reading.correspondents] == [
        ("sender", "G", (Q1,))
    ]
