"""Filling the knowledge base from live Wikidata.

Every reply is cached, so any call may raise RetryLater and be repeated at no extra cost.
"""

import re
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from linking.errors import DelicateError
from linking.kb import KnowledgeBase
from linking.kb.overlay import Change
from linking.records import Entity, parse_qid
from linking.sequences import chunks
from linking.wikidata import items as parsing
from linking.wikidata.cache import Cache
from linking.wikidata.classes import Classes, parents_of
from linking.wikidata.client import BATCH, Client, composed, statement_batches
from linking.wikidata.limiter import RetryLater
from linking.wikidata.lookups import SEARCH_SECONDS, CachedLookups, Name
from linking.wikidata.statements import Item, not_deprecated, part

PREFIX_HITS, WORD_HITS = 5, 10
"""How many items a search brings for a name in the texts."""
EDITOR_PREFIX_HITS, EDITOR_WORD_HITS = 7, 18
PENDING_SECONDS = 24 * 3600
"""How long a reply is kept for work that an outage has interrupted."""
IDENTIFIER_SECONDS = 30 * 24 * 3600
"""After this long, an identifier that no item had is looked up again."""
PATIENCE_SECONDS = 120
PROPERTIES = {"viaf": "P214", "gnd": "P227", "geonames": "P1566"}

_IDENTIFIER = re.compile(r"[0-9][0-9X-]{0,21}")
_ABBREVIATION = re.compile(r"\w+\.")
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
    def __init__(
        self,
        kb: KnowledgeBase,
        language: str,
        cache: Cache,
        client: Client,
        record: Callable[[list[Change]], None],
    ) -> None:
        """`record` puts changes into `kb`, and into every other copy of it."""
        super().__init__(kb, language, cache)
        self.client, self._record = client, record
        self._classes = Classes(self._parents)

    def speaking(self, language: str) -> "Fetcher":
        return Fetcher(self.kb, language, self.cache, self.client, self._record)

    def fetch_names(
        self, names: Mapping[str, Name], arrived: Callable[[Sequence[str]], object]
    ) -> None:
        """Fetch the candidates for names, and call `arrived` with their keys as they come.

        Fifty titles cost one request and a search costs one, so titles are tried first.
        """
        self.fetch(self._titled({name.title for name in names.values()} - {""}))
        left = self.unanswered(names)
        arrived([key for key in names if key not in left])
        lacking: dict[str, list[str]] = {}
        for number, (key, name) in enumerate(left.items(), 1):
            lacking[key] = self._lacking(self._candidates(name.spelling))
            ids = list(dict.fromkeys(id for some in lacking.values() for id in some))
            if len(ids) >= BATCH or number == len(left):
                fetched = ids if number == len(left) else ids[:BATCH]
                self.fetch(fetched)
                lacking = {k: [id for id in v if id not in fetched] for k, v in lacking.items()}
                complete = [key for key, some in lacking.items() if not some]
                arrived(complete)
                self.cache.put(f"names {self.language}", dict.fromkeys(complete, True))
                lacking = {key: some for key, some in lacking.items() if some}

    def search(self, query: str, page: int = 0) -> None:
        """Fetch a pasted QID or a page of hits, and note them with whether more pages follow."""
        if qid := parse_qid(query):
            ids, more = [qid], False
            self._store(self._download(ids))
        else:
            offset = page * EDITOR_WORD_HITS
            ids = [] if page else self._hits(self.client.by_prefix, query, EDITOR_PREFIX_HITS)
            worded = self._hits(self.client.by_words, query, EDITOR_WORD_HITS, offset)
            ids, more = ids + worded, len(worded) == EDITOR_WORD_HITS
            self.fetch(ids)
        found = self.kb.get(ids)
        present = list(dict.fromkeys(found[id].id for id in ids if id in found))
        self.cache.put("editor", {self._search_key(query, page): [present, more]}, SEARCH_SECONDS)

    def fetch(self, ids: Iterable[str]) -> None:
        """Add the items that the knowledge base does not hold in this language."""
        for batch in chunks(self._lacking(ids), BATCH):
            self._store(self._download(batch))

    def resolve(self, identifiers: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
        """The QID for each pair of scheme and value that exactly one item has."""
        wanted = {
            f"{PROPERTIES[scheme]}={value.upper()}": (scheme, value)
            for scheme, value in identifiers
            if _IDENTIFIER.fullmatch(value.upper())
        }
        known = self.cache.get("identifiers", wanted)
        unknown = [statement for statement in wanted if statement not in known]
        ids = [
            id
            for batch in statement_batches(unknown)
            for id in self._remembered(
                "statements", batch, partial(self.client.by_statements, batch)
            )
        ]
        items = self._download(list(dict.fromkeys(ids)))
        found = {s: sorted({i["id"] for i in items.values() if _has(i, s)}) for s in unknown}
        self._store(items)
        self.cache.put("identifiers", found, IDENTIFIER_SECONDS)
        known |= found
        return {wanted[statement]: ids[0] for statement, ids in known.items() if len(ids) == 1}

    def refresh(self, ids: Sequence[str]) -> None:
        """Tell the knowledge base which of up to BATCH items were merged, deleted or restored."""
        items = self._items("states", ids, "info", dict, SEARCH_SECONDS)
        whole = [id for id, item in items.items() if item["id"] == id and "missing" not in item]
        restored = [*self.kb.deletions(whole), *self.kb.redirects(whole)]
        self._store(self._download(restored))
        self.fetch(item["id"] for id, item in items.items() if item["id"] != id)
        self._record(_merges_and_deletions(items))
        self.cache.drop("states", ids)

    def _titled(self, titles: Collection[str]) -> list[str]:
        """The QIDs of those titles that have an article in the language's Wikipedia."""
        shelf, site = f"titles {self.language}", parsing.wikipedia_of(self.language)
        known = self.cache.get(shelf, titles)
        while unknown := sorted(set(titles) - known.keys()):
            known |= (found := self.client.by_titles(unknown, site))
            self.cache.put(shelf, found)
        return sorted(filter(None, known.values()))

    def _candidates(self, name: str) -> list[str]:
        """One search: by prefix if the name is cut short, otherwise by its whole words."""
        if name.rstrip().endswith("."):
            return self._hits(self.client.by_prefix, name, PREFIX_HITS)
        return self._hits(self.client.by_words, _ABBREVIATION.sub(" ", name), WORD_HITS)

    def _hits(self, search: Callable[..., list[str]], name: str, *paging: int) -> list[str]:
        key = f"{self.language} {paging} {composed(name).lower()}"
        return self._remembered(search.__name__, key, partial(search, name, self.language, *paging))

    def _remembered(self, shelf: str, key: str, ask: Callable[[], T]) -> T:
        if not (found := self.cache.get(shelf, [key])):
            found = {key: ask()}
            self.cache.put(shelf, found, SEARCH_SECONDS)
        return found[key]

    def _lacking(self, ids: Iterable[str]) -> list[str]:
        wanted = list(dict.fromkeys(ids))
        held = set(self.cache.get(f"items {self.language}", wanted))
        if self.kb.state().language == self.language:
            held |= self.kb.base_rows(wanted).keys()
        return [id for id in wanted if id not in held]

    def _items(
        self,
        shelf: str,
        ids: Collection[str],
        props: str,
        keep: Callable[[Item], Any],
        seconds: float | None = PENDING_SECONDS,
        languages: str = "",
    ) -> dict[str, Any]:
        """What `keep` takes from each item, in as many requests as Wikidata needs."""
        known = self.cache.get(shelf, ids)
        while absent := [id for id in ids if id not in known]:
            items = self.client.items(absent, props, languages)
            known |= (found := {id: keep(item) for id, item in items.items()})
            self.cache.put(shelf, found, seconds)
        return {id: known[id] for id in ids}

    def _download(self, ids: Sequence[str]) -> dict[str, Item]:
        """Fetch records, and cache them until `_store`, which may need further requests."""
        keep = partial(parsing.trimmed, language=self.language, also=PROPERTIES.values())
        languages = "|".join(parsing.languages_for(self.language))
        items = self._items(f"waiting {self.language}", ids, _PROPS, keep, languages=languages)
        # An item without a label in our languages takes one in any language.
        nameless = [id for id, i in items.items() if "missing" not in i and not i.get("labels")]
        for id, item in self._items("labels", nameless, "labels", dict).items():
            items[id] |= {"labels": item.get("labels")}
        return items

    def _store(self, items: dict[str, Item]) -> None:
        named = [item for item in items.values() if not parsing.is_wiki_page(item)]
        self._classes.load(id for item in named for id in parsing.classes_of(item))
        parsed = (parsing.parse_item(item, self.language, self._classes) for item in named)
        entities = [entity for entity in parsed if entity]
        earlier = self.kb.get(entity.id for entity in entities)
        added = [Change(e.id, _joined(earlier.get(e.id), e)) for e in entities]
        self._record(added + _merges_and_deletions(items))
        held = [*items, *(entity.id for entity in entities)]
        self.cache.put(f"items {self.language}", dict.fromkeys(held, True))
        self.cache.drop(f"waiting {self.language}", items)

    def _parents(self, ids: Collection[str]) -> dict[str, list[str]]:
        return self._items("parents", ids, "claims", parents_of, seconds=None)


def _merges_and_deletions(items: Mapping[str, Item]) -> list[Change]:
    return [
        Change(id) if "missing" in item else Change(id, target=item["id"])
        for id, item in items.items()
        if "missing" in item or item["id"] != id
    ]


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
