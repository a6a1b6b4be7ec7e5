import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linking.detection import detectors
from linking.detection.detectors import detect, load_detector
from linking.detection.setting import Choice, parse_setting
from linking.errors import DelicateError
from linking.kb import KnowledgeBase
from linking.records import TYPES, Document, Mention

LETTER = "Ieri sono partito da Milano con Vincenzo Monti, e domani sarò a Firenze. "


def found(text, mentions=(), known=None, kb=None):
    document = Document("d", text, mentions)
    (names,) = detect(load_detector(), [document], known, kb)
    return [(document.surface(name), name.type) for name in names]


def test_the_shipped_tagger_needs_no_knowledge_base(tmp_path):
    expected = [("Milano", "LOC"), ("Vincenzo Monti", "PER"), ("Firenze", "LOC")]
    assert found(LETTER) == found(LETTER, kb=KnowledgeBase(tmp_path)) == expected


def test_a_name_may_open_a_sentence_or_follow_a_greeting():
    text = "Caro Giordani, eccomi. Manzoni scrive da Milano."
    assert [surface for surface, _ in found(text)] == ["Giordani", "Manzoni", "Milano"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("We sailed to Lisbon, where I met Charles Lyell.", ["Lisbon", "Charles Lyell"]),
        ("Il est parti de Paris avec Jean Calas.", ["Paris", "Jean Calas"]),
        (
            "Ich ging mit dem Hund nach Berlin und las die Zeitung, die mir Karl Ritter gab.",
            ["Berlin", "Karl Ritter"],
        ),
    ],
)
def test_other_languages(text, names):
    assert [surface for surface, _ in found(text)] == names


def test_case_8_a_known_name_is_no_part_of_a_longer_word():
    text = "Roma, Romagna, Romania, aRoma, Roma\u0301, Roma2 e d'Roma"
    (names,) = detect(load_detector(), [Document("d", text)], {"Roma": "WORK"})
    assert [(m.start, m.end) for m in names if m.type == "WORK"] == [
        (0, 4),
        (len(text) - 4, len(text)),
    ]


def test_a_known_name_is_found_across_other_spaces_and_apostrophes():
    known = {"Fiore d'inverno e sale": "WORK", "egli": "PER", "M.": "PER"}
    assert found("così egli ama Fiore  d’inverno e\u00a0sale", known=known) == [
        ("Fiore  d’inverno e\u00a0sale", "WORK")
    ]


def test_a_known_name_is_found_with_a_combining_accent_and_across_a_wrapped_line():
    text = "e poi si parlò a lungo di quel che si dice in Mu\u0308llers\nfreundlichem buch"
    assert found(text, known={"Müllers\nfreundlichem buch": "WORK"}) == [(text[46:], "WORK")]


def test_a_longer_name_beats_a_known_part_of_it():
    assert ("Vincenzo Monti", "PER") in found(LETTER, known={"Monti": "LOC"})


def test_only_missed_names_are_proposed_in_a_tagged_document():
    tagged = Mention(LETTER.index("Milano"), LETTER.index(" con"), "LOC")
    assert found(LETTER, (tagged,)) == [("Vincenzo Monti", "PER"), ("Firenze", "LOC")]


def test_nothing_is_proposed_in_a_part_that_is_not_annotated():
    document = Document("d", LETTER * 2, skipped=((0, len(LETTER)),))
    (names,) = detect(load_detector(), [document], {"Milano": "LOC"})
    assert [name.start >= len(LETTER) for name in names] == [True] * 3


def test_a_name_goes_on_over_a_wrapped_line_and_ends_at_a_paragraph():
    opening = "Ieri sera abbiamo parlato a lungo, in casa, di Galileo"
    assert found(f"{opening}\nGalilei e del suo processo.") == [("Galileo\nGalilei", "PER")]
    assert found(f"{opening}\n\nFirenze, 3 maggio") == [("Galileo", "PER"), ("Firenze", "LOC")]


def test_a_long_document_is_read_to_its_end():
    assert found(LETTER * 500) == found(LETTER) * 500


def test_documents_do_not_run_into_each_other(monkeypatch):
    texts = [LETTER, "", "scrisse a Vincenzo", "Monti a Roma", "\n"]
    documents = [Document(str(number), text) for number, text in enumerate(texts)]
    together = detect(load_detector(), documents)
    monkeypatch.setattr(detectors, "BATCH_CHARACTERS", 1)
    assert detect(load_detector(), documents) == together
    assert detect(load_detector(), []) == []


PIECES = [
    "Roma",
    "Monti",
    "𝔄",
    "😀",
    "Mu\u0308ller",
    "di",
    " ",
    " ",
    "\n",
    ".",
    "’",
    "\0",
    "Ὅμηρος",
]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.integers(0, 20))
def test_names_are_ordered_apart_and_within_the_text(text, start):
    had = (Mention(start, start + 3),) if start + 3 <= len(text) else ()
    (names,) = detect(load_detector(), [Document("d", text, had)], {"Mu\u0308ller": "PER"})
    assert list(names) == sorted(names, key=lambda name: name.start)
    spans = sorted((m.start, m.end) for m in (*had, *names))
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    assert edges == sorted(edges)
    for name in names:
        surface = text[name.start : name.end]
        assert name.type in TYPES and surface == surface.strip() and any(map(str.isalpha, surface))


def test_the_setting():
    assert parse_setting(" ") is None
    assert parse_setting(r"GLiNER: C:\models\one") == Choice("gliner", r"C:\models\one")
    for bad in ("dslim/bert-base-NER", "gliner:", "spacy:it"):
        with pytest.raises(DelicateError, match="is not a detector"):
            parse_setting(bad)


def test_gliners_prompts_and_threshold():
    choice = parse_setting('gliner:my models/one threshold=.7 ORG= ship="sailing vessel"')
    prompts = {"PER": "person", "LOC": "location", "WORK": "work", "ship": "sailing vessel"}
    assert choice == Choice("gliner", "my models/one", prompts, 0.7)
    published = parse_setting("gliner:models/gliner_all_b4_e4/")
    assert (published.prompts["WORK"], published.threshold) == ("opera", 0.9)
    for bad in ("threshold=9", "threshold=nan", "threshold=0.0", "PER=work"):
        with pytest.raises(DelicateError, match="GLiNER"):
            parse_setting(f"gliner:one {bad}")
