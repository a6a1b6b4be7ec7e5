import math
import shutil
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
from django.core.management import CommandError, call_command

from linking.dense.build import build_vectors
from linking.dense.retraining import Plan, train_encoder
from linking.dense.retriever import DenseRetriever
from linking.dense.state import vector_state
from linking.dense.training import SCALE, linking_loss
from linking.dense.transformer import Backbone, fold_of
from linking.dense.variants import variant
from linking.errors import DelicateError
from linking.kb import build
from linking.records import Document, Mention

DECISIONS_ONLY = Plan(entities=100, epochs=0, layers=2)


def letter(number, name, answer=None):
    return Document(f"letter-{number}", f"{name} è qui.", (Mention(0, len(name), answer=answer),))


def first_hit(kb, encoder, document):
    dense = DenseRetriever(kb.path, str(encoder))
    return dense.search(dense.names([document]))[0].ids[0]


def test_the_loss_is_equation_2():
    mention, entities = torch.tensor([[0.1, 0.0]]), torch.tensor([[1.0, 0.0], [0.5, 0.5]])
    right, wrong = 0.1 * SCALE, 0.05 * SCALE
    expected = -right + math.log(math.exp(right) + math.exp(wrong))
    assert linking_loss(mention, entities, torch.tensor([0])).item() == pytest.approx(expected)


def test_variants_shorten_names_as_texts_do():
    random = Random(0)
    people = {variant("Egidio Forcellini", ["PER"], random) for _ in range(300)}
    parties = {variant("Democrazia Cristiana", ["ORG"], random) for _ in range(300)}
    assert {"Forcellini", "Forc.", "E. Forcellini"} <= people
    assert {"DC", "D.C."} <= parties
    assert all(variant(name, [], random) for name in ("a", "-", "李") for _ in range(100))


def test_the_command_learns_aliases_and_builds_the_vectors(db, kb, entities, tiny_bert, tmp_path):
    aliases = {"Q220": "Urbe", "Q90": "Lutezia", "Q1067": "sommo poeta"}
    build(kb.path, [replace(e, aliases=(aliases[e.id],)) for e in entities if e.id in aliases])
    out = tmp_path / "encoder"
    call_command("train_encoder", "--start", tiny_bert, "--out", out, "--epochs", "30")
    assert vector_state(kb, str(out)).finished
    assert [first_hit(kb, out, letter(1, alias)) for alias in aliases.values()] == list(aliases)
    with pytest.raises(CommandError, match="already holds an encoder"):
        call_command("train_encoder", "--out", out)


def test_fine_tuning_changes_the_transformer_and_keeps_it_with_the_adapter(kb, tiny_bert, tmp_path):
    train_encoder(kb, tiny_bert, tmp_path / "first", Plan(100, 2, layers=1, fine_tune=True))
    moved = shutil.move(tmp_path / "first", tmp_path / "moved")
    tuned = Backbone(str(Path(moved) / "backbone"))
    assert tuned.layers == 1
    assert not torch.allclose(tuned.pool(["Roma"]), Backbone(tiny_bert, 1).pool(["Roma"]))
    assert len(DenseRetriever(kb.path, str(moved)).store.get([220, 90])) == 2


def test_decisions_teach_new_documents_and_keep_the_entities_vectors(kb, tmp_path, encoded):
    build_vectors(kb)
    new = letter("new", "il Recanatese")
    assert first_hit(kb, "default", new) != "Q1401"
    encoded.clear()
    documents = [letter(number, "il Recanatese", "Q1401") for number in range(20)]
    train_encoder(kb, "default", tmp_path / "own", DECISIONS_ONLY, documents)
    assert first_hit(kb, tmp_path / "own", new) == "Q1401"
    assert set(encoded) == {"il Recanatese"}


def test_no_document_is_encoded_by_a_head_that_saw_it(kb, tiny_bert, tmp_path):
    train_encoder(kb, tiny_bert, tmp_path / "names", Plan(100, 1, 1))
    decided = letter(0, "Urbe", "Q220")
    other = next(d for n in range(99) if fold_of(d := letter(n, "Urbe")) != fold_of(decided))
    train_encoder(kb, str(tmp_path / "names"), tmp_path / "own", DECISIONS_ONLY, [decided])
    before, after = (
        DenseRetriever(kb.path, str(tmp_path / name)).names([decided, other])
        for name in ("names", "own")
    )
    assert np.allclose(before[0], after[0], atol=1e-3)
    assert not np.allclose(before[1], after[1], atol=1e-2)


def test_a_project_without_usable_decisions_is_refused_before_any_work(kb, tmp_path):
    with pytest.raises(DelicateError, match="no decision"):
        train_encoder(kb, "default", tmp_path / "own", DECISIONS_ONLY, [letter(1, "Tizio", "NIL")])
    assert not (tmp_path / "own").exists()
