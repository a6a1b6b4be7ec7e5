"""Real editions: nothing is lost on the way in, and nothing damaged on the way out."""

import random
import re
import zipfile
from io import BytesIO

import pytest
from lxml import etree
from pyRdfa import pyRdfa
from rdflib import URIRef

from annotations.formats.core.pointers import qid_of
from annotations.formats.core.records import NOT_IN_WIKIDATA, Change, Edits, Entry, Pointer
from annotations.formats.documents import read, span_check, to_rdfa, to_tei, write
from annotations.formats.encoding import elements
from annotations.formats.tei.new_files import write_register
from annotations.formats.tei.schema import compare_errors, schema_errors
from linking.records import TYPES
from tests.formats.tei import with_qids

DATES = {
    "betamasaheft": None,
    "chiese": "1903",
    "dta": "1776-04-13",
    "eebo": "1660",
    "eltec-ita__IT18711": "1871",
    "eltec-ita__IT18830": "1883",
    "eltec-ita__IT19070": "1907",
    "evt-avicenna": None,
    "evt-edss__A01": "1288-09-24/1289-09-24",
    "evt-sg730": None,
    "humboldt__H0016516": "1853-06-27",
    "humboldt__H0017682": "1790-06-07",
    "humboldt__H3722124": "1858-07-30/1859-05-05",
    "isicily__ISic000018": "0198",
    "isicily__ISic030026": "-0500/-0451",
    "itadracor__alfieri": "1789",
    "itadracor__da-correggio": "1487",
    "leopardi-letters__MS-ADD-06210-00004": "1816-12-09",
    "parla-clarin__Parla": "1991-05-05/2018-06-22",
    "perseus": None,
    "petrarchive": None,
    "schnitzler__L01253": "1902-11-29",
    "theatre": "1668",
    "vangogh__let066": "1876-01-17",
    "zibaldone": None,
    "aldomoro": None,
    "vespasiano__letter-12": "1456",
}


def restated(reading):
    """Edits that ask for exactly what a file says already."""
    return Edits(
        [Change(n.start, n.end, n.type, n.pointers, automatic=n.automatic) for n in reading.names],
        {
            e.identifiers[0]: q and q.value
            for e in reading.entries
            if e.identifiers
            for q in [qid_of(e.identifiers)]
        },
    )


def link_sets(reading):
    return {span: set(links) for span, links in reading.links().items()}


def random_changes(rng, reading, check, count):
    """Changes on runs of words that do not cross each other, and the reasons for those refused."""
    words = [m.span() for m in re.finditer(r"\w+", reading.text)]
    changes, reasons = {}, []
    for number in range(count if words else 0):
        first = rng.randrange(len(words))
        start, end = words[first][0], words[min(first + rng.randrange(4), len(words) - 1)][1]
        if rng.random() < 0.1:
            start = rng.randrange(*words[first])
        if any(a < start < b < end or start < a < end < b for a, b in changes):
            continue
        if reason := check(start, end):
            reasons.append(reason)
            continue
        link = NOT_IN_WIKIDATA if rng.random() < 0.1 else Pointer("wikidata", f"Q{number + 1}")
        tagged = next((n for n in reading.names if (n.start, n.end) == (start, end)), None)
        type = tagged.type if tagged else rng.choice(TYPES)
        changes[start, end] = Change(start, end, type, (link,), automatic=rng.random() < 0.2)
    return list(changes.values()), reasons


def assert_written(changes, before, after):
    assert after.text == before.text
    old, new = link_sets(before), link_sets(after)
    names = {(name.start, name.end): name for name in after.names}
    for change in changes:
        span = change.start, change.end
        assert set(change.add) <= new.pop(span)
        assert (names[span].type, names[span].automatic) == (change.type, change.automatic)
        old.pop(span, None)
    assert new == old


def test_samples_round_trip_byte_for_byte(samples):
    for path, data in samples.items():
        written = write(data, path, restated(read(data, path)))
        assert (written.data, written.refused) == (data, ()), path


def test_the_moro_edition_is_read_whole_and_round_trips(shared_data):
    mentions = linked = expected = 0
    with zipfile.ZipFile(shared_data / "editions" / "moro-edition.zip") as archive:
        assert len(archive.namelist()) == 1471
        for path in archive.namelist():
            data = archive.read(path)
            reading = read(data, path)
            assert write(data, path, restated(reading)).data == data, path
            assert all(name.type and len(name.pointers) == 1 for name in reading.names)
            mentions += len(reading.names)
            linked += sum(bool(qid_of(links)) for links in reading.links().values())
            same = re.findall(rb'about="([^"]+)"[^<>]* property="owl:sameAs"', data)
            pointed = re.findall(rb'class="mention [^>]*resource="([^"]+)"', data)
            expected += sum(resource in same for resource in pointed)
    assert mentions == 34_227
    assert linked == expected > 30_000


@pytest.mark.parametrize(("edition", "date"), DATES.items())
def test_the_date_is_the_documents(samples, edition, date):
    readings = [read(data, path) for path, data in samples.items() if path.startswith(edition)]
    assert {"/".join(filter(None, (r.date, r.date_end))) or None for r in readings} == {date}
    assert all(bool(reading.date_source) == bool(date) for reading in readings)


def test_random_spans_never_damage_a_sample(samples, tei_all):
    written_count, reasons = 0, []
    for path, data in samples.items():
        before = read(data, path)
        changes, refused = random_changes(random.Random(path), before, span_check(data, path), 60)
        written = write(data, path, Edits(changes))
        assert written.refused == (), path
        assert_written(changes, before, read(written.data, path))
        if before.format == "tei":
            # Raises unless well-formed.
            assert compare_errors(tei_all, data, written.data, path)[0] == [], path
            tag = rb"<[^<>]*>"
            assert re.sub(tag, b"", written.data) == re.sub(tag, b"", data), path
        written_count += len(changes)
        reasons += refused
    assert written_count > 2_000
    # A run of random words often leaves its paragraph or cuts a tagged name. No name does.
    others = [reason for reason in reasons if not reason.startswith(("It runs", "It overlaps"))]
    assert len(others) < 0.01 * written_count, others


def test_tags_of_samples_are_retyped_mended_and_removed(samples, tei_all):
    asked = done = 0
    for path, data in samples.items():
        before, rng = read(data, path), random.Random(path)
        typed = [name for name in before.names if name.type]
        changes = [
            rng.choice(
                [
                    Change(n.start, n.end, rng.choice(TYPES)),
                    Change(n.start, n.end, remove=True),
                    Change(n.start, n.end + word.end(), was=(n.start, n.end)),
                ]
            )
            for n in rng.sample(typed, min(len(typed), 15))
            if (word := re.match(r"\W*\w+", before.text[n.end : n.end + 40]))
        ]
        written = write(data, path, Edits(changes))
        expected = {(n.start, n.end): (n.type, n.pointers) for n in before.names}
        accepted = [change for change in changes if change not in dict(written.refused)]
        old = {
            change: expected.pop(change.was or (change.start, change.end)) for change in accepted
        }
        for change, (type, pointers) in old.items():
            if not change.remove:
                expected[change.start, change.end] = change.type or type, pointers
        after = read(written.data, path)
        assert {(n.start, n.end): (n.type, n.pointers) for n in after.names} == expected, path
        if before.format == "tei":
            assert compare_errors(tei_all, data, written.data, path)[0] == [], path
        asked, done = asked + len(changes), done + len(accepted)
    assert done > 0.8 * asked > 300


def test_every_entry_can_gain_a_qid_and_stay_valid(samples, tei_all):
    count = 0
    for path, data in samples.items():
        before = read(data, path)
        own = [entry.identifiers[0] for entry in before.entries if entry.identifiers]
        qids = {id: f"Q{n}" for n, id in enumerate(own, 1) if id.scheme != "wikidata"}
        written = with_qids(data, path, qids)
        after = read(written, path)
        assert after.names == before.names
        found = {e.identifiers[0]: qid_of(e.identifiers) for e in after.entries if e.identifiers}
        assert all(found[id].value == qid for id, qid in qids.items()), path
        if before.format == "tei":
            assert compare_errors(tei_all, data, written, path)[0] == [], path
        count += len(qids)
    assert count > 300


def rdfa_qids(data):
    """The Wikidata items that an independent parser finds the names to refer to."""
    graph = pyRdfa(base="http://example.org/", media_type="text/html").graph_from_source(
        BytesIO(data)
    )
    same = URIRef("http://www.w3.org/2002/07/owl#sameAs")
    found = []
    for thing in graph.objects(None, URIRef("http://purl.org/dc/terms/references")):
        addresses = {str(thing), *map(str, graph.objects(thing, same))}
        found += [a.rpartition("/")[2] for a in addresses if "wikidata.org/entity/" in a]
    return sorted(found)


@pytest.mark.parametrize(
    "edition",
    [
        "aldomoro__110168",
        "aldomoro__121162",
        "vespasiano",
        "leopardi",
        "humboldt__H3",
        "chiese",
        "vangogh",
        "schnitzler",
    ],
)
def test_tei_and_rdfa_hold_the_same_links(samples, tei_all, edition):
    for path in (path for path in samples if path.startswith(edition)):
        data = samples[path]
        before = read(data, path)
        changes, _ = random_changes(random.Random(path), before, span_check(data, path), 30)
        tei, rdfa = (convert(data, path, Edits(changes)) for convert in (to_tei, to_rdfa))
        assert tei.refused == rdfa.refused == ()
        from_tei, from_rdfa = read(tei.data, path, "tei"), read(rdfa.data, path, "html")
        assert_written(changes, before, from_tei)
        assert_written(changes, before, from_rdfa)
        qids = [
            i.value for links in from_tei.links().values() for i in links if i.scheme == "wikidata"
        ]
        assert rdfa_qids(rdfa.data) == sorted(qids) != []
        assert (from_tei.date, from_rdfa.date_end) == (before.date, before.date_end)
        if before.format != "tei":
            assert schema_errors(tei_all, tei.data, path) == []


def test_registers_come_back_as_they_went_out(samples, tei_all):
    for path, data in samples.items():
        entries = read(data, path).entries
        register = write_register(entries, "Register")
        assert schema_errors(tei_all, register, path) == []
        back = read(register, path, "tei").entries

        def facts(entry):
            others = sorted(i for i in entry.identifiers if i.scheme != "local")
            return (
                entry.label,
                entry.type,
                entry.aliases,
                entry.date or "",
                entry.end_date or "",
                entry.description,
                others,
            )

        assert sorted(map(facts, back)) == sorted(map(facts, entries)), path


def test_the_element_tables_agree_with_the_schema(shared_data):
    rng = "{http://relaxng.org/ns/structure/1.0}"
    schema = etree.parse(shared_data / "schemas" / "tei_all.rng")
    defines = {define.get("name"): define for define in schema.iter(f"{rng}define")}

    def allowed(pattern, seen):
        for child in pattern:
            name = child.get("name")
            if child.tag in (f"{rng}element", f"{rng}text"):
                yield name or child.tag
            elif child.tag == f"{rng}ref" and name not in seen:
                seen.add(name)
                yield from allowed(defines[name], seen)
            elif child.tag != f"{rng}attribute":
                yield from allowed(child, seen)

    content = {
        e.get("name"): set(allowed(e, set())) for e in schema.iter(f"{rng}element") if e.get("name")
    }
    names = {*elements.NAME_TAGS.values(), *elements.GENERIC_NAMES}
    with_text = {name for name, children in content.items() if f"{rng}text" in children}
    assert {name for name in with_text if names <= content[name]} == elements.HOLDS_NAMES
    assert with_text - elements.HOLDS_NAMES <= elements.HOLDS_NO_NAMES
    assert all(content[name] >= elements.FITS_IN_NAMES for name in names)


def test_a_converted_page_and_a_julian_leap_day_are_valid(samples, tei_all):
    path = "aldomoro__121081.html"
    assert schema_errors(tei_all, to_tei(samples[path], path, Edits()).data, path) == []
    entries = [Entry((), "Anna", type, date="1700-02-29") for type in (*TYPES, "event", "ship")]
    register = write_register(entries, "Register")
    assert schema_errors(tei_all, register, "register.xml") == []
    assert read(register, "register.xml").entries[0].date == "1700-02-29"
