"""Possible duplicates, and merging two entries."""

from collections import Counter

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from annotations.models import Entity, Project, Role, limits
from annotations.services.register import duplicates, entries, register
from annotations.views import inputs
from annotations.views.base import Request, project_view
from annotations.views.register.pages import PAGE, entry_or_404


def onward(project: Project, entry: Entity, skip: int | None) -> HttpResponse:
    """Back to the queue of entries, for someone who came from it."""
    if skip is None:
        return redirect("entity", project.slug, entry.pk)
    return redirect(reverse("register-identify", args=[project.slug], query={"skip": skip}))


@project_view(Role.EDITOR)
def merge(request: Request, project: Project, pk: int) -> HttpResponse:
    entry = entry_or_404(project, pk)
    asked = inputs.read(
        request.GET, query=inputs.text(), other=inputs.number(), skip=inputs.number()
    )
    context: dict[str, object] = {
        "entry": entry,
        "query": asked["query"] or entry.label[: limits.MAX_QUERY],
    }
    if asked["other"] is None:
        found = entries.matching(project, str(context["query"]), PAGE)
        context["entries"] = [other for other in found if other != entry]
        return render(request, "register/merge.html", context)
    other = entry_or_404(project, asked["other"])
    if request.method == "POST":
        keep = inputs.read(request.POST, keep=inputs.number(required=True))["keep"]
        source, target = (other, entry) if keep == entry.pk else (entry, other)
        register.merge(request.user, project, source, target)
        messages.success(request, f"“{source}” is merged into “{target}”.")
        if "duplicates" in request.GET:
            return redirect("register-duplicates", project.slug)
        return onward(project, target, asked["skip"])
    # The first is offered as the one that stays, so it is the edition's own and better used.
    pair = entries.with_counts([other.pk, entry.pk])
    context["pair"] = sorted(pair, key=lambda side: (not side.source, -vars(side)["mention_count"]))
    return render(request, "register/merge.html", context)


@project_view(Role.VIEWER, post=Role.EDITOR)
def possible_duplicates(request: Request, project: Project) -> HttpResponse:
    settled = "settled" in request.GET
    if "reason" in request.POST:
        duplicates.keep_all_apart(request.user, project, request.POST["reason"])
        return redirect(request.get_full_path())
    if request.method == "POST":
        asked = inputs.read(request.POST, first=inputs.number(True), second=inputs.number(True))
        change = duplicates.reconsider if settled else duplicates.keep_apart
        change(request.user, project, *(entry_or_404(project, pk) for pk in asked.values()))
        return redirect(request.get_full_path())
    apart = project.kept_apart.filter(first__merged_into=None, second__merged_into=None)
    pairs = (
        list(apart.order_by("-pk").values_list("first", "second", "username"))
        if settled
        else duplicates.pairs(project)
    )
    page = Paginator(pairs, PAGE).get_page(request.GET.get("page"))
    shown = {e.pk: e for e in entries.with_counts([pk for pair in page for pk in pair[:2]])}
    alike = Counter(p.reason for p in pairs if isinstance(p, duplicates.Pair) and p.by_identifier)
    rows = [([shown[a], shown[b]], why, alike[why]) for a, b, why in page if {a, b} <= shown.keys()]
    context = {"page": page, "rows": rows, "settled": settled}
    return render(request, "register/duplicates.html", context)
