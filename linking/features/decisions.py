"""Features from the project's decisions. Counts are of documents other than the mention's own."""

from itertools import islice
from typing import Annotated, Self

from msgspec.structs import replace

from linking.candidates.catalogue import EntityProfile
from linking.candidates.document import DATE, ORDER, likeness
from linking.candidates.generation import Span
from linking.candidates.history import recency
from linking.candidates.memory import ANY, Occurrence, Occurrences
from linking.features.block import (
    LOWERS,
    MARGIN,
    RAISES,
    UNKNOWN,
    Block,
    Evidence,
)
from linking.records import NIL


class HistoryFeatures(Block, kw_only=True):
    name_count: Annotated[float, Evidence.SAME_NAME, RAISES] = 0
    name_share: Annotated[float, Evidence.SAME_NAME, RAISES, MARGIN] = 0
    typed_count: Annotated[float, Evidence.SAME_NAME, RAISES] = 0
    typed_share: Annotated[float, Evidence.SAME_NAME, RAISES, MARGIN] = 0
    name_recency: Annotated[float, Evidence.NEAR_DATE, MARGIN] = UNKNOWN
    """Nearness in date of this answer to this name: 1 on the same day, falling towards 0."""
    entity_count: Annotated[float, Evidence.USE, RAISES, MARGIN] = 0
    entity_type_share: Annotated[float, Evidence.USE] = UNKNOWN
    similar_forward: Annotated[float, Evidence.SIMILAR_NAMES] = 0
    similar_backward: Annotated[float, Evidence.SIMILAR_NAMES] = 0
    similar_vote: Annotated[float, Evidence.SIMILAR_NAMES, RAISES, MARGIN] = 0
    rejections: Annotated[float, Evidence.REJECTIONS, LOWERS] = 0

    @classmethod
    def of(cls, span: Span, profile: EntityProfile) -> Self:
        return cls() if profile.id in span.contradicted else cls._of(span, profile.id)

    @classmethod
    def closing(cls, span: Span) -> tuple[Self, Self]:
        return replace(cls._of(span, NIL), entity_count=0, entity_type_share=UNKNOWN), cls()

    @classmethod
    def _of(cls, span: Span, answer: str) -> Self:
        history, own = span.history, span.context.document.id
        uses = span.memory.count(ANY, answer, own)
        if not uses and answer not in history.similar and answer not in history.rejected:
            return cls()
        count, typed = history.counts.get(answer, 0), history.typed.get(answer, 0)
        as_type = span.memory.count(("type", span.kind), answer, own)
        rejections = history.rejected.get(answer, 0)
        forward, backward, vote = history.similar.get(answer, (0, 0, 0))
        return cls(
            name_count=count,
            name_share=count / (history.total + rejections + 1),
            typed_count=typed,
            typed_share=typed / (history.typed_total + rejections + 1),
            name_recency=history.recency(answer) if count else UNKNOWN,
            entity_count=uses,
            entity_type_share=as_type / uses if uses and span.kind else UNKNOWN,
            similar_forward=forward,
            similar_backward=backward,
            similar_vote=vote,
            rejections=rejections,
        )


class PrecedentFeatures(Block, kw_only=True):
    """Likeness to the occasions on which this answer was given."""

    date_vote: Annotated[float, Evidence.NEAR_DATE, RAISES] = UNKNOWN
    order_vote: Annotated[float, Evidence.NEAR_FILE, RAISES, MARGIN] = UNKNOWN
    """Files that are numbered close together tend to speak of the same things."""
    entity_recency: Annotated[float, Evidence.NEAR_DATE, MARGIN] = UNKNOWN
    entity_order: Annotated[float, Evidence.NEAR_FILE, MARGIN] = UNKNOWN
    same_words_beside: Annotated[float, Evidence.PASSAGES, MARGIN] = UNKNOWN
    same_passage: Annotated[float, Evidence.PASSAGES, MARGIN] = UNKNOWN
    same_company: Annotated[float, Evidence.PASSAGES, MARGIN] = UNKNOWN
    entity_words_beside: Annotated[float, Evidence.PASSAGES] = UNKNOWN
    entity_passage: Annotated[float, Evidence.PASSAGES] = UNKNOWN
    entity_company: Annotated[float, Evidence.PASSAGES] = UNKNOWN
    beside_share: Annotated[float, Evidence.TOGETHER, RAISES, MARGIN] = 0
    """How often it stood next to the entity that it stands next to here."""
    together: Annotated[float, Evidence.TOGETHER, RAISES] = 0
    """How often the neighbouring entities' documents hold it too."""

    @classmethod
    def of(cls, span: Span, profile: EntityProfile) -> Self:
        return cls() if profile.id in span.contradicted else cls._of(span, profile.id)

    @classmethod
    def closing(cls, span: Span) -> tuple[Self, Self]:
        return cls._of(span, NIL), cls()

    @classmethod
    def _of(cls, span: Span, answer: str) -> Self:
        context, memory, own = span.context, span.memory, span.context.document.id
        if not memory.count(ANY, answer, own):
            return cls()
        named = memory.occurrences(("name", span.name)).get(answer, Occurrences())
        # NIL is no one entity, so only its uses under this name count.
        anyhow = Occurrences() if answer == NIL else memory.occurrences(ANY)[answer]
        same, other = named.sample(context), anyhow.sample(context)
        beside = [
            memory.count(("beside", p.id, span.kind), answer, own)
            / (memory.count(ANY, p.id, own) + 1)
            for p in span.around.adjoining
        ]
        return cls(
            date_vote=span.history.votes[DATE].get(answer, UNKNOWN),
            order_vote=span.history.votes[ORDER].get(answer, UNKNOWN),
            entity_recency=recency(min(anyhow.gaps(context, DATE), default=None)),
            entity_order=recency(min(anyhow.gaps(context, ORDER), default=None)),
            same_words_beside=_likeness(span, same, "beside"),
            same_passage=_likeness(span, same, "around"),
            same_company=_likeness(span, same, "company"),
            entity_words_beside=_likeness(span, other, "beside"),
            entity_passage=_likeness(span, other, "around"),
            entity_company=_likeness(span, other, "company"),
            beside_share=max(beside, default=0),
            together=_together(span, answer, anyhow),
        )


def _likeness(span: Span, uses: list[Occurrence], part: str) -> float:
    own = getattr(span.around.signatures, part)
    return max([likeness(own, getattr(use.signatures, part)) for use in uses], default=UNKNOWN)


def _together(span: Span, answer: str, seen: Occurrences) -> float:
    own, together = span.context.document.id, 0.0
    for other in span.around.company[:4]:
        if other.id != answer and (theirs := span.memory.occurrences(ANY).get(other.id)):
            few, many = sorted((seen.uses, theirs.uses), key=len)
            sample = [document for document in islice(few, 100) if document != own]
            shared = sum(document in many for document in sample) * max(len(few) / 100, 1)
            together = max(together, shared / (theirs.count(own) + 1))
    return together
