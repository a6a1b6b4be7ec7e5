"""Splices changes into a source. Whatever they do not touch keeps its characters."""

import zlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace

from annotations.formats.core.markup import Element, Patch, attributes
from annotations.formats.core.markup_file import (
    SHARED_ENTITY,
    MarkupFile,
    NewTag,
    Piece,
    TagWriter,
    Unwritable,
)
from annotations.formats.core.placing import Placer, Spans, checked_span
from annotations.formats.core.records import Change, Edits, FormatError, Span
from annotations.formats.html.reader import HtmlFile
from annotations.formats.html.writer import LinkWriter, RdfaWriter, reference
from annotations.formats.tei.reader import TeiFile
from annotations.formats.tei.writer import TeiWriter

Refused = list[tuple[Change, str]]
# An element with one of these has no room for another statement.
_STATING = ("property", "resource", "about", "typeof", "itemtype")


def splice(file: MarkupFile, edits: Edits, across_blocks: bool = False) -> tuple[str, Refused]:
    """The changed source, and the changes that it cannot hold. The parsed file is used up.

    Tags are taken away, moved and edited in that order, and the source is parsed again after each
    step: a result that does not read as the original did is never handed out.
    """
    original, text, refused = file.source.text, file.reading.text, Refused()

    def advance(patch: Patch) -> MarkupFile:
        if (source := patch.apply()) == file.source.text:
            return file
        file.release()
        kind = TeiFile if isinstance(file, TeiFile) else HtmlFile
        changed = kind(replace(file.source, text=source, warnings=[]))
        if changed.flow.text != text:
            raise FormatError(
                file.source.path, "these links would change the text; none was written."
            )
        return changed

    changes = _trimmed(file, edits.changes, refused)
    moved, patch = _take_away(file, changes, refused)
    if (changed := advance(patch)) is not file:
        file = changed.interpret()
    if moved:
        step = _Step(file, across_blocks)
        for change, tags in moved:
            step.wrap((change.start, change.end), step.placer.place(change.start, change.end), tags)
        file = advance(step.patch).interpret()
    declined = {change for change, _ in refused}
    changes = [change for change in changes if not change.remove and change not in declined]
    step = _Step(file, across_blocks)
    step.edit(replace(edits, changes=_uncrossed(changes, file.tags, refused)), refused)
    unstated = isinstance(file, HtmlFile) and (not file.is_rdfa or any(file.unstated_links()))
    result = advance(step.patch)
    if unstated and result.source.text != original:
        file = result.interpret()
        step = _Step(file, across_blocks)
        step.state_links()
        result = advance(step.patch)
    result.release()
    return result.source.text, refused


def _trimmed(file: MarkupFile, changes: Iterable[Change], refused: Refused) -> list[Change]:
    """One change for each span, in reading order."""
    found: dict[tuple[Span, bool], Change] = {}
    for change in changes:
        try:
            start, end = checked_span(file.reading.text, change.start, change.end)
            if (start, end) != (change.start, change.end):
                change = replace(change, start=start, end=end)
            if found.setdefault(((start, end), change.remove), change) != change:
                raise Unwritable("Another change concerns the same words.")
        except Unwritable as refusal:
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
    file: MarkupFile, changes: list[Change], refused: Refused
) -> tuple[list[tuple[Change, list[NewTag]]], Patch]:
    """Unwrap the tags that are removed or mended. Returns the mended ones, to be put back."""
    leaving: dict[Span, Change] = {}
    for change in changes:
        span = change.start, change.end
        old = span if change.remove else change.was if change.was != span else None
        if old and old in file.tags:
            leaving.setdefault(old, change)
    placer = Placer(file)
    # A tag that has to stay may stand in the way of another that wanted to move.
    while obstacles := _obstacles(file, placer, leaving):
        refused += dict(obstacles).items()
        stuck = {change for change, _ in obstacles}
        leaving = {old: change for old, change in leaving.items() if change not in stuck}
    patch, moved, spelling = Patch(file.source.text, file.ignore_case), [], file.spelling
    for old, change in leaving.items():
        tag = file.tags[old]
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


def _obstacles(file: MarkupFile, placer: Placer, leaving: dict[Span, Change]) -> Refused:
    found = Refused()
    mended = sorted((c for c in leaving.values() if not c.remove), key=lambda c: (c.start, -c.end))
    _uncrossed(mended, file.tags.keys() - leaving.keys(), found)
    for old, change in leaving.items():
        try:
            elements = file.tags[old].elements
            for element in elements:
                _check_unwrapping(file, element, elements, change.remove)
            if not change.remove:
                span = change.start, change.end
                if span in file.tags and span not in leaving:
                    raise Unwritable("Those words already have a tag.")
                placer.place(*span, ignoring=leaving)
        except Unwritable as refusal:
            found.append((change, str(refusal)))
    return found


def _check_unwrapping(
    file: MarkupFile, element: Element, tag: list[Element], for_good: bool
) -> None:
    if element.virtual:
        raise Unwritable(SHARED_ENTITY)
    if element.parent and not file.holds_names(element.parent):
        raise Unwritable(f"<{element.parent.name}> cannot hold text without the tag.")
    if not all(file.fits_in_name(child) or child in tag for child in element.elements()):
        raise Unwritable("The tag holds elements that depend on it.")
    source = file.source.text
    if "xmlns" in source[element.start : element.inner]:
        raise Unwritable("The tag declares a namespace.")
    if for_good and (id := element.get(file.spelling.id)):
        own = sum(f"#{id}" in e.attrs.values() for e in tag)
        if file.references[id] > own:
            raise Unwritable(f"Something else in the file points at the tag (#{id}).")


class _Step:
    def __init__(self, file: MarkupFile, across_blocks: bool) -> None:
        self.file = file
        self.placer = Placer(file, across_blocks)
        self.patch = Patch(file.source.text, file.ignore_case)
        self.ids = set(file.reading.ids)
        self.count = 0

    def edit(self, edits: Edits, refused: Refused) -> None:
        writer = _writer(self.file, self.patch, edits)
        for change in edits.changes:
            span, wanted = (change.start, change.end), change
            try:
                if tag := self.file.tags.get(span):
                    if not (left := writer.edit(tag, change)):
                        continue
                    wanted = replace(change, add=tuple(left), type=change.type or tag.name.type)
                elif change.drop and not change.add and not change.type:
                    continue
                pieces = self.placer.place(*span)
                self.wrap(span, pieces, writer.new_tags(wanted, pieces))
            except Unwritable as refusal:
                refused.append((change, str(refusal)))
        writer.finish()

    def state_links(self) -> None:
        """Say in RDFa what a page says only in plain links, so that a parser finds them all."""
        assert isinstance(self.file, HtmlFile)
        for tag, link in self.file.unstated_links():
            element, span = tag.parts[0], (tag.name.start, tag.name.end)
            if any(self.patch.get(element, name) for name in _STATING):
                with suppress(Unwritable):
                    self.wrap(span, self.placer.place(*span), [NewTag("span", reference(link))])
            else:
                for name, value in reference(link).items():
                    self.patch.set(element, name, value)

    def wrap(self, span: Span, pieces: list[Piece], tags: list[NewTag]) -> None:
        """Put tags round pieces. Several pieces are chained, so that they read as one name."""
        spelling, length = self.file.spelling, span[1] - span[0]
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
        stem = f"name-{zlib.crc32(self.file.source.path.encode()):08x}-{span[0]}"
        number = 1
        while f"{stem}-{number}" in self.ids:
            number += 1
        self.ids.add(f"{stem}-{number}")
        return f"{stem}-{number}"


def _writer(file: MarkupFile, patch: Patch, edits: Edits) -> TagWriter:
    if isinstance(file, TeiFile):
        return TeiWriter(file, patch, edits)
    assert isinstance(file, HtmlFile)
    return (RdfaWriter if file.is_rdfa else LinkWriter)(file, patch, edits)


def _outside_cdata(tag: str, in_cdata: bool) -> str:
    return f"]]>{tag}<![CDATA[" if in_cdata else tag
