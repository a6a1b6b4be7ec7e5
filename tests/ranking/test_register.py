"""An edition's register as a source of candidates and evidence, under the shipped model."""

from dataclasses import replace

import pytest

from linking.candidates import register as registers
from linking.candidates.headings import expanded
from linking.candidates.memory import Memory
from linking.kb import KnowledgeBase
from linking.linker import Linker
from linking.ranking.model import Model
from linking.records import Entity
from linking.training.retraining import train


def entry(id, label, kind="PER", **more):
    return Entity(id, label, types=(kind,), **more)


REGISTER = [
    entry("E1", "Brandner, Konrad, 1770-1840"),
    entry("E2", "Brandner, Ottilie (née Lenz), 1775-1850"),
    entry("E3", "Holzapfel, Konrad"),
    entry("E4", "Wendling, Theodor, Baron von"),
    entry("E5", "Ebersbach (Sachsen)", "LOC"),
    entry("E6", "Ebersberg", "LOC"),
    entry("E7", "Der stille Garten. Erzählung in Briefen", "WORK"),
    entry("E8", "Seeschwalbe", "ship"),
    entry("E9", "Seeschwalbe", "LOC"),
]


@pytest.fixture
def offered(linker, text):
    def ids(marked, memory, model=None, **more):
        document = text(marked, **more)
        found = linker.suggest([document], memory, model or Model.base())
        return [c.entity.id for c in found[document.id, len(document.mentions) - 1].candidates]

    return ids


@pytest.mark.parametrize(
    ("heading", "names", "dates"),
    [
        ("Voltaire, 1694-1778", ["Voltaire"], ("1694", "1778")),
        ("Moser, Anna (1769–1859)", ["Anna Moser"], ("1769", "1859")),
        ("Moser, Anna, 1756?-1816", ["Anna Moser"], ("1756", "1816")),
        ("Moser, Anna, -1858", ["Anna Moser"], (None, "1858")),
        ("Moser, Anna, ca. 1762-", ["Anna Moser"], ("1762", None)),
        ("Moser, Anna, active 1790", ["Anna Moser"], (None, None)),
        ("Pindar, 518-438 BC", ["Pindar"], ("-0518", "-0438")),
        ("Anna Moser-Lenz", ["Anna Moser-Lenz"], (None, None)),
        ("Lenz, Anna, Gräfin", ["Anna Lenz", "Gräfin Lenz", "Anna Gräfin Lenz"], (None, None)),
        ("?", ["?"], (None, None)),
    ],
)
def test_a_heading_gives_names_and_dates(heading, names, dates):
    read = expanded(entry("E1", heading))
    assert ([read.label, *read.aliases], (read.date, read.end_date)) == (names, dates)


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("[Konrad Holzapfels|PER] Brief", "E3"),
        ("[Frau Brandner|PER] kam", "E2"),
        ("[Herr Brandner|PER] kam", "E1"),
        ("[O. Brandner|PER] kam", "E2"),
        ("[Baron Wendling|PER] kam", "E4"),
        ("nach [Ebersbach|LOC]", "E5"),
        ("nach [Ebersbach|PER]", "E5"),
        ("im [stillen Garten|WORK]", "E7"),
        ("die [Seeschwalbe|ship] lief aus", "E8"),
    ],
)
def test_an_unused_entry_beats_used_ones_of_a_like_name(offered, text, marked, expected):
    used = [text(f"{n}: [Konrad|PER|E1] in [Ebersberg|LOC|E6].", str(n)) for n in range(6)]
    assert offered(marked, Memory(used, REGISTER))[0] == expected


@pytest.mark.parametrize("qid", ["Q50001", ""])
def test_an_entry_and_its_twin_are_one_candidate(offered, qid):
    memory = Memory(register=[entry("E1", "Monti, Vincenzo, 1754-1828", qid=qid)])
    ids = offered("Ho letto il [Monti|PER].", memory)
    assert ids[0] == "E1"
    assert "Q50001" not in ids


def test_a_description_that_twins_share_is_given_once(linker, text):
    rome = entry("E1", "Roma", "LOC", qid="Q220", description="capital of Italy")
    found = linker.suggest([text("A [Roma|LOC].")], Memory(register=[rome]), Model.base())
    assert found["letter", 0].candidates[0].entity.description == "capital of Italy"


def test_an_entry_is_found_by_its_twins_other_names(offered):
    assert offered("To [Rome|LOC].", Memory(register=[entry("E1", "Roma", "LOC")]))[0] == "E1"


@pytest.mark.parametrize("other", [{"date": "1801"}, {"not_in_wikidata": True}])
def test_a_namesake_is_no_twin(offered, other):
    memory = Memory(register=[entry("E1", "Vincenzo Monti", **other)])
    assert {"E1", "Q50001"} <= set(offered("Scrive [Vincenzo Monti|PER].", memory))


@pytest.mark.parametrize(("addressee", "expected"), [("E1", "E1"), ("E3", "E3")])
def test_a_forename_means_the_addressee(offered, addressee, expected):
    people = {"correspondents": ("E4", addressee), "senders": ("E4",)}
    assert offered("Lieber [Konrad|PER],", Memory(register=REGISTER), **people)[0] == expected


@pytest.mark.parametrize(("sender", "expected"), [("E1", "E20"), ("E3", "E21")])
def test_a_word_of_kinship_follows_the_senders_relations(offered, sender, expected):
    mothers = [
        entry("E20", "Lenz, Maria", description="Mutter von Konrad", relations=(("", "E1"),)),
        entry("E21", "Roth, Anna", relations=(("Mutter", "E3"),)),
    ]
    people = {"correspondents": (sender, "E4"), "senders": (sender,)}
    memory = Memory(register=REGISTER + mothers)
    assert offered("Der Tod [meiner Mutter|PER]", memory, **people)[0] == expected


@pytest.mark.parametrize("recent", [500, 0])
def test_the_index_follows_changed_entries(offered, monkeypatch, recent):
    monkeypatch.setattr(registers, "_RECENT", recent)
    memory = Memory(register=REGISTER)
    assert offered("[Holzapfel|PER]", memory)[0] == "E3"
    memory.register.add([entry("E3", "Birnbaum, Konrad"), entry("E30", "Holzapfel, Jakob")])
    assert offered("[Holzapfel|PER]", memory)[0] == "E30"
    assert offered("[Birnbaum|PER]", memory)[0] == "E3"


@pytest.mark.parametrize("born", [1290, 1510, 1730, 1860])
@pytest.mark.parametrize("listed", [False, True])
def test_one_decision_does_not_outweigh_the_date(tmp_path, text, born, listed):
    people = [
        entry(
            f"{'E' if listed else 'Q'}{80_001 + n}",
            f"{name} Tornabelli",
            date=str(year),
            end_date=str(year + 60),
        )
        for n, (name, year) in enumerate([("Ugo", born), ("Remo", born + 100)])
    ]
    kb = KnowledgeBase(tmp_path / "kb")
    kb.add([] if listed else people)
    for chosen, other in people, people[::-1]:
        then, now = (str(int(person.date) + 45) for person in (chosen, other))
        earlier = text(f"Ieri venne [Tornabelli|PER|{chosen.id}].", "earlier", date=then)
        memory = Memory([earlier], people if listed else ())
        for date, expected in (now, other), (then, chosen):
            asked = text("Oggi parla [Tornabelli|PER].", date=date)
            found = Linker(kb).suggest([asked], memory, Model.base())["letter", 0]
            assert found.candidates[0].entity.id == expected.id


def test_a_living_namesake_takes_over_soon(offered, text):
    people = [
        entry("E1", "Ashcombe, Thomas, 1748-1809"),
        entry("E2", "Ashcombe, Thomas, 1783-1860"),
    ]
    memory = Memory([text("With [Thomas Ashcombe|PER|E1].", "earlier", date="1808")], people)
    assert offered("Here is [Thomas Ashcombe|PER].", memory, date="1821")[0] == "E2"


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize("count", [4, 40])
def test_links_to_entries_that_nobody_has_looked_up_do_wikidata_no_harm(
    linker, text, listed, count
):
    names = [
        f"{a}{b}"
        for a in ("Zanz", "Brig", "Pepp", "Mald", "Tosc")
        for b in ("otti", "ardi", "ucci", "oni")
    ]
    register = [entry(f"E{n}", f"Carlo {name}", listed=listed) for n, name in enumerate(names)]
    # The cousin bears a poet's surname, and half of the others come up only once.
    register.append(entry("E99", "Ninetta Verri", listed=listed))
    letters = []
    for n in range(count):
        once = entry(f"E{100 + n}", f"Rosa {names[n % 20]}{'ns'[n // 20]}e", listed=listed)
        register.append(once)
        tags = [f"[{names[(n + k) % 20]}|PER|E{(n + k) % 20}]" for k in range(17)]
        marked = f"Lettera {n}: {', '.join(tags)}, [Verri|PER|E99] e [{once.label}|PER|{once.id}]."
        letters.append(text(marked, str(n), correspondents=("E0", "E1"), senders=("E0",)))
    trained = train(linker, letters, register, Model.base())
    asked = replace(text("Leggo [Cicerone|PER] a [Parigi|LOC]."), correspondents=("E0", "E1"))
    memory = Memory(letters, register)
    before, after = (linker.suggest([asked], memory, m) for m in (Model.base(), trained.model))
    for key, item in zip(before, ("Q1541", "Q90"), strict=True):
        was, now = before[key].candidates[0], after[key].candidates[0]
        assert was.entity.id == now.entity.id == item
        assert now.probability > was.probability - 0.15 > 0.4
