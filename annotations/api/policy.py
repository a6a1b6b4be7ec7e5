"""Parsing, paging and errors, as the settings name them to Django REST framework."""

import logging
import re
from typing import IO, Any

import orjson
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.defaults import page_not_found
from rest_framework import pagination, parsers, views
from rest_framework.exceptions import ParseError, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.errors import explain
from linking.errors import DelicateError

logger = logging.getLogger(__name__)

REFUSALS = {
    "400": "The request is malformed. The body names the fields.",
    "401": "No valid token or session.",
    "403": "This needs another role.",
    "404": "There is no such thing, or you are not a member of its project.",
    "409": "The request is well formed, but cannot be granted. `detail` says why.",
    "413": "The request is too large.",
    "415": "The body is not in the expected media type.",
    "503": "Nothing was saved, because the disk or the database failed. Try again.",
}


class JSONParser(parsers.JSONParser):
    """Unlike the standard library, orjson refuses deep nesting and halves of characters."""

    def parse(self, stream: IO[Any], *_: Any, **__: Any) -> Any:
        try:
            return orjson.loads(stream.read())
        except orjson.JSONDecodeError as error:
            raise ParseError(f"The body is not JSON: {error}") from error


class Pages(pagination.PageNumberPagination):
    page_size = 50
    page_size_query_param = "page_size"
    max_page_size = 200

    def get_page_size(self, request: Request) -> int | None:
        if not re.fullmatch("[1-9][0-9]*", request.query_params.get("page_size", "1")):
            raise ValidationError({"page_size": ["This is a whole number from 1."]})
        return super().get_page_size(request)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Under /api/, an address that matches no route is answered in JSON too."""
    if request.path_info.startswith("/api/"):
        return JsonResponse({"detail": "Not found."}, status=404)
    return page_not_found(request, exception)


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, DelicateError):
        return Response({"detail": str(error)}, status=409)
    response = views.exception_handler(error, context)
    if response is None and (message := explain(error)):
        logger.error("A request failed: %s", error)
        return Response({"detail": message}, status=503)
    return response


def declare_refusals(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """Any operation may answer with any of these."""
    content = {"application/json": {"schema": {"type": "object"}}}
    result["components"]["responses"] = {
        code: {"description": meaning, "content": content} for code, meaning in REFUSALS.items()
    }
    for methods in result["paths"].values():
        for operation in methods.values():
            operation["responses"] |= {c: {"$ref": f"#/components/responses/{c}"} for c in REFUSALS}
    return result
