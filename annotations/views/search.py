"""Searching the edition's text, and tagging the hits."""

from collections import defaultdict
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotations.models import Project, Role
from annotations.models.encoding import entity_types
from annotations.models.limits import MAX_LABEL
from annotations.services.history import undo
from annotations.services.review import review
from annotations.services.search import hits, indexing, lines, query, similar, tagging, targets
from annotations.views import inputs
from annotations.views.base import Request, project_view
from linking.errors import DelicateError

REFUSALS_NAMED = 5


@never_cache
@project_view(Role.VIEWER, post=Role.EDITOR)
def search(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        return _tag(request, project)
    asked = inputs.read(
        request.GET,
        q=inputs.text(),
        near=forms.BooleanField(required=False),
        show=inputs.choice(hits.SHOW),
        first_year=inputs.year(),
        last_year=inputs.year(),
        title=inputs.text(),
        position=inputs.number(),
        wanted=inputs.number(),
    )
    context = {"asked": asked, "shows": hits.SHOW.items(), "whole": indexing.keep_up(project)}
    try:
        context |= _found(request, project, asked)
    except DelicateError as error:
        context["problem"] = str(error)
    if asked["position"] is not None and request.htmx:
        return render(request, "search/lines.html", context)
    return render(request, "search/search.html", context | _panel(request, project))


def _found(request: Request, project: Project, asked: dict[str, Any]) -> dict[str, Any]:
    phrase = query.parse(project, asked["q"], asked["near"])
    scope = review.Scope(**{name: asked[name] for name in ("first_year", "last_year", "title")})
    wanted = min(asked["wanted"] or hits.PAGE, hits.PAGE)
    position = asked["position"] or 0
    page = hits.find(project, phrase, scope.of_documents(), asked["show"], position, wanted)
    found = lines.lines(request.user, project, page.hits)
    unlinked = (line.mention.surface for line in found if not line.answered)
    return {
        "searched": bool(phrase),
        "lines": found,
        "name": next(unlinked, asked["q"].strip('*~"')),
        "next": page.next,
        "wanted": wanted - len(page.hits),
    }


@never_cache
@project_view(Role.VIEWER, post=Role.EDITOR)
def find_more(request: Request, project: Project, pk: int) -> HttpResponse:
    entry = get_object_or_404(project.entities, pk=pk).surviving()
    if request.method == "POST":
        return _tag(request, project)
    whole = indexing.keep_up(project)
    found = similar.places(entry)
    context = {
        "entry": entry,
        "whole": whole,
        "lines": lines.lines(request.user, project, found),
        "cut": len(found) == similar.MAX_PLACES,
    }
    return render(request, "search/find_more.html", context | _panel(request, project))


def _panel(request: Request, project: Project) -> dict[str, Any]:
    done = inputs.read(request.GET, done=inputs.number())["done"]
    own = project.batches.standing().filter(pk=done or 0, user=request.user)
    return {"types": entity_types(project).items(), "done": own.first(), "most": tagging.MAX_PLACES}


@project_view(Role.EDITOR)
def choices(request: Request, project: Project) -> HttpResponse:
    """The entries and items to which ticked lines could be linked."""
    name = inputs.read(request.GET, name=inputs.text())["name"]
    context = {
        "targets": targets.named(project, name),
        "name": name,
        "types": entity_types(project).items(),
    }
    return render(request, "search/choices.html", context)


@project_view(Role.VIEWER)
def more_like(request: Request, project: Project, pk: int) -> HttpResponse:
    """For the desk: how many untagged places read like a name that was just added."""
    mention = project.mentions.filter(pk=pk).first()
    count = similar.count_like(mention) if mention and indexing.keep_up(project) else 0
    context = {"mention": mention, "count": count, "cut": count == similar.MAX_PLACES}
    return render(request, "search/count.html", context)


def _places(values: list[str]) -> list[tagging.Place]:
    parts = [inputs.numbers(value.split(":")) for value in values]
    if any(len(numbers) not in (4, 5) for numbers in parts):
        raise DelicateError("The form is damaged. Reload the page and try again.")
    return [tagging.Place(*numbers) for numbers in parts]


def _tag(request: Request, project: Project) -> HttpResponse:
    given = inputs.read(
        request.POST,
        key=inputs.text(),
        label=inputs.text(MAX_LABEL),
        type=inputs.text(),
        token=inputs.text(64),
    )
    places = _places(request.POST.getlist("place"))
    tagged = tagging.tag(request.user, project, places, **given)
    if count := len(tagged.changed):
        entry = tagged.changed[0].entity
        new = "the new entry " if tagged.batch and tagged.batch.entity_changes.exists() else ""
        messages.success(request, f"Linked {count:,} name{pluralize(count)} to {new}“{entry}”.")
    _report(request, tagged.refused)
    asked = request.GET.copy()
    asked["done"] = str(tagged.batch.pk) if tagged.batch else ""
    return redirect(f"{request.path}?{asked.urlencode()}")


def _report(request: Request, refused: list[tagging.Refusal]) -> None:
    by_reason = defaultdict(list)
    for refusal in refused:
        words = f"“{refusal.words}” in " if refusal.words else "a line of "
        by_reason[refusal.reason].append(words + refusal.path)
    for reason, where in by_reason.items():
        rest = len(where) - REFUSALS_NAMED
        named = ", ".join(where[:REFUSALS_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")
        messages.warning(request, f"Not tagged: {named}. {reason}")


@require_POST
@project_view(Role.EDITOR)
def take_back(request: Request, project: Project, pk: int) -> HttpResponse:
    given = inputs.read(request.POST, token=inputs.text(64), entry=inputs.number())
    batch = get_object_or_404(project.batches, pk=pk)
    outcome = undo.undo_batch(request.user, project, batch, given["token"])
    count, kept = len(outcome.changed), len(outcome.conflicts)
    messages.success(request, f"Took back {count:,} link{pluralize(count)}.")
    if kept:
        messages.warning(request, f"Kept as they are, since they were decided again: {kept:,}.")
    if given["entry"]:
        return redirect("entity-more", project.slug, given["entry"])
    return redirect(f"{reverse('text-search', args=[project.slug])}?{request.GET.urlencode()}")
