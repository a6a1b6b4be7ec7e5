"""The history, and undoing a part of it."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.utils import timezone

from annotations.models import Batch, Mention, Project, Role
from annotations.services.documents import documents
from annotations.services.quality import blinding
from annotations.services.review import concordance
from annotations.services.suggestions import corpus
from annotations.services.team import activity
from annotations.views import inputs
from annotations.views.base import Request, project_view
from linking.errors import DelicateError

PAGE = 30


def _asked(request: Request) -> dict[str, Any]:
    pks = ("document", "mention", "entity", "batch", "decision", "from_batch", "up_to")
    return inputs.read(
        request.GET,
        person=inputs.text(),
        since=forms.DateField(required=False),
        since_time=forms.TimeField(required=False),
        until=forms.DateField(required=False),
        until_time=forms.TimeField(required=False),
        kind=inputs.choice(Batch.Kind.values),
        title=inputs.text(1000),
        **{name: inputs.number(least=1) for name in pks},
    )


def _selection(project: Project, asked: dict[str, Any]) -> activity.Selection:
    """A time without a day is today's. The period includes the whole of its last minute."""
    fields = dict(asked)
    if title := fields.pop("title"):
        fields["document"] = _document_called(project, title)
    for end, rest in [("since", {}), ("until", {"second": 59, "microsecond": 999_999})]:
        if (clock := fields.pop(f"{end}_time")) is not None:
            asked[end] = fields[end] or timezone.localdate()
            fields[end] = datetime.combine(asked[end], clock.replace(**rest))
    return activity.Selection(**fields)


def _document_called(project: Project, title: str) -> int:
    for test in (Q(path=title) | Q(title=title), documents.called(title)):
        if len(found := project.documents.filter(test).values_list("pk", flat=True)[:2]) == 1:
            return found[0]
    how_many = "Several documents have" if found else "No document has"
    raise DelicateError(f"{how_many} “{title}” in the title or path. Give the whole path.")


def _subjects(project: Project, chosen: activity.Selection) -> dict[str, object]:
    """The rows that a selection names by pk."""
    tables: dict[str, QuerySet] = {
        "document": project.documents.all(),
        "mention": Mention.with_vanished.filter(project=project),
        "entity": project.entities.all(),
        "batch": project.batches.all(),
        "from_batch": project.batches.all(),
    }
    return {
        name: get_object_or_404(rows, pk=pk)
        for name, rows in tables.items()
        if (pk := getattr(chosen, name))
    }


@project_view(Role.VIEWER)
def history(request: Request, project: Project) -> HttpResponse:
    """Actions, or for one action or mention its decisions. Paged by pk: a count would be slow."""
    asked, hidden = _asked(request), blinding.hidden_mentions(request.user, project)
    chosen = _selection(project, asked)
    context = {"asked": asked, "chosen": chosen, "about": _subjects(project, chosen)}
    context |= {"kinds": Batch.Kind.choices, "zone": timezone.get_current_timezone_name()}
    context["people"] = project.memberships.values_list("user__username", flat=True)
    in_detail = chosen.batch or chosen.mention or chosen.decision
    rows: QuerySet = activity.batches(project, chosen, hidden)
    if in_detail:
        related = ["batch", "mention__document", "entity"]
        rows = activity.decisions(project, chosen).select_related(*related).order_by("-pk")
        # With an entry in the filter, even saying that something is hidden would tell.
        context["has_hidden"] = not chosen.entity and rows.filter(mention__in=hidden).exists()
        rows = rows.exclude(mention__in=hidden)
    if before := inputs.read(request.GET, before=inputs.number())["before"]:
        rows = rows.filter(pk__lt=before)
    shown = list(rows[: PAGE + 1])
    context["older"] = shown[PAGE - 1].pk if len(shown) > PAGE else None
    shown = shown[:PAGE]
    if in_detail:
        lines = concordance.lines([row.mention for row in shown], 40)
        context["decisions"] = list(zip(shown, lines, strict=True))
        changes = activity.changes(project, chosen).select_related("entity", "target")
        context["changes"] = Paginator(changes.order_by("pk"), PAGE).get_page(
            request.GET.get("page")
        )
    else:
        context["actions"] = activity.summaries(chosen, shown, hidden)
    return render(request, "team/history.html", context)


@project_view(Role.EDITOR)
def undo(request: Request, project: Project) -> HttpResponse:
    asked = _asked(request)
    chosen = _selection(project, asked)
    about = _subjects(project, chosen)
    if request.method == "POST":
        _report(request, activity.undo_selection(request.user, project, chosen))
        return redirect("history", project.slug)
    chosen = replace(chosen, up_to=corpus.last_batch(project))
    preview = activity.preview(request.user, project, chosen)
    pages = Paginator(activity.affected_mentions(project, chosen), PAGE)
    pages.count = preview.reverting + preview.superseded
    page = pages.get_page(request.GET.get("page"))
    effects = activity.effects(project, chosen, list(page))
    as_now = Mention.with_vanished.select_related("document", "entity", "decision")
    lines = concordance.lines(as_now.filter(pk__in=list(page)).order_by("pk"), 40)
    changes = activity.affected_changes(project, chosen).select_related("entity", "target")
    context = {
        **{"asked": asked, "chosen": chosen, "about": about, "preview": preview, "page": page},
        "effects": list(zip(effects, lines, strict=False)),
        "changes": Paginator(changes, PAGE).get_page(request.GET.get("changes")),
        "hidden": blinding.hidden_mentions(request.user, project),
    }
    return render(request, "team/undo.html", context)


def _report(request: Request, done: activity.UndoProgress) -> None:
    def counted(mentions: int, changes: int) -> str:
        parts = [f"{mentions:,} mention{pluralize(mentions)}"] if mentions else []
        parts += [f"{changes:,} change{pluralize(changes)} to the register"] if changes else []
        return " and ".join(parts)

    if done.job:
        messages.info(request, "This is a large undo, so a worker finishes it.")
        return
    undone, kept = counted(done.reverted, done.changes), counted(done.superseded, done.changes_kept)
    if undone:
        messages.success(request, f"Undone for {undone}.")
    if kept:
        messages.warning(request, f"Left alone because of later work: {kept}.")
    if not (undone or kept):
        messages.info(request, "Nothing was left to undo.")
