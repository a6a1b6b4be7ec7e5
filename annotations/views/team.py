"""The lead's view of the team: members, invitations, assignments and statistics."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.forms import modelform_factory
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils import timezone
from django.utils.dateformat import format as format_date
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotations import charts
from annotations.http import full_address
from annotations.models import Invitation, Project, Role, State
from annotations.services.accounts import members
from annotations.services.review import review
from annotations.services.team import team_statistics
from annotations.views import inputs, shown_once
from annotations.views.base import Request, project_view

PAGE = 50
# Neither of these can be a username.
NOBODY, OTHERS = "(nobody)", "(others)"
InvitationForm = modelform_factory(Invitation, fields=["role", "note"])


@project_view(Role.LEAD)
def team(request: Request, project: Project) -> HttpResponse:
    figures = team_statistics.measure(project)
    memberships = project.memberships.select_related("user").order_by("user__username")
    roles = {member.user.get_username(): member.role for member in memberships}
    names = [*roles, *sorted(figures.people.keys() - {"", *roles})]
    context = {
        "statistics": figures,
        "people": [
            (n, roles.get(n), figures.people.get(n, team_statistics.MemberStatistics()))
            for n in names
        ],
        "unassigned": figures.people.get(""),
        "roles": Role.choices,
        "form": InvitationForm(initial={"role": Role.EDITOR}),
        "invitations": members.open_invitations().filter(project=project),
        "charts": _charts(figures),
    }
    return render(request, "team/team.html", context)


def _charts(figures: team_statistics.TeamStatistics) -> list[charts.Chart]:
    states = [state for state in State if state in figures.states]
    progress = charts.bars(
        "Mentions by state",
        [state.label for state in states],
        {"Mentions": [figures.states[state] for state in states]},
    )
    busiest = figures.busiest(charts.COLOURS, OTHERS)
    if not busiest:
        return [progress] if states else []
    days = [format_date(day, "j M") for day in figures.days]
    answers = {name: [work.answers for work in row] for name, row in busiest.items()}
    shares = {name: [work.acceptance for work in row] for name, row in busiest.items()}
    return [
        progress,
        charts.bars("Mentions settled each day", days, answers),
        charts.line("Answers that took the first suggestion", days, shares, percent=True),
    ]


@project_view(Role.LEAD)
@never_cache
def invite(request: Request, project: Project) -> HttpResponse:
    if request.method != "POST":
        return shown_once.show(
            request, "team/invitation.html", reverse("team", args=[project.slug])
        )
    asked = inputs.read(request.POST, **InvitationForm().fields)
    invitation, token = members.invite(request.user, project, **asked)
    link = full_address(request, reverse("join", args=[token]))
    until = format_date(timezone.localtime(invitation.expires_at), "j F Y")
    return shown_once.hand_over(request, secret=link, until=until, **asked)


@project_view(Role.LEAD)
@require_POST
def withdraw(request: Request, project: Project, pk: int) -> HttpResponse:
    members.withdraw(request.user, project, pk)
    return redirect("team", project.slug)


@project_view(Role.LEAD)
@require_POST
def member(request: Request, project: Project) -> HttpResponse:
    asked = inputs.read(request.POST, username=inputs.text(), role=inputs.text())
    name = asked["username"]
    if "remove" in request.POST:
        changed = members.remove(request.user, project, name)
        messages.success(request, f"{name} has left {project}. Their decisions stay.")
    else:
        changed = members.set_role(request.user, project, **asked)
        messages.success(request, f"The role of {name} is now {asked['role']}.")
    if count := changed.unassigned:
        theirs = f"{count:,} document{pluralize(count)} assigned to {name}"
        messages.warning(request, f"{theirs} now {pluralize(count, 'has,have')} no editor.")
    if count := changed.invitations_ended:
        theirs = f"{count:,} open invitation{pluralize(count)} made by {name}"
        messages.warning(request, f"{theirs} {pluralize(count, 'has,have')} ended.")
    still_leads = project.memberships.filter(user=request.user, role=Role.LEAD).exists()
    return redirect("team", project.slug) if still_leads else redirect("home")


@project_view(Role.LEAD)
def assign(request: Request, project: Project) -> HttpResponse:
    scope = inputs.read(
        request.GET, title=inputs.text(), first_year=inputs.year(), last_year=inputs.year()
    )
    holder = inputs.read(request.GET, holder=inputs.text())["holder"]
    documents = project.documents.filter(review.Scope(**scope).of_documents())
    if holder:
        held = Q(assignee=None) if holder == NOBODY else Q(assignee__username=holder)
        documents = documents.filter(held)
    if request.method == "POST":
        if "all" not in request.POST:
            documents = documents.filter(pk__in=inputs.numbers(request.POST.getlist("document")))
        name = inputs.read(request.POST, username=inputs.text())["username"]
        count = members.assign(request.user, project, documents, name)
        given = f"{count:,} document{pluralize(count)}"
        messages.success(request, f"Assigned {given} to {name or 'nobody'}.")
        return redirect(request.get_full_path())
    pages = Paginator(documents.select_related("assignee").order_by("path"), PAGE)
    context = scope | {
        "holder": holder,
        "nobody": NOBODY,
        "page": pages.get_page(request.GET.get("page")),
        "editors": list(members.editors(project).values_list("username", flat=True)),
    }
    return render(request, "team/assign.html", context)
