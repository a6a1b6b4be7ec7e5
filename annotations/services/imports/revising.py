"""Carrying a document's mentions over to a new version of its file.

Each link is a three-way comparison: what the old file said, what the new one says, and what the
project has decided. Only a difference between the two files can unsettle a decision.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from django.db.models import Q

from annotations.formats.core.anchors import reanchor
from annotations.formats.core.records import Anchor, Name, ParsedDocument, Pointer, Span
from annotations.models import Batch, Decision, Document, Mention, Origin, State, Status
from annotations.models.mentions import UNDECIDED, name_key
from annotations.services.history import history
from annotations.services.history.spans import SPAN_FIELDS
from annotations.services.imports.identities import Link, Resolver, qid_in
from annotations.services.imports.import_report import Revision
from annotations.services.register.lookup import AUTHORITIES
from annotations.services.suggestions import freshness
from linking.text import Taken

_SAVED = [*SPAN_FIELDS, "tag_start", "tag_end", "markup", "start_tag", "origin", "revision"]


def markup_of(name: Name) -> list[list[str]]:
    """For Mention.markup. A link that no person checked can only have come from an export."""
    return [] if name.automatic else listed(name.pointers)


def own_pointers(mention: Mention) -> tuple[Pointer, ...]:
    return tuple(Pointer(*pointer) for pointer in mention.markup or ())


def status_of(name: Name) -> str:
    return Status.AUTOMATIC if name.automatic else Status.IMPORTED


def tag_of(mention: Mention) -> Span | None:
    if mention.tag_start is None or mention.tag_end is None:
        return None
    return mention.tag_start, mention.tag_end


IN_PLAY = Q(vanished=False) | Q(tag_start__isnull=False)
"""A name whose marking was undone still has its tag to take away, if that was exported."""


class Reviser:
    def __init__(
        self, document: Document, text: str, old: ParsedDocument, new: ParsedDocument
    ) -> None:
        self.document, self.text, self.new = document, text, new
        self.revision = Revision(document.path)
        # If the old bytes no longer read as they did, their names have no place in the stored text.
        self.comparable = old.text == text
        self.old_names = {(n.start, n.end): n for n in old.names}
        self.old_links, self.new_links = old.links(), new.links()
        self.free = {(n.start, n.end): n for n in new.names}
        self.anchors: dict[Span, Anchor] = {}
        # Comparing the texts is the slow part, so it is done before the project is locked.
        self._mentions()
        self.returning = self._returning()

    def _returning(self) -> dict[int, Span]:
        """The decided names that an earlier version lost and this one has again, by pk."""
        gone = Mention.with_vanished.filter(
            ~IN_PLAY, document=self.document, status=Status.VALIDATED
        )
        lost, found = list(gone), {}
        earlier = self.document.versions.order_by("-number")[1:]
        for text in earlier.values_list("text", flat=True).iterator(1) if lost else ():
            if there := [m for m in lost if text[m.start : m.end] == m.surface]:
                anchors = reanchor(text, self.new.text, [(m.start, m.end) for m in there])
                for mention, anchor in zip(there, anchors, strict=True):
                    if anchor.span and anchor.status != "doubtful":
                        found[mention.pk] = anchor.span
                lost = [m for m in lost if text[m.start : m.end] != m.surface]
            if not lost:
                break
        return found

    def _mentions(self) -> list[Mention]:
        rows = Mention.with_vanished.filter(IN_PLAY, document=self.document)
        # Where two come to stand on the same words, the tagged or decided one keeps the place.
        mentions = sorted(
            rows.select_related("entity"), key=lambda m: (not tag_of(m), not m.decision_id, m.pk)
        )
        spans = {span for m in mentions for span in ((m.start, m.end), tag_of(m)) if span}
        if spans := spans - self.anchors.keys():
            ordered = sorted(spans)
            anchors = reanchor(self.text, self.new.text, ordered)
            self.anchors.update(zip(ordered, anchors, strict=True))
        return mentions

    def apply(self, batch: Batch) -> list[Name]:
        """Move, reopen or retire each mention. Returns the tagged names that have no mention."""
        mentions = self._mentions()
        names = self._claim_names(mentions)
        differing = {m.pk for m in mentions if self._differs(m, names.get(m.pk))}
        changing = [*map(names.get, differing), *map(self.free.get, self.returning.values())]
        pointers = (pointer for name in filter(None, changing) for pointer in name.pointers)
        resolver = Resolver(batch, self.document.path, self.new, pointers)
        new_tags = Taken(self.new.text, self.free)
        taken: set[Span] = set()
        changed, rows = [], list[Decision]()
        for mention in mentions:
            name, before = names.get(mention.pk), _saved(mention)
            span, doubtful = self._destination(mention, name)
            if not span or span in taken or self._is_lost(mention, name, span, doubtful, new_tags):
                self._retire(mention, span, name)
            else:
                taken.add(span)
                changer = resolver if mention.pk in differing else None
                rows += filter(None, [self._carry(mention, name, span, doubtful, changer)])
            if before != _saved(mention):
                changed.append(mention)
        for mention in Mention.with_vanished.filter(pk__in=self.returning).order_by("-pk"):
            if (span := self.returning[mention.pk]) not in taken:
                taken.add(span)
                changed.append(mention)
                rows += filter(None, [self._restore(mention, span, resolver)])
        resolver.save()
        for row in rows:
            row.entity = row.entity and row.entity.surviving()
        history.save_fields(changed, _SAVED)
        history.record(batch, rows)
        if self.text != self.new.text:
            freshness.mark_each_stale(mentions)
        return [n for span, n in sorted(self.free.items()) if span not in taken]

    def _is_lost(
        self, mention: Mention, name: Name | None, span: Span, doubtful: bool, tags: Taken
    ) -> bool:
        """A proposal that no longer fits, or an unvalidated name whose tag was removed."""
        proposal = mention.origin == Origin.DETECTOR and not mention.decision_id
        untagged = self._old_name(mention) and mention.status != Status.VALIDATED
        unfit = proposal and (doubtful or tags.overlaps(*span))
        return not name and bool(unfit or (untagged and mention.markup is not None))

    def _carry(
        self,
        mention: Mention,
        name: Name | None,
        span: Span,
        doubtful: bool,
        resolver: Resolver | None,
    ) -> Decision | None:
        """Move a mention. `resolver` is given if the new file links it differently."""
        was, same_words = (
            self._old_name(mention),
            mention.key == name_key(self.new.text[slice(*span)]),
        )
        # A tag that carries a link settles any doubt, unless its words have changed.
        if name and name.pointers and (same_words or mention.status == Status.IMPORTED):
            doubtful = False
        self._move(mention, span, name, was)
        if (
            resolver
            and not mention.vanished
            and (row := self._relink(mention, name, was, resolver))
        ):
            return row
        reopens = doubtful and mention.state not in UNDECIDED
        return self._reopen(mention, "the words there have changed") if reopens else None

    def _claim_names(self, mentions: Sequence[Mention]) -> dict[int, Name]:
        """Each mention's tag in the new file, by pk."""
        claimed: dict[int, Name] = {}
        for by_tag in (False, True):
            for mention in mentions:
                old = tag_of(mention) if by_tag else (mention.start, mention.end)
                span = self.anchors[old].span if old else None
                if mention.pk not in claimed and span in self.free:
                    claimed[mention.pk] = self.free.pop(span)
        # A tag whose edges were moved by hand is still that mention's.
        spans = sorted(self.free)
        for mention in mentions:
            span = self.anchors[mention.start, mention.end].span
            if span and mention.pk not in claimed and tag_of(mention):
                after = bisect_left(spans, (span[1], 0))
                near = [s for s in spans[max(after - 3, 0) : after] if s[1] > span[0]]
                if other := next((s for s in near if s in self.free), None):
                    claimed[mention.pk] = self.free.pop(other)
        return claimed

    def _destination(self, mention: Mention, name: Name | None) -> tuple[Span | None, bool]:
        """Where the mention stands now, and whether that is in doubt."""
        anchor, tag = self.anchors[mention.start, mention.end], tag_of(mention)
        if name is None or anchor.span == (name.start, name.end):
            return anchor.span, anchor.status == "doubtful"
        if anchor.span and tag and self.anchors[tag].span == (name.start, name.end):
            return anchor.span, anchor.status == "doubtful"  # Mended here, and not yet in the file.
        return (name.start, name.end), True

    def _old_name(self, mention: Mention) -> Name | None:
        tag = tag_of(mention)
        return self.old_names.get(tag) if tag and self.comparable else None

    def _differs(self, mention: Mention, name: Name | None) -> bool:
        """Whether the two files say different things of the name."""
        was = self._old_name(mention)
        if not self.comparable and tag_of(mention):
            return False
        if name is None or was is None:
            return name is not was
        before, after = self.old_links[was.start, was.end], self.new_links[name.start, name.end]
        qids = qid_in(before), qid_in(after)
        if mention.status == Status.IMPORTED:
            return set(before) != set(after)
        return set(was.pointers) != set(name.pointers) or (all(qids) and qids[0] != qids[1])

    def _retire(self, mention: Mention, span: Span | None, name: Name | None) -> None:
        if name:
            self.free[name.start, name.end] = name
        if not mention.vanished and (mention.decision_id or mention.markup is not None):
            cause = "has lost its tag" if span else "is no longer in the text"
            self.revision.vanished.append(f"“{mention.surface}” ({_answer(mention)}) {cause}.")
        mention.vanished, mention.tag_start, mention.tag_end = True, None, None
        mention.revision += 1

    def _restore(self, mention: Mention, span: Span, resolver: Resolver) -> Decision | None:
        name = self.free.get(span)
        self._move(mention, span, name, name)
        mention.vanished = False
        mention.revision += 1
        self.revision.restored += 1
        if name and name.pointers != own_pointers(mention):
            return self._relink(mention, name, None, resolver)
        return None

    def _move(self, mention: Mention, span: Span, name: Name | None, was: Name | None) -> None:
        before = mention.start, mention.end, mention.surface
        mention.place(self.new.text, *span)
        if before != (*span, mention.surface):
            # An untouched proposal stays the detector's to withdraw.
            mention.revision += mention.origin != Origin.DETECTOR or mention.revision > 0
            self.revision.moved += not mention.vanished
        mention.tag_start, mention.tag_end = (name.start, name.end) if name else (None, None)
        if name and mention.markup is not None and own_pointers(mention) == name.pointers:
            mention.markup = markup_of(name)
            mention.start_tag = (
                mention.start_tag
                if mention.status == Status.VALIDATED and mention.start_tag
                else name.start_tag
            )
        # An export writes the entry's type, and an undo must find the name's own again.
        exported = mention.status == Status.VALIDATED and mention.entity and mention.entity.type
        if name and name.type not in ("", exported, was.type if was else mention.type):
            mention.type = name.type
        mention.type = mention.type or (name.type if name else "")

    def _relink(
        self, mention: Mention, name: Name | None, was: Name | None, resolver: Resolver
    ) -> Decision | None:
        """Decide a name whose link differs between the old file and the new."""
        pointers = name.pointers if name else ()
        theirs = resolver.link(pointers, mention.surface, mention.type)
        if _agrees(mention, theirs):
            if name and mention.status in (Status.VALIDATED, Status.AUTOMATIC):
                _keep_additions(mention, pointers)
            elif name and (mention.markup is not None or not (was or mention.decision_id)):
                _adopt(mention, name)
            return None
        if pointers and _was_decided(mention, theirs):
            said = f"the file has an earlier answer, {_said(theirs)}"
            self.revision.relinked.append(f"“{mention.surface}” stays {_answer(mention)}: {said}.")
            return None
        if name and not (pointers or was):
            mention.markup = mention.markup or []  # A tag added by hand removes no link.
            return None
        mention.markup, mention.start_tag = None, ""
        if name:
            _adopt(mention, name)
        elif not (was and was.pointers):
            return None
        if mention.status == Status.VALIDATED:
            return self._reopen(mention, f"the file now says {_said(theirs)}")
        said = f"“{mention.surface}” was {_answer(mention)}; the file now says {_said(theirs)}."
        self.revision.relinked.append(said)
        status = status_of(name) if name else ""
        return history.decision(mention, theirs.state, status, theirs.entity)

    def _reopen(self, mention: Mention, cause: str) -> Decision:
        comment = f"It was {_answer(mention)}, but {cause}."
        self.revision.reopened.append(f"“{mention.surface}” is back in review. {comment}")
        return history.decision(mention, State.OPEN, comment=comment)


def _saved(mention: Mention) -> list[object]:
    return [getattr(mention, field) for field in _SAVED]


def listed(pointers: Iterable[Pointer]) -> list[list[str]]:
    return [[p.scheme, p.value, p.spelling, p.attribute] for p in pointers]


def _adopt(mention: Mention, name: Name) -> None:
    mention.markup, mention.origin = markup_of(name), Origin.MARKUP
    mention.start_tag = name.start_tag


def _keep_additions(mention: Mention, pointers: Sequence[Pointer]) -> None:
    """An export adds a QID, a pointer to an entry, or both. Authority numbers beside them stay."""
    added = [pointer for pointer in pointers if pointer not in own_pointers(mention)]
    numbers = [p for p in added if p.scheme in AUTHORITIES] if len(added) > 1 else []
    its_own = mention.entity.outside_ids if numbers and mention.entity else []
    if by_hand := [p for p in numbers if [p.scheme, p.value] not in its_own]:
        mention.markup = listed([*own_pointers(mention), *by_hand])


def _same(answer: Mention | Decision, link: Link) -> bool:
    if answer.state != link.state or not (answer.entity and link.entity):
        return answer.state == link.state
    ours, theirs = answer.entity.surviving(), link.entity
    return ours.key == theirs.key


def _agrees(mention: Mention, link: Link) -> bool:
    # An edition with its own ids has no way to write a person's NIL.
    unwritten = (mention.state, mention.status, link.state) == (
        State.NIL,
        Status.VALIDATED,
        State.OPEN,
    )
    if mention.state in (State.LINKED, State.NIL):
        return unwritten or _same(mention, link)
    return link.state == State.OPEN


def _was_decided(mention: Mention, link: Link) -> bool:
    """Whether the file is an export from before the mention's answer was changed or undone."""
    earlier = mention.decisions.filter(status__in=(Status.VALIDATED, Status.AUTOMATIC))
    return any(_same(row, link) for row in earlier.select_related("entity"))


def _said(link: Link) -> str:
    if link.entity:
        return f"{link.entity.label} ({link.entity.qid})" if link.entity.qid else link.entity.label
    return "“not in Wikidata”" if link.state == State.NIL else "nothing"


def _answer(mention: Mention) -> str:
    if mention.entity:
        return f"linked to {_said(Link(mention.state, mention.entity))}"
    return "undecided" if mention.state in UNDECIDED else f"“{mention.get_state_display()}”"
