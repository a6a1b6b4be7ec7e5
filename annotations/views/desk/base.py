"""What the three ways to review share: the state of a request, and the form that it returns.

The desk is one form. A button posts its `answer`, with the mentions that it is about as `seen`, and
gets the next form in return once the answer is saved.
"""

import hashlib
from collections.abc import Collection, Mapping
from contextlib import nullcontext
from dataclasses import replace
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

from annotations.models import Mention, Project, Role, limits
from annotations.models.desk import DeskAction
from annotations.models.encoding import entity_types
from annotations.models.mentions import UNDECIDED
from annotations.services.history.history import Outcome, Repeated
from annotations.services.knowledge import wikidata
from annotations.services.knowledge.base import knowledge_base
from annotations.services.review import identity, journal, review
from annotations.services.review.journal import Kind
from annotations.views.base import Request, project_view
from annotations.views.desk.address import Filters, Position, with_query
from annotations.views.desk.answers import Answers, Report, Verb
from annotations.views.inputs import whole
from linking.errors import DelicateError


class Desk:
    """One request to the desk."""

    def __init__(self, request: Request, project: Project) -> None:
        self.request, self.project, self.user = request, project, request.user
        self.types = entity_types(project)
        self.filters = Filters(request.GET, self.types)
        self.chosen = self.filters.chosen()
        self.query = urlencode(self.chosen)
        self.position = Position.read(request.GET)
        self.verb, _, self.argument = request.POST.get("answer", "").partition(":")
        pairs = (value.partition(":") for value in request.POST.getlist("seen"))
        self.seen = {whole(pk): whole(revision) for pk, _, revision in pairs}
        self.answers = Answers(request, project, self.seen, self.chosen.get("state", ""))
        self.report = Report()
        self._latest: DeskAction | None = None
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
            **narrowing,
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
        # An undo shows its names whatever the filter is now.
        states = UNDECIDED if "undone" in self.request.GET else [self.scope.state]
        waiting = Q(state__in=states) | Q(pk__in=changed)
        return Mention.objects.filter(waiting, pk__in=pks, project=self.project)

    def act(self, own_verbs: Mapping[str, Verb] | None = None) -> None:
        """Carry out what was posted, if anything, and put it on the editor's undo stack."""
        if self.request.method != "POST":
            return
        own_verbs = own_verbs or {}
        verb = own_verbs.get(self.verb) or self.answers.verbs().get(self.verb)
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
        if self.report.asks_about:
            # No answer has been given yet, so the views stay where they are.
            self.verb = ""
        self.position = replace(self.position, item=self.report.asks_about)

    def render(self, view: str, position: Position, **context: Any) -> HttpResponse:
        """Render the form alone for the desk's script, otherwise the page around it."""
        position = replace(position, item="")
        context["address_without_question"] = with_query(self.request.path, self.query, position)
        if question := self._question(position, context.get("mention")):
            context["question"], position = question, replace(position, item=self.position.item)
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
            "last": self._latest or journal.last(self.user, self.project),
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
            "types": self.types,
            "has_register": self.project.register_files.exists,
            "root": self.root,
            "query": self.query,
            "filtered": bool(self.chosen.keys() - {"order"}),
            "skipped": bool(self.scope.skipped_mentions or self.scope.skipped_groups),
            "remaining": lambda: review.remaining(self.project),
        }

    def _question(self, position: Position, shown: Mention | None) -> identity.Question | None:
        """The question that a link raised, for as long as its names are on the desk."""
        if not (self.position.item and shown and position.mentions == self.position.mentions):
            return None
        mentions = Mention.objects.filter(pk__in=position.mentions or [shown.pk])
        ticked = mentions.exclude(pk__in=position.unticked)
        return identity.question(self.project, ticked, self.position.item)

    def _check_post(self) -> None:
        posted = self.request.POST
        if any("\0" in text for _, texts in posted.lists() for text in texts):
            raise DelicateError("Text may not hold a null character.")
        if posted.get("editor") != str(self.user.pk):
            raise DelicateError("This page was opened under another account. Reload it.")

    def _remember(self, report: Report) -> None:
        if report.kind == Kind.ANSWER and not report.outcome.batch:
            return
        position = replace(self.position, item="")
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
        actions = self.project.desk_actions
        self._latest, _ = actions.get_or_create(token=self.token, defaults=fields)

    def _report_undo(self, pk: int) -> None:
        if action := self.project.desk_actions.filter(pk=pk, user=self.user, undone=True).first():
            self.report = Report(f"Undone — {action.summary}", journal.outcome_of_undo(action))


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
