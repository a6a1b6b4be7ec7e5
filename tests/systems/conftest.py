import pytest

from linking.kb import KnowledgeBase, build
from linking.records import Entity

ENTITIES = [
    Entity("Q1", "Giovanni Amendola", types=("PER",), date="1882-04-15"),
    Entity("Q2", "Giorgio Amendola", types=("PER",), date="1907-11-21"),
    Entity("Q3", "Amendola", types=("LOC",)),
    Entity("Q4", "Roma", types=("LOC", "ORG"), date="-0753-04-21"),
    Entity("Q5", "Parigi", types=("LOC",), date="0052"),
    Entity("Q6", "Iliade", types=("WORK",)),
]


@pytest.fixture(scope="session")
def retrieval(tmp_path_factory):
    """The shipped encoder over a few entities, whose ids are made up."""
    from linking.dense.build import build_vectors
    from linking.dense.retriever import DenseRetriever
    from linking.systems.blocks import Retrieval

    kb = KnowledgeBase(tmp_path_factory.mktemp("kb"))
    build(kb.path, ENTITIES)
    build_vectors(kb)
    return Retrieval(kb, DenseRetriever(kb.path))
