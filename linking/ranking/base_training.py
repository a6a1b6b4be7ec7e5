"""Training the model that ships."""

from collections.abc import Iterator, Sequence

from linking.progress import Progress, silent
from linking.ranking.boosting import Examples, Parameters, grow
from linking.ranking.context import Reading
from linking.ranking.examples import labelled
from linking.ranking.features import FIRST, SECOND
from linking.ranking.first_pass import FirstPass, first_choices
from linking.ranking.model import FOLDS, Model
from linking.ranking.simulation import Episode, Source, episodes, invented_episodes
from linking.ranking.trees import Forest
from linking.records import Document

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
            (reading, place)
            for reading in map(Reading, episode.documents)
            for place, index in enumerate(reading.indexes)
            if (reading.document.id, index) in episode.truth
        ]
        first = FirstPass(episode.linker.catalogue, episode.memory)
        cases = first.cases(places[::3])
        parts.append(labelled(cases, first_choices(cases), episode.truth))
    return grow(Examples.join(parts), SHORTLIST, FIRST.directions)


def described(episode: Episode, shortlist: Forest) -> list[Examples]:
    batches = episode.linker.describe(episode.documents, episode.memory, shortlist, episode.truth)
    return [labelled(cases, choices, episode.truth) for cases, choices in batches]
