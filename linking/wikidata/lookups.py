"""The cached results of Wikidata searches. Reading them never touches the network."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from linking.kb import KnowledgeBase
from linking.records import Document, Entity, parse_qid, year_of
from linking.text import fold
from linking.wikidata.cache import Cache
from linking.wikidata.client import composed
from linking.wikidata.languages import CODES

SEARCH_SECONDS = 600
"""How long an editor's search is remembered. Short, so that a newly created item is found."""
MAX_KEY, MAX_TITLE = 200, 100

_NOT_IN_TITLES = re.compile(r"[\x00-\x1f#<>\[\]_{|}]")


class Name(NamedTuple):
    """A distinct name, and what its mentions have in common."""

    spelling: str
    types: tuple[str, ...] = ()
    year: int | None = None
    """That of the earliest document which has it."""
    language: str = ""
    """That of most of its documents, if they say."""
    doubtful: bool = False
    """The linker has found no likely candidate among those that it has."""

    @property
    def title(self) -> str:
        """The Wikipedia article that may settle it, or "" if it has to be searched."""
        text = composed(self.spelling)
        if self.doubtful or len(text) > MAX_TITLE or _NOT_IN_TITLES.search(text):
            return ""
        # Without a type, one word says too little: "Monti" is an article on a part of Rome.
        return text[:1].upper() + text[1:] if self.types or " " in text else ""

    def fits(self, item: Entity) -> bool:
        began = year_of(item.date)
        in_time = began is None or self.year is None or began <= self.year
        return in_time and bool(item.types) and set(self.types) <= set(item.types)


class Use(NamedTuple):
    """Mentions that are alike."""

    surface: str
    type: str = ""
    language: str = ""
    year: int | None = None
    times: int = 1


def tally(uses: Iterable[Use]) -> dict[str, Name]:
    """Names by their folded keys, commonest first."""
    grouped: dict[str, list[Use]] = {}
    for use in uses:
        if key := fold(use.surface)[:MAX_KEY]:
            grouped.setdefault(key, []).append(use)
    order = sorted(grouped, key=lambda key: -sum(use.times for use in grouped[key]))
    return {key: _name(grouped[key]) for key in order}


def _name(uses: list[Use]) -> Name:
    commonest: Counter[tuple[str, str]] = Counter()
    for use in uses:
        commonest[use.surface, use.language] += use.times
    (spelling, language), _ = commonest.most_common(1)[0]
    types = tuple(sorted({use.type for use in uses if use.type}))
    year = min((use.year for use in uses if use.year is not None), default=None)
    return Name(spelling, types, year, language if language in CODES else "")


def names_in(documents: Iterable[Document]) -> dict[str, Name]:
    return tally(
        Use(d.surface(mention), mention.type, d.language, year_of(d.date_end or d.date))
        for d in documents
        for mention in d.mentions
    )


def by_language(names: Mapping[str, Name], default: str) -> dict[str, dict[str, Name]]:
    grouped: dict[str, dict[str, Name]] = {}
    for key, name in names.items():
        grouped.setdefault(name.language or default, {})[key] = name
    return grouped


class CachedLookups:
    def __init__(self, kb: KnowledgeBase, language: str, cache: Cache) -> None:
        self.kb, self.language, self.cache = kb, language.lower(), cache

    def unanswered(self, names: Mapping[str, Name]) -> dict[str, Name]:
        """Those that have neither been searched nor are the title of a fitting article."""
        done = self.cache.get(f"names {self.language}", names)
        left = {key: name for key, name in names.items() if key not in done}
        qids = self.cache.get(f"titles {self.language}", (name.title for name in left.values()))
        items = self.kb.get(filter(None, qids.values()))
        return {
            key: name
            for key, name in left.items()
            if not ((item := items.get(qids.get(name.title, ""))) and name.fits(item))
        }

    def searched(self, query: str, page: int) -> tuple[list[str], bool] | None:
        """The result of `Fetcher.search`, if it is recent."""
        key = self._search_key(query, page)
        found = self.cache.get("editor", [key]).get(key)
        return (found[0], found[1]) if found else None

    def _search_key(self, query: str, page: int) -> str:
        return f"{self.language} {page} {parse_qid(query) or fold(query)}"
