"""The state of the knowledge base, and the switch for live Wikidata."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from annotations.models import Job, Project, Role
from annotations.services.accounts import accounts
from annotations.services.jobs import kinds, retrying
from annotations.services.knowledge import sharing, wikidata
from annotations.services.knowledge.base import knowledge_base, vectors
from annotations.views.base import Request, project_view
from linking.errors import DelicateError


class ContactForm(forms.Form):
    contact = forms.CharField(
        label="Your contact address", help_text=wikidata.NOTICE, max_length=200, required=False
    )


def _state(request: Request) -> dict[str, Any]:
    own = Job.objects.filter(project__memberships__user=request.user, kind__in=wikidata.KINDS)
    return {
        "kb": knowledge_base().state(),
        "vectors": (dense := vectors()),
        "encoding": not dense.finished
        and (sharing.vectors_are_due() or not sharing.encoder_in_use()),
        "live": wikidata.connection(),
        "running": own.filter(finished_at=None).select_related("project")[:20],
    }


def _page(request: Request, form: ContactForm, status: int = 200) -> HttpResponse:
    led = Project.objects.filter(memberships__user=request.user, memberships__role=Role.LEAD)
    refreshed = Job.objects.filter(kind=kinds.Refresh.name, status=Job.Status.DONE)
    refreshes = [(project, refreshed.filter(project=project).first()) for project in led]
    context = _state(request) | {"form": form, "refreshes": refreshes}
    return render(request, "knowledge/page.html", context, status=status)


@require_safe
def page(request: Request) -> HttpResponse:
    return _page(request, ContactForm(initial={"contact": wikidata.contact()}))


@require_safe
def activity(request: Request) -> HttpResponse:
    return render(request, "knowledge/state.html", _state(request))


@require_POST
def contact(request: Request) -> HttpResponse:
    accounts.require_operator(request.user)
    form = ContactForm(request.POST)
    if form.is_valid():
        try:
            wikidata.set_contact(form.cleaned_data["contact"])
        except DelicateError as error:
            form.add_error("contact", str(error))
        else:
            messages.success(request, f"Live look-ups are {'on' if wikidata.is_on() else 'off'}.")
            return redirect("knowledge")
    return _page(request, form, status=400)


@require_POST
def resume(request: Request) -> HttpResponse:
    accounts.require_operator(request.user)
    wikidata.resume()
    return redirect("knowledge")


@require_POST
@project_view(Role.EDITOR)
def try_again(request: Request, project: Project, pk: int) -> HttpResponse:
    job = get_object_or_404(retrying.retriable(project, Role(request.membership.role)), pk=pk)
    if job.kind in wikidata.KINDS:
        wikidata.resume()
    retrying.try_again(job)
    return redirect("activity" if request.htmx else "project", project.slug)


@require_POST
@project_view(Role.LEAD)
def refresh(request: Request, project: Project) -> HttpResponse:
    wikidata.request_refresh(project)
    messages.success(request, f"The items in “{project}” are being checked.")
    return redirect("knowledge")
