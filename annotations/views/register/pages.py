"""The register's list, and an entry's page."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, F, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotations.formats.core.pointers import address
from annotations.formats.core.records import Pointer
from annotations.models import Entity, EntityChange, Mention, Project, Role
from annotations.models.encoding import entity_types
from annotations.services.quality import blinding
from annotations.services.register import entries, fields, register
from annotations.services.review import concordance, review
from annotations.views import inputs
from annotations.views.base import Request, project_view

PAGE = 40
NAME_FORMS = 24


@project_view(Role.VIEWER)
def listing(request: Request, project: Project) -> HttpResponse:
    types = entity_types(project)
    asked = inputs.read(
        request.GET,
        query=inputs.text(),
        type=inputs.choice(types),
        show=inputs.choice(entries.SHOW),
        order=inputs.choice(entries.ORDERS),
    )
    page = Paginator(entries.listing(project, **asked), PAGE).get_page(request.GET.get("page"))
    context = {
        "asked": asked,
        "filtered": any(asked.values()),
        "page": page,
        "entries": entries.with_counts(list(page)),
        "types": types.items(),
        "shows": [(name, label) for name, (label, _) in entries.SHOW.items()],
        "orders": entries.ORDERS.items(),
        "conflicts": project.entities.living().exclude(conflicts=[]).count(),
        "waiting": entries.waiting(project).count(),
    }
    return render(request, "register/list.html", context)


def entry_or_404(project: Project, pk: int) -> Entity:
    return get_object_or_404(project.entities, pk=pk)


@project_view(Role.VIEWER)
def entity(request: Request, project: Project, pk: int) -> HttpResponse:
    entry = entry_or_404(project, pk)
    if entry.merged_into:
        return redirect("entity", project.slug, entry.surviving().pk)
    asked = inputs.read(
        request.GET, name=inputs.text(), first_year=inputs.year(), last_year=inputs.year()
    )
    visible = entry.mentions.exclude(pk__in=blinding.hidden_mentions(request.user, project))
    mentions = visible.filter(Q(key=asked["name"]) if asked["name"] else Q())
    scope = review.Scope(first_year=asked["first_year"], last_year=asked["last_year"])
    if period := scope.of_documents():
        mentions = mentions.filter(document__in=project.documents.filter(period))
    order = (F("document__year").asc(nulls_last=True), "document__date", "document", "start")
    pks = mentions.order_by(*order).values_list("pk", flat=True)
    page = Paginator(pks, PAGE).get_page(request.GET.get("page"))
    shown = entry.mentions.filter(pk__in=list(page)).select_related("document", "decision__batch")
    split_off = entry.changes.filter(kind=register.Kind.SPLIT).values("target")
    relatives = project.entities.living().filter(Q(pk__in=split_off) | Q(label=entry.label))
    related = project.entities.by_key([key for _, key in entry.relations])
    context = {
        "entry": entry,
        "asked": asked,
        "page": page,
        "lines": concordance.lines(shown.order_by(*order)),
        "names": _wordings(visible),
        "identifiers": [_identifier(*pair) for pair in entry.outside_ids],
        "relations": [(word, related[key]) for word, key in entry.relations if key in related],
        "conflicts": [_conflict(entry, field) for field in entry.conflicts],
        "relatives": relatives.exclude(pk=pk)[:NAME_FORMS],
    }
    return render(request, "register/entity.html", context)


def _identifier(scheme: str, value: str) -> tuple[str, str, str]:
    """Its kind, its value, and its web address if it has one."""
    link = address(Pointer(scheme, value))
    kind = fields.SCHEME_NAMES[scheme].removesuffix(" number")
    return kind, value, link if link.startswith(("http://", "https://")) else ""


def _conflict(entry: Entity, field: str) -> tuple[str, tuple[str, str, str] | None]:
    """The field, with its name in words, the file's value and ours. None for a dropped entry."""
    if field == register.DROPPED:
        return field, None
    name, theirs = register.in_file(entry, field)
    change = EntityChange(before={name: theirs}, after={name: getattr(entry, name)})
    return field, change.differences()[0]


def _wordings(mentions: QuerySet[Mention]) -> list[dict[str, Any]]:
    """The commonest wordings, each in its commonest spelling."""
    found: dict[str, dict[str, Any]] = {}
    rows = mentions.values("key", "surface").annotate(count=Count("*"))
    for row in rows.order_by("-count", "surface"):
        found.setdefault(row["key"], {**row, "count": 0})["count"] += row["count"]
    return sorted(found.values(), key=lambda row: -row["count"])[:NAME_FORMS]
