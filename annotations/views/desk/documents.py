"""Review by document: the full text with its mentions marked."""

from dataclasses import replace
from itertools import zip_longest
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from annotations.models import Document, EntityType, Mention, Origin, Project, Role, State
from annotations.services.history.history import Outcome
from annotations.services.quality import blinding
from annotations.services.review import marking, review, text_layout
from annotations.services.review.journal import Kind
from annotations.views.base import Request, project_view
from annotations.views.desk.address import Position, with_query
from annotations.views.desk.answers import Report, Verb
from annotations.views.desk.base import Desk
from annotations.views.desk.queue import panel, with_details
from annotations.views.facsimiles import allows_image_hosts
from annotations.views.inputs import whole
from linking.errors import DelicateError

# After these answers the editor is done with a name.
MOVING_ON = ("link", "new", "state", "ask", "skip")
# A letter for each of the four types, then a digit for each of the project's own.
TYPE_KEYS = "plow123456789"


@project_view(Role.VIEWER)
def next_document(request: Request, project: Project) -> HttpResponse:
    desk = Desk(request, project)
    found = review.next_document(project, desk.scope, whole(request.GET.get("after", "0")))
    if found is None:
        return desk.render("document", Position())
    return redirect(with_query(f"{desk.root}documents/{found.pk}/", desk.query))


@project_view(Role.VIEWER, post=Role.EDITOR)
@allows_image_hosts
def document(request: Request, project: Project, pk: int) -> HttpResponse:
    shown = get_object_or_404(project.documents, pk=pk)
    desk = Desk(request, project)
    desk.act(_DocumentVerbs(desk, shown).verbs())
    if desk.verb in ("add", "reject"):
        # A name to review makes the document incomplete.
        shown.refresh_from_db(fields=["complete"])
    in_scope = shown.mentions.filter(desk.scope.of_mentions()).order_by("start", "-end")
    waiting = list(in_scope.values_list("pk", "start"))
    if "at" in request.GET:
        selection = whole(request.GET["at"]), whole(request.GET.get("to"))
        part, current = _near(shown, Mention(start=selection[0]))
    else:
        selection, (part, current) = None, _position(desk, shown, dict(waiting))
    hidden = blinding.hidden_mentions(request.user, project)
    context: dict[str, Any] = {
        "document": shown,
        "part": part,
        "selection": selection,
        "left": len(waiting),
        "type_keys": list(
            zip_longest(desk.types.items(), TYPE_KEYS[: len(desk.types)], fillvalue="")
        ),
        "hidden": hidden,
    }
    if current:
        current = with_details(shown.mentions.all()).get(pk=current.pk)
        context |= panel(project, current, hidden) | _neighbours(part, current)
        context["own_type"] = current.type not in EntityType.values and desk.types.get(current.type)
    context |= _repeats(desk, part, None if current and current.pk in hidden else current)
    position = Position([current.pk] if current else [], part=0 if current else part.number)
    return desk.render("document", position, **context)


def _repeats(desk: Desk, part: text_layout.Part, current: Mention | None) -> dict[str, Any]:
    """Offer the other occurrences of a linked name here, and of a missed one in the edition."""
    acted = desk.verb in ("add", "mend", "link", "new")
    source = next(iter(desk.report.outcome.changed), None) if acted else current
    found: dict[str, Any] = {"source": source}
    if source and source.state == State.LINKED:
        found["others"] = len(marking.occurrences(source, part.version))
    if source and acted:
        found["missed"] = source.origin == Origin.EDITOR or desk.verb == "mend"
    return found


def _position(
    desk: Desk, document: Document, waiting: dict[int, int]
) -> tuple[text_layout.Part, Mention | None]:
    """The part to show and its current name. `waiting` maps the names to review to their starts."""
    at = desk.position
    added = [mention.pk for mention in desk.report.outcome.changed if desk.verb == "add"]
    pks = added or at.mentions or ([] if at.part else list(waiting))
    current = Mention.with_vanished.filter(document=document, pk__in=pks[:1]).first()
    if current and current.vanished:
        # Its marking was undone, or its words are gone: stay where it stood.
        return _near(document, current)
    part = text_layout.part(document, at.part, holding=current)
    if current is None:
        return part, next((n for n in part.names if n.pk in waiting), next(iter(part.names), None))
    if desk.verb in MOVING_ON or (desk.verb == "all" and current.pk not in waiting):
        return _onward(document, part, current, waiting)
    return part, current


def _near(document: Document, place: Mention) -> tuple[text_layout.Part, Mention | None]:
    part = text_layout.part(document, holding=place)
    return part, min(part.names, key=lambda name: abs(name.start - place.start), default=None)


def _onward(
    document: Document, part: text_layout.Part, current: Mention, waiting: dict[int, int]
) -> tuple[text_layout.Part, Mention]:
    """The next name to review: later in this part, else in another part, else earlier in this."""
    here = {name.pk: name for name in part.names}
    start = current.start
    index = list(here).index(current.pk) if current.pk in here else 0
    elsewhere = sorted((k for k in waiting if k not in here), key=lambda k: waiting[k] < start)
    order = [*list(here)[index + 1 :], *elsewhere, *list(here)[:index]]
    pk = next((pk for pk in order if pk in waiting), current.pk)
    if pk in here:
        return part, here[pk]
    following = document.mentions.get(pk=pk)
    return text_layout.part(document, holding=following), following


def _neighbours(part: text_layout.Part, current: Mention) -> dict[str, Mention | None]:
    around = [None, *part.names, None]
    if current not in around:
        return {}
    at = around.index(current)
    return {"previous": around[at - 1], "next": around[at + 1]}


class _DocumentVerbs:
    """The actions that only this view offers."""

    def __init__(self, desk: Desk, document: Document) -> None:
        self.desk, self.document, self.posted = desk, document, desk.request.POST

    def verbs(self) -> dict[str, Verb]:
        return {
            "add": self.add,
            "mend": lambda _: Report.of(self._mend(span=self._selection()), "resized"),
            "type": lambda type: Report.of(self._mend(type=type), "type changed"),
            "all": self.apply_to_all,
            "complete": self.complete,
            # A document shows all its names, so a skip only moves on.
            "skip": lambda _: replace(self.desk.answers.skip(""), items=()),
        }

    @property
    def _version(self) -> int:
        return whole(self.posted.get("version"))

    def add(self, type: str) -> Report:
        user, token = self.desk.user, self.desk.token
        outcome = marking.add(user, self.document, self._selection(), type, self._version, token)
        return Report.of(outcome, "marked as a name")

    def apply_to_all(self, source: str) -> Report:
        pk, _, revision = source.partition(":")
        mention = get_object_or_404(self.document.mentions, pk=whole(pk))
        outcome = marking.apply_to_all(self.desk.user, mention, whole(revision), self.desk.token)
        return Report.of(outcome, f"linked to {mention.entity}")

    def complete(self, wanted: str) -> Report:
        kind = Kind.COMPLETE if wanted == "yes" else Kind.INCOMPLETE
        marking.set_complete(self.desk.user, self.document, wanted == "yes", self._version)
        return Report(f"{self.document}: marked {kind}.", kind=kind, items=[self.document.pk])

    def _selection(self) -> marking.Span:
        if not self.posted.get("end"):
            raise DelicateError("Select the words of the name first.")
        return whole(self.posted.get("start")), whole(self.posted.get("end"))

    def _mend(self, span: marking.Span | None = None, type: str | None = None) -> Outcome:
        pk, revision = next(iter(self.desk.seen.items()), (0, 0))
        mention = get_object_or_404(self.document.mentions, pk=pk)
        user, token = self.desk.user, self.desk.token
        return marking.mend(user, mention, revision, span, type, self._version, token)
