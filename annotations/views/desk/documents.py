"""Review by document: the full text with its mentions marked."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django_htmx.http import replace_url

from annotations.models import Document, EntityType, Mention, Project, Role, State
from annotations.services.history.history import Outcome
from annotations.services.review import marking, review, text_layout
from annotations.views.base import Request, project_view
from annotations.views.desk.base import Desk, Report, Verb, names
from annotations.views.desk.queue import panel, with_details
from annotations.views.inputs import whole
from linking.errors import DelicateError

# After these answers the editor is done with a name.
MOVING_ON = ("link", "new", "state", "ask", "skip", "ahead")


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
    report = desk.act(_SpanVerbs(desk, shown).verbs())
    changed = next(iter(report.outcome.changed), None)
    if desk.advanced:
        text = shown.current.text if shown.current else ""
        return desk.status_line("document", marked=changed, **_repeats(changed, text))
    part, current = _position(desk, shown)
    assumed = [mention.pk for mention in desk.assumed.mentions]
    place = desk.query(part=part.number, **({"mention": current.pk} if current else {}))
    context: dict[str, Any] = {
        "document": shown,
        "part": part,
        "left": shown.mentions.filter(state=State.OPEN).exclude(pk__in=assumed).count(),
        "types": list(zip(EntityType.choices, "plow", strict=True)),
        "address": f"{request.path}?{place}",
    }
    if current:
        context |= panel(desk, current) | _neighbours(part, current)
        if current.pk not in assumed:
            context["after"] = desk.answers_leading_to([current], "link: state:")
    context |= _repeats(changed if desk.verb in ("link", "new") else current, part.text)
    return replace_url(desk.render("document", **context), context["address"])


def _repeats(source: Mention | None, text: str) -> dict[str, Any]:
    """Count the other occurrences of a linked name, to offer linking them too."""
    if source and source.state == State.LINKED:
        return {"source": source, "others": len(marking.occurrences(source, text))}
    return {}


def _position(desk: Desk, document: Document) -> tuple[text_layout.Part, Mention | None]:
    """The part to show, and the name in it that the next answer is about."""
    asked, report = desk.request.GET, desk.report
    added = [mention.pk for mention in report.outcome.changed if desk.verb == "add"]
    pks = report.revisit or added or list(desk.seen) or [whole(asked.get("mention", "0"))]
    names = with_details(document)
    waiting = names.filter(state=State.OPEN).order_by("start", "-end")
    current = names.filter(pk=pks[0]).first()
    if current is None and "part" not in asked:
        current = waiting.first()
    part = text_layout.part(document, whole(asked.get("part", "1")), holding=current)
    if current is None:
        first = next(iter(_open(part.names) or part.names), None)
        return part, first and names.get(pk=first.pk)
    if desk.verb in MOVING_ON or (desk.verb == "all" and current.state != State.OPEN):
        at = part.names.index(current) if current in part.names else 0
        if onward := _open(part.names[at + 1 :] + part.names[:at]):
            return part, names.get(pk=onward[0].pk)
        if elsewhere := waiting.exclude(pk=current.pk).first():
            return text_layout.part(document, holding=elsewhere), elsewhere
    return part, current


def _open(names: list[Mention]) -> list[Mention]:
    return [name for name in names if name.state == State.OPEN]


def _neighbours(part: text_layout.Part, current: Mention) -> dict[str, Mention | None]:
    around = [None, *part.names, None]
    if current not in around:
        return {}
    at = around.index(current)
    return {"previous": around[at - 1], "next": around[at + 1]}


class _SpanVerbs:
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
