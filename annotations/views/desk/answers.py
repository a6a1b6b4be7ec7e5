"""The answers that every view of the desk takes. A button posts one as "verb:argument"."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from annotations.models import EntityChange, Mention, Project, State
from annotations.models.encoding import type_label
from annotations.services.authorities import searching
from annotations.services.history.history import Outcome, Seen
from annotations.services.review import decisions, identity
from annotations.services.review.journal import Kind, describe
from annotations.views.base import Request
from annotations.views.inputs import whole
from linking.errors import DelicateError
from linking.records import NIL


@dataclass
class Report:
    """What an action did: the message for the editor, and the fields of its DeskAction."""

    message: str = ""
    outcome: Outcome = field(default_factory=Outcome)
    kind: Kind = Kind.ANSWER
    items: Collection[int | str] = ()
    asks_about: str = ""
    """A Wikidata item. Nothing was saved, because the register may have it under another name."""

    @classmethod
    def of(cls, outcome: Outcome, done: str) -> "Report":
        if not outcome.changed:
            return cls("Nothing was changed.", outcome)
        return cls(f"{describe(outcome.changed)}: {done}.", outcome)


Verb = Callable[[str], Report]


@dataclass
class Answers:
    request: Request
    project: Project
    seen: Seen
    state_shown: str

    def verbs(self) -> dict[str, Verb]:
        return {
            "link": self.link,
            "new": self.new_entry,
            "authority": self.authority_hit,
            "state": self.decide,
            "ask": lambda _: self.decide(State.ASKED, comment=self._posted("comment")),
            "reject": self.reject,
            "skip": self.skip,
            "unskip": lambda _: Report("What you skipped is back.", kind=Kind.UNSKIP),
        }

    def link(self, argument: str) -> Report:
        """The argument is a key. After the question, it adds ":new" or the pk of the same entry."""
        key, _, entry = argument.partition(":")
        if not entry and identity.question(self.project, self._mentions(), key):
            return Report(asks_about=key)
        if entry in ("", "new"):
            return self.decide(State.LINKED, key=key)
        said = ", which is not in Wikidata" if key == NIL else f", which is {key}"
        return self.decide(State.LINKED, said, key=key, same_as=whole(entry))

    def authority_hit(self, token: str) -> Report:
        return self.decide(State.LINKED, **searching.answer_for(self.project, token))

    def new_entry(self, _: str) -> Report:
        fields = {name: self._posted(name) for name in ("label", "description", "type")}
        key = NIL if self._posted("not_in_wikidata") else ""
        return self.decide(State.LINKED, key=key, **fields)

    def decide(self, state: str, remark: str = "", **details: Any) -> Report:
        answer = decisions.Answer(state, **details)
        outcome = decisions.decide(self.request.user, self.project, self._ticked(), answer)
        linked = outcome.changed and state == State.LINKED
        said = _link_in_words(outcome) + remark if linked else State(state).label
        report = Report.of(outcome, said[0].lower() + said[1:])
        if outcome.changed and state == self.state_shown:
            # Still unsure, among the unsure names: without a skip they would come straight back.
            report.kind, report.items = Kind.SKIP, [mention.pk for mention in outcome.changed]
        return report

    def reject(self, key: str) -> Report:
        outcome = decisions.reject(self.request.user, self.project, self._ticked(), key)
        return Report.of(outcome, "candidate ruled out")

    def skip(self, _: str) -> Report:
        skipped = describe(list(self._mentions()))
        return Report(f"{skipped}: skipped.", kind=Kind.SKIP, items=list(self.seen))

    def _posted(self, name: str) -> str:
        return self.request.POST.get(name, "").strip()

    def _ticked(self) -> Seen:
        if not self.seen:
            raise DelicateError("No line is ticked.")
        return self.seen

    def _mentions(self) -> Collection[Mention]:
        return Mention.with_vanished.filter(project=self.project, pk__in=self._ticked())


def _link_in_words(outcome: Outcome) -> str:
    """Name the entry, and what may surprise: that it is of another type, or new."""
    mention, entry = outcome.changed[0], outcome.changed[0].entity
    assert entry and outcome.batch
    words = f"linked to {entry}"
    if mention.type and entry.type not in ("", mention.type):
        words += f" ({type_label(entry.type).lower()})"
    made = outcome.batch.entity_changes.filter(kind=EntityChange.Kind.CREATE).exists()
    return f"{words}, a new entry" if made else words
