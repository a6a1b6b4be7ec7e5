import numpy as np
import pytest

from linking.dense.retriever import DenseRetriever
from linking.errors import DelicateError
from linking.kb import KnowledgeBase
from linking.records import Document, Entity, Mention
from linking.systems.as_published import FEATURES, features, sample
from linking.systems.blocks import CandidateBlock
from linking.systems.registry import open_system


def letter(name, kind, date=None, answer=None):
    return Document(name, name, (Mention(0, len(name), kind, answer),), date)


def opened(name, retrieval, **options):
    return open_system(name, retrieval.kb, retrieval.dense, None, **options)


def answer(system, document):
    suggestion = system([document])[document.id, 0]
    assert sum(c.probability for c in suggestion.candidates) + suggestion.none == pytest.approx(1)
    entity, _ = suggestion.answer()
    return entity.id if entity else "NIL"


def test_the_bi_encoder_always_takes_the_nearest(retrieval):
    system = opened("bi-encoder", retrieval)
    assert answer(system, letter("Giorgio Amendola", "PER", "1900")) == "Q2"
    assert answer(system, letter("Nessuno", "PER")) != "NIL"


@pytest.mark.parametrize(
    ("kind", "date", "expected"),
    [
        ("PER", "1950", "Q2"),
        ("PER", None, "Q2"),
        ("PER", "1900-05", "Q1"),
        ("PER", "1800", "NIL"),
        ("LOC", "1800", "Q3"),
    ],
)
def test_c_blink_drops_other_types_and_later_entities(retrieval, kind, date, expected):
    assert answer(opened("c-blink", retrieval), letter("Giorgio Amendola", kind, date)) == expected


def test_the_nine_features():
    entities = [
        Entity("Q1", "Vincenzo Monti (poeta)", types=("PER",), date="1820-12-22"),
        Entity("Q2", "MONTI", types=("LOC",)),
        Entity("Q3", "x", date="-0044"),
    ]
    rows = features(
        CandidateBlock(letter("Monti", "PER", "1821"), 0, entities, np.array([1.0, 2.0, 6.0]))
    )
    assert dict(zip(FEATURES, rows[0], strict=True)) == {
        "distance": 1,
        "min": 1,
        "max": 6,
        "mean": 3,
        "median": 2,
        "levenshtein": 53,
        "jaccard": 0.5,
        "type_match": 1,
        "days": 10,
    }
    assert rows[1, 5:].tolist() == [100, 1, 0, 0]
    assert rows[2, 8] / 365.25 == pytest.approx(1865, abs=1)


def test_negatives_come_from_both_sides_of_the_median():
    def sampled(qid):
        entities = [Entity(f"Q{n + 1}", "x") for n in range(50)]
        block = CandidateBlock(letter("x", "PER", answer=qid), 0, entities, np.arange(50.0))
        return sample(block, 10, np.random.default_rng(0))

    right, *wrong = sampled("Q3")
    assert right == 2 and right not in wrong and len(set(wrong)) == 10
    assert sum(row < 25 for row in wrong) == 5
    assert sampled("NIL") == []


@pytest.mark.parametrize("name", ["published-dz", "published-amd", "published-all"])
def test_the_published_re_ranker_learns_and_answers_nil_below_its_threshold(retrieval, name):
    links = [("Roma", "LOC", "Q4"), ("Iliade", "WORK", "Q6"), ("Giorgio Amendola", "PER", "Q2")]
    system = opened(name, retrieval, training=[letter(n, k, "1950", a) for n, k, a in links * 3])
    assert answer(system, letter("Parigi", "LOC", "1950")) == "Q5"
    assert answer(system, letter("Bepi Zuccon", "PER", "1950")) == "NIL"


def test_the_threshold_can_be_set(retrieval):
    training = [letter("Roma", "LOC", answer="Q4")]
    system = opened("published-amd", retrieval, training=training, nil_threshold=0)
    assert answer(system, letter("Bepi Zuccon", "PER")) != "NIL"


def test_what_a_system_lacks_is_named(retrieval, tmp_path):
    with pytest.raises(DelicateError, match="--project"):
        opened("published-dz", retrieval)
    with pytest.raises(DelicateError, match="needs the knowledge base's vectors"):
        open_system("bi-encoder", KnowledgeBase(tmp_path), DenseRetriever(tmp_path), None)
