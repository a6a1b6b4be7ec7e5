"""This process's handle on the knowledge base."""

from functools import lru_cache
from pathlib import Path

from django.conf import settings

from linking.dense.state import VectorState, vector_state
from linking.kb import KnowledgeBase


@lru_cache(maxsize=1)
def _open(path: Path) -> KnowledgeBase:
    return KnowledgeBase(path)


def knowledge_base() -> KnowledgeBase:
    return _open(settings.DELICATE_KB)


def vectors() -> VectorState:
    return vector_state(knowledge_base(), settings.DELICATE_ENCODER)
