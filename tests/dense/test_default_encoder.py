"""The shipped encoder, with its real transformer."""

import shutil

import numpy as np
import pytest
from transformers import AutoConfig

from linking.dense.adapter import Adapter
from linking.dense.build import build_vectors
from linking.dense.loading import ADAPTER_FILE, adapter_path, load_encoder
from linking.dense.pretrained import load_pretrained, load_tokenizer
from linking.dense.retriever import DenseRetriever
from linking.errors import DelicateError
from linking.records import Document, Entity, Mention


def naming(surface, kind="", around="Scrive di {} nella lettera."):
    start = around.index("{")
    return Document(surface, around.format(surface), (Mention(start, start + len(surface), kind),))


@pytest.fixture
def dense(kb):
    build_vectors(kb)
    return DenseRetriever(kb.path)


@pytest.mark.parametrize(
    ("surface", "kind", "qid"),
    [
        ("Leopardi", "PER", "Q172599"),
        ("Petr.", "PER", "Q1401"),
        ("Cic.", "", "Q1541"),
        ("Londra", "LOC", "Q84"),
        ("D.C.", "ORG", "Q815348"),
        ("Ilìadc", "WORK", "Q8275"),
    ],
)
def test_finds_surnames_abbreviations_translations_and_misreadings(dense, surface, kind, qid):
    [hits] = dense.search(dense.names([naming(surface, kind)]))
    assert hits.ids[0] == qid


def test_a_vector_does_not_depend_on_its_batch(dense):
    others = [naming(name) for name in ("Roma", "Dante Alighieri da Firenze", "x" * 5000, "—", " ")]
    together = dense.names([naming("Leopardi"), *others])
    assert np.allclose(together[0], dense.names([naming("Leopardi")])[0], atol=1e-3)
    assert np.allclose(np.linalg.norm(together, axis=1), 1, atol=1e-2)


def test_contexts_meet_descriptions_across_languages(dense):
    documents = [
        naming("X", around="Il poeta {} scrisse poesie e filosofia."),
        naming("X", around="Il partito politico {} vinse le elezioni."),
    ]
    about = ["poet and philosopher", "political party", ""]
    described = dense.describe([Entity("E1", "X", description=text) for text in about])
    scores = dense.encode(documents).contexts @ described.T
    assert scores.argmax(axis=1).tolist() == [0, 1]
    assert not scores[:, 2].any()


def test_no_mentions_give_no_rows(dense):
    vectors = dense.encode([Document("empty", "")])
    assert len(vectors.names) == len(vectors.contexts) == len(dense.describe([])) == 0
    assert dense.search(vectors.names) == dense.distances(vectors.names, []) == []


def test_the_shipped_weights_are_small():
    assert adapter_path("default").stat().st_size < 10_000_000


@pytest.mark.parametrize("damage", [lambda data: data[:1000], lambda data: data[:-2] + b"\x11\x22"])
def test_a_damaged_adapter_is_named(tmp_path, damage):
    path = tmp_path / ADAPTER_FILE
    shutil.copy(adapter_path("default"), path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(DelicateError, match=str(path)):
        load_encoder(str(tmp_path))


def test_a_model_that_cannot_be_had_is_named(tmp_path):
    with pytest.raises(DelicateError, match=f"{tmp_path} could not be downloaded or read"):
        load_encoder(str(tmp_path))


def test_a_download_that_got_only_as_far_as_the_configuration_goes_on(tmp_path):
    name = Adapter.load(adapter_path("default")).backbone
    load_pretrained(AutoConfig, name, cache_dir=tmp_path)
    tokenizer = load_tokenizer(name, cache_dir=tmp_path)
    assert tokenizer.decode(tokenizer.encode("Leopardi", add_special_tokens=False)) == "Leopardi"


def test_a_folder_without_a_vocabulary_is_refused(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "bert", ignore=lambda *_: ["tokenizer.json"])
    with pytest.raises(DelicateError, match="vocabulary is missing"):
        load_encoder(str(folder))
