"""Filling the knowledge base from live Wikidata.

Every reply is cached, so any call may raise RetryLater and be repeated at no extra cost.
"""

import re
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from linking.errors import DelicateError
from linking.kb import KnowledgeBase
from linking.records import Entity, parse_qid
from linking.sequences import chunks
from linking.wikidata.classes import Classes, parents_of
from linking.wikidata.client import BATCH, Client
from linking.wikidata.items import classes_of, is_wiki_page, languages_for, parse_item
from linking.wikidata.limiter import RetryLater
from linking.wikidata.lookups import SEARCH_SECONDS, CachedLookups
from linking.wikidata.statements import Item, not_deprecated, part

PREFIX_HITS, WORD_HITS = 10, 20
"""How many items each kind of search brings for a name in the texts."""
IDENTIFIER_SECONDS = 30 * 24 * 3600
"""After this long, an identifier that no item had is looked up again."""
PATIENCE_SECONDS = 120
PROPERTIES = {"viaf": "P214", "gnd": "P227", "geonames": "P1566"}
STATEMENTS_PER_SEARCH = 10

_IDENTIFIER = re.compile(r"[0-9][0-9X-]{0,21}")
_PROPS = "labels|aliases|descriptions|claims|sitelinks"

T = TypeVar("T")


def with_retries(work: Callable[[], T]) -> T:
    """For commands: sleep through pauses and retry, but give up after a long outage."""
    waited = 0.0
    while True:
        try:
            return work()
        except RetryLater as wait:
            waited += wait.seconds if wait.trouble else 0
            if waited > PATIENCE_SECONDS:
                raise DelicateError(
                    f"{wait.trouble} What has arrived is kept, so run the command again later, or "
                    "go on without Wikidata after “delicate wikidata off”."
                ) from wait
            time.sleep(wait.seconds)


class Fetcher(CachedLookups):
    def __init__(self, kb: KnowledgeBase, language: str, client: Client) -> None:
        super().__init__(kb, language)
        self.client = client
        self._classes = Classes(self._parents)

    def fetch_names(self, names: dict[str, str], arrived: Callable[[], object]) -> None:
        """Fetch the candidates for names, given as {folded key: spelling}.

        The names count as searched only once `arrived` has returned.
        """
        self.fetch(
            id
            for key, name in names.items()
            for id in self._hits(f"{self.language} {key}", name, PREFIX_HITS, WORD_HITS)[0]
        )
        arrived()
        self.cache.put(f"names {self.language}", dict.fromkeys(names, True))

    def search(self, query: str, page: int = 0) -> None:
        """Fetch a pasted QID or a page of hits, and note them with whether more pages follow."""
        key = self._search_key(query, page)
        if qid := parse_qid(query):
            ids, more = [qid], False
        else:
            prefixed = 0 if page else PREFIX_HITS
            ids, more = self._hits(f"/{key}", query, prefixed, BATCH, page, SEARCH_SECONDS)
        self.fetch(ids, SEARCH_SECONDS if qid else None)
        found = self.kb.get(ids)
        present = dict.fromkeys(found[id].id for id in ids if id in found)
        self.cache.put("editor", {key: [list(present), more]})

    def fetch(self, ids: Iterable[str], max_age: float | None = None) -> None:
        """Add the items that the knowledge base does not hold in this language."""
        wanted = list(dict.fromkeys(ids))
        held = set(self.cache.get(f"items {self.language}", wanted, max_age))
        if self.kb.state().language == self.language:
            held |= self.kb.base_rows(wanted).keys()
        for batch in chunks([id for id in wanted if id not in held], BATCH):
            self._store(self._download(batch))

    def resolve(self, identifiers: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
        """The QID for each pair of scheme and value that exactly one item has."""
        wanted = {
            f"{PROPERTIES[scheme]}={value.upper()}": (scheme, value)
            for scheme, value in identifiers
            if _IDENTIFIER.fullmatch(value.upper())
        }
        known = self.cache.get("identifiers", wanted, IDENTIFIER_SECONDS)
        for batch in chunks([s for s in wanted if s not in known], STATEMENTS_PER_SEARCH):
            ids = self._remembered(
                "statements",
                "|".join(batch),
                SEARCH_SECONDS,
                partial(self.client.by_statements, batch),
            )
            items = self._download(ids)
            found = {s: sorted({i["id"] for i in items.values() if _has(i, s)}) for s in batch}
            self._store(items)
            self.cache.put("identifiers", found)
            known |= found
        return {wanted[statement]: ids[0] for statement, ids in known.items() if len(ids) == 1}

    def refresh(self, ids: Sequence[str]) -> None:
        """Tell the knowledge base which of up to BATCH items were merged, deleted or restored."""
        key = "|".join(ids)
        items = self._remembered(
            "fates", key, SEARCH_SECONDS, lambda: self.client.items(ids, "info")
        )
        whole = [id for id, item in items.items() if item["id"] == id and "missing" not in item]
        restored = [*self.kb.deletions(whole), *self.kb.redirects(whole)]
        for batch in chunks(restored, BATCH):
            self._store(self._download(batch))
        self.fetch(item["id"] for id, item in items.items() if item["id"] != id)
        self._note_merges_and_deletions(items)
        self.cache.drop("fates", [key])

    def _remembered(self, shelf: str, key: str, max_age: float | None, ask: Callable[[], T]) -> T:
        if not (found := self.cache.get(shelf, [key], max_age)):
            found = {key: ask()}
            self.cache.put(shelf, found)
        return found[key]

    def _hits(
        self,
        key: str,
        name: str,
        prefixed: int,
        worded: int,
        page: int = 0,
        max_age: float | None = None,
    ) -> tuple[list[str], bool]:
        """Prefix search finds abbreviations; only full-text search finds a bare surname."""
        by_prefix = partial(self.client.by_prefix, name, self.language, prefixed)
        by_words = partial(self.client.by_words, name, self.language, worded, page * worded)
        first = self._remembered("prefix", key, max_age, by_prefix) if prefixed else []
        second = self._remembered("words", key, max_age, by_words)
        return first + second, len(second) == worded

    def _download(self, ids: Sequence[str]) -> dict[str, Item]:
        """Fetch records, and cache them until `_store`, which may need further requests."""
        shelf = f"waiting {self.language}"
        items = self.cache.get(shelf, ids)
        if absent := [id for id in ids if id not in items]:
            items |= self.client.items(absent, _PROPS, "|".join(languages_for(self.language)))
            self.cache.put(shelf, items)
        # An item without a label in our languages takes one in any language.
        nameless = [
            id
            for id, item in items.items()
            if "missing" not in item and not item.get("labels") and "all labels" not in item
        ]
        if nameless:
            for id, item in self.client.items(nameless, "labels").items():
                items[id] |= {"labels": item.get("labels"), "all labels": True}
            self.cache.put(shelf, items)
        return items

    def _store(self, items: dict[str, Item]) -> None:
        named = [item for item in items.values() if not is_wiki_page(item)]
        self._classes.load(id for item in named for id in classes_of(item))
        parsed = (parse_item(item, self.language, self._classes) for item in named)
        entities = [entity for entity in parsed if entity]
        earlier = self.kb.get(entity.id for entity in entities)
        self.kb.add(_joined(earlier.get(entity.id), entity) for entity in entities)
        self._note_merges_and_deletions(items)
        held = [*items, *(entity.id for entity in entities)]
        self.cache.put(f"items {self.language}", dict.fromkeys(held, True))
        self.cache.drop(f"waiting {self.language}", items)

    def _note_merges_and_deletions(self, items: dict[str, Item]) -> None:
        self.kb.add_redirects({id: item["id"] for id, item in items.items()})
        self.kb.add_deletions(id for id, item in items.items() if "missing" in item)

    def _parents(self, ids: Collection[str]) -> dict[str, list[str]]:
        known = self.cache.get("parents", ids)
        for batch in chunks([id for id in ids if id not in known], BATCH):
            found = {
                id: parents_of(item) for id, item in self.client.items(batch, "claims").items()
            }
            self.cache.put("parents", found)
            known |= found
        return known


def _joined(earlier: Entity | None, fetched: Entity) -> Entity:
    """Combine an item fetched in two languages: keep the first label, add the new names."""
    if earlier is None or earlier.id != fetched.id:
        return fetched
    names = dict.fromkeys((*earlier.aliases, fetched.label, *fetched.aliases))
    return replace(
        fetched,
        label=earlier.label,
        aliases=tuple(name for name in names if name != earlier.label),
        description=earlier.description or fetched.description,
        link_texts=earlier.link_texts,
        lead=earlier.lead,
    )


def _has(item: Item, statement: str) -> bool:
    """Check a hit, because search also matches deprecated (wrong) identifiers."""
    property, _, value = statement.partition("=")
    snaks = (claim["mainsnak"] for claim in not_deprecated(item, property))
    return any(part(snak, "datavalue").get("value") == value for snak in snaks)
