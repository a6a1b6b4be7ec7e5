"""Review by queue: one mention at a time."""

from collections.abc import Collection
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from annotations.models import Mention, Project, Role, Status
from annotations.models.mentions import UNDECIDED
from annotations.services.quality import blinding
from annotations.services.review import concordance, review
from annotations.services.suggestions import suggestions
from annotations.views.base import Request, project_view
from annotations.views.desk.address import Position
from annotations.views.desk.base import Desk
from annotations.views.facsimiles import allows_image_hosts

CONTEXT = 520


def with_details(mentions: QuerySet[Mention]) -> QuerySet[Mention]:
    return mentions.select_related("document", "entity", "decision")


def panel(project: Project, mention: Mention, hidden: Collection[int]) -> dict[str, Any]:
    """What the panel of answers shows for one mention. The editor may not see those `hidden`."""
    offer = suggestions.offers(project, [mention])[mention.pk]
    # Enter never overwrites a person's answer: that takes a digit.
    answered = mention.status in (Status.VALIDATED, Status.IMPORTED)
    return {
        "mention": mention,
        "offer": offer,
        "documents": [mention.document],
        "answered": answered,
        "blind": mention.pk in hidden,
        "acceptable": not answered and review.acceptable(offer),
    }


def _in_text(desk: Desk, mention: Mention | None) -> dict[str, Any]:
    if mention is None:
        return {}
    undecided = mention.state in UNDECIDED
    hidden = () if undecided else blinding.hidden_mentions(desk.user, desk.project)
    return panel(desk.project, mention, hidden) | {"line": concordance.lines([mention], CONTEXT)[0]}


@project_view(Role.VIEWER, post=Role.EDITOR)
@allows_image_hosts
def queue(request: Request, project: Project) -> HttpResponse:
    desk = Desk(request, project)
    desk.act()
    waiting = review.queue(project, desk.scope, desk.chosen.get("order", "useful"))
    staying = desk.position.mentions if desk.verb in ("", "reject") else []
    shown = with_details(desk.still_waiting(staying)).first() or _first(waiting)
    position = Position([shown.pk] if shown else [])
    return desk.render("queue", position, left=waiting.count(), **_in_text(desk, shown))


def _first(waiting: QuerySet[Mention]) -> Mention | None:
    # The pk comes from an index alone. With the joins, the database would sort every row.
    pk = waiting.values_list("pk", flat=True).first()
    return with_details(Mention.objects.filter(pk=pk or 0)).first()


@project_view(Role.VIEWER, post=Role.EDITOR)
@allows_image_hosts
def mention(request: Request, project: Project, pk: int) -> HttpResponse:
    """Any mention, decided or not. It stays on the desk after an answer."""
    get_object_or_404(project.mentions, pk=pk)
    desk = Desk(request, project)
    desk.act()
    shown = with_details(project.mentions.filter(pk=pk)).first()
    return desk.render("queue", Position(), single=True, **_in_text(desk, shown))
