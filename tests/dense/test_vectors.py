import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from linking.dense import index
from linking.dense.build import build_vectors
from linking.dense.encoder import Encoder
from linking.dense.retriever import DenseRetriever, Hits
from linking.dense.state import vector_state
from linking.dense.store import VectorStore
from linking.errors import DelicateError
from linking.kb import build
from linking.records import Document, Entity, Mention

ROME = [Document("letter", "Roma", (Mention(0, 4),))]


def progress(kb, encoder):
    state = vector_state(kb, encoder)
    return state.done, state.total, state.finished


def nearest(dense, name):
    [hits] = dense.search(dense.names([Document("letter", name, (Mention(0, len(name)),))]))
    return hits.ids


def test_a_build_in_turns_is_searchable_on_the_way_and_repeats_nothing(kb, tiny_bert, encoded):
    dense = DenseRetriever(kb.path, tiny_bert)
    query = dense.names(ROME)
    assert dense.search(query)[0].ids == []
    encoded.clear()

    assert not build_vectors(kb, tiny_bert, limit=4)
    assert progress(kb, tiny_bert) == (4, 9, False)
    assert len(dense.search(query)[0].ids) == 4

    assert build_vectors(kb, tiny_bert, limit=5)
    assert progress(kb, tiny_bert) == (9, 9, True)
    assert len(encoded) == len(dense.search(query)[0].ids) == 9


def test_an_interrupted_build_resumes(kb, tiny_bert, encoded, monkeypatch):
    def interrupt(stage, done, total):
        if done == 6:
            raise KeyboardInterrupt

    monkeypatch.setattr(Encoder, "chunk", 3)
    with pytest.raises(KeyboardInterrupt):
        build_vectors(kb, tiny_bert, interrupt)
    assert build_vectors(kb, tiny_bert)
    assert sorted(encoded) == sorted(entity.label for entity in kb.base_entities())


def test_extending_the_base_encodes_only_what_is_new_or_changed(kb, tiny_bert, encoded):
    build_vectors(kb, tiny_bert)
    encoded.clear()
    build(kb.path, [Entity("Q490", "Milano"), Entity("Q84", "Londra")])
    build_vectors(kb, tiny_bert)
    assert sorted(encoded) == ["Londra", "Milano"]
    found = nearest(DenseRetriever(kb.path, tiny_bert), "Londra")
    assert found[0] == "Q84"
    assert len(found) == 10


def test_overlay_entities_reach_a_retriever_that_is_already_open(kb, tiny_bert):
    build_vectors(kb, tiny_bert)
    dense = DenseRetriever(kb.path, tiny_bert)
    assert "Q490" not in nearest(dense, "Milano")
    kb.add([Entity("Q490", "Milano")])
    kb.add_deletions(["Q90"])
    assert progress(kb, tiny_bert) == (9, 10, False)
    build_vectors(kb, tiny_bert)
    assert progress(kb, tiny_bert) == (10, 10, True)
    assert nearest(dense, "Milano")[0] == "Q490"


def test_replacing_the_base_drops_the_old_entities_vectors(kb, tiny_bert):
    kb.add([Entity("Q490", "Milano")])
    build_vectors(kb, tiny_bert)
    dense = DenseRetriever(kb.path, tiny_bert)
    assert len(nearest(dense, "Roma")) == 10
    build(kb.path, kb.get(["Q220"]).values(), replace=True)
    build_vectors(kb, tiny_bert)
    assert nearest(dense, "Roma") == ["Q220", "Q490"]


def test_two_encoders_never_share_vectors(kb, tiny_bert):
    build_vectors(kb, tiny_bert)
    assert nearest(DenseRetriever(kb.path), "Roma") == []
    assert not vector_state(kb).finished


def test_distances_need_no_stored_vectors_and_agree_with_search(kb, tiny_bert, entities):
    dense = DenseRetriever(kb.path, tiny_bert)
    query = dense.names(ROME)
    servant = Entity("E17", "Roma")
    [on_demand] = dense.distances(query, [[*entities, servant]])
    assert on_demand[-1] == pytest.approx(0, abs=2e-3)

    build_vectors(kb, tiny_bert)
    [hits] = dense.search(query)
    searched = dict(zip(hits.ids, hits.distances, strict=True))
    assert on_demand[:-1] == pytest.approx([searched[e.id] for e in entities], abs=2e-3)


def test_relative_distances_ignore_the_encoders_scale():
    ours, theirs = np.array([0.2, 0.6, 1.0]), np.array([302.0, 306.0, 310.0])
    ids = ["Q1", "Q2", "Q3"]
    assert Hits(ids, ours).relative(ours) == pytest.approx(Hits(ids, theirs).relative(theirs))
    assert np.isnan(Hits([], ours[:0]).relative(ours)).all()


def test_the_cache_spares_another_process_all_encoding(kb, tiny_bert, encoded, tmp_path):
    def score(entry):
        dense = DenseRetriever(kb.path, tiny_bert, cache=tmp_path / "cache")
        return dense.distances(dense.names(ROME), [[entry]])[0].tolist()

    entry = Entity("E17", "Romolo")
    assert score(entry) == score(entry) != score(replace(entry, label="Remo"))
    assert encoded == ["Roma", "Romolo", "Remo"]


def test_writers_at_once_lose_nothing(tmp_path):
    def write(number):
        VectorStore(tmp_path, 4).table.put([number], [0], np.ones((1, 4)))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(1, 41)))
    assert set(VectorStore(tmp_path, 4).search(np.ones((1, 4), np.float32), 50)[0]) == {
        *range(1, 41)
    }


def test_the_approximate_index_finds_what_exact_search_does(tmp_path):
    size = index.SAMPLE + 1
    vectors = np.random.default_rng(0).normal(size=(size, 128)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    store = VectorStore(tmp_path, 128)
    store.table.put(range(1, size + 1), range(size), vectors)
    exact = store.search(vectors[:50], 20)
    store.reindex()
    found = store.search(vectors[:50], 20)
    assert store.indexed() == size
    assert sum(len(a.keys() & b.keys()) for a, b in zip(exact, found, strict=True)) > 950


@pytest.mark.parametrize("name", ["index.faiss", "vectors.sqlite3", "index.json"])
def test_a_damaged_file_is_named(kb, tiny_bert, name):
    build_vectors(kb, tiny_bert)
    [path] = kb.path.glob(f"vectors/*/{name}")
    path.write_bytes(b"not what was written" * 100)
    with pytest.raises(DelicateError, match=name):
        nearest(DenseRetriever(kb.path, tiny_bert), "Roma")


def test_the_web_process_can_import_state_and_building():
    code = (
        "import sys, linking.dense.build, linking.systems.registry;"
        "sys.exit(bool({'torch', 'faiss', 'sklearn'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
