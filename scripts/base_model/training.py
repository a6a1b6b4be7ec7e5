"""Training the model that ships."""

from collections.abc import Iterator, Sequence

from linking.candidates.catalogue import ProjectCatalogue
from linking.candidates.document import DocumentContext
from linking.candidates.generation import CandidateGenerator
from linking.features.layout import FIRST, SECOND
from linking.progress import Progress, silent
from linking.ranking.model import FOLDS, Model
from linking.ranking.trees import Forest
from linking.records import Document
from linking.training.boosting import Examples, Parameters, grow
from linking.training.examples import labelled
from scripts.base_model.simulation import Episode, Source, episodes, invented_episodes

SHORTLIST = Parameters(trees=100, learning_rate=0.15, depth=6, leaf_size=100, penalty=10)
MEMBER = Parameters(
    trees=220, learning_rate=0.1, depth=6, leaf_size=40, penalty=10, feature_share=0.25
)


def train_base(
    corpora: Sequence[Sequence[Document]], sources: Sequence[Source], progress: Progress = silent
) -> tuple[Model, dict[str, Examples]]:
    """The model, and its examples by the age of the simulated project."""
    progress("Learning the short list", 0, 0)
    shortlist = grow_shortlist(corpora, sources)
    stages: dict[str, list[Examples]] = {}
    for done, episode in enumerate(all_episodes(corpora, sources)):
        progress("Simulating projects", done, 0)
        stages.setdefault(episode.stage, []).extend(described(episode, shortlist))
    by_stage = {stage: Examples.join(parts) for stage, parts in stages.items()}
    examples = Examples.join(list(by_stage.values()))
    members = []
    for fold in range(FOLDS):
        progress("Growing trees", fold, FOLDS)
        others = examples.select(examples.folds != fold)
        members.append(grow(others, MEMBER, SECOND.directions, seed=fold))
    return Model(shortlist, tuple(members), provisional=True), by_stage


def all_episodes(
    corpora: Sequence[Sequence[Document]], sources: Sequence[Source]
) -> Iterator[Episode]:
    for seed, corpus in enumerate(corpora):
        yield from (episode for episode in episodes(corpus, sources, seed) if episode.truth)
    yield from invented_episodes(sources)


def grow_shortlist(corpora: Sequence[Sequence[Document]], sources: Sequence[Source]) -> Forest:
    """A third of the mentions is enough for this small model."""
    parts = []
    for episode in all_episodes(corpora, sources):
        places = [
            (context, place)
            for context in map(DocumentContext, episode.documents)
            for place, index in enumerate(context.indexes)
            if (context.document.id, index) in episode.truth
        ]
        entities = ProjectCatalogue(episode.linker.catalogue, episode.memory)
        spans = CandidateGenerator(entities).spans(places[::3])
        parts.append(labelled(spans, FIRST.describe(spans), episode.truth))
    return grow(Examples.join(parts), SHORTLIST, FIRST.directions)


def described(episode: Episode, shortlist: Forest) -> list[Examples]:
    batches = episode.linker.describe(episode.documents, episode.memory, shortlist, episode.truth)
    return [labelled(spans, choices, episode.truth) for spans, choices in batches]
