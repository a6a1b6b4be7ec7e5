"""What the shipped model makes of each kind of evidence."""

from dataclasses import replace

import pytest

from linking.candidates.memory import Memory
from linking.kb import KnowledgeBase
from linking.linker import CANDIDATES, Linker
from linking.ranking.model import Model
from linking.records import NIL, Entity


@pytest.fixture
def suggest(linker):
    def last(document, memory=None):
        found = linker.suggest([document], memory or Memory(), Model.base())
        return found[document.id, len(document.mentions) - 1]

    return last


def best(suggestion):
    return suggestion.candidates[0].entity.id


def chance(suggestion, id):
    return sum(c.probability for c in suggestion.candidates if c.entity.id == id)


@pytest.mark.parametrize(
    ("marked", "date", "expected"),
    [
        ("Torno in [Italia|LOC].", "1821", "Q38"),
        ("Ho letto il [Monti|PER].", "1821", "Q50001"),
        ("Come dice [Cic.|PER] altrove.", "1821", "Q1541"),
        ("Come dice [Ciccrone|PER] altrove.", None, "Q1541"),
        ("Il congresso della [D.C.|ORG] si apre.", "1959", "Q70001"),
        ("Vado a [Parigi|].", None, "Q90"),
        ("Parla il [Presidente della Repubblica|PER].", "1950-06-02", "Q80001"),
        ("Parla il [Presidente della Repubblica|PER].", "1958-06-02", "Q80002"),
        ("Vedi il [Forcellini|WORK] a questa voce.", "1821", "Q90002"),
        ("Scrive [Pietro Verri|PER]. E poi il [Verri|PER] tace.", "1821", "Q60001"),
        ("Scrive [Alessandro Verri|PER]. E poi il [Verri|PER] tace.", "1821", "Q60002"),
        ("Scrive il [Verri|PER|Q60002]. E poi il [Verri|PER] tace.", "1821", "Q60002"),
        ("Scrive il [Verri|PER|Q60001]. E poi il [Verri|PER] tace.", "1821", "Q60001"),
    ],
)
def test_a_project_without_decisions(suggest, text, marked, date, expected):
    assert best(suggest(text(marked, date=date))) == expected


@pytest.mark.parametrize("person", ["Q60001", "Q60002"])
def test_a_correspondent_is_preferred(suggest, text, person):
    assert best(suggest(text("Caro [Verri|PER],", correspondents=(person,)))) == person


def test_an_unknown_name_is_nil(suggest, text):
    assert suggest(text("Il servitore [Gasparuccio Zanzotti|PER] parte.")).answer()[0] is None


@pytest.mark.parametrize("answer", ["Q60001", "Q60002", "E7", "Q999999"])
def test_one_decision_helps_the_next_identical_name(suggest, text, answer):
    memory = Memory([text(f"Saluta il [Verri|PER|{answer}].", "earlier")])
    suggestion = suggest(text("Il [Verri|PER] risponde."), memory)
    assert best(suggestion) == answer
    assert "chosen for this name in 1 other document" in suggestion.candidates[0].reasons


def test_nil_is_remembered(suggest, text):
    memory = Memory(text(f"{n}: il cuoco [Monti|PER|{NIL}].", str(n)) for n in range(3))
    assert suggest(text("Il [Monti|PER] cucina."), memory).answer()[0] is None


def test_a_decision_does_not_capture_a_longer_name(suggest, text):
    memory = Memory(text(f"{n}: a [Roma|LOC|Q220].", str(n)) for n in range(20))
    assert best(suggest(text("In [Romania|LOC]."), memory)) == "Q218"


def test_an_unused_register_entry_is_offered(suggest, text):
    memory = Memory(register=[Entity("E1", "Gasparuccio Zanzotti", ("Gaspare",), types=("PER",))])
    for name in "Gasparuccio Zanzotti", "Zanzotti", "Gaspare":
        assert best(suggest(text(f"Parte [{name}|PER]."), memory)) == "E1"
    memory.register.remove(["E1"])
    assert chance(suggest(text("Parte [Gaspare|PER]."), memory), "E1") == 0


def test_memory_follows_a_changed_document(suggest, text):
    asked = text("Il [Verri|PER] risponde.")
    memory = Memory([text("Saluta il [Verri|PER|Q60001].", "earlier")])
    memory.update(text("Saluta il [Verri|PER|Q60002].", "earlier"))
    assert suggest(asked, memory) == suggest(
        asked, Memory([text("Saluta il [Verri|PER|Q60002].", "earlier")])
    )
    memory.remove("earlier")
    assert suggest(asked, memory) == suggest(asked)


def test_a_document_does_not_remember_itself(suggest, text):
    asked = text("Il [Verri|PER] risponde.")
    stale = suggest(asked, Memory([text("Il [Verri|PER|E7] risponde.")]))
    assert chance(stale, "E7") == 0


def test_a_decided_mention_is_not_told_its_own_answer(linker, suggest, text):
    decided = text("Il [Verri|PER|E7] risponde.")
    found = linker.suggest([decided], Memory(), Model.base(), only=[("letter", 0)])
    assert found["letter", 0] == suggest(text("Il [Verri|PER] risponde."))


def test_a_rejected_candidate_is_never_offered(suggest, text):
    document = text("Il [Verri|PER|Q60001] e il [Verri|PER].")
    rejecting = replace(document.mentions[1], rejected=("Q60001",))
    document = replace(document, mentions=(document.mentions[0], rejecting))
    suggestion = suggest(document, Memory([text("Al [Verri|PER|Q60001].", "earlier")]))
    assert chance(suggestion, "Q60001") == 0 < chance(suggestion, "Q60002")


def test_a_reason_names_the_date_that_counted_against(suggest, text):
    suggestion = suggest(text("Ho letto il [Monti|PER].", date="1912"))
    (late,) = (c for c in suggestion.candidates if c.entity.id == "Q50002")
    assert "against: born 31 years after this document" in late.reasons


@pytest.mark.parametrize("surface", ["Verri", "?", "𝔄😀", "a" * 5000, "Ἀθῆναι", "I. . II", " "])
def test_probabilities_sum_to_one(suggest, text, surface):
    memory = Memory([text(f"Di [{surface}|PER|E1].", "earlier", date="-0044-03-15")])
    suggestion = suggest(text(f"Ecco [{surface}|PER]"), memory)
    chances = [candidate.probability for candidate in suggestion.candidates]
    assert sum(chances) + suggestion.none == pytest.approx(1)
    assert 0 <= suggestion.nil <= suggestion.none
    assert chances == sorted(chances, reverse=True)
    assert len(chances) <= CANDIDATES


def test_only_the_mentions_asked_for_are_scored_and_neighbours_still_count(linker, text):
    document = text("Scrive [Alessandro Verri|PER] a [Roma|LOC|Q220]. Il [Verri|PER] tace.")
    everything = linker.suggest([document], Memory(), Model.base())
    assert set(everything) == {("letter", 0), ("letter", 2)}
    one = linker.suggest([document], Memory(), Model.base(), only=[("letter", 2)])
    assert one == {("letter", 2): everything["letter", 2]}


def test_an_empty_knowledge_base_and_then_a_new_entity(tmp_path, text):
    kb = KnowledgeBase(tmp_path / "kb")
    linker, document = Linker(kb), text("A [Recanati|LOC].")
    assert linker.suggest([], Memory(), Model.base()) == {}
    (before,) = linker.suggest([document], Memory(), Model.base()).values()
    assert (before.candidates, before.none) == ((), 1)
    kb.add([Entity("Q83362", "Recanati", types=("LOC",))])
    (after,) = linker.suggest([document], Memory(), Model.base()).values()
    assert after.answer()[0].id == "Q83362"
