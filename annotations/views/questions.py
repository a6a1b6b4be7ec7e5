"""Questions for the lead, the replies to them, and the names marked as unsure."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotations.models import Mention, Project, Role, State, limits
from annotations.services.quality import blinding
from annotations.services.review import concordance
from annotations.services.team import questions
from annotations.views import inputs
from annotations.views.base import Request, project_view

PAGE = 20
TABS = ("asked", "replied", "unsure")


@project_view(Role.VIEWER, post=Role.LEAD)
def page(request: Request, project: Project) -> HttpResponse:
    if request.method == "POST":
        return _reply(request, project)
    mine = questions.waiting_for_asker(request.user, project)
    unanswered, unsure = questions.unanswered(project), project.mentions.filter(state=State.UNSURE)
    counts = {"asked": unanswered.count(), "replied": mine.count(), "unsure": unsure.count()}
    tab = inputs.read(request.GET, state=inputs.choice(TABS))["state"]
    tab = tab or ("replied" if counts["replied"] else "asked")
    context = {"tab": tab, "counts": counts, "max_reply": limits.MAX_COMMENT}
    if tab == "unsure":
        pks = unsure.order_by("decision").values_list("pk", flat=True)
        context["page"] = shown = Paginator(pks, PAGE).get_page(request.GET.get("page"))
        names = Mention.objects.filter(pk__in=list(shown)).order_by("decision")
        context["lines"] = concordance.lines(names.select_related("document", "decision"), 90)
    else:
        mine_first = Exists(mine.filter(pk=OuterRef("pk"))).desc()
        replied = questions.answered(project).order_by(mine_first, "-pk")
        rows = unanswered if tab == "asked" else replied
        context["page"] = asked = Paginator(rows, PAGE).get_page(request.GET.get("page"))
        threads = questions.threads(project, list(asked))
        lines = concordance.lines([thread.mention for thread in threads], 200)
        context["threads"] = list(zip(threads, lines, strict=True))
        context["hidden"] = blinding.hidden_mentions(request.user, project)
        questions.mark_seen(request.user, [reply for t in threads for reply in t.replies])
    return render(request, "team/questions.html", context)


def _reply(request: Request, project: Project) -> HttpResponse:
    asked = inputs.read(
        request.POST, question=inputs.number(required=True), text=inputs.text(limits.MAX_COMMENT)
    )
    reply = questions.reply(request.user, project, **asked)
    messages.success(request, f"Your reply is waiting for {reply.question.username}.")
    return redirect(request.get_full_path())
