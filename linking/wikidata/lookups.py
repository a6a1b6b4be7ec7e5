"""The cached results of Wikidata searches. Reading them never touches the network."""

from collections.abc import Iterable

from linking.kb import KnowledgeBase
from linking.records import parse_qid
from linking.text import fold
from linking.wikidata.cache import Cache

SEARCH_SECONDS = 600
"""How long an editor's search is remembered. Short, so that a newly created item is found."""


class CachedLookups:
    def __init__(self, kb: KnowledgeBase, language: str) -> None:
        self.kb, self.language = kb, language.lower()
        self.cache = Cache(kb.path)

    def unsearched(self, keys: Iterable[str]) -> list[str]:
        """The folded names that have not been searched yet, in the same order."""
        wanted = [key for key in dict.fromkeys(keys) if key]
        done = self.cache.get(f"names {self.language}", wanted)
        return [key for key in wanted if key not in done]

    def searched(self, query: str, page: int) -> tuple[list[str], bool] | None:
        """The result of `Fetcher.search`, if it is recent."""
        key = self._search_key(query, page)
        found = self.cache.get("editor", [key], SEARCH_SECONDS).get(key)
        return (found[0], found[1]) if found else None

    def _search_key(self, query: str, page: int) -> str:
        return f"{self.language} {page} {parse_qid(query) or fold(query)}"
