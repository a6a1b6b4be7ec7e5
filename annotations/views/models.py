"""The model page: how good each version is, and which one serves."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations import charts
from annotations.models import ModelVersion, Project, Role
from annotations.services.projects import upkeep
from annotations.services.suggestions import versions
from annotations.services.suggestions.versions import Kind
from annotations.views.base import Request, project_view

VERSIONS_SHOWN = 30
FEATURES_SHOWN = 12


@project_view(Role.VIEWER, post=Role.LEAD)
def model(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        versions.request_retraining(request.user, project, search="search" in request.POST)
        return redirect("model", project.slug)
    rankers, taggers = (list(project.model_versions.filter(kind=k)[:VERSIONS_SHOWN]) for k in Kind)
    ranker, tagger = (versions.active(project, kind) for kind in Kind)
    importance = ranker.metrics.get("importance", [])[:FEATURES_SHOWN] if ranker else []
    context = {
        "ranker": ranker,
        "tagger": tagger,
        "renewing": bool(versions.outdated(project)),
        "outdated": [v.pk for v in rankers + taggers if versions.is_outdated(v)],
        "histories": [(Kind.RANKER, rankers, ranker), (Kind.TAGGER, taggers, tagger)],
        "charts": _charts(rankers[::-1], ranker.metrics) if ranker else [],
        "importance": importance,
        "largest_drop": max((feature["drop"] for feature in importance), default=0) or 1,
        "new_decisions": upkeep.new_decisions(project) if project.retrain_after else 0,
        "needed": upkeep.decisions_needed(project),
    }
    return render(request, "projects/model.html", context)


def _charts(rankers: list[ModelVersion], metrics: dict[str, Any]) -> list[charts.Chart]:
    if metrics.get("accuracy") is None:
        return []
    bins = {
        min(int(b["confidence"] * 10), 9): b["accuracy"]
        for b in metrics["reliability"]
        if b["count"]
    }
    shares = [tenth / 10 for tenth in range(1, 11)]
    curve = sorted((point["coverage"], point["precision"]) for point in metrics["coverage"])
    return [
        charts.line(
            "Accuracy on held-out documents, by version",
            [str(version.number) for version in rankers],
            {
                "This version": [version.metrics.get("accuracy") for version in rankers],
                "The model then in use": [v.metrics.get("active_accuracy") for v in rankers],
            },
            percent=True,
        ),
        charts.line(
            "Reliability: how often a stated probability comes true",
            [f"{10 * tenth + 5}%" for tenth in range(10)],
            {"Share right": [bins.get(tenth) for tenth in range(10)]},
            percent=True,
            diagonal=True,
        ),
        charts.line(
            "Precision against the share of mentions answered, surest first",
            [f"{share:.0%}" for share in shares],
            {
                "Precision": [
                    next((p for c, p in curve if c >= share - 1e-6), None) for share in shares
                ]
            },
            percent=True,
        ),
    ]


@require_POST
@project_view(Role.LEAD)
def use_model(request: Request, project: Project, kind: str, number: int) -> HttpResponse:
    """Version 0 is the shipped model."""
    if kind not in Kind.values:
        raise Http404
    version = (
        get_object_or_404(project.model_versions, kind=kind, number=number) if number else None
    )
    versions.activate(request.user, project, Kind(kind), version)
    name = f"Version {number}" if number else "The shipped model"
    messages.success(request, f"{name} is now in use.")
    return redirect("model", project.slug)
