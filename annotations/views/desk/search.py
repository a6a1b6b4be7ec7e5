"""The results in the search dialog."""

from django.http import HttpResponse
from django.shortcuts import render

from annotations.models import Project, Role
from annotations.services.knowledge import wikidata as live
from annotations.services.register import search as searching
from annotations.views.base import Request, project_view
from annotations.views.inputs import whole
from linking.errors import DelicateError


@project_view(Role.EDITOR)
def search(request: Request, project: Project) -> HttpResponse:
    query, offset = request.GET.get("q", ""), whole(request.GET.get("offset", "0"))
    context = {"q": query, "offset": offset, "next": offset + searching.PAGE, "live": live.is_on()}
    try:
        context["results"] = searching.search(project, query, request.GET.get("type", ""), offset)
    except DelicateError as error:
        context["refusal"] = str(error)
    return render(request, "desk/results.html", context)


@project_view(Role.EDITOR)
def wikidata(request: Request, project: Project) -> HttpResponse:
    page = whole(request.GET.get("page", "0"))
    lookup, hits = searching.on_wikidata(project, request.GET.get("q", ""), page)
    context = {"lookup": lookup, "hits": hits, "page": page, "next": page + 1}
    return render(request, "desk/results_wikidata.html", context)
