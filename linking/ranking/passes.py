"""The two passes: the first shortens each list of candidates, the second describes it in full."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from linking.candidates.catalogue import EntityProfile
from linking.candidates.coherence import CorpusProfile, MentionContext, Resolution, ResolvedDocument
from linking.candidates.dense import DenseCandidates
from linking.candidates.document import DATE, ORDER, DocumentContext
from linking.candidates.generation import CandidateGenerator, Span, query_of
from linking.candidates.history import recency
from linking.candidates.names import stems
from linking.features.choices import Choices
from linking.features.layout import FIRST, SECOND
from linking.features.mention import SpellingFeatures
from linking.ranking.trees import Forest
from linking.text import fold

if TYPE_CHECKING:
    from linking.dense.retriever import DenseRetriever

_SHORT_LIST = 10
_ALWAYS_KEPT = 3
_HOPELESS = 0.002
_SETTLED = 0.97
_LIKELY = 0.75
_GUESSED = 0.25
_RELATIVES = 400


def _ranked(spans: Sequence[Span], shortlist: Forest) -> list[list[float]]:
    """Put each span's options in the first pass's order, and give their probabilities."""
    if not spans:
        return []
    choices = FIRST.describe(spans)
    chances = choices.softmax(shortlist.score(choices.rows)).tolist()
    ranked = []
    for span, start in zip(spans, choices.starts.tolist(), strict=True):
        pairs = sorted(
            zip(chances[start : start + len(span.options)], span.options, strict=True),
            key=lambda pair: -pair[0],
        )
        span.options = [profile for _, profile in pairs]
        ranked.append([chance for chance, _ in pairs])
    return ranked


class SecondPass:
    """Shortens the first pass's lists, and adds what the document and the encoder propose."""

    def __init__(
        self, generator: CandidateGenerator, spans: Sequence[Span], shortlist: Forest
    ) -> None:
        self._generator, self._entities = generator, generator.entities
        self._recents: dict[tuple[DocumentContext, str, str], dict[str, float]] = {}
        self._chances = dict(zip(spans, _ranked(spans, shortlist), strict=True))
        guesses: dict[DocumentContext, dict[int, Resolution]] = {span.context: {} for span in spans}
        for span, chances in self._chances.items():
            if chances and chances[0] >= _GUESSED:
                guesses[span.context][span.place] = Resolution(span.options[0], chances[0])
        self._documents = {
            context: ResolvedDocument(context, some, self._entities)
            for context, some in guesses.items()
        }
        self._corpus = CorpusProfile(self._documents.values(), self._entities)
        self._read_titles([span for span in spans if self._is_open(span)], shortlist)

    def _is_open(self, span: Span) -> bool:
        return max(self._chances[span], default=0) < _SETTLED

    def _read_titles(self, spans: Sequence[Span], shortlist: Forest) -> None:
        contexts = dict.fromkeys(span.context for span in spans if span.context.document.title)
        documents = {context.heading(): self._documents[context] for context in contexts}
        names = self._generator.spans([(title, at) for title in documents for at in title.indexes])
        for span, chances in zip(names, _ranked(names, shortlist), strict=True):
            for profile, chance in zip(span.options[:2], chances, strict=False):
                if chance >= _GUESSED / 2:
                    documents[span.context].titled[profile.id] = Resolution(profile, chance)

    def choices(self, spans: Sequence[Span], dense: "DenseRetriever | None") -> Choices:
        """Complete the spans' options, and describe them."""
        catalogue = self._entities.catalogue
        encoded = dense and DenseCandidates(dense, spans)
        proposals = encoded.proposals if encoded else [[] for _ in spans]
        catalogue.load(id for hits in proposals for id in hits)
        longer = {
            span: query_of(surface, span.context, span.place)
            for span in spans
            if self._is_open(span) and (surface := span.context.longer(span.place))
        }
        searches = catalogue.search(longer.values())
        entries = self._entities.memory.register.match(list(longer.values()))
        for span, proposed in zip(spans, proposals, strict=True):
            span.around = MentionContext(self._documents[span.context], span.place, self._corpus)
            if span in longer:
                matches = searches[longer[span]].matches + entries[longer[span]]
                span.around.longer = {m.id: m.words * (1 + m.covered) / 2 for m in matches}
            options = [*self._short_list(span), *map(self._entities.get, span.around.namesakes())]
            if self._is_open(span):
                options += self._further(span, proposed)
            self._generator.set_options(span, options)
        if encoded:
            encoded.measure(self._corpus)
        return SECOND.describe(spans)

    def _short_list(self, span: Span) -> list[EntityProfile]:
        """The likeliest options, and of the rest the two that best suit the project."""
        hopeful = sum(chance > _HOPELESS for chance in self._chances[span])
        size = min(max(hopeful, _ALWAYS_KEPT), _SHORT_LIST)
        suited = [
            (trait, profile)
            for profile in span.options[size:hopeful]
            if (trait := self._corpus.likeness(profile, span.kind)[1]) > 0
        ]
        suited.sort(key=lambda pair: -pair[0])
        return span.options[:size] + [profile for _, profile in suited[:2]]

    def _further(self, span: Span, proposed: list[str]) -> list[EntityProfile]:
        """Candidates that the name alone does not find, for a mention that is still in doubt."""
        entities, context, kind = self._entities, span.context, span.kind
        longer = span.around.longer
        fuller = sorted((id for id in longer if longer[id] > 0.6), key=lambda id: -longer[id])[:2]
        more = [profile for id in proposed if (profile := entities.catalogue.get(id))]
        more += map(entities.get, fuller)
        if max(self._chances[span], default=0) < _LIKELY:
            more += map(entities.get, [*self._relatives(span), *self._topical(span)])
        more += span.around.earlier
        votes = span.history.votes[ORDER]
        more += map(entities.get, sorted(votes, key=lambda id: (-votes[id], id))[:2])
        titled = [resolution.profile for resolution in self._documents[context].titled.values()]
        more += [f for f in titled if kind in f.entity.types or not (kind and f.entity.types)][:3]
        return more + [p for other in span.around.adjoining for p in self._beside(span, other.id)]

    def _relatives(self, span: Span) -> list[str]:
        """Entries that the register ties to the correspondents or to a neighbouring name.

        Those come first whose description has a word of the mention: "Mutter", "Novelle".
        """
        register, around, year = span.memory.register, span.around, span.context.position[DATE]
        anchors = [*around.document.correspondents, *(other.id for other in around.company[:2])]
        scores = {}
        for anchor in anchors:
            for id in register.relatives(anchor)[:_RELATIVES]:
                if span.kind in register.entries[id].types:
                    profile = self._entities.get(id)
                    words = [*profile.traits, *stems(fold(register.relation(id, anchor) or ""))]
                    lately = recency(abs(year - profile.begin)) if year and profile.begin else 0
                    scores[id] = (not around.own_stems.isdisjoint(words)) + lately
        return sorted(scores, key=lambda id: -scores[id])[:4]

    def _topical(self, span: Span) -> list[str]:
        """What these correspondents spoke of around this date."""
        scores: Counter[str] = Counter()
        for person in span.context.document.correspondents[:2]:
            scores.update(self._recent(span.context, person, span.kind))
        return [id for id, _ in scores.most_common(3)]

    def _recent(self, context: DocumentContext, person: str, kind: str) -> dict[str, float]:
        if (key := (context, person, kind)) not in self._recents:
            named = self._entities.memory.occurrences(("with", person, kind))
            gaps = {id: seen.gaps(context, DATE) for id, seen in named.items()}
            self._recents[key] = {id: recency(min(g)) for id, g in gaps.items() if g and min(g) < 1}
        return self._recents[key]

    def _beside(self, span: Span, neighbour: str) -> list[EntityProfile]:
        """What has stood beside a neighbouring entity before, and its works of a like name."""
        counts = span.memory.counts(("beside", neighbour, span.kind), span.context.document.id)
        earlier = sorted(counts, key=lambda id: (-counts[id], id))[:2]
        works = self._entities.catalogue.works(neighbour) if span.kind == "WORK" else []
        compare, name = SpellingFeatures.compare, span.name
        alike = [work for work in works if compare(name, name, work.names).forward > 0.5]
        return [*map(self._entities.get, earlier), *alike[:3]]
