"""The list of a project's documents, and what is known of each."""

import posixpath

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, QuerySet
from django.db.models.functions import Length
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST, require_safe

from annotations.formats.core.dates import DateError
from annotations.http import attachment
from annotations.models import Document, DocumentVersion, Project, Role, State
from annotations.services.documents import documents, removal
from annotations.views import inputs
from annotations.views.base import Request, project_view

PER_PAGE = 50
VERDICTS = {
    "yes": (True, "count as complete"),
    "no": (False, "not count as complete"),
    "judge": (None, "be judged again"),
}


@project_view(Role.VIEWER, post=Role.LEAD)
def document_list(request: Request, project: Project) -> HttpResponse:
    chosen = {
        name: request.GET.get(name, "").replace("\0", "")
        for name in ("q", "show", "assignee", "order")
    }
    found = documents.listed(project, *chosen.values())
    if request.method == "POST":
        _count_as_complete(request, project, found)
        return redirect(request.get_full_path())
    page = Paginator(found, PER_PAGE).get_page(request.GET.get("page"))
    counts = documents.counts(list(page))
    members = project.memberships.exclude(role=Role.VIEWER).order_by("user__username")
    context = {
        "page": page,
        "rows": [(document, counts[document.pk]) for document in page],
        "chosen": chosen,
        "filtered": chosen["q"] or chosen["show"] or chosen["assignee"],
        "complete": found.filter(documents.COMPLETE).count(),
        "shows": documents.SHOW.items(),
        "orders": documents.ORDERS.items(),
        "editors": members.values_list("user__username", flat=True),
    }
    return render(request, "editions/documents.html", context)


def _count_as_complete(request: Request, project: Project, listed: QuerySet[Document]) -> None:
    given = inputs.read(
        request.POST,
        complete=forms.ChoiceField(choices=[(name, name) for name in VERDICTS]),
        scope=inputs.choice(["ticked", "listed"]),
    )
    if given["scope"] != "listed":
        listed = project.documents.filter(pk__in=inputs.numbers(request.POST.getlist("document")))
    if not (asked := listed.count()):
        messages.warning(request, "Tick some documents first.")
        return
    complete, outcome = VERDICTS[given["complete"]]
    changed = documents.count_as_complete(request.user, project, listed, complete)
    if changed:
        messages.success(request, f"{changed:,} document{pluralize(changed)} will {outcome}.")
    if left := asked - changed:
        message = f"{left:,} document{pluralize(left)} without any marked name stayed as before."
        messages.warning(request, message)


@project_view(Role.VIEWER, post=Role.LEAD)
def details(request: Request, project: Project, pk: int) -> HttpResponse:
    document = get_object_or_404(project.documents.select_related("assignee"), pk=pk)
    typed, error = "/".join(filter(None, (document.date, document.date_end))), ""
    if request.method == "POST":
        typed = request.POST.get("date", "")
        try:
            documents.correct_date(
                request.user, document, None if "reset" in request.POST else typed
            )
        except DateError as problem:
            error = str(problem)
        else:
            messages.success(request, "The date is saved.")
            return redirect("document-details", project.slug, pk)
    known = project.entities.by_key(document.correspondents)
    states = dict(document.mentions.values_list("state").annotate(Count("pk")))
    versions = document.versions.order_by("-number").annotate(size=Length("content"))
    context = {
        "document": document,
        "typed": typed,
        "error": error,
        "correspondents": [(known.get(key), key) for key in document.correspondents],
        "states": [(state.label, states[state]) for state in State if state in states],
        "has_work": removal.has_work(document),
        "versions": versions.values("number", "created_at", "size"),
    }
    return render(request, "editions/details.html", context, status=400 if error else 200)


@require_POST
@project_view(Role.LEAD)
def remove(request: Request, project: Project, pk: int) -> HttpResponse:
    document = get_object_or_404(project.documents, pk=pk)
    removal.remove(request.user, document)
    messages.success(request, f"{document.path} is removed from the project.")
    return redirect("documents", project.slug)


@require_safe
@project_view(Role.VIEWER)
def source(request: Request, project: Project, pk: int, number: int) -> FileResponse:
    """The bytes as they were imported."""
    versions = DocumentVersion.objects.filter(document__project=project, document=pk)
    version = get_object_or_404(versions.select_related("document"), number=number)
    return attachment(posixpath.basename(version.document.path.rstrip("/")), version.content)
