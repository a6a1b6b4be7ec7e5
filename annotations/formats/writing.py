"""Splices changes into a source. Whatever they do not touch keeps its characters."""

import zlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace

from annotations.formats.core.edition import (
    SHARED_ENTITY,
    Edition,
    NewTag,
    Piece,
    Refusal,
    TagWriter,
)
from annotations.formats.core.markup import Element, Patch, attributes
from annotations.formats.core.placing import Placer, Spans, checked_span
from annotations.formats.core.records import Change, Edits, FormatError, Span
from annotations.formats.html.reader import Page
from annotations.formats.html.writer import LinkWriter, RdfaWriter, reference
from annotations.formats.tei.reader import TeiEdition
from annotations.formats.tei.writer import TeiWriter

Refused = list[tuple[Change, str]]
# An element with one of these has no room for another statement.
_STATING = ("property", "resource", "about", "typeof", "itemtype")


def splice(edition: Edition, edits: Edits, across_blocks: bool = False) -> tuple[str, Refused]:
    """The changed source, and the changes that it cannot hold. The edition is used up.

    Tags are taken away, moved and edited in that order, and the source is parsed again after each
    step: a result that does not read as the original did is never handed out.
    """
    original, text, refused = edition.source.text, edition.reading.text, Refused()

    def advance(patch: Patch) -> Edition:
        if (source := patch.apply()) == edition.source.text:
            return edition
        edition.release()
        kind = TeiEdition if isinstance(edition, TeiEdition) else Page
        changed = kind(replace(edition.source, text=source, warnings=[]))
        if changed.flow.text != text:
            raise FormatError(
                edition.source.path, "these links would change the text; none was written."
            )
        return changed

    changes = _trimmed(edition, edits.changes, refused)
    moved, patch = _take_away(edition, changes, refused)
    if (changed := advance(patch)) is not edition:
        edition = changed.interpret()
    if moved:
        step = _Step(edition, across_blocks)
        for change, tags in moved:
            step.wrap((change.start, change.end), step.placer.place(change.start, change.end), tags)
        edition = advance(step.patch).interpret()
    declined = {change for change, _ in refused}
    changes = [change for change in changes if not change.remove and change not in declined]
    step = _Step(edition, across_blocks)
    step.edit(replace(edits, changes=_uncrossed(changes, edition.tags, refused)), refused)
    unstated = isinstance(edition, Page) and (not edition.is_rdfa or any(edition.unstated_links()))
    result = advance(step.patch)
    if unstated and result.source.text != original:
        edition = result.interpret()
        step = _Step(edition, across_blocks)
        step.state_links()
        result = advance(step.patch)
    result.release()
    return result.source.text, refused


def _trimmed(edition: Edition, changes: Iterable[Change], refused: Refused) -> list[Change]:
    """One change for each span, in reading order."""
    found: dict[tuple[Span, bool], Change] = {}
    for change in changes:
        try:
            start, end = checked_span(edition.reading.text, change.start, change.end)
            if (start, end) != (change.start, change.end):
                change = replace(change, start=start, end=end)
            if found.setdefault(((start, end), change.remove), change) != change:
                raise Refusal("Another change concerns the same words.")
        except Refusal as refusal:
            refused.append((change, str(refusal)))
    return sorted(found.values(), key=lambda change: (change.start, -change.end))


def _uncrossed(changes: list[Change], staying: Collection[Span], refused: Refused) -> list[Change]:
    """Of two new names that overlap without nesting, the first is written."""
    kept: list[Change] = []
    ends: list[int] = []
    tagged = Spans(staying)
    for change in changes:
        while ends and ends[-1] <= change.start:
            ends.pop()
        # Placing will deal with a name that is tagged already, or that crosses one that is.
        if (change.start, change.end) in staying or tagged.crossed(change.start, change.end):
            kept.append(change)
        elif ends and ends[-1] < change.end:
            refused.append((change, "It overlaps part of another new name."))
        else:
            kept.append(change)
            ends.append(change.end)
    return kept


def _take_away(
    edition: Edition, changes: list[Change], refused: Refused
) -> tuple[list[tuple[Change, list[NewTag]]], Patch]:
    """Unwrap the tags that are removed or mended. Returns the mended ones, to be put back."""
    leaving: dict[Span, Change] = {}
    for change in changes:
        span = change.start, change.end
        old = span if change.remove else change.was if change.was != span else None
        if old and old in edition.tags:
            leaving.setdefault(old, change)
    placer = Placer(edition)
    # A tag that has to stay may stand in the way of another that wanted to move.
    while obstacles := _obstacles(edition, placer, leaving):
        refused += dict(obstacles).items()
        stuck = {change for change, _ in obstacles}
        leaving = {old: change for old, change in leaving.items() if change not in stuck}
    patch, moved, spelling = Patch(edition.source.text, edition.ignore_case), [], edition.spelling
    for old, change in leaving.items():
        tag = edition.tags[old]
        for element in tag.elements:
            patch.unwrap(element)
        if not change.remove:
            joints = (spelling.next, spelling.previous) if len(tag.parts) > 1 else ()
            heads = [e for e in tag.twins if not e.get(spelling.previous)]
            tags = [
                NewTag(e.prefix + e.name, {k: v for k, v in e.attrs.items() if k not in joints})
                for e in sorted([tag.parts[0], *heads], key=lambda e: e.start)
            ]
            moved.append((change, tags))
    return moved, patch


def _obstacles(edition: Edition, placer: Placer, leaving: dict[Span, Change]) -> Refused:
    found = Refused()
    mended = sorted((c for c in leaving.values() if not c.remove), key=lambda c: (c.start, -c.end))
    _uncrossed(mended, edition.tags.keys() - leaving.keys(), found)
    for old, change in leaving.items():
        try:
            elements = edition.tags[old].elements
            for element in elements:
                _check_unwrapping(edition, element, elements, change.remove)
            if not change.remove:
                span = change.start, change.end
                if span in edition.tags and span not in leaving:
                    raise Refusal("Those words already have a tag.")
                placer.place(*span, ignoring=leaving)
        except Refusal as refusal:
            found.append((change, str(refusal)))
    return found


def _check_unwrapping(
    edition: Edition, element: Element, tag: list[Element], for_good: bool
) -> None:
    if element.virtual:
        raise Refusal(SHARED_ENTITY)
    if element.parent and not edition.holds_names(element.parent):
        raise Refusal(f"<{element.parent.name}> cannot hold text without the tag.")
    if not all(edition.fits_in_name(child) or child in tag for child in element.elements()):
        raise Refusal("The tag holds elements that depend on it.")
    source = edition.source.text
    if "xmlns" in source[element.start : element.inner]:
        raise Refusal("The tag declares a namespace.")
    if for_good and (id := element.get(edition.spelling.id)):
        own = sum(f"#{id}" in e.attrs.values() for e in tag)
        if edition.references[id] > own:
            raise Refusal(f"Something else in the file points at the tag (#{id}).")


class _Step:
    def __init__(self, edition: Edition, across_blocks: bool) -> None:
        self.edition = edition
        self.placer = Placer(edition, across_blocks)
        self.patch = Patch(edition.source.text, edition.ignore_case)
        self.ids = set(edition.reading.ids)
        self.count = 0

    def edit(self, edits: Edits, refused: Refused) -> None:
        writer = _writer(self.edition, self.patch, edits)
        for change in edits.changes:
            span, wanted = (change.start, change.end), change
            try:
                if tag := self.edition.tags.get(span):
                    if not (left := writer.edit(tag, change)):
                        continue
                    wanted = replace(change, add=tuple(left), type=change.type or tag.name.type)
                elif change.drop and not change.add and not change.type:
                    continue
                pieces = self.placer.place(*span)
                self.wrap(span, pieces, writer.new_tags(wanted, pieces))
            except Refusal as refusal:
                refused.append((change, str(refusal)))
        writer.finish()

    def state_links(self) -> None:
        """Say in RDFa what a page says only in plain links, so that a parser finds them all."""
        assert isinstance(self.edition, Page)
        for tag, link in self.edition.unstated_links():
            element, span = tag.parts[0], (tag.name.start, tag.name.end)
            if any(self.patch.get(element, name) for name in _STATING):
                with suppress(Refusal):
                    self.wrap(span, self.placer.place(*span), [NewTag("span", reference(link))])
            else:
                for name, value in reference(link).items():
                    self.patch.set(element, name, value)

    def wrap(self, span: Span, pieces: list[Piece], tags: list[NewTag]) -> None:
        """Put tags round pieces. Several pieces are chained, so that they read as one name."""
        spelling, length = self.edition.spelling, span[1] - span[0]
        for tag in tags:
            self.count += 1
            ids = [self._new_id(span) for _ in pieces] if len(pieces) > 1 else [""]
            ids[0] = tag.attrs.get(spelling.id) or ids[0]
            for n, piece in enumerate(pieces):
                attrs = tag.attrs | {spelling.id: ids[n]}
                if n:
                    attrs[spelling.previous] = spelling.mark + ids[n - 1]
                if n + 1 < len(pieces):
                    attrs[spelling.next] = spelling.mark + ids[n + 1]
                opening = _outside_cdata(f"<{tag.name}{attributes(attrs)}>", piece.starts_in_cdata)
                closing = _outside_cdata(f"</{tag.name}>", piece.ends_in_cdata)
                self.patch.insert(piece.start, opening, (2, -length, self.count))
                self.patch.insert(piece.end, closing, (1, length, -self.count))

    def _new_id(self, span: Span) -> str:
        """Unique in the file, and most likely in an edition that includes it among others."""
        stem = f"name-{zlib.crc32(self.edition.source.path.encode()):08x}-{span[0]}"
        number = 1
        while f"{stem}-{number}" in self.ids:
            number += 1
        self.ids.add(f"{stem}-{number}")
        return f"{stem}-{number}"


def _writer(edition: Edition, patch: Patch, edits: Edits) -> TagWriter:
    if isinstance(edition, TeiEdition):
        return TeiWriter(edition, patch, edits)
    assert isinstance(edition, Page)
    return (RdfaWriter if edition.is_rdfa else LinkWriter)(edition, patch, edits)


def _outside_cdata(tag: str, in_cdata: bool) -> str:
    return f"]]>{tag}<![CDATA[" if in_cdata else tag
