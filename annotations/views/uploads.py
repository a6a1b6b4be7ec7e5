"""Uploading files, and the report on what became of them."""

import json
from collections.abc import Iterator
from itertools import islice

from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from annotations.http import contents
from annotations.models import Project, Role
from annotations.services.imports import importing
from annotations.services.jobs import kinds
from annotations.views.base import Request, project_view
from annotations.views.inputs import whole
from linking.errors import DelicateError

RECENT = 10


@project_view(Role.LEAD)
def upload(request: Request, project: Project) -> HttpResponse:
    if request.method != "POST":
        recent = project.jobs.filter(kind=kinds.Import.name).select_related("user")[:RECENT]
        context = {
            "recent": [(job, importing.report_of(job)) for job in recent],
            "suffixes": ",".join(importing.READ),
            "limit": importing.MAX_UPLOAD_BYTES >> 20,
        }
        return render(request, "editions/upload.html", context)
    if not request.FILES:
        raise DelicateError("Choose some files or a folder first.")
    bundled = "manifest" in request.FILES
    files = _unbundled(request) if bundled else contents(request.FILES.getlist("files"))
    if "document" in request.POST:
        # A new version of that document, whatever the file is called. A folder's name is dropped.
        document = get_object_or_404(project.documents, pk=whole(request.POST["document"]))
        files = ((f"folder/{document.path}", content) for _, content in islice(files, 1))
    job = importing.start(request.user, project, files, "replace" in request.POST)
    address = reverse("upload-report", args=[project.slug, job.pk])
    return JsonResponse({"report": address}) if bundled else redirect(address)


def _unbundled(request: Request) -> Iterator[tuple[str, bytes]]:
    """The page's script joins all files into one, and lists their paths and sizes.

    Sent apart, they would lose their folders, and thousands would exhaust the open files.
    """
    try:
        manifest, bundle = (request.FILES.getlist(name)[0] for name in ("manifest", "bundle"))
        listed = [(str(path), int(size)) for path, size in json.load(manifest)]
        whole = sum(size for _, size in listed) == bundle.size and min(s for _, s in listed) >= 0
    except (IndexError, OverflowError, RecursionError, TypeError, ValueError):
        whole = False
    if not whole:
        raise DelicateError("The upload arrived incomplete. Please send it again.")
    for path, size in listed:
        importing.check_upload(path, size)
        yield path, bundle.read(size)


@require_safe
@project_view(Role.LEAD)
def report(request: Request, project: Project, pk: int) -> HttpResponse:
    job = get_object_or_404(project.jobs, kind=kinds.Import.name, pk=pk)
    context = {"job": job, "report": importing.report_of(job)}
    return render(request, "editions/import_report.html", context)
