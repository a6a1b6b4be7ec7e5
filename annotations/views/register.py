"""The register: its list, an entry's page, and the ways to change an entry."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, F, Min, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotations.models import Batch, Entity, EntityType, Project, Role, limits
from annotations.services.register import entries, register, search
from annotations.services.review import concordance, review
from annotations.views import inputs
from annotations.views.base import Request, project_view
from linking import records
from linking.errors import DelicateError

PAGE = 40
NAME_FORMS = 24
EXAMPLES = 4
CHOICES = 9


@project_view(Role.VIEWER)
def listing(request: Request, project: Project) -> HttpResponse:
    asked = inputs.read(
        request.GET,
        query=inputs.text(),
        type=inputs.choice(EntityType.values),
        show=inputs.choice(entries.SHOW),
        order=inputs.choice(entries.ORDERS),
    )
    page = Paginator(entries.listing(project, **asked), PAGE).get_page(request.GET.get("page"))
    context = {
        "asked": asked,
        "filtered": any(asked.values()),
        "page": page,
        "entries": entries.with_counts(list(page)),
        "types": EntityType.choices,
        "shows": [(name, label) for name, (label, _) in entries.SHOW.items()],
        "orders": entries.ORDERS.items(),
        "waiting": entries.waiting(project).count(),
    }
    return render(request, "register/list.html", context)


def _entry(project: Project, pk: int) -> Entity:
    return get_object_or_404(project.entities, pk=pk)


@project_view(Role.VIEWER)
def entity(request: Request, project: Project, pk: int) -> HttpResponse:
    entry = _entry(project, pk)
    if entry.merged_into:
        return redirect("entity", project.slug, entry.surviving().pk)
    asked = inputs.read(
        request.GET, name=inputs.text(), first_year=inputs.year(), last_year=inputs.year()
    )
    mentions = entry.mentions.filter(Q(key=asked["name"]) if asked["name"] else Q())
    scope = review.Scope(first_year=asked["first_year"], last_year=asked["last_year"])
    if period := scope.of_documents():
        mentions = mentions.filter(document__in=project.documents.filter(period))
    order = (F("document__year").asc(nulls_last=True), "document__date", "document", "start")
    pks = mentions.order_by(*order).values_list("pk", flat=True)
    page = Paginator(pks, PAGE).get_page(request.GET.get("page"))
    shown = entry.mentions.filter(pk__in=list(page)).select_related("document", "decision__batch")
    names = entry.mentions.values("key").annotate(count=Count("*"), surface=Min("surface"))
    split_off = entry.changes.filter(kind=register.Kind.SPLIT).values("target")
    relatives = project.entities.living().filter(Q(pk__in=split_off) | Q(label=entry.label))
    context = {
        "entry": entry,
        "asked": asked,
        "page": page,
        "lines": concordance.lines(shown.order_by(*order)),
        "names": names.order_by("-count", "key")[:NAME_FORMS],
        "identifiers": entry.identifiers.values_list("scheme", "value").distinct()[:NAME_FORMS],
        "relatives": relatives.exclude(pk=pk)[:NAME_FORMS],
    }
    return render(request, "register/entity.html", context)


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
    type = forms.ChoiceField(choices=[("", "Unknown"), *EntityType.choices], required=False)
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

    def __init__(self, data: Any, entry: Entity) -> None:
        initial = {name: getattr(entry, name) for name in register.FIELDS}
        super().__init__(data, initial=initial | {"aliases": "\n".join(entry.aliases)})
        for field in self.fields.values():
            field.show_hidden_initial = True

    def changes(self) -> register.Fields:
        changed = {name: self.cleaned_data[name] for name in self.changed_data}
        if "aliases" in changed:
            changed["aliases"] = changed["aliases"].splitlines()
        return changed


@project_view(Role.EDITOR)
def edit(request: Request, project: Project, pk: int | None = None) -> HttpResponse:
    entry = Entity() if pk is None else _entry(project, pk)
    form = EntityForm(request.POST or None, entry)
    holder = None
    if form.is_valid():
        try:
            if entry.pk:
                register.edit(request.user, project, entry, form.changes())
            else:
                entry = register.create(request.user, project, form.changes())
            return redirect("entity", project.slug, entry.pk)
        except register.Duplicate as duplicate:
            holder = duplicate.holder
        except DelicateError as error:
            form.add_error(None, str(error))
    return render(request, "register/edit.html", {"form": form, "entry": entry, "holder": holder})


def _onward(project: Project, entry: Entity, skip: int | None) -> HttpResponse:
    """Back to the queue of entries, for someone who came from it."""
    if skip is None:
        return redirect("entity", project.slug, entry.pk)
    return redirect(reverse("register-identify", args=[project.slug], query={"skip": skip}))


@project_view(Role.EDITOR)
def merge(request: Request, project: Project, pk: int) -> HttpResponse:
    entry = _entry(project, pk)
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
    other = _entry(project, asked["other"])
    if request.method == "POST":
        keep = inputs.read(request.POST, keep=inputs.number(required=True))["keep"]
        source, target = (other, entry) if keep == entry.pk else (entry, other)
        register.merge(request.user, project, source, target)
        messages.success(request, f"“{source}” is merged into “{target}”.")
        return _onward(project, target, asked["skip"])
    context["pair"] = entries.with_counts([other.pk, entry.pk])
    return render(request, "register/merge.html", context)


@project_view(Role.EDITOR)
@require_POST
def split(request: Request, project: Project, pk: int) -> HttpResponse:
    entry = _entry(project, pk)
    asked = inputs.read(
        request.POST, target=inputs.number(), label=inputs.text(limits.MAX_LABEL), qid=inputs.text()
    )
    ticked = [value.partition(":") for value in request.POST.getlist("mention")]
    seen = zip(*(inputs.numbers(row[side] for row in ticked) for side in (0, 2)), strict=True)
    fields = {name: asked[name] for name in ("label", "qid") if asked[name]}
    into = _entry(project, asked["target"]) if asked["target"] else fields
    outcome = register.split(request.user, project, entry, dict(seen), into)
    if moved := outcome.changed:
        count = f"{len(moved):,} mention{pluralize(moved)}"
        messages.success(request, f"Moved {count} to “{moved[0].entity}”.")
    if kept := outcome.conflicts:
        count = f"{len(kept):,} mention{pluralize(kept)}"
        messages.warning(request, f"Left {count} that someone had changed in the meantime.")
    return redirect("entity", project.slug, pk)


@project_view(Role.EDITOR)
def identify(request: Request, project: Project, pk: int | None = None) -> HttpResponse:
    """Find the Wikidata item of one entry, or of each that waits for one in turn."""
    asked = inputs.read(request.GET, query=inputs.text(), skip=inputs.number())
    waiting = entries.waiting(project)
    if pk is None:
        asked["skip"] = skip = asked["skip"] or 0
        pks = list(waiting.values_list("pk", flat=True)[skip : skip + 1])
    elif request.method == "POST":
        return _identified(request, project, _entry(project, pk), asked["skip"])
    else:
        pks = [_entry(project, pk).pk]
        if not project.entities.living().filter(pk=pk, qid="").exists():
            return redirect("entity", project.slug, pk)
    own = project.batches.filter(user=request.user, kind=Batch.Kind.REGISTER)
    last = own.filter(entity_changes__undone=False).order_by("-created_at")[:1]
    context = asked | {"waiting": waiting.count(), "last": next(iter(last), None)}
    for entry in entries.with_counts(pks):
        hits, lookup = entries.proposed_items(entry), None
        if asked["query"]:
            lookup, live = search.on_wikidata(project, asked["query"])
            hits = search.search(project, asked["query"], entry.type, limit=PAGE).hits + live
        hits = list({hit.id: hit for hit in hits if hit.qid}.values())[:CHOICES]
        holders = project.entities.by_key([hit.id for hit in hits])
        context |= {
            "entry": entry,
            "lookup": lookup,
            "choices": [(hit, holders.get(hit.id)) for hit in hits],
            "lines": concordance.lines(entry.mentions.select_related("document")[:EXAMPLES], 90),
        }
    return render(request, "register/identify.html", context)


def _identified(
    request: Request, project: Project, entry: Entity, skip: int | None
) -> HttpResponse:
    qid = inputs.read(request.POST, key=inputs.text())["key"]
    try:
        entry = register.identify(request.user, project, entry, qid)
    except register.Duplicate as duplicate:
        query = {"other": duplicate.holder.pk, "skip": "" if skip is None else skip}
        return redirect(reverse("entity-merge", args=[project.slug, entry.pk], query=query))
    result = "is not in Wikidata" if qid == records.NIL else f"is linked to {entry.qid}"
    messages.success(request, f"“{entry}” {result}. The history can undo this.")
    return _onward(project, entry, skip)
