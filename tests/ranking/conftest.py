import re

import pytest

from linking.kb import KnowledgeBase
from linking.linker import Linker
from linking.records import Document, Entity, Mention, Office

PER, LOC, ORG, WORK = (("PER",), ("LOC",), ("ORG",), ("WORK",))
TERMS = Office("Q80000", "1948-05-12", "1955-05-11"), Office("Q80000", "1955-05-11", "1962-05-11")
# Real names, under numbers that stand for nothing outside these tests.
ENTITIES = [
    Entity("Q38", "Italia", ("Italy",), "country in Europe", LOC, "1946-06-18", sitelinks=400),
    Entity("Q220", "Roma", ("Rome",), "capital of Italy", LOC, "-0753", sitelinks=300),
    Entity("Q218", "Romania", (), "country in Europe", LOC, "1859", sitelinks=300),
    Entity("Q90", "Parigi", ("Paris",), "capital of France", LOC, sitelinks=350),
    Entity("Q1541", "Marco Tullio Cicerone", ("Cicerone",), "Roman orator", PER, "-0106", "-0043"),
    Entity("Q50001", "Vincenzo Monti", (), "Italian poet", PER, "1754", "1828", 30),
    Entity("Q50002", "Mario Monti", (), "Italian economist", PER, "1943", None, 30),
    Entity("Q60001", "Pietro Verri", (), "Italian writer", PER, "1728", "1797", 20),
    Entity("Q60002", "Alessandro Verri", (), "Italian writer", PER, "1741", "1816", 20),
    Entity("Q70001", "Democrazia Cristiana", (), "Italian party", ORG, "1943", "1994"),
    Entity("Q80000", "Presidente della Repubblica", (), "head of state"),
    Entity("Q80001", "Luigi Einaudi", types=PER, date="1874", offices=TERMS[:1]),
    Entity("Q80002", "Giovanni Gronchi", types=PER, date="1887", offices=TERMS[1:]),
    Entity("Q90001", "Egidio Forcellini", (), "Italian philologist", PER, "1688", "1768"),
    Entity("Q90002", "Totius Latinitatis Lexicon", types=WORK, date="1771", authors=("Q90001",)),
]


@pytest.fixture(scope="session")
def small_kb(tmp_path_factory):
    kb = KnowledgeBase(tmp_path_factory.mktemp("small-kb"))
    kb.add(ENTITIES)
    return kb


@pytest.fixture
def linker(small_kb):
    return Linker(small_kb)


@pytest.fixture(scope="session")
def text():
    """Makes a document from "A [Roma|LOC] o a [Parigi|LOC|Q90]"."""

    def make(marked, id="letter", date="1821", action=None, **more):
        plain, mentions = "", []
        for index, piece in enumerate(re.split(r"\[(.*?)\]", marked)):
            if index % 2:
                piece, kind, *answer = piece.split("|")
                span = len(plain), len(plain) + len(piece)
                mentions.append(Mention(*span, kind, *answer, action=action))
            plain += piece
        return Document(id, plain, tuple(mentions), date, **more)

    return make
