"""HTML and plain text in and out."""
# Markup reads best on one line.
# ruff: noqa: E501

import codecs
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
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
URI = "http://www.wikidata.org/entity/"
D = "https://example.org/data/"


def names(html):
    reading = read(html.encode(), "a.html")
    links = reading.links()
    return [(reading.text[n.start : n.end], n.type, links[n.start, n.end]) for n in reading.names]


def changed(html, words, type="PER", add=(Q1,), edits=None, **more):
    start = read(html.encode(), "a.html").text.index(words)
    change = Change(start, start + len(words), type, add, **more)
    written = write(html.encode(), "a.html", Edits([change], **edits or {}))
    assert written.refused == ()
    return written.data.decode()


def triples(html):
    parser = pyRdfa(base="http://example.org/", media_type="text/html")
    return {tuple(map(str, triple)) for triple in parser.graph_from_source(BytesIO(html.encode()))}


def declared(same_as=""):
    link = (
        f'<meta about="{D}roma" property="owl:sameAs" resource="{URI}{same_as}"/>'
        if same_as
        else ""
    )
    return (
        f'<html><head><div id="meta"><meta about="{D}roma" typeof="dcterms:Location"/>'
        f'<meta about="{D}roma" content="Roma" property="rdfs:label"/>{link}</div></head><body><p>'
        f'<span about="{D}1/mention-0" class="mention place" id="mention-0" property="dcterms:references"'
        f' resource="{D}roma" typeof="deo:Reference">Roma</span>, Urbe e Moro</p></body></html>'
    )


def test_reading_text_of_sloppy_html():
    html = (
        "\ufeff<title>T</title><script>a<b</script><H1>Ode</H1><p>a&nbsp;b &egrave; &c <b>d<br>e"
        '<sup><a href="#n1">[1]</a></sup> f<p>g<del>h</del><div class=nextprev>next</div>'
        '<ol><li id="n1">Nota<li>Altra</ol></i>'
    )
    reading = read(html.encode(), "a.html")
    assert reading.text == "Ode\na\xa0b è &c d e f\ng\nNota\nAltra"
    assert (reading.title, reading.blocks[3].kind, reading.blocks[3].anchor) == ("T", "note", 16)


@pytest.mark.parametrize(
    ("markup", "type"),
    [
        (
            f'<span property="mentions" typeof="Person" resource="{URI}Q1"><span property="name">A</span></span>',
            "PER",
        ),
        (
            f'<span typeof="Place"><span property="name">A</span><link property="sameAs" href="{URI}Q1"></span>',
            "LOC",
        ),
        (f'<span typeof="Place"><a property="sameAs" href="{URI}Q1">A</a></span>', "LOC"),
        ('<span about="w:Q1" typeof="foaf:Organization" property="foaf:name">A</span>', "ORG"),
        (f'<span itemscope itemtype="https://schema.org/Book" itemid="{URI}Q1">A</span>', "WORK"),
        ('<a href="https://www.wikidata.org/wiki/Q1">A</a>', ""),
        ('<a class="person" href="https://digitalzibaldone.net/node/Q1">A</a>', "PER"),
        ("<a href=Q1>A</a>", ""),
        (f'<span class="Place" data-sameAs="{URI}Q1">A</span>', "LOC"),
    ],
)
def test_any_way_of_linking_is_read_corrected_and_extended(markup, type):
    html = f'<body vocab="http://schema.org/" prefix="w: {URI}"><p>{markup} e <a href="/node/p12">B</a> C</p>'
    assert names(html) == [("A", type, (Q1,))]
    assert changed(html, "A", type) == html
    assert names(changed(html, "A", type, (Q2,))) == [("A", type, (Q2,))]
    assert "Q1" not in changed(html, "A", type, (), drop=(Q1,))
    for word in "BC":
        assert names(changed(html, word, "ORG", (Q2,))) == [
            ("A", type, (Q1,)),
            (word, "ORG", (Q2,)),
        ]
    if type:
        assert names(changed(html, "A", "PER", ())) == [("A", "PER", (Q1,))]


def test_schema_org_stays_schema_org():
    html = f'<body vocab="http://schema.org/"><p><span property="mentions" typeof="Person" resource="{URI}Q2">A</span> B'
    new = triples(changed(html, "B", "LOC")) - triples(html)
    assert {(p.rpartition("/")[2], o) for _, p, o in new} == {
        ("mentions", f"{URI}Q1"),
        ("22-rdf-syntax-ns#type", "http://schema.org/Place"),
    }


def test_a_declared_entity_gains_changes_and_loses_its_qid():
    def with_qid(html, qid):
        edits = Edits(entry_qids={Pointer("uri", f"{D}roma"): qid})
        return write(html.encode(), "a.html", edits).data.decode()

    assert with_qid(declared(), "Q1") == with_qid(declared("Q2"), "Q1") == declared("Q1")
    assert with_qid(declared("Q1"), None) == declared()


def test_a_new_name_follows_the_pages_vocabulary():
    assert (
        f'<span about="{D}1/mention-2" property="dcterms:references" typeof="deo:Reference"'
        f' class="mention place" id="mention-2" resource="{D}roma">Urbe</span>'
    ) in changed(declared("Q1"), "Urbe", "LOC")
    html = changed(
        declared("Q1"), "Moro", add=(Q2,), edits={"entries": [Entry((Q2,), 'Aldo "Moro"', "PER")]}
    )
    assert (f"{URI}Q2", "http://www.w3.org/2000/01/rdf-schema#label", 'Aldo "Moro"') in triples(
        html
    )
    assert names(html)[1] == ("Moro", "PER", (Q2,))


def test_one_name_is_corrected_without_touching_its_entity():
    html = changed(declared("Q1"), "Roma", "LOC", (Q2,))
    assert names(html) == [("Roma", "LOC", (Q2,))]
    assert triples(declared("Q1")) - triples(html) == {
        (f"{D}1/mention-0", "http://purl.org/dc/terms/references", f"{D}roma")
    }


def test_an_editions_own_pointer_is_never_replaced():
    own = Pointer("uri", f"{D}roma")
    assert names(changed(declared(), "Roma", "LOC")) == [("Roma", "LOC", (own, Q1))]
    html = changed('<span class="Person" href="P12">A</span>', "A")
    assert names(html) == [("A", "PER", (Pointer("key", "P12"), Q1))]
    assert [thing for _, _, thing in triples(html)] == [f"{URI}Q1"]
    assert changed(html, "A", add=(), drop=(Q1,)) == '<span class="Person" href="P12">A</span>'


def test_an_undone_link_leaves_a_name_that_can_be_linked_again():
    undone = changed(declared("Q1"), "Roma", "LOC", (), drop=(Pointer("uri", f"{D}roma"),))
    assert names(undone) == [("Roma", "LOC", ())]
    assert not any("references" in predicate for _, predicate, _ in triples(undone))
    assert (f"{D}1/mention-0", "http://purl.org/dc/terms/references", f"{URI}Q2") in triples(
        changed(undone, "Roma", "LOC", (Q2,))
    )


def test_a_declared_encoding_is_kept():
    html = '<meta charset="iso-8859-1"><p>è B</p>'.encode("latin-1")
    edits = Edits([Change(2, 3, "PER", (Q1,))], entries=[Entry((Q1,), "Łódź", "PER")])
    reading = read(write(html, "a.html", edits).data, "a.html")
    assert (reading.text, reading.entries[0].label) == ("è B", "Łódź")


@pytest.mark.parametrize("broken", ["<!-- a <p>b</p>", "<script>a <p>b</p>", "<a href='b"])
def test_markup_that_would_swallow_the_page_is_reported(broken):
    with pytest.raises(FormatError, match=r"a\.html, line 2: .* never closed"):
        read(f"<p>a</p>\n{broken}".encode(), "a.html")


def test_plain_text_keeps_its_characters():
    text = "\ufeff a  b\r\n\r\n<c> "
    assert read(text.encode("utf-8-sig"), "a.txt").text == text
    assert read(codecs.BOM_UTF16_LE + text.encode("utf-16-le"), "a.txt").text == text
    assert write(b"a", "a.txt", Edits([Change(0, 1)])).refused
    with pytest.raises(FormatError, match="not UTF-8"):
        read(b"citt\xe0", "a.txt")


def test_tei_in_a_txt_file_is_read_as_tei():
    assert read(b'<?xml version="1.0"?><TEI><text><p>a</p></text></TEI>', "a.txt").text == "a"


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.text('ab <&"\r\n\t\xa0😀-\ufeff\x85', max_size=30), st.randoms(use_true_random=False))
def test_plain_text_converts_with_its_offsets_and_links(text, rng):
    solid = [at for at, character in enumerate(text) if not character.isspace()]
    cuts = sorted(rng.sample(solid, min(len(solid), 6)))
    servant = Entry((Pointer("local", "servant"),), "A servant", "PER")
    links = [Q1, NOT_IN_WIKIDATA, servant.identifiers[0]]
    wanted = {(a, b + 1): (link,) for a, b, link in zip(cuts[::2], cuts[1::2], links, strict=False)}
    edits = Edits(
        [Change(*span, "PER", link) for span, link in wanted.items()],
        entries=[servant],
        date="-0044",
    )
    for convert, format in ((to_tei, "tei"), (to_rdfa, "html")):
        back = read(convert(text.encode("utf-8-sig"), "d1", edits, "text").data, "d1", format)
        assert (back.text, back.links(), back.date) == (text, wanted, "-0044")
        assert (servant in back.entries) == (len(wanted) == 3)
