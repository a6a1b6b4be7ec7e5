"""Features from the register, and from who wrote a letter to whom and where."""

import math
from collections.abc import Iterable
from typing import Annotated, Self

from msgspec.structs import replace
from rapidfuzz.distance import LCSseq

from linking.candidates.catalogue import EntityProfile
from linking.candidates.coherence import coarse
from linking.candidates.document import DATE
from linking.candidates.gender import likely_gender
from linking.candidates.generation import Span
from linking.candidates.history import recency
from linking.candidates.memory import (
    ADDRESSEE,
    ADDRESSEES_OWN,
    ANY,
    OTHER,
    PLACE,
    SENDER,
    SENDERS_OWN,
    words_of,
)
from linking.candidates.names import stems
from linking.features.block import (
    MARGIN,
    RAISES,
    UNKNOWN,
    Block,
    Evidence,
    share,
)
from linking.kb.retrieval import WEIGHTS
from linking.text import fold

_NAMED = 60
OUTSIDE, DECIDED, LISTED = range(3)
"""A candidate is new to the project, or known only from decisions, or an entry of a list."""


class RegisterFeatures(Block, kw_only=True):
    unused_entries: Annotated[float, Evidence.MENTION]
    """How well stocked the register is with entries of this type that no document names yet."""
    best_entry: Annotated[float, Evidence.MENTION]
    """How much of the mention the closest entry accounts for."""
    close_entries: Annotated[float, Evidence.MENTION]
    source: Annotated[float, Evidence.REGISTER] = UNKNOWN
    entry_match: Annotated[float, Evidence.REGISTER, MARGIN] = UNKNOWN
    entry_rank: Annotated[float, Evidence.REGISTER] = UNKNOWN
    citations: Annotated[float, Evidence.REGISTER, MARGIN] = UNKNOWN
    """How many other entries point at it."""

    @classmethod
    def rows(cls, span: Span) -> list[Self]:
        shares = [hit.match.words for hit in span.entries.values()]
        best = max(shares, default=0)
        common = cls(
            unused_entries=min(int(4 * span.memory.unused(span.kind)), 7).bit_length(),
            best_entry=round(best, 1),
            close_entries=sum(each >= max(best - 0.05, 0.5) for each in shares).bit_length(),
        )
        return [*(common._for(span, profile.id) for profile in span.options), common, common]

    def _for(self, span: Span, id: str) -> Self:
        entry, hit = span.entry(id), span.entries.get(id)
        used = span.memory.count(ANY, id, span.context.document.id) and id not in span.contradicted
        listed = entry is not None and (entry.listed or not used)
        fame = WEIGHTS["popularity"] * hit.match.popularity if hit else 0
        return replace(
            self,
            source=LISTED if listed else DECIDED if used else OUTSIDE,
            entry_match=hit.match.score - fame if hit else UNKNOWN,
            entry_rank=hit.rank if hit else UNKNOWN,
            citations=min(span.memory.register.citations(id), 63).bit_length()
            if listed
            else UNKNOWN,
        )


class LetterFeatures(Block, kw_only=True):
    """The candidate's part in this letter, and in the others of the same correspondents."""

    is_sender: Annotated[float, Evidence.CORRESPONDENTS] = 0
    is_addressee: Annotated[float, Evidence.CORRESPONDENTS] = 0
    is_place_of_letter: Annotated[float, Evidence.CORRESPONDENTS] = 0
    role_share: Annotated[float, Evidence.CORRESPONDENTS, RAISES, MARGIN] = UNKNOWN
    """How often this name meant whoever had that part in the letter: "Cher ami"."""
    name_with_most: Annotated[float, Evidence.CORRESPONDENTS, RAISES, MARGIN] = UNKNOWN
    """Its share of this name in the letters of one correspondent: whose "my aunt" it is."""
    name_with_least: Annotated[float, Evidence.CORRESPONDENTS, RAISES, MARGIN] = UNKNOWN
    entity_with_least: Annotated[float, Evidence.CORRESPONDENTS, RAISES, MARGIN] = UNKNOWN
    """The share of a correspondent's letters that name it."""

    @classmethod
    def of(cls, span: Span, profile: EntityProfile) -> Self:
        document, id, memory, history = span.context.document, profile.id, span.memory, span.history
        if not document.correspondents or not (
            span.entry(id) or memory.count(ANY, id, document.id)
        ):
            return cls()
        role = memory.role(id, document)
        shares = (
            []
            if id in span.contradicted
            else [c.get(id, 0) / (sum(c.values()) + 1) for c in history.by_correspondent if c]
        )
        named = [
            memory.count(("with", person, span.kind), id, document.id) / (letters + 2)
            for person in document.correspondents[:4]
            if (letters := memory.letters(person, document.id))
        ]
        roles = sum(history.roles.values())
        return cls(
            is_sender=role == SENDER,
            is_addressee=role == ADDRESSEE,
            is_place_of_letter=role == PLACE,
            role_share=history.roles.get(role, 0) / (roles + 1)
            if roles and role != OTHER
            else UNKNOWN,
            name_with_most=max(shares, default=UNKNOWN),
            name_with_least=min(shares, default=UNKNOWN),
            entity_with_least=coarse(min(named)) if named else UNKNOWN,
        )


class RelationFeatures(Block, kw_only=True):
    related_to_sender: Annotated[float, Evidence.RELATIONS] = 0
    related_to_addressee: Annotated[float, Evidence.RELATIONS] = 0
    related_to_place: Annotated[float, Evidence.RELATIONS] = 0
    related_to_neighbour: Annotated[float, Evidence.RELATIONS, RAISES, MARGIN] = 0
    related_in_document: Annotated[float, Evidence.RELATIONS, RAISES, MARGIN] = 0
    family_name: Annotated[float, Evidence.RELATIONS] = 0
    """It has the surname of a correspondent."""
    names_correspondent: Annotated[float, Evidence.RELATIONS] = 0
    """Its description names a correspondent."""
    described_as: Annotated[float, Evidence.RELATIONS, RAISES, MARGIN] = UNKNOWN
    """The share of the mention's words that its description or its relations use."""
    described_relative: Annotated[float, Evidence.RELATIONS, RAISES, MARGIN] = 0
    """It is so described, and tied to the sender (1) or to the addressee (0.5)."""
    role_after: Annotated[float, Evidence.CORRESPONDENTS, RAISES, MARGIN] = UNKNOWN
    """How much likelier its part in the letter is after the preceding word: "your play"."""
    gender_fit: Annotated[float, Evidence.NAME, RAISES] = UNKNOWN
    recent_with: Annotated[float, Evidence.CORRESPONDENTS, RAISES, MARGIN] = UNKNOWN
    """Nearness in date of its use in the letters of the correspondents."""
    words_known: Annotated[float, Evidence.SIMILAR_NAMES, MARGIN] = UNKNOWN
    """The share of the mention's words that are in its names or have been used for it."""
    word_vote: Annotated[float, Evidence.SIMILAR_NAMES, RAISES, MARGIN] = 0
    """Its highest share of the decisions on names that have a word of this one."""
    initials: Annotated[float, Evidence.NAME, MARGIN] = UNKNOWN
    """The share of the mention's capitals that begin words of its name, in order."""

    @classmethod
    def of(cls, span: Span, profile: EntityProfile) -> Self:
        around, register, id = span.around, span.memory.register, profile.id
        document, letter = around.document, span.context.document

        def related(others: Iterable[str]) -> list[str]:
            if id not in register.entries:
                return []
            return [w for other in others if (w := register.relation(id, other)) is not None]

        ties = related(letter.correspondents)
        senders = len(related(letter.senders))
        words = profile.traits.union(stems(fold(" ".join(ties)))) if ties else profile.traits
        role = span.memory.role(id, letter)
        tie = {SENDERS_OWN: 1, ADDRESSEES_OWN: 0.5}.get(role, 0)
        known, vote = _word_evidence(span, profile)
        return cls(
            related_to_sender=senders > 0,
            related_to_addressee=len(ties) > senders,
            related_to_place=bool(related(document.places)),
            related_to_neighbour=bool(related(other.id for other in around.company[:3])),
            related_in_document=min(len(related(document.named[:_NAMED])), 3),
            family_name=any(n.rpartition(" ")[2] in document.surnames for n in profile.names[:3]),
            names_correspondent=not document.surnames.isdisjoint(profile.mentioned),
            described_as=share(around.own_stems, words) if words else UNKNOWN,
            described_relative=0 if around.own_stems.isdisjoint(words) else tie,
            role_after=around.role_lifts.get(role, UNKNOWN),
            gender_fit=around.gender * _gender(profile) if around.gender else UNKNOWN,
            recent_with=_recent_with(span, id),
            words_known=known,
            word_vote=vote,
            initials=_initials(span.surface, profile.names),
        )


def _gender(profile: EntityProfile) -> float:
    if "PER" not in profile.entity.types:
        return UNKNOWN
    return likely_gender(profile.names[:4], fold(profile.entity.description[:40]))


def _recent_with(span: Span, id: str) -> float:
    """By the correspondent whose letters name it least lately."""
    gaps = []
    for person in span.context.document.correspondents[:4]:
        if span.memory.letters(person, span.context.document.id):
            seen = span.memory.occurrences(("with", person, span.kind)).get(id)
            gaps.append(min(seen.gaps(span.context, DATE), default=math.inf) if seen else math.inf)
    return recency(max(gaps, default=None)) if id not in span.contradicted else UNKNOWN


def _word_evidence(span: Span, profile: EntityProfile) -> tuple[float, float]:
    memory, own, words = span.memory, span.context.document.id, words_of(span.name)
    names = {word for name in profile.names[:6] for word in words_of(name)}
    known, vote = 0, 0.0
    for word in words:
        count = (
            0 if profile.id in span.contradicted else memory.count(("word", word), profile.id, own)
        )
        known += count > 0 or word in names
        if count:
            vote = max(vote, count / (sum(memory.counts(("word", word), own).values()) + 1))
    return known / len(words) if words else UNKNOWN, vote


def _initials(surface: str, names: tuple[str, ...]) -> float:
    capitals = fold("".join(filter(str.isupper, surface[:60])))
    if not (capitals and names) or len(capitals) > 6:
        return UNKNOWN
    firsts = ("".join(word[0] for word in name.split()) for name in names[:4])
    return max(LCSseq.similarity(capitals, letters) for letters in firsts) / len(capitals)
