"""Making and editing an entry, splitting it, and settling its conflicts."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_list_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from annotations.models import Entity, Mention, Project, Role, limits
from annotations.models.encoding import entity_types
from annotations.services.register import fields, register
from annotations.views import inputs
from annotations.views.base import Request, project_view
from annotations.views.register.pages import entry_or_404
from linking.errors import DelicateError


class EntityForm(forms.Form):
    """Only what its author changed is saved, so a colleague's edit to another field survives."""

    label = forms.CharField(label="Name", required=False)
    qid = forms.CharField(
        label="Wikidata item",
        required=False,
        help_text="A QID or its address. It holds for all of the entry's mentions, and fills in "
        "the fields that nobody has written by hand.",
    )
    not_in_wikidata = forms.BooleanField(label="Wikidata has no item for it", required=False)
    type = forms.Field()
    description = forms.CharField(widget=forms.Textarea({"rows": 2}), required=False)
    date = forms.CharField(
        label="Born, founded or written",
        required=False,
        help_text="Such as 1798, 29 June 1798 or 44 BCE.",
    )
    end_date = forms.CharField(label="Died or ended", required=False)
    aliases = forms.CharField(
        label="Other names",
        widget=forms.Textarea({"rows": 3}),
        required=False,
        help_text="One on each line.",
    )
    outside_ids = forms.CharField(
        label="Other identifiers",
        widget=forms.Textarea({"rows": 2}),
        required=False,
        help_text="One on each line: an address, or such as gnd:118625063 or geonames:3169070.",
    )
    own_id = forms.CharField(
        label="Id in the edition",
        required=False,
        help_text="Left empty, it gets the next id in the edition's pattern when it is exported.",
    )

    def __init__(self, data: Any, entry: Entity) -> None:
        initial = {name: getattr(entry, name) for name in fields.FIELDS}
        lists = {"aliases": entry.aliases, "outside_ids": fields.typed_ids(entry)}
        super().__init__(data, initial=initial | {n: "\n".join(v) for n, v in lists.items()})
        types = [("", "Unknown"), *entity_types(entry.project).items()]
        self.fields["type"] = forms.ChoiceField(choices=types, required=False)
        if entry.source:
            del self.fields["type"], self.fields["own_id"]
            self.fields["qid"].help_text = "A QID or its address."
        for field in self.fields.values():
            field.show_hidden_initial = True

    def changes(self) -> fields.Fields:
        changed = {name: self.cleaned_data[name] for name in self.changed_data}
        for name in changed.keys() & {"aliases", "outside_ids"}:
            changed[name] = changed[name].splitlines()
        return changed


@project_view(Role.EDITOR)
def edit(request: Request, project: Project, pk: int | None = None) -> HttpResponse:
    entry = Entity(project=project) if pk is None else entry_or_404(project, pk)
    form = EntityForm(request.POST or None, entry)
    holder, doubt = None, ""
    if form.is_valid() and "qid" in form.changed_data:
        doubt = fields.doubt(form.cleaned_data["qid"], form.cleaned_data.get("type", entry.type))
    if form.is_valid() and doubt in ("", request.POST.get("checked")):
        try:
            if entry.pk:
                register.edit(request.user, project, entry, form.changes())
            else:
                entry = register.create(request.user, project, form.changes())
            return redirect("entity", project.slug, entry.pk)
        except fields.Duplicate as duplicate:
            holder = duplicate.holder
        except DelicateError as error:
            form.add_error(None, str(error))
    return render(
        request,
        "register/edit.html",
        {"form": form, "entry": entry, "holder": holder, "doubt": doubt},
    )


@project_view(Role.EDITOR)
@require_POST
def split(request: Request, project: Project, pk: int) -> HttpResponse:
    entry = entry_or_404(project, pk)
    asked = inputs.read(
        request.POST, target=inputs.number(), label=inputs.text(limits.MAX_LABEL), qid=inputs.text()
    )
    ticked = [value.partition(":") for value in request.POST.getlist("mention")]
    seen = {inputs.whole(mention): inputs.whole(revision) for mention, _, revision in ticked}
    if seen:
        get_list_or_404(Mention.with_vanished, project=project, pk__in=list(seen)[:1])
    given = {name: asked[name] for name in ("label", "qid") if asked[name]}
    into = entry_or_404(project, asked["target"]) if asked["target"] else given
    try:
        if not ticked:
            raise DelicateError("Nothing was moved: tick the lines to move first.")
        outcome = register.split(request.user, project, entry, seen, into)
    except DelicateError as error:
        messages.error(request, str(error))
        return redirect("entity", project.slug, pk)
    if doubt := fields.doubt(asked["qid"], entry.type):
        messages.warning(request, doubt)
    if moved := outcome.changed:
        count = f"{len(moved):,} mention{pluralize(moved)}"
        messages.success(request, f"Moved {count} to “{moved[0].entity}”.")
    if kept := outcome.conflicts:
        count = f"{len(kept):,} mention{pluralize(kept)}"
        messages.warning(request, f"Left {count} that someone had changed in the meantime.")
    return redirect("entity", project.slug, pk)


@project_view(Role.EDITOR)
@require_POST
def settle(request: Request, project: Project, pk: int) -> HttpResponse:
    asked = inputs.read(request.POST, field=inputs.text(), winner=inputs.choice(["file", "edit"]))
    entry = entry_or_404(project, pk)
    try:
        register.settle(request.user, project, entry, asked["field"], asked["winner"] == "file")
    except DelicateError as error:
        messages.warning(request, str(error))
    return redirect("entity", project.slug, pk)
