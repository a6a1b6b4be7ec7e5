"""The questions that we put to Wikidata's action API."""

import re
import unicodedata
from collections.abc import Sequence
from textwrap import wrap
from typing import Any
from urllib.parse import quote

from linking.records import is_qid
from linking.wikidata import transport
from linking.wikidata.limiter import RetryLater
from linking.wikidata.statements import Item, part
from linking.wikidata.transport import RequestRefused, TooSlow, Transport

BATCH = 50
"""The most items that one request may ask for, and the most hits that it may return."""
MAX_QUERY = 180
"""Search refuses more than 300 characters, and our filters take some."""
MAX_TITLES_BYTES = 6000
"""An address may have about 8,000."""
LAST_ITEM = 2**31 - 1
"""A higher number is malformed to Wikibase, and would fail the whole request."""

# Scholarly articles, disambiguation pages, categories and family names crowd out the real bearers.
_NOT_NAMED = " ".join(
    f"-haswbstatement:P31={id}" for id in ("Q13442814", "Q4167410", "Q4167836", "Q101352")
)


class Client:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport

    def by_prefix(self, name: str, language: str, limit: int) -> list[str]:
        """Search labels and aliases by prefix. An abbreviation's final stop is dropped."""
        if not (prefix := composed(name).rstrip(". ")):
            return []
        return self.transport.ask(
            lambda reply: [hit["id"] for hit in reply["search"] if is_qid(hit["id"])],
            {
                "action": "wbsearchentities",
                "search": prefix,
                "language": language,
                "uselang": language,
                "type": "item",
                "limit": limit,
            },
        )

    def by_words(self, name: str, language: str, limit: int, offset: int = 0) -> list[str]:
        """Full-text search. Punctuation and capitals are removed: they would be operators."""
        words = re.findall(r"[^\s\x00-&(-/:-@\[-`{-\x7f]+", composed(name).lower())
        if not words:
            return []
        query = f"{' '.join(words)[:MAX_QUERY]} {_NOT_NAMED}"
        return self._search(query, uselang=language, srlimit=limit, sroffset=offset)

    def by_statements(self, statements: str) -> list[str]:
        """Items that have any of the statements, written like "P214=113230702|P227=119033364"."""
        return self._search(f"haswbstatement:{statements}", srlimit=BATCH)

    def by_titles(self, titles: Sequence[str], site: str) -> dict[str, str]:
        """For as many of the first titles as fit in a request, the article's item or ""."""
        asked = list(titles[:BATCH])
        while len(quote("|".join(asked))) > MAX_TITLES_BYTES:
            asked.pop()

        def read(reply: Any) -> dict[str, str]:
            return {
                part(part(item, "sitelinks"), site).get("title", ""): item["id"]
                for item in reply["entities"].values()
                if "missing" not in item
            }

        parameters = {"action": "wbgetentities", "sites": site, "titles": "|".join(asked)}
        try:
            found = self.transport.ask(
                read, parameters | {"props": "sitelinks", "sitefilter": site}
            )
        except RequestRefused:  # The language has no Wikipedia.
            found = {}
        return {title: found.get(title, "") for title in asked}

    def items(self, ids: Sequence[str], props: str, languages: str = "") -> dict[str, Item]:
        """Records of some of the first ids, each under the id that was asked for.

        A reply that reaches Wikidata's size limit leaves items out, so ask again for the rest.
        """
        if malformed := [id for id in ids if not is_qid(id) or int(id[1:]) > LAST_ITEM]:
            return {id: {"id": id, "missing": ""} for id in malformed}
        limiter = self.transport.limiter
        size = limiter.state().batch_size or BATCH
        asked = ids[:size]

        def read(reply: Any) -> dict[str, Item]:
            if not (given := reply["entities"].keys() & set(asked)):
                raise LookupError("none of the items")
            return {id: dict(reply["entities"][id]) for id in given}

        parameters = {"action": "wbgetentities", "ids": "|".join(asked), "props": props}
        parameters |= {"languages": languages} if languages else {}
        try:
            found = self.transport.ask(read, parameters, divisible=len(asked) > 1)
        except TooSlow:
            with limiter.changing() as state:
                state.batch_size = len(asked) // 2
            raise RetryLater(0) from None
        if len(asked) == size < BATCH and self.transport.seconds < transport.STALL_SECONDS / 3:
            with limiter.changing() as state:
                state.batch_size = min(2 * size, BATCH)
        return found

    def _search(self, query: str, **more: str | int) -> list[str]:
        parameters = {"action": "query", "list": "search", "srsearch": query, "srprop": ""}
        return self.transport.ask(
            lambda reply: [h["title"] for h in reply["query"]["search"] if is_qid(h["title"])],
            {**parameters, "srnamespace": 0, **more},
        )


def statement_batches(statements: Sequence[str]) -> list[str]:
    """As many in each as a search can hold."""
    return [
        line.replace(" ", "|") for line in wrap(" ".join(statements), 280, break_on_hyphens=False)
    ]


def composed(name: str) -> str:
    """A name as Wikidata writes it: NFC, single spaces, a straight apostrophe."""
    text = unicodedata.normalize("NFC", name[:MAX_QUERY]).replace("’", "'").replace("\u00ad", "")
    return " ".join(text.split())
