"""The paper's measures and ours, for links against a gold standard."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from linking.evaluation import metrics
from linking.records import NIL, Document, is_qid
from linking.systems import Suggestions

RECALL_AT = (1, 3, 5, 8)

Report = dict[str, float | None]
"""Shares run from 0 to 1. None stands for what the input cannot tell."""


@dataclass(frozen=True, slots=True)
class Link:
    """A row of `link`'s output, or of a gold standard."""

    doc_id: str
    start: int
    end: int
    surface: str
    type: str
    identifier: str
    """A QID or NIL; empty for an entry that nobody has looked up."""
    label: str = ""
    score: float | None = None
    ranking: tuple[str, ...] | None = None
    """The candidates' ids, best first."""
    entry: str = ""
    """The key of the register entry, if it is one."""

    @property
    def span(self) -> tuple[str, int, int]:
        return self.doc_id, self.start, self.end


def outward(identifier: str | None) -> str:
    """Whatever is no QID is NIL to the outside world."""
    return identifier if identifier and is_qid(identifier) else NIL


def gold_links(documents: Iterable[Document]) -> list[Link]:
    return [
        Link(d.id, m.start, m.end, d.surface(m), m.type, outward(m.answer))
        for d in documents
        for m in d.mentions
    ]


def predicted_links(documents: Iterable[Document], suggestions: Suggestions) -> list[Link]:
    links = []
    for d in documents:
        for index, m in enumerate(d.mentions):
            suggestion = suggestions[d.id, index]
            entity, score = suggestion.answer()
            link = Link(d.id, m.start, m.end, d.surface(m), m.type, NIL, score=score)
            if entity:
                identifier = entity.item or (NIL if entity.not_in_wikidata else "")
                link = replace(link, identifier=identifier, label=entity.label, entry=entity.id)
            ranking = tuple(c.entity.id for c in suggestion.candidates)
            links.append(replace(link, ranking=ranking))
    return links


def surfaces(documents: Iterable[Document]) -> set[str]:
    """The wordings of the decided mentions."""
    return {d.surface(m) for d in documents for m in d.mentions if m.answer is not None}


def report(
    gold: Sequence[Link], predicted: Sequence[Link], seen: Collection[str] | None = None
) -> Report:
    """A gold mention that has no prediction with the same span counts as wrong.

    A surface is unseen if none in `seen` equals it, letter case aside.
    """
    by_span = {link.span: link for link in predicted}
    pairs = [(truth, by_span.get(truth.span)) for truth in gold]
    result: Report = {"mentions": len(gold), "predictions": len(predicted)}
    result |= _accuracies(pairs, seen)
    linked = [(truth, link) for truth, link in pairs if truth.identifier != NIL]
    ranked = any(link.ranking is not None for link in predicted)
    for k in RECALL_AT:
        found = [bool(p and t.identifier in (p.ranking or ())[:k]) for t, p in linked if ranked]
        result[f"recall_at_{k}"] = _mean(found)
    return result | _trust(gold, predicted) | _end_to_end(gold, predicted)


def _accuracies(pairs: list[tuple[Link, Link | None]], seen: Collection[str] | None) -> Report:
    marks = [(truth, bool(link and link.identifier == truth.identifier)) for truth, link in pairs]
    by_type = {
        f"accuracy_{kind}": fmean(right for truth, right in marks if truth.type == kind)
        for kind in sorted({truth.type for truth, _ in marks} - {""})
    }
    known = {surface.casefold() for surface in seen or ()}
    unseen = [right for truth, right in marks if truth.surface.casefold() not in known]
    return {
        "accuracy": _mean([right for _, right in marks]),
        "accuracy_macro": _mean(list(by_type.values())),
        **by_type,
        "accuracy_nil": _mean([right for truth, right in marks if truth.identifier == NIL]),
        "accuracy_unseen": None if seen is None else _mean(unseen),
    }


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def _trust(gold: Sequence[Link], predicted: Sequence[Link]) -> Report:
    truth = {link.span: link.identifier for link in gold}
    scored = [link for link in predicted if link.score is not None and link.span in truth]
    if not scored:
        return dict.fromkeys(("calibration_error", "answerable_at_98", "point_biserial"))
    scores = [link.score or 0.0 for link in scored]
    right = [link.identifier == truth[link.span] for link in scored]
    return {
        "calibration_error": metrics.calibration_error(scores, right),
        "answerable_at_98": metrics.answerable(scores, right) * len(scored) / len(gold),
        "point_biserial": metrics.point_biserial(scores, right),
    }


def _end_to_end(gold: Sequence[Link], predicted: Sequence[Link]) -> Report:
    found = {link.span for link in gold} & {link.span for link in predicted}
    exact = {(g.span, g.identifier) for g in gold} & {(p.span, p.identifier) for p in predicted}
    result: Report = {}
    for name, hits in (
        ("detection", len(found)),
        ("exact", len(exact)),
        ("fuzzy", _overlapping(gold, predicted)),
    ):
        result[f"{name}_precision"] = hits / len(predicted) if predicted else None
        result[f"{name}_recall"] = hits / len(gold) if gold else None
        result[f"{name}_f1"] = 2 * hits / (len(gold) + len(predicted)) if gold else None
    return result


def _overlapping(gold: Sequence[Link], predicted: Sequence[Link]) -> int:
    """Pairs with one identifier whose spans overlap. No link is in two pairs."""
    waiting: defaultdict[tuple[str, str], list[Link]] = defaultdict(list)
    for link in sorted(predicted, key=lambda link: link.start, reverse=True):
        waiting[link.doc_id, link.identifier].append(link)
    hits = 0
    for truth in sorted(gold, key=lambda link: link.end):
        links = waiting[truth.doc_id, truth.identifier]
        while links and links[-1].end <= truth.start:
            links.pop()
        if links and links[-1].start < truth.end:
            links.pop()
            hits += 1
    return hits
