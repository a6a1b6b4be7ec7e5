"""A small checkpoint, table and index, built in the layout of the paper's published files."""

import json
import shutil
import sqlite3
from contextlib import closing

import faiss
import numpy as np
import pytest
import torch
from django.core.management import CommandError, call_command
from transformers import AutoModel, AutoTokenizer

from annotations.services.learning import engine
from linking.dense.blink import BlinkEncoder
from linking.dense.build import build_vectors
from linking.dense.encoder import Text
from linking.dense.published import ENCODER, INDEX, TABLE
from linking.dense.retriever import DenseRetriever
from linking.dense.state import vector_state
from linking.kb import KnowledgeBase
from linking.records import Document, Entity, Mention

ROWS = [
    ("Roma", "LOC", 220, "capitale", "-753-04-21"),
    ("Pagina senza elemento", None, -1, "", None),
    ("Giovanni Amendola (politico)", "PER", 1345358, "politico", "1882-04-15T00:00:00Z"),
    ("Iliade", "MISC", 8275, "poema", "-0800-00-00"),
    ("Parigi", "LOC", 90, None, None),
]
LETTER = Document("letter", "Vado a Roma oggi", (Mention(7, 11, "LOC"),), title="Lettera")


def reference_vector(model, tokenizer, *parts):
    """BLINK's own way: pad to a fixed length, mask the padding and take the first state."""
    tokens = [
        t for part in parts for t in ([part] if part[:1] == "[" else tokenizer.tokenize(part))
    ]
    ids = tokenizer.convert_tokens_to_ids(["[CLS]", *tokens, "[SEP]"])
    padded = torch.tensor([ids + [0] * (64 - len(ids))])
    with torch.no_grad():
        return model(padded, attention_mask=padded != 0).last_hidden_state[0, 0].numpy()


@pytest.fixture(scope="module")
def published(tmp_path_factory, tiny_bert):
    """The folder, the entities' vectors, and the vector of the mention in LETTER."""
    folder = tmp_path_factory.mktemp("published")
    (folder / "KB").mkdir()
    (folder / ENCODER).mkdir()
    tokenizer, context = (
        AutoTokenizer.from_pretrained(tiny_bert),
        AutoModel.from_pretrained(tiny_bert),
    )
    torch.manual_seed(1)
    candidate = AutoModel.from_config(context.config).eval()
    candidate.encoder.layer[-1].output.LayerNorm.weight.data.uniform_(0.5, 2)
    weights = {
        f"{name}_encoder.bert_model.{key}": values
        for name, tower in (("context", context), ("cand", candidate))
        for key, values in tower.state_dict().items()
    }
    torch.save(weights, folder / ENCODER / "pytorch_model.bin")
    settings = {"bert_model": tiny_bert, "lowercase": False, "max_context_length": 64}
    (folder / ENCODER / "config.json").write_text(json.dumps(settings))

    with closing(sqlite3.connect(folder / TABLE)) as table, table:
        table.execute(
            "CREATE TABLE entities (id, title, type_, wikidata_qid, descr, min_date, wikipedia_id)"
        )
        rows = [(number, *row) for number, row in enumerate(ROWS)]
        table.executemany("INSERT INTO entities VALUES (?, ?, ?, ?, ?, ?, 0)", reversed(rows))
    vectors = np.array(
        [reference_vector(candidate, tokenizer, r[0], "[unused2]", r[3] or "") for r in ROWS]
    )
    lengths = np.square(vectors).sum(axis=1, keepdims=True)
    index = faiss.IndexHNSWFlat(33, 8)
    index.add(np.hstack([vectors, np.sqrt(lengths.max() - lengths)]))
    faiss.write_index(index, str(folder / INDEX))
    parts = "(Lettera) Vado a", "[unused0]", "Roma", "[unused1]", "oggi"
    return folder, vectors, reference_vector(context, tokenizer, *parts)


@pytest.fixture
def kb(settings, published):
    call_command("use_published_models", str(published[0]))
    return KnowledgeBase(settings.DELICATE_KB)


def test_the_entities_are_read_and_the_choice_is_remembered(kb, published):
    found = kb.get(["Q220", "Q1345358", "Q8275"])
    assert kb.state().entities == 4
    assert [e.date for e in found.values()] == ["-0753-04-21", "1882-04-15", "-0800"]
    assert (found["Q1345358"].label, found["Q1345358"].description) == (
        "Giovanni Amendola",
        "politico",
    )
    assert found["Q8275"].types == ("WORK",)
    state = vector_state(kb)
    assert (state.encoder, state.finished) == (str(published[0] / ENCODER), True)


def test_search_gives_the_published_indexs_own_distances(kb, published):
    folder, _, mention = published
    distances, rows = faiss.read_index(str(folder / INDEX)).search(np.append(mention, 0)[None], 5)
    found = zip(rows[0], distances[0], strict=True)
    expected = {f"Q{ROWS[row][2]}": distance for row, distance in found if ROWS[row][2] != -1}

    dense = DenseRetriever(kb.path)
    query = dense.names([LETTER])
    [hits] = dense.search(query)
    assert hits.ids == list(expected)
    assert hits.distances == pytest.approx(list(expected.values()), rel=1e-3)
    [looked_up] = dense.distances(query, [list(kb.get(hits.ids).values())])
    assert looked_up == pytest.approx(hits.distances, rel=1e-3)
    assert dense.store.table.last_serial() == 0


def test_new_entities_join_the_published_space(kb, published):
    kb.add([Entity("Q1", "Roma", description="capitale")])
    build_vectors(kb)
    dense = DenseRetriever(kb.path)
    [hits] = dense.search(dense.names([LETTER]))
    distance = dict(zip(hits.ids, hits.distances, strict=True))
    assert distance["Q1"] == pytest.approx(distance["Q220"], rel=1e-3)


@pytest.mark.parametrize(
    ("before", "after", "kept"), [(40, 40, (29, 30)), (3, 90, (3, 56)), (90, 0, (59, 0))]
)
def test_a_short_side_gives_its_share_of_context_to_the_other(kb, before, after, kept):
    encoder = DenseRetriever(kb.path).encoder
    ids = encoder.mention_tokens(Text("x", before="a " * before, after="b " * after))
    tokens = encoder.tokenizer.convert_ids_to_tokens(ids)
    assert tokens == ["a"] * kept[0] + ["[unused0]", "x", "[unused1]"] + ["b"] * kept[1]


def test_a_checkpoint_with_a_linear_layer_projects_the_pooler(published, tiny_bert, tmp_path):
    weights = torch.load(published[0] / ENCODER / "pytorch_model.bin", weights_only=True)
    for tower in ("context", "cand"):
        weights[f"{tower}_encoder.additional_linear.weight"] = 2 * torch.eye(3, 32)
        weights[f"{tower}_encoder.additional_linear.bias"] = torch.zeros(3)
    torch.save(weights, tmp_path / "pytorch_model.bin")
    encoder = BlinkEncoder(tmp_path, {"bert_model": tiny_bert, "add_linear": True, "out_dim": 3})
    ids = encoder.tokenizer.convert_tokens_to_ids(["[CLS]", "[unused0]", "x", "[unused1]", "[SEP]"])
    pooled = AutoModel.from_pretrained(tiny_bert)(torch.tensor([ids])).pooler_output
    assert encoder.encode_mentions([Text("x")]) == pytest.approx(
        2 * pooled[:, :3].detach().numpy(), abs=1e-5
    )


@pytest.mark.parametrize("name", [TABLE, INDEX, f"{ENCODER}/pytorch_model.bin"])
@pytest.mark.parametrize("content", [None, b"", b"version https://git-lfs.github.com/spec/v1\n"])
def test_a_missing_or_damaged_file_changes_nothing(settings, published, tmp_path, name, content):
    folder = shutil.copytree(published[0], tmp_path / "copy")
    (folder / name).unlink()
    if content is not None:
        (folder / name).write_bytes(content)
    with pytest.raises(CommandError, match=name):
        call_command("use_published_models", str(folder))
    assert KnowledgeBase(settings.DELICATE_KB).state().entities == 0
    assert vector_state(KnowledgeBase(settings.DELICATE_KB)).encoder == "default"


def test_a_table_without_items_is_refused(settings, published, tmp_path):
    folder = shutil.copytree(published[0], tmp_path / "copy")
    with closing(sqlite3.connect(folder / TABLE)) as table, table:
        table.execute("UPDATE entities SET wikidata_qid = -1")
    with pytest.raises(CommandError, match="has no entity"):
        call_command("use_published_models", str(folder))
    assert vector_state(KnowledgeBase(settings.DELICATE_KB)).encoder == "default"


def test_our_linker_runs_on_the_published_encoder(db, kb, tmp_path):
    (tmp_path / "texts.csv").write_text("doc_id,text\n1,Vado a Parigi oggi\n")
    (tmp_path / "names.csv").write_text(
        "doc_id,start_pos,end_pos,surface,type\n1,7,13,Parigi,LOC\n"
    )
    files = {"annotations": tmp_path / "names.csv", "out": tmp_path / "links.csv"}
    call_command("link", tmp_path / "texts.csv", **files)
    assert ",Q90," in files["out"].read_text()
    assert isinstance(engine.linker(store=False).dense.encoder, BlinkEncoder)
