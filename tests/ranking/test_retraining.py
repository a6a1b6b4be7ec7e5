import json
from dataclasses import replace

import numpy as np
import pytest

from linking.candidates.memory import Memory
from linking.errors import DelicateError
from linking.features.layout import SECOND
from linking.folds import FOLDS, fold_of
from linking.ranking.model import Model
from linking.ranking.trees import Forest
from linking.training import retraining
from linking.training.examples import judgements
from linking.training.retraining import train


def letters(text, count, **more):
    return [text(f"Lettera {n}: da [Roma|LOC|Q220].", str(n), **more) for n in range(count)]


def contrary(text, count):
    """A project with a habit that no base model has: capitals tell two brothers apart."""
    names = "[VERRI|PER|Q60001]", "[Verri|PER|Q60002]"
    ids = (chr(0x100 + n) for n in range(count))  # A number would put the files in an order.
    return [text(f"{id}. A [Roma|LOC|Q220] il {names[ord(id) % 2]}.", id, "1760") for id in ids]


@pytest.fixture(scope="module")
def learned(small_kb, text):
    from linking.linker import Linker

    return train(Linker(small_kb), contrary(text, 90), (), Model.base())


def test_a_project_teaches_what_the_base_model_lacks(learned, linker, text):
    assert learned.promoted
    assert not learned.model.provisional
    assert learned.metrics["accuracy"] > 0.95 > learned.metrics["active_accuracy"]
    for name, person in ("VERRI", "Q60001"), ("Verri", "Q60002"):
        asked = text(f"A [Roma|LOC] il [{name}|PER].", date="1760")
        found = linker.suggest([asked], Memory(contrary(text, 90)), learned.model)
        assert found["letter", 1].answer()[0].id == person


def test_a_trained_model_still_follows_a_decision_in_the_same_document(learned, linker, text):
    for person in "Q60001", "Q60002":
        asked = text(f"Scrive il [Verri|PER|{person}]. E poi il [Verri|PER] tace.")
        found = linker.suggest([asked], Memory(), learned.model)
        assert found["letter", 1].answer()[0].id == person


def test_metrics_are_plain_data(learned):
    metrics = json.loads(json.dumps(learned.metrics, allow_nan=False))
    assert sum(entry["count"] for entry in metrics["reliability"]) == metrics["held_out"] == 180
    assert metrics["coverage"][-1]["coverage"] == 1
    assert set(metrics["importance"][0]) == {"label", "drop"}


def test_a_worse_model_is_not_promoted(learned, linker, text):
    result = train(linker, contrary(text, 6), (), learned.model)
    assert result.metrics["accuracy"] < result.metrics["active_accuracy"]
    assert not result.promoted


def test_held_out_answers_cannot_be_seen(linker, text):
    """Each answer occurs in one document only, twice, so only a leak could find it."""
    documents = [
        text(f"{n}: [Zanzotti|PER|Q7{n:06}] e [Zanzotti|PER|Q7{n:06}].", str(n)) for n in range(30)
    ]
    assert train(linker, documents, (), Model.base()).metrics["accuracy"] == 0


@pytest.mark.parametrize("date", ["1821", None])
def test_five_decisions_of_one_class_do_no_harm(linker, text, date):
    result = train(linker, letters(text, 5, date=date), (), Model.base())
    assert result.promoted
    assert result.model.provisional
    asked = [text("Ho letto il [Monti|PER].")]
    before, after = (
        linker.suggest(asked, Memory(), model)["letter", 0].candidates[0]
        for model in (Model.base(), result.model)
    )
    assert after.entity == before.entity
    assert after.probability == pytest.approx(before.probability, abs=0.1)


def test_one_document_cannot_be_tested(linker, text):
    result = train(linker, letters(text, 1), (), Model.base())
    assert not result.promoted
    assert result.metrics["accuracy"] is None


def test_no_decisions(linker, text):
    with pytest.raises(DelicateError, match="no decisions"):
        train(linker, [text("A [Roma|LOC].")], (), Model.base())


def test_a_bulk_action_is_not_eight_hundred_judgements(linker, text):
    documents = letters(text, 800, action=1)
    assert 1 < sum(judgement.weight for judgement in judgements(documents).values()) < 8
    result = train(linker, documents, (), Model.base())
    assert result.metrics["decisions"] == 800
    assert result.model.provisional


def test_search_tries_other_parameters(linker, text, monkeypatch):
    monkeypatch.setattr(retraining, "TRIALS", 4)
    monkeypatch.setattr(retraining, "PARAMETERS", replace(retraining.PARAMETERS, trees=1))
    result = train(linker, contrary(text, 150), (), Model.base(), search=True)
    assert result.metrics["parameters"]["trees"] > 1


def test_a_fold_follows_the_text_and_not_its_name_or_layout(text):
    documents = letters(text, 30)
    assert {fold_of(document) for document in documents} == set(range(FOLDS))
    for document in documents:
        moved = replace(document, id="other", text=document.text.replace(" ", "\r\n"))
        assert fold_of(moved) == fold_of(document)


def test_a_model_survives_its_file(learned, tmp_path):
    learned.model.save(tmp_path / "new" / "model.npz")
    loaded = Model.load(tmp_path / "new" / "model.npz")
    rows = np.random.default_rng(0).random((50, len(SECOND.names)), np.float32)
    assert np.array_equal(loaded.forest.score(rows), learned.model.forest.score(rows))
    assert not loaded.provisional


def test_a_damaged_file_is_named(tmp_path):
    path = tmp_path / "model.npz"
    with pytest.raises(DelicateError, match=r"model\.npz: the model file is missing"):
        Model.load(path)
    Model(Forest.empty(), (Forest.where(0, 1),) * FOLDS, provisional=True).save(path)
    whole = path.read_bytes()
    with np.load(path) as archive:
        np.savez(path, **{**archive, "values1": archive["values1"] + 1})
    for damaged in path.read_bytes(), b"", b"not a model", whole[:-40], whole[:90] + whole[99:]:
        path.write_bytes(damaged)
        with pytest.raises(DelicateError, match=r"model\.npz: the model file is damaged"):
            Model.load(path)
