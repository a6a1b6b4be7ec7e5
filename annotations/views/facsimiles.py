"""The images of a document's pages, and the lead's page about them."""

from dataclasses import asdict
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import cache_control, never_cache
from django.views.decorators.http import require_POST

from annotations.models import Project, Role
from annotations.services.facsimiles import pages, settings, uploads
from annotations.views import inputs
from annotations.views.base import Request, View, project_view
from linking.errors import DelicateError

DOCUMENTS_TRIED = 20
REFUSALS_SHOWN = 10


def allows_image_hosts(view: View) -> View:
    """Beneath `project_view`, for a page with the viewer: its policy admits the project's hosts."""

    @wraps(view)
    def widened(request: Request, project: Project, **arguments: Any) -> HttpResponseBase:
        request.image_hosts = settings.allowed_hosts(project)  # type: ignore[attr-defined]
        return view(request, project, **arguments)

    return widened


@never_cache
@project_view(Role.VIEWER)
def document_pages(request: Request, project: Project, pk: int) -> HttpResponse:
    found = pages.of(get_object_or_404(project.documents, pk=pk))
    listed = [
        asdict(page) | {"address": reverse("facsimile-image", args=[project.slug, page.image])}
        if page.image
        else asdict(page)
        for page in found.pages
    ]
    return JsonResponse({"pages": listed, "turns": found.turns})


@project_view(Role.VIEWER)
@cache_control(private=True, max_age=3600)
def image(request: Request, project: Project, pk: int) -> HttpResponse:
    found = get_object_or_404(project.images, pk=pk)
    return HttpResponse(bytes(found.content), content_type=found.media_type)


@project_view(Role.LEAD)
def settings_page(request: Request, project: Project) -> HttpResponse:
    stored = settings.of(project)
    shown = {"pattern": stored.pattern, "hosts": "\n".join(stored.hosts)}
    problem = ""
    if request.method == "POST":
        shown = inputs.read(request.POST, pattern=inputs.text(2000), hosts=inputs.text(20_000))
        try:
            settings.change(request.user, project, shown["pattern"], shown["hosts"].split())
            messages.success(request, "Saved. A desk that is open needs to be reloaded.")
            return redirect(request.path)
        except DelicateError as error:
            problem = str(error)
    context = {
        "shown": shown,
        "problem": problem,
        "examples": _examples(project),
        "wanted": _wanted(request, project),
        "totals": uploads.totals(project),
        "most": uploads.MAX_BYTES,
    }
    return render(request, "facsimiles/settings.html", context)


def _examples(project: Project) -> list[tuple[pages.Source, bool]]:
    """The first page of a few documents, and whether its host is allowed."""
    allowed = settings.allowed_hosts(project)
    documents = project.documents.filter(format="tei", current__isnull=False).order_by("pk")
    found: list[tuple[pages.Source, bool]] = []
    for document in documents[:DOCUMENTS_TRIED]:
        if len(found) < 3 and (page := next((p for p in pages.of(document).pages if p.name), None)):
            found.append((page, settings.origin(page.address) in allowed))
    return found


def _wanted(request: Request, project: Project) -> str:
    """The host that the viewer has sent the lead here to allow."""
    host = settings.origin(request.GET.get("host", ""))
    return "" if host in settings.allowed_hosts(project) else host


@require_POST
@project_view(Role.LEAD)
def allow(request: Request, project: Project) -> HttpResponse:
    host = inputs.read(request.POST, host=inputs.text())["host"]
    settings.change(request.user, project, hosts=[*settings.allowed_hosts(project), host])
    messages.success(request, f"{host} is allowed. A desk that is open needs to be reloaded.")
    return redirect("facsimiles", project.slug)


@require_POST
@project_view(Role.LEAD)
def upload(request: Request, project: Project) -> HttpResponse:
    if "remove" in request.POST:
        uploads.remove(request.user, project)
        messages.success(request, "The uploaded images are removed.")
        return redirect("facsimiles", project.slug)
    files = request.FILES.getlist("images")
    # Django keeps only a file's name, so the script sends the paths within a folder beside them.
    paths = request.POST.get("paths", "").splitlines()
    names = paths if len(paths) == len(files) else [file.name or "" for file in files]
    done = uploads.store(request.user, project, zip(names, files, strict=True))
    messages.info(request, f"Images added: {done.added:,}. Replaced: {done.replaced:,}.")
    for refusal in done.refused[:REFUSALS_SHOWN]:
        messages.warning(request, refusal)
    if len(done.refused) > REFUSALS_SHOWN:
        messages.warning(request, f"{len(done.refused) - REFUSALS_SHOWN:,} more were refused.")
    return redirect("facsimiles", project.slug)
