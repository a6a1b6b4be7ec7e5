"""The last check on a file before it is handed out: it must read as it was meant to."""

from annotations.formats import documents as formats
from annotations.formats.core.pointers import is_answer
from annotations.formats.core.records import (
    Edits,
    Format,
    FormatError,
    ParsedDocument,
    Pointer,
    Span,
    Written,
)
from annotations.services.imports.identities import qid_in


def check(
    path: str, before: ParsedDocument, edits: Edits, written: Written, format: Format
) -> ParsedDocument:
    """The written file's reading. Raises FormatError if its text or any link is not as intended."""

    def refuse(cause: str) -> FormatError:
        return FormatError(path, f"not exported, since {cause} Please report this as a fault.")

    try:
        after = formats.read(written.data, path, format)
    except FormatError as error:
        raise refuse(f"the result could not be read back ({error.cause})") from None
    # Markup cannot hold control characters, so a conversion has spaces in their places.
    if after.text != before.text and not _same_but_for_controls(before.text, after.text):
        raise refuse("the text would have changed.")
    if span := _wrong_link(before, edits, written, after):
        raise refuse(f"“{before.text[span[0] : span[1]]}” would not have had its link.")
    return after


def _wrong_link(
    before: ParsedDocument, edits: Edits, written: Written, after: ParsedDocument
) -> Span | None:
    intended, found = _intended(before, edits, written), after.links()
    qids = _qids_by_pointer(before, edits)
    doubtful = {_trimmed(before.text, (c.start, c.end)) for c, _ in written.refused}
    tagged = before.links()
    spellings = {(n.start, n.end): {p.spelling for p in n.pointers} for n in after.names}
    for span in sorted((intended.keys() | found.keys()) - doubtful):
        meant, read = intended.get(span), found.get(span)
        if meant == [] and read is None:
            right = span in tagged  # A <settlement> is a name only while it has a link.
        elif meant is None or read is None or bool(meant) != bool(read):
            right = False
        elif after.format == before.format == "tei":
            # A bare id reads as a key until its file declares it, so spellings count too.
            right = all(p in read or p.spelling in spellings[span] for p in meant)
        elif direct := next(filter(is_answer, meant), None):
            right = direct in read
        else:
            right = qid_in(read) in [next(filter(None, map(q.get, meant)), "") for q in qids]
        if not right:
            return span
    return None


def _qids_by_pointer(before: ParsedDocument, edits: Edits) -> tuple[dict[Pointer, str], ...]:
    """By the file's own entries, and by those that the edits may have it declare."""
    here = {e.identifiers[0]: qid_in(e.identifiers) for e in before.entries if e.identifiers}
    here |= {own: qid or "" for own, qid in edits.entry_qids.items()}
    return here, here | {e.identifiers[0]: qid_in(e.identifiers) for e in edits.entries}


def _intended(before: ParsedDocument, edits: Edits, written: Written) -> dict[Span, list[Pointer]]:
    names = {(name.start, name.end): list(name.pointers) for name in before.names}
    refused = {change for change, _ in written.refused}
    changes = [change for change in edits.changes if change not in refused]
    leaving = {c: names.pop(c.was or (c.start, c.end), []) for c in changes if c.remove or c.was}
    for change in changes:
        if not change.remove:
            span = _trimmed(before.text, (change.start, change.end))
            had = leaving.get(change) or names.get(span, [])
            names[span] = [*change.add, *(pointer for pointer in had if pointer not in change.drop)]
    return names


def _trimmed(text: str, span: Span) -> Span:
    words = text[span[0] : span[1]]
    return span[1] - len(words.lstrip()), span[0] + len(words.rstrip())


def _same_but_for_controls(before: str, after: str) -> bool:
    if not before.strip():
        return not after.strip()
    return len(before) == len(after) and all(
        a == b or (b == " " and not a.isprintable()) for a, b in zip(before, after, strict=True)
    )
