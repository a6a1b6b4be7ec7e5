"""Other authority files: the operator's list of them, and editors' searches."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from annotations.models import Entity, Project, Role, limits
from annotations.models.authorities import Authority
from annotations.services.accounts import accounts
from annotations.services.authorities import catalogue, searching
from annotations.views import inputs
from annotations.views.base import Request, project_view
from linking.errors import DelicateError


class AuthorityForm(forms.Form):
    address = Authority._meta.get_field("address").formfield()
    name = Authority._meta.get_field("name").formfield()


def listing(request: Request) -> HttpResponse:
    accounts.require_operator(request.user)
    form = AuthorityForm(request.POST or None)
    if form.is_valid():
        try:
            authority = catalogue.switch_on(**form.cleaned_data)
        except DelicateError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"Editors can now search {authority}.")
            return redirect("authorities")
    context = {
        "form": form,
        "authorities": Authority.objects.all(),
        "gnd": None
        if catalogue.has_gnd()
        else Authority(name=catalogue.GND_NAME, address=catalogue.GND_ADDRESS),
        "notice": catalogue.NOTICE,
    }
    return render(request, "authorities/list.html", context, status=400 if form.errors else 200)


@require_POST
def switch_off(request: Request, pk: int) -> HttpResponse:
    accounts.require_operator(request.user)
    authority = get_object_or_404(Authority, pk=pk)
    catalogue.switch_off(authority)
    if "remove" in request.POST:
        authority.delete()
    messages.success(request, f"Nothing more is sent to {authority}. Entries keep its identifiers.")
    return redirect("authorities")


def _entry(project: Project, pk: int | None) -> Entity | None:
    return None if pk is None else get_object_or_404(project.entities.living(), pk=pk)


@require_safe
@project_view(Role.EDITOR)
def results(request: Request, project: Project, pk: int, template: str) -> HttpResponse:
    """One service's part of a page, which asks again until a worker has the answer."""
    authority = get_object_or_404(Authority, pk=pk)
    asked = inputs.read(request.GET, q=inputs.text(), type=inputs.text(), entry=inputs.number())
    context = {
        "authority": authority,
        "results": searching.look_up(project, authority, asked["q"], asked["type"]),
        "entry": _entry(project, asked["entry"]),
    }
    return render(request, template, context)


@project_view(Role.EDITOR)
def search(request: Request, project: Project) -> HttpResponse:
    """From the register: find a new entry, or the identifier of an existing one."""
    asked = inputs.read(request.GET, q=inputs.text(), entry=inputs.number())
    entry = _entry(project, asked["entry"])
    if request.method == "POST":
        token = inputs.read(request.POST, hit=inputs.text())["hit"]
        entry = searching.take(request.user, project, token, entry)
        messages.success(request, f"“{entry}” has the identifier {searching.chosen(token).value}.")
        return redirect("entity", project.slug, entry.pk)
    context = {
        "entry": entry,
        "q": asked["q"] or (entry.label[: limits.MAX_QUERY] if entry else ""),
        "authorities": Authority.objects.filter(enabled=True),
        "limits": limits,
    }
    return render(request, "authorities/search.html", context)
