import random
import re
import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from annotations.formats.core.anchors import reanchor
from annotations.formats.documents import read

OLD = "Parigi è lontana da qui.\nScrivo a Parigi ogni mese dell'anno.\nDa Parigi nessuna risposta."


def spans(text, word="Parigi"):
    return [match.span() for match in re.finditer(word, text)]


def statuses(new, old=OLD):
    return [anchor.status for anchor in reanchor(old, new, spans(old))]


def test_a_paragraph_inserted_above_moves_each_name_to_its_own_place():
    new = "Parigi, il 3 maggio. Amo Parigi.\n" + OLD
    assert [a.span for a in reanchor(OLD, new, spans(OLD))] == spans(new)[2:]
    assert statuses(new) == ["moved"] * 3


def test_reordered_paragraphs_take_their_names_along():
    new = "\n".join(reversed(OLD.split("\n")))
    assert [a.span for a in reanchor(OLD, new, spans(OLD))] == spans(new)[::-1]


def test_a_deleted_name_vanishes():
    assert statuses(OLD.replace("Scrivo a Parigi ogni mese dell'anno.\n", "")) == [
        "same",
        "vanished",
        "moved",
    ]


def test_a_respelled_name_is_doubtful():
    new = OLD.replace("a Parigi ogni", "a Pariggi ogni")
    anchor = reanchor(OLD, new, spans(OLD))[1]
    assert (anchor.status, new[slice(*anchor.span)]) == ("doubtful", "Pariggi")


def test_a_name_that_became_part_of_a_longer_word_is_doubtful():
    assert statuses(OLD.replace("a Parigi ogni", "a Parigino ogni"))[1] == "doubtful"


def test_a_name_in_a_rewritten_passage_is_doubtful():
    new = OLD.replace(
        "Scrivo a Parigi ogni mese dell'anno", "Il figlio di Priamo, Parigi, rapì Elena"
    )
    assert statuses(new) == ["same", "doubtful", "moved"]


def test_one_of_two_identical_lines_is_never_chosen_silently():
    line = "Tanti saluti da Parigi a tutti voi.\n"
    assert set(statuses(f"Caro padre,\n{line}Addio.", f"Caro padre,\n{line}{line}Addio.")) <= {
        "doubtful",
        "vanished",
    }


def test_corrections_to_a_real_text_never_misplace_a_name(samples):
    reading = read(samples["evt-edss__A01.xml"], "a.xml")
    old, rng = reading.text, random.Random(1)
    olds = [(name.start, name.end) for name in reading.names]
    inside = {at for start, end in olds for at in range(start - 1, end + 1)}
    places = sorted(rng.sample([at for at in range(len(old)) if at not in inside], 200))
    new = "".join(old[a:b] + "x" for a, b in zip([0, *places], [*places, len(old)], strict=True))
    sure = 0
    for (start, end), anchor in zip(olds, reanchor(old, new, olds), strict=True):
        shift = sum(at <= start for at in places)
        if anchor.status in ("same", "moved"):
            assert anchor.span == (start + shift, end + shift)
            sure += 1
    assert sure > 0.97 * len(olds)


SPELLINGS = [
    lambda text: text,
    lambda text: unicodedata.normalize("NFD", text),
    lambda text: re.sub(r"(?<=[lc])(?=\w)", "\xad", text),
]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.sampled_from(["Forlì", "Niccolò", "è", "da", "Müller"]), min_size=1, max_size=12),
    st.sampled_from(SPELLINGS),
    st.sampled_from(SPELLINGS),
)
def test_accents_stored_otherwise_and_soft_hyphens_move_no_name(words, before, after):
    old, new = before(" ".join(words)), after(" ".join(words))
    olds, news = ([word.span() for word in re.finditer(r"\S+", text)] for text in (old, new))
    anchors = reanchor(old, new, olds)
    assert [anchor.span for anchor in anchors] == news
    assert {anchor.status for anchor in anchors} <= {"same", "moved"}
