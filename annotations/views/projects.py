"""The list of projects, and a project's overview and settings."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from annotations.http import attachment, full_address
from annotations.models import JobFile, Project, Role, State
from annotations.services.authorities import reconciliation
from annotations.services.knowledge import wikidata
from annotations.services.knowledge.base import knowledge_base
from annotations.services.projects import archive, overview, projects
from annotations.services.suggestions import freshness
from annotations.views import inputs
from annotations.views.base import Request, project_view
from linking.errors import DelicateError

NewProjectForm = forms.modelform_factory(Project, fields=["name", "language"])
SettingsForm = forms.modelform_factory(Project, fields=projects.SETTINGS)


def home(request: Request) -> HttpResponse:
    form = NewProjectForm(request.POST or None, initial={"language": ""})
    if form.is_valid():
        try:
            return redirect("project", projects.create(request.user, **form.cleaned_data).slug)
        except DelicateError as error:
            form.add_error(None, str(error))
    context = {
        "memberships": request.user.memberships.select_related("project").order_by("project__name"),
        "form": form if projects.may_create(request.user) else None,
    }
    return render(request, "projects/list.html", context)


@project_view(Role.VIEWER)
def project_overview(request: Request, project: Project) -> HttpResponse:
    standing = overview.progress(project)
    context = {
        "standing": standing,
        "states": [(state, standing.states[state]) for state in State if standing.states[state]],
        "unsearched": freshness.unsearched(project).count(),
        "has_knowledge": knowledge_base().state().entities or wikidata.is_on(),
    }
    return render(request, "projects/overview.html", context)


@project_view(Role.VIEWER)
def activity(request: Request, project: Project) -> HttpResponse:
    """`since` is when the page was drawn, or last told that its jobs had finished."""
    since = inputs.read(request.GET, since=forms.DateTimeField(required=False))["since"]
    now, clock = overview.activity(project), timezone.now()
    finished = not now.running and ("busy" in request.GET or overview.ended_since(project, since))
    context = {"activity": now, "since": (clock if finished else since or clock).isoformat()}
    response = render(request, "jobs/progress.html", context)
    return trigger_client_event(response, "jobs-finished") if finished else response


@require_POST
@project_view(Role.LEAD)
def suggest(request: Request, project: Project) -> HttpResponse:
    projects.request_suggestions(request.user, project)
    return redirect("project", project.slug)


@project_view(Role.LEAD)
def project_settings(request: Request, project: Project) -> HttpResponse:
    current = {name: getattr(project, name) for name in projects.SETTINGS}
    form = SettingsForm(request.POST or None, initial=current)
    if not project.language_fixed:
        form.initial["language"] = ""
        form.fields["language"].widget.attrs["placeholder"] = f"{project.language}, as in the texts"
    if form.is_valid():
        try:
            projects.update(request.user, project, **form.cleaned_data)
        except DelicateError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, "The settings are saved.")
            return redirect("project-settings", project.slug)
    context = {
        "form": form,
        "archive": archive.newest(project),
        "reconciliation": full_address(request, reconciliation.address_for(request.membership)),
    }
    return render(request, "projects/settings.html", context)


@project_view(Role.LEAD)
def project_archive(request: Request, project: Project) -> HttpResponseBase:
    if request.method == "POST":
        archive.request(request.user, project)
        return redirect("project-settings", project.slug)
    file = get_object_or_404(JobFile, job=archive.newest(project))
    return attachment(file.name, file.content)


@require_POST
@project_view(Role.LEAD)
def delete_project(request: Request, project: Project) -> HttpResponse:
    if request.POST.get("confirmation", "").strip() != project.slug:
        messages.error(request, f"Nothing was deleted: that is not “{project.slug}”.")
        return redirect("project-settings", project.slug)
    projects.delete(request.user, project)
    messages.success(request, f"{project} is deleted.")
    return redirect("home")
