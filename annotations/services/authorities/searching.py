"""Searching another authority file, and taking a hit into the register.

A worker does the search, so a slow or absent service never holds up a page.
"""

import hashlib
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import msgspec
from django.contrib.auth.models import User
from django.utils import timezone

from annotations.models import Entity, Job, Project, Role, limits
from annotations.models.authorities import Authority
from annotations.services.accounts import access
from annotations.services.authorities import hits
from annotations.services.authorities.hits import Hit
from annotations.services.authorities.protocol import Manifest, Service
from annotations.services.jobs import jobs, kinds
from annotations.services.knowledge import wikidata
from annotations.services.knowledge.cache import cache
from annotations.services.register import fields, register
from linking.errors import DelicateError
from linking.progress import Progress

SEARCH_SECONDS = 600
HIT_SECONDS = 24 * 3600
"""How long a hit on an open page can still be chosen."""
OUTAGE_SECONDS = 30
"""A service that has failed is left alone for so long, so that it cannot tie up the worker."""
PATIENCE = timedelta(seconds=30)


@dataclass(frozen=True)
class Results:
    hits: list[tuple[Hit, Entity | None]] = field(default_factory=list)
    """Each with the entry that already has its identifier."""
    waiting: bool = False
    trouble: str = ""


def look_up(project: Project, authority: Authority, query: str, type: str = "") -> Results:
    """Ask again while the results are waiting."""
    query = " ".join(query.split())[: limits.MAX_QUERY]
    if not query or not authority.enabled:
        return Results()
    asked = kinds.SearchAuthority(authority.pk, query, type if type in hits.TYPES else "")
    for rows in cache.get("authority searches", [_key(asked)]).values():
        return Results([(hit, holder(project, hit)) for hit in msgspec.convert(rows, list[Hit])])
    if trouble := _outage(authority):
        return Results(trouble=trouble)
    running = Job.objects.filter(kind=asked.name, status=Job.Status.RUNNING)
    if msgspec.to_builtins(asked) not in running.values_list("arguments", flat=True):
        jobs.enqueue(asked)
    return Results(waiting=True)


def _key(asked: kinds.SearchAuthority) -> str:
    return hashlib.sha256(msgspec.json.encode(asked)).hexdigest()


def _outage(authority: Authority) -> str:
    return cache.get("authority outages", [str(authority.pk)]).get(str(authority.pk), "")


@jobs.handles(kinds.SearchAuthority)
def search(job: Job, asked: kinds.SearchAuthority, progress: Progress) -> None:
    authority = Authority.objects.filter(pk=asked.authority, enabled=True).first()
    if not authority or _outage(authority) or timezone.now() - job.created_at > PATIENCE:
        return
    try:
        found = _search(authority, asked.query, asked.type)
    except DelicateError as error:
        cache.put("authority outages", {str(authority.pk): str(error)}, OUTAGE_SECONDS)
    else:
        rows = {hit.token: msgspec.to_builtins(hit) for hit in found}
        cache.put("authority hits", rows, HIT_SECONDS)
        cache.put("authority searches", {_key(asked): list(rows.values())}, SEARCH_SECONDS)


def _search(authority: Authority, query: str, type: str) -> list[Hit]:
    manifest = msgspec.convert(authority.manifest, Manifest)
    with Service(authority.address, authority.name) as service:
        candidates = service.search(query, hits.service_type(manifest, type))
        ids = [str(candidate.id) for candidate in candidates]
        details = service.details(ids, manifest.roles) if ids and manifest.roles else {}
    found = (hits.to_hit(manifest, c, details.get(str(c.id), {})) for c in candidates)
    return [hit for hit in found if hit]


def chosen(token: str) -> Hit:
    for row in cache.get("authority hits", [token]).values():
        return msgspec.convert(row, Hit)
    raise DelicateError("These results are too old. Search again.")


def holder(project: Project, hit: Hit) -> Entity | None:
    """The oldest entry that has the hit's identifier."""
    if hit.scheme == "wikidata":
        return fields.holder(project, hit.value)
    same = project.entities.living().filter(
        identifiers__project=project, identifiers__scheme=hit.scheme, identifiers__value=hit.value
    )
    return same.order_by("pk").first()


def _fields(hit: Hit, entry: Entity) -> dict[str, Any]:
    """The hit's identifier, and what it says where the entry says nothing."""
    blank = [name for name in fields.INHERITED if getattr(hit, name) and not getattr(entry, name)]
    if entry.date or entry.end_date:  # Two sources' dates may not fit together.
        blank = [name for name in blank if name not in ("date", "end_date")]
    filled = {} if entry.source else {name: getattr(hit, name) for name in blank}
    if hit.scheme == "wikidata":
        return filled | {"qid": hit.value}
    return filled | {"outside_ids": [*fields.typed_ids(entry), hit.address]}


def answer_for(project: Project, token: str) -> dict[str, Any]:
    """The fields of a `decisions.Answer` that links to a hit. Call it with the project locked."""
    if entry := holder(project, hit := chosen(token)):
        return {"key": Entity.key_of(entry.pk, "", "")}  # Not its QID, which others may share.
    wikidata.request_items(project)
    return {"label": hit.label, "fields": _fields(hit, Entity())}


def take(user: User | None, project: Project, token: str, entry: Entity | None = None) -> Entity:
    """Make an entry of a hit, unless there is one, or give its identifier to `entry`."""
    access.require(user, project, Role.EDITOR)
    hit = chosen(token)
    with project.locked():
        if entry:
            entry = register.edit(
                user, project, entry, _fields(hit, project.entities.get(pk=entry.pk))
            )
        elif not (entry := holder(project, hit)):
            entry = register.create(user, project, _fields(hit, Entity()))
        wikidata.request_items(project)
    return entry
