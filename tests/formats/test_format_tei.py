"""TEI in and out, on small inputs."""
# Markup reads best on one line.
# ruff: noqa: E501

import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotations.formats.documents import read, span_check, to_rdfa, to_tei, write
from annotations.formats.pointers import address, parse_pointer
from annotations.formats.records import (
    NOT_IN_WIKIDATA,
    Change,
    Convention,
    Edits,
    Entry,
    FormatError,
    Identifier,
)
from annotations.formats.register import legal_id, write_register
from annotations.formats.schema import compare_errors, load_schema, schema_errors

Q1, Q2 = Identifier("wikidata", "Q1"), Identifier("wikidata", "Q2")
URI = "http://www.wikidata.org/entity/"
HEADER = (
    "<teiHeader><fileDesc><titleStmt><title>T</title></titleStmt><publicationStmt><p/>"
    "</publicationStmt><sourceDesc>{source}</sourceDesc></fileDesc>{header}</teiHeader>"
)


def tei(paragraph, prolog="", header="", source="<p/>"):
    head = HEADER.format(header=header, source=source)
    body = f"<text><body><p>{paragraph}</p></body></text>"
    return f'{prolog}<TEI xmlns="http://www.tei-c.org/ns/1.0">{head}{body}</TEI>'.encode()


def p4(paragraph):
    return f"<TEI.2><text><body><p>{paragraph}</p></body></text></TEI.2>".encode()


def span(data, words):
    start = read(data, "a.xml").text.index(words)
    return start, start + len(words)


def changed(data, words, type="PER", add=(Q1,), edits=None, **more):
    change = Change(*span(data, words), type, add, **more)
    written = write(data, "a.xml", Edits([change], **edits or {}))
    assert written.refused == ()
    return written.data


def names(data):
    reading = read(data, "a.xml")
    return [(reading.text[n.start : n.end], n.type, n.pointers) for n in reading.names]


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
    assert names(data) == [("re di Roma", "PER", (Q1,)), ("Roma", "LOC", (Identifier("key", "k"),))]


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
    assert identifier == Identifier(scheme, value)
    assert parse_pointer(address(identifier, "letters/1.xml"), "letters/1.xml") == identifier


def test_a_private_prefix_is_read_and_followed():
    prefix = '<encodingDesc><listPrefixDef><prefixDef ident="w" matchPattern="(Q[0-9]+)" replacementPattern="https://www.wikidata.org/wiki/$1"/></listPrefixDef></encodingDesc>'
    data = tei('<persName ref="w:Q2">A</persName> B', header=prefix)
    assert names(data) == [("A", "PER", (Q2,))]
    assert b'<persName ref="w:Q1">B</persName>' in changed(data, "B")


@pytest.mark.parametrize(
    ("existing", "new"),
    [
        ("", f'<persName ref="{URI}Q1">B</persName>'),
        ('<persName ref="wd:Q2">A</persName>', '<persName ref="wd:Q1">B</persName>'),
        ('<persName key="Q2">A</persName>', '<persName key="Q1">B</persName>'),
        (
            '<ref type="persName" target="wd:Q2">A</ref>',
            '<ref type="persName" target="wd:Q1">B</ref>',
        ),
    ],
)
def test_new_links_follow_the_file(existing, new):
    assert changed(tei(f"{existing} B"), "B") == tei(f"{existing} {new}")


def test_a_file_without_a_convention_follows_the_edition():
    edits = {"convention": Convention("wd:")}
    assert changed(tei("B"), "B", edits=edits) == tei('<persName ref="wd:Q1">B</persName>')
    assert read(tei('<rs ref="../p.xml#a">A</rs>'), "x/a.xml").convention.register == "p.xml"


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
    assert changed(linked, "A", add=(), drop=(Q1, Identifier("viaf", "7"))) == file("")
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
    assert names(written) == [("B", "LOC", (Identifier("key", "tgn,1"), Q1))]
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


def test_nothing_outside_the_file_is_read(tmp_path, tei_all):
    (outside := tmp_path / "outside.xml").write_text("<outside/>words")
    include = f'<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" href="{outside}"/>'
    prolog = f'<!DOCTYPE TEI [<!ENTITY x SYSTEM "{outside}">]>'
    reading = read(tei(f"a &x; {include} b", prolog), "a.xml")
    assert (reading.text, len(reading.warnings)) == ("a b", 2)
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
        (tei("&e9;", f'<!DOCTYPE TEI [<!ENTITY e0 "{"a" * 50}">{GROWING}]>'), "entities expand"),
    ],
    ids=range(7),
)
def test_a_broken_file_is_reported(data, message):
    with pytest.raises(FormatError, match=message):
        read(data, "a.xml")


def test_an_edition_keeps_its_pointers_and_gains_the_qid_in_its_own_list():
    def file(idno):
        people = f'<listPerson>\n <person xml:id="p9">\n  <persName>B</persName>{idno}\n </person></listPerson>'
        return tei('<persName ref="#p9">B</persName>', source=people)

    def with_qid(data, qid):
        return write(data, "a.xml", Edits(entry_qids={Identifier("local", "p9"): qid})).data

    linked = with_qid(file(""), "Q1")
    assert linked == file(f'\n  <idno type="wikidata">{URI}Q1</idno>')
    assert read(linked, "a.xml").links() == {(0, 1): (Identifier("local", "p9"), Q1)}
    assert with_qid(linked, "Q2") == linked.replace(b"Q1", b"Q2")
    assert with_qid(linked, None) == file("")


def test_pointers_into_an_exported_register_resolve(tei_all):
    id = legal_id("1 Città <di> Parigi")
    entry = Entry(
        (Identifier("local", id), Q1), "Parigi & <co>", "LOC", ("Paris",), "-0052", None, "A city"
    )
    register = write_register([entry], "Places")
    assert schema_errors(tei_all, register, "register.xml") == []
    assert register.count(f">{URI}Q1</idno>".encode()) == 1
    reading = read(register, "register.xml")
    assert (reading.text, reading.entries, reading.ids) == ("", (entry,), {id})
    pointer = Identifier("file", f"register.xml#{id}")
    changes = [Change(0, 6, "LOC", (pointer,)), Change(7, 12, "LOC", (pointer,))]
    letter = write(tei("Parigi Paris"), "1816/a.xml", Edits(changes)).data
    assert letter.count(f'ref="../register.xml#{id}"'.encode()) == 2
    assert set(read(letter, "1816/a.xml").links().values()) == {(pointer,)}


def test_new_errors_are_told_from_old_ones(tei_all):
    before = tei('<hi odd="1">a</hi>\nb')
    introduced, there = compare_errors(
        tei_all, before, before.replace(b"\nb", b'\n<w new="1">b</w>'), "a.xml"
    )
    assert {error.line for error in there} == {1}
    assert any("new" in error.message for error in introduced)


def test_a_schema_may_not_reach_for_other_files():
    schema = (
        b'<grammar xmlns="http://relaxng.org/ns/structure/1.0"><include href="b.rng"/></grammar>'
    )
    with pytest.raises(FormatError, match="one file"):
        load_schema(schema, "a.rng")


def test_correspondents_and_date():
    sent = '<correspAction type="sent"><persName ref="wd:Q1">G</persName><date when="18161209"/></correspAction>'
    reading = read(
        tei("a", header=f"<profileDesc><correspDesc>{sent}</correspDesc></profileDesc>"), "a.xml"
    )
    assert reading.date == "1816-12-09"
    assert [(c.role, c.name, c.pointers) for c in reading.correspondents] == [
        ("sender", "G", (Q1,))
    ]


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
        Change(*s, "PER", (Identifier("wikidata", f"Q{n}"),))
        for n, s in enumerate(sorted(spans), 1)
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
