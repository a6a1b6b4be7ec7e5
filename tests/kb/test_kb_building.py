import bz2
import gzip
import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from linking import streams
from linking.kb import KnowledgeBase
from linking.records import Entity
from linking.wikidata import scratch
from linking.wikidata.dumps import read_dump
from linking.wikidata.wikipedia import lead_of, read_articles

ROME = Entity("Q220", "Roma", ("Rome", "Urbe"), "città", ("LOC",), "-0753-04-21", None, 300)


@pytest.fixture
def kb(settings):
    return KnowledgeBase(settings.DELICATE_KB)


def build_kb(*arguments):
    """Returns the warnings."""
    warnings = StringIO()
    call_command(
        "build_kb", *map(str, arguments), "--no-vectors", stdout=StringIO(), stderr=warnings
    )
    return warnings.getvalue()


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def item(number, label, sites=("itwiki",), **links):
    def claims(target):
        return [{"rank": "normal", "mainsnak": {"datavalue": {"value": {"numeric-id": target}}}}]

    return json.dumps(
        {
            "id": f"Q{number}",
            "labels": {"sv": {"value": label}},
            "claims": {name: claims(target) for name, target in links.items()} or [],
            "sitelinks": {site: {"title": label} for site in sites} or [],
        }
    )


def array(*items):
    return ("[\n" + ",\n".join(items) + "\n]\n").encode()


def page(title, text, redirect=""):
    redirect = redirect and f'<redirect title="{redirect}"/>'
    revision = f"<revision><text>{text}</text></revision>"
    return f"<page><title>{title}</title><ns>0</ns>{redirect}{revision}</page>\n"


def wikipedia(*pages):
    return f"<mediawiki><base>https://it.wikipedia.org/wiki/</base>{''.join(pages)}</mediawiki>\n"


@pytest.mark.parametrize(
    "content",
    [
        '\ufeff{"id": "Q220", "label": "Roma", "aliases": ["Rome", "Urbe"], "description": "città",'
        ' "type": "LOC", "date": "-0753-04-21", "end_date": null, "sitelinks": 300}\r\n\r\n',
        "id,label,aliases,description,type,date,sitelinks\n"
        "Q220,Roma,Rome|Urbe,città,LOC,-0753-04-21,300",
        "Places\n\nName;QID;Aliases;Description;Type;Date;Sitelinks\n"
        "Roma;http://www.wikidata.org/entity/Q220;"
        "Rome | Urbe;città;place;21 aprile 753 a.C.;300.0\n",
    ],
)
@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress])
def test_a_list_is_read_however_it_was_saved(kb, tmp_path, content, compress):
    assert build_kb(write(tmp_path / "list", compress(content.encode()))) == ""
    assert list(kb.base_entities()) == [ROME]


def test_bad_rows_are_warnings(kb, tmp_path):
    lines = [
        '{"id": "Q1", "label": "uno", "date": "01/02/1816", "type": "god", "sitelinks": 4}',
        '{"id": "Q2", "label"',
        '{"id": "person151", "label": "tre"}',
        '{"id": "Q4"}',
        "5",
    ]
    warnings = build_kb(write(tmp_path / "a.jsonl", "\n".join(lines))).splitlines()
    assert [w.split("a.jsonl, line ")[1][0] for w in warnings] == list("112345")
    assert list(kb.base_entities()) == [Entity("Q1", "uno", sitelinks=4)]


WHOLE = array(item(1, "uno"), item(2, "due"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"name,city\na,b\n", "no header row"),
        (b"id,label\nx,y\n", "no entity"),
        (b"\x89PNG\r\n\x00\xff", "not UTF-8"),
        (b"<html>", "XML or HTML"),
        (json.dumps([{"id": "Q1", "label": "a"}] * 2).encode(), "one JSON object on each line"),
        (
            json.dumps([{"id": "Q1", "label": "a"}], indent=1).encode(),
            "one JSON object on each line",
        ),
        (array(item(1, "uno", sites=())), "no item with an article on itwiki"),
        (WHOLE[:-3], "truncated"),
        (WHOLE[2:-30], "truncated"),
        (gzip.compress(WHOLE)[:-12], "truncated"),
        (bz2.compress(WHOLE)[:-12], "truncated"),
        (gzip.compress(WHOLE)[:-8] + bytes(8), "cannot be read"),
        (None, "No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause_and_changes_nothing(kb, tmp_path, content, cause):
    good = write(tmp_path / "good.csv", "id,label\nQ220,Roma\n")
    build_kb(good)
    before = kb.state()
    bad = tmp_path / "bad" if content is None else write(tmp_path / "bad", content)
    for _ in range(2):
        with pytest.raises(CommandError, match=f"bad.*{cause}"):
            build_kb(good, bad)
    assert kb.state() == before


def test_without_a_source_there_must_be_something_to_finish():
    with pytest.raises(CommandError, match="at least one file"):
        build_kb()


def test_a_dump_is_filtered_and_typed_by_classes_that_come_later(kb, tmp_path):
    dump = array(
        item(1, "Recanati", P31=900),
        item(2, "Köln", sites=["dewiki"], P31=900),
        item(3, "Mercurio", P31=4167410),
        '{"id": "Q4", "sitelinks": {"itwiki": broken',
        item(900, "klass", sites=(), P279=27096213),
    )
    path = write(tmp_path / "dump.json", dump)
    assert "line 5" in build_kb(path)
    assert list(kb.base_entities()) == [Entity("Q1", "Recanati", types=("LOC",), sitelinks=1)]
    build_kb(path, "--replace", "--wikipedia", "de")
    assert [entity.label for entity in kb.base_entities()] == ["Köln"]
    build_kb(path, "--all-items")
    assert {entity.label for entity in kb.base_entities()} == {"Recanati", "Köln", "klass"}
    assert not list(kb.path.glob("reading-*"))


@pytest.fixture
def interrupt(monkeypatch):
    """A progress report that is Ctrl-C when a file is half read."""
    monkeypatch.setattr(streams, "CHUNK", 500)
    monkeypatch.setattr(scratch, "CHECKPOINT_SECONDS", 0)

    def report(stage, done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    return report


def test_an_interrupted_dump_goes_on_where_it_stopped(tmp_path, interrupt):
    items = [item(n, f"nome {n}") for n in range(1, 101)]
    path = write(tmp_path / "dump", array('{"itwiki"', *items, '{"itwiki"'))
    first, second = [], []
    with pytest.raises(KeyboardInterrupt):
        list(read_dump(path, tmp_path, "it", "itwiki", first.append, interrupt))
    read = list(read_dump(path, tmp_path, "it", "itwiki", second.append))
    assert [entity.id for entity, _ in read] == [f"Q{n}" for n in range(1, 101)]
    assert [["line 2:" in w for w in first], ["line 103:" in w for w in second]] == [[True], [True]]

    write(path, array(item(7, "altro")))
    assert [title for _, title in read_dump(path, tmp_path, "it", "itwiki")] == ["altro"]


def test_an_interrupted_wikipedia_dump_counts_each_link_once(tmp_path, interrupt):
    path = write(tmp_path / "wiki", wikipedia(*(page(n, "[[Roma]]") for n in range(100))))
    with pytest.raises(KeyboardInterrupt), read_articles(path, tmp_path, progress=interrupt):
        pass
    with read_articles(path, tmp_path) as articles:
        assert articles.enrich(ROME, "Roma").link_texts == (("Roma", 100),)


def test_wikipedia_adds_leads_redirects_and_link_texts(kb, tmp_path):
    dump = write(tmp_path / "dump", array(item(220, "Roma")))
    pages = wikipedia(
        page(
            "Roma",
            "{{Comune|a=b}}[[File:R.jpg|thumb|Foto]]"
            "'''Roma''' è una [[città]].&lt;ref>x&lt;/ref>\n==Storia==\nNo.",
        ),
        page("Urbe (città)", "#RINVIA [[Roma]]", redirect="Roma"),
        page("Clima di Roma", "#RINVIA [[Roma#Clima]]", redirect="Roma"),
        page(
            "Lazio", "[[roma|capitale]], [[Urbe_(città)|capitale]], [[Roma]]na, [[Roma#Clima|mite]]"
        ),
    )
    with pytest.raises(CommandError, match="truncated"):
        build_kb(dump, "--wikipedia-dump", write(tmp_path / "wiki", pages[:-14]))
    with pytest.raises(CommandError, match=r"itwiki.*dewiki"):
        build_kb(dump, "--language", "de", "--wikipedia-dump", write(tmp_path / "wiki", pages))
    build_kb(dump, "--wikipedia-dump", tmp_path / "wiki")
    (rome,) = kb.search("capitale")
    assert (rome.lead, rome.aliases) == ("Roma è una città.", ("Urbe",))
    assert rome.link_texts == (("capitale", 2), ("Romana", 1))


def test_an_italian_biography_keeps_the_opening_that_its_template_writes():
    markup = "{{Bio\n|Nome = Giacomo\n|Cognome = Leopardi\n|Sesso = M\n|Attività = poeta\n}}"
    markup += "\nL''''opera'''."
    assert lead_of(markup) == "Giacomo Leopardi poeta. L'opera."


@pytest.mark.parametrize(
    ("name", "count", "known"),
    [
        ("assembled-2025-mul.json.gz", 8, {"Q42": ("Douglas Adams", ("PER",), "1952-03-11")}),
        ("opentapioca-100-items.json.bz2", 100, {"Q31": ("Belgio", ("LOC", "ORG"), "1830-10-04")}),
        (
            "opentapioca-2019-635-items.ndjson.bz2",
            563,
            {"Q22566039": ("Price Lake", ("LOC",), None)},
        ),
        ("wikidata-20151109-first5.json.gz", 2, {"Q1": ("universo", (), None)}),
        (
            "wikidata-20151109-first1000.json.bz2",
            534,
            {
                "Q859": ("Platone", ("PER",), "-0427"),
                "Q2222": ("La capanna dello zio Tom", ("WORK",), "1852-03-20"),
            },
        ),
    ],
)
def test_real_dump_samples(kb, shared_data, name, count, known):
    assert build_kb(shared_data / "wikidata" / "dump" / name, "--all-items") == ""
    assert kb.state().entities == count
    assert {id: (e.label, e.types, e.date) for id, e in kb.get(known).items()} == known


def test_the_real_truncated_sample_is_refused(kb, shared_data):
    with pytest.raises(CommandError, match=r"49-truncated\.json\.gz is truncated"):
        build_kb(shared_data / "wikidata" / "dump" / "dump-filter-49-truncated.json.gz")
    assert kb.state().entities == 0


def test_the_real_wikipedia_sample(kb, shared_data):
    (articles,) = (shared_data / "wikidata" / "wikipedia").iterdir()
    dump = shared_data / "wikidata" / "dump" / "wikidata-20151109-first1000.json.bz2"
    assert build_kb(dump, "--wikipedia-dump", articles) == ""
    copernicus = kb.search("Copernico")[0]
    assert copernicus.lead.startswith("Niccolò Copernico astronomo polacco")
    assert ("Copernico", 1) in copernicus.link_texts
