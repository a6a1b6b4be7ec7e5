import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from linking.errors import DelicateError
from linking.kb import KnowledgeBase, State, build, building, layers, matching
from linking.records import Entity, Office

PARIS = Entity("Q90", "Parigi", ("Paris",), "capitale", ("LOC", "ORG"), "-0300", sitelinks=300)
MORO = Entity("Q171834", "Aldo Moro", types=("PER",), offices=(Office("Q796897", "1963", "1968"),))
CANTI = Entity("Q9001", "Canti", authors=("Q172599",), link_texts=(("i Canti", 2),), lead="Poesie.")
MULLER = Entity("Q9002", "Johannes Müller", types=("PER",))


@pytest.fixture
def kb(tmp_path):
    build(tmp_path / "kb", [MULLER, CANTI, MORO, PARIS], sources=["first"])
    return KnowledgeBase(tmp_path / "kb")


def found(kb, query, **options):
    return [entity.id for entity in kb.search(query, **options)]


def test_an_absent_folder_is_empty_and_stays_absent(tmp_path):
    kb = KnowledgeBase(tmp_path / "none")
    assert (kb.state(), kb.get(["Q90"]), kb.search("Roma")) == (State(), {}, [])
    assert kb.match([("Roma", "LOC")]) == [[]]
    assert not kb.path.exists()


def test_entities_come_back_whole_and_best_known_first(kb):
    assert kb.get(["Q9001", "Q171834", "Q1", "x'"]) == {"Q9001": CANTI, "Q171834": MORO}
    rows = list(kb.base_entities())
    assert rows[0] == PARIS
    assert list(kb.base_entities(2)) == rows[2:]
    assert kb.base_rows(["Q90"]) == {"Q90": 0}


@pytest.mark.parametrize(
    "pasted",
    ["Q90", "q90 ", "https://www.wikidata.org/wiki/Q90", "http://www.wikidata.org/entity/Q90"],
)
def test_case_13_a_pasted_qid_is_a_single_hit(kb, pasted):
    assert kb.search(pasted) == [PARIS]
    assert kb.search(pasted, offset=1) == []


@pytest.mark.parametrize("typed", ["m", "mull", "MULLER", "joh. mü", "müller johannes", "Mülller"])
def test_search_follows_the_typing(kb, typed):
    assert "Q9002" in found(kb, typed)


def test_case_12_search_pages_reach_each_of_150_namesakes_once(tmp_path):
    namesakes = [Entity(f"Q{n}", "Giovanni Rossi", sitelinks=1) for n in range(1, 151)]
    build(
        tmp_path, [*namesakes[:-1], Entity("Q150", "Giovanni Rossi", types=("PER",), sitelinks=1)]
    )
    kb = KnowledgeBase(tmp_path)
    pages = [
        id for offset in range(0, 160, 20) for id in found(kb, "Giovanni Rossi", offset=offset)
    ]
    assert sorted(pages) == sorted(entity.id for entity in namesakes)
    assert kb.match([("Giovanni Rossi", "PER")], limit=5)[0][0].id == "Q150"


def test_the_overlay_replaces_an_entity_for_every_reader_at_once(kb):
    assert (kb.holders("Q796897"), kb.works_by("Q172599")) == (["Q171834"], ["Q9001"])
    assert found(kb, "Canti") == ["Q9001"]
    renamed = Entity("Q9001", "Operette", authors=("Q7",))
    KnowledgeBase(kb.path).add([renamed, Entity("Q8", "Fanfani", offices=(Office("Q796897"),))])
    assert (found(kb, "Canti"), kb.search("Operette")) == ([], [renamed])
    assert (kb.works_by("Q172599"), kb.works_by("Q7")) == ([], ["Q9001"])
    assert kb.holders("Q796897") == ["Q171834", "Q8"]
    state = kb.state()
    assert (state.base, state.overlay, state.entities) == (4, 2, 5)
    kb.add([renamed])
    assert list(kb.overlay_entities(state.cursor)) == []
    kb.add([CANTI])
    assert [entity for _, entity in kb.overlay_entities(state.cursor)] == [CANTI]


def test_merges_are_followed_and_deletions_hidden(kb):
    kb.add_redirects({"Q9002": "Q5", "Q5": "Q90", "Q6": "Q9001", "Q7": "Q8", "Q8": "Q7"})
    kb.add_deletions(["Q9001"])
    assert kb.get(["Q9002", "Q9001", "Q6", "Q7"]) == {"Q9002": PARIS}
    assert kb.redirects(["Q9002", "Q90"]) == {"Q9002": "Q90"}
    assert kb.deletions(["Q9001", "Q6", "Q90", "Q404"]) == {"Q9001", "Q6"}
    assert found(kb, "Müller") == found(kb, "Canti") == []
    assert kb.state().entities == 2


def test_only_the_latest_names_match_across_snapshots(kb, monkeypatch):
    monkeypatch.setattr(layers, "SNAPSHOT_AFTER", 25)
    monkeypatch.setattr(layers, "GROWTH", 2)
    writer, latest = KnowledgeBase(kb.path), {}
    for step in range(70):
        id = f"Q{100 + step * step % 41}"
        latest[id] = f"villa {step}"
        writer.add([Entity(id, latest[id])])
        for reader in (kb, KnowledgeBase(kb.path)):
            matches = reader.match([("Villa", "")])[0]
            assert sorted((m.id, m.name) for m in matches) == sorted(latest.items())
    assert len(list(kb.path.glob("overlay-names-*"))) == 1


def test_processes_append_while_threads_search(kb):
    code = (
        "import sys; from linking.kb import KnowledgeBase; from linking.records import Entity\n"
        "kb = KnowledgeBase(sys.argv[1])\n"
        "for n in range(20): kb.add([Entity(f'Q{sys.argv[2]}{n:06}', 'Recanati')])"
    )
    writers = [subprocess.Popen([sys.executable, "-c", code, kb.path, n]) for n in "123"]

    def search(_):
        while any(writer.poll() is None for writer in writers):
            assert found(kb, "Parigi") == ["Q90"]

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(search, range(3)))
    assert [writer.returncode for writer in writers] == [0, 0, 0]
    assert kb.namesakes("Recanati") == 60


def test_a_running_reader_picks_up_an_extended_base(kb):
    before, reading = kb.state(), kb.base_entities()
    (kb.path / "vectors").mkdir()
    build(kb.path, [Entity("Q220", "Roma"), Entity("Q90", "Lutezia")], sources=["second"])
    assert (found(kb, "Roma"), found(kb, "Parigi"), found(kb, "Moro")) == (
        ["Q220"],
        [],
        ["Q171834"],
    )
    assert kb.state().build != before.build
    assert kb.state().sources == ("first", "second")
    assert len(list(reading)) == 4
    assert len(list(kb.path.glob("base-*"))) == 1
    assert (kb.path / "vectors").exists()


def test_a_failed_build_leaves_the_old_base_serving(kb):
    def failing():
        yield Entity("Q220", "Roma")
        with pytest.raises(DelicateError, match="Another build"):
            build(kb.path, [])
        raise KeyboardInterrupt

    before = kb.state()
    with pytest.raises(KeyboardInterrupt):
        build(kb.path, failing(), replace=True)
    assert KnowledgeBase(kb.path).state() == before
    assert found(KnowledgeBase(kb.path), "Parigi") == ["Q90"]
    assert len(list(kb.path.glob("base-*"))) == 1


def test_a_base_with_several_name_indexes_matches_in_all(tmp_path, monkeypatch):
    monkeypatch.setattr(building, "INDEX_ENTITIES", 3)
    monkeypatch.setattr(matching, "RESIDENT_NAMES", 0)
    build(tmp_path, [Entity(f"Q{n}", f"Villa {n}", authors=("Q99",)) for n in range(1, 9)])
    kb = KnowledgeBase(tmp_path)
    assert len(found(kb, "villa")) == len(kb.works_by("Q99")) == 8
    assert found(kb, "villa 8")[0] == "Q8"


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_read_only_folder_can_be_read(kb, tmp_path):
    kb.add([Entity("Q220", "Roma")])
    copy = KnowledgeBase(tmp_path / "copy")
    shutil.copytree(kb.path, copy.path, ignore=shutil.ignore_patterns("*-wal", "*-shm"))
    for path in [*copy.path.rglob("*"), copy.path]:
        path.chmod(0o555)
    assert (found(copy, "Roma"), found(copy, "Parigi")) == (["Q220"], ["Q90"])
    with pytest.raises(DelicateError, match="cannot be written"):
        copy.add([MORO])


def test_a_folder_removed_under_a_reader_becomes_empty(kb):
    kb.add([Entity("Q220", "Roma")])
    assert kb.state().entities == 5
    shutil.rmtree(kb.path)
    assert (kb.state().entities, kb.search("Roma")) == (0, [])


def test_damage_and_other_formats_are_named_and_can_be_built_over(kb):
    next(kb.path.glob("base-*/names-0/words.npy")).write_bytes(b"")
    with pytest.raises(DelicateError, match="damaged"):
        kb.search("Parigi")
    (kb.path / "base.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(DelicateError, match="format 99"):
        kb.search("Parigi")
    build(kb.path, [PARIS], replace=True)
    assert found(kb, "Parigi") == ["Q90"]
