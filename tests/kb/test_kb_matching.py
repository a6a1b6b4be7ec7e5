import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linking.kb import NameMatcher
from linking.kb.index import TYPE_BITS
from linking.records import Entity

NAMES = {
    "PER": [
        "Vincenzo Monti",
        "Gaius Iulius Caesar",
        "Egidio Forcellini",
        "Arturo Carlo Jemolo",
        "Anton Chekhov",
        "Flavius Sosipater Charisius",
        "Silius Italicus",
        "Johann Wolfgang von Goethe",
        "Johannes Müller",
        "Du Cange",
        "Marcus Tullius Cicero",
    ],
    "LOC": ["Monti Sibillini", "Köln", "Recanati", "Thüringen"],
    "ORG": [
        "Democrazia Cristiana",
        "Organizzazione delle Nazioni Unite",
        "Federazione universitaria cattolica italiana",
        "Camera dei deputati",
        "UTET",
    ],
    "WORK": ["Gerusalemme liberata", "Allgemeine Literatur-Zeitung"],
}
MATCHER = NameMatcher(Entity(n, n, types=(type,)) for type, names in NAMES.items() for n in names)


def ranked(matcher, surface, type=""):
    return [match.id for match in matcher.match([(surface, type)])[0]]


@pytest.mark.parametrize(
    ("surface", "type", "expected", "channel"),
    [
        ("KOLN", "", "Köln", "exact"),
        ("Ducange", "", "Du Cange", "exact"),
        ("Monti", "PER", "Vincenzo Monti", "surname"),
        ("Monti", "LOC", "Monti Sibillini", "words"),
        ("A.C. Jemolo", "PER", "Arturo Carlo Jemolo", "surname"),
        ("il conte Goethe", "PER", "Johann Wolfgang von Goethe", "surname"),
        ("Iul. Caes.", "PER", "Gaius Iulius Caesar", "abbreviation"),
        ("Forc.", "PER", "Egidio Forcellini", "abbreviation"),
        ("Allg. Lit. Zeit.", "WORK", "Allgemeine Literatur-Zeitung", "abbreviation"),
        ("D.C.", "ORG", "Democrazia Cristiana", "acronym"),
        ("ONU", "ORG", "Organizzazione delle Nazioni Unite", "acronym"),
        ("Fuci", "ORG", "Federazione universitaria cattolica italiana", "acronym"),
        ("Unione Tipografica Editrice Torinese", "ORG", "UTET", "acronym"),
        ("Carisio", "PER", "Flavius Sosipater Charisius", "words"),
        ("Silio", "PER", "Silius Italicus", "words"),
        ("Ciceronem", "PER", "Marcus Tullius Cicero", "words"),
        ("Göthes", "PER", "Johann Wolfgang von Goethe", "words"),
        ("Mueller", "PER", "Johannes Müller", "words"),
        ("Carnera dei Deputati", "ORG", "Camera dei deputati", "trigram"),
        ("Gierusalemme Liberata", "WORK", "Gerusalemme liberata", "trigram"),
    ],
)
def test_a_name_is_found_as_old_texts_write_it(surface, type, expected, channel):
    best = MATCHER.match([(surface, type)])[0][0]
    assert best.id == expected
    assert getattr(best, channel) > 0.5


def test_type_and_fame_order_namesakes_and_exclude_none():
    matcher = NameMatcher(
        [
            Entity("work", "Roma", types=("WORK",), sitelinks=5),
            Entity("untyped", "Roma", sitelinks=5),
            Entity("village", "Roma", types=("LOC",), sitelinks=5),
            Entity("city", "Roma", types=("LOC", "ORG"), sitelinks=200),
        ]
    )
    assert ranked(matcher, "Roma", "LOC") == ["city", "village", "untyped", "work"]
    assert ranked(matcher, "Roma", "ORG")[:2] == ["city", "untyped"]
    assert matcher.namesakes("ROMA") == 4
    types, _ = matcher.named(["roma", "milano"])["roma"]
    assert types == TYPE_BITS["LOC"] | TYPE_BITS["ORG"]


def test_link_texts_are_names_with_a_share_but_make_no_namesake():
    matcher = NameMatcher(
        [
            Entity("rare", "Certaldo", link_texts=(("Certaldese", 1),)),
            Entity("usual", "Giovanni Boccaccio", link_texts=(("certaldese", 3),)),
        ]
    )
    matches = matcher.match([("Certaldese", "")])[0]
    assert [(m.id, m.link_share) for m in matches] == [("usual", 0.75), ("rare", 0.25)]
    assert matcher.namesakes("Certaldese") == 0
    assert matcher.named(["certaldese"]) == {}


def test_an_obscure_bearer_of_a_very_common_word_is_found():
    crowd = [Entity(f"a{n}", f"Giuseppe N{n}", sitelinks=50) for n in range(4000)]
    crowd += [Entity(f"b{n}", f"N{n} Rossi", sitelinks=50) for n in range(1000)]
    matcher = NameMatcher([*crowd, Entity("wanted", "Giuseppe Antonio Rossi", sitelinks=30)])
    assert ranked(matcher, "Giuseppe Rossi")[0] == "wanted"
    assert matcher.word_idf("giuseppe") < matcher.word_idf("antonio") < matcher.word_idf("unseen")


names = st.text(st.sampled_from("abhsAZé .-'1Жß\n\0漢"), max_size=30) | st.text(max_size=60)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(names, max_size=5), names)
def test_any_text_gives_distinct_ordered_matches_with_bounded_measures(labels, surface):
    matcher = NameMatcher(Entity(str(n), label, (surface,) * n) for n, label in enumerate(labels))
    for matches in matcher.match([(text, "PER") for text in (surface, *labels)]):
        assert len({match.id for match in matches}) == len(matches)
        assert matches == sorted(matches, key=lambda match: -match.score)
        assert all(0 <= measure <= 1 + 1e-6 for match in matches for measure in match[3:])
