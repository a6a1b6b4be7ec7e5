"""A document set for reading, with its names."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django_htmx.http import replace_url

from annotations.models import Document, EntityType, Mention, Project, Role, State
from annotations.services import marking, reading, review
from annotations.services.history import Outcome
from annotations.views.base import Request, project_view
from annotations.views.desk.base import Desk, Report, Verb, names, whole
from annotations.views.desk.queue import panel, with_details
from linking.errors import DelicateError

# After these answers the editor is done with a name.
MOVING_ON = ("link", "new", "state", "ask", "skip", "all")


@project_view(Role.VIEWER)
def next_document(request: Request, project: Project) -> HttpResponse:
    desk = Desk(request, project)
    found = review.next_document(project, desk.scope, whole(request.GET.get("after", "0")))
    if found is None:
        return desk.render("document")
    return redirect(f"{reverse('review-document', args=[project.slug, found.pk])}?{desk.query()}")


@project_view(Role.VIEWER, post=Role.EDITOR)
def document(request: Request, project: Project, pk: int) -> HttpResponse:
    shown = get_object_or_404(project.documents, pk=pk)
    desk = Desk(request, project)
    report = desk.act(_Marks(desk, shown).verbs())
    own = with_details(shown)
    pks = report.revisit or [m.pk for m in report.outcome.changed if desk.verb == "add"]
    pks = pks or list(desk.seen) or [whole(request.GET.get("mention", "0"))]
    current = own.filter(pk=pks[0]).first()
    waiting = shown.mentions.filter(state=State.OPEN)
    if not current and "part" not in request.GET:
        current = own.filter(state=State.OPEN).order_by("start", "-end").first()
    part = reading.part(shown, whole(request.GET.get("part", "1")), holding=current)
    if not current or desk.verb in MOVING_ON:
        following = _next_open(part.names, current, skip_current=desk.verb != "all")
        if current and not following:
            elsewhere = waiting.exclude(pk__in=[name.pk for name in part.names])
            if following := elsewhere.order_by("start", "-end").first():
                part = reading.part(shown, holding=following)
        chosen = following or next(iter(part.names), None) if not current else following
        current = own.get(pk=chosen.pk) if chosen else current

    place = desk.query(part=part.number, **({"mention": current.pk} if current else {}))
    context: dict[str, Any] = {
        "document": shown,
        "part": part,
        "left": waiting.count(),
        "types": list(zip(EntityType.choices, "plow", strict=True)),
        "address": f"{request.path}?{place}",
    }
    if current:
        context |= panel(project, current) | _neighbours(part, current)
    source = next(iter(report.outcome.changed), None) if desk.verb in ("link", "new") else current
    if source and source.state == State.LINKED:
        context |= {"source": source, "others": len(marking.occurrences(source, part.text))}
    return replace_url(desk.render("document", **context), context["address"])


def _next_open(names: list[Mention], current: Mention | None, skip_current: bool) -> Mention | None:
    at = names.index(current) if current in names else 0
    passed = current if skip_current else None
    onward = names[at:] + names[:at]
    return next((m for m in onward if m.state == State.OPEN and m != passed), None)


def _neighbours(part: reading.Part, current: Mention) -> dict[str, Mention | None]:
    around = [None, *part.names, None]
    if current not in around:
        return {}
    at = around.index(current)
    return {"previous": around[at - 1], "next": around[at + 1]}


class _Marks:
    """The verbs that change spans."""

    def __init__(self, desk: Desk, document: Document) -> None:
        self.desk, self.document, self.posted = desk, document, desk.request.POST

    def verbs(self) -> dict[str, Verb]:
        return {
            "add": self.add,
            "mend": self.mend,
            "type": self.retype,
            "all": self.apply_to_all,
            "complete": self.complete,
            "skip": lambda _: Report("Skipped."),
        }

    def add(self, type: str) -> Report:
        version = whole(self.posted.get("version"))
        outcome = marking.add(
            self.desk.user, self.document, self._selection(), type, version, self.desk.token
        )
        return _report("Marked", outcome)

    def mend(self, _: str) -> Report:
        return _report("Mended", self._mend(span=self._selection()))

    def retype(self, type: str) -> Report:
        return _report("Changed the type of", self._mend(type=type))

    def apply_to_all(self, source: str) -> Report:
        pk, _, revision = source.partition(":")
        mention = get_object_or_404(self.document.mentions, pk=whole(pk))
        outcome = marking.apply_to_all(self.desk.user, mention, whole(revision), self.desk.token)
        return _report("Linked", outcome)

    def complete(self, wanted: str) -> Report:
        marking.set_complete(self.desk.user, self.document, wanted == "yes")
        return Report("Marked complete." if wanted == "yes" else "No longer marked complete.")

    def _selection(self) -> marking.Span:
        if not self.posted.get("end"):
            raise DelicateError("Select the words of the name first.")
        return whole(self.posted.get("start")), whole(self.posted.get("end"))

    def _mend(self, span: marking.Span | None = None, type: str | None = None) -> Outcome:
        pk, revision = next(iter(self.desk.seen.items()), (0, 0))
        mention = get_object_or_404(self.document.mentions, pk=pk)
        version = whole(self.posted.get("version"))
        return marking.mend(self.desk.user, mention, revision, span, type, version, self.desk.token)


def _report(done: str, outcome: Outcome) -> Report:
    message = f"{done} {names(outcome.changed)}." if outcome.changed else "Nothing was changed."
    return Report(message, outcome)
