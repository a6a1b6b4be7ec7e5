import logging
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from annotations.api.authentication import token_of
from annotations.errors import explain
from annotations.services.accounts import accounts
from linking.errors import DelicateError

logger = logging.getLogger(__name__)

Handler = Callable[[HttpRequest], HttpResponse]

MAX_REQUEST_BYTES = 2**30
POLICY = (
    "default-src 'self'; img-src 'self' data:{0}; connect-src 'self'{0}; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        # Set by views.facsimiles.allows_image_hosts.
        hosts = "".join(f" {host}" for host in getattr(request, "image_hosts", ()))
        response.setdefault("Content-Security-Policy", POLICY.format(hosts))
        return response

    return middleware


def _refusal(request: HttpRequest, message: str, status: int) -> HttpResponse:
    if request.path_info.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    if "HX-Request" in request.headers:
        return HttpResponse(message, content_type="text/plain; charset=utf-8", status=status)
    return render(request, "error.html", {"message": message}, status=status)


def _has_account(request: HttpRequest) -> bool:
    return request.user.is_authenticated or bool(accounts.user_for_token(token_of(request)))


def screen_requests(get_response: Handler) -> Handler:
    """Refuse by the address and the headers alone, before any of the body is read or stored."""

    def middleware(request: HttpRequest) -> HttpResponse:
        # PostgreSQL fails on any text that holds one.
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return _refusal(request, "An address cannot hold a NUL character.", 400)
        length = request.META.get("CONTENT_LENGTH", "")
        size = int(length[:20]) if length.isdecimal() else 0
        if size > MAX_REQUEST_BYTES:
            limit = f"{MAX_REQUEST_BYTES >> 30} GB"
            return _refusal(request, f"An upload holds at most {limit}. Send it in parts.", 413)
        if size > settings.DATA_UPLOAD_MAX_MEMORY_SIZE and not _has_account(request):
            return _refusal(request, "Log in, or send a token, to upload files.", 403)
        return get_response(request)

    return middleware


class ErrorMiddleware(MiddlewareMixin):
    """Show the message of a failure that the user can put right: as a page, or as text to htmx."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        message = explain(error)
        if message is None:
            return None
        if isinstance(error, DelicateError):
            return _refusal(request, message, 400)
        logger.error("A request failed: %s", error)
        return _refusal(request, message, 503)
