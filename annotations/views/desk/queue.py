"""Review by queue: one mention at a time."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from annotations.models import Document, Mention, Project, Role, Status
from annotations.services.review import concordance, review
from annotations.services.suggestions import suggestions
from annotations.views.base import Request, project_view
from annotations.views.desk.base import Desk
from annotations.views.inputs import whole

CONTEXT = 520


def with_details(owner: Project | Document) -> QuerySet[Mention]:
    return owner.mentions.select_related("document", "entity", "decision__batch")


def panel(desk: Desk, mention: Mention) -> dict[str, Any]:
    """What the panel of answers shows for one mention."""
    return {
        "mention": mention,
        "offer": suggestions.offers(desk.project, [mention], assumed=desk.assumed)[mention.pk],
        "documents": [mention.document],
        # Enter never overwrites a person's answer: that takes a digit.
        "answered": mention.status in (Status.VALIDATED, Status.IMPORTED),
    }


def _in_text(desk: Desk, mention: Mention) -> dict[str, Any]:
    return panel(desk, mention) | {"line": concordance.lines([mention], CONTEXT)[0]}


@project_view(Role.VIEWER, post=Role.EDITOR)
def queue(request: Request, project: Project) -> HttpResponse:
    desk = Desk(request, project)
    report = desk.act()
    if desk.advanced:
        return desk.status_line("queue")
    waiting = review.queue(project, desk.scope, desk.filters.cleaned_data["order"] or "useful")
    if desk.verb == "reject" and report.outcome.changed:
        pk = report.outcome.changed[0].pk
    elif report.revisit:
        pk = report.revisit[0]
    elif request.method == "GET" and "mention" in request.GET:
        pk = whole(request.GET["mention"])
    else:
        pk = waiting.values_list("pk", flat=True).first() or 0
    shown = with_details(project).filter(pk=pk).first()
    context = _in_text(desk, shown) if shown else {}
    after = desk.answers_leading_to([shown] if shown else [])
    return desk.render("queue", left=waiting.count(), after=after, **context)


@project_view(Role.VIEWER, post=Role.EDITOR)
def mention(request: Request, project: Project, pk: int) -> HttpResponse:
    """Any mention, decided or not. It stays on the desk after an answer."""
    get_object_or_404(project.mentions, pk=pk)
    desk = Desk(request, project)
    desk.act()
    shown = with_details(project).filter(pk=pk).first()
    return desk.render("queue", single=True, **(_in_text(desk, shown) if shown else {}))
