from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from annotations.errors import explain
from linking.errors import DelicateError

Handler = Callable[[HttpRequest], HttpResponse]

POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware


class ErrorMiddleware(MiddlewareMixin):
    """Show the message of a failure that the user can put right: as a page, or as text to htmx."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        message = explain(error)
        if message is None:
            return None
        status = 400 if isinstance(error, DelicateError) else 503
        if "HX-Request" in request.headers:
            return HttpResponse(message, content_type="text/plain; charset=utf-8", status=status)
        return render(request, "error.html", {"message": message}, status=status)
