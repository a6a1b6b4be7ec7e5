"""Links spliced into TEI."""
# Markup reads best on one line.
# ruff: noqa: E501

import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotations.formats.core.records import (
    NOT_IN_WIKIDATA,
    Change,
    Edits,
    Pointer,
    StartTag,
)
from annotations.formats.documents import read, span_check, to_rdfa, to_tei, write
from annotations.formats.tei.schema import schema_errors
from tests.formats.tei import Q1, Q2, URI, changed, names, p4, span, tei


def test_a_private_prefix_is_read():
    prefix = '<encodingDesc><listPrefixDef><prefixDef ident="w" matchPattern="(Q[0-9]+)" replacementPattern="https://www.wikidata.org/wiki/$1"/></listPrefixDef></encodingDesc>'
    assert names(tei('<persName ref="w:Q2">A</persName>', header=prefix)) == [("A", "PER", (Q2,))]


def test_a_new_tag_is_written_as_the_change_spells_it():
    link, tag = (
        Pointer("wikidata", "Q1", "wd:Q1", "ref"),
        StartTag("rs", (("ref", ""), ("type", "person"))),
    )
    assert changed(tei("B"), "B") == tei(f'<persName ref="{URI}Q1">B</persName>')
    assert changed(tei("B"), "B", add=(link,), tag=tag) == tei(
        '<rs ref="wd:Q1" type="person">B</rs>'
    )


def test_an_untouched_file_keeps_its_bytes():
    data = tei("a <!-- b --> <persName>c</persName>", '<?xml-model href="x.rng"?>\n')
    assert changed(data, "c", add=()) == to_tei(data, "a.xml", Edits()).data == data


@pytest.mark.parametrize(
    ("encoding", "declared", "mark"),
    [
        ("utf-8", "UTF-8", b""),
        ("utf-8", "UTF-8", codecs.BOM_UTF8),
        ("utf-16-le", "UTF-16", codecs.BOM_UTF16_LE),
        ("utf-16-be", "UTF-16", codecs.BOM_UTF16_BE),
        ("latin-1", "ISO-8859-1", b""),
        ("cp1252", "windows-1252", b""),
        ("gb18030", "GB18030", b""),
    ],
)
def test_one_link_differs_by_one_attribute(encoding, declared, mark):
    def file(ref):
        markup = f"è\r\n&#x17F; <persName xml:id='n1'\r\n key='k7'{ref} >Müller</persName>"
        prolog = f"<?xml version='1.0' encoding='{declared}'?>\r\n"
        return mark + tei(markup, prolog).decode().encode(encoding)

    assert changed(file(""), "Müller") == file(f" ref='{URI}Q1'")


def test_other_pointers_stay_unless_dropped():
    def file(ref):
        return tei(f"<persName{ref}>A</persName>")

    viaf = "https://viaf.org/viaf/7"
    linked = changed(file(f' ref="{viaf}"'), "A")
    assert linked == file(f' ref="{viaf} {URI}Q1"')
    assert changed(linked, "A", add=(Q2,)) == file(f' ref="{viaf} {URI}Q2"')
    assert changed(linked, "A", add=(), drop=(Q1,)) == file(f' ref="{viaf}"')
    assert changed(linked, "A", add=(), drop=(Q1, Pointer("viaf", "7"))) == file("")
    assert changed(linked, "A", add=(NOT_IN_WIKIDATA,)) == file(f' ref="{viaf}" key="NIL"')


@pytest.mark.parametrize(
    ("markup", "words", "result"),
    [
        (
            "<choice><abbr>Sig.</abbr><expan>Signor</expan></choice> Monti",
            "Monti",
            "<choice><abbr>Sig.</abbr><expan>Signor</expan></choice> [Monti]",
        ),
        (
            "<choice><abbr>M.</abbr><expan>Monti</expan></choice>",
            "Monti",
            "[<choice><abbr>M.</abbr><expan>Monti</expan></choice>]",
        ),
        (
            'a Reca-<lb break="no"/><pb/><fw>12</fw>nati.',
            "Recanati",
            'a [Reca-<lb break="no"/><pb/><fw>12</fw>nati].',
        ),
        (
            "<hi>Monaldo</hi> <note>n</note>Leopardi",
            "Monaldo Leopardi",
            "[<hi>Monaldo</hi> <note>n</note>Leopardi]",
        ),
        ("<w>Ro<lb/>ma</w>", "Roma", "[<w>Ro<lb/>ma</w>]"),
        ("𝔄 😀 Mu&#x308;ller Parigi", "Mu\u0308ller", "𝔄 😀 [Mu&#x308;ller] Parigi"),
    ],
)
def test_a_new_tag_wraps_exactly_its_words(markup, words, result, tei_all):
    written = changed(tei(markup), words)
    assert written == tei(
        result.replace("[", f'<persName ref="{URI}Q1">').replace("]", "</persName>")
    )
    assert schema_errors(tei_all, written, "a.xml") == []


@pytest.mark.parametrize(
    "markup",
    [
        "<hi>il conte Monaldo</hi> Leopardi",
        "<hi>il Mon</hi>aldo <hi>Leo<hi>pardi disse</hi></hi>",
        "<![CDATA[<il> Monaldo]]> Leopardi",
        "<![CDATA[a & Monaldo Leopardi <b>]]>",
    ],
)
def test_a_name_across_borders_is_valid_and_reads_back_as_one(markup, tei_all):
    written = changed(tei(markup), "Monaldo Leopardi")
    assert schema_errors(tei_all, written, "a.xml") == []
    assert names(written) == [("Monaldo Leopardi", "PER", (Q1,))]
    assert written.count(b"<hi>") == markup.count("<hi>")
    relinked = changed(written, "Monaldo Leopardi", "ORG", (Q2,))
    assert names(relinked) == [("Monaldo Leopardi", "ORG", (Q2,))]
    assert b"Q1" not in relinked
    if "CDATA" not in markup:
        assert changed(written, "Monaldo Leopardi", remove=True) == tei(markup)


def test_a_namespace_prefix_is_kept():
    data = b'<t:TEI xmlns:t="http://www.tei-c.org/ns/1.0"><t:text><t:p>a B</t:p></t:text></t:TEI>'
    assert f'<t:persName ref="{URI}Q1">B</t:persName>'.encode() in changed(data, "B")


def test_retyping_mending_and_removing():
    data = tei('il <persName xml:id="n1" key="k">conte Monti</persName> V.')
    assert changed(data, "conte Monti", "LOC", ()) == data.replace(b"persName", b"placeName")
    assert changed(data, "conte Monti", remove=True) == tei("il conte Monti V.")
    mended = changed(data, "Monti V.", was=span(data, "conte Monti"))
    assert mended == tei(
        f'il conte <persName xml:id="n1" key="k" ref="{URI}Q1">Monti V.</persName>'
    )


def test_a_tag_that_is_pointed_at_is_not_removed():
    data = tei('<persName xml:id="n1">A</persName><ptr target="#n1"/>')
    written = write(data, "a.xml", Edits([Change(0, 1, remove=True)]))
    assert written.data == data
    assert "points at the tag" in written.refused[0][1]


@pytest.mark.parametrize("file", [tei, p4])
def test_an_automatic_link_never_looks_checked(file):
    automatic = changed(
        file("<persName>A</persName>"), "A", automatic=True, resp="lead", cert="0.9"
    )
    assert read(automatic, "a.xml").names[0].automatic
    assert b"lead" not in automatic
    assert changed(automatic, "A") == changed(file("<persName>A</persName>"), "A")
    assert changed(automatic, "A", add=(), drop=(Q1,)) == file("<persName>A</persName>")


def test_resp_and_cert_join_the_editions_own():
    written = changed(tei('<persName resp="#ed">A</persName>'), "A", resp="editor 1", cert="high")
    assert b'resp="#ed urn:delicate:user:editor%201"' in written
    assert read(written, "a.xml").names[0].cert == "high"


def test_p4_has_keys_and_no_ref():
    assert changed(p4("a B"), "B") == p4('a <name type="person" key="Q1">B</name>')
    written = changed(p4('<placeName key="tgn,1">B</placeName>'), "B", "LOC")
    assert names(written) == [("B", "LOC", (Pointer("key", "tgn,1"), Q1))]
    assert b"ref=" not in written


ENTITIES = '<!DOCTYPE TEI SYSTEM "tei.dtd" [<!ENTITY % more SYSTEM "more.ent">%more;<!ENTITY et "<choice><abbr>⁊</abbr><expan>et</expan></choice>"><!ENTITY gl "Giacomo Leopardi"><!ENTITY r "<placeName>Roma</placeName>">]>'


def test_entities_are_read_and_stay_references():
    data = tei("A &et; C&aelig;sar, &gl; &r;", ENTITIES)
    assert read(data, "a.xml").text == "A et Cæsar, Giacomo Leopardi Roma"
    assert b">A &et; C&aelig;sar</persName>" in changed(data, "A et Cæsar")
    assert b">&gl;</persName>" in changed(data, "Giacomo Leopardi")
    refused = write(data, "a.xml", Edits([Change(*span(data, "Roma"), add=(Q1,))])).refused
    assert "entity" in refused[0][1]
    assert "entity" in span_check(data, "a.xml")(*span(data, "Roma"))


@pytest.mark.parametrize(
    ("markup", "words", "reason"),
    [
        ("&gl;", "Leopardi", "inside the entity &gl;"),
        ("<persName>a b</persName> c", "b c", "tagged name “a b”"),
        ("a</p><p>b", "a\nb", "paragraph"),
        ("<w>Romagna</w>", "Roma", "<w>"),
        ("a b", " ", "no text"),
    ],
)
def test_a_span_that_cannot_be_written_is_refused_with_the_reason(markup, words, reason):
    data = tei(markup, ENTITIES)
    assert reason in span_check(data, "a.xml")(*span(data, words))
    written = write(data, "a.xml", Edits([Change(*span(data, words), "PER", (Q1,))]))
    assert written.data == data
    assert reason in written.refused[0][1]


PHRASES = st.recursive(
    st.sampled_from(
        [
            "ab",
            "C",
            " ",
            "\n ",
            "-",
            "&amp;",
            "😀",
            "<lb/>",
            '<lb break="no"/>',
            "<![CDATA[x <]]>",
            "<!--c-->",
            "&et;",
            "&gl;",
            "<w>d</w>",
        ]
    ),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "{}",
                "<hi>{}</hi>",
                "<del>{}</del>",
                "<note>{}</note>",
                '<rs key="k">{}</rs>',
                "<choice><sic>s</sic><corr>{}</corr></choice>",
                "<app><lem>{}</lem><rdg>r</rdg></app>",
            ]
        ),
        st.lists(inner, min_size=1, max_size=4).map("".join),
    ),
    max_leaves=14,
)


@settings(derandomize=True, max_examples=120, deadline=None, database=None)
@given(st.lists(PHRASES, min_size=1, max_size=4), st.randoms(use_true_random=False))
def test_any_span_is_written_or_refused(tei_all, phrases, rng):
    data = tei("".join(phrases), ENTITIES)
    text = read(data, "a.xml").text
    solid = [at for at, character in enumerate(text) if not character.isspace()]
    spans = {
        (min(ends), max(ends) + 1) for _ in range(4) if solid for ends in [rng.choices(solid, k=2)]
    }
    changes = [
        Change(*s, "PER", (Pointer("wikidata", f"Q{n}"),)) for n, s in enumerate(sorted(spans), 1)
    ]
    for convert, format in ((to_tei, "tei"), (to_rdfa, "html")):
        written = convert(data, "a.xml", Edits(changes))
        back, refused = read(written.data, "a.xml", format), dict(written.refused)
        assert back.text == text
        for change in changes:
            links = back.links().get((change.start, change.end), ())
            assert (change.add[0] in links) != (change in refused)
            if format == "tei" and "another new name" not in refused.get(change, ""):
                assert span_check(data, "a.xml")(change.start, change.end) == refused.get(change)
        if format == "tei":
            assert schema_errors(tei_all, written.data, "a.xml") == []
