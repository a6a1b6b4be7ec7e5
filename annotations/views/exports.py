"""Conventions, the release check and downloads."""

from django import forms
from django.contrib import messages
from django.db.models.functions import Length
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from annotations.http import attachment
from annotations.models import JobFile, Project, Role
from annotations.services.exports import exporting, release
from annotations.services.jobs import kinds
from annotations.services.knowledge import wikidata
from annotations.services.projects import projects
from annotations.views.base import Request, project_view
from linking.errors import DelicateError

KINDS = (kinds.Export.name, kinds.ReleaseCheck.name)
RECENT = 8


class Conventions(forms.ModelForm):
    class Meta:
        model = Project
        fields = ["pointers", "write_resp", "write_cert"]
        labels = {
            "pointers": "A new link holds",
            "write_resp": "Say who decided each link (resp)",
            "write_cert": "Say how certain each link is (cert)",
        }
        help_texts = {"pointers": "The edition’s own pointers stay as they are."}


@project_view(Role.LEAD)
def export(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        format = request.POST.get("format", "")
        job = exporting.start(request.user, project, format, "length_filter" in request.POST)
        return redirect("export-outcome", project.slug, job.pk)
    recent = project.jobs.filter(kind__in=KINDS).select_related("user").defer("result")[:RECENT]
    context = {
        "form": Conventions(instance=project),
        "schema": release.schema_name(project),
        "recent": [(job, exporting.FORMATS[job.arguments["format"]]) for job in recent],
        "wikidata_is_on": wikidata.is_on(),
    }
    return render(request, "editions/export.html", context)


@require_POST
@project_view(Role.LEAD)
def conventions(request: Request, project: Project) -> HttpResponse:
    form = Conventions(request.POST)
    if not form.is_valid():
        raise DelicateError("Choose what a new link holds.")
    projects.update(request.user, project, **form.cleaned_data)
    messages.success(request, "The conventions are saved.")
    return redirect("export", project.slug)


@require_POST
@project_view(Role.LEAD)
def schema(request: Request, project: Project) -> HttpResponse:
    if "remove" in request.POST:
        release.set_schema(request.user, project, "", None)
    elif files := request.FILES.getlist("schema"):
        release.set_schema(request.user, project, files[0].name or "", files[0])
    else:
        raise DelicateError("Choose a RELAX NG file first.")
    return redirect("export", project.slug)


@require_safe
@project_view(Role.LEAD)
def outcome(request: Request, project: Project, pk: int) -> HttpResponse:
    job = get_object_or_404(project.jobs, kind__in=KINDS, pk=pk)
    files = job.files.annotate(size=Length("content")).values("pk", "name", "size").order_by("pk")
    findings = job.result.get("findings", {})
    context = {
        "job": job,
        "format": exporting.FORMATS[job.arguments["format"]],
        "files": list(files),
        "findings": [findings[kind] for kind in release.KINDS if kind in findings],
        "outdated": not job.active
        and job.result.get("fingerprint") != exporting.fingerprint(project),
    }
    return render(request, "editions/export_outcome.html", context)


@require_safe
@project_view(Role.LEAD)
def download(request: Request, project: Project, pk: int) -> FileResponse:
    file = get_object_or_404(JobFile, job__project=project, job__kind__in=KINDS, pk=pk)
    return attachment(file.name, file.content)
