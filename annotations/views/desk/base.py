"""What the three ways to review share: carrying out an answer, and rendering the next form.

The desk is one form. Each of its buttons posts `answer` as "verb:argument", with the mentions that
it is about as `seen`, and gets the next form in return once the answer is saved.
"""

import hashlib
from collections.abc import Callable, Collection, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.utils.http import urlencode
from django.views.decorators.http import require_POST

from annotations.models import Mention, Project, Role, State, limits
from annotations.models.desk import DeskAction
from annotations.services.history.history import Outcome, Repeated
from annotations.services.knowledge import wikidata
from annotations.services.knowledge.base import knowledge_base
from annotations.services.review import decisions, journal, review
from annotations.services.review.journal import Kind, describe
from annotations.views.base import Request, project_view
from annotations.views.desk.address import Filters, Position, with_query
from annotations.views.inputs import whole
from linking.errors import DelicateError


@dataclass
class Report:
    """What an action did: the message for the editor, and the fields of its DeskAction."""

    message: str = ""
    outcome: Outcome = field(default_factory=Outcome)
    kind: Kind = Kind.ANSWER
    items: Collection[int | str] = ()

    @classmethod
    def of(cls, outcome: Outcome, done: str) -> "Report":
        if not outcome.changed:
            return cls("Nothing was changed.", outcome)
        return cls(f"{describe(outcome.changed)}: {done}.", outcome)


Verb = Callable[[str], Report]


class Desk:
    """One request to the desk."""

    def __init__(self, request: Request, project: Project) -> None:
        self.request, self.project, self.user = request, project, request.user
        self.filters = Filters(request.GET)
        self.chosen = self.filters.chosen()
        self.query = urlencode(self.chosen)  # type: ignore[arg-type]
        self.position = Position.read(request.GET)
        self.verb, _, self.argument = request.POST.get("answer", "").partition(":")
        pairs = (value.partition(":") for value in request.POST.getlist("seen"))
        self.seen = {whole(pk): whole(revision) for pk, _, revision in pairs}
        self.report = Report()
        if request.method == "POST":
            self._check_post()
            unticked = [pk for pk in self.position.mentions if pk not in self.seen]
            self.position = replace(self.position, unticked=unticked)
        elif "undone" in request.GET:
            self._report_undo(whole(request.GET["undone"]))

    @cached_property
    def scope(self) -> review.Scope:
        """Read it after `act`, which may skip something."""
        skipped = journal.skipped(self.user, self.project)
        narrowing = {k: v for k, v in self.chosen.items() if k not in ("mine", "order")}
        return review.Scope(
            assignee=self.user if "mine" in self.chosen else None,
            skipped_mentions=frozenset(item for item in skipped if isinstance(item, int)),
            skipped_groups=frozenset(item for item in skipped if isinstance(item, str)),
            **narrowing,  # type: ignore[arg-type]
        )

    @cached_property
    def token(self) -> str:
        """The same answer from the same page counts once; another answer from it is a conflict."""
        posted = sorted(i for i in self.request.POST.lists() if i[0] != "csrfmiddlewaretoken")
        return hashlib.sha256(repr((self.user.pk, posted)).encode()).hexdigest()

    @cached_property
    def root(self) -> str:
        return reverse("review-groups", args=[self.project.slug])

    def still_waiting(self, pks: Collection[int]) -> QuerySet[Mention]:
        """Those of the mentions that nobody has answered since, or that this request changed."""
        changed = [mention.pk for mention in self.report.outcome.changed]
        waiting = Q(state=self.scope.state) | Q(pk__in=changed)
        return Mention.objects.filter(waiting, pk__in=pks, project=self.project)

    def act(self, own_verbs: Mapping[str, Verb] | None = None) -> None:
        """Carry out what was posted, if anything, and put it on the editor's undo stack."""
        if self.request.method != "POST":
            return
        own_verbs = own_verbs or {}
        verb = own_verbs.get(self.verb) or self._verbs().get(self.verb)
        if verb is None:
            raise DelicateError("Choose an answer.")
        # An answer waits for the lock once. A view's own verbs may read a whole file first.
        with nullcontext() if self.verb in own_verbs else self.project.locked():
            if earlier := self.project.desk_actions.filter(token=self.token).first():
                batch = earlier.batch
                outcome = Repeated(batch).outcome(list(self.seen)) if batch else Outcome()
                self.report = Report(earlier.summary, outcome)
            else:
                self.report = verb(self.argument)
                self._remember(self.report)

    def render(self, view: str, position: Position, **context: Any) -> HttpResponse:
        """Render the form alone for the desk's script, otherwise the page around it."""
        address = with_query(self.request.path, self.query, position)
        if self.request.method == "POST" and not self.request.htmx:
            return redirect(address)
        conflicts = Mention.with_vanished.filter(
            pk__in=[mention.pk for mention in self.report.outcome.conflicts]
        )
        context |= self.frame() if not self.request.htmx else self._shared()
        context |= {
            "view": view,
            "body": f"desk/{view}.html",
            "address": address,
            "message": self.report.message,
            "last": journal.last(self.user, self.project),
            "conflicts": conflicts.select_related("document", "entity", "decision"),
        }
        if (mention := context.get("mention")) and not context["offer"].best:
            context["awaited"] = wikidata.is_awaited(mention.surface, self.project.language)
        template = "desk/swap.html" if self.request.htmx else "desk/page.html"
        response = render(self.request, template, context)
        # Back must show what holds now.
        add_never_cache_headers(response)
        return response

    def frame(self) -> dict[str, Any]:
        """The context of a whole page."""
        document = self.chosen.get("document")
        return self._shared() | {
            "filters": self.filters,
            "only_document": document and self.project.documents.filter(pk=document).first(),
            "no_knowledge_base": not knowledge_base().state().entities,
        }

    def _shared(self) -> dict[str, Any]:
        return {
            "limits": limits,
            "root": self.root,
            "query": self.query,
            "filtered": bool(self.chosen.keys() - {"order"}),
            "skipped": bool(self.scope.skipped_mentions or self.scope.skipped_groups),
            "remaining": lambda: review.remaining(self.project),
        }

    def _check_post(self) -> None:
        posted = self.request.POST
        if any("\0" in text for _, texts in posted.lists() for text in texts):
            raise DelicateError("Text may not hold a null character.")
        if posted.get("editor") != str(self.user.pk):
            raise DelicateError("This page was opened under another account. Reload it.")

    def _remember(self, report: Report) -> None:
        if report.kind == Kind.ANSWER and not report.outcome.batch:
            return
        position = self.position
        if self.verb in ("add", "all"):
            position = Position([report.outcome.changed[0].pk])
        fields = {
            "user": self.user,
            "kind": report.kind,
            "batch": report.outcome.batch,
            "items": list(report.items),
            "summary": report.message,
            "address": with_query(self.request.path.removeprefix(unquote(self.root)), position),
        }
        action = DeskAction(project=self.project, token=self.token, **fields)
        DeskAction.objects.bulk_create([action], ignore_conflicts=True)

    def _report_undo(self, pk: int) -> None:
        if action := self.project.desk_actions.filter(pk=pk, user=self.user, undone=True).first():
            self.report = Report(f"Undone — {action.summary}", journal.outcome_of_undo(action))

    def _verbs(self) -> dict[str, Verb]:
        def posted(name: str) -> str:
            return self.request.POST.get(name, "").strip()

        return {
            "link": lambda key: self._decide(State.LINKED, key=key),
            "new": lambda _: self._decide(
                State.LINKED, label=posted("label"), description=posted("description")
            ),
            "state": self._decide,
            "ask": lambda _: self._decide(State.ASKED, comment=posted("comment")),
            "reject": self._reject,
            "skip": self.skip,
            "unskip": lambda _: Report("What you skipped is back.", kind=Kind.UNSKIP),
        }

    def _ticked(self) -> dict[int, int]:
        if not self.seen:
            raise DelicateError("No line is ticked.")
        return self.seen

    def _decide(self, state: str, **details: str) -> Report:
        answer = decisions.Answer(state, **details)
        outcome = decisions.decide(self.user, self.project, self._ticked(), answer)
        entity = outcome.changed[0].entity if outcome.changed else None
        said = f"linked to {entity}" if entity else State(state).label
        report = Report.of(outcome, said[0].lower() + said[1:])
        if outcome.changed and state == self.chosen.get("state"):
            # Still unsure, among the unsure names: without a skip they would come straight back.
            report.kind, report.items = Kind.SKIP, [mention.pk for mention in outcome.changed]
        return report

    def _reject(self, key: str) -> Report:
        outcome = decisions.reject(self.user, self.project, self._ticked(), key)
        return Report.of(outcome, "candidate ruled out")

    def skip(self, _: str) -> Report:
        mentions = list(Mention.with_vanished.filter(project=self.project, pk__in=self._ticked()))
        return Report(f"{describe(mentions)}: skipped.", kind=Kind.SKIP, items=list(self.seen))


@require_POST
@project_view(Role.EDITOR)
def undo(request: Request, project: Project) -> HttpResponse:
    """Take back the action that the page named, and go to where it was done."""
    desk = Desk(request, project)
    if desk.verb == "undo-batch":
        batch = get_object_or_404(project.batches, pk=whole(desk.argument), user=desk.user)
        action = journal.for_batch(batch)
    else:
        action = get_object_or_404(project.desk_actions, pk=whole(desk.argument), user=desk.user)
    journal.undo(action)
    return redirect(with_query(desk.root + action.address, desk.query, f"undone={action.pk}"))
