"""Review by group: many mentions with one answer."""

from collections import defaultdict

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django_htmx.http import replace_url

from annotations.models import Project, Role
from annotations.services.review import concordance, groups, review
from annotations.views.base import Request, project_view
from annotations.views.desk.base import Desk, Report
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
        "query": desk.query(),
        "skipped": bool(desk.skips.items),
    }
    return render(request, "desk/groups.html", context | desk.frame())


@project_view(Role.VIEWER, post=Role.EDITOR)
def group(request: Request, project: Project) -> HttpResponse:
    desk = Desk(request, project)
    key = request.GET.get("group", "").replace("\0", "")

    def leave(_: str) -> Report:
        desk.skips.add([key])
        return Report("Group skipped.", undo="skip")

    report = desk.act({"leave": leave})
    if desk.advanced:
        return desk.status_line("group")
    scope = desk.scope
    page, excepted = None, {}
    if asked := report.revisit or [whole(pk) for pk in request.GET.getlist("mention")]:
        page = groups.page_of(project, asked[: groups.PAGE_LINES])
    elif desk.verb not in ("undo", "leave", "unskip") and (excepted := _excepted(desk)):
        page = groups.page_of_exceptions(project, excepted, scope)
    elif key and desk.verb != "leave" and request.POST.get("answer") != "undo:skip":
        page = groups.first_page(project, key, scope)
    if not (page and page.mentions):
        page, excepted = None, {}
        for largest in groups.groups(project, scope, limit=1):
            key, page = largest.key, groups.first_page(project, largest.key, scope)
    context = {}
    if page and page.mentions:
        lines = concordance.lines(page.mentions, CONTEXT)
        context = {
            "rows": [(line, _share(page, line.mention.pk)) for line in lines],
            "mention": page.mentions[0],
            "offer": page.offer,
            "documents": [mention.document for mention in page.mentions],
            "excepted": excepted,
            "by_name": key.startswith(groups.BY_NAME),
            "in_group": groups.members(project, key, scope).count(),
        }
    address = f"{request.path}?{desk.query(group=key)}"
    after = desk.answers_leading_to(page.mentions if page else [])
    return replace_url(desk.render("group", address=address, after=after, **context), address)


def _excepted(desk: Desk) -> dict[int, list[str]]:
    """The exceptions stay on the desk, each with the answers that it was unticked from."""
    form, found = desk.request.POST, defaultdict(list)
    for pair in form.getlist("excepted")[: groups.PAGE_LINES**2]:
        pk, _, key = pair.partition(":")
        found[whole(pk)].append(key)
    for pk in form.getlist("shown")[: groups.PAGE_LINES]:
        found[whole(pk)].append(desk.argument)
    left = desk.project.mentions.filter(pk__in=found.keys() - desk.seen.keys())
    return {
        pk: found[pk] for pk, state in left.values_list("pk", "state") if state == desk.scope.state
    }


def _share(page: groups.Page, pk: int) -> float | None:
    """How likely the page's first candidate is for one line."""
    if best := page.offer.best:
        return sum(c.probability for c in page.offers[pk].candidates if c.id == best.id)
    return None
