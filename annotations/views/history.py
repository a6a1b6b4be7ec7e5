"""The history, undoing a part of it, and the mentions that wait for a lead."""

from dataclasses import replace

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize

from annotations.models import Batch, Mention, Project, Role, State
from annotations.services.documents import documents
from annotations.services.review import concordance
from annotations.services.suggestions import corpus
from annotations.services.team import activity
from annotations.views import inputs
from annotations.views.base import Request, project_view
from linking.errors import DelicateError

PAGE = 30


def _selection(request: Request, project: Project) -> activity.Selection:
    pks = ("document", "mention", "entity", "batch", "decision", "up_to")
    asked = inputs.read(
        request.GET,
        person=inputs.text(),
        since=forms.DateField(required=False),
        until=forms.DateField(required=False),
        kind=inputs.choice(Batch.Kind.values),
        title=inputs.text(1000),
        **{name: inputs.number(least=1) for name in pks},
    )
    if title := asked.pop("title"):
        asked["document"] = _document_called(project, title)
    return activity.Selection(**asked)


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
    }
    return {
        name: get_object_or_404(rows, pk=pk)
        for name, rows in tables.items()
        if (pk := getattr(chosen, name))
    }


@project_view(Role.VIEWER)
def history(request: Request, project: Project) -> HttpResponse:
    """Actions, or for one action or mention its decisions. Paged by pk: a count would be slow."""
    chosen = _selection(request, project)
    context = {"chosen": chosen, "about": _subjects(project, chosen), "kinds": Batch.Kind.choices}
    context["people"] = project.memberships.values_list("user__username", flat=True)
    in_detail = chosen.batch or chosen.mention or chosen.decision
    rows: QuerySet = activity.batches(project, chosen)
    if in_detail:
        related = ["batch", "mention__document", "entity"]
        rows = activity.decisions(project, chosen).select_related(*related).order_by("-pk")
    if before := inputs.read(request.GET, before=inputs.number())["before"]:
        rows = rows.filter(pk__lt=before)
    shown = list(rows[: PAGE + 1])
    context["older"] = shown[PAGE - 1].pk if len(shown) > PAGE else None
    shown = shown[:PAGE]
    if in_detail:
        lines = concordance.lines([row.mention for row in shown], 40)
        context["decisions"] = list(zip(shown, lines, strict=True))
        changes = activity.changes(project, chosen).select_related("target").order_by("pk")
        context["changes"] = Paginator(changes, PAGE).get_page(request.GET.get("page"))
    else:
        context["actions"] = activity.summaries(chosen, shown)
    return render(request, "team/history.html", context)


@project_view(Role.EDITOR)
def undo(request: Request, project: Project) -> HttpResponse:
    chosen = _selection(request, project)
    about = _subjects(project, chosen)
    if request.method == "POST":
        _report(request, activity.undo_selection(request.user, project, chosen))
        return redirect("history", project.slug)
    chosen = replace(chosen, up_to=corpus.last_batch(project))
    preview = activity.preview(request.user, project, chosen)
    return render(request, "team/undo.html", {"chosen": chosen, "about": about, "preview": preview})


def _report(request: Request, done: activity.UndoProgress) -> None:
    if done.job:
        messages.info(request, "The undo has begun, and goes on in the background.")
        return
    messages.success(
        request,
        f"Restored {done.reverted:,} mention{pluralize(done.reverted)}, and undid "
        f"{done.changes:,} change{pluralize(done.changes)} to the register.",
    )
    if done.superseded or done.changes_kept:
        messages.warning(
            request,
            f"Left {done.superseded:,} mention{pluralize(done.superseded)} and "
            f"{done.changes_kept:,} change{pluralize(done.changes_kept)} to the register alone, "
            "because of later work.",
        )


@project_view(Role.VIEWER)
def questions(request: Request, project: Project) -> HttpResponse:
    states = [State.ASKED, State.UNSURE]
    state = inputs.read(request.GET, state=inputs.choice(states))["state"] or State.ASKED
    pks = project.mentions.filter(state=state).order_by("decision").values_list("pk", flat=True)
    page = Paginator(pks, PAGE).get_page(request.GET.get("page"))
    shown = Mention.objects.filter(pk__in=list(page)).select_related("document", "decision__batch")
    counts = project.mentions.filter(state__in=states).values_list("state").annotate(n=Count("*"))
    context = {
        "state": state,
        "counts": dict(counts),
        "page": page,
        "lines": concordance.lines(shown.order_by("decision"), 90),
    }
    return render(request, "team/questions.html", context)
