"""What the three ways to review share: reading an answer, and saying what became of it.

The desk is one form. Each of its buttons posts `answer` as "verb:argument", with the mentions that
it is about as `seen`, and gets the next form in return.

So that a key need not wait for that, the page asks beforehand with the verb "ahead", which saves
nothing, for the form that would follow the first candidate. An answer that says `advanced` comes
from a page that has gone on to that form, and gets only the status line.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize
from django.utils.cache import add_never_cache_headers
from django.utils.http import urlencode

from annotations.models import Decision, Mention, Project, State
from annotations.services.history import undo
from annotations.services.history.history import Outcome
from annotations.services.knowledge import wikidata
from annotations.services.knowledge.base import knowledge_base
from annotations.services.register import entities
from annotations.services.review import decisions, review
from annotations.services.suggestions.suggestions import NOTHING, Assumed
from annotations.views.base import Request
from annotations.views.desk.scope import Skips, read_filters, scope_of
from annotations.views.inputs import whole
from linking.errors import DelicateError

# Buttons after which the next mention comes. One that ends in a colon takes any argument.
ANY_ANSWER = "link: state: skip"


@dataclass
class Report:
    message: str = ""
    outcome: Outcome = field(default_factory=Outcome)
    revisit: list[int] = field(default_factory=list)
    """Mentions to show again, after an undo."""
    undo: int | str | None = None
    """What Undo takes back next, where that is not the latest action: a batch's pk, or "skip"."""


Verb = Callable[[str], Report]


def names(mentions: list[Mention]) -> str:
    if len(mentions) == 1:
        return f"“{mentions[0].surface}”"
    return f"{len(mentions):,} name{pluralize(mentions)}"


class Desk:
    """One request to the desk."""

    def __init__(self, request: Request, project: Project) -> None:
        self.request, self.project, self.user = request, project, request.user
        self.filters = read_filters(request)
        self.skips = Skips(request, project)
        self.verb, _, self.argument = request.POST.get("answer", "").partition(":")
        self.report, self.assumed = Report(), NOTHING
        self.advanced = "advanced" in request.POST
        if any("\0" in text for _, texts in request.POST.lists() for text in texts):
            raise DelicateError("Text may not hold a null character.")

    @property
    def scope(self) -> review.Scope:
        return replace(scope_of(self.request, self.filters, self.skips), assumed=self.assumed)

    @property
    def seen(self) -> dict[int, int]:
        pairs = (value.partition(":") for value in self.request.POST.getlist("seen"))
        return {whole(pk): whole(revision) for pk, _, revision in pairs}

    @property
    def token(self) -> str:
        """The same answer from the same page counts once; another answer from it is a conflict."""
        posted = sorted(
            item
            for item in self.request.POST.lists()
            if item[0] not in ("csrfmiddlewaretoken", "q", "advanced")
        )
        return hashlib.sha256(repr((self.user.pk, posted)).encode()).hexdigest()

    def act(self, own_verbs: Mapping[str, Verb] | None = None) -> Report:
        """Carry out what was posted, if anything."""
        if self.request.method == "POST":
            verbs: dict[str, Verb] = {
                "link": lambda key: self._decide(State.LINKED, key=key),
                "new": self._new_entry,
                "state": self._decide,
                "ask": lambda _: self._decide(State.ASKED, comment=self._posted("comment")),
                "reject": self._reject,
                "skip": self._skip,
                "unskip": self._unskip,
                "undo": self._undo,
                "ahead": self._assume,
                **(own_verbs or {}),
            }
            if self.verb not in verbs:
                raise DelicateError("Choose an answer.")
            self.report = verbs[self.verb](self.argument)
        return self.report

    def status_line(self, view: str, **context: Any) -> HttpResponse:
        context |= self._status(view) | {"advanced": True}
        response = render(self.request, "desk/swap.html", context)
        response["HX-Retarget"], response["HX-Reswap"] = "#desk .status", "outerHTML settle:0ms"
        return response

    def answers_leading_to(self, shown: Iterable[Mention], usual: str = ANY_ANSWER) -> str:
        """A form made ahead holds after any answer, unless it has one of the same names."""
        same = {m.key for m in self.assumed.mentions} & {mention.key for mention in shown}
        if not same:
            return usual
        return f"link:{self.argument}" if self.argument else ""

    def _status(self, view: str) -> dict[str, Any]:
        report = self.report
        last = report.undo
        if last is None and (batch := review.last_action(self.user, self.project)):
            last = batch.pk
        conflicts = Mention.with_vanished.filter(pk__in=[m.pk for m in report.outcome.conflicts])
        return {
            "view": view,
            "message": report.message,
            "undo": last,
            "conflicts": conflicts.select_related("document", "entity", "decision__batch"),
            "skipped": bool(self.skips.items),
        }

    def render(self, view: str, **context: Any) -> HttpResponse:
        """The form alone for htmx, otherwise the page around it."""
        context |= self._status(view) | {"query": self.query()}
        if (mention := context.get("mention")) and not context["offer"].best:
            context["awaited"] = wikidata.is_awaited(mention.surface, self.project.language)
        if self.request.htmx:
            response = render(
                self.request, "desk/swap.html", context | {"body": f"desk/{view}.html"}
            )
        else:
            context |= self.frame() | {"body": f"desk/{view}.html"}
            response = render(self.request, "desk/page.html", context)
        # Back must show what holds now.
        add_never_cache_headers(response)
        return response

    def query(self, **more: object) -> str:
        """The filters, for another address of the desk."""
        chosen = {name: value for name, value in self.filters.cleaned_data.items() if value}
        return urlencode(chosen | more)  # type: ignore[arg-type]

    def frame(self) -> dict[str, Any]:
        document = self.filters.cleaned_data["document"]
        return {
            "filters": self.filters,
            "only_document": document and self.project.documents.filter(pk=document).first(),
            "no_knowledge_base": not knowledge_base().state().entities,
        }

    def _posted(self, name: str) -> str:
        return self.request.POST.get(name, "").strip()

    def _ticked(self) -> dict[int, int]:
        if not self.seen:
            raise DelicateError("No line is ticked.")
        return self.seen

    def _new_entry(self, _: str) -> Report:
        label, description = self._posted("label"), self._posted("description")
        return self._decide(State.LINKED, label=label, description=description)

    def _decide(self, state: str, **details: str) -> Report:
        answer = decisions.Answer(state, **details)
        outcome = decisions.decide(self.user, self.project, self._ticked(), answer, self.token)
        if not outcome.changed:
            return Report("Nothing was changed.", outcome)
        entity = outcome.changed[0].entity
        said = f"linked to {entity}" if entity else State(state).label
        return Report(f"{names(outcome.changed)}: {said[0].lower()}{said[1:]}.", outcome)

    def _reject(self, key: str) -> Report:
        outcome = decisions.reject(self.user, self.project, self._ticked(), key, self.token)
        if not outcome.changed:
            return Report("Nothing was changed.", outcome)
        return Report(f"{names(outcome.changed)}: candidate ruled out.", outcome)

    def _assume(self, key: str) -> Report:
        mentions = Mention.objects.filter(pk__in=list(self._ticked())[: decisions.MAX_MENTIONS])
        own = [mention for mention in mentions if mention.project_id == self.project.pk]
        self.assumed = Assumed(own, entities.prospective(self.project, key) if key else None)
        return Report(undo="")

    def _skip(self, _: str) -> Report:
        self.skips.add(self._ticked())
        return Report("Skipped.", undo="skip")

    def _unskip(self, _: str) -> Report:
        self.skips.clear()
        return Report("What you skipped is back.")

    def _undo(self, what: str) -> Report:
        if not what:
            return Report("There is nothing to undo.", undo="")
        if what == "skip":
            back = [item for item in self.skips.take_back() if isinstance(item, int)]
            return Report("Skip undone.", revisit=back)
        chosen = Decision.objects.filter(batch=whole(what))
        outcome = undo.undo(self.user, self.project, chosen, self.token)
        earlier = review.last_action(self.user, self.project, before=whole(what))
        return Report(
            f"Undone for {names(outcome.changed)}." if outcome.changed else "Nothing was undone.",
            outcome,
            revisit=[mention.pk for mention in outcome.changed if not mention.vanished],
            undo=earlier.pk if earlier else "",
        )
