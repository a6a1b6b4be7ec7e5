"""Paging and errors, as the settings name them to Django REST framework."""

from typing import Any

from rest_framework import pagination, views
from rest_framework.response import Response

from annotations.errors import explain
from linking.errors import DelicateError

REFUSALS = {
    "400": "The request is malformed. The body names the fields.",
    "401": "No valid token or session.",
    "403": "This needs another role.",
    "404": "There is no such thing, or you are not a member of its project.",
    "409": "The request is well formed, but cannot be granted. `detail` says why.",
    "415": "The body is not in the expected media type.",
    "503": "Nothing was saved, because the disk or the database failed. Try again.",
}


class Pages(pagination.PageNumberPagination):
    page_size = 50
    page_size_query_param = "page_size"
    max_page_size = 200


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if message := explain(error):
        return Response(
            {"detail": message}, status=409 if isinstance(error, DelicateError) else 503
        )
    return views.exception_handler(error, context)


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
