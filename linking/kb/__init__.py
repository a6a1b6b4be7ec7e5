"""The knowledge base: entities on disk, and the ways of finding them by name."""

from linking.kb.building import build
from linking.kb.matching import Match, NameMatcher
from linking.kb.store import KnowledgeBase, State

__all__ = ["KnowledgeBase", "Match", "NameMatcher", "State", "build"]
