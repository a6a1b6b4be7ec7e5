"""Live Wikidata as pages see it: they ask, and never wait. `authorities.fetching` does the work."""

import re
import time
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import EmailValidator, URLValidator
from django.utils import timezone

from annotations.models import Installation, Job, Project
from annotations.models.mentions import name_key
from annotations.services.jobs import jobs, kinds
from annotations.services.knowledge import sharing
from annotations.services.knowledge.base import knowledge_base
from annotations.services.knowledge.cache import cache
from linking.errors import DelicateError
from linking.records import parse_qid
from linking.wikidata.fetcher import EDITOR_WORD_HITS
from linking.wikidata.limiter import RateLimiter
from linking.wikidata.lookups import CachedLookups

NOTICE = (
    "Wikimedia requires an email address or a web page where it can reach whoever runs this "
    "server. Once it is given, it is sent to Wikidata with the names and identifiers from your "
    "texts and your editors' searches. Until then, nothing is sent."
)
KINDS = [k.name for k in (kinds.FetchNames, kinds.Search, kinds.ResolveIdentifiers, kinds.Refresh)]
MAX_QUERY = 200
MAX_PAGE = 10_000 // EDITOR_WORD_HITS - 1
"""Wikidata's search goes no deeper than 10,000 hits."""

# It goes into a header, between brackets.
_CONTACT = re.compile(r"[!-'*-\[\]-~]{1,200}")


@dataclass(frozen=True)
class Lookup:
    state: Literal["off", "waiting", "done"]
    qids: tuple[str, ...] = ()
    message: str = ""
    more: bool = False
    """There may be another page."""


@dataclass(frozen=True)
class Connection:
    contact: str
    requests: int
    trouble: str
    """Why the last request failed, unless one has succeeded since."""
    retry_seconds: int
    refused: bool
    """Waiting will not mend the trouble, so nothing is sent until a person asks."""


def contact() -> str:
    return Installation.load().wikidata_contact


def is_on() -> bool:
    return bool(contact())


def limiter() -> RateLimiter:
    return RateLimiter(cache, settings.DELICATE_WIKIDATA_RATE)


def connection() -> Connection:
    state = limiter().state()
    seconds = max(round(max(state.paused_until, state.batches_paused_until) - time.time()), 0)
    return Connection(contact(), state.requests, state.trouble, seconds, state.refused)


def set_contact(address: str) -> None:
    """Switch live look-ups on, or with an empty address off. The caller checks who may."""
    if address := address.strip():
        _check_contact(address)
    Installation.objects.update_or_create(pk=1, defaults={"wikidata_contact": address})
    resume()


def resume() -> None:
    """Forget a refusal, and ask again for whatever any project lacks."""
    limiter().clear()
    for project in Project.objects.all():
        request_identifiers(project)


def forget() -> None:
    """Have open names asked about afresh, and their items fetched again. The old items stay."""
    for shelves in ("names ", "titles ", "items ", "identifiers", "by_"):
        cache.clear(shelves)
    resume()


def _check_contact(address: str) -> None:
    validate = URLValidator(["http", "https"]) if "://" in address else EmailValidator()
    try:
        validate(address if _CONTACT.fullmatch(address) else "")
    except ValidationError:
        raise DelicateError(
            f"“{address[:200]}” cannot be the contact. Give an email address or a web address, "
            "in unaccented letters and without spaces or brackets."
        ) from None


def _request(kind: kinds.Kind, project: Project) -> None:
    if is_on() and not limiter().state().refused:
        jobs.enqueue(kind, project)


def request_names(project: Project) -> None:
    """Have the names searched that the project cannot answer itself, commonest first."""
    _request(kinds.FetchNames(), project)


def request_items(project: Project) -> None:
    """Have the register's identifiers resolved, and its unknown QIDs fetched."""
    _request(kinds.ResolveIdentifiers(), project)


def request_identifiers(project: Project) -> None:
    """After an import: have the register's items fetched, and the names searched."""
    request_items(project)
    request_names(project)


def request_refresh(project: Project) -> None:
    """Have the register's QIDs checked for merges and deletions."""
    if not is_on():
        raise DelicateError("Live look-ups are off, so Wikidata cannot be asked.")
    jobs.enqueue(kinds.Refresh(), project)
    request_identifiers(project)


def is_awaited(name: str, language: str) -> bool:
    """Whether Wikidata's candidates for a name are still to come."""
    key = name_key(name)
    fetching = Job.objects.filter(
        kind=kinds.FetchNames.name, finished_at=None, project__language=language
    )
    # Until a job has started, it is not known which names it will ask about.
    results = fetching.values_list("result", flat=True)
    wanted = any(key in result.get("waiting", [key]) for result in results)
    return wanted and is_on() and not cache.get(f"names {language}", [key])


def look_up(query: str, language: str, page: int = 0) -> Lookup:
    """Search Wikidata for a name, a QID or an address. Ask again while the state is "waiting".

    Once it is "done", the knowledge base has the items.
    """
    query = " ".join(query.split())[:MAX_QUERY]
    kb, qid = knowledge_base(), parse_qid(query)
    if qid and (entity := kb.get([qid]).get(qid)):
        return Lookup("done", (entity.id,))
    if not is_on():
        return Lookup("off", message="Live look-ups in Wikidata are switched off.")
    if not name_key(query) or not 0 <= page <= MAX_PAGE:
        return Lookup("done")
    if found := CachedLookups(kb, language, cache).searched(query, page):
        sharing.catch_up()
        qids, more = found
        message = f"Wikidata has no usable item {qid}." if qid and not qids else ""
        return Lookup("done", tuple(qids), message, more)
    same = Job.objects.filter(
        kind=kinds.Search.name, arguments__query=query, arguments__language=language
    )
    lately = timezone.now() - timedelta(minutes=1)
    if failed := same.filter(status=Job.Status.FAILED, finished_at__gt=lately).first():
        return Lookup("done", message=failed.error)
    if not same.filter(finished_at=None, arguments__page=page).exists():
        jobs.enqueue(kinds.Search(query=query, language=language, page=page))
    state = limiter().state()
    paused = state.paused_until > time.time()
    return Lookup("waiting", message=f"{state.trouble} Still trying." if paused else "")
