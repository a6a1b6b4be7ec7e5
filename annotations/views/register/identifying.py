"""Finding an entry's Wikidata item."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from annotations.models import Batch, Entity, Project, Role
from annotations.services.knowledge import wikidata
from annotations.services.register import entries, fields, register, search
from annotations.services.review import concordance
from annotations.views import inputs
from annotations.views.base import Request, project_view
from annotations.views.register.merging import onward
from annotations.views.register.pages import PAGE, entry_or_404
from linking import records

EXAMPLES = 4
CHOICES = 9


@project_view(Role.EDITOR)
def identify(request: Request, project: Project, pk: int | None = None) -> HttpResponse:
    """Find the Wikidata item of one entry, or of each that waits for one in turn."""
    asked = inputs.read(request.GET, query=inputs.text(), skip=inputs.number())
    wikidata.request_names(project)  # Candidates are fetched for the next few entries.
    waiting = entries.waiting(project)
    if pk is None:
        asked["skip"] = skip = asked["skip"] or 0
        pks = list(waiting.values_list("pk", flat=True)[skip : skip + 1])
    elif request.method == "POST":
        return _identified(request, project, entry_or_404(project, pk), asked["skip"])
    else:
        pks = [entry_or_404(project, pk).pk]
        if not project.entities.living().filter(pk=pk, qid="").exists():
            return redirect("entity", project.slug, pk)
    own = project.batches.filter(user=request.user, kind=Batch.Kind.REGISTER)
    last = own.filter(entity_changes__undone=False).order_by("-created_at")[:1]
    context = asked | {"waiting": waiting.count(), "last": next(iter(last), None)}
    for entry in entries.with_counts(pks):
        hits, lookup = entries.proposed_items(entry), None
        if asked["query"]:
            lookup, live = search.on_wikidata(project, asked["query"])
            hits = search.search(project, asked["query"], entry.type, limit=PAGE).hits + live
        hits = list({hit.id: hit for hit in hits if hit.qid}.values())[:CHOICES]
        holders = project.entities.by_key([hit.id for hit in hits])
        context |= {
            "entry": entry,
            "lookup": lookup,
            "choices": [(hit, holders.get(hit.id)) for hit in hits],
            "lines": concordance.lines(entry.mentions.select_related("document")[:EXAMPLES], 90),
        }
    return render(request, "register/identify.html", context)


def _identified(
    request: Request, project: Project, entry: Entity, skip: int | None
) -> HttpResponse:
    qid = inputs.read(request.POST, key=inputs.text())["key"]
    try:
        entry = register.identify(request.user, project, entry, qid)
    except fields.Duplicate as duplicate:
        query = {"other": duplicate.holder.pk, "skip": "" if skip is None else skip}
        return redirect(reverse("entity-merge", args=[project.slug, entry.pk], query=query))
    result = "is not in Wikidata" if qid == records.NIL else f"is linked to {entry.qid}"
    messages.success(request, f"“{entry}” {result}. The history can undo this.")
    if doubt := fields.doubt(qid, entry.type):
        messages.warning(request, doubt)
    return onward(project, entry, skip)
