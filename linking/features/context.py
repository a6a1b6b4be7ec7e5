"""Features from the rest of the document, from the other documents and from the encoder."""

from bisect import bisect_left, bisect_right
from typing import Annotated, Self

from msgspec.structs import replace

from linking.candidates.catalogue import EntityProfile
from linking.candidates.coherence import coarse
from linking.candidates.generation import Span
from linking.candidates.names import overlap, stems
from linking.features.block import (
    MARGIN,
    RAISES,
    UNKNOWN,
    Block,
    Evidence,
    share,
    signed_log,
)
from linking.records import NIL

_GENERATION = 40


class DocumentFeatures(Block, kw_only=True):
    decided_same_name: Annotated[float, Evidence.DOCUMENT, RAISES, MARGIN] = 0
    decided_here: Annotated[float, Evidence.DOCUMENT] = 0
    resolved_here: Annotated[float, Evidence.DOCUMENT, MARGIN] = 0
    """The highest probability that another name in the document is this entity."""
    resolved_fuller: Annotated[float, Evidence.DOCUMENT, RAISES, MARGIN] = 0
    """The same, weighed by how far that other name contains this one."""
    resolved_in_title: Annotated[float, Evidence.DOCUMENT] = 0
    longer_match: Annotated[float, Evidence.MORE_NAME] = UNKNOWN
    """How well it matches the mention together with the words that follow."""
    mentions_back: Annotated[float, Evidence.DOCUMENT] = UNKNOWN
    latest_of_type: Annotated[float, Evidence.DOCUMENT] = 0
    correspondent: Annotated[float, Evidence.DOCUMENT, RAISES] = 0
    author_beside: Annotated[float, Evidence.NEIGHBOURS, RAISES, MARGIN] = 0
    name_in_passage: Annotated[float, Evidence.MORE_NAME, RAISES] = UNKNOWN
    name_in_document: Annotated[float, Evidence.MORE_NAME] = UNKNOWN
    name_in_title: Annotated[float, Evidence.MORE_NAME] = UNKNOWN
    description_in_passage: Annotated[float, Evidence.DESCRIPTION] = UNKNOWN
    years_from_neighbours: Annotated[float, Evidence.NEIGHBOURS] = UNKNOWN

    @classmethod
    def of(cls, span: Span, profile: EntityProfile) -> Self:
        around, document, id, traits = span.around, span.around.document, profile.id, profile.traits
        label = set(stems(profile.names[0])) if profile.names else set()
        here, fuller = around.named_elsewhere(profile)
        authored = any(
            other.id in profile.entity.authors or id in other.entity.authors
            for other in around.company[:3]
        )
        return cls(
            decided_same_name=around.same_name(id),
            decided_here=id in document.fixed,
            resolved_here=here,
            resolved_fuller=fuller,
            resolved_in_title=document.titled[id].probability if id in document.titled else 0,
            longer_match=around.longer.get(id, 0) if around.longer else UNKNOWN,
            mentions_back=around.back.get(id, UNKNOWN),
            latest_of_type=id == around.latest,
            correspondent=around.corresponds(profile),
            author_beside=authored or not around.close_stems.isdisjoint(traits),
            name_in_passage=share(label - around.own_stems, around.passage),
            name_in_document=share(label - around.own_stems, span.context.stems),
            name_in_title=share(label, span.context.title),
            description_in_passage=len((traits - label) & around.passage) if traits else UNKNOWN,
            years_from_neighbours=round(signed_log(abs(profile.begin - around.era)))
            if profile.begin and around.era
            else UNKNOWN,
        )

    @classmethod
    def closing(cls, span: Span) -> tuple[Self, Self]:
        return cls(decided_same_name=span.around.same_name(NIL)), cls()


class CorpusFeatures(Block, kw_only=True):
    """Likeness to the entities that the other documents speak of."""

    recurrence: Annotated[float, Evidence.CORPUS]
    """The other documents of the batch that hold this name."""
    living: Annotated[float, Evidence.CORPUS]
    resolved_elsewhere: Annotated[float, Evidence.CORPUS, RAISES] = 0
    author_known: Annotated[float, Evidence.CORPUS, RAISES, MARGIN] = UNKNOWN
    """Its description, or its list of authors, names a person whom the texts name."""
    commonest_trait: Annotated[float, Evidence.CORPUS, RAISES, MARGIN] = UNKNOWN
    mean_trait: Annotated[float, Evidence.CORPUS, RAISES, MARGIN] = UNKNOWN
    contemporaries: Annotated[float, Evidence.CORPUS, RAISES, MARGIN] = UNKNOWN

    @classmethod
    def of(cls, span: Span, profile: EntityProfile) -> Self:
        corpus, entity = span.around.corpus, profile.entity
        commonest, mean = corpus.likeness(profile, span.kind)
        contemporaries = authored = UNKNOWN
        if profile.begin and len(years := corpus.years[span.kind]) >= 8:
            near = bisect_right(years, profile.begin + _GENERATION)
            near -= bisect_left(years, profile.begin - _GENERATION)
            contemporaries = coarse((near - corpus.includes(profile, span.kind)) / len(years))
        if "PER" not in entity.types and (profile.mentioned or entity.authors):
            authored = any(author in corpus.entities for author in entity.authors)
            authored = authored or not corpus.surnames.isdisjoint(profile.mentioned)
        fuller = [name for name in corpus.guessed.get(profile.id, ()) if len(name) > len(span.name)]
        return cls(
            recurrence=corpus.recurrence(span.name),
            living=corpus.living,
            resolved_elsewhere=max((overlap(span.name, name)[0] for name in fuller), default=0),
            author_known=authored,
            commonest_trait=commonest,
            mean_trait=mean,
            contemporaries=contemporaries,
        )

    @classmethod
    def closing(cls, span: Span) -> tuple[Self, Self]:
        corpus = span.around.corpus
        row = cls(recurrence=corpus.recurrence(span.name), living=corpus.living)
        return row, row


class EncoderFeatures(Block, kw_only=True):
    """Distances run from 0 for the nearest hit to 1 for the last. Unknown without an encoder."""

    distance: Annotated[float, Evidence.ENCODER] = UNKNOWN
    nearness: Annotated[float, Evidence.ENCODER, RAISES, MARGIN] = UNKNOWN
    """The distance turned into a likeness, so that it can have a margin."""
    description_cosine: Annotated[float, Evidence.DESCRIPTION, MARGIN] = UNKNOWN
    corpus_cosine: Annotated[float, Evidence.CORPUS, MARGIN] = UNKNOWN
    """The likeness of its description to those of the project's most similar entities."""
    context_fit: Annotated[float, Evidence.DESCRIPTION, RAISES, MARGIN] = UNKNOWN
    """From the trained comparison of the mention in its passage with the description."""
    distance_min: Annotated[float, Evidence.ENCODER] = UNKNOWN
    distance_max: Annotated[float, Evidence.ENCODER] = UNKNOWN
    distance_mean: Annotated[float, Evidence.ENCODER] = UNKNOWN
    distance_median: Annotated[float, Evidence.ENCODER] = UNKNOWN
    first_hit_lead: Annotated[float, Evidence.ENCODER] = UNKNOWN

    @classmethod
    def rows(cls, span: Span) -> list[Self]:
        known = sorted(span.distances.values()) or [UNKNOWN]
        whole = cls(
            distance_min=known[0],
            distance_max=known[-1],
            distance_mean=sum(known) / len(known),
            distance_median=known[len(known) // 2],
            first_hit_lead=span.first_hit_lead,
        )
        rows = [
            replace(
                whole,
                distance=d,
                nearness=1 / (2 + d),
                description_cosine=a,
                corpus_cosine=b,
                context_fit=span.fits.get(profile.id, UNKNOWN),
            )
            for profile in span.options
            for d in [span.distances.get(profile.id, UNKNOWN)]
            for a, b in [span.cosines.get(profile.id, (UNKNOWN, UNKNOWN))]
        ]
        return [*rows, whole, whole]
