"""Requests to Wikidata's action API. A failed request raises; it never looks like no hits."""

import re
import time
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from email.utils import mktime_tz, parsedate_tz
from importlib.metadata import PackageNotFoundError, version
from typing import Any, TypeVar

import httpx
import orjson

from linking.errors import DelicateError
from linking.records import is_qid
from linking.wikidata.limiter import RateLimiter, RetryLater
from linking.wikidata.statements import Item

BATCH = 50
"""The most items that one request may ask for, and the most hits that it may return."""
MAX_QUERY = 180
"""Search refuses more than 300 characters, and our filters take some."""
STALL_SECONDS = 10.0
"""A server that sends nothing for this long has stalled."""
REPLY_SECONDS = 60.0
LONGEST_PAUSE = 24 * 3600.0

# Scholarly articles, disambiguation pages, categories and family names crowd out the real bearers.
_NOT_NAMED = " ".join(
    f"-haswbstatement:P31={id}" for id in ("Q13442814", "Q4167410", "Q4167836", "Q101352")
)
_FINAL_ERRORS = re.compile(r"badvalue|unknown_.*|param.*|toomanyvalues|.*too-long|no-such-entity")

T = TypeVar("T")


class RequestRefused(DelicateError):
    """Wikidata will never accept this request, so waiting is no use."""

    def __init__(self, code: str, info: str) -> None:
        super().__init__(f"Wikidata refused the request: {info}")
        self.code = code


def user_agent(contact: str) -> str:
    try:
        release = version("delicate")
    except PackageNotFoundError:  # Run from a checkout.
        release = "0"
    return f"DELICATE/{release} ({contact}) httpx/{httpx.__version__}"


class Client:
    """`batch` marks background work, which pauses while Wikidata's replicas lag.

    Past `deadline`, on the monotonic clock, every request but the first raises RetryLater.
    """

    def __init__(self, api: str, contact: str, limiter: RateLimiter, *, batch: bool = True) -> None:
        if not contact:
            raise DelicateError("Nothing is sent to Wikidata until a contact address is given.")
        self.deadline = float("inf")
        self._api, self._limiter, self._batch = api, limiter, batch
        self._answered = 0
        self._http = httpx.Client(
            headers={"User-Agent": user_agent(contact)}, timeout=STALL_SECONDS
        )

    def close(self) -> None:
        self._http.close()

    def by_prefix(self, name: str, language: str, limit: int) -> list[str]:
        """Search labels and aliases by prefix. An abbreviation's final stop is dropped."""
        if not (prefix := " ".join(_composed(name).split()).rstrip(". ")):
            return []
        return self._ask(
            lambda reply: [hit["id"] for hit in reply["search"] if is_qid(hit["id"])],
            action="wbsearchentities",
            search=prefix,
            language=language,
            uselang=language,
            type="item",
            limit=limit,
        )

    def by_words(self, name: str, language: str, limit: int, offset: int = 0) -> list[str]:
        """Full-text search. Punctuation and capitals are removed: they would be operators."""
        words = re.findall(r"[^\s\x00-&(-/:-@\[-`{-\x7f]+", _composed(name).lower())
        if not words:
            return []
        query = f"{' '.join(words)[:MAX_QUERY]} {_NOT_NAMED}"
        return self._search(query, uselang=language, srlimit=limit, sroffset=offset)

    def by_statements(self, statements: Sequence[str]) -> list[str]:
        """Items that have any of the statements, each written like "P214=113230702"."""
        return self._search(f"haswbstatement:{'|'.join(statements)}", srlimit=BATCH)

    def items(self, ids: Sequence[str], props: str, languages: str = "") -> dict[str, Item]:
        """Up to BATCH records, each under the id that was asked for."""
        try:
            return self._ask(
                lambda reply: {id: dict(reply["entities"][id]) for id in ids},
                action="wbgetentities",
                ids="|".join(ids),
                props=props,
                **({"languages": languages} if languages else {}),
            )
        except RequestRefused as refusal:
            if refusal.code != "no-such-entity":
                raise
        # One id that Wikidata cannot read fails the whole request, so bisect to find it.
        if len(ids) == 1:
            return {ids[0]: {"id": ids[0], "missing": ""}}
        deadline, self.deadline = self.deadline, float("inf")
        try:
            halves = ids[: len(ids) // 2], ids[len(ids) // 2 :]
            return self.items(halves[0], props, languages) | self.items(halves[1], props, languages)
        finally:
            self.deadline = deadline

    def _search(self, query: str, **more: str | int) -> list[str]:
        return self._ask(
            lambda reply: [h["title"] for h in reply["query"]["search"] if is_qid(h["title"])],
            action="query",
            list="search",
            srsearch=query,
            srnamespace=0,
            srprop="",
            **more,
        )

    def _ask(self, read: Callable[[Any], T], **parameters: str | int) -> T:
        if self._answered and time.monotonic() > self.deadline:
            raise RetryLater(0)
        parameters |= {"format": "json", **({"maxlag": 5} if self._batch else {})}
        fail = self._limiter.failed
        try:
            with self._limiter.turn(batch=self._batch):
                response, body = self._get(parameters)
        except httpx.TimeoutException as error:
            raise fail("Wikidata did not answer in time.", None) from error
        except httpx.HTTPError as error:
            raise fail(f"Wikidata cannot be reached ({error}).", None) from error
        pause = _retry_after(response.headers)
        if response.status_code == 429:
            raise fail("Wikidata has asked for fewer requests.", pause)
        if response.status_code != 200:
            raise fail(f"Wikidata answered {response.status_code} {response.reason_phrase}.", pause)
        try:
            reply = orjson.loads(body)
            if "error" in reply:
                code, info = reply["error"]["code"], reply["error"].get("info", "")
                if _FINAL_ERRORS.fullmatch(code):
                    raise RequestRefused(code, info)
                if code == "maxlag":
                    raise fail("Wikidata's servers are lagging.", pause, batches_only=True)
                raise fail(f"Wikidata reports a fault ({code}).", pause)
            answer = read(reply)
        except (ValueError, LookupError, TypeError) as error:
            raise fail("The reply was not one of Wikidata's.", None) from error
        self._answered += 1
        self._limiter.succeeded()
        return answer

    def _get(self, parameters: Mapping[str, str | int]) -> tuple[httpx.Response, bytes]:
        """httpx times each read alone, so a reply that trickles needs a limit of its own."""
        give_up, chunks = time.monotonic() + REPLY_SECONDS, []
        with self._http.stream("GET", self._api, params=parameters) as response:
            for chunk in response.iter_bytes():
                if time.monotonic() > give_up:
                    raise httpx.ReadTimeout("The reply is too slow.")
                chunks.append(chunk)
        return response, b"".join(chunks)


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name[:MAX_QUERY]).replace("’", "'").replace("\u00ad", "")


def _retry_after(headers: httpx.Headers) -> float | None:
    """The header holds seconds or a date."""
    value = headers.get("Retry-After", "").strip()
    if value.isascii() and value.isdigit():
        return min(float(value), LONGEST_PAUSE)
    date = parsedate_tz(value)
    return min(max(mktime_tz(date) - time.time(), 0), LONGEST_PAUSE) if date else None
