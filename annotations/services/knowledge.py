"""This process's handle on the knowledge base."""

from functools import cache
from pathlib import Path

from django.conf import settings

from linking.kb import KnowledgeBase


@cache
def _open(path: Path) -> KnowledgeBase:
    return KnowledgeBase(path)


def knowledge_base() -> KnowledgeBase:
    return _open(settings.DELICATE_KB)
