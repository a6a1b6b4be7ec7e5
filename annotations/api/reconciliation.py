"""The Reconciliation API 0.2, which OpenRefine and TEI Publisher speak."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

import orjson
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.csrf import csrf_exempt

from annotations.api.authentication import token_of
from annotations.formats.core.dates import parse_date
from annotations.http import full_address
from annotations.models import EntityType, Project
from annotations.services.accounts import accounts
from annotations.services.authorities import reconciliation
from annotations.services.authorities.reconciliation import Query
from annotations.services.register import search
from annotations.services.suggestions.suggestions import Candidate
from linking.errors import DelicateError

BATCH_SIZE = 50
MAX_LIMIT = 50
MAX_NAME = 300
SUGGESTIONS = 10
TYPES = [{"id": type.value, "name": type.label} for type in EntityType]
PROPERTIES = [{"id": "date", "name": "Date of the text that names it"}]

View = Callable[..., HttpResponse]


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message


def endpoint(view: View) -> View:
    """Open to pages of any origin. Nothing here changes anything, and no cookie crosses over."""

    @csrf_exempt
    @login_not_required
    @wraps(view)
    def answer(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            response = HttpResponse() if request.method == "OPTIONS" else view(request, **arguments)
        except Refusal as refusal:
            response = JsonResponse({"message": refusal.message}, status=refusal.status)
        except DelicateError as error:
            response = JsonResponse({"message": str(error)}, status=400)
        response["Access-Control-Allow-Origin"] = "*"
        response["Access-Control-Allow-Headers"] = "Authorization, Content-Type"
        return response

    return answer


def _project(request: HttpRequest, slug: str, key: str) -> Project:
    """A project that does not exist is refused in the same words as one that is private."""
    if project := Project.objects.filter(slug=slug).first():
        token = token_of(request)
        user = accounts.user_for_token(token) if token else request.user
        member = (
            user and user.is_authenticated and project.memberships.filter(user=user.pk).exists()
        )
        if (
            member
            or project.open_reconciliation
            or (key and reconciliation.key_opens(project, key))
        ):
            return project
    raise Refusal(401, "This service is private. Use a member's token or personal address.")


@endpoint
def service(request: HttpRequest, slug: str, key: str = "") -> HttpResponse:
    batch = request.POST.get("queries") or request.GET.get("queries")
    if batch is None:
        return JsonResponse(_manifest(full_address(request, request.path).rstrip("/"), slug))
    project = _project(request, slug, key)
    return JsonResponse(
        {
            name: {
                "result": [_result(*found) for found in reconciliation.reconcile(project, query)]
            }
            for name, query in _queries(batch).items()
        }
    )


def _manifest(address: str, slug: str) -> dict[str, Any]:
    """Public, so it says nothing that the address did not."""
    space = f"urn:delicate:{slug}"
    return {
        "versions": ["0.2"],
        "name": f"DELICATE: {slug}",
        "identifierSpace": f"{space}:entity",
        "schemaSpace": f"{space}:schema",
        "defaultTypes": TYPES,
        "batchSize": BATCH_SIZE,
        "authentication": {"type": "apiKey", "name": "Authorization", "in": "header"},
        "view": {"url": address + "/entity/{{id}}"},
        "preview": {"url": address + "/preview/{{id}}", "width": 400, "height": 120},
        "suggest": {
            kind: {"service_url": address, "service_path": f"/suggest/{kind}"}
            for kind in ("entity", "type", "property")
        },
    }


def _queries(batch: str) -> dict[str, Query]:
    try:
        queries = orjson.loads(batch)
        if len(queries.keys()) > BATCH_SIZE:
            raise Refusal(413, f"A batch holds at most {BATCH_SIZE} queries.")
        return {name: _query(query) for name, query in queries.items()}
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise Refusal(
            400, f"“queries” is not a batch of reconciliation queries: {error}"
        ) from error


def _query(query: dict[str, Any]) -> Query:
    asked = query.get("type", [])
    types = [
        type for type in ([asked] if isinstance(asked, str) else asked) if type in EntityType.values
    ]
    dates = [p["v"] for p in query.get("properties", []) if p["pid"] == "date"]
    return Query(
        name=query.get("query", "").replace("\0", "").strip()[:MAX_NAME],
        type=types[0] if len(types) == 1 else "",
        date=_date(dates),
        limit=max(1, min(int(query.get("limit", 5)), MAX_LIMIT)),
    )


def _date(value: Any) -> str | None:
    """The first readable one. A cell may be text, a number, a time, an entity or a list of them.

    An unreadable date is left out: a spreadsheet always has some, and the batch must not fail.
    """
    if isinstance(value, list):
        return next(filter(None, map(_date, value)), None)
    text = str(value.get("name", "") if isinstance(value, dict) else value).removesuffix(".0")
    # If day and month can be swapped, the year is still known.
    for attempt in (text, *re.findall(r"^\d\d?[./-]\d\d?[./-](\d{4})$", text)):
        with suppress(DelicateError):
            if dates := parse_date(attempt):
                return dates.start
    return None


def _described(candidate: Candidate, types: str) -> dict[str, Any]:
    return {
        "id": candidate.id,
        "name": candidate.label,
        "description": candidate.description,
        types: [type for type in TYPES if type["id"] in candidate.types],
    }


def _result(candidate: Candidate, certain: bool) -> dict[str, Any]:
    score = round(100 * candidate.probability, 2)
    return _described(candidate, "type") | {"score": score, "match": certain}


@endpoint
def suggest(request: HttpRequest, slug: str, kind: str, key: str = "") -> HttpResponse:
    prefix = request.GET.get("prefix", "")[:MAX_NAME]
    if fixed := {"type": TYPES, "property": PROPERTIES}.get(kind):
        return JsonResponse({"result": [f for f in fixed if prefix.lower() in f["name"].lower()]})
    if kind != "entity":
        raise Http404
    cursor = request.GET.get("cursor", "")
    offset = int(cursor[:9]) if cursor.isdecimal() else 0
    found = search.search(_project(request, slug, key), prefix, offset=offset, limit=SUGGESTIONS)
    return JsonResponse({"result": [_described(hit, "notable") for hit in found.hits]})


@xframe_options_exempt
@endpoint
def preview(request: HttpRequest, slug: str, id: str, key: str = "") -> HttpResponse:
    entity = reconciliation.find(_project(request, slug, key), id)
    if entity is None:
        raise Http404
    response = render(request, "projects/preview.html", {"entity": entity})
    response["Content-Security-Policy"] = "default-src 'none'; style-src 'self'"
    return response


@endpoint
def entity(request: HttpRequest, slug: str, id: str, key: str = "") -> HttpResponse:
    project = _project(request, slug, key)
    item = reconciliation.find(project, id)
    if item is None:
        raise Http404
    if qid := Candidate.of(item).qid:
        return redirect(f"https://www.wikidata.org/wiki/{qid}")
    return redirect("entity", slug, project.entities.by_key([id])[id].pk)
