"""Features of the mention, and of how well a candidate's names match it."""

from functools import lru_cache
from typing import Annotated, Self

from rapidfuzz.distance import Levenshtein

from linking.candidates.catalogue import EntityProfile
from linking.candidates.generation import Span
from linking.candidates.names import LONGEST_NAME, overlap, spelling_likeness
from linking.features.block import (
    MARGIN,
    RAISES,
    UNKNOWN,
    Block,
    Evidence,
    has_type,
)
from linking.text import fold


class MentionFeatures(Block, kw_only=True):
    """The mention itself, and how the project has fared with names like it."""

    names_person: Annotated[float, Evidence.MENTION]
    names_place: Annotated[float, Evidence.MENTION]
    names_organisation: Annotated[float, Evidence.MENTION]
    names_work: Annotated[float, Evidence.MENTION]
    letters: Annotated[float, Evidence.MENTION]
    word_count: Annotated[float, Evidence.MENTION]
    abbreviated: Annotated[float, Evidence.MENTION]
    capitals: Annotated[float, Evidence.MENTION]
    lower_case: Annotated[float, Evidence.MENTION]
    commonness: Annotated[float, Evidence.MENTION]
    namesakes: Annotated[float, Evidence.MENTION]
    name_total: Annotated[float, Evidence.MENTION]
    name_novelty: Annotated[float, Evidence.MENTION]
    """The share of this name's decisions whose answer never came again."""
    name_echo: Annotated[float, Evidence.MENTION]
    """The share of this name's decisions whose entity had another name in the same document."""
    year_only: Annotated[float, Evidence.MENTION]
    person_adjoins: Annotated[float, Evidence.MENTION]
    project_novelty: Annotated[float, Evidence.MENTION]
    project_nil_share: Annotated[float, Evidence.MENTION]

    @classmethod
    def rows(cls, span: Span) -> list[Self]:
        surface, history, context, period = (
            span.surface,
            span.history,
            span.context,
            span.context.period,
        )
        letters = sum(map(str.isalpha, surface))
        once = sum(count == 1 for count in history.counts.values())
        novelty, nil_share = span.memory.novelty(span.kind)
        row = cls(
            names_person=has_type([span.kind], "PER"),
            names_place=has_type([span.kind], "LOC"),
            names_organisation=has_type([span.kind], "ORG"),
            names_work=has_type([span.kind], "WORK"),
            letters=min(letters, 10 + letters // 5),
            word_count=min(len(surface.split()), 6),
            abbreviated="." in surface,
            capitals=surface.isupper(),
            lower_case=surface.islower(),
            commonness=max(round(span.search.commonness), 2),
            namesakes=sum(match.exact > 0 for match in span.search.matches).bit_length(),
            name_total=history.total.bit_length(),
            name_novelty=once / history.total if history.total else UNKNOWN,
            name_echo=round(history.echoes / history.total, 1) if history.total else UNKNOWN,
            year_only=period[1] - period[0] > 0.5 if period else UNKNOWN,
            person_adjoins=any(
                context.mentions[at].type == "PER" for at in context.adjoining(span.place)
            ),
            project_novelty=round(novelty * 5) / 5,
            project_nil_share=round(nil_share, 1),
        )
        return [row] * (len(span.options) + 2)


class MatchFeatures(Block, kw_only=True):
    """From the name index: see `linking.kb.Match`."""

    rank: Annotated[float, Evidence.NAME] = UNKNOWN
    match: Annotated[float, Evidence.NAME, MARGIN] = UNKNOWN
    exact: Annotated[float, Evidence.NAME, MARGIN] = UNKNOWN
    trigram: Annotated[float, Evidence.NAME, MARGIN] = UNKNOWN
    words: Annotated[float, Evidence.NAME, MARGIN] = UNKNOWN
    covered: Annotated[float, Evidence.NAME] = UNKNOWN
    surname: Annotated[float, Evidence.NAME] = UNKNOWN
    abbreviation: Annotated[float, Evidence.NAME] = UNKNOWN
    acronym: Annotated[float, Evidence.NAME] = UNKNOWN
    link_share: Annotated[float, Evidence.NAME, RAISES] = UNKNOWN
    popularity: Annotated[float, Evidence.FAME, MARGIN] = UNKNOWN
    in_office: Annotated[float, Evidence.NAME, RAISES] = 0
    by_named_author: Annotated[float, Evidence.NAME] = 0

    @classmethod
    def of(cls, span: Span, profile: EntityProfile) -> Self:
        if (hit := span.hits.get(profile.id)) is None:
            return cls()
        match = hit.match
        return cls(
            rank=hit.rank,
            match=match.score,
            exact=match.exact,
            trigram=match.trigram,
            words=match.words,
            covered=match.covered,
            surname=match.surname,
            abbreviation=match.abbreviation,
            acronym=match.acronym,
            link_share=match.link_share,
            popularity=round(max(match.popularity, match.link_share), 1),
            in_office=hit.in_office,
            by_named_author=hit.by_named_author,
        )


class SpellingFeatures(Block, kw_only=True):
    levenshtein: Annotated[float, Evidence.NAME] = UNKNOWN
    jaccard: Annotated[float, Evidence.NAME] = UNKNOWN
    spelling: Annotated[float, Evidence.NAME, MARGIN] = UNKNOWN
    forward: Annotated[float, Evidence.NAME, MARGIN] = UNKNOWN
    backward: Annotated[float, Evidence.NAME] = UNKNOWN
    label_forward: Annotated[float, Evidence.NAME] = UNKNOWN
    first_word: Annotated[float, Evidence.NAME] = UNKNOWN
    last_word: Annotated[float, Evidence.NAME] = UNKNOWN

    @classmethod
    def of(cls, span: Span, profile: EntityProfile) -> Self:
        return cls.compare(span.surface, span.name, profile.names)

    @classmethod
    @lru_cache(maxsize=40_000)
    def compare(cls, surface: str, name: str, names: tuple[str, ...]) -> Self:
        """Compare a surface, and its name without articles, with an entity's names."""
        whole, words = fold(surface[:LONGEST_NAME]), name.split()
        if not names or not names[0] or not words:
            return cls()
        tokens, label = set(whole.split()), set(names[0].split())
        best = max(names, key=lambda other: (sum(overlap(name, other)), other == names[0]))
        return cls(
            levenshtein=min(Levenshtein.distance(whole, names[0]), 20),
            jaccard=1 - len(tokens & label) / len(tokens | label),
            spelling=max(spelling_likeness(a, b) for a in {whole, name} for b in names),
            forward=max(overlap(name, other)[0] for other in names),
            backward=overlap(name, best)[1],
            label_forward=overlap(name, names[0])[0],
            first_word=overlap(words[0], best.partition(" ")[0])[0],
            last_word=overlap(words[-1], names[0].rpartition(" ")[2])[0],
        )
