"""Review by group: many mentions with one answer."""

from dataclasses import replace

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from annotations.models import Project, Role
from annotations.services.review import concordance, groups, review
from annotations.services.review.journal import Kind
from annotations.views.base import Request, project_view
from annotations.views.desk.address import Position
from annotations.views.desk.answers import Report
from annotations.views.desk.base import Desk
from annotations.views.inputs import whole

GROUPS_LISTED = 40
MAX_OFFSET = 1_000_000
CONTEXT = 140


@never_cache
@project_view(Role.VIEWER)
def group_list(request: Request, project: Project) -> HttpResponse:
    desk = Desk(request, project)
    offset = min(whole(request.GET.get("offset", "0")), MAX_OFFSET)
    listed = groups.groups(project, desk.scope, offset, GROUPS_LISTED + 1)
    context = {
        "view": "groups",
        "summaries": groups.summaries(project, listed[:GROUPS_LISTED]),
        "left": review.waiting(project, desk.scope).count(),
        "offset": offset,
        "previous": max(0, offset - GROUPS_LISTED),
        "next": offset + GROUPS_LISTED if len(listed) > GROUPS_LISTED else None,
    }
    return render(request, "desk/groups.html", context | desk.frame())


@project_view(Role.VIEWER, post=Role.EDITOR)
def group(request: Request, project: Project) -> HttpResponse:
    desk = Desk(request, project)
    key = desk.position.group
    desk.act({"leave": lambda _: Report("Group skipped.", kind=Kind.SKIP, items=[key])})
    at, page = _page(desk, _after_answer(desk) if desk.verb else desk.position)
    if not page.mentions:
        return desk.render("group", Position())
    shown = [mention.pk for mention in page.mentions]
    at = replace(at, mentions=shown, unticked=[pk for pk in at.unticked if pk in shown])
    lines = concordance.lines(page.mentions, CONTEXT)
    return desk.render(
        "group",
        at,
        rows=[(line, page.share(line.mention)) for line in lines],
        mention=page.mentions[0],
        offer=page.offer,
        acceptable=review.acceptable(page.offer, page.passed_over),
        documents=[mention.document for mention in page.mentions],
        passed_over=page.passed_over,
        unticked=at.unticked,
        ticked=len(shown) - len(at.unticked),
        exceptions=len(at.excepted) if shown[0] in at.excepted else 0,
        in_group=groups.members(project, at.group, desk.scope).count(),
    )


def _after_answer(desk: Desk) -> Position:
    """Unticked lines become exceptions. Ruling out a candidate keeps the others on the desk."""
    at = desk.position
    if desk.verb in ("leave", "unskip"):
        return Position()
    chosen = desk.argument.split(":")[:1] if desk.verb == "link" else []
    excepted = {**at.excepted, **{pk: [*at.excepted.get(pk, ()), *chosen] for pk in at.unticked}}
    if desk.verb == "reject":
        return Position(list(desk.seen), group=at.group, excepted=excepted)
    return Position(
        group=at.group, excepted={pk: keys for pk, keys in excepted.items() if pk not in desk.seen}
    )


def _page(desk: Desk, at: Position) -> tuple[Position, groups.Page]:
    """The lines in the address, else the next exceptions, the group's next, the largest group's."""
    project = desk.project
    waiting = set(desk.still_waiting([*at.mentions, *at.excepted]).values_list("pk", flat=True))
    at = replace(at, excepted={pk: keys for pk, keys in at.excepted.items() if pk in waiting})
    if lines := [pk for pk in at.mentions if pk in waiting]:
        return at, groups.page_of(project, lines, at.excepted)
    if at.excepted:
        return at, groups.page_of_exceptions(project, at.excepted)
    if at.group and (page := groups.first_page(project, at.group, desk.scope)).mentions:
        return at, page
    for largest in groups.groups(project, desk.scope, limit=1):
        return Position(group=largest.key), groups.first_page(project, largest.key, desk.scope)
    return Position(), groups.page_of(project, [], {})
