import json
import random
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from annotations.formats.tables.eneide import read_corpus
from linking.detection import tagger as tagger_module
from linking.detection.detectors import detect, load_detector
from linking.detection.tagger import SHIPPED, Tagger
from linking.detection.training import retrain, score, split
from linking.errors import DelicateError
from linking.records import Document, Mention

SHIPS = ["Aurora", "Fortuna", "Speranza", "Concordia", "Stella", "Diana", "Vittoria", "Minerva"]


def logbook(count, type="WORK"):
    """An edition with its own convention: ships are tagged, and the place of writing is not."""
    choose = random.Random(0).choice
    documents = []
    for number in range(count):
        text, mentions = "Da Genova. ", []
        for _ in range(4):
            text += choose(["Oggi è partito", "Abbiamo visto", "Si attende"]) + " il brigantino "
            ship = choose(SHIPS)
            mentions.append(Mention(len(text), len(text) + len(ship), type))
            text += ship + choose([" col grano. ", ", carico di sale. ", ". "])
        documents.append(Document(f"{number}.txt", text, tuple(mentions)))
    return documents


def names(tagger, text, known=None):
    document = Document("new", text)
    return [(document.surface(m), m.type) for m in detect(tagger, [document], known)[0]]


@pytest.fixture(scope="module")
def outcome():
    return retrain(logbook(6), Tagger.shipped())


def test_a_handful_of_documents_teaches_a_convention(outcome):
    assert outcome.promoted and outcome.metrics["f1"] > outcome.metrics["active_f1"]
    assert json.loads(json.dumps(outcome.metrics)) == outcome.metrics
    text = "Da Genova. Oggi è partito il brigantino Nettuno col grano."
    assert names(outcome.tagger, text) == [("Nettuno", "WORK")] != names(Tagger.shipped(), text)


def test_a_project_teaches_its_own_types(tmp_path):
    retrain(logbook(6, type="ship"), Tagger.shipped()).tagger.save(tmp_path / "tagger.npz")
    text = "Da Genova. Oggi è partito il brigantino Nettuno col grano."
    assert names(Tagger.load(tmp_path / "tagger.npz"), text) == [("Nettuno", "ship")]


def test_a_part_that_is_not_annotated_teaches_nothing():
    notes = "\nOggi è partito il brigantino Nettuno col grano." * 12
    noted = [
        replace(d, text=d.text + notes, skipped=((len(d.text), len(d.text + notes)),))
        for d in logbook(6)
    ]
    tagger = retrain(noted, Tagger.shipped()).tagger
    assert names(tagger, notes) == [("Nettuno", "WORK")] * 12


def test_names_are_proposed_within_a_heading_only_where_the_edition_tags_them_there():
    text, heading = "Viaggio a Genova\nOggi è piovuto.", Mention(0, 16, "WORK")
    name = Mention(10, 16, "LOC", answer="Q1449")
    tagger = retrain([Document(str(n), text, (heading, name)) for n in range(10)], Tagger.shipped())
    new = [Document("new", text, (heading,))]
    assert detect(tagger.tagger, new) == [(Mention(10, 16, "LOC"),)]
    assert detect(Tagger.shipped(), new) == [()]


def test_what_it_knew_is_not_forgotten(outcome):
    text = "Ieri sono partito da Milano con Vincenzo Monti, e domani sarò a Firenze."
    assert names(outcome.tagger, text) == names(Tagger.shipped(), text) != []


def test_a_worse_tagger_is_not_promoted(outcome):
    learned, held = split(logbook(6))
    mistyped = [
        replace(d, mentions=tuple(replace(m, type="LOC") for m in d.mentions)) for d in learned
    ]
    worse = retrain(mistyped + held, outcome.tagger)
    assert not worse.promoted and worse.reason.startswith("Worse")


def test_the_active_tagger_does_not_win_from_memory(outcome, tmp_path):
    outcome.tagger.save(tmp_path / "tagger.npz")
    again = retrain(logbook(6), Tagger.load(tmp_path / "tagger.npz"))
    assert again.promoted and again.metrics["compared_f1"] == again.metrics["active_f1"]


def test_documents_keep_their_side_as_the_project_grows():
    few, many = split(logbook(40)), split(logbook(80))
    assert set(few[0]) < set(many[0]) and set(few[1]) < set(many[1])


@pytest.mark.parametrize("count", [0, 1])
def test_too_few_documents(count):
    outcome = retrain([*logbook(count), Document("empty", "")], Tagger.shipped())
    assert outcome.tagger is None and not outcome.promoted and "two complete" in outcome.reason


def test_untyped_nested_and_partial_mentions_are_no_obstacle():
    first, second = logbook(2, type="")
    odd = (Mention(0, 9, "ORG"), Mention(3, 9, "LOC"), Mention(11, 13, "PER"))
    outcome = retrain([replace(first, mentions=odd + first.mentions), second], Tagger.shipped())
    assert np.isfinite(outcome.tagger.weights).all() and outcome.metrics["recall"] > 0.5


def test_a_saved_tagger_is_the_same_and_holds_no_text(outcome, tmp_path):
    path = tmp_path / "tagger.npz"
    outcome.tagger.save(path)
    loaded = load_detector("", path)
    assert np.array_equal(loaded.weights, outcome.tagger.weights)
    assert np.array_equal(loaded.names.counts, outcome.tagger.names.counts)
    with zipfile.ZipFile(path) as archive:
        assert not any(b"Concordia" in archive.read(name) for name in archive.namelist())


def test_the_shipped_file_is_small_and_has_no_names():
    shipped = Tagger.shipped()
    assert SHIPPED.stat().st_size < 4_000_000
    assert len(shipped.names.keys) == len(shipped.trial.names.keys) == len(shipped.endings) == 0


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"",
        lambda data: b"not a tagger",
        lambda data: data[: len(data) // 2],
        lambda data: data[:300_000] + bytes([data[300_000] ^ 1]) + data[300_001:],
    ],
)
def test_a_damaged_file_is_refused(spoil, tmp_path):
    path = tmp_path / "tagger.npz"
    path.write_bytes(spoil(SHIPPED.read_bytes()))
    with pytest.raises(DelicateError, match=r"tagger\.npz is missing or damaged"):
        Tagger.load(path)


def test_another_format_is_refused(monkeypatch):
    monkeypatch.setattr(tagger_module, "FORMAT", tagger_module.FORMAT + 1)
    with pytest.raises(DelicateError, match="another version"):
        Tagger.load(SHIPPED)


def test_the_shipped_weights_fit_the_features(shared_data):
    folder = shared_data / "eneide" / "AMD"
    dev = read_corpus(folder / "paragraphs_dev.csv", folder / "annotations_dev.csv")
    assert score(Tagger.shipped(), dev, {}, None)["f1"] > 0.82
