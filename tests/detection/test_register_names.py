import random

import pytest

from linking.detection.detectors import detect
from linking.detection.register import (
    EXACT,
    GENITIVE,
    HEAD,
    INFLECTED,
    SURNAME,
    WHOLE,
    RegisterIndex,
)
from linking.detection.tagger import Tagger
from linking.detection.tokens import Tokens
from linking.detection.training import entries_known_before, retrain
from linking.records import Document, Entity, Mention

REGISTER = [
    Entity("E1", "Quarles, Tobias Henry, Sir, 1768-1849", types=("PER",)),
    Entity("E2", "Gustav Zwirner", aliases=("Gustl",), types=("PER",)),
    Entity("E3", "Cöln (Rhein)", types=("LOC",)),
    Entity("E4", "Das stille Ufer. Schauspiel in drei Akten", types=("WORK",)),
]


@pytest.mark.parametrize(
    ("words", "closeness", "part", "type"),
    [
        ("Tobias Henry Quarles", EXACT, WHOLE, "PER"),
        ("Tobias Quarles", EXACT, HEAD, "PER"),
        ("QUARLES", EXACT, SURNAME, "PER"),
        ("Gustav Zwirners", GENITIVE, WHOLE, "PER"),
        ("Gustl", EXACT, WHOLE, "PER"),
        ("Kölner", INFLECTED, WHOLE, "LOC"),
        ("stillen Ufer", INFLECTED, HEAD, "WORK"),
    ],
)
def test_the_forms_of_an_entry(words, closeness, part, type):
    tokens = Tokens([Document("", words)])
    match = max(RegisterIndex.of(REGISTER).find(tokens), key=lambda match: match.length)
    assert match.length == len(words.split())
    assert (match.closeness, match.form.part, match.form.type) == (closeness, part, type)


def test_life_dates_are_no_name_and_no_name_crosses_a_paragraph():
    found = RegisterIndex.of(REGISTER).find(Tokens([Document("", "1768-1849 Gustav\nZwirner")]))
    assert [match.length for match in found] == [1, 1]


def test_initials_belong_to_the_entry_that_has_them():
    index = RegisterIndex.of(REGISTER)
    assert index.sharing(["t", "h", "quarles"]) == {0} and not index.sharing(["g", "quarles"])


def test_odd_labels_are_no_obstacle():
    labels = ["", ",", "(?)", "1800, 1801", "𝔄 😀", "a " * 300, "Ὅμηρος", "\n"]
    entries = [Entity("E", label, types=(type,)) for label in labels for type in ("PER", "LOC", "")]
    assert len(detect(Tagger.shipped(), [Document("", " ".join(labels))], register=entries)) == 1


def proposals(text, register, tagger=None):
    document = Document("new", text)
    (found,) = detect(tagger or Tagger.shipped(), [document], register=register)
    return {document.surface(m): m for m in found}


def test_an_entry_that_no_letter_has_used_is_found_among_german_nouns():
    text = "Ich habe die Zeitung und auch das Buch nicht, und Zwirners Bericht ist mir zu lang."
    listed, unlisted = proposals(text, REGISTER), proposals(text, [])
    assert "Zwirners" in listed and not {"Zeitung", "Bericht"} & set(listed)
    assert "Zwirners" not in unlisted or (
        unlisted["Zwirners"].confidence < listed["Zwirners"].confidence
    )


def test_a_proposal_takes_the_type_of_its_entry():
    text = "Yesterday I wrote to Mary Harding, and she has not answered my letter."
    ship = Entity("E5", "Mary Harding", types=("ship",))
    assert proposals(text, [])["Mary Harding"].type == "PER"
    assert proposals(text, [ship])["Mary Harding"].type == "ship"


def test_an_ending_stays_outside_the_tag_only_where_the_edition_leaves_it_there():
    towns = ["Wien", "Berlin", "Salzburg", "Hamburg", "Augsburg"]
    register = [Entity(f"E{n}", town, types=("LOC",)) for n, town in enumerate(towns)]
    opening, choose = "Ich war gestern mit ihr auch noch in dem ", random.Random(0).choice

    def taught(kept):
        letters = []
        for number in range(12):
            town = choose(towns[:4])
            mention = Mention(len(opening), len(opening) + len(town + kept), "LOC")
            letters.append(Document(str(number), f"{opening}{town}er Theater.", (mention,)))
        tagger = retrain(letters, Tagger.shipped(), register=register).tagger
        return set(proposals(f"{opening}Augsburger Theater.", register, tagger))

    assert taught(kept="") == {"Augsburg"} and taught(kept="er") == {"Augsburger"}


def test_a_register_made_from_the_tagged_letters_does_not_give_their_names_away():
    def letter(id, *answers):
        return Document(id, "x", tuple(Mention(0, 1, answer=answer) for answer in answers))

    letters = [letter("a", "E1", "E2"), letter("b", "E1", "E3", "E4")]
    assert entries_known_before(REGISTER, letters) == REGISTER[:1]
    assert entries_known_before(REGISTER, letters[:1]) == REGISTER
