"""The encoding profile as examples, and the lead's corrections to it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from annotations.formats.encoding import profile
from annotations.formats.encoding.profile import TypeEncoding
from annotations.http import attachment
from annotations.models import EntityType, Project, Role
from annotations.models.encoding import entity_types
from annotations.models.mentions import TYPE_LENGTH
from annotations.services.documents import removal
from annotations.services.exports import examples
from annotations.services.imports import profiles
from annotations.views.base import Request, project_view
from linking.errors import DelicateError

FILES_SHOWN = 12


class TypeForm(forms.Form):
    type = forms.CharField(max_length=TYPE_LENGTH, widget=forms.HiddenInput)
    label = forms.CharField(label="Called", max_length=profile.MAX_TYPE_LABEL, required=False)
    tag = forms.CharField(
        max_length=profile.MAX_LINE,
        required=False,
        help_text="A start tag. Its pointers may use {id}, {number}, {file}, {wikidata}, {gnd}, "
        "{viaf}, {geonames} and {authority}, the first identifier as your register has it.",
    )
    list = forms.CharField(
        label="New entries go into",
        max_length=profile.MAX_LINE,
        required=False,
        help_text=f"A file, a pattern such as people/{{id}}.xml, or “{profile.EACH_DOCUMENT}”.",
    )
    ids = forms.CharField(
        label="Pattern of new ids",
        max_length=profile.MAX_LINE,
        required=False,
        help_text="Such as p{0000}, {surname}-{forename} or {Surname:4}{Forename:1}{0}.",
    )

    def __init__(self, type: str, **arguments: Any) -> None:
        super().__init__(auto_id=f"{type}-%s", **arguments)
        if type in EntityType.values:
            del self.fields["label"]


def _page(request: Request, project: Project, failed: TypeForm | None = None) -> HttpResponse:
    in_force, corrected = profiles.of(project), profiles.corrected_types(project)
    cards = []
    for type, label in entity_types(project).items():
        encoding = in_force.of(type)
        shown = {"type": type, "label": label, "tag": encoding.tag or profile.plain_tag(type)}
        form = TypeForm(type, initial=shown | {"list": encoding.list, "ids": encoding.ids})
        cards.append(
            {
                "type": type,
                "label": label,
                "encoding": encoding,
                "example": examples.tag(project, type, encoding),
                "corrected": type in corrected,
                "form": failed if failed and failed.data.get("type") == type else form,
            }
        )
    files = project.register_files.order_by("path").values("pk", "path")
    query = request.GET.get("file", "").replace("\0", "")[:200]
    context = {
        "cards": cards,
        "has_own_ids": in_force.has_own_ids,
        "parts": profiles.parts(project),
        "files": files.filter(path__icontains=query)[:FILES_SHOWN],
        "file_count": files.count(),
        "more_files": files.count() > FILES_SHOWN,
        "query": query,
    }
    return render(request, "editions/encoding.html", context, status=400 if failed else 200)


@require_safe
@project_view(Role.LEAD)
def show(request: Request, project: Project) -> HttpResponse:
    return _page(request, project)


@require_safe
@project_view(Role.LEAD)
def entry_example(request: Request, project: Project) -> HttpResponse:
    """Asked for by itself, since a large register takes some seconds to read."""
    type = request.GET.get("type", "")
    if not (encoding := profiles.of(project).of(type)).list:
        raise Http404
    context = {"example": examples.entry(project, type, encoding)}
    return render(request, "editions/entry_example.html", context)


@require_POST
@project_view(Role.LEAD)
def correct_type(request: Request, project: Project) -> HttpResponse:
    type = request.POST.get("type", "").strip()
    known = type in entity_types(project)
    form = TypeForm(type, data=request.POST)
    try:
        if not form.is_valid():
            raise DelicateError("Give the type as one word, and keep each line short.")
        values = {name: value for name, value in form.cleaned_data.items() if name != "type"}
        encoding = None if "reset" in request.POST else TypeEncoding(**values)
        if "add" not in request.POST:
            profiles.set_type(request.user, project, type, encoding)
        else:
            profiles.add_type(request.user, project, type.lower())
    except DelicateError as error:
        if not known or "add" in request.POST:
            raise
        form.add_error(None, str(error))
        return _page(request, project, form)
    messages.success(request, "The encoding is saved.")
    return redirect("export-encoding", project.slug)


@require_POST
@project_view(Role.LEAD)
def choose_parts(request: Request, project: Project) -> HttpResponse:
    annotated = request.POST.getlist("annotated")
    offered = [part.selector for part in profiles.parts(project)]
    left_out = [s for s in request.POST.getlist("offered") if s in offered and s not in annotated]
    profiles.correct(request.user, project, {"unannotated": left_out})
    messages.success(request, "The choice of parts is saved.")
    return redirect("export-encoding", project.slug)


@require_safe
@project_view(Role.LEAD)
def download(request: Request, project: Project) -> FileResponse:
    return attachment(profile.PROFILE_FILE, profile.dump(profiles.of(project)))


@require_POST
@project_view(Role.LEAD)
def remove_register(request: Request, project: Project, pk: int) -> HttpResponse:
    file = get_object_or_404(project.register_files.defer("content", "returned"), pk=pk)
    removal.remove_register(request.user, file)
    profiles.learn(project)
    messages.success(request, f"{file.path} is removed.")
    return redirect("export-encoding", project.slug)
