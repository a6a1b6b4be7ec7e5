"""Double review, automatic acceptance and audits."""

import random
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.models import Batch, Opinion, Project, Role, Sample, State
from annotations.models.mentions import UNDECIDED
from annotations.services.knowledge import wikidata
from annotations.services.quality import (
    audit,
    audit_report,
    automatic,
    blinding,
    double_review,
    passages,
)
from annotations.services.review import concordance
from annotations.services.team import activity
from annotations.views import inputs
from annotations.views.base import Request, project_view
from linking.errors import DelicateError

PAGE = 20
USUAL_TARGET = 98


def _size(request: Request) -> int:
    return inputs.read(request.POST, size=inputs.number(required=True))["size"]


@project_view(Role.VIEWER, post=Role.LEAD)
def agreement(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        if "withdraw" in request.POST:
            double_review.withdraw_waiting(request.user, project)
        else:
            double_review.draw(request.user, project, _size(request))
        return redirect("quality", project.slug)
    figures = double_review.agreement(project)
    context = {
        "drawn": double_review.of_project(project).count(),
        "not_given": double_review.of_project(project).filter(state="").count(),
        "overall": figures[0] if figures else None,
        "by_editor": figures[1:],
        "mine": double_review.waiting_for(request.user, project).count(),
        "open": double_review.unsettled(project).count(),
        "sizes": (double_review.MIN_SIZE, double_review.MAX_SIZE),
    }
    return render(request, "quality/agreement.html", context)


@project_view(Role.EDITOR)
@require_POST
def decline(request: Request, project: Project) -> HttpResponse:
    blinding.decline(request.user, project)
    messages.success(request, "These opinions are left to others, and nothing is hidden from you.")
    return redirect("quality", project.slug)


@project_view(Role.EDITOR)
def next_opinion(request: Request, project: Project) -> HttpResponse:
    """Pick at random among the next few, so that colleagues seldom get the same mention."""
    waiting = double_review.waiting_for(request.user, project).values_list("pk", flat=True)
    if pks := list(waiting[:PAGE]):
        return redirect("quality-opinion", project.slug, random.choice(pks))
    messages.info(request, "No mention is waiting for your second opinion.")
    return redirect("quality", project.slug)


@project_view(Role.EDITOR)
def opinion(request: Request, project: Project, pk: int) -> HttpResponse:
    get_object_or_404(Opinion, sample__project=project, pk=pk)
    waiting = double_review.waiting_for(request.user, project)
    wanted = waiting.filter(pk=pk).select_related("first__mention__document").first()
    if request.method == "POST" and wanted:
        asked = inputs.read(request.POST, state=inputs.text(), key=inputs.text())
        double_review.give(request.user, project, pk, asked["state"] or State.LINKED, asked["key"])
    elif request.method == "POST":
        messages.warning(request, "That answer was not saved: the mention no longer needs one.")
    if request.method == "POST" or wanted is None:
        return redirect("quality-next", project.slug)
    query = inputs.read(request.GET, query=inputs.text())["query"]
    context = {
        "line": concordance.lines([wanted.first.mention], 600)[0],
        "query": query,
        "lookup": wikidata.look_up(query, project.language) if query else None,
        "choices": double_review.choices(project, wanted, query),
        "waiting": waiting.count(),
    }
    return render(request, "quality/opinion.html", context)


@project_view(Role.LEAD)
def adjudication(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        asked = inputs.read(
            request.POST,
            pk=inputs.number(required=True),
            ruling=inputs.text(),
            revision=inputs.number(required=True),
        )
        double_review.rule(request.user, project, **asked)
        return redirect(request.get_full_path())
    related = ["first__mention__document", "first__entity", "entity", "verdict"]
    open_first = Exists(double_review.unsettled(project).filter(pk=OuterRef("pk"))).desc()
    found = double_review.disagreements(project).select_related(*related).order_by(open_first, "pk")
    page = Paginator(found, PAGE).get_page(request.GET.get("page"))
    lines = concordance.lines([row.first.mention for row in page], 200)
    context = {"page": page, "cases": list(zip(page, lines, strict=True))}
    return render(request, "quality/adjudication.html", context)


@project_view(Role.LEAD)
def accept(request: Request, project: Project) -> HttpResponse:
    asked = inputs.read(
        request.GET,
        target=forms.FloatField(required=False),
        detected=forms.BooleanField(required=False),
    )
    percent = USUAL_TARGET if asked["target"] is None else asked["target"]
    if request.method == "POST":
        shown = inputs.read(request.POST, links=inputs.number(required=True))["links"]
        try:
            automatic.start(request.user, project, percent / 100, asked["detected"], shown)
        except DelicateError as error:
            messages.error(request, f"Nothing was accepted. {error}")
        return redirect(request.get_full_path())
    runs = activity.Selection(kind=Batch.Kind.AUTOMATIC)
    context = {
        "target": f"{percent:g}",
        "targets": [f"{100 * t:g}" for t in (automatic.LOWEST_TARGET, automatic.HIGHEST_TARGET)],
        "detected": asked["detected"],
        "plan": automatic.plan(project, percent / 100, asked["detected"]),
        "running": automatic.running(project),
        "provisional": automatic.PROVISIONAL,
        "actions": activity.summaries(runs, list(activity.batches(project, runs)[:5])),
    }
    return render(request, "quality/automatic.html", context)


@project_view(Role.VIEWER, post=Role.LEAD)
def audits(request: Request, project: Project, pk: int | None = None) -> HttpResponse:
    if request.method == "POST":
        audit.draw(request.user, project, _size(request))
        return redirect("quality-audits", project.slug)
    samples = project.samples.filter(kind=Sample.Kind.AUDIT)
    sample = samples.first() if pk is None else get_object_or_404(samples, pk=pk)
    context: dict[str, object] = {"samples": samples[:PAGE], "sample": sample}
    context["sizes"] = audit.MIN_SIZE, audit.MAX_SIZE
    if sample:
        drawn = sample.passages.select_related("document").defer("content").order_by("pk")
        context |= {
            "report": audit_report.report(sample),
            "page": Paginator(drawn, 50).get_page(request.GET.get("page")),
            "next": audit.unread(sample).order_by("pk").first(),
        }
    return render(request, "quality/audit.html", context)


class Segment(NamedTuple):
    """Words that are all inside a name or all outside, and the mentions that end with them."""

    text: str
    marked: bool
    annotated: bool
    ending: list[passages.Name]


def _segments(content: passages.Content) -> Iterator[Segment]:
    edges = {content.start, content.start + len(content.text)}
    edges.update(edge for mention in content.mentions for edge in (mention.start, mention.end))
    edges.update(edge for span in content.unannotated for edge in span)
    ahead, inside = content.mentions[::-1], []
    for start, end in pairwise(sorted(edges)):
        while ahead and ahead[-1].start <= start:
            inside.append(ahead.pop())
        text = content.text[start - content.start : end - content.start]
        annotated = not any(a <= start < b for a, b in content.unannotated)
        yield Segment(text, bool(inside), annotated, [m for m in reversed(inside) if m.end == end])
        inside = [mention for mention in inside if mention.end > end]


@project_view(Role.EDITOR)
def passage(request: Request, project: Project, pk: int) -> HttpResponse:
    found = get_object_or_404(audit.of_project(project), pk=pk)
    context: dict[str, object] = {"passage": found}
    if audit.gives_away(found, request.user) and request.method != "POST":
        return render(request, "quality/passage.html", context | {"hidden": True})
    if request.method == "POST":
        asked = inputs.read(request.POST, fingerprint=inputs.text(), missed=inputs.text(50_000))
        faulty = inputs.numbers(request.POST.getlist("faulty"))
        missed = asked["missed"].splitlines()
        try:
            audit.record(request.user, project, pk, asked["fingerprint"], faulty, missed)
            return redirect("quality-audit", project.slug, found.sample_id)
        except DelicateError as error:
            context |= {"error": error, "faulty": faulty, "missed": asked["missed"]}
    if not found.read_at:
        content = audit.content_of(found)
        context.setdefault("faulty", [m.id for m in content.mentions if m.state in UNDECIDED])
        context |= {"content": content, "segments": _segments(content), "undecided": UNDECIDED}
    return render(request, "quality/passage.html", context)
