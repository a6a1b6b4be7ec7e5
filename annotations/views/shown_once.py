"""Showing a new secret on a page of its own, so that a reload cannot make a second."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render


def hand_over(request: HttpRequest, **context: str) -> HttpResponse:
    """Answer the POST that made the secret. The GET that follows goes to `show`."""
    request.session[request.path] = context
    return redirect(request.path)


def show(request: HttpRequest, template: str, back: str) -> HttpResponse:
    if context := request.session.pop(request.path, None):
        return render(request, template, context)
    messages.info(request, "That is shown only once. If you did not copy it, make another.")
    return redirect(back)
